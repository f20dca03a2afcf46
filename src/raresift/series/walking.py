"""Compiled: the walk along one entity's rows, which gives each reading its expected value and its band."""

import numpy as np

from raresift.core.arrays import Floats, Ints, Mask
from raresift.core.features import (
    BAND,
    BASIS,
    BLANK,
    EXPECTED,
    LEVEL,
    READING,
    RELATION,
    SINCE_YESTERDAY,
    STUCK,
    TIME_OF_DAY,
    TIME_OF_WEEK,
)
from raresift.core.loops import compiled
from raresift.core.loops.order import median, place_of
from raresift.core.time.series import DAY, HOUR
from raresift.series.constants import BandRules
from raresift.series.fitting import first_mark, fit, follow_shifts
from raresift.series.memory import (
    BIAS,
    BLANKS,
    BLOCKS,
    COUNTER,
    ERROR,
    FIRST,
    LAST,
    LATEST,
    MARKS,
    MEASURE,
    MISSED,
    OF_A_BLOCK,
    PEAK,
    REPEATED,
    REPEATS,
    ROWS,
    SEEN,
    SHIFT,
    SHIFT_BLOCKS,
    SIZE,
    START,
    TOTAL,
    TOTAL_TIME,
    UNJUDGED,
    Fitted,
    Memory,
)

# Rows of the expected values, after the three bases. A HABIT is the time of week with flagged readings too.
YESTERDAY, HABIT = RELATION, RELATION + 1
LOOKS_BACK = ((TIME_OF_DAY, DAY, 7), (TIME_OF_WEEK, 7 * DAY, 4), (YESTERDAY, DAY, 1), (HABIT, 7 * DAY, 4))
LARGEST = 1e30  # readings are kept in single precision, and their errors are summed


@compiled()
def _halved(length: int, age: int, most: int) -> int:
    """The shortest half, quarter and so on of `length` of which `age` holds at most so many."""
    while length > 1 and length // 2 * most > age:
        length //= 2
    return length


@compiled()
def _open_block(rules: BandRules, memory: Memory, time: int, length: int) -> None:
    """The oldest block is forgotten, and those that now lie within one `length` are joined."""
    spans, blocks, kept = memory.spans, memory.blocks, 0
    for block in range(max(memory.clock[BLOCKS] - rules.blocks, 0), memory.clock[BLOCKS]):
        joins = kept > 0 and spans[block, START] // length == spans[kept - 1, START] // length
        kept += not joins
        spans[kept - 1, START] = spans[kept - 1 if joins else block, START]
        for sensor in range(blocks.shape[1]):
            for place in range(OF_A_BLOCK):
                own, other = blocks[block, sensor, place], blocks[kept - 1, sensor, place]
                joined = max(own, other) if place < ERROR else own + other
                blocks[kept - 1, sensor, place] = joined if joins else own
    memory.clock[BLOCKS], spans[kept, START], spans[kept, SIZE] = kept + 1, time, 0
    for sensor in range(blocks.shape[1]):
        for place in range(OF_A_BLOCK):
            blocks[kept, sensor, place] = -1 if place < REPEATS else 0


@compiled()
def _same_time(
    rules: BandRules, memory: Memory, period: int, turns: int, takes_all: bool, found: Floats, room: Floats
) -> None:
    """Each sensor's median at the time of the latest mark, over the last `turns` periods."""
    times, picked, count = memory.mark_time, room[turns:], 0
    first, end = first_mark(memory, 0), first_mark(memory, memory.clock[BLOCKS] - 1)
    for turn in range(1, turns + 1):
        then = times[memory.clock[MARKS] - 1] - turn * period
        mark = max(place_of(times, end, then), first)
        if mark == end or (mark > first and then - times[mark - 1] < times[mark] - then):
            mark -= 1
        if mark >= first and abs(times[mark] - then) <= rules.mark_reach:
            picked[count], count = mark, count + 1
    for sensor in range(len(found)):
        seen = 0
        for turn in range(count):
            mark = int(picked[turn])
            if not (
                (memory.left_out[mark, sensor] and not takes_all) or np.isnan(memory.marks[mark, sensor])
            ):
                room[seen], seen = memory.marks[mark, sensor], seen + 1
        found[sensor] = median(room, seen)


