"""What the estimators share in taking input: dense or sparse, with NaN for a gap."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from raresift.core.arrays import Floats, Ints, chunks
from raresift.errors import InputError

Weights = Mapping[Any, float] | Sequence[float] | None


def validate(estimator: Any, X: Any, y: Any = "no_validation", *, reset: bool, **checks: Any) -> Any:
    checks = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan", **checks}
    return validate_data(estimator, X, y, reset=reset, **checks)


def with_input_tags(tags: Any) -> Any:
    tags.input_tags.allow_nan = tags.input_tags.sparse = True
    return tags


def dense_chunks(X: Any, columns: Ints | None = None) -> Iterator[tuple[slice, Floats]]:
    """A bounded number of rows at a time, so that sparse input is never dense as a whole."""
    for rows in chunks(*X.shape):
        part = X[rows] if columns is None else X[rows][:, columns]
        if sparse.issparse(part):
            part = part.astype(float).toarray(order="F")
        yield rows, np.asfortranarray(part, dtype=float)


def refuse_infinite(found: Any) -> None:
    """For estimators that notice these as they read X, which saves a pass over it."""
    if found:
        raise InputError("Input X contains infinity. Give a finite number, or NaN for a missing value.")


def column_sums(X: Any) -> Floats:
    """Gaps add nothing."""
    if sparse.issparse(X):
        return np.bincount(X.indices, np.nan_to_num(X.data), X.shape[1]).astype(float)
    return np.asarray(np.sum([np.nansum(part, axis=0) for _, part in dense_chunks(X)], axis=0))


def order_by_name(estimator: Any) -> Ints | None:
    names = getattr(estimator, "feature_names_in_", None)
    return None if names is None else np.argsort([name.strip().casefold() for name in names], kind="stable")


def prior_weights(estimator: Any, weights: Weights) -> Floats:
    """One a-priori weight per column, from a sequence or from a mapping by name or index."""
    width = estimator.n_features_in_
    if isinstance(weights, Mapping):
        places = {name: i for i, name in enumerate(getattr(estimator, "feature_names_in_", ()))}
        places |= {i: i for i in range(width)}
        if unknown := [name for name in weights if name not in places]:
            raise InputError(f"weights names {unknown[0]!r}, which is not a column of X.")
        resolved = np.ones(width)
        resolved[[places[name] for name in weights]] = list(weights.values())
    else:
        resolved = np.ones(width) if weights is None else np.asarray(weights, float)
    if resolved.shape != (width,) or not (np.isfinite(resolved) & (resolved >= 0)).all():
        raise InputError(f"weights must hold a number of 0 or more for each of the {width} columns.")
    return resolved


def positive(name: str, value: Any) -> float:
    if not isinstance(value, int | float | np.number) or not 0 < value < np.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}.")
    return float(value)
