"""The 64-bit keys by which a log's terms are known, and finding them in a table."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresift.core.arrays import Ints, Keys


def mixed(*parts: NDArray[Any] | int) -> Keys:
    """One key from several whole numbers, by the last step of SplitMix64."""
    key: Any = np.zeros(1, np.uint64)
    for part in parts:
        key = np.add(key, np.asarray(part), dtype=np.uint64, casting="unsafe")
        key += 0x9E3779B97F4A7C15
        key *= 0xBF58476D1CE4E5B9
        key ^= key >> 31
        key *= 0x94D049BB133111EB
    return np.asarray(key)


def text_keys(texts: pl.Series | Iterable[str]) -> Keys:
    from raresift.logs.loops import hash_texts

    lengths: Ints | list[int]
    if isinstance(texts, pl.Series):
        data, lengths = (
            texts.str.join("").cast(pl.Binary).item(),
            texts.str.len_bytes().fill_null(0).to_numpy(),
        )
    else:  # a few names, for which Polars is slower
        encoded = [text.encode() for text in texts]
        data, lengths = b"".join(encoded), [len(text) for text in encoded]
    return hash_texts(np.frombuffer(data, np.uint8), np.cumsum(lengths, dtype=np.int64))


class KeyIndex:
    """Distinct keys, numbered in the order in which they came."""

    def __init__(self, keys: Keys) -> None:
        self._count = 0
        self._rebuild(keys)

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> Keys:
        return self._known[: self._count]

    def find(self, keys: Keys) -> Ints:
        """Each one's number, or -1."""
        return self._place(keys, adds=False)

    def add(self, keys: Keys) -> Ints:
        """Each one's number. A new key gets the next."""
        found = [self._place(keys, adds=True)]
        while (done := sum(map(len, found))) < len(keys):
            self._rebuild(self.keys)
            found.append(self._place(keys[done:], adds=True))
        return np.concatenate(found)

    def _rebuild(self, keys: Keys) -> None:
        size = 1 << (3 * len(keys) + 1024).bit_length()
        self._index, self._known, self._count = np.full(size, -1, np.int32), np.empty(size // 2, np.uint64), 0
        self._place(keys, adds=True)

    def _place(self, keys: Keys, adds: bool) -> Ints:
        from raresift.logs.loops import place_keys

        own = np.require(keys, np.uint64, ["C", "W", "A"])
        places, self._count = place_keys(self._index, self._known, self._count, own, adds)
        return places
