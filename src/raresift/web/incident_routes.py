"""Routes for incidents: the list, one account, its rows, and a verdict on all of it."""

from fastapi import APIRouter

from raresift.io.tag_sheets import SheetTag
from raresift.review import incident_pages
from raresift.review.incident_list import Status
from raresift.web.replies import PageNumber, Reply, Search, SessionDep, committed
from raresift.web.review_routes import Settlement

router = APIRouter()


@router.get("/incidents")
def incidents(
    session: SessionDep,
    status: Status = "all",
    search: Search = "",
    page: PageNumber = 0,
    showing: str | None = None,
) -> Reply:
    return Reply(session.incidents().page(status, search, page, showing))


@router.get("/incident")
def incident(session: SessionDep, id: str) -> Reply:
    return Reply(incident_pages.account_of(session.project, session.with_accounts(), id))


@router.get("/incident-rows")
def incident_rows(session: SessionDep, id: str, page: PageNumber = 0) -> Reply:
    return Reply(incident_pages.rows_of(session.project, session.with_accounts(), id, page))


@router.post("/incident-verdict")
def incident_verdict(session: SessionDep, said: Settlement) -> Reply:
    verdict = SheetTag(said.id, said.tag, said.note or None, said.request.reviewer)
    disputed = incident_pages.give(session.project, said.request, verdict, said.seen, said.on_screen())
    return committed(session, said, disputed=disputed)
