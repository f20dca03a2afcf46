"""A rule and its conditions: on rows, in words and in SQL."""

import json
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from raresift.core.arrays import Mask
from raresift.export import sql_text
from raresift.io.columns import BLANK

_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_BOUNDS = {">": "above {}", ">=": "{} or more", "<": "below {}", "<=": "{} or less"}
_OFF = ("0", "0.0", *sql_text.OFF_WORDS)


@dataclass(frozen=True)
class Bound:
    column: str
    operator: str
    value: float
    missing: tuple[str, ...] = ()  # the words of --missing

    def holds(self, values: pl.Series) -> Mask:
        return _mask(_COMPARISONS[self.operator](values, self.value))

    def __str__(self) -> str:
        return f"{self.column} is {_BOUNDS[self.operator].format(repr(self.value).removesuffix('.0'))}"

    @property
    def sql(self) -> str:
        column, meets = sql_text.name(self.column), _COMPARISONS[self.operator]
        gaps = [number for number in sql_text.numbers_among(self.missing) if meets(number, self.value)]
        bound = f"{column} {self.operator} {sql_text.literal(self.value)}"
        return f"{bound} AND {column} NOT IN {sql_text.listed(gaps)}" if gaps else bound


@dataclass(frozen=True)
class Switch:
    """Of a flag."""

    column: str
    on: bool
    missing: tuple[str, ...] = ()

    def holds(self, values: pl.Series) -> Mask:
        return _mask(values > 0 if self.on else values <= 0)

    def __str__(self) -> str:
        return f"{self.column} is {'on' if self.on else 'off'}"

    @property
    def sql(self) -> str:
        """A database may keep a flag as a number, a boolean or a word, and only text compares with all."""
        gaps = ("", "nan", *map(str.lower, self.missing), *map(str, sql_text.numbers_among(self.missing)))
        test = f"NOT IN {sql_text.listed((*_OFF, *gaps))}" if self.on else f"IN {sql_text.listed(_OFF)}"
        return f"LOWER(CAST({sql_text.name(self.column)} AS TEXT)) {test}"


@dataclass(frozen=True)
class Among:
    """Of text. With no `values`, the column is empty."""

    column: str
    values: tuple[str, ...]
    negated: bool = False
    missing: tuple[str, ...] = ()

    def holds(self, values: pl.Series) -> Mask:
        return _mask(values.is_in(self.values) != self.negated if self.values else values.is_null())

    def __str__(self) -> str:
        return f"{self.column} is {'not ' * self.negated}{' or '.join(self.values) or 'empty'}"

    @property
    def sql(self) -> str:
        column = sql_text.name(self.column)
        if not self.values:
            return f"COALESCE({column}, '') = ''"
        if BLANK in self.values:
            column = sql_text.or_blank(f"CAST({column} AS TEXT)")
        values = (*self.values, *self.missing) if self.negated or BLANK in self.values else self.values
        if len(values) == 1:
            return f"{column} {'<>' if self.negated else '='} {sql_text.literal(values[0])}"
        return f"{column} {'NOT ' * self.negated}IN {sql_text.listed(values)}"


Condition = Bound | Switch | Among


@dataclass(frozen=True)
class HasText:
    """Of a field of a log's lines. Case is ignored, as in Sigma."""

    column: str
    text: str
    at_start: bool = False
    at_end: bool = False

    @property
    def is_whole(self) -> bool:
        return self.at_start and self.at_end

    def holds(self, lowered: pl.Series) -> Mask:
        text, own = self.text.lower(), lowered.str
        if self.at_start:
            return _mask(lowered == text if self.at_end else own.starts_with(text))
        return _mask(own.ends_with(text) if self.at_end else own.contains(text, literal=True))

    def __str__(self) -> str:
        if self.is_whole:
            return f"{self.column} is {self.text}"
        verb = "starts with" if self.at_start else "ends with" if self.at_end else "contains"
        return f"{self.column} {verb} “{self.text}”"

    @property
    def sql(self) -> str:
        """The database lowers both sides, since SQLite lowers only ASCII."""
        column = f"LOWER(CAST({sql_text.name(self.column)} AS TEXT))"
        if self.is_whole:
            return f"{column} = LOWER({sql_text.literal(self.text)})"
        pattern = "%" * (not self.at_start) + re.sub("[%_!]", r"!\g<0>", self.text) + "%" * (not self.at_end)
        return f"{column} LIKE LOWER({sql_text.literal(pattern)}) ESCAPE '!'"


