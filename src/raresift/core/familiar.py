"""Which values of a table's detectors are familiar from its first rows. Any other is news."""

from collections.abc import Sequence

import numpy as np

from raresift.core import constants
from raresift.core.arrays import Floats, Mask
from raresift.core.states import Tally


def margins(tallies: Sequence[Tally], are_counts: Mask, rows: int) -> Floats:
    """By [detector, (below, above)]: how far beyond its range a value is still familiar.

    A tail that is spread out will be overstepped by chance, so its margin is the span of its last few rows.
    Many detectors, or few rows, make chance likelier and the margins wider.
    """
    found = np.full((len(tallies), 2), np.inf)
    caution = max(1, np.log(2 * len(tallies) / (rows * constants.CHANCE_SHARE)) / np.log(constants.TAIL_ROWS))
    for i, tally in enumerate(tallies):
        if len(values := tally.values):
            inner = (np.searchsorted(np.cumsum(tally.rows[::way]), constants.TAIL_ROWS) for way in (1, -1))
            low, high = (min(int(place), len(values) - 1) for place in inner)
            spans = np.array([values[low] - values[0], values[-1] - values[-1 - high]])
            least = constants.LEAST_MARGIN_OF_COUNTS if are_counts[i] else constants.LEAST_MARGIN
            found[i] = np.maximum(caution * spans, least * (values[-1] - values[0]) + 1e-9 * abs(values[0]))
    found[~_settled(tallies, rows)] = np.inf
    return found


def _settled(tallies: Sequence[Tally], rows: int) -> Mask:
    """A new category is no news where they keep turning up, which shows in those that occurred just once.

    Detectors that never moved are judged together, by the others that moved just once.
    """
    once = np.array([(tally.rows == 1).sum() for tally in tallies])
    distinct = np.array([len(tally.values) for tally in tallies])
    categorical = np.array([tally.categorical for tally in tallies])
    constant = ~categorical & (distinct == 1)
    moved_once = once[~categorical & (distinct == 2)].sum() if constant.any() else 0
    # The last group is that of the constants.
    counts = np.append(once * categorical, moved_once)
    order = np.argsort(counts, kind="stable")
    settled = np.empty(len(counts), bool)
    settled[order] = np.cumsum(counts[order]) <= max(2, constants.CHANCE_SHARE * rows)
    return np.where(constant, settled[-1], settled[:-1])
