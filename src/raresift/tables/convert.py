"""Converting each column of a table by its role."""

import polars as pl

from raresift.errors import InputError
from raresift.messages import notice, plural, quoted, some
from raresift.tables.alerts import alert_lines, without_overlap
from raresift.tables.layout import check_distinct
from raresift.tables.numerals import to_numbers
from raresift.tables.schema import NUMBER_ROLES, Column, Schema, find_name, fold
from raresift.tables.table import Cells, Table
from raresift.tables.texts import to_categories, to_ids, to_levels, to_names
from raresift.tables.times import INSTANT, to_times


def conform(table: Table, schema: Schema, *, for_scoring: bool = False) -> pl.DataFrame:
    """Give the schema's columns, in its order and with their final types, one row per input row.

    Of an alert log, lines that name no alert are left out, and so are lines that an earlier file brought.
    """
    sources = _match(table, schema)
    _check_absent(table, schema, sources, for_scoring)
    if schema.log:
        table = alert_lines(table, sources[schema.log.detector])
    counted = [sources[c.name] for c in schema.columns if c.role in NUMBER_ROLES and c.name in sources]
    numbers = to_numbers(table, counted, schema.options.decimal)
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
    frame = pl.DataFrame(columns)
    return without_overlap(frame, table) if schema.log else frame


def _match(table: Table, schema: Schema) -> dict[str, str]:
    """Map the schema's names to the table's. Exact names go first: kinds of alert may differ only by case."""
    given, wanted = table.frame.columns, {column.name for column in schema.columns}
    sources = {name: name for name in given if name in wanted}
    by_key = {fold(name): name for name in wanted}
    new = []
    for name in given:
        if name not in wanted:
            target = by_key.get(fold(name))
            if target in sources:
                check_distinct(given, table.name)
            if target is None:
                new.append(quoted(name))
            else:
                sources[target] = name
    if new and sources:
        notice(f"{table.name}: left out {plural(len(new), 'new column')}: {some(new)}.")
    return sources


def _check_absent(table: Table, schema: Schema, sources: dict[str, str], for_scoring: bool) -> None:
    needed = (
        [schema.log.detector, schema.time, schema.entity]
        if schema.log
        else [None if for_scoring else schema.id, schema.time if schema.timed else None]
    )
    detectors = [quoted(column.name) for column in schema.detectors if column.name not in sources]
    if not table.frame.width:
        raise InputError(f"{table.name} has no rows. Give a table with a header and at least one row.")
    for name in needed:
        if name is not None and name not in sources:
            find_name(name, table.frame.columns, table.name)
    if detectors and len(detectors) == len(schema.detectors):
        raise InputError(
            f"{table.name} has none of the detector columns ({some(detectors)}). Its columns are "
            f"{some(map(quoted, table.frame.columns))}. Check that it is the right file, and has a header."
        )
    if detectors:
        notice(
            f"{table.name} lacks {plural(len(detectors), 'detector')}, read as missing: {some(detectors)}."
        )
    for name in (schema.time, schema.entity):
        if name is not None and name not in sources:
            notice(f"{table.name} lacks the column {quoted(name)}, which is left empty.")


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
            return to_categories(cells.values)
        case "level":
            return to_levels(cells, column.levels)
        case _:
            return cells.values
