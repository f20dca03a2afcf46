"""What a watch sends, and when. All data is made up."""

import json
import time
from datetime import timedelta

import polars as pl
import pytest
from quiet_site import DAY, LOG, alerts_at, quiet_days
from watching import NOON, append, of_type, standing, stormy_days, until

from raresift import Project
from raresift.review.session import ReviewSession
from raresift.simulation.demo_data import demo_alerts
from raresift.watch import health

TIMED = {"time": "time", "entity": "host"}


def test_an_incident_is_sent_again_only_when_it_changes_in_a_way_that_matters(site, see):
    (first,) = see(0, "web", "exploit")
    row = "web@2026-03-04T00:00:00Z"
    assert (first["revision"], first["status"], first["row_ids"]) == (1, "novel", [row])
    assert first["start"] == first["end"] == "2026-03-04T00:00:00Z" and "exploit" in first["reason"]
    assert see(5, "web", "exploit") == []
    (spread,) = see(10, "db", "exploit")
    assert (spread["id"], spread["revision"], spread["entities"]) == (first["id"], 2, ["web", "db"])
    site.tag(row, "interesting")
    (confirmed,) = see(15, "mail", "login")
    assert (confirmed["revision"], confirmed["status"], confirmed["changes"]) == (3, "confirmed", ["status"])
    assert site.incidents()["incident"].to_list() == [first["id"]]


def test_a_dismissed_incident_stays_quiet_until_it_shows_something_new(site, see):
    (first,) = see(0, "web", "backup")
    site.tag(first["row_ids"][0], "uninteresting")
    assert see(1, "web", "backup") == see(10, "web", "backup") == []
    (elsewhere,) = see(12, "db", "backup")  # a dismissal holds for its own entity
    assert elsewhere["entities"] == ["db"]
    (again,) = see(15, "web", "exploit")
    assert "exploit" in again["reason"] and first["row_ids"][0] not in again["row_ids"]


def test_history_is_not_sent_though_its_open_window_gains_lines(create, logs, cli):
    history = pl.concat([stormy_days(0, 3), alerts_at(3 * DAY, "web", "old news")])
    project = create(history.with_columns(user=pl.lit("app")), **LOG)
    append(logs / "a.jsonl", alerts_at(3 * DAY + 1, "web", "login"))
    assert cli("watch", project.folder, logs, "--once", "--exit-code").out == ""
    append(logs / "a.jsonl", alerts_at(3 * DAY + 2, "web", "root shell").with_columns(user=pl.lit("eve")))
    record = json.loads(cli("watch", project.folder, logs, "--once", "--exit-code", code=1).out)
    assert (record["revision"], record["fields"]["root shell"]) == (1, {"user": {"eve": 1}})


def test_one_wild_date_changes_nothing_for_other_rows(site, logs):
    append(logs / "a.csv", alerts_at(9000 * DAY, "web", "login"))
    records = site.watch(logs, once=True)
    append(logs / "a.csv", stormy_days(2, 4))
    records += site.watch(logs, once=True)
    assert [len(rows) for rows, _ in standing(records)] == [3, 3]
    assert [(record["problem"], record["lines"]) for record in of_type(records, "health")] == [("dates", 1)]


