"""The pool as steps, and all else that does not depend on the tags."""

from copy import copy
from functools import cached_property

import numpy as np
from scipy import sparse

from raresift.core.adaptive.constants import (
    GROUP_SHARE,
    LEAST_LANDMARKS,
    LIKENESS_POWER,
    MOST_LANDMARKS,
    PATTERNS_FOR_ECHOES,
)
from raresift.core.adaptive.steps import Steps
from raresift.core.arrays import Floats, Ints
from raresift.core.pool import Pool


class Design:
    def __init__(self, pool: Pool, steps: Steps) -> None:
        self.pool, self.steps = pool, steps
        self.x = steps.matrix(pool.states)
        # A fixed shuffle that favours common patterns. Keys are uniform, so they serve as its random numbers.
        waits = -np.log(((pool.keys >> np.uint64(12)) + 0.5) / 2.0**52)
        sampled = np.flatnonzero(pool.weights)
        self.shuffle: Ints = sampled[np.argsort(waits[sampled] / pool.weights[sampled], kind="stable")]

    def widened(self, pool: Pool) -> "Design":
        self.among_landmarks  # noqa: B018  worked out once, for all copies
        wider = copy(self)
        wider.pool = pool
        wider.x = sparse.vstack([self.x, self.steps.matrix(pool.states[len(self.pool) :])], format="csr")
        wider.loudness = np.r_[self.loudness, wider.x[len(self.pool) :] @ self.gain]
        return wider

    @cached_property
    def gain(self) -> Floats:
        """Gains for exploring.

        Detectors that echo each other share theirs, or one oddity would count many times.
        """
        steps = self.steps
        # A tail is one side of a number, or one category.
        categorical = np.array([scale.categorical for scale in steps.scales])[steps.detector]
        sides = np.where(categorical, steps.first, steps.first > 0)
        _, firsts, tail = np.unique(steps.detector * 256 + sides, return_index=True, return_inverse=True)
        by_tail = sparse.csr_array(
            (steps.gain.astype(np.float32), (np.arange(len(steps)), tail)), (len(steps), len(firsts))
        )
        scores = (self.x[self.shuffle[:PATTERNS_FOR_ECHOES]] @ by_tail).toarray()
        scores -= scores.mean(axis=0)
        scores /= np.linalg.norm(scores, axis=0) + 1e-9
        others = steps.detector[firsts, None] != steps.detector[firsts]
        echoes = (np.maximum(scores.T @ scores, 0) ** 2 * others).sum(axis=1)
        return np.asarray(steps.gain / np.sqrt(1 + echoes[tail]), np.float32)

    @cached_property
    def loudness(self) -> Floats:
        """Novelty, by those gains."""
        return np.asarray(self.x @ self.gain)

    @cached_property
    def neighbours(self) -> tuple[Ints, Ints]:
        """Pairs of sampled patterns that follow one another in a series."""
        if not self.pool.places:
            return self.shuffle[:0], self.shuffle[:0]
        earlier, later = self.pool.places.neighbours(self.pool.first_row[self.shuffle])
        return self.shuffle[earlier], self.shuffle[later]

    @cached_property
    def landmarks(self) -> Ints:
        """A sample of the more novel patterns, in which groups are sought."""
        novelty = self.loudness
        rank = min(len(self.shuffle) - 1, max(LEAST_LANDMARKS, int(GROUP_SHARE * len(self.shuffle))))
        novel = novelty >= np.sort(novelty[self.shuffle])[-1 - rank]
        return np.asarray(self.shuffle[novel[self.shuffle]][:MOST_LANDMARKS])

    def likeness(self, patterns: Ints) -> Floats:
        """By [pattern, landmark]: the gain of the steps that both fire, as a cosine, sharpened."""
        shared = self.x[patterns] @ self._landmark_gains
        sizes = np.outer(self.loudness[patterns] + 1e-3, self.loudness[self.landmarks] + 1e-3)
        return np.asarray((shared / np.sqrt(sizes)) ** LIKENESS_POWER)

    @cached_property
    def among_landmarks(self) -> Floats:
        return self.likeness(self.landmarks)

    @cached_property
    def _landmark_gains(self) -> Floats:
        return np.ascontiguousarray((self.x[self.landmarks].toarray() * self.gain).T, np.float32)
