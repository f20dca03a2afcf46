"""Routes for the rules: their list, the rows behind one, and their downloads."""

from typing import Literal

from fastapi import APIRouter, Response

from raresift.export.select import select_of
from raresift.review.rule_pages import rows_behind, rules_record
from raresift.web.replies import PageNumber, Reply, SessionDep

router = APIRouter()


@router.get("/rules")
def rules(session: SessionDep) -> Reply:
    return Reply(rules_record(session.rules(), session.project.database))


@router.get("/rule-rows")
def rule_rows(session: SessionDep, id: str, page: PageNumber = 0) -> Reply:
    return Reply(rows_behind(session.rules(as_listed=True), id, page, session.verdicts))


@router.get("/rule-download")
def rule_download(session: SessionDep, ending: Literal["yml", "sql"]) -> Response:
    content = session.rules().sigma() if ending == "yml" else select_of(session.project.model())
    headers = {"Content-Disposition": f'attachment; filename="raresift.{ending}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")
