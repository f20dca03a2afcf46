import itertools
import math

import numpy as np
import pytest

from raresift.core.arrays import softmax
from raresift.core.time.chain import Chain, ChainState, persistence
from raresift.core.time.series import Series

KEPT = 0.8


def enumerated(posterior, shares, steps):
    """P(class of each row | all rows given), by summing over every sequence of classes."""
    total = np.zeros(posterior.shape)
    for path in itertools.product(range(len(shares)), repeat=len(posterior)):
        weight = shares[path[0]] * math.prod(posterior[t, c] / shares[c] for t, c in enumerate(path))
        for t in range(1, len(path)):
            kept = KEPT ** max(steps[t] - steps[t - 1], 1)
            weight *= kept * (path[t] == path[t - 1]) + (1 - kept) * shares[path[t]]
        total[range(len(path)), path] += weight
    return total / total.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("seed", range(10))
def test_the_chain_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    classes = rng.integers(2, 4)
    shares, posterior = rng.dirichlet(np.ones(classes)), rng.dirichlet(np.ones(classes), 10)
    entity, time = rng.permutation(np.arange(10) % 2), np.cumsum(rng.choice([0, 3, 10, 35, 9000], 10))
    order, chain, odds = Series.of(entity, time).order, Chain(shares, KEPT, 10), np.empty((2, 10, classes))
    for side, rows in zip(odds, (order, order[::-1]), strict=True):
        state = ChainState.blank(classes).resized(2)
        for part in np.split(rows, [rng.integers(11)]):
            side[part], state = chain.carry(state, posterior[part], entity[part], time[part])
    filtered, smoothed = (softmax(np.log(posterior) + added) for added in (odds[0], odds.sum(axis=0)))
    for rows in (np.flatnonzero(entity == 0), np.flatnonzero(entity == 1)):
        np.testing.assert_allclose(
            smoothed[rows], enumerated(posterior[rows], shares, time[rows] / 10), atol=1e-9
        )
        for end, row in enumerate(rows, 1):
            past = enumerated(posterior[rows[:end]], shares, time[rows[:end]] / 10)
            np.testing.assert_allclose(filtered[row], past[-1], atol=1e-9)


def test_the_chain_remembers_only_where_events_last():
    rng = np.random.default_rng(0)
    single, lasting = (rng.random(2000) < 0.05) * 1.0, np.repeat(rng.random(100) < 0.05, 20) * 1.0
    assert persistence(single[:-1], single[1:]) < 0.01 and persistence(lasting[:-1], lasting[1:]) > 0.8


def test_faint_evidence_in_every_row_does_not_add_up():
    chance = np.repeat([0.2, 0.9, 0.2], [400, 200, 400])
    series = Series.of(np.zeros(1000, int), np.arange(1000))
    chain, posterior = Chain.fit(chance, 2, series), np.c_[1 - chance, chance]
    odds, _ = chain.carry(ChainState.blank(2).resized(1), posterior, series.entity, series.time)
    moved = posterior * np.exp(odds)
    assert (moved[:, 1] / moved.sum(axis=1))[:400].max() <= 0.2 + 1e-9


def test_nearness_equals_its_definition():
    rng = np.random.default_rng(0)
    entity, time = rng.integers(0, 3, 60), rng.integers(0, 9000, 60)
    marks, weights = np.arange(0, 60, 7), rng.random(9)
    apart = np.abs(time[:, None] - time[marks])
    expected = (weights * 0.5 ** (apart / 40) * (entity[:, None] == entity[marks])).sum(axis=1)
    found = Series.of(entity, time, pace=(1, 3)).nearness(np.arange(60), marks, weights, 40)
    np.testing.assert_allclose(found, expected)
