"""The novelty filter: a sum of one contribution per detector, and the threshold on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from raresift.core import constants
from raresift.core.arrays import Floats, Ints
from raresift.core.states import UNSEEN, Tally
from raresift.errors import InputError

Direction = Literal["high", "low", "both"]
LARGEST_WEIGHT = 1e150  # keeps scores finite for any k


@dataclass(frozen=True)
class Distance:
    """Contributes its weight times how far a value lies from the centre, in the alarming direction."""

    weight: float
    direction: Direction = "high"
    centre: float = 0.0

    def __call__(self, column: Floats, states: Ints | None = None) -> Floats:
        offset = self.centre - column if self.direction == "low" else column - self.centre
        strength: Floats = np.fmax(np.abs(offset) if self.direction == "both" else offset, 0)
        return strength * self.weight


@dataclass(frozen=True, eq=False)
class Lookup:
    """Contributes a fixed score per state, or per category."""

    scores: Floats
    by: Literal["state", "category"]
    unseen: float = 0.0  # for a category that training never saw

    def __call__(self, column: Floats, states: Ints) -> Floats:
        places = states if self.by == "state" else np.nan_to_num(column, nan=-1).astype(int)
        scores: Floats = np.append(self.scores, 0)[places]
        if self.unseen:
            scores[column == UNSEEN] = self.unseen
        return scores


@dataclass(frozen=True, eq=False)
class Filter:
    rules: tuple[Distance | Lookup, ...]
    unseen: float  # what a detector adds that did not exist in training

    def contributions(self, values: Floats, states: Ints) -> Floats:
        parts = np.empty(values.shape, order="F")
        for i, rule in enumerate(self.rules):
            parts[:, i] = rule(values[:, i], states[:, i])
        return parts


def add_up(contributions: Floats) -> Floats:
    """Novelty. Summed column by column, so that a row's score has the same bits alone and in a crowd."""
    novelty = np.zeros(len(contributions))
    for column in contributions.T:
        novelty += column
    return novelty


def rarity_weights(totals: Floats, k: float) -> Floats:
    """c^-k. A detector that never fired counts as firing once, or as the rarest if that is less."""
    floor = totals[totals > 0].min(initial=1.0)
    with np.errstate(over="ignore"):
        return np.minimum(np.where(totals > 0, totals, floor) ** -float(k), LARGEST_WEIGHT)


def voting_filter(
    tallies: Sequence[Tally], k: float, weights: Floats, directions: Sequence[Direction | None]
) -> Filter:
    """The paper's filter, s = sum of W c^-k a. A category is a 0/1 detector of its own."""
    distances = [
        _unit_distance(tally, direction) for tally, direction in zip(tallies, directions, strict=True)
    ]
    totals = [
        np.append(tally.rows, 0) if tally.categorical else np.array([distance(tally.values) @ tally.rows])
        for tally, distance in zip(tallies, distances, strict=True)
    ]
    *rarities, never = np.split(
        rarity_weights(np.concatenate([*totals, [0]]), k), np.cumsum([len(t) for t in totals])
    )
    return Filter(
        tuple(
            Lookup(weight * rarity[:-1], "category", float(weight * rarity[-1]))
            if tally.categorical
            else Distance(float(weight * rarity[0]), distance.direction, distance.centre)
            for tally, distance, weight, rarity in zip(tallies, distances, weights, rarities, strict=True)
        ),
        unseen=float(never[0]),
    )


def _unit_distance(tally: Tally, direction: Direction | None) -> Distance:
    signed = bool((tally.values < 0).any())
    direction = direction or ("both" if signed else "high")
    if direction == "high" and not signed:
        return Distance(1.0)
    return Distance(1.0, direction, 1.0 if tally.is_flag and direction == "low" else tally.median)


@dataclass(frozen=True)
class Threshold:
    """What a user asked for. A score holds while the weights do; its share of rows outlives them."""

    share: float | None = None
    score: float | None = None

    @classmethod
    def parse(cls, given: float | str) -> "Threshold":
        """
        >>> Threshold.parse("75%"), Threshold.parse(0.017)
        (Threshold(share=0.75, score=None), Threshold(share=None, score=0.017))
        """
        text = str(given).strip()
        try:
            number = float(text.removesuffix("%"))
        except ValueError:
            number = math.nan
        if not 0 <= number < (100 if text.endswith("%") else math.inf):
            raise InputError(
                f"{given!r} is not a threshold. Give a novelty score of 0 or more, such as 0.017, "
                "or a share of rows to set aside under 100%, such as 75%."
            )
        return cls(share=number / 100) if text.endswith("%") else cls(score=number)

    def on(self, novelty: Floats, rows: Ints | None = None) -> float:
        """The score under which rows are set aside. Rows tied at it are all kept."""
        if self.score is not None:
            return self.score
        share = constants.DEFAULT_SHARE if self.share is None else self.share
        if share == 0:
            return 0.0
        tally = Tally.of(novelty, None if rows is None else rows.astype(float))
        place = np.searchsorted(np.cumsum(tally.rows), share * tally.rows.sum() + 1e-6)
        # Rows of zero novelty go even when they are more than the share.
        place = max(place, np.searchsorted(tally.values, 0, side="right"))
        if place == len(tally.values):
            return max(float(np.nextafter(tally.values[-1], np.inf)), float(np.finfo(float).tiny))
        return float(tally.values[place])


def threshold_bounds(novelty: Floats, firing: Ints, least: int, event_novelty: Floats) -> tuple[float, float]:
    """The paper's two bounds, NaN where no row sets one.

    The lower is the least novelty of a row with `least` detectors firing: under it no event can be lost
    if the rule holds. The upper is the least novelty of a known event.
    """
    lower, upper = novelty[firing >= least], event_novelty
    return float(lower.min()) if len(lower) else math.nan, float(upper.min()) if len(upper) else math.nan
