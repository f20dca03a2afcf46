"""Which line of a policy decides each row. The cost follows the distinct values, and not the lines."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from raresift.core.arrays import Ints, Mask
from raresift.io.columns import Schema, Severity
from raresift.io.schema.sources import MARK, marks_of, names_by_mark
from raresift.io.values.severity import reaches
from raresift.io.values.texts import to_categories
from raresift.logs.by_source import kind_numbers
from raresift.policy.patterns import Patterns, Texts
from raresift.policy.spans import EARLIEST, LATEST, NO_TIME, bounds
from raresift.policy.subjects import Field, Subjects
from raresift.policy.table import ALWAYS, Policy

_NAMED = ("value", "entity", "kind", "severity")  # the one that leaves the fewest rows comes first
_FOUND = pl.Schema({"row": pl.Int64, "pattern": pl.Int64})


@dataclass(frozen=True, eq=False)
class Matches:
    deciding: Ints  # for each row, its first `always` line, or else its first `never` line, or else -1
    hits: Ints  # for each line, the rows that it matches, whichever line decides them


@dataclass(frozen=True, eq=False)
class _Group:
    """Lines that name the same field and fill the same cells. Those that differ only in time share a rule."""

    field: str
    typed: dict[str, pl.Series]  # the distinct texts of each filled cell
    patterns: dict[str, Patterns]
    rules: pl.DataFrame  # the `rule`, and for each filled cell the place of its text
    lines: pl.DataFrame  # `line`, `rule`, `first` and `last`


@lru_cache(maxsize=4)
def _groups(policy: Policy, timezone: str | None) -> list[_Group]:
    frame = policy.frame.with_row_index("line").with_columns(
        first=bounds(policy.frame["start"], timezone, False), last=bounds(policy.frame["end"], timezone, True)
    )
    frame = frame.with_columns(
        pl.col("first").fill_null(pl.when(pl.col("last").is_null()).then(NO_TIME).otherwise(EARLIEST)),
        pl.col("last").fill_null(LATEST),
        *((pl.col(name) != "").alias(f"has {name}") for name in _NAMED),
    )
    groups = []
    for (field, *has), own in frame.group_by("field", *(f"has {name}" for name in _NAMED)):
        typed = {name: own[name].unique().sort() for name, filled in zip(_NAMED, has, strict=True) if filled}
        own = own.with_columns(pl.col(name).rank("dense").cast(pl.Int64) - 1 for name in typed)
        own = own.with_columns(rule=pl.col("line").min().over(list(typed) or "field").cast(pl.Int64))
        patterns = {name: Patterns(texts) for name, texts in typed.items() if name != "severity"}
        rules, lines = own.select("rule", *typed).unique(), own.select("line", "rule", "first", "last")
        groups.append(_Group(str(field), typed, patterns, rules, lines))
    return groups


class Matcher:
    def __init__(self, policy: Policy, schema: Schema, lines: Schema | None = None) -> None:
        """`schema` is that of the rows. Of a log it is the `lines` that are matched."""
        self.policy, self.subjects = policy, Subjects(schema, lines)
        self._kinds: dict[_Group, pl.DataFrame] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return Matcher, (self.policy, self.subjects.rows, self.subjects.lines)

    @cached_property
    def is_always(self) -> Mask:
        """By line. It ends in one more False, so that -1 can be looked up."""
        return np.append((self.policy.frame["action"] == ALWAYS).to_numpy(), False)

    @cached_property
    def is_never(self) -> Mask:
        """As `is_always`."""
        return np.append(~self.is_always[:-1], False)

    @cached_property
    def columns(self) -> list[str]:
        """All that `match` reads. One that a frame lacks is taken as empty."""
        schema, names = self.subjects.stored, list[str | None]()
        for group in self._groups:
            names += [schema.time, schema.entity, schema.log.detector if schema.log else None]
            if group.field or "value" in group.typed:
                names += [field.column for field in self.subjects.fields_named(group.field)]
            if "severity" in group.typed:
                names += [field.column for field, _ in self.subjects.scales]
        return list(dict.fromkeys(filter(None, names)))

    @property
    def _groups(self) -> list[_Group]:
        return _groups(self.policy, self.subjects.rows.options.timezone) if self.policy else []

    def decide(self, frame: pl.DataFrame) -> Ints:
        return self.match(frame).deciding

    def match(self, frame: pl.DataFrame, among: Mask | None = None) -> Matches:
        """`frame` has stored lines of a log, or else rows. `among` chooses lines of the policy."""
        size, cells = len(self.policy), _Cells(frame, self.subjects)
        hits, best = np.zeros(size, int), np.full(frame.height, 2 * size)
        for group in self._groups if frame.height else ():
            lines = (
                group.lines if among is None else group.lines.filter(among[group.lines["line"].to_numpy()])
            )
            if not lines.height or not (found := self._rules_met(group, cells)).height:
                continue
            rows, begin, end = _within_spans(found, lines, cells.times)
            numbers = lines["line"].to_numpy().astype(int)
            hits[numbers], ranks = end - begin, numbers + size * self.is_never[numbers]
            ranked, order = np.full(len(rows), 2 * size), np.argsort(-ranks)
            for at in order[(end > begin)[order]].tolist():
                ranked[begin[at] : end[at]] = ranks[at]
            np.minimum.at(best, rows, ranked)
        return Matches(np.where(best < 2 * size, best % max(size, 1), -1), hits)

    def _rules_met(self, group: _Group, cells: "_Cells") -> pl.DataFrame:
        """Each `row` with each `rule` whose cells it matches."""
        met = pl.DataFrame({"row": np.arange(cells.frame.height)})
        if group.field and "value" not in group.typed:
            filled = [cells.texts(field).rows["row"] for field in self.subjects.fields_named(group.field)]
            met = pl.concat([met["row"].clear(), *filled]).unique().to_frame()
        done = []
        for name in group.typed:
            done.append(name)
            met = met.join(self._matching(group, name, cells).rename({"pattern": name}), on="row")
            if not (met := met.join(group.rules, on=done, how="semi")).height:
                return met
        return met.join(group.rules, on=done) if done else met.join(group.rules, how="cross")

    def _matching(self, group: _Group, name: str, cells: "_Cells") -> pl.DataFrame:
        """Each `row` with each `pattern` of one cell that it matches."""
        subjects, found = self.subjects, [_FOUND.to_frame()]
        if name == "severity":
            found += cells.as_grave_as(group.typed[name], subjects.scales_named(group.field))
        elif name == "kind":
            if group not in self._kinds:
                self._kinds[group] = subjects.kinds_named(group.typed[name], group.patterns[name])
            if self._kinds[group].height:
                found.append(cells.kinds.join(self._kinds[group], on="text"))
        else:
            patterns, entity = group.patterns[name], subjects.stored.entity
            for field in subjects.fields_named(group.field) if name == "value" else [Field(entity or "")]:
                if (column := cells.column(field.column)).null_count() < len(column) and patterns.may_match(
                    column.dtype
                ):
                    texts = cells.texts(field)
                    found.append(texts.rows.join(patterns.pairs(texts), on="text"))
            if name == "entity" and len(
                stars := (group.typed[name] == "*").arg_true()
            ):  # also no name at all
                found.append(pl.DataFrame({"row": np.arange(cells.frame.height), "pattern": stars[0]}))
        return pl.concat(each.select(_FOUND.names()).cast(_FOUND) for each in found).unique()


def _within_spans(found: pl.DataFrame, lines: pl.DataFrame, times: Ints) -> tuple[Ints, Ints, Ints]:
    """The rows in the order of rule and time, and where each line's own begin and end among them."""
    rows = found["row"].to_numpy()
    distinct, rank = np.unique(times[rows], return_inverse=True)
    width = len(distinct) + 1
    keys, own = found["rule"].to_numpy() * width + rank, lines["rule"].to_numpy() * width
    keys = keys[order := np.argsort(keys)]
    begin = np.searchsorted(keys, own + np.searchsorted(distinct, lines["first"].to_numpy()))
    end = np.searchsorted(keys, own + np.searchsorted(distinct, lines["last"].to_numpy(), side="right"))
    return rows[order], begin, np.maximum(begin, end)


