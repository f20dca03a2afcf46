"""One project, open to its reviewers, with the results that are worth keeping between requests."""

import threading
from collections.abc import Mapping

from raresift.core.arrays import Floats
from raresift.project.fitting.fit import Fit
from raresift.project.fitting.prepared_rows import PreparedRows
from raresift.project.project import OpenProject
from raresift.project.rules.fitted_rules import FittedRules
from raresift.project.tags.audit import SUBJECTS, Subject
from raresift.review import policy_pages, progress, records, thresholds, verdicts
from raresift.review.audits import AuditCards, audit_number
from raresift.review.card_queue import CardQueue
from raresift.review.explore.explorer import Explorer
from raresift.review.explore.row_data import RowData
from raresift.review.incident_list import IncidentList
from raresift.review.receipts import Request
from raresift.review.records import Record
from raresift.review.results import Results
from raresift.store.journal import Verdict


class ReviewSession:
    def __init__(self, project: OpenProject) -> None:
        self.project = project
        self.card_queue = CardQueue(project)
        self._audit_cards = AuditCards(project)
        self._scoring = threading.Lock()  # so that impatient clicks do not score the table twice
        self._results: Results | None = None
        self._incidents: IncidentList | None = None
        self._rules: FittedRules | None = None
        self._row_data: RowData | None = None
        self._explorer: Explorer | None = None
        self._least_novelty: tuple[PreparedRows, Floats] | None = None

    def close(self) -> None:
        self.card_queue.close()

    def state(self, reviewer: str, audit: Subject | None = None) -> Record:
        """All that the review view shows, and the next card of an `audit`. It never refits."""
        card, more = self.card_queue.deal(reviewer)
        deck, classes = self.card_queue.deck, self.project.settings.classes
        revision, in_force = self.project.journal.snapshot()
        return {
            "revision": revision,
            "edition": deck.edition,
            "intake": deck.intake,
            "classes": classes,
            "has_time": deck.fit.prepared.in_time is not None,
            "policy": policy_pages.form_record(deck.fit.prepared),
            "card": records.card_record(card, deck.fit, deck.likeness, in_force) if card else None,
            "more": more,
            "audit": audit
            and {"subject": audit, "card": self._audit_cards.next_card(audit, deck.fit, in_force)},
            "audits": {subject: audit_number(self.project, subject) for subject in SUBJECTS},
            "progress": progress.progress(self.card_queue, in_force, classes),
            "recent": progress.recent(self.card_queue, in_force, reviewer),
            "undoable": verdicts.undoable(self.project, reviewer),
        }

    def undo(self, request: Request, card: str | None = None) -> Record:
        """Take back an earlier request. Its `card` is the reviewer's again, unless it still has their tag."""
        undone = verdicts.take_back(self.project, request)
        id, in_force = card or undone["id"], self.project.journal.snapshot()[1]
        is_tagged = id in in_force and in_force[id].by(request.reviewer)
        # An audit's row goes back to the audit, where the model's guess cannot be seen.
        if not is_tagged and all(id != self._audit_cards.next_id(s, in_force) for s in SUBJECTS):
            self.card_queue.hand_back(request.reviewer, id)
        return undone

    def start_audit(self, subject: Subject, after: int) -> None:
        """Start the audit that follows number `after`, unless that has been done."""
        with self._scoring:
            if audit_number(self.project, subject) == after:
                self.project.audit(0, new=after > 0, flagged=subject == "flagged")

    def row(self, id: str) -> Record:
        fit = self.project.fit()
        return records.card_record(records.card_of(fit, id), fit, self.card_queue.deck.likeness, fit.verdicts)

    def results(self) -> Results:
        with self._scoring:
            fit = self.project.fit()
            if not self._results or self._results.fit is not fit:
                self._results = Results(fit, self._data_of(fit))
            return self._results

    def incidents(self) -> IncidentList:
        with self._scoring:
            fit = self.project.fit()
            if not self._incidents or self._incidents.fit is not fit:
                self._incidents = IncidentList(self.project, fit, self._data_of(fit))
            return self._incidents

    def rules(self, as_listed: bool = False) -> FittedRules:
        """`as_listed` gives those that were last made, since a tag on a rule's row may undo the rule."""
        if as_listed and self._rules:
            return self._rules
        with self._scoring:
            fit = self.project.fit()
            if not self._rules or self._rules.fit is not fit:
                self._rules = FittedRules.of(fit)
            return self._rules

    def with_accounts(self) -> Fit:
        with self._scoring:
            (fit := self.project.fit()).accounts()
            return fit

    @property
    def verdicts(self) -> Mapping[str, Verdict]:
        return self.project.journal.snapshot()[1]

    def explorer(self, rescore: bool = False) -> Explorer:
        """New rows or settings are always scored again, and new tags only with `rescore`."""

        def serves(kept: Explorer, fit: Fit) -> bool:
            same = (kept.fit.prepared, kept.fit.settings) == (fit.prepared, fit.settings)
            return same and (kept.fit.revision == fit.revision or not rescore)

        if (kept := self._explorer) and serves(kept, self.project.fit()):
            return kept
        with self._scoring:
            fit = self.project.fit()
            if not self._explorer or not serves(self._explorer, fit):
                self._explorer = Explorer(self._data_of(fit), fit)
            return self._explorer

    def _data_of(self, fit: Fit) -> RowData:
        if not self._row_data or self._row_data.prepared is not fit.prepared:
            self._row_data = RowData(fit.prepared)
        return self._row_data

    def thresholds(self, reviewer: str, least_firing: int) -> Record:
        with self._scoring:
            fit = self.project.fit()
            if not self._least_novelty or self._least_novelty[0] is not fit.prepared:
                self._least_novelty = fit.prepared, thresholds.least_novelty_by_firing(fit)
            choices = thresholds.threshold_choices(fit, self._least_novelty[1], least_firing)
        return choices | {"pace": progress.pace(self.project.journal.statements(), reviewer)}
