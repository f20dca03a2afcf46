"""Every line of a watched file is stored, or is counted under a reason. All data is made up."""

import json
from collections import Counter

import numpy as np
import polars as pl
import pytest
from quiet_site import DAY, START, alerts_at, quiet_days
from watching import append, as_text, of_type, stored

from raresift.io import limits
from raresift.store.watch_state import WatchState
from raresift.watch import following
from raresift.watch.health import Health

READINGS = {"detector": "tag", "value": "value", "time": "time"}


def skipped(records):
    return {record["reason"]: record["lines"] for record in records if record.get("problem") == "skipped"}


def limits_in(records):
    return [record["limit"] for record in records if record.get("problem") == "limit"]


def write(path, records):
    with path.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def eve(lines, key="signature"):
    return [
        {"timestamp": time, "event_type": "alert", "src_ip": host, "alert": {key: kind}}
        for time, host, kind in lines.rows()
    ]


def readings(steps, *tags):
    rows = [(START + 60 * step, tag, step % 7) for step in steps for tag in tags]
    return pl.DataFrame(rows, ["time", "tag", "value"], orient="row")


@pytest.fixture
def heard(monkeypatch):
    signs = []
    monkeypatch.setattr(Health, "judge_silence", lambda self, source, has_lines, *_: signs.append(has_lines))
    return signs


def test_a_renamed_field_is_told_and_flow_records_are_not(create, logs, heard):
    write(path := logs / "eve.json", eve(quiet_days(0, 1)))
    project = create(path)
    project.watch(path, once=True)
    common = {"timestamp": START + DAY, "src_ip": "web"}
    others = [
        common | {"event_type": "flow", "flow": {"alerted": True}},
        common | {"event_type": "dns", "dns": {"rrname": "example.org"}},
        common | {"event_type": "stats", "stats": {"detect": {"alert": 3}}},
    ]
    write(path, others * 20)
    assert project.watch(path, once=True) == []
    write(path, others + eve(alerts_at(DAY, "web", "login", "never seen"), "name"))
    (record,) = project.watch(path, once=True)
    assert skipped([record]) == {"renamed": 2}
    assert "line 564" in record["message"] and "'alert.name'" in record["message"]
    write(path, eve(alerts_at(DAY, "web", "login")))
    project.watch(path, once=True)
    assert heard[1:] == [False, False, True]


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
def test_a_renamed_field_of_any_log_is_told(site, logs, ending):
    append(
        logs / f"a.{ending}",
        pl.concat([quiet_days(2, 3), alerts_at(3 * DAY, "db", "new")]).rename({"alert": "rule"}),
    )
    assert skipped(site.watch(logs, once=True)) == {"renamed": 501}


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
def test_a_field_that_is_renamed_along_with_its_kinds_is_told_once(site, logs, ending):
    lines = alerts_at(2 * DAY, "db", "Login v2", "DNS v2").rename({"alert": "rule"})
    for told in ([["rule"]], []):
        append(logs / f"a.{ending}", lines)
        assert [record["columns"] for record in site.watch(logs, once=True)] == told


def test_a_renamed_field_is_told_though_another_still_names_the_kind(create, logs):
    def wrapped(lines, key):
        rule = {"id": "86601", "level": 3, "description": "Suricata: Alert"}
        return [
            {"timestamp": time, "rule": rule, "agent": {"name": host}, "data": {"alert": {key: kind}}}
            for time, host, kind in lines.rows()
        ]

    write(path := logs / "alerts.json", wrapped(quiet_days(0, 1), "signature"))
    project = create(path)
    for kind, told in (("never seen", []), ("login", [["data.alert.name"]]), ("dns", [])):
        write(path, wrapped(alerts_at(DAY, "web", kind), "name"))
        assert [r["columns"] for r in of_type(project.watch(path, once=True), "health")] == told
    assert len(project.line_rows) == 503


def test_a_file_that_is_read_whole_has_its_skips_counted(site, logs, heard):
    quiet_days(2, 3).rename({"alert": "rule"}).write_parquet(logs / "a.parquet")
    assert skipped(site.watch(logs, once=True)) == {"renamed": 500} and heard == [False]
    (logs / "b.csv").write_text(quiet_days(2, 3).write_csv() + "1,2\n", "utf-16")
    assert skipped(site.watch(logs, once=True, encoding="utf-16")) == {"damaged": 1} and heard[-1]


def test_a_renamed_column_of_a_table_is_told_once(create, logs):
    rows = pl.DataFrame({"flow": np.arange(60) / 7, "heat": np.arange(60) % 9 / 2, "load": np.arange(60) % 5})
    project = create(rows)
    for told in ([["warmth"]], []):
        append(logs / "a.csv", rows[:3].rename({"heat": "warmth"}))
        assert [r["columns"] for r in of_type(project.watch(logs, once=True), "health")] == told


@pytest.mark.parametrize(
    "ending, last", [("jsonl", b'{"time": 17\n'), ("csv", b"1,2\n"), ("csv", b"disk full\n")]
)
def test_a_damaged_last_line_is_counted(site, logs, ending, last):
    (logs / f"a.{ending}").write_bytes(as_text(quiet_days(2, 3), ending) + last)
    assert skipped(site.watch(logs, once=True)) == {"damaged": 1}


