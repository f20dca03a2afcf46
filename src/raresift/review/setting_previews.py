"""The settings as the page shows them, and what changing them would do. Only what was previewed is saved."""

import hashlib
from dataclasses import asdict

from raresift.core.arrays import Ints
from raresift.core.scorer import Doubt
from raresift.logs.terms import fields_of
from raresift.project.fitting.fit import Fit
from raresift.project.fitting.prepared_rows import PreparedRows
from raresift.project.project import OpenProject
from raresift.project.tuning.setting_changes import SettingChanges
from raresift.review.receipts import OutOfDateError, Request, once
from raresift.review.records import Record, named_like
from raresift.review.thresholds import tagged_events


def settings_record(fit: Fit, search: str = "") -> Record:
    """Of the detectors and fields, it has those that the search finds."""
    settings = fit.settings
    fields = fields_of(fit.prepared.lines.schema) if fit.prepared.lines and fit.prepared.log else []
    weights = [
        {"name": column.name, "weight": settings.weighing.of(column.name), "is_field": False}
        for column in fit.prepared.rows.schema.detectors
    ] + [
        {"name": name, "weight": settings.weighing.named.get(name, 1.0), "is_field": True} for name in fields
    ]
    return {
        "method": settings.method,
        "k": settings.k,
        "level": fit.model("filter").scorer.level,
        "level_is_set": settings.level is not None,
        "default_level": fit.active_learner.method.default_level,
        "threshold_is_set": settings.threshold_share is not None or settings.threshold_score is not None,
        "weights": named_like(search, weights, "name"),
    }


def preview(project: OpenProject, changes: SettingChanges) -> Record:
    """`basis` is what `save` asks for."""
    basis = _basis(project, changes)  # first, so that a change during the work below outdates it
    fit = project.fit()
    contents = fit.prepared.contents
    settings = changes.settings(fit.settings, contents.rows.schema, fit.prepared.line_schema)
    prepared = fit.prepared if fit.prepared.serves(contents, settings) else PreparedRows(contents, settings)
    before, old_labels = _outcome(fit)
    after, new_labels = _outcome(Fit(prepared, settings, fit.revision, fit.verdicts, fit.run, fit.inherited))
    return {
        "before": before,
        "after": after,
        "relabelled": int((old_labels != new_labels).sum()),
        "no_longer_events": int(((old_labels > 0) & (new_labels <= 0)).sum()),
        "newly_events": int(((old_labels <= 0) & (new_labels > 0)).sum()),
        "basis": basis,
    }


def save(project: OpenProject, request: Request, changes: SettingChanges, basis: str) -> None:
    with once(project, request) as entries:
        if entries is not None:
            if basis != _basis(project, changes):
                raise OutOfDateError("Tags, rows or settings have changed since the preview.")
            project.tune(**asdict(changes))


def _basis(project: OpenProject, changes: SettingChanges) -> str:
    """A digest of all that a preview depends on."""
    with project.database.reading():
        stored = [project.database.text(name) for name in ("settings", "schema", "parts")]
        facts = [*stored, project.journal.snapshot()[0], changes]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _outcome(fit: Fit) -> tuple[Record, Ints]:
    (labels, doubts), active_learner = fit.scored().gathered("label", "doubt"), fit.active_learner
    return {
        "events": int((labels > 0).sum()),
        "ambiguous": int((doubts != Doubt.NONE).sum()),
        "set_aside": fit.set_aside,
        "cards": active_learner.patterns_among(active_learner.waiting(fit.votes)),
        "tagged_events_under": int((tagged_events(fit)[1] < fit.threshold).sum()),
    }, labels
