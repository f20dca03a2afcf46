"""A whole model as one SELECT.

The log-odds are a sum of terms that are zero in the usual states, so a value is taken as usual by leaving
its terms out.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import polars as pl

from raresift.core.arrays import Floats
from raresift.core.evidence import Evidence
from raresift.core.states import BELOW_ZERO, Scale
from raresift.errors import InputError
from raresift.export.sql_text import (
    OFF_WORDS,
    ON_WORDS,
    can_hold,
    listed,
    literal,
    name,
    numbers_among,
    or_blank,
    summed,
)
from raresift.io.values.texts import to_categories
from raresift.messages import quoted
from raresift.rows.detectors import Detector
from raresift.scoring.labeller import Labeller, set_apart
from raresift.store.checksummed import with_checksum

DECIMALS = 12
SERIES_DEGREE = 24  # leaves a probability wrong by less than 1e-8

_HEAD = """\
-- The model, for SQLite, DuckDB and PostgreSQL. It reads the table or view `data`.
-- probability: that the row is an event. raresift labels it so from {level:g} on.
-- exact: false where a value was missing, unreadable or a new category, and was taken as usual.
-- Not every SQLite has exp(), and PostgreSQL's fails on large values, so its series is written out.
"""
# Without it, engines work out the log-odds anew wherever the series names them.
_ONCE = f"LIMIT {2**62 - 1} OFFSET 0"


def select_of(model: Labeller) -> bytes:
    if model.line_schema:
        raise InputError(
            "The model of a log needs its windows, its past and the values in its lines, which one SELECT "
            "lacks. `raresift rules` gives conditions in SQL, and a file that ends in .yml gets Sigma rules."
        )
    if model.time:
        raise InputError(
            "With time, the model needs each entity's past, which one SELECT lacks. `raresift rules` gives "
            "conditions in SQL."
        )
    if not model.evidence:
        raise InputError("The model has learned nothing to export yet. Tag cards until one is an event.")
    blank = {c.name for c in model.schema.columns if c.blank}
    gaps = numbers_among(model.schema.options.missing)
    columns = [_Column(w.detector, w.scale, w.detector.name in blank, gaps) for w in model.wordings]
    read: dict[int, _Column] = {}

    def column(number: int) -> _Column:
        return read.setdefault(number, columns[number])

    by_class = [f"log_odds_{number}" for number in range(1, len(model.classes))]
    odds = by_class if by_class[1:] else ["log_odds"]
    sums = [
        f"CAST(\n      {summed(list(_terms(evidence, column)))}\n    AS DOUBLE PRECISION) AS {alias}"
        for evidence, alias in zip(model.evidence, odds, strict=True)
    ]
    gaps_met = summed([f"CASE WHEN {read[n].is_known} THEN 0 ELSE 1 END" for n in sorted(read)] or ["0"])
    added = [
        _own_columns(model, [*odds, "exact", "probability"]),
        *sums,
        f"({gaps_met}) = 0 AS exact",
    ]
    inner, total = ",\n    ".join(added), "\n    + ".join(map(_exp, odds))
    text = (
        f"SELECT scored.*,\n  1 - 1 / (1\n    + {total}\n  ) AS probability\n"
        f"FROM (\n  SELECT {inner}\n  FROM data\n  {_ONCE}\n) AS scored\n"
    )
    if not can_hold(text):
        odd = next(column.name for column in model.schema.columns if not can_hold(column.name))
        raise InputError(f"SQL cannot name the column {quoted(odd)}, which has a NUL in it. Rename it.")
    return with_checksum(_HEAD.format(level=model.scorer.level) + text, "--")


def _own_columns(model: Labeller, ours: Sequence[str]) -> str:
    theirs = [column.name for column in model.schema.columns]
    if (apart := set_apart(theirs, ours)) == theirs:
        return "data.*"
    return ", ".join(f"data.{name(old)} AS {name(new)}" for old, new in zip(theirs, apart, strict=True))


def _exp(odds: str) -> str:
    """The series has only positive terms, so it rises as exp does, and it cannot overflow."""
    series = literal(1 / math.factorial(SERIES_DEGREE))
    for power in reversed(range(SERIES_DEGREE)):
        series = f"({series} * ABS({odds}) + {literal(1 / math.factorial(power))})"
    return f"CASE WHEN {odds} > 0\n      THEN {series}\n      ELSE 1 / {series} END"


def _terms(evidence: Evidence, column: Callable[[int], "_Column"]) -> Iterator[str]:
    yield _amounts(np.array([evidence.start]))[0]
    for number, table in enumerate(evidence.singles):
        if set(amounts := _amounts(table[:-1])) != {"0"}:
            yield f"CASE WHEN {column(number).is_known} THEN {column(number).choose(amounts)} ELSE 0 END"
    for pair, table in evidence.pairs.items():
        one, other = map(column, pair)
        together = one.choose([other.choose(_amounts(line[:-1])) for line in table[:-1]])
        yield f"CASE WHEN {one.is_known} AND {other.is_known} THEN {together} ELSE 0 END"


def _amounts(amounts: Floats) -> list[str]:
    return [np.format_float_positional(amount, trim="-") for amount in amounts.round(DECIMALS) + 0.0]


@dataclass(frozen=True)
class _Column:
    """A detector as a database may hold it: with its own type, or as the text of a file."""

    detector: Detector
    scale: Scale
    has_blank: bool
    gaps: Sequence[float]  # numbers that mean no value

    @property
    def is_known(self) -> str:
        if self.detector.is_text:
            return f"{self._word} IN {self._spellings(self.detector.names)}"
        # CASE, since AND and OR make DuckDB slow to plan a wide table, and PostgreSQL may reorder them.
        is_word = f"LOWER({self._text}) IN {listed((*OFF_WORDS, *ON_WORDS))}"
        return (
            f"CASE WHEN LTRIM({self._text}, '0123456789.eE+- ') <> '' "
            f"THEN {is_word if self.detector.kind == 'flag' else 'FALSE'} "
            f"WHEN LTRIM({self._text}, '.eE+- ') <> '' "
            f"THEN {f'{self._number} NOT IN {listed(self.gaps)}' if self.gaps else 'TRUE'} ELSE FALSE END"
        )

    def choose(self, by_state: Sequence[str]) -> str:
        """The expression for the state of a known value."""
        if len(set(by_state)) == 1:
            return by_state[0]
        *cases, (_, otherwise) = self._by_name(by_state) if self.detector.is_text else self._by_cut(by_state)
        if not cases:
            return otherwise
        return f"CASE {' '.join(f'WHEN {test} THEN {then}' for test, then in cases)} ELSE {otherwise} END"

    def _by_cut(self, by_state: Sequence[str]) -> list[tuple[str, str]]:
        cuts, cases = [*self.scale.cuts.tolist(), math.inf], []
        for result, run in groupby(zip(by_state, cuts, strict=True), key=lambda state: state[0]):
            cut = list(run)[-1][1]
            cases.append((f"{self._number} {'< 0' if cut == BELOW_ZERO else f'<= {literal(cut)}'}", result))
        return cases

    def _by_name(self, by_state: Sequence[str]) -> list[tuple[str, str]]:
        names, groups = self.detector.names, dict[str, list[str]]()
        for value, state in zip(names, np.searchsorted(self.scale.cuts, range(len(names))), strict=True):
            groups.setdefault(by_state[state], []).append(value)
        ordered = sorted(groups.items(), key=lambda group: len(group[1]))
        return [(f"{self._word} IN {self._spellings(values)}", result) for result, values in ordered]

    def _spellings(self, values: Sequence[str]) -> str:
        """With the usual other ways to write each value. Any rarer way leaves a row inexact."""
        spellings = dict.fromkeys(filter(can_hold, values))
        for value in to_categories(pl.Series(list(spellings), dtype=pl.String)).drop_nulls():
            if re.fullmatch(r"-?\d+", value):
                spellings |= dict.fromkeys((value, f"{value}.0"))
            elif self.detector.kind == "level" or value in ("true", "false"):
                spellings |= dict.fromkeys((value.lower(), value.upper(), value.capitalize()))
        return listed(spellings) if spellings else "(NULL)"

    @property
    def _value(self) -> str:
        # With no table before it, SQLite takes the name of an absent column for text.
        return f"data.{name(self.detector.name)}"

    @property
    def _text(self) -> str:
        return f"CAST({self._value} AS TEXT)"

    @property
    def _word(self) -> str:
        return or_blank(f"TRIM({self._text})") if self.has_blank else f"TRIM({self._text})"

    @property
    def _number(self) -> str:
        if self.detector.kind != "flag":
            return f"CAST({self._value} AS DOUBLE PRECISION)"
        values = dict.fromkeys(OFF_WORDS, 0) | dict.fromkeys(ON_WORDS, 1)
        cases = " ".join(f"WHEN {literal(word)} THEN {value}" for word, value in values.items())
        return f"CASE LOWER({self._text}) {cases} ELSE CAST({self._text} AS DOUBLE PRECISION) END"
