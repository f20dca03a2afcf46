import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

from raresift import EventDetector, NoveltyFilter, TANClassifier
from raresift.core import arrays, constants

LAYOUTS = {
    "by row": np.ascontiguousarray,
    "by column": np.asfortranarray,
    "every other": lambda X: np.repeat(np.repeat(X, 2, axis=0), 2, axis=1)[::2, ::2],
    "backwards": lambda X: X[::-1].copy()[::-1],
    "inset": lambda X: np.asfortranarray(np.pad(X, 1))[1:-1, 1:-1],
    "sparse": lambda X: sparse.coo_array(X if X.dtype.char != "e" else X.astype(float)),
}


@pytest.fixture(scope="module")
def table():
    """Long enough for several chunks."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, [2, 2, 3, 90], (90_000, 4))
    y = (X[:, 0] + X[:, 2] + rng.integers(0, 2, len(X))) % 3
    return X, y, TANClassifier().fit(X, y).predict_proba(X)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float64"])
def test_number_type_and_order_do_not_matter(table, dtype, layout):
    X, y, expected = table
    X = LAYOUTS[layout](X.astype(dtype))
    np.testing.assert_array_equal(TANClassifier().fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("layout", ["by row", "by column", "sparse"])
def test_infinity_is_refused(layout):
    X, y = np.eye(3), [0, 1, 1]
    tan, X[2, 1] = TANClassifier().fit(X, y), -np.inf
    for call in (tan.predict, lambda X: TANClassifier().fit(X, y)):
        with pytest.raises(ValueError, match="infinity"):
            call(LAYOUTS[layout](X))


def test_weights_on_a_sparse_table_invent_no_zero():
    rng = np.random.default_rng(0)
    X, y, weights = rng.integers([0, 2], 5, (200, 2)), rng.integers(0, 2, 200), rng.random(200)
    X[0], weights[0] = 0, 0
    thin, dense = (TANClassifier().fit(given, y, weights) for given in (sparse.csr_array(X), X))
    np.testing.assert_allclose(thin.predict_proba(X), dense.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("estimator", [NoveltyFilter(), TANClassifier(), EventDetector()], ids=repr)
def test_sparse_input_is_never_dense_as_a_whole(estimator, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")  # each thread holds a chunk
    rows, columns = 100_000, 400
    # As a million rows are under the usual limits.
    monkeypatch.setattr(arrays.chunks, "__defaults__", (arrays.CELLS_PER_CHUNK // 10,))
    for name in ("WHOLE_UP_TO", "WHOLE_CELLS_UP_TO", "SAMPLED_ROWS", "SAMPLED_CELLS"):
        monkeypatch.setattr(constants, name, getattr(constants, name) // 10)
    rng = np.random.default_rng(0)
    X = sparse.random_array((rows, columns), density=5e-5, format="csr", rng=rng).sign()
    y = np.arange(rows) % 2
    if isinstance(estimator, EventDetector):
        y[20:] = -1
    answer = getattr(estimator, "novelty", None) or estimator.predict
    estimator.fit(X[:1000], y[:1000])  # compiling takes memory too
    tracemalloc.start()
    try:
        estimator.fit(X, y)
        answer(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < rows * columns  # not even at a byte a cell


def fit_and_predict(X, y):
    return TANClassifier().fit(X, y).predict_proba(X)


def test_several_threads_at_once(table):
    X, y, expected = table
    with ThreadPoolExecutor(3) as pool:
        for answer in pool.map(fit_and_predict, [X] * 3, [y] * 3):
            np.testing.assert_array_equal(answer, expected)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_after_a_fork(table):
    X, y, expected = table
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(fit_and_predict(X, y), expected), daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0
