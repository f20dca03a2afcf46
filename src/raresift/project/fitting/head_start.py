"""Starting a project from another: its options, and the detector values and classes of its tagged rows."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from raresift.core.arrays import Floats, Ints, starts_of
from raresift.core.pool import Borrowed
from raresift.core.sparse import Matrix, Sparse, dense
from raresift.core.states import UNSEEN
from raresift.io.columns import KEY_ROLES, ReadOptions, Schema, fold
from raresift.io.formats.read import Inputs, Source, opened
from raresift.io.schema.sources import sources_of
from raresift.io.schema.tools import tool_of
from raresift.logs.learning import LogDesign, LogRows
from raresift.logs.term_model import LEAST_RARITY
from raresift.logs.windows import kinds_of
from raresift.project import constants
from raresift.project.fitting.prepared_rows import PreparedRows
from raresift.rows.detectors import Detector
from raresift.scoring.settings import Settings

DOCUMENT = "head start"

# A tagged row's `class`, by number; its `worth`; its `values` by detector; in a log, its `terms` as keys.
Lesson = dict[str, Any]


def reading_of(source: Schema) -> dict[str, Any]:
    """A sheet's name and a year hold for one file only."""
    return asdict(replace(source.options, sheet=None, year=None))


def settings_of(settings: Settings, rows: Schema, is_log: bool) -> Settings:
    """A kind of alert that was left out is muted, since the new log may not have it yet."""
    left_out = {kind.name: 0.0 for kind in kinds_of(rows) if is_log and kind not in rows.detectors}
    policy = settings.policy.renamed(rows.renamed)
    return replace(settings, weights={**settings.weights, **left_out}, policy=policy, threshold_score=None)


def layout_of(source: Schema, data: Source, options: ReadOptions, given: Mapping[str, Any]) -> dict[str, Any]:
    """What was said of the columns of `source`, for those that `data` has and `given` does not name."""
    if source.log and source.log.sources:
        inputs = Inputs(data)
        tops = (inputs.opened(options, [number]).top() for number in range(len(inputs)))
        present = {fold(name) for top in tops for name in top.frame.columns}
        given = {**given, "window": given["window"] or f"{source.log.window_seconds}s"}
        return _layout(_as_one(source, present), present, given)
    with opened(data, options).reopen(is_glance=True).again() as parts:  # A log may have a damaged line.
        present = set(map(fold, next(parts).frame.columns))
    return _layout(source, present, given)


def said_of(source: Schema) -> dict[str, Any]:
    """The options that give its own files these columns."""
    names = {fold(name) for name in (*(c.name for c in source.columns), source.time or "")}
    one = _as_one(source, names) if source.log and source.log.sources else source
    said = _layout(one, names, {"detector": None, "message": None, "roles": {}, "levels": {}})
    return {name: value for name, value in said.items() if value}


def _as_one(lines: Schema, present: set[str]) -> Schema:
    """Of several sources. Known logs need no options, and those of one command describe only one other."""
    own = (source.schema for source in sources_of(lines) if fold(source.schema.time or "") in present)
    unknown = next((schema for schema in own if not tool_of(c.name for c in schema.columns)), Schema(()))
    keys = (column for column in unknown.columns if column.role in KEY_ROLES)
    return replace(unknown, columns=(*keys, *(c for c in lines.columns if c.role in ("context", "ignore"))))


def _layout(source: Schema, present: set[str], given: Mapping[str, Any]) -> dict[str, Any]:
    said: dict[str, Any] = {c.role: c.name for c in source.columns if c.is_said and c.role in KEY_ROLES}
    if log := source.log:
        said |= {"detector": log.detector, "window": f"{log.window_seconds}s"}
        if given["message"] or (source.message and not given["detector"]):
            del said["detector"]
            said["message"] = source.message and source.message.sources[-1]
        if len(log.severities) == 1 and fold((severity := log.severities[0]).column) in present:
            said["severity"] = "-" * severity.falling + severity.column
    if readings := source.readings:
        said |= {"detector": readings.tag, "value": readings.value, "time": readings.time}
        said |= {"entity": readings.entity, "window": f"{readings.step // 10**6}s"}
    for built in source.built:  # those that do not join a date and a clock come with a tool's format
        joined = ",".join(built.sources) if built.clock_digits else None
        said = {key: joined if name == built.name else name for key, name in said.items()}
    if source.log and fold(source.time or "") not in present and tool_of(present):
        said = {}  # another tool's log has columns of its own
    if said.get("id") and fold(said["id"]) not in present:
        del said["id"]
    if not any(each.get(key) for each in (said, given) for key in ("detector", "message")):
        said.pop("window", None)
    said |= {key: name for key, name in given.items() if name}
    named = {fold(name) for option in said.values() for name in _names_in(option)}
    others = [c for c in source.columns if c.is_said and c.role not in KEY_ROLES]
    others = [c for c in others if fold(c.name) not in named and (fold(c.name) in present or source.readings)]
    roles = {c.name: c.role if c.chosen_by == "user" else "detector" for c in others if not c.levels}
    levels = {c.name: c.levels for c in others if c.levels}
    return {**given, **said, "roles": roles | given["roles"], "levels": levels | given["levels"]}


