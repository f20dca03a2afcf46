"""No key and no verdict goes astray: focus and selection stay where the person put them."""

import re
from datetime import datetime

import polars as pl
import pytest
from intrusion import FIRST, intrusion_log, pumps
from playwright.sync_api import expect
from quiet_site import DAY, LOG, START, alerts_at, quiet_days

from raresift import Project
from raresift.review import verdicts
from raresift.review.receipts import OutOfDateError, Request
from raresift.review.records import card_of

SCAN = "web@2026-03-04T00:10:00Z"


@pytest.fixture
def log(create):
    return create(intrusion_log(), **LOG)


def said(project):
    return project.tags().select("id", "tag", "note").rows()


def change_elsewhere(kim, change):
    """Returns once the page has drawn the state that follows."""
    state = "async () => (await import('/static/js/session.js')).session.state.edition"
    before = kim.page.evaluate(state)
    change()
    while kim.page.evaluate(state) == before:
        kim.page.wait_for_event("response")


def test_add_and_tune_leave_the_cursor_in_the_note(log, serve, visit):
    kim = visit(serve(log).url, hurried=True)
    first, second = kim.tag("2"), kim.note("")
    change_elsewhere(kim, lambda: log.tune(level=0.8))
    kim.page.keyboard.type("dup ")
    change_elsewhere(kim, lambda: log.add(alerts_at(3 * DAY, "db", "new kind")))
    kim.page.keyboard.type("of 1")
    kim.press("Enter")
    assert kim.tag("1") == second
    assert said(log) == [(first, "interesting", ""), (second, "uninteresting", "dup of 1")]


def test_an_incidents_note_and_the_audits_planner_keep_the_cursor(log, serve, visit):
    kim = visit(serve(log).url + "#results", hurried=True)
    kim.page.wait_for_selector(".incident-view")
    kim.press("ArrowRight")
    kim.press("n")
    kim.page.keyboard.type("dup ")
    change_elsewhere(kim, lambda: log.tune(level=0.8))
    expect(kim.page.locator(".incident-list")).to_have_attribute("aria-busy", "false")
    kim.page.keyboard.type("of 1")
    expect(kim.page.locator(".incident-view").get_by_label("Note")).to_have_value("dup of 1")
    expect(kim.page.locator(".incident-view")).to_contain_text("covers only episode 1")
    kim.go("Audit")
    kim.page.get_by_label("Wanted bound").click()
    change_elsewhere(kim, lambda: log.tune(level=0.7))
    expect(kim.page.get_by_label("Wanted bound")).to_be_focused()
    assert not said(log)


def test_a_dialog_takes_no_verdict_on_alerts_that_it_did_not_show(log, serve, visit):
    kim = visit(serve(log).url + "#results")
    kim.page.get_by_label(f"Open row {SCAN}").click()
    kim.await_verdict("dialog")
    log.add(alerts_at(2 * DAY + 610, "web", "shell opened").with_columns(src_ip=pl.lit("10.0.0.1")))
    kim.press("1")
    expect(kim.page.get_by_role("status")).to_contain_text("Not saved")
    assert not said(log)
    expect(kim.page.locator("dialog")).to_contain_text("shell opened")
    kim.tag_in_dialog("2")
    assert log.journal.verdict(SCAN).held["shell opened"] == 1


def test_a_refusal_lets_the_page_see_what_a_watch_has_just_brought(create, tmp_path):
    project, file = create(quiet_days(0, 2), **LOG), tmp_path / "live.jsonl"
    id = "web@2026-03-04T00:10:00Z"

    def watch(second, kind):
        with file.open("a") as log:
            alerts_at(2 * DAY + second, "web", kind).write_ndjson(log)
        project.watch(file, once=True)

    watch(610, "ping")
    with Project.open(project.folder) as served:
        served.trails = True
        shown = verdicts.Shown({id: card_of(served.fit(), id).held})
        watch(620, "sudo")
        assert card_of(served.fit(), id).held == {"ping": 1}
        with pytest.raises(OutOfDateError, match="sudo"):
            verdicts.give(served, Request("kim", "key"), [id], "uninteresting", None, shown)
        assert card_of(served.fit(), id).held == {"ping": 1, "sudo": 1}


