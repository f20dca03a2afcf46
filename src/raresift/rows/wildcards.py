"""Names with wildcards."""

import re
from functools import lru_cache

from raresift.io.columns import fold

_SIGNS = re.compile(r"(\[[*?]\]|[*?])")


def is_wildcard(text: str) -> bool:
    return bool(_SIGNS.search(text))


def literally(name: str) -> str:
    """The wildcard that matches only this name."""
    return re.sub(r"[*?]", r"[\g<0>]", name)


def matches(wildcard: str, name: str) -> bool:
    """`*` is any text and `?` any one character, unless in brackets. Case does not matter.

    >>> matches("et scan*", "ET SCAN [1] nmap"), matches("*[1]*", "ET 1"), matches("why[?]", "why?")
    (True, False, True)
    """
    return bool(_compiled(wildcard).fullmatch(fold(name)))


def plain_runs(wildcard: str) -> list[str]:
    """The pieces of text that all of its matches hold.

    >>> plain_runs("www*.example.???")
    ['www', '.example.']
    """
    return list(filter(None, _SIGNS.split(wildcard)[::2]))


def names_kind(text: str, kind: str) -> bool:
    """Kinds may differ only by case, so a plain name is taken exactly."""
    return matches(text, kind) if is_wildcard(text) else text == kind


@lru_cache(maxsize=1024)
def _compiled(wildcard: str) -> re.Pattern[str]:
    runs = [""]
    for piece in _SIGNS.split(fold(wildcard)):
        if piece == "*":
            runs.append("")
        else:
            runs[-1] += "." if piece == "?" else re.escape(piece[1] if _SIGNS.fullmatch(piece) else piece)
    # A run between two stars takes its first fit for good, so many stars cost no backtracking.
    middle = "".join(f"(?>.*?{run})" for run in runs[1:-1])
    return re.compile(runs[0] + middle + (f".*{runs[-1]}" if runs[1:] else ""), re.DOTALL)
