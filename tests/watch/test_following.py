"""Each line counts exactly once. All data is made up."""

import gzip
import json
import os
import shutil
import subprocess
from contextlib import suppress
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from quiet_site import DAY, LOG, alerts_at, quiet_days
from watching import append, as_text, of_type, standing, stored, stormy_days

from raresift import Project, RaresiftError
from raresift.store.database import Database
from raresift.store.locks import sole_watch
from raresift.watch import following, second_reader


class Killed(BaseException):
    pass


@pytest.mark.skipif(not shutil.which("logrotate"), reason="logrotate is not installed")
@pytest.mark.parametrize(
    "ending, mode", [("jsonl", "create"), ("jsonl", "copytruncate"), ("csv", "copytruncate")]
)
def test_a_torn_rotated_and_interrupted_log_gives_what_a_clean_run_gives(
    create, logs, tmp_path, monkeypatch, ending, mode
):
    lines, rng = stormy_days(2, 4), np.random.default_rng(len(ending + mode))
    append(whole := tmp_path / f"whole.{ending}", lines)
    clean, project = (create(quiet_days(0, 2), **LOG) for _ in range(2))
    expected = clean.watch(whole, once=True)

    path, out, text = logs / f"alerts.{ending}", tmp_path / "out.jsonl", as_text(lines, ending)
    (rules := tmp_path / "rules").write_text(f"{path} {{\nrotate 99\n{mode}\ncompress\ndelaycompress\n}}\n")
    run, left = Database.run, -1

    def dying(database, sql, *parameters):
        nonlocal left
        if sql == "COMMIT" and database._connection.total_changes and not (left := left - 1):
            raise Killed
        return run(database, sql, *parameters)

    monkeypatch.setattr(Database, "run", dying)
    cuts = np.sort([0, len(text), text.index(b"exploit 2"), *rng.integers(0, len(text), 7)])
    for start, end in pairwise(cuts):
        with path.open("ab") as file:
            file.write(text[start:end])
        if rng.random() < 0.7:
            left = rng.integers(1, 60)
            with suppress(Killed), Project.open(project.folder) as watched:
                watched.watch(logs, once=True, out=out)
        if rng.random() < 0.6:
            subprocess.run(["logrotate", "-f", "-s", tmp_path / "state", rules], check=True)
    left = -1
    project.watch(logs, once=True, out=out)
    records = list(map(json.loads, out.read_text().splitlines()))
    assert len(list(logs.glob("*.gz"))) > 1 and not of_type(records, "health")
    assert stored(project).equals(pl.concat([quiet_days(0, 2), lines]))
    assert project.score().sort("id").equals(clean.score().sort("id").select(project.score().columns))
    assert standing(records) == standing(expected) and len(standing(expected)) == 2


