"""Converting a source part by part: under a known schema, or while its schema is being worked out."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import polars as pl

from raresift.errors import InputError
from raresift.io.columns import NUMBER_ROLES, Column, ReadOptions, Schema, fold
from raresift.io.schema.convert import check_columns, convert
from raresift.io.schema.facts import Facts
from raresift.io.schema.instructions import instructions
from raresift.io.schema.profile import Profile
from raresift.io.schema.roles import no_alerts, no_rows, pointing_to_logs, provisional
from raresift.io.schema.shaping import shaped
from raresift.io.schema.sources import in_one_shape, read_by
from raresift.io.schema.tools import KnownFormat
from raresift.io.table import Table, TableSource
from raresift.io.values.numerals import spelled
from raresift.io.values.remarks import NumberNotices
from raresift.io.values.units import UNITS
from raresift.messages import notice, notices_withheld

T = TypeVar("T")
Converted = tuple[Table, pl.DataFrame]  # the same rows, as they were read and in their final types


def converted(source: TableSource, schema: Schema, *, for_scoring: bool = False) -> Iterator[Converted]:
    """Each part with the schema's columns, without lines that name no alert. Notices come after the last."""
    if not (origin := source.origin):
        return _converted(source, schema, for_scoring)
    # A model may know none of the fields of a source that joined.
    pairs = _converted(source, read_by(origin, schema), for_scoring and origin.is_first)
    return ((table, in_one_shape(frame, origin, schema)) for table, frame in pairs)


def _converted(source: TableSource, schema: Schema, for_scoring: bool) -> Iterator[Converted]:
    detector = schema.log.detector if schema.log else None
    first, tables = _opened(shaped(source, schema.options, schema.built, detector, schema.readings).read())
    if schema.log and _is_a_quiet_day(first, schema):
        notice(f"{first.name} has no alerts.")
        yield from ((table, convert(table, schema, for_scoring)) for table in tables)
        return
    check = partial(check_columns, place=first.name, schema=schema, for_scoring=for_scoring)
    with notices_withheld():
        names = dict.fromkeys(_with_names(first, lambda given: (given, check(given)))[0])
    remarks = NumberNotices()
    for table in tables:
        names.update(dict.fromkeys(table.frame.columns))
        if schema.log and not for_scoring:
            schema = schema.with_fields(table.frame.columns)
        yield table, convert(table, schema, for_scoring, names, remarks=remarks)
    check(list(names), schema=schema)
    remarks.tell(first.name)


def _is_a_quiet_day(first: Table, schema: Schema) -> bool:
    """JSON has no header, so a log with no alerts lacks their keys. Its other lines still have a time."""
    names = set(map(fold, first.frame.columns))
    return _has_no_rows(first) and (not names or fold(schema.time or "") in names)


def _has_no_rows(first: Table) -> bool:
    return first.whole is None and not any(len(origin.numbers) for origin in first.origins)


class Profiling:
    """One pass that profiles each part, and converts it as far as the rows so far allow. Iterate once.

    `facts` are then complete. `roles.refine` makes the schema of them, and `conform` gives each frame its
    final form.
    """

    said: Schema  # the columns that the user named
    schema: Schema  # under which the latest part was converted

    def __init__(self, source: TableSource, options: ReadOptions, **said: Any) -> None:
        self._source, self._instructions = source, partial(instructions, options=options, **said)
        known, self._detector = said.get("known", KnownFormat()), said.get("detector")
        self._shaped = shaped(source, options, known.built, self._detector, known.readings)
        self._built = known.built
        self.facts = Facts()

    def __iter__(self) -> Iterator[Converted]:
        first, tables = _opened(self._shaped.read())
        complete = first.whole is None and not self._source.columns
        instruct = partial(self._instructions, place=first.name)
        if complete and _has_no_rows(first):
            if self._detector and (top := self._source.top()).frame.height:
                _with_names(top, instruct)  # The detector may be misspelt.
                raise no_alerts(first.name, self._detector)
            raise no_rows(first.name)
        known = self._source.columns and [*self._source.columns, *(built.name for built in self._built)]
        self.said = said = _with_names(first, instruct, known)
        for table in tables:
            self.facts += Facts.of(table, said, self.facts)
            self.schema = provisional(said, self.facts)
            with pointing_to_logs(self.schema):
                frame = _storable(table, self.schema, self.facts, is_final=complete or said.log is not None)
            yield table, frame


def _storable(table: Table, schema: Schema, facts: Facts, is_final: bool) -> pl.DataFrame:
    """Convert a part, but leave as it came each column whose guessed role may yet need its text."""

    def held(column: Column) -> Column:
        seen = facts.columns.get(column.name) or Profile()
        # Stored rows are converted again under the final schema, which settles blanks and infinities.
        column = replace(column, blank=False) if column.blank else column
        if is_final:
            return column
        if not _is_safe(table, column, seen):
            return replace(column, role="context")
        if column.role in NUMBER_ROLES and (seen.odd or seen.infinite):
            return replace(column, missing=tuple(seen.odd), beyond=math.inf)  # `refine` judges the words.
        return column

    present = [c for c in schema.columns if c.chosen_by == "user" or c.name in table]
    names = [column.name for column in present]
    columns = tuple(map(held, present))
    numbers = [
        c.name
        for c, now in zip(present, columns, strict=True)
        if c.role in NUMBER_ROLES and now.role != c.role
    ]
    return convert(table, replace(schema, columns=columns), False, names, numbers)


def _is_safe(table: Table, column: Column, seen: Profile) -> bool:
    if column.chosen_by == "user":
        return True
    if column.role in NUMBER_ROLES and column.unit and column.unit not in UNITS:
        return False
    if column.role == "time":
        return not seen.numbers
    if column.role not in NUMBER_ROLES or (seen.whole and seen.high >= 1e15) or seen.could_be_codes:
        return column.role == "category" and len(seen.types) == 1 and not seen.numbers
    if seen.proven_numbers or seen.types == {"number"}:
        return True
    # Only now can the rest of the file say which number 1,234 is.
    return not seen.not_numbers and spelled(table.cells(column.name)).unsure.any()


def _opened(parts: Iterable[Table]) -> tuple[Table, Iterator[Table]]:
    """The first part without its rows, and all parts."""
    first, tables = _peeked(iter(parts))
    return replace(first, frame=first.frame.clear()), tables


def _peeked(items: Iterator[T]) -> tuple[T, Iterator[T]]:
    """The first item, and all of them. The first is let go once it has been taken."""
    ahead = [next(items)]
    return ahead[0], itertools.chain((ahead.pop() for _ in range(1)), items)


def _with_names(first: Table, use: Callable[[Sequence[str]], T], known: Sequence[str] = ()) -> T:
    """Use the names of the first part. Only if they will not do, look for columns that come later."""
    try:
        return use(known or first.frame.columns)
    except InputError:
        if known or first.whole is None:
            raise
    with first.whole.again() as tables:
        return use(list(dict.fromkeys(name for table in tables for name in table.frame.columns)))
