"""The tree-augmented naive Bayes network as a scikit-learn classifier."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from raresift.core.arrays import Floats, Ints, locate, starts_of
from raresift.core.constants import MOST_STATES
from raresift.core.counts import PairCounts
from raresift.core.network import fit_network, learn_tree
from raresift.core.states import Scale, Tally, cuts_in_gaps, quantile_cuts, sizes_of, states_per_detector
from raresift.core.tree import PLACES
from raresift.errors import InputError
from raresift.estimators import inputs
from raresift.estimators.partitions import PartitionedRows, by_rows, is_partitioned, map_partitions
from raresift.estimators.predictor import Predictor
from raresift.estimators.rows import TrainingRows, map_chunks

# Coarser than a project's cuts, because here every table of every class is filled by counting alone.
TAIL_SHARES = (0.01, 0.1, 0.25, 0.42)
MOST_CODES = 32


class TANClassifier(ClassifierMixin, BaseEstimator):
    """Naive Bayes in which each column may also depend on one other. NaN is summed out exactly.

    A column of up to 32 distinct whole numbers has one state for each; any other is cut at quantiles.
    `alpha` is added to every count. `structure="naive"` leaves the tree out. X may be sparse, or a Dask
    array: that is read twice by `fit`, where it lies, and gives lazy Dask arrays as predictions.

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
        rows = self._training_rows(X, y, sample_weight, first)
        present, tallies = rows.survey()
        # Twice each, since scikit-learn warns when most rows have a class of their own.
        check_classification_targets(np.resize(present, min(len(rows), 2 * len(present))))
        known = (present if classes is None else np.unique(classes)) if first else self.classes_
        if len(strays := present[locate(present, known) < 0]):
            raise InputError(f"y holds {strays[0]!r}, which is not among the classes {known!r}.")
        if first and sample_weight is not None and not any(len(tally.rows) for tally in tallies):
            raise InputError("sample_weight is zero in every row with a value. Some must be positive.")
        self.classes_: Any = known

        earlier = None if first else self._widen(tallies)
        if first:
            self._start(tallies)
        counts = rows.count(self._scales, known)
        if earlier:
            counts += earlier
        self._counts = counts
        naive = self.structure == "naive"
        self.parents_ = np.full(len(tallies), -1) if naive else learn_tree(counts, self._precedence())
        self.network_ = fit_network(counts, self.parents_, alpha)
        self._predictor = Predictor(self._scales, self.network_, known)
        self.mutual_information_ = counts.class_information()
        return self

    def _training_rows(
        self, X: Any, y: Any, sample_weight: Any, first: bool
    ) -> TrainingRows | PartitionedRows:
        if is_partitioned(X):
            validate_data(self, X := by_rows(X), y, reset=first, skip_check_array=True)
            return PartitionedRows(X, y, sample_weight)
        X, y = inputs.validate(self, X, y, reset=first, ensure_all_finite=False)
        return TrainingRows(X, y, sample_weight)

    def _start(self, tallies: Sequence[Tally]) -> None:
        most = states_per_detector(tallies)
        self._codes = [tally if _is_coded(tally, most) else None for tally in tallies]
        self._scales = [
            _coded_scale(tally) if coded else Scale.cut(tally, quantile_cuts(tally, most, TAIL_SHARES))
            for tally, coded in zip(tallies, self._codes, strict=True)
        ]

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
        sizes = sizes_of(self._scales)
        moved = np.concatenate(
            [start + place for start, place in zip(starts_of(sizes), places, strict=False)]
        )
        if np.array_equal(moved, np.arange(sizes.sum())):
            return self._counts
        tables = np.zeros((len(self.classes_), sizes.sum(), sizes.sum()))
        for table, earlier in zip(tables, self._counts.table, strict=True):
            np.add.at(table, np.ix_(moved, moved), earlier)
        return PairCounts(tables, self._counts.class_rows, sizes)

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
        return self._apply(Predictor.joint, X)

    def predict_log_proba(self, X: Any) -> Floats:
        return self._apply(Predictor.log_posterior, X)

    def predict_proba(self, X: Any) -> Floats:
        return self._apply(Predictor.posterior, X)

    def predict(self, X: Any) -> Any:
        return self._apply(Predictor.likeliest, X)

    def score_samples(self, X: Any) -> Floats:
        """log P(what was observed), per row."""
        return self._apply(Predictor.log_likelihood, X)

    def impute(self, X: Any) -> Floats:
        """A dense copy of X with each gap set to a typical value of its likeliest state."""
        return self._apply(Predictor.imputed, X)

    def _apply(self, method: Callable[[Predictor, Any], NDArray[Any]], X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        answer = partial(method, self._predictor)
        if is_partitioned(X):
            validate_data(self, X := by_rows(X), reset=False, skip_check_array=True)
            return map_partitions(answer, X)  # type: ignore[no-any-return]
        return map_chunks(answer, inputs.validate(self, X, reset=False, ensure_all_finite=False))

    def __sklearn_tags__(self) -> Any:
        return inputs.with_input_tags(super().__sklearn_tags__())


def _is_coded(tally: Tally, most: int = MOST_CODES) -> bool:
    return len(tally.values) <= min(most, MOST_CODES) and bool((tally.values % 1 == 0).all())


def _coded_scale(tally: Tally) -> Scale:
    if tally.is_flag:
        return Scale.cut(tally, quantile_cuts(tally))
    return Scale.cut(tally, cuts_in_gaps(tally.values, np.arange(len(tally.values) - 1)))