@pytest.mark.parametrize("said", [LOG, {"time": "time", "entity": "host"}, {"ignore": "time"}])
def test_what_init_and_add_took_is_not_taken_again(create, logs, said):
    lines = quiet_days(0, 1).with_columns(pl.col("time") // 3600 * 3600, size=pl.col("time") % 2)
    (path := logs / "a.csv").write_bytes(as_text(lines[:200], "csv").rstrip())
    project = create(path, **said)
    path.write_bytes(as_text(lines[:300], "csv"))
    project.watch(logs, once=True)
    assert len(project.contents().taken) == 300
    append(other := logs / "b.csv", lines[300:400].with_columns(host=pl.lit("other")))
    project.add(other)
    append(other, lines[400:].with_columns(host=pl.lit("other")))
    (logs / "b.csv.1.gz").write_bytes(gzip.compress(other.read_bytes()))
    other.unlink()
    assert "skipped" not in [record.get("problem") for record in project.watch(logs, once=True)]
    assert stored(project)["size"].cast(int).equals(lines["size"])


def test_lines_known_from_another_export_count_once_in_any_chunks(create, logs, monkeypatch):
    monkeypatch.setattr(following, "CHUNK", 1500)
    lines = quiet_days(0, 1).head(200).with_columns(pl.col("time") // 7200 * 7200)  # with many repeats
    project = create(lines[:100], **LOG)
    append(logs / "a.jsonl", lines[:150])
    project.watch(logs, once=True)
    project.add(lines[:170])
    append(logs / "a.jsonl", lines[150:])
    project.watch(logs, once=True)
    assert stored(project).sort(pl.all()).equals(lines.sort(pl.all()))


@pytest.mark.parametrize(
    "ending, damage",
    [
        ("jsonl", [b'{"time": 17', b"\0\0junk", b'{"time": "noon", "host": "a", "alert": "dns"}']),
        ("csv", [b"1,2", b'1,"web,dns', b"noon,web,dns", b"\xff,\xfe,\0"]),
    ],
)
def test_damaged_lines_are_skipped_and_counted_once(site, logs, ending, damage):
    lines, path = quiet_days(2, 3), logs / f"a.{ending}"
    for number, line in enumerate(damage):
        append(path, lines[100 * number :][:100])
        with path.open("ab") as file:
            file.write(line + b"\n")
    append(path, lines[100 * len(damage) :])
    (logs / "uptime.log").write_text("uptime | 5 days\n" * 30)
    skipped, unreadable = sorted(site.watch(logs, once=True), key=lambda record: record["problem"])
    assert (skipped["lines"], skipped["source"]) == (len(damage), str(path))
    assert f"line {101 + (ending == 'csv')}" in skipped["message"]
    assert "uptime.log is not JSON" in unreadable["message"]
    assert stored(site)[1000:].equals(lines) and site.watch(logs, once=True) == []


def test_a_named_log_is_followed_into_its_rotated_copies_but_not_into_older_ones(site, logs):
    lines, path = quiet_days(2, 3), logs / "a.jsonl"
    (older := logs / "a.jsonl.2").write_bytes(as_text(quiet_days(9, 10), "jsonl"))
    os.utime(older, (0, 0))
    append(path, lines[:100])
    site.watch(path, once=True)
    append(path, lines[100:300])
    path.rename(logs / "a.jsonl.1")
    path.write_bytes(bytes(70_000) + as_text(lines[300:], "jsonl"))  # as after a truncation under the writer
    site.watch(path, once=True)
    assert stored(site)[1000:].equals(lines)


def test_late_files_give_the_incidents_of_punctual_ones(create, logs):
    days = [stormy_days(day, day + 1) for day in (2, 3, 4, 5)]
    found = []
    for order in ((0, 1, 2, 3), (1, 3, 0, 2)):
        (folder := logs / str(order[0])).mkdir()
        project, records = create(quiet_days(0, 2), **LOG), []
        for number in order:
            days[number].write_parquet(folder / "b.parquet") if number == 2 else append(
                folder / f"{number}.csv", days[number]
            )
            records += project.watch(folder, once=True)
        found.append((standing(records), len(project.line_rows)))
    assert found[0] == found[1] and len(found[0][0]) == 4


def test_a_cell_of_several_lines_and_a_last_line_with_no_end_wait(create, logs):
    project = create(quiet_days(0, 1).with_columns(text=pl.lit("x")), **LOG)
    text = as_text(alerts_at(DAY, "web", "dns", "login").with_columns(text=pl.lit("a,\nb")), "csv")
    (path := logs / "a.csv").write_bytes(text[:-3])
    assert project.watch(logs, once=True) == [] and len(project.line_rows) == 501
    path.write_bytes(text)
    (export := logs / "b.csv").write_bytes(b"time,host,alert,text\n1772496005,db,dns,12")
    assert project.watch(logs, once=True) == [] and len(project.line_rows) == 502
    os.utime(export, (0, 0))
    project.watch(logs, once=True)
    assert stored(project)["text"].tail(3).to_list() == ["a,\nb", "a,\nb", "12"]


def test_a_step_of_readings_waits_until_it_is_whole(create, logs):
    step = np.arange(400) // 2
    lines = pl.DataFrame(
        {"time": 1_772_409_600 + 60 * step, "tag": ["flow", "heat"] * 200, "value": step % 7}
    )
    project = create(lines[:300], detector="tag", value="value", time="time")
    for piece in (lines[300:321], lines[321:]):
        append(logs / "a.csv", piece)
        project.watch(logs, once=True)
    assert (
        stored(project)["heat"].to_list() == stored(project)["flow"].to_list() == [n % 7 for n in range(199)]
    )


def test_many_small_runs_leave_few_parts_and_small_documents(site, logs):
    sizes = []
    for piece in quiet_days(2, 3).head(24).iter_slices(2):
        append(logs / "a.jsonl", piece)
        site.watch(logs, once=True)
        sizes.append(site.database.run("SELECT SUM(LENGTH(body)) FROM documents")[0][0])
    assert len(list((site.folder / "rows").iterdir())) == 3 and max(sizes) < sizes[0] + 20


def test_a_backlog_is_shared_with_a_second_process(site, logs, monkeypatch):
    monkeypatch.setattr(following, "CHUNK", 15_000)
    for name, value in {"BACKLOG_BYTES": 0, "LEAST_BYTES": 0, "thread_count": lambda: 2}.items():
        monkeypatch.setattr(second_reader, name, value)
    here, parse = [], second_reader.parse
    monkeypatch.setattr(second_reader, "parse", lambda *given: here.append(given[1]) or parse(*given))
    lines = quiet_days(2, 3)
    (logs / "a.jsonl").write_bytes(as_text(lines[:490], "jsonl") + b"junk\n" + as_text(lines[490:], "jsonl"))
    (record,) = site.watch(logs, once=True)
    assert "line 491" in record["message"] and b"junk" not in b"".join(here)
    assert stored(site)[1000:].equals(lines)


def test_a_second_watch_and_a_missing_path_are_refused(site, logs):
    with sole_watch(site.folder), pytest.raises(RaresiftError, match="Another watch is running"):
        site.watch(logs, once=True)
    with pytest.raises(RaresiftError, match="typo does not exist"):
        site.watch(logs / "typo", once=True)
