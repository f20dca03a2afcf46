"""The class as a Markov chain per entity, with the TAN as each row's evidence.

From one row to the next the class is kept with a probability that halves every HALF_LIFE steps, and is
otherwise drawn afresh from the shares. So a row with no neighbours keeps the TAN's own probabilities.
"""

from dataclasses import dataclass

import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.core.time.series import Series

HALF_LIFE = 5.0


@dataclass(frozen=True, eq=False)
class Chain:
    shares: Floats  # of the classes, in the long run
    step: int

    def pull(
        self, posterior: Floats, series: Series, last_time: Ints, beliefs: Floats, smooth: bool = False
    ) -> tuple[Floats, Floats]:
        """What neighbours add to each row's log-probabilities, and each entity's last belief.

        `posterior` is the TAN's. `last_time` and `beliefs` say where each entity stood before these rows.
        """
        from raresift.core.time import loops

        order = series.order
        # Rows that are closer than a step, or at the same moment, are no more alike than a step makes them.
        kept = 0.5 ** (np.maximum(series.gaps(last_time) / self.step, 1) / HALF_LIFE)
        evidence, entity, after = posterior[order] / self.shares, series.entity[order], beliefs.copy()
        pull = np.empty(posterior.shape)
        pull[order] = loops.sweep(evidence, entity, kept, self.shares, after)
        if smooth:
            # The chain is reversible, so the later rows pull as the earlier ones would in reverse.
            onward = np.roll(np.where(series.opens, 0, kept), -1)
            back = evidence[::-1].copy(), entity[::-1].copy(), onward[::-1].copy()
            pull[order[::-1]] += loops.sweep(*back, self.shares, beliefs.copy())
        return pull, after
