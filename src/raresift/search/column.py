"""One column, held so that it is quick to search, filter and sort."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints, Mask
from raresift.core.time.series import DAY
from raresift.errors import InputError
from raresift.io.values.texts import as_text
from raresift.messages import quoted, some
from raresift.search.terms import Span, Term

Test = Literal["is", "contains", "from", "to", "is filled"]
SAMPLE = 2_000
EXACT = 2.0**53  # up to here a float holds every whole number
FLAGS = {"on": 1, "true": 1, "yes": 1, "off": 0, "false": 0, "no": 0}
# A number is shown to 15 digits, and must be found by them.
SHOWN_PRECISION = 1e-14


@dataclass(frozen=True, eq=False)
class Column:
    """Text that repeats is held once, so that a test reads each value once. Tests give a mask of `values`."""

    values: pl.Series
    codes: Ints | None = None  # each cell's place among the values; with none, the values are the cells
    rows: Ints | None = None  # each cell's row, where a row may have any number of them
    counts: Ints | None = None  # how often each of those cells occurs
    is_ordered: bool = False  # the values are levels, from the lowest up
    lasts: int = 0  # in microseconds, where each time is the start of a window

    @classmethod
    def of(cls, cells: pl.Series, rows: Ints | None = None, levels: Sequence[str] = ()) -> Self:
        cells = cells.alias("")
        if cells.dtype.is_decimal():
            cells = cells.cast(pl.Float64)
        if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
            cells = cells.dt.convert_time_zone("UTC")
        if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Datetime, pl.Date):
            return cls(_compact(cells), rows=rows)
        texts = as_text(cells)
        sample = texts.gather_every(len(texts) // SAMPLE + 1)
        if not levels and len(texts) > SAMPLE and sample.n_unique() > 0.99 * len(sample):
            return cls(texts, rows=rows)
        distinct = pl.Series(levels) if levels else texts.drop_nulls().unique()
        codes = texts.cast(pl.Enum(distinct), strict=False).to_physical().cast(pl.UInt32)
        packed = codes.fill_null(len(distinct)).to_numpy().astype(np.min_scalar_type(len(distinct)))
        return cls(distinct.extend_constant(None, 1), packed, rows, is_ordered=bool(levels))

    @property
    def size(self) -> int:
        """In bytes. Polars leaves out the 16 that each text takes besides its letters."""
        texts = 16 * len(self.values) * (self.values.dtype == pl.String)
        arrays = sum(array.nbytes for array in (self.codes, self.counts) if array is not None)
        return int(self.values.estimated_size()) + texts + arrays

    def by_cell(self, of_values: Mask) -> Mask:
        return of_values if self.codes is None else of_values.take(self.codes)

    def mark(self, of_values: Mask, rows: Mask) -> None:
        """Set the `rows` that have one of these values."""
        if self.rows is None:
            rows |= of_values.any() and self.by_cell(of_values)
        elif of_values.any():
            rows[self.rows[self.by_cell(of_values)]] = True

    def cells(self, places: Ints) -> pl.Series:
        return self.values.gather(places if self.codes is None else self.codes[places])

    def finds(self, term: Term) -> Mask:
        if self.values.dtype.is_temporal():
            instants = self._instants % DAY if term.clock else self._instants
            return _within(instants, self._reaching(term.clock or term.moments))
        if self.values.dtype.is_integer() and term.is_open and term.text.isdecimal():
            return _mask(self.values.cast(pl.String).str.starts_with(term.text))
        if self.values.dtype.is_integer() and term.text.isdecimal():
            return self._equals(term.text)
        if self.values.dtype != pl.String:
            return _within(self.values, term.numbers if self.values.dtype.is_numeric() else None)
        hits = _mask(self.values.str.contains(term.literal))  # far quicker than the whole pattern
        if len(near := np.flatnonzero(hits)):
            hits[near] = _mask(self.values.gather(near).str.contains(term.pattern))
        return hits

    def _reaching(self, span: Span | None) -> Span | None:
        """The starts of the windows that overlap a span of time."""
        return span and (span[0] - max(self.lasts - 1, 0), span[1])

    def fires(self) -> Mask:
        return _mask(self.values.cast(pl.Float64) != 0)

    def passes(self, test: Test, text: str, name: str) -> Mask:
        values, term = self.values, Term(text.strip())
        if test == "is filled":
            return _mask(
                values.str.strip_chars() != "" if values.dtype == pl.String else values.is_not_null()
            )
        if test == "contains":
            return _mask(as_text(values).str.contains(term.literal))
        if test == "is" and (values.dtype == pl.String or (values.dtype.is_integer() and text.isdecimal())):
            return self._equals(term.text)
        measured, (low, high) = self._compared(term, name)
        return _within(measured, (-np.inf if test == "to" else low, np.inf if test == "from" else high))

    def _equals(self, text: str) -> Mask:
        """Whole numbers may be too long for a float."""
        if self.values.dtype != pl.String:
            wanted = pl.Series([text]).cast(self.values.dtype, strict=False)
            return _mask(self.values == wanted)
        return _mask(self.values.str.contains(rf"^\s*(?i:{pl.escape_regex(text)})\s*$"))

    def _compared(self, term: Term, name: str) -> tuple[pl.Series, Span]:
        """The values and the term on one scale."""
        if self.values.dtype.is_temporal():
            if span := self._reaching(term.moments or term.clock):
                return self._instants % DAY if term.clock else self._instants, span
            wanted = "times. Give one such as 2026-03-02 12:15, a day, or a time of day"
        elif self.is_ordered:
            if len(level := np.flatnonzero(self._equals(term.text))):
                return pl.Series(self.keys, nan_to_null=True), (level[0], level[0])
            wanted = f"levels. Give one of {some(self.values.drop_nulls(), 12)}"
        elif self.values.dtype != pl.String or (term.number is not None and self._numbers.count()):
            share = Term(term.text[:-1]).number if term.text.endswith("%") else None
            number = FLAGS.get(term.text.lower(), term.number if share is None else share / 100)
            if number is not None:
                slack = SHOWN_PRECISION * abs(number)
                return self._numbers, (number - slack, number + slack)
            wanted = "numbers. Give one such as 1200 or 0.5"
        else:
            texts, text = self.values.str.to_lowercase(), term.text.lower()
            return (texts > text).cast(pl.Int8) - (texts < text).cast(pl.Int8), (0, 0)
        raise InputError(f"{quoted(name)} holds {wanted}, not {quoted(term.text)}.")

    @property
    def _instants(self) -> pl.Series:
        return self.values.dt.epoch("us")

    @cached_property
    def _numbers(self) -> pl.Series:
        if self.values.dtype == pl.String:
            return self.values.str.strip_chars().cast(pl.Float64, strict=False).fill_nan(None)
        return self.values.cast(pl.UInt8) if self.values.dtype == pl.Boolean else self.values

    @property
    def keys(self) -> Floats:
        """By value, numbers that sort as a reader expects. NaN is empty."""
        if self.values.dtype == pl.String:
            return self._ranks
        return np.asarray(self.values.to_physical().cast(pl.Float64).to_numpy())

    @cached_property
    def _ranks(self) -> Floats:
        texts = self.values
        ranks = np.arange(len(texts), dtype=float) if self.is_ordered else _natural(texts, self._numbers)
        return np.where(_mask(texts.fill_null("") == ""), np.nan, ranks)


def _natural(texts: pl.Series, numbers: pl.Series) -> Floats:
    """Numbers come first, by size. In other text, a number at the end counts by its size too.

    >>> texts = pl.Series(["web-10", "10", "Web-9", "db", "9.5"])
    >>> texts[np.argsort(_natural(texts, texts.cast(float, strict=False)))].to_list()
    ['9.5', '10', 'db', 'Web-9', 'web-10']
    """
    is_number = _mask(numbers.is_not_null())
    if is_number.sum() == texts.count() and _mask(numbers.abs() < EXACT).sum() == texts.count():
        return np.asarray(numbers.to_numpy())
    stems = texts.fill_null("").str.strip_chars_end("0123456789")
    ends = texts.fill_null("").str.strip_prefix(stems).cast(pl.UInt64, strict=False).fill_null(0).to_numpy()
    by_stem = Column.of(stems)
    places = by_stem.values.str.to_lowercase().rank("dense").fill_null(0).to_numpy().astype(float)
    places = places if by_stem.codes is None else places.take(by_stem.codes)
    room = float(ends.max(initial=0)) + 1
    if not is_number.any() and room * (places.max(initial=0) + 1) < EXACT:
        return np.asarray(places * room + ends)  # the usual ids need no sorting
    order = np.lexsort((ends, places, numbers.fill_null(np.inf).to_numpy()))
    return np.argsort(order).astype(float)


def _compact(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
        whole = cells.cast(pl.Int32, strict=False)
        cells = whole if whole.cast(cells.dtype).equals(cells) else cells
    return (cells.shrink_dtype() if cells.dtype.is_integer() and cells.count() else cells).rechunk()


def _mask(tested: pl.Series) -> Mask:
    return np.asarray(tested.fill_null(False).to_numpy(writable=True))


def _within(numbers: pl.Series, span: Span | None) -> Mask:
    if span is None:
        return np.zeros(len(numbers), bool)
    return _mask(numbers.cast(pl.Float64).is_between(float(span[0]), float(span[1])))
