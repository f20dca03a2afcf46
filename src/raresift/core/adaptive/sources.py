"""Sources of cards. Each gives every pattern a merit, in the light of the cards shown so far."""

from typing import Protocol

import numpy as np

from raresift.core.adaptive.constants import (
    LEAN,
    LEAST_AT_STAKE,
    LOUDNESS_OFFSET,
    MOST_CARDS_COMPARED,
    MOST_RIVALS,
    NOVEL_POWER,
    RARE_TWINS,
    SPACING,
    SPACING_HALF_LIFE,
    SPREAD,
    SURE_ODDS,
)
from raresift.core.adaptive.design import Design
from raresift.core.arrays import Floats, Ints, Mask
from raresift.core.method import Why
from raresift.core.time.chain import persistence


class Source(Protocol):
    why: Why

    def show(self, patterns: Ints, cards: Floats) -> None:
        """Take note of patterns that are, or were, put to the expert. Each counts as so many `cards`."""

    def merit(self) -> Floats:
        """Per pattern; minus infinity for one that this source cannot offer."""


def _lean(log_odds: Floats) -> Floats:
    return np.exp(LEAN * np.minimum(log_odds, 0))


class Unusual:
    """Meets rare conditions that few cards have met. Loud rows are held back, so each kind gets a turn."""

    why: Why = "unusual"

    def __init__(self, design: Design, log_odds: Floats, waiting: Mask) -> None:
        self._design, self._lean = design, _lean(log_odds)
        self._met = np.zeros(len(design.conditions))

    def show(self, patterns: Ints, cards: Floats) -> None:
        self._met += cards @ self._design.x[patterns]

    def merit(self) -> Floats:
        return np.asarray(self._lean * self._news)

    @property
    def _news(self) -> Floats:
        design = self._design
        news = design.x @ (design.gain / (1 + self._met)).astype(np.float32)
        return np.asarray(news / (design.loudness + LOUDNESS_OFFSET))


class Groups:
    """Stands best for a group of unusual rows that no card resembles."""

    why: Why = "exploring"

    def __init__(self, design: Design, log_odds: Floats, waiting: Mask) -> None:
        self._design, self._lean = design, _lean(log_odds)
        self._covered = np.zeros(len(design.landmarks))

    def show(self, patterns: Ints, cards: Floats) -> None:
        self._covered = np.maximum(self._covered, self._design.likeness(patterns).max(axis=0, initial=0))

    def merit(self) -> Floats:
        landmarks, alike = self._design.landmarks, self._design.among_landmarks
        news = (np.maximum(alike - self._covered, 0) / np.maximum(alike.sum(axis=0), 1)).sum(axis=1)
        merit = np.full(len(self._lean), -np.inf)
        merit[landmarks] = self._lean[landmarks] * news
        return merit


class _Spread:
    """Takes the best of some rivals, each lowered by its likeness to the closest card."""

    def __init__(self, design: Design, merit: Floats, waiting: Mask) -> None:
        self._design, self._merit = design, np.full(len(merit), -np.inf)
        self._rivals = np.flatnonzero(waiting)[np.argsort(-merit[waiting], kind="stable")[:MOST_RIVALS]]
        self._merit[self._rivals] = merit[self._rivals]
        self._likeness = np.zeros(len(self._rivals))

    def show(self, patterns: Ints, cards: Floats) -> None:
        compared = patterns[:: len(patterns) // MOST_CARDS_COMPARED + 1]
        closest = self._design.cosines(self._rivals, compared).max(axis=1, initial=0)
        self._likeness = np.maximum(self._likeness, closest)

    def merit(self) -> Floats:
        merit = self._merit.copy()
        merit[self._rivals] -= SPREAD * self._likeness**2
        return merit


class MostNovel(_Spread):
    """Is the most novel unread row, whatever the tags say of it."""

    why: Why = "unusual"

    def __init__(self, design: Design, log_odds: Floats, waiting: Mask) -> None:
        super().__init__(design, NOVEL_POWER * np.log(design.pool.novelty + 1e-9), waiting)


class Likely(_Spread):
    """Is probably an event, yet unlike earlier cards, and in a series not next to one."""

    why: Why = "likely event"

    def __init__(self, design: Design, log_odds: Floats, waiting: Mask) -> None:
        # A trace of the higher odds settles ties among rows that are sure.
        super().__init__(design, np.minimum(log_odds, SURE_ODDS) + 1e-3 * log_odds, waiting)
        # Where events are single rows, the row after a card may well be another incident.
        chances = (np.exp(-np.logaddexp(0, -log_odds[side])) for side in design.neighbours)
        self._half_life = max(1.0, SPACING_HALF_LIFE * persistence(*chances))

    def show(self, patterns: Ints, cards: Floats) -> None:
        super().show(patterns, cards)
        if series := self._design.pool.series:
            rows = self._design.pool.first_row
            near = series.nearness(rows[self._rivals], rows[patterns], cards, self._half_life)
            self._merit[self._rivals] -= SPACING * near


class ManyTwins(Unusual):
    """Is unusual in a way that no card was, and has so many twins that one tag labels them all."""

    why: Why = "many twins"

    def merit(self) -> Floats:
        pool = self._design.pool
        at_stake = pool.twins * self._news
        is_rare = pool.twins <= RARE_TWINS * pool.index.counted
        return np.where(is_rare & (at_stake >= LEAST_AT_STAKE), at_stake, -np.inf)
