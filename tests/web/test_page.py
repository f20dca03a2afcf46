"""The page in a real browser."""

import re

import polars as pl
import pytest
import samples
from playwright.sync_api import expect


def said(project):
    return project.tags().select("id", "tag", "note", "reviewer").rows()


def test_keys_tag_and_note_and_undo(project, serve, visit):
    kim = visit(serve(project).url)
    first, second = kim.tag("1"), kim.tag("0")
    assert "token" not in kim.page.url
    kim.press("n")
    kim.page.keyboard.type("1 host, 2 users?")
    kim.press("Enter")
    third = kim.tag("2")
    assert said(project) == [
        (first, "uninteresting", "", "kim"),
        (second, "unsure", "", "kim"),
        (third, "interesting", "1 host, 2 users?", "kim"),
    ]
    expect(kim.page.get_by_label("Progress")).to_contain_text("1 event found3 cards read")

    kim.press("u")
    expect(kim.page.locator("[data-card-id]")).to_have_attribute("data-card-id", third)
    expect(kim.page.get_by_label("Note")).to_have_value("1 host, 2 users?")
    assert len(said(project)) == 2

    kim.page.locator(".recent").get_by_text(f"Row {first}", exact=True).click()
    kim.tag_in_dialog("2")
    assert (first, "interesting", "", "kim") in said(project)
    kim.page.reload()
    assert kim.card() == third


def test_held_and_hasty_keys_tag_only_the_card_that_was_seen(project, serve, visit):
    kim = visit(serve(project).url)
    first = kim.card()
    kim.page.keyboard.down("1")
    expect(kim.page.locator("[data-card-id]")).not_to_have_attribute("data-card-id", first)
    second = kim.card()
    kim.page.keyboard.down("1")  # a repeat, as the key has not come up
    kim.page.keyboard.up("1")
    # A press in the very moment in which the next card appears, and two while the tag is on its way.
    kim.page.evaluate(
        """() => {
          const press = (key) =>
            document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
          new MutationObserver((_, watch) => { watch.disconnect(); press("1"); })
            .observe(document.querySelector(".review"), {childList: true});
          ["2", "1", "1"].forEach(press);
        }"""
    )
    expect(kim.page.get_by_role("status")).to_contain_text("too quick")
    kim.card()
    assert [tag[:2] for tag in said(project)] == [(first, "uninteresting"), (second, "interesting")]


def test_a_lost_server_is_reported_and_the_card_stays(project, serve, visit):
    server = serve(project)
    kim = visit(server.url)
    card = kim.card()
    server.stop()
    server.thread.join()
    kim.press("2")
    expect(kim.page.get_by_role("alert")).to_contain_text("Could not confirm")
    expect(kim.page.get_by_role("alert")).to_contain_text("does not answer")
    assert kim.page.get_attribute("[data-card-id]", "data-card-id") == card
    assert not said(project)


def test_two_reviewers_get_different_cards_and_settle_a_disagreement(project, serve, visit):
    url = serve(project).url
    kim, lee = visit(url), visit(f"{url}&reviewer=lee")
    assert kim.card() != lee.card()
    disputed, other = kim.tag("2"), lee.tag("1")
    project.tag(disputed, "uninteresting", reviewer="lee")
    kim.go("Second look")
    kim.page.get_by_role("button", name=disputed, exact=True).click()
    expect(kim.page.locator("dialog")).to_contain_text("lee tagged it uninteresting")
    kim.tag_in_dialog("2")
    expect(kim.page.get_by_text("No two reviewers disagree")).to_be_visible()
    assert said(project) == [(other, "uninteresting", "", "lee"), (disputed, "interesting", "", "kim")]


def test_long_ids_and_a_single_twin(create, serve, visit):
    ids = [str(9_007_199_254_740_993_001 + i) for i in range(40)]
    project = create(pl.DataFrame({"row": ids, "alarm": [1] * 3 + [0] * 37}))
    kim = visit(serve(project).url)
    card = kim.card()
    expect(kim.page.locator(".card")).to_contain_text("covers 2 rows with the same values")
    kim.press("t")
    twin = min(set(ids[:3]) - {card})
    kim.page.get_by_role("button", name=twin).click()
    kim.tag_in_dialog("1")
    expect(kim.page.locator(".twins")).to_contain_text("uninteresting")
    assert kim.tag("2") == card
    kim.card()
    kim.press("1")
    expect(kim.page.get_by_text("No cards are left")).to_be_visible()
    assert [tag[:2] for tag in said(project)[:2]] == [(twin, "uninteresting"), (card, "interesting")]


def test_markup_stays_text_in_every_view(create, alerts, serve, visit):
    markup = "<img src=x id=bad>"
    table = alerts.rename({"upload_mb": markup}).with_columns(
        row=pl.col("row") + markup, remark=pl.lit(f"</dd>{markup}")
    )
    project = create(table, context="remark", classes=["dull", markup])
    samples.answer(project, table, 30)
    kim = visit(serve(project, markup).url)
    page = kim.page
    kim.card()
    expect(page.locator(".context")).to_contain_text(f"</dd>{markup}")
    expect(page.locator(".card")).not_to_contain_text("chance of an event")
    page.get_by_label("Note").fill(markup)
    kim.press("Enter")
    kim.tag("2")
    expect(page.locator(".recent")).to_contain_text(f"“{markup}”")
    kim.go("Model")
    expect(page.get_by_role("img", name="What goes together, as a tree")).to_contain_text(markup)
    kim.go("Results")
    page.locator(".results tr.opens").first.click()
    expect(page.locator("dialog .chart")).to_contain_text("a row with every value as usual")
    assert page.locator("#bad").count() == 0


