"""Tables in which nearly every cell holds its column's usual content, as an alert log's rows do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from raresift.core.arrays import Ints, Mask, locate, starts_of

Selection = Ints | Mask | slice


@dataclass(frozen=True, eq=False)
class Sparse:
    """Row r stores the cells from `starts[r]` to `starts[r + 1]`, by ascending column."""

    starts: Ints
    columns: Ints
    cells: NDArray[Any]
    rest: NDArray[Any]  # per column, what the cells that are not stored hold

    @classmethod
    def of(cls, rows: Ints, columns: Ints, cells: NDArray[Any], height: int, rest: NDArray[Any]) -> "Sparse":
        order = np.argsort(rows.astype(np.int64) * len(rest) + columns, kind="stable")
        starts = starts_of(np.bincount(rows, minlength=height))
        return cls(starts, columns[order].astype(np.uint16), cells[order], rest)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.rest)

    @property
    def rows(self) -> Ints:
        """Of each stored cell."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def __getitem__(self, rows: Selection) -> "Sparse":
        if isinstance(rows, slice) and rows.step is None:
            first, end, _ = rows.indices(len(self))
            starts = self.starts[first : max(first, end) + 1]
            own = slice(starts[0], starts[-1])
            return Sparse(starts - starts[0], self.columns[own], self.cells[own], self.rest)
        firsts = self.starts[:-1][rows]
        lengths = self.starts[1:][rows] - firsts
        starts = starts_of(lengths)
        taken = np.repeat(firsts - starts[:-1], lengths) + np.arange(starts[-1])
        return Sparse(starts, self.columns[taken], self.cells[taken], self.rest)

    def holding(self, cells: NDArray[Any], rest: NDArray[Any] | None = None) -> "Sparse":
        """Other content in the same places."""
        return replace(self, cells=cells, rest=np.zeros(len(self.rest)) if rest is None else rest)

    def only(self, kept: Mask) -> "Sparse":
        return Sparse(starts_of(kept)[self.starts], self.columns[kept], self.cells[kept], self.rest)

    def pruned(self) -> "Sparse":
        return self.only(self.cells != self.rest[self.columns])

    def filled(self, columns: Ints) -> "Sparse":
        """With every cell of these columns stored."""
        if not len(columns):
            return self
        rows, wanted = np.repeat(np.arange(len(self)), len(columns)), np.tile(columns, len(self))
        new = self.find(rows, wanted) < 0
        cells = np.r_[self.cells, self.rest[wanted[new]]]
        return Sparse.of(
            np.r_[self.rows, rows[new]], np.r_[self.columns, wanted[new]], cells, len(self), self.rest
        )

    def find(self, rows: Ints, columns: Ints) -> Ints:
        """Where these cells are stored, or -1."""
        return locate(rows * len(self.rest) + columns, self._addresses)

    def at(self, rows: Ints, columns: Ints) -> NDArray[Any]:
        places, found = self.find(rows, columns), self.rest[columns].astype(self.cells.dtype)
        found[places >= 0] = self.cells[places[places >= 0]]
        return found

    def row_sums(self, amounts: NDArray[Any]) -> NDArray[np.float64]:
        """Of an amount for each stored cell."""
        return np.bincount(self.rows, amounts, len(self)).astype(float)

    @cached_property
    def _addresses(self) -> Ints:
        return self.rows * len(self.rest) + self.columns


Matrix = NDArray[Any] | Sparse
SomeMatrix = TypeVar("SomeMatrix", bound=Matrix)


def dense(matrix: Matrix, columns: Ints | slice = slice(None)) -> NDArray[Any]:
    """For few rows, or few columns."""
    if not isinstance(matrix, Sparse):
        return matrix[:, columns]
    distinct, copies = np.unique(np.arange(len(matrix.rest))[columns], return_inverse=True)
    place = np.full(len(matrix.rest), -1)
    place[distinct] = np.arange(len(distinct))
    wanted = matrix.only((place >= 0)[matrix.columns])
    table = np.tile(matrix.rest[distinct].astype(matrix.cells.dtype), (len(matrix), 1))
    table[wanted.rows, place[wanted.columns]] = wanted.cells
    return np.asarray(table[:, copies])


def stacked(parts: Sequence[Any]) -> Any:
    """Arrays or sparse tables, one under the other."""
    if not isinstance(parts[0], Sparse):
        return np.concatenate(parts)
    return Sparse(
        starts_of(np.concatenate([np.diff(part.starts) for part in parts])),
        np.concatenate([part.columns for part in parts]),
        np.concatenate([part.cells for part in parts]),
        parts[0].rest,
    )


def by_column(matrix: SomeMatrix) -> Any:
    """Laid out for loops that take a column at a time."""
    return matrix if isinstance(matrix, Sparse) else np.asfortranarray(matrix)


def count_per_row(matrix: Matrix, columns: Mask) -> Ints:
    """Of the cells in these columns that are not 0."""
    if isinstance(matrix, Sparse):
        return matrix.row_sums(columns[matrix.columns] & (matrix.cells != 0)).astype(int)
    return np.asarray(np.count_nonzero(matrix[:, columns], axis=1))


def cells_per_row(matrix: Matrix) -> int:
    stored = len(matrix.cells) if isinstance(matrix, Sparse) else matrix.size
    return stored // max(len(matrix), 1)
