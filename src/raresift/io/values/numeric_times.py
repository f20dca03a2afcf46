"""Times written as numbers: Unix time in any unit, a spreadsheet's days, or digits such as 20260325."""

from collections.abc import Iterator

import polars as pl

from raresift.io.table import Cells
from raresift.io.values.texts import as_text
from raresift.io.values.time_zones import INSTANT, WALL_CLOCK
from raresift.messages import quoted

DAY_NUMBERS = (30_000, 60_000)  # as spreadsheets count the years 1982 to 2064
_TEN_YEARS = 3.2e8  # seconds
YEAR_10000 = 253_402_300_800
_EXCEL_DAYS_TO_1970 = 25_569


def from_numbers(
    cells: Cells, text: pl.Series, date_format: str | None
) -> tuple[pl.Series, pl.Series | None]:
    numbers = text.cast(pl.Float64)
    none = no_times(len(text), INSTANT)
    size = numbers.abs()
    cells.refuse(size >= 9e18, "is too large to be a time. Mend or empty the cell.")
    if date_format == "excel" and (size < 1e6).all():
        return none, (((numbers - _EXCEL_DAYS_TO_1970) * 86_400e3).round().cast(pl.Int64) * 1000).cast(
            WALL_CLOCK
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


def no_times(length: int, dtype: pl.DataType) -> pl.Series:
    return pl.repeat(None, length, dtype=dtype, eager=True).alias("")


def _from_unix(cells: Cells, text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The size of a column's usual number gives its unit. A cell has another only if it then fits in."""
    if not numbers.count():
        return no_times(len(numbers), INSTANT)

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
    cells.refuse(seconds >= YEAR_10000, "is too large for a time like the others. Mend or empty the cell.")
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