def _names_in(option: Any) -> list[str]:
    listed = [option] if isinstance(option, str | int) else option or ()
    return [name for each in listed for name in (str(each), *str(each).split(","))]


def lessons_of(prepared: PreparedRows, rows: Ints, classes: Ints, worth: Floats) -> list[Lesson]:
    """Of a log's row, only the values that are not 0."""
    values = dense(prepared.encoder.values(batch := prepared.batches.batch_at(rows)))
    lessons = []
    for row, tag, weight in zip(values, classes.tolist(), worth.tolist(), strict=True):
        known = np.flatnonzero(row if prepared.lines else ~np.isnan(row)).tolist()
        pairs = ((prepared.detectors[i], float(row[i])) for i in known)
        told = {d.name: d.names[int(value)] if d.is_text else value for d, value in pairs}
        lessons.append({"class": tag, "worth": weight, "values": told})
    for row, lesson in enumerate(lessons if prepared.log else ()):
        lesson["terms"] = list(map(str, batch.log.terms[row : row + 1].cells["key"].tolist()))
    return lessons


def log_rows(lessons: Sequence[Lesson], design: LogDesign) -> LogRows:
    """The lessons in this log's terms. Those of format 2 have only their kinds."""
    encoder = design.encoder
    counts = _values(lessons, encoder.detectors, True)
    assert isinstance(counts, Sparse)
    kinds = np.zeros(len(encoder.detectors), np.uint64)
    kinds[encoder.places[encoder.places >= 0]] = encoder.keys[encoder.places >= 0]
    own = [
        {*map(int, each.get("terms", ())), *kinds[counts[n : n + 1].columns].tolist()}
        for n, each in enumerate(lessons)
    ]
    keys = np.array([key for terms in own for key in sorted(terms)], np.uint64)
    hours = np.array([detector.occasions for detector in encoder.detectors]).clip(1)
    rarity = np.log(counts.row_sums(1 / hours[counts.columns]) + (np.diff(counts.starts) == 0) + LEAST_RARITY)
    return design.with_counts(counts, design.vocabulary.matrix(starts_of(list(map(len, own))), keys), rarity)


def classes_and_worth(lessons: Sequence[Lesson], classes: int) -> tuple[Ints, Floats]:
    tags = np.array([min(lesson["class"], classes - 1) for lesson in lessons])
    return tags, constants.START_WORTH * np.array([lesson["worth"] for lesson in lessons])


def faded(lessons: Sequence[Lesson], own_tags: int) -> list[Lesson]:
    return [
        each | {"worth": each["worth"] * constants.HALVING_TAGS / (constants.HALVING_TAGS + own_tags)}
        for each in lessons
    ]


def borrowed(lessons: Sequence[Lesson], prepared: PreparedRows, classes: int) -> Borrowed | None:
    """The lessons in this project's states. One that shows nothing unusual here would only mislead."""
    values = _values(lessons, prepared.detectors, bool(prepared.lines))
    measured = prepared.active_learner.row_encoder.measure(values)
    tags, worth = classes_and_worth(lessons, classes)
    if not (telling := measured.novelty > 0).any():
        return None
    states = measured.states.pruned() if isinstance(measured.states, Sparse) else measured.states
    return Borrowed(states, tags, worth)[telling]


def _values(lessons: Sequence[Lesson], detectors: Sequence[Detector], is_log: bool) -> Matrix:
    place = {fold(detector.name): i for i, detector in enumerate(detectors)}
    cells = {
        (row, i): _number(value, detectors[i])
        for row, lesson in enumerate(lessons)
        for name, value in lesson["values"].items()
        if (i := place.get(fold(name))) is not None
    }
    (rows, columns), numbers = np.array(list(cells), int).reshape(-1, 2).T, np.array(list(cells.values()))
    if is_log:
        return Sparse.of(rows, columns, numbers, len(lessons), np.zeros(len(detectors)))
    table = np.full((len(lessons), len(detectors)), np.nan, order="F")
    table[rows, columns] = numbers
    return table


def _number(value: float | str, detector: Detector) -> float:
    if isinstance(value, str) != detector.is_text:
        return np.nan
    if not isinstance(value, str):
        return value
    return detector.names.index(value) if value in detector.names else UNSEEN
