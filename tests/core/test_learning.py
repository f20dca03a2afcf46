import itertools

import numpy as np
import pytest
import reference

from raresift.core.counts import PairCounts
from raresift.core.network import fit_network, learn_tree
from raresift.core.tree import top_down

pytestmark = pytest.mark.parametrize("seed", range(15))


def drawn(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 5, 5)
    states = reference.random_states(rng, sizes, 80, gaps=rng.choice([0, 0.2]))
    y, weights = rng.integers(0, 3, 80), rng.choice([1, 1, 0.3, 7], 80)
    return states, y, weights, PairCounts.of(states, sizes, y, 3, weights)


def test_tables_are_smoothed_counts_over_rows_where_both_are_known(seed):
    states, y, weights, counts = drawn(seed)
    network = fit_network(counts, learn_tree(counts), alpha=0.5)
    prior = [(weights[y == c].sum() + 0.5) / (weights.sum() + 1.5) for c in range(3)]
    np.testing.assert_allclose(np.exp(network.log_prior), prior)
    for i, (parent, table) in enumerate(zip(network.parents, network.log_tables, strict=True)):
        for c, above, state in np.ndindex(table.shape):
            rows = (y == c) & (states[:, i] >= 0) & ((states[:, parent] == above) if parent >= 0 else True)
            share = (weights[rows & (states[:, i] == state)].sum() + 0.5) / (
                weights[rows].sum() + 0.5 * counts.sizes[i]
            )
            assert np.exp(table[c, above, state]) == pytest.approx(share, abs=1e-9)


def test_the_tree_is_the_heaviest_of_all_trees(seed):
    states, y, weights, counts = drawn(seed)
    information = {
        (i, j): reference.conditional_information(states[:, i], states[:, j], y, weights)
        for i, j in itertools.permutations(range(5), 2)
    }
    parents = learn_tree(counts)
    assert sorted(top_down(parents)) == list(range(5)) and (parents < 0).sum() == 1
    ours = sum(information[i, parent] for i, parent in enumerate(parents) if parent >= 0)
    heaviest = max(sum(information[edge] for edge in tree) for tree in reference.all_trees(5))
    assert ours == pytest.approx(heaviest, abs=1e-9)


def test_counts_add(seed):
    states, y, weights, whole = drawn(seed)
    first, second = (PairCounts.of(states[s], whole.sizes, y[s], 3, weights[s]) for s in np.s_[:9, 9:])
    np.testing.assert_allclose((first + second).table, whole.table, atol=1e-9)
    np.testing.assert_allclose((first + second).class_rows, whole.class_rows)
