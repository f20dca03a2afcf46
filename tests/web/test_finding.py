"""Finding things in the page: the one search, what a watch brings, and what people said of an incident."""

import re
from contextlib import closing

import polars as pl
import pytest
import samples
from intrusion import FIRST, intrusion_log, pumps
from playwright.sync_api import expect
from quiet_site import DAY, LOG, alerts_at, quiet_days
from watching import append

from raresift import Project
from raresift.review import policy_pages, records, setting_previews
from raresift.review.explore.explorer import Filter, Query
from raresift.review.results import Selection
from raresift.review.session import ReviewSession

PATH = r"C:\Windows\System32\powershell.exe"
ONE, NINETEEN = "incident:CLIENT1@2026-03-04T10:00:00Z", "incident:CLIENT19@2026-03-04T20:00:00Z"


def clients_log():
    """Two made-up incidents whose hosts, kinds and addresses begin alike."""
    steps = [
        (10 * 3600 + 120, "CLIENT1", "10.9.0.1", PATH, "probe 7"),
        (10 * 3600 + 130, "CLIENT1", "10.9.0.19", "", "beacon"),
        (20 * 3600, "CLIENT19", "10.9.0.100", "/srv/uploads/cmd.php", "probe 70"),
    ]
    attack = [
        alerts_at(2 * DAY + at, host, kind).with_columns(src_ip=pl.lit(ip), path=pl.lit(path))
        for at, host, ip, path, kind in steps
    ]
    usual = quiet_days(0, 3).with_columns(src_ip=pl.lit("10.0.0.2"), path=pl.lit("/index.html"))
    return pl.concat([usual, *attack]).sort("time", maintain_order=True)


@pytest.fixture(scope="module")
def clients(tmp_path_factory):
    """No test changes it."""
    with Project.create(tmp_path_factory.mktemp("finding") / "clients", clients_log(), **LOG) as project:
        lines = {"action": "always", "entity": ["CLIENT1", "CLIENT19"], "note": ["honeypot", "decoy"]}
        project.tune(policy=pl.DataFrame(lines))
        yield project


@pytest.fixture(scope="module")
def session(clients):
    with closing(ReviewSession(clients)) as session:
        yield session


def expect_listed(page, *ids):
    expect(page.locator(".incident-item")).to_have_count(len(ids))
    for id in ids:
        expect(page.locator(f'.incident-item[data-stop="{id}"]')).to_be_visible()


def judge(kim, key, note=""):
    if note:
        kim.page.locator(".incident-view").get_by_label("Note", exact=True).fill(note)
        kim.press("Escape")
    kim.judge_incident(key)


@pytest.mark.parametrize(
    ("typed", "hosts"),
    [
        ("CLIENT1", ["CLIENT1"]),
        ("client1*", ["CLIENT1", "CLIENT19"]),
        ("clie", ["CLIENT1", "CLIENT19"]),
        ("10.9.0.1", ["CLIENT1"]),
        ("10.9.0.10", []),
        ("10.9.", ["CLIENT1", "CLIENT19"]),
        ("shell", ["CLIENT1"]),
        (r"tem32\power", ["CLIENT1"]),
        ("loads/cmd client19", ["CLIENT19"]),
        ("loads/cmd client1", []),
        ('"probe 7"', ["CLIENT1"]),
        ("client1 10:03", ["CLIENT1"]),
        (NINETEEN, ["CLIENT19"]),
        (NINETEEN.replace("incident", "episode"), ["CLIENT19"]),
    ],
)
def test_a_search_means_the_same_in_every_list_of_rows(session, typed, hosts):
    def hosts_of(ids):
        return sorted(id.split("@")[0].split(":")[-1] for id in ids)

    explorer, results = session.explorer(), session.results()
    assert hosts_of(each["id"] for each in session.incidents().page("all", typed, 0)["incidents"]) == hosts
    assert hosts_of(row["id"] for row in explorer.page(Query(typed), 0, {})["rows"]) == hosts
    assert hosts_of(results.select(Selection(typed)).to_series()) == hosts
    assert hosts_of(results.select(Selection(typed, "episodes"))["episode"]) == hosts


