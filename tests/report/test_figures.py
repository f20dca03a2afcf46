"""The figures of a report, against plain references."""

from functools import reduce
from operator import add

import numpy as np
import pytest
from sklearn import metrics

from raresift.core import scoreboard
from raresift.core.quality import kappa
from raresift.core.scoreboard import Scoreboard
from raresift.report import quality_records


def scored(rows, digits=12, seed=0):
    rng = np.random.default_rng(seed)
    probability = rng.beta(0.2, 2, rows).round(digits)
    return rng.random(rows) < probability, probability >= 0.4, probability, rng.random(rows)


def in_parts(columns, cuts):
    return reduce(add, map(Scoreboard.of, *(np.split(column, cuts) for column in columns)))


@pytest.mark.parametrize("cuts", [[], [0, 3, 900]])
def test_tables_1_and_2_and_average_precision_equal_scikit_learns(cuts):
    truth, flagged, probability, _ = columns = scored(2000, digits=2)
    board = in_parts(columns, cuts)
    assert list(vars(board.confusion).values()) == metrics.confusion_matrix(truth, flagged).ravel().tolist()
    for name in ("accuracy", "precision", "recall", "f1"):
        expected = getattr(metrics, f"{name}_score")(truth, flagged)
        assert board.confusion.statistics()[name] == pytest.approx(expected)
    assert board.average_precision == pytest.approx(metrics.average_precision_score(truth, probability))


def test_table_3_and_calibration_equal_counting_by_hand():
    truth, flagged, probability, _ = columns = scored(2000)
    board = in_parts(columns, [5, 700])
    assert list(board.bands)[::5] == ["over 90%", "50% or less"]
    assert reduce(add, board.bands.values()) == board.confusion
    assert (
        board.bands["80% to 90%"].false_negatives
        == (truth & (probability >= 0.1) & (probability < 0.2)).sum()
    )
    assert board.bands["50% or less"].true_positives == (truth & flagged & (probability <= 0.5)).sum()
    inside = (probability > 0.1) & (probability <= 0.3)
    assert quality_records.calibration_points(board)[2] == {
        "band": "10% to 30%",
        "rows": inside.sum(),
        "events": truth[inside].sum(),
        "stated": pytest.approx(probability[inside].mean()),
        "observed": pytest.approx(truth[inside].mean()),
    }


def test_rows_that_the_filter_decided_rank_last_and_stay_out_of_calibration():
    truth, probability = np.array([True, False, True, False]), np.array([0.9, 0.0, np.nan, np.nan])
    board = Scoreboard.of(truth, probability > 0.5, probability, np.array([9, 8, 2, 1]))
    assert board.average_precision == pytest.approx((1 + 2 / 3) / 2)
    assert board.calibration[:, 0].sum() == 2 and board.bands["over 90%"].false_negatives == 1


def test_figure_5_has_few_points_and_all_lie_on_the_true_curves():
    truth, _, probability, _ = columns = scored(20_000)
    board = Scoreboard.of(*columns)
    points = quality_records.curve_points(board)
    false_rate, recall, _ = metrics.roc_curve(truth, probability, drop_intermediate=False)
    drawn = [(point["false_positive_rate"], point["recall"]) for point in points]
    assert len(drawn) <= 600 and set(drawn) <= set(zip(false_rate, recall, strict=True))
    area = metrics.auc(*zip((0, 0), *drawn, strict=True))
    assert area == pytest.approx(metrics.roc_auc_score(truth, probability), abs=0.002)
    half = quality_records.level_points(board)[0]
    assert (half["level"], half["precision"]) == ("50%", pytest.approx(truth[probability >= 0.5].mean()))


def test_a_large_table_rounds_only_its_curves(monkeypatch):
    columns = scored(50_000)
    exact = Scoreboard.of(*columns)
    monkeypatch.setattr(scoreboard, "MOST_SCORES", 5000)
    rounded = in_parts(columns, [10_000, 30_000])
    assert len(rounded.scores) < 5000 and (rounded.confusion, rounded.bands) == (exact.confusion, exact.bands)
    assert rounded.average_precision == pytest.approx(exact.average_precision, abs=0.002)


def test_figure_4_counts_each_score_by_its_weight():
    rng = np.random.default_rng(0)
    novelty, weights = rng.exponential(size=5000).round(3), rng.integers(0, 50, 5000)
    points, rows = quality_records.ecdf_points(novelty, weights), np.repeat(novelty, weights)
    assert len(points) <= 300 and points[-1]["share"] == 1
    assert all(point["share"] == pytest.approx((rows <= point["novelty"]).mean()) for point in points)


def test_kappa_equals_scikit_learns():
    one, other = np.random.default_rng(0).choice(list("aabc"), (2, 50))
    assert kappa(list(zip(one, other, strict=True))) == pytest.approx(metrics.cohen_kappa_score(one, other))
    assert kappa([("a", "a")] * 3) is None
