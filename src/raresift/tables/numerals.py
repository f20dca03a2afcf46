"""Numbers as people and spreadsheets write them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from raresift.messages import notice, plural, quoted, some
from raresift.tables.table import Cells, Table
from raresift.tables.texts import as_text

MISSING_WORDS = (
    *(
        "",
        "-",
        "--",
        "\u2013",
        "\u2014",
        "?",
        ".",
        "na",
        "n/a",
        "n.a.",
        "nan",
        "-nan",
        "null",
        "none",
        "<na>",
    ),
    *("\\n", "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
FLAG_WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0"}

_GAP = "[ '\u00a0\u202f\u2009\u2019]"
_NEGATIVE_ZERO = np.array(-0.0).view(np.int64)
_CURRENCY = r"\s*\p{Sc}\s*"


def _grammar(decimal: str, thousands: str) -> str:
    western = rf"[1-9][0-9]{{0,2}}(({thousands}|{_GAP})[0-9]{{3}})+"
    indian = rf"[1-9][0-9]?({thousands}[0-9]{{2}})+{thousands}[0-9]{{3}}"
    return rf"^[-+]?(([0-9]+|{western}|{indian})({decimal}[0-9]*)?|{decimal}[0-9]+)(e[-+]?[0-9]+)?$"


_GRAMMARS = {".": _grammar(r"\.", ","), ",": _grammar(",", r"\.")}


@dataclass(frozen=True)
class Spelled:
    """A text column read both ways: with a decimal point and with a decimal comma."""

    by_mark: dict[str, pl.Series]
    missing: pl.Series
    rewritten: pl.Series  # had a currency or percent sign

    @classmethod
    def of(cls, text: pl.Series) -> "Spelled":
        distinct = text.unique()
        words = distinct.str.strip_chars().str.to_lowercase()
        bare = words.replace(FLAG_WORDS).str.replace("\u2212", "-", literal=True).str.replace(_CURRENCY, "")
        percent = bare.str.ends_with("%")
        bare = bare.str.replace(r"\s*%$", "").str.replace(r"^\((.*)\)$", "-${1}").str.strip_prefix("'")
        bare = bare.str.replace(r"^([0-9.,]+)-$", "-${1}")
        readings = {}
        for mark, thousands in ((".", r"\,"), (",", r"\.")):
            digits = bare.str.replace_all(f"{thousands}|{_GAP}", "").str.replace(",", ".", literal=True)
            digits = (digits + "e-2").zip_with(percent.fill_null(False), digits)
            numbers = digits.cast(pl.Float64, strict=False).set(~bare.str.contains(_GRAMMARS[mark]), None)
            infinite = words.str.contains("^[-+]?(inf|infinity|\u221e)$").fill_null(False)
            readings[mark] = numbers.set(infinite, float("inf"))
        facts = pl.DataFrame(
            {
                "text": distinct,
                **readings,
                "missing": words.is_in(MISSING_WORDS).fill_null(True),
                "rewritten": words.str.contains(r"\p{Sc}|%"),
            }
        )
        rows = text.alias("text").to_frame().join(facts, on="text", nulls_equal=True, maintain_order="left")
        return cls({mark: rows[mark] for mark in ".,"}, rows["missing"], rows["rewritten"])

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some value proves, by being a number only that way."""
        point, comma = self.by_mark["."].is_not_null(), self.by_mark[","].is_not_null()
        return {mark for mark, proof in ((".", point & ~comma), (",", comma & ~point)) if proof.any()}

    @property
    def either(self) -> pl.Series:
        """Good enough to choose a role by."""
        first, second = (",", ".") if self.marks == {","} else (".", ",")
        return self.by_mark[first].fill_null(self.by_mark[second])


def cast_plainly(table: Table, names: Sequence[str]) -> dict[str, pl.Series]:
    """Convert at full speed the columns that are typed as numbers, or hold only plain numbers and gaps."""
    given = {name: table.cells(name).values for name in names}
    by_type: dict[pl.DataType, list[str]] = {}
    for name, values in given.items():
        by_type.setdefault(values.dtype, []).append(name)
    numbers = {name: given[name] for name in by_type.pop(pl.Float64(), [])}
    for dtype, alike in by_type.items():
        if (cast := _cast(pl.all(), dtype)) is not None:
            numbers.update(zip(alike, _numbered(given[name] for name in alike).select(cast), strict=True))
    return {name: cast for name, cast in numbers.items() if cast.null_count() == given[name].null_count()}


