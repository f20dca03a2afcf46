"""Change features in words that an expert can read on a card."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import starmap
from typing import Any

import polars as pl

from raresift.core.arrays import Ints
from raresift.explain.reading_wording import Reading, ReadingWording, told_apart
from raresift.explain.wording import Wording, rough, roughly
from raresift.rows.encoder import TIME

DIGITS = 3
EXACT_UP_TO = 2**24  # change features have single precision
CALM = "nothing stands out"
_SUMMARIES = ("lately off what is expected", "lately changing fast", "lately unlike yesterday")


@dataclass(frozen=True)
class ChangeWording(Wording):
    readings: ReadingWording
    of_flag: bool

    def shown(self, row: Mapping[str, Any]) -> str:
        detector, size = self.detector, row[self.detector.name]
        if reading := self._reading(row):
            return self.readings.comparison(reading)
        return self._change(size, row[detector.behind] if detector.kind == "summary" else "")

    def statement(self, row: Mapping[str, Any]) -> str:
        if reading := self._reading(row):
            return self.readings.statement(reading)
        if self.detector.source:
            return f"{self.detector.source}: {self.shown(row)}"
        shown = self.shown(row)
        return f"no sensor {_SUMMARIES[self.detector.feature]}" if shown in (CALM, "missing") else shown

    def usual_for(self, row: Mapping[str, Any]) -> str:
        if self.detector.kind != "against its usual":
            return self.usual
        if not (reading := self._reading(row)):
            return ""
        if self.of_flag:
            return "on" if reading.expected > 0.5 else "off"
        return told_apart(reading.value, reading.expected)[1]

    def statements(self, frame: pl.DataFrame, rows: Ints, brief: bool = False) -> pl.Series:
        """Few digits are shown, so a loop over the distinct phrases is short however many rows there are."""
        detector = self.detector
        if self._of_reading:
            own = frame.select(detector.name, *self._of_reading)[rows].iter_rows(named=True)
            return pl.Series(map(self.statement, own), dtype=pl.String)
        keys = pl.DataFrame({"size": roughly(frame[detector.name].gather(rows).cast(pl.Float64), DIGITS)})
        if detector.kind == "summary":
            keys = keys.with_columns(behind=frame.get_column(detector.behind).gather(rows))
        distinct = keys.unique()
        named = distinct.with_columns(
            phrase=pl.Series(starmap(self._change, distinct.iter_rows()), dtype=pl.String)
        )
        said = keys.join(named, on=keys.columns, nulls_equal=True, maintain_order="left")["phrase"]
        return said if detector.kind == "summary" else f"{detector.source}: " + said

    @property
    def _of_reading(self) -> list[str]:
        """The columns that hold a `Reading`, if this feature compares one with what was expected."""
        detector = self.detector
        if detector.kind != "against its usual" or not (detector.source and detector.usual):
            return []
        return [detector.source, detector.usual, detector.basis, TIME]

    def _reading(self, row: Mapping[str, Any]) -> Reading | None:
        if not (names := self._of_reading) or row[self.detector.name] is None:
            return None
        return Reading(names[0], *(row[name] for name in names))

    def _change(self, size: float | None, behind: str = "") -> str:
        kind = self.detector.kind
        if size is None:
            return "missing"
        if kind == "flag":
            return "changed since the last row" if size else "as in the last row"
        if kind == "summary":
            if not behind or size <= self.scale.typical[self.scale.usual]:
                return CALM
            return f"{behind} {_SUMMARIES[self.detector.feature]}"
        if kind == "against its usual":
            return f"{'above' if size > 0 else 'below' if size else 'at'} its usual"
        if not size:
            return f"no change {kind}"
        if self.of_flag:
            return f"turned {'on' if size > 0 else 'off'} {kind}"
        amount = rough(abs(size), DIGITS) if abs(size) < EXACT_UP_TO else f"about {abs(size):.{DIGITS}g}"
        unit = self.readings.unit(self.detector.source or "")
        return f"{'up' if size > 0 else 'down'} {amount}{unit} {kind}"
