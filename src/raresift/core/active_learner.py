"""A method at work on one table: tags in, cards and a scorer out."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Literal

import numpy as np

from raresift.core import constants
from raresift.core.adaptive.method import AdaptiveLearner, AdaptiveMethod
from raresift.core.adaptive.odds import Odds
from raresift.core.arrays import Floats, Ints, Keys, Mask, log_sum_exp
from raresift.core.drift import Baseline
from raresift.core.evidence import Evidence
from raresift.core.index import Index
from raresift.core.inference import joint_in_chunks
from raresift.core.method import Learner, Method, Pick, Tuning
from raresift.core.novelty import Threshold
from raresift.core.paper import PaperMethod
from raresift.core.pool import Borrowed, Pool, Votes
from raresift.core.row_encoder import RowEncoder
from raresift.core.scorer import Scorer
from raresift.core.states import Tally
from raresift.core.time.series import Series
from raresift.core.worth import worth_of
from raresift.errors import InputError

METHODS: dict[str, Callable[[Sequence[Tally], Tuning, bool], Method]] = {
    "adaptive": AdaptiveMethod,
    "paper": PaperMethod,
}

Depth = Literal["filter", "network", "whole"]


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(f"{method!r} is not a method. Choose {' or '.join(METHODS)}.")


class ActiveLearner:
    def __init__(
        self,
        method: str,
        tallies: Sequence[Tally],
        tuning: Tuning,
        index: Callable[[RowEncoder], Index],
        series: Series | None = None,
        is_sparse: bool = False,
    ) -> None:
        """`index` measures all rows of the table."""
        check_method(method)
        self.method = METHODS[method](tallies, tuning, is_sparse)
        self._firing = Baseline.firing_in(tallies)
        self.row_encoder = RowEncoder(self.method.scales, self.method.filter)
        self.pool = Pool.of(index(self.row_encoder), series)
        self.threshold = (tuning.threshold or Threshold()).on(self.pool.novelty, self.pool.weights)
        self.filter_is_final = self.method.filter_is_final or tuning.threshold is not None
        self._narrower: ActiveLearner | None = None
        self._learner: Learner | None = None
        self._borrowed: Borrowed | None = None

    @property
    def set_aside(self) -> Mask:
        return self.pool.novelty < self.threshold

    @property
    def _short_list(self) -> float:
        """The novelty that only a few rows reach. With no event to learn from, those are left open."""
        rows = min(constants.SHORT_LIST_SHARE * self.pool.index.counted, constants.LONGEST_SHORT_LIST)
        tally = Tally.of(self.pool.novelty, self.pool.weights.astype(float))
        reached = np.cumsum(tally.rows[::-1])[::-1]
        few = tally.values[(reached <= max(rows, constants.SHORTEST_SHORT_LIST)) & (tally.values > 0)]
        return float(few[0] if len(few) else np.nextafter(tally.values[-1], np.inf))

    def threshold_in_force(self, votes: Votes) -> float:
        """The novelty under which the filter dismisses a row. It is 0 where the network judges all."""
        if self.filter_is_final:
            return self.threshold
        return 0.0 if votes.has_event.any() else self._short_list

    @property
    def learner(self) -> Learner:
        if not self._learner:
            narrower = self._narrower
            self._learner = (
                narrower.learner.widened(self.pool) if narrower else self.method.learner(self.pool)
            )
        return self._learner

    def including(self, rows: Ints) -> "ActiveLearner":
        """With the patterns of these rows in its pool. Patterns keep their numbers."""
        return self if (pool := self.pool.including(rows)) is self.pool else self._with(pool)

    def borrowing(self, borrowed: Borrowed | None) -> "ActiveLearner":
        """It learns from these too, as if they were tagged rows of its own."""
        if not borrowed:
            return self
        wider = self._with(self.pool.borrowing(borrowed.states))
        wider._borrowed = borrowed
        return wider

    def given(self, votes: Votes, odds: Odds) -> "ActiveLearner":
        """Its network for these votes has these log-odds."""
        assert isinstance(self.learner, AdaptiveLearner)
        other = copy(self)
        other._learner = self.learner.given(votes, odds)
        return other

    def _with(self, pool: Pool) -> "ActiveLearner":
        wider = copy(self)
        wider.pool, wider._narrower, wider._learner = pool, self, None
        return wider

    def renewed(self, votes: Votes) -> "ActiveLearner":
        """With the likeliest events of the whole table in its pool."""
        score = self.learner.scan(votes) if self.pool.index.is_sampled and votes.has_event.any() else None
        return (
            self.including(self.pool.index.best(score, constants.CANDIDATES + len(votes.patterns)))
            if score
            else self
        )

    def votes(self, rows: Ints, y: Ints, classes: int, worth: Floats | None = None) -> Votes:
        patterns = self.patterns_of(rows)
        worth = worth_of(self.pool.series, rows, y) if worth is None else worth
        known = patterns >= 0  # a row that is left out teaches nothing
        patterns, y, worth = patterns[known], y[known], worth[known]
        if more := self._borrowed:
            patterns = np.r_[patterns, np.flatnonzero(self.pool.twins == 0)]
            y, worth = np.r_[y, more.classes], np.r_[worth, more.worth]
        return Votes.of(patterns, y, classes, worth)

    def waiting(self, votes: Votes) -> Mask:
        """Patterns that could still become cards."""
        waiting = ~self.set_aside if self.filter_is_final else np.ones(len(self.pool), bool)
        waiting[votes.patterns] = False
        return waiting

    def patterns_among(self, chosen: Mask) -> int:
        """How many patterns of the table these stand for. An estimate, if the table is large."""
        return round(float((self.pool.weights / self.pool.twins.clip(1))[chosen].sum()))

    def second_looks(self, votes: Votes, read: Ints) -> Iterator[Pick]:
        """Where many twins are events on the word of one tag: the twin furthest away."""
        read_once = votes.tags.sum(axis=1) + votes.unsure == 1
        unchecked = votes.has_event & read_once & (self.pool.twins[votes.patterns] >= constants.MANY_TWINS)
        for pattern in votes.patterns[unchecked].tolist():
            unread = np.setdiff1d(self.twin_rows(pattern), read)
            first = int(self.pool.first_row[pattern])
            yield Pick(pattern, "second twin", int(unread[-1]) if first in read else first)

    def picks(self, votes: Votes) -> Iterator[Pick]:
        return self.learner.picks(votes, self.waiting(votes))

    def patterns_of(self, rows: Ints) -> Ints:
        return self.pool.patterns_of(rows)

    def novelty_of(self, rows: Ints) -> Floats:
        patterns = self.patterns_of(rows)
        return np.where(patterns < 0, 0, self.pool.novelty[patterns])

    def keys_of(self, rows: Ints) -> Keys:
        return self.pool.index.keys_at(rows)

    def twin_rows(self, pattern: int) -> Ints:
        return self.pool.index.rows_with(self.pool.keys[pattern])

    def most_novel_rows(self, count: int) -> Ints:
        """One row for each of the most novel patterns."""
        return self.pool.first_row[np.argsort(-self.pool.novelty, kind="stable")[:count]]

    def evidence(self, votes: Votes) -> list[Evidence]:
        """By event class; none until an event has been tagged."""
        return (
            self.learner.evidence(votes, self.set_aside & self.filter_is_final)
            if votes.has_event.any()
            else []
        )

    def scorer(self, votes: Votes, level: float | None = None, *, depth: Depth = "whole") -> Scorer:
        """Cards need less than labels do: only the "filter", or the "network" without its worst fit."""
        network, least, poor_fit = None, -np.inf, None
        if depth != "filter" and votes.has_event.any():
            trained = self.learner.train(votes, self.set_aside & self.filter_is_final)
            network = trained.network
            if depth == "whole":
                fits = np.empty(len(self.pool))
                for rows, judge in ((trained.patterns, trained.without_one), (~trained.patterns, network)):
                    fits[rows] = log_sum_exp(joint_in_chunks(judge, self.pool.states[rows]))
                least = fits[trained.patterns].min()
                poor_fit = float(
                    np.quantile(fits, constants.RARE_SHARE, weights=self.pool.weights, method="inverted_cdf")
                )
        own = np.flatnonzero(votes.decided & (self.pool.twins[votes.patterns] > 0))
        by_key = own[np.argsort(self.pool.keys[votes.patterns[own]])]
        return Scorer(
            row_encoder=self.row_encoder,
            threshold=self.threshold if self.filter_is_final or votes.has_event.any() else self._short_list,
            filter_is_final=self.filter_is_final,
            classes=votes.classes,
            level=level or self.method.default_level,
            network=network,
            least_log_likelihood=float(least),
            baseline=Baseline(self.pool.index.counted, self._firing, poor_fit),
            tagged_keys=self.pool.keys[votes.patterns[by_key]],
            tagged_classes=votes.verdicts[by_key],
        )
