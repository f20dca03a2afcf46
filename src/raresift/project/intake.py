"""Bringing rows into a project."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import polars as pl

from raresift.disk import staged
from raresift.errors import InputError
from raresift.messages import notice, plural
from raresift.model.settings import Settings
from raresift.project import logs
from raresift.project.rows import Rows
from raresift.store.database import Database
from raresift.store.parts import FOLDER, Part, PartWriter, new_parts
from raresift.tables.alerts import to_rows
from raresift.tables.convert import conform
from raresift.tables.schema import ReadOptions, Schema
from raresift.tables.table import Table


def check_vacant(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir()) or folder.resolve() == Path.cwd()):
        raise InputError(
            f"{folder} already exists. Name a new folder, or bring rows into a project with `raresift add`."
        )


def create(folder: Path, table: Table, schema: Schema, settings: Settings) -> None:
    frame = conform(table, schema)
    with staged(folder) as draft, new_parts(draft) as writer:
        (draft / FOLDER).mkdir(parents=True)
        database = Database(draft, new=True)
        try:
            with database.transaction():
                if schema.log:
                    database.put("line_schema", schema.to_dict())
                    _list(database, "line_parts", writer.write(frame))
                    frame, schema = to_rows(frame, schema)
                database.put("schema", schema.to_dict())
                database.put("settings", settings.to_dict())
                _list(database, "parts", writer.write(frame))
                _record_inputs(database, table)
        finally:
            database.close()


def add(database: Database, writer: PartWriter, rows: Rows, table: Table, options: ReadOptions) -> None:
    """Store the rows of `table` that the project lacks. For use inside a transaction."""
    frame = conform(table, replace(rows.schema, options=options))
    fresh = _unknown_rows(frame, rows, table) if rows.schema.id else _unknown_files(frame, database, table)
    if skipped := frame.height - fresh.height:
        notice(f"Skipped {plural(skipped, 'row')} that the project already has.")
    if fresh.height:
        _list(database, "parts", [*rows.parts, *writer.write(fresh)])
        _record_inputs(database, table)


def add_lines(
    database: Database, writer: PartWriter, lines: Rows, rows: Rows, table: Table, options: ReadOptions
) -> pl.DataFrame:
    """Like `add`, for an alert log. Gives the lines that were new."""
    frame = conform(table, replace(lines.schema, options=options))
    fresh = logs.unknown_lines(lines, frame)
    if skipped := frame.height - fresh.height:
        notice(f"Skipped {plural(skipped, 'line')} that an earlier export brought.")
    if fresh.height:
        parts = [*lines.parts, *writer.write(fresh)]
        frame, schema = logs.recount(Rows(lines.folder, lines.schema, parts), rows)
        _list(database, "line_parts", parts)
        _list(database, "parts", writer.write(frame))
        database.put("schema", schema.to_dict())
        _record_inputs(database, table)
    return fresh


def _list(database: Database, name: str, parts: list[Part]) -> None:
    database.put(name, [asdict(part) for part in parts])


def _record_inputs(database: Database, table: Table) -> None:
    files = [{"name": Path(name).name, "sha256": digest} for name, digest in table.files]
    database.put("inputs", [*(database.get("inputs") or ()), *files])


def _unknown_files(frame: pl.DataFrame, database: Database, table: Table) -> pl.DataFrame:
    """With no ids, only a whole file can be recognised."""
    seen = {known["sha256"] for known in database.get("inputs")}
    unknown = [digest not in seen for _, digest in table.files] or [True]
    return frame.filter(np.repeat(unknown, [len(part.numbers) for part in table.parts]))


def _unknown_rows(frame: pl.DataFrame, rows: Rows, table: Table) -> pl.DataFrame:
    schema = rows.schema
    ids = frame.get_column(schema.id or "")
    positions = rows.positions(ids)
    known = np.flatnonzero(positions >= 0)
    stored = rows.take(positions[known])
    for name in filter(None, (schema.time, schema.entity, *(column.name for column in schema.detectors))):
        differing = frame.get_column(name).gather(known).ne_missing(stored.get_column(name)).arg_true()
        if len(differing):
            row = int(known[differing[0]])
            raise InputError(
                f"{table.where(row)}: the project already has the id {ids[row]!r}, with another value of "
                f"{name!r}. Give new rows new ids. Nothing was added."
            )
    return frame.filter(positions < 0)
