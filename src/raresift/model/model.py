"""A frozen model: it labels new rows with no project beside it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from raresift.core.arrays import Ints, Mask, chunks
from raresift.core.evidence import Evidence
from raresift.core.inference import gap_beliefs
from raresift.core.pool import UNDECIDED
from raresift.core.scorer import DecidedBy, Doubt, Scorer, event_log_odds
from raresift.messages import notice, progress
from raresift.model import explanation, model_file
from raresift.model.encoder import Detector, encode
from raresift.model.explanation import Explanation, Gap
from raresift.model.new_rows import rows_to_score
from raresift.model.reasons import Reasons
from raresift.model.wording import Wording
from raresift.tables.read import Source
from raresift.tables.schema import Schema, fold

RESULTS = ("novelty", "probability", "label", "decided_by", "ambiguous", "log_likelihood", "reason")
_DECIDERS = pl.Series([None if by == DecidedBy.NOBODY else by.name.lower() for by in DecidedBy])


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Get one from `Project.model()` or `Model.load()`."""

    schema: Schema
    detectors: Sequence[Detector]
    classes: tuple[str, ...]
    method: str
    scorer: Scorer
    line_schema: Schema | None  # set where rows are counted from an alert log

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        return cls(**model_file.read(Path(path)))

    def save(self, path: str | os.PathLike[str]) -> None:
        model_file.write(Path(path), **{field.name: getattr(self, field.name) for field in fields(self)})

    def __repr__(self) -> str:
        return f"<Model: {self.method}, {len(self.detectors):,} detectors, {' / '.join(self.classes)}>"

    def score(self, data: Source, **reading: Any) -> pl.DataFrame:
        """One line per row, in input order."""
        return pl.concat(self.score_in_parts(data, **reading))

    def score_in_parts(self, data: Source, **reading: Any) -> Iterator[pl.DataFrame]:
        frame, new_kinds = rows_to_score(data, self.schema, self.line_schema, reading)
        self.notice_if_untrained()
        parts = list(chunks(*frame.shape))
        for rows in progress(parts, "Scoring", len(parts)):
            ids = self.ids(frame[rows], np.arange(rows.start, rows.stop))
            yield self.label(frame[rows], ids, new_kinds=None if new_kinds is None else new_kinds[rows])

    def notice_if_untrained(self) -> None:
        if not self.scorer.network:
            notice(
                "No event has been tagged yet, so there is no network: rows above the threshold have no "
                "label and are ambiguous. Tag cards until one is an event."
            )

    def ids(self, frame: pl.DataFrame, positions: Ints) -> pl.Series:
        if self.schema.id and self.schema.id in frame.columns:
            return frame.get_column(self.schema.id)
        return pl.Series(positions + 1).cast(pl.String)

    def label(
        self,
        frame: pl.DataFrame,
        ids: pl.Series,
        read: Mask | None = None,
        tags: Ints | None = None,
        new_kinds: pl.Series | None = None,
    ) -> pl.DataFrame:
        """Score rows that are already in the model's schema.

        `new_kinds` names alerts that it has no column for.
        """
        values = encode(frame, self.detectors)
        scores = self.scorer.score(
            values, read, tags, None if new_kinds is None else new_kinds.is_not_null().to_numpy()
        )
        posterior = scores.posterior
        if self.method == "paper":
            posterior[scores.decided_by == DecidedBy.FILTER] = np.nan
        results = {
            "novelty": pl.Series(scores.novelty),
            "probability": pl.Series(np.minimum(posterior[:, 1:].sum(axis=1), 1), nan_to_null=True),
            "label": pl.Series([None, *self.classes]).gather(scores.label - UNDECIDED),
            "decided_by": _DECIDERS.gather(scores.decided_by),
            "ambiguous": pl.Series(scores.doubt != Doubt.NONE),
            "log_likelihood": pl.Series(scores.log_likelihood, nan_to_null=True),
            "reason": self.reasons.of_labels(frame, values, scores, self.evidence),
        }
        if new_kinds is not None:
            results["reason"] = ("a new kind of alert: " + new_kinds).zip_with(
                new_kinds.is_not_null(), results["reason"]
            )
        by_class = {
            f"probability_{name}": pl.Series(posterior[:, i], nan_to_null=True)
            for i, name in enumerate(self.classes if len(self.classes) > 2 else ())
        }
        reserved = [*results, *by_class]
        id_name = set_apart([self.schema.id or "id"], reserved)[0]
        shown = dict(
            zip(set_apart(self.shown, [id_name, *reserved]), map(frame.get_column, self.shown), strict=True)
        )
        return pl.DataFrame({id_name: ids, **results, **shown, **by_class})

    def explain(
        self, frame: pl.DataFrame, id: str, read: Mask | None = None, tags: Ints | None = None
    ) -> Explanation:
        """Explain the one row of `frame`."""
        row, scorer = frame.row(0, named=True), self.scorer
        result = self.label(frame, pl.Series([id]), read, tags).row(0, named=True)
        scores = scorer.score(encode(frame, self.detectors))
        states, joint = scores.states[0], scores.log_joint[0]
        gaps = [
            Gap(wording.detector.name, wording.typical(int(belief.argmax())), float(belief.max()))
            for i, _, belief in (gap_beliefs(scorer.network, scores.states) if scorer.network else ())
            if row[(wording := self.wordings[i]).detector.name] is None and wording.scale.rows.any()
        ]
        return Explanation(
            id=id,
            **{name: result[name] for name in ("label", "decided_by", "ambiguous", "reason", "novelty")},
            threshold=scorer.threshold,
            findings=explanation.findings(self.wordings, row, states, scores.contributions[0]),
            level=scorer.level,
            probability=float(scores.posterior[0, 1:].sum()) if scorer.network else None,
            log_odds=float(event_log_odds(scores.log_joint)[0]) if scorer.network else None,
            terms=explanation.terms(self.wordings, row, states, joint, self.evidence)
            if scorer.network
            else [],
            gaps=gaps,
            context={name: row[name] for name in self.shown},
        )

    @property
    def shown(self) -> list[str]:
        """The columns that go beside a result."""
        return [name for name in (self.schema.time, self.schema.entity, *self.schema.context) if name]

    @cached_property
    def wordings(self) -> list[Wording]:
        return [Wording(*pair) for pair in zip(self.detectors, self.scorer.scales, strict=True)]

    @cached_property
    def reasons(self) -> Reasons:
        return Reasons(self.wordings)

    @cached_property
    def evidence(self) -> list[Evidence]:
        """One per event class; none while there is no network."""
        usual = np.array([scale.usual for scale in self.scorer.scales])
        network = self.scorer.network
        return [Evidence.of(network, usual, c) for c in range(1, len(self.classes))] if network else []


def set_apart(names: Sequence[str], reserved: Sequence[str]) -> list[str]:
    """Users' column names, with `data.` before any that would pass for one of ours.

    >>> set_apart(["host", "Label", "data.Label"], ["label"])
    ['host', 'data.data.Label', 'data.Label']
    """
    ours, taken = {fold(name) for name in reserved}, {fold(name) for name in (*names, *reserved)}
    apart = []
    for name in names:
        if fold(name) in ours:
            while fold(name) in taken:
                name = f"data.{name}"
            taken.add(fold(name))
        apart.append(name)
    return apart


def notable(parts: Iterable[pl.DataFrame], classes: Sequence[str]) -> pl.DataFrame:
    """Events and ambiguous rows, likeliest first."""
    kept = pl.concat(part.filter(pl.col("label").is_in(classes[1:]) | pl.col("ambiguous")) for part in parts)
    return kept.sort("probability", "novelty", descending=True, nulls_last=True, maintain_order=True)
