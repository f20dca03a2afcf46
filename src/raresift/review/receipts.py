"""What each reviewer has done in the page, so that a request is safe to repeat and undo stays their own."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass

from raresift.errors import InputError
from raresift.project.project import OpenProject
from raresift.store.journal import Entry

KEPT = 200  # for each reviewer, which is also how far they can undo


class OutOfDateError(InputError):
    """The request rests on something that has changed since it was shown."""


@dataclass(frozen=True)
class Request:
    """`key` is chosen by the page, and is the same each time that it sends this request."""

    reviewer: str
    key: str


@dataclass(frozen=True)
class Receipt:
    key: str
    first: int
    count: int

    @property
    def seqs(self) -> range:
        """The entries of the journal that the request stored."""
        return range(self.first, self.first + self.count)


def receipts_of(project: OpenProject, reviewer: str) -> list[Receipt]:
    """Oldest first."""
    with project.database.parsing():
        return [Receipt(*stored) for stored in project.database.get(_document(reviewer)) or ()]


def receipt_for(project: OpenProject, request: Request) -> Receipt | None:
    return next((r for r in receipts_of(project, request.reviewer) if r.key == request.key), None)


def disputes(project: OpenProject, request: Request) -> int:
    """On how many of the rows that a request tagged the reviewers now disagree."""
    receipt = receipt_for(project, request)
    ids = {entry.id for entry in project.journal.entries(receipt.seqs)} if receipt else set()
    in_force = project.journal.snapshot()[1]
    return sum(in_force[id].disputed for id in ids if id in in_force)


@contextmanager
def once(project: OpenProject, request: Request) -> Iterator[list[Entry] | None]:
    """Like `Journal.writing`, with a receipt in the same commit. Gives None if that was done before."""
    try:
        with project.journal.writing() as entries:
            earlier = receipts_of(project, request.reviewer)
            if any(receipt.key == request.key for receipt in earlier):
                yield None
                return
            yield entries
            kept = [*earlier, Receipt(request.key, project.journal.next_seq, len(entries))][-KEPT:]
            project.database.put(_document(request.reviewer), list(map(astuple, kept)))
    except OutOfDateError:
        project.fit(catch_up=True)  # the page looks again at once, and its fit may trail a watch
        raise


def _document(reviewer: str) -> str:
    return f"receipts of {reviewer}"
