"""The one-line reason of every row, built a column at a time."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints, Mask
from raresift.core.evidence import Evidence
from raresift.core.row_encoder import Measured
from raresift.core.scorer import DecidedBy, Doubt, Scores
from raresift.core.sparse import dense
from raresift.core.states import MISSING
from raresift.explain.reading_wording import MOVED, ReadingWording, departures
from raresift.explain.wording import Wording
from raresift.rows.batch import Batch
from raresift.rows.encoder import TableEncoder

MOST_TERMS = 3
# A term is left out when it is this much smaller than the strongest.
FAINT = 0.1
RARE = 0.05  # of rows. A commoner change is no reason to give.
OF_THE_FURTHEST = 1 / 3  # inside its band, a reading that is less far off is not named beside it

DOUBTS = {
    Doubt.NO_NETWORK: "no event has been tagged yet",
    Doubt.NEAR_LEVEL: "a close call",
    Doubt.UNLIKE_ANY: "unlike anything seen",
    Doubt.TWINS_DISAGREE: "rows with the same values are tagged both ways",
    Doubt.UNSURE: "read, but not settled",
    Doubt.NOVEL: "new",
}
_DISMISSALS = {
    DecidedBy.NOBODY: "",
    DecidedBy.TAG: "tagged so",
    DecidedBy.TWIN: "same values as a tagged row",
    DecidedBy.FILTER: "novelty under the threshold",
    DecidedBy.NETWORK: "too little speaks for an event",
    DecidedBy.POLICY: "set aside by the policy",
}


class Reasons(ABC):
    @abstractmethod
    def of_novelty(self, batch: Batch, rows: Measured) -> pl.Series: ...

    @abstractmethod
    def of_class(self, batch: Batch, rows: Measured, evidence: Evidence, event_class: int) -> pl.Series:
        """What speaks for the class; empty where nothing does."""

    def of_evidence(
        self, batch: Batch, rows: Measured, evidence: Sequence[Evidence], classes: Ints
    ) -> pl.Series:
        """What speaks for each row's class in `classes`, or else its novelty. Class 0 asks for that."""
        reasons = pl.repeat("", len(batch), eager=True)
        for event_class in np.unique(classes[classes > 0]):
            own = np.flatnonzero(classes == event_class)
            reasons.scatter(own, self.of_class(batch[own], rows[own], evidence[event_class - 1], event_class))
        silent = np.flatnonzero((reasons == "").to_numpy())
        return (
            reasons.scatter(silent, self.of_novelty(batch[silent], rows[silent])) if len(silent) else reasons
        )

    def of_labels(
        self, batch: Batch, rows: Measured, scores: Scores, evidence: Sequence[Evidence]
    ) -> pl.Series:
        """For events and doubtful rows."""
        classes = scores.likeliest_event * (bool(evidence) & (scores.doubt != Doubt.UNLIKE_ANY))
        doubts = pl.Series([f"{DOUBTS[doubt]}: " if doubt else "" for doubt in Doubt])
        return doubts.gather(scores.doubt) + self.of_evidence(batch, rows, evidence, classes)


def dismissals(scores: Scores) -> pl.Series:
    return pl.Series([_DISMISSALS[decider] for decider in DecidedBy]).gather(scores.decided_by)


