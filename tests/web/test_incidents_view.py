"""The Incidents view in a real browser, on a made-up log and a made-up series."""

import pytest
from intrusion import FIRST, MARKUP, intrusion_log, pumps
from playwright.sync_api import expect
from quiet_site import LOG


def test_a_logs_incident_is_drawn_judged_and_taken_back(create, serve, visit):
    project = create(intrusion_log(), **LOG)
    kim, story = visit(serve(project).url + "#results"), project.explain(FIRST)
    page, shown = kim.page, kim.page.locator(".incident-view")
    expect(page.locator(".incident-item .reason")).to_have_text(project.incidents()["reason"].to_list())
    expect(page.locator(".lane-name")).to_have_text(["web", "db", "mail"])
    expect(shown).to_contain_text(
        "Linked to 2: the value “203.0.113.9” was also seen on db 55 minutes earlier"
    )
    left = [page.get_by_label(f"Open row {id}").bounding_box()["x"] for id in story.row_ids]
    assert [(x - left[0]) / (left[1] - left[0]) for x in left] == pytest.approx([0, 1, 9, 12], abs=0.1)
    page.get_by_label(f"Open row {story.row_ids[2]}").click()
    expect(page.locator("dialog")).to_contain_text("sudo to root")
    kim.press("Escape")

    kim.judge_incident("1")
    expect(shown).to_contain_text(MARKUP)
    assert project.tags().height == 4 and not page.locator("#bad").count()
    expect(page.locator(".incident-item")).to_have_count(1)
    kim.press("u")
    expect(shown).to_have_attribute("data-incident-id", FIRST)
    assert project.tags().is_empty()

    kim.press("ArrowLeft")
    expect(shown).to_contain_text("covers only episode 4: 1 row")
    kim.judge_incident("2")
    expect(shown.locator("header")).to_contain_text("confirmed")
    assert project.tags().select("id", "tag").rows() == [(story.row_ids[3], "interesting")]

    expect(shown).to_contain_text("covers only episode 3")
    page.get_by_label("Choose episode 3").first.click()
    project.tag(story.row_ids[0], "uninteresting", reviewer="lee")  # it is no longer what kim sees
    kim.judge_incident("2")
    expect(page.get_by_role("status")).to_contain_text("Not saved")
    assert project.tags().height == 2
    kim.press("o")
    page.get_by_label("Rows to show").select_option("Novel")
    expect(page.locator(".results tr.opens .chip", has_text="novel")).to_have_count(
        project.score()["novel"].sum()
    )


def test_a_series_shows_the_sensor_that_moved_and_opens_any_row(create, serve, visit):
    project = create(pumps(), time="time", entity="pump")
    project.tag_stretch("a300", "a419", "interesting")
    project.tag_stretch("b0", "b99", "uninteresting")
    page = visit(serve(project).url + "#results").page
    expect(page.locator(".sensor-name")).to_have_text(["flow"])
    inside = "(band, at) => band.isPointInFill(band.nextSibling.getPointAtLength(at))"
    assert page.locator(".sensor .expected").evaluate(inside, 0)  # the line begins in its band
    band = page.locator(".sensor .episode-band").first.bounding_box()
    page.mouse.click(band["x"] + band["width"] / 2, band["y"] + 5)
    opened = page.locator("dialog").get_attribute("aria-label")
    assert 350 <= int(opened.removeprefix("Row a")) <= 380
    page.keyboard.press("Escape")
    page.locator(".account").get_by_role("button", name="rows").first.click()
    ids = project.explain(project.incidents()["incident"][0]).row_ids
    expect(page.locator("dialog tr.opens td:first-child")).to_have_text(ids[:25])
    page.keyboard.press("Escape")
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.querySelector('main').scrollWidth") <= 400
