"""How the lines of a kind that was found in free text are known: by wildcards, which SQL and Sigma both have.

A wildcard takes more than a template's slot does, so each is tried on the log's own messages.
"""

import re
from collections.abc import Collection, Sequence

import polars as pl

from raresift.export.rule import Among, Kind, Like
from raresift.io.columns import Column, LogSource, Schema, fold
from raresift.io.schema.sources import own_name, stored_names
from raresift.io.values.free_text import BREAK, MASK
from raresift.io.values.texts import as_text, to_names
from raresift.logs.by_source import kind_numbers
from raresift.logs.counting import window_keys
from raresift.logs.templates import name_of
from raresift.logs.windows import kinds_of
from raresift.rows.stored import Rows

MOST_EXCEPTIONS = 10


def templated_kinds(
    lines: Rows, schema: Schema, numbers: Collection[int], source: LogSource
) -> dict[int, Kind]:
    """Those that wildcards tell from all other kinds. All are of the `source`."""
    own = {fold(column.name): column.name for column in lines.schema.columns}
    assert source.schema.message
    stored = stored_names(source, lines.schema, source.schema.message.sources)
    *programs, message = (own.get(fold(name), "") for name in stored)
    programs, columns, kinds = list(filter(None, programs)), kinds_of(schema), {}
    said = _said(lines, schema, programs, message)
    said = said.filter(
        pl.col("kind").is_in([n for n, kind in enumerate(columns) if kind.source == source.mark])
    )
    for number in numbers:
        mine = said.filter(kind=number)
        if mine.is_empty() or mine.select(pl.exclude("text")).n_unique() > 1:
            continue
        cells = [
            Among(own_name(source, lines.schema, name), tuple(mine[f"program {name}"].head(1).drop_nulls()))
            for name in programs
        ]
        same = (pl.col(f"program {name}").eq_missing(mine[f"program {name}"][0]) for name in programs)
        if likes := _likes(
            own_name(source, lines.schema, message), columns, number, said.filter(pl.lit(True), *same)
        ):
            kinds[number] = Kind(columns[number].name, (*cells, *likes), source=source.mark)
    return kinds


def _said(lines: Rows, schema: Schema, programs: Sequence[str], message: str) -> pl.DataFrame:
    """Each distinct `kind`, `text` and program. No template has a digit, so all numbers are 0."""
    pieces = []
    for part in lines.parts:
        keys = window_keys(lines.folder, lines.schema, part)
        text = as_text(part.column(lines.folder, message, verify=False)).str.replace_all("[0-9]+", "0")
        heads = {f"program {n}": to_names(part.column(lines.folder, n, verify=False)) for n in programs}
        kind = kind_numbers(keys["kind"], schema, keys["start"])
        pieces.append(pl.DataFrame({"kind": kind, "text": text, **heads}).drop_nulls("text").unique())
    return pl.concat(pieces).unique()


def _likes(message: str, columns: Sequence[Column], number: int, said: pl.DataFrame) -> list[Like]:
    """The kind's wildcard, and then those of the other kinds that it would take too."""
    mine = said.filter(kind=number)["text"]
    if not (own := _fitted(message, columns[number], mine)):
        return []
    likes, others = [own], said.filter(own.holds(said["text"]), pl.col("kind") != number)
    for (other,), lines in others.sort("kind").group_by("kind", maintain_order=True):
        like = _fitted(message, columns[other], lines["text"])
        if not like or like.holds(mine).any() or len(likes) > MOST_EXCEPTIONS:
            return []
        likes.append(Like(message, like.pieces, negated=True))
    return likes


def _fitted(message: str, kind: Column, texts: pl.Series) -> Like | None:
    """The tightest that takes all `texts`. They may have further blanks or lines, which templates lack."""
    if not kind.templates or kind.is_flood:
        return None
    widest = max((t.text for t in kind.templates), key=lambda text: name_of(text) in kind.name)
    parts = ["", *re.split(r"(<\*>| )", name_of(BREAK + widest.partition(BREAK)[2])), ""]
    gaps = [0, len(parts) - 1, *(at for at, part in enumerate(parts) if part == " ")]

    def like(loose: Collection[int]) -> Like:
        text = "".join(MASK if at in loose else part for at, part in enumerate(parts))
        return Like(message, tuple(re.split(r"(?:<\*>)+", text)))

    if like(()).holds(texts).all():
        return like(())
    loose = set(gaps)
    for at in gaps:
        if like(loose - {at}).holds(texts).all():
            loose.remove(at)
    return like(loose) if like(loose).holds(texts).all() else None
