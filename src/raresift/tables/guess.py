"""What a column's values say about its role."""

import re

import polars as pl

from raresift.tables.numerals import FLAG_WORDS, MISSING_WORDS, Spelled
from raresift.tables.schema import Column, fold
from raresift.tables.texts import as_text, to_categories
from raresift.tables.times import looks_like_times

TIMESTAMP = "a timestamp"
STEP_NUMBER = "a step number"
MOST_GUESSED_CATEGORIES = 1_000

_SAMPLE_ROWS = 2_000
_TIME_WORDS = {"time", "timestamp", "datetime", "date", "ts", "epoch", "unix", "at", "created", "updated"}
_SERIAL_WORDS = {"id", "uid", "no", "nr", "index", "idx", "row", "key", "serial", "seq", "unnamed"}
_IPV4 = r"^\d{1,3}(\.\d{1,3}){3}$"
_UNIX_SECONDS = (6e8, 4.2e9)  # the years 1989 to 2103


def guess(name: str, values: pl.Series, plain: pl.Series | None, *, detector: bool = False) -> Column:
    """Choose a kind of detector or, unless the user said it is a `detector`, context.

    `plain` holds the values as Float64 if they could be cast with no loss.
    """
    if values.dtype.is_temporal() and values.dtype != pl.Duration:
        return Column(name, "category" if detector else "context", TIMESTAMP)
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
        return Column(name, "category" if detector else "context", "not numbers or text")
    numbers = plain if plain is not None else _mostly_numbers(as_text(values))
    if numbers is None:
        sample = to_categories(_sample(values.drop_nulls())).drop_nulls()
        if not detector and looks_like_times(sample).sum() >= 0.8 * len(sample) > 0:
            return Column(name, "context", TIMESTAMP)
        return _text_role(name, to_categories(values).drop_nulls(), detector)
    numbers = numbers.drop_nulls().drop_nans()
    if numbers.is_empty():
        if plain is None and to_categories(values).drop_nulls().n_unique() > 1:
            return Column(name, "category", "a few different texts")
        return Column(name, "measure" if detector else "context", "no values")
    low, high = _span(numbers)
    if low >= 0 and high <= 1 and ((numbers == 0) | (numbers == 1)).all():
        if plain is None and as_text(values).str.to_lowercase().is_in(list(FLAG_WORDS)).any():
            return Column(name, "flag", "only yes and no, or true and false")
        return Column(name, "flag", "only 0 and 1" if low < high else f"only {low:.0f} so far")
    whole = bool((numbers == numbers.floor()).all())
    if not detector:
        if why := _time_reason(name, numbers, whole):
            return Column(name, "context", why)
        if whole and values.dtype == pl.String and _are_codes(values.drop_nulls()):
            return _text_role(name, values.drop_nulls(), detector)
        if whole and (why := _serial_reason(name, values, numbers)):
            return Column(name, "context", why)
    if whole and low >= 0:
        return Column(name, "count", "whole numbers, none below 0")
    return Column(name, "measure", "numbers")


def _span(numbers: pl.Series) -> tuple[float, float]:
    low, high = numbers.min(), numbers.max()
    assert isinstance(low, float) and isinstance(high, float)
    return low, high


def _sample(values: pl.Series) -> pl.Series:
    return values if len(values) <= _SAMPLE_ROWS else values.sample(_SAMPLE_ROWS, seed=0)


