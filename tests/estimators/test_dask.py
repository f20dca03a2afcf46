import subprocess
import sys

import dask
import dask.array as da
import numpy as np
import pytest
from processes import dask_client
from scipy import sparse

from raresift import TANClassifier

METHODS = ("predict", "predict_proba", "predict_log_proba", "score_samples")


@pytest.fixture(scope="module")
def table():
    """Flags, codes and a measure with more values than a tally keeps. One class comes late."""
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(0, [2, 2, 5], (30_000, 3)), rng.normal(size=30_000)]
    y = np.where(X[:, 0] + X[:, 3] > 1, "high", "low")
    y[-40:], X[-40:, 1] = "late", 2
    X[rng.random(X.shape) < 0.1] = np.nan
    return X, y


def assert_same(spread, whole, lazy, X):
    assert spread.parents_.tolist() == whole.parents_.tolist()
    for method in METHODS:
        answer, expected = getattr(spread, method)(lazy), getattr(whole, method)(X)
        assert isinstance(answer, da.Array) and answer.dtype == expected.dtype
        np.testing.assert_array_equal(answer.compute(), expected)


@pytest.mark.parametrize("chunks", [-1, (7000, 3), ((1, 0, 25_000, 4999), 4)])
def test_partitions_give_the_model_of_the_whole(table, chunks):
    X, y = table
    lazy = da.from_array(X, chunks)
    assert_same(TANClassifier().fit(lazy, da.from_array(y, 9000)), TANClassifier().fit(X, y), lazy, X)


def test_weights_and_classes_may_lie_in_memory(table):
    X, y = table
    weights, lazy = np.arange(len(y)) // 8000, da.from_array(X, (7000, 4))
    assert_same(TANClassifier().fit(lazy, y, weights), TANClassifier().fit(X, y, weights), lazy, X)


def test_partitions_of_unknown_length(table):
    X, y = table
    lazy, kept = da.from_array(X, (7000, 4)), X[:, 0] == 1
    lazy = lazy[lazy[:, 0] == 1]
    assert_same(TANClassifier().fit(lazy, y[kept]), TANClassifier().fit(X[kept], y[kept]), lazy, X[kept])


def test_sparse_partitions(table):
    X, y = table
    lazy = da.from_array(X, (7000, 4)).map_blocks(sparse.csr_array)
    assert_same(TANClassifier().fit(lazy, y), TANClassifier().fit(X, y), lazy, X)


def test_predicting_computes_nothing(table):
    X, y = table
    tan = TANClassifier().fit(X, y)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        assert tan.predict_proba(da.from_array(X, (7000, 4))).shape == (30_000, 3)


def test_rows_stay_on_the_workers_of_a_cluster(table):
    X, y = table
    lazy, received = da.from_array(X, (7000, 4)), []
    with dask_client() as client:

        def watched(*args, **options):
            received.extend(results := client.get(*args, **options))
            return results

        with dask.config.set(scheduler=watched):
            spread = TANClassifier().fit(lazy, y)
        assert_same(spread, TANClassifier().fit(X, y), lazy, X)
    (_, tallies), counts = received
    assert max(len(tally.values) for tally in tallies) <= 20_000 and counts.class_rows.sum() == len(y)


def test_mistakes_are_named(table):
    X, y = table
    lazy = da.from_array(X, (7000, 4))
    with pytest.raises(ValueError, match="each of 30000 rows"):
        TANClassifier().fit(lazy, y[1:])
    with pytest.raises(ValueError, match="rows by a known number of columns"):
        TANClassifier().fit(lazy[:, 0], y)
    with pytest.raises(ValueError, match="expecting 4 features"):
        TANClassifier().fit(X, y).predict(lazy[:, :3])


def test_dask_is_not_imported_for_a_table_in_memory():
    fit = "import sys, raresift; raresift.TANClassifier().fit([[0], [1]], [0, 1]).predict([[0]])"
    subprocess.run([sys.executable, "-c", f"{fit}; assert 'dask' not in sys.modules"], check=True)
