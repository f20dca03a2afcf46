"""Altair charts of effort and quality, from the records of `quality_records`."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt

from raresift.report.chart_records import Record
from raresift.report.charts import ACCENT, EVENT, SOFT, chart_of, layered

SIDE = 250
Curves = Mapping[str, Sequence[Record]]  # by name, the main one first


def _share(field: str, title: str) -> dict[str, Any]:
    return {
        "shorthand": f"{field}:Q",
        "title": title,
        "scale": alt.Scale(domain=[0, 1]),
        "axis": alt.Axis(format="%", values=[0, 0.25, 0.5, 0.75, 1]),
    }


def _named_lines(curves: Curves, **mark: Any) -> alt.Chart:
    """Dashes tell the curves apart in a print without colour."""
    names = list(curves)
    legend = alt.Legend(
        title=None,
        orient="bottom",
        direction="vertical",
        labelFontSize=12,
        labelLimit=0,
        symbolType="stroke",
        symbolSize=400,
    )
    shown = legend if len(names) > 1 else None
    dashes = [[1, 0], [6, 3], [2, 3]][: len(names)]
    lines: alt.Chart = (
        chart_of([point | {"curve": name} for name, points in curves.items() for point in points])
        .mark_line(strokeWidth=2, **mark)
        .encode(
            color=alt.Color(
                "curve:N", scale=alt.Scale(domain=names, range=[ACCENT, SOFT, SOFT]), legend=shown
            ),
            strokeDash=alt.StrokeDash("curve:N", scale=alt.Scale(domain=names, range=dashes), legend=shown),
        )
    )
    return lines


def _diagonal(x: str, y: str) -> alt.Chart:
    line: alt.Chart = chart_of([{x: end, y: end} for end in (0, 1)]).mark_line(
        color=SOFT, strokeWidth=1, strokeDash=[2, 3]
    )
    return line


def events_found(curves: Curves) -> alt.LayerChart:
    whole_numbers = alt.Axis(format=",d", tickMinStep=1, tickCount=5)
    lines = _named_lines(curves).encode(
        x=alt.X("read:Q", title="rows read", axis=whole_numbers, scale=alt.Scale(nice=False)),
        y=alt.Y("found:Q", title="event rows found", axis=whole_numbers),
    )
    return layered(lines, width=560, height=150)


def roc(curves: Curves) -> alt.LayerChart:
    """The left half of the paper's Figure 5."""
    origin = {"order": -1, "recall": 0, "false_positive_rate": 0}
    x = alt.X(**_share("false_positive_rate", "false positive rate"))
    y = alt.Y(**_share("recall", "recall (true positive rate)"))
    lines = _named_lines({name: [origin, *points] for name, points in curves.items()})
    return layered(
        _diagonal("false_positive_rate", "recall").encode(x=x, y=y),
        lines.encode(x=x, y=y, order="order:Q"),
        width=SIDE,
        height=SIDE,
    )


def precision_recall(curves: Curves, levels: Sequence[Record]) -> alt.LayerChart:
    """The right half. It is drawn in steps, so that its area is the average precision."""
    x, y = alt.X(**_share("recall", "recall")), alt.Y(**_share("precision", "precision"))
    from_the_edge = {
        name: [points[0] | {"order": -1, "recall": 0}, *points] for name, points in curves.items()
    }
    marks = chart_of(levels).encode(x=x, y=y)
    return layered(
        _named_lines(from_the_edge, interpolate="step-before").encode(x=x, y=y, order="order:Q"),
        marks.mark_circle(color=EVENT, opacity=1, size=50),
        marks.mark_text(color=EVENT, align="left", dx=5, dy=-8, fontSize=12).encode(text="level:N"),
        width=SIDE,
        height=SIDE,
    )


def calibration(points: Sequence[Record]) -> alt.LayerChart:
    x = alt.X(**_share("stated", "mean probability given"))
    y = alt.Y(**_share("observed", "share that were events"))
    bins = chart_of(points).encode(x=x, y=y)
    return layered(
        _diagonal("stated", "observed").encode(x=x, y=y),
        bins.mark_line(color=ACCENT),
        bins.mark_circle(color=ACCENT, opacity=1, size=60),
        width=SIDE - 30,
        height=SIDE - 30,
    )
