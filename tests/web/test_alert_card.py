"""The card of an alert log, and its lines, against a made-up sparse log that is counted in plain Python."""

import io
import random
import re
import uuid
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from html import unescape

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from raresift.explain.short_names import shortened
from raresift.explain.telling_values import RowValues
from raresift.project.cards.cards import cards_for
from raresift.report.chart_records import waterfall_steps
from raresift.review.line_pages import page_of_lines
from raresift.review.records import blind_card_record, card_of
from raresift.store.parts import Part

START, WINDOW = 1_772_409_600, 300  # Monday 2026-03-02
BURST = START + 147 * WINDOW
ATTACK = "web-1@2026-03-02T12:15:00Z"
LOG = {"detector": "alert", "time": "time", "entity": "host"}
SEVERITY = {"Sudo to root": "high", "Odd process": "medium"}
MARKUP = "<img src=x id=bad>"
TELLING = {
    "Failed login": ["user", "src_ip"],
    "Port scan": ["src_ip", "dest_ip"],
    "Odd process": ["user", "command"],
    "Sudo to root": ["user", "command"],
    "Disk full": [],
}


@pytest.fixture(scope="module")
def log():
    rng, lines = random.Random(0), []

    def add(time, host, kind, **given):
        usual = {
            "user": rng.choice(["ann", "bob", "cy"]),
            "src_ip": f"10.0.0.{rng.randrange(9)}",
            "dest_ip": f"10.0.1.{rng.randrange(3)}",
            "command": rng.choice(["ls -l", "tar -x backup"]),
        }
        dull = {
            "level": SEVERITY.get(kind, "low"),
            "sensor": "north",
            "serial": str(5000 + len(lines)),
            "request": f"req-{len(lines)}",
            "digest": f"{rng.getrandbits(128):032x}",
            "trace": str(uuid.UUID(int=rng.getrandbits(128))),
            "received": datetime.fromtimestamp(time + 2, UTC).isoformat(),
            "family": f"family of {kind[::-1]}",
            "rack": f"rack {host[::-1]}",
        }
        fields = {name: given.get(name, usual[name]) if name in TELLING[kind] else None for name in usual}
        lines.append({"time": time, "host": host, "alert": kind} | dull | fields)

    for _ in range(250):
        time, host = START + rng.randrange(60_000), rng.choice(["web-1", "web-2", "db-1", *"abcdef"])
        for kind in rng.choices(
            ["Failed login", "Port scan", "Odd process", "Disk full"], [20, 5, 2, 2], k=2
        ):
            add(time, host, kind)
    for _ in range(130):
        add(BURST, "web-1", "Failed login", user="root", src_ip="203.0.113.9")
    add(BURST + 5, "web-1", "Failed login", user="ann")
    add(BURST + 299, "web-1", "Sudo to root", user="www-data", command=f"cat {MARKUP}")
    for i, host in enumerate(["db-1", *"abcdef"]):
        add(BURST + 100 * i - 50, host, "Port scan")
    return sorted(lines, key=lambda line: line["time"])


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr("raresift.store.parts.CELLS_PER_PART", 2000)
    monkeypatch.setattr("raresift.logs.counting.CELLS_PER_PART", 100)


@pytest.fixture
def project(create, log):
    return create(pl.DataFrame(log, infer_schema_length=None), **LOG, severity="level")


def start_of(line):
    return line["time"] // WINDOW * WINDOW


def clock(time):
    return f"{datetime.fromtimestamp(time, UTC):%H:%M}"


