"""Deals cards to several reviewers from a deck that a background thread keeps fresh."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from raresift.errors import RaresiftError
from raresift.messages import logger, notices_withheld
from raresift.project.cards.cards import Card, cards_for
from raresift.project.cards.choice import next_cards
from raresift.project.fitting.fit import Fit
from raresift.project.project import OpenProject
from raresift.project.tags.outgrown_tags import alerts_in
from raresift.review.likeness import Likeness
from raresift.store.journal import Verdict

DECK_SIZE = 10
WATCH_SECONDS = 0.5  # between looks for what other processes have stored
HEAD_START_SECONDS = 0.15  # lets the next card reach the screen before a refit takes the processor
LEASE_SECONDS = 180.0  # a card goes back once its reviewer's page has been silent this long
PATIENCE = 4  # times as long as it took to catch up with a watch, before doing so again
STATUS_SECONDS = 3.0  # how far the status may trail while tags keep coming


@dataclass(frozen=True, eq=False)
class Deck:
    fit: Fit
    cards: list[Card]
    likeness: Likeness
    edition: int  # grows whenever the rows or the settings change, unless a watch brought the rows
    intake: int = 0  # grows whenever the rows change, whoever brought them


@dataclass
class _DealtCard:
    card: Card
    verdict: Verdict | None  # on its row, when it was dealt
    edition: int
    kept: bool = False  # its reviewer has begun a note on it

    def is_answered(self, reviewer: str, now: Verdict | None) -> bool:
        """A card with a note waits for its own reviewer's verdict, whoever else gives one."""
        if not self.kept:
            return now != self.verdict
        return (now and now.by(reviewer)) != (self.verdict and self.verdict.by(reviewer))


