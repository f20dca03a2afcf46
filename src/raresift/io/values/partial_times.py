"""Times that name their zone in letters, or lack the year or the minutes."""

import re
import time
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from itertools import pairwise

import polars as pl

from raresift.io.columns import YearHint
from raresift.io.skips import OldYear
from raresift.io.table import Cells
from raresift.io.values.texts import as_text
from raresift.messages import quoted

# Hours east of UTC. Names that several zones share, such as CST, IST and BST, are left out.
_ZONES = {
    **{
        "UTC": 0,
        "GMT": 0,
        "WET": 0,
        "WEST": 1,
        "CET": 1,
        "CEST": 2,
        "MEZ": 1,
        "MESZ": 2,
        "EET": 2,
        "EEST": 3,
    },
    **{"MSK": 3, "SAST": 2, "SGT": 8, "HKT": 8, "AWST": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11},
    **{"NZST": 12, "NZDT": 13, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}
_ZONE_NAME = r"(:\d\d(?:[.,]\d+)?(?: ?[AP]M)?) ([A-Z]{3,5})( \d{4})?$"
_MONTH, _YEAR, _LEAP_DAY = 31, 366, 60  # in days
_SLACK = 2  # days. They allow for a log's zone, and for days being counted as in a leap year
_EPOCH, _DAY = date(1970, 1, 1).toordinal(), 86_400
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# Snort's and syslog's, each with its pattern.
_YEARLESS = {
    r"^\d\d/\d\d-\d\d:\d\d:\d\d(\.\d+)?$": "%m/%d-%H:%M:%S%.f",
    rf"(?i)^({_MONTHS}) +\d\d? \d\d:\d\d:\d\d(\.\d+)?$": "%b %d %H:%M:%S%.f",
}


def without_zone_names(
    cells: Cells, text: pl.Series, pattern: str | None, has_zone: bool
) -> tuple[pl.Series, str | None, pl.Series | None]:
    """Also gives the hours east of UTC that the names stand for. `has_zone` says that the user gave one."""
    if "%Z" not in (pattern or "") and not re.search(_ZONE_NAME, _first(text)):
        return text, pattern, None
    names = text.str.extract(_ZONE_NAME, 2)
    hours = names.replace_strict(_ZONES, default=None, return_dtype=pl.Float64)
    if not has_zone:
        cells.refuse(
            names.is_not_null() & hours.is_null(),
            "names a zone that could be one of several. Say which, as in --timezone America/Chicago.",
        )
    return text.str.replace(_ZONE_NAME, "${1}${3}"), pattern and re.sub(" ?%Z", "", pattern), hours


def with_year(
    cells: Cells, text: pl.Series, pattern: str | None, year: int | YearHint | None
) -> tuple[pl.Series, str | None]:
    """`year` is that of the first line. A date over a month before the oldest is in the next year."""
    is_log = cells.table.is_text_log
    # Syslog's senders write times in different ways, even into one file.
    is_bare = text.is_not_null()
    if is_log and not pattern:
        is_bare &= text.str.contains("|".join(_YEARLESS))
    if not (first := _first(text.filter(is_bare))):
        return text, pattern
    if pattern and re.search("%-?[dej]", pattern) and not re.search("%[YyGgFDsc+]", pattern):
        bare = pattern
    elif not (bare := next((p for shape, p in _YEARLESS.items() if re.match(shape, first)), "")):
        return text, pattern
    given = year or YearHint()
    if isinstance(given, YearHint) and not given.is_live and not is_log:
        cells.refuse(text.is_not_null(), "has no year. Give that of the first line with --year.")
        return text, pattern
    try:
        days = _days(text, bare)
    except pl.exceptions.PolarsError:
        return text, pattern  # It is refused when it is used.
    now, start = time.gmtime(time.time()), cells.first("day", lambda: next(iter(days.drop_nulls()), 0))
    if isinstance(given, YearHint) and (
        own := cells.first("year", partial(_year_of_project, cells, bare, start, given.periods))
    ):
        given, told = own, f"has no year, so it is taken to be of {own}, like the project's rows."
        told += " --year gives the first line's."
        cells.notice(is_bare.arg_true()[0], f"{quoted(first)} {told}", OldYear(own))
    if isinstance(given, YearHint) and is_log:
        soon = time.gmtime(time.time() + _SLACK * _DAY)  # A log tells of the past.
        years = soon.tm_year - (days > soon.tm_yday).fill_null(False).cast(pl.Int32)
        told = "has no year, so times are taken to be in the last 12 months. --year gives the first line's."
        cells.notice(is_bare.arg_true()[0], f"{quoted(first)} {told}")
    elif isinstance(given, YearHint):
        years = now.tm_year - ((days - now.tm_yday) / 366).round().fill_null(0).cast(pl.Int32)
    else:
        if is_log and (cells.table.whole.files if cells.table.whole else len(cells.table.origins)) > 1:
            start += cells.of_whole("older files", partial(_back_to_oldest, bare, start))
        is_next, is_last = days < start - _MONTH, days >= start + _YEAR
        years = (is_next.cast(pl.Int32) - is_last.cast(pl.Int32)).fill_null(0) + given
    is_lacking = (days == _LEAP_DAY) & (years % 4 != 0)
    cells.refuse(is_lacking, "is in a leap year. Give the year of the first line with --year.")
    return (years.cast(pl.String) + " " + text).zip_with(is_bare, text), "%Y " + bare


def _year_of_project(cells: Cells, bare: str, day: int, periods: Sequence[tuple[int, int]]) -> int | None:
    """The latest year that puts this `day` within a month of the project's rows.

    None where the clock is the better guide: the log may go on from the project after a pause, or ends today.
    """
    if not periods:
        return None
    today, spans = int(time.time()) // _DAY, [[end // 10**6 // _DAY for end in each] for each in periods]
    now = time.gmtime(time.time())
    dates = {date(y, 1, 1).toordinal() - _EPOCH + day - 1: y for y in range(now.tm_year + 1, 1899, -1)}
    by_clock, *earlier = (at for at in dates if at <= today + _SLACK)

    def is_near(at: int) -> bool:
        return any(first - _MONTH <= at <= last + _MONTH for first, last in spans)

    if is_near(by_clock) or 0 <= by_clock - max(last for _, last in spans) < _YEAR / 2:
        return None
    if (found := next(filter(is_near, earlier), None)) is None:
        return None
    days = cells.of_whole("days", partial(_all_days, bare))
    ahead = [n for each in days if (n := (each - now.tm_yday + _SLACK) % _YEAR) < _MONTH]
    return None if ahead and max(ahead) <= 2 * _SLACK else dates[found]


def _all_days(bare: str, parts: Iterator[Cells]) -> set[int]:
    return {day for part in parts for day in _days(as_text(part.values), bare).drop_nulls().unique()}


def _days(text: pl.Series, bare: str) -> pl.Series:
    """Counted as in a leap year."""
    dated, full = in_full("2000 " + text, "%Y " + bare)
    return dated.str.to_datetime(full, strict=False).dt.ordinal_day().cast(pl.Int32)


def _back_to_oldest(bare: str, first: int, parts: Iterator[Cells]) -> int:
    """The days from the first line back to the oldest, as 0 or less. Rotated logs are listed newest first.

    Other files are older if they lead up to the first with no pause of over a month.
    """
    back = sorted((first - day) % _YEAR for day in _all_days(bare, parts))
    pauses = (near for near, far in pairwise([*back, _YEAR]) if far - near > _MONTH)
    return -next(pauses, 0)


def in_full(text: pl.Series, pattern: str) -> tuple[pl.Series, str]:
    """Both as Polars needs them: it wants minutes with an hour."""
    pattern = pattern.replace(".%f", "%.f")
    if re.search("%-?[HI]", pattern) and not re.search("%-?M", pattern):
        return text + " 00", pattern + " %M"
    return text, pattern


def _first(text: pl.Series) -> str:
    return str(text.first(ignore_nulls=True) or "")
