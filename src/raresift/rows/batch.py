"""Some rows on their way through the stages, and where such batches come from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import polars as pl

from raresift.core.aligned import Aligned
from raresift.core.arrays import Floats, Ints, Mask, chunks
from raresift.core.sparse import Sparse
from raresift.io.columns import Schema

CELLS_PER_PIECE = 4_000_000


@dataclass(frozen=True, eq=False)
class LogFeatures(Aligned):
    """As `logs/surprises.py` works them out."""

    alerts: Sparse  # by kind
    terms: Sparse  # by ascending key, with each term's form as its column
    surprises: Sparse  # by kind, which may have several
    bars: Floats  # the surprise from which a row is novel


@dataclass(frozen=True, eq=False)
class Batch:
    frame: pl.DataFrame  # of an alert log, all but the kinds of alert
    positions: Ints
    # Of a series:
    summaries: Floats | None = None
    changes: Floats | None = None  # by [row, column, feature]
    of_log: LogFeatures | None = None
    numbers: Ints | None = None  # of a table's rows, where they are not the positions counted from 1
    lines: Any = None  # the stored rows of a log's lines, from which the texts of its terms are read
    # Under a policy with `never` lines:
    aside: Mask | None = None  # the rows of which nothing is left
    unblanked: pl.DataFrame | None = None  # the frame with the readings that are set aside

    @property
    def heard(self) -> "Batch":
        """Without the rows that are set aside."""
        return self[np.flatnonzero(~self.aside)] if self.aside is not None and self.aside.any() else self

    @property
    def log(self) -> LogFeatures:
        assert self.of_log is not None
        return self.of_log

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Ints | slice) -> "Batch":
        own = {name: part[rows] for name, part in vars(self).items() if part is not None and name != "lines"}
        return replace(self, **own)

    def pieces(self, cells_per_row: int) -> Iterator["Batch"]:
        return (self[rows] for rows in chunks(len(self), cells_per_row, CELLS_PER_PIECE))


class Batches(Protocol):
    @property
    def schema(self) -> Schema: ...

    @property
    def starts(self) -> Ints:
        """Where each part begins, and where the last one ends."""

    def batch(self, number: int) -> Batch: ...

    def batch_at(self, positions: Ints) -> Batch: ...