def test_it_means_the_same_in_lines_detectors_and_the_policy(clients):
    row, fit = ONE.removeprefix("incident:"), clients.fit()
    assert clients.lines(row, find="10.9.0.1")["src_ip"].to_list() == ["10.9.0.1"]
    assert clients.lines(row, find="10:02:10 eacon")["src_ip"].to_list() == ["10.9.0.19"]
    assert [each["detector"] for each in records.all_values(fit, row, "7 probe")] == ["probe 7"]
    assert [each["name"] for each in setting_previews.settings_record(fit, "7 robe")["weights"]] == [
        "probe 7"
    ]
    assert [line["note"] for line in policy_pages.page_of(clients, "client1", 0)["lines"]] == ["honeypot"]


@pytest.mark.parametrize(
    ("start", "end", "found"), [("10:01", "10:04", 1), ("10:05", "10:09", 0), ("09:50", "09:59", 0)]
)
@pytest.mark.parametrize("day", ["", "2026-03-04 "])
def test_a_span_of_time_finds_the_windows_that_it_overlaps(session, day, start, end, found):
    filters = [Filter("time", "from", day + start), Filter("time", "to", day + end)]
    assert session.explorer().page(Query("client1", filters), 0, {})["total"] == found


def test_every_word_that_an_incident_shows_finds_it(create, serve, visit, client_for):
    project = create(intrusion_log(), **LOG)
    project.tune(policy=pl.DataFrame({"action": "never", "kind": "dns", "note": ["chatter"]}))
    project.tag(FIRST, "interesting", "ticket SOC-4471", "lee")
    url = serve(project).url
    page, client = visit(url + "#results").page, client_for(url)
    expect(page.locator(".incident-view")).to_have_attribute("data-incident-id", FIRST)
    told = (
        "header :is(.chip, h1, span.soft, p), .account li :is(.bar, .moves, p.soft), .fields, .statements li"
    )
    texts = page.locator(".incident-view").locator(told).all_inner_texts()
    text = re.sub(r"\d+ of \d+ alerts:", "", " ".join(texts))  # a policy line's tally is not searched
    words = set(re.findall(r"[^\s±“”]*\w[^\s±“”]*", text))
    assert words > {"chatter", "SOC-4471", "lee", "203.0.113.9", "earlier", "confirmed"}

    def finds(word):
        found = client.get("/api/incidents", params={"search": word}).json()["incidents"]
        return FIRST in [each["id"] for each in found]

    assert {word for word in words if not finds(word)} == set()


def test_incidents_and_rows_are_searched_and_a_download_has_what_was_typed(clients, serve, visit):
    kim = visit(serve(clients).url + "#results")
    page = kim.page
    expect_listed(page, ONE, NINETEEN)
    page.get_by_label("Find incidents").fill("CLIENT1")
    expect_listed(page, ONE)
    page.get_by_label("Find incidents").fill("cmd.php")
    expect_listed(page, NINETEEN)
    kim.press("Enter")
    kim.press("o")
    expect(page.locator(".results td.id", has_text="CLIENT")).to_have_count(2)
    page.locator(".results").get_by_label("Search", exact=True).fill(ONE)
    expect(page.locator(".results td.id")).to_have_text([ONE.removeprefix("incident:")])

    type_and_click = """(view) => {
        const field = Object.assign(view.querySelector("[type=search]"), { value: "client19" });
        field.dispatchEvent(new Event("input"));
        [...view.querySelectorAll("button")].find((button) => button.textContent === "Download CSV").click();
    }"""
    for name, view in (("Results", ".results"), ("Explore", ".explore")):
        kim.go(name)
        expect(page.locator(f"{view} tr.opens").first).to_be_visible()
        with page.expect_download() as download:
            page.locator(view).evaluate(type_and_click)
        assert pl.read_csv(download.value.path())["host"].to_list() == ["CLIENT19"]


