"""How good labels and rankings are, where the truth is known."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from raresift.core.arrays import Floats, Ints, Mask


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


@dataclass(frozen=True)
class Confusion:
    true_negatives: int
    false_positives: int
    false_negatives: int
    true_positives: int

    @classmethod
    def of(cls, truth: Mask, flagged: Mask) -> "Confusion":
        return cls(*np.bincount(2 * truth.astype(int) + flagged, minlength=4).tolist())

    def __add__(self, other: "Confusion") -> "Confusion":
        return Confusion(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def rows(self) -> int:
        return self.events + self.others

    @property
    def flagged(self) -> int:
        return self.true_positives + self.false_positives

    @property
    def events(self) -> int:
        return self.true_positives + self.false_negatives

    @property
    def others(self) -> int:
        return self.true_negatives + self.false_positives

    @property
    def precision(self) -> float:
        return _share(self.true_positives, self.flagged)

    @property
    def recall(self) -> float:
        return _share(self.true_positives, self.events)

    @property
    def f1(self) -> float:
        return _share(2 * self.precision * self.recall, self.precision + self.recall)

    def statistics(self) -> dict[str, float]:
        """The paper's Table 2."""
        return {
            "accuracy": _share(self.true_positives + self.true_negatives, self.rows),
            "precision": self.precision,
            "recall": self.recall,
            "f1": self.f1,
            "false_positive_rate": _share(self.false_positives, self.others),
            "true_negative_rate": _share(self.true_negatives, self.others),
            "false_negative_rate": _share(self.false_negatives, self.events),
        }


def by_confidence(truth: Mask, flagged: Mask, probability: Floats) -> dict[str, Confusion]:
    """The paper's Table 3: outcomes by the probability of the label that was given."""
    confidence = np.where(flagged, probability, 1 - probability)
    bands = np.searchsorted([0.5, 0.6, 0.7, 0.8, 0.9], confidence)
    names = ("50% or less", "50% to 60%", "60% to 70%", "70% to 80%", "80% to 90%", "over 90%")
    return {
        names[band]: Confusion.of(truth[bands == band], flagged[bands == band])
        for band in range(5, -1, -1)
        if band or (bands == 0).any()
    }


def outcomes_of(truth: Mask) -> Ints:
    """By [row, (events, others)]."""
    return np.column_stack([truth, ~truth]).astype(int)


def by_score(scores: Floats, outcomes: Ints) -> tuple[Floats, Ints]:
    """The distinct scores from the top, and the summed `outcomes` of each."""
    distinct, places = np.unique(-scores, return_inverse=True)
    sums = [np.bincount(places, column, len(distinct)) for column in outcomes.T]
    return -distinct, np.column_stack(sums).astype(int)


def average_precision(truth: Mask, score: Floats) -> float:
    return area_under_precision(by_score(score, outcomes_of(truth))[1])


def area_under_precision(outcomes: Ints) -> float:
    """Average precision, from what `by_score` gives."""
    events, others = outcomes.cumsum(axis=0).T
    return _share(float(outcomes[:, 0] @ (events / (events + others))), int(outcomes[:, 0].sum()))


def ranking(probability: Floats, novelty: Floats) -> Floats:
    """One score that orders rows by probability, then puts those without one in order of novelty."""
    return np.where(np.isnan(probability), -1 / (1 + novelty), probability)


def kappa(verdicts: Sequence[tuple[str, str]]) -> float | None:
    """Cohen's agreement beyond chance of two people. None if both always gave one and the same class.

    >>> kappa([("a", "a"), ("a", "b"), ("b", "b"), ("b", "b")])
    0.5
    """
    first, second = (Counter(given) for given in zip(*verdicts, strict=True))
    by_chance = sum(first[name] * second[name] for name in first) / len(verdicts) ** 2
    agreed = sum(one == other for one, other in verdicts) / len(verdicts)
    return (agreed - by_chance) / (1 - by_chance) if by_chance < 1 else None