def test_every_figure_on_every_card_is_that_of_the_log(small_parts, project, log):
    cells = Counter((line["host"], start_of(line), line["alert"]) for line in log)
    rows, rows_with = len({cell[:2] for cell in cells}), Counter(kind for *_, kind in cells)
    cards = cards_for(project.fit(), range(rows), [""] * rows)
    assert len(project.line_rows.parts) > 3 and len(project.rows.parts) > 3
    for card in cards:
        host, start = card.context["host"], card.context["time"].timestamp()
        assert card.title == f"{host}, {clock(start)} to {clock(start + WINDOW)} UTC, Mon 2026-03-02"
        fired = sorted((rows_with[k], k, n) for (h, s, k), n in cells.items() if (h, s) == (host, start))
        assert [(kind.name, kind.count) for kind in card.kinds] == [cell[1:] for cell in fired]
        near = [line for line in log if line["host"] != host and abs(start_of(line) - start) <= WINDOW]
        for kind in card.kinds:
            assert kind.severity == SEVERITY.get(kind.name, "low")
            assert kind.rarity == f"fires in {rows_with[kind.name]} of {rows} rows"
            earlier = [n for (h, s, k), n in cells.items() if (h, k) == (host, kind.name) and s < start]
            assert kind.is_first == (not earlier) == (kind.history == "first time on this host")
            if "times the usual" in kind.history:
                ratio = kind.count * len(earlier) / sum(earlier)
                assert float(kind.history.split()[0]) == pytest.approx(ratio, rel=0.05)
            elif earlier:
                assert kind.history.startswith(f"seen in {len(earlier)} earlier window")
            assert kind.also_on == len({line["host"] for line in near if line["alert"] == kind.name})
            own = [x for x in log if (x["host"], start_of(x), x["alert"]) == (host, start, kind.name)]
            assert list(kind.fields) == TELLING[kind.name]
            for name, values in kind.fields.items():
                counted = Counter(line[name] for line in own)
                assert (values.counts, values.distinct) == (counted, len(counted))
                for value in counted:
                    had = {(start_of(x), x["host"]) for x in log if x[name] == value}
                    (first, _), (last, _), known = min(had), max(had), values.histories[value]
                    assert (known.rows, known.entities) == (len(had), len({h for _, h in had}))
                    assert (known.age, known.span) == ((start - first) * 10**6, (last - first) * 10**6)
                    is_first_here = min(s for s, h in had if h == host) == start
                    assert known.is_new_here == (
                        is_first_here and any(h == host and s < start for h, s, _ in cells)
                    )
        around = card.elsewhere
        assert around.span == f"{clock(start - WINDOW)} to {clock(start + 2 * WINDOW)}"
        ranked = sorted((rows_with[line["alert"]], line["alert"], line["host"]) for line in near)
        hosts = list(dict.fromkeys(line[2] for line in ranked))
        assert (around.entities, [other.entity for other in around.others]) == (len(hosts), hosts[:5])
        for other in around.others:
            assert other.kinds == Counter(line["alert"] for line in near if line["host"] == other.entity)
    assert max(card.elsewhere.entities for card in cards) > 5


def test_fields_are_chosen_without_help_from_their_names(create, log):
    table = pl.DataFrame(log, infer_schema_length=None)
    blind = {name: f"f{i}" for i, name in enumerate(table.columns[3:])}
    project = create(table.rename(blind), **LOG)
    rows = project.rows.take(project.rows.positions(project.score()["id"]))
    history, one_set = project.fit().prepared.time.past.memory, np.zeros(rows.height, int)
    told = RowValues.read(project.line_rows, project.schema, history, rows, one_set).telling(None)[0]
    assert {kind: set(fields) for kind, fields in told.items()} == {
        kind: {blind[name] for name in names} for kind, names in TELLING.items() if names
    }
    ranked = Counter(line["src_ip"] for line in log if line["alert"] == "Failed login").most_common()
    sources = told["Failed login"][blind["src_ip"]]
    assert list(sources.counts.values())[:3] == [lines for _, lines in ranked[:3]]
    assert sources.counts.items() <= dict(ranked).items()
    rows_with = Counter(cell[0] for cell in {(x["src_ip"], x["host"], start_of(x)) for x in log})
    fewest = sorted(rows_with[ip] for ip, _ in ranked if ip not in list(sources.counts)[:3])[:2]
    assert sorted(rows_with[ip] for ip in list(sources.counts)[3:]) == fewest
    assert str(sources).startswith("203.0.113.9 (130), ") and str(sources).endswith(" and 5 more")


