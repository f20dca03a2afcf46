"""A series' stage at work on stored rows. They may lie in any order, so their values wait in a cache."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from raresift.core.arrays import Ints, chunks
from raresift.core.features import OF_A_VALUE
from raresift.core.keys import fingerprint
from raresift.core.time.series import NEVER, Series, gaps, resized
from raresift.io.columns import Schema
from raresift.messages import progress
from raresift.rows.batch import CELLS_PER_PIECE
from raresift.rows.detectors import Detector, own_detectors
from raresift.rows.stored import Rows, new_categorical
from raresift.rows.weights import Weights
from raresift.runner import Runner, on_threads
from raresift.scoring.rulebook import NO_RULES, Rulebook
from raresift.scoring.segments import RowKeys, Segment
from raresift.scoring.selection import FOREVER, between
from raresift.scoring.state import PipelineState
from raresift.series.state import SeriesState, SeriesWalk
from raresift.store.array_cache import ArrayCache


@dataclass(frozen=True, eq=False)
class SeriesStage:
    rows: Rows
    follows_values: bool  # the paper's method remembers only when each entity was seen
    weights: Weights
    rulebook: Rulebook = NO_RULES
    pace: tuple[int, int] | None = None  # None leaves it to the waits between the rows

    @property
    def blank(self) -> PipelineState:
        return PipelineState.blank(SeriesState.blank(len(self.rows.schema.detectors) * self.follows_values))

    def follow(self, before: PipelineState, segment: Segment, run: Runner = on_threads) -> Segment:
        (done,) = (run if segment.arrays.folder else on_threads)(partial(self._follow, before), [segment], "")
        return done

    def _follow(self, before: PipelineState, segment: Segment) -> Segment:
        assert isinstance(before.memory, SeriesState)
        is_all = (segment.start, segment.end) == (NEVER, FOREVER)
        rows, cache = self.rows if is_all else between(self.rows, segment.start, segment.end), segment.arrays
        detectors = own_detectors(rows.schema.detectors)[: before.memory.tracks.shape[1]]
        frames = enumerate(rows.frames("Reading rows"))
        pieces = (self._put_values(cache, n, frame, detectors) for n, (_, frame) in frames)
        categorical = new_categorical()
        keys = pl.concat(each.cast({"entity": categorical}) for each in chain([_NO_KEYS], pieces))
        time = keys["time"].to_numpy()
        entities, entity, count = _numbered(keys["entity"], time, before)
        pace, is_heard = self.pace, ~keys["aside"].to_numpy()
        if not pace and 0 < is_heard.sum() < len(time):
            pace = (rest := Series.of(entity[is_heard], time[is_heard])).step, rest.reach
        series = Series.of(entity, time, keys["values"].to_numpy(), keys["id"].to_numpy(), pace=pace)
        heard = np.array([self.weights.of(detector.name) > 0 for detector in detectors], bool)
        walk = SeriesWalk(
            before.memory, count, [detector.kind for detector in detectors], heard, series.reach
        )
        slabs = chunks(len(time), len(detectors) * OF_A_VALUE, 2 * CELLS_PER_PIECE) if rows.parts else []
        for number, slab in enumerate(progress(slabs, "Following", len(slabs))):
            own = series.order[slab]
            values = cache.gather("values", rows.starts, own)
            aside = cache.gather("aside", rows.starts, own) if self.rulebook.sets_aside else None
            changes, summaries = walk.follow(values, entity[own], time[own], aside)
            segment.put_slab(number, {"changes": changes, "summaries": summaries})
        for number in range(len(rows.parts)):
            for name in ("values", "aside")[: 1 + self.rulebook.sets_aside]:
                cache.drop(f"{name}-{number}")
        order = series.order.astype(np.int64)
        index = RowKeys(
            time[order], entity[order], entities, rows.numbers(order), (series.step, series.reach)
        )
        state = walk.state(len(entities))
        if self.rulebook.sets_aside:
            state = replace(state, longest_gap=self._unplanned_gaps(before.memory, entities, index))
        after = replace(before, entities=entities, memory=state)
        return segment.finish(index, [slab.stop - slab.start for slab in slabs], after)

    def _unplanned_gaps(self, before: SeriesState, entities: Sequence[str], rows: RowKeys) -> Ints:
        """Each entity's longest wait for a row. A planned stop must not make a real one look usual."""
        is_new = rows.entity < len(entities)
        entity, time = rows.entity[is_new], rows.time[is_new]
        longest = resized(before.longest_gap, len(entities), 0).copy()
        since = time - gaps(entity, time, resized(before.last_time, len(entities), NEVER))
        entity, time, since = (each[since != NEVER] for each in (entity, time, since))
        long = np.flatnonzero((waits := time - since) > rows.pace[1])  # the others are ordinary
        names = pl.Series(entities, dtype=pl.String).gather(entity[long])
        waits[long] -= self.rulebook.planned(names, since[long], time[long])
        np.maximum.at(longest, entity, waits)
        return longest

    def _put_values(
        self, cache: ArrayCache, number: int, frame: pl.DataFrame, detectors: Sequence[Detector]
    ) -> pl.DataFrame:
        """Gives what orders the rows: entity and time, and for rows of one moment their values and id."""
        values, schema = np.empty((len(detectors), frame.height)), self.rows.schema
        for line, detector in zip(values, detectors, strict=True):
            column = frame.get_column(detector.name)
            if detector.kind == "category":  # as a number that is the same in every table
                checksums = {name: zlib.crc32(name.encode()) >> 8 for name in column.drop_nulls().unique()}
                line[:] = column.replace_strict(checksums, default=None, return_dtype=pl.Float64).to_numpy()
            else:
                line[:] = detector.values(column)
        is_aside = np.zeros(frame.height, bool)
        if self.rulebook.sets_aside:
            is_aside, by_sensor = self.rulebook.aside_in(frame)
            aside = np.repeat(is_aside[:, None], len(detectors), axis=1)
            for place, detector in enumerate(detectors):
                aside[:, place] |= by_sensor.get(detector.name, False)
            values[aside.T] = np.nan
            cache.put(f"aside-{number}", aside)
        cache.put(f"values-{number}", np.ascontiguousarray(values.T))
        has_id = schema.id in frame.columns
        columns = (
            entity_names(frame, schema),
            frame.get_column(schema.time or "").to_physical(),
            fingerprint(values.T),
            frame.get_column(schema.id or "").hash() if has_id else np.zeros(frame.height, np.uint64),
            is_aside,
        )
        return pl.DataFrame(dict(zip(_NO_KEYS.columns, columns, strict=True)))


_NO_KEYS = pl.DataFrame(
    schema={"entity": pl.String, "time": pl.Int64, "values": pl.UInt64, "id": pl.UInt64, "aside": pl.Boolean}
)


def entity_names(frame: pl.DataFrame, schema: Schema) -> pl.Series:
    """Rows that name no entity all belong to one."""
    if not schema.entity:
        return pl.repeat("", frame.height, eager=True)
    return frame.get_column(schema.entity).fill_null("")


def _numbered(names: pl.Series, time: Ints, before: PipelineState) -> tuple[list[str], Ints, int]:
    """All entities' names, each row's number, and how many numbers there are.

    The past would be the future of rows that it already covers. They form a series of their own.
    """
    assert isinstance(before.memory, SeriesState)
    entities = [*before.entities, *sorted(set(names.unique().cast(pl.String)).difference(before.entities))]
    entity = names.cast(pl.Enum(entities)).to_physical().to_numpy().astype(np.int32)
    replayed = time <= resized(before.memory.last_time, len(entities), NEVER)[entity]
    entity[replayed] += len(entities)
    return entities, entity, len(entities) * (1 + bool(replayed.any()))
