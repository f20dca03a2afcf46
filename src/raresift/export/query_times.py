"""DuckDB's expression for the times of a file, found from one time that raresift has read."""

import itertools
import re
import zoneinfo
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from raresift.export.sql_text import literal
from raresift.io.columns import ReadOptions
from raresift.rows.clock import instant

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d(:?\d\d)?)?)?")
_FRACTION = r"(:\d\d)[.,]\d+"
_DAY_FIRST, _MONTH_FIRST = (
    [mark.join((*order, year)) for mark in "/.-" for year in ("%Y", "%y")]
    for order in (("%d", "%m"), ("%m", "%d"))
)
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d/%b/%Y", "%d-%b-%Y", "%d %b %Y", "%b %d, %Y")
_MORE_DATES = ("%b %d %Y", "%a, %d %b %Y", "%b %d", "%m/%d", "%m-%d")
_CLOCKS = ("%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H%M%S", "%H.%M.%S")


def time_sql(text: str, example: tuple[str, int], first: int, options: ReadOptions) -> str | None:
    """From the SQL for a time's `text` to that for the time in UTC. None if no form gives the `example`.

    `first` is the file's earliest time, which tells the year where the lines do not.
    """
    written, read = example[0].strip(), instant(example[1])
    if re.fullmatch(r"-?[\d.]+", written) and written.count(".") < 2:
        for unit in (1, 10**3, 10**6, 10**9):
            if abs(float(written) / unit - read.timestamp()) < 0.001:
                seconds = f"TRY_CAST({text} AS DOUBLE)" + f" / {unit}" * (unit > 1)
                return f"to_timestamp({seconds}) AT TIME ZONE 'UTC'"
    for clock, parsed in _readings(text, written, instant(first), options):
        zone, in_utc = _zone(options.timezone)
        if (parsed if parsed.tzinfo else parsed.replace(tzinfo=zone)) == read.replace(microsecond=0):
            return f"{clock} AT TIME ZONE 'UTC'" if parsed.tzinfo else clock + in_utc
    return None


def _readings(
    text: str, written: str, first: datetime, options: ReadOptions
) -> Iterator[tuple[str, datetime]]:
    """Each way to read a time, and what it makes of the written one, in whole seconds."""
    whole = re.sub(_FRACTION, r"\1", written)
    if _ISO.fullmatch(written):
        parsed = datetime.fromisoformat(whole)
        yield f"TRY_CAST({text} AS TIMESTAMP{'TZ' * bool(parsed.tzinfo)})", parsed
    text = f"regexp_replace({text}, {literal(_FRACTION)}, '\\1')"
    for pattern in _patterns(options.date_format or "", written):
        has_year = "%y" in pattern.lower()
        for year in [""] if has_year else [f"{first.year} ", f"{first.year + 1} "]:
            try:
                parsed = datetime.strptime(year + whole, "%Y " * bool(year) + pattern)
            except ValueError:
                continue
            if has_year:
                yield f"try_strptime({text}, {literal(pattern)})", parsed
                continue
            this, following = (
                f"try_strptime('{each} ' || {text}, {literal('%Y ' + pattern)})"
                for each in (first.year, first.year + 1)
            )
            start = f"DATE '{first - timedelta(days=2):%Y-%m-%d}'"
            yield f"(CASE WHEN {this} >= {start} THEN {this} ELSE {following} END)", parsed


def _patterns(stated: str, written: str) -> Iterator[str]:
    if stated:
        ordered = _MONTH_FIRST if 0 <= stated.find("%m") < stated.find("%d") else _DAY_FIRST
    elif re.match(r"0?(\d+)[-/.]0?\1[-/.]", written):
        # 03/03 proves no order, but with points the day is first.
        ordered = [pattern for pattern in _DAY_FIRST if "." in pattern]
    else:
        ordered = [*_DAY_FIRST, *_MONTH_FIRST]
    dates = (*_DATES, *ordered, *_MORE_DATES)
    yield from ("%a %b %d %H:%M:%S %Y", "%Y%m%d%H%M%S")
    yield from map("".join, itertools.product(dates, " T:-", _CLOCKS, ("", " %z", "%z", " UTC", " GMT")))
    yield from dates


def _zone(name: str | None) -> tuple[tzinfo, str]:
    """Also what turns its clock's time into UTC."""
    if not name or name == "UTC":
        return UTC, ""
    if offset := re.fullmatch(r"(?:UTC|GMT)? ?([-+])(\d\d?):?(\d\d)?", name):
        minutes = (int(offset[2]) * 60 + int(offset[3] or 0)) * (1 if offset[1] == "+" else -1)
        return timezone(timedelta(minutes=minutes)), f" - to_minutes({minutes})"
    return zoneinfo.ZoneInfo(name), f" AT TIME ZONE {literal(name)} AT TIME ZONE 'UTC'"
