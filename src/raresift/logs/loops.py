"""The compiled loops over a log's terms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from raresift.core.arrays import Floats, Ints, Keys
from raresift.core.loops import compiled
from raresift.core.time.series import HOUR

Records = NDArray[Any]


@compiled()
def hash_texts(data: NDArray[np.uint8], ends: Ints) -> Keys:
    """FNV-1a. Saved models hold these keys, so no library's own hash will do."""
    keys, start = np.empty(len(ends), np.uint64), 0
    for i, end in enumerate(ends):
        key = np.uint64(0xCBF29CE484222325)
        for at in range(start, end):
            key = (key ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
        keys[i], start = key, end
    return keys


@compiled()
def place_keys(index: Ints, known: Keys, count: int, keys: Keys, adds: bool) -> tuple[Ints, int]:
    """Each key's place among the first `count` of `known`, or -1. If it `adds`, new keys are put after them.

    `index` is a hash table of those places. It stops early once that is half full, and gives the new count.
    """
    places, mask = np.empty(len(keys), np.int32), len(index) - 1
    for i, key in enumerate(keys):
        at = np.int64(key >> np.uint64(24)) & mask
        while index[at] >= 0 and known[index[at]] != key:
            at = (at + 1) & mask
        if adds and index[at] < 0:
            if 2 * count >= len(index):
                return places[:i], count
            index[at], known[count] = count, key
            count += 1
        places[i] = index[at]
    return places, count


@compiled()
def distinct_in_rows(starts: Ints, keys: Keys, ranks: Ints) -> Ints:
    """The places of each row's distinct keys, ascending. Of equal ones, that of the lowest rank stays."""
    kept, count = np.empty(len(keys), np.int64), 0
    for row in range(len(starts) - 1):
        first = count
        for at in starts[row] + np.argsort(keys[starts[row] : starts[row + 1]]):
            if count == first or keys[kept[count - 1]] != keys[at]:
                kept[count] = at
                count += 1
            elif ranks[at] < ranks[kept[count - 1]]:
                kept[count - 1] = at
    return kept[:count]


@compiled()
def count_terms(terms: Records, places: Ints, rows: Ints, time: Ints, marks: Keys) -> None:
    """Take in the distinct terms of rows that are in order of time. `marks` tell the rows apart."""
    for place, row in zip(places, rows):  # noqa: B905
        term, now = terms[place], time[row]
        if term.rows == 0:
            term.first = now
        term.hours += term.rows == 0 or term.last // HOUR != now // HOUR
        term.windows += term.rows == 0 or term.last != now
        term.rows += 1
        term.signature += np.uint32(marks[row] >> np.uint64(32))
        term.last = now


@compiled()
def count_pairs(
    families: Records, pairs: Records, family_at: Ints, pair_at: Ints, time: Ints, alerts: Floats
) -> Floats:
    """Take in values of families, in order of time. Gives for each what was known before its window:

    the family's odds against a new value; the earlier hours of the value, or -1 at its very first sighting;
    and the family's sightings, and their mean number of alerts.
    """
    known = np.empty((4, len(time)), np.float32)
    for i, now in enumerate(time):
        family, pair = families[family_at[i]], pairs[pair_at[i]]
        if family.hours == 0 or family.last != now:
            family.hours += family.hours == 0 or family.last // HOUR != now // HOUR
            family.last = now
            family.odds = (family.occasions + 1) / (family.once + 1)
            family.earlier, family.usual = family.sightings, family.alerts / max(family.sightings, 1)
        family.sightings += 1
        family.alerts += alerts[i]
        is_first = pair.hours == 0
        if is_first or pair.last // HOUR != now // HOUR:
            pair.hours += 1
            family.occasions += 1
            family.once = max(family.once + (pair.hours == 1) - (pair.hours == 2), 0)
        if is_first:
            pair.first = now
        pair.last = now
        known[0, i], known[1, i] = family.odds, -1 if is_first else pair.hours - 1
        known[2, i], known[3, i] = family.earlier, family.usual
    return known
