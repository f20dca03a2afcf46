import numpy as np
import pandas as pd
import pytest
import reference
import samples
from scipy import sparse
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import CategoricalNB
from sklearn.utils.estimator_checks import parametrize_with_checks

from raresift import EventDetector, NoveltyFilter, TANClassifier
from raresift.core.active_learner import METHODS
from raresift.core.tree import top_down


def excused(estimator):
    untagged = {"check_classifiers_classes": "-1 marks an untagged row, and is no class"}
    return untagged if isinstance(estimator, EventDetector) else {}


@parametrize_with_checks(
    [NoveltyFilter(), TANClassifier(), TANClassifier(structure="naive"), *map(EventDetector, METHODS)],
    expected_failed_checks=excused,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture
def coded():
    rng = np.random.default_rng(0)
    X = rng.integers(0, [2, 3, 4, 2], (300, 4)).astype(float)
    X[:, 3] = np.where(rng.random(300) < 0.8, X[:, 0], X[:, 3])
    return X, (X[:, 0] + X[:, 1] + rng.integers(0, 2, 300)).astype(int) % 3


def with_gaps(X):
    return np.where(np.random.default_rng(1).random(X.shape) < 0.3, np.nan, X)


def test_novelty_is_the_papers_weighted_vote():
    X = np.array([[1, 0, 2], [1, 1, np.nan], [1, 0, 6], [1, 0, 0]])
    sieve = NoveltyFilter(k=2, weights=[8, 1, 32]).fit(X)
    assert sieve.contributions(X).tolist() == [[0.5, 0, 1], [0.5, 1, 0], [0.5, 0, 3], [0.5, 0, 0]]
    assert sieve.novelty(X).tolist() == [1.5, 1.5, 3.5, 0.5]
    assert NoveltyFilter(k=2, weights=[8, 1, 32], threshold="50%").fit(X).keep(X).tolist() == [1, 1, 1, 0]


def test_weights_by_name():
    X = pd.DataFrame({"a": [1, 0], "b": [0, 1]})
    assert NoveltyFilter(weights={"b": 3}).fit(X).novelty(X).tolist() == [1, 3]
    with pytest.raises(ValueError, match="'c'"):
        NoveltyFilter(weights={"c": 3}).fit(X)


def test_a_detector_that_never_fired_weighs_at_least_as_much_as_the_rarest():
    sieve = NoveltyFilter().fit([[0, 0.25, 1], [0, 0, 1]])
    assert sieve.novelty([[1, 0, 0]]) == sieve.novelty([[0, 1, 0]]) == 4


def test_the_filter_refuses_negative_values():
    with pytest.raises(ValueError, match="Negative"):
        NoveltyFilter().fit([[1], [2]]).novelty([[-1]])


def test_naive_structure_equals_scikit_learn(coded):
    X, y = coded
    prior = (np.bincount(y) + 2) / (len(y) + 6)
    expected = CategoricalNB(alpha=2, class_prior=prior).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(TANClassifier(2, "naive").fit(X, y).predict_proba(X), expected)


def test_gaps_equal_enumeration(coded):
    X, y = with_gaps(coded[0]), coded[1]
    tan, rows = TANClassifier().fit(X, y), np.nan_to_num(X[:40], nan=-1).astype(int)
    joint = np.array([reference.joint(tan.network_, row) for row in rows])
    np.testing.assert_allclose(tan.predict_proba(X[:40]), joint / joint.sum(1, keepdims=True), atol=1e-9)
    np.testing.assert_allclose(tan.score_samples(X[:40]), np.log(joint.sum(axis=1)), atol=1e-9)
    expected = [[reference.belief(tan.network_, row, i).argmax() for i in range(4)] for row in rows]
    assert tan.impute(X[:40]).tolist() == expected


def test_mutual_information(coded):
    X, y = coded
    expected = [mutual_info_score(column.astype(int), y) for column in X.T]
    np.testing.assert_allclose(TANClassifier().fit(X, y).mutual_information_, expected, atol=1e-12)


def test_batches_equal_one_fit_though_values_come_late(coded):
    X, y = with_gaps(coded[0]), coded[1]
    X[:, 1] += 5
    tan = TANClassifier()
    for rows in np.array_split(np.lexsort(X.T), 30):
        tan.partial_fit(X[rows], y[rows], classes=[0, 1, 2])
    np.testing.assert_allclose(tan.predict_proba(X), TANClassifier().fit(X, y).predict_proba(X), atol=1e-12)


def test_a_column_may_outgrow_its_codes():
    X = np.arange(200.0)[:, None]
    tan = TANClassifier().partial_fit(X[:5], X[:5, 0] > 150, classes=[False, True])
    assert tan.partial_fit(X[5:], X[5:, 0] > 150).predict([[2], [190]]).tolist() == [False, True]


def test_sparse_equals_dense(coded, method):
    X, y = coded
    for estimator in (TANClassifier(), EventDetector(method)):
        dense = estimator.fit(X, y).predict_proba(X)
        thin = sparse.csr_array(X)
        np.testing.assert_array_equal(estimator.fit(thin, y).predict_proba(thin), dense)


def test_constant_duplicated_and_independent_columns_still_give_one_tree():
    bits = (np.arange(16)[:, None] >> np.arange(4)) & 1
    X = pd.DataFrame({"e": 0, "d": bits[:, 0], "c": bits[:, 0], "b": bits[:, 1], "a": bits[:, 2]})
    parents = TANClassifier().fit(X, bits[:, 3]).parents_
    assert len(top_down(parents)) == 5
    named = {name: X.columns[p] if p >= 0 else None for name, p in zip(X.columns, parents, strict=True)}
    assert named == {"a": None, "b": "a", "c": "a", "d": "c", "e": "a"}


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_unnamed_columns_does_not_matter(seed, method):
    rng = np.random.default_rng(seed)
    X, y = (rng.random((60, 8)) < 0.3).astype(float), rng.integers(0, 2, 60)
    order = rng.permutation(8)
    for estimator in (TANClassifier(), EventDetector(method)):
        expected = estimator.fit(X, y).predict_proba(X)
        np.testing.assert_allclose(
            estimator.fit(X[:, order], y).predict_proba(X[:, order]), expected, atol=1e-9
        )


def test_two_thousand_detectors_do_not_underflow():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    X = (rng.random((60, 2000)) < 0.3 + 0.3 * y[:, None]).astype(float)
    tan = TANClassifier().fit(X, y)
    assert np.isfinite(tan.predict_log_proba(with_gaps(X))).all()
    assert tan.score_samples(X).max() < -745  # where exp() reaches zero
    assert tan.score(X, y) == 1


def test_a_class_with_one_row_gives_no_zero(coded):
    X, _ = coded
    assert TANClassifier().fit(X, np.arange(300) == 0).predict_proba(X).min() > 0


def test_the_event_detector_runs_the_same_loop_as_a_project(create, alerts, method):
    alerts = alerts.drop("protocol")
    project = create(alerts, method=method)
    read = alerts["row"].is_in(samples.answer(project, alerts, 40)).to_numpy()
    X = alerts.drop("row", "truth")
    detector = EventDetector(method).fit(X, np.where(read, alerts["truth"], -1))
    scored = project.score(alerts.drop("truth"))
    assert detector.predict(X).tolist() == (scored["label"] == "interesting").to_list()
    by_network = (scored["decided_by"] == "network").to_numpy()
    expected = scored["probability"].filter(by_network)
    np.testing.assert_allclose(detector.predict_proba(X)[by_network, 1], expected, atol=1e-9)
    assert [f"r{row}" for row in detector.queue_[:5]] == [card.id for card in project.queue(5)]


def test_the_normal_class_need_not_sort_first(method):
    X = np.r_[np.zeros((200, 2)), np.ones((5, 2)), [[0, 1]] * 5]
    y = np.array([*[-1] * 199, "quiet", *["alarm"] * 3, -1, -1, "quiet", *[-1] * 4], object)
    detector = EventDetector(method, normal_class="quiet").fit(X, y)
    assert detector.predict(X[[0, 204]]).tolist() == ["quiet", "alarm"]
    assert detector.predict_proba(X[[0, 204]]).argmax(axis=1).tolist() == [1, 0]


def test_with_no_tags_the_kept_rows_are_ambiguous(method):
    X = np.r_[np.zeros((20, 2)), [[1, 1]]]
    detector = EventDetector(method).fit(X, np.full(21, -1))
    assert detector.ambiguous(X).tolist() == [False] * 20 + [True]
    assert detector.queue_[0] == 20 and not detector.predict(X).any()


def test_event_detector_scores_only_the_tagged_rows():
    X = np.r_[np.ones((10, 2)), np.zeros((90, 2))]
    y = np.full(100, -1)
    y[[0, 1, 50, 51]] = 1, 1, 0, 0
    detector = EventDetector().fit(X, y)
    assert detector.score(X, y) == 1
    y[2] = 0
    assert detector.score(X, y) == 0.8


def test_the_commonest_class_is_normal_whatever_its_name():
    X, y = np.r_[np.ones((10, 2)), np.zeros((90, 2))], np.array(["attack"] * 10 + ["benign"] * 90)
    named = EventDetector(normal_class="benign").fit(X, y)
    np.testing.assert_array_equal(
        EventDetector().fit(X, y).predict_proba([[1, 0]]), named.predict_proba([[1, 0]])
    )
