"""Routes for the policy: its lines, the preview of a change, and saving it."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from raresift.review import policy_pages
from raresift.web.replies import ChangeRequest, Key, PageNumber, Reply, Search, SessionDep, committed
from raresift.web.review_routes import Text

router = APIRouter(prefix="/policy")
Cell = Literal["action", "entity", "kind", "field", "value", "severity", "start", "end", "note"]


class AskedChange(BaseModel):
    add: list[dict[Cell, Text]] = []
    remove: list[dict[Cell, Text]] = []
    take_back: int | None = Field(default=None, ge=0, le=10**9)

    @property
    def change(self) -> policy_pages.Change:
        return policy_pages.Change(**self.model_dump(include={"add", "remove", "take_back"}))


class PolicyRequest(ChangeRequest, AskedChange):
    seen: Key


@router.get("")
def lines(session: SessionDep, search: Search = "", page: PageNumber = 0) -> Reply:
    return Reply(policy_pages.page_of(session.project, search, page))


@router.post("/preview")
def preview(session: SessionDep, wanted: AskedChange) -> Reply:
    return Reply(policy_pages.preview(session.project, wanted.change))


@router.post("/change")
def change(session: SessionDep, wanted: PolicyRequest) -> Reply:
    policy_pages.save(session.project, wanted.request, wanted.change, wanted.seen)
    return committed(session, wanted)
