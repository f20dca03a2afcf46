"""The page with long cells, a lost connection, bad numbers and settings that were never set."""

import polars as pl
import pytest
import samples
from playwright.sync_api import expect

from raresift.review import records
from raresift.review.findings import findings_by_detector


def test_no_value_in_its_usual_range_has_fired(trained):
    fit, dropped = trained.fit(), 0
    for id in [f"r{i}" for i in range(40)]:
        card = records.card_of(fit, id)
        fired = findings_by_detector(card, fit.model("filter"))["findings"]
        outside = set()
        for finding in card.findings:
            low, _, high = finding.usual.partition(" to ")
            if not float(low) <= float(finding.value) <= float(high) if high else finding.value != low:
                outside.add(finding.detector)
        assert {line["detector"] for line in fired} == outside
        dropped += len(card.findings) - len(outside)
    assert dropped


def test_status_sets_aside_what_the_filter_dismisses(project, alerts):
    status, scored = project.status(), project.score()
    assert status["set_aside"] == scored.filter(decided_by="filter").height > 500
    assert status["threshold"] == pytest.approx(scored.filter(pl.col("label").is_null())["novelty"].min())
    samples.answer(project, alerts, 20)
    assert project.score().filter(decided_by="filter").height == 0
    assert (project.status()["set_aside"], project.status()["threshold"]) == (0, 0)


def test_long_cells_tune_bad_numbers_and_a_lost_connection(create, alerts, serve, visit):
    project = create(
        alerts.with_columns(log=pl.lit("word " * 400), owner=pl.lit("ops")), context=["log", "owner"]
    )
    samples.answer(project, alerts, 20)
    project.tune(level=0.9)
    kim = visit(serve(project).url)
    page = kim.page
    expect(page.locator(".context").get_by_text("ops")).to_be_in_viewport()
    page.locator(".context").get_by_role("button", name="more").click()
    expect(page.locator(".context")).to_contain_text("word " * 400)

    kim.go("Tune")
    expect(page.locator(".tune")).to_contain_text("No threshold is set")
    expect(page.locator(".tune .figures")).to_contain_text("0% set aside: 0 rows")
    page.get_by_role("button", name="Back to").click()
    page.get_by_role("button", name="Save settings").click()
    expect(page.get_by_role("button", name="Back to")).to_have_count(0)
    assert project.settings.level is None

    for view, words in (("Second look", "No two reviewers disagree"), ("Audit", "dismissed unread")):
        page.route("**/api/**", lambda route: route.abort())
        kim.go(view)
        expect(page.locator("main").get_by_role("alert").first).to_contain_text("does not answer")
        page.unroute("**/api/**")
        expect(page.locator("main")).to_contain_text(words)
        expect(page.locator("main").get_by_role("alert")).to_have_count(0)

    for typed, words in (
        ("1e20", "give a whole number from 1"),
        ("2.5", "give a whole"),
        ("1e2", "A bound of"),
    ):
        page.get_by_label("Cards that you have time for").fill(typed)
        kim.press("Enter")
        expect(page.locator(".planner")).to_contain_text(words)