@compiled()
def _mean_before(memory: Memory, sensor: int, time: int) -> float:
    """It stands for the level until a block has closed."""
    total, count = 0.0, 0
    for mark in range(place_of(memory.mark_time, memory.clock[MARKS], time)):
        if not np.isnan(memory.marks[mark, sensor]):
            total, count = total + memory.marks[mark, sensor], count + 1
    return total / count if count else np.nan


@compiled(inline="always")
def _counted(rules: BandRules, memory: Memory, error: float, band: float) -> float:
    is_young = memory.clock[LAST] - memory.clock[FIRST] < rules.warm_days * DAY
    return (
        min(error, (rules.young_most_counted if is_young else rules.most_counted) * band)
        if band > 0
        else error
    )


@compiled()
def _judge_alone(
    rules: BandRules,
    kinds: Ints,
    memory: Memory,
    fitted: Fitted,
    expected: Floats,
    values: Floats,
    aside: Mask,
    time: int,
    is_warm: bool,
    cells: Floats,
) -> bool:
    """Judge each reading of a row by its own past, and say whether all lie in their bands."""
    sensors, block, is_calm = memory.sensors, memory.blocks[memory.clock[BLOCKS] - 1], True
    for i in range(len(kinds)):
        value = values[i]
        if kinds[i] == COUNTER and not np.isnan(value):  # over a reset, the rate is unknown
            rise, waited = value - sensors[i, TOTAL], time - sensors[i, TOTAL_TIME]
            sensors[i, TOTAL], sensors[i, TOTAL_TIME] = value, time
            value = rise * HOUR / waited if rise >= 0 and waited > 0 else np.nan
        if aside[i]:  # it is not missed, and a counter's next rate must not span it
            sensors[i, MISSED], sensors[i, REPEATED], sensors[i, TOTAL] = 0, 0, np.nan
        elif np.isnan(value):
            sensors[i, MISSED] += 1
        else:  # a machine that is off shows 0, and that is for its band to judge
            repeats = kinds[i] == MEASURE and value == sensors[i, LATEST] and value != 0
            sensors[i, REPEATED] = (sensors[i, REPEATED] + 1) * repeats
            sensors[i, LATEST], sensors[i, MISSED] = value, 0
            value = min(max(value, -LARGEST), LARGEST)
        cells[i, READING] = value
        cells[i, SINCE_YESTERDAY] = cells[i, READING] - expected[YESTERDAY, i]
        is_judged = is_warm and kinds[i] != UNJUDGED
        is_blank = is_judged and sensors[i, MISSED] >= fitted.blank_after[i]
        is_stuck = is_judged and sensors[i, REPEATED] >= fitted.stuck_after[i]
        if is_blank or is_stuck:
            cells[i, EXPECTED], cells[i, BAND], cells[i, BASIS] = np.nan, np.nan, BLANK if is_blank else STUCK
            continue
        block[i, REPEATS] = max(block[i, REPEATS], sensors[i, REPEATED])
        block[i, BLANKS] = max(block[i, BLANKS], sensors[i, MISSED])
        value, basis, band = (
            np.float64(cells[i, READING]),
            fitted.basis[i],
            fitted.band[i] if is_warm else np.nan,
        )
        expected[LEVEL, i] = fitted.level[i]
        while basis > LEVEL and np.isnan(expected[basis, i]):
            basis -= 1
        usual = expected[basis, i]
        if not np.isnan(value - usual):
            block[i, BIAS] += value - usual
            for each in range(RELATION):
                if not np.isnan(expected[each, i]):
                    error = _counted(rules, memory, abs(value - expected[each, i]), band)
                    block[i, PEAK + each] = max(block[i, PEAK + each], error)
                    block[i, ERROR + each] += error
                    block[i, SEEN + each] += 1
            if sensors[i, SHIFT_BLOCKS] and abs(value - usual) > band >= abs(
                value - usual + sensors[i, SHIFT]
            ):
                usual -= sensors[i, SHIFT]
            if abs(value - usual) > band >= abs(value - expected[HABIT, i]):  # such as a second weekend
                usual, basis = expected[HABIT, i], TIME_OF_WEEK
        elif memory.clock[BLOCKS] == 1:
            usual = _mean_before(memory, i, time)
        cells[i, EXPECTED], cells[i, BAND], cells[i, BASIS] = usual, band, basis
        is_calm &= not abs(cells[i, READING] - cells[i, EXPECTED]) > cells[i, BAND]
    return is_calm


