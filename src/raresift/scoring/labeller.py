"""A model's frozen parts at work on one batch: rating its rows, and putting their scores into a table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from raresift.core.arrays import Ints, Mask, chunks
from raresift.core.drift import DriftCounts
from raresift.core.evidence import Evidence
from raresift.core.method import OddsTerm
from raresift.core.pool import UNDECIDED
from raresift.core.row_encoder import Measured
from raresift.core.scorer import DecidedBy, Doubt, Ratings, Scorer, Scores
from raresift.core.sparse import dense
from raresift.explain.alert_reasons import AlertReasons
from raresift.explain.change_wording import ChangeWording
from raresift.explain.reading_wording import ReadingWording
from raresift.explain.reasons import Reasons, TableReasons, dismissals
from raresift.explain.telling_values import RowValues, in_words
from raresift.explain.wording import Wording
from raresift.io.columns import Schema, fold
from raresift.io.values.texts import stacked
from raresift.logs.encoder import AlertEncoder
from raresift.logs.history import History
from raresift.logs.term_model import TermModel
from raresift.policy.table import Policy
from raresift.rows.batch import Batch
from raresift.rows.clock import step_numbers
from raresift.rows.detectors import Detector
from raresift.rows.stored import Rows
from raresift.rows.weights import Weights, renamed_in
from raresift.scoring.encoders import Encoder, encoder_for
from raresift.scoring.novelty.judging import News
from raresift.scoring.novelty.readings import FamiliarReadings
from raresift.scoring.rulebook import Rulebook
from raresift.scoring.time_model import TimeModel

RESULTS = ("novelty", "probability", "label", "decided_by", "ambiguous", "log_likelihood", "reason")
NOVEL, FIELDS = "novel", "fields"
ROWS_TOLD_AT_ONCE = 10_000
DECIDERS = pl.Series([None if by == DecidedBy.NOBODY else by.name.lower() for by in DecidedBy])


@dataclass(frozen=True, eq=False, repr=False)
class Labeller:
    schema: Schema
    detectors: Sequence[Detector]
    classes: tuple[str, ...]
    method: str
    scorer: Scorer
    line_schema: Schema | None  # set where rows are counted from an alert log
    time: TimeModel | None
    odds: Sequence[OddsTerm] = ()
    news: News | None = None  # the paper's method knows none
    terms: TermModel | None = None  # of a log that has a network
    policy: Policy = field(default_factory=Policy)

    def including(self, schema: Schema) -> Self:
        """With a detector for each further kind of alert in `schema`, and the names that it has."""
        new = [Detector(column.name, column.role) for column in schema.columns[len(self.schema.columns) :]]
        if not self.time or schema.columns == self.schema.columns:
            return self
        names = schema.renamed
        weights = replace(self.weights, named=renamed_in(self.weights.named, names))
        time = replace(self.time, weights=weights)
        known = [
            replace(each, name=names[each.name]) if each.name in names else each for each in self.detectors
        ]
        scorer = self.scorer.widened([weights.of(detector.name) for detector in new]) if new else self.scorer
        return replace(self, schema=schema, detectors=[*known, *new], scorer=scorer, time=time)

    @property
    def weights(self) -> Weights:
        return self.time.weights if self.time else Weights()

    @property
    def bands(self) -> FamiliarReadings | None:
        """Of a series under the default method."""
        return self.news.cleared if self.news and isinstance(self.news.cleared, FamiliarReadings) else None

    def measure(self, batch: Batch) -> Measured:
        return self.scorer.row_encoder.measure(self.encoder.values(batch))

    def rate(self, batch: Batch, drift: DriftCounts | None = None) -> Ratings:
        ratings = []
        batch = self.rulebook.applied(batch)
        for piece in batch.pieces(self.encoder.cells_per_row):
            newness = self.news.newness(piece, self.encoder) if self.news else None
            ratings.append(self.scorer.rate(measured := self.measure(piece), newness))
            if self.terms and isinstance(self.encoder, AlertEncoder):
                ratings[-1] = ratings[-1].adding(self.terms.log_odds(piece, self.encoder))
            elif self.scorer.network and (bands := self.bands):
                odds = bands.log_odds(piece, self.encoder)[:, None] * (np.arange(len(self.classes)) > 0)
                ratings[-1] = ratings[-1].adding(odds)
            if drift:
                heard = slice(None) if piece.aside is None else ~piece.aside
                drift.count(measured[heard], ratings[-1].log_likelihood[heard])
        if not self.policy:
            return Ratings.joined(ratings)
        aside = np.zeros(len(batch), bool) if batch.aside is None else batch.aside
        return Ratings.joined(ratings).ruled(self.rulebook.always(batch), aside)

    def table(self, batch: Batch, scores: Scores, **further: pl.Series) -> pl.DataFrame:
        """The rows as `score` gives them. `further` may have `episode`, `incident` and `fields`."""
        posterior = scores.posterior
        if self.method == "paper":
            posterior[scores.decided_by == DecidedBy.FILTER] = np.nan
        posterior[scores.aside] = np.nan
        results = (
            pl.Series(scores.novelty),
            pl.Series(np.minimum(posterior[:, 1:].sum(axis=1), 1), nan_to_null=True),
            pl.Series([None, *self.classes]).gather(scores.label - UNDECIDED),
            DECIDERS.gather(scores.decided_by),
            pl.Series(scores.doubt != Doubt.NONE),
            pl.Series(np.where(scores.aside, np.nan, scores.log_likelihood), nan_to_null=True),
            self.with_policy(
                scores.always, self._reasons(self.rulebook.applied(batch), scores), scores.label > 0
            ),
        )
        columns = {
            self.id_header: self.encoder.ids(batch),
            **dict(zip(RESULTS, results, strict=True)),
            **dict(zip(self.headers.values(), self.context(batch.frame), strict=True)),
            **{name: pl.Series(posterior[:, i], nan_to_null=True) for i, name in enumerate(self._by_class)},
        }
        further[NOVEL] = pl.Series(scores.novel)
        last = {name: further[name] for name in ("episode", NOVEL, "incident", FIELDS) if name in further}
        return pl.DataFrame(columns | last)

    def fields(self, batch: Batch, rows: Ints, lines: Rows, history: History) -> pl.Series:
        """The telling values of some `rows` of the batch, in words. The lines of the others stay unread."""
        said = pl.repeat(None, len(batch), dtype=pl.String, eager=True)
        for some in chunks(len(rows), 1, ROWS_TOLD_AT_ONCE):
            values = RowValues.read(lines, self.schema, history, batch.frame[rows[some]], rows[some])
            if telling := values.telling(self.terms):
                texts = [in_words(told, self.kind_rarity) or None for told in telling.values()]
                said.scatter(list(telling), pl.Series(texts, dtype=pl.String))
        return said

    def _reasons(self, batch: Batch, scores: Scores) -> pl.Series:
        """Events and doubtful rows name their strongest terms. For a dismissed row a phrase is enough."""
        reasons, notable = dismissals(scores), np.flatnonzero(scores.is_notable & ~scores.aside)
        reasons.scatter(np.flatnonzero((scores.decided_by == DecidedBy.POLICY) & (scores.label > 0)), "")
        for piece in replace(batch[notable], positions=notable).pieces(self.encoder.cells_per_row):
            if len(piece):
                said = self.reasons.of_labels(
                    piece, self.measure(piece), scores[piece.positions], self.evidence
                )
                reasons.scatter(piece.positions, self.with_news(piece, scores.novel[piece.positions], said))
        return reasons

    def with_policy(self, always: Ints, reasons: pl.Series, wanted: Mask | bool = True) -> pl.Series:
        """A reason begins with the line of the policy that makes its row an event."""
        if not len(rows := np.flatnonzero((always >= 0) & wanted)):
            return reasons
        said = self.rulebook.reasons(always[rows]) + "; " + reasons.gather(rows)
        return reasons.scatter(rows, said.str.strip_suffix("; "))

    def with_news(self, batch: Batch, novel: Mask, reasons: pl.Series) -> pl.Series:
        """The reason of a novel row is what is new in it."""
        if not self.news or not len(rows := np.flatnonzero(novel)):
            return reasons
        return reasons.scatter(
            rows, "new: " + self.news.cleared.reasons(batch[rows], self.encoder, self.readings)
        )

    def context(self, frame: pl.DataFrame) -> list[pl.Series]:
        """The `shown` columns of these rows, as the user knows them."""
        columns = map(frame.get_column, self.shown)
        return [self._as_known(column) if column.name == self.schema.time else column for column in columns]

    def _as_known(self, times: pl.Series) -> pl.Series:
        return step_numbers(times) if self.time and self.time.counts_steps else times

    @property
    def follows_values(self) -> bool:
        """The paper's method uses time only to order and show rows."""
        return bool(self.time) and self.method == "adaptive"

    @property
    def _by_class(self) -> list[str]:
        return [f"probability_{name}" for name in self.classes] if len(self.classes) > 2 else []

    @property
    def _reserved(self) -> list[str]:
        return [
            *RESULTS,
            NOVEL,
            *self._by_class,
            *["episode", "incident"] * bool(self.time),
            *[FIELDS] * bool(self.line_schema),
        ]

    @property
    def id_header(self) -> str:
        return set_apart([self.schema.id or "id"], self._reserved)[0]

    @cached_property
    def headers(self) -> dict[str, str]:
        """What each of the `shown` columns is called in results."""
        return dict(zip(self.shown, set_apart(self.shown, [self.id_header, *self._reserved]), strict=True))

    @cached_property
    def shown(self) -> list[str]:
        """The columns that go beside a result."""
        return [name for name in (self.schema.time, self.schema.entity, *self.schema.context) if name]

    @cached_property
    def rulebook(self) -> Rulebook:
        return Rulebook(self.policy, self.schema, self.line_schema)

    @cached_property
    def encoder(self) -> Encoder:
        return encoder_for(self.schema, self.detectors, bool(self.line_schema), self.weights)

    @cached_property
    def readings(self) -> ReadingWording:
        schema = self.schema if self.follows_values else self.schema.without_rates()
        return ReadingWording(schema, bool(self.time and self.time.counts_steps))

    @cached_property
    def wordings(self) -> list[Wording]:
        flags = {detector.name for detector in self.detectors if detector.kind == "flag"}
        return [
            Wording(detector, scale, unit=self.readings.unit(detector.name))
            if not detector.is_derived
            else ChangeWording(detector, scale, self.readings, detector.source in flags)
            for detector, scale in zip(self.detectors, self.scorer.row_encoder.scales, strict=True)
        ]

    @cached_property
    def may_be_absent(self) -> Mask:
        """By detector, whether a 0 is worth citing. In a log it is only if the user made it alarming."""
        if self.line_schema and self.follows_values:
            no_alerts = self.scorer.row_encoder.measure(np.zeros((1, len(self.detectors))))
            return np.asarray(dense(no_alerts.contributions)[0] > 0)
        return np.ones(len(self.detectors), bool)

    @cached_property
    def kind_rarity(self) -> dict[str, float]:
        """Of each kind of alert that is a detector, the rows in which it fired."""
        return {w.detector.name: w.rows_fired for w in self.wordings if not w.detector.is_derived}

    @cached_property
    def reasons(self) -> Reasons:
        if isinstance(self.encoder, AlertEncoder):
            return AlertReasons(self.wordings, self.encoder, self.terms)
        muted = [d.name for d in self.detectors if not self.weights.of(d.name)]
        return TableReasons(self.wordings, self.encoder, self.readings, muted)

    @cached_property
    def evidence(self) -> list[Evidence]:
        """One per event class; none while there is no network."""
        network, usual = self.scorer.network, self.scorer.row_encoder.usual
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
    kept = stacked(part.filter(pl.col("label").is_in(classes[1:]) | pl.col("ambiguous")) for part in parts)
    return kept.collect().sort(
        "probability", "novelty", descending=True, nulls_last=True, maintain_order=True
    )
