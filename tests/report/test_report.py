"""What a report says, for projects of every shape. Charts are drawn in web/test_report_file.py."""

import hashlib
import html
import json
import math
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import samples
from intrusion import pumps
from sklearn import metrics

from raresift import Project, __version__
from raresift.core import constants
from raresift.report import page
from raresift.report.facts import write_report
from raresift.simulation import replay
from raresift.simulation.demo_data import demo_alerts
from raresift.store import parts

START = datetime(2026, 3, 2, tzinfo=UTC)


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """Drawing is the slow part. A chart with a number that is not finite would still fail."""
    monkeypatch.setattr(page, "draw", lambda spec: json.dumps(spec, allow_nan=False) and "<svg></svg>")


class Report:
    def __init__(self, path):
        self.source = Path(path).read_text("utf-8")
        self.text = plain(self.source.split("<body>")[1])
        self.charts = re.findall(r'class="chart" id="(.*?)"', self.source)

    def table(self, id):
        body = re.search(rf'<table[^>]*id="{id}">(?:.*?</thead>)?(.*?)</table>', self.source, re.S)[1]
        return [
            [plain(cell) for cell in re.findall(r"<t[hd].*?</t[hd]>", row, re.S)]
            for row in body.split("<tr>")[1:]
        ]

    def confusion(self):
        return [[int(cell.replace(",", "")) for cell in row[1:]] for row in self.table("table-1")]


