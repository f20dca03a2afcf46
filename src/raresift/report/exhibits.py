"""Charts with the numbers that their captions need, for any kind of report."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import altair as alt
import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.core.scoreboard import Scoreboard
from raresift.report import charts, quality_charts, quality_records
from raresift.report.chart_records import NoveltyAxis, Record
from raresift.report.phrases import both_ends
from raresift.report.ranking import Ranking

MOST_DETECTORS = 20
LONGEST_NAME = 80
MOST_EVENT_MARKS = 200


@dataclass(frozen=True)
class NoveltyExhibit:
    """The paper's Figure 4. A bound is None where no row sets it."""

    chart: alt.LayerChart
    threshold: float
    lower: float | None
    upper: float | None
    share_under: float

    @classmethod
    def of(
        cls, novelty: Floats, weights: Ints, events: Floats, threshold: float, bounds: tuple[float, float]
    ) -> "NoveltyExhibit":
        points = quality_records.ecdf_points(novelty, weights)
        lower, upper = (bound if math.isfinite(bound) else None for bound in bounds)
        named = {"lower bound": lower, "threshold": threshold or None, "upper bound": upper}
        axis = NoveltyAxis.over([point["novelty"] for point in points])
        marks = {name: at for name, at in named.items() if at is not None and at <= axis.top}
        distinct = np.unique(events)
        ticks = distinct[:: len(distinct) // MOST_EVENT_MARKS + 1].tolist()
        under = float(weights[novelty < threshold].sum() / weights.sum())
        return cls(charts.novelty_ecdf(points, axis, ticks, marks), threshold, lower, upper, under)


@dataclass(frozen=True)
class QualityExhibit:
    """The paper's Tables 1 to 3 and Figure 5, and calibration. A chart is None if the answers allow none."""

    board: Scoreboard
    roc: alt.LayerChart | None
    precision_recall: alt.LayerChart | None
    bins: list[Record]
    calibration: alt.LayerChart | None

    @classmethod
    def of(cls, boards: Mapping[str, Scoreboard]) -> "QualityExhibit":
        """Boards after the first only add their curves, for comparison."""
        board = next(iter(boards.values()))
        roc, precision_recall = None, None
        if board.confusion.events and board.confusion.others:
            curves = {name: quality_records.curve_points(each) for name, each in boards.items()}
            roc = quality_charts.roc(curves)
            precision_recall = quality_charts.precision_recall(curves, quality_records.level_points(board))
        bins = quality_records.calibration_points(board)
        return cls(board, roc, precision_recall, bins, quality_charts.calibration(bins) if bins else None)


@dataclass(frozen=True)
class NetworkExhibit:
    tree: alt.LayerChart
    information: alt.LayerChart
    shown: int
    detectors: int
    has_gaps: bool  # a link passes through a detector that is not shown

    @classmethod
    def of(cls, ranking: Ranking) -> "NetworkExhibit":
        top = _short_names(ranking.telling[:MOST_DETECTORS])
        nodes = _short_names(ranking.tree(MOST_DETECTORS))
        has_gaps = not all(node["direct"] for node in nodes)
        return cls(
            charts.network_tree(nodes), charts.information_bars(top), len(top), ranking.detectors, has_gaps
        )


def _short_names(records: Sequence[Record]) -> list[Record]:
    """A change feature differs from its column only at the end of its name."""
    return [record | {"detector": both_ends(record["detector"], LONGEST_NAME)} for record in records]
