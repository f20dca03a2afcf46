"""Tallies of bounded size, for tables of any length."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from raresift.core.states import Tally

MOST_VALUES, MOST_VALUES_IN_ALL = 20_000, 2_000_000
FRACTION_BITS = 52


@dataclass(frozen=True, eq=False)
class Sketch(Tally):
    dropped: int = 0  # the last bits that every value has lost


def bounded(tally: Tally, detectors: int = 1) -> Tally:
    """Drop as few of the values' last bits as leave few enough distinct ones for so many detectors."""
    most = min(MOST_VALUES, max(MOST_VALUES_IN_ALL // detectors, MOST_VALUES // 10))
    if len(tally.values) <= most:
        return tally
    bits = tally.values.view(np.uint64)
    # Neighbours stay apart until the highest bit in which they differ is dropped.
    differing = np.partition(bits[1:] ^ bits[:-1], -most)[-most]
    return _truncated(tally, min(int(differing).bit_length(), FRACTION_BITS))


def merged(tallies: Iterable[Tally], detectors: int = 1) -> Tally:
    """The same as bounding one tally of all the rows, however they were split."""
    each = (bounded(tally, detectors) for tally in tallies)
    return reduce(lambda first, second: bounded(_joined(first, second), detectors), each)


def _joined(first: Tally, second: Tally) -> Tally:
    dropped = max(tally.dropped if isinstance(tally, Sketch) else 0 for tally in (first, second))
    return _truncated(first + second, dropped)


def _truncated(tally: Tally, dropped: int) -> Sketch:
    values = (tally.values.view(np.uint64) >> np.uint64(dropped) << np.uint64(dropped)).view(float) + 0.0
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]][: len(values)])
    return Sketch(values[starts], np.add.reduceat(tally.rows, starts), tally.categorical, dropped)