@dataclass(frozen=True)
class Like:
    """Of a message: it is these pieces, with any text between them. Case is ignored, as in Sigma."""

    column: str
    pieces: tuple[str, ...]
    negated: bool = False

    def holds(self, values: pl.Series) -> Mask:
        pattern = ".*".join(pl.escape_regex(piece) for piece in self.pieces)
        return _mask(values.str.contains(f"(?is)^{pattern}$") != self.negated)

    @property
    def sql(self) -> str:
        pattern = "%".join(re.sub("[%_!]", r"!\g<0>", piece) for piece in self.pieces)
        column = f"LOWER(CAST({sql_text.name(self.column)} AS TEXT))"
        return f"{column} {'NOT ' * self.negated}LIKE LOWER({sql_text.literal(pattern)}) ESCAPE '!'"


@dataclass(frozen=True)
class OneOf:
    """Of a field of a log's lines. Case and outer spaces are ignored."""

    column: str
    values: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.column} is {' or '.join(self.values)}"

    @property
    def sql(self) -> str:
        values = ", ".join(f"LOWER({sql_text.literal(value)})" for value in self.values)
        return f"LOWER(TRIM(CAST({sql_text.name(self.column)} AS TEXT))) IN ({values})"


LineCondition = Among | Like | HasText | OneOf


@dataclass(frozen=True)
class Kind:
    name: str
    marks: tuple[Among | Like, ...]  # by which its lines are known, on the log's own fields
    has_lookalike: bool = False  # Sigma cannot tell it from another kind
    source: str = ""  # the `LogSource.mark` of its lines

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class TableRule:
    conditions: Sequence[Condition]
    action: Literal["flag"] = "flag"

    @property
    def detectors(self) -> list[str]:
        return list(dict.fromkeys(condition.column for condition in self.conditions))

    def __str__(self) -> str:
        return ", and ".join(map(str, self.conditions))

    @property
    def sql(self) -> str:
        return _all_of(self.conditions)


@dataclass(frozen=True)
class Lines:
    """Those of one source that are of a kind, or have some values, or both. Fields have its own names."""

    kind: Kind | None
    values: tuple[HasText | OneOf, ...] = ()
    source: str = ""  # its `LogSource.mark`

    @property
    def conditions(self) -> tuple[LineCondition, ...]:
        return (*(self.kind.marks if self.kind else ()), *self.values)

    def __str__(self) -> str:
        values = " and ".join(map(str, self.values))
        return f"{self.kind}, where {values}" if self.kind and values else values or str(self.kind)

    @property
    def sql(self) -> str:
        return _all_of(self.conditions)


@dataclass(frozen=True)
class CountRule:
    """One entity has at least so many of each of these lines in one window."""

    least: Sequence[tuple[Lines, int]]
    action: Literal["flag"] = "flag"

    @property
    def detectors(self) -> list[str]:
        return [lines.kind.name for lines, _ in self.least if lines.kind]

    def __str__(self) -> str:
        return ", and ".join(
            str(lines) + " fires" * (not lines.values) + f" {count:,} or more times" * (count > 1)
            for lines, count in self.least
        )


@dataclass(frozen=True)
class NoiseRule:
    lines: Lines
    action: Literal["suppress"] = "suppress"

    @property
    def least(self) -> Sequence[tuple[Lines, int]]:
        return [(self.lines, 1)]

    @property
    def detectors(self) -> list[str]:
        return [self.lines.kind.name] if self.lines.kind else []

    def __str__(self) -> str:
        return str(self.lines)


LogRule = CountRule | NoiseRule
Rule = TableRule | LogRule


def identity(rule: Rule) -> str:
    """The same for the same rule, whatever its place in the list."""
    if isinstance(rule, TableRule):
        return rule.sql
    return json.dumps([rule.action, *((lines.source, lines.sql, count) for lines, count in rule.least)])


def _all_of(conditions: Sequence[Condition | LineCondition]) -> str:
    return " AND ".join(condition.sql for condition in conditions)


def _mask(held: pl.Series) -> Mask:
    """A missing value meets no condition."""
    return held.fill_null(False).to_numpy()
