"""Times as logs and spreadsheets write them, to instants in UTC."""

import re
import time
import zoneinfo
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import polars as pl

from raresift.errors import InputError
from raresift.io.columns import ReadOptions
from raresift.io.table import Cells
from raresift.io.values.numerals import MISSING_WORDS
from raresift.io.values.partial_times import in_full, with_year, without_zone_names
from raresift.io.values.texts import as_text, to_names
from raresift.messages import notice, quoted

INSTANT = pl.Datetime("us", "UTC")
DAY_NUMBERS = (30_000, 60_000)  # as spreadsheets count the years 1982 to 2064

_ORDERS = ("%d-%m", "%m-%d")
_WALL_CLOCK = pl.Datetime("us")

_ISO_FORMATS = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f%#z")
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
_OFFSET_IN_NAME = re.compile(r"\b(?:GMT|UTC) ?([-+][01]?\d(:?[0-5]\d)?)\b")
_PERFORMANCE_MONITOR = re.compile(r"\(PDH-[CT]SV [\d.]+\).*\((-?\d{1,3})\)$")
_JSON_DATE = r"^/Date\((-?\d+)([-+]\d{4})?\)/$"  # .NET's, in Unix milliseconds
_DISORDER = 60  # seconds by which the lines of a log may be out of order
_TEN_YEARS = 3.2e8  # seconds
_YEAR_10000 = 253_402_300_800
_EXCEL_DAYS_TO_1970 = 25_569


def to_times(cells: Cells, options: ReadOptions) -> pl.Series:
    """Convert a column to instants. A time without an offset is in `options.timezone`, or else UTC."""
    if isinstance(dtype := cells.values.dtype, pl.Datetime) and dtype.time_zone:
        return cells.values.dt.convert_time_zone("UTC").cast(INSTANT)
    options = _as_named(cells.name, options)
    instants, wall_clock = cells.once(options, lambda: _read(cells, options))
    return instants if wall_clock is None else instants.fill_null(_in_zone(cells, wall_clock, options))


def are_days(cells: Cells) -> pl.Series:
    """Which of these times are a date alone. A workbook holds one as its midnight."""
    text = as_text(cells.values)
    if all(origin.is_workbook for origin in cells.table.origins):
        text = text.str.strip_suffix(" 00:00:00")
    return text.str.contains(r"^[^:]*[0-9a-zA-Z][-/. ][^:]*[-/. ][0-9]+\s*$|^\s*[0-9]{8}\s*$")


def first_moments(days: pl.Series, zone: str | None) -> pl.Series:
    """Of some dates, in microseconds. Where the clocks skip midnight, a day begins at one."""
    midnights = days.cast(pl.Datetime("us"))
    if (minutes := _fixed_offset(zone or "UTC")) is not None:
        return midnights.cast(pl.Int64) - minutes * 60_000_000
    at_midnight, at_one = (_both_ways(midnights + timedelta(hours=hour), zone)[0] for hour in (0, 1))
    return at_midnight.fill_null(at_one).cast(pl.Int64)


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
    dated |= text.str.contains(rf"{_JSON_DATE}|^\d\d/\d\d-\d\d:\d\d:")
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


def check_timezone(name: str | None) -> None:
    if name is not None and _fixed_offset(name) is None:
        try:
            zoneinfo.ZoneInfo(name)
            pl.Series(dtype=_WALL_CLOCK).dt.replace_time_zone(name)
        except (KeyError, ValueError, OSError, pl.exceptions.PolarsError):
            raise InputError(
                f"--timezone {quoted(name)} is unknown. Give a name such as Europe/Berlin, or an offset "
                "such as +01:00."
            ) from None


