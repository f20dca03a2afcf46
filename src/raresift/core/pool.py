"""The distinct patterns of a table, and what people have said of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from raresift.core.aligned import Aligned
from raresift.core.arrays import Floats, Ints, Keys, Mask, locate
from raresift.core.index import NO_PATTERN, Index
from raresift.core.sparse import Matrix, by_column, stacked
from raresift.core.time.series import Series

UNDECIDED = -1  # as a class: untagged, unsure, or tagged both ways


@dataclass(frozen=True, eq=False)
class Borrowed(Aligned):
    """Tagged rows of another table, in the states of this one."""

    states: Matrix
    classes: Ints
    worth: Floats


@dataclass(frozen=True, eq=False)
class Pool:
    """The patterns that the loop works on: all of a table's or, of a large one, a sample and some more."""

    keys: Keys
    twins: Ints  # rows per pattern; 0 for a borrowed one
    weights: Ints  # the rows that each stands for in the sample; the same, unless the table is large
    states: Matrix
    novelty: Floats
    first_row: Ints
    index: Index
    series: Series | None  # of the rows, if they have time

    @classmethod
    def of(cls, index: Index, series: Series | None = None) -> "Pool":
        sample = index.sample
        twins, first = index.census(sample.keys)
        weights = sample.weights.astype(int)
        return cls(
            sample.keys, twins, weights, by_column(sample.states), sample.novelty, first, index, series
        )

    def __len__(self) -> int:
        return len(self.keys)

    def patterns_of(self, rows: Ints) -> Ints:
        """-1 for a row whose pattern is not in the pool."""
        places = locate(self.index.keys_at(rows), self.keys[self._by_key])
        return np.where(places < 0, -1, self._by_key[places])

    @cached_property
    def _by_key(self) -> Ints:
        return np.argsort(self.keys, kind="stable")

    def including(self, rows: Ints) -> "Pool":
        """With these rows' patterns after its own. They stand for no others, so the sample stays as it is."""
        if not self.index.is_sampled:
            return self
        if not len(absent := rows[(self.patterns_of(rows) < 0) & (self.index.keys_at(rows) != NO_PATTERN)]):
            return self
        more = self.index.patterns_at(absent)
        twins, first = self.index.census(more.keys)
        return self._followed_by(more.keys, twins, more.states, more.novelty, first)

    def borrowing(self, states: Matrix) -> "Pool":
        """With patterns after its own that no row has, and that are never novel."""
        none = np.zeros(len(states), int)
        return self._followed_by(np.arange(len(states), dtype=np.uint64), none, states, 0.0 * none, none)

    def _followed_by(self, keys: Keys, twins: Ints, states: Matrix, novelty: Floats, first: Ints) -> "Pool":
        return replace(
            self,
            keys=np.r_[self.keys, keys],
            twins=np.r_[self.twins, twins],
            weights=np.r_[self.weights, 0 * twins],
            states=by_column(stacked([self.states, states])),
            novelty=np.r_[self.novelty, novelty],
            first_row=np.r_[self.first_row, first],
        )


@dataclass(frozen=True, eq=False)
class Votes:
    """Tags gathered by pattern."""

    patterns: Ints  # ascending
    tags: Ints  # [pattern, class]: tagged rows
    unsure: Ints  # rows that were read and left without a class
    worth: Floats  # [pattern, class or unsure]: those rows as cards, since a stretch counts as only a few

    @classmethod
    def of(cls, patterns: Ints, y: Ints, classes: int, worth: Floats | float = 1.0) -> "Votes":
        distinct, places = np.unique(patterns, return_inverse=True)
        table = np.zeros((len(distinct), classes + 1), int)
        np.add.at(table, (places, y), 1)  # UNDECIDED lands in the last column
        cards = np.zeros(table.shape)
        np.add.at(cards, (places, y), worth)
        return cls(distinct, table[:, :-1], table[:, -1], cards)

    def without(self, left_out: Mask) -> "Votes":
        kept = ~left_out
        return Votes(self.patterns[kept], self.tags[kept], self.unsure[kept], self.worth[kept])

    @property
    def classes(self) -> int:
        return int(self.tags.shape[1])

    @property
    def has_event(self) -> Mask:
        return np.asarray(self.tags[:, 1:].any(axis=1))

    @property
    def decided(self) -> Mask:
        return np.asarray(self.tags.any(axis=1))

    @property
    def verdicts(self) -> Ints:
        """The class on which all of a pattern's tags agree, if they do."""
        return np.where(np.count_nonzero(self.tags, axis=1) == 1, self.tags.argmax(axis=1), UNDECIDED)
