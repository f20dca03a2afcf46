"""Stored rows together with the features that a stage gave them, in one or more segments."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from raresift.core.arrays import Ints, starts_of
from raresift.core.sparse import stacked
from raresift.core.time.series import Series
from raresift.logs.surprises import COUNT
from raresift.logs.windows import WindowRows, keys_frame, kinds_of
from raresift.rows.batch import Batch, LogFeatures
from raresift.rows.stored import Rows
from raresift.scoring.rulebook import NO_RULES, Rulebook
from raresift.scoring.segments import Features, RowKeys, Segment
from raresift.scoring.state import PipelineState
from raresift.store.array_cache import ArrayCache


class RowsInTime:
    def __init__(
        self,
        rows: Rows,
        segments: Sequence[Segment],
        lines: Rows | None = None,
        rulebook: Rulebook = NO_RULES,
    ) -> None:
        """The `segments` follow each other, and have just these rows in their periods."""
        self.rows, self.segments, self.lines, self.rulebook = rows, segments, lines, rulebook
        self.schema, self.starts = rows.schema, rows.starts

    def __reduce__(self) -> tuple[object, ...]:
        return RowsInTime, (self.rows, self.segments, self.lines, self.rulebook)

    @property
    def past(self) -> PipelineState:
        """After these rows. The chain's state is still that from before."""
        return self.segments[-1].state

    @property
    def pace(self) -> tuple[int, int]:
        return self.segments[-1].keys.pace

    @cached_property
    def entities(self) -> list[str]:
        """By their numbers. Those of a table keep the ones that they have in the state."""
        known = [] if self._is_log else list(self.segments[-1].keys.names)
        return known + sorted({name for each in self.segments for name in each.keys.names}.difference(known))

    @cached_property
    def entity_names(self) -> pl.Series:
        return pl.Series(self.entities, dtype=pl.String).replace("", None)

    @cached_property
    def series(self) -> Series:
        """Entities are in the order of their names, so that no cut of the rows shows."""
        entity, time, count = self._entity, self._time, max(len(self.entities), 1)
        by_name = np.argsort(np.argsort(np.array(self.entities or [""], object)))
        key = np.r_[by_name, by_name + count].astype(np.min_scalar_type(2 * count))[entity]
        if self._is_log:
            order = np.argsort(key, kind="stable")
        else:  # each segment has its rows in order of time
            as_stored = np.argsort(self._places)
            order = as_stored[np.argsort(key[as_stored], kind="stable")]
        return Series.in_order(entity, time, order, self.pace)

    @property
    def replayed(self) -> int:
        """Rows no later than what the past already held."""
        return int((self._entity >= len(self.entities)).sum())

    def check(self) -> None:
        """Raise one of the cache's errors unless all features are there."""
        for segment in self.segments:
            segment.check()
        if len(self._places) != len(self.rows):
            raise ValueError("The features are of other rows.")

    def batch(self, number: int) -> Batch:
        if self._is_log:
            return self.batch_at(np.arange(self.starts[number], self.starts[number + 1]))
        return self._with_features(self.rows.batch(number))

    def batch_at(self, positions: Ints) -> Batch:
        if not self._is_log:
            return self._with_features(self.rows.batch_at(positions))
        features = LogFeatures(**self.features_at(positions))
        alerts = replace(features.alerts, rest=np.zeros(len(kinds_of(self.schema))))  # kinds came since
        entity = self.entity_names.gather(self._entity[positions])
        frame = keys_frame(
            self.schema, pl.Series(self._time[positions]), entity, alerts.holding(alerts.cells[:, COUNT])
        )
        aside = np.diff(alerts.starts) == 0 if self.rulebook.sets_aside else None
        return Batch(frame, positions, of_log=replace(features, alerts=alerts), lines=self.lines, aside=aside)

    def features_at(self, positions: Ints) -> Features:
        slabs, starts = self._slabs
        places = self._places[positions]
        homes = np.searchsorted(starts, places, side="right") - 1
        order, pieces = np.argsort(homes, kind="stable"), []
        for own in np.split(order, np.flatnonzero(np.diff(homes[order])) + 1):
            home = homes[own[0]] if len(own) else 0
            offsets, (segment, number) = places[own] - starts[home], slabs[home]
            rows = (
                slice(offsets[0], offsets[-1] + 1) if len(own) and (np.diff(offsets) == 1).all() else offsets
            )
            pieces.append({name: feature[rows] for name, feature in segment.slab(number).items()})
        if len(pieces) == 1:
            return pieces[0]
        back = slice(None) if (np.diff(homes) >= 0).all() else np.argsort(order)
        return {name: stacked([piece[name] for piece in pieces])[back] for name in pieces[0]}

    def only(self, positions: Ints, start: int, end: int) -> Segment:
        """A segment in memory that has just these rows."""
        positions = positions[np.argsort(positions if self._is_log else self.series.ranks[positions])]
        used, entity = np.unique(self._entity[positions], return_inverse=True)
        numbers = positions[:0] if self._is_log else self.rows.numbers(positions)
        keys = RowKeys(self._time[positions], entity, [self.entities[i] for i in used], numbers, self.pace)
        (segment := Segment(start, end, ArrayCache())).put_slab(0, self.features_at(positions))
        return segment.finish(keys, [len(positions)], None)

    def _with_features(self, batch: Batch) -> Batch:
        return replace(self.rulebook.applied(batch), **self.features_at(batch.positions))

    @property
    def _is_log(self) -> bool:
        return isinstance(self.rows, WindowRows)

    @cached_property
    def _slabs(self) -> tuple[list[tuple[Segment, int]], Ints]:
        slabs = [(each, number) for each in self.segments for number in range(len(each.slab_starts) - 1)]
        return slabs, starts_of(np.concatenate([np.diff(each.slab_starts) for each in self.segments]))

    @cached_property
    def _places(self) -> Ints:
        """Per row, where its features lie with those of all segments end to end."""
        places = np.flatnonzero(np.concatenate([each.keys.time >= each.start for each in self.segments]))
        if not self._is_log:
            numbers = np.concatenate([each.keys.numbers for each in self.segments])
            places = places[np.argsort(numbers[places], kind="stable")]
        return places.astype(np.int32)

    @cached_property
    def _time(self) -> Ints:
        return np.concatenate([each.keys.time for each in self.segments])[self._places]

    @cached_property
    def _entity(self) -> Ints:
        number, found = {name: at for at, name in enumerate(self.entities)}, []
        for keys in (each.keys for each in self.segments):
            own = np.array([number[name] for name in keys.names], np.int32)
            found.append(np.r_[own, own + len(number)][keys.entity])
        return np.concatenate(found)[self._places]
