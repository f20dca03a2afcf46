from datetime import date, datetime
from typing import Any

import polars as pl
import pytest

from raresift.errors import InputError
from raresift.io.columns import ReadOptions
from tables.support import loaded, saved, schema_of, to_score, utc


def times(*cells: object, **options: Any) -> list[datetime | None]:
    frame = pl.DataFrame({"t": cells, "x": [1] * len(cells)})
    return loaded(frame, ReadOptions(**options), time="t")["t"].to_list()


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-25T14:05:00Z", "2026-03-25 14:05", "2026-03-25T15:05:00.000+0100", "2026/03/25 14:05:00"),
        *("2026-03-25 09:05:00 -05:00", "2026-03-25 14:05:00 UTC", "2026-03-25 14:05:00,000"),
        *("25/03/2026 14:05", "3/25/2026 2:05 PM", "3/25/26 14:05", "25.03.2026 14:05:00", "25-Mar-26 14:05"),
        *("March 25, 2026 2:05 pm", "Mar 25, 2026 @ 14:05:00.000", "Wed, 25 Mar 2026 14:05:00 GMT"),
        *("25/Mar/2026:19:35:00 +0530", "20260325T140500Z", "20260325140500", " 1774447500 "),
        *(1774447500, 1774447500.0, 1774447500000, "1774447500000000", 1774447500000000000),
        datetime(2026, 3, 25, 14, 5),
    ],
)
def test_spellings_of_one_instant(cell: object) -> None:
    assert times(cell) == [utc("2026-03-25 14:05")]
    with pytest.raises(InputError, match=r"row 2.*every row needs one"):
        times(cell, None)


def test_dates_steps_and_midnight() -> None:
    assert times(date(2026, 3, 25)) == times("2026-03-25") == times(20260325) == [utc("2026-03-25")]
    assert times(0, 1) == [utc("1970-01-01 00:00:00"), utc("1970-01-01 00:00:01")]
    assert times("3/25/2026 12:30 AM") == [utc("2026-03-25 00:30")]


def test_day_and_month_must_be_settled() -> None:
    with pytest.raises(InputError, match=r"row 1, column 't': '03/04/2026'.*--date-format"):
        times("03/04/2026", "05/04/2026")
    assert times("03/04/2026", "13/04/2026")[0] == utc("2026-04-03")
    assert times("03/04/2026", "04/13/2026")[0] == utc("2026-03-04")
    assert times("03/04/2026 10:00", date_format="%m/%d/%Y") == [utc("2026-03-04 10:00")]
    with pytest.raises(InputError, match=r"row 3.*'04/15/2026'"):
        times("13/04/2026", "14/04/2026", "04/15/2026")


def test_the_order_of_day_and_month_is_remembered() -> None:
    schema = schema_of(saved("time,x\n25/03/2026 10:00,1\n"))
    assert to_score(saved("time,x\n03/04/2026 10:00,1\n"), schema)["time"][0] == utc("2026-04-03 10:00")
    assert to_score(saved("time,x\n1774447500,1\n"), schema)["time"][0] == utc("2026-03-25 14:05")


def test_a_guessed_time_that_is_ambiguous_stays_context(caplog: pytest.LogCaptureFixture) -> None:
    assert loaded(saved("day,x\n03/04/2026,1\n"))["day"][0] == "03/04/2026"
    assert "--date-format" in caplog.text


def test_stated_formats() -> None:
    assert times("2026_084 14h05", date_format="%Y_%j %Hh%M") == [utc("2026-03-25 14:05")]
    assert times(46106.5, date_format="excel") == [utc("2026-03-25 12:00")]
    with pytest.raises(InputError, match="--date-format excel"):
        times(46106.5)
    with pytest.raises(InputError, match="--date-format"):
        times("2026_084", date_format="%Q")


@pytest.mark.parametrize("cell", ["soon", "2026-02-30", "2026-03-25 25:00", "2026-03-25 14:05 CEST", "1e30"])
def test_what_is_no_time_is_refused(cell: str) -> None:
    with pytest.raises(InputError, match="row 2, column 't'"):
        times("2026-03-25 14:05:00", cell)


def test_offsets_beat_the_time_zone() -> None:
    cells = ("2026-10-25T02:30:00+01:00", "2026-10-25T02:30:00+02:00", "2026-07-01 12:00:00")
    expected = [utc("2026-10-25 01:30"), utc("2026-10-25 00:30"), utc("2026-07-01 10:00")]
    assert times(*cells, timezone="Europe/Berlin") == expected
    assert times("2026-07-01 12:00", timezone="-03:30") == [utc("2026-07-01 15:30")]
    with pytest.raises(InputError, match="--timezone"):
        times("2026-07-01", timezone="Mars/Olympus")


def test_the_night_the_clocks_change() -> None:
    night = [f"2026-10-25 {clock}" for clock in ("01:50", "02:10", "02:50", "02:10", "03:10")]
    instants = ["2026-10-24 23:50", *(f"2026-10-25 {c}" for c in ("00:10", "00:50", "01:10", "02:10"))]
    assert times(*night, timezone="Europe/Berlin") == list(map(utc, instants))
    with pytest.raises(InputError, match=r"row 2.*happened twice"):
        times(*night[:2], timezone="Europe/Berlin")
    with pytest.raises(InputError, match="never happened"):
        times("2026-03-29 02:30", timezone="Europe/Berlin")
