"""The tally of each column of a dense or sparse table."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from raresift.core.arrays import Floats, chunks, strided
from raresift.core.sketch import bounded
from raresift.core.states import Tally
from raresift.estimators.inputs import refuse_infinite
from raresift.runner import on_threads


def tally_columns(X: Any, weights: Floats | None = None) -> list[Tally]:
    return _sparse_tallies(X, weights) if sparse.issparse(X) else _dense_tallies(X, weights)


def _dense_tallies(X: Any, weights: Floats | None) -> list[Tally]:
    """One pass settles all flags. Only the other columns are sorted."""
    from raresift.core.loops.cells import weigh_flags

    def weigh(rows: slice) -> Floats:
        totals = np.zeros((3, X.shape[1]))
        part = np.ones(rows.stop - rows.start) if weights is None else weights[rows].copy()
        weigh_flags(*strided(X[rows]), part, totals)
        return totals

    def sort(columns: slice) -> list[Tally]:
        return [_finished(Tally.of(X[:, i].astype(float), weights)) for i in unsettled[columns]]

    totals = np.sum(list(on_threads(weigh, chunks(*X.shape))), axis=0)
    tallies = [Tally(np.flatnonzero(rows).astype(float), rows[rows > 0]) for rows in totals[:2].T]
    unsettled = np.flatnonzero(totals[2])
    groups = on_threads(sort, chunks(len(unsettled), len(X), 1_000_000))
    for i, tally in zip(unsettled, (tally for group in groups for tally in group), strict=True):
        tallies[i] = tally
    return tallies


def _sparse_tallies(X: Any, weights: Floats | None) -> list[Tally]:
    stored = X.tocsc(copy=True)
    stored.sum_duplicates()
    weights = np.ones(X.shape[0]) if weights is None else weights
    total, counted = weights.sum(), np.count_nonzero(weights)
    tallies = []
    for start, end in pairwise(stored.indptr):
        own = weights[stored.indices[start:end]]
        # Whether there are zeros is decided by counting: a difference of weights may be rounding.
        zeros = max(total - own.sum(), np.finfo(float).tiny) if np.count_nonzero(own) < counted else 0.0
        tallies.append(_finished(Tally.of(np.append(stored.data[start:end], 0.0), np.append(own, zeros))))
    return tallies


def _finished(tally: Tally) -> Tally:
    refuse_infinite(np.isinf(tally.values).any())
    return bounded(tally)
