"""The window stage: an alert log's lines are counted into its rows.

Its state is the rows so far. Only the parts that new lines fall into are written again.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from raresift.core.time.series import NEVER
from raresift.io.columns import Column, Schema, fold
from raresift.logs.by_source import NewKinds, kind_numbers
from raresift.logs.windows import COUNTS, WindowRows, row_starts
from raresift.rows.stored import Rows
from raresift.runner import Runner, on_threads
from raresift.store.parts import Part, PartWriter

CELLS_PER_PART = 400_000
SMALL_PART = 20_000  # rows; later windows join such a part, where they would otherwise begin one
CELLS_PER_ROUND = 1_500_000  # that wait in memory to be merged


def no_rows(folder: Path, source: Schema) -> WindowRows:
    """Those of a log before its first line. `source` is the schema of its lines."""
    keys = [Column(_key_name(source.time), "time", "start of the window")]
    if source.entity:
        keys.append(Column(_key_name(source.entity), "entity", source.find(source.entity).why))
    columns = (Column("id", "id", "built from entity and window"), *keys)
    return WindowRows(folder, Schema(columns, source.options, timed=True), [])


def last_line_of(lines: Iterable[Part]) -> int:
    return max((part.last or 0 for part in lines), default=NEVER)


def window_keys(folder: Path, source: Schema, lines: Part) -> pl.DataFrame:
    """Each line's `start`, `entity` and `kind`. `kind_numbers` says which column a kind is."""
    assert source.log and source.time
    names = source.time, source.entity or "", source.log.detector
    read = lines.columns(folder, names)
    time, entity, kind = (lines.column_of(read, name) for name in names)
    return pl.DataFrame(
        {
            "start": time.cast(pl.Int64) // source.log.window * source.log.window,
            "entity": entity,
            "kind": kind,
        }
    )


def numbered_keys(rows: WindowRows, source: Schema, lines: Part) -> pl.DataFrame:
    """`window_keys` of lines that were counted into these rows, with each `kind` as its number."""
    keys = window_keys(rows.folder, source, lines)
    return keys.with_columns(kind=kind_numbers(keys["kind"], rows.schema, keys["start"]))


def heard_keys(rows: WindowRows, lines: Rows, part: Part) -> pl.DataFrame:
    """`numbered_keys`, with no `kind` for a line that is set aside."""
    keys, aside = numbered_keys(rows, lines.schema, part), lines.set_aside(lines.parts.index(part))
    return keys.with_columns(keys["kind"].scatter(aside, None)) if len(aside) else keys


def count_lines(
    rows: WindowRows,
    lines: Sequence[Part],
    source: Schema,
    writer: PartWriter,
    run: Runner = on_threads,
    may_refuse: bool = True,
) -> WindowRows:
    """The rows with these further lines in them. Too many kinds are refused, or else counted together."""
    schema, waiting, listed = rows.schema, list[pl.DataFrame](), set(rows.parts)
    news = list(NewKinds.of(rows.folder, schema, source, lines, run))
    for number, counts in enumerate(run(partial(_count, rows.folder, source), lines, "Counting alerts"), 1):
        for new in news:
            schema = new.with_kinds(schema, counts, may_refuse)
        waiting.append(
            counts.with_columns(kind=kind_numbers(counts["kind"], schema, counts["start"])).cast(COUNTS)
        )
        if number == len(lines) or sum(map(len, waiting)) > CELLS_PER_ROUND:
            earlier, rows, waiting = rows, add_counts(rows, pl.concat(waiting), writer, run), []
            for part in set(earlier.parts) - set(rows.parts) - listed:
                writer.discard(part)
    for new in news:
        schema = new.with_severities(schema)
    return WindowRows(rows.folder, schema, rows.parts, max(rows.last_line, last_line_of(lines)))


def uncount_lines(rows: WindowRows, lines: Sequence[Part], source: Schema, writer: PartWriter) -> WindowRows:
    keys = pl.concat(numbered_keys(rows, source, part) for part in lines)
    return add_counts(rows, keys.with_columns(count=1).cast(COUNTS).with_columns(count=-1), writer)


def add_counts(
    rows: WindowRows, counts: pl.DataFrame, writer: PartWriter, run: Runner = on_threads
) -> WindowRows:
    homes: list[Part | None] = [*rows.parts]
    firsts = [part.first or 0 for part in rows.parts]
    if not rows.parts or rows.parts[-1].rows >= SMALL_PART:
        homes.append(None)
        firsts.append((rows.parts[-1].last or 0) + 1 if rows.parts else 0)
    home = np.searchsorted(firsts[1:], counts["start"].to_numpy(), side="right")
    shares = {int(number): counts.filter(home == number) for number in np.unique(home)}
    merged = run(partial(_merged, writer), [(homes[number], more) for number, more in shares.items()], "")
    instead = dict(zip(shares, merged, strict=True))
    parts = [part for number, old in enumerate(homes) for part in instead.get(number, filter(None, [old]))]
    return WindowRows(rows.folder, rows.schema, parts, rows.last_line)


def _count(folder: Path, source: Schema, lines: Part) -> pl.DataFrame:
    return (
        window_keys(folder, source, lines)
        .group_by("start", "entity", "kind", maintain_order=True)
        .len("count")
    )


def _merged(writer: PartWriter, share: tuple[Part | None, pl.DataFrame]) -> list[Part]:
    part, more = share
    keys = ["start", "entity", "kind"]
    both = pl.concat([part.read(writer.project), more], how="vertical_relaxed") if part else more
    counts = both.group_by(keys).agg(pl.sum("count")).filter(pl.col("count") > 0).sort(keys).cast(COUNTS)
    start = counts["start"].to_numpy()
    cuts = np.unique([*np.searchsorted(start, start[::CELLS_PER_PART]), len(start)]).tolist()
    return [
        replace(writer.write_one(piece, (int(start[a]), int(start[b - 1]))), rows=len(row_starts(piece)) - 1)
        for a, b in pairwise(cuts)
        for piece in [counts[a:b]]
    ]


def _key_name(name: str | None) -> str:
    assert name is not None
    return f"data.{name}" if fold(name) == "id" else name
