"""Compiled: what an entity's closed blocks say is usual of each sensor, and how far it strays."""

import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.core.features import LEVEL, RELATION, TIME_OF_DAY, TIME_OF_WEEK
from raresift.core.loops import compiled
from raresift.core.loops.order import median, place_of, ranked
from raresift.series.constants import BandRules
from raresift.series.memory import (
    BIAS,
    BLANKS,
    BLOCKS,
    COUNT,
    ERROR,
    MARKS,
    PEAK,
    REPEATS,
    SEEN,
    SHIFT,
    SHIFT_BLOCKS,
    SHIFT_TIME,
    START,
    UNJUDGED,
    Fitted,
    Memory,
)


@compiled()
def first_mark(memory: Memory, block: int) -> int:
    return place_of(memory.mark_time, memory.clock[MARKS], memory.spans[block, START])


@compiled()
def _usual_peak(rules: BandRules, blocks: Floats, count: int, sensor: int, basis: int, room: Floats) -> float:
    """The largest error of the first `count` blocks, but for the worst few."""
    found = 0
    for block in range(count):
        if blocks[block, sensor, PEAK + basis] >= 0:
            room[found], found = blocks[block, sensor, PEAK + basis], found + 1
    if found < 2:
        return np.nan
    worst = max(int(rules.fault_share * found), 1) if found > 2 else 0
    return ranked(room, found, found - 1 - worst) * (1 + rules.caution / found)


@compiled()
def _best_basis(rules: BandRules, blocks: Floats, count: int, sensor: int) -> int:
    """A basis replaces a simpler one if it erred less in the blocks where both were tried."""
    best = LEVEL
    for basis, least in ((TIME_OF_DAY, rules.day_blocks), (TIME_OF_WEEK, rules.week_blocks)):
        own, other, tried = 0.0, 0.0, 0
        for block in range(count):
            record = blocks[block, sensor]
            if record[PEAK + basis] >= 0 and record[PEAK + best] >= 0:
                own += record[ERROR + basis] / record[SEEN + basis]
                other += record[ERROR + best] / record[SEEN + best]
                tried += 1
        if tried >= least and own < other:
            best = basis
    return best


@compiled()
def _invert(matrix: Floats) -> None:
    """Gauss and Jordan's inversion in place. A library's would round by the number of its threads."""
    for i in range(len(matrix)):
        pivot, matrix[i, i] = matrix[i, i], 1.0
        for k in range(len(matrix)):
            matrix[i, k] /= pivot
        for j in range(len(matrix)):
            if j != i:
                factor, matrix[j, i] = matrix[j, i], 0.0
                for k in range(len(matrix)):
                    matrix[j, k] -= factor * matrix[i, k]


