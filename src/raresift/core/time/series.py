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


def silent(last_time: Ints, longest_gap: Ints, step: int) -> Ints:
    """The entities that have stopped reporting while others go on, the latest to stop first."""
    quiet = last_time.max(initial=NEVER) - last_time
    stopped = np.flatnonzero(quiet > np.maximum(2 * longest_gap, SILENT_STEPS * step))
    return stopped[np.argsort(quiet[stopped], kind="stable")]
