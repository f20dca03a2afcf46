"""Routes for the audits. Their cards come with the state, and their answers are ordinary tags."""

from typing import Annotated

from fastapi import APIRouter, Query

from raresift.project.tags.audit import Subject
from raresift.review import audits, progress
from raresift.web.replies import Reply, Reviewer, ReviewerRequest, SessionDep, committed

router = APIRouter(prefix="/audit")
MOST_ROWS = 10**12


class Start(ReviewerRequest):
    subject: Subject
    after: int = 0  # the number of the audit that it replaces


@router.get("/plan")
def plan(
    session: SessionDep,
    reviewer: Reviewer = "",
    cards: Annotated[int, Query(ge=1, le=MOST_ROWS)] = 50,
    wanted: Annotated[int | None, Query(ge=0, le=MOST_ROWS)] = None,
) -> Reply:
    planned = audits.plan_record(session.project, cards, wanted)
    return Reply(planned | {"pace": progress.pace(session.project.journal.statements(), reviewer)})


@router.get("/bound")
def bound(session: SessionDep, compare: bool = False) -> Reply:
    return Reply(audits.bound_record(session.project, compare))


@router.get("/precision")
def precision(session: SessionDep, compare: bool = False) -> Reply:
    return Reply(audits.precision_record(session.project, compare))


@router.post("/start")
def start(session: SessionDep, wanted: Start) -> Reply:
    session.start_audit(wanted.subject, wanted.after)
    return committed(session, wanted)
