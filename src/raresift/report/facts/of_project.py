"""The report of a project."""

from pathlib import Path

import numpy as np

from raresift.core.novelty import threshold_bounds
from raresift.disk import FilePath
from raresift.messages import notices_withheld
from raresift.project.fitting.fit import Fit
from raresift.project.project import OpenProject
from raresift.project.rules.fitted_rules import FittedRules
from raresift.project.tuning import policy_hits
from raresift.report.exhibits import NetworkExhibit, NoveltyExhibit, QualityExhibit
from raresift.report.facts.agreement import agreement
from raresift.report.facts.effort import effort
from raresift.report.facts.findings import FindingsTally
from raresift.report.facts.incidents import incidents_of
from raresift.report.facts.known_answers import TruthTally
from raresift.report.facts.provenance import provenance
from raresift.report.page import write_page
from raresift.report.ranking import rank_detectors
from raresift.review.thresholds import least_novelty_by_firing, tagged_events
from raresift.simulation.paper_example import LEAST_FIRING
from raresift.simulation.replay import Simulation, is_made_up

SMALLEST_AUDIT = 100


def write_report(
    project: OpenProject,
    path: FilePath,
    truth: str | None = None,
    *,
    simulation: Simulation | None = None,
    title: str | None = None,
) -> None:
    """`truth` names a column of known answers. `simulation` is the run that gave the project its tags."""
    fit = project.fit()
    findings = FindingsTally(fit)
    answers = None if truth is None else TruthTally(project, fit, truth)
    with notices_withheld():  # the report says it all
        for part in fit.score_in_parts():
            findings.count(part)
            if answers:
                answers.count(part)
    known = answers.result() if answers else None
    found = findings.result()
    write_page(
        Path(path),
        "project.html",
        title=title or project.folder.resolve().name,
        made_up=is_made_up(project),
        simulation=simulation,
        findings=found,
        policy=policy_hits.count(fit.settings.policy, fit.prepared.contents) if fit.settings.policy else None,
        incidents=incidents_of(fit) if fit.prepared.in_time else None,
        effort=effort(project, fit, simulation),
        bound=project.bound(),
        plan={cards: missed for cards, missed in project.plan(SMALLEST_AUDIT).bounds.items() if cards},
        precision=project.precision(),
        known=known,
        level=fit.model().scorer.level,
        filter_is_final=fit.active_learner.filter_is_final,
        sampled=fit.active_learner.pool.index.is_sampled,
        novelty=_novelty(fit),
        quality=QualityExhibit.of({"": known.unread}) if known and known.unread.confusion.rows else None,
        network=_network(fit),
        detector_noun="kind" if fit.prepared.lines else "sensor" if fit.prepared.in_time else "detector",
        rules=FittedRules.of(fit),
        agreement=agreement(project.journal.statements(), fit.verdicts),
        provenance=provenance(project, fit, found.in_steps),
    )


def _network(fit: Fit) -> NetworkExhibit | None:
    if not fit.model().scorer.network:
        return None
    ranking = rank_detectors(fit.model(), fit.state_counts, fit.prepared.weights)
    return NetworkExhibit.of(ranking) if ranking.telling else None


def _novelty(fit: Fit) -> NoveltyExhibit:
    pool = fit.active_learner.pool
    events = tagged_events(fit)[1]
    least = least_novelty_by_firing(fit)
    bounds = threshold_bounds(least, np.arange(len(least)), LEAST_FIRING, events)
    return NoveltyExhibit.of(pool.novelty, pool.weights, events, fit.threshold, bounds)