def _mostly_numbers(text: pl.Series) -> pl.Series | None:
    """A stray word must not turn numbers into categories: it gets a message when the column is converted."""
    if len(text) > _SAMPLE_ROWS:  # Spare a long column of plain text the full reading.
        glance = Spelled.of(_sample(text))
        if (glance.either.is_null() & ~glance.missing).sum() > 0.9 * len(glance.missing):
            return None
    distinct = text.drop_nulls().unique().str.strip_chars().str.to_lowercase()
    if distinct.str.contains(_IPV4).sum() > len(distinct) / 2:
        return None  # 192.168.100.200 could pass for a number with points between the thousands.
    if not (distinct.str.contains(r"\d").any() or distinct.is_in([*FLAG_WORDS, *MISSING_WORDS]).all()):
        # yes, no and maybe are three categories, but one odd word among many flags is a slip.
        words = text.drop_nulls().str.strip_chars().str.to_lowercase()
        if len(words) < 10 or (~words.is_in([*FLAG_WORDS, *MISSING_WORDS])).sum() > 1:
            return None
    spelled = Spelled.of(text)
    numbers = spelled.either
    return numbers if 2 * numbers.count() >= (~spelled.missing).sum() else None


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


def _time_reason(name: str, numbers: pl.Series, whole: bool) -> str | None:
    words = _words(name)
    if not _TIME_WORDS.intersection(words):
        return None
    low, high = _span(numbers.filter(numbers != 0))
    if any(_UNIX_SECONDS[0] * unit <= low and high <= _UNIX_SECONDS[1] * unit for unit in (1, 1e3, 1e6, 1e9)):
        # A duration in nanoseconds can be as large, but it does not stay within a few years of itself.
        return TIMESTAMP if high < 1.5 * low else None
    if whole and any(19 * scale <= low and high <= 21 * scale for scale in (1e6, 1e12)):
        return TIMESTAMP
    if words[-1] in ("date", "datetime", "timestamp") and 30_000 <= low <= high <= 60_000:
        return "a spreadsheet's day number"
    steps = numbers.diff().drop_nulls()
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    if len(words) == 1 and rises >= 2 and rises >= 4 * falls:
        return STEP_NUMBER
    return None


def _are_codes(text: pl.Series) -> bool:
    """Digits of one length, some with a leading zero, are postcodes or the like."""
    lengths = text.str.len_bytes()
    return lengths.min() == lengths.max() and bool(text.str.contains(r"^0\d{2,}$").any())


def _are_digits(values: pl.Series) -> bool:
    """A measurement as large as a long id would be a float, or be written with an exponent."""
    return not values.dtype.is_float() and as_text(_sample(values)).str.contains(r"^\d+$").all()


def _serial_reason(name: str, values: pl.Series, numbers: pl.Series) -> str | None:
    rows = len(numbers)
    low, high = _span(numbers)
    words = _words(name)
    named = bool(words) and (words[-1] in _SERIAL_WORDS or words[0] == "unnamed" or name == "column 1")
    if high >= 1e15 and (named or (low >= 1e15 and _are_digits(values))):
        return "a long serial number"
    if rows < 3 or high - low < rows - 1 or numbers.n_unique() < rows:
        return None
    if named:
        return "a serial number"
    steps = numbers.diff().drop_nulls()
    if rows >= 5 and (steps.abs() == 1).all():
        return "a row number"
    # Measurements that crowd this closely would have repeated a value some ten times.
    crowded = rows * (rows - 1) / (2 * (high - low + 1)) >= 10 or (rows >= 10 and high - low == rows - 1)
    ascending = rows >= 20 and (steps > 0).all() and high < 1.5 * low
    return "a serial number" if crowded or ascending else None


def _text_role(name: str, text: pl.Series, detector: bool) -> Column:
    counts = text.unique_counts()
    rows, distinct = len(text), len(counts)
    category = Column(name, "category", f"{distinct:,} different texts")
    if detector:
        return category
    sample = _sample(text)
    if distinct <= 1:
        why = "the same text in every row" if rows else "no values"
    elif distinct == rows >= 4:
        why = "a different text in every row"
    elif distinct > MOST_GUESSED_CATEGORIES or distinct > max(20, rows / 2):
        why = f"{distinct:,} different texts, too many for categories"
    elif (counts == 1).sum() > max(rows / 5, 2) and sample.str.count_matches(" ").sum() >= 3 * len(sample):
        why = "free text"
    else:
        return category
    return Column(name, "context", why)
