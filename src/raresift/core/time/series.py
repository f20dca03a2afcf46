"""Where each row stands in its entity's series. Times are whole microseconds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raresift.core.arrays import Floats, Ints, Mask

NEVER = np.iinfo(np.int64).min // 2
HOUR = 3_600_000_000
DAY = 24 * HOUR
# Event rows of one entity belong to one episode if they are at most this many steps apart.
EPISODE_GAP = 3
# An entity is silent after this many steps, and twice its own longest gap, without a row.
SILENT_STEPS = 10
FEW_RUNS = 3
ORDINARY_WAITS = 0.99  # a gap is several times as long as this share of the waits between rows


@dataclass(frozen=True, eq=False)
class Series:
    entity: Ints  # per row
    time: Ints
    order: Ints  # rows by entity, then time
    ranks: Ints  # each row's place in that order
    step: int
    reach: int  # a longer wait for an entity's next row is a gap

    @classmethod
    def of(cls, entity: Ints, time: Ints, *tie_breaks: Ints, pace: tuple[int, int] | None = None) -> "Series":
        """`pace` is the step and the reach. By default they follow from the waits between rows."""
        if not tie_breaks and (time[1:] >= time[:-1]).all():
            order = np.argsort(entity, kind="stable")
        else:
            order = np.lexsort((*reversed(tie_breaks), time, entity))
        if pace is None:
            waits = np.diff(time[order])[np.diff(entity[order]) == 0]
            step, longest = np.quantile(waits[waits > 0], [0.5, ORDINARY_WAITS]) if waits.any() else (1, 1)
            pace = int(step), int(EPISODE_GAP * longest)
        return cls.in_order(entity, time, order, pace)

    @classmethod
    def in_order(cls, entity: Ints, time: Ints, order: Ints, pace: tuple[int, int]) -> "Series":
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order), dtype=np.int32)
        return cls(entity, time, order.astype(np.int32), ranks, *pace)

    def rows_of_entity(self, row: int) -> Ints:
        """In order of time."""
        own = np.flatnonzero(self.entity == self.entity[row])
        return own[np.argsort(self.ranks[own])]

    def neighbours(self, rows: Ints) -> tuple[Ints, Ints]:
        """Positions in `rows` of each pair that follow one another in a series, in series order."""
        by_rank = np.argsort(self.ranks[rows])
        ordered = rows[by_rank]
        joined = (np.diff(self.ranks[ordered]) == 1) & (np.diff(self.entity[ordered]) == 0)
        return by_rank[:-1][joined], by_rank[1:][joined]

    def run_lengths(self, rows: Ints, classes: Ints) -> Ints:
        """For each of these rows, the length of its unbroken run of them with one class."""
        earlier, later = self.neighbours(rows)
        opens = np.ones(len(rows), bool)
        opens[later] = classes[earlier] != classes[later]
        by_rank = np.argsort(self.ranks[rows])
        run = np.empty(len(rows), int)
        run[by_rank] = np.cumsum(opens[by_rank])
        return np.bincount(run)[run]

    def nearness(self, rows: Ints, marks: Ints, weights: Floats, half_life: float) -> Floats:
        """For each row, the sum of `weights` over the marks of its entity, halved every `half_life` steps."""
        near, entity = np.zeros(len(rows)), self.entity[rows]
        for owner in np.unique(self.entity[marks]):
            theirs, own = entity == owner, np.flatnonzero(self.entity[marks] == owner)
            own = own[np.argsort(self.ranks[marks[own]])]
            origin, span = self.time[marks[own[0]]], half_life * self.step
            at, marked = ((self.time[part] - origin) / span for part in (rows[theirs], marks[own]))
            # Running sums from either end, so a long stretch costs no more than a card.
            sizes, passed = np.log2(weights[own]), np.searchsorted(marked, at)
            before = np.r_[-np.inf, np.logaddexp2.accumulate(sizes + marked)]
            after = np.r_[np.logaddexp2.accumulate((sizes - marked)[::-1])[::-1], -np.inf]
            near[theirs] = np.exp2(before[passed] - at) + np.exp2(after[passed] + at)
        return near


def opens(entity: Ints) -> Mask:
    """For rows by entity: whether each is its entity's first."""
    return np.asarray(np.diff(entity, prepend=-1) != 0)


def gaps(entity: Ints, time: Ints, last_time: Ints) -> Ints:
    """For rows by entity and time: the time since the row before, which for a first row is at `last_time`."""
    return np.asarray(time - np.where(opens(entity), last_time[entity], np.roll(time, 1)))


def with_last(known: NDArray[Any], entity: Ints, values: NDArray[Any]) -> NDArray[Any]:
    """For rows by entity: what is `known` of each entity, renewed from its last row."""
    closes, renewed = np.roll(opens(entity), -1), known.copy()
    renewed[entity[closes]] = values[closes]
    return renewed


def resized(known: NDArray[Any], entities: int, blank: Any = 0) -> NDArray[Any]:
    """What is known of each entity, for more or for fewer entities."""
    more = np.full((max(entities - len(known), 0), *known.shape[1:]), blank, known.dtype)
    return np.concatenate([known[:entities], more])


def surely_reached(last_time: Ints, longest_gap: Ints, step: int) -> int:
    """One wild date proves nothing, so each entity counts only up to its last row but one."""
    return int((last_time - longest_gap)[longest_gap > 0].max(initial=NEVER)) + step


def silent(last_time: Ints, longest_gap: Ints, step: int, now: int) -> Ints:
    """The entities that have stopped reporting while others go on, the latest to stop first.

    Where most entities end, each at a time of its own, they are runs or batches, and none is missed.
    """
    quiet = now - last_time
    stopped = np.flatnonzero(quiet > np.maximum(2 * longest_gap, SILENT_STEPS * step))
    stopped = stopped[np.argsort(quiet[stopped], kind="stable")]
    ends = 1 + (np.diff(quiet[stopped]) > step).sum()
    return stopped[:0] if ends >= max(FEW_RUNS, len(last_time) / 2) else stopped
