"""Without time, an event's reasons for a reader who knows the data's columns but no statistics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from raresift.core.sparse import Matrix, dense
from raresift.explain.reasons import FAINT, MOST_TERMS, TableReasons
from raresift.project.fitting.fit import Fit
from raresift.scoring.labeller import Labeller


@dataclass(frozen=True)
class Reason:
    statement: str
    rarity: str


def plain_reasons(fit: Fit, ids: Sequence[str], labels: Sequence[str]) -> list[list[Reason]]:
    """For each event row, the columns that speak most for its label, or else its most unusual ones."""
    if not ids:
        return []
    model = fit.scored().model
    batch = fit.prepared.batches.batch_at(fit.prepared.rows.positions(ids))
    measured, reasons = model.measure(batch), []
    for i, (row, label) in enumerate(zip(model.encoder.records(batch), labels, strict=True)):
        own, evidence = measured[i : i + 1], model.evidence[model.classes.index(label) - 1]
        found = (
            _strongest(model, row, own.states, terms)
            for terms in (evidence.by_detector(own.states), own.contributions)
        )
        reasons.append(next(filter(None, found), []))
    return reasons


def _strongest(model: Labeller, row: Mapping[str, Any], states: Matrix, terms: Matrix) -> list[Reason]:
    """One detector for each of the strongest columns."""
    assert isinstance(model.reasons, TableReasons)
    states, credit = dense(states), dense(terms).copy()
    model.reasons.credit_columns(states, credit)
    strongest = np.argsort(-credit[0], kind="stable")[:MOST_TERMS].tolist()
    return [
        Reason(model.wordings[i].statement(row), model.wordings[i].rarity(states[0, i]))
        for i in strongest
        if credit[0, i] > max(FAINT * credit.max(), 1e-9)
    ]
