"""Deals cards to several reviewers from a deck that a background thread keeps fresh."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from raresift.errors import RaresiftError
from raresift.messages import logger, muted
from raresift.project.cards import Card, cards_for, next_cards
from raresift.project.project import Project
from raresift.project.review.likeness import Likeness
from raresift.project.workbench import Fit
from raresift.store.tag_log import Verdict

DECK_SIZE = 10
WATCH_SECONDS = 0.5  # between looks for what other processes have stored
HEAD_START_SECONDS = 0.15  # lets the next card reach the screen before a refit takes the processor
LEASE_SECONDS = 180.0  # a card goes back once its reviewer's page has been silent this long
STATUS_SECONDS = 3.0  # how far the status may trail while tags keep coming


@dataclass(frozen=True, eq=False)
class Deck:
    fit: Fit
    cards: list[Card]
    likeness: Likeness
    edition: int  # grows whenever the rows or the settings change


@dataclass
class _Hand:
    card: Card
    verdict: Verdict | None  # on its row, when it was dealt
    edition: int
    seen: float


class Dealer:
    """Dealing never refits, so a card may come from a model that is a tag or two behind."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._hands: dict[str, _Hand] = {}
        self._lock = threading.Lock()
        self._wake, self._closed, self._short = threading.Event(), threading.Event(), threading.Event()
        self._failure: Exception | None = None
        fit = project.fit()
        self.deck = Deck(fit, next_cards(fit, DECK_SIZE), Likeness(fit.bench), 0)
        self.status: dict[str, Any] = project.status()
        self._status_of, self._status_at = fit, time.monotonic()
        self._thread = threading.Thread(target=self._keep_fresh, name="refit", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._wake.set()
        self._thread.join()

    def deal(self, reviewer: str) -> tuple[Card | None, bool]:
        """The reviewer's card, which stays theirs until its row is tagged, and whether more may come."""
        with self._lock:
            deck, now = self.deck, time.monotonic()
            revision, verdicts = self.project.log.snapshot()
            self._collect(deck, verdicts, now, reviewer)
            if reviewer not in self._hands and (card := self._free_card(deck, verdicts)):
                self._hands[reviewer] = _Hand(card, verdicts.get(card.id), deck.edition, now)
            if revision != deck.fit.revision:
                self._wake.set()
            if hand := self._hands.get(reviewer):
                hand.seen = now
                return hand.card, True
            if self._failure:
                raise RaresiftError(f"No further cards can be chosen: {self._failure}")
            if len(deck.cards) == DECK_SIZE:
                self._short.set()
            return None, revision != deck.fit.revision or self._short.is_set()

    def hand_back(self, reviewer: str, id: str) -> None:
        """Make a row the reviewer's card again, after they took back its tag."""
        deck = self.deck
        position = int(deck.fit.bench.rows.positions([id])[0])
        if position >= 0:
            (card,) = cards_for(deck.fit, [position], ["taken back"])
            with self._lock:
                verdict = self.project.log.verdict(id)
                self._hands[reviewer] = _Hand(card, verdict, deck.edition, time.monotonic())

    def leave(self, reviewer: str) -> None:
        with self._lock:
            if self._hands.pop(reviewer, None):
                self._short.set()

    def _collect(self, deck: Deck, verdicts: Mapping[str, Verdict], now: float, asking: str) -> None:
        for reviewer, hand in list(self._hands.items()):
            answered = verdicts.get(hand.card.id) != hand.verdict
            lapsed = reviewer != asking and now - hand.seen > LEASE_SECONDS
            if answered or lapsed or hand.edition != deck.edition:
                del self._hands[reviewer]
                if not answered:
                    self._short.set()  # the deck was made without this card

    def _free_card(self, deck: Deck, verdicts: Mapping[str, Verdict]) -> Card | None:
        """The first card whose pattern nobody holds, or has tagged since the deck was made."""
        since = [id for id, verdict in verdicts.items() if verdict is not deck.fit.verdicts.get(id)]
        taken = set(deck.likeness.keys([*since, *self._held()]).values())
        keys = deck.likeness.keys(card.id for card in deck.cards)
        return next((card for card in deck.cards if keys[card.id] not in taken), None)

    def _held(self) -> list[str]:
        return [hand.card.id for hand in self._hands.values()]

    def _keep_fresh(self) -> None:
        while True:
            self._wake.wait(WATCH_SECONDS)
            if self._closed.wait(HEAD_START_SECONDS):
                return
            self._wake.clear()
            try:
                with muted():
                    self._refit()
                self._failure = None
            except Exception as error:  # The thread must outlive it: the next refit may well succeed.
                if not self._failure:
                    logger.warning("A refit failed: %s", error, exc_info=True)
                self._failure = error

    def _refit(self) -> None:
        fit, old = self.project.fit(), self.deck
        if fit is not old.fit or self._short.is_set():
            same_bench = fit.bench is old.fit.bench
            unchanged = same_bench and fit.settings == old.fit.settings
            with self._lock:
                held = self._held() if unchanged else []
            cards = next_cards(fit, DECK_SIZE, held)
            likeness = old.likeness if same_bench else Likeness(fit.bench)
            with self._lock:
                self.deck = Deck(fit, cards, likeness, old.edition + (not unchanged))
                self._short.clear()
        overdue = time.monotonic() - self._status_at > STATUS_SECONDS
        if fit is not self._status_of and (overdue or not self._wake.is_set()):
            self.status = self.project.status()
            self._status_of, self._status_at = fit, time.monotonic()
