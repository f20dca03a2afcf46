"""The page loses no verdict and no note: not to a lost reply, a colleague, an undo or a reload."""

from urllib.parse import urlsplit

from playwright.sync_api import expect


def said(project):
    return project.tags().select("id", "tag", "note", "reviewer").rows()


def expect_card(reviewer, id, note):
    expect(reviewer.page.locator("[data-card-id]")).to_have_attribute("data-card-id", id)
    expect(reviewer.page.get_by_label("Note")).to_have_value(note)


def restart(server, serve, project, reviewer="kim", same_port=True):
    server.stop()
    server.thread.join()
    return serve(project, reviewer, urlsplit(server.url).port if same_port else 0)


def test_undo_after_giving_a_row_the_tag_it_has_spares_other_rows(project, serve, visit):
    kim = visit(serve(project).url)
    first, second = kim.tag("1"), kim.tag("2")
    kim.page.locator(".recent").get_by_text(f"Row {first}", exact=True).click()
    kim.tag_in_dialog("1")
    kim.press("u")
    expect(kim.page.get_by_role("status")).to_contain_text("Took back")
    assert [tag[:2] for tag in said(project)] == [(first, "uninteresting"), (second, "interesting")]


def test_a_tag_and_an_undo_whose_replies_are_lost_happen_once(project, serve, visit):
    kim = visit(serve(project).url, hurried=True)
    banner, toast = kim.page.get_by_role("alert"), kim.page.get_by_role("status")
    first, second = kim.tag("1"), kim.card()
    mend = kim.lose_replies("tag")
    kim.press("2")
    expect(banner).to_contain_text("Could not confirm")
    assert len(said(project)) == 2
    mend()
    expect(toast).to_contain_text("your last change is saved")
    assert kim.card() != second and project.journal.snapshot()[0] == 2

    mend = kim.lose_replies("undo")
    kim.press("u")
    expect(banner).to_contain_text("Could not confirm")
    kim.press("u")
    expect(toast).to_contain_text("not confirmed yet")
    mend()
    expect(toast).to_contain_text(f"Took back your tag on row {second}")
    expect(banner).to_be_hidden()
    assert [tag[0] for tag in said(project)] == [first]


def test_a_restarted_server_tells_what_became_of_an_unconfirmed_verdict(project, serve, visit):
    server = serve(project)
    kim = visit(server.url)
    stored = kim.card()
    kim.lose_replies("tag")
    kim.press("2")
    expect(kim.page.get_by_role("alert")).to_contain_text("Could not confirm")
    kim.page.unroute_all(behavior="wait")
    kim.page.close()
    server = restart(server, serve, project)
    kim = visit(server.url)
    expect(kim.page.get_by_role("status")).to_contain_text(f"interesting on row {stored}, was saved")

    lost = kim.note("typed in vain")
    kim.press("Enter")
    server = restart(server, serve, project)
    kim.page.route("**/api/tag", lambda route: route.abort())
    kim.press("1")
    expect(kim.page.get_by_role("alert")).to_contain_text("Could not confirm")
    kim.page.goto(server.url)
    expect(kim.page.get_by_role("status")).to_contain_text(f"on row {lost}, was not saved")
    expect_card(kim, lost, "typed in vain")
    kim.press("u")
    expect(kim.page.get_by_role("status")).to_contain_text(f"Took back your tag on row {stored}")


def test_an_open_dialog_does_not_overwrite_a_newer_settlement(project, serve, visit):
    for id in ("r1", "r2"):
        project.tag(id, "interesting", "a scan", "lee")
        project.tag(id, "uninteresting", "a backup", "kim")
    kim = visit(serve(project).url)
    kim.go("Second look")
    kim.page.get_by_role("button", name="r2", exact=True).click()
    kim.tag_in_dialog("2")
    assert ("r2", "interesting", "lee: a scan", "kim") in said(project)

    kim.page.get_by_role("button", name="r1", exact=True).click()
    kim.await_verdict("dialog")
    project.tag("r1", "interesting", reviewer="max", settle=True)
    kim.press("1")
    expect(kim.page.get_by_role("status")).to_contain_text("changed since you opened it")
    expect(kim.page.locator("dialog")).to_contain_text("max tagged it interesting")
    assert ("r1", "interesting", "lee: a scan", "max") in said(project)


def test_a_browser_keeps_its_name_and_only_one_gets_that_of_the_command(project, serve, visit):
    server = serve(project)
    hers = visit(server.url).tag("2")
    lee = visit(server.url, "lee")
    expect(lee.page.locator("#reviewer")).to_contain_text("Add your name")
    lee.rename("Lée; 2=2")
    lee = visit(restart(server, serve, project, same_port=False).url, "lee")
    expect(lee.page.locator("#reviewer")).to_have_text("Tagging as Lée; 2=2")
    lee.card()
    lee.press("u")
    expect(lee.page.get_by_role("status")).to_contain_text("no verdict of this page")
    assert said(project) == [(hers, "interesting", "", "kim")]


def test_people_without_names_and_the_shell_do_not_undo_each_other(project, serve, visit):
    url = serve(project, "").url
    one, other = visit(url), visit(url, "lee")
    assert one.card() != other.card()
    first, second = one.tag("2"), other.tag("1")
    names = project.tags()["reviewer"].to_list()
    assert len({"", *names}) == 3
    project.tag("r1", "unsure")
    project.tag("r2", "unsure", reviewer=names[0])
    one.press("u")
    expect_card(one, first, "")
    one.press("u")
    expect(one.page.get_by_role("status")).to_contain_text("no verdict of this page")
    assert [tag[0] for tag in said(project)] == [second, "r1", "r2"]


def test_an_unsaved_note_outlasts_undo_a_reload_and_a_change_of_name(project, serve, visit):
    kim = visit(serve(project).url)
    first, second = kim.tag("1"), kim.note("half a thought")
    kim.press("Enter")
    kim.press("u")
    expect_card(kim, first, "")
    kim.tag("1")
    expect_card(kim, second, "half a thought")
    kim.page.reload()
    expect_card(kim, second, "half a thought")
    kim.rename("Kim B")
    expect_card(kim, second, "half a thought")
    kim.tag("2")
    assert said(project)[-1] == (second, "interesting", "half a thought", "Kim B")
    expect(kim.page.get_by_label("Note")).to_have_value("")


def test_a_colleagues_tag_shows_while_a_note_is_typed(project, serve, visit):
    kim = visit(serve(project).url, hurried=True)
    card = kim.note("seen on ")
    project.tag(card, "uninteresting", "a backup", "lee")
    expect(kim.page.locator(".card")).to_contain_text("lee tagged it uninteresting a backup")
    kim.page.keyboard.type("2 hosts")
    kim.press("Enter")
    assert kim.tag("2") == card
    assert said(project)[-1] == (card, "interesting", "seen on 2 hosts", "kim")
