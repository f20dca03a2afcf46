"""A card's findings, gathered by the user's own detectors.

With time, each detector has several change features. One by one they would fill the card with repeats.
"""

from dataclasses import asdict
from itertools import starmap
from math import inf
from typing import Any

from raresift.explain.change_wording import CALM
from raresift.explain.wording import Wording
from raresift.model.model import Model
from raresift.project.cards.cards import Card
from raresift.scoring.explanation import Finding


def findings_by_detector(card: Card, model: Model) -> dict[str, list[dict[str, Any]]]:
    """`findings` has a line per detector, and `summaries` those that speak of all detectors together.

    A reading that has a band is held against that alone, and the furthest off comes first. Any other value
    has fired if it adds novelty and lies outside its usual range. What has fired comes before the rest.
    """
    wordings = {wording.detector.name: wording for wording in model.wordings}
    groups: dict[str, list[Finding]] = {name: [] for name in card.expected if model.weights.of(name)}
    summaries = []
    for finding in card.findings:
        detector = wordings[finding.detector].detector
        name = detector.source or detector.name
        if finding.is_summary:
            summaries.append(asdict(finding) | {"stands_out": finding.value != CALM})
        elif detector.is_derived or name in card.expected or not wordings[name].is_usual(card.values[name]):
            groups.setdefault(name, []).append(finding)

    def line(name: str, found: list[Finding]) -> dict[str, Any]:
        own = next((finding for finding in found if finding.detector == name), None)
        changes = [finding.value for finding in found if finding is not own]
        rarest = own or next(iter(found), None)
        fired = own is not None
        if expected := card.expected.get(name):
            # How rare a value is among all entities and hours would only contradict its band.
            fired, rarest = expected.is_outside, None
            changes = [expected.comparison] * fired + [c for c in changes if c != expected.comparison]
        return value_line(card, wordings[name]) | {
            "fired": fired,
            "changes": list(dict.fromkeys(changes)),
            "rarity": rarest.rarity if rarest else "",
            "brief_rarity": rarest.brief_rarity if rarest else "",
            "novelty": sum(finding.novelty for finding in found),
        }

    def rank(line: dict[str, Any]) -> tuple[bool, float]:
        return not line["fired"], -inf if line["detector"] in card.expected else -line["novelty"]

    return {"findings": sorted(starmap(line, groups.items()), key=rank), "summaries": summaries}


def value_line(card: Card, wording: Wording) -> dict[str, Any]:
    name = wording.detector.name
    value, expected = wording.value(card.values[name]), card.expected.get(name)
    usual = expected.band if expected else wording.usual
    return {"detector": name, "value": value, "usual": usual, "has_band": bool(expected)}
