"""Shorthand shared by the tests of this layer. They run in a scratch folder."""

import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from raresift import Project
from raresift.io.columns import ReadOptions, Schema
from raresift.io.formats.read import PART_CELLS, Source, opened
from raresift.model.new_rows import store_rows
from raresift.project.adding.intake import Intake
from raresift.rows.arrival import in_roles
from raresift.store.parts import FOLDER, PartWriter

DEFAULTS = ReadOptions()


def saved(content: str | bytes, name: str = "march.csv") -> Path:
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def taken_in(
    source: Source, options: ReadOptions = DEFAULTS, cells: int = PART_CELLS, **said: Any
) -> tuple[Schema, list[pl.DataFrame]]:
    """What a project reads back after `init`."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / FOLDER).mkdir()
        intake = Intake([opened(source, options, cells)], options)
        schema, arrival = intake.first_rows(said, PartWriter(Path(folder)))
        return schema, [in_roles(part.read(Path(folder)), schema) for part in arrival.parts]


def schema_of(source: Source, options: ReadOptions = DEFAULTS, **said: Any) -> Schema:
    return taken_in(source, options, **said)[0]


def loaded(source: Source, options: ReadOptions = DEFAULTS, **said: Any) -> pl.DataFrame:
    return pl.concat(taken_in(source, options, **said)[1])


def stored_to_score(source: Source, schema: Schema, cells: int = PART_CELLS) -> list[pl.DataFrame]:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / FOLDER).mkdir()
        parts = store_rows(schema, [opened(source, schema.options, cells)], PartWriter(Path(folder)))
        return [part.read(Path(folder)) for part in parts]


def to_score(source: Source, schema: Schema) -> pl.DataFrame:
    return pl.concat(stored_to_score(source, schema))


def windows_of(*sources: Source, **said: Any) -> pl.DataFrame:
    """An alert log's rows, with a column for every kind. Later sources are added."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Project.create(Path(folder, "p"), sources[0], **said) as project,
    ):
        for source in sources[1:]:
            project.add(source)
        every = np.arange(len(project.rows))
        return project.rows.take(every).insert_column(0, project.rows.id_series(every))


def utc(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)
