"""Long names that are shown together, cut where they agree and not where they differ."""

import re
from collections.abc import Sequence
from itertools import groupby

LONGEST_WORD = 12


def shortened(names: Sequence[str], width: int) -> list[str]:
    """Each in about `width` characters. Names that differ still do.

    >>> shortened([f"Web server error of the kind {code} on the front page" for code in (404, 500)], 28)
    ['Web server… 404 on …page', 'Web server… 500 on …page']
    """
    if max(map(len, names), default=0) <= width:
        return list(names)
    cut = {name: _cut(name, names, width) for name in names}
    texts = list(cut.values())
    return [cut[name] if texts.count(cut[name]) == 1 else name for name in names]


def _cut(name: str, others: Sequence[str], width: int) -> str:
    if len(name) <= width:
        return name
    forks = {_fork(name, other) for other in others if other != name}
    starts = {0, *(_word_start(name, fork) for fork in sorted(forks)[-2:])}

    def distance(place: int) -> int:
        """What follows a fork says more than what leads up to it, or than the end."""
        after = (place - start if place >= start else 3 * (start - place) for start in starts)
        return 0 if place in forks else min(*after, 2 * (len(name) - place))

    # Nothing that is far from every start can be among the nearest.
    near = {p for at in (*starts, len(name)) for p in range(max(at - width, 0), min(at + width, len(name)))}
    kept = set(sorted(sorted(near), key=distance)[: width - len(starts) - 1])
    for word in re.finditer(r"[^\W_]+", name):
        letters = set(range(*word.span()))
        if len(letters) <= LONGEST_WORD and not letters <= kept and not letters & (forks | {0}):
            kept -= letters  # half a word only confuses
    runs = groupby(range(len(name)), key=kept.__contains__)
    return "".join("".join(name[p] for p in run) if is_kept else "…" for is_kept, run in runs)


def _fork(name: str, other: str) -> int:
    """The first place at which they differ."""
    pairs = enumerate(zip(name, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(name), len(other)))


def _word_start(name: str, place: int) -> int:
    start = place
    while start and name[start - 1].isalnum():
        start -= 1
    return start if place - start <= LONGEST_WORD else place