@pytest.mark.parametrize("ending, chunk", [("jsonl", 700), ("jsonl", 10**6), ("csv", 300), ("csv", 10**6)])
def test_every_line_is_stored_or_counted(site, logs, monkeypatch, ending, chunk):
    monkeypatch.setattr(following, "CHUNK", chunk)
    rng, lines = np.random.default_rng(chunk), as_text(quiet_days(2, 3)[:60], ending).splitlines(True)
    odd = {
        "jsonl": {
            b'{"time": 17': "damaged",
            b'{"time": 17,': "damaged",
            b"disk full": "damaged",
            b'{"time": "noon", "host": "a", "alert": "dns"}': "damaged",
            b'{"time": 1772600000, "host": "a"}': "no alert",
            b'{"time": 1772600000, "host": "a", "rule": "dns"}': "renamed",
        },
        "csv": {
            b"1,2": "damaged",
            b'1,"web,dns': "damaged",
            b"disk full": "damaged",
            b"noon,web,dns": "damaged",
            b"1772600000,web,": "no alert",
            b"time,host,alert": "not data",
        },
    }[ending]
    for line in list(odd) * 3:
        lines.insert(rng.integers(2, len(lines)), line + b"\n")  # At the end, an open quote waits.
    (logs / f"a.{ending}").write_bytes(b"".join(lines))
    site.watch(logs, once=True)
    assert len(site.line_rows) == 1060
    assert WatchState(site.database).get("skips") == Counter(list(odd.values()) * 3)


def test_a_new_sensor_is_told_and_is_no_sign_of_life(create, logs, heard):
    project = create(readings(range(150), "flow", "heat"), **READINGS)
    append(logs / "a.csv", readings(range(150, 161), "flow2", "heat2"))
    (record,) = project.watch(logs, once=True)
    assert skipped([record]) == {"unknown sensor": 20} and "'flow2', 'heat2'" in record["message"]
    assert len(project.rows) == 150 and heard == [False]


def test_a_late_sensor_stores_no_step_twice(create, logs):
    project = create(readings(range(150), "flow", "heat", "valve"), **READINGS)
    append(path := logs / "a.csv", readings(range(150, 156), "flow"))
    project.watch(logs, once=True)
    append(path, pl.concat([readings(range(150, 155), "heat"), readings(range(155, 160), "flow", "heat")]))
    assert skipped(project.watch(logs, once=True)) == {"late": 5}
    rows = stored(project)
    assert rows["time"].to_list() == [START + 60 * step for step in range(159)]
    assert rows["valve"].tail(9).to_list() == [149 % 7] * 9


def test_a_damaged_reading_does_not_split_its_step(create, logs):
    project = create(readings(range(150), "flow", "heat"), **READINGS)
    lines = as_text(readings(range(150, 154), "flow", "heat"), "csv").splitlines(True)
    (logs / "a.csv").write_bytes(b"".join([*lines[:4], b"1,2\n", *lines[4:]]))
    assert skipped(project.watch(logs, once=True)) == {"damaged": 1}
    rows = stored(project)
    assert rows["flow"].to_list() == rows["heat"].to_list() == [step % 7 for step in range(154)]


@pytest.mark.parametrize(
    "flood, passed",
    [
        ([f"scan of 10.0.0.{n}" for n in range(40)], ["kinds"]),
        ([f"scan {'x' * n}" for n in range(1, 15)], ["kinds"]),
        ([f"scan {'x' * n}" for n in range(1, 40)], ["kinds", "spare kinds"]),
    ],
)
def test_a_watch_goes_on_past_the_limit_on_kinds(site, logs, monkeypatch, flood, passed):
    monkeypatch.setattr(limits, "KINDS_OF_ALERT", 10)
    monkeypatch.setattr(limits, "SPARE_KINDS", 10)
    append(path := logs / "a.jsonl", alerts_at(2 * DAY, "mail", *flood))
    assert limits_in(site.watch(path, once=True)) == passed
    append(path, pl.concat([quiet_days(2, 4), alerts_at(4 * DAY, "db", "root shell")]))
    records = site.watch(path, once=True)
    assert not limits_in(records) and len(site.line_rows) == 2001 + len(flood)
    assert sum(site.rows.stored(n)[1].cells.sum() for n in range(len(site.rows.parts))) == len(site.line_rows)
    if "spare kinds" not in passed:
        assert any("root shell" in record["reason"] for record in of_type(records, "incident"))
    assert site.add(alerts_at(5 * DAY, "db", "another")) == 1 and site.queue(3)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_watch_goes_on_past_the_limit_on_categories(create, logs, monkeypatch, ending):
    monkeypatch.setattr(limits, "CATEGORIES", 5)
    rows = pl.DataFrame({"size": np.arange(200) % 9 / 2, "state": ["on", "off"] * 100})
    project, more = create(rows), rows[:9].with_columns(state=pl.Series(list("abcdefghi")))
    getattr(more, f"write_{ending}")(logs / f"a.{ending}")
    assert limits_in(project.watch(logs, once=True)) == ["categories of state"]
    append(logs / "b.csv", pl.DataFrame({"size": [900.5], "state": ["fire"]}))
    records = project.watch(logs, once=True)
    assert not limits_in(records) and len(project.rows) == 210
    assert any("210" in record["row_ids"] for record in of_type(records, "incident"))
