"""The detectors that a model reads: the user's columns and, with time, their change features."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from raresift.core.arrays import Floats
from raresift.core.features import AGAINST_USUAL, SINCE_LAST, SINCE_YESTERDAY
from raresift.core.states import UNSEEN
from raresift.io.columns import Column, Schema, fold

SUMMARIES = ("unusual level", "unusual jumpiness", "unlike yesterday")
CHANGES = {
    "against its usual": AGAINST_USUAL,
    "since the last row": SINCE_LAST,
    "since yesterday": SINCE_YESTERDAY,
}
# A wider table gets the summaries alone: three more detectors for each column would swamp the tags.
MOST_COLUMNS_FOLLOWED = 500


@dataclass(frozen=True)
class Detector:
    name: str
    kind: str  # flag, count, measure, counter, category, level, summary, or one of CHANGES
    names: tuple[str, ...] = ()  # categories from the commonest down, or levels from the lowest up
    source: str | None = None  # the user's column behind a change feature
    usual: str | None = None  # what the expected value of that column is called
    occasions: int = 0  # of a kind of alert: the clock hours in which it fired

    @property
    def is_text(self) -> bool:
        return self.kind in ("category", "level")

    @property
    def is_derived(self) -> bool:
        return self.kind == "summary" or self.source is not None

    @property
    def feature(self) -> int:
        """Its place among the summaries, or among its column's features. A category's flag is a jump."""
        if self.kind == "summary":
            return next(i for i, name in enumerate(SUMMARIES) if self.name.startswith(name))
        return CHANGES.get(self.kind, SINCE_LAST)

    @property
    def behind(self) -> str:
        """Of a table's summary: what the names of the columns behind it are called, beside a row's values."""
        return f"\0behind {self.name}"

    @property
    def basis(self) -> str:
        """What the basis of its column's expected value is called, beside a row's values."""
        return f"\0basis {self.source}"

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


def change_detectors(schema: Schema) -> list[Detector]:
    taken, own = {column.name for column in schema.columns}, own_detectors(schema.detectors)

    def free(name: str) -> str:
        while name in taken:
            name += " (change)"
        taken.add(name)
        return name

    derived = [Detector(free(summary), "summary") for summary in SUMMARIES]
    for detector in own if len(own) <= MOST_COLUMNS_FOLLOWED else ():
        source = detector.name
        if detector.kind == "category":
            derived.append(Detector(free(f"{source} changed"), "flag", source=source))
            continue
        usual = free(f"usual {source}") if detector.kind != "level" else None
        derived += [Detector(free(f"{source} {kind}"), kind, source=source, usual=usual) for kind in CHANGES]
    return derived
