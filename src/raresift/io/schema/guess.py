"""What the profile of a column's values says about its role."""

import math
from dataclasses import replace

from raresift.io.columns import NUMBER_ROLES, Column, fold
from raresift.io.names import has_time_word, words_of
from raresift.io.schema.profile import Profile
from raresift.io.values.numerals import MOST_WORDS, is_status
from raresift.io.values.numeric_times import DAY_NUMBERS

MOST_GUESSED_CATEGORIES = 1_000

_SERIAL_WORDS = {"id", "uid", "no", "nr", "index", "idx", "row", "key", "serial", "seq", "unnamed"}
_UNIX_SECONDS = (6e8, 4.2e9)  # the years 1989 to 2103


def guess(name: str, seen: Profile, rows: int = 0, *, detector: bool = False) -> Column:
    """Choose a kind of detector or, unless the user said it is a `detector`, context."""
    column = _by_values(name, seen, detector)
    if _is_mostly_blank(seen, rows) and column.chosen_by != "times" and "nested" not in seen.types:
        # That such a column holds anything at all is the news.
        is_short = len(seen.texts) <= 20 and seen.spaces < 3 * seen.written
        is_mark = seen.whole and (seen.low == seen.high == 1 or 0 < len(seen.codes) <= 20)
        if is_mark if seen.numbers else seen.words and (column.role == "category" or is_short):
            return Column(name, "category", "mostly blank, which is a category too")
    return column


def with_reading_rules(column: Column, seen: Profile, rows: int) -> Column:
    """With what its role's converter needs to know of the values."""
    if column.role == "category":
        return replace(column, blank=_is_mostly_blank(seen, rows))
    if column.role not in NUMBER_ROLES:
        return column
    largest = max(abs(seen.low), abs(seen.high), 1) if seen.low <= seen.high else 1
    if "text" in seen.types and set(seen.marks) != {"."} and (seen.marks or not seen.whole):
        largest = max(largest, 1e6)  # 999.999 may be in the thousands.
    beyond = 10.0 ** min(math.ceil(math.log10(largest) + 0.3), 308)
    unit = _own_unit(seen) or next(iter(seen.units), "")
    return replace(column, unit=unit, missing=_status_words(seen), beyond=beyond)


def _is_mostly_blank(seen: Profile, rows: int) -> bool:
    return 0 < seen.written < rows / 2


def _own_unit(seen: Profile) -> str:
    """A word that follows every number."""
    return min(seen.suffixes) if len(seen.suffixes) == 1 and not seen.numbers and len(seen.texts) > 2 else ""


def _varies(seen: Profile) -> bool:
    return seen.high - seen.low >= (10 if seen.whole else 1e-300)


def _status_words(seen: Profile) -> tuple[str, ...]:
    """The words that stand in for readings. One that occurs once, or has a digit, is more likely a slip."""
    if len(seen.odd) > MOST_WORDS:
        return ()
    return tuple(
        word
        for word, (count, _) in seen.odd.items()
        if is_status(word) or (count > 1 and _varies(seen) and not any(map(str.isdigit, word)))
    )


def _by_values(name: str, seen: Profile, detector: bool) -> Column:
    if seen.types == {"time"}:
        return replace(_timestamp(name), role="category" if detector else "context")
    if "nested" in seen.types:
        return Column(name, "category" if detector else "context", "not numbers or text")
    if code := _as_code(name, seen):
        return code
    if unit := _own_unit(seen):
        return Column(name, "measure", f"numbers in {unit}")
    if not _mostly_numbers(seen):
        if not detector and seen.timelike >= 0.8 * (seen.numbers + seen.words) > 0:
            return _timestamp(name)
        return _text_role(name, seen, detector)
    if not seen.numbers:
        if len(seen.texts) > 1:
            return Column(name, "category", "a few different texts")
        return Column(name, "measure" if detector else "context", "no values")
    if seen.units or seen.infinite:
        return Column(name, "measure", f"numbers in {next(iter(seen.units))}" if seen.units else "numbers")
    if seen.whole and seen.low >= 0 and seen.high <= 1:
        if seen.flag_words:
            return Column(name, "flag", "only yes and no, or true and false")
        if not seen.high:  # such as the flow of a pump on standby
            return Column(name, "measure", "only 0 so far")
        return Column(name, "flag", "only 0 and 1" if seen.low < seen.high else "only 1 so far")
    if not detector:
        if time := _as_time(name, seen):
            return time
        if seen.could_be_codes and seen.padded:
            return _text_role(name, seen, detector)
        if seen.whole and (serial := _as_serial(name, seen)):
            return serial
        if len(seen.codes) > 20 and words_of(name)[-1] == "id":
            return Column(name, "context", f"{seen.codes.how_many} different ids, too many for categories")
    if seen.whole and seen.low >= 0:
        return Column(name, "count", "whole numbers, none below 0")
    return Column(name, "measure", "numbers")


