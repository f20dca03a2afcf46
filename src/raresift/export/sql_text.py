"""Names, values and long expressions, as SQLite, DuckDB and PostgreSQL all read them."""

import re
from collections.abc import Iterable, Sequence

from raresift.io.columns import BLANK

OFF_WORDS, ON_WORDS = ("false", "no"), ("true", "yes")
# Each operator of a chain is a level of the expression, and SQLite and DuckDB allow 1,000 levels.
LONGEST_CHAIN = 50


def name(column: str) -> str:
    """
    >>> print(name('size "MB"'))
    "size ""MB""\"
    """
    return '"' + column.replace('"', '""') + '"'


def literal(value: str | float) -> str:
    """
    >>> print(literal("it's"), literal(610.0), literal(0.25), literal(1 / 3))
    'it''s' 610 0.25 0.3333333333333333e0
    """
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    written = repr(float(value)).removesuffix(".0")
    # With no exponent DuckDB reads a decimal, and a long one may not become the same float.
    return written + "e0" if len(written) > 15 and "e" not in written else written


def listed(values: Iterable[str | float]) -> str:
    return f"({', '.join(map(literal, values))})"


def numbers_among(words: Iterable[str]) -> list[float]:
    """
    >>> numbers_among(["-9999", "none", "0,5"])
    [-9999.0, 0.5]
    """
    return [float(word.replace(",", ".")) for word in words if re.fullmatch(r" *[-+]?\d+([.,]\d+)? *", word)]


def or_blank(text: str) -> str:
    """For a column in which an empty cell is a category."""
    return f"COALESCE(NULLIF({text}, ''), {literal(BLANK)})"


def can_hold(text: str) -> bool:
    """No statement can have a NUL in it."""
    return "\0" not in text


def summed(terms: Sequence[str]) -> str:
    """The sum of the terms, one a line, in brackets where they are many."""
    between = "\n      + "
    while len(terms) > LONGEST_CHAIN:
        starts = range(0, len(terms), LONGEST_CHAIN)
        terms = [f"({between.join(terms[start : start + LONGEST_CHAIN])})" for start in starts]
    return between.join(terms)
