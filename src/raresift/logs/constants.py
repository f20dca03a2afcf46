"""The numbers that decide how a log is judged. docs/method.md says how they work together."""

# Terms
LONGEST_READ, MOST_WORDS = 1000, 60  # of one value, so that a huge line costs no more than a long one

# The history
RARE_FOR_HOURS = 10  # a value that has been seen in more hours is no surprise
LEAST_KIND_ODDS = 40.0  # a new kind is worth this much even where new kinds are frequent
KIND_WEIGHT, ENTITY_WEIGHT, FIELD_WEIGHT = 1.0, 0.1, 0.05  # a log has many fields, so each says less
LEAST_FLOOD = 10  # fewer alerts of a kind in a row are no surprise by their number
VAST_RISE = 100  # times the usual. The odds against such a flood are at least those against a new kind
LEAST_SURPRISE = 4.0  # a smaller one is not kept
MOST_SEEN_ONCE, MOST_RECORDS = 300_000, 2_000_000  # of each table; the longest unseen are forgotten

# What is novel
LEAST_BAR = 40.0  # about one surprise of this size in 40 occasions is left to chance
HIGHEST_BAR = 1.5  # times a new kind, so that two in one row are always novel
DAYS_OF_PEAKS = 28  # the bar is what the log reached once a day over so many
ENTITIES_TO_SPREAD = 3  # dismissed on so many, a surprise is dismissed on all

# What tags teach
RARITY_SLOPE = 0.5  # log-odds for each nat by which a row's kinds are rarer than those of...
USUAL_SHARE = 0.9  # ...the row at this quantile
TERM_VARIANCE, KIND_VARIANCE = 60.0, 4.0  # before any tag: of a row's terms together, and of each kind
COUNT_SHARE = 0.25  # of that spread, for each further step in its count
PRESUMED_ROWS, PRESUMED_TAGS = 200, 5.0  # so many unread rows count as normal, and weigh so many tags
SMALL_LOG = 1000  # with fewer rows they weigh less, since the events are among them
ROUTINE_SHARE = 0.98  # of rows, the least rare. One that was only tagged along with an event teaches nothing
LEAST_RISE_IN_RARITY = 0.7  # in nats. Nor does one whose kinds are not twice as rare as the usual row's

# Cards
SURE_LOG_ODDS = 1.0  # higher ones bring a card no sooner
NEAR = 3.0  # the merit of a row at the very time of a confirmed event; it halves with each hour
LEAST_NEAR = 0.125  # of that, from which a card is called a lead
CROWD = 5.0  # taken off for each card of the same entity within three windows
NOVEL = 1.0  # the merit of a novel row among those that a log began with
ALIKE = 3.0  # taken off a row just like a card that still awaits its answer
MOST_RIVALS = 5000  # rows among which a sheet's cards are chosen

# Reasons, and links between rows
TELLING = 0.25  # of its row's bar, from which a surprise is named and links rows
LEAST_TAUGHT = 0.5  # the log-odds from which a value that tags taught does
