"""The policy in a real browser, and through the page's routes, on made-up data."""

from contextlib import closing

import polars as pl
import pytest
from intrusion import FIRST, MARKUP, intrusion_log, pumps
from playwright.sync_api import expect
from quiet_site import LOG

from raresift.project.cards.choice import SENT
from raresift.review import policy_pages
from raresift.review.explore.explorer import Filter, Query
from raresift.review.policy_subjects import literal
from raresift.review.session import ReviewSession

ADDRESS = "203.0.113.9"


def cells(project, *names):
    return project.policy().select(names).rows()


def save(kim):
    expect(kim.page.locator("dialog.policy .primary")).to_be_enabled()
    kim.press("Enter")
    expect(kim.page.locator("dialog")).to_have_count(0)


def test_a_line_is_made_from_a_card_by_keys_alone(create, serve, visit):
    log = intrusion_log()
    project = create(log, **LOG)
    kim = visit(serve(project).url)
    host = kim.card().split("@")[0]
    kim.press("p")
    dialog = kim.page.locator("dialog.policy")
    expect(dialog).to_contain_text(f"matches {log.filter(host=host).height:,} alert")
    dialog.get_by_label("Note").focus()
    kim.page.keyboard.type(note := f"12 u x p {MARKUP}")
    save(kim)
    assert cells(project, "action", "entity", "note", "by") == [("never", host, note, "kim")]
    assert not kim.card().startswith(f"{host}@") and project.tags().is_empty()

    kim.go("Explore")
    kim.page.get_by_label("Policy", exact=True).filter(visible=True).select_option("policy: never")
    expect(kim.page.locator(".explore [role=note]")).to_contain_text(" of ")
    expect(kim.page.locator(".explore tr.opens").filter(has_not_text=f"{host}@")).to_have_count(0)
    kim.page.locator(".explore td.id").first.click()
    expect(kim.page.locator("dialog .decided")).to_contain_text(note)
    expect(kim.page.locator("dialog .panel")).to_contain_text("The policy sets aside all that fired")
    kim.press("l")
    expect(kim.page.locator("dialog .lines tbody tr").first).to_contain_text("policy: never")
    assert not kim.page.locator("#bad").count()


def test_a_value_of_an_incident_becomes_an_always_line(create, serve, visit):
    project = create(intrusion_log(), **LOG)
    kim = visit(serve(project).url + "#results")
    expect(kim.page.locator(".incident-view")).to_have_attribute("data-incident-id", FIRST)
    kim.page.locator(".incident-view").get_by_label(f"Policy line for {ADDRESS}").first.click()
    kim.press("ArrowRight")
    expect(kim.page.locator("dialog .outcome .chip")).to_have_text("always")
    save(kim)
    assert cells(project, "action", "entity", "kind", "value") == [("always", "", "", ADDRESS)]
    expect(kim.page.locator(".incident-view .decided")).to_contain_text(ADDRESS)


def test_tune_edits_a_line_beside_a_colleague_and_takes_that_back(create, serve, visit):
    project = create(intrusion_log(), **LOG)
    listed = [{"action": "always", "value": f"198.51.100.{n}"} for n in range(30)]
    project.change_policy([{"action": "never", "entity": "db", "end": "2020-01-01"}, *listed], reviewer="lee")
    kim = visit(serve(project).url)
    kim.page.route("**/api/thresholds?*", lambda route: route.abort())  # its chart is slow to draw
    kim.go("Tune")
    policy, dialog = kim.page.locator(".policy-list"), kim.page.locator("dialog.policy")
    expect(policy).to_contain_text("1 to 10 of 31")
    policy.get_by_label("Search").fill("ENDED lee")
    expect(policy.locator("tbody tr")).to_have_count(1)
    policy.get_by_role("button", name="Edit").click()
    dialog.get_by_label("End").fill("soon")
    expect(dialog.get_by_role("alert")).to_contain_text("is not a time")
    dialog.get_by_label("End").fill("2099-01-01")
    expect(dialog.locator(".primary")).to_be_enabled()

    project.change_policy(remove=[2], reviewer="lee")
    kim.press("Enter")
    expect(kim.page.locator("#toast")).to_contain_text("Not saved")
    save(kim)
    assert cells(project, "end", "by") == [("", "lee")] * 29 + [("2099-01-01", "kim")]

    policy.get_by_text("Latest changes").click()
    policy.locator("li", has_text="kim").get_by_role("button", name="Take back").click()
    save(kim)
    assert cells(project, "end") == [("",)] * 29 + [("2020-01-01",)]


def test_a_change_is_made_once_and_never_to_a_line_that_has_gone(create, alerts, serve, client_for):
    project = create(alerts)
    client, line = client_for(serve(project).url), {"action": "never", "value": "x"}
    request = {"add": [line], "seen": "", "key": "once", "reviewer": "kim"}
    assert client.post("/api/policy/change", json=request).status_code == 200
    project.change_policy([line | {"note": "lee's"}], [1], reviewer="lee")
    assert client.post("/api/policy/change", json=request).status_code == 200
    assert client.post("/api/policy/change", json=request | {"key": "again"}).status_code == 409
    for change, words in (({"remove": [line]}, "changed or removed"), ({"take_back": 0}, "Nothing")):
        assert words in client.post("/api/policy/preview", json=change).json()["error"]
    assert cells(project, "note", "by") == [("lee's", "lee")]


def test_a_value_is_taken_literally(create):
    odd = ["a*", "a?", "[*]", "*", "0.0.0.0/0", "10.0.0.1-10.0.0.9", "10.0.0.1/99", "two\nlines", "NA"]
    values = [*odd, "ab", "10.0.0.5", "two"]
    project = create(pl.DataFrame({"text": values * 3, "size": [1, 5, 9] * len(values)}), context="text")
    lines = [{"action": "never", "field": "text", "value": literal(value)} for value in odd]
    assert project.preview_policy(lines).hits == [3] * len(odd)


def test_a_sent_row_that_both_actions_match_is_dealt_to_one_reviewer(create):
    project, row = create(intrusion_log(), **LOG), "printer@2026-03-04T00:15:00Z"
    project.change_policy([{"action": action, "entity": "printer"} for action in ("never", "always")])
    with project.database.transaction():
        project.database.put(SENT, [[row]])
    with closing(ReviewSession(project)) as session:
        first, second = (session.state(name)["card"] for name in ("kim", "lee"))
    assert first["id"] == row != second["id"]
    assert [(line["action"], line["covers"]) for line in first["decided"]] == [("always", "1 of 1 alert")]


@pytest.fixture
def series(create):
    table = pumps()
    session = ReviewSession(create(table, time="time", entity="pump"))
    yield table, session
    session.close()


def test_a_series_offers_its_entity_and_sensors(series):
    table, session = series
    card = session.state("kim")["card"]
    whole, sensor = (subject["line"] for subject in card["subjects"][:2])
    assert list(whole) == ["entity"] and sensor == whole | {"field": card["findings"][0]["detector"]}
    own = table.filter(pump=whole["entity"]).height
    for line, action in ((sensor, "partly never"), (whole, "never")):
        change = policy_pages.Change([line | {"action": "never"}])
        assert policy_pages.preview(session.project, change)["added"][0]["hits"] == own
        session.project.change_policy(change.add)
        query = Query(filters=[Filter("policy_action", "is", action)])
        assert session.explorer().page(query, 0, {})["total"] == own
