"""The distinct patterns of a table, and what people have said of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from raresift.core.arrays import Floats, Ints, Keys, Mask, fingerprint
from raresift.core.novelty import Filter, add_up
from raresift.core.states import Scale, to_states
from raresift.core.time.series import Places

UNDECIDED = -1  # as a class: untagged, unsure, or tagged both ways


@dataclass(frozen=True, eq=False)
class Pool:
    """Patterns in the order of their keys. That is a fixed shuffle, whatever order the rows came in."""

    keys: Keys
    twins: Ints  # rows per pattern
    states: Ints
    novelty: Floats
    first_row: Ints
    of_row: Ints  # each row's pattern
    places: Places | None  # of the rows, if they are series

    @classmethod
    def gather(
        cls, chunks: Iterable[Floats], scales: Sequence[Scale], sieve: Filter, places: Places | None = None
    ) -> "Pool":
        parts = []
        for values in chunks:
            states = to_states(values, scales)
            parts.append((fingerprint(values), states, add_up(sieve.contributions(values, states))))
        row_keys, states, novelty = (np.concatenate(part) for part in zip(*parts, strict=True))
        keys, first, of_row, twins = np.unique(
            row_keys, return_index=True, return_inverse=True, return_counts=True
        )
        if places:  # the earliest twin stands for its pattern, whatever order the rows came in
            first = np.asarray(places.order[np.unique(row_keys[places.order], return_index=True)[1]])
        return cls(keys, twins, np.asfortranarray(states[first]), novelty[first], first, of_row, places)

    def __len__(self) -> int:
        return len(self.keys)


@dataclass(frozen=True, eq=False)
class Votes:
    """Tags gathered by pattern."""

    patterns: Ints  # ascending
    tags: Ints  # [pattern, class]: tagged rows
    unsure: Ints  # rows that were read and left without a class

    @classmethod
    def of(cls, patterns: Ints, y: Ints, classes: int) -> "Votes":
        distinct, places = np.unique(patterns, return_inverse=True)
        table = np.zeros((len(distinct), classes + 1), int)
        np.add.at(table, (places, y), 1)  # UNDECIDED lands in the last column
        return cls(distinct, table[:, :-1], table[:, -1])

    def without(self, left_out: Mask) -> "Votes":
        return Votes(self.patterns[~left_out], self.tags[~left_out], self.unsure[~left_out])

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