def plain(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", markup)).split())


@pytest.fixture
def report(tmp_path):
    def report(project, truth=None):
        write_report(project, tmp_path / "report.html", truth)
        return Report(tmp_path / "report.html")

    return report


def unread_outcomes(project, table):
    scored = project.score().with_columns(
        truth=table["truth"] > 0, flagged=pl.col("label") != "uninteresting"
    )
    return scored.filter(pl.col("decided_by") != "tag")


def test_a_report_names_its_writer_in_its_head(create, alerts, report):
    head = report(create(alerts)).source.split("<style>")[0]
    assert f'<meta name="generator" content="raresift {__version__}">' in head


def test_a_truth_column_gives_the_figures_of_the_unread_rows(create, alerts, method, report):
    trained = create(alerts, method=method)
    samples.answer(trained, alerts, 20)  # few enough to leave events unread
    shown, unread = report(trained, "truth"), unread_outcomes(trained, alerts)
    assert shown.confusion() == metrics.confusion_matrix(unread["truth"], unread["flagged"]).tolist()
    assert shown.table("table-2")[1][2] == f"{metrics.recall_score(unread['truth'], unread['flagged']):.2%}"
    assert sum(int(cell) for row in shown.table("table-3") for cell in row[1:]) == 580
    assert (
        f"Of {alerts['truth'].sum()} true event rows, {trained.status()['events']} were found among"
        in shown.text
    )
    assert f"{unread['flagged'].sum()} more suspected" in shown.text
    assert "Simulated" not in shown.text and "Made-up" not in shown.text


def test_without_truth_or_an_audit_nothing_passes_for_recall(create, alerts, report):
    project = create(alerts)
    samples.answer(project, alerts, 30)
    shown = report(project)
    assert not re.search(r"recall\D{0,30}\d|Table \d\.", shown.text, re.I)
    assert shown.charts == ["found", "novelty", "information", "network"]
    assert "Not known how many were missed" in shown.text
    assert shown.table("plan")[0] == ["100", f"at most {project.plan(100).bounds[100]} event rows missed"]


def test_audits_give_the_bound_and_the_precision(create, report):
    table = samples.alerts(3000)
    project = create(table)
    samples.answer(project, table, 30)
    truth = dict(table.select("row", "truth").rows())
    for card in project.audit(8, flagged=True):
        project.tag(card.id, samples.CLASSES[truth[card.id]])
    replay.simulate_audit(project, table["truth"].to_numpy(), 100)
    project.add(samples.alerts(200, seed=3).with_columns(row="new" + pl.col("row")))
    text, bound, precision = report(project).text, project.bound(), project.precision()
    assert f"at most {bound.missed_at_most} of the other {bound.dismissed - 100:,} are events" in text
    assert f"does not cover {bound.newly_dismissed} rows" in text and "Simulated expert. 100 verdicts" in text
    assert f"read 8 drawn at random and confirmed {precision.events}" in text
    assert f"between {int(100 * precision.low)}% and {math.ceil(100 * precision.high)}%" in text


def test_a_census_of_flagged_rows_is_exact_until_more_are_flagged(create, report):
    table = samples.alerts(2000)
    project = create(table)
    samples.answer(project, table, 30)
    cards = project.audit(2000, flagged=True)
    for number, card in enumerate(cards):
        project.tag(card.id, "interesting" if number else "unsure")
    text = report(project).text
    assert f"read all {len(cards)} rows" in text and f"confirmed {len(cards) - 1} " in text
    assert "confidence, between" not in text and "1 row was left unsure or disputed" in text
    project.add(samples.alerts(900, seed=3).with_columns(row="new" + pl.col("row")))
    text, newly = report(project).text, project.precision().newly_flagged
    assert "This figure is out of date" in text and f"Since then {newly} more have been flagged" in text


def test_two_more_rows_are_named_but_no_reason_to_start_again(create, report):
    project = create(pl.DataFrame({"a": [0, 1, 2, 3] * 250}))
    project.tune(threshold=1e9)
    for card in project.audit(20):
        project.tag(card.id, "uninteresting")
    project.add(pl.DataFrame({"a": [0, 1]}))
    text = report(project).text
    assert "It does not cover 2 rows" in text and "--new" not in text


def test_a_stretch_is_one_row_read_and_an_episode_says_who_labelled_its_rows(create, report):
    rng, steps = np.random.default_rng(0), np.arange(900)
    load = rng.normal(size=900) + 9 * ((steps >= 500) & (steps < 620))
    times = [START + timedelta(minutes=int(step)) for step in steps]
    project = create(pl.DataFrame({"row": steps.astype(str), "time": times, "load": load}), time="time")
    project.tag_stretch("500", "560", "interesting")
    for id, tag in {"600": "interesting", "610": "unsure", "100": "uninteresting", "200": "unsure"}.items():
        project.tag(id, tag)
    shown, scored = report(project), project.score()
    events = scored.filter(label="interesting")
    assert "5 of 900 rows read (0.56%), and 60 more tagged in stretches" in shown.text
    assert "1 reviewer read 5 rows." in shown.text and "The search found 2 event rows" in shown.text
    parts = f"2 read and confirmed, 60 tagged in a stretch, {events.height - 62} labelled by the model"
    assert f"{events.height} rows are labelled as events: {parts}." in shown.text
    rows = events.filter(incident=events.filter(row="500")["incident"][0]).height
    assert f"{rows} rows: 2 read and confirmed, 60 tagged in a stretch, {rows - 62} labelled" in shown.text
    assert "Confirmed by a reviewer" not in shown.text
    among, in_all = events["ambiguous"].sum(), scored["ambiguous"].sum()
    assert 0 < among < in_all
    assert f"{among} of those event rows, and {in_all - among} of the other rows" in shown.text


def test_step_numbers_are_shown_as_steps(create, report):
    steps = np.arange(2600)
    table = pl.DataFrame({"step": steps, "alarm": np.isin(steps, (0, 2590, 2591)).astype(int)})
    project = create(table, time="step", method="paper")
    project.tag("1", "interesting")
    shown = report(project)
    assert "over steps 0 to 2,599." in shown.text and "1970" not in shown.text
    assert [row[0] for row in shown.table("first-page")] == ["1. step 0", "2. step 2590 to 2591"]


def test_an_audit_that_found_events_does_not_suggest_that_there_may_be_none(create, report):
    project = create(pl.DataFrame({"a": [0, 1, 2, 3] * 250}))
    project.tune(threshold=1e9)
    for number, card in enumerate(project.audit(20)):
        project.tag(card.id, samples.CLASSES[number < 2])
    shown = report(project)
    assert "there would be about 98." in shown.text and "or zero" not in shown.text
    for card in project.audit(100):
        project.tag(card.id, "uninteresting")
    assert ["100", f"at most {project.bound().missed_at_most} event rows missed"] in shown.table("plan")


@pytest.mark.parametrize("truth", [None, "truth"])
def test_before_any_tag_and_before_any_event(create, alerts, method, report, truth):
    project = create(alerts, method=method)
    assert "Nobody has read a row yet" in report(project, truth).text
    project.tag("r0", "uninteresting")
    shown = report(project, truth)
    assert "No event has been confirmed yet" in shown.text and "with no label yet" in shown.text
    assert shown.charts == (["novelty", "roc", "precision-recall"] if truth else ["novelty"])


def test_a_tiny_table_that_was_read_in_full(create, method, report):
    project = create(pl.DataFrame({"a": [0, 0, 1], "truth": [0, 0, 1]}), method=method)
    for id, tag in zip("123", ("uninteresting", "unsure", "interesting"), strict=True):
        project.tag(id, tag)
    text = report(project, "truth").text
    assert "1 event confirmed" in text and "Every row was tagged" in text and "No row was dismissed" in text


def test_events_in_which_nothing_fires_name_no_detector(create, report):
    project = create(pl.DataFrame({"a": [0, 0, 0, 1] * 5}))
    project.tag("1", "interesting")
    project.tag("4", "uninteresting")
    shown = report(project)
    assert "No detector's unusual values" in shown.text and "information" not in shown.charts


def test_three_classes(create, alerts, method, report):
    table = alerts.with_columns(truth=pl.col("truth") * (1 + pl.col("port_scan")))
    named = table.with_columns(pl.col("truth").replace_strict({0: "green", 1: "amber", 2: "red"}))
    project = create(named, classes="green,amber,red", method=method)
    samples.answer(project, table, 30)
    unread = project.score().with_columns(named["truth"]).filter(pl.col("decided_by") != "tag")
    expected = metrics.confusion_matrix(unread["truth"], unread["label"], labels=["green", "amber", "red"])
    shown = report(project, "truth")
    assert [list(map(int, row[1:])) for row in shown.table("by-class")] == expected.tolist()
    assert {row[1] for row in shown.table("confirmed")} == set(project.tags()["tag"]) - {"green"}


def test_with_time_it_leads_with_the_incidents_of_the_project(create, method, report):
    table = demo_alerts().head(2400)
    project = create(table, time="time", entity="host", method=method)
    replay.simulate(project, table["truth"].to_numpy(), 30)
    shown, scored, incidents = report(project), project.score().drop_nulls("incident"), project.incidents()
    confirmed = scored.filter(decided_by="tag")["incident"].n_unique()
    assert shown.source.index("<h2>") == shown.source.index("<h2>Incidents")
    assert f"{confirmed} incidents with a row confirmed" in shown.text and confirmed > 1
    assert f"{incidents.height - confirmed} more suspected" in shown.text
    leading = incidents.head(8).sort("status", "start", maintain_order=True)
    for (where, what), line in zip(shown.table("first-page"), leading.iter_rows(named=True), strict=True):
        assert f"{line['start']:%Y-%m-%d %H:%M}" in where and where.endswith(line["entities"])
        assert what == f"{line['status']} {line['reason']}" and not re.search("score|deviation", what)


def test_novel_rows_are_counted_and_listed_apart(create, alerts, report):
    project = create(alerts)
    project.add(alerts.head(1).with_columns(row=pl.lit("late"), protocol=pl.lit("gre")))
    shown = report(project)
    assert "1 novel row that nobody has judged yet" in shown.text
    assert shown.table("novel") == [["id late", "new: protocol is gre for the first time"]]


def test_an_alert_log(create, report):
    kinds = np.random.default_rng(0).choice(["login", "ping", "worm"], 900, p=[0.6, 0.39, 0.01])
    times = [START + timedelta(minutes=minute) for minute in range(900)]
    log = pl.DataFrame({"time": times, "host": "a", "kind": kinds, "truth": kinds == "worm"})
    project = create(log, time="time", entity="host", detector="kind", window="5m")
    replay.simulate(project, replay.known_classes(project, "truth"), 10)
    shown = report(project, "truth")
    worms = (kinds == "worm").reshape(180, 5).sum(axis=1)
    told = re.findall(r"worm: (\d+) alert", " ".join(re.findall("<li>.*?</li>", shown.source)))
    flagged = (project.score()["label"] == "interesting").to_numpy()
    assert sum(map(int, told)) == worms[flagged].sum() > 0
    assert "counted by kind in windows of 5 minutes" in shown.text
    assert "A row counts the alerts of one host in 5 minutes" in shown.text


def test_1500_detectors_make_a_small_file(create, report):
    flags = (np.random.default_rng(0).random((60, 1500)) < 0.05).astype(int)
    project = create(pl.DataFrame(flags, orient="row"), method="paper")
    project.tag("1", "interesting")
    shown = report(project)
    assert "20 most telling of 1,500 detectors" in shown.text and len(shown.source) < 30_000


def test_a_sampled_table_in_parts_is_still_counted_in_full(create, report, monkeypatch):
    for name, value in {"WHOLE_UP_TO": 2000, "SAMPLED_ROWS": 800, "MOST_NOVEL": 100}.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(parts, "CELLS_PER_PART", 20_000)
    table = samples.alerts(9000)
    project = create(table)
    samples.answer(project, table, 30)
    project.tune(threshold="60%")
    shown, unread = report(project, "truth"), unread_outcomes(project, table)
    assert len(project.rows.parts) > 2 and "from a weighted sample" in shown.text
    assert shown.confusion() == metrics.confusion_matrix(unread["truth"], unread["flagged"]).tolist()
    likeliest = unread.filter("flagged").sort("probability", "novelty", descending=True, maintain_order=True)
    assert [row[0] for row in shown.table("suspected")] == [f"id {id}" for id in likeliest["row"].head(20)]
    under = (project.score()["novelty"] < project.fit().active_learner.threshold).mean()
    assert int(re.search(r"(\d+)% of the rows lie under", shown.text)[1]) == pytest.approx(100 * under, abs=4)


def test_agreement_counts_settled_disagreements_and_effort_leaves_out_breaks(create, alerts, report):
    project = create(alerts)
    minutes = [0, 1, 2, 3, 60, 61, 62, 63]
    for reviewer, codes in (("kim", [0, 0, 0, 0, 1, 1, 1, 1]), ("lee", [0, 0, 0, 1, 0, 1, 1, 1])):
        sheet = {
            "id": alerts["row"].head(8),
            "tag": [samples.CLASSES[code] for code in codes],
            "time": [START + timedelta(minutes=minute) for minute in minutes],
        }
        project.import_tags(pl.DataFrame(sheet), reviewer)
    project.tag("r3", "interesting", reviewer="sam", settle=True)
    shown = report(project)
    assert shown.table("pairs") == [["kim and lee", "8", "6 (75%)", "0.50"]]
    assert [row[0] for row in shown.table("disputes")] == ["r4"]
    assert "The 12 verdicts that could be timed took about 12 minutes" in shown.text


def test_the_command_records_settings_and_checksums(cli, alerts):
    alerts.write_csv("alerts.csv")
    cli("init", "p", "alerts.csv", "--id", "row", "--ignore", "truth")
    cli("tune", "p", "--weight", "port_scan=2.5", "--threshold", "60%")
    cli("report", "p", "--out", "r.html")
    shown = Report("r.html")
    assert shown.table("inputs") == [
        ["alerts.csv", hashlib.sha256(Path("alerts.csv").read_bytes()).hexdigest()]
    ]
    assert "threshold60%" in shown.text and "weight of port_scan2.5" in shown.text
    assert ["ignore", "truth"] in shown.table("roles")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("report p --out r.pdf", "must end in .html"),
        ("report p --out alerts.html", "input file"),
        ("report p --out r.html --truth port_scan", "cannot be the truth"),
        ("report p --out r.html --truth truht", "Did you mean 'truth'"),
        ("simulate alerts.csv --truth truth --report nowhere/r.html", "does not exist"),
        ("demo --keep kept --report r.txt", "must end in .html"),
    ],
)
def test_a_mistake_gets_a_message_and_writes_nothing(cli, alerts, command, message):
    for name in ("alerts.csv", "alerts.html"):
        alerts.write_csv(name)
    Project.create("p", "alerts.csv", id="row", ignore="truth").close()
    outcome = cli(*command.split(), code=2)
    assert message in outcome.err and not outcome.out
    assert {path.name for path in Path().iterdir()} == {"p", "alerts.csv", "alerts.html"}


