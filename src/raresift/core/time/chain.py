"""The class as a Markov chain per entity, with the TAN as each row's evidence.

From one row to the next the class is kept with probability `kept` per step, and is otherwise drawn
afresh from the shares. So a row with no neighbours keeps the TAN's own probabilities.
"""

from dataclasses import dataclass

import numpy as np

from raresift.core.arrays import Floats, Ints, Mask
from raresift.core.time.series import NEVER, Series, gaps, opens, resized, with_last

# A row raises the next only if it is likelier than this to be an event. With the true, tiny share here,
# faint evidence that neighbouring rows have in common would add up to certainty. So it would if the
# average row were likelier than this, and then that average takes its place.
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
class ChainState:
    """Per entity, the time of its last row and P(class) there."""

    last_time: Ints
    beliefs: Floats

    @classmethod
    def blank(cls, classes: int) -> "ChainState":
        return cls(np.zeros(0, np.int64), np.zeros((0, classes)))

    def resized(self, entities: int) -> "ChainState":
        return ChainState(resized(self.last_time, entities, NEVER), resized(self.beliefs, entities))


@dataclass(frozen=True, eq=False)
class Chain:
    shares: Floats  # of the classes, in the long run
    kept: float
    step: int

    @classmethod
    def fit(cls, chance: Floats, classes: int, series: Series, left_out: Mask | None = None) -> "Chain":
        """`chance` is the TAN's probability of an event, per row."""
        order = series.order if left_out is None else series.order[~left_out[series.order]]
        chance, follows = chance[order], ~opens(series.entity[order])[1:]
        share = float(np.clip(chance.mean().round(6), EVENT_SHARE, 1 - EVENT_SHARE))
        shares = np.r_[1 - share, np.full(classes - 1, share / (classes - 1))]
        return cls(shares, persistence(chance[:-1][follows], chance[1:][follows]), series.step)

    def carry(
        self, state: ChainState, posterior: Floats, entity: Ints, time: Ints
    ) -> tuple[Floats, ChainState]:
        """For rows by entity and time: what the rows before add to each one's log-probabilities.

        The chain is reversible, so rows in the opposite order give what the later rows add.
        """
        from raresift.core.loops import series as loops

        # Rows that are closer than a step, or at the same moment, are no more alike than a step makes them.
        kept = self.kept ** np.maximum(np.abs(gaps(entity, time, state.last_time)) / self.step, 1)
        beliefs = state.beliefs.copy()
        odds = loops.sweep(posterior / self.shares, entity.astype(np.int64), kept, self.shares, beliefs)
        return odds, ChainState(with_last(state.last_time, entity, time), beliefs)