def test_results_are_searched_downloaded_and_tagged_from(project, alerts, serve, visit):
    samples.answer(project, alerts, 20)
    kim = visit(serve(project).url)
    kim.go("Results")
    page, unread = kim.page, project.score().filter(pl.col("label") == "interesting", decided_by="network")
    id = max(unread["row"], key=len)
    page.get_by_role("searchbox").fill(id)
    expect(page.locator(".results tr.opens")).to_have_count(1)
    assert pl.read_csv(kim.download("Download CSV"))["row"].to_list() == [id]
    kim.press("j")
    kim.press("Enter")
    kim.tag_in_dialog("1")
    expect(page.get_by_text("No rows here")).to_be_visible()
    assert said(project)[-1] == (id, "uninteresting", "", "kim")


def test_tuning_is_previewed_and_then_saved(create, alerts, serve, visit):
    project = create(alerts, method="paper")
    samples.answer(project, alerts, 20)
    kim = visit(serve(project).url)
    page = kim.page
    kim.go("Tune")
    slider = page.get_by_role("slider")
    slider.drag_to(slider, source_position={"x": 300, "y": 80}, target_position={"x": 2, "y": 80})
    expect(page.get_by_text("The filter would miss")).to_have_count(0)
    kim.press("End")
    expect(page.get_by_text("The filter would miss")).to_be_visible()
    kim.press("PageDown")
    chosen = float(slider.get_attribute("aria-valuenow"))
    assert project.settings.threshold_score is None
    kim.retype("k", "2")
    expect(page.get_by_role("button", name="Save threshold")).to_be_disabled()
    expect(page.locator(".tune")).not_to_contain_text("events lost")
    before = project.score()["label"].eq_missing("interesting")
    page.get_by_role("button", name="Preview threshold").click()
    promised = page.get_by_text("would lose the label").inner_text()
    page.get_by_role("button", name="Save threshold").click()
    expect(page.get_by_role("button", name="Preview the default")).to_be_visible()
    assert project.status()["threshold"] == pytest.approx(chosen)
    after = project.score()["label"].eq_missing("interesting")
    assert re.findall(r"\d+", promised) == [str((before & ~after).sum()), str((after & ~before).sum())]
    assert (before != after).any()

    kim.retype("Weight of port_scan", "3")
    expect(page.get_by_role("button", name="Save settings")).to_be_disabled()
    page.get_by_role("button", name="Preview", exact=True).click()
    expect(page.locator(".outcome")).to_contain_text("would change")
    assert project.settings.k == 1
    page.get_by_role("button", name="Save settings").click()
    expect(page.get_by_role("status")).to_contain_text("The settings are saved")
    assert (project.settings.k, project.settings.weights) == (2, {"port_scan": 3})


@pytest.mark.parametrize("change", ["tag", "add", "tune"])
def test_a_stale_preview_is_refused_and_made_again(project, alerts, serve, visit, change):
    samples.answer(project, alerts, 5)
    kim = visit(serve(project).url)
    page, save = kim.page, kim.page.get_by_role("button", name="Save settings")
    kim.go("Tune")
    kim.retype("Level", "0.2")
    page.get_by_role("button", name="Preview", exact=True).click()
    expect(save).to_be_enabled()
    {
        "tag": lambda: project.tag("r1", "interesting", reviewer="lee"),
        "add": lambda: project.add(alerts.head(9).with_columns(row="new" + pl.col("row"))),
        "tune": lambda: project.tune(threshold="50%"),
    }[change]()
    save.click()
    expect(page.get_by_role("status")).to_contain_text("changed since the preview")
    assert project.settings.level is None
    save.click()
    expect(page.get_by_role("status")).to_contain_text("The settings are saved")
    assert project.settings.level == 0.2


def test_results_say_how_many_events_are_also_ambiguous(project, alerts, serve, visit):
    samples.answer(project, alerts, 20)
    project.tune(level=0.05)
    scored = project.score()
    event, ambiguous = scored["label"].eq_missing("interesting"), scored["ambiguous"]
    assert (event & ambiguous).any()
    kim = visit(serve(project).url)
    kim.go("Results")
    expect(kim.page.locator(".results")).to_contain_text(
        f"{event.sum()} rows labelled as events, {(event & ambiguous).sum()} of them in doubt; "
        f"{(ambiguous & ~event).sum()} other row"
    )


def test_changes_by_another_process_show_up(project, alerts, serve, visit):
    kim = visit(serve(project).url)
    card = kim.card()
    project.tag(card, "uninteresting", reviewer="lee")
    project.add(samples.alerts(50, seed=1).with_columns(row="new" + pl.col("row")))
    project.tune(classes="dull,odd")
    expect(kim.page.get_by_label("Progress")).to_contain_text("650 rows")
    expect(kim.page.locator(".verdict")).to_contain_text(["dull", "odd", "unsure"])
    assert kim.card() != card
