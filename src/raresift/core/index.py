"""The whole table in brief: every row's key and every pattern's states, a piece at a time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from raresift.core.arrays import Floats, Ints, Keys, Mask, fingerprint, locate, starts_of
from raresift.core.novelty import Filter, add_up
from raresift.core.states import Scale, to_states
from raresift.runner import on_threads

# A table with more rows is learned from through a weighted sample. Cards still come from all of it.
WHOLE_UP_TO = 200_000
SAMPLED_ROWS = 50_000  # at least; and under twice as many
ROWS_PER_STATE = 10  # rows in rare states are sampled more often, so that each state has about so many
MOST_NOVEL = 10_000
_SIEVE_BITS = 22


@dataclass(frozen=True, eq=False)
class Patterns:
    keys: Keys
    first_row: Ints
    weights: Ints  # the rows that each stands for
    states: Ints
    novelty: Floats

    def take(self, which: Ints | Mask) -> "Patterns":
        return Patterns(*(getattr(self, part.name)[which] for part in fields(Patterns)))

    @staticmethod
    def joined(several: Sequence["Patterns"]) -> "Patterns":
        return Patterns(
            *(np.concatenate([getattr(p, part.name) for p in several]) for part in fields(Patterns))
        )

    def distinct(self) -> "Patterns":
        """Twins made one, in the order of their keys.

        That is a fixed shuffle, whatever order rows came in.
        """
        _, first, places = np.unique(self.keys, return_index=True, return_inverse=True)
        return replace(self.take(first), weights=np.bincount(places, self.weights, len(first)).astype(int))


@dataclass(frozen=True, eq=False)
class Piece:
    row_keys: Keys
    patterns: Patterns  # distinct within the piece


@dataclass(frozen=True, eq=False)
class Reader:
    """Turns a run of rows into its piece of the index, and its part of the sample."""

    scales: Sequence[Scale]
    filter: Filter
    rows: int  # of the whole table

    def __call__(self, values: Floats, start: int) -> tuple[Piece, Patterns]:
        states, keys = to_states(values, self.scales), fingerprint(values)
        novelty = add_up(self.filter.contributions(values, states))
        rows = Patterns(keys, start + np.arange(len(keys)), np.ones(len(keys), int), states, novelty)
        distinct = rows.distinct()
        piece = Piece(keys, replace(distinct, states=np.asfortranarray(distinct.states)))
        if self.rows <= WHOLE_UP_TO:
            return piece, piece.patterns
        weights = self._sampled(rows)
        novel = piece.patterns.take(_most_novel(piece.patterns))
        chosen = [replace(rows, weights=weights).take(weights > 0), replace(novel, weights=0 * novel.weights)]
        return piece, Patterns.joined(chosen).distinct()

    def _sampled(self, rows: Patterns) -> Ints:
        """Keep one row in w and give it the weight w, by a rule that ignores how the table was split."""
        one_in = np.full(len(rows.keys), self.rows / SAMPLED_ROWS)
        for i, scale in enumerate(self.scales):
            if (rarity := np.append(scale.rows / ROWS_PER_STATE, np.inf)).min() < self.rows / SAMPLED_ROWS:
                np.minimum(one_in, rarity[rows.states[:, i]], out=one_in)
        weights = 2 ** np.log2(np.maximum(one_in, 1)).astype(int)
        lots = fingerprint(rows.first_row[:, None].astype(float))
        return np.where(lots % weights.astype(np.uint64) == 0, weights, 0)

    def sample(self, parts: Iterable[Patterns]) -> Patterns:
        """Join the parts of the sample, holding only a bounded amount at a time."""
        waiting: list[Patterns] = []
        for part in parts:
            waiting.append(part)
            if sum(len(each.keys) for each in waiting[1:]) > WHOLE_UP_TO:
                waiting = [_thinned(waiting)]
        return _thinned(waiting)


def _thinned(parts: Sequence[Patterns]) -> Patterns:
    patterns = Patterns.joined(parts).distinct()
    keep = patterns.weights > 0
    keep[_most_novel(patterns)] = True
    return patterns.take(keep)


def _most_novel(patterns: Patterns) -> Ints:
    return np.argsort(-patterns.novelty, kind="stable")[:MOST_NOVEL]


@dataclass(frozen=True, eq=False)
class Index:
    """The pieces' arrays may be mapped from disk."""

    pieces: Sequence[Piece]
    sample: Patterns

    @classmethod
    def in_memory(cls, reader: Reader, chunks: Iterable[Floats]) -> "Index":
        read, start = [], 0
        for values in chunks:
            read.append(reader(values, start))
            start += len(values)
        return cls([piece for piece, _ in read], reader.sample(part for _, part in read))

    @cached_property
    def starts(self) -> Ints:
        return starts_of([len(piece.row_keys) for piece in self.pieces])

    def __len__(self) -> int:
        return int(self.starts[-1])

    @property
    def is_sampled(self) -> bool:
        return len(self) > WHOLE_UP_TO

    def keys_at(self, rows: Ints) -> Keys:
        keys, homes = np.empty(len(rows), np.uint64), self._homes(rows)
        for home in np.unique(homes):
            keys[homes == home] = self.pieces[home].row_keys[rows[homes == home] - self.starts[home]]
        return keys

    def patterns_at(self, rows: Ints) -> Patterns:
        keys, homes = self.keys_at(rows), self._homes(rows)
        found = [
            patterns.take(locate(keys[homes == home], patterns.keys))
            for home in np.unique(homes)
            for patterns in [self.pieces[home].patterns]
        ]
        return Patterns.joined(found).distinct()

    def _homes(self, rows: Ints) -> Ints:
        return np.searchsorted(self.starts, rows, side="right") - 1

    def rows_with(self, key: np.uint64) -> Ints:
        found = (
            np.flatnonzero(piece.row_keys == key) + start
            for piece, start in zip(self.pieces, self.starts, strict=False)
        )
        return np.concatenate(list(found))

    def per_row(self, of_states: Callable[[Ints], Floats]) -> Floats:
        """Work something out for each pattern, and give it for each row."""
        pieces = self.pieces
        return np.concatenate(
            [of_states(p.patterns.states)[locate(p.row_keys, p.patterns.keys)] for p in pieces]
        )

    def census(self, keys: Keys) -> tuple[Ints, Ints]:
        """For ascending keys: how many rows have each, and the first of them."""
        twins, first = np.zeros(len(keys), int), np.full(len(keys), len(self))
        shift = np.uint64(64 - _SIEVE_BITS)
        sieve = np.zeros(2**_SIEVE_BITS, bool)  # far quicker than searching for every key
        sieve[keys >> shift] = True
        for piece in self.pieces:
            near = np.flatnonzero(sieve.take((piece.patterns.keys >> shift).view(np.int64)))
            places = locate(piece.patterns.keys[near], keys)
            near, places = near[places >= 0], places[places >= 0]
            twins[places] += piece.patterns.weights[near]
            first[places] = np.minimum(first[places], piece.patterns.first_row[near])
        return twins, first

    def best(self, score: Callable[[Ints], Floats], count: int) -> Ints:
        """A row for each of the patterns whose states score highest. Ties go to the lower key."""
        scores, keys, rows = np.zeros(0), np.zeros(0, np.uint64), np.zeros(0, int)
        for piece, found in on_threads(
            lambda piece: (piece, score(piece.patterns.states)), self.pieces, "Ranking"
        ):
            last = -min(count, len(found))
            floor = scores[-1] if len(scores) == count else np.partition(found, last)[last]
            rivals = np.flatnonzero(found >= floor)
            rivals = rivals[np.argsort(-found[rivals], kind="stable")[:count]]
            keys, once = np.unique(np.r_[keys, piece.patterns.keys[rivals]], return_index=True)
            scores, rows = (
                np.r_[scores, found[rivals]][once],
                np.r_[rows, piece.patterns.first_row[rivals]][once],
            )
            top = np.argsort(-scores, kind="stable")[:count]
            scores, keys, rows = scores[top], keys[top], rows[top]
        return rows
