"""A detector's values and states, in the user's own units."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from raresift.core.arrays import Ints
from raresift.core.states import BELOW_ZERO, MISSING, Scale
from raresift.rows.detectors import Detector

DIGITS = 6
FEW_ROWS = 20


def figure(value: float) -> str:
    """
    >>> figure(940.0), figure(0.1 + 0.2), figure(12345678.9)
    ('940', '0.3', '12345679')
    """
    return f"{value:.0f}" if 10**DIGITS <= abs(value) < 1e15 else f"{value:.{DIGITS}g}"


def figures(values: pl.Series) -> pl.Series:
    """`figure`, for a whole column."""
    large = values.abs() >= 10**DIGITS
    rounded = values.round(0).zip_with(large.fill_null(False), values.round_sig_figs(DIGITS))
    return rounded.cast(pl.String).str.strip_suffix(".0")


def share_of_rows(rows: float, total: float) -> str:
    """
    >>> share_of_rows(3, 11006), share_of_rows(22, 11006), share_of_rows(11005, 11006)
    ('3 of 11,006 rows', '0.2% of rows', 'over 99% of rows')
    """
    if rows < FEW_ROWS:
        return f"{rows:,.0f} of {total:,.0f} rows"
    percent = 100 * rows / total
    if 99 < percent < 100:
        return "over 99% of rows"
    return f"{np.format_float_positional(percent, 2, fractional=False, trim='-')}% of rows"


@dataclass(frozen=True)
class Wording:
    detector: Detector
    scale: Scale
    unit: str = field(default="", kw_only=True)  # after a number, as of a counter's rate

    def value(self, value: float | str | None) -> str:
        if value is None:
            return "missing"
        if isinstance(value, str):
            return value
        if self.detector.kind == "flag" and value in (0, 1):
            return "on" if value else "off"
        return figure(value) + self.unit

    def shown(self, row: Mapping[str, Any]) -> str:
        return self.value(row[self.detector.name])

    def statement(self, row: Mapping[str, Any]) -> str:
        return f"{self.detector.name} is {self.shown(row)}"

    def statements(self, frame: pl.DataFrame, rows: Ints, brief: bool = False) -> pl.Series:
        """`statement`, for many rows. In brief, a flag that is on is just its name."""
        name, values = self.detector.name, frame.get_column(self.detector.name).gather(rows)
        start = f"{name} " if brief else f"{name} is "
        if self.detector.kind == "flag":
            said = pl.Series([f"{start}off", name if brief else f"{start}on"]).gather(
                (values > 0).cast(pl.UInt8)
            )
            return said.zip_with(((values == 0) | (values == 1)).fill_null(True), start + figures(values))
        return start + (values if self.detector.is_text else figures(values) + self.unit)

    def usual_for(self, row: Mapping[str, Any]) -> str:
        return self.usual

    def typical(self, state: int) -> str:
        """A value that stands for the state."""
        value = float(self.scale.typical[state])
        if self.detector.is_text:
            return self.detector.names[min(int(value), len(self.detector.names) - 1)]
        return self.value(value)

    @cached_property
    def usual(self) -> str:
        """The commonest category, or the range that holds the middle half of the rows."""
        scale = self.scale
        if not scale.rows.any():
            return "missing"
        if self.detector.is_text or self.detector.kind == "flag":
            return self.typical(scale.usual)
        low, high = self._middle_half
        return (figure(low) if low == high else f"{rough(low)} to {rough(high)}") + self.unit

    @property
    def _middle_half(self) -> tuple[float, float]:
        rows = self.scale.rows
        low, high = self.scale.typical[np.searchsorted(np.cumsum(rows), rows.sum() * np.array([0.25, 0.75]))]
        return low, high

    def is_usual(self, value: float | str | None) -> bool:
        """Whether it lies within what `usual` shows."""
        if value is None or not self.scale.rows.any():
            return value is None and not self.scale.rows.any()
        if isinstance(value, str) or self.detector.kind == "flag":
            return self.value(value) == self.typical(self.scale.usual)
        low, high = self._middle_half
        if low == high:
            return figure(value) == figure(low)
        return float(rough(low)) <= value <= float(rough(high))

    def rarity(self, state: int) -> str:
        """How many rows are in this state, or further out: "above 610, as in 0.2% of rows"."""
        scale, total = self.scale, self.scale.rows.sum()
        if state == MISSING:
            return "never seen before"
        rows = self.rows_as_far_out(state)
        often = f"as in {share_of_rows(rows, total)}" if rows else "never seen before"
        if scale.categorical and state == scale.size - 1 < len(self.detector.names) - 1:
            return f"one of the rare values, {often}"
        if self.detector.kind not in ("count", "measure", "counter", "level") or state == scale.usual:
            return often
        return f"{self._above(state - 1) if state > scale.usual else self._below(state)}, {often}"

    def rows_as_far_out(self, state: int) -> float:
        scale = self.scale
        if state == MISSING:
            return 0
        if scale.categorical or state == scale.usual:
            return float(scale.rows[state])
        return float((scale.rows[state:] if state > scale.usual else scale.rows[: state + 1]).sum())

    def firing(self, state: int) -> list[str]:
        """`rarity`, after how often a usually silent alarm fires at all. The narrowest is last."""
        scale = self.scale
        silent = self.detector.kind in ("flag", "count") and scale.low == 0 and scale.usual == 0
        if not silent or state < 1:
            return [self.rarity(state)]
        return [self.fires()] if state == 1 else [self.fires(), self.rarity(state)]

    def fires(self) -> str:
        """In how many rows a flag or count is not 0."""
        if not self.scale.high:
            return "never seen before"
        return f"fires in {self.rows_fired:,.0f} of {self.scale.rows.sum():,.0f} rows"

    @property
    def rows_fired(self) -> float:
        rows = self.scale.rows
        zeros = rows[0] if self.scale.low == 0 and len(rows) > 1 else 0
        return float(rows.sum() - zeros) if self.scale.high else 0

    def _above(self, cut: int) -> str:
        value = float(self.scale.cuts[cut])
        if self.detector.kind == "level":
            return f"{self.detector.names[math.floor(value) + 1]} or higher"
        return (
            f"{math.floor(value) + 1} or more"
            if self.detector.kind == "count"
            else f"above {_exact(value)}{self.unit}"
        )

    def _below(self, cut: int) -> str:
        value = float(self.scale.cuts[cut])
        if value == BELOW_ZERO:
            return "below 0"
        if self.detector.kind == "level":
            return f"{self.detector.names[math.floor(value)]} or lower"
        if self.detector.kind == "count" or value == 0:
            return f"{math.floor(value)}{self.unit} or less"
        return f"below {_exact(value)}{self.unit}"


def _exact(cut: float) -> str:
    return f"{cut:.12g}"


def rough(value: float, digits: int = 4) -> str:
    """Only decimals are dropped.

    >>> rough(4796, 3), rough(0.123456, 3)
    ('4796', '0.123')
    """
    return figure(round(value) if 10**digits <= abs(value) < 1e15 else float(f"{value:.{digits}g}"))


def roughly(values: pl.Series, digits: int) -> pl.Series:
    """The numbers that `rough` would show."""
    return values.round(0).zip_with(values.abs() >= 10**digits, values.round_sig_figs(digits))
