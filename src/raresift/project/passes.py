"""The two passes over all rows: counting values, and building the index. A large project caches both."""

import json
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, fields
from functools import partial, reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np

from raresift.core import index
from raresift.core.arrays import chunks
from raresift.core.index import Index, Patterns, Piece, Reader
from raresift.core.states import Tally
from raresift.disk import staged
from raresift.model.encoder import Detector, Survey, encode
from raresift.project.rows import Rows
from raresift.runner import Runner
from raresift.store import cache

MOST_MAPPED = 200  # pieces; each costs a file handle, and further ones are mapped only while in use
LEAST_TASKS, MOST_PARTS_PER_TASK = 32, 64
_UNREADABLE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)
_ARRAYS = [part.name for part in fields(Patterns)]


def survey(rows: Rows, detectors: Sequence[Detector], runner: Runner) -> tuple[list[Detector], list[Tally]]:
    path = _shelf(rows, "survey") / "tallies.npz" if is_cached(rows) else None
    if path:
        with suppress(*_UNREADABLE), np.load(path) as stored:
            named = [
                Detector(**d | {"names": tuple(d["names"])}) for d in json.loads(stored["detectors"].item())
            ]
            pairs = (stored[str(i)] for i in range(len(named)))
            return named, [Tally(p[0], p[1], d.kind == "category") for p, d in zip(pairs, named, strict=True)]
    count = partial(_count, rows, detectors, len(rows) > index.WHOLE_UP_TO)
    named, tallies = reduce(add, runner(count, _tasks(rows), "Counting values")).result()
    if path:
        arrays = {str(i): np.stack([tally.values, tally.rows]) for i, tally in enumerate(tallies)}
        with staged(path) as draft:
            np.savez(draft, allow_pickle=False, detectors=json.dumps([asdict(d) for d in named]), **arrays)
    return named, tallies


def _tasks(rows: Rows) -> list[slice]:
    """Runs of parts. A task's result has a bounded size, so longer runs mean less to send and to merge."""
    return chunks(len(rows.parts), 1, min(len(rows.parts) // LEAST_TASKS, MOST_PARTS_PER_TASK))


def _count(rows: Rows, detectors: Sequence[Detector], rough: bool, task: slice) -> Survey:
    return reduce(add, (Survey.of(rows.frame(n), detectors, rough) for n in range(task.start, task.stop)))


def build_index(
    rows: Rows, detectors: Sequence[Detector], settings: object, runner: Runner, reader: Reader
) -> Index:
    """`settings` is whatever, besides the rows, decided the reader."""
    numbers = range(len(rows.parts))
    if not is_cached(rows):
        read = list(runner(partial(_read, rows, detectors, reader), numbers, "Scoring novelty"))
        return Index([piece for piece, _ in read], reader.sample(part for _, part in read))
    shelf = _shelf(rows, "index", settings)
    with suppress(*_UNREADABLE), np.load(shelf / "sample.npz") as stored:
        return Index(_Shelved(shelf, len(numbers)), Patterns(**stored))
    sample = reader.sample(
        runner(partial(_shelve, rows, detectors, reader, shelf), _tasks(rows), "Scoring novelty")
    )
    with staged(shelf / "sample.npz") as draft:
        np.savez(draft, **vars(sample))
    return Index(_Shelved(shelf, len(numbers)), sample)


def _read(rows: Rows, detectors: Sequence[Detector], reader: Reader, number: int) -> tuple[Piece, Patterns]:
    return reader(encode(rows.frame(number), detectors), int(rows.starts[number]))


def _shelve(rows: Rows, detectors: Sequence[Detector], reader: Reader, shelf: Path, task: slice) -> Patterns:
    def shelve(number: int) -> Patterns:
        piece, sample = _read(rows, detectors, reader, number)
        with staged(shelf / f"{number}.npy") as draft, draft.open("wb") as file:
            for array in (piece.row_keys, *(getattr(piece.patterns, name) for name in _ARRAYS)):
                np.save(file, array)
                file.write(bytes(-file.tell() % 64))  # keeps the next array aligned
        return sample

    return reader.sample(map(shelve, range(task.start, task.stop)))


class _Shelved(Sequence[Piece]):
    def __init__(self, shelf: Path, count: int) -> None:
        self._shelf, self._count = shelf, count
        pieces = (_map(shelf, number) for number in range(count))  # all, so that a damaged one shows now
        self._mapped = [piece for number, piece in enumerate(pieces) if number < MOST_MAPPED]

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: Any) -> Any:
        if number >= self._count:
            raise IndexError(number)
        return self._mapped[number] if number < MOST_MAPPED else _map(self._shelf, number)


def _map(shelf: Path, number: int) -> Piece:
    path, arrays = shelf / f"{number}.npy", []
    content = np.asarray(np.memmap(path, np.uint8, mode="r"))
    with path.open("rb") as file:
        for _ in range(1 + len(_ARRAYS)):
            np.lib.format.read_magic(file)
            shape, by_column, kind = np.lib.format.read_array_header_1_0(file)
            start, size = file.tell(), int(np.prod(shape)) * kind.itemsize
            arrays.append(
                content[start : start + size].view(kind).reshape(shape, order="F" if by_column else "C")
            )
            file.seek(start + size + -size % 64)
    return Piece(arrays[0], Patterns(*arrays[1:]))


def is_cached(rows: Rows) -> bool:
    """Series are followed in memory, and small tables are quick enough."""
    return len(rows) > index.WHOLE_UP_TO and not rows.schema.timed


def _shelf(rows: Rows, kind: str, *more: object) -> Path:
    return cache.shelf(rows.folder, kind, cache.digest(rows.schema, rows.parts, *more))