def test_explore_finds_a_window_by_a_time_in_it_and_keeps_its_filters(clients, serve, visit):
    page = visit(serve(clients).url + "#explore").page
    view, wanted = page.locator(".explore"), [ONE.removeprefix("incident:")]
    view.get_by_label("Search", exact=True).fill("client")
    view.get_by_label("Tag", exact=True).select_option(label="not tagged")
    view.get_by_role("button", name="Filter by a column").click()
    view.get_by_label("Column").select_option("host")
    view.get_by_label("Test").select_option("is filled")
    view.get_by_role("button", name="Add").click()
    for field, time in zip(
        view.get_by_placeholder("YYYY-MM-DD hh:mm").all(), ("10:01", "10:04"), strict=True
    ):
        field.fill(f"2026-03-04 {time}")
        field.press("Enter")
    expect(view.locator("td.id")).to_have_text(wanted)
    page.reload()
    expect(view.locator("td.id")).to_have_text(wanted)
    expect(view.get_by_label("Search", exact=True)).to_have_value("client")
    expect(view.get_by_placeholder("YYYY-MM-DD hh:mm").last).to_have_value("2026-03-04 10:04")
    expect(view.get_by_label("Tag", exact=True).locator(":checked")).to_have_text("not tagged")
    expect(view.get_by_label("Remove: host is filled")).to_be_visible()


def test_the_keys_go_to_the_search_of_the_lines_and_come_back(clients, serve, visit):
    kim = visit(serve(clients).url + "#results")
    page = kim.page
    page.locator(f'[data-stop="{ONE}"]').click()
    page.locator(f'[data-incident-id="{ONE}"]').get_by_role("button", name="Open its row").click()
    page.wait_for_selector("dialog .card")
    kim.press("l")
    lines = page.locator("dialog .lines tr.opens")
    expect(lines).to_have_count(2)
    kim.press("/")
    expect(page.get_by_label("Find in these lines")).to_be_focused()
    page.keyboard.type("10.9.0.1")
    expect(lines).to_have_count(1)
    page.get_by_label("Kind of alert").focus()
    page.get_by_label("Kind of alert").select_option("beacon (1)")
    expect(lines).to_have_count(0)
    kim.press("n")
    expect(page.locator("dialog").get_by_label("Note", exact=True)).to_be_focused()


def test_an_open_list_shows_what_a_watch_brings_and_moves_nothing(create, serve, visit, tmp_path):
    project = create(intrusion_log(), **LOG)
    kim = visit(serve(project).url + "#results", hurried=True)
    page, items = kim.page, kim.page.locator(".incident-item")
    expect(page.locator(".incident-view")).to_have_attribute("data-incident-id", FIRST)
    before = items.count()
    kim.press("ArrowLeft")
    kim.press("n")
    page.keyboard.type("half a")
    news = alerts_at(3 * DAY, "vault", "ransom note", "disk wiped").with_columns(src_ip=pl.lit("192.0.2.7"))
    append(log := tmp_path / "a.jsonl", news)
    project.watch(log, once=True)
    expect(items).to_have_count(before + 1)
    expect(items.filter(has_text="vault")).to_be_visible()
    page.keyboard.type(" note 1")
    expect(page.locator(".incident-view").get_by_label("Note", exact=True)).to_have_value("half a note 1")
    expect(page.locator(".incident-item[aria-current]")).to_have_attribute("data-stop", FIRST)
    expect(page.locator(".incident-view")).to_contain_text("covers only episode 4")
    assert project.tags().is_empty()


def test_what_a_watch_brings_does_not_push_the_list_along(create, serve, visit, tmp_path):
    def storm(day, hosts, kinds):
        return [alerts_at(day * DAY + 7200 * n, f"h{n}", *[f"{k} {n}" for k in kinds]) for n in hosts]

    project = create(pl.concat([quiet_days(0, 4), *storm(2, range(14), ["odd"])]).sort("time"), **LOG)
    page = visit(serve(project).url + "#results", hurried=True).page
    items = page.locator(".incident-item")
    expect(page.locator(".incident-view")).to_be_visible()
    before, id = items.count(), items.nth(9).get_attribute("data-stop")
    (chosen := page.locator(f'.incident-item[data-stop="{id}"]')).click()
    expect(page.locator(".incident-view")).to_have_attribute("data-incident-id", id)
    top = chosen.bounding_box()["y"]
    append(log := tmp_path / "a.jsonl", pl.concat(storm(3, [20], ["wiper", "miner", "rootkit"])))
    project.watch(log, once=True)
    expect(items).to_have_count(before + 1)
    expect(items.first).to_contain_text("h20")
    expect(chosen).to_be_focused()
    assert chosen.bounding_box()["y"] == pytest.approx(top, abs=2)
    page.get_by_text("Latest:").get_by_role("button").click()
    expect(page.locator(".incident-view header")).to_contain_text("h20")


