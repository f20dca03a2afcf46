"""The text columns of a pandas or Polars frame, as the codes of categories."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from raresift.core.constants import MOST_STATES
from raresift.errors import InputError
from raresift.io.values.texts import to_categories
from raresift.rows.detectors import Detector

DISTINCT_SHARE_OF_FREE_TEXT = 0.5


@dataclass(frozen=True)
class Categories:
    by_place: dict[int, Detector]
    free_text: list[int]  # the places of ids and the like, whose values hardly repeat

    @classmethod
    def of(cls, X: Any) -> Self:
        """Text that is all numbers stays numbers, as it does for any estimator."""
        by_place, free_text = {}, []
        for place, (name, dtype) in enumerate(zip(X.columns, X.dtypes, strict=True) if _is_frame(X) else ()):
            if dtype.is_temporal() if isinstance(X, pl.DataFrame) else dtype.kind in "mM":
                raise InputError(
                    f"The column {name!r} holds times, which an estimator cannot read. Drop it, or follow "
                    "the rows in time with Project.create(..., time=...)."
                )
            if _is_number(dtype):
                continue
            texts = _texts(X, place).drop_nulls()
            if not texts.replace(["true", "false"], ["1", "0"]).cast(pl.Float64, strict=False).has_nulls():
                continue
            rows = Counter(dict(texts.alias("value").value_counts().iter_rows()))
            names = sorted(sorted(rows), key=rows.__getitem__, reverse=True)
            by_place[place] = Detector(str(name), "category", tuple(names))
            if len(names) > max(MOST_STATES, DISTINCT_SHARE_OF_FREE_TEXT * len(texts)):
                free_text.append(place)
        return cls(by_place, free_text)

    def coded(self, X: Any) -> Any:
        """X itself if no column is text, and else a frame of numbers of the same kind."""
        if not self.by_place:
            return X
        if not _is_frame(X):
            raise InputError("The estimator was fitted on a frame with text columns, so X must be a frame.")
        codes = {
            place: detector.values(_texts(X, place))
            for place, detector in self.by_place.items()
            if place < X.shape[1]  # scikit-learn names the missing columns
        }
        if isinstance(X, pl.DataFrame):
            return X.with_columns(pl.Series(X.columns[place], column) for place, column in codes.items())
        X = X.copy(deep=False)
        for place, column in codes.items():
            X.isetitem(place, column)
        return X

    def texts(self, X: Any) -> dict[int, pl.Series]:
        return {place: _texts(X, place) for place in self.by_place}


def _is_frame(X: Any) -> bool:
    return isinstance(X, pl.DataFrame) or (hasattr(X, "iloc") and X.ndim == 2)


def _is_number(dtype: Any) -> bool:
    if isinstance(dtype, pl.DataType):
        return dtype.is_numeric() or dtype == pl.Boolean
    return dtype.kind in "biufc"


def _texts(X: Any, place: int) -> pl.Series:
    if isinstance(X, pl.DataFrame):
        return to_categories(X.to_series(place))
    codes, distinct = X.iloc[:, place].factorize()  # a gap is -1, and so takes the None at the end
    names = to_categories(pl.Series([*map(str, distinct), None], dtype=pl.String))
    return names.gather(np.asarray(codes))
