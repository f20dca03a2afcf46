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

WHYS: dict[str, Why] = {"u": "unusual", "l": "likely event", "e": "exploring"}


def picks(design: Design, shown: Ints, waiting: Mask, log_odds: Floats | None) -> Iterator[Pick]:
    """`log_odds` is None until an event has been tagged."""
    waiting = waiting.copy()
    explorer = _Explorer(design, shown, np.zeros(len(waiting)) if log_odds is None else log_odds)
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
        explorer.show(np.array([pattern]))
        yield Pick(pattern, why)


class _Explorer:
    """Two ways to look where no card has looked, both leaning a little towards likely events."""

    def __init__(self, design: Design, shown: Ints, log_odds: Floats) -> None:
        self._design = design
        self._lean = np.exp(LEAN * np.minimum(log_odds, 0))
        self._fired = np.zeros(len(design.steps))
        self._covered = np.zeros(len(design.landmarks))
        self.crowding = np.zeros(len(log_odds))  # how near earlier cards are, in an entity's time
        self.show(shown)

    def show(self, patterns: Ints) -> None:
        self._fired += self._design.x[patterns].sum(axis=0)
        self._covered = np.maximum(self._covered, self._design.likeness(patterns).max(axis=0, initial=0))
        if places := self._design.pool.places:
            rows = self._design.pool.first_row
            entity, steps = places.entity[rows], places.steps[rows]
            for owner in np.unique(entity[patterns]):
                near, cards = entity == owner, patterns[entity[patterns] == owner]
                self.crowding[near] += sum(
                    SPACING * 0.5 ** (np.abs(steps[near] - at) / SPACING_HALF_LIFE) for at in steps[cards]
                )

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
