"""The values that a log's tags taught, as conditions on its own fields, and the rows that meet each."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints, chunks
from raresift.core.constants import COST_OF_OTHER
from raresift.export.rule import HasText
from raresift.export.sigma import can_name
from raresift.export.sql_text import can_hold
from raresift.io.values.texts import as_text
from raresift.logs.counting import heard_keys
from raresift.logs.field_topics import NOISE, Topic, is_roundabout, topic_of
from raresift.logs.lines import lines_behind, texts_of
from raresift.logs.term_model import TermModel
from raresift.logs.terms import Form, field_keys, fields_of, terms_in
from raresift.logs.windows import WindowRows, kinds_of
from raresift.project import constants
from raresift.project.fitting.fit import Fit
from raresift.project.rules.sample import ROWS_AT_ONCE, Sample
from raresift.rows.stored import Rows
from raresift.store.parts import Part

# A database may keep these in another form than text: a boolean, a list or a record.
_NO_TEXT = r"(?is)^(?:true|false|\[.*\]|\{.*\})$"


class Taught(NamedTuple):
    held: HasText  # on the stored name of its field
    source: str  # the `LogSource.mark` of its lines


def taught_values(fit: Fit, sample: Sample) -> list[tuple[Taught, pl.DataFrame]]:
    """Each condition with the `row` and `kind` of its lines. Of equally good ones, the plainest is first.

    Terms only propose: they are masked, and no field owns a word. So the lines are asked what SQL would find.
    """
    rows, lines, model = fit.prepared.rows, fit.prepared.lines, fit.scored().model.terms
    assert isinstance(rows, WindowRows) and lines
    if not model or not (model.events > 0).any():
        return []
    is_event = fit.read_classes > 0
    events = fit.read_rows[is_event][np.argsort(~fit.was_read[is_event], kind="stable")]
    found = _in_lines(fit, lines, np.sort(events[: constants.MOST_RULE_EVENTS]))
    number = model.vocabulary.index.find(found["key"].to_numpy())
    is_taught = np.append((model.events > 0) & (model.coefficients.max(axis=1) > 0), False)[number]
    found = found.filter(is_taught).with_columns(merit=_merits(fit, model, sample)[number[is_taught]])
    if not (conditions := _best(found)):
        return []
    by_part = fit.run(partial(_rows_with, rows, lines, conditions), lines.parts, "Trying values")
    met = (pl.concat(own).unique() for own in zip(*by_part, strict=True))
    return list(zip(conditions, met, strict=True))


def _in_lines(fit: Fit, lines: Rows, events: Ints) -> pl.DataFrame:
    """The terms of these rows: `row`, `key`, `form` and `text`, with the `name` and value `written` there."""
    frame, built = fit.prepared.batches.batch_at(events).frame, {each.name for each in lines.schema.built}
    names = [name for name in fields_of(lines.schema) if can_name(name) and can_hold(name)]
    names = [name for name in names if name not in built and fit.settings.weighing.named.get(name, 1)]
    keys = dict(zip(names, field_keys(names).tolist(), strict=True))
    pieces = [
        pl.Schema({"row": pl.Int64, "name": pl.String, "written": pl.String, "source": pl.String}).to_frame()
    ]
    marks = {kind.name: kind.source for kind in kinds_of(fit.prepared.rows.schema)}
    source = pl.col("kind").replace_strict(marks, return_dtype=pl.String)
    for number, own in lines_behind(lines, fit.prepared.rows.schema, frame):
        for name, texts in texts_of(lines, number, own["offset"].to_numpy(), names).items():
            pieces.append(
                own.select("row", name=pl.lit(name), written=texts, source=source).drop_nulls().unique()
            )
    values = pl.concat(pieces).filter(~pl.col("written").str.contains(f"{NOISE}|{_NO_TEXT}"))
    field = pl.col("name").replace_strict(keys, return_dtype=pl.UInt32) if keys else pl.lit(0, pl.UInt32)
    terms = terms_in(values.select(owner=pl.int_range(pl.len()), field=field, text="written"))
    found = values[terms["owner"]].hstack(terms.select("key", "form", "text"))
    found = found.sort(pl.col("written").str.len_bytes(), "written", "source")
    return found.unique(["row", "key", "name"], keep="first")


def _merits(fit: Fit, model: TermModel, sample: Sample) -> Floats:
    """Per term, what a rule would be worth that found just its rows."""
    merits, worth = np.zeros(len(model.vocabulary)), sample.events - COST_OF_OTHER * sample.others
    for some in chunks(len(worth), 1, ROWS_AT_ONCE):
        terms = fit.prepared.batches.batch_at(sample.positions[some]).log.terms
        number = model.vocabulary.index.find(terms.cells["key"])
        own = np.flatnonzero(np.append(model.events, 0)[number])
        merits += np.bincount(number[own], worth[some][terms.rows[own]], len(merits))
    return merits.round(6)


def _best(found: pl.DataFrame) -> list[Taught]:
    """The events take turns, so that each has a value that may find it."""
    proposed = []
    for row, name, written, source, form, text, merit in found.select(pl.exclude("key")).rows():
        if (topic := topic_of(name, written)) is not None and (held := _condition(name, written, form, text)):
            is_obscure = topic >= Topic.PARENT or is_roundabout(name, written)
            plainness = is_obscure, form == Form.WORD, not held.is_whole, len(name), name, held.text
            proposed.append((-merit, plainness, row, Taught(held, source)))
    proposed.sort(key=lambda each: each[:3])
    turns = defaultdict[int, Iterator[int]](count)
    in_turn = sorted(proposed, key=lambda each: next(turns[each[2]]))
    chosen = list({held: plainness for _, plainness, _, held in in_turn}.items())
    return [held for held, _ in sorted(chosen[: constants.MOST_RULE_VALUES], key=lambda each: each[1])]


def _condition(name: str, written: str, form: int, text: str) -> HasText | None:
    """An address comes with the marks beside it, or 10.0.0.7 would be found in 10.0.0.77.

    >>> print(_condition("message", "From 10.0.0.77 and 10.0.0.7", Form.ADDRESS, "10.0.0.7"))
    message ends with “ 10.0.0.7”
    """
    if form == Form.VALUE:
        held = HasText(name, written, True, True)
    elif form == Form.WORD and (found := re.search(re.escape(text), written, re.IGNORECASE)):
        held = HasText(name, found[0])
    elif found := re.search(rf"(^|\D){re.escape(text)}(\D|$)", written, re.IGNORECASE):
        held = HasText(name, found[0], not found[1], not found[2])
    else:
        return None
    return held if len(held.text) <= constants.LONGEST_RULE_VALUE and held.text.isprintable() else None


def _rows_with(rows: WindowRows, lines: Rows, conditions: Sequence[Taught], part: Part) -> list[pl.DataFrame]:
    keys, found = heard_keys(rows, lines, part), {}
    keys = keys.select(row=rows.positions_of(keys), kind="kind")
    marks = [kind.source for kind in kinds_of(rows.schema)]
    for column in part.columns(lines.folder, {each.held.column for each in conditions}):
        own = keys.with_columns(text=as_text(column)).drop_nulls().filter(pl.col("row") >= 0)
        by_text = own.group_by("text", "kind").agg(pl.col("row").unique())
        lowered = by_text["text"].str.to_lowercase()
        for each in (each for each in conditions if each.held.column == column.name):
            is_own = pl.col("kind").is_in([n for n, mark in enumerate(marks) if mark == each.source])
            found[each] = by_text.filter(each.held.holds(lowered), is_own).explode("row").select(keys.columns)
    return [found.get(each, keys.clear()).drop_nulls().unique() for each in conditions]