class TableReasons(Reasons):
    def __init__(
        self,
        wordings: Sequence[Wording],
        encoder: TableEncoder,
        readings: ReadingWording,
        muted: Collection[str],
    ) -> None:
        self._wordings, self._encoder, self._readings, self._muted = wordings, encoder, readings, muted

    def of_novelty(self, batch: Batch, rows: Measured) -> pl.Series:
        members = np.repeat(np.arange(len(self._wordings)), 2).reshape(-1, 2)
        about = batch, dense(rows.states), dense(rows.contributions).copy()
        return self._strongest(*about, members).replace("", "nothing unusual")

    def of_class(self, batch: Batch, rows: Measured, evidence: Evidence, event_class: int) -> pl.Series:
        states = dense(rows.states)
        return self._strongest(batch, states, evidence.terms(states), evidence.members)

    @cached_property
    def summaries(self) -> list[int]:
        return [i for i, wording in enumerate(self._wordings) if wording.detector.kind == "summary"]

    @cached_property
    def _families(self) -> list[list[int]]:
        """Each column that has change features, and then those."""
        families = {wording.detector.name: [i] for i, wording in enumerate(self._wordings)}
        for i, wording in enumerate(self._wordings):
            if wording.detector.source:
                families[wording.detector.source].append(i)
        return [family for family in families.values() if len(family) > 1]

    def credit_columns(self, states: Ints, terms: Floats) -> None:
        """One detector speaks for a column and its changes: the column, unless only a change is rare."""
        rows = np.arange(len(terms))
        for family in self._families:
            rare = np.column_stack([self._rare_states[i][states[:, i]] for i in family])
            support = np.maximum(terms[:, family], 0)
            support[:, 1:] *= rare[:, 1:]
            speaks_itself = rare[:, 0] & (support[:, 0] > 0) | ~support[:, 1:].any(axis=1)
            speaker = np.where(speaks_itself, 0, support[:, 1:].argmax(axis=1) + 1)
            terms[:, family] = 0
            terms[rows, np.array(family)[speaker]] = support.sum(axis=1)

    @cached_property
    def _rare_states(self) -> list[Mask]:
        """By state, with MISSING last."""
        return [
            np.array(
                [*(w.rows_as_far_out(s) <= RARE * w.scale.rows.sum() for s in range(w.scale.size)), False]
            )
            for w in self._wordings
        ]

    def _readings_off(self, batch: Batch, terms: Floats, members: Ints) -> dict[str, pl.Series]:
        """Phrases for a series' readings that are off, the furthest first. They silence the terms of all
        measures, whose size says little beside what was expected, and those that would repeat them."""
        if batch.changes is None or not batch.changes.size:
            return {}
        sensors, (size, outside) = self._readings.sensors, departures(batch.changes)
        size = abs(size) * [not (each.is_text or each.name in self._muted) for each in sensors]
        size *= outside | (size >= np.maximum(MOVED, OF_THE_FURTHEST * size.max(axis=1, keepdims=True)))
        is_measure = np.array([each.kind in ("measure", "counter") for each in sensors])
        silent = np.c_[(size > 0) | is_measure, np.ones(len(size), bool)] & size.any(axis=1, keepdims=True)
        place = {each.name: i for i, each in enumerate(sensors)}
        own = np.array([place.get(w.detector.source or w.detector.name, -1) for w in self._wordings])
        terms[silent[:, own[members]].any(axis=2)] = 0
        phrases = {}
        for turn, sensor in enumerate(np.argsort(-size, axis=1, kind="stable")[:, :MOST_TERMS].T):
            rows = np.flatnonzero(size[np.arange(len(size)), sensor])
            said = pl.Series(self._readings.statements(batch, rows, sensor[rows]), dtype=pl.String)
            phrases[f"off {turn}"] = pl.repeat(None, len(size), dtype=pl.String, eager=True).scatter(
                rows, said
            )
        return phrases

    def _strongest(self, batch: Batch, states: Ints, terms: Floats, members: Ints) -> pl.Series:
        frame = self._encoder.named(batch)
        self.credit_columns(states, terms)
        phrases = self._readings_off(batch, terms, members)
        room = MOST_TERMS - sum(each.is_not_null().to_numpy().astype(int) for each in phrases.values())
        summaries = terms[:, self.summaries]
        terms[:, self.summaries] = 0
        for place, i in enumerate(self.summaries):  # a common one is said only if nothing else is
            summaries[:, place] *= self._rare_states[i][states[:, i]] | (terms.max(axis=1) <= 1e-9)
            summaries[:, place] *= states[:, i] > self._wordings[i].scale.usual  # calm is no reason
        floor = np.maximum(FAINT * terms.max(axis=1), 1e-9 * (len(members) > len(self._wordings)))
        if self.summaries:  # they mostly repeat the columns, so only the strongest speaks, and last
            rows = np.flatnonzero(summaries.max(axis=1) > floor)
            terms[rows, np.array(self.summaries)[summaries[rows].argmax(axis=1)]] = floor[rows] + 1e-9
        for place in range(MOST_TERMS):
            best = terms.argmax(axis=1)
            strong = np.flatnonzero((terms[np.arange(len(terms)), best] > floor) & (place < room))
            phrase = phrases[str(place)] = pl.repeat(None, len(terms), dtype=pl.String, eager=True)
            for term in np.unique(best[strong]):
                rows = strong[best[strong] == term]
                phrase.scatter(rows, self._phrases(batch, frame, states, rows, *members[term]))
            terms[np.arange(len(terms)), best] = -np.inf
        joined = pl.concat_str(pl.all(), separator="; ", ignore_nulls=True)
        return pl.DataFrame(phrases).select(joined).to_series().fill_null("")

    def _phrases(
        self, batch: Batch, frame: pl.DataFrame, states: Ints, rows: Ints, first: int, second: int
    ) -> pl.Series:
        one, other = self._wordings[first], self._wordings[second]
        if first != second:
            return one.statements(frame, rows, True) + " together with " + other.statements(frame, rows, True)
        rarities = pl.Series([f" ({one.rarity(state)})" for state in range(MISSING, one.scale.size)])
        said = one.statements(frame, rows) + rarities.gather(states[rows, first].astype(int) - MISSING)
        if (
            batch.changes is not None
            and batch.changes.size
            and one.detector.kind in ("count", "measure", "counter")
        ):
            # That a reading is as in 40% of rows is no reason to look. What was expected says more.
            common = np.flatnonzero(
                ~self._rare_states[first][states[rows, first]] & (states[rows, first] >= 0)
            )
            sensor = [each.name for each in self._readings.sensors].index(one.detector.name)
            expected = self._readings.statements(batch, rows[common], np.full(len(common), sensor))
            said.scatter(common, pl.Series(expected, dtype=pl.String))
        return said