class _Cells:
    """One frame, of which each column is prepared at most once."""

    def __init__(self, frame: pl.DataFrame, subjects: Subjects) -> None:
        self.frame, self._subjects, self._log = frame, subjects, subjects.stored.log
        self._texts: dict[Field, Texts] = {}

    def column(self, name: str) -> pl.Series:
        found = self.frame.get_column(name, default=None)
        return pl.repeat(None, self.frame.height, dtype=pl.String, eager=True) if found is None else found

    @cached_property
    def times(self) -> Ints:
        return self.column(self._subjects.stored.time or "").cast(pl.Int64).fill_null(NO_TIME).to_numpy()

    @cached_property
    def _marks(self) -> pl.Series:
        assert self._log
        return marks_of(self.column(self._log.detector), list(names_by_mark(self._subjects.stored)))

    @cached_property
    def kinds(self) -> pl.DataFrame:
        """Each `row`, with its kind's number as `text`."""
        assert self._log
        starts = pl.Series(self.times // self._log.window * self._log.window)
        numbers = kind_numbers(self.column(self._log.detector).cast(pl.String), self._subjects.rows, starts)
        return pl.DataFrame({"text": numbers}).with_row_index("row").drop_nulls().cast(pl.Int64)

    def _values(self, field: Field) -> pl.Series:
        values = self.column(field.column)
        if self._log and self._log.sources and field.column == self._log.detector:
            values = values.cast(pl.String).str.replace(f"^[^{MARK}]*{MARK}", "")
        if field.mark is None:
            return values
        return values.zip_with(self._marks == field.mark, values.clear(len(values)))

    def texts(self, field: Field) -> Texts:
        if field not in self._texts:
            self._texts[field] = Texts(self._values(field))
        return self._texts[field]

    def as_grave_as(self, typed: pl.Series, scales: list[tuple[Field, Severity]]) -> list[pl.DataFrame]:
        found, is_open = [], pl.repeat(True, self.frame.height, eager=True)
        meant = [self._subjects.reads_on(least, scales) for least in typed]
        for field, scale in scales:
            texts = to_categories(self._values(field))
            own = pl.DataFrame({"text": texts}).with_row_index("row").filter(is_open).drop_nulls()
            is_open &= texts.is_null()
            pairs = [
                (text, number)
                for text in own["text"].unique()
                for number, least in enumerate(typed)
                if scale.scale in meant[number] and reaches(text, least, scale)
            ]
            graded = pl.DataFrame(pairs, {"text": pl.String, "pattern": pl.Int64}, orient="row")
            found.append(own.join(graded, on="text"))
        return found
