"""The class as a Markov chain per entity, with the TAN as each row's evidence.

From one row to the next the class is kept with probability `kept` per step, and is otherwise drawn
afresh from the shares. So a row with no neighbours keeps the TAN's own probabilities.
"""

from dataclasses import dataclass

import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.core.time.series import Series

# A row raises the next only if it is likelier than this to be an event. With the true, tiny share here,
# faint evidence that neighbouring rows have in common would add up to certainty.
EVENT_SHARE = 0.1
MOST_KEPT = 0.9


def persistence(earlier: Floats, later: Floats) -> float:
    """How far events last from a row to the next, given P(event) in pairs of neighbouring rows.

    The correlation is squared, because change features make neighbours alike even where no event lasts.
    """
    if len(earlier) < 2 or not (spread := earlier.std() * later.std()):
        return 0.0
    correlation = ((earlier - earlier.mean()) * (later - later.mean())).mean() / spread
    return min(round(max(float(correlation), 0) ** 2, 6), MOST_KEPT)  # rounded, so no order of sums shows


@dataclass(frozen=True, eq=False)
class Chain:
    shares: Floats  # of the classes, in the long run
    kept: float
    step: int

    @classmethod
    def fit(cls, posterior: Floats, series: Series, step: int) -> "Chain":
        events = posterior.shape[1] - 1
        chance, follows = posterior[series.order, 1:].sum(axis=1), np.flatnonzero(~series.opens)
        shares = np.r_[1 - EVENT_SHARE, np.full(events, EVENT_SHARE / events)]
        return cls(shares, persistence(chance[follows - 1], chance[follows]), step)

    def pull(
        self, posterior: Floats, series: Series, last_time: Ints, beliefs: Floats, smooth: bool = False
    ) -> tuple[Floats, Floats]:
        """What neighbours add to each row's log-probabilities, and each entity's last belief.

        `posterior` is the TAN's. `last_time` and `beliefs` say where each entity stood before these rows.
        """
        from raresift.core.loops import series as loops

        order = series.order
        # Rows that are closer than a step, or at the same moment, are no more alike than a step makes them.
        kept = self.kept ** np.maximum(series.gaps(last_time) / self.step, 1)
        evidence, entity, after = posterior[order] / self.shares, series.entity[order], beliefs.copy()
        pull = np.empty(posterior.shape)
        pull[order] = loops.sweep(evidence, entity, kept, self.shares, after)
        if smooth:
            # The chain is reversible, so the later rows pull as the earlier ones would in reverse.
            onward = np.roll(np.where(series.opens, 0, kept), -1)
            back = evidence[::-1].copy(), entity[::-1].copy(), onward[::-1].copy()
            pull[order[::-1]] += loops.sweep(*back, self.shares, beliefs.copy())
        return pull, after
