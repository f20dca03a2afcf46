"""One reading a line."""

from typing import Any

import numpy as np
import polars as pl
import pytest

from raresift import Project
from raresift.errors import InputError
from raresift.io.schema import readings
from tables.support import loaded, saved, schema_of, to_score

SAID: dict[str, Any] = {"detector": "tag", "value": "value", "time": "time"}


def test_each_tag_holds_its_latest_reading(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(readings, "_CELLS", 30)
    rng = np.random.default_rng(0)
    lines = [
        (int(time), str(rng.choice(["p1", "p2"])), str(rng.choice(["flow", "heat", "level"])), rng.normal())
        for time in rng.permutation(3_000)[:200]
    ]
    frame = pl.DataFrame(lines, ["time", "pump", "tag", "value"], orient="row")

    def latest(pump: str, tag: str, minute: int) -> float | None:
        known = [(t, value) for t, *who, value in lines if who == [pump, tag] and t // 60 <= minute]
        return max(known)[1] if known else None

    expected = [
        (minute * 60, pump, *(latest(pump, tag, minute) for tag in ("flow", "heat", "level")))
        for minute, pump in sorted({(time // 60, pump) for time, pump, _, _ in lines})
    ]
    wide = loaded(frame, entity="pump", window="1m", **SAID)
    assert wide.with_columns(pl.col("time").dt.epoch("s")).rows() == expected


def test_the_fastest_tag_sets_the_step_and_each_tag_has_its_own_role() -> None:
    text = "entity_id,state,last_changed\n" + "".join(
        f"sensor.power,{'unavailable' if n == 2 else n + 0.5},2026-03-17T09:{n:02}:0{n % 2}Z\n"
        for n in range(20)
    )
    path = saved(text + "switch.fan,off,2026-03-17T09:00:10Z\nswitch.fan,on,2026-03-17T09:03:30Z\n")
    frame = loaded(path, detector="entity_id", value="state", time="last_changed")
    assert frame.height == 20
    assert frame.drop("last_changed").rows()[1:5] == [(1.5, "off"), (None, "off"), (3.5, "on"), (4.5, "on")]


def test_values_hold_into_the_next_file() -> None:
    def day(name: str, *lines: str) -> Any:
        return saved("time;tag;value\n" + "".join(f"{line}\n" for line in lines), name)

    first = day("1.csv", "13/03/2026 09:00;a;1,5", "13/03/2026 09:00;b;2,25", "13/03/2026 09:01;a;3,5")
    second = day("2.csv", "01/04/2026 09:00;a;4,5", "01/04/2026 09:01;b;7,5")
    with Project.create("p", first, **SAID) as project:
        assert to_score(second, project.schema).select("a", "b").rows() == [(4.5, 2.25), (4.5, 7.5)]
        assert (project.add(second), project.add([first, second])) == (2, 0)
        assert project.add(day("3.csv", "02/04/2026 09:00;a;0,5")) == 1
        last = project.rows.take(np.array([4])).row(0)
        assert (last[0].month, *last[1:]) == (4, 0.5, 7.5)


def test_faults() -> None:
    path = saved("time,tag,value\n0,a,1\n,a,2\n")
    with pytest.raises(InputError, match="Add --detector"):
        schema_of(path, value="value", time="time")
    with pytest.raises(InputError, match=r"line 3.*every reading needs one"):
        schema_of(path, **SAID)
