"""The rows around a card, as a record to draw."""

import numpy as np

from raresift.core.time.series import EPISODE_GAP
from raresift.explain.short_names import shortened
from raresift.project.project import OpenProject
from raresift.project.tags.outgrown_tags import alerts_in
from raresift.project.tags.stretches import loudest_columns, readings
from raresift.project.tags.tagging import position_of
from raresift.review.records import Record, time_parts, time_text

LONGEST_LABEL = 38


def timeline_record(project: OpenProject, id: str) -> Record | None:
    """None if the project has no time. `after_gap` marks a row whose entity had been silent before it."""
    frame = project.timeline(id)
    if frame is None:
        return None
    ids, times, novelty, tags, *detectors = frame.get_columns()
    prepared = (fit := project.fit()).prepared
    assert prepared.in_time
    series = prepared.in_time.series
    moments = series.time[rows := prepared.rows.positions(ids)]
    after_gap = np.diff(moments, prepend=moments[0]) > EPISODE_GAP * series.step
    bands: dict[str, Record] = {}
    if not prepared.lines:
        names = loudest_columns(fit, position_of(prepared.rows, id))[: len(detectors)]
        for column, own in zip(detectors, readings(fit, rows, names).values(), strict=True):
            if own["low"].count():
                bands[column.name] = own.select("low", "high").to_dict(as_series=False)
    # A flat line shows nothing, unless it has a band or there is no other.
    detectors = [each for each in detectors if each.n_unique() > 1 or each.name in bands] or detectors[:1]
    labels = shortened([column.name for column in detectors], LONGEST_LABEL)
    held = alerts_in(prepared.contents.rows, ids.to_list())
    return {
        "rows": [
            {"id": row, "time": time_text(time), "parts": time_parts(time), "tag": tag, "after_gap": gap}
            | {"held": held.get(row)}
            for row, time, tag, gap in zip(ids, times, tags, after_gap.tolist(), strict=True)
        ],
        "novelty": novelty.to_list(),
        "detectors": [
            {"name": column.name, "label": label, "values": column.to_list(), "band": bands.get(column.name)}
            for column, label in zip(detectors, labels, strict=True)
        ],
    }
