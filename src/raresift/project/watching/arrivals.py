"""The rows that a project has gained, or that have gained lines, read at the cost of those alone."""

import numpy as np
import polars as pl

from raresift.core.arrays import Ints
from raresift.logs.counting import window_keys
from raresift.logs.windows import window_ids
from raresift.project.fitting.current_rows import Contents

ARRIVALS = pl.Schema({"entity": pl.String, "time": pl.Int64})


def positions_after(now: Contents, total: int) -> Ints:
    """Of a table's rows that came since the project had taken in so many."""
    return np.arange(max(len(now.rows) - (now.total - total), 0), len(now.rows))


def arrivals(now: Contents, total: int) -> pl.DataFrame:
    """Of a project with time: the `entity` and `time` of each such row. A `total` of 0 gives all rows."""
    found, schema = [ARRIVALS.to_frame()], now.rows.schema
    if lines := now.lines:
        for part in now.parts_after(total) if now.total > total else ():
            keys = window_keys(lines.folder, lines.schema, part)
            found.append(keys.select("entity", time="start").unique().cast(ARRIVALS))
        return pl.concat(found).unique()
    entity, first = pl.col(schema.entity) if schema.entity else None, len(now.rows) - (now.total - total)
    for number in np.flatnonzero(now.rows.starts[1:] > first).tolist():
        frame = now.rows.frame(number)[max(first - int(now.rows.starts[number]), 0) :]
        found.append(frame.select(entity=entity, time=pl.col(schema.time or "").to_physical()).cast(ARRIVALS))
    return pl.concat(found)


def ids_of(now: Contents, total: int, new: pl.DataFrame) -> pl.Series:
    """`new` are the arrivals since that `total`."""
    if new.is_empty():
        return pl.Series(dtype=pl.String)
    if now.lines:
        return window_ids(new["time"], new["entity"])
    return now.rows.id_series(positions_after(now, total))
