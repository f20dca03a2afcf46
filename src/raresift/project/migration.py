"""Bringing a project of an earlier format up to date.

New parts are written first, and one commit lists them and raises the version. So a migration that is killed
leaves a whole project of the old format, and the next one starts again.
"""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from raresift.io.columns import Schema
from raresift.logs.counting import count_lines
from raresift.logs.windows import WindowRows
from raresift.messages import notice
from raresift.model.format1 import upgraded_schema
from raresift.project.format2_watch import store_sent_incidents
from raresift.rows.arrival import with_spans
from raresift.store.database import FORMAT_VERSION, Database
from raresift.store.journal import add_columns_of_format_3
from raresift.store.parts import Part, PartWriter, sole_writer


def migrate(database: Database) -> None:
    if database.version == FORMAT_VERSION:
        return
    with sole_writer(database.folder) as writer:
        if database.version == FORMAT_VERSION:  # another process was quicker
            return
        documents = _documents(database, writer) if database.version == 1 else {}
        with database.transaction():
            database.put_all(documents)
            for step in STEPS_TO_FORMAT_3:
                step(database)
            database.run(f"PRAGMA user_version = {FORMAT_VERSION}")
    notice(f"Brought {database.folder.name} up to format {FORMAT_VERSION}, which older releases cannot open.")


def _documents(database: Database, writer: PartWriter) -> dict[str, Any]:
    is_log = bool(database.get("line_parts"))
    schema, parts = _table(database, "schema", "parts", is_log)
    documents: dict[str, Any] = {}
    if is_log:  # its rows had a column for every kind
        source, lines = _table(database, "line_schema", "line_parts", False)
        documents = {"line_schema": source.to_dict(), "line_parts": list(map(asdict, lines))}
        parts = [*count_lines(WindowRows(database.folder, schema, []), lines, source, writer).parts]
    return documents | {"schema": schema.to_dict(), "parts": list(map(asdict, parts))}


def _table(
    database: Database, schema_name: str, parts_name: str, is_counted: bool
) -> tuple[Schema, list[Part]]:
    with database.parsing():
        schema = Schema.from_dict(upgraded_schema(database.get(schema_name), is_counted))
        parts = [Part(**part) for part in database.get(parts_name)]
    folder: Path = database.folder
    return schema, [] if is_counted else with_spans(folder, schema, parts)


# They run in order, inside the transaction that raises the version.
STEPS_TO_FORMAT_3: list[Callable[[Database], None]] = [add_columns_of_format_3, store_sent_incidents]
