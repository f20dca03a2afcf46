"""How often each two states occur together, per class. That is all a TAN learns from."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from raresift.core.arrays import Floats, Ints, chunks
from raresift.core.states import MISSING

# Small enough for the cache, and far below 2^24, where float32 stops counting exactly.
CELLS_PER_BLOCK = 1_000_000


@dataclass(frozen=True, eq=False)
class PairCounts:
    """Weighted counts that add. A pair is counted over the rows where both detectors are known."""

    table: Floats  # [class, state, state], with the states of all detectors end to end
    class_rows: Floats
    sizes: Ints  # states per detector

    @classmethod
    def of(
        cls, states: Ints, sizes: Ints, y: Ints, classes: int, weights: Floats | None = None
    ) -> "PairCounts":
        table = np.zeros((classes, sizes.sum(), sizes.sum()))
        for c in np.unique(y):
            rows = y == c
            table[c] = _count_pairs(states[rows], sizes, None if weights is None else weights[rows])
        return cls(table, np.bincount(y, weights, classes).astype(float), sizes)

    def __add__(self, other: "PairCounts") -> "PairCounts":
        return PairCounts(self.table + other.table, self.class_rows + other.class_rows, self.sizes)

    def pair(self, first: int, second: int) -> Floats:
        """Counts by [class, state of first, state of second]."""
        return self.table[:, self._span(first), self._span(second)]

    def single(self, detector: int) -> Floats:
        """Counts by [class, state]."""
        return np.diagonal(self.pair(detector, detector), axis1=1, axis2=2)

    def along(self, parents: Ints) -> list[Floats]:
        """Counts by [class, parent state, state] for each detector of a tree."""
        return [self.single(i)[:, None] if p < 0 else self.pair(p, i) for i, p in enumerate(parents)]

    def _span(self, detector: int) -> slice:
        start = int(self.sizes[:detector].sum())
        return slice(start, start + int(self.sizes[detector]))

    def class_information(self) -> Floats:
        """I(detector; class), in nats."""
        return np.array([mutual_information(self.single(i)) for i in range(len(self.sizes))])

    def pair_information(self) -> Floats:
        """I(detector; detector | class) for every pair, in nats."""
        owners = np.repeat(np.arange(len(self.sizes)), self.sizes)
        by_detector = sparse.csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))))
        information, rows = np.zeros((2, len(self.sizes), len(self.sizes)))
        for table in self.table:
            margins = by_detector @ table  # [detector, state]: that state, with that detector known
            both_known = by_detector @ margins.T
            one_side = by_detector @ _x_log_x(margins).T
            joint = by_detector @ (by_detector @ _x_log_x(table)).T
            information += joint - one_side - one_side.T + _x_log_x(both_known)
            rows += both_known
        return np.divide(information, rows, out=np.zeros_like(rows), where=rows > 1e-9)


def edge_counts(states: Ints, sizes: Ints, parent: int, child: int, weights: Ints) -> Floats:
    """One pair alone, by [parent state, state]. A parent of -1 has one state."""
    above, rows = (states[:, parent].astype(int), sizes[parent]) if parent >= 0 else (0, 1)
    width = sizes[child] + 1  # MISSING is counted in a first row and column, which are then dropped
    cells = (above + 1) * width + states[:, child].astype(int) + 1
    return np.bincount(cells, weights, (rows + 1) * width).reshape(-1, width)[1:, 1:].astype(float)


def mutual_information(joint: Floats) -> float:
    """Of the two axes of a table of counts or probabilities, in nats."""
    total = joint.sum()
    if total <= 0:
        return 0.0
    shares = joint / total
    margins = _x_log_x(shares.sum(axis=0)).sum() + _x_log_x(shares.sum(axis=1)).sum()
    return max(0.0, float(_x_log_x(shares).sum() - margins))


def _x_log_x(x: Floats) -> Floats:
    logs: Floats = np.log(x, out=np.zeros(x.shape), where=x > 0)
    logs *= x
    return logs


def _count_pairs(states: Ints, sizes: Ints, weights: Floats | None) -> Floats:
    """One matrix product over indicators. State 0 is left out of it, and recovered by subtraction."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    firsts = np.cumsum(sizes) - sizes
    codes = np.arange(len(owners)) - firsts[owners]
    later = np.flatnonzero(codes > 0)
    gapped = np.flatnonzero(states.min(axis=0) == MISSING)
    watched = np.r_[owners[later], gapped]
    awaited = np.r_[codes[later], np.full(len(gapped), MISSING)].astype(states.dtype)

    width = len(watched) + 1  # the last indicator is always on
    products = np.zeros((width, width))
    plain = np.ones(len(states), bool) if weights is None else weights == 1
    for block in chunks(len(states), min(width, 500), CELLS_PER_BLOCK):
        indicators = np.ones((block.stop - block.start, width), np.float32)
        np.equal(states[block].take(watched, axis=1), awaited, out=indicators[:, :-1])
        if weights is not None and not plain[block].all():
            weighted = indicators[~plain[block]].astype(float)
            products += (weighted.T * weights[block][~plain[block]]) @ weighted
            indicators = indicators[plain[block]]
        products += indicators.T @ indicators

    signs = np.r_[np.ones(len(later)), -np.ones(len(watched)), np.ones(len(sizes))]
    state = np.r_[later, firsts[watched], firsts]
    indicator = np.r_[np.arange(len(later)), np.arange(len(watched)), np.full(len(sizes), width - 1)]
    expand = sparse.csr_array((signs, (state, indicator)), shape=(len(owners), width))
    table: Floats = np.maximum(expand @ (expand @ products).T, 0)
    return table