@pytest.mark.parametrize("said", [TIMED, {"context": "time,host"}])
def test_a_table_gets_the_labels_of_its_model_and_its_incidents_lead_the_queue(create, logs, said):
    table = demo_alerts()
    project = create(table[:4000].drop("truth"), **said)
    numbers = {
        *(table["truth"][:4000].cast(bool).arg_true() + 1),
        *(int(card.id) for card in project.queue(10)),
    }
    tags = [project.settings.classes[table["truth"][number - 1]] for number in numbers]
    project.import_tags(pl.DataFrame({"id": list(numbers), "tag": tags}))
    later, records = table[4000:].drop("truth"), []
    for piece in later.iter_slices(later.height // 2 + 1):
        append(logs / "a.csv", piece)
        records += project.watch(logs, once=True)
        scored = project.score().tail(piece.height)
        is_event = pl.col("label") == "interesting"
        if "episode" in scored.columns:  # a run that is much shorter than the tagged events is no incident
            is_event &= pl.col("episode").is_not_null()
        expected = set(scored.filter(is_event | pl.col("novel"))["id"])
        sent = {id for record in of_type(records, "incident") for id in record["row_ids"]}
        assert sent & set(scored["id"]) == expected != set()
    card, last = project.queue(1)[0], of_type(records, "incident")[-1]
    assert card.id in last["row_ids"] and card.why in ("new incident", "novel")


def test_rows_without_time_that_show_the_same_new_thing_are_one_incident(create, logs):
    project = create(quiet_days(0, 1).drop("time"))
    append(logs / "a.csv", alerts_at(0, "web", "exploit", "dns", "exploit").drop("time"))
    assert standing(project.watch(logs, once=True)) == [(["501", "503"], "novel")]


def test_silence_stuck_sensors_and_drift_are_told_once_and_so_is_their_end(create, logs, monkeypatch):
    table = demo_alerts().drop("truth")
    day = table.filter(pl.col("time") < pl.col("time").min() + timedelta(days=1))
    project, told = create(day, **TIMED), []
    faulty = day.filter(pl.col("host") != "db-1").with_columns(upload_mb=7.0)
    for number, rows in enumerate((faulty, faulty, day), 1):
        append(logs / "a.csv", rows.with_columns(pl.col("time") + timedelta(days=number)))
        records = of_type(project.watch(logs, once=True), "health")
        told.append([(r["problem"], r["over"], r.get("entities") or r["detectors"][0]) for r in records])
    others = sorted(set(faulty["host"]))
    assert told == [
        [
            ("silent", False, ["db-1"]),
            *(("stuck", False, [h]) for h in others),
            ("drift", False, "upload_mb"),
        ],
        [],
        [("silent", True, ["db-1"]), *(("stuck", True, [h]) for h in others), ("drift", True, "upload_mb")],
    ]
    monkeypatch.setattr(health.time, "time", lambda now=time.time(): now + 3 * DAY)  # noqa: B008
    (record,) = project.watch(logs, once=True) + project.watch(logs, once=True)
    assert record["message"] == f"{logs} has had no new line for 3 days."


def test_runs_that_ended_and_a_wild_date_silence_nobody(create, caplog):
    runs = pl.DataFrame(
        {"time": range(300), "host": [f"run {n // 60}" for n in range(300)], "x": [1, 2] * 150}
    )
    assert create(runs, **TIMED).status()["silent"] == {}
    hosts = runs.with_columns(pl.col("time") // 3, host=pl.Series(["a", "b", "c"] * 100))
    wild = pl.concat([hosts, hosts[:1].with_columns(pl.col("time") + 10**6)])
    assert create(wild, **TIMED).status()["silent"] == {}
    project = create(hosts.filter((pl.col("host") != "c") | (pl.col("time") < 50)), **TIMED)
    project.score(hosts.filter(pl.col("host") != "c").with_columns(pl.col("time") + 100))
    assert list(project.status()["silent"]) == ["c"] and "stopped reporting" not in caplog.text


def test_the_page_keeps_its_card_while_rows_arrive_and_then_deals_the_incident(site, see):
    with Project.open(site.folder) as beside:
        session = ReviewSession(beside)
        try:
            before, fit = session.state("kim"), session.card_queue.deck.fit
            (sent,) = see(NOON // 60, "web", "exploit")
            assert fit.scored().accounts is not None  # its parts were replaced, and are still there
            until(lambda: len(session.card_queue.deck.fit.prepared.rows) >= len(site.rows))
            after = session.state("kim")
            assert (after["card"]["id"], after["edition"]) == (before["card"]["id"], before["edition"])
            beside.tag(before["card"]["id"], "uninteresting", reviewer="kim")
            assert session.state("kim")["card"]["id"] == sent["row_ids"][0]
        finally:
            session.close()
