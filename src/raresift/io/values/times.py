"""Times as logs and spreadsheets write them, to instants in UTC."""

import re
from dataclasses import replace

import polars as pl

from raresift.errors import InputError
from raresift.io.columns import ReadOptions
from raresift.io.table import Cells
from raresift.io.values.numerals import MISSING_WORDS
from raresift.io.values.numeric_times import YEAR_10000, from_numbers, no_times
from raresift.io.values.partial_times import in_full, with_year, without_zone_names
from raresift.io.values.texts import as_text
from raresift.io.values.time_zones import INSTANT, WALL_CLOCK, in_zone
from raresift.io.values.written_times import JSON_DATE, from_spellings
from raresift.messages import quoted

_ISO_FORMATS = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f%#z")
_OFFSET_IN_NAME = re.compile(r"\b(?:GMT|UTC) ?([-+][01]?\d(:?[0-5]\d)?)\b")
_PERFORMANCE_MONITOR = re.compile(r"\(PDH-[CT]SV [\d.]+\).*\((-?\d{1,3})\)$")


def to_times(cells: Cells, options: ReadOptions) -> pl.Series:
    """Convert a column to instants. A time without an offset is in `options.timezone`, or else UTC."""
    if isinstance(dtype := cells.values.dtype, pl.Datetime) and dtype.time_zone:
        return cells.values.dt.convert_time_zone("UTC").cast(INSTANT)
    options = _as_named(cells.name, options)
    instants, wall_clock = cells.once(options, lambda: _read(cells, options))
    if wall_clock is None:
        return instants
    return instants.fill_null(in_zone(cells, wall_clock, options, lambda part: _read(part, options)[1]))


def are_days(cells: Cells) -> pl.Series:
    """Which of these times are a date alone. A workbook holds one as its midnight."""
    text = as_text(cells.values)
    if all(origin.is_workbook for origin in cells.table.origins):
        text = text.str.strip_suffix(" 00:00:00")
    return text.str.contains(r"^[^:]*[0-9a-zA-Z][-/. ][^:]*[-/. ][0-9]+\s*$|^\s*[0-9]{8}\s*$")


def _as_named(name: str, options: ReadOptions) -> ReadOptions:
    """A header may say how its times are written. The user's options come first."""
    if monitor := _PERFORMANCE_MONITOR.match(name):  # It writes the month first, and minutes west of UTC.
        hours, minutes = divmod(abs(west := int(monitor[1])), 60)
        zone = f"{'-' if west > 0 else '+'}{hours:02}:{minutes:02}"
        return replace(
            options, timezone=options.timezone or zone, date_format=options.date_format or "%m/%d/%Y"
        )
    offset = _OFFSET_IN_NAME.search(name)
    return replace(options, timezone=offset[1]) if offset and not options.timezone else options


def _read(cells: Cells, options: ReadOptions) -> tuple[pl.Series, pl.Series | None]:
    """Give the instants, and for the rows that state no offset the time on the clock."""
    if cells.values.dtype in (pl.Datetime, pl.Date, pl.Null):
        return no_times(len(cells.values), INSTANT), cells.values.cast(WALL_CLOCK)
    text, date_format = as_text(cells.values), options.date_format
    stated = None if date_format in (None, "excel", "%s") else date_format
    numbers = text.cast(pl.Float64, strict=False)
    if not stated and numbers.null_count() == text.null_count() and numbers.is_finite().all():
        return from_numbers(cells, text, date_format)
    text = text.str.strip_chars()
    text = text.set(text.str.to_lowercase().is_in([*MISSING_WORDS, "nat"]).fill_null(False), None)
    if text.str.starts_with("/Date(").any():
        moments = (
            text.str.extract(JSON_DATE).cast(pl.Int64, strict=False).clip(-(10**13), YEAR_10000 * 1_000 - 1)
        )
        text = as_text((moments * 1_000).cast(INSTANT)).fill_null(text)
    text, pattern = with_year(cells, text, stated, options.year)
    text, pattern, hours = without_zone_names(cells, text, pattern, options.timezone is not None)
    instants, wall_clock = _from_text(cells, text, pattern, date_format)
    if hours is None:
        return instants, wall_clock
    zoned = (wall_clock.cast(pl.Int64) - (hours * 3.6e9).cast(pl.Int64)).cast(INSTANT)
    return instants.fill_null(zoned), wall_clock.set(hours.is_not_null(), None)


def _from_text(
    cells: Cells, text: pl.Series, stated: str | None, date_format: str | None
) -> tuple[pl.Series, pl.Series]:
    instants, wall_clock = no_times(len(text), INSTANT), no_times(len(text), WALL_CLOCK)
    left = text
    for pattern in ([stated] if stated else []) + list(_ISO_FORMATS):
        if left.count() and (pattern == stated or _parsed(left.drop_nulls().head(1), pattern).count()):
            parsed = _parsed(left, pattern)
            if parsed.dtype == INSTANT:
                instants = instants.fill_null(parsed)
            else:
                wall_clock = wall_clock.fill_null(parsed)
            left = left.set(parsed.is_not_null(), None)
    if not left.count():
        return instants, wall_clock
    if left.str.contains(r"^-?[0-9]+([.,][0-9]+)?$").sum() > text.count() / 2:
        bad = ~left.str.contains(r"^-?[0-9]+([.,][0-9]+)?$")
        cells.refuse(bad, "is not a time like the numbers in the other rows. Mend or empty the cell.")
        more_instants, more_wall_clock = from_numbers(cells, left.str.replace(",", "."), date_format)
    else:
        more_instants, more_wall_clock = from_spellings(cells, left, stated)
    if more_wall_clock is not None:
        wall_clock = wall_clock.fill_null(more_wall_clock)
    return instants.fill_null(more_instants), wall_clock


def _parsed(text: pl.Series, pattern: str) -> pl.Series:
    text, full = in_full(text, pattern)
    try:
        parsed = text.str.to_datetime(full, time_unit="us", strict=False)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"--date-format {quoted(pattern)} cannot be used ({str(error).splitlines()[0]}). "
            "Write it like '%d/%m/%Y %H:%M'."
        ) from None
    return parsed.set((parsed.dt.year() < 1000).fill_null(False), None)  # %Y also takes 26, as the year 26
