"""The rows of a period, as a table of their own. Nothing is copied, and only their parts are opened."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from raresift.core.arrays import Ints, locate
from raresift.core.sparse import Sparse
from raresift.core.time.series import NEVER
from raresift.logs.windows import WindowRows
from raresift.rows.batch import Batch
from raresift.rows.stored import Rows

FOREVER = -NEVER


def times_in(rows: Rows, number: int) -> Ints:
    """Of one part of any rows that have time. Unlike `Rows.times`, it reads and checks the whole part."""
    if isinstance(rows, WindowRows):
        return rows.keys(number)["start"].to_numpy()
    return rows.frame(number).get_column(rows.schema.time or "").to_physical().to_numpy()


def between(rows: Rows, start: int, end: int = FOREVER) -> "SomeRows | SomeWindows":
    """From `start` until just before `end`."""
    offsets: dict[int, Ints] = {}
    for number, part in enumerate(rows.parts):
        if part.first is None or part.last is None or (part.first < end and part.last >= start):
            time = times_in(rows, number)
            if len(own := np.flatnonzero((time >= start) & (time < end))):
                offsets[number] = own
    return SomeWindows(rows, offsets) if isinstance(rows, WindowRows) else SomeRows(rows, offsets)


def _origins(whole: Rows, offsets: dict[int, Ints]) -> Ints:
    return np.concatenate([np.zeros(0, int), *(whole.starts[n] + own for n, own in offsets.items())])


class SomeWindows(WindowRows):
    def __init__(self, whole: WindowRows, offsets: dict[int, Ints]) -> None:
        """`offsets` are by the number of a part."""
        parts = [replace(whole.parts[number], rows=len(own)) for number, own in offsets.items()]
        super().__init__(whole.folder, whole.schema, parts, whole.last_line)
        self._whole, self._offsets = whole, list(offsets.items())
        self.origins = _origins(whole, offsets)  # each row's position in the whole

    def stored(self, number: int) -> tuple[pl.DataFrame, Sparse]:
        home, offsets = self._offsets[number]
        keys, counts = self._whole.stored(home)
        return keys[offsets], counts[offsets]


class SomeRows(Rows):
    """Of a table. They keep their ids."""

    def __init__(self, whole: Rows, offsets: dict[int, Ints]) -> None:
        parts = [replace(whole.parts[number], rows=len(own)) for number, own in offsets.items()]
        super().__init__(whole.folder, whole.schema, parts)
        self._whole, self._offsets = whole, list(offsets.items())
        self.origins = _origins(whole, offsets)

    def frame(self, number: int) -> pl.DataFrame:
        if (frame := self._kept.get(number)) is None:
            home, offsets = self._offsets[number]
            frame = self._whole.frame(home)[offsets]
            if self._is_small:
                self._kept[number] = frame
        return frame

    def _some(self, number: int, offsets: Ints) -> pl.DataFrame:
        return self.frame(number)[offsets]

    def _batch(self, frame: pl.DataFrame, positions: Ints) -> Batch:
        return Batch(frame, positions, numbers=self.numbers(positions))

    def numbers(self, positions: Ints) -> Ints:
        return self._whole.numbers(self.origins[positions])

    def positions(self, ids: Iterable[str]) -> Ints:
        return super().positions(ids) if self.schema.id else locate(self._whole.positions(ids), self.origins)

    @cached_property
    def _ids(self) -> pl.Series:
        return pl.concat(self.frame(n).get_column(self.schema.id or "") for n in range(len(self.parts)))
