"""What is familiar in a table: ranges and categories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from raresift.core import familiar
from raresift.core.arrays import Floats, Mask
from raresift.core.constants import LEAST_FAMILIAR_ROWS
from raresift.core.method import Tuning
from raresift.core.states import UNSEEN, Tally
from raresift.explain.reading_wording import ReadingWording
from raresift.explain.reasons import MOST_TERMS
from raresift.explain.wording import figure
from raresift.rows.batch import Batch
from raresift.rows.detectors import Detector
from raresift.scoring.encoders import Encoder
from raresift.scoring.novelty.signs import Familiar, Signs


@dataclass(frozen=True, eq=False)
class FamiliarValues(Familiar):
    """Of a table. A detector's `names` are its familiar categories."""

    detectors: Sequence[Detector]
    seen: Floats  # by [detector, (lowest, highest)]
    margins: Floats  # beyond those; infinite where nothing is news

    @classmethod
    def of(
        cls, detectors: Sequence[Detector], tallies: Sequence[Tally], rows: int, tuning: Tuning
    ) -> "FamiliarValues":
        margins = familiar.margins(tallies, np.array([d.kind == "count" for d in detectors]), rows)
        for side, alarming in enumerate(("high", "low")):
            one_sided = [
                way == alarming and d.kind != "category"
                for d, way in zip(detectors, tuning.directions, strict=True)
            ]
            margins[np.array(one_sided) | (tuning.weights == 0), side] = np.inf
        margins[[d.kind == "counter" or rows < LEAST_FAMILIAR_ROWS for d in detectors]] = np.inf
        seen = np.array([tally.values[[0, -1]] if len(tally.values) else (0, 0) for tally in tallies])
        judged = np.flatnonzero(np.isfinite(margins).any(axis=1))
        return cls([detectors[i] for i in judged.tolist()], seen[judged], margins[judged])

    def signs(self, batch: Batch, encoder: Encoder) -> Signs:
        rows = [np.flatnonzero(self._is_new(i, batch)) for i in range(len(self.detectors))]
        detector = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        return Signs(np.concatenate([np.zeros(0, int), *rows]), detector, np.ones(len(detector)))

    def _values(self, i: int, batch: Batch) -> Floats:
        return self.detectors[i].values(batch.frame.get_column(self.detectors[i].name))

    def _is_new(self, i: int, batch: Batch) -> Mask:
        values, (low, high), (below, above) = self._values(i, batch), self.seen[i], self.margins[i]
        if self.detectors[i].kind == "category":
            return np.asarray(values == UNSEEN)
        has_stopped = (values <= 0) & (low > 0 and below < np.inf)  # however close the lowest came to 0
        return np.asarray((values < low - below) | (values > high + above) | has_stopped)

    def taught(self, batch: Batch, encoder: Encoder) -> Self:
        signs = self.signs(batch, encoder)
        detectors, seen, margins = list(self.detectors), self.seen.copy(), self.margins.copy()
        for i in np.unique(signs.detector).tolist():
            detector, rows = detectors[i], signs.row[signs.detector == i]
            if detector.kind == "category":
                new = batch.frame.get_column(detector.name).gather(rows).unique().sort()
                detectors[i] = replace(detector, names=(*detector.names, *new))
            else:
                values = np.r_[seen[i], self._values(i, batch)[rows]]
                seen[i] = values.min(), values.max()
                margins[i] = np.maximum(margins[i], abs(seen[i] - self.seen[i]) / 2)
        return replace(self, detectors=detectors, seen=seen, margins=margins)

    def range_of(self, name: str) -> tuple[float, float]:
        low, high = self.seen[[detector.name for detector in self.detectors].index(name)]
        return low, high

    def phrase(self, batch: Batch, row: int, i: int) -> str:
        name, kind, (low, high) = self.detectors[i].name, self.detectors[i].kind, self.seen[i]
        value = batch.frame.get_column(name)[row]
        if kind in ("category", "level") or (kind == "flag" and value in (0, 1)):
            return f"{name} is {value if kind != 'flag' else 'on' if value else 'off'} for the first time"
        known = f"always {figure(low)}" if low == high else f"from {figure(low)} to {figure(high)}"
        return f"{name} is {figure(value)}, where it was {known}"

    def reasons(self, batch: Batch, encoder: Encoder, wording: ReadingWording) -> pl.Series:
        signs = self.signs(batch, encoder)
        named = signs.strongest(MOST_TERMS)
        cells = zip(signs.row[named].tolist(), signs.detector[named].tolist(), strict=True)
        return signs.listed(named, [self.phrase(batch, *cell) for cell in cells], len(batch))

    def to_dict(self) -> dict[str, Any]:
        margins = np.where(np.isinf(self.margins), None, self.margins).tolist()  # type: ignore[call-overload]
        listed = zip(self.detectors, self.seen.tolist(), margins, strict=True)
        return {"values": [[d.name, d.kind, d.names, seen, margin] for d, seen, margin in listed]}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "FamiliarValues":
        listed = saved["values"]
        seen, margins = (np.array([each[at] for each in listed], float).reshape(-1, 2) for at in (3, 4))
        detectors = [Detector(name, kind, tuple(names)) for name, kind, names, _, _ in listed]
        return cls(detectors, seen, np.nan_to_num(margins, nan=np.inf))
