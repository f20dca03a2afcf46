"""From a frame of rows to the matrix of values that the core reads."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from raresift.core.arrays import Floats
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


def survey(
    frames: Iterable[pl.DataFrame], detectors: Sequence[Detector]
) -> tuple[list[Detector], list[Tally]]:
    """Count every value, and give the detectors back with their categories."""
    detectors = by_name(detectors)
    categories: dict[str, Counter[str]] = {d.name: Counter() for d in detectors if d.kind == "category"}
    tallies: dict[str, Tally] = {}
    for frame in frames:
        for detector in detectors:
            name, column = detector.name, frame.get_column(detector.name)
            if name in categories:
                categories[name].update(dict(column.rename("value").drop_nulls().value_counts().iter_rows()))
            else:
                tally = Tally.of(detector.values(column))
                tallies[name] = tallies[name] + tally if name in tallies else tally
    for i, detector in enumerate(detectors):
        if (found := categories.get(detector.name)) is not None:
            names = sorted(found, key=lambda category: (-found[category], category))
            detectors[i] = Detector(detector.name, detector.kind, tuple(names))
            rows = np.array([found[category] for category in names], float)
            tallies[detector.name] = Tally(np.arange(len(names), dtype=float), rows, categorical=True)
    return detectors, [tallies[detector.name] for detector in detectors]
