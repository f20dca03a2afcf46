"""Projects with time in a real browser: timelines, stretches, alert lines and episodes."""

import re
from contextlib import closing

import polars as pl
import pytest
from intrusion import pumps
from playwright.sync_api import expect

from raresift import Project
from raresift.review.results import Results, Selection
from raresift.review.session import ReviewSession

MARKUP = "<img src=x id=bad>"


@pytest.fixture
def project(create):
    """Two hosts. Rows a40 to a43 are a burst of uploads, and host a is silent for a while before a50."""
    steps = [(host, step) for host in "ab" for step in range(80)]
    table = pl.DataFrame(
        {
            "row": [f"{host}{step}" for host, step in steps],
            "time": [1_700_000_100 + 300 * (step + 20 * (step >= 50)) for _, step in steps],
            "host": [host for host, _ in steps],
            MARKUP: [900 if host == "a" and 40 <= step <= 43 else 10 for host, step in steps],
        }
    )
    return create(table, time="time", entity="host")


def tagged(project):
    return project.tags().select("id", "tag").rows()


def test_a_stretch_is_selected_by_keys_and_undone_at_once(project, serve, visit):
    kim = visit(serve(project).url)
    card, timeline = kim.card(), kim.page.get_by_label("Timeline")
    expect(timeline).to_contain_text(MARKUP)
    kim.press("ArrowLeft")
    expect(timeline).to_contain_text("Your verdict tags 2 rows")
    kim.press("Escape")
    expect(timeline).not_to_contain_text("Your verdict")
    for key in ("ArrowLeft", "ArrowRight", "ArrowRight", "ArrowRight", "Shift+ArrowLeft"):
        kim.press(key)
    expect(timeline).to_contain_text("Your verdict tags 4 rows")
    kim.page.get_by_label("Note").fill("one burst")
    kim.press("Enter")
    kim.tag("2")
    step = int(card[1:])
    assert tagged(project) == [(f"{card[0]}{step + i}", "interesting") for i in (0, -1, 1, 2)]
    expect(kim.page.get_by_label("Progress")).to_contain_text(
        "1 event found1 card read3 more rows tagged along in stretches, 3 of them as events"
    )
    expect(kim.page.locator(".recent li")).to_contain_text([f"Row {card} and 3 more"])

    kim.press("u")
    expect(kim.page.locator("[data-card-id]")).to_have_attribute("data-card-id", card)
    expect(kim.page.get_by_label("Note")).to_have_value("one burst")
    assert not tagged(project)
    assert kim.page.locator("#bad").count() == 0


def test_a_key_right_after_a_change_of_view_belongs_to_the_new_view(project, serve, visit):
    kim = visit(serve(project).url)
    kim.card()
    kim.page.evaluate(
        """() => [..."e1o"].forEach((key) =>
            document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })))"""
    )
    expect(kim.page.get_by_role("button", name="Rows O")).to_have_attribute("aria-pressed", "true")
    assert tagged(project) == []


def test_a_stretch_is_dragged_and_shows_up_as_an_episode(project, serve, visit):
    kim = visit(serve(project).url)
    card, page = kim.card(), kim.page
    ids, slots = project.timeline(card)["id"].to_list(), page.locator(".timeline .slots > span")
    expect(slots).to_have_count(len(ids))
    expect(slots.nth(ids.index("a50"))).to_contain_class("gap")

    def drag(first, last):
        for id, act in ((first, page.mouse.down), (last, page.mouse.up)):
            box = slots.nth(ids.index(id)).bounding_box()
            page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
            act()

    kim.note("quiet hours")
    kim.press("Enter")
    drag("a32", "a30")
    expect(page.get_by_label("Timeline")).to_contain_text("not this card's row")
    kim.press("1")
    expect(slots.locator("i")).to_have_count(3)
    assert (kim.card(), tagged(project)) == (card, [(f"a{step}", "uninteresting") for step in (30, 31, 32)])

    expect(page.get_by_label("Note")).to_have_value("")

    drag("a40", "a44")
    kim.tag("2")
    assert project.tags()["note"].to_list() == ["quiet hours"] * 3 + [""] * 5
    kim.go("Results")
    kim.press("o")
    expect(page.get_by_role("cell", name="tag, in a stretch")).to_have_count(4)
    page.get_by_label("Rows to show").select_option("Episodes")
    expect(page.get_by_role("columnheader", name="Peak row")).to_be_visible()
    episodes = project.episodes()
    expect(page.locator(".results tr.opens td:first-child")).to_have_text(episodes["peak_id"].to_list())


