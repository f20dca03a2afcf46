"""Notices, progress and their wording. Lower layers speak here, and the command line decides the look."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
Tracker = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

logger = logging.getLogger("raresift")
tracker: ContextVar[Tracker] = ContextVar("tracker", default=lambda steps, what, total: steps)


class Withheld(list[str]):
    """Notices, and the facts behind those that a program may act on."""

    def __init__(self) -> None:
        super().__init__()
        self.facts: list[object] = []


_withheld: ContextVar[Withheld | None] = ContextVar("withheld", default=None)


@contextmanager
def notices_withheld() -> Iterator[Withheld]:
    """For work whose notices the user has had before, or will get from another process."""
    withheld = Withheld()
    token = _withheld.set(withheld)
    try:
        yield withheld
    finally:
        _withheld.reset(token)


def notice(text: str, *facts: object) -> None:
    if (withheld := _withheld.get()) is None:
        logger.warning("%s", text)
    else:
        withheld.append(text)
        withheld.facts += facts


def progress(steps: Iterable[T], what: str, total: int | None = None) -> Iterable[T]:
    return tracker.get()(steps, what, total)


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    """
    >>> plural(1, "row"), plural(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def percent(share: float) -> str:
    """
    >>> [percent(share) for share in (0, 0.0034, 0.046, 0.5, 0.9991)]
    ['0%', '0.34%', '4.6%', '50%', '100%']
    """
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"


def quoted(value: object) -> str:
    """Show a user's value on one short line."""
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def some(items: Iterable[str], most: int = 5, between: str = ", ") -> str:
    """
    >>> some("abcd", most=2)
    'a, b and 2 more'
    """
    listed = list(items)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return between.join(listed[:most]) + rest


def silence_in_words(stopped: dict[str, str]) -> str:
    listed = some((f"{name or '(no name)'} (last row {time})" for name, time in stopped.items()))
    return f"{plural(len(stopped), 'entity', 'entities')} stopped reporting: {listed}."
