"""Kinds are found within each source by itself. They share one list of numbers, and no two share a name."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import polars as pl

from raresift.io.columns import KEY_ROLES, AlertLog, Column, LogSource, Schema, fold
from raresift.io.schema.sources import MARK, as_written, marks_of, sources_of, stored_names
from raresift.logs import kinds as within
from raresift.logs.kinds import Aside, Descriptions
from raresift.logs.windows import kinds_of
from raresift.runner import Runner
from raresift.store.parts import Part

T = TypeVar("T")


def kind_numbers(kinds: pl.Series, schema: Schema, starts: pl.Series) -> pl.Series:
    """From some lines' detector column and windows to each line's place in `kinds_of(schema)`, or null."""
    if not (marks := {column.source for column in schema.columns} - {""}):
        return within.kind_numbers(kinds, schema, starts)
    numbers, owners = pl.repeat(None, len(kinds), dtype=pl.UInt16, eager=True), marks_of(kinds, marks)
    for mark in owners.unique():
        own = (owners == mark).arg_true()
        found = within.kind_numbers(as_written(kinds[own], mark), _seen_from(mark, schema), starts[own])
        numbers = numbers.scatter(own, found)
    return numbers


@dataclass(frozen=True)
class NewKinds:
    """What some new lines of one source do to the kinds."""

    source: LogSource
    marks: Collection[str]  # of all sources
    log: AlertLog  # the source's, with the names under which its columns are stored
    said: Descriptions
    proposed: dict[str, str]

    @classmethod
    def of(
        cls,
        folder: Path,
        rows: Schema,
        lines: Schema,
        parts: Sequence[Part],
        run: Runner,
        aside: Aside | None = None,
    ) -> Iterator["NewKinds"]:
        """One for each source that has lines in the `parts`."""
        assert lines.log
        sources, detector = sources_of(lines), lines.log.detector
        marks = {source.mark for source in sources} - {""}
        present = [
            set(marks_of(part.column(folder, detector, verify=False).unique(), marks)) if marks else {""}
            for part in parts
        ]
        for source in sources:
            if not (own := [part for part, has in zip(parts, present, strict=True) if source.mark in has]):
                continue
            log = _as_stored(source, lines)
            said, is_known = (
                Descriptions.of(folder, log, own, run, aside),
                source.mark in {k.source for k in kinds_of(rows)},
            )
            said = Descriptions(
                _own(said.titles, source.mark, marks), _own(said.severities, source.mark, marks)
            )
            proposed = (
                {} if is_known else _own(within.first_templates(folder, log, own, run), source.mark, marks)
            )
            proposed = {text: wide.removeprefix(source.mark + MARK) for text, wide in proposed.items()}
            yield cls(source, marks, log, said, proposed)

    def with_kinds(self, schema: Schema, counts: pl.DataFrame, may_refuse: bool) -> Schema:
        """`counts` have the `kind` and `start` of lines of any source."""
        mark = self.source.mark
        own = counts.filter(marks_of(counts["kind"], self.marks) == mark)
        if not own.height:
            return schema
        own = own.with_columns(kind=as_written(own["kind"], mark))
        seen = within.with_templates(_seen_from(mark, schema), own, self.proposed)
        return self._changed(
            schema, within.with_kinds(seen, own["kind"], self.source.schema, self.said, may_refuse)
        )

    def with_severities(self, schema: Schema) -> Schema:
        seen = _seen_from(self.source.mark, schema)
        return self._changed(schema, within.with_severities(seen, self.log, self.said))

    def _changed(self, schema: Schema, seen: Schema) -> Schema:
        """The rows' schema, once the source's view of it has changed or gained kinds."""
        if not self.marks:
            return seen
        mark, columns = self.source.mark, list(schema.columns)
        before, own = _seen_from(mark, schema).columns, {column.name for column in seen.columns}
        others = {
            fold(n) for kind in kinds_of(schema) if kind.source != mark for n in (kind.name, *kind.former)
        }
        for at, column in enumerate(seen.columns):
            if at < len(before) and column.name == before[at].name:
                columns[at] = columns[at] if column == before[at] else replace(column, name=columns[at].name)
                continue
            name, former = column.name, (*columns[at].former, columns[at].name) if at < len(before) else ()
            while fold(name) in others or (name != column.name and name in own):
                name += f" ({self.source.name})"
            own_name = column.name if name != column.name else ""
            columns[at : at + 1] = [replace(column, name=name, source=mark, own_name=own_name, former=former)]
        return replace(seen, columns=tuple(columns))


def _as_stored(source: LogSource, lines: Schema) -> AlertLog:
    log = source.log
    names = log.detector, log.title, *(severity.column for severity in log.severities)
    detector, title, *graded = stored_names(source, lines, names)
    severities = tuple(replace(s, column=name) for s, name in zip(log.severities, graded, strict=True))
    return replace(log, detector=detector, title=title, severities=severities)


def _own(by_kind: Mapping[str, T], mark: str, marks: Collection[str]) -> dict[str, T]:
    """The entries of one source, by the kinds as it writes them."""
    stored = pl.Series(list(by_kind), dtype=pl.String)
    stored = stored.filter(marks_of(stored, marks) == mark)
    return {kind: by_kind[key] for key, kind in zip(stored, as_written(stored, mark), strict=True)}


def _seen_from(mark: str, schema: Schema) -> Schema:
    """The rows' schema as one source knows it. The kinds of the others only keep their places."""

    def seen(at: int, column: Column) -> Column:
        if column.source != mark and column.role not in KEY_ROLES:
            return Column(f"{MARK}{at}", column.role)
        return replace(column, name=column.own_name) if column.own_name else column

    return replace(schema, columns=tuple(seen(at, column) for at, column in enumerate(schema.columns)))
