"""What the series stage works out of a reading, by its place in the arrays."""

# READING is a counter's rate, and else the value itself. BAND is how far it may lie from EXPECTED.
READING, EXPECTED, BAND, BASIS, AGAINST_USUAL, SINCE_LAST, SINCE_YESTERDAY = range(OF_A_VALUE := 7)
# A BASIS says what the expected value rests on. RELATION + i is the other sensors, and most of all the i-th.
LEVEL, TIME_OF_DAY, TIME_OF_WEEK, RELATION = range(4)
STUCK, BLANK = -1, -2  # as a BASIS, of a sensor that is not judged now
# A row's summaries: of its errors, of the sizes of its jumps, and of its differences from yesterday. The last
# is no detector: the most bands by which a reading is off.
OF_LEVELS, OF_JUMPS, OF_DAYS, FURTHEST = range(SUMMARIES := 4)
