"""Labels from frozen parts. A row is first rated by its values alone, and then decided."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from raresift.core import constants
from raresift.core.aligned import Aligned
from raresift.core.arrays import Floats, Ints, Keys, Mask, locate, log_sum_exp, softmax
from raresift.core.drift import Baseline, DriftCounts
from raresift.core.inference import log_joint
from raresift.core.network import Network
from raresift.core.novelty import Lookup
from raresift.core.pool import UNDECIDED
from raresift.core.row_encoder import Measured, RowEncoder
from raresift.core.sparse import Matrix
from raresift.core.states import Scale, Tally

UNREAD = -2  # as a class: nobody has looked


class DecidedBy(IntEnum):
    NOBODY = 0
    TAG = 1
    TWIN = 2
    FILTER = 3
    NETWORK = 4
    POLICY = 5


class Doubt(IntEnum):
    """Why a row is ambiguous."""

    NONE = 0
    NO_NETWORK = 1
    NEAR_LEVEL = 2
    UNLIKE_ANY = 3
    TWINS_DISAGREE = 4
    UNSURE = 5
    NOVEL = 6


class Newness(IntEnum):
    """Whether a row shows something that earlier rows did not, and that no dismissed row shares."""

    ORDINARY = -1  # too like what was expected of it to be an event
    NONE = 0
    LIKE_AN_EVENT = 1  # a confirmed event shares it
    NEW = 2


@dataclass(frozen=True, eq=False)
class Ratings(Aligned):
    novelty: Floats
    log_joint: Floats  # [row, class]; NaN while there is no network
    twin_class: Ints  # what tags on its pattern say
    unlike_any: Mask
    newness: Ints
    always: Ints  # the line of the policy that makes it an event, or -1
    aside: Mask  # the policy has set all of it aside

    @property
    def posterior(self) -> Floats:
        return softmax(self.log_joint)

    @property
    def log_likelihood(self) -> Floats:
        return log_sum_exp(self.log_joint)

    @property
    def likeliest_event(self) -> Ints:
        return np.asarray(self.log_joint[:, 1:].argmax(axis=1) + 1)

    def ruled(self, always: Ints, aside: Mask) -> "Ratings":
        """Nothing about a row that is set aside is novel or strange."""
        novelty, unlike, newness = self.novelty * ~aside, self.unlike_any & ~aside, self.newness * ~aside
        return Ratings(novelty, self.log_joint, self.twin_class, unlike, newness, always, aside)

    def adding(self, odds: Floats) -> "Ratings":
        """What later stages add moves the classes' shares of a row's likelihood, and not their sum."""
        moved = self.log_joint + odds
        return replace(self, log_joint=moved + (self.log_likelihood - log_sum_exp(moved))[:, None])


@dataclass(frozen=True, eq=False)
class Scores(Ratings):
    label: Ints
    decided_by: Ints
    doubt: Ints
    novel: Mask

    @property
    def is_notable(self) -> Mask:
        return np.asarray((self.label != 0) | (self.doubt != Doubt.NONE))


def event_log_odds(joint: Floats) -> Floats:
    odds: Floats = log_sum_exp(joint[:, 1:]) - joint[:, 0]
    return odds


@dataclass(frozen=True, eq=False)
class Scorer:
    row_encoder: RowEncoder
    threshold: float
    filter_is_final: bool
    classes: int
    level: float
    network: Network | None
    least_log_likelihood: float  # among the rows that the network learned from
    baseline: Baseline
    tagged_keys: Keys  # ascending
    tagged_classes: Ints

    def widened(self, weights: Sequence[float]) -> "Scorer":
        """With further counts that never fired in training. They speak for no class, and are very novel."""
        row_encoder, rows, count = self.row_encoder, self.baseline.rows, len(weights)
        scale = Scale.cut(Tally(np.zeros(1), np.array([rows], float)), np.zeros(1))
        scores = np.array([0, max(row_encoder.filter.unseen, self.threshold)])
        further = (Lookup(weight * scores, "state") for weight in weights)
        rules = replace(row_encoder.filter, rules=(*row_encoder.filter.rules, *further))
        if network := self.network:
            table = np.tile(np.log([1, 1 / (rows + 1)]), (self.classes, 1, 1))
            network = Network(
                network.log_prior,
                np.r_[network.parents, [-1] * count],
                (*network.log_tables, *[table] * count),
            )
        return replace(
            self,
            row_encoder=replace(row_encoder, scales=(*row_encoder.scales, *[scale] * count), filter=rules),
            network=network,
            baseline=replace(self.baseline, firing=np.r_[self.baseline.firing, np.zeros(count)]),
        )

    def drift_counts(self) -> DriftCounts:
        """Of no rows yet."""
        return DriftCounts(self.baseline, self.row_encoder)

    def score(self, values: Matrix) -> Scores:
        """For rows that stand alone, and that nobody has read."""
        return self.decide(self.rate(self.row_encoder.measure(values)))

    def rate(self, rows: Measured, newness: Ints | None = None) -> Ratings:
        joint, unlike = np.full((len(rows.novelty), self.classes), np.nan), self.row_encoder.is_strange(rows)
        if self.network:
            joint = log_joint(self.network, rows.states)
            unlike |= log_sum_exp(joint) < self.least_log_likelihood - 1e-9
        places = np.full(len(joint), -1)
        if len(self.tagged_keys):
            places = locate(self.row_encoder.keys(rows.values), self.tagged_keys)
        twin_class = np.r_[self.tagged_classes, UNREAD].astype(np.int8)[places]
        newness = np.zeros(len(joint), np.int8) if newness is None else newness
        always, aside = np.full(len(joint), -1, np.int32), np.zeros(len(joint), bool)
        return Ratings(rows.novelty, joint, twin_class, unlike, newness, always, aside)

    def held_down(self, rows: Ratings) -> Floats:
        """By [row, class], what keeps ordinary rows clear of the level. They stay in the same order."""
        ceiling = np.log(self.level / (1 - self.level) / constants.NEAR_LEVEL) - 1e-3
        odds = -np.logaddexp(0, event_log_odds(rows.log_joint) - ceiling) * (rows.newness == Newness.ORDINARY)
        return np.asarray(odds[:, None] * (np.arange(self.classes) > 0))

    def decide(self, rows: Ratings, own_class: Ints | None = None) -> Scores:
        """`own_class` is what tags on the rows themselves say."""
        label, decided_by, doubt = (
            np.full(len(rows.novelty), start, np.int8)
            for start in (UNDECIDED, DecidedBy.NOBODY, Doubt.NO_NETWORK)
        )

        def decide(chosen: Mask, classes: Ints | int, by: DecidedBy) -> None:
            np.copyto(label, classes, where=chosen, casting="unsafe")
            decided_by[chosen], doubt[chosen] = by, Doubt.NONE

        # Each decider overrides those before it.
        if self.network:
            margin = event_log_odds(rows.log_joint) - np.log(self.level / (1 - self.level))
            guess = np.where(margin >= 0, rows.likeliest_event, 0)
            decide(np.ones(len(label), bool), guess, DecidedBy.NETWORK)
            doubt[np.abs(margin) < np.log(constants.NEAR_LEVEL)] = Doubt.NEAR_LEVEL
            doubt[rows.unlike_any] = Doubt.UNLIKE_ANY
        if self.filter_is_final or not self.network:
            decide(rows.novelty < self.threshold, 0, DecidedBy.FILTER)
        decide(rows.twin_class >= 0, rows.twin_class, DecidedBy.TWIN)
        novel = rows.newness > np.where(label > 0, Newness.LIKE_AN_EVENT, Newness.NONE)
        decide(unjudged := novel & (label <= 0), UNDECIDED, DecidedBy.NOBODY)
        doubt[unjudged] = Doubt.NOVEL
        doubt[rows.twin_class == UNDECIDED] = Doubt.TWINS_DISAGREE
        decide(rows.aside, 0, DecidedBy.POLICY)
        if (is_ruled := rows.always >= 0).any():
            decide(is_ruled, rows.likeliest_event, DecidedBy.POLICY)
        if own_class is not None:
            # A dismissal clears all that its row showed, so whatever is still new came later.
            own_class = np.where((own_class == 0) & novel, UNDECIDED, own_class)
            decide(own_class >= 0, own_class, DecidedBy.TAG)
            doubt[own_class == UNDECIDED] = Doubt.UNSURE
            novel &= own_class < 0
        return Scores(**vars(rows), label=label, decided_by=decided_by, doubt=doubt, novel=novel)
