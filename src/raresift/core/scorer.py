"""Labels from frozen parts: a row's result depends on that row and on what is given of it."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from raresift.core.arrays import Floats, Ints, Keys, Mask, fingerprint, locate, log_sum_exp, softmax
from raresift.core.drift import Baseline
from raresift.core.inference import log_joint
from raresift.core.network import Network
from raresift.core.novelty import Filter, add_up
from raresift.core.pool import UNDECIDED
from raresift.core.states import Scale, to_states

# A row is near the level when its odds are within this factor of the level's.
NEAR_LEVEL = 2.0


class DecidedBy(IntEnum):
    NOBODY = 0
    TAG = 1
    TWIN = 2
    FILTER = 3
    NETWORK = 4


class Doubt(IntEnum):
    """Why a row is ambiguous."""

    NONE = 0
    NO_NETWORK = 1
    NEAR_LEVEL = 2
    UNLIKE_ANY = 3
    TWINS_DISAGREE = 4
    UNSURE = 5


@dataclass(frozen=True, eq=False)
class Given:
    """What is known of rows besides their values."""

    read: Mask | None = None  # a person saw it
    tags: Ints | None = None  # and gave it this class
    unknown: Mask | None = None  # something fired that has no column
    pull: Floats | None = None  # what its neighbours in time add, by class


@dataclass(frozen=True, eq=False)
class Scores:
    states: Ints
    contributions: Floats
    novelty: Floats
    log_joint: Floats  # [row, class]; NaN while there is no network
    label: Ints
    decided_by: Ints
    doubt: Ints

    def slim(self) -> "Scores":
        """Without the parts that are as large as the table."""
        return replace(self, states=self.states[:0].copy(), contributions=self.contributions[:0].copy())

    @property
    def posterior(self) -> Floats:
        return softmax(self.log_joint)

    @property
    def log_likelihood(self) -> Floats:
        return log_sum_exp(self.log_joint)

    @property
    def likeliest_event(self) -> Ints:
        return np.asarray(self.log_joint[:, 1:].argmax(axis=1) + 1)


def event_log_odds(joint: Floats) -> Floats:
    odds: Floats = log_sum_exp(joint[:, 1:]) - joint[:, 0]
    return odds


@dataclass(frozen=True, eq=False)
class Scorer:
    scales: tuple[Scale, ...]
    filter: Filter
    threshold: float
    filter_is_final: bool
    classes: int
    level: float
    network: Network | None
    least_log_likelihood: float  # among the rows that the network learned from
    baseline: Baseline
    tagged_keys: Keys  # ascending
    tagged_classes: Ints

    def score(self, values: Floats, given: Given | None = None) -> Scores:
        given = given or Given()
        unknown = np.zeros(len(values), bool) if given.unknown is None else given.unknown
        states = to_states(values, self.scales)
        contributions = self.filter.contributions(values, states)
        novelty = add_up(contributions) + unknown * max(self.filter.unseen, self.threshold)
        label = np.full(len(values), UNDECIDED)
        decided_by = np.full(len(values), DecidedBy.NOBODY)
        doubt = np.full(len(values), Doubt.NO_NETWORK)

        def decide(rows: Mask, classes: Ints | int, by: DecidedBy) -> None:
            np.copyto(label, classes, where=rows)
            decided_by[rows], doubt[rows] = by, Doubt.NONE

        # Each decider overrides those before it.
        joint = np.full((len(values), self.classes), np.nan)
        if self.network:
            joint = log_joint(self.network, states)
            if given.pull is not None:  # it moves the classes' shares of the row's likelihood, not their sum
                joint += given.pull + (log_sum_exp(joint) - log_sum_exp(joint + given.pull))[:, None]
            margin = event_log_odds(joint) - np.log(self.level / (1 - self.level))
            guess = np.where(margin >= 0, joint[:, 1:].argmax(axis=1) + 1, 0)
            decide(np.ones(len(values), bool), guess, DecidedBy.NETWORK)
            doubt[np.abs(margin) < np.log(NEAR_LEVEL)] = Doubt.NEAR_LEVEL
            doubt[unknown | self._unlike_any(values, states, contributions, joint)] = Doubt.UNLIKE_ANY
        if self.filter_is_final or not self.network:
            decide(novelty < self.threshold, 0, DecidedBy.FILTER)
        if len(self.tagged_keys):
            places = np.where(unknown, -1, locate(fingerprint(values), self.tagged_keys))
            inherited = self.tagged_classes[places]
            decide((places >= 0) & (inherited != UNDECIDED), inherited, DecidedBy.TWIN)
            doubt[(places >= 0) & (inherited == UNDECIDED)] = Doubt.TWINS_DISAGREE
        if given.read is not None and given.tags is not None:
            decide(given.tags != UNDECIDED, given.tags, DecidedBy.TAG)
            doubt[given.read & (given.tags == UNDECIDED)] = Doubt.UNSURE
        return Scores(states, contributions, novelty, joint, label, decided_by, doubt)

    def _unlike_any(self, values: Floats, states: Ints, contributions: Floats, joint: Floats) -> Mask:
        unlike: Mask = log_sum_exp(joint) < self.least_log_likelihood - 1e-9
        for i, scale in enumerate(self.scales):
            # A muted detector, or a harmless direction, contributes nothing and raises no doubt.
            unlike |= scale.strange(values[:, i], states[:, i]) & (contributions[:, i] > 0)
        return unlike
