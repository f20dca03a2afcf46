"""A network's log-odds as a sum of terms, each zero while its detectors are as usual."""

from dataclasses import dataclass

import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.core.network import Network

NEGLIGIBLE = 1e-10


@dataclass(frozen=True, eq=False)
class Evidence:
    """For one class against the first: log-odds = start + single terms + pair terms, on a complete row.

    Every table ends in a row of zeros, which a missing state looks up.
    """

    start: float  # the log-odds of a row with every detector in its usual state
    singles: list[Floats]  # per detector, by state
    pairs: dict[tuple[int, int], Floats]  # per edge: what two states add together, beyond their singles

    @classmethod
    def of(cls, network: Network, usual: Ints, event_class: int) -> "Evidence":
        start = network.log_prior[event_class] - network.log_prior[0]
        singles = [np.zeros(table.shape[2] + 1) for table in network.log_tables]
        pairs = {}
        for i, (parent, table) in enumerate(zip(network.parents.tolist(), network.log_tables, strict=True)):
            ratio = table[event_class] - table[0]
            usual_above = usual[parent] if parent >= 0 else 0
            anchor = ratio[usual_above, usual[i]]
            own, above = ratio[usual_above] - anchor, ratio[:, usual[i]] - anchor
            start += anchor
            singles[i][:-1] += own
            if parent >= 0:
                singles[parent][:-1] += above
                together = ratio - anchor - own - above[:, None]
                if np.abs(together).max() > NEGLIGIBLE:
                    pairs[parent, i] = np.pad(together, (0, 1))
        return cls(float(start), singles, pairs)

    @property
    def members(self) -> Ints:
        """The two detectors of each term. A single term names its own twice."""
        return np.array([*((i, i) for i in range(len(self.singles))), *self.pairs])

    def terms(self, states: Ints) -> Floats:
        """By [row, term], in the order of `members`."""
        terms = np.empty((len(states), len(self.singles) + len(self.pairs)), order="F")
        for i, table in enumerate(self.singles):
            terms[:, i] = table[states[:, i]]
        for term, ((first, second), table) in enumerate(self.pairs.items(), len(self.singles)):
            terms[:, term] = table[states[:, first], states[:, second]]
        return terms
