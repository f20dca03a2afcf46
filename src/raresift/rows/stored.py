"""Stored rows as one table, read a part at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from raresift.core.arrays import Ints, Keys, locate, starts_of
from raresift.io.columns import Schema
from raresift.io.schema.convert import convert
from raresift.io.table import Table
from raresift.io.values.texts import as_text, to_ids
from raresift.messages import notices_withheld, progress
from raresift.rows.batch import Batch
from raresift.store.parts import Part

# Up to this many cells, rows stay in memory once read.
CELLS_KEPT = 30_000_000
# Up to this many rows are picked out of a part without reading all of it.
FEW_ROWS = 8


class Rows:
    """Parts are stored as they came in and take their present roles when read, so a role can change back."""

    def __init__(self, folder: Path, schema: Schema, parts: Sequence[Part], gaps: Ints | None = None) -> None:
        """Where rows were dropped, `gaps` has the next position, and how many in all are gone before it."""
        self.folder, self.schema, self.parts, self.gaps = folder, schema, parts, gaps
        self.starts = starts_of([part.rows for part in parts])
        self._kept: dict[int, pl.DataFrame] = {}
        self._positions: dict[str, int] = {}

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __reduce__(self) -> tuple[object, ...]:
        """Another process gets where the rows are, and none of those that were read."""
        return Rows, (self.folder, self.schema, self.parts, self.gaps)

    def frames(self, doing: str) -> Iterator[tuple[int, pl.DataFrame]]:
        """Each part, with the position of its first row."""
        for number in progress(range(len(self.parts)), doing, len(self.parts)):
            yield int(self.starts[number]), self.frame(number)

    def batch(self, number: int) -> Batch:
        return self._batch(self.frame(number), np.arange(self.starts[number], self.starts[number + 1]))

    def batch_at(self, positions: Ints) -> Batch:
        return self._batch(self.take(positions), positions)

    def _batch(self, frame: pl.DataFrame, positions: Ints) -> Batch:
        return Batch(frame, positions, numbers=None if self.gaps is None else self.numbers(positions))

    def set_aside(self, number: int, unless_always: bool = False) -> Ints:
        """The offsets of those of a part's lines that whoever judges a log must not see."""
        return np.zeros(0, int)

    def numbers(self, positions: Ints) -> Ints:
        """From 1, in the order in which rows came."""
        if self.gaps is None:
            return positions + 1
        gone = np.append(0, self.gaps[:, 1])[np.searchsorted(self.gaps[:, 0], positions, side="right")]
        return np.asarray(positions + 1 + gone)

    def take(self, positions: Ints) -> pl.DataFrame:
        return self._gathered(positions, self._some)

    def _gathered(self, positions: Ints, pick: Callable[[int, Ints], pl.DataFrame]) -> pl.DataFrame:
        homes = np.searchsorted(self.starts, positions, side="right") - 1
        pieces = [pick(n, positions[homes == n] - self.starts[n]) for n in np.unique(homes).tolist() or [0]]
        if len(pieces) == 1:
            return pieces[0]
        order: Ints = np.argsort(np.argsort(homes, kind="stable"))
        return pl.concat(pieces)[order]

    def ids(self, positions: Ints) -> list[str]:
        ids: list[str] = self.id_series(positions).to_list()
        self.remember(ids, positions)
        return ids

    def remember(self, ids: Sequence[str], positions: Ints) -> None:
        """So that a tag on one of these rows needs no search."""
        self._positions.update(zip(ids, positions.tolist(), strict=True))

    def id_series(self, positions: Ints) -> pl.Series:
        """A row with no id of its own is known by its number, which it keeps for good."""
        if self.schema.id:
            return self._ids.gather(positions)
        return pl.Series(self.numbers(positions)).cast(pl.String)

    def positions(self, ids: Iterable[str]) -> Ints:
        """Where each id is, or -1."""
        ids = list(ids)
        if not self.schema.id:
            return self._numbered(ids)
        if unknown := [id for id in ids if id not in self._positions]:
            self._positions |= self._look_up(unknown)
        return np.array([self._positions.get(id, -1) for id in ids], int)

    def _look_up(self, ids: list[str]) -> dict[str, int]:
        found = self._ids.is_in(ids).arg_true()
        return dict(zip(self._ids.gather(found), found, strict=True))

    def find(self, ids: pl.Series) -> Ints:
        """Like `positions`, for the ids of a whole table."""
        if not self.schema.id:
            return self.positions(ids)
        hashes, order = self._by_hash
        guessed = order[locate(ids.hash().to_numpy(), hashes)]
        return np.where((self._ids.gather(guessed) == ids).to_numpy(), guessed, -1)

    def as_stored(self, name: str) -> pl.Series:
        """One whole column, before its role is applied."""
        pieces = [part.column(self.folder, name, verify=self._is_small) for part in self.parts]
        return pl.concat(pieces if len({piece.dtype for piece in pieces}) == 1 else map(as_text, pieces))

    def column(self, name: str) -> pl.Series:
        """One whole column in its role. Of a large table, no other is read."""
        if self._is_small:
            return pl.concat(self.frame(number).get_column(name) for number in range(len(self.parts)))
        alone = Rows(self.folder, replace(self.schema, columns=(self.schema.find(name),)), self.parts)
        stored = (part.column(self.folder, name, verify=False).to_frame(name) for part in self.parts)
        return pl.concat(alone._conformed(frame).to_series() for frame in stored)

    def times(self, number: int) -> Ints:
        """Of one part as it is stored, with no other column read. Not for windows or a selection."""
        return stored_times(self.folder, self.schema, self.parts[number]).to_series().to_physical().to_numpy()

    def _numbered(self, ids: list[str]) -> Ints:
        plain = (id.isascii() and id.isdigit() and not id.startswith("0") and len(id) < 19 for id in ids)
        numbers = np.array([int(id) if is_plain else 0 for id, is_plain in zip(ids, plain, strict=True)], int)
        positions = numbers - 1
        if self.gaps is not None:
            positions -= np.append(0, self.gaps[:, 1])[np.searchsorted(self.gaps.sum(axis=1), numbers)]
        return np.where((positions < len(self)) & (self.numbers(positions) == numbers), positions, -1)

    @cached_property
    def _ids(self) -> pl.Series:
        name = self.schema.id or ""
        stored = (part.column(self.folder, name, verify=self._is_small) for part in self.parts)
        return pl.concat(to_ids(Table.of(ids.to_frame()).cells(name), unique=False) for ids in stored)

    @cached_property
    def _by_hash(self) -> tuple[Keys, Ints]:
        hashes = self._ids.hash().to_numpy()
        return hashes[order := np.argsort(hashes)], order

    @property
    def _is_small(self) -> bool:
        return len(self) * len(self.schema.columns) <= CELLS_KEPT

    def frame(self, number: int) -> pl.DataFrame:
        if (frame := self._kept.get(number)) is None:
            frame = self._conformed(self.parts[number].read(self.folder))
            if self._is_small:
                self._kept[number] = frame
        return frame

    def _some(self, number: int, offsets: Ints) -> pl.DataFrame:
        if self._is_small or not 0 < len(offsets) <= FEW_ROWS:
            return self.frame(number)[offsets]
        return self._conformed(self.parts[number].pick(self.folder, offsets.tolist()))

    def _conformed(self, stored: pl.DataFrame) -> pl.DataFrame:
        frame = in_roles(stored, self.schema)
        return (
            frame.with_columns(as_text(frame.get_column(name)).alias(name) for name in self._mixed)
            if self._mixed
            else frame
        )

    @cached_property
    def _mixed(self) -> list[str]:
        """Columns that are passed through, and came with different types in different parts."""
        passed = [column.name for column in self.schema.columns if column.role in ("context", "ignore")]
        if not passed or len(self.parts) == 1:
            return []
        types = [part.types(self.folder) for part in self.parts]
        return [name for name in passed if len({found.get(name, pl.String()) for found in types}) > 1]


def in_roles(stored: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    with notices_withheld():
        return convert(Table.of(stored, "the project"), schema, for_scoring=True)


def stored_times(folder: Path, schema: Schema, part: Part) -> pl.DataFrame:
    """The time column of one part, with no other read."""
    time = schema.find(schema.time or "")
    stored = part.column(folder, time.name, verify=False).to_frame(time.name)
    return in_roles(stored, replace(schema, columns=(time,)))


def new_categorical() -> pl.Categorical:
    """Its texts are freed with it. Those of plain `pl.Categorical` would pile up in a lasting watch."""
    return pl.Categorical(pl.Categories.random())
