"""How a detector's values become a few states."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raresift.core import constants
from raresift.core.arrays import Floats, Ints, Mask, starts_of, strided
from raresift.core.sparse import Sparse

MISSING = -1  # as a state; it indexes the padding at the end of a look-up table
UNSEEN = -1.0  # as a value: the code of a category that training never saw

BELOW_ZERO = -float(np.finfo(float).tiny)


@dataclass(frozen=True, eq=False)
class Tally:
    """The distinct known values of one detector, ascending, and how many rows hold each."""

    values: Floats
    rows: Floats
    categorical: bool = False  # the values are then 0, 1, ... from the commonest category down

    @classmethod
    def of(cls, column: Floats, weights: Floats | None = None, categorical: bool = False) -> "Tally":
        known = ~np.isnan(column)
        if weights is None:
            values, counts = np.unique(column[known], return_counts=True)
            return cls(values.astype(float) + 0.0, counts.astype(float), categorical)
        known &= weights > 0
        values, places = np.unique(column[known], return_inverse=True)
        return cls(
            values.astype(float) + 0.0,
            np.bincount(places, weights[known], len(values)).astype(float),
            categorical,
        )

    def __add__(self, other: "Tally") -> "Tally":
        values = np.r_[self.values, other.values]
        order = np.argsort(values, kind="stable")  # quick on two sorted runs
        starts = np.flatnonzero(np.r_[True, values[order[1:]] != values[order[:-1]]][: len(values)])
        rows = np.add.reduceat(np.r_[self.rows, other.rows][order], starts)
        return Tally(values[order[starts]][rows > 0], rows[rows > 0], self.categorical)

    @property
    def is_flag(self) -> bool:
        return not self.categorical and len(self.values) <= 2 and bool(np.isin(self.values, (0, 1)).all())

    @property
    def median(self) -> float:
        if not len(self.values):
            return 0.0
        return float(self.values[np.searchsorted(np.cumsum(self.rows), self.rows.sum() / 2)])


@dataclass(frozen=True, eq=False)
class Scale:
    """One detector's states. A value is in state k when exactly k cuts lie below it."""

    cuts: Floats
    rows: Floats  # training rows per state
    typical: Floats  # a value that stands for each state
    usual: int  # the state of the median, or of the commonest category
    low: float
    high: float
    categorical: bool

    @classmethod
    def cut(cls, tally: Tally, cuts: Floats) -> "Scale":
        states = np.searchsorted(cuts, tally.values)
        rows = np.bincount(states, tally.rows, len(cuts) + 1).astype(float)
        typical = np.r_[cuts, cuts[-1] + 1] if len(cuts) else np.zeros(1)
        middles = np.searchsorted(np.cumsum(tally.rows), (np.cumsum(rows) - rows / 2)[rows > 0])
        typical[rows > 0] = tally.values[middles]
        usual = 0 if tally.categorical else int(np.searchsorted(cuts, tally.median))
        low, high = (tally.values[0], tally.values[-1]) if len(tally.values) else (0, 0)
        return cls(cuts, rows, typical, usual, float(low), float(high), tally.categorical)

    @property
    def size(self) -> int:
        return len(self.rows)

    def states(self, column: Floats) -> Ints:
        return to_states(column[:, None], [self])[:, 0]

    @property
    def familiar(self) -> tuple[float, float]:
        """The training range, and as much again on either side."""
        width = self.high - self.low or math.inf
        return self.low - width, self.high + width

    def strange(self, column: Floats, states: Ints) -> Mask:
        """Values unlike any in training: in an empty state, or outside the familiar range."""
        if self.categorical:
            return np.asarray(column == UNSEEN)
        least, most = self.familiar
        return np.asarray(np.r_[self.rows == 0, False][states] | (column < least) | (column > most))


def fit_scales(
    tallies: Sequence[Tally], weights: Floats | None = None, budgeted: bool = True
) -> tuple[Scale, ...]:
    """A detector of weight 0 gets a single state, so that no network can tell its values apart."""
    most = states_per_detector(tallies) if budgeted else constants.MOST_STATES
    heard = np.ones(len(tallies)) if weights is None else weights
    return tuple(
        Scale.cut(tally, quantile_cuts(tally, most) if weight else np.zeros(0))
        for tally, weight in zip(tallies, heard, strict=True)
    )


