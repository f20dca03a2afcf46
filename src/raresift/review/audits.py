"""The audits as the page shows them: the next card, the plan, and what the answers prove."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from itertools import islice, takewhile

from raresift.project.cards.cards import cards_for
from raresift.project.fitting.fit import Fit
from raresift.project.fitting.prepared_rows import PreparedRows
from raresift.project.project import OpenProject
from raresift.project.tags.audit import Audit, Subject, rows_of, suggested_bound
from raresift.project.tags.tagging import position_of
from raresift.review.records import Record, blind_card_record
from raresift.store.journal import Verdict

IDS_READ_AHEAD = 1000


class AuditCards:
    """Gives the cards of `Project.audit`, but from a fit that is at hand, so it never waits for one."""

    def __init__(self, project: OpenProject) -> None:
        self._project = project
        self._orders: dict[Subject, tuple[Audit, list[str]]] = {}
        self._made: dict[Subject, tuple[PreparedRows, dict[str, Record]]] = {}

    def next_id(self, subject: Subject, verdicts: Mapping[str, Verdict]) -> str | None:
        return next(self._unread(subject, verdicts), None)

    def next_card(self, subject: Subject, fit: Fit, verdicts: Mapping[str, Verdict]) -> Record | None:
        """Asked again while that card is being read, it makes the one after it ready."""
        ids = list(islice(self._unread(subject, verdicts), 2))
        if not ids:
            return None
        prepared, made = self._made.get(subject, (None, {}))
        made = {id: made[id] for id in ids if id in made and prepared is fit.prepared}
        if missing := next((id for id in ids if id not in made), None):
            made[missing] = self._card(missing, fit)
        self._made[subject] = fit.prepared, made
        return made[ids[0]]

    def _unread(self, subject: Subject, verdicts: Mapping[str, Verdict]) -> Iterator[str]:
        audit = Audit.load(self._project.database, self._project.folder, subject)
        if audit is None:
            return iter(())
        known, order = self._orders.get(subject, (None, []))
        # The first unread row has at most every tagged row before it.
        if known != audit or len(order) < min(len(verdicts) + 1, len(audit)):
            order = list(islice(audit, len(verdicts) + IDS_READ_AHEAD))
            self._orders[subject] = audit, order
        unread, now = (id for id in order if id not in verdicts), self._project.contents()
        return takewhile(lambda id: now.rows.positions([id])[0] >= 0, unread) if now.dropped else unread

    def _card(self, id: str, fit: Fit) -> Record:
        if fit.prepared.rows.positions([id])[0] < 0:  # added since that fit
            fit = self._project.fit(catch_up=True)
        (card,) = cards_for(fit, [position_of(fit.prepared.rows, id)], ["random check"])
        return blind_card_record(card, fit)


def audit_number(project: OpenProject, subject: Subject) -> int:
    """How many audits of this subject have been started."""
    audit = Audit.load(project.database, project.folder, subject)
    return 0 if audit is None else audit.number


def bound_record(project: OpenProject, compare: bool) -> Record:
    """Scores every row if `compare` is set or no audit has begun."""
    bound = project.bound(compare=compare)
    return asdict(bound) | {"begun": bound.audits > 0, "outdated": bound.outdated}


def precision_record(project: OpenProject, compare: bool) -> Record:
    if found := project.precision(compare=compare):
        return asdict(found) | {"begun": True, "outdated": found.outdated, "is_census": found.is_census}
    return {"begun": False, "flagged": len(rows_of(project.fit(), "flagged"))}


def plan_record(project: OpenProject, cards: int, wanted: int | None) -> Record:
    plan = project.plan(cards, wanted)
    wanted = suggested_bound(plan.dismissed) if wanted is None else wanted
    return {
        "dismissed": plan.dismissed,
        "answered": plan.answered,
        "found": plan.found,
        "wanted": wanted,
        "needed": min(size for size, missed in plan.bounds.items() if missed <= wanted),
        "bounds": [{"cards": size, "missed": missed} for size, missed in plan.bounds.items()],
    }
