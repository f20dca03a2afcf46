"""An event's reasons for a reader who knows the data's columns but no statistics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.model.encoder import encode
from raresift.model.model import Model
from raresift.model.reasons import FAINT, MOST_TERMS
from raresift.project.workbench import Fit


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
        halves = evidence.terms(states[None])[0] / 2
        for side in evidence.members.T:
            np.add.at(support, side, halves)
        speakers = _speakers(model, states, support) or _speakers(model, states, novelty)
        reasons.append(
            [Reason(_statement(model, i, row), model.wordings[i].rarity(states[i])) for i in speakers]
        )
    return reasons


def _speakers(model: Model, states: Ints, support: Floats) -> list[int]:
    """One detector for each of the strongest columns."""
    credit = support[None].copy()
    model.reasons.credit_columns(states[None], credit)
    credit[:, model.reasons.summaries] = 0
    strongest = np.argsort(-credit[0], kind="stable")[:MOST_TERMS].tolist()
    return [i for i in strongest if credit[0, i] > max(FAINT * credit.max(), 1e-9)]


def _statement(model: Model, detector: int, row: Mapping[str, Any]) -> str:
    """A value beside its entity's usual one is plainer than a ratio."""
    wording = model.wordings[detector]
    if wording.detector.kind != "against its usual" or not (usual := wording.usual_for(row)):
        return wording.statement(row)
    column = next(each for each in model.wordings if each.detector.name == wording.detector.source)
    where = f" for this {model.schema.entity}" if model.schema.entity else ""
    return f"{column.statement(row)}, where {usual} is usual{where}"
