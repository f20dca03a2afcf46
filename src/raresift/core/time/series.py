"""Where each row stands in its entity's series. Times are whole microseconds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from raresift.core.arrays import Floats, Ints, Mask

NEVER = np.iinfo(np.int64).min // 2
# Event rows of one entity belong to one episode if they are at most this many steps apart.
EPISODE_GAP = 3
# An entity is silent after this many steps, and twice its own longest gap, without a row.
SILENT_STEPS = 10


@dataclass(frozen=True, eq=False)
class Series:
    entity: Ints  # per row
    time: Ints
    order: Ints  # rows by entity, then time

    @classmethod
    def of(cls, entity: Ints, time: Ints, *tie_breaks: Ints) -> "Series":
        return cls(entity, time, np.lexsort((*reversed(tie_breaks), time, entity)))

    @cached_property
    def opens(self) -> Mask:
        """In series order: whether a row is its entity's first."""
        return np.asarray(np.diff(self.entity[self.order], prepend=-1) != 0)

    @cached_property
    def closing_rows(self) -> Ints:
        return np.asarray(self.order[np.roll(self.opens, -1)])

    def gaps(self, last_time: Ints | None = None) -> Ints:
        """In series order: the time since the row before, which for a first row is at `last_time`."""
        time = self.time[self.order]
        before = np.roll(time, 1)
        before[self.opens] = NEVER if last_time is None else last_time[self.entity[self.order[self.opens]]]
        return np.asarray(time - before)

    def step(self) -> int:
        """The median gap between an entity's rows."""
        gaps = self.gaps()[~self.opens]
        return int(np.median(gaps[gaps > 0])) if (gaps > 0).any() else 1

    def episodes(self, is_event: Mask, step: int) -> Ints:
        """For each event row, the first row of its episode; -1 for any other row."""
        rows = self.order[is_event[self.order]]
        far = np.diff(self.time[rows], prepend=NEVER) > EPISODE_GAP * step
        opens = far | (np.diff(self.entity[rows], prepend=-1) != 0)
        first = np.full(len(is_event), -1)
        first[rows] = rows[opens][np.cumsum(opens) - 1]
        return first

    def places(self, step: int) -> "Places":
        return Places(self.entity, self.time / step, self.order)


@dataclass(frozen=True, eq=False)
class Places:
    entity: Ints
    steps: Floats  # time, in steps
    order: Ints

    @cached_property
    def _ranks(self) -> Ints:
        ranks = np.empty_like(self.order)
        ranks[self.order] = np.arange(len(ranks))
        return ranks

    def neighbours(self, rows: Ints) -> tuple[Ints, Ints]:
        """Positions in `rows` of each pair that follow one another in a series, in series order."""
        by_rank = np.argsort(self._ranks[rows])
        ordered = rows[by_rank]
        joined = (np.diff(self._ranks[ordered]) == 1) & (np.diff(self.entity[ordered]) == 0)
        return by_rank[:-1][joined], by_rank[1:][joined]

    def run_lengths(self, rows: Ints, classes: Ints) -> Ints:
        """For each of these rows, the length of its unbroken run of them with one class."""
        earlier, later = self.neighbours(rows)
        opens = np.ones(len(rows), bool)
        opens[later] = classes[earlier] != classes[later]
        by_rank = np.argsort(self._ranks[rows])
        run = np.empty(len(rows), int)
        run[by_rank] = np.cumsum(opens[by_rank])
        return np.bincount(run)[run]

    def nearness(self, rows: Ints, marks: Ints, weights: Floats, half_life: float) -> Floats:
        """For each row, the sum of `weights` over the marks of its entity, halved with distance."""
        near, entity = np.zeros(len(rows)), self.entity[rows]
        for owner in np.unique(self.entity[marks]):
            theirs, own = entity == owner, np.flatnonzero(self.entity[marks] == owner)
            own = own[np.argsort(self._ranks[marks[own]])]
            origin = self.steps[marks[own[0]]]
            at, marked = ((self.steps[part] - origin) / half_life for part in (rows[theirs], marks[own]))
            # Running sums from either end, so a long stretch costs no more than a card.
            sizes, passed = np.log2(weights[own]), np.searchsorted(marked, at)
            before = np.r_[-np.inf, np.logaddexp2.accumulate(sizes + marked)]
            after = np.r_[np.logaddexp2.accumulate((sizes - marked)[::-1])[::-1], -np.inf]
            near[theirs] = np.exp2(before[passed] - at) + np.exp2(after[passed] + at)
        return near


def silent(last_time: Ints, longest_gap: Ints, step: int) -> Ints:
    """The entities that have stopped reporting while others go on, the latest to stop first."""
    quiet = last_time.max(initial=NEVER) - last_time
    stopped = np.flatnonzero(quiet > np.maximum(2 * longest_gap, SILENT_STEPS * step))
    return stopped[np.argsort(quiet[stopped], kind="stable")]
