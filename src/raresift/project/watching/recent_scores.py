"""The latest rows of a project, labelled as they are among all of its rows, at the cost of those alone."""

from dataclasses import replace

import numpy as np

from raresift.model.model import Model
from raresift.model.pipeline import OwnTags, ScoredRows, decide_in_time, rate_all
from raresift.project.fitting.feature_cache import FeatureCache
from raresift.project.fitting.fit import classes_of
from raresift.project.fitting.pinned_model import Pin, for_rows
from raresift.project.project import OpenProject
from raresift.runner import on_threads

CHAIN_STEPS = 300  # after so many, the chain has forgotten where it began


def model_in_force(project: OpenProject) -> Model:
    """The model that labels the project's rows. It is pinned, so rows that come later do not change it."""
    with project.database.reading():
        contents, settings, revision = project.contents(), project.settings, project.journal.snapshot()[0]
    if not (model := project.pinned(Pin(contents, settings, revision))):
        fit = project.fit(catch_up=True)
        Pin(fit.prepared.contents, fit.settings, fit.revision).save(model := fit.model())
        project.forget_fit()
    return for_rows(model, contents, None)


def scored_since(project: OpenProject, time: int) -> ScoredRows:
    """Of a project with time."""
    model = model_in_force(project)
    with project.database.reading():
        contents, settings, verdicts = project.contents(), project.settings, project.verdicts()[1]
    assert model.time
    since = time - CHAIN_STEPS * model.time.pace[0] * bool(model.time.chain)
    rows = FeatureCache(contents, settings).rows(since, project.is_alone, keeps_tail=False)
    model, read = for_rows(model, contents, rows.past), rows.rows.positions(verdicts)
    was_read = np.array([verdict.was_shown for verdict in verdicts.values()], bool)
    tags = OwnTags(
        read[read >= 0], classes_of(verdicts, model.classes)[read >= 0], read[was_read & (read >= 0)]
    )
    scores, past = decide_in_time(model, rows, rate_all(model, rows, on_threads), tags)
    assert model.time
    model = replace(model, time=replace(model.time, past=past))
    hidden = np.flatnonzero(rows.series.time < time)
    return ScoredRows(
        model, rows, tags, scores, hidden, stored=project.incident_store.rows(), lines=rows.lines
    )
