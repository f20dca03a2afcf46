"""Notices and progress. Lower layers say them here, and the command line decides how they look."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
Tracker = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

logger = logging.getLogger("raresift")
tracker: ContextVar[Tracker] = ContextVar("tracker", default=lambda steps, what, total: steps)
_muted = ContextVar("muted", default=False)
logger.addFilter(lambda record: not _muted.get())


@contextmanager
def muted() -> Iterator[None]:
    """For work whose notices the user has had before."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


def notice(text: str) -> None:
    logger.warning("%s", text)


def progress(steps: Iterable[T], what: str, total: int | None = None) -> Iterable[T]:
    return tracker.get()(steps, what, total)
