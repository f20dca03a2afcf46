"""The series stage: rows in, their features out, and all that later rows need to know of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from raresift.core.arrays import Floats, Ints, Mask, starts_of
from raresift.core.features import OF_A_VALUE, SUMMARIES
from raresift.core.time.series import NEVER, gaps, opens, resized, with_last
from raresift.series import memory
from raresift.series.constants import BANDS, LARGEST_SIZE
from raresift.series.memory import BLOCKS, MARKS, START, Fitted, Memory

_KINDS = {"measure": memory.MEASURE, "count": memory.COUNT, "flag": memory.FLAG, "counter": memory.COUNTER}
_BY_ENTITY = {"last_time": NEVER, "longest_gap": 0, "tracks": 0, "clock": 0, "sensors": 0}
_BY_MARK, _BY_BLOCK = ("mark_time", "marks", "left_out"), ("spans", "blocks")


@dataclass(frozen=True, eq=False)
class SeriesState:
    """By entity. From `clock` on, it is the Memory of each, with their marks and blocks end to end."""

    last_time: Ints
    longest_gap: Ints
    tracks: Floats  # of the change features, by [entity, sensor, track, place]
    clock: Ints
    sensors: Floats
    mark_time: Ints
    marks: Floats
    left_out: Mask
    spans: Ints
    blocks: Floats

    @classmethod
    def blank(cls, sensors: int) -> "SeriesState":
        none = np.zeros(0, np.int64)
        return cls(
            none,
            none,
            np.zeros((0, sensors, SUMMARIES, 4)),
            np.zeros((0, memory.OF_A_CLOCK), np.int64),
            np.zeros((0, sensors, memory.OF_A_SENSOR)),
            none,
            np.zeros((0, sensors), np.float32),
            np.zeros((0, sensors), bool),
            np.zeros((0, memory.OF_A_SPAN), np.int64),
            np.zeros((0, sensors, memory.OF_A_BLOCK), np.float32),
        )

    def resized(self, entities: int) -> "SeriesState":
        own = {name: resized(getattr(self, name), entities, blank) for name, blank in _BY_ENTITY.items()}
        own["sensors"][len(self.clock) :, :, memory.TOTAL] = np.nan
        for names, place in ((_BY_MARK, MARKS), (_BY_BLOCK, BLOCKS)):
            own |= {name: getattr(self, name)[: own["clock"][:, place].sum()] for name in names}
        return SeriesState(**own)


class SeriesWalk:
    """Takes slabs of rows in turn. Only the memories of their entities are touched."""

    def __init__(
        self, state: SeriesState, entities: int, roles: Sequence[str], heard: Mask, reach: int
    ) -> None:
        """Sensors that are not `heard` are muted. No change is taken over a gap longer than `reach`."""
        self._state, self._reach = state.resized(entities), reach
        self._starts = {at: starts_of(self._state.clock[:, at]) for at in (MARKS, BLOCKS)}
        self._touched: dict[int, Memory] = {}
        kinds = np.array([_KINDS.get(role, memory.UNJUDGED) for role in roles], np.int64)
        self._kinds = np.where(heard, kinds, memory.UNJUDGED)
        self._summed = heard & np.array([role != "category" for role in roles], bool)
        self._guarded = np.isin(kinds, (memory.MEASURE, memory.COUNTER))  # bursts of counts are usual
        count = len(roles)
        related = count if 1 < count <= BANDS.most_related else 0
        by_sensor: dict[str, Any] = {name: np.zeros(count) for name in Fitted._fields}
        by_sensor |= {"basis": np.zeros(count, np.int64), "weights": np.zeros((related, related))}
        self._fitted = Fitted(**by_sensor)

    def follow(
        self, values: Floats, entity: Ints, time: Ints, aside: Mask | None = None
    ) -> tuple[Floats, Floats]:
        """For rows by entity and time: features by [row, sensor, feature], and summaries.

        A change is missing where its reading is, and 0 where it is unknown. An unknown summary is missing.
        After the summaries come, for each in turn, the two sensors that add most to it, or -1.
        Readings that are `aside` are NaN. A row that has no others counts only as a sign of life.
        """
        state, entity = self._state, entity.astype(np.int64)
        # Single precision halves the memory, and hides differences that are only rounding.
        cells = np.full((*values.shape, OF_A_VALUE), np.nan, np.float32)
        summaries, behind = (
            np.full((len(values), SUMMARIES), np.nan),
            np.full((len(values), SUMMARIES, 2), -1.0),
        )
        waited = gaps(entity, time, state.last_time)
        if values.size:
            from raresift.series.changes import add_changes
            from raresift.series.walking import walk

            values, after_gap = np.ascontiguousarray(values), waited > self._reach
            if aside is None:
                aside, heard = np.zeros(values.shape, bool), np.ones(len(values), bool)
            else:
                aside, heard = np.ascontiguousarray(aside), np.asarray(~aside.all(axis=1))
                last = np.where(state.clock[:, memory.ROWS] > 0, state.clock[:, memory.LAST], state.last_time)
                after_gap[heard] = gaps(entity[heard], time[heard], last) > self._reach
            for first, end in pairwise([*np.flatnonzero(opens(2 * entity + heard)), len(entity)]):
                number, rows = int(entity[first]), slice(first, end)
                if not heard[first]:  # a counter's next rate must not span these rows
                    state.sensors[number, :, memory.TOTAL] = np.nan
                    continue
                own = self._with_room(number, end - first)
                walk(
                    BANDS, self._kinds, own, self._fitted, time[rows], values[rows], aside[rows], cells[rows]
                )
                self._touched[number] = _trimmed(own)
            of_sensors = self._summed, self._guarded, LARGEST_SIZE, state.tracks
            add_changes(entity, after_gap, *of_sensors, cells, summaries, behind)
        np.maximum.at(state.longest_gap, entity, np.where(time - waited == NEVER, 0, waited))
        self._state = replace(state, last_time=with_last(state.last_time, entity, time))
        return cells, np.c_[summaries, behind.reshape(-1, 2 * SUMMARIES)].astype(np.float32)

    def state(self, entities: int) -> SeriesState:
        memories, blank = list(map(self._memory, range(entities))), self._state.resized(0)
        joined = {
            name: np.concatenate([getattr(each, name) for each in (blank, *memories)])
            for name in (*_BY_MARK, *_BY_BLOCK)
        }
        return replace(self._state.resized(entities), **joined)

    def _memory(self, entity: int) -> Memory:
        if entity in self._touched:
            return self._touched[entity]
        state, (marks, blocks) = (
            self._state,
            (slice(*own[entity : entity + 2]) for own in self._starts.values()),
        )
        return Memory(
            state.clock[entity],
            state.sensors[entity],
            *(getattr(state, name)[marks] for name in _BY_MARK),
            *(getattr(state, name)[blocks] for name in _BY_BLOCK),
        )

    def _with_room(self, entity: int, rows: int) -> Memory:
        own = self._memory(entity)
        more = dict.fromkeys(_BY_MARK, rows) | dict.fromkeys(_BY_BLOCK, min(rows, BANDS.blocks + 1))
        held = {name: getattr(own, name) for name in more}
        return own._replace(**{name: resized(held[name], len(held[name]) + more[name]) for name in more})


def _trimmed(own: Memory) -> Memory:
    """Without its spare room, and without the marks of forgotten blocks."""
    end = own.clock[MARKS]
    marks, blocks = (
        slice(np.searchsorted(own.mark_time[:end], own.spans[0, START]), end),
        slice(own.clock[BLOCKS]),
    )
    own.clock[MARKS] = end - marks.start
    kept = dict.fromkeys(_BY_MARK, marks) | dict.fromkeys(_BY_BLOCK, blocks)
    return own._replace(**{name: getattr(own, name)[part].copy() for name, part in kept.items()})
