"""Slow, plainly right mathematics to hold the fast code against."""

import itertools
import math

import numpy as np

from raresift.core.network import Network


def random_network(rng, detectors=None, classes=None):
    detectors = detectors or rng.integers(1, 6)
    classes = classes or rng.integers(2, 4)
    sizes = rng.integers(1, 4, detectors)
    order = rng.permutation(detectors)
    parents = np.full(detectors, -1)
    for place in range(1, detectors):
        parents[order[place]] = order[rng.integers(place)]
    tables = [
        np.log(rng.dirichlet(np.ones(size), (classes, 1 if parent < 0 else sizes[parent])))
        for size, parent in zip(sizes, parents, strict=True)
    ]
    return Network(np.log(rng.dirichlet(np.ones(classes))), parents, tuple(tables))


def sizes(network):
    return np.array([table.shape[2] for table in network.log_tables])


def random_states(rng, state_counts, rows, gaps=0.4):
    states = rng.integers(0, state_counts, (rows, len(state_counts))).astype(np.int8)
    states[rng.random(states.shape) < gaps] = -1
    return states


def completions(network, row):
    """Every (class, complete row, probability) that fits a row with -1 for gaps."""
    choices = [range(size) if state < 0 else [state] for size, state in zip(sizes(network), row, strict=True)]
    for c, *full in itertools.product(range(len(network.log_prior)), *choices):
        factors = [
            network.log_tables[i][c, 0 if parent < 0 else full[parent], full[i]]
            for i, parent in enumerate(network.parents)
        ]
        yield c, full, math.exp(network.log_prior[c] + sum(factors))


def joint(network, row):
    total = np.zeros(len(network.log_prior))
    for c, _, probability in completions(network, row):
        total[c] += probability
    return total


def belief(network, row, detector):
    total = np.zeros(sizes(network)[detector])
    for _, full, probability in completions(network, row):
        total[full[detector]] += probability
    return total / total.sum()


def conditional_information(a, b, y, weights):
    known = (a >= 0) & (b >= 0)
    a, b, y, weights = a[known], b[known], y[known], weights[known]
    total = 0.0
    for i, j, c in set(zip(a, b, y, strict=True)):
        n = weights[(a == i) & (b == j) & (y == c)].sum()
        margins = weights[(a == i) & (y == c)].sum() * weights[(b == j) & (y == c)].sum()
        total += n / weights.sum() * math.log(n * weights[y == c].sum() / margins)
    return total


def all_trees(nodes):
    """Every spanning tree, as its edges."""
    for edges in itertools.combinations(itertools.combinations(range(nodes), 2), nodes - 1):
        reached = {0}
        for _ in range(nodes):
            reached |= {node for edge in edges if reached & set(edge) for node in edge}
        if len(reached) == nodes:
            yield edges
