"""A time that is written in two columns: a date and a time of day."""

import re
from collections.abc import Collection

import polars as pl

from raresift.errors import InputError
from raresift.io.columns import DerivedColumn, find_name, fold
from raresift.io.names import names_a_clock, names_a_duration, words_of
from raresift.io.table import Table
from raresift.io.values.texts import to_names
from raresift.messages import notice, quoted

_MIDNIGHT = r"[ T]00:00:00(\.0+)?$"  # as a workbook writes a date
_DAY = r"\d{1,4}[-/.](\d\d?|[A-Za-z]{3})[-/.]\d{2,4}|\d{4}-\d\d?-\d|[A-Za-z]{3,9} \d\d?,? \d{4}"
_DATE = rf"^({_DAY})($|{_MIDNIGHT})"
_CLOCK = r"^\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AaPp][Mm])?( ?[A-Z]{1,4}| ?[-+]\d\d:?\d\d)?$"
_DOTTED_CLOCK = r"^([01]?\d|2[0-3])\.[0-5]\d\.[0-5]\d([.,]\d+)?( ?[AaPp][Mm])?$"  # or else a date
_PACKED_DATE = r"^((19|20)?\d\d(0[1-9]|1[0-2])\d\d)$"
_PACKED_CLOCK = r"^\d{1,6}$"
_TIMESTAMP = r"\d{4}.{0,12}\d:\d\d|^\d\d?/\d\d?/\d\d \d"


def clock_apart(
    top: Table, time: str | None, taken: Collection[str], date_format: str | None
) -> DerivedColumn | None:
    """The two columns that `--time` names or implies, if any. `taken` are folded names with other roles."""
    names = top.frame.columns
    if time and "," in time and fold(time) not in map(fold, names):
        date, clock = (find_name(name, names, top.name) for name in time.split(",", 1))
    elif pair := _pair(top, time, taken):
        date, clock = pair
        notice(f"Read {quoted(date)} and {quoted(clock)} as one time, as --time {date},{clock} would.")
    else:
        return None
    dates, clocks = (to_names(top.cells(name).values).drop_nulls() for name in (date, clock))
    if not date_format and len(dates) and dates.str.contains(r"^\d{6}$").all():
        fix = "If the day is first, pass --date-format '%d%m%y %H%M%S'."
        if dates.str.head(2).n_unique() > dates.str.tail(2).n_unique():
            raise InputError(f"{top.name}: {quoted(date)} does not seem to start with the year. {fix}")
        notice(f"Read {quoted(dates[0])} as year, month and day. {fix}")
    longest = max(map(len, clocks), default=6)
    return DerivedColumn(f"{date}+{clock}", (date, clock), clock_digits=min(longest + longest % 2, 6))


def joined(date: pl.Series, clock: pl.Series, digits: int) -> pl.Series:
    """A clock without colons may have lost its leading zeros, or be an hour alone."""
    is_packed = clock.str.contains(_PACKED_CLOCK).fill_null(False)
    clock = (clock.str.zfill(digits) + ("00" if digits == 2 else "")).zip_with(is_packed, clock)
    return date.str.replace(_MIDNIGHT, "") + " " + clock.str.replace(r"^1899-12-3\d[ T]", "")


def _pair(top: Table, time: str | None, taken: Collection[str]) -> tuple[str, str] | None:
    names = top.frame.columns
    firsts = dict(zip(names, top.frame.row(0), strict=True)) if top.frame.height else {}

    def written(shape: str, among: Collection[str]) -> list[str]:
        matches = re.compile(shape).search
        fitting = (n for n in among if matches(str(firsts[n]).strip()) and fold(n) not in taken)
        return [name for name in fitting if to_names(top.cells(name).values).str.contains(shape).all()]

    packed = written(_PACKED_DATE, [name for name in firsts if "date" in name.lower()])
    dates = written(_DATE, firsts) + [name for name in packed if "date" in words_of(name)]
    if not dates or (not time and set(written(_TIMESTAMP, firsts)).difference(dates)):
        return None
    named = [name for name in firsts if names_a_clock(name)]
    digits = [name for name in written(_PACKED_CLOCK, named) if _are_packed_clocks(top.cells(name).values)]
    pairs = [
        (abs(apart - 0.5), date, clock)
        for date in dates
        for clock in written(_CLOCK, firsts) + written(_DOTTED_CLOCK, named) + digits
        for apart in [names.index(clock) - names.index(date)]
        if clock != date and (clock in named or (apart == 1 and not names_a_duration(clock)))
        if not time or fold(time) in (fold(date), fold(clock))
    ]
    return min(pairs, key=lambda pair: pair[0])[1:] if pairs else None


def _are_packed_clocks(values: pl.Series) -> bool:
    text = to_names(values)
    is_valid = text.str.zfill(6).str.contains(r"^([01]\d|2[0-3])[0-5]\d[0-5]\d$").all()
    return is_valid and (text.str.len_chars() >= 5).any()
