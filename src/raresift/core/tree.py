"""The tree over the detectors, held as each one's parent (-1 for a root)."""

import numpy as np

from raresift.core.arrays import Floats, Ints

# Weights that agree to this many places are tied: the rest is rounding.
PLACES = 12


def spanning_tree(weights: Floats, root: int, precedence: Ints | None = None) -> Ints:
    """The maximum spanning tree, by Prim's method. Among ties, detectors early in `precedence` win."""
    order = np.arange(len(weights)) if precedence is None else precedence
    weights = np.round(weights[np.ix_(order, order)], PLACES)
    newest = int(np.flatnonzero(order == root)[0])
    outside = np.ones(len(order), bool)
    best = np.full(len(order), -np.inf)
    nearest = np.zeros(len(order), int)
    parents = np.full(len(order), -1)
    for _ in range(len(order) - 1):
        outside[newest], best[newest] = False, -np.inf
        closer = outside & (weights[newest] > best)
        best[closer], nearest[closer] = weights[newest, closer], newest
        newest = int(np.argmax(best))
        parents[order[newest]] = order[nearest[newest]]
    return parents


def top_down(parents: Ints) -> list[int]:
    """The detectors with each parent before its children. Any on a cycle are left out."""
    children: dict[int, list[int]] = {}
    for child, parent in enumerate(parents.tolist()):
        children.setdefault(parent, []).append(child)
    order = list(children.get(-1, ()))
    for detector in order:
        order.extend(children.get(detector, ()))
    return order
