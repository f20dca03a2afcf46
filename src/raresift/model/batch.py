"""Some rows on their way to being labelled."""

from dataclasses import dataclass

import polars as pl

from raresift.core.scorer import Given
from raresift.tables.schema import Schema


@dataclass(frozen=True, eq=False)
class Batch:
    frame: pl.DataFrame
    start: int  # how many rows come before these
    given: Given
    new_kinds: pl.Series | None = None  # per row, a kind of alert that the model has no column for

    def ids(self, schema: Schema) -> pl.Series:
        if schema.id and schema.id in self.frame.columns:
            return self.frame.get_column(schema.id)
        return (pl.int_range(self.frame.height, eager=True) + self.start + 1).cast(pl.String)
