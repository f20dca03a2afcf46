"""The new things in a row, against what is familiar."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints, Mask
from raresift.explain.reading_wording import ReadingWording
from raresift.rows.batch import Batch, Batches
from raresift.scoring.encoders import Encoder

_ENOUGH = 1 - 1e-6


@dataclass(frozen=True, eq=False)
class Signs:
    """Each is one new thing in one row. A row is news if their strengths add up to 1."""

    row: Ints
    detector: Ints
    strength: Floats

    def of_rows(self, count: int) -> Floats:
        """0 for a row that is no news."""
        sums = np.bincount(self.row, self.strength, count)
        return np.where(sums >= _ENOUGH, sums, 0)

    def strongest(self, most: int) -> Ints:
        """The places of each row's strongest, by row."""
        order = np.lexsort((self.detector, -self.strength, self.row))
        return order[np.arange(len(order)) - np.searchsorted(self.row[order], self.row[order]) < most]

    def listed(self, named: Ints, phrases: Sequence[str], count: int) -> pl.Series:
        """For each of `count` rows: the `phrases` of its `named` signs, and how many more it has."""
        said = [list[str]() for _ in range(count)]
        for row, phrase in zip(self.row[named].tolist(), phrases, strict=True):
            said[row].append(phrase)
        for own, signs in zip(said, np.bincount(self.row, minlength=count).tolist(), strict=True):
            own += [f"and {signs - len(own)} more"] * (signs > len(own))
        return pl.Series(map("; ".join, said), dtype=pl.String)


class Familiar(ABC):
    def are_ordinary(self, batch: Batch) -> Mask:
        """The rows that are too like what was expected to be events."""
        return np.zeros(len(batch), bool)

    @abstractmethod
    def signs(self, batch: Batch, encoder: Encoder) -> Signs: ...

    @abstractmethod
    def taught(self, batch: Batch, encoder: Encoder) -> Self:
        """With these rows, and what is like them, familiar too."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    @abstractmethod
    def reasons(self, batch: Batch, encoder: Encoder, wording: ReadingWording) -> pl.Series:
        """For rows that are news."""

    def strengths(self, batch: Batch, encoder: Encoder) -> Floats:
        return self.signs(batch, encoder).of_rows(len(batch))


def news_in(batches: Batches, encoder: Encoder, familiar: Familiar, start: int, number: int) -> Ints:
    """By [row, (position, strongest sign)], those of a part's rows from `start` on that are news."""
    found = [np.zeros((0, 2), int)]
    for piece in batches.batch(number).heard.pieces(encoder.cells_per_row):
        signs = familiar.signs(piece, encoder)
        best = signs.strongest(1)
        best = best[((signs.of_rows(len(piece)) > 0) & (piece.positions >= start))[signs.row[best]]]
        found.append(np.c_[piece.positions[signs.row[best]], signs.detector[best]])
    return np.concatenate(found)
