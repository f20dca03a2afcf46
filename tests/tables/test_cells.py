"""Words, units, codes and blanks among values, and times that leave something out."""

from typing import Any

import polars as pl
import pytest

from raresift.errors import InputError
from raresift.io.columns import ReadOptions
from tables.support import loaded, saved, schema_of, taken_in, to_score, utc, windows_of
from tables.test_times import times


def column(*cells: object, name: str = "x") -> pl.DataFrame:
    return pl.DataFrame({name: [None if cell is None else str(cell) for cell in cells], "other": 1})


@pytest.mark.parametrize("cells", [4, 10**6])
def test_units_are_those_of_the_first_cell_for_good(cells: int) -> None:
    schema, frames = taken_in(column("950 ms", "1.2 s", "2min", None, "7"), cells=cells)
    assert pl.concat(frames)["x"].to_list() == [950, 1200, 120_000, None, 7]
    assert to_score(column("3 s"), schema)["x"].to_list() == [3000]
    with pytest.raises(InputError, match=r"row 3.*'4 kW' cannot be converted to s"):
        taken_in(column("1 s", "2 s", "4 kW"), cells=cells)
    assert pl.concat(taken_in(column("1,5 Nm3/h", "2 Nm3/h", "7 Nm3/h"), cells=cells)[1])[0, "x"] == 1.5


@pytest.mark.parametrize(
    "cells", [("4A", "12B", "7A"), ("200 OK", "302 Found", "403 Forbidden"), ("4G", "5G")]
)
def test_codes_with_letters_have_no_unit(cells: tuple[str, ...]) -> None:
    assert loaded(column(*cells * 3))["x"].to_list() == list(cells * 3)


@pytest.mark.parametrize("cells", [3_000, 10**6])
def test_words_among_readings(cells: int, caplog: pytest.LogCaptureFixture) -> None:
    readings = [n / 8 for n in range(1, 1_200)]
    schema, frames = taken_in(column(*readings, *["Wartung"] * 3_000, "Comm Fail"), cells=cells)
    assert pl.concat(frames)["x"].to_list() == [*readings, *[None] * 3_001]
    assert "'Wartung' in 'x' (first at row 1200)" in caplog.text
    assert to_score(column("Wartung", "Bad", 2), schema)["x"].to_list() == [None, None, 2]
    with pytest.raises(InputError, match=r"row 1202.*'1O\.5' is not a number.*--missing"):
        taken_in(column(*readings, "Wartung", "Wartung", "1O.5"), cells=cells)


def test_an_outage_from_the_start() -> None:
    assert (
        schema_of(column(*["Shutdown"] * 5_000, *(n / 8 for n in range(1, 99)))).find("x").role == "measure"
    )


def test_further_words_for_no_value() -> None:
    path = saved("x,kind\n1.5,a\n-9999.0,KA\nkaputt,b\n2,a\n")
    options = ReadOptions(missing=("-9999", "ka")).updated(missing="kaputt")
    assert loaded(path, options).rows() == [(1.5, "a"), (None, None), (None, "b"), (2, "a")]
    assert loaded(pl.DataFrame({"x": [-9999, 3]}), options)["x"].to_list() == [None, 3]


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("dst_port", [80, 443] * 5, "category"),
        ("bad_port", [0, 0, 0, 2] * 5, "count"),
        ("Web server 400 error code.", [1, 2] * 5, "count"),
        ("bytes_per_port", [80, 443] * 5, "count"),
        ("src_port", [n * 7 for n in range(1, 3_000)] * 2, "count"),
        ("user_id", [n * 7 for n in range(1, 3_000)] * 2, "context"),
        ("status", [200, 404, "timeout"] * 3, "category"),
        ("errorCode", [None] * 9 + [403], "category"),
        ("alarm", [None] * 9 + ["true"], "category"),
        ("lab result", [None] * 9 + [1.5, 2.5], "measure"),
        ("remark", [None] * 9 + ["The pump was changed on that day"], "context"),
    ],
)
def test_codes_and_blanks(name: str, cells: list[Any], role: str) -> None:
    assert schema_of(column(*cells, name=name)).find(name).role == role


def test_a_no_break_space_makes_no_second_kind() -> None:
    path = saved("time,rule\n0,Port sweep\n1,Port\u00a0sweep\n")
    assert windows_of(path, detector="rule", time="time")["Port sweep"].to_list() == [2]


def test_a_column_has_one_unit_of_time() -> None:
    assert [t and t.year for t in times(1773738000, 253402300799, 1773738060000, 1773738001)] == [
        2026,
        9999,
        2026,
        2026,
    ]


def test_the_year_runs_on_and_is_not_kept() -> None:
    assert times("Dec 31 23:59:00", "Jan  1 00:01:00", year=2025) == [
        utc("2025-12-31 23:59"),
        utc("2026-01-01 00:01"),
    ]
    assert times("17.03. 09h", date_format="%d.%m. %Hh", year=2026) == [utc("2026-03-17 09:00")]
    path = saved("t,x\nDec 31 23:59:00,1\n")
    with pytest.raises(InputError, match="--year"):
        to_score(path, schema_of(path, ReadOptions(year=2025), time="t"))


def test_a_zone_name_that_several_zones_share() -> None:
    with pytest.raises(InputError, match="--timezone"):
        times("2026-03-17 09:00:00 IST")
    assert times("2026-03-17 14:30:00 IST", timezone="Asia/Kolkata") == [utc("2026-03-17 09:00")]
    assert times("Tue Mar 17 10:00:00 CET 2026") == [utc("2026-03-17 09:00")]


@pytest.mark.parametrize(
    ("date", "clock"),
    [
        ("17.03.2026", "9:00"),
        (20260317, 90000),
        ("3/17/2026", "9:00 AM"),
        ("2026-03-17", "0900"),
        ("2026-03-17", 9),
    ],
)
def test_a_date_and_a_clock(date: object, clock: object) -> None:
    frame = pl.DataFrame({"d": [date], "c": [clock], "x": 1})
    assert loaded(frame, time="d,c")["d+c"][0] == utc("2026-03-17 09:00")


def test_a_duration_beside_a_date_is_no_clock() -> None:
    path = saved("Date,Duration,x\n2026-03-17,00:05:00,1\n")
    assert schema_of(path, time="Date").time == "Date"
    path = saved("Date,Time,x\n2026-03-17,00:05:00,1\n")
    assert (schema_of(path).time, schema_of(path, context="Time").time) == ("Date+Time", "Date")
