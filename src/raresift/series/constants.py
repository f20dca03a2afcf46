"""The numbers that decide how a series is judged. docs/method.md says how they work together."""

from typing import NamedTuple

from raresift.core.time.series import HOUR


class BandRules(NamedTuple):
    """One value, so that compiled code gets it as an argument and never caches a number.

    A *block* is a day of an entity's rows, or less while the entity is young. A *mark* is a remembered row.
    """

    # What is remembered
    blocks: int = 28  # four of each weekday
    young_blocks: int = 8  # a young entity's life has at most so many
    block_rows: int = 12  # at least, so a slow series has longer blocks
    mark_every: int = HOUR // 12
    young_marks: int = 256  # marks lie closer while an entity's life would have fewer
    # The expected value
    level_blocks: int = 7
    day_blocks: int = 3  # in which the time of day must have been tried, before it is trusted
    week_blocks: int = 7
    mark_reach: int = 3 * HOUR // 2  # a mark stands for its time of day so far on either side
    # The band
    warm_rows: int = 240  # an entity has bands after so many rows, or after...
    warm_days: int = 3
    fault_share: float = 0.2  # of the blocks, whose largest errors are taken for faults
    margin: float = 1.5  # times the largest error of the other blocks
    caution: float = 2.0  # over the number of blocks: the share by which a short past widens it
    range_share: float = 0.03  # of a sensor's range is added, so that a very steady one is not touchy
    most_counted: float = 4.0  # bands. A larger error widens the band no further
    young_most_counted: float = 1.0  # in its first days, when one fault can fill several blocks
    # The relation to the other sensors
    most_related: int = 500  # sensors; its cost grows with their cube
    related_marks: int = 2000
    related_range_share: float = 0.015
    ridge: float = 0.05  # on the sensors' correlations
    least_explained: float = 0.5  # of its variance, for a sensor to be judged by the others
    most_unknown: float = 0.1  # with more of its weight on blank sensors, a relation is not judged
    # A lasting shift
    shift_blocks: int = 3  # off to one side for so long, a sensor has a new level
    former_blocks: int = 7  # for so long a return to the old level is no news, and a further shift is drift
    # A sensor that is stuck or blank
    stuck_rows: int = 36  # at least so many in a row, and...
    stuck_factor: int = 12  # ...so many times the longest such run of a usual block


BANDS = BandRules()
LARGEST_SIZE = 1000.0  # in bands, as of any move of a sensor that never moved

# Verdicts
SMALLEST_COVERED, LARGEST_COVERED = 1 / 3, 1.5  # times the error that was dismissed
LEAST_SHARED = 0.5  # of a dismissed row's sensors must be off again, for it to cover a row
FAINT_EVENTS = 0.25  # the quantile of confirmed events' sizes that says how faint an event can be
# Log-odds for each nat by which a row is further from its band, and its other summaries are larger, than
# those of the middle confirmed event. A few tags show which sensors matter, but not that more is worse.
SIZE_SLOPE, SUMMARY_SLOPE = 1.5, 0.5
LEAST_SIZE, FULL_SIZE = 0.2, 2.0  # in bands. Beyond these, size says no more

# Incidents
LASTING_STEPS = 288  # one sensor's episodes are one incident within so many steps, and at most a day