def test_a_recent_stretch_is_changed_as_a_whole(project, serve, visit):
    kim = visit(serve(project).url, hurried=True)
    card = kim.note("one burst")
    kim.press("Enter")
    expect(kim.page.get_by_label("Timeline")).to_contain_text(MARKUP)
    for key in ("ArrowLeft", "ArrowRight"):
        kim.press(key)
    project.tag(card, "unsure", reviewer="lee")  # the card is drawn again, and must keep the selection
    expect(kim.page.locator(".card")).to_contain_text("lee tagged it")
    expect(kim.page.get_by_label("Timeline")).to_contain_text("Your verdict tags 3 rows")
    kim.tag("2")
    kim.page.locator(".recent").get_by_text(f"Row {card} and 2 more").click()
    expect(kim.page.locator("dialog")).to_contain_text("changes all 3 rows")
    kim.tag_in_dialog("1")
    assert (
        project.tags().filter(reviewer="kim").select("tag", "note").rows()
        == [("uninteresting", "one burst")] * 3
    )
    kim.press("u")
    expect(kim.page.get_by_role("status")).to_contain_text("Took back your tags on 3 rows")
    assert project.tags().filter(reviewer="kim")["tag"].to_list() == ["interesting"] * 3


def test_a_time_that_is_a_number_is_shown_as_a_step(project, serve, visit, monkeypatch):
    def in_steps(self, id):
        frame = timeline(self, id)
        return frame.with_columns(time=pl.Series([int(row[1:]) for row in frame["id"]]))

    timeline = Project.timeline
    monkeypatch.setattr(Project, "timeline", in_steps)
    kim = visit(serve(project).url)
    steps = project.timeline(kim.card())["time"]
    expect(kim.page.get_by_label("Timeline")).to_contain_text(f"step {steps[0]} to {steps[-1]}")
    expect(kim.page.locator(".timeline .slots > .gap")).to_have_count(1)


def test_episodes_are_those_of_the_project(project):
    project.tag_stretch("a40", "a43", "interesting")
    project.tag("b7", "interesting")
    results, episodes = Results(project.fit()), project.episodes()
    assert results.select(Selection(kind="episodes")).equals(episodes)
    found = results.page(Selection(kind="episodes", search="b@", sort="start"), 0)["rows"]
    assert {episode["entity"] for episode in found} == {"b"}


def test_a_card_has_one_line_per_detector_with_its_changes(project):
    with closing(ReviewSession(project)) as session:
        start, after = session.row("a40"), session.row("a44")
    (line,) = start["findings"]
    assert (line["detector"], line["value"], line["fired"]) == (MARKUP, "900", True)
    assert any(change.startswith("down") for change in after["findings"][0]["changes"])
    novelty = sum(part["novelty"] for part in (line, *start["summaries"]))
    assert novelty == pytest.approx(project.explain("a40").novelty)


def test_a_card_of_an_alert_log_shows_its_lines(create, serve, visit):
    log = pl.DataFrame(
        {
            "time": [1_700_000_100 + 100 * i for i in range(300)],
            "alert": ["scan" if i in (150, 151) else "login" for i in range(300)],
            "message": [f"line {i} {MARKUP}" for i in range(300)],
        }
    )
    project = create(log, detector="alert", time="time", window="5m", context="message")
    kim = visit(serve(project).url)
    lines = project.lines(kim.card())["message"].to_list()
    kim.press("l")
    expect(kim.page.locator(".panel tbody tr")).to_contain_text(lines)
    assert len(lines) == 3


def test_a_card_shows_its_reading_in_the_expected_band(create, serve, visit):
    page = visit(serve(create(pumps().head(303), time="time", entity="pump")).url).page
    expect(page.get_by_label("Timeline")).to_contain_text("Shaded: expected")
    expect(page.locator(".findings tr.fired").first).to_contain_text("where this pump usually has about 32")
    expect(page.locator(".card h1")).to_have_text(re.compile(r"^\w+, \d\d:\d\d UTC, \w{3} \d{4}-\d\d-\d\d$"))
    for mark in ("expected", "reading", "outside"):
        assert page.locator(f".lane .{mark}").first.get_attribute("d").startswith("M")
    page.get_by_role("navigation").get_by_role("link", name="Audit").click()
    page.locator('.audit [data-key="c"]').click()
    audited = page.locator(".audit .card")
    expect(audited).to_contain_text("Expected")
    expect(audited).not_to_contain_text(re.compile("Unusual|Within their|Novelty"))


def test_a_stretch_is_still_selected_when_its_card_is_back_after_an_undo(project, serve, visit):
    kim = visit(serve(project).url)
    first, second = kim.tag("1"), kim.card()
    timeline, shown = kim.page.get_by_label("Timeline"), kim.page.locator("[data-card-id]")
    kim.press("ArrowLeft")
    expect(timeline).to_contain_text("Your verdict tags 2 rows")
    kim.press("u")
    expect(shown).to_have_attribute("data-card-id", first)
    expect(timeline).not_to_contain_text("Your verdict")
    kim.tag("1")
    expect(shown).to_have_attribute("data-card-id", second)
    expect(timeline).to_contain_text("Your verdict tags 2 rows")