def test_a_user_who_is_named_only_in_a_message_is_counted(create):
    texts = [f"imap: Login: user=<{user}>, pid={i}" for i, user in enumerate(["ann", "bob", "ann"])]
    (card,) = create(
        pl.DataFrame({"time": START, "host": "a", "alert": "Login", "message": texts}), **LOG
    ).queue(1)
    assert card.kinds[0].fields["user in message"].counts == {"ann": 2, "bob": 1}


def test_one_attacker_behind_a_whole_short_log_is_no_constant(create, log):
    burst = pl.DataFrame([line for line in log if line["src_ip"] == "203.0.113.9"])
    (card,) = create(burst, **LOG).queue(1)
    assert card.fields == "Failed login: user = root; src_ip = 203.0.113.9"


def test_the_same_values_reach_sheets_scores_and_the_report(project, log, cli, tmp_path):
    card = next(card for card in project.queue(5) if card.id == ATTACK)
    said = card.fields
    assert said.startswith(
        f"Sudo to root: user = www-data; command = cat {MARKUP} | Failed login: user = root (130)"
    )
    assert "www-data" in card._repr_html_() and MARKUP not in card._repr_html_()
    cli("queue", project.folder, "--out", "sheet.csv")
    sheet = pl.read_csv("sheet.csv").filter(id=ATTACK)
    assert (sheet["title"].item(), sheet["fields"].item()) == (card.title, said)
    assert "user = www-data [in no other row]" in sheet["history"].item()
    assert "first time on this host" in sheet["alerts"].item()
    assert sheet["elsewhere"].item().startswith("12:10 to 12:25: alerts on 8 other entities | web-2: ")
    sheet.with_columns(tag=pl.lit("interesting")).write_csv("sheet.csv")
    cli("tag", project.folder, "sheet.csv")

    table = pl.DataFrame(log, infer_schema_length=None)
    table.write_csv("again.csv")
    project.export("model.json")
    for source in ([project.folder], [project.folder, "again.csv"], ["model.json", "again.csv"]):
        events = pl.read_csv(io.StringIO(cli("score", *source, "--events").out))
        assert events.filter(id=ATTACK)["fields"].item() == said
    assert project.episodes().filter(peak_id=ATTACK)["fields"].item() == said
    project.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert MARKUP not in page and f"command cat {MARKUP}" in unescape(re.sub("<[^>]*>", "", page))


def test_of_doubtful_rows_the_likeliest_get_their_fields(project, cli, monkeypatch):
    monkeypatch.setattr("raresift.model.pipeline.MOST_DOUBTFUL_TOLD", 2)
    events = pl.read_csv(io.StringIO(cli("score", project.folder, "--events").out))
    assert events.height > 2 and events["fields"].is_not_null().arg_true().to_list() == [0, 1]


def test_pages_have_every_kind_and_together_every_line(small_parts, project, log, monkeypatch):
    own = [line for line in log if (line["host"], start_of(line)) == ("web-1", BURST)]
    pages = [page_of_lines(project, ATTACK, number, None, "") for number in range(3)]
    assert dict(pages[0]["kinds"]) == Counter(line["alert"] for line in own)
    assert {row[1] for row in pages[0]["rows"]} == {line["alert"] for line in own}
    serials = [row[page["columns"].index("serial")] for page in pages for row in page["rows"]]
    assert sorted(serials) == sorted(line["serial"] for line in own)
    assert "command" in pages[0]["columns"] and "command" not in pages[1]["columns"]

    opened, columns = set(), Part.columns
    monkeypatch.setattr(Part, "columns", lambda part, *asked: opened.add(part) or columns(part, *asked))
    assert project.lines(ATTACK, find="WWW-")["alert"].to_list() == ["Sudo to root"]
    assert opened and all(p.first < (BURST + WINDOW) * 10**6 and p.last >= BURST * 10**6 for p in opened)