def states_per_detector(tallies: Sequence[Tally]) -> int:
    """The largest allowance that keeps all states together within the budget."""
    wanted = np.array([len(tally.values) for tally in tallies])
    wanted = np.where(
        [t.categorical for t in tallies], wanted, np.minimum(wanted, 2 * len(constants.TAIL_SHARES) + 3)
    )
    fitting = (
        most
        for most in range(constants.MOST_STATES, 3, -1)
        if np.minimum(wanted, most).sum() <= constants.STATE_BUDGET
    )
    return next(fitting, 3)


def quantile_cuts(
    tally: Tally, most: int = constants.MOST_STATES, shares: Sequence[float] = constants.TAIL_SHARES
) -> Floats:
    values = tally.values
    if tally.categorical:
        return np.arange(min(len(values), most) - 1) + 0.5
    if tally.is_flag:
        return np.zeros(1)
    if len(values) == 1:  # a constant that moves must be noticed
        return np.array([values[0] + side * abs(values[0]) for side in (-1e-9, 1e-9)])
    tails = np.array(shares)
    if (room := (most - 1) // 2) < len(tails):
        tails = tails[((np.arange(room) + 0.5) * len(tails) / room).astype(int)]
    counted = tails * tally.rows.sum() * (1 + 1e-12)
    # Gap g lies between values g and g + 1. Each cut goes on the outer side of its quantile's value.
    lower = np.searchsorted(np.cumsum(tally.rows), counted) - 1
    upper = len(values) - 1 - np.searchsorted(np.cumsum(tally.rows[::-1]), counted)
    zero = np.flatnonzero(values == 0)
    gaps = np.unique(np.r_[lower, upper, zero - 1, zero])
    return cuts_in_gaps(values, gaps[(gaps >= 0) & (gaps < len(values) - 1)])


def cuts_in_gaps(values: Floats, gaps: Ints) -> Floats:
    return np.array([_between(float(values[gap]), float(values[gap + 1])) for gap in gaps], float)


def _between(low: float, high: float) -> float:
    """A round number near the middle, at least `low` and under `high`. Zero keeps its state to itself.

    >>> _between(603.7, 618.2), _between(2, 3), _between(0, 40)
    (611.0, 2.5, 0.0)
    """
    if low == 0:
        return 0.0
    if high == 0:
        return max(low, BELOW_ZERO)
    half = high / 2 - low / 2
    middle = round(low + half, -math.floor(math.log10(half))) if half else low
    return middle if low <= middle < high else low


def to_states(values: Floats, scales: Sequence[Scale]) -> Ints:
    return Cutter(scales).dense(values)[0]


class Cutter:
    """The cuts of all detectors, laid out for the compiled loops. They also count infinite values."""

    def __init__(self, scales: Sequence[Scale]) -> None:
        # The loops compare a value with four cuts at once.
        starts = starts_of([(len(scale.cuts) + 3) // 4 for scale in scales])
        cuts = np.full(4 * starts[-1], np.inf)
        for start, scale in zip(4 * starts, scales, strict=False):
            cuts[start : start + len(scale.cuts)] = scale.cuts
        self._layout = cuts.reshape(-1, 4), starts, np.array([scale.categorical for scale in scales], bool)
        self._width = len(scales)

    def dense(self, values: NDArray[Any]) -> tuple[Ints, int]:
        from raresift.core.loops.cells import cut_table

        if values.shape[1] != self._width:
            raise ValueError(f"{values.shape[1]} columns do not fit {self._width} scales.")
        states = np.empty(values.shape[::-1], np.int8)
        return states.T, cut_table(*strided(values), *self._layout, states)

    def stored(self, values: Sparse) -> Ints:
        """The state of each stored cell."""
        from raresift.core.loops.cells import cut_cells

        cuts, starts, _ = self._layout
        return cut_cells(values.cells.astype(float), values.columns, cuts.ravel(), 4 * starts)

    def sparse(self, values: Any) -> tuple[Ints, int]:
        """For a SciPy matrix. Only its stored values are read."""
        from raresift.core.loops.cells import cut_stored

        stored = values.tocsc(copy=True)
        stored.sum_duplicates()
        of_zero, _ = self.dense(np.zeros((1, values.shape[1])))
        states = np.repeat(of_zero.T, values.shape[0], axis=1)
        found = np.empty(stored.nnz, np.int8)
        infinite = cut_stored(stored.data.astype(float), stored.indptr.astype(np.int64), *self._layout, found)
        states[np.repeat(np.arange(self._width), np.diff(stored.indptr)), stored.indices] = found
        return states.T, infinite


def sizes_of(scales: Sequence[Scale]) -> Ints:
    return np.array([scale.size for scale in scales])
