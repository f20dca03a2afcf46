"""Where a project stands, and what to do next."""

from collections import Counter
from typing import Any

from raresift.project.workbench import Fit


def status(fit: Fit) -> dict[str, Any]:
    bench, settings, verdicts = fit.bench, fit.settings, fit.verdicts
    agreed = Counter(verdict.agreed for verdict in verdicts.values())
    facts: dict[str, Any] = {
        "rows": len(bench.rows),
        "detectors": len(bench.detectors),
        "patterns": len(bench.sifter.pool),
        "method": settings.method,
        "tags": sum(len(verdict.tags) for verdict in verdicts.values()),
        "events": sum(agreed[name] for name in settings.classes[1:]),
        "classes": {name: agreed[name] for name in settings.classes},
        "unsure": sum(not verdict.classes for verdict in verdicts.values()),
        "disagreements": [
            {"id": id, "tags": {entry.reviewer: entry.tag for entry in verdict.tags}}
            for id, verdict in verdicts.items()
            if verdict.disputed
        ],
        "threshold": bench.sifter.threshold,
        "set_aside": bench.set_aside,
        "cards_waiting": int(bench.sifter.waiting(fit.votes).sum()),
    }
    return facts | {"next": _advice(facts)}


def _advice(facts: dict[str, Any]) -> str:
    tag_more = (
        "`raresift queue PROJECT --out cards.xlsx`, fill in the tags, then `raresift tag PROJECT cards.xlsx`"
    )
    results = "`raresift score PROJECT --events`"
    if facts["disagreements"]:
        return (
            "Settle the disagreements: `raresift tag PROJECT FILE --settle`. Until then they train nothing."
        )
    if not facts["cards_waiting"]:
        lower = ", or lower the threshold with `raresift tune`" if facts["set_aside"] else ""
        return f"No cards are left. See the results with {results}{lower}."
    if not facts["events"]:
        return f"Tag cards until you find an event: {tag_more}."
    return f"Keep tagging while events turn up: {tag_more}. See the results with {results}."
