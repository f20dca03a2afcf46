"""The adaptive method's own numbers. docs/method.md says how they work together.

Those that both methods share are in `core/constants.py`.
"""

# Conditions
INNERMOST_DISCOUNT = 0.4  # taken off the gain of the condition nearest the median
UNSEEN_ROWS = 0.5  # a condition that never fired counts as firing in this many rows

# Regression
PENALTY = 1.2  # the loss adds half of this times |w|^2
ODD_UNTIL_CLEARED = 1.5  # the log-odds that a row of typical novelty gains before any tag
GAIN_POWER = 0.35  # a coefficient's spread before any tag grows with its gain to this power
USUAL_NOVELTY, BREADTH_POWER = 40, 0.25
PRIOR_BIAS = -4.0
BIAS_PENALTY = 0.01
CLASS_SPREAD = 1.0  # of an event class's coefficient around the one that all of them share
PRESUMED_PATTERNS = 1000  # untagged patterns taken to be normal
PRESUMED_WEIGHT = 0.05  # where a tag weighs 1
COMMON_SHARE = 0.05  # if more of them look like events, each weighs its chance of being normal to this power:
DOUBT_POWER = 4
TWIN_WEIGHT = 0.1  # what each further twin adds to a normal pattern
MOST_TWIN_WEIGHT = 200
UNTAGGED_CLASS_BIAS = -20.0

# Edges
LEAST_EVENTS_FOR_EDGES = 2
EDGE_CONDITIONS = 40  # the conditions from which pairs are formed
MOST_EDGES = 10
EDGE_SCALE = 4.0
LEAST_EDGE_SCORE = 0.5

# Cards
LOUDNESS_OFFSET = 5.0  # exploring divides by novelty plus this
SPREAD = 2.0  # the log-odds by which a card lowers rows just like it in the queue
NOVEL_POWER = 2.0  # the most novel rows are ranked by this times the logarithm of their novelty
SURE_ODDS = 0.0  # higher log-odds than these bring a card no sooner
RARE_TWINS = 0.01  # a pattern with more than this share of the rows is too common to be worth a card for it
LEAST_AT_STAKE = 3.0  # twins, times the share of their novelty that is new to the cards
MOST_RIVALS = 3000  # patterns among which cards are spread
MOST_CARDS_COMPARED = 500
DRY_ODDS = -2.0  # finds are drying up when no unread pattern reaches these log-odds
LEAN = 0.35  # how far exploring leans towards likely events
GROUP_SHARE = 0.3  # groups are sought among this share of patterns, the most novel
LEAST_LANDMARKS, MOST_LANDMARKS = 100, 700
LIKENESS_POWER = 9
PATTERNS_FOR_ECHOES = 4000

# Time. Neighbouring rows are alike, so each says less.
TIMED_PENALTY_FACTOR = 4.0
TIMED_PRESUMED_WEIGHT = 0.01
SUMMARY_WEIGHT = 4.0
SPACING = 2.0  # the log-odds by which a card lowers its own moment in the queue
SPACING_HALF_LIFE = 300  # steps, times the persistence of events, and at least 1
STRETCH_CARDS = 5  # a run of neighbouring rows with one tag counts as at most this many cards

# Network and labels
PATTERNS_FOR_TREE = 20_000
DEFAULT_LEVEL = 0.33
LOG_LEVEL = 0.2  # the rows of an intrusion vary, so each is only partly like a confirmed one
