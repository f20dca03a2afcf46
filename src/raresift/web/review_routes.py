"""Routes for reading cards and tagging them. Ids travel as text, and never in a path."""

import hashlib
from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field, NonNegativeInt, StringConstraints

from raresift.project.tags.audit import Subject
from raresift.project.tags.incident_tags import MOST_ROWS_PER_VERDICT
from raresift.review import line_pages, progress, receipts, records, reviewer_names, timelines, verdicts
from raresift.web.guard import LARGEST_BODY
from raresift.web.replies import (
    ChangeRequest,
    Key,
    PageNumber,
    Reply,
    Reviewer,
    ReviewerRequest,
    Search,
    SessionDep,
    committed,
)

router = APIRouter()
# Any constraint makes Pydantic refuse half a surrogate pair, which JSON allows and SQLite does not.
Text = Annotated[str, StringConstraints(max_length=LARGEST_BODY)]
Held = dict[Text, NonNegativeInt]


class Tag(ChangeRequest):
    id: Text  # of the card
    tag: Text
    note: Text | None = None
    held: Held | None = None  # the alerts that the card showed
    again: bool = False  # it was refused once, and has been shown anew

    def on_screen(self) -> verdicts.Shown:
        return verdicts.Shown({self.id: self.held}, self.again)


class Settlement(Tag):
    seen: Text  # the card's version


class Stretch(Tag):
    first: Text
    last: Text
    shown: dict[Text, Held | None] = Field(default_factory=dict)  # its rows in the timeline

    def on_screen(self) -> verdicts.Shown:
        own = {self.id: self.held} if self.id in self.shown or not self.shown else {}
        return verdicts.Shown(self.shown | own, self.again)


class EarlierStretch(Tag):
    seq: int
    rows: int = Field(ge=1, le=MOST_ROWS_PER_VERDICT)


class Undo(ReviewerRequest):
    key: Key  # of the change to take back
    card: Text | None = None  # on which it was made


class Claim(BaseModel):
    browser: Key
    name: Reviewer
    chosen: bool  # by a person, and not merely offered by the command


@router.get("/session")
def current_session(session: SessionDep, request: Request) -> Reply:
    """`place` keeps apart what a browser remembers of projects that are served at one address."""
    project, reviewer = session.project, request.app.state.reviewer
    place = hashlib.sha256(bytes(project.folder)).hexdigest()[:16]
    facts = {"project": project.folder.name, "place": place, "has_lines": bool(project.line_rows)}
    return Reply(facts | {"reviewer": reviewer})


@router.post("/claim")
def claim(session: SessionDep, asking: Claim) -> Reply:
    return Reply({"alone": reviewer_names.claim(session.project, asking.browser, asking.name, asking.chosen)})


@router.get("/state")
def state(
    session: SessionDep, reviewer: Reviewer = "", audit: Subject | None = None, keep: str | None = None
) -> Reply:
    session.card_queue.keep(reviewer, keep)
    return Reply(session.state(reviewer, audit))


@router.post("/tag")
def tag(session: SessionDep, said: Tag) -> Reply:
    verdicts.give(session.project, said.request, [said.id], said.tag, said.note, said.on_screen())
    return committed(session, said)


@router.post("/settle")
def settle(session: SessionDep, said: Settlement) -> Reply:
    verdicts.settle(session.project, said.request, said.id, said.tag, said.note, said.seen, said.on_screen())
    return committed(session, said)


@router.post("/stretch")
def stretch(session: SessionDep, said: Stretch) -> Reply:
    ids = verdicts.selected_rows(session.project, said.id, said.first, said.last)
    verdicts.give(session.project, said.request, ids, said.tag, said.note, said.on_screen())
    return committed(session, said)


@router.post("/earlier-stretch")
def earlier_stretch(session: SessionDep, said: EarlierStretch) -> Reply:
    rows = verdicts.rows_tagged_by(session.project, range(said.seq, said.seq + said.rows))
    verdicts.give(session.project, said.request, [*rows], said.tag, said.note, said.on_screen(), rows)
    return committed(session, said)


@router.post("/undo")
def undo(session: SessionDep, asked: Undo) -> Reply:
    return committed(
        session, asked, undone=session.undo(receipts.Request(asked.reviewer, asked.key), asked.card)
    )


@router.get("/outcome")
def outcome(session: SessionDep, key: Key, reviewer: Reviewer = "") -> Reply:
    return Reply(verdicts.outcome(session.project, receipts.Request(reviewer, key)))


@router.post("/leave")
def leave(session: SessionDep, who: ReviewerRequest) -> Reply:
    session.card_queue.leave(who.reviewer)
    return Reply({})


@router.get("/row")
def row(session: SessionDep, id: str) -> Reply:
    return Reply(session.row(id))


@router.get("/values")
def values(session: SessionDep, id: str, search: Search = "") -> Reply:
    return Reply(records.all_values(session.project.fit(), id, search))


@router.get("/twins")
def twins(session: SessionDep, id: str, page: PageNumber = 0) -> Reply:
    return Reply(records.twins(session.project.fit(), id, page))


@router.get("/timeline")
def timeline(session: SessionDep, id: str) -> Reply:
    return Reply(timelines.timeline_record(session.project, id))


@router.get("/lines")
def lines(
    session: SessionDep, id: str, page: PageNumber = 0, kind: str | None = None, find: Search = ""
) -> Reply:
    return Reply(line_pages.page_of_lines(session.project, id, page, kind, find))


@router.get("/second-looks")
def second_looks(session: SessionDep) -> Reply:
    return Reply(progress.second_looks(session.card_queue))
