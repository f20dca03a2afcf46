"""How grave an alert is, from the number or word that its log gives it."""

import math
from collections.abc import Mapping, Sequence

from raresift.io.columns import Severity, fold

# From 0 to 1. The words of syslog, Sigma, Falco and Windows, with their usual short forms.
_WORDS = {
    word: gravity
    for gravity, words in (
        (0.0, "debug trace verbose none"),
        (0.1, "info information informational"),
        (0.3, "low notice minor"),
        (0.5, "medium med moderate warning warn"),
        (0.7, "high error err major"),
        (0.9, "critical crit severe"),
        (1.0, "alert emergency emerg emer fatal"),
    )
    for word in words.split()
}
_GRAVEST_TO_LEAST = 2.0  # mild: a rule's author knows less of a site than its log shows
HIGH = round(_GRAVEST_TO_LEAST ** (_WORDS["high"] - 0.5), 3)  # the weight of that severity
MEDIUM = round(_GRAVEST_TO_LEAST**-0.1, 3)  # halfway between those of "low" and "medium"


def severity_named(column: str, known: Sequence[Severity], levels: Sequence[str], falling: bool) -> Severity:
    """That of `--severity COLUMN`. A known tool's column keeps the tool's scale."""
    if levels or falling:
        return Severity(column, levels=tuple(levels), falling=falling)
    span = next((s.span for s in known if fold(s.column) == fold(column)), None)
    return Severity(column, span, falling=not span and fold(column).endswith("alert.severity"))


def grade(text: str, severity: Severity) -> float | None:
    """Larger is graver. It is from 0 to 1, but for numbers on a scale whose ends are not known.

    >>> grade("High", Severity("level")), grade("1", Severity("severity", span=(4, 1)))
    (0.7, 1.0)
    """
    if severity.levels:
        order = list(map(fold, severity.levels))
        return order.index(fold(text)) / max(len(order) - 1, 1) if fold(text) in order else None
    if (number := _number(text)) is None:
        return _WORDS.get(fold(text))
    if severity.span:
        return _share(number, *severity.span)
    return -number if severity.falling else number


def reaches(text: str, least: str, severity: Severity) -> bool | None:
    """Whether it is that grave or graver. None if the scale cannot compare the two.

    >>> [reaches("2", least, Severity("priority", span=(4, 1))) for least in ("3", "1", "12", "medium")]
    [True, False, None, True]
    """
    own, bar, span = grade(text, severity), grade(least, severity), severity.span
    if own is None or bar is None:
        return None
    number, limit = _number(text), _number(least)
    if not severity.levels and not span and (number is None) != (limit is None):
        return None
    if span and limit is not None and not min(span) <= limit <= max(span):
        return None
    return own >= bar


def is_number(text: str) -> bool:
    return _number(text) is not None


def weights(severities: Mapping[str, str], severity: Severity) -> dict[str, float]:
    """The a-priori weight of each kind. On an open scale the kinds themselves set the ends."""
    grades = {kind: g for kind, text in severities.items() if (g := grade(text, severity)) is not None}
    if not severity.span and not severity.levels:
        numbers = {kind: g for kind, g in grades.items() if _number(severities[kind]) is not None}
        least, gravest = min(numbers.values(), default=0), max(numbers.values(), default=0)
        grades |= {kind: _share(number, least, gravest) for kind, number in numbers.items()}
    return {kind: round(_GRAVEST_TO_LEAST ** (g - 0.5), 3) for kind, g in grades.items()}


def _share(number: float, least: float, gravest: float) -> float:
    return 0.5 if least == gravest else min(max((number - least) / (gravest - least), 0.0), 1.0)


def _number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None
