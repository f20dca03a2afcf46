"""The pool as conditions, and all else that does not depend on the tags."""

from copy import copy
from functools import cached_property

import numpy as np
from scipy import sparse

from raresift.core.adaptive.conditions import Conditions
from raresift.core.adaptive.constants import (
    GROUP_SHARE,
    LEAST_LANDMARKS,
    LIKENESS_POWER,
    MOST_LANDMARKS,
    PATTERNS_FOR_ECHOES,
)
from raresift.core.arrays import Floats, Ints
from raresift.core.pool import Pool
from raresift.core.sparse import Sparse


class Design:
    def __init__(self, pool: Pool, conditions: Conditions) -> None:
        self.pool, self.conditions = pool, conditions
        self.x = conditions.matrix(pool.states)
        # A fixed shuffle that favours common patterns. Keys are uniform, so they serve as its random numbers.
        waits = -np.log(((pool.keys >> np.uint64(12)) + 0.5) / 2.0**52)
        sampled = np.flatnonzero(pool.weights)
        self.shuffle: Ints = sampled[np.argsort(waits[sampled] / pool.weights[sampled], kind="stable")]

    def widened(self, pool: Pool) -> "Design":
        if gives_cards := not isinstance(pool.states, Sparse):  # a log ranks its own rows
            self.among_landmarks  # noqa: B018  worked out once, for all copies
        wider = copy(self)
        wider.pool = pool
        wider.x = sparse.vstack([self.x, self.conditions.matrix(pool.states[len(self.pool) :])], format="csr")
        if gives_cards:
            wider.loudness = np.r_[self.loudness, wider.x[len(self.pool) :] @ self.gain]
        return wider

    @cached_property
    def gain(self) -> Floats:
        """Gains for exploring.

        Detectors that echo each other share theirs, or one oddity would count many times.
        """
        conditions = self.conditions
        # A tail is one side of a number, or one category.
        categorical = np.array([scale.categorical for scale in conditions.scales])[conditions.detector]
        sides = np.where(categorical, conditions.first, conditions.first > 0)
        _, firsts, tail = np.unique(conditions.detector * 256 + sides, return_index=True, return_inverse=True)
        by_tail = sparse.csr_array(
            (conditions.gain.astype(np.float32), (np.arange(len(conditions)), tail)),
            (len(conditions), len(firsts)),
        )
        scores = self.x[self.shuffle[:PATTERNS_FOR_ECHOES]] @ by_tail
        echoes = _echoes(scores, conditions.detector[firsts])
        return np.asarray(conditions.gain / np.sqrt(1 + echoes[tail]), np.float32)

    @cached_property
    def loudness(self) -> Floats:
        """Novelty, by those gains."""
        return np.asarray(self.x @ self.gain)

    @cached_property
    def typical_novelty(self) -> float:
        """The root mean square over the table's patterns."""
        pool = self.pool
        patterns = pool.weights[self.shuffle] / pool.twins[self.shuffle]
        return float(np.sqrt(np.average(pool.novelty[self.shuffle] ** 2, weights=patterns))) or 1.0

    def cosines(self, patterns: Ints, others: Ints) -> Floats:
        """By [pattern, other]: the gain of the conditions that both fire, against what each fires."""
        shared = self.x[patterns] @ np.ascontiguousarray((self.x[others].toarray() * self.gain).T)
        sizes = np.outer(self.loudness[patterns] + 1e-3, self.loudness[others] + 1e-3)
        return np.asarray(shared / np.sqrt(sizes))

    @cached_property
    def neighbours(self) -> tuple[Ints, Ints]:
        """Pairs of sampled patterns that follow one another in a series."""
        if not self.pool.series:
            return self.shuffle[:0], self.shuffle[:0]
        earlier, later = self.pool.series.neighbours(self.pool.first_row[self.shuffle])
        return self.shuffle[earlier], self.shuffle[later]

    @cached_property
    def landmarks(self) -> Ints:
        """A sample of the more novel patterns, in which groups are sought."""
        novelty = self.loudness
        rank = min(len(self.shuffle) - 1, max(LEAST_LANDMARKS, int(GROUP_SHARE * len(self.shuffle))))
        novel = novelty >= np.sort(novelty[self.shuffle])[-1 - rank]
        return np.asarray(self.shuffle[novel[self.shuffle]][:MOST_LANDMARKS])

    def likeness(self, patterns: Ints) -> Floats:
        """By [pattern, landmark]: the gain of the conditions that both fire, as a cosine, sharpened."""
        shared = self.x[patterns] @ self._landmark_gains
        sizes = np.outer(self.loudness[patterns] + 1e-3, self.loudness[self.landmarks] + 1e-3)
        return np.asarray((shared / np.sqrt(sizes)) ** LIKENESS_POWER)

    @cached_property
    def among_landmarks(self) -> Floats:
        return self.likeness(self.landmarks)

    @cached_property
    def _landmark_gains(self) -> Floats:
        return np.ascontiguousarray((self.x[self.landmarks].toarray() * self.gain).T, np.float32)


def _echoes(scores: sparse.csr_array, owners: Ints) -> Floats:
    """Per column, its squared positive correlations with the columns of other owners, summed."""
    centred = scores.toarray()
    centred -= centred.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-9
    return np.asarray((np.maximum(centred.T @ centred, 0) ** 2 * (owners[:, None] != owners)).sum(axis=1))
