"""Rows as they were read, and where each came from."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import polars as pl

from raresift.errors import InputError
from raresift.messages import quoted


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of one file."""

    name: str  # empty for a frame
    numbers: range | pl.Series  # the line or row that each came from
    unit: str = "row"
    is_csv: bool = False


@dataclass(frozen=True, eq=False)
class Table:
    frame: pl.DataFrame
    name: str
    parts: tuple[Part, ...]
    files: tuple[tuple[str, str], ...] = ()  # name and SHA-256
    paths: tuple[Path, ...] = ()
    # Is the point in 1.234 a decimal point? JSON and Excel fix that; semicolons suggest it is not.
    decimal_point: Literal["certain", "likely", "doubtful"] = "likely"

    @classmethod
    def of(cls, frame: pl.DataFrame, name: str = "the data") -> "Table":
        return cls(frame, name, (Part("", range(1, frame.height + 1)),))

    def where(self, row_index: int) -> str:
        for part in self.parts:
            if row_index < len(part.numbers):
                place = f"{part.unit} {part.numbers[row_index]}"
                return f"{part.name}, {place}" if part.name else place
            row_index -= len(part.numbers)
        raise IndexError("no such row")

    def slice(self, start: int, length: int) -> "Table":
        """Some consecutive rows, not copied; `where` still names their lines."""
        parts, offset = [], start
        for part in self.parts:
            parts.append(replace(part, numbers=part.numbers[max(offset, 0) : max(offset + length, 0)]))
            offset -= len(part.numbers)
        return replace(self, frame=self.frame.slice(start, length), parts=tuple(parts))

    def filter(self, keep: pl.Series) -> "Table":
        """Keep some rows; `where` still names their lines."""
        parts, start = [], 0
        for part in self.parts:
            numbers = part.numbers
            if isinstance(numbers, range):
                numbers = pl.int_range(numbers.start, numbers.stop, eager=True)
            parts.append(replace(part, numbers=numbers.filter(keep.slice(start, len(numbers)))))
            start += len(numbers)
        return replace(self, frame=self.frame.filter(keep), parts=tuple(parts))

    def cells(self, name: str) -> "Cells":
        # Unnamed, because Polars takes a name such as ^a$ for a pattern.
        return Cells(self.frame.get_column(name).alias(""), name, self)


@dataclass(frozen=True, eq=False)
class Cells:
    """One column of a table, able to say where a bad value is."""

    values: pl.Series
    name: str
    table: Table

    def refuse(self, bad: pl.Series, problem: str) -> None:
        """Raise for the first row where `bad` is true, if there is one. `problem` follows the value."""
        rows = bad.arg_true()
        if len(rows):
            value = self.values[rows[0]]
            shown = "an empty cell" if value is None or value == "" else quoted(value)
            others = f" {len(rows):,} rows have this problem." if len(rows) > 1 else ""
            raise InputError(
                f"{self.table.where(rows[0])}, column {quoted(self.name)}: {shown} {problem}{others}"
            )
