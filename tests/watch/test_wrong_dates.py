"""Wrong dates and a wrong clock cost no row, and are told. All data is made up."""

import time
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from quiet_site import DAY, LOG, START, alerts_at, quiet_days
from watching import append, of_type, stored

from raresift.core.time.series import HOUR
from raresift.project.adding import row_dates
from raresift.project.watching import retention
from raresift.store.watch_state import WatchState
from raresift.watch import streams

YEAR = 365 * DAY


@pytest.fixture
def set_clock(monkeypatch):
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: START + seconds)


def burst(at, apart=0):
    return pl.concat(alerts_at(at + n * apart, f"host {n}", "login") for n in range(20))


def told(records):
    return [(r["direction"], r["lines"]) for r in of_type(records, "health") if r["problem"] == "dates"]


@pytest.mark.parametrize(("clock", "wrong"), [(4 * DAY, 10 * YEAR), (YEAR + DAY, YEAR)])
def test_dates_far_ahead_delete_nothing_whatever_the_clock_says(site, logs, set_clock, clock, wrong):
    set_clock(clock)
    records = []
    for minutes in range(3):
        append(logs / "a.csv", burst(wrong + 600 * minutes))
        records += site.watch(logs, once=True, keep="30d")
    assert len(site.line_rows) == 1060 and told(records) == [("ahead", 20)]
    set_clock(4 * DAY)
    append(logs / "a.csv", alerts_at(3 * DAY, "web", "exploit"))
    records = site.watch(logs, once=True, keep="30d")
    assert any("exploit" in record["reason"] for record in of_type(records, "incident")) and not told(records)


def test_dates_far_behind_are_told_and_a_long_steady_file_is_not(site, logs, set_clock):
    set_clock(YEAR)
    append(logs / "a.csv", burst(2 * DAY, apart=5 * DAY))
    assert not told(site.watch(logs, once=True))
    append(logs / "a.csv", alerts_at(-20 * YEAR, "db", "login"))
    assert told(site.watch(logs, once=True)) == [("behind", 1)]


def test_no_jump_of_dates_ages_rows_by_more_than_twice_the_time_that_rows_came_since(set_clock):
    set_clock(50 * YEAR)
    rng, day = np.random.default_rng(0), 24 * HOUR
    real = START * 10**6 + np.sort(rng.integers(0, 40 * day, 5000))
    assert 0 < real[-20] - 30 * day - row_dates.last_older_than(real, 30 * day) < 2 * HOUR
    for _ in range(50):
        jump = real[-1] + rng.integers(2, 4000) * day
        steady, stray = jump + rng.integers(0, day, rng.integers(2000)), jump + rng.integers(0, 900 * day, 40)
        for wrong in (steady, stray[:20], np.r_[steady, stray]):
            last = row_dates.last_older_than(np.r_[real, wrong], 30 * day)
            assert real[-1] - 31 * day < last < real[-1] - 27 * day


def test_old_rows_go_once_rows_have_come_for_long_after_a_real_pause(set_clock):
    set_clock(50 * YEAR)
    hours = START // 3600 + np.r_[0:1000, 9000:9400]
    assert row_dates.last_older_than(hours * HOUR, 30 * 24 * HOUR) == hours[999] * HOUR


@pytest.mark.parametrize("dropped_wrong_rows", [False, True])
def test_a_project_whose_cut_lies_in_the_future_takes_lines_again(site, logs, set_clock, dropped_wrong_rows):
    set_clock(9 * DAY)
    usual = alerts_at(5 * YEAR, "web", "login")  # new hosts would be an incident, whose rows are spared
    append(logs / "a.csv", pl.concat([usual] * dropped_wrong_rows + [burst(10 * YEAR)]))
    site.watch(logs, once=True)
    retention.drop_before(site, (START + 9 * YEAR) * 10**6, site.contents().total)
    assert len(site.line_rows) == 20
    append(logs / "a.csv", pl.concat([quiet_days(2, 4), alerts_at(4 * DAY, "web", "exploit")]))
    records = site.watch(logs, once=True, keep="30d")
    assert len(site.line_rows) == 1021 and "exploit" in of_type(records, "incident")[-1]["reason"]
    assert site.add(quiet_days(5, 6)) and site.score().height


@pytest.mark.parametrize("now", [datetime(2025, 12, 31, 23, 59), datetime(2026, 1, 1, 0, 1)])
def test_times_with_no_year_are_the_nearest_to_now(create, logs, set_clock, now):
    def lines(*times):
        return pl.DataFrame(
            {name: list(times) if name == "time" else "x" for name in quiet_days(0, 1).columns}
        )

    project = create(lines("Dec 30 10:00:00", "Dec 30 11:00:00"), year=2025, **LOG)
    set_clock(now.replace(tzinfo=UTC).timestamp() - START)
    append(logs / "a.csv", lines("Jan  1 00:00:01", "Dec 31 23:59:59"))
    project.watch(logs, once=True)
    new_year = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
    assert stored(project)["time"].tail(2).to_list() == [new_year + 1, new_year - 1]


def test_one_run_under_a_wrong_clock_does_not_hide_a_later_silence(site, logs, set_clock):
    site.watch(logs, once=True)
    set_clock(50 * YEAR)
    append(logs / "a.csv", quiet_days(2, 3))
    site.watch(logs, once=True)
    for day in (3, 5):
        set_clock(day * DAY)
        records = site.watch(logs, once=True)
    assert [(record["problem"], record["over"]) for record in records] == [("silent", False)]


def test_one_run_under_a_wrong_clock_forgets_no_file(site, logs, monkeypatch):
    append(path := logs / "a.csv", quiet_days(2, 3))
    site.watch(path, once=True)
    path.unlink()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda now=time.time: now() + YEAR)
        site.watch(path, once=True)
    append(path, quiet_days(3, 4))
    assert "lost" in [record.get("problem") for record in site.watch(path, once=True)]


def test_a_file_is_forgotten_after_runs_on_many_days(site, logs, monkeypatch):
    monkeypatch.setattr(streams, "FORGOTTEN_AFTER_DAYS", 2)
    append(path := logs / "a.csv", quiet_days(2, 3))
    site.watch(logs, once=True)
    path.unlink()
    now, known = time.time(), []
    for day in (2, 4, 6, 8):
        monkeypatch.setattr(time, "time", lambda day=day: now + day * DAY)
        site.watch(logs, once=True)
        known.append(len(WatchState(site.database).all(streams.PREFIX)))
    assert known == [1, 1, 1, 0]


def test_the_hour_that_repeats_in_autumn_loses_no_line(create, logs, monkeypatch):
    path = logs / "alerts.csv"
    path.write_text(
        "at,host,rule\n" + "".join(f"2026-10-24 {hour:02}:30:00,web,login\n" for hour in range(24))
    )
    project = create(path, detector="rule", time="at", entity="host", timezone="Europe/Berlin")
    for hour in (0, 1):
        monkeypatch.setattr(time, "time", datetime(2026, 10, 25, hour, 35, tzinfo=UTC).timestamp)
        with path.open("a") as file:
            file.write("2026-10-25 02:30:00,web,login\n")
        assert not [record for record in project.watch(path, once=True) if record.get("problem") == "skipped"]
    assert project.score()["id"].to_list()[-2:] == ["web@2026-10-25T00:30:00Z", "web@2026-10-25T01:30:00Z"]
