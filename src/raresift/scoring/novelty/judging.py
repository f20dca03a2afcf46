"""Which rows are novel, given the verdicts so far."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from raresift.core.arrays import Ints
from raresift.core.scorer import Newness
from raresift.rows.batch import Batch
from raresift.scoring.encoders import Encoder
from raresift.scoring.novelty.alerts import FamiliarAlerts
from raresift.scoring.novelty.readings import FamiliarReadings
from raresift.scoring.novelty.signs import Familiar
from raresift.scoring.novelty.values import FamiliarValues


def _familiar(saved: dict[str, Any]) -> Familiar:
    kind = FamiliarValues if "values" in saved else FamiliarReadings if "fleet" in saved else FamiliarAlerts
    return kind.from_dict(saved)


@dataclass(frozen=True, eq=False)
class News:
    cleared: Familiar  # with the rows that were dismissed
    judged: Familiar  # with the confirmed events too

    def newness(self, batch: Batch, encoder: Encoder) -> Ints:
        newness = np.where(self.cleared.are_ordinary(batch), Newness.ORDINARY, Newness.NONE).astype(np.int8)
        if len(rows := np.flatnonzero(self.cleared.strengths(batch, encoder))):
            unjudged = self.judged.strengths(batch[rows], encoder) > 0
            newness[rows] = np.where(unjudged, Newness.NEW, Newness.LIKE_AN_EVENT)
        return newness

    def to_dict(self) -> dict[str, Any]:
        return {"cleared": self.cleared.to_dict(), "judged": self.judged.to_dict()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "News":
        return cls(_familiar(saved["cleared"]), _familiar(saved["judged"]))
