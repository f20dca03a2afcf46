"""One project, open to its reviewers, with the results that are worth keeping between requests."""

import threading
from collections.abc import Mapping

from raresift.core.arrays import Floats
from raresift.project.audit import SUBJECTS, Subject
from raresift.project.project import Project
from raresift.project.review import progress, records, thresholds
from raresift.project.review.audits import AuditCards
from raresift.project.review.dealer import Dealer
from raresift.project.review.records import Record
from raresift.project.review.results import Results
from raresift.project.workbench import Workbench
from raresift.store.tag_log import Entry, Verdict


class Desk:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.dealer = Dealer(project)
        self._audit_cards = AuditCards(project)
        self._stretch_cards: set[str] = set()  # cards from which a stretch was tagged
        self._scoring = threading.Lock()  # so that impatient clicks do not score the table twice
        self._results: Results | None = None
        self._least_novelty: tuple[Workbench, Floats] | None = None

    def close(self) -> None:
        self.dealer.close()

    def state(self, reviewer: str, audit: Subject | None = None) -> Record:
        """All that the review view shows, and the next card of an `audit`. It never refits."""
        card, more = self.dealer.deal(reviewer)
        deck, classes = self.dealer.deck, self.project.settings.classes
        revision, verdicts = self.project.log.snapshot()
        return {
            "revision": revision,
            "edition": deck.edition,
            "classes": classes,
            "has_time": deck.fit.bench.followed is not None,
            "card": records.card_record(card, deck.fit, deck.likeness, verdicts) if card else None,
            "more": more,
            "audit": audit
            and {"subject": audit, "card": self._audit_cards.next_card(audit, deck.fit, verdicts)},
            "progress": progress.progress(self.dealer, verdicts, classes),
            "recent": progress.recent(self.dealer, verdicts, reviewer),
        }

    def tag_stretch(
        self, card: str, first: str, last: str, tag: str, note: str | None, reviewer: str
    ) -> None:
        self.project.tag_stretch(first, last, tag, note, reviewer)
        self._stretch_cards.add(card)

    def undo(self, reviewer: str) -> Record | None:
        """Take back the reviewer's latest tag. A row that is left without theirs becomes their card."""
        before = self.project.log.snapshot()[1]
        if (id := self.project.undo(reviewer)) is None:
            return None
        after = self.project.log.snapshot()[1]
        undone = [row for row in before if _own(before, row, reviewer) != _own(after, row, reviewer)]
        id = next((row for row in undone if row in self._stretch_cards), id)
        self._stretch_cards.discard(id)
        was, now = _own(before, id, reviewer), _own(after, id, reviewer)
        # An audit's row goes back to the audit, where the model's guess cannot be seen.
        if not now and all(id != self._audit_cards.next_id(subject, after) for subject in SUBJECTS):
            self.dealer.hand_back(reviewer, id)
        return {
            "id": id,
            "rows": len(undone),
            "note": was.note if was else "",
            "restored": now.tag if now else None,
        }

    def row(self, id: str) -> Record:
        fit = self.project.fit()
        return records.card_record(records.card_of(fit, id), fit, self.dealer.deck.likeness, fit.verdicts)

    def results(self) -> Results:
        with self._scoring:
            fit = self.project.fit()
            if not self._results or self._results.fit is not fit:
                self._results = Results(fit)
            return self._results

    def thresholds(self, reviewer: str, least_firing: int) -> Record:
        with self._scoring:
            fit = self.project.fit()
            if not self._least_novelty or self._least_novelty[0] is not fit.bench:
                self._least_novelty = fit.bench, thresholds.least_novelty_by_firing(fit)
            choices = thresholds.threshold_choices(fit, self._least_novelty[1], least_firing)
        return choices | {"pace": progress.pace(self.project.log.statements(), reviewer)}


def _own(verdicts: Mapping[str, Verdict], id: str, reviewer: str) -> Entry | None:
    return verdicts[id].by(reviewer) if id in verdicts else None
