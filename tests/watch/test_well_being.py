"""`status` and the exit code tell whether a watch is well. All data is made up."""

import json
import time

import polars as pl
from quiet_site import DAY, alerts_at, quiet_days
from watching import append


def test_status_tells_of_the_last_run_though_the_rest_of_it_is_saved(site, logs, cli, tmp_path):
    def status():
        return json.loads(cli("status", site.folder, "--json").out)

    facts = status()
    assert (facts["watch"], facts["lines"]) == (None, 1000)
    assert facts["kinds"] == quiet_days(0, 2)[site.line_rows.schema.log.detector].n_unique()
    (idle := tmp_path / "idle").mkdir()
    site.watch([logs, idle], once=True)
    assert status()["watch"]["last_run"]
    append(logs / "a.jsonl", alerts_at(2 * DAY, "web", "login").with_columns(time=pl.lit("never")))
    append(logs / "a.jsonl", quiet_days(2, 3))
    site.watch([logs, idle], once=True)
    watch = status()["watch"]
    assert watch == site.status()["watch"] and sum(watch["skipped"].values()) == 1 and not watch["waiting"]
    assert watch["sources"][str(logs)]["last_line"] and watch["sources"][str(idle)] == {"last_line": None}
    assert "skipped 1 line" in (said := cli("status", site.folder).out) and "no line yet" in said


def test_the_exit_code_tells_trouble_from_quiet_for_as_long_as_it_lasts(site, logs, cli, monkeypatch):
    def run(code):
        cli("watch", site.folder, logs, "--once", "--exit-code", code=code)

    run(0)
    later = time.time() + 8 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    run(3)
    run(3)
    assert site.status()["watch"]["problems"] == [{"problem": "silent", "source": str(logs)}]
    append(logs / "a.jsonl", quiet_days(2, 3)[:20])
    run(0)
    append(logs / "a.jsonl", alerts_at(2 * DAY + 7200, "web", "exploit"))
    run(1)
