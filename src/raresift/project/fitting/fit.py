"""What follows from a project's rows, settings and tags at one moment."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from raresift.core.active_learner import ActiveLearner, Depth
from raresift.core.arrays import Floats, Ints, Mask, chunks
from raresift.core.evidence import Evidence
from raresift.core.pool import UNDECIDED, Votes
from raresift.core.scorer import DecidedBy, Ratings, Scores
from raresift.core.separation import state_counts
from raresift.core.time.chain import Chain
from raresift.core.time.episodes import gap_and_least
from raresift.core.time.series import Series
from raresift.core.worth import READ, worth_of
from raresift.incidents.accounts import IncidentAccounts
from raresift.logs.learning import LogOdds, LogRows
from raresift.messages import notice, silence_in_words
from raresift.model.model import Model
from raresift.model.pipeline import OwnTags, ScoredRows, decide_in_time, rate_all
from raresift.project.constants import MOST_LESSONS
from raresift.project.fitting import head_start, pinned_model
from raresift.project.fitting.head_start import Lesson
from raresift.project.fitting.novel_rows import NovelRows
from raresift.project.fitting.prepared_log import as_seen
from raresift.project.fitting.prepared_rows import PreparedRows
from raresift.rows.batch import Batch
from raresift.rows.clock import SECOND, length_in_words
from raresift.runner import Runner, on_threads
from raresift.scoring.labeller import Labeller
from raresift.scoring.novelty.judging import News
from raresift.scoring.settings import Settings
from raresift.store.journal import Verdict

# Of a card. Where even the row that speaks for a span of a log is routine, it may not be what was meant.
ROUTINE_HEAD = 0.25


@dataclass(frozen=True, eq=False)
class Fit:
    prepared: PreparedRows
    settings: Settings
    revision: int
    verdicts: Mapping[str, Verdict]
    run: Runner = on_threads
    inherited: Sequence[Lesson] = ()  # from the project that this one was started from
    stored: pl.DataFrame | None = None  # the rows of stored incidents, which keep their ids
    load_pinned: Callable[[], Model | None] = lambda: None
    _models: dict[Depth, Model] = field(default_factory=dict)

    @cached_property
    def read_rows(self) -> Ints:
        return self.prepared.rows.positions(self.verdicts)

    @cached_property
    def read_classes(self) -> Ints:
        return classes_of(self.verdicts, self.settings.classes)

    @cached_property
    def was_read(self) -> Mask:
        """Of `read_rows`. The others were only tagged along."""
        return np.array([verdict.read for verdict in self.verdicts.values()], bool)

    @cached_property
    def was_shown(self) -> Mask:
        """`was_read`, without known incidents. This is what counts as read in any figure."""
        return np.array([verdict.was_shown for verdict in self.verdicts.values()], bool)

    @cached_property
    def active_learner(self) -> ActiveLearner:
        """That of the prepared rows, with every tagged pattern in its pool."""
        active_learner = self.prepared.active_learner.including(self.read_rows)
        if not self.inherited or self.prepared.log:
            return active_learner
        lessons = head_start.faded(self.inherited, len(self.verdicts))
        return active_learner.borrowing(
            head_start.borrowed(lessons, self.prepared, len(self.settings.classes))
        )

    def _as_seen(self, rows: Ints) -> Batch:
        """Of a log: some rows, and the tagged ones among them as they were then."""
        assert self.prepared.log
        held = dict(
            zip(self.read_rows.tolist(), (verdict.held for verdict in self.verdicts.values()), strict=True)
        )
        return as_seen(
            self.prepared.batches.batch_at(rows),
            list(map(held.get, rows.tolist())),
            self.prepared.log.design.encoder,
        )

    @cached_property
    def _seen(self) -> Batch:
        return self._as_seen(self.read_rows)

    @cached_property
    def _are_routine(self) -> Mask:
        """In a log, routine windows that lie inside an incident teach nothing of it."""
        return (
            self.prepared.log.are_routine(self._seen)
            if self.prepared.log
            else np.zeros(len(self.read_rows), bool)
        )

    @cached_property
    def _given_classes(self) -> Ints:
        """A row that has outgrown its tag still teaches what was seen, where that is known."""
        known = {
            id: replace(v, outdated=v.outdated and not (v.held and self.prepared.log))
            for id, v in self.verdicts.items()
        }
        return np.where(
            self.prepared.aside[self.read_rows], UNDECIDED, classes_of(known, self.settings.classes)
        )

    @cached_property
    def _taught_classes(self) -> Ints:
        classes = self._given_classes
        return np.where(~self.was_read & (classes > 0) & self._are_routine, UNDECIDED, classes)

    @cached_property
    def _worth(self) -> Floats:
        latest = [max(verdict.tags, key=lambda entry: entry.seq) for verdict in self.verdicts.values()]
        seqs = np.array([entry.seq for entry in latest], int)
        is_head = np.array([entry.kind != "along" for entry in latest], bool)
        along = np.where(self.was_read, READ, np.searchsorted(np.sort(seqs[is_head]), seqs))
        worth = worth_of(self.active_learner.pool.series, self.read_rows, self._taught_classes, along)
        speaks_for_others = is_head & np.isin(seqs + 1, seqs[~is_head]) & (self.read_classes > 0)
        worth[speaks_for_others & self._are_routine] *= ROUTINE_HEAD
        return worth

    @cached_property
    def votes(self) -> Votes:
        return self.active_learner.votes(
            self.read_rows, self._taught_classes, len(self.settings.classes), self._worth
        )

    @cached_property
    def log_odds(self) -> LogOdds:
        """Of a log."""
        log, classes = self.prepared.log, len(self.settings.classes)
        assert log
        own = np.flatnonzero(self._taught_classes >= 0)
        rows, tags, worth = log.design.rows(self._seen[own]), self._taught_classes[own], self._worth[own]
        if lessons := head_start.faded(self.inherited, len(self.verdicts)):
            rows = LogRows.joined([rows, head_start.log_rows(lessons, log.design)])
            more = head_start.classes_and_worth(lessons, classes)
            tags, worth = np.r_[tags, more[0]], np.r_[worth, more[1]]
        return log.fit(rows, np.eye(classes)[tags] * worth[:, None], self.read_rows)

    @cached_property
    def _teacher(self) -> tuple[ActiveLearner, Votes]:
        """What makes the network. In a log its log-odds are fitted along with those of the terms."""
        if not (log := self.prepared.log):
            return self.active_learner, self.votes
        learner, votes = self.active_learner, self.votes
        if lessons := head_start.faded(self.inherited, len(self.verdicts)):
            learner = learner.borrowing(head_start.borrowed(lessons, self.prepared, votes.classes))
            votes = learner.votes(self.read_rows, self._taught_classes, votes.classes, self._worth)
        if votes.has_event.any():
            learner = learner.given(votes, self.log_odds.of_network(log.design))
        return learner, votes

    @cached_property
    def novel(self) -> NovelRows | None:
        novel = self.prepared.novel
        return novel.seeing(self._as_seen) if novel and self.prepared.log else novel

    def lessons(self) -> list[Lesson]:
        """What another project can start from: the latest tags, and then what this one started from."""
        rows, classes = self.read_rows, self._taught_classes
        worth, kept = self._worth, np.flatnonzero(classes >= 0)
        kept = kept[np.argsort(worth[kept], kind="stable")[-MOST_LESSONS:]]
        own = (
            head_start.lessons_of(self.prepared, rows[kept], classes[kept], worth[kept]) if len(kept) else []
        )
        return [*own, *head_start.faded(self.inherited, len(rows))][:MOST_LESSONS]

    @cached_property
    def threshold(self) -> float:
        """The one in force, which by default depends on whether an event is tagged."""
        return self.active_learner.threshold_in_force(self.votes)

    @property
    def set_aside(self) -> int:
        """The rows under it."""
        pool = self.prepared.active_learner.pool
        return int(pool.weights[pool.novelty < self.threshold].sum())

    @cached_property
    def evidence(self) -> list[Evidence]:
        """The model's, at less cost than the model."""
        learner, votes = self._teacher
        return learner.evidence(votes)

    @cached_property
    def news(self) -> News | None:
        return self.novel.news(self.read_rows, self._given_classes, self.was_read) if self.novel else None

    def model(self, depth: Depth = "whole") -> Model:
        """With time, the whole model is the one that has seen all of the project's rows."""
        if depth == "whole":
            return self._whole if self.prepared.in_time else self._in_force
        return self._draft(depth)

    @cached_property
    def _pinned(self) -> Model | None:
        model, time = self.load_pinned(), self.prepared.time
        return model and pinned_model.for_rows(model, self.prepared.contents, time.past if time else None)

    @property
    def _in_force(self) -> Model:
        return self._pinned or self._draft("whole")

    def _draft(self, depth: Depth) -> Model:
        if depth not in self._models:
            prepared, settings, (learner, votes) = self.prepared, self.settings, self._teacher
            scorer, terms = learner.scorer(votes, settings.level, depth=depth), None
            if prepared.log:  # rows with the same counts may hold quite other values, so none is a twin
                scorer = replace(
                    scorer, tagged_keys=scorer.tagged_keys[:0], tagged_classes=scorer.tagged_classes[:0]
                )
                terms = self.log_odds.of_terms(prepared.log.design) if votes.has_event.any() else None
            self._models[depth] = Model(
                prepared.rows.schema,
                prepared.detectors,
                settings.classes,
                settings.method,
                scorer,
                prepared.line_schema,
                prepared.time,
                learner.learner.terms(votes) if scorer.network and depth == "whole" else (),
                self.news,
                terms,
                settings.policy,
            )
        return self._models[depth]

    @cached_property
    def _whole(self) -> Model:
        model, scored = self._decided[0], self.scored()
        assert model.time
        return replace(model, time=replace(model.time, **scored.carried_on(model.time.past)))

    @cached_property
    def _decided(self) -> tuple[Model, ScoredRows]:
        return self._decide(smooth=False)

    def _decide(self, smooth: bool) -> tuple[Model, ScoredRows]:
        model, rows, tags = self._in_force, self.prepared.in_time, self._own_tags
        assert rows and model.time
        ratings, time = rate_all(model, rows, self.run), model.time
        if model.follows_values and model.scorer.network and not (model.line_schema or self._pinned):
            time = replace(
                time,
                chain=Chain.fit(
                    _chances(ratings),
                    len(model.classes),
                    rows.series,
                    self.prepared.aside & ~self.prepared.aside.all(),
                ),
            )
        scores, past = decide_in_time(replace(model, time=time), rows, ratings, tags, smooth)
        gap, least = (time.gap, time.least) if self._pinned else self._gap_and_least(rows.series, scores)
        model = replace(model, time=replace(time, past=past, gap=gap, least=least))
        return model, ScoredRows(
            model, rows, tags, scores, run=self.run, stored=self.stored, lines=self.prepared.lines
        )

    def _gap_and_least(self, series: Series, scores: Scores) -> tuple[int, int]:
        """In a log a single row can be all there is to see, so none is too few unless the user says so."""
        is_event = (scores.label > 0) & (scores.decided_by != DecidedBy.POLICY) & ~scores.aside
        events, asked = series.order[is_event[series.order]], self.settings
        is_read = np.isin(events, self.read_rows[self.was_read & (self.read_classes > 0)])
        gap, least = gap_and_least(series.entity[events], series.time[events], is_read, series.step)
        return (
            round(asked.gap * SECOND) if asked.gap else gap,
            asked.least_rows or (1 if self.prepared.lines else least),
        )

    @property
    def _own_tags(self) -> OwnTags:
        return OwnTags(self.read_rows, self.read_classes, self.read_rows[self.was_shown])

    def scored(self, smooth: bool = False) -> ScoredRows:
        if self.prepared.in_time:
            return (self._decide(smooth) if smooth else self._decided)[1]
        return ScoredRows(self._in_force, self.prepared.batches, self._own_tags, run=self.run)

    def grouping_in_words(self) -> list[tuple[str, str]]:
        if not self.prepared.in_time or not (time := self.scored().model.time):
            return []
        gap, chosen = length_in_words(time.grouping.gap, time.counts_steps), " (automatic)"
        return [
            ("gap", gap + chosen * (self.settings.gap is None)),
            ("least rows", f"{time.least:,}" + chosen * (self.settings.least_rows is None)),
        ]

    def accounts(self, smooth: bool = False) -> IncidentAccounts:
        self._in_force.check_timed()
        return self.scored(smooth).accounts

    @cached_property
    def labels(self) -> Ints:
        """Every row's class, or UNDECIDED."""
        return self.scored().gathered("label")[0]

    @cached_property
    def state_counts(self) -> Ints:
        """How often each state of each detector occurs in the rows labelled as events, and in the rest."""
        return np.asarray(sum(self.scored().each_part(_count_states)))

    def score_in_parts(self, smooth: bool = False, notable_only: bool = False) -> Iterator[pl.DataFrame]:
        self._in_force.check_ready(smooth)
        if silent := self.prepared.silent:
            notice(silence_in_words(silent))
        return self.scored(smooth).tables(notable_only)


def classes_of(verdicts: Mapping[str, Verdict], classes: Sequence[str]) -> Ints:
    """Unsure and disputed rows have no class, nor has a dismissed row that has since gained alerts."""
    codes = {name: code for code, name in enumerate(classes)}
    given = np.array([codes.get(verdict.agreed or "", UNDECIDED) for verdict in verdicts.values()], int)
    outdated = np.array([verdict.outdated for verdict in verdicts.values()], bool)
    return np.where(outdated & (given == 0), UNDECIDED, given)


def _chances(ratings: Ratings) -> Floats:
    return np.concatenate(
        [ratings[rows].posterior[:, 1:].sum(axis=1) for rows in chunks(len(ratings.novelty), 16)]
    )


def _count_states(model: Labeller, number: int, batch: Batch, scores: Scores) -> Ints:
    pieces = replace(batch, positions=np.arange(len(batch))).pieces(model.encoder.cells_per_row)
    sizes = model.scorer.row_encoder.sizes
    return np.asarray(
        sum(state_counts(model.measure(p).states, sizes, scores.label[p.positions] > 0) for p in pieces)
    )
