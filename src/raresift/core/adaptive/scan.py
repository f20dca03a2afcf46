"""Log-odds for millions of patterns at once. Only large tables need this, and with it Numba."""

import numpy as np

from raresift.core.adaptive.odds import Odds
from raresift.core.adaptive.steps import Steps
from raresift.core.arrays import Floats, Ints
from raresift.core.loops import compiled

STATE_VALUES = 256  # read as an unsigned byte, MISSING is the last


class Scan:
    def __init__(self, steps: Steps, odds: Odds) -> None:
        self._odds = odds
        self._tables = np.zeros((len(odds.bias), len(steps.scales), STATE_VALUES), np.float32)
        for tables, amounts in zip(self._tables, odds.of_steps.T, strict=True):
            for table, by_state in zip(tables, steps.by_state(amounts), strict=True):
                table[: len(by_state)] = by_state
        self._detectors = steps.detector[odds.pairs]
        self._first, self._last = (end[odds.pairs].astype(np.uint8) for end in (steps.first, steps.last))

    def __call__(self, states: Ints) -> Floats:
        """Of being any kind of event."""
        columns = np.ascontiguousarray(states.T).view(np.uint8)
        by_class = [
            bias
            + _sums(columns, tables, self._detectors, self._first, self._last, of_pairs.astype(np.float32))
            for bias, tables, of_pairs in zip(
                self._odds.bias, self._tables, self._odds.of_pairs.T, strict=True
            )
        ]
        return np.asarray(np.logaddexp.reduce(by_class))


@compiled()
def _sums(
    columns: Ints, tables: Floats, detectors: Ints, first: Ints, last: Ints, of_pairs: Floats
) -> Floats:
    sums = np.zeros(columns.shape[1], np.float32)
    for detector in range(len(columns)):
        column, table = columns[detector], tables[detector]
        for i in range(len(sums)):
            sums[i] += table[column[i]]
    for pair in range(len(detectors)):
        one, other, amount = columns[detectors[pair, 0]], columns[detectors[pair, 1]], of_pairs[pair]
        (one_from, other_from), (one_to, other_to) = first[pair], last[pair]
        for i in range(len(sums)):
            sums[i] += amount * (
                (one[i] >= one_from) & (one[i] <= one_to) & (other[i] >= other_from) & (other[i] <= other_to)
            )
    return sums
