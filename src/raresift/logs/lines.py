"""The lines behind some rows of an alert log. Only the parts that reach into their windows are opened."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from raresift.core.arrays import Ints
from raresift.io.columns import Schema
from raresift.io.schema.sources import marks_of, names_by_mark
from raresift.io.values.texts import as_text
from raresift.logs.by_source import kind_numbers
from raresift.logs.counting import window_keys
from raresift.logs.windows import kinds_of
from raresift.rows.stored import Rows
from raresift.store.parts import Part

FOUND = pl.Schema({"offset": pl.Int64, "row": pl.Int64, "kind": pl.String})


def lines_behind(lines: Rows, schema: Schema, rows: pl.DataFrame) -> Iterator[tuple[int, pl.DataFrame]]:
    """Each part's number, with its lines' `offset` in it, `row` among `rows`, and `kind` as the rows name it.

    `rows` have the time and entity columns of `schema`, as a batch's frame does.
    """
    assert lines.schema.log and schema.time
    start, window = rows.get_column(schema.time).cast(pl.Int64), lines.schema.log.window
    entity = rows.get_column(schema.entity).cast(pl.String) if schema.entity else None
    wanted = pl.DataFrame({"start": start, "row": np.arange(rows.height)}).with_columns(
        entity=pl.lit(entity, pl.String)
    )
    names = pl.Series([kind.name for kind in kinds_of(schema)], dtype=pl.String)
    for number, part in enumerate(lines.parts):
        here = wanted.filter(pl.col("start").is_between((part.first or 0) - window + 1, part.last or 0))
        if not here.height:
            continue
        keys = window_keys(lines.folder, lines.schema, part).cast({"entity": pl.String})
        found = keys.with_row_index("offset").join(
            here, on=["start", "entity"], nulls_equal=True, maintain_order="left"
        )
        if found.height and len(aside := lines.set_aside(number, unless_always=True)):
            found = found.filter(~np.isin(found["offset"].to_numpy(), aside))
        if found.height:
            named = names.gather(kind_numbers(found["kind"], schema, found["start"]))
            yield number, found.select("offset", "row", kind=named).cast(FOUND)


def first_times(lines: Rows, schema: Schema, rows: pl.DataFrame) -> pl.DataFrame:
    """The `first` line's time of each `kind` in each `row`."""
    found = [FOUND.to_frame().with_columns(first=pl.lit(0, pl.Int64))]
    for number, own in lines_behind(lines, schema, rows):
        found.append(own.with_columns(first=lines.times(number)[own["offset"].to_numpy()]))
    return pl.concat(found).group_by("row", "kind").agg(pl.min("first"))


def lines_by_source(lines: Rows) -> dict[str, int]:
    """How many of the stored lines each source gave."""
    assert lines.schema.log
    names = names_by_mark(lines.schema)
    if len(names) == 1:
        return dict.fromkeys(names.values(), len(lines))
    counts = Counter[str]()
    for part in lines.parts:
        counts.update(_lines_by_mark(lines.folder, lines.schema.log.detector, part, tuple(names)))
    return {name: counts[mark] for mark, name in names.items()}


@lru_cache(maxsize=4096)
def _lines_by_mark(folder: Path, detector: str, part: Part, marks: tuple[str, ...]) -> dict[str, int]:
    kinds = part.column(folder, detector, verify=False).alias("kind").value_counts()
    return dict(kinds.group_by(marks_of(kinds["kind"], marks).alias("mark")).agg(pl.sum("count")).rows())


def texts_of(lines: Rows, number: int, offsets: Ints, names: Sequence[str]) -> dict[str, pl.Series]:
    """Those of these columns that the part has, as text."""
    stored = lines.parts[number].columns(lines.folder, names)
    return {column.name: as_text(column.gather(offsets)) for column in stored}
