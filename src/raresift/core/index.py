"""The whole table in brief: every row's key and every pattern's states, a piece at a time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from raresift.core import constants
from raresift.core.aligned import Aligned
from raresift.core.arrays import Floats, Ints, Keys, Mask, locate, starts_of
from raresift.core.keys import fingerprint
from raresift.core.row_encoder import RowEncoder
from raresift.core.sparse import Matrix, Sparse, by_column
from raresift.runner import on_threads

_SIEVE_BITS = 22
NO_PATTERN = np.uint64(0)  # the key of a row that is left out


def is_large(rows: int, cells_per_row: int) -> bool:
    return rows > constants.WHOLE_UP_TO or rows * cells_per_row > constants.WHOLE_CELLS_UP_TO


@dataclass(frozen=True, eq=False)
class Patterns(Aligned):
    keys: Keys
    first_rank: Ints  # of its rows. A row's rank is its position or, with time, its place in the series.
    weights: Ints  # the rows that each stands for
    states: Matrix
    novelty: Floats

    def distinct(self) -> "Patterns":
        """Twins made one, in the order of their keys.

        That is a fixed shuffle, whatever order rows came in.
        """
        order = np.argsort(self.keys)
        firsts = np.flatnonzero(np.r_[True, np.diff(self.keys[order]) != 0][: len(order)])
        return replace(
            self[order[firsts]],
            first_rank=np.minimum.reduceat(self.first_rank[order], firsts),
            weights=np.add.reduceat(self.weights[order], firsts),
        )


@dataclass(frozen=True, eq=False)
class Piece:
    row_keys: Keys
    patterns: Patterns  # distinct within the piece

    def among(self, left_out: Mask) -> "Piece":
        """With further rows between its own, which have no pattern."""
        keys = np.full(len(left_out), NO_PATTERN)
        keys[~left_out] = self.row_keys
        return replace(self, row_keys=keys)


@dataclass(frozen=True, eq=False)
class Indexer:
    """Turns a run of rows into its piece of the index, and its part of the sample."""

    row_encoder: RowEncoder
    rows: int  # of the whole table
    cells_per_row: int

    @property
    def samples(self) -> bool:
        return is_large(self.rows, self.cells_per_row)

    def __call__(self, chunks: Iterable[Matrix], ranks: Ints) -> tuple[Piece, Patterns]:
        rows = replace(Patterns.joined(list(map(self._one_by_one, chunks))), first_rank=ranks)
        distinct = rows.distinct()
        piece = Piece(rows.keys, replace(distinct, states=by_column(distinct.states)))
        if not self.samples:
            return piece, piece.patterns
        weights, novel = self._sampled(rows), distinct[self._most_novel(distinct)]
        chosen = [replace(rows, weights=weights)[weights > 0], replace(novel, weights=0 * novel.weights)]
        return piece, Patterns.joined(chosen).distinct()

    def _one_by_one(self, values: Matrix) -> Patterns:
        measured, ones = self.row_encoder.measure(values), np.ones(len(values), np.int32)
        states = measured.states.pruned() if isinstance(measured.states, Sparse) else measured.states
        return Patterns(self.row_encoder.keys(values), ones, ones, states, measured.novelty)

    @property
    def _room(self) -> float:
        """The share of the full sample that rows this wide leave room for."""
        return min(1, constants.SAMPLED_CELLS / (constants.SAMPLED_ROWS * max(self.cells_per_row, 1)))

    def _sampled(self, rows: Patterns) -> Ints:
        """Keep one row in w and give it the weight w, by a rule that ignores how the table was split."""
        one_in = np.full(len(rows.keys), rarest := self.rows / (constants.SAMPLED_ROWS * self._room))
        if isinstance(states := rows.states, Sparse):
            np.minimum.at(
                one_in,
                states.rows,
                self._rows_by_slot[self.row_encoder.slots(states)] / constants.ROWS_PER_STATE,
            )
        else:
            for i, scale in enumerate(self.row_encoder.scales):
                if (rarity := np.append(scale.rows / constants.ROWS_PER_STATE, np.inf)).min() < rarest:
                    np.minimum(one_in, rarity[states[:, i]], out=one_in)
        weights = 2 ** np.log2(np.maximum(one_in, 1)).astype(np.int32)
        lots = fingerprint(rows.first_rank[:, None].astype(float))
        return np.where(lots % weights.astype(np.uint64) == 0, weights, 0)

    @cached_property
    def _rows_by_slot(self) -> Floats:
        return np.concatenate([scale.rows for scale in self.row_encoder.scales])

    def sample(self, parts: Iterable[Patterns]) -> Patterns:
        """Join the parts of the sample, holding only a bounded amount at a time."""
        waiting: list[Patterns] = []
        for part in parts:
            waiting.append(part)
            if sum(len(each.keys) for each in waiting[1:]) > constants.WHOLE_UP_TO * self._room:
                waiting = [self._thinned(waiting)]
        return self._thinned(waiting)

    def _thinned(self, parts: Sequence[Patterns]) -> Patterns:
        patterns = Patterns.joined(parts).distinct()
        keep = patterns.weights > 0
        keep[self._most_novel(patterns)] = True
        return patterns[keep]

    def _most_novel(self, patterns: Patterns) -> Ints:
        return np.argsort(-patterns.novelty, kind="stable")[: round(constants.MOST_NOVEL * self._room)]


@dataclass(frozen=True, eq=False)
class Index:
    """The pieces' arrays may be mapped from disk."""

    pieces: Sequence[Piece]
    sample: Patterns
    is_sampled: bool
    order: Ints | None = None  # rows by rank, if that is not their position
    left_out: int = 0  # rows that have no pattern

    @classmethod
    def in_memory(cls, indexer: Indexer, chunks: Iterable[Floats]) -> "Index":
        read, start = [], 0
        for values in chunks:
            read.append(indexer([values], start + np.arange(len(values))))
            start += len(values)
        return cls([piece for piece, _ in read], indexer.sample(part for _, part in read), indexer.samples)

    @cached_property
    def starts(self) -> Ints:
        return starts_of([len(piece.row_keys) for piece in self.pieces])

    def __len__(self) -> int:
        return int(self.starts[-1])

    @property
    def counted(self) -> int:
        return len(self) - self.left_out

    def keys_at(self, rows: Ints) -> Keys:
        keys, homes = np.empty(len(rows), np.uint64), self._homes(rows)
        for home in np.unique(homes):
            keys[homes == home] = self.pieces[home].row_keys[rows[homes == home] - self.starts[home]]
        return keys

    def patterns_at(self, rows: Ints) -> Patterns:
        keys, homes = self.keys_at(rows), self._homes(rows)
        found = [
            patterns[locate(keys[homes == home], patterns.keys)]
            for home in np.unique(homes)
            for patterns in [self.pieces[home].patterns]
        ]
        return Patterns.joined(found).distinct()

    def _homes(self, rows: Ints) -> Ints:
        return np.searchsorted(self.starts, rows, side="right") - 1

    def _rows_ranked(self, ranks: Ints) -> Ints:
        return ranks if self.order is None else self.order[ranks].astype(int)

    def rows_with(self, key: np.uint64) -> Ints:
        found = (
            np.flatnonzero(piece.row_keys == key) + start
            for piece, start in zip(self.pieces, self.starts, strict=False)
        )
        return np.concatenate(list(found))

    def census(self, keys: Keys) -> tuple[Ints, Ints]:
        """For ascending keys: how many rows have each, and the one of them that ranks first."""
        twins, first = np.zeros(len(keys), int), np.full(len(keys), len(self))
        shift = np.uint64(64 - _SIEVE_BITS)
        sieve = np.zeros(2**_SIEVE_BITS, bool)  # far quicker than searching for every key
        sieve[keys >> shift] = True
        for piece in self.pieces:
            near = np.flatnonzero(sieve.take((piece.patterns.keys >> shift).view(np.int64)))
            places = locate(piece.patterns.keys[near], keys)
            near, places = near[places >= 0], places[places >= 0]
            twins[places] += piece.patterns.weights[near]
            first[places] = np.minimum(first[places], piece.patterns.first_rank[near])
        return twins, self._rows_ranked(np.where(twins > 0, first, 0))

    def best(self, score: Callable[[Matrix], Floats], count: int) -> Ints:
        """A row for each of the patterns whose states score highest. Ties go to the lower key."""
        scores, keys, ranks = np.zeros(0), np.zeros(0, np.uint64), np.zeros(0, int)
        for piece, found in on_threads(
            lambda piece: (piece, score(piece.patterns.states)), self.pieces, "Ranking"
        ):
            if not len(found):
                continue
            last = -min(count, len(found))
            floor = scores[-1] if len(scores) == count else np.partition(found, last)[last]
            rivals = np.flatnonzero(found >= floor)
            rivals = rivals[np.argsort(-found[rivals], kind="stable")[:count]]
            keys, once = np.unique(np.r_[keys, piece.patterns.keys[rivals]], return_index=True)
            scores, ranks = (
                np.r_[scores, found[rivals]][once],
                np.r_[ranks, piece.patterns.first_rank[rivals]][once],
            )
            top = np.argsort(-scores, kind="stable")[:count]
            scores, keys, ranks = scores[top], keys[top], ranks[top]
        return self._rows_ranked(ranks)
