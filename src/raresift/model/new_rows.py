"""Rows that a model has never seen, taken through the same stages as a project's own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from raresift.core.arrays import Ints
from raresift.core.drift import DriftCounts
from raresift.core.time.series import NEVER
from raresift.explain import drift_notices
from raresift.io.columns import ReadOptions, Schema
from raresift.io.schema.intake import converted
from raresift.io.schema.readings import holding
from raresift.io.schema.sources import with_sources
from raresift.io.table import TableSource
from raresift.logs.counting import add_counts, count_lines
from raresift.logs.windows import COUNTS, WindowRows, window_ids
from raresift.messages import notice, plural, quoted, silence_in_words, some
from raresift.model.pipeline import OwnTags, ScoredRows, decide_in_time, rate_all
from raresift.rows.arrival import Arrival
from raresift.rows.batch import Batch
from raresift.rows.stored import Rows, in_roles
from raresift.runner import Runner, on_threads
from raresift.scoring.heard_lines import HeardLines
from raresift.scoring.heard_severities import after_arrival
from raresift.scoring.in_time import RowsInTime
from raresift.scoring.labeller import Labeller
from raresift.scoring.log_stage import LogStage
from raresift.scoring.rulebook import Rulebook
from raresift.scoring.segments import Segment
from raresift.scoring.selection import FOREVER
from raresift.scoring.series_stage import SeriesStage
from raresift.store.array_cache import ArrayCache
from raresift.store.parts import FOLDER, Part, PartWriter

SomeModel = TypeVar("SomeModel", bound=Labeller)


def score_alone(
    model: Labeller, source: TableSource, options: ReadOptions, drift: DriftCounts, start: int = 0
) -> Iterator[pl.DataFrame]:
    """Rows without time need no other row, so they are scored as they are read. `start` rows come before."""

    def score(batch: Batch) -> tuple[pl.DataFrame, DriftCounts]:
        counts = model.scorer.drift_counts()
        return model.table(batch, model.scorer.decide(model.rate(batch, counts))), counts

    parts = converted(source, replace(model.schema, options=options), for_scoring=True)
    batches = (Batch(frame, start + table.start + np.arange(frame.height)) for table, frame in parts)
    for scored, counts in on_threads(score, batches, "Scoring"):
        drift.merge(counts)
        yield scored


def score_in_time(
    model: SomeModel,
    sources: Sequence[TableSource],
    options: ReadOptions,
    scratch: Path,
    smooth: bool = False,
    run: Runner = on_threads,
) -> tuple[ScoredRows, SomeModel]:
    """Also gives the model as these rows leave it. They wait in the folder `scratch` while in use."""
    if model.line_schema:
        model = replace(model, line_schema=with_sources(model.line_schema, (s.origin for s in sources)))
    assert model.time
    (scratch / FOLDER).mkdir()
    writer, past, hidden = PartWriter(scratch), model.time.past, np.zeros(0, int)
    schema = replace(model.line_schema or model.schema, options=options)
    parts = store_rows(schema, sources, writer, run)
    rows, lines, time = Rows(scratch, model.schema, parts), None, model.time
    rulebook = model.rulebook
    stage: LogStage | SeriesStage = SeriesStage(rows, model.follows_values, time.weights, rulebook, time.pace)
    if model.line_schema:
        stored = Rows(
            scratch, schema.with_fields(name for part in parts for name in part.types(scratch)), parts
        )
        rows, hidden = _count(model, parts, writer, run)
        graded = after_arrival(model.schema, rows.schema, stored, model.policy)
        rows = WindowRows(scratch, graded, rows.parts, rows.last_line)
        model = _with_new_kinds(model, rows.schema)
        rulebook = Rulebook(model.policy, rows.schema, stored.schema)
        lines = HeardLines(stored, rulebook, (past.window.start, time.open_always))
        stage = LogStage(rows, lines, model.follows_values, time.weights)
    assert model.time
    segment = Segment(int(NEVER), FOREVER, ArrayCache(scratch if len(parts) > 1 else None))
    in_time = RowsInTime(rows, [stage.follow(past, segment, run)], lines, rulebook)
    drift = model.scorer.drift_counts()
    scores, past = decide_in_time(model, in_time, rate_all(model, in_time, run, drift), OwnTags(), smooth)
    if model.follows_values and in_time.replayed:
        notice(
            f"{plural(in_time.replayed, 'row is', 'rows are')} no later than the last that the model saw of "
            "the same entity, and scored without that history."
        )
    if stopped := dict(
        sorted(replace(time, past=past).silent(rulebook).items() - model.time.silent(rulebook).items())
    ):
        notice(silence_in_words(stopped))
    drift_notices.give(drift, model.detectors, True)
    scored = ScoredRows(model, in_time, in_time=scores, hidden=hidden, run=run, lines=lines)
    if readings := model.schema.readings:
        frames = (in_roles(part.read(scratch), schema) for part in parts)
        model = replace(model, schema=replace(model.schema, readings=holding(readings, frames)))
    assert model.time
    return scored, replace(model, time=replace(model.time, past=past, **scored.carried_on(past)))


def store_rows(
    schema: Schema, sources: Sequence[TableSource], writer: PartWriter, run: Runner = on_threads
) -> list[Part]:
    """Of an alert log, without the lines that an earlier file also has."""
    arrival = sum(run(partial(_store, schema, writer), sources, "Reading" if sources[1:] else ""), Arrival())
    if schema.log and (arrival := arrival.without_overlap(schema, [], [], writer, run)).skipped:
        notice(f"Counted once {plural(arrival.skipped, 'line')} that an earlier file also has.")
    return arrival.parts


def _store(schema: Schema, writer: PartWriter, source: TableSource) -> Arrival:
    pairs = converted(source, schema, for_scoring=True)
    first = next(pairs)
    arrival = Arrival.of(writer, chain([first], pairs), lambda: schema.time).of_source(source.origin)
    # Even no rows have columns.
    return arrival if arrival.parts or schema.log else replace(arrival, parts=[writer.write_one(first[1])])


def _count(
    model: Labeller, lines: Sequence[Part], writer: PartWriter, run: Runner
) -> tuple[WindowRows, Ints]:
    """The new rows with the model's open window, and those that only it has."""
    assert model.time and model.line_schema
    past = model.time.past
    window, first = past.window, min((part.first or 0 for part in lines), default=past.window.last_line)
    rows = count_lines(
        WindowRows(writer.project, model.schema, [], window.last_line), lines, model.line_schema, writer, run
    )
    entity, kind, count = window.cells.T
    names = pl.Series(past.entities, dtype=pl.String).replace("", None).gather(entity)
    held = pl.DataFrame([np.full(len(kind), window.start), names, kind, count], COUNTS, orient="col")
    ids = window_ids(held["start"], held["entity"]).unique()
    untouched = ids.filter(rows.find(ids) < 0)
    if first < window.last_line:  # an export that goes back further has those alerts itself
        both = held.join(rows.counts_at(window.start), ["entity", "kind"], "left", nulls_equal=True)
        lacking = pl.col("count").cast(pl.Int64) - pl.col("count_right").fill_null(0)
        held = both.with_columns(lacking).filter(pl.col("count") > 0).select(*COUNTS).cast(COUNTS)
    rows = add_counts(rows, held, writer, run)
    return rows, rows.find(untouched)


def _with_new_kinds(model: SomeModel, schema: Schema) -> SomeModel:
    assert model.time
    kinds = (column.name for column in schema.columns[len(model.schema.columns) :])
    if new := [quoted(kind) for kind in kinds if model.weights.of(kind)]:
        notice(
            f"{plural(len(new), 'new kind')} of alert: {some(new)}. Rows that have one are events, or "
            "marked `ambiguous`. Use `add` to let the project learn them."
        )
    return model.including(schema)
