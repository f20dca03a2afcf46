"""The plain records behind the quality charts. Their number does not grow with the table."""

import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.core.scoreboard import CALIBRATION_CUTS, Scoreboard
from raresift.report.chart_records import Record

POINTS = 150  # of each spacing along a curve
MARKED_LEVELS = (0.5, 0.9, 0.1)


def ecdf_points(novelty: Floats, weights: Ints) -> list[Record]:
    """The share of rows at or below some of the scores. A score stands for `weights` rows."""
    scores, places = np.unique(novelty, return_inverse=True)
    shares = np.cumsum(np.bincount(places, weights)) / weights.sum()
    kept = np.union1d(_even_steps(shares), _even_steps(scores))
    return [{"novelty": float(scores[i]), "share": float(shares[i])} for i in kept]


def curve_points(board: Scoreboard) -> list[Record]:
    """The ROC and precision-recall curves, from the highest level down."""
    events, others = board.sweep
    kept = np.unique(np.r_[_even_steps(events), _even_steps(others), _even_steps(np.log1p(others))])
    kept = np.union1d(kept, np.maximum(_even_steps(events) - 1, 0))  # the corner before each rise
    return _points(board, kept)


def level_points(board: Scoreboard) -> list[Record]:
    """Where a few levels lie on the curves. One whose label would cover another's is left out."""
    marks: list[Record] = []
    for level in MARKED_LEVELS:
        if reaching := int((board.scores >= level).sum()):
            point = _points(board, np.array([reaching - 1]))[0]
            if not any(
                abs(point["recall"] - mark["recall"]) < 0.13
                and abs(point["precision"] - mark["precision"]) < 0.06
                for mark in marks
            ):
                marks.append(point | {"level": f"{level:.0%}"})
    return marks


def calibration_points(board: Scoreboard) -> list[Record]:
    edges = (0, *CALIBRATION_CUTS, 1)
    return [
        {
            "band": f"{edges[i]:.0%} to {edges[i + 1]:.0%}",
            "rows": int(rows),
            "events": int(events),
            "stated": summed / rows,
            "observed": events / rows,
        }
        for i, (rows, events, summed) in enumerate(board.calibration.tolist())
        if rows
    ]


def found_points(found: list[int] | list[float]) -> list[Record]:
    """Events found against cards read, from the origin."""
    totals = [0, *found]
    reads = np.unique(np.linspace(0, len(found), 2 * POINTS).round().astype(int)).tolist()
    return [{"read": read, "found": totals[read]} for read in reads]


def _points(board: Scoreboard, places: Ints) -> list[Record]:
    events, others = board.sweep
    return [
        {
            "order": int(i),
            "recall": float(events[i] / events[-1]),
            "precision": float(events[i] / (events[i] + others[i])),
            "false_positive_rate": float(others[i] / others[-1]),
        }
        for i in places
    ]


def _even_steps(rising: Floats | Ints) -> Ints:
    """The places where a rising series first reaches evenly spaced values, and its last place."""
    places = np.searchsorted(rising, np.linspace(rising[0], rising[-1], POINTS))
    return np.union1d(places.clip(max=len(rising) - 1), len(rising) - 1)
