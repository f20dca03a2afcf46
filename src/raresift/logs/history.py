"""What is usual in a log: the occasions of each term, and of each value in each family of values.

An occasion is a clock hour. A family is a place where something new can turn up, such as one field of one
kind. By Good and Turing, its chance of a new value is its values seen just once over all its occasions.
"""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raresift.core.arrays import Floats, Ints, Keys, as_bytes
from raresift.core.time.series import DAY, HOUR, NEVER
from raresift.logs import constants
from raresift.logs.keys import KeyIndex, mixed

Records = NDArray[Any]
_SEEN = [("key", "<u8"), ("last", "<i8"), ("hours", "<u4")]
PAIRS = np.dtype([*_SEEN, ("first", "<i8")])
# Terms of the very same rows have the same `signature`.
TERMS = np.dtype([*PAIRS.descr, *((name, "<u4") for name in ("windows", "rows", "entities", "signature"))])
FAMILIES = np.dtype(
    [
        *_SEEN,
        *[("occasions", "<i4"), ("once", "<i4"), ("sightings", "<u4"), ("alerts", "<f8")],
        *[("odds", "<f4"), ("earlier", "<u4"), ("usual", "<f4")],  # as they were before its last window
    ]
)
EVERY_ROW = mixed(0)  # the key of a term that all rows have


class Family(IntEnum):
    KINDS = 0
    KINDS_OF_ENTITY = 1
    ENTITIES_OF_KIND = 2
    SIZES_OF_KIND = 3  # its alerts in a row, by powers of ten
    SIZES_ON_ENTITY = 4
    VALUES_OF_KIND = 5  # of one field
    VALUES_ON_ENTITY = 6
    ADDRESSES_ON_ENTITY = 7  # in any field. It only counts an address's entities


@dataclass(frozen=True, eq=False)
class History:
    terms: Records = field(default_factory=lambda: np.zeros(0, TERMS))
    pairs: Records = field(default_factory=lambda: np.zeros(0, PAIRS))  # of a family and a value
    families: Records = field(default_factory=lambda: np.zeros(0, FAMILIES))
    peak_hours: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # ascending
    peaks: Floats = field(default_factory=lambda: np.zeros(0))  # the largest surprise of a row in each
    last_day: int = NEVER

    @cached_property
    def index(self) -> KeyIndex:
        return KeyIndex(self.terms["key"])

    def of_terms(self, keys: Keys) -> Records:
        """All zero for one that is unknown."""
        return _at(self.terms, self.index.find(keys))

    def of_pairs(self, keys: Keys) -> Records:
        return _at(self.pairs, self._pair_index.find(keys))

    def of_families(self, keys: Keys) -> Records:
        return _at(self.families, self._family_index.find(keys))

    @cached_property
    def _family_index(self) -> KeyIndex:
        return KeyIndex(self.families["key"])

    @cached_property
    def _pair_index(self) -> KeyIndex:
        return KeyIndex(self.pairs["key"])

    @property
    def whole(self) -> Any:
        """The record of all rows."""
        return self.of_terms(EVERY_ROW)[0]

    def days(self, time: Ints, sightings: int) -> list[slice]:
        """Runs of rows between which the history may have to forget. It does so only when a day begins."""
        tables = self.terms, self.pairs, self.families
        fits = max(map(len, tables)) + sightings <= constants.MOST_SEEN_ONCE
        cuts = [] if fits else (np.flatnonzero(np.diff(time // DAY)) + 1).tolist()
        return [slice(*ends) for ends in pairwise([0, *cuts, len(time)])]

    def tables_on(self, time: int) -> tuple[Records, Records, Records]:
        terms, pairs, families = self.terms, self.pairs, self.families
        if time // DAY > self.last_day:
            return _bounded(terms), _bounded(pairs), _bounded(families)
        return terms, pairs, families


def grown(records: Records, keys: Keys) -> tuple[Records, Ints]:
    """A copy with a blank record for each new key, and each key's place."""
    index = KeyIndex(records["key"])
    places = index.add(keys)
    wider = np.zeros(len(index), records.dtype)
    as_bytes(wider)[: len(records)] = as_bytes(records)
    wider["key"][len(records) :] = index.keys[len(records) :]
    return wider, places


def bars(history: History, time: Ints, surprise: Floats) -> tuple[Floats, Ints, Floats]:
    """For rows in order of time, the surprise that the days before reached once a day; and the new peaks."""
    hours, places = np.unique(np.r_[history.peak_hours, time // HOUR], return_inverse=True)
    peaks, found = np.zeros(len(hours)), np.zeros(len(time))
    np.maximum.at(peaks, places, np.r_[history.peaks, surprise])
    days, firsts = np.unique(time // DAY, return_index=True)
    for day, rows in zip(days.tolist(), pairwise([*firsts, len(time)]), strict=True):
        first, end = np.searchsorted(hours, [24 * (day - constants.DAYS_OF_PEAKS), 24 * day])
        if first < end and (rank := max((24 * day - hours[first]) // 24, 1)) < end - first:
            found[slice(*rows)] = np.sort(peaks[first:end])[-1 - rank]
    kept = hours >= 24 * (days[-1] - constants.DAYS_OF_PEAKS)
    return found, hours[kept], peaks[kept]


def _at(records: Records, places: Ints) -> Records:
    found = np.zeros(len(places), records.dtype)
    found[places >= 0] = records[places[places >= 0]]
    return found


def _bounded(records: Records) -> Records:
    """What was seen in just one hour goes first, so that session keys cannot push out what is rare."""
    for is_rival, most in ((records["hours"] <= 1, constants.MOST_SEEN_ONCE), (True, constants.MOST_RECORDS)):
        rivals = np.flatnonzero(np.broadcast_to(is_rival, len(records)))
        if len(rivals) > most:
            last, is_kept = records["last"][rivals], np.ones(len(records), bool)
            border = np.partition(last, -most)[-most]
            tied = rivals[last == border]
            is_kept[rivals[last <= border]] = False
            is_kept[tied[np.argsort(~records["key"][tied])][: most - (last > border).sum()]] = True
            records = records.compress(is_kept)
    return records
