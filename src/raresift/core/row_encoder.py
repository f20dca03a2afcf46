"""What can be told of a row before any tag: its states, its novelty, and the key of its twins."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from raresift.core.aligned import Aligned
from raresift.core.arrays import Floats, Ints, Keys, Mask, starts_of
from raresift.core.keys import fingerprint
from raresift.core.novelty import Distance, Filter, add_up
from raresift.core.sparse import Matrix, Sparse, dense
from raresift.core.states import Cutter, Scale, sizes_of


@dataclass(frozen=True, eq=False)
class Measured(Aligned):
    """If sparse, all three tables store the same cells."""

    values: Matrix
    states: Matrix
    contributions: Matrix  # to novelty
    novelty: Floats


@dataclass(frozen=True, eq=False)
class RowEncoder:
    scales: tuple[Scale, ...]
    filter: Filter
    keyed_in_full: int = 0  # how many leading columns of sparse rows give their zeros to the key too

    @cached_property
    def sizes(self) -> Ints:
        return sizes_of(self.scales)

    @cached_property
    def usual(self) -> Ints:
        return np.array([scale.usual for scale in self.scales], np.int8)

    @cached_property
    def _cutter(self) -> Cutter:
        return Cutter(self.scales)

    def measure(self, values: Matrix) -> Measured:
        if not isinstance(values, Sparse):
            states = self._cutter.dense(values)[0]
            contributions = self.filter.contributions(values, states)
            return Measured(values, states, contributions, add_up(contributions))
        values = values.filled(self._telling_zeros)
        stored = values.holding(self._cutter.stored(values), self.usual)
        columns, (by_state, centre, up, down) = values.columns, self._flat_rules
        offsets = values.cells - centre[columns]
        amounts = by_state[self.slots(stored)] + np.maximum(up[columns] * offsets, 0)
        amounts += np.maximum(-down[columns] * offsets, 0)
        return Measured(values, stored, values.holding(amounts), values.row_sums(amounts))

    def slots(self, states: Sparse) -> Ints:
        """Where each stored state lies, with the states of all detectors end to end."""
        return np.asarray(starts_of(self.sizes)[states.columns] + states.cells)

    def keys(self, values: Matrix) -> Keys:
        if not isinstance(values, Sparse):
            return fingerprint(values)
        from raresift.core.loops.cells import mix_stored_keys

        keys = fingerprint(dense(values, slice(self.keyed_in_full)))
        later = values.only((values.columns >= self.keyed_in_full) & (values.cells != 0))
        mix_stored_keys(later.starts, later.columns, later.cells.astype(float), keys)
        return keys

    def is_strange(self, rows: Measured) -> Mask:
        """Whether a row has a value unlike any in training.

        A muted detector, or a harmless direction, contributes nothing and so is never strange.
        """
        values, states, contributions = rows.values, rows.states, rows.contributions
        if isinstance(values, Sparse) and isinstance(states, Sparse) and isinstance(contributions, Sparse):
            empty, least, most = self._flat_ranges
            outside = (values.cells < least[values.columns]) | (values.cells > most[values.columns])
            return values.row_sums((empty[self.slots(states)] | outside) & (contributions.cells > 0)) > 0
        values, states, contributions = map(dense, (values, states, contributions))
        strange = np.zeros(len(values), bool)
        for i, scale in enumerate(self.scales):
            strange |= scale.strange(values[:, i], states[:, i]) & (contributions[:, i] > 0)
        return strange

    @cached_property
    def _telling_zeros(self) -> Ints:
        """The detectors for which a zero is not simply usual. Sparse rows must store those cells."""
        zeros = np.zeros((1, len(self.scales)))
        states, (by_state, centre, _, _) = self._cutter.dense(zeros)[0][0], self._flat_rules
        adds = by_state[starts_of(self.sizes)[:-1] + states] != 0
        return np.flatnonzero((states != self.usual) | adds | (centre != 0))

    @cached_property
    def _flat_rules(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Scores by slot; and per detector the centre, and the weights of distances above and below it."""
        by_state, distances = [], np.zeros((len(self.scales), 3))
        for i, (rule, size) in enumerate(zip(self.filter.rules, self.sizes, strict=True)):
            by_state.append(np.zeros(size) if isinstance(rule, Distance) else rule.scores)
            if isinstance(rule, Distance):
                distances[i] = (
                    rule.centre,
                    *(rule.weight * (rule.direction != way) for way in ("low", "high")),
                )
        return np.concatenate(by_state), distances[:, 0], distances[:, 1], distances[:, 2]

    @cached_property
    def _flat_ranges(self) -> tuple[Mask, Floats, Floats]:
        least, most = np.array([scale.familiar for scale in self.scales]).T
        return np.concatenate([scale.rows == 0 for scale in self.scales]), least, most
