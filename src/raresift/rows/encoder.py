"""From a batch to the matrix of values that the core reads, and to named values for putting them in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from raresift.core.arrays import Floats
from raresift.core.features import AGAINST_USUAL, BAND, BASIS, EXPECTED, READING, SUMMARIES
from raresift.io.columns import Schema
from raresift.rows.batch import Batch
from raresift.rows.detectors import Detector, own_detectors

Record = dict[Any, Any]
TIME = "\0time"  # what a series' time in microseconds is called, beside a row's values


class TableEncoder:
    def __init__(self, schema: Schema, detectors: Sequence[Detector]) -> None:
        self.schema, self.detectors, self.cells_per_row = schema, detectors, len(detectors)
        self._place = {detector.name: i for i, detector in enumerate(own_detectors(schema.detectors))}

    def values(self, batch: Batch) -> Floats:
        values = np.empty((len(batch), len(self.detectors)), order="F")
        # The expected values and bands, which come before the change features, need not be copied.
        changes = (
            None if batch.changes is None else np.ascontiguousarray(batch.changes[:, :, AGAINST_USUAL:].T)
        )
        for i, detector in enumerate(self.detectors):
            if detector.kind == "counter" and batch.changes is not None:
                values[:, i] = batch.changes[:, self._place[detector.name], READING]
            elif not detector.is_derived:
                values[:, i] = detector.values(batch.frame.get_column(detector.name))
            elif changes is not None and detector.source:
                change = changes[detector.feature - AGAINST_USUAL, self._place[detector.source]]
                values[:, i] = np.abs(np.sign(change)) if detector.kind == "flag" else change
            elif batch.summaries is not None:
                values[:, i] = batch.summaries[:, detector.feature]
        return values

    def named(self, batch: Batch) -> pl.DataFrame:
        """The user's columns, with counters as rates, the change features, and what was expected."""
        if batch.changes is None:
            return batch.frame
        derived = [d for d in self.detectors if d.is_derived or d.kind == "counter"]
        values = TableEncoder(self.schema, derived).values(batch).T
        columns = [
            pl.Series(d.name, own, pl.Float32, nan_to_null=True)
            for d, own in zip(derived, values, strict=True)
        ]
        for detector in derived:
            if detector.kind == "summary":
                columns.append(self._behind(batch, detector))
            elif detector.kind == "against its usual" and detector.usual and detector.source:
                cells = batch.changes[:, self._place[detector.source]]
                columns.append(pl.Series(detector.usual, cells[:, EXPECTED], nan_to_null=True))
                columns.append(bases(cells).alias(detector.basis))
        time = batch.frame.get_column(self.schema.time or "").to_physical().alias(TIME)
        return batch.frame.with_columns(*columns, time)

    def _behind(self, batch: Batch, summary: Detector) -> pl.Series:
        assert batch.summaries is not None
        places = batch.summaries[:, SUMMARIES + 2 * summary.feature :][:, :2].astype(int) + 1
        names = pl.Series([None, *self._place], dtype=pl.String)
        both = pl.concat_str(*map(names.gather, places.T), separator=" and ", ignore_nulls=True)
        return pl.select(both.alias(summary.behind)).to_series()

    def records(self, batch: Batch) -> list[Record]:
        return self.named(batch).to_dicts()

    def ids(self, batch: Batch) -> pl.Series:
        if self.schema.id and self.schema.id in batch.frame.columns:
            return batch.frame.get_column(self.schema.id)
        return pl.Series(batch.positions + 1 if batch.numbers is None else batch.numbers).cast(pl.String)


def bases(cells: Floats) -> pl.Series:
    """The basis of each of these readings. It is null for one that has no band yet."""
    is_known = (cells[:, BAND] >= 0) | (cells[:, BASIS] < 0)
    return pl.Series(np.where(is_known, cells[:, BASIS], np.nan), nan_to_null=True).cast(pl.Int32)