class CardQueue:
    """Dealing never refits, so a card may come from a model that is a tag or two behind."""

    def __init__(self, project: OpenProject) -> None:
        self.project = project
        self._hands: dict[str, list[_DealtCard]] = {}  # the last is on the screen; undo lays cards on top
        self._seen: dict[str, float] = {}
        self._lock = threading.Lock()
        self._wake, self._closed, self._short = threading.Event(), threading.Event(), threading.Event()
        self._failure: Exception | None = None
        fit, project.trails, self._catch_up_at = project.fit(), True, 0.0
        self.deck = Deck(fit, next_cards(project.database, fit, DECK_SIZE), Likeness(fit.prepared), 0)
        self.status: dict[str, Any] = project.status()
        self._status_of, self._status_at = fit, time.monotonic()
        self._thread = threading.Thread(target=self._keep_fresh, name="refit", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._wake.set()
        self._thread.join()
        self.project.trails = False

    def deal(self, reviewer: str) -> tuple[Card | None, bool]:
        """The reviewer's card, which stays theirs until its row is tagged, and whether more may come."""
        with self._lock:
            deck, now = self.deck, time.monotonic()
            revision, verdicts = self.project.journal.snapshot()
            self._seen[reviewer] = now
            self._collect(deck, verdicts, now, reviewer)
            hands = self._hands.setdefault(reviewer, [])
            if self.project.settings.policy != deck.fit.settings.policy and not self._failure:
                # The deck may hold what has just been set aside.
                self._wake.set()
                return hands[-1].card if hands and hands[-1].kept else None, True
            if not hands and (card := self._free_card(deck, verdicts)):
                hands.append(_DealtCard(card, verdicts.get(card.id), deck.edition))
            if revision != deck.fit.revision:
                self._wake.set()
            if hands:
                return hands[-1].card, True
            if self._failure:
                raise RaresiftError(f"No further cards can be chosen: {self._failure}")
            if len(deck.cards) == DECK_SIZE:
                self._short.set()
            return None, revision != deck.fit.revision or self._short.is_set()

    def hand_back(self, reviewer: str, id: str) -> None:
        """Make a row the reviewer's card again, after they took back its tag. Their present card is next."""
        with self._lock:
            if hand := self._hand_for(id, "taken back", self.project.journal.verdict(id)):
                self._lay_on_top(reviewer, hand)

    def keep(self, reviewer: str, id: str | None) -> None:
        """Say on which card the reviewer has begun a note, if any. It stays theirs, whatever changes."""
        with self._lock:
            hands = self._hands.get(reviewer, [])
            if id is None:
                for shown in hands[-1:]:
                    shown.kept = False
                return
            hand = next((held for held in hands if held.card.id == id), None)
            if not hand or hand.edition != self.deck.edition:
                why, verdict = (hand.card.why, hand.verdict) if hand else ("your note", None)
                hand = self._hand_for(id, why, verdict)
            if hand:
                hand.kept = True
                self._lay_on_top(reviewer, hand)

    def leave(self, reviewer: str) -> None:
        with self._lock:
            if self._hands.pop(reviewer, None):
                self._short.set()

    def _hand_for(self, id: str, why: str, verdict: Verdict | None) -> _DealtCard | None:
        deck = self.deck
        if (position := int(deck.fit.prepared.rows.positions([id])[0])) < 0:
            return None
        return _DealtCard(cards_for(deck.fit, [position], [why])[0], verdict, deck.edition)

    def _lay_on_top(self, reviewer: str, hand: _DealtCard) -> None:
        """Whoever else was dealt the card meanwhile gives it up, unless they have a note on it."""
        for holder, hands in self._hands.items():
            hands[:] = [h for h in hands if h.card.id != hand.card.id or (h.kept and holder != reviewer)]
        self._hands.setdefault(reviewer, []).append(hand)
        self._seen[reviewer] = time.monotonic()

    def _collect(self, deck: Deck, verdicts: Mapping[str, Verdict], now: float, asking: str) -> None:
        for reviewer, hands in self._hands.items():
            lapsed = reviewer != asking and now - self._seen[reviewer] > LEASE_SECONDS
            unanswered = [h for h in hands if not h.is_answered(reviewer, verdicts.get(h.card.id))]
            hands[:] = [] if lapsed else [h for h in unanswered if h.kept or h.edition == deck.edition]
            if len(hands) < len(unanswered):
                self._short.set()  # the deck was made without those cards

    def _free_card(self, deck: Deck, verdicts: Mapping[str, Verdict]) -> Card | None:
        """The first card whose pattern nobody holds, or has tagged since the deck was made."""
        known = deck.fit.verdicts
        since = [id for id, now in verdicts.items() if id not in known or now.tags is not known[id].tags]
        ids = [*since, *self._held()]
        keys = deck.likeness.keys([*ids, *(card.id for card in deck.cards)])
        # A row that is set aside has no pattern. It is a card only if an `always` line matches it too.
        taken = {keys.get(id, id) for id in ids}
        return next((card for card in deck.cards if keys.get(card.id, card.id) not in taken), None)

    def _held(self) -> list[str]:
        return [hand.card.id for hands in self._hands.values() for hand in hands]

    def _keep_fresh(self) -> None:
        while True:
            self._wake.wait(WATCH_SECONDS)
            if self._closed.wait(HEAD_START_SECONDS):
                return
            self._wake.clear()
            try:
                with notices_withheld():
                    self._refit()
                self._failure = None
            except Exception as error:  # The thread must outlive it: the next refit may well succeed.
                if not self._failure:
                    logger.warning("A refit failed: %s", error, exc_info=True)
                self._failure = error

    def _refit(self) -> None:
        began, old = time.monotonic(), self.deck
        fit = self.project.fit(catch_up=began >= self._catch_up_at)
        if fit is not old.fit or self._short.is_set():
            same_rows = fit.prepared is old.fit.prepared
            is_same_edition = fit.prepared.contents.edition == old.fit.prepared.contents.edition
            unchanged = is_same_edition and _asks_alike(fit, old.fit)
            with self._lock:
                held = self._held() if unchanged else []
            cards = next_cards(self.project.database, fit, DECK_SIZE, held)
            likeness = old.likeness if same_rows else Likeness(fit.prepared)
            with self._lock:
                self.deck = Deck(
                    fit, cards, likeness, old.edition + (not unchanged), old.intake + (not same_rows)
                )
                self._short.clear()
                for hands in () if same_rows else self._hands.values():  # a watch drops old rows
                    hands[:] = [_with_new_alerts(h, fit) for h in hands if fit.prepared.has([h.card.id])]
        overdue = time.monotonic() - self._status_at > STATUS_SECONDS
        if fit is not self._status_of and (overdue or not self._wake.is_set()):
            self.status = self.project.status()
            self._status_of, self._status_at = fit, time.monotonic()
        if fit.prepared is not old.fit.prepared:
            self._catch_up_at = began + (1 + PATIENCE) * (time.monotonic() - began)


def _with_new_alerts(hand: _DealtCard, fit: Fit) -> _DealtCard:
    card, prepared = hand.card, fit.prepared
    if alerts_in(prepared.contents.rows, [card.id]).get(card.id) == card.held:
        return hand
    return replace(hand, card=cards_for(fit, prepared.rows.positions([card.id]).tolist(), [card.why])[0])


def _asks_alike(fit: Fit, other: Fit) -> bool:
    """With further rows, a threshold's score gives way to its share."""
    if fit.prepared.rows is not other.prepared.rows and fit.settings.threshold_score is None:
        return fit.settings == replace(other.settings, threshold_score=None)
    return fit.settings == other.settings
