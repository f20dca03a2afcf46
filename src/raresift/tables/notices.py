"""Telling the user what was done to their data."""

import logging
from collections.abc import Iterable


def notice(message: str) -> None:
    logging.getLogger("raresift").warning("%s", message)


def plural(count: int, noun: str) -> str:
    """
    >>> plural(1, "row"), plural(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(value: object) -> str:
    """Show a user's value on one short line."""
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def some(items: Iterable[str], most: int = 5) -> str:
    """
    >>> some("abcd", most=2)
    'a, b and 2 more'
    """
    listed = list(items)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
