"""From fitted log-odds to a TAN that has exactly those log-odds.

The first class is a tree fitted by counting. An event class is that tree times exp(log-odds). The log-odds
have terms only on single detectors and tree edges, so normalising from the leaves up gives a tree again.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from raresift.core.adaptive.constants import PATTERNS_FOR_TREE, UNSEEN_ROWS
from raresift.core.adaptive.design import Design
from raresift.core.adaptive.odds import Odds
from raresift.core.adaptive.regression import with_normal
from raresift.core.adaptive.trees import DenseTrees, SparseTrees
from raresift.core.arrays import Floats, Ints, log_sum_exp
from raresift.core.counts import edge_counts, tree_counts
from raresift.core.network import Network, log_shares, log_shares_without_one
from raresift.core.pool import Votes
from raresift.core.sparse import Sparse
from raresift.core.states import sizes_of
from raresift.core.tree import top_down


class Background:
    """Counts over all rows, kept from one refit to the next."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._sizes = sizes_of(design.conditions.scales)
        # One more row for each row of a table, spread like the detector's own values.
        marginals = (scale.rows + UNSEEN_ROWS for scale in design.conditions.scales)
        self._smoothing = [marginal / marginal.sum() for marginal in marginals]
        self._edges: dict[tuple[int, int], Floats] = {}

    def networks(self, odds: Odds, votes: Votes) -> tuple[Network, Network]:
        """The network, and its form that leaves each row out of its own counts."""
        conditions = self._design.conditions
        parents = self._trees.including(conditions.detector[odds.pairs])
        tilts = [
            np.stack(tables)[:, None, :]
            for tables in zip(*map(conditions.by_state, odds.of_conditions.T), strict=True)
        ]
        for (above, below), amounts in zip(odds.pairs, odds.of_pairs, strict=True):
            if parents[conditions.detector[below]] != conditions.detector[above]:
                above, below = below, above
            together = amounts[:, None, None] * np.outer(conditions.covers(above), conditions.covers(below))
            tilts[conditions.detector[below]] = tilts[conditions.detector[below]] + together
        counts = list(zip(self._normal_counts(parents, votes), self._smoothing, strict=True))
        network = tilted(parents, [log_shares(table + extra) for table, extra in counts], tilts, odds.bias)
        fewer = tuple(
            whole - whole[0] + log_shares_without_one(table, extra)
            for whole, (table, extra) in zip(network.log_tables, counts, strict=True)
        )
        return network, replace(network, log_tables=fewer)

    @cached_property
    def _trees(self) -> DenseTrees | SparseTrees:
        pool, sample = self._design.pool, self._design.shuffle[:PATTERNS_FOR_TREE]
        states, twins = pool.states[sample], pool.weights[sample].astype(float)
        return (
            SparseTrees(states, twins)
            if isinstance(states, Sparse)
            else DenseTrees(states, self._sizes, twins)
        )

    def _normal_counts(self, parents: Ints, votes: Votes) -> list[Floats]:
        pool = self._design.pool
        counted = votes.without(~votes.has_event | (votes.patterns >= len(pool)))
        weights = pool.weights[counted.patterns]
        event_rows = np.where(
            counted.verdicts > 0, weights, np.minimum(weights, counted.tags[:, 1:].sum(axis=1))
        )
        if isinstance(pool.states, Sparse):
            normal_rows = pool.weights.copy()
            normal_rows[counted.patterns] -= event_rows
            return tree_counts(pool.states, self._sizes, parents, normal_rows)
        events, tables = pool.states[counted.patterns], list[Floats]()
        for i, parent in enumerate(parents.tolist()):
            if (parent, i) not in self._edges:
                self._edges[parent, i] = edge_counts(pool.states, self._sizes, parent, i, pool.weights)
            tables.append(self._edges[parent, i] - edge_counts(events, self._sizes, parent, i, event_rows))
        return tables


def tilted(parents: Ints, normal: list[Floats], tilts: list[Floats], bias: Floats) -> Network:
    """`tilts` are by [event class, parent state, state]."""
    tables = [table + tilt for table, tilt in zip(normal, tilts, strict=True)]
    for i in reversed(top_down(parents)):
        mass = log_sum_exp(tables[i])
        tables[i] -= mass[:, :, None]
        if parents[i] >= 0:
            tables[parents[i]] += mass[:, None, :]
        else:
            bias = bias + mass[:, 0]
    log_prior = with_normal(bias[None])[0]
    whole = tuple(np.concatenate([first[None], others]) for first, others in zip(normal, tables, strict=True))
    return Network(log_prior - log_sum_exp(log_prior), parents, whole)
