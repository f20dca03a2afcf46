"""When sensors stuck or went blank among a watch's new rows, and when they came back."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from raresift.core.arrays import Ints, chunks
from raresift.core.features import BASIS, BLANK, OF_A_VALUE, STUCK
from raresift.core.time.series import NEVER, opens
from raresift.rows.batch import CELLS_PER_PIECE
from raresift.rows.detectors import own_detectors
from raresift.scoring.in_time import RowsInTime

PROBLEMS = {STUCK: "stuck", BLANK: "blank"}
Failed = dict[str, dict[str, str]]  # the problem, by entity and sensor
# By entity, sensor and problem: when it ended (None if it is back), and whether that is yet to be told.
Mended = dict[tuple[str, str, str], tuple[int | None, bool]]


class Turn(NamedTuple):
    time: int
    entity: str
    goes_on: bool  # so that the end of one problem sorts before the start of the next
    problem: str


def turns(rows: RowsInTime, total: int, now: int, failed: Failed) -> dict[Turn, list[str]]:
    """Each with its sensors, among the rows after the first `total`. It brings `failed` up to date."""
    sensors, series = [each.name for each in own_detectors(rows.schema.detectors)], rows.series
    positions, found = _latest(rows, total, now), defaultdict(list)
    for some in chunks(len(positions), len(sensors) * OF_A_VALUE, CELLS_PER_PIECE) if len(positions) else ():
        own = positions[some]
        if rows.rulebook.sets_aside and not len(own := rows.batch_at(own).heard.positions):
            continue
        marks = np.nan_to_num(rows.features_at(own)["changes"][..., BASIS]).clip(max=0).astype(int)
        entity, before = series.entity[own] % len(rows.entities), np.roll(marks, 1, axis=0)
        for row in np.flatnonzero(opens(entity)):
            before[row] = 0
            for sensor, problem in failed.get(rows.entities[entity[row]], {}).items():
                before[row, sensors.index(sensor)] = STUCK if problem == PROBLEMS[STUCK] else BLANK
        for row, place in zip(*np.nonzero(marks != before), strict=True):
            name, time, sensor = rows.entities[entity[row]], int(series.time[own[row]]), sensors[place]
            if problem := failed.setdefault(name, {}).pop(sensor, ""):
                found[Turn(time, name, False, problem)].append(sensor)
            if problem := PROBLEMS.get(marks[row, place], ""):
                found[Turn(time, name, True, problem)].append(sensor)
                failed[name][sensor] = problem
    return dict(sorted(found.items()))


def steadied(found: dict[Turn, list[str]], mended: Mended, now: int, calm: int) -> dict[Turn, list[str]]:
    """The turns to tell. It brings `mended` up to date.

    A sensor that fails again within `calm` of its recovery is told to be back only once it has held so long.
    """
    told = defaultdict(list)

    def settle(key: tuple[str, str, str], time: int) -> None:
        since, is_untold = mended.get(key, (None, False))
        if since is not None and time - since >= calm:
            del mended[key]
            if is_untold:
                told[Turn(since, key[0], False, key[2])].append(key[1])

    for turn, sensors in found.items():
        for sensor in sensors:
            settle(key := (turn.entity, sensor, turn.problem), turn.time)
            before = mended.get(key)
            if not before or not before[1]:
                told[turn].append(sensor)
            if not turn.goes_on:
                mended[key] = turn.time, bool(before)
            elif before:
                mended[key] = None, True
    for key in list(mended):
        settle(key, now)
    return dict(sorted(told.items()))


def _latest(rows: RowsInTime, total: int, now: int) -> Ints:
    """The new rows by entity and time. One that came late says nothing of how its sensors are now."""
    series = rows.series
    is_new = rows.rows.numbers(np.arange(len(series.time))) > total
    is_past = ~is_new & (series.time <= now)  # a date far ahead must not make all later rows late
    reached = np.full(series.entity.max(initial=0) + 1, NEVER)
    np.maximum.at(reached, series.entity[is_past], series.time[is_past])
    return np.asarray(series.order[(is_new & (series.time >= reached[series.entity]))[series.order]])
