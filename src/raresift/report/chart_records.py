"""The plain records that the charts draw, made from a model or an explanation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from raresift.scoring.explanation import Term

Record = dict[str, Any]


@dataclass(frozen=True)
class NoveltyAxis:
    """Linear up to `knee` and logarithmic beyond, since novelty is often 0 and has a long tail."""

    knee: float
    top: float

    @classmethod
    def over(cls, scores: Sequence[float]) -> "NoveltyAxis":
        positive = [score for score in scores if score > 1e-300] or [1.0]
        return cls(float(np.quantile(positive, 0.25)), max(positive) * 1.05)

    def place(self, novelty: float) -> float:
        """From 0 at the left edge to 1 at the right."""
        return float(np.log1p(novelty / self.knee) / np.log1p(self.top / self.knee))

    def ticks(self) -> list[float]:
        """
        >>> NoveltyAxis(knee=1, top=30).ticks()
        [0.0, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0]
        """
        ticks = [0.0]
        for power in range(int(np.log10(self.knee)) - 2, int(np.log10(self.top)) + 1):
            for value in (float(f"{digit}e{power}") for digit in (1, 2, 5)):
                if value <= self.top and self.place(value) - self.place(ticks[-1]) > 0.07:
                    ticks.append(value)
        return ticks


def waterfall_steps(terms: Sequence[Term], most: int = 10) -> list[Record]:
    """Each term as a step from the total before it. The smallest are merged, and the last step is the sum.

    >>> steps = waterfall_steps([Term("start", -3), Term("a", 4), Term("b", 0.5), Term("c", -1)], most=1)
    >>> [(step["term"], step["end"]) for step in steps]
    [('start', -3.0), ('a', 1.0), ('2 smaller signs', 0.5), ('this row', 0.5)]
    """
    first, *rest = terms
    rest.sort(key=lambda term: -abs(term.log_odds))
    if len(rest) > most + 1:
        rest[most:] = [Term(f"{len(rest) - most} smaller signs", sum(t.log_odds for t in rest[most:]))]
    steps, total = [], 0.0
    for term in (first, *rest):
        kind = "total" if term is first else "for" if term.log_odds > 0 else "against"
        steps.append({"term": term.term, "start": total, "end": total + term.log_odds, "kind": kind})
        total += term.log_odds
    return [*steps, {"term": "this row", "start": 0.0, "end": total, "kind": "total"}]
