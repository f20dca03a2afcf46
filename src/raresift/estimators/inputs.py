"""What the estimators share in taking input: dense or sparse, with NaN for a gap."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from raresift.core.arrays import Floats, Ints, chunks
from raresift.core.states import Tally
from raresift.errors import InputError

Weights = Mapping[Any, float] | Sequence[float] | None


def validate(estimator: Any, X: Any, y: Any = "no_validation", *, reset: bool) -> Any:
    return validate_data(estimator, X, y, reset=reset, accept_sparse="csr", ensure_all_finite="allow-nan")


def with_input_tags(tags: Any) -> Any:
    tags.input_tags.allow_nan = tags.input_tags.sparse = True
    return tags


def dense_chunks(X: Any, columns: Ints | None = None) -> Iterator[tuple[slice, Floats]]:
    """A bounded number of rows at a time, so that sparse input is never dense as a whole."""
    for rows in chunks(*X.shape):
        part = X[rows].toarray() if sparse.issparse(X) else X[rows]
        yield rows, np.asfortranarray(part if columns is None else part[:, columns], dtype=float)


def tally_columns(X: Any, weights: Floats | None = None) -> list[Tally]:
    by_column = X.tocsc() if sparse.issparse(X) else X
    columns = (
        by_column[:, [i]].toarray().ravel() if sparse.issparse(X) else by_column[:, i]
        for i in range(X.shape[1])
    )
    return [Tally.of(np.ascontiguousarray(column, float), weights) for column in columns]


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
