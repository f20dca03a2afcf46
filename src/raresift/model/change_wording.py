"""Change features in words that an expert can read on a card."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from raresift.core.arrays import Ints
from raresift.model.encoder import SUMMARIES
from raresift.model.wording import Wording, rough

DIGITS = 3
_SUMMARIES = dict(
    zip(
        SUMMARIES,
        (
            "values have been away from {} usual",
            "values have been jumping about",
            "values differ from yesterday's",
        ),
        strict=True,
    )
)


@dataclass(frozen=True)
class ChangeWording(Wording):
    owner: str  # "this host's"

    def shown(self, row: Mapping[str, Any]) -> str:
        return self._change(row[self.detector.name], self._ratio(row))

    def statement(self, row: Mapping[str, Any]) -> str:
        return f"{self.detector.source or self.detector.name}: {self.shown(row)}"

    def usual_for(self, row: Mapping[str, Any]) -> str:
        if self.detector.kind == "against its usual":
            return rough(row[self.detector.usual], DIGITS) if self.detector.usual else ""
        return self.usual

    def statements(self, frame: pl.DataFrame, rows: Ints, brief: bool = False) -> pl.Series:
        """Few digits are shown, so a loop over the distinct phrases is short however many rows there are."""
        detector = self.detector
        size = frame.get_column(detector.name).gather(rows).cast(pl.Float64)
        ratio = pl.repeat(None, len(rows), dtype=pl.Float64, eager=True)
        if detector.kind == "against its usual" and detector.usual and detector.source:
            value, usual = (frame.get_column(name).gather(rows) for name in (detector.source, detector.usual))
            ratio = (value / usual).zip_with((usual > 0) & (value >= 0), ratio)
        keys = pl.DataFrame({"size": size.round_sig_figs(DIGITS), "ratio": ratio.round_sig_figs(2)})
        distinct = keys.unique()
        phrases = [
            f"{detector.source or detector.name}: {self._change(*key)}" for key in distinct.iter_rows()
        ]
        named = distinct.with_columns(phrase=pl.Series(phrases, dtype=pl.String))
        return keys.join(named, on=keys.columns, nulls_equal=True, maintain_order="left")["phrase"]

    def _ratio(self, row: Mapping[str, Any]) -> float | None:
        source, usual = self.detector.source, self.detector.usual
        if self.detector.kind != "against its usual" or not source or not usual or row[source] is None:
            return None
        return float(rough(row[source] / row[usual], 2)) if row[usual] > 0 and row[source] >= 0 else None

    def _change(self, size: float | None, ratio: float | None) -> str:
        kind = self.detector.kind
        if size is None:
            return "missing"
        if kind == "flag":
            return "changed since the last row" if size else "as in the last row"
        if kind == "summary":
            what = _SUMMARIES[next(name for name in SUMMARIES if self.detector.name.startswith(name))]
            usual = size <= self.scale.typical[self.scale.usual]
            return (
                f"none (score {rough(size, 2)})"
                if usual
                else f"{what.format(self.owner)}, score {rough(size, 2)}"
            )
        if kind != "against its usual":
            return (
                f"{'up' if size > 0 else 'down'} {rough(abs(size), DIGITS)} {kind}"
                if size
                else f"no change {kind}"
            )
        if ratio == 0:
            return f"0, under {self.owner} usual"
        if ratio is not None and not 0.5 < ratio < 2:
            return f"{rough(ratio)} times {self.owner} usual"
        if not size:
            return f"at {self.owner} usual"
        return (
            f"{rough(abs(size), 2)} standard deviations {'above' if size > 0 else 'below'} {self.owner} usual"
        )
