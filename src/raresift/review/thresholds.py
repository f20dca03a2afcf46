"""What each threshold would cost and lose, and the paper's two bounds on it."""

import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.core.novelty import threshold_bounds
from raresift.core.sparse import count_per_row
from raresift.project.fitting.fit import Fit
from raresift.review.records import Record

STOPS = 150  # of each of three spacings


def least_novelty_by_firing(fit: Fit) -> Floats:
    """At n, the least novelty of a row in which exactly n detectors fire; infinite if there is none."""
    least = np.full(len(fit.prepared.detectors) + 1, np.inf)
    model = fit.model("filter")
    counted = np.array([not detector.is_derived for detector in model.detectors])
    batches = fit.prepared.batches
    for number in range(len(batches.starts) - 1):
        for rows in map(model.measure, batches.batch(number).heard.pieces(model.encoder.cells_per_row)):
            np.minimum.at(least, count_per_row(rows.contributions, counted), rows.novelty)
    return least


def tagged_events(fit: Fit) -> tuple[Ints, Floats]:
    """Their positions and their novelty, the least novel first."""
    rows = fit.read_rows[(fit.read_classes > 0) & ~fit.prepared.aside[fit.read_rows]]
    novelty = fit.active_learner.novelty_of(rows)
    order = np.argsort(novelty, kind="stable")
    return rows[order], novelty[order]


def threshold_choices(fit: Fit, least_novelty: Floats, least_firing: int) -> Record:
    """The novelty ECDF as a few hundred stops, each a threshold with its consequences."""
    active_learner, pool = fit.active_learner, fit.active_learner.pool
    event_rows, event_novelty = tagged_events(fit)
    firing = np.flatnonzero(np.isfinite(least_novelty))
    lower, upper = threshold_bounds(least_novelty[firing], firing, least_firing, event_novelty)

    order = np.argsort(pool.novelty, kind="stable")
    novelty, rows_below = pool.novelty[order], np.r_[0, np.cumsum(pool.weights[order])]
    # In a sampled pool, a pattern also stands for those that were not drawn.
    unread = (pool.weights / pool.twins)[order] * ~np.isin(order, fit.votes.patterns)
    cards_from = np.r_[np.cumsum(unread[::-1])[::-1], 0]
    places = np.r_[
        np.searchsorted(rows_below, np.linspace(0, rows_below[-1], STOPS)),
        np.searchsorted(novelty, np.linspace(0, novelty[-1], STOPS)),
        len(novelty) - np.geomspace(1, len(novelty), STOPS).astype(int),
    ]
    marks = np.array([0, fit.threshold, lower, upper])
    stops = np.unique(np.r_[novelty[places.clip(max=len(novelty) - 1)], marks[~np.isnan(marks)]])
    under, through = np.searchsorted(novelty, stops), np.searchsorted(novelty, stops, side="right")
    return {
        "threshold": fit.threshold,
        "set_aside": fit.set_aside,
        "binding": active_learner.filter_is_final,
        "lower": lower,
        "upper": upper,
        "rows": int(rows_below[-1]),
        "stops": [
            {
                "novelty": float(stop),
                "share": float(rows_below[upto] / rows_below[-1]),
                "set_aside": int(rows_below[place]),
                "cards": round(float(cards_from[place])),
            }
            for stop, place, upto in zip(stops, under, through, strict=True)
        ],
        "events": [
            {"id": id, "novelty": float(score)}
            for id, score in zip(fit.prepared.rows.ids(event_rows), event_novelty, strict=True)
        ],
    }
