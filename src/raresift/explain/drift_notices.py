"""Drift, in plain words."""

from collections.abc import Iterator, Sequence

from raresift.core.drift import Drift, DriftCounts
from raresift.messages import notice, percent, quoted, some
from raresift.rows.detectors import Detector

# In a series, a burst of this many rows can come from one cause.
ROWS_PER_BURST = 10

HEADINGS = {
    "silent": "Gone silent",
    "stuck": "Stuck at one value",
    "noisy": "Firing far more often than before",
    "extreme": "Often at values that used to be rare",
}


def give(counts: DriftCounts, detectors: Sequence[Detector], timed: bool) -> None:
    for sentence in in_words(found_in(counts, detectors, timed), detectors):
        notice(sentence)


def found_in(counts: DriftCounts, detectors: Sequence[Detector], timed: bool) -> list[Drift]:
    own = [i for i, detector in enumerate(detectors) if not detector.is_derived]
    return list(counts.drifts(own, ROWS_PER_BURST if timed else 1))


def in_words(
    drifts: Sequence[Drift], detectors: Sequence[Detector], are_added: bool = False
) -> Iterator[str]:
    advice = "Tag a few of the new cards." if are_added else "Add them to the project and tag a few."
    for kind, heading in HEADINGS.items():
        if found := [_named(drift, detectors) for drift in drifts if drift.kind == kind]:
            yield f"Drift. {heading}: {some(found)}."
    for drift in drifts:
        if drift.kind == "poor fit":
            yield (
                "Drift. These rows fit the model much worse than its training rows did: "
                f"{percent(drift.now)} "
                f"fit as badly as the worst {percent(drift.before)} then. {advice}"
            )


def _named(drift: Drift, detectors: Sequence[Detector]) -> str:
    detector = detectors[drift.detector or 0]
    name = "the rate of " * (detector.kind == "counter") + quoted(detector.name)
    return (
        name
        if drift.kind == "stuck"
        else f"{name} ({percent(drift.now)} of rows, was {percent(drift.before)})"
    )
