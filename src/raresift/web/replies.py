"""What all routes share: the review session, the chart renderer, the reviewer, and replies in strict JSON."""

import math
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from fastapi import Depends, Query, Request
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel, Field, StringConstraints

from raresift.io.formats.write import write_parts
from raresift.messages import logger
from raresift.project.tags.audit import Subject
from raresift.project.tags.tagging import LONGEST_NAME
from raresift.report.drawing import ChartRenderer
from raresift.review import receipts
from raresift.review.session import ReviewSession


async def _session(request: Request) -> ReviewSession:
    session: ReviewSession = request.app.state.session
    return session


async def _renderer(request: Request) -> ChartRenderer:
    renderer: ChartRenderer = request.app.state.renderer
    return renderer


RendererDep = Annotated[ChartRenderer, Depends(_renderer)]
SessionDep = Annotated[ReviewSession, Depends(_session)]
Reviewer = Annotated[str, StringConstraints(strip_whitespace=True, max_length=LONGEST_NAME)]
Search = Annotated[str, StringConstraints(max_length=1000)]
PageNumber = Annotated[int, Query(ge=0, le=10**9)]
Key = Annotated[str, StringConstraints(max_length=64)]


class ReviewerRequest(BaseModel):
    reviewer: Reviewer = ""
    audit: Subject | None = None  # the one that they are reading


class ChangeRequest(ReviewerRequest):
    """Sent again with the same `key`, it is not made again."""

    key: Key = Field(default_factory=secrets.token_hex)

    @property
    def request(self) -> receipts.Request:
        return receipts.Request(self.reviewer, self.key)


class Reply(JSONResponse):
    def render(self, content: Any) -> bytes:
        return super().render(_finite(content))


def committed(session: ReviewSession, who: ReviewerRequest, **outcome: Any) -> Reply:
    """The answer to a change. It has the next card, so a key press is one request.

    `disputed` counts the rows of the change on which reviewers now disagree.
    """
    try:
        if isinstance(who, ChangeRequest):
            outcome.setdefault("disputed", receipts.disputes(session.project, who.request))
        return Reply(session.state(who.reviewer, who.audit) | outcome)
    except Exception:  # An error would say that the change failed. The page's next poll reports this one.
        logger.debug("No state follows a change.", exc_info=True)
        return Reply(outcome)


def table_file(frames: Iterable[pl.DataFrame], name: str) -> StreamingResponse:
    """It is written whole first, so that a failure is an error and never half a file."""
    folder = tempfile.TemporaryDirectory(prefix="raresift-")  # gone with the reply, even one that is cut off
    write_parts(frames, path := Path(folder.name, name))

    def blocks() -> Iterator[bytes]:
        with folder, path.open("rb") as file:
            yield from iter(lambda: file.read(2**20), b"")

    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Content-Length": str(path.stat().st_size),
    }
    return StreamingResponse(blocks(), headers=headers, media_type="application/octet-stream")


def _finite(value: Any) -> Any:
    """JSON has no NaN and no infinity.

    >>> _finite({"bounds": (0.5, math.nan)})
    {'bounds': [0.5, None]}
    """
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
