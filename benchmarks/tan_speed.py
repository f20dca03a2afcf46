"""TANClassifier against scikit-learn's BernoulliNB, the bare matrix product, pyAgrum and pgmpy.

    python benchmarks/tan_speed.py [--quick] [--layouts uint8:C,float64:F] [--no-peers]

Times are wall seconds, the best of a few runs after a warm-up. Exits with 1 if a target is missed. The
targets are for 1,000,000 x 100, so `--quick` does not judge them.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.naive_bayes import BernoulliNB

from raresift import TANClassifier

TARGETS = {"fit": 0.25, "predict_proba": 0.5, "20% missing": 3.0}
LAYOUTS = ",".join(
    f"{kind}:{order}" for kind in ("bool", "uint8", "int64", "float32", "float64") for order in "CF"
)
PRODUCT_ROWS = 8192

FIRST_CALL = """
import time, numpy as np
from raresift import TANClassifier
X = np.eye(2)[np.arange(2000) % 2]
start = time.perf_counter()
TANClassifier().fit(X, X[:, 0]).predict_proba(np.where(X, X, np.nan))
print(time.perf_counter() - start)
"""


def chain_of_flags(rows: int, columns: int) -> tuple[Any, Any]:
    """Each flag copies the one before it, with an error rate that depends on the class."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, rows)
    flips = rng.random((rows, columns), np.float32) < np.where(y, 0.3, 0.2)[:, None]
    return np.logical_xor.accumulate(flips, axis=1), y


def best(work: Callable[[], Any], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def bare_product(X: Any) -> Any:
    """The counts of all pairs and nothing else: no checks, states, classes or tree."""
    total = np.zeros((X.shape[1], X.shape[1]))
    for start in range(0, len(X), PRODUCT_ROWS):
        block = X[start : start + PRODUCT_ROWS].astype(np.float32, copy=False)
        total += block.T @ block
    return total


def first_calls() -> None:
    with tempfile.TemporaryDirectory() as cache:
        command, env = [sys.executable, "-c", FIRST_CALL], {**os.environ, "NUMBA_CACHE_DIR": cache}
        cold, warm = (float(subprocess.check_output(command, env=env)) for _ in range(2))
    print(f"First fit and prediction: {cold:.1f} s once, to compile; then {warm:.1f} s in each process.\n")


def against_naive_bayes(rows: int, layouts: list[str], runs: int) -> bool:
    flags, y = chain_of_flags(rows, 100)
    missing = np.random.default_rng(1).random(flags.shape, np.float32) < 0.2
    print(f"{rows:,} x 100 flags: seconds for the TAN / for BernoulliNB = ratio")
    heads = "".join(f"{f'{work} (at most {target})':32}" for work, target in TARGETS.items())
    print(f"{'input':11}{heads}fit / bare product")
    met = True
    for layout in layouts:
        kind, order = layout.split(":")
        X = flags.astype(kind, order=order)
        gapped = X.astype(kind if X.dtype.kind == "f" else "float32")  # NaN needs a float
        gapped[missing] = np.nan
        tan, naive = (model.fit(X[:2000], y[:2000]) for model in (TANClassifier(), BernoulliNB()))
        tan.predict_proba(gapped[:2000])
        fit, naive_fit = (best(partial(model.fit, X, y), runs) for model in (tan, naive))
        predict, naive_predict = (best(partial(model.predict_proba, X), runs) for model in (tan, naive))
        summed_out = best(partial(tan.predict_proba, gapped), runs)
        pairs = (fit, naive_fit), (predict, naive_predict), (summed_out, naive_predict)
        cells = "".join(f"{f'{ours:.3f} / {theirs:.3f} = {ours / theirs:.2f}':32}" for ours, theirs in pairs)
        print(f"{layout:11}{cells}{fit / best(partial(bare_product, X), runs):.2f}", flush=True)
        met &= all(a <= target * b for (a, b), target in zip(pairs, TARGETS.values(), strict=True))
    return met


def fit_pyagrum(frame: Any) -> Callable[[Any], Any]:
    from pyagrum.skbn import createBNClassifier

    peer = createBNClassifier(learningMethod="TAN", prior="Smoothing", priorWeight=1)
    peer.fit(frame.drop(columns="y"), frame["y"])
    return peer.predict_proba  # type: ignore[no-any-return]


def fit_pgmpy(frame: Any) -> Callable[[Any], Any]:
    from pgmpy.estimators import TreeSearch
    from pgmpy.models import DiscreteBayesianNetwork

    tree = TreeSearch(frame, root_node="x0").estimate("tan", class_node="y", show_progress=False)
    return DiscreteBayesianNetwork(tree.edges()).fit(frame).predict_probability  # type: ignore[no-any-return]


def against_peers(rows: int, columns: int, predicted: int) -> None:
    import pandas as pd

    flags, y = chain_of_flags(rows, columns)
    X = pd.DataFrame(flags.astype(int)).add_prefix("x")
    tan = TANClassifier().fit(X, y)
    fit, predict = best(partial(tan.fit, X, y), 5), best(partial(tan.predict_proba, X[:predicted]), 5)
    print(f"\nFit {rows:,} x {columns}, then predict {predicted:,} rows; each peer runs once")
    print(f"{'raresift':10}fit {fit:.4f} s, predict {predict:.4f} s")
    for name, fit_peer in (("pyAgrum", fit_pyagrum), ("pgmpy", fit_pgmpy)):
        try:
            fit_peer(X.iloc[:200, :3].assign(y=y[:200]))  # imports and warms up
        except ImportError:
            print(f"{name:10}is not installed")
            continue
        start = time.perf_counter()
        peer_predict = fit_peer(X.assign(y=y))
        their_fit, theirs = time.perf_counter() - start, best(partial(peer_predict, X[:predicted]), 1)
        print(
            f"{name:10}fit {their_fit:.2f} s ({their_fit / fit:,.0f} times as long), "
            f"predict {theirs:.2f} s ({theirs / predict:,.0f} times)",
            flush=True,
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="a small run, without the cost of compiling")
    parser.add_argument("--layouts", default=LAYOUTS, help="number types, each with its order")
    parser.add_argument("--runs", type=int, default=3, help="of which the best counts")
    parser.add_argument("--no-peers", action="store_true", help="leave out pyAgrum and pgmpy")
    options = parser.parse_args()
    warnings.simplefilter("ignore", FutureWarning)  # pgmpy's
    if not options.quick:
        first_calls()
    met = against_naive_bayes(
        50_000 if options.quick else 1_000_000, options.layouts.split(","), options.runs
    )
    if not options.no_peers:
        against_peers(*((2000, 10, 200) if options.quick else (20_000, 40, 2000)))
    return int(not met and not options.quick)


if __name__ == "__main__":
    sys.exit(main())
