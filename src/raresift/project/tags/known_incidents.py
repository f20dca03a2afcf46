"""Verdicts that name an entity and a time, where others name a row."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from raresift.core.arrays import Ints
from raresift.errors import InputError
from raresift.io.columns import Schema, fold
from raresift.io.tag_sheets import SheetTag
from raresift.logs.windows import ID_TIME
from raresift.messages import notice, plural, quoted, some
from raresift.project.fitting.prepared_rows import PreparedRows
from raresift.project.tags.stretches import LONGEST_STRETCH
from raresift.rows.clock import EPOCH

_MICROSECOND = timedelta(microseconds=1)


def window_of(id: str, lines: Schema) -> str:
    """The id of a log's row, from one that has any time inside its window. Other text stays as it is."""
    assert lines.log
    entity, at, moment = id.rpartition("@")
    try:
        time = datetime.fromisoformat(moment)
    except ValueError:
        return id
    if not time.tzinfo:
        return id
    start = time - (time - EPOCH) % (lines.log.window * _MICROSECOND)
    return f"{entity}{at}{start.astimezone(UTC):{ID_TIME}}"


def by_row(spans: Sequence[SheetTag], prepared: PreparedRows) -> list[SheetTag]:
    """A tag for each row of each span. Its most novel row speaks for it, and the others come along."""
    if not prepared.in_time:
        raise InputError(
            "A sheet of start and end needs a project with time. Give `init` the option --time, or give the "
            "sheet the column id."
        )
    said, empty = list[SheetTag](), []
    for span in spans:
        if not len(rows := _rows_in(span, prepared)):
            empty.append(span.where)
            continue
        novelty = prepared.active_learner.including(rows).novelty_of(rows)
        ids = prepared.rows.ids(rows[np.argsort(-novelty, kind="stable")])
        said += [replace(span, id=id, along=id != ids[0]) for id in ids]
    if empty and not said:
        raise InputError(
            "No row lies in any span of the sheet. Check its dates, and give --timezone for local times."
        )
    if empty:
        notice(f"No row lies in {plural(len(empty), 'span')}: {some(empty)}.")
    return said


def _rows_in(tag: SheetTag, prepared: PreparedRows) -> Ints:
    assert prepared.in_time and tag.span
    series, (start, end) = prepared.in_time.series, ((time - EPOCH) // _MICROSECOND for time in tag.span)
    if end < start:
        raise InputError(f"{tag.where}: its end is before its start. No tag from the sheet was taken.")
    own = np.flatnonzero(series.entity == _entity_of(tag, prepared))
    time = series.time[own]
    inside = (time >= start) & (time <= end)
    if prepared.lines or not inside.any():  # a row stands for the step that it begins
        inside |= (time < start) & (time > start - series.step)
    if inside.sum() > LONGEST_STRETCH:
        raise InputError(f"{tag.where}: a span may have {LONGEST_STRETCH:,} rows. Give it in pieces.")
    return np.asarray(own[inside])


def _entity_of(tag: SheetTag, prepared: PreparedRows) -> int:
    assert prepared.in_time
    names, asked = list(prepared.in_time.entities), tag.id.strip()
    if len(names) == 1 and not asked:
        return 0
    alike = [i for i, name in enumerate(names) if fold(name) == fold(asked)]
    if asked in names or len(alike) == 1:
        return names.index(asked) if asked in names else alike[0]
    fault = f"the project has no entity {quoted(asked)}" if asked else "it names no entity"
    raise InputError(
        f"{tag.where}: {fault}. Use one of {some(map(quoted, names))}. No tag from the sheet was taken."
    )