def _as_code(name: str, seen: Profile) -> Column | None:
    """Event 4625 is no more than event 4624."""
    codes = seen.codes
    # A flag, or a count of alerts such as "bad port", is mostly 0.
    is_count = seen.low == 0 and (seen.high <= 1 or codes.counts.max(initial=0) > codes.rows / 2)
    is_few = (
        len(codes) <= min(MOST_GUESSED_CATEGORIES, max(20, codes.rows / 2)) and len(seen.odd) <= MOST_WORDS
    )
    if seen.whole and len(codes) > 1 and codes.repeats and is_few and not is_count and not seen.units:
        return Column(name, "category", f"{len(codes):,} different codes")
    return None


def _mostly_numbers(seen: Profile) -> bool:
    """A stray word must not turn numbers into categories: it gets a message when the column is converted."""
    if seen.proven_numbers:
        return True
    if seen.addresses > (seen.numbers + seen.words) / 2:
        return False
    if seen.words and not seen.digits and (seen.written < 10 or seen.words > 1):
        return False  # yes, no and maybe are three categories, but one odd word among many flags is a slip.
    if seen.numbers >= seen.words:
        return True
    is_outage = all(map(is_status, seen.odd)) or seen.numbers >= seen.words / 4
    few_words = len(_status_words(seen)) == len(seen.odd)
    return is_outage and few_words and _varies(seen) and len(seen.texts) >= len(seen.odd) + 5


def _timestamp(name: str) -> Column:
    return Column(name, "context", "a timestamp", chosen_by="times")


def _as_time(name: str, seen: Profile) -> Column | None:
    if not has_time_word(name) and not (seen.whole and fold(name) in ("start", "end") and seen.low > 1e9):
        return None
    words, low, high = words_of(name), seen.low if seen.low > 0 else seen.low_but_zero, seen.high
    if any(_UNIX_SECONDS[0] * unit <= low and high <= _UNIX_SECONDS[1] * unit for unit in (1, 1e3, 1e6, 1e9)):
        # A duration in nanoseconds can be as large, but it does not stay within a few years of itself.
        return _timestamp(name) if high < 1.5 * low else None
    if seen.whole and any(19 * scale <= low and high <= 21 * scale for scale in (1e6, 1e12)):
        return _timestamp(name)
    if words[-1] in ("date", "datetime", "timestamp") and DAY_NUMBERS[0] <= low <= high <= DAY_NUMBERS[1]:
        return Column(name, "context", "a spreadsheet's day number")
    if len(words) == 1 and seen.rises >= 2 and seen.rises >= 4 * seen.falls:
        return Column(name, "context", "a step number", chosen_by="steps")
    if seen.rises >= max(5, 4 * seen.falls) and low > 1e4 and high < 1.05 * low:
        return Column(name, "context", "a clock in a count of its own")
    return None


def names_a_serial(name: str) -> bool:
    words = words_of(name)
    return bool(words) and (words[-1] in _SERIAL_WORDS or words[0] == "unnamed" or name == "column 1")


def _as_serial(name: str, seen: Profile) -> Column | None:
    serial = Column(name, "context", "a serial number", chosen_by="serials")
    rows, low, high = seen.numbers, seen.low, seen.high
    named = names_a_serial(name)
    # A measurement as large as a long id would be a float, or be written with an exponent.
    if high >= 1e15 and (named or (low >= 1e15 and seen.only_digits)):
        return Column(name, "context", "a long serial number")
    if rows < 3 or high - low < rows - 1 or seen.repeats or seen.serials.repeats:
        return None
    if named:
        return serial
    if rows >= 5 and high - low == rows - 1 == max(seen.rises, seen.falls):
        return Column(name, "context", "a row number")
    # Measurements that crowd this closely would have repeated a value some ten times.
    crowded = rows * (rows - 1) / (2 * (high - low + 1)) >= 10 or (rows >= 10 and high - low == rows - 1)
    ascending = rows >= 20 and seen.rises == rows - 1 and high < 1.5 * low
    return serial if crowded or ascending else None


def _text_role(name: str, seen: Profile, detector: bool) -> Column:
    texts = seen.texts
    rows, distinct = texts.rows, len(texts)
    category = Column(name, "category", f"{texts.how_many} different texts")
    if detector:
        return category
    if distinct <= 1:
        why = "the same text in every row" if rows else "no values"
    elif rows >= 4 and not texts.repeats:
        why = "a different text in every row"
    elif distinct > MOST_GUESSED_CATEGORIES or distinct > max(20, rows / 2):
        why = f"{texts.how_many} different texts, too many for categories"
    elif (texts.counts == 1).sum() > max(rows / 5, 2) and seen.spaces >= 3 * rows:
        why = "free text"
    else:
        return category
    return Column(name, "context", why)
