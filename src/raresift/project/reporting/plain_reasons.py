"""An event's reasons for a reader who knows the data's columns but no statistics.

With time, the model's own reasons can name one column three ways, or only a score over all columns.
Here every term is credited to the column behind it, and each column speaks once.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.model.encoder import encode
from raresift.model.model import Model
from raresift.model.reasons import FAINT, MOST_TERMS
from raresift.project.workbench import Fit

RARE = 0.05  # of rows. A commoner change is no reason to give.


@dataclass(frozen=True)
class Reason:
    statement: str
    rarity: str


def plain_reasons(fit: Fit, ids: Sequence[str], labels: Sequence[str]) -> list[list[Reason]]:
    """For each event row, the columns that speak most for its label, or else its most unusual ones."""
    if not ids:
        return []
    model, rows = fit.model(), fit.bench.rows
    frame = rows.take(rows.positions(ids))
    scores = model.scorer.score(encode(frame, model.detectors))
    reasons = []
    for row, states, novelty, label in zip(
        frame.iter_rows(named=True), scores.states, scores.contributions, labels, strict=True
    ):
        evidence, support = model.evidence[model.classes.index(label) - 1], np.zeros(len(novelty))
        for side in evidence.members.T:
            np.add.at(support, side, evidence.terms(states[None])[0] / 2)
        speakers = _speakers(model, states, support) or _speakers(model, states, novelty)
        reasons.append(
            [Reason(_statement(model, i, row), model.wordings[i].rarity(states[i])) for i in speakers]
        )
    return reasons


def _speakers(model: Model, states: Ints, support: Floats) -> list[int]:
    """One detector for each of the strongest columns: the column itself, unless only its change is rare."""
    by_column, rare = defaultdict(list), {}
    for i in np.flatnonzero(support > 1e-9).tolist():
        detector, wording = model.detectors[i], model.wordings[i]
        rare[i] = wording.rows_as_far_out(states[i]) <= RARE * wording.scale.rows.sum()
        if not detector.is_derived or (detector.source and rare[i]):
            by_column[detector.source or detector.name].append(i)
    strongest = sorted(by_column.values(), key=lambda members: -support[members].sum())[:MOST_TERMS]
    return [
        max(members, key=lambda i: (rare[i], not model.detectors[i].is_derived, support[i]))
        for members in strongest
        if support[members].sum() > FAINT * support[strongest[0]].sum()
    ]


def _statement(model: Model, detector: int, row: Mapping[str, Any]) -> str:
    """A value beside its entity's usual one is plainer than a number of standard deviations."""
    wording = model.wordings[detector]
    if wording.detector.kind != "against its usual" or not (usual := wording.usual_for(row)):
        return wording.statement(row)
    column = next(each for each in model.wordings if each.detector.name == wording.detector.source)
    where = f" for this {model.schema.entity}" if model.schema.entity else ""
    return f"{column.statement(row)}, where {usual} is usual{where}"
