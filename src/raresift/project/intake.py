"""Bringing rows into a project, a part at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from raresift.disk import staged
from raresift.errors import InputError
from raresift.messages import notice, plural
from raresift.model.settings import Settings
from raresift.project import logs
from raresift.project.rows import Rows
from raresift.runner import on_threads
from raresift.store.database import Database
from raresift.store.parts import FOLDER, Part, PartWriter
from raresift.tables.alerts import to_rows
from raresift.tables.convert import conform
from raresift.tables.intake import Proposal, conformed
from raresift.tables.read import Source, read, read_parts
from raresift.tables.schema import ReadOptions, Schema
from raresift.tables.table import Table


@dataclass
class Arrival:
    """Rows that are on disk, and that the database does not list yet."""

    parts: list[Part] = field(default_factory=list)
    files: dict[tuple[str, str], None] = field(default_factory=dict)  # name and SHA-256, in order
    skipped: int = 0
    counted: tuple[pl.DataFrame, Schema] | None = None  # the rows, if the parts hold an alert log's lines

    def __add__(self, later: "Arrival") -> "Arrival":
        return Arrival(self.parts + later.parts, self.files | later.files, self.skipped + later.skipped)

    @classmethod
    def of(cls, writer: PartWriter, kept: Iterable[tuple[Table, pl.DataFrame]]) -> "Arrival":
        """Each frame holds those rows of its table that are to be stored."""

        def write(pair: tuple[Table, pl.DataFrame]) -> "Arrival":
            table, frame = pair
            files = dict.fromkeys(table.files if frame.height else ())
            return cls(writer.write(frame), files, table.frame.height - frame.height)

        return sum(on_threads(write, kept, "Reading"), cls())

    def record(self, database: Database, name: str, before: Sequence[Part] = ()) -> None:
        database.put(name, [asdict(part) for part in (*before, *self.parts)])
        files = [{"name": Path(file).name, "sha256": digest} for file, digest in self.files]
        database.put("inputs", [*(database.get("inputs") or ()), *files])


def create(folder: Path, settings: Settings, bring: Callable[[PartWriter], tuple[Schema, Arrival]]) -> None:
    """The folder appears only once it is complete."""
    if folder.is_file():
        raise InputError(
            f"{folder} already exists, as a file. Name the project's folder first, then the data."
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir()) or folder.resolve() == Path.cwd()):
        raise InputError(
            f"{folder} already exists. Name a new folder. If it is your project, go on with "
            "`raresift status`, `raresift add` or, in Python, Project.open."
        )
    with staged(folder) as draft:
        (draft / FOLDER).mkdir(parents=True)
        writer = PartWriter(draft.absolute())
        schema, arrival = bring(writer)
        with closing(Database(draft, new=True)) as database, database.transaction():
            if arrival.counted:
                database.put("line_schema", schema.to_dict())
                arrival.record(database, "line_parts")
                frame, schema = arrival.counted
                arrival = Arrival(writer.write(frame))
            database.put("schema", schema.to_dict())
            database.put("settings", settings.to_dict())
            arrival.record(database, "parts")


def first_rows(
    data: Source, options: ReadOptions, said: dict[str, Any], writer: PartWriter
) -> tuple[Schema, Arrival]:
    proposal = Proposal(read_parts(data, options), options, **said)
    if said["detector"] is None:
        arrival = Arrival.of(writer, proposal)
        return proposal.schema, arrival
    ((table, lines),) = proposal
    with ThreadPoolExecutor(1) as beside:
        written = beside.submit(Arrival.of, writer, [(table, lines)])
        counted = to_rows(lines, proposal.schema)
    return proposal.schema, replace(written.result(), counted=counted)


def more_rows(
    rows: Rows, known_files: Collection[str], options: ReadOptions, writer: PartWriter, data: Source
) -> Arrival:
    """Store the rows that the project lacks. `known_files` holds the checksums of earlier inputs."""

    def fresh() -> Iterator[tuple[Table, pl.DataFrame]]:
        for table, frame in conformed(read_parts(data, options), replace(rows.schema, options=options)):
            if rows.schema.id:
                yield table, _unknown_rows(frame, rows, table)
            else:  # only a whole file can be recognised
                unknown = [digest not in known_files for _, digest in table.files] or [True]
                yield table, frame.filter(np.repeat(unknown, [len(part.numbers) for part in table.parts]))

    return Arrival.of(writer, fresh())


def more_lines(
    database: Database, lines: Rows, rows: Rows, options: ReadOptions, writer: PartWriter, data: Source
) -> pl.DataFrame:
    """Store and list the lines that an alert log lacks, count its rows again, and give those lines."""
    table = read(data, options)
    frame = conform(table, replace(lines.schema, options=options))
    fresh = logs.unknown_lines(lines, frame)
    if skipped := frame.height - fresh.height:
        notice(f"Skipped {plural(skipped, 'line')} that an earlier export brought.")
    if fresh.height:
        arrival = Arrival.of(writer, [(table, fresh)])
        arrival.record(database, "line_parts", lines.parts)
        frame, schema = logs.recount(Rows(lines.folder, lines.schema, [*lines.parts, *arrival.parts]), rows)
        Arrival(writer.write(frame)).record(database, "parts")
        database.put("schema", schema.to_dict())
    return fresh


def _unknown_rows(frame: pl.DataFrame, rows: Rows, table: Table) -> pl.DataFrame:
    schema = rows.schema
    ids = frame.get_column(schema.id or "")
    positions = rows.find(ids)
    if not len(known := np.flatnonzero(positions >= 0)):
        return frame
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
