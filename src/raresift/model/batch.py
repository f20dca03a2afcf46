"""Some rows on their way to being labelled."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from raresift.core.arrays import Ints, chunks
from raresift.core.pool import UNDECIDED
from raresift.core.scorer import Given
from raresift.tables.schema import Schema


@dataclass(frozen=True, eq=False)
class Batch:
    frame: pl.DataFrame
    start: int  # how many rows come before these
    given: Given
    new_kinds: pl.Series | None = None  # per row, a kind of alert that the model has no column for

    def pieces(self) -> Iterator["Batch"]:
        """New rows, in pieces of bounded size."""
        pull, kinds = self.given.pull, self.new_kinds
        for rows in chunks(*self.frame.shape):
            given = Given(pull=None if pull is None else pull[rows])
            yield Batch(
                self.frame[rows], self.start + rows.start, given, None if kinds is None else kinds[rows]
            )

    def ids(self, schema: Schema) -> pl.Series:
        if schema.id and schema.id in self.frame.columns:
            return self.frame.get_column(schema.id)
        return (pl.int_range(self.frame.height, eager=True) + self.start + 1).cast(pl.String)


def tags_within(rows: Ints, classes: Ints, start: int, height: int) -> Given:
    """What the tags on `rows` of a table say of a run of its rows."""
    read, tags = np.zeros(height, bool), np.full(height, UNDECIDED)
    inside = (rows >= start) & (rows < start + height)
    read[rows[inside] - start], tags[rows[inside] - start] = True, classes[inside]
    return Given(read, tags)