def _read(cells: Cells, options: ReadOptions) -> tuple[pl.Series, pl.Series | None]:
    """Give the instants, and for the rows that state no offset the time on the clock."""
    if cells.values.dtype in (pl.Datetime, pl.Date, pl.Null):
        return _empty(len(cells.values), INSTANT), cells.values.cast(_WALL_CLOCK)
    text, date_format = as_text(cells.values), options.date_format
    stated = None if date_format in (None, "excel", "%s") else date_format
    numbers = text.cast(pl.Float64, strict=False)
    if not stated and numbers.null_count() == text.null_count() and numbers.is_finite().all():
        return _from_numbers(cells, text, date_format)
    text = text.str.strip_chars()
    text = text.set(text.str.to_lowercase().is_in([*MISSING_WORDS, "nat"]).fill_null(False), None)
    if text.str.starts_with("/Date(").any():
        moments = (
            text.str.extract(_JSON_DATE).cast(pl.Int64, strict=False).clip(-(10**13), _YEAR_10000 * 1_000 - 1)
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
    instants, wall_clock = _empty(len(text), INSTANT), _empty(len(text), _WALL_CLOCK)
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
        more_instants, more_wall_clock = _from_numbers(cells, left.str.replace(",", "."), date_format)
    else:
        more_instants, more_wall_clock = _from_spellings(cells, left, stated)
    if more_wall_clock is not None:
        wall_clock = wall_clock.fill_null(more_wall_clock)
    return instants.fill_null(more_instants), wall_clock


def _empty(length: int, dtype: pl.DataType) -> pl.Series:
    return pl.repeat(None, length, dtype=dtype, eager=True).alias("")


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


def _from_numbers(
    cells: Cells, text: pl.Series, date_format: str | None
) -> tuple[pl.Series, pl.Series | None]:
    numbers = text.cast(pl.Float64)
    none = _empty(len(text), INSTANT)
    size = numbers.abs()
    cells.refuse(size >= 9e18, "is too large to be a time. Mend or empty the cell.")
    if date_format == "excel" and (size < 1e6).all():
        return none, (((numbers - _EXCEL_DAYS_TO_1970) * 86_400e3).round().cast(pl.Int64) * 1000).cast(
            _WALL_CLOCK
        )
    if date_format != "%s":
        for scale, pattern in ((1e6, "%Y%m%d"), (1e12, "%Y%m%d%H%M%S")):
            if _all_between(cells, numbers, 19 * scale, 21 * scale):
                compact = text.str.to_datetime(pattern, time_unit="us", strict=False)
                if compact.null_count() == text.null_count():
                    return none, compact
        if _all_between(cells, numbers, *DAY_NUMBERS):
            cells.refuse(
                numbers != numbers.floor(),
                "could be a spreadsheet's day number or seconds. "
                "Pass --date-format excel or --date-format %s.",
            )
            row = numbers.is_not_null().arg_true()[0]
            cells.notice(
                row,
                f"read {quoted(text[row])} as a step number, and others likewise. "
                "If it is a spreadsheet's day number, pass --date-format excel.",
            )
    return _from_unix(cells, text, numbers), None


def _from_unix(cells: Cells, text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The size of a column's usual number gives its unit. A cell has another only if it then fits in."""
    if not numbers.count():
        return _empty(len(numbers), INSTANT)

    def per_second(size: pl.Expr) -> pl.Expr:
        return (
            pl.when(size < 1e11)
            .then(1.0)
            .when(size < 1e14)
            .then(1e3)
            .when(size < 1e17)
            .then(1e6)
            .otherwise(1e9)
        )

    number, whole, unit = pl.col("number"), pl.col("whole"), pl.col("unit")
    filled = numbers.filter(numbers != 0)
    usual = pl.lit(cells.first("number", lambda: filled.quantile(0.5, "lower")) if len(filled) else 0.0)
    own, common = per_second(number.abs()), per_second(usual.abs())
    fits = (number / own - usual / common).abs() < _TEN_YEARS
    frame = pl.DataFrame({"number": numbers, "whole": numbers.cast(pl.Int64)})
    frame = frame.with_columns(unit=pl.when(fits).then(own).otherwise(common))
    seconds = frame.select(number / unit).to_series()
    cells.refuse(seconds >= _YEAR_10000, "is too large for a time like the others. Mend or empty the cell.")
    cells.refuse(seconds < -3e10, "is too far back to be a time. Mend or empty the cell.")
    if (numbers.abs() >= 2**53).any():
        frame = frame.with_columns(whole=text.cast(pl.Int64, strict=False).fill_null(frame["whole"]))
    microseconds = (
        pl.when(unit < 1e6)
        .then((number * (1e6 / unit)).round().cast(pl.Int64, strict=False))
        .when(unit == 1e6)
        .then(whole)
        .otherwise(whole // 1000)
    )
    return frame.select(microseconds).to_series().alias("").cast(INSTANT)


def _all_between(cells: Cells, numbers: pl.Series, low: float, high: float) -> bool:
    def answer(parts: Iterator[Cells]) -> bool:
        columns = (
            as_text(part.values).str.replace(",", ".").cast(pl.Float64, strict=False) for part in parts
        )
        return all(column.is_between(low, high).all() for column in columns)

    return numbers.count() > 0 and numbers.is_between(low, high).all() and cells.of_whole((low, high), answer)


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


def _from_spellings(cells: Cells, text: pl.Series, stated: str | None) -> tuple[pl.Series, pl.Series]:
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
    local = pl.when(number("hour") <= 24).then(pl.col("date").cast(_WALL_CLOCK) + clock)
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


def _fixed_offset(zone: str) -> int | None:
    """Minutes east of UTC, for a zone given as +01:00."""
    match = re.fullmatch(r"(?:UTC|GMT)?(?:([-+])([01]?\d):?([0-5]\d)?)?", zone, re.I)
    if match is None:
        return None
    return (-1 if match[1] == "-" else 1) * (int(match[2] or 0) * 60 + int(match[3] or 0))


def _in_zone(cells: Cells, wall_clock: pl.Series, options: ReadOptions) -> pl.Series:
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
        hours = cells.of_whole(options, lambda parts: _repeated_hours(parts, options))
        rows = twice.arg_true()
        mine = hours.filter(pl.col("row") >= cells.table.start).head(len(rows))
        unsettled, second = (twice.clone().scatter(rows, mine[name]) for name in ("unsettled", "second"))
        problem = f"happened twice in {zone}, and the order of the rows does not say which."
        if not cells.table.is_text_log:
            cells.refuse(unsettled, f"{problem} {fix}")
        elif unsettled.any():  # A watch sees only a few lines at a time, and must not lose the hour.
            second = (late.dt.epoch("s") <= time.time() + _DISORDER).zip_with(unsettled, second)
            taken = f"{cells.name_one(unsettled)} {problem} The later is taken, if it has passed."
            cells.first("twice", lambda: notice(taken))
        early = late.zip_with(second, early)
    return early.dt.convert_time_zone("UTC")


def _both_ways(wall_clock: pl.Series, zone: str | None) -> tuple[pl.Series, pl.Series]:
    return (
        wall_clock.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null"),
        wall_clock.dt.replace_time_zone(zone, ambiguous="latest", non_existent="null"),
    )


def _repeated_hours(parts: Iterator[Cells], options: ReadOptions) -> pl.DataFrame:
    """The rows of hours that happened twice. Rows in time order settle them: the clock steps back once."""
    found, before, in_order = [], None, True
    for part in parts:
        if (clock := _read(part, options)[1]) is None or not clock.count():
            continue
        early, late = _both_ways(clock, options.timezone)
        rows = pl.DataFrame({"clock": clock, "twice": early != late})
        rows = rows.with_row_index("row", part.table.start).drop_nulls()
        # A text log is in the order of writing, though senders lag and rotated files come newest first.
        step = pl.col("clock").shift(fill_value=before) - pl.col("clock")
        is_log = part.table.is_text_log
        is_back = step.dt.total_seconds().is_between(_DISORDER, 3_600) if is_log else step > timedelta(0)
        rows = rows.with_columns(back=is_back)
        in_order = in_order and (is_log or not (rows["back"] & ~rows["twice"]).any())
        found.append(rows.filter("twice"))
        before = rows["clock"].last()
    night, back = pl.col("clock").dt.date(), pl.col("back").fill_null(False)
    return pl.concat(found).select(
        "row", second=back.cum_sum().over(night) > 0, unsettled=(back.sum().over(night) != 1) | (not in_order)
    )
