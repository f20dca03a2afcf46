"""Routes for reading cards and tagging them. Ids travel as text, and never in a path."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, StringConstraints

from raresift.project.audit import Subject
from raresift.project.review import progress, records, timelines
from raresift.web.guard import LARGEST_BODY
from raresift.web.replies import Reply, Reviewer, TheDesk

router = APIRouter()
# Any constraint makes Pydantic refuse half a surrogate pair, which JSON allows and SQLite does not.
Text = Annotated[str, StringConstraints(max_length=LARGEST_BODY)]


class Someone(BaseModel):
    reviewer: Reviewer = ""
    audit: Subject | None = None  # the one that they are reading


class Tag(Someone):
    id: Text
    tag: Text
    note: Text | None = None
    settle: bool = False


class Stretch(Someone):
    card: Text
    first: Text
    last: Text
    tag: Text
    note: Text | None = None


@router.get("/session")
def session(desk: TheDesk, request: Request) -> Reply:
    project, reviewer = desk.project, request.app.state.reviewer
    return Reply({"project": project.folder.name, "reviewer": reviewer, "has_lines": bool(project.line_rows)})


@router.get("/state")
def state(desk: TheDesk, reviewer: Reviewer = "", audit: Subject | None = None) -> Reply:
    return Reply(desk.state(reviewer, audit))


@router.post("/tag")
def tag(desk: TheDesk, said: Tag) -> Reply:
    """Answers only after the commit, and with the next card, so a key press is one request."""
    desk.project.tag(said.id, said.tag, said.note, said.reviewer, settle=said.settle)
    return Reply(desk.state(said.reviewer, said.audit))


@router.post("/stretch")
def stretch(desk: TheDesk, said: Stretch) -> Reply:
    desk.tag_stretch(said.card, said.first, said.last, said.tag, said.note, said.reviewer)
    return Reply(desk.state(said.reviewer, said.audit))


@router.post("/undo")
def undo(desk: TheDesk, who: Someone) -> Reply:
    undone = desk.undo(who.reviewer)
    return Reply(desk.state(who.reviewer, who.audit) | {"undone": undone})


@router.post("/leave")
def leave(desk: TheDesk, who: Someone) -> Reply:
    desk.dealer.leave(who.reviewer)
    return Reply({})


@router.get("/row")
def row(desk: TheDesk, id: str) -> Reply:
    return Reply(desk.row(id))


@router.get("/values")
def values(desk: TheDesk, id: str) -> Reply:
    return Reply(records.all_values(desk.project.fit(), id))


@router.get("/twins")
def twins(desk: TheDesk, id: str, page: Annotated[int, Query(ge=0, le=10**9)] = 0) -> Reply:
    return Reply(records.twins(desk.project.fit(), id, page))


@router.get("/timeline")
def timeline(desk: TheDesk, id: str) -> Reply:
    return Reply(timelines.timeline_record(desk.project, id))


@router.get("/lines")
def lines(desk: TheDesk, id: str) -> Reply:
    return Reply(records.raw_lines(desk.project, id))


@router.get("/second-looks")
def second_looks(desk: TheDesk) -> Reply:
    return Reply(progress.second_looks(desk.dealer))
