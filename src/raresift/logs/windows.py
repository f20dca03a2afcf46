"""The rows of an alert log: one for each entity and window with alerts.

Only (window, entity, kind, count) is stored, in that order, in parts that share no window.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from raresift.core.arrays import Ints
from raresift.core.sparse import Sparse, dense
from raresift.core.time.series import NEVER
from raresift.io.columns import KEY_ROLES, Column, Schema
from raresift.io.values.time_zones import INSTANT
from raresift.rows.batch import Batch
from raresift.rows.stored import Rows, new_categorical
from raresift.store.parts import Part

COUNTS = pl.Schema({"start": pl.Int64, "entity": pl.String, "kind": pl.UInt16, "count": pl.UInt32})
ID_TIME = "%Y-%m-%dT%H:%M:%SZ"


def kinds_of(schema: Schema) -> list[Column]:
    """By their numbers, which they keep for good."""
    return [column for column in schema.columns if column.role not in KEY_ROLES]


def window_ids(start: pl.Series, entity: pl.Series | None) -> pl.Series:
    distinct = start.cast(INSTANT).unique()
    times = start.cast(INSTANT).replace_strict(
        distinct, distinct.dt.to_string(ID_TIME), return_dtype=pl.String
    )
    named = [] if entity is None else [entity.cast(pl.String)]
    return pl.select(id=pl.concat_str(*named, times, separator="@", ignore_nulls=True)).to_series()


def row_starts(counts: pl.DataFrame) -> Ints:
    start, entity = pl.col("start"), pl.col("entity")
    opens = counts.select(start.ne_missing(start.shift()) | entity.ne_missing(entity.shift())).to_series()
    return np.append(opens.arg_true().to_numpy().astype(np.int64), counts.height)


def keys_frame(schema: Schema, start: pl.Series, entity: pl.Series, counts: Sparse) -> pl.DataFrame:
    """Time, entity, and the kinds that are only shown."""
    columns = {schema.time or "": start.cast(INSTANT)} | ({schema.entity: entity} if schema.entity else {})
    shown = {kind.name: number for number, kind in enumerate(kinds_of(schema)) if kind.role == "context"}
    cells = dense(counts, np.array(list(shown.values()), int)).astype(float)
    return pl.DataFrame(columns | dict(zip(shown, map(pl.Series, cells.T), strict=True)))


class WindowRows(Rows):
    """A part's `rows` are its windows. `last_line` is the time of the log's latest alert."""

    def __init__(self, folder: Path, schema: Schema, parts: Sequence[Part], last_line: int = NEVER) -> None:
        super().__init__(folder, schema, parts)
        self.last_line = last_line
        self._keys: dict[int, pl.DataFrame] = {}
        self._entities = new_categorical()

    def __reduce__(self) -> tuple[object, ...]:
        return WindowRows, (self.folder, self.schema, self.parts, self.last_line)

    def stored(self, number: int) -> tuple[pl.DataFrame, Sparse]:
        """A part's rows: their `start` and `entity`, and their counts."""
        cells = self.parts[number].read(self.folder)
        starts, none = row_starts(cells), np.zeros(len(kinds_of(self.schema)))
        counts = Sparse(starts, cells["kind"].to_numpy(), cells["count"].to_numpy(), none)
        return cells.select("start", "entity")[starts[:-1]], counts

    def counts_at(self, start: int) -> pl.DataFrame:
        parts = (
            part.read(self.folder) for part in self.parts if (part.first or 0) <= start <= (part.last or 0)
        )
        return pl.concat([COUNTS.to_frame(), *parts]).filter(start=start)

    def keys(self, number: int) -> pl.DataFrame:
        if number not in self._keys:
            self._keys[number] = self.stored(number)[0].cast({"entity": self._entities})
        return self._keys[number]

    def frame(self, number: int) -> pl.DataFrame:
        keys, counts = self.stored(number)
        return keys_frame(self.schema, keys["start"], keys["entity"], counts)

    def _some(self, number: int, offsets: Ints) -> pl.DataFrame:
        """With a column for every kind, so only for few rows."""
        keys, counts = self.stored(number)
        keys, counts = keys[offsets], counts[offsets]
        cells = zip(kinds_of(self.schema), dense(counts).T.astype(float), strict=True)
        frame = keys_frame(self.schema, keys["start"], keys["entity"], counts)
        return pl.DataFrame({c.name: c for c in frame} | {kind.name: column for kind, column in cells})

    def batch(self, number: int) -> Batch:
        raise TypeError("An alert log's rows come in batches only with their features.")

    def as_stored(self, name: str) -> pl.Series:
        kind = np.array([[column.name for column in kinds_of(self.schema)].index(name)])
        parts = (dense(self.stored(number)[1], kind)[:, 0] for number in range(len(self.parts)))
        return pl.Series(np.concatenate(list(parts)).astype(float))

    def id_series(self, positions: Ints) -> pl.Series:
        keys = self._gathered(positions, lambda number, offsets: self.keys(number)[offsets])
        return window_ids(keys["start"], keys["entity"])

    def find(self, ids: pl.Series) -> Ints:
        named = ids.str.extract_groups(r"(?s)^(?:(?<entity>.*)@)?(?<start>[^@]*)$").struct.unnest()
        start = named["start"].str.to_datetime(ID_TIME, time_unit="us", strict=False).cast(pl.Int64)
        positions = self.positions_of(named.with_columns(start))
        return np.where(
            (window_ids(start, named["entity"]) == ids).fill_null(False).to_numpy(), positions, -1
        )

    def positions_of(self, keys: pl.DataFrame) -> Ints:
        """Of the rows with this `start` and `entity`, or -1."""
        wanted = keys.select("start", pl.col("entity").cast(self._entities)).with_row_index("asked")
        positions = np.full(len(keys), -1)
        for number, part in enumerate(self.parts):
            if (here := wanted.filter(pl.col("start").is_between(part.first, part.last))).height:
                own = self.keys(number).with_row_index()
                own = own.filter(pl.col("start").is_between(here["start"].min(), here["start"].max()))
                found = own.join(here, on=["start", "entity"], nulls_equal=True)
                positions[found["asked"].to_numpy()] = self.starts[number] + found["index"].to_numpy()
        return positions

    def _look_up(self, ids: list[str]) -> dict[str, int]:
        found = self.find(pl.Series(ids, dtype=pl.String)).tolist()
        return {id: position for id, position in zip(ids, found, strict=True) if position >= 0}
