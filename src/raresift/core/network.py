"""The tree-augmented naive Bayes network: its tables, and how they come from counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.core.counts import PairCounts, mutual_information
from raresift.core.tree import PLACES, spanning_tree, top_down


@dataclass(frozen=True, eq=False)
class Network:
    """The class is a parent of every detector, and each detector has at most one other."""

    log_prior: Floats
    parents: Ints
    log_tables: tuple[Floats, ...]  # [class, parent state, state]; a root has one parent state

    @cached_property
    def order(self) -> list[int]:
        return top_down(self.parents)

    def class_information(self) -> Floats:
        """I(detector; class) under the network, in nats."""
        joints = {-1: np.exp(self.log_prior)[:, None]}
        for i in self.order:
            joints[i] = np.einsum("cp,cpk->ck", joints[int(self.parents[i])], np.exp(self.log_tables[i]))
        return np.array([mutual_information(joints[i]) for i in range(len(self.parents))])


def learn_tree(counts: PairCounts, precedence: Ints | None = None) -> Ints:
    """The maximum spanning tree of I(X_i; X_j | class), from the detector that says most of the class."""
    order = np.arange(len(counts.sizes)) if precedence is None else precedence
    root = order[np.argmax(np.round(counts.class_information(), PLACES)[order])]
    return spanning_tree(counts.pair_information(), int(root), order)


def fit_network(counts: PairCounts, parents: Ints, alpha: float = 1.0) -> Network:
    tables = counts.along(parents)
    return Network(
        log_shares(counts.class_rows + alpha), parents, tuple(log_shares(table + alpha) for table in tables)
    )


def log_shares(counts: Floats) -> Floats:
    shares: Floats = np.log(counts / counts.sum(axis=-1, keepdims=True))
    return shares


def log_shares_without_one(counts: Floats, smoothing: Floats | float) -> Floats:
    """Each cell's smoothed share, had one of the rows in that cell not been counted."""
    fewer = np.maximum(counts - 1, 0)
    shares: Floats = np.log(
        (fewer + smoothing) / ((counts + smoothing).sum(axis=-1, keepdims=True) - counts + fewer)
    )
    return shares
