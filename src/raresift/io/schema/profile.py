"""What a column's values show, in a small form that adds up over the parts of a table."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresift.io.names import has_time_word, names_a_code
from raresift.io.table import Cells
from raresift.io.values.numerals import (
    FLAG_WORDS,
    MOST_WORDS,
    ParsedNumbers,
    is_status,
    not_a_number,
    plain_marks,
    spelled,
    suffixes,
)
from raresift.io.values.texts import as_text, categories_of
from raresift.io.values.written_times import looks_like_times

# After this many numbers in a row, a word is a slip however many follow. Earlier parts can then be converted.
PROOF_OF_NUMBERS = 1_000

_KEPT_HASHES = 16_384  # more than limits.CATEGORIES
_SAMPLE_ROWS = 2_000
_IPV4 = r"^\s*\d{1,3}(\.\d{1,3}){3}\s*$"  # 192.168.100.200 could pass for a number in the billions.


@dataclass(frozen=True, eq=False)
class Distinct:
    """Counts of the values with the lowest hashes: of all values if they are few, else of a fair sample."""

    hashes: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    counts: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    rows: int = 0
    repeats: bool = False

    @classmethod
    def of(cls, values: pl.Series) -> "Distinct":
        counted = values.hash().alias("hash").value_counts()
        lowest = counted.bottom_k(_KEPT_HASHES, by="hash").sort("hash")
        hashes, counts = lowest["hash"].to_numpy(), lowest["count"].to_numpy().astype(np.int64)
        return cls(hashes, counts, len(values), counted.height < len(values))

    def __add__(self, other: "Distinct") -> "Distinct":
        if not (self.rows and other.rows):
            return self if self.rows else other
        hashes, places = np.unique(np.concatenate([self.hashes, other.hashes]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([self.counts, other.counts])).astype(np.int64)
        repeats = self.repeats or other.repeats or len(hashes) < len(places)
        return Distinct(hashes[:_KEPT_HASHES], counts[:_KEPT_HASHES], self.rows + other.rows, repeats)

    def __len__(self) -> int:
        return len(self.hashes)

    @property
    def how_many(self) -> str:
        return f"{len(self):,}" if len(self) < _KEPT_HASHES else f"over {_KEPT_HASHES - 1:,}"


_NO_VALUES = Distinct()


@dataclass
class Profile:
    types: frozenset[str] = frozenset()  # of time, nested, text and number
    written: int = 0  # cells that hold anything
    gaps: int = 0  # cells that would be counted as missing numbers
    numbers: int = 0
    words: int = 0  # neither a number nor a way to write that it is missing
    lead: int = 0  # numbers before the first word, yes or no
    flag_words: bool = False
    digits: bool = False
    addresses: int = 0
    odd: dict[str, tuple[int, str]] = field(default_factory=dict)  # the first words: count, first place
    suffixes: frozenset[str] = frozenset()  # of the words, see `numerals.suffixes`
    # Of the numbers:
    low: float = math.inf
    high: float = -math.inf
    low_but_zero: float = math.inf
    whole: bool = True
    only_digits: bool = True
    ends: tuple[float, ...] = ()  # the first and the last
    rises: int = 0
    falls: int = 0
    repeats: bool = False
    serials: Distinct = _NO_VALUES
    lengths: frozenset[int] = frozenset()  # 0 where that cannot matter
    padded: bool = False
    infinite: bool = False
    codes: Distinct = _NO_VALUES  # only if the column is named like a code
    units: dict[str, str] = field(default_factory=dict)  # each with its first cell
    marks: dict[str, str] = field(default_factory=dict)  # each decimal mark, and a cell that proves it
    # Of the texts:
    texts: Distinct = _NO_VALUES
    ids: Distinct = _NO_VALUES  # only of a column named id
    timelike: float = 0
    spaces: int = 0
    day_first: int = 0
    month_first: int = 0
    first_word: str = ""  # with its place
    # The first reason why the column cannot have a role:
    not_numbers: str = ""
    not_times: str = ""
    not_ids: str = ""

    @property
    def proven_numbers(self) -> bool:
        return self.lead >= PROOF_OF_NUMBERS

    @property
    def could_be_codes(self) -> bool:
        """Digits of one length are postcodes or the like, if some have a leading zero."""
        return self.whole and len(self.lengths) == 1 and min(self.lengths) >= 3

    def mark_repeated(self) -> None:
        self.repeats, self.not_ids = True, "repeated"

    def __add__(self, later: "Profile") -> "Profile":
        pairs = zip(vars(self).items(), vars(later).values(), strict=True)
        both = Profile(*[_ADD.get(key, operator.add)(mine, theirs) for (key, mine), theirs in pairs])
        if self.lead < self.numbers + self.words:
            both.lead = self.lead
        if self.ends and later.ends:
            both.rises += later.ends[0] > self.ends[-1]
            both.falls += later.ends[0] < self.ends[-1]
            both.ends = self.ends[0], later.ends[-1]
        if both.repeats or both.serials.repeats:
            both.repeats, both.serials = True, _NO_VALUES
        return both


def _add_words(first: dict[str, tuple[int, str]], later: dict[str, tuple[int, str]]) -> Any:
    both = dict(first)
    for word, (count, place) in later.items():
        if word in both or len(both) <= MOST_WORDS:
            before, place = both.get(word, (0, place))
            both[word] = before + count, place
    return both


_ADD: dict[str, Callable[[Any, Any], Any]] = {
    **dict.fromkeys(
        ("types", "flag_words", "digits", "repeats", "lengths", "padded", "infinite"), operator.or_
    ),
    **dict.fromkeys(("whole", "only_digits"), operator.and_),
    **dict.fromkeys(("low", "low_but_zero"), min),
    **dict.fromkeys(
        ("first_word", "not_numbers", "not_times", "not_ids"), lambda first, later: first or later
    ),
    "high": max,
    **dict.fromkeys(("marks", "units"), lambda first, later: {**first, **later, **first}),
    "odd": _add_words,
    "suffixes": lambda first, later: frozenset(sorted(first | later)[:2]),
}


def examine(cells: Cells, plain: pl.Series | None, earlier: Profile, role: str | None) -> Profile:
    """`plain` holds the values as Float64 if they could be cast with no loss. `earlier` only spares work.

    `role` is the one that the user gave the column.
    """
    values, dtype = cells.values, cells.values.dtype
    seen = Profile(written=values.count())
    if dtype.is_temporal() and dtype != pl.Duration:
        seen.types, seen.timelike, seen.words = frozenset(["time"]), seen.written, seen.written
    elif dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        seen.types, seen.words = frozenset(["nested"]), seen.written
    else:
        seen.types = frozenset(["text" if plain is None or dtype == pl.String else "number"])
        numbers = _read_words(seen, cells, earlier) if plain is None else plain
        _read_numbers(seen, cells, numbers)
        seen.flag_words |= dtype == pl.Boolean
        if plain is not None:
            seen.lead, seen.digits = seen.numbers, seen.numbers > 0
            if dtype == pl.String and not seen.whole and "." not in earlier.marks:
                seen.marks = {mark: cells.name_one(proof) for mark, proof in plain_marks(values).items()}
        seen.gaps = (len(values) if dtype == pl.String else seen.written) - seen.numbers - seen.words
    clean = earlier.lead == earlier.numbers + earlier.words
    proven = earlier.lead + clean * seen.lead >= PROOF_OF_NUMBERS
    if role == "category" or (
        "text" in seen.types and (not proven or (seen.could_be_codes and role != "time"))
    ):
        texts = (values if role == "time" else categories_of(cells)).drop_nulls()
        seen.texts = _NO_VALUES if role == "time" else Distinct.of(texts)
        if seen.words:
            sample = _sample(texts)
            seen.timelike = int(looks_like_times(as_text(sample)).sum()) * len(texts) / max(len(sample), 1)
            seen.spaces = int(as_text(texts).str.count_matches(" ", literal=True).sum())
    return seen


def _sample(values: pl.Series) -> pl.Series:
    return values if len(values) <= _SAMPLE_ROWS else values.sample(_SAMPLE_ROWS, seed=0)


def _read_words(seen: Profile, cells: Cells, earlier: Profile) -> pl.Series:
    text = as_text(cells.values)
    # Spare a long column of plain text the full reading, unless it may be a sensor in a long outage.
    had_numbers = earlier.numbers > earlier.words / 4
    if len(text) > _SAMPLE_ROWS and not (had_numbers or (is_status(text[0] or "") and _has_few_words(text))):
        both = ParsedNumbers.of(pl.concat([text.head(_SAMPLE_ROWS), _sample(text)])).words
        if min((top := both.head(_SAMPLE_ROWS)).sum(), both.tail(_SAMPLE_ROWS).sum()) > 0.9 * _SAMPLE_ROWS:
            seen.words, seen.not_numbers = text.count(), cells.complaint(top, not_a_number(cells.name))
            seen.first_word = cells.name_one(top)
            seen.digits = bool(_sample(text).str.contains(r"\d").any())
            seen.odd = dict.fromkeys(map(str, range(MOST_WORDS + 1)), (0, ""))  # too many
            seen.suffixes = suffixes(text.drop_nulls())
            return pl.Series(dtype=pl.Float64)
    read = spelled(cells)
    numbers, words = read.either, read.words
    addresses = text.str.contains(_IPV4).fill_null(False)
    digits = text.str.contains(r"\d").fill_null(False)
    flag_words = text.filter(~digits).str.strip_chars().str.to_lowercase().is_in(list(FLAG_WORDS))
    seen.words, seen.addresses = int(words.sum()), int(addresses.sum())
    seen.digits, seen.flag_words = digits.any(), flag_words.any()
    odd = (words | addresses | (numbers.is_not_null() & ~digits)).arg_true()
    seen.lead = numbers.head(odd[0] if len(odd) else len(text)).count()
    seen.not_numbers = cells.complaint(words, not_a_number(cells.name))
    seen.first_word = cells.name_one(words) if seen.words else ""
    seen.marks = {mark: cells.name_one(proof) for mark, proof in read.proofs.items()}
    units = read.units.set(numbers.is_null(), None)
    seen.units = {
        unit: cells.name_one(units == unit) for unit in units.drop_nulls().unique(maintain_order=True)
    }
    if seen.words:
        found = pl.DataFrame({"word": text.str.strip_chars()}).with_row_index().filter(words)
        firsts = (
            found.group_by("word", maintain_order=True).agg(pl.len(), pl.first("index")).head(MOST_WORDS + 1)
        )
        seen.odd = {word: (count, cells.table.where(row)) for word, count, row in firsts.rows()}
        seen.suffixes = suffixes(found["word"])
    return numbers


def _has_few_words(text: pl.Series) -> bool:
    sample = _sample(text).drop_nulls().unique()
    return all(map(is_status, sample.filter(~sample.str.contains(r"\d"))))


def _read_numbers(seen: Profile, cells: Cells, column: pl.Series) -> None:
    numbers = column.drop_nulls().to_numpy()
    if len(numbers) and math.isnan(numbers.min()):
        numbers = numbers[~np.isnan(numbers)]
    if not len(numbers):
        return
    seen.numbers, seen.ends = len(numbers), (float(numbers[0]), float(numbers[-1]))
    seen.low, seen.high = float(numbers.min()) + 0.0, float(numbers.max())
    if math.isinf(seen.low) or math.isinf(seen.high):
        finite, seen.infinite = numbers[np.isfinite(numbers)], True
        seen.low, seen.high = float(finite.min(initial=math.inf)) + 0.0, float(finite.max(initial=-math.inf))
    seen.whole = not seen.infinite and numbers[0].is_integer() and bool((numbers == np.floor(numbers)).all())
    if seen.whole and seen.high - seen.low >= len(numbers) - 1 and not (numbers[1:] == numbers[:-1]).any():
        seen.serials = Distinct.of(pl.Series(numbers))
    if seen.whole and names_a_code(cells.name):
        seen.codes = seen.serials or Distinct.of(pl.Series(numbers))
    seen.repeats = not seen.serials or seen.serials.repeats
    if not seen.repeats or has_time_word(cells.name):
        seen.rises = int((numbers[1:] > numbers[:-1]).sum())
        seen.falls = int((numbers[1:] < numbers[:-1]).sum())
        seen.low_but_zero = float(numbers.min(where=numbers != 0, initial=math.inf))
    values, seen.lengths = cells.values, frozenset([0])
    long = seen.whole and values.dtype == pl.String and len(values[0] or "...") >= 3
    if long and not values.str.contains_any([".", ","]).any():
        lengths = values.str.len_bytes()
        seen.lengths = frozenset(cast(int, end) for end in (lengths.min(), lengths.max()))
        seen.padded = seen.could_be_codes and bool(
            values.filter(values.str.starts_with("0")).str.contains(r"^0\d{2,}$").any()
        )
    if seen.low >= 1e15:
        seen.only_digits = not values.dtype.is_float() and as_text(values).str.contains(r"^\d+$").all()