def test_the_shell_gives_the_lines_and_replaces_no_other_file(project, log, cli, create, alerts):
    own = [line["serial"] for line in log if (line["host"], start_of(line)) == ("web-1", BURST)]
    for name in ("lines.csv", "lines.csv", "lines.xlsx", "lines.xlsx"):
        cli("lines", project.folder, ATTACK, "--out", name)
    assert pl.read_csv("lines.csv", infer_schema=False)["serial"].to_list() == own
    assert "--force" in cli("lines", project.folder, ATTACK, "-n", 2, "--out", "lines.csv", code=2).err
    assert cli("lines", project.folder, ATTACK, "--kind", "sudo to root").out.count("\n") == 2
    assert "none of the" in cli("lines", project.folder, ATTACK, "--find", "nobody").err
    assert "Sudo to root" in cli("lines", project.folder, ATTACK, "--kind", "Sudo", code=2).err
    assert "not an alert log" in cli("lines", create(alerts).folder, "1", code=2).err


def test_long_names_are_cut_where_they_agree():
    start, end = "ET POLICY GNU/Linux APT User-Agent Outbound ", " likely related to package management"
    words = ("alpha", "beta", "betb")
    for before, after in ((start + end, ""), ("", start + end), (start, end)):
        cut = shortened([before + word + after for word in words], 38)
        assert all(word in text and len(text) <= 40 for word, text in zip(words, cut, strict=True))


def test_the_page_shows_the_card_and_pages_through_its_lines(project, log, serve, visit, monkeypatch):
    lead = "4 minutes after the confirmed event on db-1"
    led = [replace(card, why="lead", lead=lead) for card in project.queue(1)]
    assert project.sheet(led)["lead"].item() == lead and lead in led[0]._repr_html_()
    monkeypatch.setattr("raresift.review.card_queue.next_cards", lambda *asked: led)
    kim = visit(serve(project).url)
    assert kim.card() == ATTACK
    page, (card,) = kim.page, project.queue(1)
    expect(page.locator(".card h1")).to_have_text("web-1, 12:15 to 12:20 UTC, Mon 2026-03-02")
    expect(page.locator(".card header")).to_contain_text(lead)
    kinds = page.locator(".kind")
    expect(kinds).to_have_count(len(card.kinds))
    for shown, kind in zip(kinds.all(), card.kinds, strict=True):
        values = (value for field in kind.fields.values() for value in field.counts)
        for text in (kind.name, f"{kind.count} alert", kind.severity, kind.history, kind.rarity, *values):
            expect(shown).to_contain_text(text)
    expect(page.get_by_label("Other entities")).to_contain_text(card.elsewhere.headline)
    lanes = page.locator(".timeline .labels .clip")
    expect(lanes).to_have_text(["Novelty", *(kind.name for kind in card.kinds[:2])])

    kim.press("l")
    lines, total = page.locator(".lines"), sum(kind.count for kind in card.kinds)
    expect(lines.locator("tbody")).to_contain_text("Sudo to root")
    kim.press("]")
    expect(lines).to_contain_text(f"51 to 100 of {total}")
    page.get_by_label("Find in these lines").fill("www-data")
    expect(lines).to_contain_text("1 to 1 of 1")
    lines.locator("tr.opens").click()
    expect(lines.locator("dl")).to_contain_text(MARKUP)
    page.get_by_label("Kind of alert").select_option("Failed login (131)")
    expect(lines).to_contain_text("No line has those words")
    assert page.locator("#bad").count() == 0

    page.get_by_role("button", name="Fired").click()
    expect(kinds.first).to_contain_text("www-data in no other row")
    for value, found in (("203.0.113.9", "1 of "), ("www-data", "1 of ")):
        page.get_by_role("link", name=value).first.click()
        expect(page.locator(".explore").get_by_role("note")).to_contain_text(found)
        expect(page.locator(".explore tbody")).to_contain_text(ATTACK)
        kim.go("Review")
    page.get_by_role("link", name="ann", exact=True).first.click()
    with_ann = {(x["host"], start_of(x)) for x in log if x["user"] == "ann"}
    expect(page.locator(".explore").get_by_role("note")).to_contain_text(f"{len(with_ann)} of ")


def test_the_page_weighs_a_field(project, serve, visit):
    kim = visit(serve(project).url)
    kim.go("Tune")
    kim.page.get_by_label("Weight of src_ip").fill("0")
    kim.page.get_by_role("button", name="Preview").last.click()
    kim.page.get_by_role("button", name="Save settings").click()
    expect(kim.page.get_by_text("The settings are saved.")).to_be_visible()
    assert project.settings.weights == {"src_ip": 0}


