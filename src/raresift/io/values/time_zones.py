"""From the time on a clock to the instant, also in the hours that a zone skips or repeats."""

import re
import time
import zoneinfo
from collections.abc import Callable, Iterator
from datetime import timedelta

import polars as pl

from raresift.errors import InputError
from raresift.io.columns import ReadOptions
from raresift.io.table import Cells
from raresift.messages import notice, quoted

INSTANT = pl.Datetime("us", "UTC")
WALL_CLOCK = pl.Datetime("us")
_DISORDER = 60  # seconds by which the lines of a log may be out of order

ClockOf = Callable[[Cells], pl.Series | None]


def check_timezone(name: str | None) -> None:
    if name is not None and _fixed_offset(name) is None:
        try:
            zoneinfo.ZoneInfo(name)
            pl.Series(dtype=WALL_CLOCK).dt.replace_time_zone(name)
        except (KeyError, ValueError, OSError, pl.exceptions.PolarsError):
            raise InputError(
                f"--timezone {quoted(name)} is unknown. Give a name such as Europe/Berlin, or an offset "
                "such as +01:00."
            ) from None


def first_moments(days: pl.Series, zone: str | None) -> pl.Series:
    """Of some dates, in microseconds. Where the clocks skip midnight, a day begins at one."""
    midnights = days.cast(WALL_CLOCK)
    if (minutes := _fixed_offset(zone or "UTC")) is not None:
        return midnights.cast(pl.Int64) - minutes * 60_000_000
    at_midnight, at_one = (_both_ways(midnights + timedelta(hours=hour), zone)[0] for hour in (0, 1))
    return at_midnight.fill_null(at_one).cast(pl.Int64)


def in_zone(cells: Cells, wall_clock: pl.Series, options: ReadOptions, clock_of: ClockOf) -> pl.Series:
    """`clock_of` reads the column's other parts, whose order settles an hour that happened twice."""
    zone = options.timezone
    check_timezone(zone)
    minutes = _fixed_offset(zone or "UTC")
    if minutes is not None:
        return (wall_clock.cast(pl.Int64) - minutes * 60_000_000).cast(INSTANT)
    early, late = _both_ways(wall_clock, zone)
    fix = "Write the times with their UTC offsets, or pass a fixed offset such as --timezone +01:00."
    cells.refuse(
        early.is_null() & wall_clock.is_not_null(), f"never happened in {zone}: the clocks skipped it. {fix}"
    )
    twice = (early != late).fill_null(False)
    if twice.any():
        hours = cells.of_whole(options, lambda parts: _repeated_hours(parts, zone, clock_of))
        rows = twice.arg_true()
        mine = hours.filter(pl.col("row") >= cells.table.start).head(len(rows))
        unsettled, second = (twice.clone().scatter(rows, mine[name]) for name in ("unsettled", "second"))
        problem = f"happened twice in {zone}, and the order of the rows does not say which."
        if not cells.table.is_as_written:
            cells.refuse(unsettled, f"{problem} {fix}")
        elif unsettled.any():  # A watch sees only a few lines at a time, and must not lose the hour.
            second = (late.dt.epoch("s") <= time.time() + _DISORDER).zip_with(unsettled, second)
            taken = f"{cells.name_one(unsettled)} {problem} The later is taken, if it has passed."
            cells.first("twice", lambda: notice(taken))
        early = late.zip_with(second, early)
    return early.dt.convert_time_zone("UTC")


def _fixed_offset(zone: str) -> int | None:
    """Minutes east of UTC, for a zone given as +01:00."""
    match = re.fullmatch(r"(?:UTC|GMT)?(?:([-+])([01]?\d):?([0-5]\d)?)?", zone, re.I)
    if match is None:
        return None
    return (-1 if match[1] == "-" else 1) * (int(match[2] or 0) * 60 + int(match[3] or 0))


def _both_ways(wall_clock: pl.Series, zone: str | None) -> tuple[pl.Series, pl.Series]:
    return (
        wall_clock.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null"),
        wall_clock.dt.replace_time_zone(zone, ambiguous="latest", non_existent="null"),
    )


def _repeated_hours(parts: Iterator[Cells], zone: str | None, clock_of: ClockOf) -> pl.DataFrame:
    """The rows of hours that happened twice. Rows in time order settle them: the clock steps back once."""
    found, before, in_order = [], None, True
    for part in parts:
        if (clock := clock_of(part)) is None or not clock.count():
            continue
        early, late = _both_ways(clock, zone)
        rows = pl.DataFrame({"clock": clock, "twice": early != late})
        rows = rows.with_row_index("row", part.table.start).drop_nulls()
        # A log is in the order of writing, though senders lag and rotated files come newest first.
        step = pl.col("clock").shift(fill_value=before) - pl.col("clock")
        is_log = part.table.is_as_written
        is_back = step.dt.total_seconds().is_between(_DISORDER, 3_600) if is_log else step > timedelta(0)
        rows = rows.with_columns(back=is_back)
        in_order = in_order and (is_log or not (rows["back"] & ~rows["twice"]).any())
        found.append(rows.filter("twice"))
        before = rows["clock"].last()
    night, back = pl.col("clock").dt.date(), pl.col("back").fill_null(False)
    return pl.concat(found).select(
        "row", second=back.cum_sum().over(night) > 0, unsettled=(back.sum().over(night) != 1) | (not in_order)
    )
