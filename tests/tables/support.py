"""Shorthand shared by the tests of this layer. They run in a scratch folder."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from raresift.tables.convert import conform
from raresift.tables.read import Source, read
from raresift.tables.roles import propose
from raresift.tables.schema import ReadOptions, Schema

DEFAULTS = ReadOptions()


def saved(content: str | bytes, name: str = "march.csv") -> Path:
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def schema_of(source: Source, options: ReadOptions = DEFAULTS, **said: Any) -> Schema:
    return propose(read(source, options), options, **said)


def loaded(source: Source, options: ReadOptions = DEFAULTS, **said: Any) -> pl.DataFrame:
    """What `init` would store."""
    table = read(source, options)
    return conform(table, propose(table, options, **said))


def to_score(source: Source, schema: Schema) -> pl.DataFrame:
    return conform(read(source, schema.options), schema, for_scoring=True)


def utc(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)
