"""The numbers that change a project's advice, borrowed tags and rules, by subject."""

# Tags borrowed from a saved model
MOST_LESSONS = 2000  # tagged rows that a model carries, so that its file stays small
START_WORTH = 2  # their weight against the new rows that are presumed normal, among which events still lie
HALVING_TAGS = 5  # after this many tags of its own, a project gives the borrowed ones half their weight

# Status
# Stopping is advised after so many cards without an event, but not before so many cards in all.
DRY_CARDS, LEAST_CARDS = 20, 30
LEAST_DOUBT = 0.5  # a tag is doubted when the model finds the opposite at least as likely
MOST_DOUBTED = 10  # few enough to read again
COMMON_SHARE = 0.1  # of rows. Untagged rows are presumed normal, which fails where this many are events.

# Rules
MOST_RULE_ROWS, MOST_RULE_CELLS = 60_000, 12_000_000  # a larger table is sampled, to keep the search quick
MOST_RULE_EVENTS = 60  # of a log, whose lines are read for values
MOST_RULE_VALUES = 120  # that are then tried on all lines
LONGEST_RULE_VALUE = 200  # a person must be able to check it
FULL_TWINS = 5  # further twins count ever less, so that one flood does not decide the rules
TAG_WEIGHT = 2.0  # one confirmed event is then enough for a rule
ROUNDING_MOVES = 0.1  # a cut is rounded for readers only if that moves at most this share of its rarer side
