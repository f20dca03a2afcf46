"""The tree-augmented naive Bayes network as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted

from raresift.core.arrays import Floats, Ints, locate, log_sum_exp, softmax
from raresift.core.counts import PairCounts
from raresift.core.inference import gap_beliefs, log_joint
from raresift.core.network import fit_network, learn_tree
from raresift.core.states import (
    MOST_STATES,
    Scale,
    Tally,
    cuts_in_gaps,
    quantile_cuts,
    sizes_of,
    states_per_detector,
    to_states,
)
from raresift.core.tree import PLACES
from raresift.errors import InputError
from raresift.estimators import inputs

# Coarser than a project's cuts, because here every table of every class is filled by counting alone.
TAIL_SHARES = (0.01, 0.1, 0.25, 0.42)
MOST_CODES = 32


class TANClassifier(ClassifierMixin, BaseEstimator):
    """Naive Bayes in which each column may also depend on one other. NaN is summed out exactly.

    A column of up to 32 distinct whole numbers has one state for each; any other is cut at quantiles.
    `alpha` is added to every count. `structure="naive"` leaves the tree out.

    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, [0, 1, 1, 0] * 5
    >>> TANClassifier().fit(X, y).predict([[0, 1], [1, 1]]).tolist()
    [1, 0]
    """

    def __init__(self, alpha: float = 1, structure: Literal["tree", "naive"] = "tree") -> None:
        self.alpha = alpha
        self.structure = structure

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._learn(X, y, None, sample_weight, first=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch. Whole-number columns gain states as values appear; quantile cuts stay as first set."""
        first = not hasattr(self, "classes_")
        if first and classes is None:
            raise InputError("classes must be passed on the first call to partial_fit.")
        if not first and classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"classes={classes!r} is not the same as on the first call: {self.classes_!r}.")
        return self._learn(X, y, classes, sample_weight, first=first)

    def _learn(self, X: Any, y: Any, classes: Any, sample_weight: Any, *, first: bool) -> Self:
        alpha = inputs.positive("alpha", self.alpha)
        if self.structure not in ("tree", "naive"):
            raise InputError(f"structure must be 'tree' or 'naive', not {self.structure!r}.")
        X, y = inputs.validate(self, X, y, reset=first)
        check_classification_targets(y)
        weights = None
        if sample_weight is not None:
            weights = _check_sample_weight(sample_weight, X, dtype=float, ensure_non_negative=True)
        known = np.unique(y if classes is None else classes) if first else self.classes_
        if ((codes := locate(y, known)) < 0).any():
            raise InputError(f"y holds {y[codes < 0][0]!r}, which is not among the classes {known!r}.")
        self.classes_: Any = known

        tallies = inputs.tally_columns(X, weights)
        counts = self._start(tallies) if first else self._widen(tallies)
        for rows, values in inputs.dense_chunks(X):
            counts += PairCounts.of(
                to_states(values, self._scales),
                counts.sizes,
                codes[rows],
                len(known),
                None if weights is None else weights[rows],
            )
        self._counts = counts
        naive = self.structure == "naive"
        self.parents_ = np.full(X.shape[1], -1) if naive else learn_tree(counts, self._precedence())
        self.network_ = fit_network(counts, self.parents_, alpha)
        self.mutual_information_ = counts.class_information()
        return self

    def _start(self, tallies: Sequence[Tally]) -> PairCounts:
        most = states_per_detector(tallies)
        self._codes = [tally if _is_coded(tally, most) else None for tally in tallies]
        self._scales = [
            _coded_scale(tally) if coded else Scale.cut(tally, quantile_cuts(tally, most, TAIL_SHARES))
            for tally, coded in zip(tallies, self._codes, strict=True)
        ]
        return self._no_counts()

    def _widen(self, tallies: Sequence[Tally]) -> PairCounts:
        """Move the counts so far onto scales that have a state for each new whole number."""
        places: list[Ints] = []
        for i, (before, tally) in enumerate(zip(self._codes, tallies, strict=True)):
            old = self._scales[i]
            self._codes[i] = merged if before and _is_coded(merged := before + tally) else None
            if coded := self._codes[i]:
                self._scales[i] = _coded_scale(coded)
            elif before and merged:
                # The column has outgrown codes. Each old state held one value, so they can be cut afresh.
                self._scales[i] = Scale.cut(merged, quantile_cuts(merged, MOST_STATES, TAIL_SHARES))
            places.append(self._scales[i].states(old.typical) if before else np.arange(old.size))
        counts = self._no_counts()
        starts = np.cumsum(counts.sizes) - counts.sizes
        moved = np.concatenate([start + place for start, place in zip(starts, places, strict=True)])
        for table, earlier in zip(counts.table, self._counts.table, strict=True):
            np.add.at(table, np.ix_(moved, moved), earlier)
        return PairCounts(counts.table, self._counts.class_rows, counts.sizes)

    def _no_counts(self) -> PairCounts:
        sizes = sizes_of(self._scales)
        return PairCounts.of(np.empty((0, len(sizes)), np.int8), sizes, np.empty(0, int), len(self.classes_))

    def _precedence(self) -> Ints:
        """Who wins ties: by name, or for unnamed columns by what the counts say of them."""
        if (by_name := inputs.order_by_name(self)) is not None:
            return by_name
        ties = np.sort(np.round(self._counts.pair_information(), PLACES), axis=1)
        marks = [
            (np.round(self._counts.single(i), 6).tolist(), scale.cuts.tolist(), ties[i].tobytes())
            for i, scale in enumerate(self._scales)
        ]
        return np.array(sorted(range(len(marks)), key=marks.__getitem__))

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """log P(class, what was observed)."""
        check_is_fitted(self)
        parts = inputs.dense_chunks(inputs.validate(self, X, reset=False))
        return np.concatenate([log_joint(self.network_, to_states(part, self._scales)) for _, part in parts])

    def predict_log_proba(self, X: Any) -> Floats:
        joint = self.predict_joint_log_proba(X)
        return joint - log_sum_exp(joint)[:, None]

    def predict_proba(self, X: Any) -> Floats:
        return softmax(self.predict_joint_log_proba(X))

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_joint_log_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score_samples(self, X: Any) -> Floats:
        """log P(what was observed), per row."""
        return log_sum_exp(self.predict_joint_log_proba(X))

    def impute(self, X: Any) -> Floats:
        """A dense copy of X with each gap set to a typical value of its likeliest state."""
        check_is_fitted(self)
        X = inputs.validate(self, X, reset=False)
        filled = np.empty(X.shape)
        for part, values in inputs.dense_chunks(X):
            filled[part] = values
            for i, rows, beliefs in gap_beliefs(self.network_, to_states(values, self._scales)):
                filled[part][rows, i] = self._scales[i].typical[beliefs.argmax(axis=1)]
        return filled

    def __sklearn_tags__(self) -> Any:
        return inputs.with_input_tags(super().__sklearn_tags__())


def _is_coded(tally: Tally, most: int = MOST_CODES) -> bool:
    return len(tally.values) <= min(most, MOST_CODES) and bool((tally.values % 1 == 0).all())


def _coded_scale(tally: Tally) -> Scale:
    if tally.is_flag:
        return Scale.cut(tally, quantile_cuts(tally))
    return Scale.cut(tally, cuts_in_gaps(tally.values, np.arange(len(tally.values) - 1)))
