"""How often each value of each detector occurs. Surveys of parts add up to that of the whole."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from raresift.core.arrays import Floats, Keys
from raresift.core.sketch import bounded, merged
from raresift.core.states import Tally
from raresift.logs.encoder import AlertEncoder
from raresift.rows.batch import Batch
from raresift.rows.detectors import Detector
from raresift.rows.encoder import TableEncoder
from raresift.scoring.encoders import Encoder

Tallied = tuple[list[Detector], list[Tally]]  # the detectors, now with their categories, and a tally for each


def survey_of(encoder: Encoder, rough: bool, batch: Batch) -> "TableSurvey | AlertSurvey":
    """A `rough` survey bounds the size of each tally."""
    return (
        AlertSurvey.of(encoder, batch)
        if isinstance(encoder, AlertEncoder)
        else TableSurvey.of(encoder, rough, batch)
    )


@dataclass(frozen=True, eq=False)
class TableSurvey:
    detectors: list[Detector]
    counts: list[Tally | Counter[str]]
    rough: bool

    @classmethod
    def of(cls, encoder: TableEncoder, rough: bool, batch: Batch) -> "TableSurvey":
        def count(detector: Detector, values: Floats) -> Tally | Counter[str]:
            if detector.kind == "category":
                column = batch.frame.get_column(detector.name).rename("value")
                return Counter(dict(column.drop_nulls().value_counts().iter_rows()))
            return bounded(Tally.of(values), len(encoder.detectors)) if rough else Tally.of(values)

        return cls(
            list(encoder.detectors), list(map(count, encoder.detectors, encoder.values(batch).T)), rough
        )

    def __add__(self, other: "TableSurvey") -> "TableSurvey":
        def both(first: Any, second: Any) -> Any:
            return (
                merged([first, second], len(self.detectors))
                if self.rough and isinstance(first, Tally)
                else first + second
            )

        return replace(self, counts=list(map(both, self.counts, other.counts)))

    def result(self) -> Tallied:
        detectors, tallies = [], []
        for detector, found in zip(self.detectors, self.counts, strict=True):
            if isinstance(found, Counter):
                names = sorted(sorted(found), key=found.__getitem__, reverse=True)
                detector = replace(detector, names=tuple(names))
                rows = np.array([found[name] for name in names], float)
                found = Tally(np.arange(len(names), dtype=float), rows, categorical=True)
            detectors.append(detector)
            tallies.append(found)
        return detectors, tallies


@dataclass(frozen=True, eq=False)
class AlertSurvey:
    """Of the cells above 0. The bits of such numbers sort as the numbers do."""

    detectors: list[Detector]
    cells: Keys  # ascending: the detector, then the bits of a value
    counts: Floats
    rows: int

    @classmethod
    def of(cls, encoder: AlertEncoder, batch: Batch) -> "AlertSurvey":
        values = encoder.values(batch)
        keys = values.columns.astype(np.uint64) << np.uint64(32) | values.cells.astype(np.float32).view(
            np.uint32
        )
        cells, counts = np.unique(keys, return_counts=True)
        return cls(list(encoder.detectors), cells, counts.astype(float), len(batch))

    def __add__(self, other: "AlertSurvey") -> "AlertSurvey":
        cells, places = np.unique(np.r_[self.cells, other.cells], return_inverse=True)
        counts = np.bincount(places, np.r_[self.counts, other.counts]).astype(float)
        return replace(self, cells=cells, counts=counts, rows=self.rows + other.rows)

    def result(self) -> Tallied:
        values, tallies = self.cells.astype(np.uint32).view(np.float32).astype(float), []
        for a, b in pairwise(
            np.searchsorted(self.cells >> np.uint64(32), np.arange(len(self.detectors) + 1))
        ):
            rows = np.append(self.rows - self.counts[a:b].sum(), self.counts[a:b])
            tallies.append(Tally(np.append(0.0, values[a:b])[rows > 0], rows[rows > 0]))
        return self.detectors, tallies
