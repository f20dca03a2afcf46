"""The audit in the page."""

import threading
from contextlib import closing

import polars as pl
import samples
from playwright.sync_api import expect

from raresift.messages import plural
from raresift.review import audits
from raresift.review.session import ReviewSession

AUDIT_CARD = "data-audit-id"


def test_an_audit_is_planned_read_blind_in_order_and_started_anew(project, alerts, serve, visit):
    samples.answer(project, alerts, 20)
    kim = visit(serve(project).url)
    page, missed = kim.page, kim.page.get_by_label("What was missed?")
    kim.go("Audit")
    page.get_by_label("Wanted bound").fill("25")
    kim.press("Enter")
    needed = min(cards for cards, most in project.plan(wanted=25).bounds.items() if most <= 25)
    expect(page.locator(".planner")).to_contain_text(f"A bound of 25 needs {needed} cards")
    assert project.bound().audits == 0

    page.get_by_role("button", name="Start the audit").click()
    kim.card(AUDIT_CARD)
    order = [card.id for card in project.audit(4)]
    for hint in ("Model's guess", "Novelty", "Similar"):
        expect(page.locator(f"[{AUDIT_CARD}]")).not_to_contain_text(hint)
    assert [kim.tag(key, AUDIT_CARD) for key in "101"] == order[:3]
    expect(missed).to_contain_text(f"3 of {project.bound().dismissed} dismissed rows read1 event or unsure")
    expect(missed).to_contain_text(f"at most {project.bound().missed_at_most} events")
    kim.press("u")
    expect(page.locator(f"[{AUDIT_CARD}]")).to_have_attribute(AUDIT_CARD, order[2])
    assert page.get_attribute("[data-card-id]", "data-card-id") != order[2]

    project.add(samples.alerts(50, seed=1).with_columns(row="new" + alerts["row"].head(50)))
    kim.press("b")
    expect(missed).to_contain_text(f"{project.bound().newly_dismissed} rows joined the dismissed")
    missed.get_by_role("button", name="Start anew").click()
    page.get_by_role("button", name="Freeze today's rows").click()
    assert kim.card(AUDIT_CARD) == project.audit(1)[0].id
    assert (project.bound().audits, project.bound().answered) == (2, 0)


def test_the_twins_bound_stands_apart_and_flagged_rows_give_a_precision(create, alerts, serve, visit):
    table = alerts.select("row", "port_scan", "new_admin", truth=alerts["port_scan"] * alerts["new_admin"])
    project = create(table)
    samples.answer(project, table, 5)
    project.tag(project.audit(1)[0].id, "uninteresting")
    kim = visit(serve(project).url)
    kim.go("Audit")
    expect(kim.page.locator(".assumed")).to_contain_text("always share a verdict, at most 0.")
    expect(kim.page.get_by_role("button", name="Start the check")).to_be_visible()
    kim.press("p")
    first = kim.tag("2", AUDIT_CARD)
    assert samples.result(project, first)["decided_by"] == "tag"
    found = project.precision()
    expect(kim.page.get_by_label("How many flagged")).to_contain_text(
        f"1 of {found.flagged} flagged rows read"
    )
    expect(kim.page.locator(".finding")).to_contain_text(f"{int(100 * found.low)}% to 100%")


def test_the_plan_counts_the_answers_and_a_replaced_audit_leaves_the_screen(project, alerts, serve, visit):
    samples.answer(project, alerts, 20)
    for card, tag in zip(project.audit(3), ("unsure", "unsure", "uninteresting"), strict=True):
        project.tag(card.id, tag)
    url = serve(project).url
    kim, lee = visit(url, hurried=True), visit(url, "lee", hurried=True)
    for reviewer in (kim, lee):
        reviewer.go("Audit")
        expect(reviewer.page.get_by_label("What was missed?")).to_contain_text("3 of")
    needed = min(cards for cards, most in project.plan(wanted=10).bounds.items() if most <= 10)
    expect(kim.page.locator(".planner")).to_contain_text(f"needs {needed} more cards")
    expect(kim.page.locator(".planner")).to_contain_text("3 answers, 2 of them events or unsure")
    lee.press("c")
    lee.card(AUDIT_CARD)
    project.audit(0, new=True)
    for reviewer in (kim, lee):
        expect(reviewer.page.get_by_label("What was missed?")).to_contain_text("Nothing is proved yet")


def test_a_census_is_no_interval_and_only_a_large_change_outdates_it(project, alerts, serve, visit):
    samples.answer(project, alerts, 20)
    flagged = [card.id for card in project.audit(600, flagged=True)]
    for id in flagged:
        project.tag(id, "interesting")
    events = alerts.filter(pl.col("row").is_in(flagged))
    project.tune(level=0.999)  # so that only twins of tagged events are flagged
    project.add(events.head(2).with_columns(row="few" + pl.col("row")))
    kim = visit(serve(project).url, hurried=True)
    kim.go("Audit")
    check = kim.page.get_by_label("How many flagged")
    expect(check).to_contain_text(f"{len(flagged)} of {len(flagged)} (100%) are real events")
    expect(check).to_contain_text(f"{plural(project.precision().newly_flagged, 'row')} joined the flagged")
    expect(check).not_to_contain_text("confidence")
    expect(check).not_to_contain_text("today's rows, start anew")
    project.add(pl.concat(events.with_columns(row=f"{i}x" + pl.col("row")) for i in range(9)))
    expect(check).to_contain_text("today's rows, start anew")


def test_audit_cards_come_while_a_refit_is_stuck(project, monkeypatch):
    order = [card.id for card in project.audit(6)]
    release, fit = threading.Event(), project.fit

    def stuck():
        assert threading.current_thread().name == "refit"
        release.wait()
        return fit()

    monkeypatch.setattr(audits, "IDS_READ_AHEAD", 2)
    with closing(ReviewSession(project)) as session:
        monkeypatch.setattr(project, "fit", stuck)
        try:
            project.tag(order[1], "uninteresting", reviewer="lee")
            for id in (order[0], *order[2:]):
                card = session.state("kim", "dismissed")["audit"]["card"]
                assert card["id"] == id and not any(line["novelty"] for line in card["findings"])
                project.tag(id, "uninteresting", reviewer="kim")
        finally:
            release.set()
