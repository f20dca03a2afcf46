"""Counting once what several exports of a log or a timed table share. Repeats within one file are real."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain, pairwise
from pathlib import PurePath
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresift.core.arrays import starts_of
from raresift.io.columns import Schema, fold
from raresift.io.identity import Identity
from raresift.io.schema.sources import marks_of
from raresift.io.table import FileForm, Table
from raresift.io.values.texts import as_text

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Export:
    """What one file or frame held, be it stored or skipped. Times are in microseconds."""

    name: str = ""
    sha256: str = ""
    rows: int = 0
    first: int | None = None
    last: int | None = None
    source: str = ""  # its `LogSource.mark`. Two sources share no line
    form: FileForm | None = None
    example: tuple[str, int] | None = None  # a time as it is written, and as it was read

    def __post_init__(self) -> None:
        """JSON gives these back as a dictionary and lists."""
        form: Any = self.form
        if isinstance(form, dict):
            frozen: Any = {key: tuple(v) if isinstance(v, list) else v for key, v in form.items()}
            object.__setattr__(self, "form", FileForm(**frozen))
        object.__setattr__(self, "example", self.example and tuple(self.example))

    def __add__(self, below: "Export") -> "Export":
        ends = [end for end in (self.first, self.last, below.first, below.last) if end is not None]
        first, last = min(ends, default=None), max(ends, default=None)
        shown = below if below.example and not self.example else self
        return replace(
            self, rows=self.rows + below.rows, first=first, last=last, form=shown.form, example=shown.example
        )

    def is_named_like(self, earlier: "Export") -> bool:
        """A project keeps no folder names, and a file may be added again from elsewhere."""
        return bool(self.sha256) and earlier.name in (self.name, PurePath(self.name).name)

    def overlaps(self, earlier: "Export") -> bool:
        """Two cuts of one log may share a timestamp, so only a file that has grown overlaps by that alone."""
        assert self.first is not None and self.last is not None
        assert earlier.first is not None and earlier.last is not None
        grown = self.is_named_like(earlier) and self.first == earlier.first and self.rows > earlier.rows
        return grown or (self.first < earlier.last and earlier.first < self.last)


@dataclass(frozen=True)
class StoredRange:
    """Converted rows that are read only if their times matter."""

    rows: int
    first: int | None
    last: int | None
    read: Callable[[], pl.DataFrame]


def time_span(frame: pl.DataFrame, time: str | None) -> tuple[int | None, int | None]:
    if time is None or time not in frame or frame.schema[time] != pl.Datetime:
        return None, None
    times = frame.get_column(time).dt.epoch("us")
    return cast(int | None, times.min()), cast(int | None, times.max())


def exports_of(
    table: Table, frame: pl.DataFrame, time: str | None, own_time: str | None = None
) -> list[Export]:
    """One for each file of `table`, whose converted rows `frame` holds.

    `own_time` is the table's name for `time`, if it has another.
    """
    times = frame.get_column(time).to_frame() if time and time in frame else pl.DataFrame()
    starts = starts_of([len(origin.numbers) for origin in table.origins])
    written = next(
        (name for name in table.frame.columns if time and fold(name) == fold(own_time or time)), None
    )

    def example(row: int) -> tuple[str, int] | None:
        if written is None or not times.width or table.frame.height != frame.height:
            return None
        text, read = (
            as_text(table.frame.get_column(written).slice(row, 1))[0],
            times.to_series().to_physical()[row],
        )
        return (text, read) if text and isinstance(read, int) else None

    return [
        replace(
            Export(origin.name, origin.sha256, len(origin.numbers), *time_span(times[start:end], time)),
            form=origin.form,
            example=example(int(start)) if end > start else None,
        )
        for origin, (start, end) in zip(table.origins, pairwise(starts), strict=True)
    ]


def joined_exports(above: list[Export], below: list[Export], goes_on: bool) -> list[Export]:
    """`goes_on` says that the first file below is the rest of the last above."""
    return [*above[:-1], above[-1] + below[0], *below[1:]] if goes_on and above else above + below


def can_overlap(schema: Schema) -> bool:
    return schema.log is not None or (schema.timed and schema.id is None)


def new_rows(
    schema: Schema,
    exports: Sequence[Export],
    ranges: Sequence[StoredRange],
    earlier: Sequence[Export] = (),
    stored: Sequence[StoredRange] = (),
) -> list[Mask]:
    """For each range, the rows that no earlier export brought. The ranges hold the exports, in order."""
    starts = starts_of([each.rows for each in ranges])
    keep = np.ones(starts[-1], bool)
    everything = [*stored, *ranges]
    read = lru_cache(2)(lambda number: everything[number].read())

    def before(end: int, first: int, last: int, source: str) -> Iterator[pl.DataFrame]:
        for number, stored_range in enumerate(everything):
            at = number - len(stored)
            if not _meets(stored_range, first, last) or (at >= 0 and starts[at] >= end):
                continue
            frame = read(number)
            if at >= 0:
                kept = keep[starts[at] : min(starts[at + 1], end)]
                frame = frame.head(len(kept)).filter(kept)
            if schema.log and schema.log.sources:
                marks = [each.mark for each in schema.log.sources]
                frame = frame.filter(marks_of(frame.get_column(schema.log.detector), marks) == source)
            if _within(frame, schema, [(first, last)]).any():
                yield frame

    def between(start: int, end: int) -> Iterator[pl.DataFrame]:
        for at in np.flatnonzero((starts[:-1] < end) & (starts[1:] > start)):
            yield read(len(stored) + at)[max(start - starts[at], 0) : end - starts[at]]

    seen, end = list(earlier), 0
    for export in exports:
        start, end = end, end + export.rows
        if export.first is None or export.last is None:
            continue
        met = [e for e in seen if e.source == export.source and _meets(e, export.first, export.last)]
        if any(export.is_named_like(other) and export.sha256 == other.sha256 for other in met):
            keep[start:end] = False
        elif met:
            known = partial(before, start, export.first, export.last, export.source)
            keep[start:end] = _unknown(schema, export, met, between(start, end), known)
        seen.append(export)
    return np.split(keep, starts[1:-1]) if ranges else []


def _unknown(
    schema: Schema,
    export: Export,
    met: Sequence[Export],
    frames: Iterator[pl.DataFrame],
    known: Callable[[], Iterator[pl.DataFrame]],
) -> Mask:
    """The nth copy of a row is new if the `known` rows have no nth copy."""
    # A file that covers old ground is no cut, so it also holds the files of one timestamp at its ends.
    again = any(map(export.overlaps, met))
    shared = [(e.first or 0, e.last or 0) for e in met if export.overlaps(e) or (again and e.first == e.last)]
    top = next(frames)
    if (sample := next(known(), None)) is None:
        return np.ones(export.rows, bool)
    identity = Identity.of(schema, top, sample)
    if not shared and not identity.is_proof:
        return np.ones(export.rows, bool)

    def keys(frame: pl.DataFrame) -> pl.Series:
        return identity.keys(frame, _within(frame, schema, shared))

    period = [(export.first or 0, export.last or 0)]
    copies = (
        pl.concat(keys(f.filter(_within(f, schema, period))) for f in known()).drop_nulls().value_counts()
    )
    rows = (
        pl.concat(map(keys, chain([top], frames)))
        .to_frame()
        .join(copies, "key", "left", maintain_order="left")
    )
    return (
        rows.select(pl.int_range(pl.len()).over("key") >= pl.col("count").fill_null(0)).to_series().to_numpy()
    )


def _meets(span: Export | StoredRange, first: int, last: int) -> bool:
    return span.first is not None and span.last is not None and span.first <= last and first <= span.last


def _within(frame: pl.DataFrame, schema: Schema, spans: Iterable[tuple[int, int]]) -> pl.Series:
    times = frame.get_column(schema.time or "").dt.epoch("us").to_numpy()
    inside = np.zeros(len(times), bool)
    for first, last in set(spans):
        inside |= (first <= times) & (times <= last)
    return pl.Series(inside)
