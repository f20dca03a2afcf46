"""The readings that moved in an incident of a series, in their expected bands, before and after it too."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from raresift.explain.reading_wording import told_apart
from raresift.explain.wording import figure
from raresift.incidents.accounts import Incident
from raresift.project.fitting.fit import Fit
from raresift.project.tags.stretches import loudest_columns, readings
from raresift.project.tags.tagging import position_of
from raresift.review.records import Record
from raresift.review.time_axis import Axis

MOST_PLOTS, SLOTS = 3, 300
SIZE = 1000  # of a plot's own coordinates


def sensor_plots(fit: Fit, incident: Incident, axis: Axis) -> tuple[Axis, list[Record]]:
    """The axis ends where the rows do. Each slot keeps its lowest and highest row, so no spike is lost.

    `line` and `band` are SVG paths. Each of the `points` is a place on the axis, a row's id and its words.
    """
    prepared = fit.prepared
    assert prepared.in_time
    series = prepared.in_time.series
    rows = series.rows_of_entity(position_of(prepared.rows, incident.row_ids[0]))
    rows = rows[(series.time[rows] >= axis.first) & (series.time[rows] <= axis.last)]
    time = series.time[rows]
    axis = replace(axis, first=int(time[0]), last=int(time[-1]) + series.step)
    at, value = pl.col("at"), pl.col("value")
    shared = {
        "row": rows,
        "at": (time - axis.first) / (axis.last - axis.first),
        "stretch": np.cumsum(np.diff(time, prepend=time[0]) > series.reach),
    }
    plots, place = [], pl.int_range(pl.len())
    for name, own in readings(fit, rows, _columns(fit, incident)).items():
        points = own.hstack(pl.DataFrame(shared)).filter(value.is_finite())
        is_extreme = (place == value.arg_min()) | (place == value.arg_max())
        if (kept := points.filter(is_extreme.over((at * SLOTS).floor()))).height:
            unit, ids = fit.model("filter").readings.unit(name), prepared.rows.ids(kept["row"].to_numpy())
            said = (_in_words(unit, *each) for each in kept.select("value", "low", "high").iter_rows())
            listed = list(zip(kept["at"].round(5), ids, said, strict=True))
            plots.append({"name": name + unit, "points": listed, **_drawn(kept)})
    return axis, plots


def _in_words(unit: str, value: float, low: float | None, high: float | None) -> str:
    expected = "" if low is None or high is None else ", expected " + " to ".join(told_apart(low, high))
    return figure(value) + unit + expected


def _drawn(points: pl.DataFrame) -> Record:
    heights = pl.col("value", "low", "high")
    low, high = points.select(a=pl.min_horizontal(heights).min(), b=pl.max_horizontal(heights).max()).row(0)
    share = (high - heights) / (high - low) if high > low else heights * 0 + 0.5
    placed = points.with_columns(
        (SIZE * each).round().cast(pl.Int64).name.keep() for each in (share, pl.col("at"))
    ).with_columns(run=pl.struct("stretch", pl.col("low").is_null()).rle_id())
    lines = ("M" + "L".join(_corners(own, "value")) + "h0" for own in placed.partition_by("stretch"))
    bands = (
        "M" + "L".join([*_corners(own, "high"), *_corners(own.reverse(), "low")]) + "Z"
        for own in placed.drop_nulls("low").partition_by("run")
    )
    ends = dict(zip(("low", "high"), told_apart(low, high), strict=True))
    return ends | {"line": "".join(lines), "band": "".join(bands)}


def _corners(points: pl.DataFrame, height: str) -> Iterator[str]:
    return (f"{x},{y}" for x, y in points.select("at", height).iter_rows())


def _columns(fit: Fit, incident: Incident) -> list[str]:
    """What leads an episode comes first. If nothing is known to have moved: what stands out in its peak."""
    moves = [(turn, move) for each in incident.episodes for turn, move in enumerate(each.moves)]
    ranked = sorted(moves, key=lambda pair: (pair[0], -pair[1].strength))
    names = list(dict.fromkeys(move.name for _, move in ranked if move.is_plotted))
    peak = position_of(fit.prepared.rows, incident.episodes[0].peak_id)
    return (names or loudest_columns(fit, peak))[:MOST_PLOTS]