def test_a_stretch_outlasts_a_dialog_and_comes_back_with_its_card(create, serve, visit):
    project = create(pumps(), time="time", entity="pump")
    kim = visit(serve(project).url)
    first, card, timeline = kim.tag("1"), kim.note("a dip"), kim.page.locator("main .timeline")
    kim.press("Enter")
    expect(timeline).to_contain_text("To tag a stretch")
    for key in ("ArrowRight",) * 3 + ("Shift+ArrowRight",):
        kim.press(key)
    kim.page.locator(".recent").get_by_text(f"Row {first}", exact=True).click()
    kim.tag_in_dialog("0")
    kim.card()
    expect(timeline).to_contain_text("Your verdict tags 3 rows")
    kim.press("2")
    expect(timeline).not_to_contain_text("Your verdict")
    tagged = said(project)
    assert len(tagged) == 4 and card not in [id for id, *_ in tagged]
    kim.press("u")
    expect(timeline).to_contain_text("Your verdict tags 3 rows")
    assert kim.card() == card
    kim.press("2")
    expect(timeline).not_to_contain_text("Your verdict")
    assert said(project) == tagged


def test_dismissing_an_episode_leads_to_the_next_one_and_undo_back(log, serve, visit):
    kim = visit(serve(log).url + "#results")
    story = kim.page.locator(".incident-view")
    expect(story).to_have_attribute("data-incident-id", FIRST)
    kim.press("ArrowRight")
    kim.press("ArrowRight")
    kim.judge_incident("1")
    expect(story.locator(".account .chosen")).to_contain_text("sudo to root")
    kim.press("u")
    expect(story).to_have_attribute("data-incident-id", FIRST)
    expect(story).to_contain_text("covers only episode 2")
    expect(story.locator(".account .chosen")).to_contain_text("port scan")


def test_no_other_incident_takes_the_place_of_one_that_an_episode_held_up(create, serve, visit):
    alerts = [alerts_at(DAY + at, host, "ping") for at, host in ((0, "web"), (600, "db"))]
    project = create(
        pl.concat([quiet_days(0, 2), *alerts, alerts_at(DAY + 50_000, "x", "odd")]).sort("time"), **LOG
    )
    kim = visit(serve(project).url + "#results")
    story = kim.page.locator(".incident-view")
    kim.page.locator(".incident-item", has_text="ping").click()
    expect(story).to_contain_text("Choose an episode")
    kim.press("ArrowRight")
    project.tag("db@2026-03-03T00:10:00Z", "uninteresting", reviewer="lee")
    kim.judge_incident("1")
    expect(kim.page.locator(".incident-detail")).to_contain_text("has left the list")
    kim.press("j")
    expect(story).to_contain_text("odd")


def test_an_incident_takes_no_verdict_on_alerts_that_it_did_not_show(log, serve, visit):
    kim = visit(serve(log).url + "#results")
    expect(kim.page.locator(".incident-view")).to_have_attribute("data-incident-id", FIRST)

    def add_first(route):
        log.add(alerts_at(2 * DAY + 610, "web", "shell opened").with_columns(src_ip=pl.lit("10.0.0.1")))
        route.continue_()

    kim.page.route("**/api/incident-verdict", add_first, times=1)
    kim.judge_incident("1")
    expect(kim.page.get_by_role("status")).to_contain_text("Not saved")
    expect(kim.page.locator(".incident-view")).to_contain_text("shell opened")
    assert not said(log)


def test_a_second_try_on_an_incident_covers_a_few_more_alerts_and_no_flood(log, serve, client_for):
    client = client_for(serve(log).url)
    shown = client.get("/api/incident", params={"id": FIRST}).json()
    said = {"id": FIRST, "tag": "uninteresting", "seen": shown["version"], "held": shown["held"]}

    def status_after(alerts, again):
        more = alerts_at(2 * DAY + 610 + alerts, "web", *["port scan"] * alerts)
        log.add(more.with_columns(src_ip=pl.lit("10.0.0.1")))
        asked = said | {"reviewer": "kim", "key": f"key-{alerts}", "again": again}
        return client.post("/api/incident-verdict", json=asked).status_code

    assert [status_after(1, False), status_after(2, True)] == [409, 200]
    log.undo()
    assert status_after(280, True) == 409


def test_a_verdict_is_not_tried_less_strictly_before_the_new_alerts_are_drawn(log, serve, visit):
    kim = visit(serve(log).url)
    id = kim.card()
    kim.page.route("**/api/state*", lambda route: route.abort())
    host, time = id.split("@")
    more = alerts_at(
        int(datetime.fromisoformat(time).timestamp()) - START + 7, host, log.lines(id)["alert"][0]
    )
    log.add(more.with_columns(src_ip=pl.lit("10.0.0.1")))
    for _ in range(2):
        kim.card()
        with kim.page.expect_response("**/api/tag") as answer:
            kim.press("1")
        assert answer.value.status == 409


