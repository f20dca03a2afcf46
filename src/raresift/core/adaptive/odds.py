"""The log-odds of each event class, fitted to the tags: a bias, steps, and pairs of steps."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from raresift.core.adaptive import constants
from raresift.core.adaptive.design import Design
from raresift.core.adaptive.edges import choose_pairs
from raresift.core.adaptive.regression import regress, with_normal
from raresift.core.adaptive.steps import Steps
from raresift.core.arrays import Floats, Ints, Mask, softmax
from raresift.core.pool import Votes


@dataclass(frozen=True, eq=False)
class Odds:
    """The last axis of each array is the event class."""

    bias: Floats
    of_steps: Floats
    pairs: Ints
    of_pairs: Floats

    def on(self, design: Design) -> Floats:
        """By [pattern, event class]. Here a missing value fires nothing; the network sums it out."""
        singles = design.x @ self.of_steps.astype(np.float32)
        return np.asarray(
            self.bias + singles + both_fire(design.steps, design.pool.states, self.pairs) @ self.of_pairs
        )


def both_fire(steps: Steps, states: Ints, pairs: Ints) -> Mask:
    return steps.fires(states, pairs[:, 0]) & steps.fires(states, pairs[:, 1])


def training_rows(design: Design, votes: Votes) -> tuple[Ints, Floats]:
    """The tagged patterns and then some that are presumed normal, with weights by [pattern, class]."""
    tagged = votes.patterns[votes.decided]
    front = design.shuffle[: constants.PRESUMED_PATTERNS + len(tagged)]
    presumed = front[~np.isin(front, tagged)][: constants.PRESUMED_PATTERNS]
    patterns = np.r_[tagged, presumed]
    rows = np.r_[votes.worth[votes.decided, :-1], np.zeros((len(presumed), votes.classes))]
    rows[len(tagged) :, 0] = (
        constants.TIMED_PRESUMED_WEIGHT if design.pool.places else constants.PRESUMED_WEIGHT
    )
    # What is common is seldom an event, whatever else it resembles.
    normal = ~rows[:, 1:].any(axis=1)
    twins = design.pool.twins[patterns[normal]] - 1
    rows[normal, 0] += np.minimum(constants.TWIN_WEIGHT * twins, constants.MOST_TWIN_WEIGHT)
    return patterns, rows


def fit_odds(design: Design, votes: Votes) -> Odds:
    steps = design.steps
    patterns, rows = training_rows(design, votes)
    tagged = rows[:, 1:].sum(axis=0) > 0
    rows = rows[:, np.r_[True, tagged]]
    caution = constants.TIMED_PENALTY_FACTOR if design.pool.places else 1
    x, scale = design.x[patterns], np.sqrt(steps.gain / caution)
    bias, coefficients = regress(x, scale, rows)

    pairs: Ints = np.zeros((0, 2), int)
    if len(steps) and rows[:, 1:].sum() >= constants.LEAST_EVENTS_FOR_EDGES:
        pair_scale = constants.EDGE_SCALE / np.sqrt(steps.share.sum() * caution)
        pairs = choose_pairs(steps, x, rows, softmax(with_normal(bias + x @ coefficients)), pair_scale)
        if len(pairs):
            together = sparse.csr_array(both_fire(steps, design.pool.states[patterns], pairs))
            x = sparse.hstack([x, together], format="csr")
            bias, coefficients = regress(x, np.r_[scale, np.full(len(pairs), pair_scale)], rows)

    biases = np.full(len(tagged), constants.UNTAGGED_CLASS_BIAS)
    weights = np.zeros((len(coefficients), len(tagged)))
    biases[tagged], weights[:, tagged] = bias, coefficients
    return Odds(biases, weights[: len(steps)], pairs, weights[len(steps) :])
