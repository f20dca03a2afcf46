"""A card's findings, gathered by the user's own detectors.

With time, each detector has several change features. One by one they would fill the card with repeats.
"""

from dataclasses import asdict
from typing import Any

from raresift.model.model import Model
from raresift.project.cards.cards import Card
from raresift.scoring.explanation import Finding


def findings_by_detector(card: Card, model: Model) -> dict[str, list[dict[str, Any]]]:
    """`findings` has a line per detector, and `summaries` those that speak of all detectors together.

    Readings outside their bands come first, then other unusual values, then those that only changed.
    A value in its usual range may add a little novelty, but has not fired.
    """
    wordings = {wording.detector.name: wording for wording in model.wordings}
    groups: dict[str, list[Finding]] = {}
    summaries = []
    for finding in card.findings:
        detector = wordings[finding.detector].detector
        if detector.kind == "summary":
            summaries.append(asdict(finding))
        elif detector.is_derived or not wordings[detector.name].is_usual(card.values[detector.name]):
            groups.setdefault(detector.source or detector.name, []).append(finding)

    def line(name: str, found: list[Finding]) -> dict[str, Any]:
        own = next((finding for finding in found if finding.detector == name), None)
        changes = [finding.value for finding in found if finding is not own]
        unexpected = [card.unexpected[name]] if name in card.unexpected else []
        rarest = own or next(iter(found), None)
        return {
            "detector": name,
            "value": wordings[name].value(card.values[name]),
            "usual": wordings[name].usual,
            "fired": own is not None or bool(unexpected),
            "changes": list(dict.fromkeys(unexpected + changes)),
            "rarity": rarest.rarity if rarest else "",
            "brief_rarity": rarest.brief_rarity if rarest else "",
            "novelty": sum(finding.novelty for finding in found),
        }

    first = [line(name, groups.pop(name, [])) for name in card.unexpected]
    lines = [line(name, found) for name, found in groups.items()]
    lines.sort(key=lambda line: (not line["fired"], -line["novelty"]))
    return {"findings": first + lines, "summaries": summaries}
