"""How a project's latest rows differ from those that its model was fitted to."""

from functools import partial

import numpy as np

from raresift.core.arrays import chunks
from raresift.core.drift import DriftCounts
from raresift.core.scorer import Scores
from raresift.project.fitting.current_rows import Contents
from raresift.project.project import OpenProject
from raresift.project.watching import recent_scores
from raresift.project.watching.arrivals import positions_after
from raresift.rows.batch import Batch
from raresift.scoring.labeller import Labeller


def drift_between(project: OpenProject, after: int, until: int) -> tuple[Labeller, DriftCounts]:
    """Of a project with time."""
    scored = recent_scores.scored_since(project, after)
    counts = _blank(scored.model)
    for own in scored.each_part(partial(_count, after, until)):
        counts.merge(own)
    return scored.model, counts


def drift_after(model: Labeller, now: Contents, total: int) -> DriftCounts:
    """Of a table without time: the rows that came since it had so many."""
    counts, positions = _blank(model), positions_after(now, total)
    for some in chunks(len(positions), model.encoder.cells_per_row):
        model.rate(now.rows.batch_at(positions[some]), counts)
    return counts


def _blank(model: Labeller) -> DriftCounts:
    return model.scorer.drift_counts()


def _count(after: int, until: int, model: Labeller, number: int, batch: Batch, scores: Scores) -> DriftCounts:
    counts, time = _blank(model), batch.frame.get_column(model.schema.time or "").to_physical().to_numpy()
    if len(rows := np.flatnonzero((time > after) & (time <= until))):
        model.rate(batch[rows], counts)
    return counts
