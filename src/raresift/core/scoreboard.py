"""Labels and probabilities against known answers, as counts that add over the parts of a table."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from raresift.core.arrays import Floats, Ints, Mask
from raresift.core.quality import (
    Confusion,
    area_under_precision,
    by_confidence,
    by_score,
    outcomes_of,
    ranking,
)

# Most rows of a rare event's table lie near 0, so the bins are finer there.
CALIBRATION_CUTS = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9)
# With more distinct scores, they are rounded to 0.01 in log-odds. Only the curves feel that.
MOST_SCORES = 200_000


@dataclass(frozen=True, eq=False)
class Scoreboard:
    confusion: Confusion
    bands: dict[str, Confusion]  # the paper's Table 3
    calibration: Floats  # [bin, (rows, events, summed probability)], of the rows that have a probability
    scores: Floats  # distinct, from the top
    outcomes: Ints  # [score, (events, others)]

    @classmethod
    def of(cls, truth: Mask, flagged: Mask, probability: Floats, novelty: Floats) -> "Scoreboard":
        """A row that the filter decided has NaN for a probability. Table 3 counts it as certain."""
        rated = ~np.isnan(probability)
        bins = np.searchsorted(CALIBRATION_CUTS, probability[rated])
        sums = (None, truth[rated], probability[rated])
        return cls(
            Confusion.of(truth, flagged),
            by_confidence(truth, flagged, np.where(rated, probability, flagged)),
            np.column_stack([np.bincount(bins, each, len(CALIBRATION_CUTS) + 1) for each in sums]),
            *_by_rounded_score(ranking(probability, novelty), outcomes_of(truth)),
        )

    def __add__(self, other: "Scoreboard") -> "Scoreboard":
        nothing = Confusion(0, 0, 0, 0)
        return Scoreboard(
            self.confusion + other.confusion,
            {
                name: self.bands.get(name, nothing) + other.bands.get(name, nothing)
                for name in self.bands | other.bands
            },
            self.calibration + other.calibration,
            *_by_rounded_score(np.r_[self.scores, other.scores], np.r_[self.outcomes, other.outcomes]),
        )

    @property
    def has_probabilities(self) -> bool:
        return bool(self.calibration[:, 0].any())

    @property
    def sweep(self) -> tuple[Ints, Ints]:
        """The events and the other rows at or above each score."""
        return np.cumsum(self.outcomes[:, 0]), np.cumsum(self.outcomes[:, 1])

    @property
    def average_precision(self) -> float:
        return area_under_precision(self.outcomes)


def _by_rounded_score(scores: Floats, outcomes: Ints) -> tuple[Floats, Ints]:
    scores, outcomes = by_score(scores, outcomes)
    if len(scores) > MOST_SCORES:
        return by_score(np.sign(scores) * expit(logit(np.abs(scores)).round(2)), outcomes)
    return scores, outcomes
