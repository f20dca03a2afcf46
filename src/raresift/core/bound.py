"""How many events can hide among rows of which a random few were read.

A betting bound for sampling without replacement (Waudby-Smith and Ramdas). Unlike a fixed-sample
interval, it holds whenever the reader chooses to stop.
"""

from bisect import bisect_left

import numpy as np

from raresift.core import constants
from raresift.core.arrays import Ints, Mask

_NONE = np.zeros(0, int)


def missed_at_most(rows: int, answers: Mask, risk: float = constants.AUDIT_RISK) -> int:
    """Events among the unread rows, given `answers` (True for an event) on the first of `rows` shuffled ones.

    >>> missed_at_most(99_000, np.zeros(300, bool))
    1270
    """
    found = int(answers.sum())
    # A larger claim is rejected whenever a smaller one is, so the first to fall can be found by halving.
    claims = range(found + 1, found + rows - len(answers) + 1)
    return bisect_left(claims, True, key=lambda claim: _rejected(claim, rows, answers, risk))


def _rejected(claim: int, rows: int, answers: Mask, risk: float) -> bool:
    """Whether betting against "`claim` or more events" ever multiplied the stake by 1 / risk."""
    chance = (claim - (np.cumsum(answers) - answers)) / (rows - np.arange(len(answers)))
    odds = np.divide(chance, 1 - chance, out=np.full(len(answers), -1.0), where=~answers)
    with np.errstate(divide="ignore", over="ignore"):
        stakes = np.exp(np.cumsum(np.log1p(np.array(constants.BETS)[:, None] * odds), axis=1))
        return bool((stakes.mean(axis=0) >= 1 / risk).any())


def best_bound(rows: int, cards: int, read: Ints = _NONE, events: Ints = _NONE) -> int:
    """What `cards` further answers prove if none is an event.

    `read` holds the ascending places that have an answer already, and `events` those with an event.
    """
    passed = int(np.searchsorted(read - np.arange(len(read)), cards, side="right"))
    answers = np.zeros(min(cards + passed, rows), bool)
    answers[events[events < len(answers)]] = True
    return missed_at_most(rows, answers)


def cards_needed(rows: int, wanted: int, read: Ints = _NONE, events: Ints = _NONE) -> int:
    """The fewest further answers, none of them an event, that prove at most `wanted`."""

    def prove_it(cards: int) -> bool:
        return best_bound(rows, cards, read, events) <= wanted

    enough = 1
    while not prove_it(enough):
        enough *= 2
    return bisect_left(range(min(enough, rows - len(read))), True, key=prove_it)


def share_interval(rows: int, maybe: Mask, surely: Mask) -> tuple[float, float]:
    """The share of events among all `rows`, at the same risk. Doubtful answers widen both ends."""
    most = maybe.sum() + missed_at_most(rows, maybe, constants.AUDIT_RISK / 2)
    most_others = (~surely).sum() + missed_at_most(rows, ~surely, constants.AUDIT_RISK / 2)
    return float(1 - most_others / rows), float(most / rows)
