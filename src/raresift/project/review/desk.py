"""One project, open to its reviewers, with the results that are worth keeping between requests."""

import threading

from raresift.core.arrays import Floats
from raresift.project.project import Project
from raresift.project.review import progress, records, thresholds
from raresift.project.review.dealer import Dealer
from raresift.project.review.records import Record
from raresift.project.review.results import Results
from raresift.project.workbench import Workbench


class Desk:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.dealer = Dealer(project)
        self._scoring = threading.Lock()  # so that impatient clicks do not score the table twice
        self._results: Results | None = None
        self._least_novelty: tuple[Workbench, Floats] | None = None

    def close(self) -> None:
        self.dealer.close()

    def state(self, reviewer: str) -> Record:
        """All that the review view shows. It never refits."""
        card, more = self.dealer.deal(reviewer)
        deck, classes = self.dealer.deck, self.project.settings.classes
        revision, verdicts = self.project.log.snapshot()
        return {
            "revision": revision,
            "edition": deck.edition,
            "classes": classes,
            "card": records.card_record(card, deck.likeness, verdicts) if card else None,
            "more": more,
            "progress": progress.progress(self.dealer, verdicts, classes),
            "recent": progress.recent(self.dealer, verdicts, reviewer),
        }

    def undo(self, reviewer: str) -> Record | None:
        """Take back the reviewer's latest tag. A row that is left without theirs becomes their card."""
        before = self.project.log.snapshot()[1]
        if (id := self.project.undo(reviewer)) is None:
            return None
        was, now = (v.by(reviewer) if v else None for v in (before.get(id), self.project.log.verdict(id)))
        if not now:
            self.dealer.hand_back(reviewer, id)
        return {"id": id, "note": was.note if was else "", "restored": now.tag if now else None}

    def row(self, id: str) -> Record:
        fit = self.project.fit()
        return records.card_record(records.card_of(fit, id), self.dealer.deck.likeness, fit.verdicts)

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