def test_a_value_that_tags_taught_is_named_and_adds_up(create, log):
    tool = r"C:\Intel\Logs\x.exe"
    runs = [
        {"time": START + 9000 * n, "host": host, "alert": "Failed login", "tool": tool}
        for n, host in enumerate("uvw", 1)
    ]
    project = create(pl.DataFrame([*log, *runs], infer_schema_length=None), **LOG)
    ids = [f"{x['host']}@{datetime.fromtimestamp(x['time'], UTC):%Y-%m-%dT%H:%M:%SZ}" for x in runs]
    for id in ids[:2]:
        project.tag(id, "interesting")
    card, told = card_of(fit := project.fit(), ids[2]), project.explain(ids[2])
    said = f"tool is “{tool}”, as in 2 confirmed events"
    assert said in told.reason and said in [term.term for term in told.terms]
    assert waterfall_steps(told.terms)[-1]["end"] == pytest.approx(told.log_odds, abs=1e-4)
    assert f"tool = {tool} [as in 2 confirmed events; " in card.history
    assert "confirmed" not in str(blind_card_record(card, fit)["kinds"])
    assert not project.status()["doubted"]


def test_a_kind_that_fires_in_most_rows_is_not_called_rare(create):
    table = pl.DataFrame({"time": [START + WINDOW * n for n in range(60)], "host": "a", "alert": "Login"})
    project = create(pl.concat([table, table.head(2).with_columns(alert=pl.lit("Crash"))]), **LOG)
    called = {(card.kinds[0].name, card.why) for card in project.queue(8)}
    assert ("Crash", "rare kind") in called and ("Login", "rare kind") not in called and len(called) > 1


def test_a_sheet_of_many_kinds_stays_narrow_and_covers_only_what_it_showed(create, cli):
    lines = [{"time": START + WINDOW * (n // 4), "host": "a", "alert": f"kind {n}"} for n in range(200)]
    project = create(pl.DataFrame(lines), **LOG)
    cli("queue", project.folder, "-n", 50, "--out", "sheet.csv")
    sheet = pl.read_csv("sheet.csv")
    assert sheet.height == 50 and sheet.width < 20
    project.add(pl.DataFrame([{"time": START + 1, "host": "a", "alert": "later"}]))
    sheet.with_columns(tag=pl.lit("uninteresting")).write_csv("sheet.csv")
    cli("tag", project.folder, "sheet.csv")
    assert [id for id, v in project.fit().verdicts.items() if v.outdated] == ["a@2026-03-02T00:00:00Z"]


def test_views_agree_while_a_watch_has_pinned_the_model(project, log, cli, serve, client_for, tmp_path):
    """The rows that the watch brings have a kind and counts that its model has never seen."""
    project.tag(ATTACK, "interesting")
    ends, id = START + 210 * WINDOW, "web-2@2026-03-02T17:35:00Z"
    for number, kind in enumerate(["Failed login", "Kernel module"]):
        line = log[-1] | {"time": ends + number * WINDOW, "host": "web-2", "alert": kind, "user": "www-data"}
        pl.DataFrame([line] * 500).write_csv(f"later-{number}.csv")
        cli("watch", project.folder, f"later-{number}.csv", "--once")
    assert "Kernel module" not in project.fit().load_pinned().kind_rarity
    client, told = client_for(serve(project).url), project.explain(id)
    assert sum(term.log_odds for term in told.terms) == pytest.approx(told.log_odds, abs=1e-4)
    guess = client.get("/api/explanation", params={"id": id}).json()
    assert guess["probability"] == pytest.approx(project.score().filter(id=id)["probability"].item())
    assert client.get("/api/row", params={"id": id}).json()["kinds"][0]["name"] == "Kernel module"
    for view in ("network", "results", "thresholds", "settings", "rules", "incidents"):
        assert client.get(f"/api/{view}").status_code == 200
    project.report(tmp_path / "report.html")
