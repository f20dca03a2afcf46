"""What a reader left out, as facts that go along with its notices."""

from dataclasses import dataclass
from typing import Literal

from raresift.errors import InputError

Reason = Literal[
    "damaged",
    "renamed",
    "other shape",
    "no alert",
    "not data",
    "unknown sensor",
    "late",
    "known",
    "continued",
]
# Healthy files have such lines.
HARMLESS: tuple[Reason, ...] = ("no alert", "not data", "known", "continued")


@dataclass(frozen=True)
class Skip:
    reason: Reason
    lines: int
    problem: str = ""  # of the first of them. It follows "line 7", if there is a line
    line: int = 0  # 0 if the reader cannot say

    @property
    def example(self) -> str:
        """Nothing, if the lines are no cause for concern."""
        if self.reason in HARMLESS:
            return ""
        return (f"line {self.line:,} {self.problem}" if self.line else self.problem).rstrip(".")


@dataclass(frozen=True)
class OldYear:
    """Times with no year were given that of the project's rows, and not the clock's."""

    year: int


@dataclass(frozen=True)
class NewColumns:
    """The schema has no place for them."""

    names: tuple[str, ...]


class LineError(InputError):
    """`problem` follows "line 7", for a caller that numbers the lines in its own way."""

    def __init__(self, message: str, problem: str = "") -> None:
        super().__init__(message)
        self.problem = problem
