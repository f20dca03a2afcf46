"""Steps: 0/1 features that fire on the rarer side of a cut, or on one category."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from raresift.core.adaptive.constants import INNERMOST_DISCOUNT, UNSEEN_ROWS
from raresift.core.arrays import Floats, Ints, Mask, chunks
from raresift.core.method import Tuning
from raresift.core.novelty import Direction, Filter, Lookup
from raresift.core.states import Scale


@dataclass(frozen=True, eq=False)
class Steps:
    """Step i fires when its detector's state is from `first[i]` to `last[i]`."""

    detector: Ints  # ascending
    first: Ints
    last: Ints
    share: Floats  # of rows in which it fires
    gain: Floats  # what firing adds to novelty
    scales: Sequence[Scale]

    @classmethod
    def of(cls, scales: Sequence[Scale], tuning: Tuning) -> "Steps":
        listed = [
            (i, first, last, share, gain * tuning.weights[i])
            for i, scale in enumerate(scales)
            for first, last, share, gain in _steps(scale, tuning.directions[i])
            if gain * tuning.weights[i] > 0
        ]
        detector, first, last, share, gain = np.array(listed, float).reshape(-1, 5).T
        return cls(detector.astype(int), first.astype(np.int8), last.astype(np.int8), share, gain, scales)

    def __len__(self) -> int:
        return len(self.detector)

    def fires(self, states: Ints, steps: Ints | slice = slice(None)) -> Mask:
        """By [row, step]. A missing state fires nothing."""
        watched = states[:, self.detector[steps]]
        return np.asarray((watched >= self.first[steps]) & (watched <= self.last[steps]))

    def matrix(self, states: Ints) -> sparse.csr_array:
        parts = (self.fires(states[rows]) for rows in chunks(len(states), len(self)))
        return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr", dtype=np.float32)

    def covers(self, step: int) -> Floats:
        """1 for each state of its detector that fires the step."""
        states = np.arange(self.scales[self.detector[step]].size)
        return np.asarray((states >= self.first[step]) & (states <= self.last[step]), float)

    def by_state(self, amounts: Floats) -> list[Floats]:
        """Per detector and state, the sum of `amounts` over the steps that fire."""
        tables = [np.zeros(scale.size) for scale in self.scales]
        for i, first, last, amount in zip(self.detector, self.first, self.last, amounts, strict=True):
            tables[i][first : last + 1] += amount
        return list(tables)

    def novelty_filter(self, weights: Floats) -> Filter:
        return Filter(
            tuple(
                Lookup(
                    gains, "state", float(-weight * np.log(_share(0, scale))) if scale.categorical else 0.0
                )
                for gains, scale, weight in zip(self.by_state(self.gain), self.scales, weights, strict=True)
            ),
            unseen=float(-np.log(min(_share(0, scale) for scale in self.scales))),
        )


def _share(rows: float, scale: Scale) -> float:
    return float(max(rows, UNSEEN_ROWS) / max(scale.rows.sum(), 1))


def _steps(scale: Scale, direction: Direction | None) -> Iterator[tuple[int, int, float, float]]:
    """First state, last state, share and gain.

    Along a tail, gains add up to the surprise of the outermost.
    """
    half, top = scale.rows.sum() / 2, scale.size - 1
    if scale.categorical:
        for state in np.flatnonzero(scale.rows <= half).tolist():
            yield state, state, (share := _share(scale.rows[state], scale)), -np.log(share)
        return
    below = np.cumsum(scale.rows)[:-1]
    tails = {
        "high": [(cut + 1, top, 2 * half - below[cut]) for cut in np.flatnonzero(below >= half).tolist()],
        "low": [(0, cut, below[cut]) for cut in np.flatnonzero(below < half)[::-1].tolist()],
    }
    for side, tail in tails.items():
        inward = INNERMOST_DISCOUNT
        for first, last, rows in tail if direction in (None, "both", side) else ():
            share = _share(rows, scale)
            yield first, last, share, -np.log(share) - inward
            inward = -np.log(share)
