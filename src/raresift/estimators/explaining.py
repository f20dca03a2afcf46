"""An estimator's rows, explained in the words that a project uses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from raresift.core.scorer import Scorer
from raresift.core.states import Tally
from raresift.estimators.inputs import dense_chunks
from raresift.io.columns import Column, Schema
from raresift.rows.batch import Batch
from raresift.rows.detectors import Detector
from raresift.scoring.explainer import explain
from raresift.scoring.explanation import Explanation
from raresift.scoring.labeller import Labeller


def number_detector(name: str, tally: Tally) -> Detector:
    is_count = bool(((tally.values >= 0) & (tally.values % 1 == 0)).all())
    return Detector(name, "flag" if tally.is_flag else "count" if is_count else "measure")


def labeller_of(
    detectors: Sequence[Detector], classes: Sequence[Any], method: str, scorer: Scorer
) -> Labeller:
    schema = Schema(tuple(Column(detector.name, detector.kind) for detector in detectors))
    return Labeller(schema, detectors, tuple(map(str, classes)), method, scorer, None, None)


def explanations(
    model: Labeller, names: Sequence[str], X: Any, texts: Mapping[int, pl.Series]
) -> list[Explanation]:
    """`names` are those of the columns of X, and `texts` hold what its codes stand for."""
    found = []
    for rows, values in dense_chunks(X):
        columns = (
            texts[place][rows].alias(name) if place in texts else pl.Series(name, column, nan_to_null=True)
            for place, (name, column) in enumerate(zip(names, values.T, strict=True))
        )
        batch = Batch(pl.DataFrame(list(columns)), np.arange(len(values)))
        scores = model.scorer.decide(model.rate(batch))
        for row in range(len(batch)):
            one = slice(row, row + 1)
            found.append(replace(explain(model, batch[one], scores[one]), id=str(rows.start + row)))
    return found
