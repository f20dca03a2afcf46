"""The pool as steps, and all else that does not depend on the tags."""

from copy import copy
from functools import cached_property

import numpy as np
from scipy import sparse

from raresift.core.adaptive.constants import GROUP_SHARE, LEAST_LANDMARKS, LIKENESS_POWER, MOST_LANDMARKS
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
        return wider

    @cached_property
    def landmarks(self) -> Ints:
        """A sample of the more novel patterns, in which groups are sought."""
        novelty = self.pool.novelty
        rank = min(len(self.shuffle) - 1, max(LEAST_LANDMARKS, int(GROUP_SHARE * len(self.shuffle))))
        novel = novelty >= np.sort(novelty[self.shuffle])[-1 - rank]
        return np.asarray(self.shuffle[novel[self.shuffle]][:MOST_LANDMARKS])

    def likeness(self, patterns: Ints) -> Floats:
        """By [pattern, landmark]: the gain of the steps that both fire, as a cosine, sharpened."""
        shared = self.x[patterns] @ self._landmark_gains
        sizes = np.outer(self.pool.novelty[patterns] + 1e-3, self.pool.novelty[self.landmarks] + 1e-3)
        return np.asarray((shared / np.sqrt(sizes)) ** LIKENESS_POWER)

    @cached_property
    def among_landmarks(self) -> Floats:
        return self.likeness(self.landmarks)

    @cached_property
    def _landmark_gains(self) -> Floats:
        return np.ascontiguousarray((self.x[self.landmarks].toarray() * self.steps.gain).T, np.float32)
