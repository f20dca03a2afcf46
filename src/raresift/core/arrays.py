"""Array types, and small helpers on arrays."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Keys = NDArray[np.uint64]

CELLS_PER_CHUNK = 8_000_000


def chunks(rows: int, width: int, cells: int = CELLS_PER_CHUNK) -> list[slice]:
    """Slices of rows that each hold a bounded number of cells. No rows give one empty slice."""
    step = max(1, cells // max(width, 1))
    return [slice(start, min(start + step, rows)) for start in range(0, max(rows, 1), step)]


def strided(values: NDArray[Any]) -> tuple[NDArray[Any], int, int]:
    """A table as flat memory, with the steps down a column and across a row, of which one is 1.

    One compiled loop then serves every order and slice of a number type, with no copy.
    """
    if values.dtype == bool:
        values = values.view(np.uint8)
    elif values.dtype.char not in "bBhHiIlLqQfd" or not values.dtype.isnative:
        values = values.astype(float)
    item = values.itemsize
    if (
        not values.flags.aligned
        or item not in values.strides
        or any(s < 0 or s % item for s in values.strides)
    ):
        values = values.copy()
    (rows, columns), (down, across) = values.shape, (stride // item for stride in values.strides)
    span = (rows - 1) * down + (columns - 1) * across + 1 if values.size else 0
    return as_strided(values, (span,), (item,), writeable=False), down, across


def by_detector(states: Ints, sizes: Ints) -> Ints:
    """States as the compiled loops take them, by [detector, row]. They index tables there unchecked."""
    turned = np.require(states.T, np.int8, ["C", "W"])
    if len(turned) != len(sizes) or (turned.max(axis=1, initial=-1) >= sizes).any():
        raise ValueError("The states do not fit the detectors.")
    return turned


def starts_of(sizes: ArrayLike) -> Ints:
    """Where each of several runs begins when they lie end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def locate(keys: NDArray[Any], ordered: NDArray[Any]) -> Ints:
    """Where each key stands in an ascending array, or -1."""
    if not len(ordered):
        return np.full(len(keys), -1)
    places = np.minimum(np.searchsorted(ordered, keys), len(ordered) - 1)
    return np.where(ordered[places] == keys, places, -1)


def log_sum_exp(logs: Floats) -> Floats:
    """Of finite numbers, along the last axis. SciPy's is several times slower, to import too."""
    # NumPy is slow along a short last axis, and its order of adding depends on the shape.
    terms = np.array(np.moveaxis(logs, -1, 0), order="C")
    top = terms.max(axis=0)
    terms -= top
    total: Floats = np.log(reduce(np.add, np.exp(terms, out=terms))) + top
    return total


def softmax(logs: Floats) -> Floats:
    return np.exp(logs - log_sum_exp(logs)[..., None])


def as_bytes(records: NDArray[Any]) -> NDArray[Any]:
    """A view in which each record is copied whole. NumPy otherwise goes field by field, which is slow."""
    return records.view((np.void, records.itemsize))
