"""The slow part of a fit, which tags do not change: change features, states, novelty and patterns."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from raresift.core.active_learner import ActiveLearner
from raresift.core.adaptive.constants import SUMMARY_WEIGHT
from raresift.core.adaptive.method import AdaptiveMethod
from raresift.core.constants import LEAST_FAMILIAR_ROWS
from raresift.core.method import Tuning
from raresift.core.novelty import Threshold
from raresift.io.columns import Schema
from raresift.logs.encoder import AlertEncoder
from raresift.logs.history import History
from raresift.logs.learning import LogDesign
from raresift.logs.term_model import Vocabulary, occasions_of
from raresift.logs.terms import kind_keys
from raresift.logs.windows import kinds_of
from raresift.policy.table import NEVER
from raresift.project.fitting.current_rows import Contents
from raresift.project.fitting.feature_cache import FeatureCache
from raresift.project.fitting.novel_rows import NovelRows
from raresift.project.fitting.passes import Passes
from raresift.project.fitting.prepared_log import PreparedLog
from raresift.rows.batch import Batches
from raresift.rows.detectors import Detector, by_name, change_detectors, own_detectors
from raresift.runner import Runner, on_threads
from raresift.scoring.encoders import encoder_for
from raresift.scoring.heard_lines import HeardLines
from raresift.scoring.settings import Settings
from raresift.scoring.time_model import TimeModel


class PreparedRows:
    def __init__(
        self, contents: Contents, settings: Settings, run: Runner = on_threads, is_alone: bool = False
    ) -> None:
        rows, first, dropped = contents.rows, contents.first, contents.dropped
        rulebook = contents.rulebook(settings.policy)
        lines = None if contents.lines is None else HeardLines(contents.lines, rulebook)
        self.contents, self.rows, self.lines, self.line_schema = contents, rows, lines, contents.line_schema
        self._settings = settings.without_labelling()
        schema, log = rows.schema, self.line_schema and self.line_schema.log
        is_timed = schema.timed or bool(log)  # a log's time counts even if it was guessed
        follows_values = is_timed and settings.method == "adaptive"
        detectors = own_detectors((schema if follows_values else schema.without_rates()).detectors)
        self.weights = {detector.name: settings.weighing.of(detector.name) for detector in detectors}
        if follows_values and not log:
            detectors = by_name([*detectors, *change_detectors(schema)])
        features = (
            follows_values,
            settings.weighing.muting,
            rulebook.never_lines,
            contents.total,
            contents.finished,
            contents.roles,
        )
        passes = Passes(rows, AlertEncoder.cells_per_row if log else len(detectors), features, run)
        self.in_time = FeatureCache(contents, settings, run).rows(is_alone=is_alone) if is_timed else None
        self.time: TimeModel | None = None
        if self.in_time:
            self.time = TimeModel(self.in_time.pace, settings.weighing, self.in_time.past)
        if self.time and (history := self.time.past.history):
            detectors = _with_occasions(detectors, schema, history)
        self.batches: Batches = self.in_time or rulebook.batches(rows)
        self.aside = passes.aside(self.batches) if rulebook.sets_aside else np.zeros(len(rows), bool)
        # If the policy leaves nothing, it labels every row. The model must still be made of some.
        left_out = self.aside & ~self.aside.all()
        passes = replace(passes, left_out=int(left_out.sum()))
        encoder = encoder_for(schema, detectors, bool(log), settings.weighing)
        # A feature that never moved, such as the change of a constant, would raise false alarms.
        tallied = zip(*passes.survey(self.batches, encoder), strict=True)
        kept = [(d, tally) for d, tally in tallied if not d.is_derived or tally.values.any()]
        self.detectors = [detector for detector, _ in kept]
        series = self.in_time.series if self.in_time else None
        self.encoder = encoder = encoder_for(schema, self.detectors, bool(log), settings.weighing)
        tuning = _tuning(settings, schema, self.detectors, rises_only=bool(log) and follows_values)
        self.active_learner = ActiveLearner(
            settings.method,
            [tally for _, tally in kept],
            tuning,
            partial(passes.index, self.batches, encoder, series, _scoring(settings)),
            series,
            is_sparse=bool(log),
        )

        self.novel: NovelRows | None = None
        self.log: PreparedLog | None = None  # under the default method
        method = self.active_learner.method
        if self.in_time and isinstance(history, History) and isinstance(method, AdaptiveMethod):
            assert isinstance(encoder, AlertEncoder)
            vocabulary = Vocabulary.of(history, encoder.keys)
            design = LogDesign(encoder, self.active_learner.row_encoder, method.conditions, vocabulary)
            self.log = PreparedLog(
                self.in_time,
                design,
                partial(passes.log_rows, self.in_time, design, _scoring(settings)),
                left_out,
            )
            passes = replace(passes, features=(features, _scoring(settings)))
            self.novel = NovelRows.of_log(self.in_time, encoder, first, dropped, passes, left_out)
        elif settings.method == "adaptive" and (self.in_time or first.rows >= LEAST_FAMILIAR_ROWS):
            own = [(detector, tally) for detector, tally in kept if not detector.is_derived]
            tuning = _tuning(settings, schema, [detector for detector, _ in own], rises_only=False)
            passes = replace(
                passes, features=(features if self.in_time else rulebook.never_lines, _scoring(settings))
            )
            self.novel = NovelRows.of_table(
                rows, own, tuning, first, dropped, passes, self.in_time, rulebook, left_out
            )

    def serves(self, contents: Contents, settings: Settings) -> bool:
        has_same_rows = (self.rows, self.line_schema) == (contents.rows, contents.line_schema)
        return has_same_rows and self._settings == settings.without_labelling()

    def only_trails(self, contents: Contents, settings: Settings) -> bool:
        """Whether all that has changed since is a watch's doing."""
        return self.contents.edition == contents.edition and self._settings == settings.without_labelling()

    def has(self, ids: Iterable[str]) -> bool:
        return bool((self.rows.positions(ids) >= 0).all())

    @property
    def silent(self) -> dict[str, str]:
        return self.time.silent(self.in_time.rulebook) if self.time and self.in_time else {}

    @property
    def set_aside(self) -> int:
        return int(self.active_learner.pool.weights[self.active_learner.set_aside].sum())


