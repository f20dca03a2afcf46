"""Routes for looking through every row. A query is too much for an address, so it comes as a body."""

from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field, StringConstraints

from raresift.review.explore.explorer import AnyTest, Filter, Query
from raresift.web.replies import Reply, Search, SessionDep, table_file

router = APIRouter(prefix="/explore")
Name = Annotated[str, StringConstraints(max_length=100_000)]


class Condition(BaseModel):
    column: Name
    test: AnyTest
    value: Search = ""


class ExploreRequest(BaseModel):
    search: Search = ""
    filters: list[Condition] = Field(default=[], max_length=50)
    like: Name | None = None
    sort: Name = ""
    descending: bool = False

    @property
    def query(self) -> Query:
        filters = [Filter(**wanted.model_dump()) for wanted in self.filters]
        return Query(self.search, filters, self.like, self.sort, self.descending)


class PageRequest(ExploreRequest):
    page: int = Field(default=0, ge=0, le=10**9)
    rescore: bool = False


class DownloadRequest(ExploreRequest):
    ending: Literal["csv", "xlsx"] = "csv"


@router.post("/rows")
def rows(session: SessionDep, asked: PageRequest) -> Reply:
    return Reply(session.explorer(asked.rescore).page(asked.query, asked.page, session.verdicts))


@router.post("/download")
def download(session: SessionDep, asked: DownloadRequest) -> Response:
    return table_file(session.explorer().frames(asked.query, session.verdicts), f"rows.{asked.ending}")


@router.get("/choices")
def choices(session: SessionDep) -> Reply:
    return Reply(session.explorer().choices())


@router.get("/values")
def values(session: SessionDep, column: str) -> Reply:
    return Reply(session.explorer().commonest(column, session.verdicts))


@router.get("/ready")
def ready(session: SessionDep) -> Reply:
    session.explorer().read_ahead()
    return Reply({})
