"""Why one row got its label, as data. The command line, the page and notebooks only draw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from raresift import notebook

MOST_LINES = 12
FINDING_HEADER = ("what", "value", "usual", "how rare", "novelty")
_DECIDERS = {
    "tag": "a tag",
    "twin": "a tag on a row with the same values",
    "filter": "the novelty threshold",
    "network": "the model",
    "policy": "the policy",
}


@dataclass(frozen=True)
class Finding:
    """One detector in one row."""

    detector: str
    value: str
    usual: str
    rarity: str
    share: float  # of rows that are as far out
    novelty: float
    brief_rarity: str  # of this very value, without how often the detector fires
    is_summary: bool = False  # of all sensors, over the last few rows


@dataclass(frozen=True)
class Term:
    term: str
    log_odds: float


@dataclass(frozen=True)
class Gap:
    """A missing value, and what the rest of the row suggests for it."""

    detector: str
    likeliest: str
    probability: float


@dataclass(frozen=True)
class Explanation:
    id: str
    label: str | None
    decided_by: str | None
    ambiguous: bool
    reason: str
    novelty: float
    threshold: float
    findings: list[Finding]  # their novelty adds up to the row's
    level: float
    probability: float | None  # the network's, even where the filter or a tag decided
    log_odds: float | None
    terms: list[Term]  # they add up to the log-odds
    gaps: list[Gap]
    context: dict[str, Any]
    episode: str | None = None  # with time, what the row is part of
    incident: str | None = None
    threshold_applies: bool = True  # False where the network judges every row
    is_set_aside: bool = False  # by the policy

    @property
    def headline(self) -> str:
        if not self.decided_by:
            return f"Row {self.id} has no label yet.{' It is worth a look.' * self.ambiguous}"
        doubt = " That is in doubt, so it is worth a look." * self.ambiguous
        return f"Row {self.id} is {self.label}, decided by {_DECIDERS[self.decided_by]}.{doubt}"

    @property
    def filter_in_words(self) -> str:
        said = f"Its novelty, or how unusual it is: {self.novelty:.4g}"
        if not self.threshold_applies:
            return f"{said}."
        side = "under" if self.novelty < self.threshold else "at or above"
        return f"{said}, {side} the threshold of {self.threshold:.4g}."

    @property
    def network_in_words(self) -> str:
        if self.probability is None and self.is_set_aside:
            return "The model does not judge a row that the policy sets aside."
        if self.probability is None:
            return "The model cannot judge rows until you have tagged an event."
        return f"Probability of an event: {self.probability:.3g}. The model flags a row from {self.level:g}."

    def finding_lines(self) -> list[tuple[object, ...]]:
        return finding_lines(self.findings)

    def evidence_lines(self) -> list[tuple[str, str]]:
        """The largest terms, the rest as one, and their total."""
        terms = list(self.terms)
        if len(terms) > MOST_LINES + 1:
            smallest = sorted(terms[1:], key=lambda term: -abs(term.log_odds))[MOST_LINES - 1 :]
            others = Term(f"{len(smallest)} smaller signs", sum(term.log_odds for term in smallest))
            terms = [*(term for term in terms if term not in smallest), others]
        total = [] if self.log_odds is None else [Term("total", self.log_odds)]
        return [(term.term, f"{term.log_odds:+.3f}") for term in (*terms, *total)]

    def gap_lines(self) -> list[str]:
        return [
            f"{gap.detector} is missing; most likely about {gap.likeliest} ({gap.probability:.0%})."
            for gap in self.gaps[:MOST_LINES]
        ]

    def _repr_html_(self) -> str:
        return notebook.panel(
            self.headline,
            notebook.paragraph(f"Reason: {self.reason}"),
            notebook.record(self.context),
            notebook.paragraph(self.filter_in_words),
            notebook.table(FINDING_HEADER, self.finding_lines()),
            notebook.paragraph(self.network_in_words),
            notebook.table(("evidence", "log-odds"), self.evidence_lines()),
            *map(notebook.paragraph, self.gap_lines()),
        )


def finding_lines(found: Sequence[Finding]) -> list[tuple[object, ...]]:
    """Lines under FINDING_HEADER: the largest findings, and the rest as one."""
    lines: list[tuple[object, ...]] = [
        ("all sensors", f.value, "", f.rarity, f.novelty)
        if f.is_summary
        else (f.detector, f.value, f.usual, f.rarity, f.novelty)
        for f in found
    ]
    if rest := found[MOST_LINES:]:
        lines[MOST_LINES:] = [(f"{len(rest)} more", "", "", "", sum(f.novelty for f in rest))]
    return lines
