"""The log-odds of each event class, fitted to the tags: a bias, conditions, and pairs of conditions."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from raresift.core.adaptive import constants
from raresift.core.adaptive.conditions import Conditions
from raresift.core.adaptive.design import Design
from raresift.core.adaptive.edges import choose_pairs
from raresift.core.adaptive.regression import regress, with_normal
from raresift.core.arrays import Floats, Ints, Mask, softmax
from raresift.core.evidence import Evidence
from raresift.core.pool import Votes
from raresift.core.sparse import Matrix


@dataclass(frozen=True, eq=False)
class Odds:
    """The last axis of each array is the event class."""

    bias: Floats
    of_conditions: Floats
    pairs: Ints
    of_pairs: Floats

    def on(self, design: Design) -> Floats:
        """By [pattern, event class]. Here a missing value fires nothing; the network sums it out."""
        singles = design.x @ self.of_conditions.astype(np.float32)
        return np.asarray(
            self.bias + singles + both_fire(design.conditions, design.pool.states, self.pairs) @ self.of_pairs
        )

    def evidence(self, conditions: Conditions) -> list[Evidence]:
        """What the network would give, with no need to build it."""
        found = []
        for bias, amounts, of_pairs in zip(self.bias, self.of_conditions.T, self.of_pairs.T, strict=True):
            tables = {
                (int(conditions.detector[one]), int(conditions.detector[other])): amount
                * np.outer(conditions.covers(one), conditions.covers(other))
                for (one, other), amount in zip(self.pairs, of_pairs, strict=True)
            }
            usual = np.array([scale.usual for scale in conditions.scales])
            found.append(Evidence.of_terms(bias, conditions.by_state(amounts), tables, usual))
        return found


def both_fire(conditions: Conditions, states: Matrix, pairs: Ints) -> Mask:
    return conditions.fires(states, pairs[:, 0]) & conditions.fires(states, pairs[:, 1])


def training_rows(design: Design, votes: Votes) -> tuple[Ints, Floats]:
    """The tagged patterns and then some that are presumed normal, with weights by [pattern, class]."""
    tagged = votes.patterns[votes.decided]
    front = design.shuffle[: constants.PRESUMED_PATTERNS + len(tagged)]
    presumed = front[~np.isin(front, tagged)][: constants.PRESUMED_PATTERNS]
    patterns = np.r_[tagged, presumed]
    rows = np.r_[votes.worth[votes.decided, :-1], np.zeros((len(presumed), votes.classes))]
    rows[len(tagged) :, 0] = (
        constants.TIMED_PRESUMED_WEIGHT if design.pool.series else constants.PRESUMED_WEIGHT
    )
    # What is common is seldom an event, whatever else it resembles.
    normal = ~rows[:, 1:].any(axis=1)
    twins = design.pool.twins[patterns[normal]].clip(1) - 1
    rows[normal, 0] += np.minimum(constants.TWIN_WEIGHT * twins, constants.MOST_TWIN_WEIGHT)
    return patterns, rows


def fit_odds(design: Design, votes: Votes) -> Odds:
    conditions = design.conditions
    patterns, rows = training_rows(design, votes)
    tagged = rows[:, 1:].sum(axis=0) > 0
    rows = rows[:, np.r_[True, tagged]]
    caution = constants.TIMED_PENALTY_FACTOR if design.pool.series else 1
    # Where rows meet many conditions, each one says less.
    breadth = min(1, constants.USUAL_NOVELTY / design.typical_novelty) ** constants.BREADTH_POWER
    x, scale = design.x[patterns], conditions.gain**constants.GAIN_POWER * breadth / np.sqrt(caution)
    oddness = 0 if design.pool.series else constants.ODD_UNTIL_CLEARED  # in a series it cost precision
    mean = oddness * conditions.gain / design.typical_novelty
    bias, coefficients = regress(x, mean, scale, rows)
    # Where events are common, so are they among the untagged rows, which must then not count against them.
    presumed = slice(votes.decided.sum(), None)
    normal = softmax(with_normal(bias + x[presumed] @ coefficients))[:, 0]
    if (normal < 0.5).sum() > constants.COMMON_SHARE * len(normal):
        rows[presumed, 0] *= normal**constants.DOUBT_POWER
        bias, coefficients = regress(x, mean, scale, rows)

    pairs: Ints = np.zeros((0, 2), int)
    if len(conditions) and rows[:, 1:].sum() >= constants.LEAST_EVENTS_FOR_EDGES:
        pair_scale = constants.EDGE_SCALE / np.sqrt(conditions.share.sum() * caution)
        pairs = choose_pairs(conditions, x, rows, softmax(with_normal(bias + x @ coefficients)), pair_scale)
        if len(pairs):
            together = sparse.csr_array(both_fire(conditions, design.pool.states[patterns], pairs))
            x = sparse.hstack([x, together], format="csr")
            mean, scale = np.r_[mean, np.zeros(len(pairs))], np.r_[scale, np.full(len(pairs), pair_scale)]
            bias, coefficients = regress(x, mean, scale, rows)

    biases = np.full(len(tagged), constants.UNTAGGED_CLASS_BIAS)
    weights = np.zeros((len(coefficients), len(tagged)))
    biases[tagged], weights[:, tagged] = bias, coefficients
    return Odds(biases, weights[: len(conditions)], pairs, weights[len(conditions) :])
