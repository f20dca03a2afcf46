"""Explore, against the same questions put to the made-up data in plain Python."""

import io
import random
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta

import numpy as np
import openpyxl
import polars as pl
import pytest
import samples
from playwright.sync_api import expect

from raresift import InputError, Project
from raresift.review.explore.explorer import Explorer, Filter, Query
from raresift.review.explore.row_data import RowData
from raresift.review.results import Results, Selection
from raresift.review.session import ReviewSession

START = datetime(2026, 3, 2, tzinfo=UTC)
ODD = "=1+1 <img src=x id=bad> (.*"


def made_up():
    table = samples.alerts()
    return table.with_columns(
        at=pl.Series([START + timedelta(minutes=20 * (i // 3)) for i in range(600)]),
        host=pl.Series([f"web-{(1, 2, 10)[i % 3]}" for i in range(600)]),
        port=pl.Series([str((9, 80, 443, 1000)[i % 4]) for i in range(600)]),
        note=pl.Series([ODD if i == 7 else "WindowsPowerShell" if i == 8 else None for i in range(600)]),
    )


TABLE = made_up()
ROLES = {"time": "at", "entity": "host", "context": ["port", "note"]}


def explore(project):
    fit = project.fit()
    explorer = Explorer(RowData(fit.prepared), fit)

    def rows(search="", *filters, **more):
        query = Query(search, [Filter(*wanted) for wanted in filters], **more)
        table = pl.concat(explorer.frames(query, fit.verdicts))
        ids, page = table.to_series().cast(pl.String).to_list(), explorer.page(query, 1, fit.verdicts)
        assert page["total"] == len(ids)
        assert [row["id"] for row in page["rows"]] == (ids[25:50] or ids)
        return table

    return rows


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explore") / "project"
    with Project.create(folder, TABLE, id="row", ignore="truth", **ROLES) as project:
        project.tag("r1", "uninteresting", "planned backup", "kim")
        project.tag("r2", "interesting", reviewer="kim")
        project.tag("r2", "uninteresting", reviewer="ada")
        project.tag(TABLE.filter(truth=1)["row"][-1], "interesting", reviewer="ada")
        project.tune(level=0.02)  # one event tag alone flags next to nothing
        yield project


@pytest.fixture(scope="module")
def rows(series):
    return explore(series)


def ids_where(test):
    return {row["row"] for row in TABLE.iter_rows(named=True) if test(row)}


@pytest.mark.parametrize(
    ("search", "test"),
    [
        ("ICMP", lambda r: r["protocol"] == "icmp"),
        ("icm web-1", lambda r: r["protocol"] == "icmp" and r["host"] == "web-1"),
        ("2026-03-02 01:20:00 UTC", lambda r: r["at"] == START + timedelta(minutes=80)),
        ("udp 2026-03-03", lambda r: r["protocol"] == "udp" and r["at"].day == 3),
        ("13:40", lambda r: f"{r['at']:%H:%M}" == "13:40"),
        ('"planned backup"', lambda r: r["row"] == "r1"),
        ("powershell", lambda r: r["row"] == "r8"),
        ("(.*", lambda r: r["row"] == "r7"),
        ("r59", lambda r: r["row"] == "r59"),
    ],
)
def test_search_finds_what_is_in_the_data(rows, search, test):
    assert set(rows(search)["row"]) == ids_where(test) != set()


def test_search_finds_numbers_and_alarms_and_tells_classes_apart(rows, series):
    assert "r5" in rows(str(TABLE["upload_mb"][5]))["row"]
    assert set(rows("port_scan")["row"]) >= ids_where(lambda r: r["port_scan"])
    events = set(series.score().filter(label="interesting")["row"])
    assert set(rows("interesting")["row"]) == events | {"r2"}


@pytest.mark.parametrize(
    ("filters", "test"),
    [
        (
            [("upload_mb", "from", "100"), ("protocol", "is not", "TCP")],
            lambda r: r["upload_mb"] >= 100 and r["protocol"] != "tcp",
        ),
        (
            [("port", "to", "80"), ("port_scan", "is", "on")],
            lambda r: int(r["port"]) <= 80 and r["port_scan"],
        ),
        (
            [("host", "is", "web-1"), ("at", "to", "2026-03-02")],
            lambda r: r["host"] == "web-1" and r["at"].day == 2,
        ),
        ([("at", "from", "2026-03-04T03:00+02:00")], lambda r: r["at"] >= START + timedelta(hours=49)),
        ([("data.note", "contains", "img src")], lambda r: r["row"] == "r7"),
        ([("data.note", "is empty")], lambda r: r["note"] is None),
        ([("note", "contains", "BACK")], lambda r: r["row"] == "r1"),
        ([("tag", "is", "uninteresting")], lambda r: r["row"] in ("r1", "r2")),
        ([("tag", "is", "uninteresting"), ("reviewer", "is", "kim")], lambda r: r["row"] == "r1"),
    ],
)
def test_filters(rows, filters, test):
    assert set(rows("", *filters)["row"]) == ids_where(test) != set()


def test_a_filter_that_cannot_be_read_says_what_it_needs(rows):
    for wanted, words in (("upload_mb", "holds numbers"), ("at", "holds times"), ("truth", "no column")):
        with pytest.raises(InputError, match=words):
            rows("", (wanted, "from", "2026-02-31"))


def test_sorting_goes_by_size_and_scores_are_those_of_score(rows, series):
    assert rows(sort="port")["port"].to_list() == sorted(TABLE["port"], key=int)
    assert rows(sort="row")["row"].to_list() == TABLE["row"].to_list()
    assert rows(sort="host")["host"].unique(maintain_order=True).to_list() == ["web-1", "web-2", "web-10"]
    assert rows(sort="upload_mb", descending=True)["upload_mb"].to_list() == sorted(TABLE["upload_mb"])[::-1]
    assert rows(sort="data.note", descending=True)["row"][:2].to_list() == ["r8", "r7"]
    names = ["row", "label", "probability", "novelty"]
    assert rows()[names].equals(
        series.score()[names].sort("probability", descending=True, maintain_order=True)
    )


def check_likeness(project, rows, id):
    """Against the card's own list of similar rows, which is worked out another way."""
    alike = rows(like=id)
    ids, found = project.score().to_series(), dict(zip(alike.to_series(), alike["likeness"], strict=True))
    near = RowData(project.fit().prepared).likeness.nearest(id, dict.fromkeys(ids), most=20)
    assert len(near) > 3 and found[id] == 1 and alike["likeness"].is_sorted(descending=True)
    assert [found[row["id"]] for row in near] == pytest.approx([row["likeness"] for row in near], abs=1e-6)


def test_more_like_this(rows, series):
    check_likeness(series, rows, TABLE.filter(truth=1)["row"][0])


def test_a_table_too_large_to_keep_gives_the_same(create, monkeypatch):
    asked = ("udp", ("upload_mb", "from", "30"))
    expected = explore(create(TABLE.drop("row", "at")))(*asked, like="4")
    monkeypatch.setattr("raresift.store.parts.CELLS_PER_PART", 1500)
    monkeypatch.setattr("raresift.rows.stored.CELLS_KEPT", 0)
    monkeypatch.setattr("raresift.review.explore.row_data.BYTES_KEPT", 2000)
    project = create(TABLE.drop("row", "at"))
    assert len(project.rows.parts) > 2 and expected.height > 5
    assert explore(project)(*asked, like="4").equals(expected)


def test_a_log_is_searched_by_its_kinds_and_by_the_fields_of_its_lines(create, monkeypatch):
    monkeypatch.setattr("raresift.store.parts.CELLS_PER_PART", 1500)
    rng, kinds = random.Random(0), ["Failed login"] * 12 + ["Port scan"] * 5 + ["Sudo to root"]
    lines = [
        (
            START + timedelta(seconds=40 * i),
            rng.choice(["a", "b"]),
            rng.choice(kinds),
            f"user{rng.randrange(40)}",
        )
        for i in range(900)
    ]
    log = pl.DataFrame(lines, schema=["time", "host", "alert", "user"], orient="row")
    project = create(log, detector="alert", time="time", entity="host", window="5m")
    rows = explore(project)

    def windows(test):
        named = (
            f"{h}@{t - (t - START) % timedelta(minutes=5):%FT%TZ}" for t, h, *rest in lines if test(*rest)
        )
        return Counter(named)

    user, sudo = windows(lambda _, user: user == "user3"), windows(lambda kind, _: kind == "Sudo to root")
    assert set(rows("user3")["id"]) == set(user)
    assert set(rows("sudo", ("user", "is not", "user3"))["id"]) == set(sudo) - set(user)
    scans = windows(lambda kind, _: kind == "Port scan")
    many = rows("", ("Port scan", "from", "3"))
    assert dict(many["id", "Port scan"].rows()) == {id: n for id, n in scans.items() if n >= 3} != {}
    assert "Failed login" not in many.columns
    assert all(f"Port scan ({n})" in alerts for alerts, n in many["alerts", "Port scan"].rows())
    every = windows(lambda *_: True)
    assert [every[id] for id in rows(sort="alerts")["id"]] == sorted(every.values())
    id = next(iter(sudo))
    assert rows(id)["id"].to_list() == [id]
    check_likeness(project, rows, id)


def test_tags_are_live_and_scores_wait_until_asked_for(create, alerts):
    project = create(alerts)
    with closing(ReviewSession(project)) as session:
        first = session.explorer()
        project.tag("r5", "interesting")
        tagged = Query(filters=[Filter("tag", "is filled")])
        (row,) = session.explorer().page(tagged, 0, session.verdicts)["rows"]
        assert session.explorer() is first and (row["tag"], row["probability"]) == ("interesting", None)
        assert (
            session.explorer(rescore=True).page(tagged, 0, session.verdicts)["rows"][0]["label"]
            == "interesting"
        )
        project.add(samples.alerts(610).tail(10))
        assert session.explorer().length == 610


def test_results_have_the_same_search_and_sorting(series):
    results = Results(series.fit())
    listed = results.select(Selection())

    def found(search, **more):
        return results.select(Selection(search, **more))

    wanted = ids_where(lambda r: r["protocol"] == "tcp" and r["host"] == "web-1") & set(listed["row"])
    assert set(found("tcp web-1")["row"]) == wanted != set()
    first = listed.row(0, named=True)
    assert first["row"] in found(f"{first['at']:%F %T} UTC")["row"]
    assert set(found("interesting")["row"]) == {*listed.filter(label="interesting")["row"], "r2"}
    assert found("", sort="port")["port"].to_list() == sorted(listed["port"], key=int)
    episodes = listed.filter(pl.col("row").is_in(wanted))["episode"].drop_nulls()
    assert set(found("tcp web-1", kind="episodes")["episode"]) == set(episodes) != set()


def test_results_give_reasons_and_ids_room_and_stay_where_they_were_scrolled(create, alerts, serve, visit):
    table = alerts.with_columns(row="sensor-17.plant-north.example.org/2026/03/flow-" + pl.col("row"))
    kim = visit(serve(create(table, method="paper")).url)
    page = kim.page
    page.set_viewport_size({"width": 1280, "height": 720})
    kim.go("Results")
    page.locator(".results tr.opens").last.click()
    is_whole = "all => all.every(e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight)"
    assert (texts := page.locator(".results :is(.id button, .below p)")).count() == 50
    assert texts.evaluate_all(is_whole)
    scrolled = page.locator(".results .scroll").evaluate("list => list.scrollTop")
    with page.expect_response("**/api/results?*"):
        kim.tag_in_dialog("1")
    expect(page.locator(".results [aria-busy=true]")).to_have_count(0)
    assert page.locator(".results .scroll").evaluate("list => list.scrollTop") == pytest.approx(
        scrolled, abs=60
    )
    assert scrolled > 500


def listed(page):
    return page.locator(".explore tr.opens td:first-child")


def test_a_hunch_is_followed_tagged_and_downloaded(create, serve, visit):
    project = create(TABLE, **ROLES)
    kim = visit(serve(project).url)
    page = kim.page
    kim.card()
    kim.press("v")
    expect(page.get_by_role("note")).to_have_text("All 600 rows")
    kim.press("/")
    page.keyboard.type("udp")
    page.get_by_role("combobox", name="host").fill("web-2")
    page.get_by_role("button", name="Filter by a column").click()
    page.get_by_label("Column").select_option("upload_mb")
    page.get_by_label("Test").select_option("from")
    page.get_by_label("Value").fill("5")
    kim.press("Enter")
    page.get_by_label("Sort by").select_option("upload_mb")
    wanted = TABLE.filter(pl.col("upload_mb") >= 5, protocol="udp", host="web-2")
    ids = wanted.sort("upload_mb", maintain_order=True)["row"].to_list()
    expect(listed(page)).to_have_text(ids[:25])

    listed(page).last.click()
    scrolled = page.locator(".explore .scroll").evaluate("list => list.scrollTop")
    kim.tag_in_dialog("2")
    expect(page.locator(".explore tbody").last).to_contain_text("kim")
    expect(listed(page)).to_have_text(ids[:25])
    assert page.locator(".explore .scroll").evaluate("list => list.scrollTop") == scrolled > 0
    assert project.tags()["id", "tag"].rows() == [(ids[24], "interesting")]
    saved = pl.read_csv(kim.download("Download CSV"))
    assert saved["row"].to_list() == ids and saved["tag"].drop_nulls().to_list() == ["interesting"]

    page.get_by_role("button", name="Score again").click()
    expect(page.get_by_role("button", name="Score again")).to_be_hidden()
    page.get_by_label("Tag", exact=True).select_option(label="tagged by me")
    expect(listed(page)).to_have_text([ids[24]])
    listed(page).click()
    page.wait_for_selector("dialog .card")
    kim.press("m")
    expect(listed(page)).to_have_count(25)
    expect(page.locator(".explore tr.opens").first).to_contain_text(f"{ids[24]}100%")

    page.get_by_label("From").fill("yesterday")
    kim.press("Enter")
    expect(page.locator(".explore").get_by_role("alert")).to_contain_text("holds times")
    page.get_by_label("From").fill("")
    page.get_by_role("button", name="like row").click()
    page.locator(".explore").get_by_label("Search").fill("<img")
    expect(page.locator(".explore tr.opens")).to_contain_text([ODD])
    assert not page.locator("#bad").count()


def test_downloads_keep_text_as_text(series, serve, client_for):
    client = client_for(serve(series).url)
    asked = {"filters": [{"column": "data.note", "test": "contains", "value": "=1+"}]}
    assert pl.read_csv(client.post("/api/explore/download", json=asked).content)["data.note"][0] == f"'{ODD}"
    book = client.post("/api/explore/download", json=asked | {"ending": "xlsx"}).content
    (cell,) = (cell for cell in openpyxl.load_workbook(io.BytesIO(book)).active[2] if cell.value == ODD)
    assert cell.data_type == "s"
    nothing = client.post("/api/explore/download", json={"search": "zebra"})
    assert pl.read_csv(nothing.content).height == 0 and np.isin(["row", "tag"], nothing.text.split(",")).all()
