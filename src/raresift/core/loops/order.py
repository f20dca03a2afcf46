"""Ranks and places, for use inside other loops. NumPy's own take many seconds to compile."""

import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.core.loops import compiled


@compiled()
def ranked(values: Floats, count: int, rank: int) -> float:
    """Hoare's selection among the first `count` values, which it reorders."""
    low, high = 0, count - 1
    while low < high:
        pivot, i, j = values[rank], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while values[j] > pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = (i if j < rank else low), (j if rank < i else high)
    return float(values[rank])


@compiled()
def median(values: Floats, count: int) -> float:
    if count == 0:
        return np.nan
    upper = ranked(values, count, count // 2)
    return upper if count % 2 else (upper + ranked(values, count // 2, count // 2 - 1)) / 2


@compiled()
def place_of(times: Ints, count: int, time: int) -> int:
    """How many of the first `count` ascending times lie before `time`."""
    low = 0
    while low < count:
        middle = (low + count) // 2
        low, count = (middle + 1, count) if times[middle] < time else (low, middle)
    return low
