"""How far the rows have come in time, and how old they are. Some dates may be wrong, and so may the clock."""

import time as clock

import numpy as np

from raresift.core.arrays import Ints, Mask
from raresift.core.time.series import DAY, HOUR
from raresift.rows.clock import SECOND
from raresift.rows.stored import Rows
from raresift.scoring.selection import times_in

WILD_ROWS = 20  # so many of the latest rows may have a wrong date
WILD_HOURS = 6  # after a pause, rows are believed once they fall in so many clock hours
USUAL_GAPS = 3  # a pause is longer than so many median gaps between the hours that have rows
FAR_OFF = 30 * DAY


def today() -> int:
    return int(clock.time() * SECOND)


def times_of(rows: Rows) -> Ints:
    return np.concatenate([times_in(rows, number) for number in range(len(rows.parts))])


def reached(time: Ints) -> int:
    """A time that these rows have surely reached. The clock can hold it back, but never moves it on."""
    time, now = np.sort(time), today()
    if is_begun := time[0] <= now:
        time = time[time <= now + DAY]
    hours = np.unique(time // HOUR) * HOUR
    sure = min(hours[-min(WILD_HOURS, len(hours) // 2 + 1)], time[-min(WILD_ROWS + 1, len(time))])
    is_break = (np.diff(time) > max(DAY, _usual_gap(time))) & (time[:-1] >= sure)
    believed = time[: is_break.argmax() + 1] if is_break.any() else time
    latest = int(believed[-min(WILD_ROWS, len(believed))])
    return min(latest, now) if is_begun else latest


def last_older_than(time: Ints, length: int) -> int | None:
    """The latest of these times that is surely so old.

    A jump of a clock looks like a pause. So a pause counts for no longer than rows have come since.
    """
    time = np.unique(time[time <= reached(time)])[::-1]
    gaps = -np.diff(time)
    is_pause = gaps > _usual_gap(time)
    covered = np.cumsum(np.where(is_pause, 0, gaps))
    is_old = np.cumsum(np.where(is_pause, np.minimum(gaps, covered), gaps)) > length
    return int(time[1:][is_old][0]) if is_old.any() else None


def far_off(time: Ints, latest: int, step: int) -> tuple[Mask, Mask]:
    """Which new rows lie far behind `latest`, and which far ahead of it or of the clock.

    Rows that lead there one by one are not far off.
    """
    known, now = np.unique(np.append(time, latest)), today()
    run = np.cumsum(np.diff(known, prepend=known[0]) > max(FAR_OFF, WILD_ROWS * step))
    own, home = run[np.searchsorted(known, time)], run[np.searchsorted(known, latest)]
    is_sane = latest <= now
    return (own < home) & is_sane, (own > home) | ((time > now + DAY) & is_sane)


def _usual_gap(time: Ints) -> int:
    gaps: Ints = np.sort(np.diff(np.unique(time // HOUR)))
    return USUAL_GAPS * HOUR * (int(gaps[(len(gaps) - 1) // 2]) if len(gaps) > WILD_HOURS else 1)
