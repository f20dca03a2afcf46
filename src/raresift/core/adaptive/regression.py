"""Penalised logistic regression of the event classes against the first."""

from functools import cache

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from raresift.core.adaptive.constants import BIAS_PENALTY, CLASS_SPREAD, PENALTY, PRIOR_BIAS
from raresift.core.arrays import Floats, log_sum_exp, softmax

_thread_pools = cache(ThreadpoolController)


def with_normal(log_odds: Floats) -> Floats:
    """Put the first class, at log-odds 0, before the event classes."""
    return np.c_[np.zeros(len(log_odds)), log_odds]  # type: ignore[no-any-return]


def regress(
    x: sparse.csr_array,
    mean: Floats,
    scale: Floats,
    rows: Floats,
    offset: Floats | float = 0.0,
    bias_penalty: float = BIAS_PENALTY,
) -> tuple[Floats, Floats]:
    """Biases, and coefficients by [feature, event class], from weights by [pattern, class].

    A feature's `mean` and `scale` are the centre and the spread of its coefficient before any tag. The start
    is always the same, so the result depends on the tags alone and not on earlier fits.
    """
    from scipy.optimize import minimize  # slow to import, and many commands fit nothing

    active = np.flatnonzero(x.sum(axis=0))
    scaled = sparse.csr_array(x[:, active].astype(float) * scale[active])
    transposed, totals, events = scaled.T, rows.sum(axis=1), rows.shape[1] - 1
    mixing, prior_bias = _mixing(events), PRIOR_BIAS - np.log(events)
    before = prior_bias + (x @ mean + offset)[:, None]

    def loss(flat: Floats) -> tuple[float, Floats]:
        shift, w = flat[:events], flat[events:].reshape(-1, events)
        logits = with_normal(before + shift + scaled @ (w @ mixing))
        misfit = (totals * log_sum_exp(logits)).sum() - (rows * logits).sum()
        residual = (totals[:, None] * softmax(logits) - rows)[:, 1:]
        slopes = residual.sum(axis=0) + bias_penalty * shift, transposed @ residual @ mixing + PENALTY * w
        penalty = bias_penalty * (shift**2).sum() + PENALTY * (w**2).sum()
        return misfit + penalty / 2, np.concatenate(slopes, axis=None)

    start = np.zeros((len(active) + 1) * events)
    # On vectors this small, BLAS threads only wait for each other.
    with _thread_pools().limit(limits=1, user_api="blas"):
        best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-8}).x
    coefficients = np.repeat(mean[:, None], events, axis=1)
    coefficients[active] += best[events:].reshape(-1, events) @ mixing * scale[active, None]
    return prior_bias + best[:events], coefficients


def _mixing(events: int) -> Floats:
    """Event classes share a coefficient, as wide as that of a single class, and each departs from it.

    So naming two kinds of event, where there was one, hardly changes which rows are events.
    """
    mean = np.full((events, events), 1 / events)
    return np.asarray(np.sqrt(events) * mean + CLASS_SPREAD * (np.eye(events) - mean))