def _with_occasions(detectors: Sequence[Detector], schema: Schema, history: History) -> list[Detector]:
    names = [kind.name for kind in kinds_of(schema)]
    hours = dict(zip(names, occasions_of(history, kind_keys(schema)).clip(1).tolist(), strict=True))
    return [replace(detector, occasions=hours.get(detector.name, 0)) for detector in detectors]


def _scoring(settings: Settings) -> Settings:
    """Only what changes a row's novelty."""
    return replace(
        settings.without_labelling(),
        threshold_share=None,
        threshold_score=None,
        policy=settings.policy.only(NEVER),
    )


def _tuning(settings: Settings, schema: Schema, detectors: Sequence[Detector], rises_only: bool) -> Tuning:
    """In a log, that a kind did not fire says nothing unless the user gives it a direction."""
    asked = Threshold(settings.threshold_share, settings.threshold_score)
    weights = [
        SUMMARY_WEIGHT if d.kind == "summary" else settings.weighing.of(d.source or d.name) for d in detectors
    ]
    # The default method weighs rarity far less than the paper's, so severity must weigh less too.
    power = 1.0 if settings.method == "paper" else 0.5
    a_priori = {column.name: column.weight**power for column in schema.detectors}
    weights = [w * a_priori.get(d.source or d.name, 1.0) for d, w in zip(detectors, weights, strict=True)]
    directions = [settings.directions.get(d.source or d.name) for d in detectors]
    if rises_only:
        directions = [way or "high" for way in directions]
    return Tuning(np.array(weights), directions, settings.k, None if asked == Threshold() else asked)
