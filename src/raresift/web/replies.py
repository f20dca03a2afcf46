"""What all routes share: the desk, the painter, and replies in strict JSON."""

import math
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import JSONResponse
from pydantic import StringConstraints

from raresift.project.review.desk import Desk
from raresift.project.tagging import LONGEST_NAME
from raresift.report.drawing import Painter


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


async def _painter(request: Request) -> Painter:
    painter: Painter = request.app.state.painter
    return painter


ThePainter = Annotated[Painter, Depends(_painter)]
TheDesk = Annotated[Desk, Depends(_desk)]
Reviewer = Annotated[str, StringConstraints(strip_whitespace=True, max_length=LONGEST_NAME)]


class Reply(JSONResponse):
    def render(self, content: Any) -> bytes:
        return super().render(_finite(content))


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
