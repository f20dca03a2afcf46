"""Compiled: the change features that the network reads. They are on one scale for every entity."""

import math

import numpy as np

from raresift.core.arrays import Floats, Ints, Mask
from raresift.core.features import (
    AGAINST_USUAL,
    BAND,
    EXPECTED,
    FURTHEST,
    READING,
    SINCE_LAST,
    SINCE_YESTERDAY,
)
from raresift.core.loops import compiled

TRAILING_HALF_LIFE = 3.0  # rows
WORTH_NAMING = 0.5  # of the largest share of a summary
# A guarded track takes a value in as if it lay at most so many standard deviations out, once it has the rows.
GUARD_DEVIATIONS, GUARD_FROM_ROWS = 3.0, 30

# Tracks of (rows, mean, squared deviations, latest). The first follows a sensor's errors, though its latest
# is the reading. The others follow the trailing mean behind each summary.
ROWS, MEAN, SQUARES, LATEST = range(4)


@compiled(inline="always")
def _z_score(track: Floats, value: float, guarded: bool) -> float:
    """Of a value against the track, which then takes it in.

    The value's own deviation is part of the variance. That needs no scale from outside the entity, and
    scores a first firing after n silent rows as the root of n + 1.
    """
    rows, deviation = track[ROWS], value - track[MEAN]
    spread = math.sqrt((track[SQUARES] + deviation * deviation) / (rows + 1))
    taken = deviation
    if guarded and rows >= GUARD_FROM_ROWS and track[SQUARES] > 0:
        most = GUARD_DEVIATIONS * math.sqrt(track[SQUARES] / rows)
        taken = min(max(deviation, -most), most)
    track[ROWS] += 1
    track[MEAN] += taken / (rows + 1)
    track[SQUARES] += taken * taken * rows / (rows + 1)
    return float(deviation / spread) if rows and 0 < spread < np.inf else 0.0


@compiled()
def add_changes(
    entity: Ints,
    after_gap: Mask,
    summed: Mask,
    guarded: Mask,
    largest_size: float,
    tracks: Floats,
    cells: Floats,
    summaries: Floats,
    behind: Floats,
) -> None:
    """For rows by entity and time, whose `cells` have their readings and bands."""
    pace, largest_two = 1 - 0.5 ** (1 / TRAILING_HALF_LIFE), np.zeros(behind.shape[1:])
    for row in range(len(cells)):
        largest_two[:] = 0
        for column in range(cells.shape[1]):
            cell, own = cells[row, column], tracks[entity[row], column]
            value, has_past = np.float64(cell[READING]), own[0, ROWS] > 0
            if np.isnan(value):
                continue
            jump = 0.0 if not has_past else np.nan if after_gap[row] else value - own[0, LATEST]
            if np.isnan(cell[EXPECTED]):
                cell[EXPECTED] = own[0, LATEST] if has_past else value
            error, own[0, LATEST] = value - cell[EXPECTED], value
            cell[AGAINST_USUAL] = _z_score(own[0], error, guarded[column])
            cell[SINCE_LAST] = 0.0 if np.isnan(jump) else jump
            drift = np.float64(cell[SINCE_YESTERDAY])
            cell[SINCE_YESTERDAY] = 0.0 if np.isnan(drift) else drift
            size = min(abs(error) / cell[BAND], largest_size) if error or np.isnan(cell[BAND]) else 0.0
            for summary, signal in enumerate((error, abs(jump), drift, size)):
                if np.isnan(signal) or not summed[column]:
                    continue
                so_far = 0.0 if np.isnan(summaries[row, summary]) else summaries[row, summary]
                if summary == FURTHEST:
                    share, summaries[row, summary] = signal, max(so_far, signal)
                else:
                    track = own[1 + summary]
                    track[LATEST] += (pace if track[ROWS] else 1) * (signal - track[LATEST])
                    share = _z_score(track, track[LATEST], guarded[column]) ** 2
                    if has_past:  # or a first row would be the calmest there is, and so unusual
                        summaries[row, summary] = so_far + share
                if share > largest_two[summary, 0]:
                    largest_two[summary, 1], largest_two[summary, 0] = largest_two[summary, 0], share
                    behind[row, summary, 1], behind[row, summary, 0] = behind[row, summary, 0], column
                elif share > largest_two[summary, 1]:
                    largest_two[summary, 1], behind[row, summary, 1] = share, column
        for summary in range(len(largest_two)):
            if largest_two[summary, 1] < WORTH_NAMING * largest_two[summary, 0]:
                behind[row, summary, 1] = -1
