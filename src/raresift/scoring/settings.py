"""What a user can tune, checked once for every caller."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, get_args

from raresift.core.active_learner import check_method
from raresift.core.novelty import Direction
from raresift.errors import InputError
from raresift.policy.table import Policy
from raresift.rows.weights import Weights, Wildcards, renamed_in
from raresift.store.journal import UNSURE

DEFAULT = "default"
MOST_CLASSES = 20
LARGEST_K = 10
LARGEST_WEIGHT = 1e6


@dataclass(frozen=True)
class Settings:
    """None leaves a value to the method."""

    classes: tuple[str, ...] = ("uninteresting", "interesting")
    method: str = "adaptive"
    k: float = 1.0
    weights: Mapping[str, float] = field(default_factory=dict)
    wildcards: Wildcards = ()  # weights for the detectors that `weights` does not name
    policy: Policy = field(default_factory=Policy)
    directions: Mapping[str, Direction] = field(default_factory=dict)
    threshold_share: float | None = None
    threshold_score: float | None = None  # holds until the weights change; the share then takes over
    level: float | None = None
    gap: float | None = None  # in seconds: the longest pause within an episode
    least_rows: int | None = None  # of an episode

    def __post_init__(self) -> None:
        _check_classes(self.classes)
        check_method(self.method)
        if not 0 < self.k <= LARGEST_K:
            raise InputError(f"k must be above 0 and at most {LARGEST_K}, not {self.k:g}.")
        if self.level is not None and not 0 < self.level < 1:
            raise InputError(f"The level is a probability between 0 and 1, such as 0.5, not {self.level:g}.")
        for name, weight in (*self.weights.items(), *self.wildcards):
            if not 0 <= weight <= LARGEST_WEIGHT:
                raise InputError(
                    f"The weight of {name!r} must be from 0 to {LARGEST_WEIGHT:,.0f}, not {weight:g}."
                )
        for name, direction in self.directions.items():
            if direction not in get_args(Direction):
                raise InputError(f"{direction!r} is not a direction for {name!r}. Choose high, low or both.")

    def without_labelling(self) -> "Settings":
        """Only what decides the cards. The rest just changes labels, and how they are grouped."""
        return replace(self, classes=Settings.classes, level=None, gap=None, least_rows=None)

    def renamed(self, names: Mapping[str, str]) -> "Settings":
        """What was set for a kind holds under its new name."""
        weights, directions = renamed_in(self.weights, names), renamed_in(self.directions, names)
        return replace(self, weights=weights, directions=directions)

    @property
    def weighing(self) -> Weights:
        return Weights(self.weights, self.wildcards)

    def weights_in_words(self) -> list[tuple[str, str]]:
        """What the user set, each line overruling those before it."""
        return [(f"weight of {name}", f"{w:.12g}") for name, w in (*self.wildcards, *self.weights.items())]

    def tag_named(self, word: object) -> str:
        """The class, or `unsure`, that a person meant, whatever its case and outer spaces."""
        for name in (*self.classes, UNSURE):
            if name.casefold() == str(word).strip().casefold():
                return name
        raise InputError(
            f"{word!r} is not a tag in this project. Use one of: {', '.join((*self.classes, UNSURE))}."
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Settings":
        plain = {name: value for name, value in stored.items() if name != "mutes"}
        plain["wildcards"] = tuple(map(tuple, stored.get("wildcards", ())))
        return cls(**{**plain, "classes": tuple(stored["classes"]), "policy": Policy.stored_in(stored)})


def class_names(given: str | Sequence[object]) -> tuple[str, ...]:
    return tuple(str(name).strip() for name in (given.split(",") if isinstance(given, str) else given))


def number(given: object, what: str) -> float:
    """
    >>> number("40%", "The level"), number(" 2.5", "k")
    (0.4, 2.5)
    """
    text = str(given).strip()
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{what} must be a number, not {given!r}.")
    return value


def _check_classes(classes: Sequence[str]) -> None:
    folded = {name.casefold() for name in classes}
    if not 2 <= len(classes) <= MOST_CLASSES or len(folded) < len(classes) or "" in folded:
        raise InputError(
            f"Name 2 to {MOST_CLASSES} different classes, the uninteresting one first, as in "
            f"--classes green,yellow,red. Got: {', '.join(classes)}."
        )
    if UNSURE in folded:
        raise InputError(f"{UNSURE!r} is always a tag and cannot be a class. Leave it out of --classes.")