def test_simulate_reports_the_figures_that_it_prints(cli, alerts):
    alerts.write_csv("alerts.csv")
    command = "simulate alerts.csv --id row --truth truth --tags 20 --mistakes .1 --json --report r.html"
    figures, shown = json.loads(cli(*command.split()).out), Report("r.html")
    assert shown.table("table-2")[2][2] == f"{figures['unread']['f1']:.2%}"
    assert f"average precision, is {figures['average_precision']:.2f}" in shown.text
    assert "2 of them wrong on purpose" in shown.text and "Made-up" not in shown.text


def test_the_papers_report_has_the_papers_figures_beside_its_own(cli):
    median = json.loads(cli("paper", "--json", "--report", "r.html").out)["median"]
    shown = Report("r.html")
    assert shown.table("table-2")[2][2:] == [f"{median['f1']:.2%}", "75.36%"]
    assert "Made-up data and a simulated expert" in shown.text and len(shown.charts) == 6


def test_an_incident_of_a_series_is_plotted_in_its_band(create, tmp_path):
    create(pumps().rename({"flow": "<b>flow"}), time="time", entity="pump").report(tmp_path / "report.html")
    figure = (tmp_path / "report.html").read_text().partition('<figure class="readings">')[2]
    assert "<bdi>&lt;b&gt;flow</bdi>" in figure and "<b>flow" not in figure
    band, line = (
        [int(y) for y in re.findall(r"[ML][45]\d\d,(\d+)", re.search(f'"{name}" d="(.*?)"', figure)[1])]
        for name in ("expected", "reading")
    )
    assert max(band) < min(line)  # in the middle of the plot, the flow lies under its band
