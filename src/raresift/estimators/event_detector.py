"""Filter and network together: an outlier detector that becomes a classifier as rows are tagged."""

from dataclasses import replace
from itertools import chain, islice
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from raresift.core.active_learner import ActiveLearner
from raresift.core.arrays import Floats, Ints, Mask
from raresift.core.index import Index, Indexer
from raresift.core.keys import fingerprint
from raresift.core.method import Tuning
from raresift.core.novelty import Threshold
from raresift.core.scorer import DecidedBy, Doubt, Scores, event_log_odds
from raresift.core.states import Tally
from raresift.errors import InputError
from raresift.estimators import explaining, inputs
from raresift.estimators.categories import Categories
from raresift.estimators.outliers import USUAL_CONTAMINATION, Outliers
from raresift.estimators.tallies import tally_columns
from raresift.messages import notice, quoted, some
from raresift.scoring.explanation import Explanation

CARDS_KEPT = 100
CERTAIN = 50.0  # the size of the score of a row that a tag or the filter decided


def _is_tagged(y: Any) -> Mask:
    return ~np.isin(np.asarray(y).astype(str), ("-1", "-1.0"))


class EventDetector(ClassifierMixin, BaseEstimator):
    """Learns from all rows of X and the few that `y` tags; `y = -1` is untagged.

    `normal_class` is the uninteresting class (by default 0, or the commonest class of a fully tagged y).
    `weights`, `threshold` and, with `method="paper"`, `k` are as for NoveltyFilter. `level` is the
    probability from which a row is an event. `contamination` is the share of rows that are flagged for their
    novelty while no event is tagged: by default 1% with no `y`, and none with one.

    After `fit`, `queue_` holds the rows to tag next. As in PyOD, `decision_scores_` is higher for the more
    suspect rows of X, and `labels_` is 1 where it is above `threshold_`, which is 0.
    """

    def __init__(
        self,
        method: str = "adaptive",
        normal_class: Any = 0,
        k: float = 1,
        weights: inputs.Weights = None,
        threshold: float | str | None = None,
        level: float | None = None,
        contamination: float | None = None,
    ) -> None:
        self.method = method
        self.normal_class = normal_class
        self.k = k
        self.weights = weights
        self.threshold = threshold
        self.level = level
        self.contamination = contamination

    def fit(self, X: Any, y: Any = None) -> Self:
        """X holds numbers, or is a frame that may also have text. With no `y`, no row is tagged."""
        self._check_parameters()
        self._categories, has_y = Categories.of(X), y is not None
        if has_y and (tags := np.asarray(y)).dtype.kind == "f" and np.isnan(tags).any():
            raise InputError("Input y contains NaN. Mark untagged rows with -1, as by y.fillna(-1).")
        checked = inputs.validate(self, self._categories.coded(X), y, reset=True)
        X, y = checked if has_y else (checked, np.full(checked.shape[0], -1))
        tagged = np.flatnonzero(_is_tagged(y))
        codes = self._learn_classes(y[tagged], len(tagged) == len(y))

        self._columns = self._column_order(X)
        tallies = self._learn_detectors(tally_columns(X))
        tuning = Tuning(
            weights=self._weights()[self._columns],
            directions=[None] * X.shape[1],
            k=float(self.k),
            threshold=None if self.threshold is None else Threshold.parse(self.threshold),
        )
        rows = (values for _, values in inputs.dense_chunks(X, self._columns))
        active_learner = ActiveLearner(
            self.method,
            tallies,
            tuning,
            lambda row_encoder: Index.in_memory(Indexer(row_encoder, *X.shape), rows),
        ).including(tagged)
        votes = active_learner.votes(tagged, codes, len(self.classes_))
        self._scorer = active_learner.scorer(votes, self.level)
        active_learner = active_learner.renewed(votes)
        picks = islice(
            chain(active_learner.second_looks(votes, tagged), active_learner.picks(votes)), CARDS_KEPT
        )
        self.queue_ = np.array([pick.row for pick in picks], int)

        scores = self._score_checked(X)
        self._learn_outliers(scores.novelty, has_y)
        self.decision_scores_ = self._suspicion(scores)
        self.labels_ = (self.decision_scores_ > 0).astype(int)
        self.threshold_, self.novelty_threshold_, self.level_ = (
            0.0,
            active_learner.threshold,
            self._scorer.level,
        )
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Any:
        """`fit`, and then `predict` on the same rows."""
        return self.fit(X, y).predict(X)

    def _check_parameters(self) -> None:
        if self.level is not None and not 0 < self.level < 1:
            raise InputError(f"level must lie between 0 and 1, not {self.level!r}.")
        if self.contamination is not None and inputs.positive("contamination", self.contamination) > 0.5:
            raise InputError(f"contamination is a share of rows of at most 0.5, not {self.contamination!r}.")
        if inputs.positive("k", self.k) != 1 and self.method == "adaptive":
            raise InputError("Only the paper's method uses k. Leave it out, or add method='paper'.")

    @property
    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)]))

    def _learn_detectors(self, tallies: list[Tally]) -> list[Tally]:
        """Gives the tallies in the core's order."""
        texts, names, order = self._categories.by_place, self._names, self._columns.tolist()
        self._detectors = [
            replace(texts[i], name=names[i])
            if i in texts
            else explaining.number_detector(names[i], tallies[i])
            for i in order
        ]
        return [replace(tallies[i], categorical=i in texts) for i in order]

    def _weights(self) -> Floats:
        weights = inputs.prior_weights(self, self.weights).copy()
        if unread := [place for place in self._categories.free_text if weights[place]]:
            weights[unread] = 0
            names = some(quoted(self._names[place]) for place in unread)
            notice(f"Left out, as ids or free text whose values hardly repeat: {names}.")
        return weights

    def _learn_outliers(self, novelty: Floats, has_y: bool) -> None:
        cut = float(np.quantile(novelty, 1 - (self.contamination or USUAL_CONTAMINATION)))
        if self.threshold is not None:
            kept_above = max(float(np.nextafter(self._scorer.threshold, -np.inf)), 0)
            cut = max(cut, kept_above) if self.contamination else kept_above
        self._outliers = Outliers(cut, are_flagged=bool(self.contamination) or not has_y)
        if self._outliers.are_flagged and not self._scorer.network:
            self._scorer = replace(self._scorer, threshold=float(np.nextafter(cut, np.inf)))

    def _learn_classes(self, tags: Any, all_tagged: bool) -> Ints:
        """Set `classes_`, and give the tags as the core counts them: the normal class is 0."""
        if len(tags):
            check_classification_targets(tags)
        (present, rows), normal = np.unique(tags, return_counts=True), self.normal_class
        if normal in present.tolist():
            self.classes_ = present
        elif all_tagged and normal == 0:
            self.classes_, normal = present, present[rows.argmax()]
        elif all_tagged or any(isinstance(tag, str) != isinstance(normal, str) for tag in present):
            raise InputError(
                f"normal_class={normal!r} does not fit the tags {present.tolist()}. Name the "
                "uninteresting class."
            )
        else:
            self.classes_ = np.array(sorted([*present.tolist(), normal]))
        if len(self.classes_) == 1:  # the event that no row has shown yet
            (only,) = self.classes_.tolist()
            event = (
                ("other" if only == "event" else "event") if isinstance(only, str) else type(only)(only != 1)
            )
            self.classes_ = np.array(sorted([only, event]))
        self._by_code = np.argsort(self.classes_ != normal, kind="stable")
        return np.asarray(np.argsort(self._by_code)[np.searchsorted(self.classes_, tags)])

    def _column_order(self, X: Any) -> Ints:
        """By name, or for unnamed columns by content, so that their order in X does not matter."""
        if (by_name := inputs.order_by_name(self)) is not None:
            return by_name
        _, values = next(inputs.dense_chunks(X[:1000]))
        return np.lexsort((fingerprint(values.T), inputs.column_sums(X)))

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        return inputs.validate(self, self._categories.coded(X), reset=False)

    def _score_checked(self, X: Any) -> Scores:
        return Scores.joined([self._scorer.score(part) for _, part in inputs.dense_chunks(X, self._columns)])

    def _score(self, X: Any) -> Scores:
        return self._score_checked(self._checked(X))

    def _suspicion(self, scores: Scores) -> Floats:
        """Above 0 for an event. With a network, it is the log-odds less those of the level."""
        if self._scorer.network:
            margin = event_log_odds(scores.log_joint) - logit(self._scorer.level)
            margin[margin == 0] = np.finfo(float).eps  # at the level is an event
            is_certain = scores.decided_by != DecidedBy.NETWORK
        else:
            margin, is_certain = self._outliers.log_odds(scores.novelty), scores.decided_by == DecidedBy.TWIN
        return np.where(
            is_certain, np.where(scores.label > 0, CERTAIN, -CERTAIN), margin.clip(-CERTAIN, CERTAIN)
        )

    def predict(self, X: Any) -> Any:
        """Labels. Until an event has been tagged, only `contamination` flags rows; see also `ambiguous`."""
        scores = self._score(X)
        codes = scores.label.clip(0) if self._scorer.network else (self._suspicion(scores) > 0).astype(int)
        return self.classes_[self._by_code[codes]]

    def decision_function(self, X: Any) -> Floats:
        """Above 0 for `classes_[1]`, which with tags of 0 and 1 is the event, and higher the surer that is.

        With more than two classes it has a column for each, and the label's is the highest.
        """
        scores = self._score(X)
        margin = self._suspicion(scores)
        if len(self.classes_) == 2:
            return margin if self._by_code[1] == 1 else -margin
        events = np.nan_to_num(scores.log_joint[:, 1:])
        behind = (events - events.max(axis=1, keepdims=True)).clip(-CERTAIN)
        tagged = (scores.decided_by == DecidedBy.TWIN) & (scores.label > 0)
        behind[tagged] = (np.eye(events.shape[1])[scores.label[tagged] - 1] - 1) * CERTAIN
        return np.asarray(np.c_[-margin, margin[:, None] + behind][:, np.argsort(self._by_code)])

    def predict_proba(self, X: Any) -> Floats:
        """The network's probabilities, or 0 and 1 where the filter or a twin's tag decided.

        Until an event has been tagged they only rank the rows by novelty, and pass 0.5 for flagged ones.
        """
        scores = self._score(X)
        if self._scorer.network:
            posterior, certain = scores.posterior, scores.decided_by != DecidedBy.NETWORK
            posterior[certain] = np.eye(posterior.shape[1])[np.maximum(scores.label[certain], 0)]
        else:
            margin, events = self._suspicion(scores), len(self.classes_) - 1
            chance = expit(margin) * (margin > -CERTAIN)
            posterior = np.column_stack([1 - chance, *[chance / events] * events])
        return np.asarray(posterior[:, np.argsort(self._by_code)])

    def explain(self, X: Any) -> list[Explanation]:
        """Why each of a few rows scores as it does, as `Project.explain` says it. Ids are places in X."""
        checked, classes = self._checked(X), self.classes_[self._by_code].tolist()
        model = explaining.labeller_of(self._detectors, classes, self.method, self._scorer)
        return explaining.explanations(model, self._names, checked, self._categories.texts(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the tagged rows."""
        y = column_or_1d(y)
        if not (tagged := _is_tagged(y)).any():
            raise InputError("y holds no tag to score against: every row is -1.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[tagged]
        return float(np.average(self.predict(X)[tagged] == y[tagged], weights=weights))

    def novelty(self, X: Any) -> Floats:
        """How unusual each row is. No tag changes it."""
        return self._score(X).novelty

    def ambiguous(self, X: Any) -> Mask:
        """True for rows near the level, unlike anything seen, or kept by the filter with no network yet."""
        return np.asarray(self._score(X).doubt != Doubt.NONE)

    def __sklearn_tags__(self) -> Any:
        tags = inputs.with_input_tags(super().__sklearn_tags__())
        tags.target_tags.required = False
        return tags
