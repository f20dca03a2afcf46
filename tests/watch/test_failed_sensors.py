"""Stuck and blank sensors are health records. All data is made up."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from watching import append, of_type

from raresift.watch.failed_sensors import Turn, steadied

HOUR = pl.col("hour")


@pytest.fixture
def rows():
    """Two pumps. B has no vibration sensor, and its temp sticks. Later A's vibration is blank."""
    rng, hour, is_a = np.random.default_rng(0), np.arange(500).repeat(2), pl.col("pump") == "A"
    sensors = {name: rng.normal(50, 1, 1000) for name in ("flow", "temp", "vibration")}
    return pl.DataFrame({"hour": hour, "pump": ["A", "B"] * 500, **sensors}).with_columns(
        time=1_772_409_600 + 3600 * HOUR,
        temp=pl.when(~is_a, HOUR.is_between(310, 379)).then(50.5).otherwise("temp"),
        vibration=pl.when(is_a, ~HOUR.is_between(400, 459)).then("vibration"),
    )


@pytest.fixture
def project(create, rows):
    return create(rows.filter(HOUR < 300).drop("hour"), time="time", entity="pump")


@pytest.fixture
def see(project, rows, logs):
    def see(wanted):
        append(logs / "a.csv", rows.filter(wanted).drop("hour"))
        records = of_type(project.watch(logs, once=True), "health")
        return [record for record in records if record["problem"] in ("stuck", "blank")]

    return see


@pytest.mark.parametrize("cuts", [(300, 500), (300, 350, 360, 380, 381, 450, 500)])
def test_each_is_told_once_and_once_when_over_wherever_runs_end(see, cuts):
    told = [r for start, end in pairwise(cuts) for r in see(HOUR.is_between(start, end, "left"))]
    assert [(r["problem"], r["over"], r["entities"], r["detectors"]) for r in told] == [
        ("stuck", False, ["B"], ["temp"]),
        ("stuck", True, ["B"], ["temp"]),
        ("blank", False, ["A"], ["vibration"]),
        ("blank", True, ["A"], ["vibration"]),
    ]
    assert told[1]["message"] == "temp of pump B is no longer stuck at one value, as of 2026-03-17 20:00 UTC."


def test_status_shows_one_that_lasts_and_a_late_row_does_not_end_it(see, project, logs, cli):
    assert len(see(HOUR.is_between(300, 360) & (HOUR != 305))) == 1
    assert not see(HOUR == 305)
    assert project.status()["watch"]["problems"] == [{"problem": "stuck", "entity": "B", "detector": "temp"}]
    assert "temp of B is stuck" in cli("status", project.folder).out
    project.tune(weights={"temp": 0})
    assert not see(HOUR == 361) and not project.status()["watch"]["problems"]


@pytest.mark.parametrize("cuts", [(0, 60), range(61)])
def test_a_sensor_that_keeps_failing_is_told_to_be_back_once_it_holds(cuts):
    flips = {Turn(time, "B", time % 2 == 0, "stuck"): ["temp"] for time in (0, 3, 6, 9, 12, 15, 50, 53)}
    mended, told = {}, []
    for start, end in pairwise(cuts):
        found = {turn: sensors for turn, sensors in flips.items() if start <= turn.time < end}
        told += [(turn.time, turn.goes_on) for turn in steadied(found, mended, end - 1, calm=24)]
    assert told == [(0, True), (3, False), (6, True), (15, False), (50, True), (53, False)]
