"""The numbers that change a table's results under either method, by subject.

Those of the adaptive method alone are in `adaptive/constants.py`.
"""

# States
# Each share cuts off both tails. The cuts are finest far out, where rare events lie.
TAIL_SHARES = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.035, 0.06, 0.1, 0.15, 0.22, 0.3, 0.4, 0.5)
MOST_STATES = 100  # of one detector, so that a state fits in a signed byte
# Pair counts grow with the square of all states together, so very wide tables get coarser ones.
STATE_BUDGET = 8_000

# The filter
DEFAULT_SHARE = 0.75  # of rows, set aside until a threshold is chosen

# Sampling. A larger table is learned from through a weighted sample, to keep refits quick.
# Cards still come from all of it.
WHOLE_UP_TO, WHOLE_CELLS_UP_TO = 200_000, 40_000_000
SAMPLED_ROWS = 50_000  # at least, and under twice as many
SAMPLED_CELLS = 10_000_000  # a wide table gets fewer rows, to bound memory
ROWS_PER_STATE = 10  # rows in rare states are sampled more often, so that each state has about so many
MOST_NOVEL = 10_000  # the most novel patterns are always kept, since events are likeliest among them
CANDIDATES = 2_000  # the best rows of the whole table join the sample, so that they can be cards

# Cards and labels
MANY_TWINS = 10  # an event tag that would label this many rows is checked on a second of them
# The most novel rows form a short list: this share of the rows, but few enough to read.
SHORT_LIST_SHARE, SHORTEST_SHORT_LIST, LONGEST_SHORT_LIST = 0.005, 10, 100

NEAR_LEVEL = 2.0  # a label is ambiguous when its odds are within this factor of the level's

# Familiar values
LEAST_FAMILIAR_ROWS = 100  # fewer say too little of what is familiar
CHANCE_SHARE = 0.002  # of ordinary rows that may be novel by chance, for numbers and for categories each
TAIL_ROWS = 10  # the spread of so many outermost rows shows how far a tail may go on
# Of the range: a value just past the extremes is not novel. Counts jump more than measures do.
LEAST_MARGIN, LEAST_MARGIN_OF_COUNTS = 0.1, 0.5

# Drift
DRIFT_RISK = 0.01  # of any false notice in a batch of independent rows
# A rate must fall or rise by this factor. In a large batch, even a harmless change is significant.
SILENT_FACTOR, NOISY_FACTOR = 10.0, 5.0
RARE_SHARE = 0.02  # of rows: a tail, a category or the worst fits are rare if they hold no more
STUCK_ROWS = 30  # a detector that varied may repeat a value by chance in fewer rows

# Audits
BETS = (0.2, 0.5, 0.8, 1.0)  # the bound averages over these stakes, since the best is unknown beforehand
AUDIT_RISK = 0.05  # that a bound is wrong, which gives the usual 95%

# The search for rules
MOST_RULES, MOST_CONDITIONS = 8, 3  # few enough for a person to check
BEAM = 5  # partial rules kept at each step, since the best first condition may not lead to the best rule
# In event rows: what a false match and a further condition cost, and what a rule must gain to be listed.
COST_OF_OTHER, COST_OF_CONDITION, LEAST_RULE_VALUE = 0.7, 0.3, 1.5
MANY_EVENTS = 150  # with more, the last two grow in step, so that rules stay few and short
