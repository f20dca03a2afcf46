"""The slow part of a fit, which tags do not change: change features, states, novelty and patterns."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from raresift.core.active_learner import ActiveLearner
from raresift.core.adaptive.constants import SUMMARY_WEIGHT
from raresift.core.adaptive.method import AdaptiveMethod
from raresift.core.arrays import Mask
from raresift.core.constants import LEAST_FAMILIAR_ROWS
from raresift.core.method import Tuning
from raresift.core.novelty import Threshold
from raresift.core.states import Tally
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
from raresift.scoring.rulebook import Rulebook
from raresift.scoring.settings import Settings
from raresift.scoring.time_model import TimeModel


class PreparedRows:
    def __init__(
        self, contents: Contents, settings: Settings, run: Runner = on_threads, is_alone: bool = False
    ) -> None:
        self.contents, self.rows, self.line_schema = contents, contents.rows, contents.line_schema
        self._settings = settings.without_labelling()
        rulebook = contents.rulebook(settings.policy)
        self.lines = None if contents.lines is None else HeardLines(contents.lines, rulebook)
        schema, is_log = self.rows.schema, bool(self.line_schema and self.line_schema.log)
        is_timed = schema.timed or is_log  # a log's time counts even if it was guessed
        is_adaptive = settings.method == "adaptive"
        follows_values = is_timed and is_adaptive

        self.in_time = FeatureCache(contents, settings, run).rows(is_alone=is_alone) if is_timed else None
        self.batches: Batches = self.in_time or rulebook.batches(self.rows)
        self.time: TimeModel | None = None
        if self.in_time:
            self.time = TimeModel(self.in_time.pace, settings.weighing, self.in_time.past)
        history = self.time.past.history if self.time else None

        detectors = own_detectors((schema if follows_values else schema.without_rates()).detectors)
        self.weights = {detector.name: settings.weighing.of(detector.name) for detector in detectors}
        if follows_values and not is_log:
            detectors = by_name([*detectors, *change_detectors(schema)])
        if history:
            detectors = _with_occasions(detectors, schema, history)

        features = (
            follows_values,
            settings.weighing.muting,
            rulebook.never_lines,
            contents.total,
            contents.finished,
            contents.roles,
        )
        passes = Passes(self.rows, AlertEncoder.cells_per_row if is_log else len(detectors), features, run)
        self.aside = passes.aside(self.batches) if rulebook.sets_aside else np.zeros(len(self.rows), bool)
        passes = replace(passes, left_out=int(self._left_out.sum()))
        encoder = encoder_for(schema, detectors, is_log, settings.weighing)
        # A feature that never moved, such as the change of a constant, would raise false alarms.
        tallied = zip(*passes.survey(self.batches, encoder), strict=True)
        kept = [(d, tally) for d, tally in tallied if not d.is_derived or tally.values.any()]
        self.detectors = [detector for detector, _ in kept]
        self.encoder = encoder_for(schema, self.detectors, is_log, settings.weighing)

        series = self.in_time.series if self.in_time else None
        self.active_learner = ActiveLearner(
            settings.method,
            [tally for _, tally in kept],
            _tuning(settings, schema, self.detectors, rises_only=is_log and follows_values),
            partial(passes.index, self.batches, self.encoder, series, _scoring(settings)),
            series,
            is_sparse=is_log,
        )
        self.log: PreparedLog | None = None  # under the default method
        self.novel: NovelRows | None = None
        if is_adaptive and isinstance(history, History):
            self.log, self.novel = self._of_log(history, settings, passes)
        elif is_adaptive and (self.in_time or contents.first.rows >= LEAST_FAMILIAR_ROWS):
            self.novel = self._of_table(kept, rulebook, settings, passes)

    def _of_log(self, history: History, settings: Settings, passes: Passes) -> tuple[PreparedLog, NovelRows]:
        rows, encoder, method = self.in_time, self.encoder, self.active_learner.method
        assert rows and isinstance(encoder, AlertEncoder) and isinstance(method, AdaptiveMethod)
        vocabulary, left_out = Vocabulary.of(history, encoder.keys), self._left_out
        design = LogDesign(encoder, self.active_learner.row_encoder, method.conditions, vocabulary)
        log = PreparedLog(rows, design, partial(passes.log_rows, rows, design, _scoring(settings)), left_out)
        passes = replace(passes, features=(passes.features, _scoring(settings)))
        first, dropped = self.contents.first, self.contents.dropped
        return log, NovelRows.of_log(rows, encoder, first, dropped, passes, left_out)

    def _of_table(
        self, kept: list[tuple[Detector, Tally]], rulebook: Rulebook, settings: Settings, passes: Passes
    ) -> NovelRows:
        own = [(detector, tally) for detector, tally in kept if not detector.is_derived]
        tuning = _tuning(settings, self.rows.schema, [detector for detector, _ in own], rises_only=False)
        features = passes.features if self.in_time else rulebook.never_lines
        passes = replace(passes, features=(features, _scoring(settings)))
        first, dropped = self.contents.first, self.contents.dropped
        return NovelRows.of_table(
            self.rows, own, tuning, first, dropped, passes, self.in_time, rulebook, self._left_out
        )

    @property
    def _left_out(self) -> Mask:
        """If the policy leaves nothing, it labels every row. The model must still be made of some."""
        return self.aside & ~self.aside.all()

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
