"""Giving verdicts in the page, and taking them back.

Each verdict is stored even if it says nothing new, so that undo always concerns the last key press.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from raresift.errors import InputError
from raresift.io.tag_sheets import SheetTag
from raresift.messages import quoted
from raresift.project.project import OpenProject
from raresift.project.tags import stretches, tagging
from raresift.project.tags.outgrown_tags import alerts_in, has_outgrown
from raresift.review.receipts import OutOfDateError, Request, disputes, once, receipt_for, receipts_of
from raresift.review.records import Record, version_of
from raresift.store.journal import Held

KINDS_NAMED = 5


@dataclass(frozen=True)
class Shown:
    """The alerts that a log's rows, or one incident, held on the screen, by id.

    `again` is for a verdict that was refused once and shown anew. A row that is filling would never take one.
    """

    held: Mapping[str, Held | None] = field(default_factory=dict)
    again: bool = False

    def check(self, now: Mapping[str, Held]) -> None:
        """A refusal names the new kinds, since neither a timeline nor an account shows every kind."""
        pairs = [(now[id], seen) for id, seen in self.held.items() if seen is not None and id in now]
        if any(has_outgrown(held, seen) if self.again else held != seen for held, seen in pairs):
            kinds = sorted({kind for held, seen in pairs for kind in held if kind not in seen})
            more = f" and {len(kinds) - KINDS_NAMED:,} more kinds" if len(kinds) > KINDS_NAMED else ""
            named = f": {', '.join(map(quoted, kinds[:KINDS_NAMED]))}{more}" if kinds else ""
            raise OutOfDateError(f"This has new alerts since it was shown{named}. Look again.")


def give(
    project: OpenProject,
    request: Request,
    ids: Sequence[str],
    tag: str,
    note: str | None,
    shown: Shown | None = None,
    earlier: Mapping[str, Held | None] | None = None,
) -> None:
    """The first row is the one that was read. The others are tagged along with it.

    A row that is not `shown` is covered as far as it was `earlier`, and not for what it has gained since.
    """
    shown = shown or Shown()
    held = {**(earlier or {}), **shown.held}
    said = [SheetTag(id, tag, note, request.reviewer, held=held.get(id)) for id in ids]
    with once(project, request) as entries:
        if entries is not None:
            if len(shown.held) > 1 and set(ids) != set(shown.held):
                raise OutOfDateError("This stretch has other rows since it was shown. Look again.")
            shown.check(alerts_in(project.rows, shown.held))
            checked = tagging.checked_entries(said, project.rows, project.settings, project.journal)
            entries += tagging.as_one_verdict(checked)


def settle(
    project: OpenProject,
    request: Request,
    id: str,
    tag: str,
    note: str | None,
    seen: str,
    shown: Shown | None = None,
) -> None:
    """Replace every tag on a row, if they are still those of the version that was `seen`."""
    shown = shown or Shown()
    said = [SheetTag(id, tag, note, request.reviewer, held=shown.held.get(id))]
    with once(project, request) as entries:
        if entries is not None:
            if version_of(project.journal.verdict(id)) != seen:
                raise OutOfDateError("This row's tags have changed since you opened it. Look again.")
            shown.check(alerts_in(project.rows, shown.held))
            entries += tagging.new_entries(said, project.rows, project.settings, project.journal, settle=True)


def selected_rows(project: OpenProject, card: str, first: str, last: str) -> list[str]:
    """A stretch of the timeline, with the card's row first if it is among them."""
    prepared = project.fit().prepared
    ids = stretches.between(prepared, *(tagging.position_of(prepared.rows, id) for id in (first, last)))
    return sorted(ids, key=lambda id: id != card)


def rows_tagged_by(project: OpenProject, seqs: range) -> dict[str, Held | None]:
    """The rows of a stretch that was tagged earlier, with what each held then."""
    if not (entries := project.journal.entries(seqs)):
        raise InputError("There is no such stretch.")
    return {entry.id: entry.held for entry in entries}


def undoable(project: OpenProject, reviewer: str) -> str | None:
    """The key of the reviewer's latest request whose tags have not been taken back."""
    latest_first = reversed(receipts_of(project, reviewer))
    return next((receipt.key for receipt in latest_first if project.journal.standing(receipt.seqs)), None)


def take_back(project: OpenProject, request: Request) -> Record:
    """Undo what an earlier `request` stored. A second time changes nothing, and tells the same."""
    with project.journal.writing() as entries:
        receipt = receipt_for(project, request)
        if not receipt or not receipt.count:
            raise InputError("You gave no such tag in the page.")
        entries += tagging.taking_back(project.journal.standing(receipt.seqs))
    read = project.journal.entries(receipt.seqs)[0]
    verdict = project.journal.verdict(read.id)
    own = verdict.by(request.reviewer) if verdict else None
    undone = {"id": read.id, "rows": receipt.count, "note": read.note, "restored": own.tag if own else None}
    return undone | {"disputed": disputes(project, request)}


def outcome(project: OpenProject, request: Request) -> Record:
    """What became of a request, for a page that never got the answer."""
    receipt = receipt_for(project, request)
    return {"stored": bool(receipt), "undone": bool(receipt and not project.journal.standing(receipt.seqs))}