def test_a_dismissed_incident_is_listed_with_its_notes_and_judged_anew(create, serve, visit):
    project = create(intrusion_log(), **LOG)
    project.tag(FIRST, "uninteresting", "the quarterly pentest", "kim")
    kim = visit(serve(project).url + "#results")
    page, story = kim.page, kim.page.locator(".incident-view")
    page.get_by_label("Find incidents").fill("pentest")
    page.get_by_role("button", name="1 dismissed").click()
    expect_listed(page, FIRST)
    expect(story.locator(".statements li")).to_contain_text([re.compile("kim.*uninteresting.*pentest")])
    expect(story.locator("tr.opens")).to_have_count(4)
    story.locator("tr.opens").first.click()
    expect(page.locator("dialog .card")).to_contain_text("port scan")
    kim.press("Escape")
    judge(kim, "2", "no test was booked")
    expect_listed(page)
    assert project.explain(FIRST).status == "confirmed"

    project.tag(project.explain(FIRST).row_ids[2], "interesting", "root was gained", "lee")
    page.get_by_label("Incidents to show").select_option("Confirmed")
    said = ["kim.*uninteresting.*pentest", "kim.* interesting.*booked", "lee.*root was gained"]
    expect(story.locator(".statements li")).to_contain_text(list(map(re.compile, said)))


def test_an_episode_in_rows_leads_to_its_plots(create, serve, visit):
    project = create(pumps(), time="time", entity="pump")
    project.tag_stretch("a300", "a419", "interesting")
    project.tag_stretch("b0", "b99", "uninteresting")
    kim = visit(serve(project).url + "#results")
    kim.page.get_by_label("Find incidents").fill("nothing has this")
    kim.press("Enter")
    kim.press("o")
    kim.page.get_by_label("Rows to show").select_option("Episodes")
    kim.page.get_by_role("button", name="Its plots").first.click()
    expect(kim.page.locator(".sensor-name")).to_have_text(["flow"])
    expect(kim.page.locator(".sensor-name")).to_be_visible()
    expect(kim.page.locator(".incident-view")).to_contain_text("covers only episode 1")


def test_a_tag_shows_at_once_in_a_rules_rows(create, alerts, serve, visit):
    project = create(alerts)
    samples.answer(project, alerts, 40, batch=10)
    kim = visit(serve(project).url + "#rules", hurried=True)
    kim.page.locator(".rules .rule").first.click()
    (row := kim.page.locator(".behind tr.opens").first).click()
    kim.tag_in_dialog("1")
    expect(row.locator("td").nth(2)).to_have_text("disputed")
    project.tag(row.locator("td.id").inner_text(), "uninteresting", reviewer="lee", settle=True)
    expect(row.locator("td").nth(2)).to_have_text("uninteresting")


def test_detectors_and_weights_are_searched_like_the_rest(create, alerts, serve, visit):
    flags = {f"probe_{n}": pl.int_range(pl.len()) % (n + 20) == 0 for n in range(1, 14)}
    kim = visit(serve(create(alerts.with_columns(**flags))).url)
    page = kim.page
    page.route("**/api/thresholds?*", lambda route: route.abort())  # its chart is slow to draw
    kim.card()
    kim.press("d")
    page.get_by_label("Find a detector").fill("probe_1")
    expect(page.locator(".card .findings td.name")).to_have_count(1)
    kim.go("Tune")
    page.locator("form").get_by_label("Find a detector").fill("probe_1")
    expect(page.locator(".weights label")).to_have_text(["probe_1"])
