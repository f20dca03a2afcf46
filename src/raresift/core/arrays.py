"""Array types, and the fingerprint that tells twins apart."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Keys = NDArray[np.uint64]

CELLS_PER_CHUNK = 8_000_000


def chunks(rows: int, width: int, cells: int = CELLS_PER_CHUNK) -> Iterator[slice]:
    """Slices of rows that each hold a bounded number of cells. No rows give one empty slice."""
    step = max(1, cells // max(width, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, max(rows, 1), step))


def fingerprint(values: Floats) -> Keys:
    """A 64-bit key per row, equal for twins. Saved models hold these keys, so the mixing is fixed."""
    keys = np.zeros(len(values), np.uint64)
    for column in values.T:
        # One bit pattern for every NaN, and one for 0.0 and -0.0.
        keys ^= np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64)
        keys += np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            keys ^= keys >> np.uint64(shift)
            keys *= np.uint64(factor)
        keys ^= keys >> np.uint64(31)
    return keys


def locate(keys: NDArray[Any], ordered: NDArray[Any]) -> Ints:
    """Where each key stands in an ascending array, or -1."""
    if not len(ordered):
        return np.full(len(keys), -1)
    places = np.minimum(np.searchsorted(ordered, keys), len(ordered) - 1)
    return np.where(ordered[places] == keys, places, -1)


def log_sum_exp(logs: Floats, axis: int = -1) -> Floats:
    """Add finite numbers that are held as logarithms. SciPy's is several times slower, to import too."""
    top = logs.max(axis=axis, keepdims=True)
    total: Floats = np.log(np.exp(logs - top).sum(axis=axis)) + top.squeeze(axis)
    return total


def softmax(logs: Floats) -> Floats:
    return np.exp(logs - log_sum_exp(logs)[..., None])
