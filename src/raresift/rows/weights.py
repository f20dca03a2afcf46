"""The weights that a user gives to detectors, by name or by wildcard."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from raresift.rows.wildcards import matches

Wildcards = tuple[tuple[str, float], ...]  # each with its weight; the last that matches counts
T = TypeVar("T")


def weight_by(wildcards: Wildcards, name: str) -> float:
    return next((weight for text, weight in reversed(wildcards) if matches(text, name)), 1.0)


@dataclass(frozen=True)
class Weights:
    """How much the user lets each detector count, and each field of a log."""

    named: Mapping[str, float] = field(default_factory=dict)
    wildcards: Wildcards = ()  # for the detectors that are not named

    def of(self, detector: str) -> float:
        return self.named[detector] if detector in self.named else weight_by(self.wildcards, detector)

    @property
    def muting(self) -> object:
        """All that decides which weights are 0."""
        if all(weight for _, weight in self.wildcards):
            return sorted(name for name, weight in self.named.items() if not weight)
        return sorted(self.named.items()), self.wildcards


def renamed_in(named: Mapping[str, T], renamed: Mapping[str, str]) -> dict[str, T]:
    """The same, with kinds under the names that they have now."""
    return {renamed.get(name, name): value for name, value in named.items()}
