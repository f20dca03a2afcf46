"""Converting each column of a table by its role."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from raresift.errors import InputError
from raresift.io.columns import BLANK, NUMBER_ROLES, Column, Schema, find_name, fold
from raresift.io.formats.layout import check_distinct
from raresift.io.skips import NewColumns
from raresift.io.table import Cells, Table
from raresift.io.values.numerals import to_numbers
from raresift.io.values.remarks import NumberNotices
from raresift.io.values.texts import categories_of, to_ids, to_levels, to_names
from raresift.io.values.time_zones import INSTANT
from raresift.io.values.times import to_times
from raresift.messages import notice, plural, quoted, some


def conform(table: Table, schema: Schema, *, for_scoring: bool = False) -> pl.DataFrame:
    """Give the schema's columns, in its order and with their final types, one row per input row."""
    check_columns(table.frame.columns, table.name, schema, for_scoring)
    frame = convert(table, schema, for_scoring, remarks=(remarks := NumberNotices()))
    remarks.tell(table.name)
    return frame


def convert(
    table: Table,
    schema: Schema,
    for_scoring: bool,
    elsewhere: Collection[str] = (),
    held: Sequence[str] = (),
    remarks: NumberNotices | None = None,
) -> pl.DataFrame:
    """The work of `conform` on one part. It adds to `remarks`.

    `elsewhere` names columns that other parts have: here they are empty, not absent. `held` names columns
    of numbers that stay text for now.
    """
    if absent := [name for name in elsewhere if name not in table]:
        empty = pl.repeat(None, table.frame.height, dtype=pl.String, eager=True)
        table = replace(table, frame=table.frame.hstack([empty.alias(name) for name in absent]))
    sources = _match(table.frame.columns, table.name, schema)
    counted = {sources[c.name]: c for c in schema.columns if c.role in NUMBER_ROLES and c.name in sources}
    remarks = remarks or NumberNotices()
    numbers = to_numbers(table, counted, schema.options.decimal, held, remarks)
    for name, values in numbers.items():
        given = table.frame.get_column(name)
        if name not in remarks.gaps and given.dtype == pl.String and name not in absent:
            remarks.gaps[name] = table.start  # Earlier parts lacked the column.
        remarks.gaps[name] += values.null_count() - (0 if given.dtype == pl.String else given.null_count())
    columns = {}
    for column in schema.columns:
        source = sources.get(column.name)
        if source in numbers:
            columns[column.name] = numbers[source]
        elif source is not None:
            columns[column.name] = _converted(table.cells(source), column, schema, for_scoring)
        elif column.role != "id":
            dtype = (
                pl.Float64 if column.role in NUMBER_ROLES else INSTANT if column.role == "time" else pl.String
            )
            columns[column.name] = pl.repeat(None, table.frame.height, dtype=dtype, eager=True)
        if column.blank and column.role == "category":
            columns[column.name] = columns[column.name].fill_null(BLANK)
    return pl.DataFrame(columns)


def _match(given: Sequence[str], place: str, schema: Schema) -> dict[str, str]:
    """Map the schema's names to the table's. Exact names go first: kinds of alert may differ only by case."""
    wanted = {column.name for column in schema.columns}
    sources = {name: name for name in given if name in wanted}
    by_key = {fold(name): name for name in wanted}
    for name in given:
        if name not in wanted and (target := by_key.get(fold(name))) is not None:
            if target in sources:
                check_distinct(given, place)
            sources[target] = name
    return sources


def check_columns(given: Sequence[str], place: str, schema: Schema, for_scoring: bool) -> None:
    """Refuse or give notice of absent and new columns."""
    sources = _match(given, place, schema)
    used = set(sources.values())
    if used and (new := tuple(name for name in given if name not in used)):
        notice(
            f"{place}: left out {plural(len(new), 'new column')}: {some(map(quoted, new))}.", NewColumns(new)
        )
    needed = (
        [schema.log.detector, schema.time, schema.entity]
        if schema.log
        else [None if for_scoring else schema.id, schema.time if schema.timed else None]
    )
    detectors = [quoted(column.name) for column in schema.detectors if column.name not in sources]
    if not given:
        raise InputError(f"{place} has no rows. Give a table with a header and at least one row.")
    for name in needed:
        if name is not None and name not in sources:
            find_name(name, given, place)
    if detectors and len(detectors) == len(schema.detectors):
        raise InputError(
            f"{place} has none of the columns that the model reads ({some(detectors)}). Its columns are "
            f"{some(map(quoted, given))}. Check that it is the right file, and has a header."
        )
    if detectors := [quoted(c.name) for c in schema.detectors if c.name not in sources and not c.blank]:
        notice(f"{place} lacks {plural(len(detectors), 'column')}, read as missing: {some(detectors)}.")
    for name in (schema.time, schema.entity):
        if name is not None and name not in sources:
            notice(f"{place} lacks the column {quoted(name)}, which is left empty.")


def _converted(cells: Cells, column: Column, schema: Schema, for_scoring: bool) -> pl.Series:
    match column.role:
        case "id":
            return to_ids(cells, unique=not for_scoring)
        case "time":
            times = to_times(cells, schema.options)
            if schema.log or schema.timed:
                cells.refuse(times.is_null(), "is no time, and every row needs one. Mend or delete the line.")
            return times
        case "entity":
            return to_names(cells.values)
        case "category":
            return categories_of(cells)
        case "level":
            return to_levels(cells, column.levels)
        case _:
            return cells.values
