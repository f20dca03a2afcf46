"""The paper's novelty filter as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from raresift.core.arrays import Floats, Mask
from raresift.core.novelty import Threshold, add_up, rarity_weights
from raresift.errors import InputError
from raresift.estimators import inputs


class NoveltyFilter(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Scores a row by `sum(W * c**-k * value)`, where c is a detector's sum over the fitted rows.

    `weights` are the a-priori W: a sequence, or a mapping from column name or index. `threshold` is a
    score, or a share of rows such as "90%"; the default sets aside about three quarters. NaN adds nothing.

    >>> sieve = NoveltyFilter(threshold=0.5).fit([[1, 0], [1, 0], [1, 1], [1, 0]])
    >>> sieve.novelty([[1, 0], [1, 1]]).tolist(), sieve.keep([[1, 0], [1, 1]]).tolist()
    ([0.25, 1.25], [False, True])
    """

    def __init__(
        self, k: float = 1, weights: inputs.Weights = None, threshold: float | str | None = None
    ) -> None:
        self.k = k
        self.weights = weights
        self.threshold = threshold

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self._validate(X, reset=True)
        rarity = rarity_weights(inputs.column_sums(X), inputs.positive("k", self.k))
        self.weights_ = inputs.prior_weights(self, self.weights) * rarity
        threshold = Threshold() if self.threshold is None else Threshold.parse(self.threshold)
        self.threshold_ = threshold.on(self._novelty(X))
        return self

    def novelty(self, X: Any) -> Floats:
        return self._novelty(self._validate(X))

    def contributions(self, X: Any) -> Floats:
        """Each detector's part of each row's novelty. Sparse input gives sparse output."""
        return self._weigh(self._validate(X))

    def transform(self, X: Any) -> Floats:
        return self.contributions(X)

    def keep(self, X: Any) -> Mask:
        """True for the rows at or above the threshold."""
        return self.novelty(X) >= self.threshold_

    def _weigh(self, X: Any) -> Floats:
        if isinstance(X, np.ndarray):
            return np.asarray(np.nan_to_num(X) * self.weights_)
        parts = X.astype(float)
        parts.sum_duplicates()  # also sorts, so that a row is added up in the order of its columns
        parts.data = np.nan_to_num(parts.data) * self.weights_[parts.indices]
        return parts  # type: ignore[no-any-return]

    def _novelty(self, X: Any) -> Floats:
        if isinstance(X, np.ndarray):
            return np.concatenate([add_up(self._weigh(part)) for _, part in inputs.dense_chunks(X)])
        return self._weigh(X) @ np.ones(X.shape[1])

    def _validate(self, X: Any, reset: bool = False) -> Any:
        if not reset:
            check_is_fitted(self)
        X = inputs.validate(self, X, reset=reset)
        if (X < 0).sum():
            raise InputError(
                "Negative values in data passed to NoveltyFilter, which reads larger as more alarming. "
                "Use EventDetector, or give distances from what is usual."
            )
        return X

    def __sklearn_tags__(self) -> Any:
        tags = inputs.with_input_tags(super().__sklearn_tags__())
        tags.input_tags.positive_only = True
        return tags
