"""Whether new rows look like the training rows. A change must be both large and beyond chance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from raresift.core import constants
from raresift.core.arrays import Floats, Ints, Mask
from raresift.core.counts import mutual_information
from raresift.core.row_encoder import Measured, RowEncoder
from raresift.core.sparse import Sparse, dense
from raresift.core.states import UNSEEN, Scale, Tally

Kind = Literal["silent", "stuck", "noisy", "extreme", "poor fit"]


@dataclass(frozen=True, eq=False)
class Baseline:
    rows: int
    firing: Floats  # per detector, the rows in which it is known and not zero
    poor_fit: float | None  # the log-likelihood that the worst few rows fell below

    @staticmethod
    def firing_in(tallies: Sequence[Tally]) -> Floats:
        return np.array([tally.rows[tally.categorical | (tally.values != 0)].sum() for tally in tallies])


@dataclass(frozen=True)
class Drift:
    kind: Kind
    detector: int | None
    before: float  # shares of rows
    now: float


class DriftCounts:
    """Counts over a batch that arrives in parts."""

    def __init__(self, baseline: Baseline, row_encoder: RowEncoder) -> None:
        scales = row_encoder.scales
        self._baseline, self._row_encoder, self._scales = baseline, row_encoder, scales
        self._rare = [np.append(_rare_states(scale), False) for scale in scales]
        self._rare_slots = np.concatenate([rare[:-1] for rare in self._rare])
        self.rows = self.poor = 0
        self.firing, self.extreme, self.at_top = np.zeros((3, len(scales)))
        self.low, self.high = np.full((2, len(scales)), np.nan)

    def count(self, measured: Measured, log_likelihood: Floats) -> None:
        self.rows += len(log_likelihood)
        if self._baseline.poor_fit is not None:
            self.poor += int((log_likelihood < self._baseline.poor_fit - 1e-9).sum())
        if isinstance(measured.values, Sparse) and isinstance(measured.states, Sparse):
            self._count_stored(measured.values, measured.states)
        else:
            self._count_columns(dense(measured.values), dense(measured.states))

    def _count_stored(self, values: Sparse, states: Sparse) -> None:
        columns, width, row_encoder = values.columns, len(self._scales), self._row_encoder
        self.firing += np.bincount(columns, values.cells != 0, width)
        self.extreme += np.bincount(columns, self._rare_slots[row_encoder.slots(states)], width)
        self.at_top += np.bincount(columns, states.cells == row_encoder.sizes[columns] - 1, width)
        has_zero = np.bincount(columns, minlength=width) < len(values)
        for extreme, ends in ((np.fmin, self.low), (np.fmax, self.high)):
            extreme.at(ends, columns, values.cells)
            extreme(ends, 0, out=ends, where=has_zero)

    def _count_columns(self, values: Floats, states: Ints) -> None:
        self.low = np.fmin(self.low, np.fmin.reduce(values, initial=np.nan))
        self.high = np.fmax(self.high, np.fmax.reduce(values, initial=np.nan))
        for i, scale in enumerate(self._scales):
            column = values[:, i]
            self.firing[i] += np.count_nonzero(~np.isnan(column) if scale.categorical else np.abs(column) > 0)
            self.extreme[i] += np.count_nonzero(self._rare[i].take(states[:, i]))
            self.extreme[i] += np.count_nonzero(column == UNSEEN) if scale.categorical else 0
            self.at_top[i] += 0 if scale.categorical else np.count_nonzero(states[:, i] == scale.size - 1)

    def merge(self, other: "DriftCounts") -> None:
        self.rows, self.poor = self.rows + other.rows, self.poor + other.poor
        self.firing, self.extreme = self.firing + other.firing, self.extreme + other.extreme
        self.at_top = self.at_top + other.at_top
        self.low, self.high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)

    def drifts(self, detectors: Sequence[int], clump: float = 1.0) -> Iterator[Drift]:
        """`clump` rows count as one observation, for data in which neighbours are alike."""
        if not self.rows:
            return
        trained = self._baseline.rows
        # Large-deviation bound on a two-sample test, shared out over all tests.
        needed = np.log((4 * len(detectors) + 1) / constants.DRIFT_RISK) * clump

        def rises(before: float, now: float) -> bool:
            grown = now / self.rows >= constants.NOISY_FACTOR * max(before, 1) / trained
            return bool(grown and _surprise(before, trained, now, self.rows) > needed)

        for i in detectors:
            scale, before, now = self._scales[i], self._baseline.firing[i], self.firing[i]
            rare = scale.rows[self._rare[i][:-1]].sum()
            varied = scale.rows.max() <= scale.rows.sum() / 2 and not scale.categorical
            fell = constants.SILENT_FACTOR * now / self.rows <= before / trained
            if fell and _surprise(before, trained, now, self.rows) > needed:
                yield Drift("silent", i, before / trained, now / self.rows)
            elif varied and self.low[i] == self.high[i] and now >= constants.STUCK_ROWS * clump:
                yield Drift("stuck", i, before / trained, now / self.rows)
            elif rises(before, now):
                yield Drift("noisy", i, before / trained, now / self.rows)
            elif rises(rare, self.extreme[i]):
                yield Drift("extreme", i, rare / trained, self.extreme[i] / self.rows)
            # A detector with a ceiling may sit at it too often for any of its high values to be rare.
            elif rises(max(scale.rows[-1], 2 * constants.RARE_SHARE * trained), self.at_top[i]):
                yield Drift("extreme", i, scale.rows[-1] / trained, self.at_top[i] / self.rows)
        # The tree was chosen to fit the training rows, so new rows of a wide table always fit somewhat worse.
        tolerated = constants.NOISY_FACTOR * constants.RARE_SHARE
        if (
            self.poor > tolerated * self.rows
            and _surprise(tolerated * trained, trained, self.poor, self.rows) > needed
        ):
            yield Drift("poor fit", None, constants.RARE_SHARE, self.poor / self.rows)


def _rare_states(scale: Scale) -> Mask:
    few = constants.RARE_SHARE * scale.rows.sum()
    if scale.categorical:
        return np.asarray(scale.rows <= few)
    return np.asarray((np.cumsum(scale.rows) <= few) | (np.cumsum(scale.rows[::-1])[::-1] <= few))


def _surprise(hits: float, rows: float, other_hits: float, other_rows: float) -> float:
    """The log-likelihood ratio of two rates against one."""
    table = np.array([[hits, rows - hits], [other_hits, other_rows - other_hits]])
    return mutual_information(table) * (rows + other_rows)
