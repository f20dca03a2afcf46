"""The stages from rating rows to incidents, over all parts of some rows.

A project, a saved model and a cluster all score through here. They differ in where the rows lie, and in the
runner that works through the parts.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints, chunks, locate
from raresift.core.drift import DriftCounts
from raresift.core.scorer import UNREAD, Ratings, Scores
from raresift.core.time.chain import Chain, ChainState
from raresift.core.time.series import NEVER
from raresift.incidents.accounts import IncidentAccounts
from raresift.incidents.flagged_rows import FlaggedRows
from raresift.incidents.grouping import Grouped, group, loose_ends, with_stored_ids
from raresift.logs.history import History
from raresift.rows.batch import Batch, Batches
from raresift.rows.stored import Rows
from raresift.runner import Result, Runner, on_threads
from raresift.scoring.in_time import RowsInTime
from raresift.scoring.labeller import FIELDS, Labeller
from raresift.scoring.state import PipelineState

ROWS_PER_SLAB = 500_000
MOST_DOUBTFUL_TOLD = 10_000
_NONE = np.zeros(0, int)

Work = Callable[[Labeller, int, Batch, Scores], Result]  # on a part, by its number


@dataclass(frozen=True, eq=False)
class OwnTags:
    """What people said of single rows."""

    rows: Ints = field(default_factory=_NONE.copy)
    classes: Ints = field(default_factory=_NONE.copy)
    read: Ints = field(default_factory=_NONE.copy)  # those of the rows that were not just tagged along

    def at(self, positions: Ints) -> Ints:
        order = np.argsort(self.rows)
        return np.append(self.classes[order], UNREAD)[locate(positions, self.rows[order])]


def rate_all(model: Labeller, rows: Batches, run: Runner, drift: DriftCounts | None = None) -> Ratings:
    numbers, whole = range(len(rows.starts) - 1), None
    for number, (ratings, counts) in enumerate(
        run(partial(_rate, model, rows, bool(drift)), numbers, "Scoring")
    ):
        whole = whole or ratings.blank(int(rows.starts[-1]))
        whole[rows.starts[number] : rows.starts[number + 1]] = ratings
        if drift and counts:
            drift.merge(counts)
    assert whole
    return whole


def _rate(
    model: Labeller, rows: Batches, counts_drift: bool, number: int
) -> tuple[Ratings, DriftCounts | None]:
    drift = model.scorer.drift_counts() if counts_drift else None
    return model.rate(rows.batch(number), drift), drift


def decide_in_time(
    model: Labeller, rows: RowsInTime, ratings: Ratings, tags: OwnTags, smooth: bool = False
) -> tuple[Scores, PipelineState]:
    """The chain and the labels, and where all stages then stand."""
    assert model.time
    series, past, chain = rows.series, rows.past, model.time.chain
    entities = len(rows.entities) if chain else 0
    room = 2 * entities  # for rows that the past had already passed, too
    blank = ChainState.blank(len(model.classes)).resized(room)
    beliefs = past.chain.resized(room) if past.chain.beliefs.size else blank
    later, whole = None, None
    slabs = [series.order[slab] for slab in chunks(len(series.order), 1, ROWS_PER_SLAB)]
    if chain and smooth:
        later = np.empty(ratings.log_joint.shape)
        for slab in (slab[::-1] for slab in reversed(slabs)):
            later[slab], blank = _carried(chain, blank, ratings[slab], series.entity[slab], series.time[slab])
    for slab in slabs:
        rated, entity, time = ratings[slab], series.entity[slab], series.time[slab]
        if chain:
            odds, beliefs = _carried(chain, beliefs, rated, entity, time)
            rated = rated.adding(odds if later is None else odds + later[slab])
            rated = rated.adding(model.scorer.held_down(rated))
        decided = model.scorer.decide(rated, tags.at(slab))
        whole = whole or decided.blank(len(series.time))
        whole[slab] = decided
    assert whole
    return whole, replace(past, chain=beliefs.resized(entities))


def _carried(
    chain: Chain, state: ChainState, rated: Ratings, entity: Ints, time: Ints
) -> tuple[Floats, ChainState]:
    """The chain passes over the rows that are set aside."""
    odds, heard = np.zeros(rated.log_joint.shape), ~rated.aside
    if heard.any():
        odds[heard], state = chain.carry(state, rated.posterior[heard], entity[heard], time[heard])
    return odds, state


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """Rows with time were decided all together. Any others are scored when their part is asked for."""

    model: Labeller
    rows: Batches
    tags: OwnTags = field(default_factory=OwnTags)
    in_time: Scores | None = None
    hidden: Ints = field(default_factory=_NONE.copy)  # rows that only carry a state on
    run: Runner = on_threads
    stored: pl.DataFrame | None = None  # the `id` and `incident` of rows that were sent or judged
    lines: Rows | None = None  # of an alert log

    def at(self, positions: Ints) -> tuple[Batch, Scores]:
        batch = self.rows.batch_at(positions)
        return batch, self.in_time[positions] if self.in_time else self._alone(batch)

    def each_part(self, work: Work[Result], notable_only: bool = False) -> Iterator[Result]:
        starts, whole = self.rows.starts, self.in_time
        parts = [(n, whole and whole[starts[n] : starts[n + 1]]) for n in range(len(starts) - 1)]
        light = replace(self, in_time=None, run=on_threads, stored=None)
        return self.run(partial(light._do, work, notable_only), parts, "Labelling" if whole else "Scoring")

    def tables(self, notable_only: bool = False) -> Iterator[pl.DataFrame]:
        return self.each_part(self.as_table(), notable_only)

    def as_table(self) -> Work[pl.DataFrame]:
        """Until an event is tagged, millions of rows may be doubtful. Only the likeliest get their fields."""
        doubtful = _NONE
        if self.lines is not None and (scores := self.in_time):
            doubtful = np.flatnonzero(scores.is_notable & (scores.label <= 0))
            chance = np.nan_to_num(scores[doubtful].posterior[:, 1:].sum(axis=1))
            doubtful = doubtful[np.lexsort((-scores.novelty[doubtful], -chance))[:MOST_DOUBTFUL_TOLD]]
        names = self.grouped.rows.select("position", "episode", "incident") if self.in_time else None
        return partial(_table, self.lines, self._history, doubtful, names)

    @property
    def _history(self) -> History | None:
        """That which has taken in these very rows. A saved model's own ends before them."""
        return self.rows.past.history if isinstance(self.rows, RowsInTime) else None

    @property
    def _members(self) -> FlaggedRows:
        assert isinstance(self.rows, RowsInTime) and self.in_time
        return FlaggedRows(self.model, self.rows, self.in_time)

    @cached_property
    def grouped(self) -> Grouped:
        """These rows with the model's loose ends, which have no `position`."""
        assert self.model.time and isinstance(self.rows, RowsInTime)
        series, ends, entities = self.rows.series, self.model.time.loose_ends, self.rows.entities
        own = self._members.table()
        if ends.height:  # those among which these rows lie have been scored afresh
            first, last = np.full(len(entities), -NEVER), np.full(len(entities), NEVER)
            np.minimum.at(first, series.entity % len(entities), series.time)
            np.maximum.at(last, series.entity % len(entities), series.time)
            number, time = _numbers(ends, entities), ends["time"].to_numpy()
            ends = ends.filter((number < 0) | (time < first[number]) | (time > last[number]))
            if not self.model.line_schema:  # rows of different tables may share an id
                ends = ends.with_columns(id="\0" + pl.int_range(pl.len()).cast(pl.String))
        if self.stored is not None:
            own = with_stored_ids(own, self.stored)
        return group(pl.concat([ends, own], how="diagonal"), self.model.time.grouping)

    def members(self) -> pl.DataFrame:
        """The event rows and the novel ones, grouped, with all that `IncidentAccounts` needs of them."""
        position = pl.col("position")
        own = self.grouped.rows.filter(position.is_not_null(), ~position.is_in(self.hidden.tolist()))
        return self._members.told(own, self.tags.read).drop("position")

    @cached_property
    def accounts(self) -> IncidentAccounts:
        return IncidentAccounts(
            replace(self.grouped, rows=self.members()), self.model, self.lines, self._history
        )

    def carried_on(self, past: PipelineState) -> dict[str, Any]:
        """The fields of a `TimeModel` that these rows leave, once it stands at `past`."""
        return {"loose_ends": self._loose_ends(past), "open_always": self._open_always(past)}

    def _open_always(self, past: PipelineState) -> dict[str, int]:
        assert isinstance(self.rows, RowsInTime) and self.in_time
        if not past.history:
            return {}
        series, scores, names = self.rows.series, self.in_time, self.rows.entities
        rows = np.flatnonzero((series.time == past.window.start) & (scores.always >= 0) & (scores.label > 0))
        return {names[series.entity[row] % len(names)]: int(scores.always[row]) for row in rows}

    def _loose_ends(self, past: PipelineState) -> pl.DataFrame:
        """What a model must keep, once it stands at `past`, for its episodes and incidents to go on."""
        assert self.model.time
        rows, grouping = self.grouped.rows, self.model.time.grouping
        if isinstance(past.memory, History):
            return loose_ends(
                rows, grouping, pl.repeat(past.window.start, rows.height, dtype=pl.Int64, eager=True)
            )
        now = pl.Series(past.memory.last_time[_numbers(rows, past.entities)])
        return loose_ends(rows, grouping, now).with_columns(id=pl.lit(""))

    def gathered(self, *names: str) -> list[Ints]:
        """Some fields of the scores, for all rows."""
        if self.in_time:
            return [getattr(self.in_time, name) for name in names]
        parts = self.each_part(lambda model, number, batch, scores: [getattr(scores, name) for name in names])
        return list(map(np.concatenate, zip(*parts, strict=True)))

    def _alone(self, batch: Batch) -> Scores:
        return self.model.scorer.decide(self.model.rate(batch), self.tags.at(batch.positions))

    def _do(self, work: Work[Result], notable_only: bool, part: tuple[int, Scores | None]) -> Result:
        number, scores = part
        batch = self.rows.batch(number)
        scores = scores or self._alone(batch)
        wanted = ~np.isin(batch.positions, self.hidden) & (scores.is_notable | (not notable_only))
        if not wanted.all():
            batch, scores = batch[np.flatnonzero(wanted)], scores[wanted]
        return work(self.model, number, batch, scores)


def _numbers(rows: pl.DataFrame, entities: Sequence[str]) -> Ints:
    return (
        rows["entity"]
        .fill_null("")
        .cast(pl.Enum(entities), strict=False)
        .to_physical()
        .cast(int)
        .fill_null(-1)
        .to_numpy()
    )


def _table(
    lines: Rows | None,
    history: History | None,
    doubtful: Ints,
    names: pl.DataFrame | None,
    model: Labeller,
    number: int,
    batch: Batch,
    scores: Scores,
) -> pl.DataFrame:
    further = {}
    if names is not None:
        own = pl.DataFrame({"position": batch.positions}, {"position": pl.Int64})
        further = own.join(names, "position", "left", maintain_order="left").drop("position").to_dict()
    if lines is not None and history:
        told = np.flatnonzero((scores.label > 0) | np.isin(batch.positions, doubtful))
        further[FIELDS] = model.fields(batch, told, lines, history)
    return model.table(batch, scores, **further)
