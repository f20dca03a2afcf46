"""How many cards in a row have held no event.

That says something of the next cards only while the rows and the settings stay as they were.
"""

from bisect import bisect_left
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace

from raresift.project.fitting.fit import Fit
from raresift.store.database import Database

DOCUMENT = "tag log marks"


@dataclass(frozen=True)
class Marks:
    """Places in the journal, as its length at the time."""

    changed: int = 0  # when rows were last added, or a setting last changed the cards
    sheets: tuple[tuple[int, int], ...] = ()  # before and after each sheet

    @classmethod
    def load(cls, database: Database) -> "Marks":
        with database.parsing():
            stored = database.get(DOCUMENT)
            return cls(stored["changed"], tuple(map(tuple, stored["sheets"]))) if stored else cls()

    def end_of_sheet(self, seq: int) -> int:
        """The last entry that came in with this one. A sheet can be sorted, so its order means nothing."""
        at = bisect_left(self.sheets, seq, key=lambda sheet: sheet[1])
        return self.sheets[at][1] if at < len(self.sheets) and self.sheets[at][0] < seq else seq


def mark_change(database: Database, journal_length: int) -> None:
    """For use inside a transaction. No run reaches back over a change, so earlier sheets are forgotten."""
    database.put(DOCUMENT, asdict(Marks(journal_length)))


def mark_sheet(database: Database, journal_length: int, entries: int) -> None:
    """For use inside the transaction that stores the sheet's entries."""
    if entries > 1:
        marks = Marks.load(database)
        sheets = (*marks.sheets, (journal_length, journal_length + entries))
        database.put(DOCUMENT, asdict(replace(marks, sheets=sheets)))


def dry_cards(fit: Fit, marks: Marks, cards: Collection[str], expected: Collection[str]) -> int:
    """How many of `cards` were read since the latest lead: any event but those `expected` of flagged rows."""
    events = fit.settings.classes[1:]
    leads = (
        min(found)
        for id, verdict in fit.verdicts.items()
        if id not in expected and (found := [entry.seq for entry in verdict.tags if entry.tag in events])
    )
    start = max(marks.changed, marks.end_of_sheet(max(leads, default=0)))
    return sum(fit.verdicts[id].since > start for id in cards)
