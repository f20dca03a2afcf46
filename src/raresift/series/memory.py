"""What is remembered of one entity, in the shape that compiled code takes."""

from typing import NamedTuple

from raresift.core.arrays import Floats, Ints, Mask

# How a sensor is judged. Only a measure can be stuck, and a count may always be 1 off once it has moved.
MEASURE, COUNT, FLAG, COUNTER, UNJUDGED = range(5)

# Places in each of a Memory's arrays:
FIRST, LAST, ROWS, MARKS, BLOCKS = range(OF_A_CLOCK := 5)
LATEST, REPEATED, MISSED, SHIFT, SHIFT_BLOCKS, SHIFT_TIME, TOTAL, TOTAL_TIME = range(OF_A_SENSOR := 8)
START, SIZE = range(OF_A_SPAN := 2)
# Of a block. PEAK, ERROR and SEEN are followed by a place for each basis. Up to ERROR they are maxima, with
# -1 for none, and the rest are sums.
PEAK, REPEATS, BLANKS, ERROR, SEEN, BIAS, OF_A_BLOCK = 0, 4, 5, 6, 9, 12, 13


class Memory(NamedTuple):
    """The marks and blocks have room for more than the `clock` counts. The last block is open."""

    clock: Ints
    sensors: Floats  # by [sensor, place]
    mark_time: Ints
    marks: Floats  # by [mark, sensor]
    left_out: Mask  # readings that lay outside their band. They shape no expected value, so none echoes
    spans: Ints  # by [block, place]
    blocks: Floats  # by [block, sensor, place]


class Fitted(NamedTuple):
    """By sensor. It follows from the closed blocks alone, so no cut of the rows shows."""

    level: Floats
    basis: Ints
    band: Floats
    stuck_after: Floats  # rows
    blank_after: Floats
    # Of its relation to the other sensors. The band is NaN where they explain too little.
    mean: Floats
    spread: Floats
    related_band: Floats
    weights: Floats  # by [sensor, other], on standardised readings. Empty where relations are not fitted