def _numbered(columns: Iterable[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame([values.alias(str(at)) for at, values in enumerate(columns)])


def _cast(column: pl.Expr, dtype: pl.DataType) -> pl.Expr | None:
    if dtype == pl.Float32:
        return column.cast(pl.String).cast(pl.Float64)  # 0.1 stays 0.1, as it would in a CSV file
    if dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if dtype.is_numeric() or dtype in (pl.String, pl.Boolean, pl.Null):
        return column.cast(pl.Float64, strict=False)
    return None


def to_numbers(table: Table, names: Sequence[str], decimal: str | None) -> dict[str, pl.Series]:
    """Convert columns to Float64, with null for what is missing."""
    numbers = cast_plainly(table, names)
    spelled = {name: Spelled.of(as_text(table.cells(name).values)) for name in names if name not in numbers}
    marks = set().union(*(column.marks for column in spelled.values()))
    doubt = table.decimal_point != "certain" and (
        "," in (*marks, decimal) or table.decimal_point == "doubtful"
    )
    if spelled or doubt:
        for name in [name for name in numbers if table.frame.get_column(name).dtype == pl.String]:
            dotted = table.cells(name).values.filter(table.cells(name).values.str.contains(".", literal=True))
            if not dotted.str.contains(r"^[-+]?[1-9]\d{0,2}\.\d{3}$").all():
                marks.add(".")
            elif len(dotted) and doubt:
                spelled[name] = Spelled.of(table.cells(name).values)
    for name, column in spelled.items():
        numbers[name] = _settled(table.cells(name), column, marks, decimal)
    return _finite(table, {name: numbers[name] for name in names})


def _settled(cells: Cells, column: Spelled, table_marks: set[str], decimal: str | None) -> pl.Series:
    point, comma = column.by_mark["."], column.by_mark[","]
    cells.refuse(
        point.is_null() & comma.is_null() & ~column.missing,
        f"is not a number. Mend or empty the cell, or pass --role {cells.name}=category or --context "
        f"{cells.name} if the column is not meant to hold numbers.",
    )
    unsure = point != comma
    if column.marks:
        mark = (
            decimal if decimal in column.marks else max(".,", key=lambda mark: column.by_mark[mark].count())
        )
    elif decimal:
        mark = decimal
    elif len(table_marks) == 1:
        (mark,) = table_marks
    else:
        mark = "."
        if cells.table.decimal_point != "doubtful" and "," not in table_marks:
            unsure &= point.abs() > comma.abs()
        cells.refuse(
            unsure, "could be a decimal or a number in the thousands. Pass --decimal . or --decimal ,"
        )
    assert mark is not None
    numbers = column.by_mark[mark]
    cells.refuse(
        numbers.is_null() & ~column.missing,
        f"does not use the decimal mark {mark!r} as other rows do. Write the whole column one way.",
    )
    grouped = (numbers.abs() > column.by_mark["," if mark == "." else "."].abs()).fill_null(False)
    if len(rows := (grouped | column.rewritten).arg_true()):
        notice(
            f"{cells.table.where(rows[0])}, column {quoted(cells.name)}: "
            f"read {quoted(cells.values[rows[0]])} as {numbers[rows[0]]:.15g}, and others likewise."
        )
    return numbers.alias("")


def _finite(table: Table, numbers: dict[str, pl.Series]) -> dict[str, pl.Series]:
    """Refuse infinities, turn NaN into null and -0.0 into 0.0, and count the gaps."""
    gaps = {}
    for name, values in numbers.items():
        if _needs_cleaning(values):
            table.cells(name).refuse(
                values.is_infinite(), "is infinite. Put a large number in its place, or empty the cell."
            )
            values = numbers[name] = values.fill_nan(None).set((values == 0).fill_null(False), 0.0)
        given = table.frame.get_column(name)
        if count := values.null_count() - (0 if given.dtype == pl.String else given.null_count()):
            gaps[name] = count
    if gaps:
        listed = some(f"{count:,} in {quoted(name)}" for name, count in gaps.items())
        notice(f"{table.name}: {plural(sum(gaps.values()), 'missing value')}: {listed}.")
    return numbers


def _needs_cleaning(values: pl.Series) -> bool:
    array = values.drop_nulls().to_numpy()
    return not np.isfinite(array).all() or bool((array.view(np.int64) == _NEGATIVE_ZERO).any())


def sums_to_last(text: pl.Series) -> bool:
    """Is the last value the sum of the others, give or take their rounding?"""
    for numbers in Spelled.of(text).by_mark.values():
        total, above = numbers[-1], numbers[:-1]
        if total is not None and abs(total - above.sum()) <= 0.005 * abs(total) + 1e-9:
            return True
    return False
