"""Which pattern to show next. The choice depends on the set of tags, never on their order."""

from collections.abc import Iterator

import numpy as np

from raresift.core.adaptive.constants import (
    DRY_ODDS,
    DRY_TURNS,
    LEAN,
    LOUDNESS_OFFSET,
    SPACING,
    SPACING_HALF_LIFE,
    TURNS,
    UNUSUAL_FIRST,
)
from raresift.core.adaptive.design import Design
from raresift.core.arrays import Floats, Ints, Mask
from raresift.core.method import Pick, Why
from raresift.core.pool import Votes
from raresift.core.time.chain import persistence

WHYS: dict[str, Why] = {"u": "unusual", "l": "likely event", "e": "exploring"}


def picks(design: Design, votes: Votes, waiting: Mask, log_odds: Floats | None) -> Iterator[Pick]:
    """`log_odds` is None until an event has been tagged."""
    waiting, shown = waiting.copy(), votes.patterns
    explorer = _Explorer(design, np.zeros(len(waiting)) if log_odds is None else log_odds)
    explorer.show(shown, votes.worth.sum(axis=1).clip(max=1))
    for turn in range(len(shown), len(shown) + int(waiting.sum())):
        why: Why = "unusual" if turn < UNUSUAL_FIRST else "exploring"
        if log_odds is not None:
            turns = TURNS if log_odds[waiting].max() >= DRY_ODDS else DRY_TURNS
            why = WHYS[turns[turn % len(turns)]]
        if why == "exploring" and waiting[design.landmarks].any():
            merit = explorer.group_merit()
        elif why == "likely event" and log_odds is not None:
            merit = log_odds - explorer.crowding
        else:
            why, merit = "unusual", explorer.oddness()
        pattern = int(np.argmax(np.where(waiting, merit, -np.inf)))
        waiting[pattern] = False
        explorer.show(np.array([pattern]), np.ones(1))
        yield Pick(pattern, why)


class _Explorer:
    """Two ways to look where no card has looked, both leaning a little towards likely events."""

    def __init__(self, design: Design, log_odds: Floats) -> None:
        self._design = design
        self._lean = np.exp(LEAN * np.minimum(log_odds, 0))
        self._fired = np.zeros(len(design.steps))
        self._covered = np.zeros(len(design.landmarks))
        self.crowding = np.zeros(len(log_odds))  # how near earlier cards are, in an entity's time
        # Where events are single rows, the row after a card may well be another incident.
        chances = (np.exp(-np.logaddexp(0, -log_odds[side])) for side in design.neighbours)
        self._half_life = max(1.0, SPACING_HALF_LIFE * persistence(*chances))

    def show(self, patterns: Ints, cards: Floats) -> None:
        self._fired += cards @ self._design.x[patterns]
        self._covered = np.maximum(self._covered, self._design.likeness(patterns).max(axis=0, initial=0))
        if places := self._design.pool.places:
            rows = self._design.pool.first_row
            self.crowding += SPACING * places.nearness(rows, rows[patterns], cards, self._half_life)

    def oddness(self) -> Floats:
        """Fires rare steps that few cards have fired. Loud rows are held back, so each kind gets a turn."""
        design = self._design
        news = design.x @ (design.gain / (1 + self._fired)).astype(np.float32)
        return np.asarray(self._lean * news / (design.loudness + LOUDNESS_OFFSET))

    def group_merit(self) -> Floats:
        """Stands best for a group of unusual rows that no card resembles."""
        landmarks, alike = self._design.landmarks, self._design.among_landmarks
        news = (np.maximum(alike - self._covered, 0) / np.maximum(alike.sum(axis=0), 1)).sum(axis=1)
        merit = np.full(len(self._lean), -np.inf)
        merit[landmarks] = self._lean[landmarks] * news
        return merit