def test_a_stretch_covers_no_kind_that_its_other_rows_gained_untold(create, serve, visit):
    burst = [alerts_at(DAY + 300 * step, "x", "odd") for step in range(5)]
    project = create(pl.concat([quiet_days(0, 2), *burst]).sort("time"), **LOG)
    kim = visit(serve(project).url)
    card, status = kim.card(), kim.page.get_by_role("status")
    kim.page.wait_for_selector(".timeline .rows")
    for key in ("ArrowLeft", "ArrowRight") * 4:
        kim.press(key)
    step = 1 if card == "x@2026-03-03T00:00:00Z" else 0
    other = f"x@2026-03-03T00:0{5 * step}:00Z"
    with kim.page.expect_response(lambda reply: "/api/timeline" in reply.url and "sudo" in reply.text()):
        project.add(alerts_at(DAY + 300 * step + 1, "x", "sudo"))
        project.tag(card, "unsure", reviewer="lee")
    kim.card()
    kim.press("1")
    expect(status).to_contain_text(re.compile("Not saved.*sudo"))
    kim.card()
    kim.press("1")
    expect(status).to_contain_text("Tagged 5 rows")

    project.add(alerts_at(DAY + 300 * step + 2, "x", "shell"))
    kim.page.locator(".recent button").first.click()
    kim.tag_in_dialog("0")
    assert project.journal.verdict(other).by("kim").held == {"odd": 1, "sudo": 1}


def test_the_list_of_incidents_keeps_its_place_and_its_menu_leaves_the_keys(create, serve, visit):
    odd = [alerts_at(DAY + hour * 3600, f"host{hour}", f"odd {hour}") for hour in (3, 8, 13, 18)]
    project = create(pl.concat([quiet_days(0, 2), *odd]).sort("time"), **LOG)
    kim, ids = visit(serve(project).url + "#results"), project.incidents()["incident"].to_list()
    story, menu = kim.page.locator(".incident-view"), kim.page.get_by_label("Incidents to show")
    kim.page.locator(".incident-item").nth(1).click()
    expect(story).to_have_attribute("data-incident-id", ids[1])
    kim.judge_incident("1")
    expect(story).to_have_attribute("data-incident-id", ids[2])
    kim.press("j")
    expect(story).to_have_attribute("data-incident-id", ids[3])
    menu.focus()
    kim.press("n")
    expect(story.get_by_label("Note")).to_be_focused()
    expect(menu).to_have_value("all")


def test_a_row_is_saved_and_said_to_be_after_an_empty_list_of_incidents(log, serve, visit):
    kim = visit(serve(log).url + "#results")
    kim.page.get_by_label("Incidents to show").select_option("confirmed")
    expect(kim.page.locator(".incident-detail")).to_contain_text("No incident here")
    kim.press("o")
    kim.page.locator(".results tr.opens").first.click()
    kim.tag_in_dialog("2")
    expect(kim.page.get_by_role("status")).to_contain_text("is tagged interesting")


def test_a_fault_of_the_page_after_a_verdict_is_an_error_and_not_a_lost_verdict(project, serve, visit):
    kim = visit(serve(project).url)
    kim.page.evaluate("""async () => (await import("/static/js/session.js")).subscribe((state, own) => {
        if (own) throw new Error("drawn badly");
    })""")
    kim.tag("2")
    kim.card()
    expect(kim.page.get_by_role("status", include_hidden=True)).to_be_empty()
    kim.page.evaluate("() => void Promise.reject(new Error('unhandled'))")
    kim.tag("1")
    assert {"drawn badly", "unhandled"} == set(visit.faults) and len(said(project)) == 2
    kim.page.close()
    visit.faults.clear()


def test_u_works_in_every_view_that_can_tag(project, serve, visit):
    kim = visit(serve(project).url)
    views = ("Results", "Explore", "Rules", "Second look", "Audit")
    tagged = [kim.tag("1") for _ in range(len(views) + 1)]
    for view in views:
        kim.go(view)
        expect(kim.page.locator("nav [aria-current]")).to_contain_text(view)
        kim.press("u")
        expect(kim.page.get_by_role("status")).to_have_text(f"Took back your tag on row {tagged.pop()}.")
    kim.go("Explore")
    kim.page.locator(".explore tr.opens").first.click()
    expect(kim.page.locator("dialog .card")).to_be_visible()
    kim.press("u")
    expect(kim.page.get_by_role("status")).to_have_text(f"Took back your tag on row {tagged.pop()}.")
