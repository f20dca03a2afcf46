"""The passes over all rows: counting values, building the index, and weighing a log's terms.

A large project keeps what they give in its cache.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from raresift.core.arrays import Ints, Mask, chunks, starts_of
from raresift.core.index import Index, Indexer, Patterns, Piece, is_large
from raresift.core.row_encoder import RowEncoder
from raresift.core.sparse import Sparse
from raresift.core.states import Tally
from raresift.core.time.series import Series
from raresift.logs.learning import LogDesign, LogRows
from raresift.rows.batch import Batches
from raresift.rows.detectors import Detector
from raresift.rows.stored import Rows
from raresift.runner import Runner, on_threads, total
from raresift.scoring.encoders import Encoder
from raresift.scoring.in_time import RowsInTime
from raresift.scoring.novelty.signs import Familiar, news_in
from raresift.scoring.survey import Tallied, survey_of
from raresift.store import cache
from raresift.store.array_cache import UNREADABLE, ArrayCache, Arrays

MOST_MAPPED = 200  # pieces; each costs a file handle, and further ones are mapped only while in use
LEAST_TASKS, MOST_PARTS_PER_TASK = 32, 64


@dataclass(frozen=True)
class Passes:
    rows: Rows
    cells_per_row: int
    features: object  # whatever, besides the rows, decided the change features
    runner: Runner
    left_out: int = 0  # how many rows the survey and the index pass over: none, or all that are set aside

    def aside(self, batches: Batches) -> Mask:
        """Of rows under a policy that sets some aside."""
        array_cache = self._array_cache("aside")
        with suppress(*UNREADABLE):
            return array_cache.get("rows")
        found = self._run(partial(_aside, batches), range(len(self.rows.parts)), "Applying the policy")
        array_cache.put("rows", aside := np.concatenate(list(found)))
        return aside

    def survey(self, batches: Batches, encoder: Encoder, kind: str = "survey") -> Tallied:
        array_cache = self._array_cache(kind)
        with suppress(*UNREADABLE):
            return tallied_from(array_cache.get_together("tallies"))
        count = partial(_count, batches, encoder, self._is_large, bool(self.left_out))
        detectors, tallies = total(self._run(count, self._tasks, "Counting values")).result()
        if self._is_large:
            array_cache.put_together("tallies", tally_arrays(detectors, tallies))
        return detectors, tallies

    def index(
        self,
        batches: Batches,
        encoder: Encoder,
        series: Series | None,
        settings: object,
        row_encoder: RowEncoder,
    ) -> Index:
        """`settings` is whatever else decided the gauge."""
        array_cache, order = self._array_cache("index", settings), series.order if series else None
        indexer, count = Indexer(row_encoder, len(self.rows), self.cells_per_row), len(self.rows.parts)
        with suppress(*UNREADABLE):
            return Index(
                _Pieces(array_cache, count),
                _patterns(array_cache.get_together("sample")),
                self._is_large,
                order,
                self.left_out,
            )
        sample = indexer.sample(
            self._run(
                partial(_index, batches, encoder, indexer, array_cache, bool(self.left_out)),
                self._tasks,
                "Scoring novelty",
            )
        )
        array_cache.put_together("sample", _pattern_arrays(sample))
        return Index(_Pieces(array_cache, count), sample, self._is_large, order, self.left_out)

    def log_rows(self, batches: Batches, design: LogDesign, settings: object) -> list[LogRows]:
        """By part. `settings` is whatever else decided the design."""
        array_cache, numbers = self._array_cache("terms", settings), range(len(self.rows.parts))
        with suppress(*UNREADABLE):
            return [_log_rows(array_cache.get_together(str(number))) for number in numbers]
        list(on_threads(partial(_weigh, batches, design, array_cache), numbers, "Weighing values"))
        return [_log_rows(array_cache.get_together(str(number))) for number in numbers]

    def news(self, batches: Batches, encoder: Encoder, familiar: Familiar, start: int) -> Ints:
        """Among the rows from `start` on."""
        array_cache = self._array_cache("news", start)
        with suppress(*UNREADABLE):
            return array_cache.get("rows")
        numbers = np.flatnonzero(self.rows.starts[1:] > start).tolist()
        found = self._run(partial(news_in, batches, encoder, familiar, start), numbers, "")
        array_cache.put("rows", rows := np.concatenate([np.zeros((0, 2), int), *found]))
        return rows

    @property
    def _is_large(self) -> bool:
        return is_large(len(self.rows), self.cells_per_row)

    @property
    def _run(self) -> Runner:
        """A cache in memory is of no use elsewhere, and a small table is quick enough here."""
        return self.runner if self._is_large else on_threads

    @property
    def _tasks(self) -> list[slice]:
        """Runs of parts. A task's result has a bounded size, so longer runs leave less to send and merge."""
        parts = len(self.rows.parts)
        return chunks(parts, 1, min(parts // LEAST_TASKS, MOST_PARTS_PER_TASK))

    def _array_cache(self, kind: str, *more: object) -> ArrayCache:
        if not self._is_large:
            return ArrayCache()
        name = cache.digest(self.rows.schema, self.rows.parts, self.features, *more)
        return ArrayCache(cache.folder_for(self.rows.folder, kind, name))


def _aside(batches: Batches, number: int) -> Mask:
    aside = batches.batch(number).aside
    assert aside is not None
    return aside


def _count(batches: Batches, encoder: Encoder, rough: bool, leaves_out: bool, task: slice) -> Any:
    parts = (each.heard if leaves_out else each for each in map(batches.batch, range(task.start, task.stop)))
    return total(
        survey_of(encoder, rough, piece) for part in parts for piece in part.pieces(encoder.cells_per_row)
    )


def _index(
    batches: Batches,
    encoder: Encoder,
    indexer: Indexer,
    array_cache: ArrayCache,
    leaves_out: bool,
    task: slice,
) -> Patterns:
    def shelve(number: int) -> Patterns:
        whole = batches.batch(number)
        batch = whole.heard if leaves_out else whole
        ranks: Ints = (
            batches.series.ranks[batch.positions] if isinstance(batches, RowsInTime) else batch.positions
        )
        piece, sample = indexer(map(encoder.values, batch.pieces(encoder.cells_per_row)), ranks)
        if leaves_out and whole.aside is not None:
            piece = piece.among(whole.aside)
        array_cache.put_together(str(number), {"row_keys": piece.row_keys} | _pattern_arrays(piece.patterns))
        return sample

    return indexer.sample(map(shelve, range(task.start, task.stop)))


def _weigh(batches: Batches, design: LogDesign, array_cache: ArrayCache, number: int) -> None:
    rows = design.rows(batches.batch(number))
    arrays = {name: np.asarray(getattr(rows.x, name)) for name in ("data", "indices", "indptr", "shape")}
    array_cache.put_together(str(number), arrays | {"rarity": rows.rarity})


def _log_rows(stored: Arrays) -> LogRows:
    x = sparse.csr_array((stored["data"], stored["indices"], stored["indptr"]), tuple(stored["shape"]))
    return LogRows(x, stored["rarity"])


class _Pieces(Sequence[Piece]):
    def __init__(self, array_cache: ArrayCache, count: int) -> None:
        self._array_cache, self._count = array_cache, count
        pieces = map(self._piece, range(count))  # all, so that a damaged one shows now
        self._mapped = [piece for number, piece in enumerate(pieces) if number < MOST_MAPPED]

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: Any) -> Any:
        if number >= self._count:
            raise IndexError(number)
        return self._mapped[number] if number < MOST_MAPPED else self._piece(number)

    def _piece(self, number: int) -> Piece:
        stored = self._array_cache.get_together(str(number))
        return Piece(stored["row_keys"], _patterns(stored))


def _pattern_arrays(patterns: Patterns) -> Arrays:
    arrays = dict(vars(patterns))
    if not isinstance(states := arrays.pop("states"), Sparse):
        return arrays | {"by_detector": states.T}
    return arrays | {
        "starts": states.starts.astype(np.int32),
        "columns": states.columns,
        "cells": states.cells,
        "rest": states.rest,
    }


def _patterns(stored: Arrays) -> Patterns:
    is_sparse = "rest" in stored
    states = (
        Sparse(*(stored[name] for name in ("starts", "columns", "cells", "rest")))
        if is_sparse
        else stored["by_detector"].T
    )
    return Patterns(stored["keys"], stored["first_rank"], stored["weights"], states, stored["novelty"])


def tally_arrays(detectors: Sequence[Detector], tallies: Sequence[Tally]) -> Arrays:
    return {
        "detectors": np.frombuffer(json.dumps(list(map(asdict, detectors))).encode(), np.uint8),
        "starts": starts_of([len(tally.values) for tally in tallies]),
        "values": np.concatenate([tally.values for tally in tallies]),
        "rows": np.concatenate([tally.rows for tally in tallies]),
    }


def tallied_from(stored: Arrays) -> Tallied:
    detectors = [Detector(**found) for found in json.loads(stored["detectors"].tobytes())]
    spans = zip(detectors, pairwise(stored["starts"]), strict=True)
    tallies = [Tally(stored["values"][a:b], stored["rows"][a:b], d.kind == "category") for d, (a, b) in spans]
    return [replace(detector, names=tuple(detector.names)) for detector in detectors], tallies
