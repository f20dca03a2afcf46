"""A log's stage at work on stored lines: their terms are read, and the history judges each row."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresift.core.arrays import Ints, Mask, as_bytes, starts_of
from raresift.core.sparse import Sparse
from raresift.core.time.series import EPISODE_GAP
from raresift.logs.history import History
from raresift.logs.sightings import SIGHTING, FieldReader
from raresift.logs.surprises import EARLIER_HOURS, Windows, follow_windows, no_features, reopened
from raresift.logs.terms import entity_keys, fields_of, kind_keys
from raresift.logs.windows import WindowRows, kinds_of
from raresift.messages import progress
from raresift.rows.batch import LogFeatures
from raresift.rows.stored import new_categorical
from raresift.rows.weights import Weights
from raresift.runner import Runner, on_threads
from raresift.scoring.heard_lines import HeardLines
from raresift.scoring.segments import RowKeys, Segment
from raresift.scoring.state import OpenWindow, PipelineState
from raresift.store.parts import Part

SIGHTINGS_PER_SLAB = 1_000_000


@dataclass(frozen=True, eq=False)
class LogStage:
    rows: WindowRows
    lines: HeardLines
    reads_fields: bool  # the paper's method does not
    weights: Weights

    @property
    def blank(self) -> PipelineState:
        return PipelineState.blank(History())

    def follow(self, before: PipelineState, segment: Segment, run: Runner = on_threads) -> Segment:
        run = run if segment.arrays.folder else on_threads
        names = [name for name in fields_of(self.lines.schema) if self.weights.named.get(name, 1)]
        parts = [p for p in self.lines.parts if self.reads_fields and names and _reaches_into(p, segment)]
        reader = FieldReader(self.rows, self.lines, names)
        pieces = list(run(partial(_read, reader, segment), parts, "Reading fields"))
        (done,) = run(partial(self._follow, before, pieces), [segment], "")
        return done

    def _follow(self, before: PipelineState, pieces: list[str], segment: Segment) -> Segment:
        history, window, schema = before.memory, before.window, self.rows.schema
        assert isinstance(history, History) and self.lines.schema.log
        if window.start >= segment.start:
            history = reopened(history, window.start)
            segment.arrays.put("open", window.sightings)
            pieces = [*pieces, "open"]
        heard = np.array(
            [
                kind.role not in ("context", "ignore") and self.weights.of(kind.name) > 0
                for kind in kinds_of(schema)
            ],
            bool,
        )
        kinds, keys, held, silence = (
            kind_keys(schema),
            list[pl.DataFrame](),
            before.entities,
            window.longest_silence,
        )
        floods = tuple(number for number, kind in enumerate(kinds_of(schema)) if kind.is_flood)
        categorical = new_categorical()
        slabs, replay = self._slabs(segment, pieces, window.start), history
        for number, (own, counts, seen) in enumerate(progress(slabs, "Following")):
            keys.append(own.select("start", pl.col("entity").fill_null("").cast(categorical)))
            counts = self.lines.heard_counts(own, counts)
            if not (is_left := np.diff(counts.starts) > 0).any():
                segment.put_slab(number, vars(no_features(counts)))
                continue
            own, counts = (own, counts) if is_left.all() else (own.filter(is_left), counts[is_left])
            time, entity = own["start"].to_numpy(), own["entity"].fill_null("")
            windows = Windows(time, entity_keys(entity), counts, kinds, heard, seen, floods)
            is_replayed = time[0] < before.window.start
            features, after = follow_windows(replay if is_replayed else history, windows)
            if is_replayed:  # or its kinds would seem up to twice as common as they are
                hours = features.alerts.cells[:, EARLIER_HOURS]
                hours[:] = (hours - history.of_terms(kinds)["hours"][features.alerts.columns]).clip(0)
            segment.put_slab(number, vars(_among(features, is_left)))
            if is_replayed:  # as in an export that overlaps the last. The history must not count it twice
                replay = after
                continue
            history = after
            last = slice(int(np.searchsorted(time, time[-1])), None)
            silence = max(
                silence, int(np.diff(time, prepend=window.start if len(window.cells) else time[0]).max())
            )
            cells = np.c_[counts[last].rows, counts[last].columns, counts[last].cells].astype(int)
            window = OpenWindow(
                int(time[-1]), self.rows.last_line, silence, cells, seen[seen["start"] == time[-1]]
            )
            held = entity[last].to_list()
        for name in pieces:
            segment.arrays.drop(name)
        step, whole = self.lines.schema.log.window, pl.concat(keys or [_NO_KEYS])
        names = whole["entity"].unique().cast(pl.String).sort()
        numbers = whole["entity"].cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int32)
        index = RowKeys(
            whole["start"].to_numpy(), numbers, names.to_list(), numbers[:0], (step, EPISODE_GAP * step)
        )
        return segment.finish(
            index, list(map(len, keys)), replace(before, entities=held, window=window, memory=history)
        )

    def _slabs(
        self, segment: Segment, pieces: list[str], cut: int
    ) -> Iterator[tuple[pl.DataFrame, Sparse, NDArray[Any]]]:
        """Runs of whole windows: their `start` and `entity`, counts and sightings. None spans the `cut`."""
        for number, part in enumerate(self.rows.parts):
            if not _reaches_into(part, segment):
                continue
            keys, counts = self.rows.stored(number)
            time = keys["start"].to_numpy()
            if not len(starts := np.unique(time[(time >= segment.start) & (time < segment.end)])):
                continue
            bounds = np.append(starts, starts[-1] + 1)
            passed = {name: np.searchsorted(segment.arrays.get(name)["start"], bounds) for name in pieces}
            load: Ints = sum(passed.values(), 0 * bounds)
            cuts = np.flatnonzero(np.diff((load[:-1] - load[0]) // SIGHTINGS_PER_SLAB, prepend=-1))
            for a, b in pairwise(np.union1d(cuts, [np.searchsorted(starts, cut), len(starts)])):
                rows = slice(*np.searchsorted(time, bounds[[a, b]]))
                seen = (
                    segment.arrays.get(name)[at[a] : at[b]] for name, at in passed.items() if at[a] < at[b]
                )
                joined = np.concatenate([as_bytes(each) for each in (np.zeros(0, SIGHTING), *seen)])
                yield keys[rows], counts[rows], joined.view(SIGHTING)


def _among(features: LogFeatures, is_left: Mask) -> LogFeatures:
    """With an empty row for each of which the policy leaves nothing."""
    if is_left.all():
        return features
    before, bars = starts_of(is_left), np.ones(len(is_left), features.bars.dtype)
    bars[is_left] = features.bars
    alerts, terms, surprises = (
        replace(own, starts=own.starts[before])
        for own in (features.alerts, features.terms, features.surprises)
    )
    return LogFeatures(alerts, terms, surprises, bars)


_NO_KEYS = pl.DataFrame(schema={"start": pl.Int64, "entity": pl.String})


def _reaches_into(part: Part, segment: Segment) -> bool:
    return (part.first or 0) < segment.end and (part.last or 0) >= segment.start


def _read(reader: FieldReader, segment: Segment, part: Part) -> str:
    """Parts may lie in any order of time, so their sightings wait in the cache."""
    segment.arrays.put(name := f"sightings-{part.name}", reader.sightings(part, segment.start, segment.end))
    return name
