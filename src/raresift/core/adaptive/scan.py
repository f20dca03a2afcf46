"""Log-odds for millions of patterns at once. Only large tables need this, and with it Numba."""

import numpy as np

from raresift.core.adaptive.conditions import Conditions
from raresift.core.adaptive.odds import Odds
from raresift.core.arrays import Floats, Ints
from raresift.core.loops import compiled
from raresift.core.sparse import Matrix, Sparse

STATE_VALUES = 256  # read as an unsigned byte, MISSING is the last


class Scan:
    def __init__(self, conditions: Conditions, odds: Odds) -> None:
        self._odds = odds
        self._tables = np.zeros((len(odds.bias), len(conditions.scales), STATE_VALUES), np.float32)
        for tables, amounts in zip(self._tables, odds.of_conditions.T, strict=True):
            for table, by_state in zip(tables, conditions.by_state(amounts), strict=True):
                table[: len(by_state)] = by_state
        self._detectors = conditions.detector[odds.pairs]
        self._first, self._last = (
            end[odds.pairs].astype(np.uint8) for end in (conditions.first, conditions.last)
        )

    def __call__(self, states: Matrix) -> Floats:
        """Of being any kind of event."""
        assert not isinstance(states, Sparse)  # a log ranks its own rows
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
