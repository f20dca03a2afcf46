"""Dates and times of day in the many ways that people write them, and the order of day and month."""

import re
from collections.abc import Iterator

import polars as pl

from raresift.io.table import Cells
from raresift.io.values.texts import as_text, to_names
from raresift.io.values.time_zones import WALL_CLOCK

JSON_DATE = r"^/Date\((-?\d+)([-+]\d{4})?\)/$"  # .NET's, in Unix milliseconds
_ORDERS = ("%d-%m", "%m-%d")
_PARTS = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?<date>.*?)"
    r"(?:(?:[T ,:_@]|at )+(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9]|60)(?:[.,](?<fraction>[0-9]+))?)? ?(?:(?<half>[ap])\.?m\.?)? ?"
    r"(?<utc>Z|UTC|GMT)?(?:(?<sign>[-+])(?<hours>[01]?[0-9]):?(?<minutes>[0-5][0-9])?)?)?$"
)
_DOTTED_CLOCK = r"^(\d{4}-\d\d-\d\d|.{5,}\d,?[T _])-?(\d\d?)\.([0-5]\d)\.([0-5]\d)(\D|$)"
_RESPELLINGS = (
    (_DOTTED_CLOCK, "${1} ${2}:${3}:${4}${5}"),
    (r"^(\d\d)(\d\d)(\d\d) (\d\d:?\d\d)", "20${1}${2}${3} ${4}"),
    (r"^(\d{4})(\d\d)(\d\d)([T ])", "${1}-${2}-${3}${4}"),
    (r"^(.*[-/.]\d+[T ]\d\d)(\d\d)(\d\d)(\D|$)", "${1}:${2}:${3}${4}"),
    (r"^(\d+[-/.]\w+[-/.]\d+ \d\d)(\d\d)$", "${1}:${2}"),
    (r"^(.*\d) (\d\d?:\d\d:[\d.]+(?: UTC| GMT)?) (\d{4})( UTC| GMT)?$", "${1} ${3} ${2}${4}"),  # C's
)
_DAY_AND_MONTH = r"^[0-9]{1,2}-[0-9]{1,2}-([0-9]{2}|[0-9]{4})$"
_PLAIN_DATES = {
    r"^\d{4}-\d\d?-\d\d?$": "%Y-%m-%d",
    r"^\d\d?-[A-Za-z]+-\d{4}$": "%d-%B-%Y",
    r"^\d\d?-[A-Za-z]+-\d\d$": "%d-%B-%y",
    r"^[A-Za-z]+-\d\d?-\d{4}$": "%B-%d-%Y",
}
_NO_CLOCK = (
    r"(?:[ T_]|/\d{4}:|/\d\d-)"
    r"(?:(?:2[5-9]|[3-9]\d):\d\d:\d\d|\d\d?:[6-9]\d:\d\d|\d\d?:\d\d:(?:6[1-9]|[7-9]\d))(?:\D|$)"
)


def from_spellings(cells: Cells, text: pl.Series, stated: str | None) -> tuple[pl.Series, pl.Series]:
    parts = _parts(text)
    written, orders = parts["date"], list(_ORDERS)
    order = re.match(r"%-?([dm]).%-?[dm].%[yY]", stated or "")
    if not order and any(_readable(written)):
        order = re.match("%(.)", cells.of_whole("order", _first_proof) or "")
    if order:
        orders = [_ORDERS[order[1] == "m"]]
    elif text.str.contains(r"^\d\d?\.\d\d?\.\d{4}").sum() == text.count():
        orders = ["%d-%m"]  # Nobody writes the month first with dots.
    dates = _in_order(written, orders[0])
    cells.refuse(
        dates != _in_order(written, orders[-1]),
        "could have the day or the month first, and no row settles it. "
        "Pass --date-format '%d/%m/%Y' or --date-format '%m/%d/%Y'.",
    )
    for shape, pattern in _PLAIN_DATES.items():
        dates = dates.fill_null(_dates(written, shape, pattern))

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + (half == "p") * 12)
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    clock = pl.duration(hours=hour, minutes=number("minute"), seconds=number("second"), microseconds=fraction)
    offset = pl.duration(
        minutes=(number("hours") * 60 + number("minutes")) * (1 - 2 * (pl.col("sign") == "-"))
    )
    zoned = pl.col("utc").is_not_null() | pl.col("sign").is_not_null()
    local = pl.when(number("hour") <= 24).then(pl.col("date").cast(WALL_CLOCK) + clock)
    times = parts.with_columns(date=dates).select(
        instant=pl.when(zoned)
        .then(local - offset.fill_null(pl.duration(minutes=0)))
        .dt.replace_time_zone("UTC"),
        wall_clock=pl.when(~zoned).then(local),
    )
    expected = f"does not fit --date-format {stated!r}" if stated else "is not a time that raresift can read"
    cells.refuse(
        text.is_not_null() & times["instant"].is_null() & times["wall_clock"].is_null(),
        f"{expected}. Mend the cell, or describe the column with --date-format, as in '%d/%m/%Y %H:%M'.",
    )
    if not re.search("%-?[HIT]", stated or "") and not parts["half"].count():
        _refuse_half_days(cells, times["wall_clock"])
    return times["instant"].alias(""), times["wall_clock"].alias("")


