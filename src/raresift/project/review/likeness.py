"""How alike two patterns are: the share of what is unusual in either that both have."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.core.states import Scale
from raresift.project.workbench import Workbench
from raresift.store.tag_log import Verdict

LEAST_LIKENESS = 0.25
NAMES_SHOWN = 3


class Likeness:
    """Works on states alone, so it reads no rows and is quick enough to run between two cards."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        scales = bench.sifter.method.scales
        self._categorical = np.array([scale.categorical for scale in scales])
        # One column more than any detector has states: a missing value lands there, and scores 0.
        self._surprise = np.zeros((len(scales), max(scale.size for scale in scales) + 1))
        for line, scale in zip(self._surprise, scales, strict=True):
            line[: scale.size] = _surprise(scale)
        self._totals: dict[int, float] = {}

    def patterns(self, ids: Iterable[str]) -> Ints:
        """The pattern of each row, or -1 for a row that came after this workbench."""
        positions = self._bench.rows.positions(ids)
        patterns = np.full(len(positions), -1)
        patterns[positions >= 0] = self._bench.sifter.patterns_of(positions[positions >= 0])
        return patterns

    def headline(self, id: str) -> str:
        """The detectors that stand out most in a row."""
        pattern = int(self.patterns([id])[0])
        return self._strongest(np.abs(self._profile(pattern))) if pattern >= 0 else ""

    def nearest(self, id: str, verdicts: Mapping[str, Verdict], most: int = 3) -> list[dict[str, Any]]:
        """The tagged rows most like this one, the closest first."""
        others = [other for other in verdicts if other != id]
        patterns = self.patterns([id, *others])
        own, known = int(patterns[0]), np.flatnonzero(patterns[1:] >= 0)
        if own < 0 or not len(known):
            return []
        patterns, states, profile = patterns[1:][known], self._bench.sifter.pool.states, self._profile(own)
        odd = np.flatnonzero(profile)
        their_states = states[np.ix_(patterns, odd)]
        theirs = self._surprise[odd, their_states]
        agree = np.where(self._categorical[odd], their_states == states[own, odd], theirs * profile[odd] > 0)
        shared = np.minimum(np.abs(theirs), np.abs(profile[odd])) * agree
        both = shared.sum(axis=1)
        either = self._total(own) + np.array([self._total(p) for p in patterns.tolist()]) - both
        alike = np.divide(both, either, out=np.ones(len(both)), where=either > 0)
        return [
            {
                "id": others[known[i]],
                "likeness": float(alike[i]),
                "twin": bool(patterns[i] == own),
                "shared": self._strongest(np.bincount(odd, shared[i], len(profile)).astype(float)),
            }
            for i in np.argsort(-alike, kind="stable")[:most]
            if alike[i] >= LEAST_LIKENESS
        ]

    def _profile(self, pattern: int) -> Floats:
        states = self._bench.sifter.pool.states[pattern]
        return np.asarray(self._surprise[np.arange(len(states)), states])

    def _total(self, pattern: int) -> float:
        if pattern not in self._totals:
            self._totals[pattern] = float(np.abs(self._profile(pattern)).sum())
        return self._totals[pattern]

    def _strongest(self, sizes: Floats) -> str:
        order = np.argsort(-sizes, kind="stable")[: min(NAMES_SHOWN, int(np.count_nonzero(sizes)))]
        return " · ".join(self._bench.detectors[i].name for i in order)


def _surprise(scale: Scale) -> Floats:
    """Per state, -log of the share of rows as far out: 0 for the usual state, and negative below it."""
    side = np.sign(np.arange(scale.size) - scale.usual)
    tail = np.where(side > 0, np.cumsum(scale.rows[::-1])[::-1], np.cumsum(scale.rows))
    rows = scale.rows if scale.categorical else tail
    return np.asarray(side * np.log((scale.rows.sum() + 1) / (rows + 1)))
