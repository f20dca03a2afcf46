"""The one-line reason of every row, built a column at a time."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints
from raresift.core.evidence import Evidence
from raresift.core.scorer import DecidedBy, Doubt, Scores
from raresift.core.states import MISSING
from raresift.model.wording import Wording, figures

MOST_TERMS = 3
# A term is left out when it is this much smaller than the strongest.
FAINT = 0.1

DOUBTS = {
    Doubt.NO_NETWORK: "no event has been tagged yet",
    Doubt.NEAR_LEVEL: "near the level",
    Doubt.UNLIKE_ANY: "unlike anything seen",
    Doubt.TWINS_DISAGREE: "tags on its twins disagree",
    Doubt.UNSURE: "read, but not settled",
}


class Reasons:
    def __init__(self, wordings: Sequence[Wording]) -> None:
        self._wordings = wordings
        self._names = pl.Series([wording.detector.name for wording in wordings])
        self._is_flag = np.array([wording.detector.kind == "flag" for wording in wordings])
        # Per detector, one entry for MISSING and then one per state.
        self._firsts = np.cumsum([0, *(wording.scale.size + 1 for wording in wordings)])[:-1] + 1
        self._rarities = pl.Series([w.rarity(s) for w in wordings for s in range(MISSING, w.scale.size)])

    def of_labels(
        self, frame: pl.DataFrame, values: Floats, scores: Scores, evidence: Sequence[Evidence]
    ) -> pl.Series:
        """Events and doubtful rows name their strongest terms. For a dismissed row a phrase is enough."""
        reasons = pl.Series(_DISMISSALS).gather(scores.decided_by)
        notable = np.flatnonzero((scores.label != 0) | (scores.doubt != Doubt.NONE))
        if not len(notable):
            return reasons
        about = (frame[notable], values[notable], scores.states[notable])
        terms = self.of_novelty(*about, scores.contributions[notable])
        if evidence:
            speaking = self.of_evidence(*about, evidence, scores.likeliest_event[notable])
            terms = speaking.zip_with(
                (speaking != "") & pl.Series(scores.doubt[notable] != Doubt.UNLIKE_ANY), terms
            )
        doubts = pl.Series([f"{DOUBTS[doubt]}: " if doubt else "" for doubt in Doubt])
        return reasons.scatter(notable, doubts.gather(scores.doubt[notable]) + terms)

    def of_novelty(
        self, frame: pl.DataFrame, values: Floats, states: Ints, contributions: Floats
    ) -> pl.Series:
        members = np.repeat(np.arange(len(self._wordings)), 2).reshape(-1, 2)
        return self._strongest(frame, values, states, contributions.copy(), members).replace(
            "", "nothing unusual"
        )

    def of_evidence(
        self, frame: pl.DataFrame, values: Floats, states: Ints, evidence: Sequence[Evidence], classes: Ints
    ) -> pl.Series:
        """What speaks for each row's class in `classes`; empty where nothing does."""
        reasons = pl.repeat("", len(states), eager=True)
        for event_class in np.unique(classes):
            rows, terms = np.flatnonzero(classes == event_class), evidence[event_class - 1]
            strongest = self._strongest(
                frame[rows], values[rows], states[rows], terms.terms(states[rows]), terms.members
            )
            reasons.scatter(rows, strongest)
        return reasons

    def _strongest(
        self, frame: pl.DataFrame, values: Floats, states: Ints, terms: Floats, members: Ints
    ) -> pl.Series:
        rows = np.arange(len(terms))
        floor = np.maximum(FAINT * terms.max(axis=1), 1e-9 * (len(members) > len(self._wordings)))
        phrases = []
        for place in range(MOST_TERMS):
            best = terms.argmax(axis=1)
            first, second = members[best].T
            name, shown = self._shown(frame, values, first)
            single = (
                name
                + " is "
                + shown
                + " ("
                + self._rarities.gather(self._firsts[first] + states[rows, first])
                + ")"
            )
            pair = self._brief(frame, values, first) + " together with " + self._brief(frame, values, second)
            phrase = single.zip_with(pl.Series(first == second), pair)
            phrases.append(phrase.scatter(np.flatnonzero(terms[rows, best] <= floor), None).alias(str(place)))
            terms[rows, best] = -np.inf
        joined = pl.concat_str(pl.all(), separator="; ", ignore_nulls=True)
        return pl.DataFrame(phrases).select(joined).to_series().fill_null("")

    def _brief(self, frame: pl.DataFrame, values: Floats, detectors: Ints) -> pl.Series:
        name, shown = self._shown(frame, values, detectors)
        return name.zip_with(pl.Series(self._is_flag[detectors]) & (shown == "on"), name + " " + shown)

    def _shown(self, frame: pl.DataFrame, values: Floats, detectors: Ints) -> tuple[pl.Series, pl.Series]:
        """For one detector per row: its name, and its value as text."""
        numbers = values[np.arange(len(values)), detectors]
        switches = pl.Series(["off", "on"]).gather((numbers > 0).astype(int))
        shown = switches.zip_with(pl.Series(self._is_flag[detectors]), figures(pl.Series(numbers)))
        for i in np.unique(detectors):
            if (detector := self._wordings[i].detector).is_text:
                rows = np.flatnonzero(detectors == i)
                shown.scatter(rows, frame.get_column(detector.name).gather(rows))
        return self._names.gather(detectors), shown


_DISMISSALS = [
    {
        DecidedBy.NOBODY: "",
        DecidedBy.TAG: "tagged so",
        DecidedBy.TWIN: "same values as a tagged row",
        DecidedBy.FILTER: "novelty under the threshold",
        DecidedBy.NETWORK: "too little speaks for an event",
    }[decider]
    for decider in DecidedBy
]
