"""Numbers as people and spreadsheets write them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from raresift.io.columns import Column
from raresift.io.table import Cells, Table
from raresift.io.values.remarks import NumberNotices
from raresift.io.values.texts import as_text
from raresift.io.values.units import UNITS, in_terms_of
from raresift.messages import quoted

MISSING_WORDS = (
    *("", "-", "--", "\u2013", "\u2014", "?", "."),
    *("na", "n/a", "n.a.", "nan", "-nan", "null", "none", "<na>"),
    *("\\n", "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
FLAG_WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
MOST_WORDS = 12  # different ones, in a column of numbers

_GAP = "[ '\u00a0\u202f\u2009\u2019]"
_NEGATIVE_ZERO = np.array(-0.0).view(np.int64)
EITHER_WAY = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
_STATUS = re.compile(
    r"(?i)\D*\b(bad|time(d )?out|fail(ed|ure)?|err(or)?|fault|offline|shut(down)?|invalid|unavailable|unknown"
    r"|uncertain|undefined|missing|no ?(data|sample|result|value)|not connect(ed)?|pt created|scan off"
    r"|out of serv(ice)?|(over|under) ?range|calibrat(ing|ion)|configure)\b\D*"
)
_WITH_UNIT = r"^(?<number>.*?[\d.,])(?<gap>\s*)(?<unit>[^\d\s.,)%]\S{0,11})$"
_CURRENCY = r"\s*\p{Sc}\s*"


def _grammar(decimal: str, thousands: str) -> str:
    western = rf"[1-9][0-9]{{0,2}}(({thousands}|{_GAP})[0-9]{{3}})+"
    indian = rf"[1-9][0-9]?({thousands}[0-9]{{2}})+{thousands}[0-9]{{3}}"
    return rf"^[-+]?(([0-9]+|{western}|{indian})({decimal}[0-9]*)?|{decimal}[0-9]+)(e[-+]?[0-9]+)?$"


_GRAMMARS = {".": _grammar(r"\.", ","), ",": _grammar(",", r"\.")}


@dataclass(frozen=True)
class ParsedNumbers:
    """A text column read both ways: with a decimal point and with a decimal comma."""

    by_mark: dict[str, pl.Series]
    missing: pl.Series
    rewritten: pl.Series  # had a currency or percent sign
    units: pl.Series

    @classmethod
    def of(cls, text: pl.Series, own_unit: str = "") -> "ParsedNumbers":
        """`own_unit` is taken for a unit although `UNITS` lacks it."""
        distinct = text.unique()
        words, units = _without_units(distinct.str.strip_chars(), own_unit)
        words = words.str.to_lowercase()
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
            readings[mark] = numbers.set(infinite, math.inf).set(
                infinite & words.str.starts_with("-"), -math.inf
            )
        facts = pl.DataFrame(
            {
                "text": distinct,
                **readings,
                "missing": words.is_in(MISSING_WORDS).fill_null(True),
                "rewritten": words.str.contains(r"\p{Sc}|%"),
                "units": units,
            }
        )
        rows = text.alias("text").to_frame().join(facts, on="text", nulls_equal=True, maintain_order="left")
        return cls({mark: rows[mark] for mark in ".,"}, rows["missing"], rows["rewritten"], rows["units"])

    @property
    def proofs(self) -> dict[str, pl.Series]:
        """The decimal marks that some values prove, by being numbers only that way, and which values."""
        point, comma = self.by_mark["."].is_not_null(), self.by_mark[","].is_not_null()
        return {mark: proof for mark, proof in ((".", point & ~comma), (",", comma & ~point)) if proof.any()}

    @property
    def unsure(self) -> pl.Series:
        return self.by_mark["."] != self.by_mark[","]

    @property
    def words(self) -> pl.Series:
        return self.by_mark["."].is_null() & self.by_mark[","].is_null() & ~self.missing

    @property
    def either(self) -> pl.Series:
        """Good enough to choose a role by."""
        first, second = (",", ".") if self.proofs.keys() == {","} else (".", ",")
        return self.by_mark[first].fill_null(self.by_mark[second])


def spelled(cells: Cells, unit: str = "") -> ParsedNumbers:
    unit = "" if unit in UNITS else unit
    return cells.once(("spelled", unit), lambda: ParsedNumbers.of(as_text(cells.values), unit))


def is_status(word: str) -> bool:
    """Is it what a historian or a logger writes in place of a reading?"""
    return len(word) <= 40 and bool(_STATUS.fullmatch(word))


def suffixes(words: pl.Series) -> frozenset[str]:
    """Up to two of the words that follow a number and a space. An empty one stands for any other text."""
    if not re.match(r"\s*[-+]?[\d.,]+ ", words[0]):
        return frozenset([""])
    found = words.unique().str.extract(r"^\s*[-+]?[\d.,]*\d ([^\d\s.,)%]\S{0,11})\s*$").fill_null("")
    return frozenset(found.unique().sort().head(2))


def _without_units(text: pl.Series, own: str) -> tuple[pl.Series, pl.Series]:
    if not text.str.contains(r"\d\s*[^\d\s.,)%eE-]").any() and not own:
        return text, pl.repeat(None, len(text), dtype=pl.String, eager=True)
    number, gap, unit = text.str.extract_groups(_WITH_UNIT).struct.unnest()
    # 4A and 12B are seats or codes.
    is_clear = (gap != "") | ~unit.str.contains("^[ABJLNgl]$") | number.str.contains("[.,]")
    is_unit = (unit.is_in([*UNITS, own]) & is_clear).fill_null(False)
    return number.zip_with(is_unit, text), unit.set(~is_unit, None)


def plain_marks(text: pl.Series) -> dict[str, pl.Series]:
    """Like `ParsedNumbers.proofs`, as far as the first proof, for text that holds only plain numbers."""
    # Polars compiles a pattern at each call, which takes longer than this look at the top.
    for at, cell in enumerate(text.head(32).to_list()):
        if cell and "." in cell and not re.match(EITHER_WAY, cell):
            return {".": pl.Series([False] * at + [True])}
    proof = text.str.contains(".", literal=True) & ~text.str.contains(EITHER_WAY)
    return {".": proof} if proof.any() else {}


def not_a_number(name: str) -> str:
    return (
        f"is not a number. Mend the cell, or name it with --missing. Pass --role {name}=category or "
        f"--context {name} if the column is not meant to hold numbers."
    )


def other_unit(own: str, name: str) -> str:
    return (
        f"cannot be converted to {own}, the column's unit. Export one unit, or pass --role {name}=category."
    )


def other_mark(mark: str) -> str:
    return f"does not use the decimal mark {mark!r} as other rows do. Write the whole column one way."


def cast_plainly(table: Table, names: Sequence[str]) -> dict[str, pl.Series]:
    """Convert at full speed the columns that are typed as numbers, or hold only plain numbers and gaps."""
    known: dict[str, pl.Series | None] = table.known.setdefault("plain", {})
    by_type: dict[pl.DataType, list[pl.Series]] = {}
    for values in (table.frame.get_column(name) for name in names if name not in known):
        if (dtype := values.dtype) == pl.Float64:
            known[values.name] = values
        else:
            by_type.setdefault(dtype, []).append(values)
    for dtype, alike in by_type.items():
        if (cast := _cast(pl.all(), dtype)) is not None:
            for values, numbers in zip(alike, _numbered(alike).select(cast), strict=True):
                known[values.name] = numbers if numbers.null_count() == values.null_count() else None
    return {name: found for name in names if (found := known.get(name)) is not None}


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


def to_numbers(
    table: Table,
    columns: Mapping[str, Column],
    decimal: str | None,
    witnesses: Sequence[str],
    remarks: NumberNotices,
) -> dict[str, pl.Series]:
    """Convert columns to Float64, with null for what is missing. `witnesses` may prove the decimal mark."""
    names, units = list(columns), {name: column.unit for name, column in columns.items()}
    numbers = cast_plainly(table, names)
    texts = [name for name in names if name not in numbers or table.frame.get_column(name).dtype == pl.String]
    marks: dict[str, list[str]] = table.whole.known.setdefault("marks", {}) if table.whole else {}
    unsure = _find_marks(table, texts, units, marks)
    proven = {mark for found in marks.values() for mark in found}
    if table.whole and not decimal and any(name not in numbers or proven != {"."} for name in unsure):
        if not table.whole.known.get("all marks"):
            table.whole.known["all marks"] = True
            with table.whole.again() as tables:
                for part in tables:
                    _find_marks(part, [name for name in (*texts, *witnesses) if name in part], units, marks)
                    if all(marks.get(name) for name in texts):
                        break
        proven = {mark for found in marks.values() for mark in found}
    doubt = table.decimal_point != "certain" and (
        "," in (*proven, decimal) or table.decimal_point == "doubtful"
    )
    for name in texts:
        own = marks.get(name, [])
        if name not in numbers or "," in own or (doubt and name in unsure):
            cells, column = table.cells(name), columns[name]
            words = _excused(cells, column)
            numbers[name], met = _in_unit(cells, column, _settled(cells, column.unit, own, proven, decimal))
            remarks.add(column, words, met, False)
    return {name: _finite(table, name, numbers[name], columns[name], remarks) for name in names}


def _excused(cells: Cells, column: Column) -> dict[str, str]:
    """The words that are read as missing, each with its first place. Any other is refused."""
    is_word = spelled(cells, column.unit).words
    if not is_word.any():
        return {}
    text = as_text(cells.values).str.strip_chars()
    rows = (is_word & text.is_first_distinct()).arg_true().head(1_000)
    words = {
        text[row]: cells.table.where(row)
        for row in rows
        if text[row] in column.missing or is_status(text[row])
    }
    cells.refuse(is_word & ~text.is_in(list(words)), not_a_number(cells.name))
    return words


def _in_unit(cells: Cells, column: Column, numbers: pl.Series) -> tuple[pl.Series, list[str]]:
    """Also gives the units that were met."""
    units = spelled(cells, column.unit).units
    if not (met := units.drop_nulls().unique(maintain_order=True).to_list()):
        return numbers, met
    own = column.unit or cells.first("unit", lambda: met[0])
    factors = {unit: factor for unit in met if (factor := in_terms_of(own, unit))}
    cells.refuse(~units.is_in(list(factors)), other_unit(own, cells.name))
    return (numbers * units.replace_strict(factors, default=1.0, return_dtype=pl.Float64)).round_sig_figs(
        15
    ), met


def _find_marks(
    table: Table, names: Sequence[str], units: Mapping[str, str], marks: dict[str, list[str]]
) -> list[str]:
    """Add the marks that each column proves, and give the columns that need one and still have none."""
    plain, unsure = cast_plainly(table, names), []
    pointed = _with_points(table, [name for name in plain if not marks.get(name)])
    for name in names:
        own = marks.setdefault(name, [])
        if name not in plain:
            column = spelled(table.cells(name), units.get(name, ""))
            found = sorted(column.proofs, key=lambda mark: (-column.by_mark[mark].count(), mark == ","))
            needed = column.unsure.any()
        elif name in pointed:
            found = list(plain_marks(table.cells(name).values))
            needed = table.decimal_point != "certain"
        else:
            continue
        own += [mark for mark in found if mark not in own]
        if needed and not own:
            unsure.append(name)
    return unsure


def _with_points(table: Table, names: Sequence[str]) -> set[str]:
    """All columns are searched in one call, as a wide table has thousands."""
    texts = [values for values in map(table.frame.get_column, names) if values.dtype == pl.String]
    found = _numbered(texts).select(pl.all().str.contains(".", literal=True).any())
    return {text.name for text, point in zip(texts, found, strict=True) if point.item()}


def _settled(
    cells: Cells, unit: str, own: list[str], table_marks: set[str], decimal: str | None
) -> pl.Series:
    column = spelled(cells, unit)
    if decimal and (decimal in own or not own):
        mark = decimal
    elif own or len(table_marks) == 1:
        mark = next(iter(own or table_marks))
    else:
        mark, unsure = ".", column.unsure
        if cells.table.decimal_point != "doubtful" and "," not in table_marks:
            unsure &= column.by_mark["."].abs() > column.by_mark[","].abs()
        cells.refuse(
            unsure, "could be a decimal or a number in the thousands. Pass --decimal . or --decimal ,"
        )
    numbers = column.by_mark[mark]
    cells.refuse(numbers.is_null() & ~column.missing & ~column.words, other_mark(mark))
    grouped = (numbers.abs() > column.by_mark["," if mark == "." else "."].abs()).fill_null(False)
    if len(rows := (grouped | column.rewritten).arg_true()):
        written, number = quoted(cells.values[rows[0]]), numbers[rows[0]]
        cells.notice(rows[0], f"read {written} as {number:.15g}, and others likewise.")
    return numbers.alias("")


def _finite(table: Table, name: str, values: pl.Series, column: Column, remarks: NumberNotices) -> pl.Series:
    """Turn infinity into the column's bound, NaN into null and -0.0 into 0.0."""
    array = (values.drop_nulls() if values.has_nulls() else values).to_numpy()
    # As an integer, -0.0 is the lowest there is.
    if not len(array) or (np.isfinite(array).all() and array.view(np.int64).min() != _NEGATIVE_ZERO):
        return values
    if (infinite := values.is_infinite().fill_null(False)).any():
        if not column.beyond:  # as in a project of format 1
            table.cells(name).refuse(
                infinite, "is infinite. Put a large number in its place, or empty the cell."
            )
        values = (values.sign() * column.beyond).zip_with(infinite, values)
        remarks.add(column, {}, [], True)
    return values.fill_nan(None).set((values == 0).fill_null(False), 0.0)
