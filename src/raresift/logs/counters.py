"""Fields that only count lines, such as how often a rule has fired. A new number there is no news."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from raresift.io.columns import Schema
from raresift.io.names import names_a_code
from raresift.io.values.texts import as_text
from raresift.logs.terms import fields_of
from raresift.store.parts import Part

LINES_READ = 20_000
LEAST_NUMBERS = 20  # fewer may be a scale, or a short list of types
LEAST_SHARE = 0.9  # of lines. A log may begin in mid-count, or lack some lines


def with_counters(folder: Path, schema: Schema, parts: Sequence[Part]) -> Schema:
    """Marks them by a log's first lines. A scan counts through ports too, so a code is never one."""
    pieces: dict[str, list[pl.Series]] = {name: [] for name in fields_of(schema) if not names_a_code(name)}
    wanted = LINES_READ
    for part in parts:
        for column in part.columns(folder, pieces) if wanted > 0 else ():
            pieces[column.name].append(as_text(column.head(wanted)))
        wanted -= part.rows
    found = {name for name, own in pieces.items() if own and counts_up(pl.concat(own))}
    columns = (
        replace(column, why="a counter, so only shown", chosen_by="serials")
        if column.name in found
        else column
        for column in schema.columns
    )
    return replace(schema, columns=tuple(columns))


def counts_up(texts: pl.Series) -> bool:
    """However often it starts again, a count passes each number at least as often as the next.

    >>> [counts_up(pl.Series(map(str, each))) for each in ([*range(1, 40), 1, 2], range(200, 600, 7))]
    [True, False]
    """
    texts = texts.drop_nulls()
    found = texts.cast(pl.Int64, strict=False).drop_nulls().alias("number").value_counts().sort("number")
    number, lines = pl.col("number"), pl.col("count")
    follows = found.filter(((number.diff() == 1) & (lines <= lines.shift())).fill_null(True))
    return (
        found.height >= LEAST_NUMBERS
        and follows["count"].sum() >= LEAST_SHARE * len(texts)
        and (follows.height >= LEAST_SHARE * found.height)
    )
