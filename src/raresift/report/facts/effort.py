"""How much reading the findings took."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import altair as alt

from raresift.project.fitting.fit import Fit
from raresift.project.project import OpenProject
from raresift.report.quality_charts import events_found
from raresift.report.quality_records import found_points
from raresift.review.progress import GAPS_NEEDED, reading_gaps
from raresift.simulation.replay import SIMULATED_EXPERT, Simulation
from raresift.store.journal import Entry


@dataclass(frozen=True)
class Effort:
    read: int
    along: int  # further rows, which were only tagged as part of a stretch
    imported: int  # rows of known incidents
    cards: int  # of the rows read, those that were not drawn for an audit
    events_on_cards: int
    unsure: int
    tags_by_reviewer: dict[str, int]
    simulated_tags: int
    timed_tags: int
    seconds: float  # that the timed tags took
    dried_up: bool
    events_look_common: bool
    chart: alt.LayerChart | None


def effort(project: OpenProject, fit: Fit, simulation: Simulation | None) -> Effort:
    status = project.status()
    found, imported = status["found"], status["rows_imported"]
    reviewers = Counter(
        entry.reviewer for verdict in fit.verdicts.values() for entry in verdict.tags if not entry.imported
    )
    curves = {"as raresift chose them" if simulation else "in the order tagged": found_points(found)}
    if simulation:
        curves["had the most unusual rows been read"] = found_points(simulation.found_by_novelty)
        curves["had rows been read at random"] = found_points(simulation.found_at_random)
    gaps = _reading_times(project.journal.statements())
    return Effort(
        read=status["rows_tagged"] - status["rows_along"],
        along=status["rows_along"] - imported,
        imported=imported,
        cards=len(found),
        events_on_cards=found[-1] if found else 0,
        unsure=status["unsure"],
        tags_by_reviewer=dict(reviewers.most_common()),
        simulated_tags=reviewers[SIMULATED_EXPERT],
        timed_tags=len(gaps),
        seconds=sum(gaps),
        dried_up=status["dried_up"],
        events_look_common=status["events_look_common"],
        chart=events_found(curves) if any(found) else None,
    )


def _reading_times(statements: Sequence[Entry]) -> list[float]:
    """Of all people. Empty if too few to go by."""
    times = defaultdict(list)
    for entry in statements:
        if entry.reviewer != SIMULATED_EXPERT and entry.kind != "along" and not entry.imported:
            times[entry.reviewer].append(entry.time)
    reading = [gap for own in times.values() for gap in reading_gaps(sorted(own))]
    return reading if len(reading) >= GAPS_NEEDED else []