def count_orders(values: pl.Series) -> tuple[int, int]:
    """How many different dates can be read with the day first, and with the month first."""
    if values.dtype != pl.String or not values.str.contains(r"(?i)^[\sa-z,]*\d\d?[-/. ]\d").any():
        return 0, 0
    # With one clock for all, few texts are left to parse.
    days = to_names(values).str.replace(r"\d?\d:\d\d(:\d\d([.,]\d+)?)?", "00:00:00").unique()
    return _readable(_parts(days)["date"])


def settled_format(day_first: int, month_first: int) -> str | None:
    """The order of day and month, if the counts prove it."""
    return None if day_first == month_first else "%d/%m/%Y" if day_first > month_first else "%m/%d/%Y"


def looks_like_times(text: pl.Series) -> pl.Series:
    """Which values are written like a date or a time of day, whether or not they can be read?"""
    parts = _parts(text.str.strip_chars())
    dated = parts["date"].str.contains("|".join([_DAY_AND_MONTH, *_PLAIN_DATES]))
    dated &= ~text.str.contains(r"^\d\d?\.\d\.\d\d$")  # a version number
    named = parts["date"].str.contains("[A-Za-z]")
    dated &= ~named | parts["date"].str.contains("(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
    clock = r"^([^:]{0,24}[ T])?\d\d?:\d\d:\d\d([.,]\d+)?( ?[A-Z]{1,4})?( \d{4})?$|^\d\d?:\d\d( ?[AP]M)?$"
    dated |= text.str.contains(rf"{JSON_DATE}|^\d\d/\d\d-\d\d:\d\d:")
    return dated.fill_null(False) | text.str.contains(clock)


def impossible_times(text: pl.Series) -> list[str]:
    """Those that no option could make readable.

    >>> impossible_times(pl.Series(["Feb 29 23:59:60", "Feb 30 01:02:03", "13/01/26 01:02:03", "soon"]))
    ['Feb 30 01:02:03']
    """
    distinct = text.drop_nulls().unique()
    days = distinct.str.replace(r"(^|\D)\d\d?:\d\d:\d\d([.,]\d+)?", "${1}00:00:00")
    dated = (few := days.unique()).str.replace(r"^(\d\d)/(\d\d)-", "${1}/${2}/2000 ")  # a leap year
    written = _parts(dated.str.replace(r"^([A-Za-z]{3} +\d\d?) (00:00:00)$", "${1} 2000 ${2}"))["date"]
    readings = [_dates(written, shape, pattern) for shape, pattern in _PLAIN_DATES.items()]
    readings += [*(_in_order(written, order) for order in _ORDERS), _dates(written, r"^\d\d-", "%y-%m-%d")]
    is_read = pl.select(pl.any_horizontal(dates.is_not_null() for dates in readings)).to_series()
    no_days = few.filter(looks_like_times(written) & ~is_read)
    return distinct.filter(days.is_in(no_days.to_list()) | distinct.str.contains(_NO_CLOCK)).to_list()


def _parts(text: pl.Series) -> pl.DataFrame:
    text = text.str.replace_all(r"\s+", " ")
    for shape, plain in _RESPELLINGS:
        text = text.str.replace(shape, plain)
    date = pl.col("date").str.replace(r"(\d)(st|nd|rd|th)\b", "${1}").str.replace_all("[-/., ]+", "-")
    return text.str.extract_groups(_PARTS).struct.unnest().with_columns(date)


def _dates(text: pl.Series, shape: str, pattern: str) -> pl.Series:
    fitting = text.set(~text.str.contains(shape).fill_null(False), None)
    return fitting.str.to_date(pattern, strict=False)


def _in_order(text: pl.Series, order: str) -> pl.Series:
    long = _dates(text, r"^\d\d?-\d\d?-\d{4}$", order + "-%Y")
    return long.fill_null(_dates(text, r"^\d\d?-\d\d?-\d\d$", order + "-%y"))


def _readable(dates: pl.Series) -> tuple[int, int]:
    dates = dates.unique()
    return _in_order(dates, _ORDERS[0]).count(), _in_order(dates, _ORDERS[1]).count()


def _first_proof(parts: Iterator[Cells]) -> str | None:
    return next(filter(None, (settled_format(*count_orders(part.values)) for part in parts)), None)


def _refuse_half_days(cells: Cells, clock: pl.Series) -> None:
    """A morning that runs on to 12 and starts again at 1 is on a 12-hour clock."""
    hours = clock.dt.hour()
    if not hours.count() or not hours.is_between(1, 12).all() or hours.drop_nulls()[0] == 1:
        return
    back = (clock.dt.date() == clock.dt.date().shift()) & (hours.shift() == 12) & (hours == 1)

    def has_no_others(parts: Iterator[Cells]) -> bool:
        return not any(as_text(part.values).str.contains(r"[ T](00?|1[3-9]|2\d):").any() for part in parts)

    if back.any() and cells.of_whole("half days", has_no_others):
        cells.refuse(
            back,
            "follows 12 o'clock, and no hour is above 12: this is a 12-hour clock with no AM or PM. Export "
            "the times with 24 hours, or take them as they are with a --date-format that has %H.",
        )