@compiled()
def _judge_together(
    rules: BandRules,
    memory: Memory,
    fitted: Fitted,
    is_warm: bool,
    cells: Floats,
    own: Floats,
) -> None:
    """Judge each reading by the others. A broken relation shows in all its sensors; one takes the blame."""
    block, count, weights = memory.blocks[memory.clock[BLOCKS] - 1], len(cells), fitted.weights
    blamed, worst, by_others, has_blanks = -1, 0.0, 0.0, False
    for i in range(count):
        is_blank = cells[i, BASIS] < 0 or np.isnan(cells[i, READING])
        has_blanks |= is_blank
        is_used = fitted.spread[i] > 0 and not is_blank
        own[i] = (cells[i, READING] - fitted.mean[i]) / fitted.spread[i] if is_used else 0.0
    for i in range(count):
        if not weights[i, i]:
            continue
        total, unknown = -own[i], 0.0
        for j in range(count):
            total += weights[i, j] * own[j]
        for j in range(count * has_blanks):
            unknown += abs(weights[i, j]) * (cells[j, BASIS] < 0 or np.isnan(cells[j, READING]))
        if unknown > rules.most_unknown:
            continue
        error, band = (own[i] - total) * fitted.spread[i], fitted.related_band[i]
        block[i, PEAK + RELATION] = max(block[i, PEAK + RELATION], _counted(rules, memory, abs(error), band))
        if is_warm and abs(error) > band:
            alone = np.sign(error) * (cells[i, READING] - cells[i, EXPECTED]) / cells[i, BAND]
            size = abs(error) / band + (alone if np.isfinite(alone) else 0.0)
            if blamed < 0 or size > worst:
                blamed, worst, by_others = i, size, cells[i, READING] - error
    if blamed >= 0:
        partner, most = 0, -1.0
        for j in range(count):
            if j != blamed and abs(weights[blamed, j]) > most:
                partner, most = j, abs(weights[blamed, j])
        cells[blamed, EXPECTED], cells[blamed, BAND] = by_others, fitted.related_band[blamed]
        cells[blamed, BASIS] = RELATION + partner


@compiled()
def walk(
    rules: BandRules,
    kinds: Ints,
    memory: Memory,
    fitted: Fitted,
    time: Ints,
    values: Floats,
    aside: Mask,
    cells: Floats,
) -> None:
    """Fill these rows' `cells`, and take the rows into the `memory`. Readings that are `aside` are NaN."""
    clock, spans, expected = memory.clock, memory.spans, np.zeros((HABIT + 1, len(kinds)))
    room = np.zeros(len(memory.mark_time) + rules.blocks + len(kinds))
    for row in range(len(time)):
        now = time[row]
        if not clock[ROWS]:
            clock[FIRST] = clock[LAST] = now
        length = _halved(DAY, now - clock[FIRST], rules.young_blocks)
        opens = not clock[BLOCKS] or (
            spans[clock[BLOCKS] - 1, SIZE] >= rules.block_rows and now // length > clock[LAST] // length
        )
        if opens:
            _open_block(rules, memory, now, length)
            if length == DAY:
                follow_shifts(rules, memory, room)
        if opens or not row:
            fit(rules, kinds, memory, fitted, room)
        every = _halved(rules.mark_every, now - clock[FIRST], rules.young_marks)
        is_mark = opens or now // every > clock[LAST] // every
        if is_mark:
            memory.mark_time[clock[MARKS]] = now
            clock[MARKS] += 1
        if is_mark or not row:
            for place, period, turns in LOOKS_BACK:
                _same_time(rules, memory, period, turns, place == HABIT, expected[place], room)
        is_warm, own = (
            clock[ROWS] >= rules.warm_rows or now - clock[FIRST] >= rules.warm_days * DAY,
            cells[row],
        )
        is_calm = _judge_alone(
            rules, kinds, memory, fitted, expected, values[row], aside[row], now, is_warm, own
        )
        if is_calm and len(fitted.weights):  # a reading that is off by itself would break every relation
            _judge_together(rules, memory, fitted, is_warm, own, room)
        for i in range(len(kinds) * is_mark):
            memory.marks[clock[MARKS] - 1, i] = np.nan if own[i, BASIS] < 0 else own[i, READING]
            memory.left_out[clock[MARKS] - 1, i] = abs(own[i, READING] - own[i, EXPECTED]) > own[i, BAND]
        clock[LAST], clock[ROWS] = now, clock[ROWS] + 1
        spans[clock[BLOCKS] - 1, SIZE] += 1
