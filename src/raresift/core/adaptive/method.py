"""The adaptive method, put together."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy

import numpy as np

from raresift.core.adaptive import turns
from raresift.core.adaptive.conditions import Conditions
from raresift.core.adaptive.constants import DEFAULT_LEVEL, LOG_LEVEL
from raresift.core.adaptive.design import Design
from raresift.core.adaptive.odds import Odds, fit_odds
from raresift.core.adaptive.tilting import Background
from raresift.core.arrays import Floats, Mask, log_sum_exp
from raresift.core.evidence import Evidence
from raresift.core.method import OddsTerm, Pick, Trained, Tuning
from raresift.core.pool import Pool, Votes
from raresift.core.sparse import Matrix
from raresift.core.states import Tally, fit_scales


class AdaptiveMethod:
    filter_is_final = False

    def __init__(self, tallies: Sequence[Tally], tuning: Tuning, is_sparse: bool) -> None:
        self.default_level = LOG_LEVEL if is_sparse else DEFAULT_LEVEL
        self.scales = fit_scales(tallies, tuning.weights, budgeted=not is_sparse)
        self.conditions = Conditions.of(self.scales, tuning)
        self.filter = self.conditions.novelty_filter(tuning.weights)

    def learner(self, pool: Pool) -> "AdaptiveLearner":
        return AdaptiveLearner(Design(pool, self.conditions))


class AdaptiveLearner:
    def __init__(self, design: Design) -> None:
        self.design = design
        self._background = Background(design)
        self._latest: tuple[Votes, Odds] | None = None

    def given(self, votes: Votes, odds: Odds) -> "AdaptiveLearner":
        """With log-odds for these votes that were fitted elsewhere."""
        other = copy(self)
        other._latest = votes, odds
        return other

    def odds(self, votes: Votes) -> Odds:
        latest = self._latest
        if not latest or latest[0] is not votes:
            self._latest = latest = votes, fit_odds(self.design, votes)
        return latest[1]

    def picks(self, votes: Votes, waiting: Mask) -> Iterator[Pick]:
        log_odds = log_sum_exp(self.odds(votes).on(self.design)) if votes.has_event.any() else None
        return turns.picks(self.design, votes, waiting, log_odds)

    def scan(self, votes: Votes) -> Callable[[Matrix], Floats]:
        from raresift.core.adaptive.scan import Scan

        return Scan(self.design.conditions, self.odds(votes))

    def evidence(self, votes: Votes, set_aside: Mask) -> list[Evidence]:
        return self.odds(votes).evidence(self.design.conditions)

    def terms(self, votes: Votes) -> list[OddsTerm]:
        odds, bound = self.odds(votes), self.design.conditions.bound
        singles = np.flatnonzero(odds.of_conditions.any(axis=1))[:, None]
        members = [(), *singles.tolist(), *odds.pairs.tolist()]
        amounts = np.r_[odds.bias[None], odds.of_conditions[singles[:, 0]], odds.of_pairs].tolist()
        return [OddsTerm(list(map(bound, met)), size) for met, size in zip(members, amounts, strict=True)]

    def widened(self, pool: Pool) -> "AdaptiveLearner":
        wider = copy(self)
        wider.design = self.design.widened(pool)
        return wider

    def train(self, votes: Votes, set_aside: Mask) -> Trained:
        return Trained(*self._background.networks(self.odds(votes), votes), np.ones(len(set_aside), bool))
