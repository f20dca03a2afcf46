"""The page says who is tagging, what is disputed, and what was really read."""

from datetime import datetime, timedelta

import polars as pl
import pytest
import samples
from playwright.sync_api import expect

from raresift.review import receipts, verdicts

AUDIT_CARD = "data-audit-id"


@pytest.fixture
def log(create):
    start = datetime(2026, 3, 2)
    lines = [(start + timedelta(minutes=7 * i), f"db-{i % 3}", "login") for i in range(200)]
    lines += [(start + timedelta(hours=20, minutes=i), "web", "shell") for i in range(40)]
    frame = pl.DataFrame(lines, ["time", "host", "kind"], orient="row")
    return create(frame, time="time", entity="host", detector="kind")


def test_a_name_stays_with_its_browser_after_a_restart(project, serve, visit):
    server = serve(project, "ann")
    ann = visit(server.url, "ann")
    hers = ann.tag("2")
    ann.page.close()
    server.stop()
    url = serve(project, "ann").url
    bob = visit(url, "bob")
    expect(bob.page.locator("#reviewer")).to_have_text("Add your name")
    expect(bob.page.get_by_role("status")).to_contain_text("Another browser tags as ann")
    bob.card()
    bob.press("u")
    expect(bob.page.get_by_role("status")).to_contain_text("no verdict of this page")
    assert project.tags().select("id", "reviewer").rows() == [(hers, "ann")]
    expect(visit(url, "ann").page.locator("#reviewer")).to_have_text("Tagging as ann")
    bob.page.bring_to_front()
    bob.rename("ann")
    expect(bob.page.get_by_role("status")).to_contain_text("Another browser also tags as ann")


def test_a_stretch_tells_of_the_disputes_that_it_makes(log, serve, visit):
    kim = visit(serve(log).url)
    card = kim.card()
    others = [id for id in log.score()["id"] if id != card]
    log.import_tags(pl.DataFrame({"id": others, "tag": "uninteresting"}), "lee")
    kim.page.wait_for_selector(".timeline")
    for _ in range(2):
        kim.press("ArrowRight")
    kim.card()
    kim.press("2")
    expect(kim.page.get_by_role("status")).to_contain_text("Another tag differs on 2 rows")
    assert len(log.status()["disagreements"]) == 2


def test_opposite_answers_and_an_undone_settlement_are_called_disputes(project, alerts, serve, visit):
    samples.answer(project, alerts, 5)
    project.audit(1)
    kim = visit(serve(project).url)
    status = kim.page.get_by_role("status")
    kim.go("Audit")
    kim.page.get_by_role("button", name="Continue the audit").click()
    id = kim.card(AUDIT_CARD)

    def lee_is_first(route):
        project.tag(id, "interesting", reviewer="lee")
        route.continue_()

    kim.page.route("**/api/tag", lee_is_first)
    kim.tag("1", AUDIT_CARD)
    expect(status).to_contain_text("Another tag differs on 1 row")

    kim.go("Second look")
    kim.page.locator(f'[data-stop="{id}"]:visible').first.click()
    kim.tag_in_dialog("2")
    kim.go("Review")
    kim.card()
    kim.press("u")
    expect(status).to_contain_text(f"Row {id} is disputed again")


def test_a_check_tells_read_rows_from_others_and_its_answers_do_not_outdate_it(create, serve, visit):
    size = [50 + i / 1000 if i % 10 == 0 else i % 7 for i in range(600)]
    project = create(pl.DataFrame({"row": [f"r{i}" for i in range(600)], "size": size}))
    tags = {f"r{i}": "interesting" for i in range(0, 600, 100)} | {"r1": "uninteresting"}
    project.import_tags(pl.DataFrame({"id": list(tags), "tag": list(tags.values())}))
    order = [card.id for card in project.audit(600, flagged=True)]
    project.import_tags(pl.DataFrame({"id": order[:24], "tag": "uninteresting"}))
    kim = visit(serve(project).url)
    check = kim.page.get_by_label("How many flagged rows are real?")
    kim.go("Audit")
    expect(check).to_contain_text("left them")
    assert project.precision().no_longer_flagged > 5
    expect(check).not_to_contain_text("start anew.")
    project.add(pl.DataFrame({"row": [f"n{i}" for i in range(30)], "size": 50.3}))
    assert project.precision().outdated

    verdicts.give(project, receipts.Request("lee", "key"), order[24:], "interesting", None)
    kim.page.reload()
    expect(check).to_contain_text("Every one has been tagged")
    expect(check).to_contain_text(f"25 read and {len(order) - 25} tagged along")


def test_known_incidents_are_not_read_or_found(log, serve, visit, tmp_path):
    known = {"entity": ["web"], "start": "2026-03-02 20:00", "end": "2026-03-02 20:39", "tag": "interesting"}
    log.import_tags(pl.DataFrame(known))
    page = visit(serve(log).url).page
    expect(page.get_by_label("Progress")).to_contain_text(
        "0 events found0 cards read8 more rows from your list of known"
    )
    log.report(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#event-rows")).to_contain_text(": 8 from your list of known incidents.")
    expect(page.locator("#accounts")).to_contain_text("8 rows: 8 from your list of known incidents")
    assert not any(words in page.inner_text("body") for words in ("read and confirmed", "search found"))


def test_events_that_look_too_common_are_told_in_the_page_and_the_report(create, serve, visit, tmp_path):
    project = create(
        pl.DataFrame({"row": [f"r{i}" for i in range(200)], "size": [i + 0.5 for i in range(200)]})
    )
    rows = range(0, 200, 5)
    tags = ["interesting" if i > 90 else "uninteresting" for i in rows]
    project.import_tags(pl.DataFrame({"id": [f"r{i}" for i in rows], "tag": tags}))
    assert project.status()["events_look_common"]
    page = visit(serve(project).url).page
    expect(page.get_by_label("Progress")).to_contain_text("Events look too common")
    project.report(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#too-common")).to_contain_text("Events look too common")
