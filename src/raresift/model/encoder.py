"""From a frame of rows to the matrix of values that the core reads."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from raresift.core.arrays import Floats
from raresift.core.sketch import bounded, merged
from raresift.core.states import UNSEEN, Tally
from raresift.tables.schema import Column, fold

SUMMARIES = ("unusual level", "unusual jumpiness", "unlike yesterday")


@dataclass(frozen=True)
class Detector:
    name: str
    kind: str  # flag, count, measure, category, level, or a kind of change feature
    names: tuple[str, ...] = ()  # categories from the commonest down, or levels from the lowest up
    source: str | None = None  # the user's column behind a change feature
    usual: str | None = None  # the column that holds the entity's usual value of it

    @property
    def is_text(self) -> bool:
        return self.kind in ("category", "level")

    @property
    def is_derived(self) -> bool:
        return self.kind == "summary" or self.source is not None

    def values(self, column: pl.Series) -> Floats:
        if not self.is_text:
            return column.to_numpy()
        codes = column.cast(self._enum, strict=False).to_physical().cast(pl.Float64).fill_null(UNSEEN)
        return np.where(column.is_null().to_numpy(), np.nan, codes.to_numpy())

    @cached_property
    def _enum(self) -> pl.Enum:
        return pl.Enum(self.names)


def own_detectors(columns: Iterable[Column]) -> list[Detector]:
    return by_name(Detector(column.name, column.role, column.levels) for column in columns)


def by_name(detectors: Iterable[Detector]) -> list[Detector]:
    """The order in which the core gets detectors, so that the table's own order never matters."""
    return sorted(detectors, key=lambda detector: (fold(detector.name), detector.name))


def encode(frame: pl.DataFrame, detectors: Sequence[Detector]) -> Floats:
    values = np.empty((frame.height, len(detectors)), order="F")
    for i, detector in enumerate(detectors):
        values[:, i] = detector.values(frame.get_column(detector.name))
    return values


@dataclass(frozen=True, eq=False)
class Survey:
    """How often each value of each detector occurs. Surveys of parts add up to that of the whole."""

    detectors: list[Detector]
    counts: list[Tally | Counter[str]]
    rough: bool  # bound the size of each tally

    @classmethod
    def of(cls, frame: pl.DataFrame, detectors: Iterable[Detector], rough: bool) -> "Survey":
        def count(detector: Detector) -> Tally | Counter[str]:
            column = frame.get_column(detector.name)
            if detector.kind == "category":
                return Counter(dict(column.rename("value").drop_nulls().value_counts().iter_rows()))
            tally = Tally.of(detector.values(column))
            return bounded(tally) if rough else tally

        ordered = by_name(detectors)
        return cls(ordered, [count(detector) for detector in ordered], rough)

    def __add__(self, other: "Survey") -> "Survey":
        def both(first: Any, second: Any) -> Any:
            return merged([first, second]) if self.rough and isinstance(first, Tally) else first + second

        return replace(self, counts=list(map(both, self.counts, other.counts)))

    def result(self) -> tuple[list[Detector], list[Tally]]:
        """The detectors, now with their categories, and a tally for each."""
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
