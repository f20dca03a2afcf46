"""A project's methods that say how far the review has come, and check it on random rows."""

from contextlib import nullcontext
from itertools import islice, takewhile
from typing import Any

from raresift.errors import InputError
from raresift.messages import notice
from raresift.project.cards.cards import Card, cards_for
from raresift.project.methods.open_folder import OpenFolder
from raresift.project.status import saved_status, stopping
from raresift.project.status.status import status
from raresift.project.tags import audit
from raresift.project.tags.audit import Audit, Bound, Plan, Precision, Subject
from raresift.project.tags.stored_incidents import open_incidents
from raresift.store.watch_status import watch_status


class AuditMethods(OpenFolder):
    def status(self) -> dict[str, Any]:
        """Counts, and what to do next."""
        with nullcontext(dict[str, Any]()) if self.trails else saved_status.saving(self.database) as facts:
            fit = self.fit()
            audits = {subject: self._audit(subject) for subject in audit.SUBJECTS}
            drawn = {s: set(a.drawn(fit.verdicts) if a else ()) for s, a in audits.items()}
            unjudged = open_incidents(fit, self.incident_store)
            facts |= status(fit, drawn, stopping.Marks.load(self.database), unjudged)
        return facts | {"watch": watch_status(self.database)}

    def plan(self, cards: int = 50, wanted: int | None = None) -> Plan:
        """What further `cards` can prove, for several numbers of them. One reaches the `wanted` bound."""
        if min(cards, wanted or 0) < 0:
            raise InputError("Plan for 0 or more cards, and for a bound of 0 or more.")
        return audit.plan(self._audit("dismissed"), self.fit(), cards, wanted)

    def audit(self, n: int = 50, *, new: bool = False, flagged: bool = False) -> list[Card]:
        """The next `n` cards of a random check of dismissed rows, or of `flagged` ones.

        Answer through `tag`. `new` starts the check again, on today's rows.
        """
        subject: Subject = "flagged" if flagged else "dismissed"
        fit = self.fit()
        if new or not self._audit(subject):
            drawn = audit.rows_of(fit, subject)
            with self.writing_parts() as writer, self.database.transaction():
                if new or not self._audit(subject):  # another process may have been quicker
                    Audit.start(self.database, writer, fit, subject, drawn)
        unread = (id for id in (self._audit(subject) or ()) if id not in fit.verdicts)
        asked = fit.prepared.rows.positions(islice(unread, max(n, 0))).tolist()
        if len(rows := list(takewhile(lambda row: row >= 0, asked))) < len(asked):
            notice("The audit's further rows have been dropped for their age. Start another with --new.")
        return cards_for(fit, rows, ["random check"] * len(rows))

    def bound(self, *, compare: bool = True) -> Bound:
        """How many events the audit leaves room for.

        `compare` also checks that its rows are still today's.
        """
        return audit.missed(self._audit("dismissed"), self.fit(), compare)

    def precision(self, *, compare: bool = True) -> Precision | None:
        """What `audit(flagged=True)` has shown so far, if one was started. `compare` is as for `bound`."""
        found = self._audit("flagged")
        return None if found is None else audit.precision(found, self.fit(), compare)