@compiled()
def _relate(rules: BandRules, kinds: Ints, memory: Memory, first: int, end: int, fitted: Fitted) -> None:
    """The ridge regression of each sensor on the rest. One inverse gives all of them."""
    sensors, used, spread = len(kinds), 0, fitted.spread
    products, sums, own = np.zeros((sensors, sensors)), np.zeros(sensors), np.zeros(sensors)
    for mark in range(end - 1, first - 1, -((end - first) // rules.related_marks + 1)):
        is_clean = True
        for i in range(sensors):
            is_clean &= not memory.left_out[mark, i]
            error = memory.marks[mark, i] - fitted.level[i]
            own[i] = 0.0 if np.isnan(error) or kinds[i] == UNJUDGED else error
        used += is_clean
        for i in range(sensors * is_clean):
            sums[i] += own[i]
            for j in range(sensors):
                products[i, j] += own[i] * own[j]
    for i in range(sensors):
        fitted.mean[i] = fitted.level[i] + sums[i] / used
        is_enough = used > 2 * sensors
        spread[i] = np.sqrt(max(products[i, i] / used - (sums[i] / used) ** 2, 0.0)) if is_enough else 0.0
    for i in range(sensors):
        for j in range(sensors):
            covariance, scale = products[i, j] / used - sums[i] * sums[j] / used**2, spread[i] * spread[j]
            products[i, j] = 1 + rules.ridge if i == j else covariance / scale if scale > 0 else 0.0
    _invert(products)
    for i in range(sensors):
        is_explained = 1 + rules.ridge - 1 / products[i, i] >= rules.least_explained
        for j in range(sensors):
            fitted.weights[i, j] = 1.0 * is_explained if i == j else -products[i, j] / products[i, i]


@compiled()
def fit(rules: BandRules, kinds: Ints, memory: Memory, fitted: Fitted, room: Floats) -> None:
    blocks, closed = memory.blocks, memory.clock[BLOCKS] - 1
    first, end = first_mark(memory, 0), first_mark(memory, closed)
    recent = end - first_mark(memory, max(closed - rules.level_blocks, 0))
    for sensor in range(len(kinds)):
        found, low, high = 0, np.inf, -np.inf
        for mark in range(end - 1, first - 1, -1):
            value = memory.marks[mark, sensor]
            if not (memory.left_out[mark, sensor] or np.isnan(value)):
                low, high = min(low, value), max(high, value)
                if found < recent:
                    room[found], found = value, found + 1
        fitted.level[sensor] = median(room, found)
        fitted.basis[sensor] = basis = _best_basis(rules, blocks, closed, sensor)
        extent, least = high - low if found and kinds[sensor] != UNJUDGED else np.nan, 0.0
        for block in range(closed):
            if kinds[sensor] == COUNT and blocks[block, sensor, PEAK] > 0:
                least = 1.0
        for bands, own, share in (
            (fitted.band, basis, rules.range_share),
            (fitted.related_band, RELATION, rules.related_range_share),
        ):
            peak = _usual_peak(rules, blocks, closed, sensor, own, room)
            bands[sensor] = rules.margin * (peak + np.maximum(share * extent, least))
        for limits, run in ((fitted.stuck_after, REPEATS), (fitted.blank_after, BLANKS)):
            for block in range(closed):
                room[block] = blocks[block, sensor, run]
            longest = max(rules.stuck_rows, rules.stuck_factor * median(room, closed))
            limits[sensor] = np.inf if np.isnan(fitted.band[sensor]) and found else longest
    if len(fitted.weights):
        _relate(rules, kinds, memory, first, end, fitted)


@compiled()
def _move_past(memory: Memory, sensor: int, shift: float, before: int, after: int, block: int) -> None:
    """Shift the marks `before` a change. Those until `after` it, and errors from `block` on, tell nothing."""
    for mark in range(memory.clock[MARKS]):
        if mark < before:
            memory.marks[mark, sensor] += shift
        else:
            memory.left_out[mark, sensor] = mark < after
    for later in range(block, memory.clock[BLOCKS] - 1):
        for basis in range(RELATION + 1):
            memory.blocks[later, sensor, PEAK + basis] = -1


@compiled()
def follow_shifts(rules: BandRules, memory: Memory, room: Floats) -> None:
    """Move a sensor's past to its new level. Its band would else span both, and hide the next fault."""
    blocks, closed = memory.blocks, memory.clock[BLOCKS] - 1
    since = closed - rules.shift_blocks
    for sensor in range(len(memory.sensors) * (since >= rules.shift_blocks)):
        own = memory.sensors[sensor]
        if own[SHIFT_BLOCKS]:
            own[SHIFT_BLOCKS] -= 1
            bias = blocks[closed - 1, sensor, BIAS] / blocks[closed - 1, sensor, SEEN]
            if (
                own[SHIFT] and bias / own[SHIFT] < -0.5
            ):  # it is back at the old level, as after a holiday or an outage
                before = place_of(memory.mark_time, memory.clock[MARKS], int(own[SHIFT_TIME]))
                _move_past(memory, sensor, -own[SHIFT], before, memory.clock[MARKS], closed - 1)
                own[SHIFT] = 0
            continue
        basis = _best_basis(rules, blocks, since - 1, sensor)
        usual, is_lasting = _usual_peak(rules, blocks, since - 1, sensor, basis, room), True
        for block in range(since, closed):
            room[block - since] = bias = blocks[block, sensor, BIAS] / blocks[block, sensor, SEEN]
            is_lasting &= np.sign(blocks[since, sensor, BIAS]) * bias > usual
        if is_lasting:  # it began in the block `since` or in the one before
            own[SHIFT], own[SHIFT_BLOCKS] = median(room, rules.shift_blocks), rules.former_blocks
            own[SHIFT_TIME] = memory.spans[since - 1, START]
            _move_past(
                memory,
                sensor,
                own[SHIFT],
                first_mark(memory, since - 1),
                first_mark(memory, since + 1),
                since - 1,
            )
