"""How alike two patterns are: the share of what is unusual in either that both have."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from raresift.core.arrays import Floats, Ints, Keys
from raresift.core.index import NO_PATTERN
from raresift.core.sparse import Matrix, Sparse, dense
from raresift.core.states import Scale
from raresift.project.fitting.prepared_rows import PreparedRows
from raresift.store.journal import Verdict

LEAST_LIKENESS = 0.25
NAMES_SHOWN = 3


class Likeness:
    """Works on states alone, so it reads no rows and is quick enough to run between two cards.

    They come from the index, because the pool of a large table holds only some patterns.
    """

    def __init__(self, prepared: PreparedRows) -> None:
        self._prepared, self._index = prepared, prepared.active_learner.pool.index
        scales = prepared.active_learner.method.scales
        self._categorical = np.array([scale.categorical for scale in scales])
        # One column more than any detector has states: a missing value lands there, and scores 0.
        self._surprise = np.zeros((len(scales), max(scale.size for scale in scales) + 1))
        for line, scale in zip(self._surprise, scales, strict=True):
            line[: scale.size] = _surprise(scale)
        self._keys: dict[str, int] = {}
        self._states: dict[int, Ints] = {}
        self._totals: dict[int, float] = {}

    def keys(self, ids: Iterable[str]) -> dict[str, int]:
        """The key of each row's pattern. Rows that came later, or are set aside, are left out."""
        ids = list(ids)
        if new := [id for id in ids if id not in self._keys]:
            positions = self._prepared.rows.positions(new)
            if len(present := np.flatnonzero((positions >= 0) & ~self._prepared.aside[positions])):
                patterns = self._index.patterns_at(positions[present])
                self._states.update(zip(patterns.keys.tolist(), dense(patterns.states), strict=True))
                keys = self._index.keys_at(positions[present]).tolist()
                self._keys.update(zip([new[i] for i in present], keys, strict=True))
        return {id: self._keys[id] for id in ids if id in self._keys}

    def headline(self, id: str) -> str:
        """The detectors that stand out most in a row."""
        key = self.keys([id]).get(id)
        return "" if key is None else self._strongest(np.abs(self._profile(key)))

    def nearest(self, id: str, verdicts: Mapping[str, Verdict], most: int = 3) -> list[dict[str, Any]]:
        """The tagged rows most like this one, the closest first."""
        keys = self.keys([id, *verdicts])
        own = keys.pop(id, None)
        if own is None or not keys:
            return []
        others, profile = list(keys), self._profile(own)
        odd = np.flatnonzero(profile)
        their_states = np.array([self._states[key] for key in keys.values()])[:, odd]
        theirs = self._surprise[odd, their_states]
        same_state = their_states == self._states[own][odd]
        agree = np.where(self._categorical[odd], same_state, theirs * profile[odd] > 0)
        shared = np.minimum(np.abs(theirs), np.abs(profile[odd])) * agree
        both = shared.sum(axis=1)
        either = self._total(own) + np.array([self._total(key) for key in keys.values()]) - both
        alike = np.divide(both, either, out=np.ones(len(both)), where=either > 0)
        return [
            {
                "id": others[i],
                "likeness": float(alike[i]),
                "twin": keys[others[i]] == own,
                "shared": self._strongest(np.bincount(odd, shared[i], len(profile)).astype(float)),
            }
            for i in np.argsort(-alike, kind="stable")[:most]
            if alike[i] >= LEAST_LIKENESS
        ]

    def of_all(self, position: int) -> Floats:
        """How alike every row is to this one. Twins share the work, and a sparse table stays sparse."""
        if self._prepared.aside[position]:
            return np.zeros(len(self._index))
        own = dense(self._index.patterns_at(np.array([position])).states)[0]
        profile = self._surprise[np.arange(len(own)), own][:, None]
        same_state = np.arange(self._surprise.shape[1]) == own[:, None]
        agree = np.where(self._categorical[:, None], same_state, self._surprise * profile > 0)
        shared = np.minimum(np.abs(self._surprise), np.abs(profile)) * agree
        found = []
        for piece, (totals, places) in zip(self._index.pieces, self._whole, strict=True):
            both = _sums(shared, piece.patterns.states)
            either = np.abs(profile).sum() + totals - both
            alike = np.divide(both, either, out=np.ones(len(both)), where=either > 0)
            found.append(np.append(alike, 0).take(places))
        return np.concatenate(found).round(6)

    @cached_property
    def _whole(self) -> list[tuple[Floats, Ints]]:
        """For each piece of the index: all that is unusual in each pattern, and each row's pattern."""
        sizes = np.abs(self._surprise)
        return [
            (_sums(sizes, piece.patterns.states), _places(piece.row_keys)) for piece in self._index.pieces
        ]

    def _profile(self, key: int) -> Floats:
        states = self._states[key]
        return np.asarray(self._surprise[np.arange(len(states)), states])

    def _total(self, key: int) -> float:
        if key not in self._totals:
            self._totals[key] = float(np.abs(self._profile(key)).sum())
        return self._totals[key]

    def _strongest(self, sizes: Floats) -> str:
        """The user's own names: a change feature goes by that of its detector."""
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        detectors = (self._prepared.detectors[i] for i in order.tolist())
        names = dict.fromkeys(d.source or d.name for d in detectors if d.kind != "summary")
        return " · ".join(list(names)[:NAMES_SHOWN])


def _sums(amounts: Floats, states: Matrix) -> Floats:
    """For each pattern, the sum of the `amounts` of its states, which are by [detector, state]."""
    if isinstance(states, Sparse):
        return states.row_sums(amounts[states.columns, states.cells])
    sums = np.zeros(len(states))
    for detector in np.flatnonzero(amounts.any(axis=1)):
        sums += amounts[detector].take(states[:, detector])
    return sums


def _places(keys: Keys) -> Ints:
    """Of each key, among the distinct ones in ascending order; -1 for a row that has no pattern."""
    return np.unique(keys, return_inverse=True)[1].astype(np.int32) - int(NO_PATTERN in keys)


def _surprise(scale: Scale) -> Floats:
    """Per state, -log of the share of rows as far out: 0 for the usual state, and negative below it."""
    side = np.sign(np.arange(scale.size) - scale.usual)
    tail = np.where(side > 0, np.cumsum(scale.rows[::-1])[::-1], np.cumsum(scale.rows))
    rows = scale.rows if scale.categorical else tail
    return np.asarray(side * np.log((scale.rows.sum() + 1) / (rows + 1)))
