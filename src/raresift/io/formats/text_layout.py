"""Telling from a file's first lines whether it is a text log, and of which format."""

import re
from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from raresift.errors import InputError
from raresift.io.formats.containers import unwrapped, wrapper_of
from raresift.io.formats.damage import DamagedLines
from raresift.io.formats.documents import looks_like_json
from raresift.io.formats.headers import header_of, records
from raresift.io.formats.text_formats import FORMATS, TIME, TIMED, TextFormat
from raresift.io.formats.text_logs import PATTERN, fitting, format_named, split_lines
from raresift.io.table import TextLayout
from raresift.messages import notices_withheld

TOP_LINES = 200
_LEAST_SHARE = 0.2  # of the lines that are not indented. A stack trace has some such lines too
_SHOWN = 1_000  # characters of a line in which a time is sought


def layout_of(top: Sequence[str], pattern: str | None) -> TextLayout | None:
    """None for a table, and for JSON in no wrapper."""
    if wrapper := wrapper_of(top := top[:TOP_LINES]):
        top = "".join(unwrapped(top, wrapper)).splitlines(keepends=True)
    lines = _unindented(top)
    is_json = looks_like_json(top)
    if pattern and not (is_json and lines.str.starts_with("{").any()):
        own = format_named(PATTERN, pattern)
        if _is_common(fits := fitting(lines, own)) or fits.head(1).any():
            return TextLayout(PATTERN, wrapper, pattern=pattern)
    if is_json:
        return TextLayout("", wrapper) if wrapper else None
    found = _format_of(lines)
    if wrapper:
        return TextLayout((found or TIMED).name, wrapper, takes_times=not found)
    return TextLayout(found.name) if found and not _is_a_table(top, found) else None


def _unindented(top: Sequence[str]) -> pl.Series:
    lines = split_lines("".join(top))
    return lines.filter(lines.str.contains(r"^\S"))


def _is_common(fits: pl.Series) -> bool:
    return fits.sum() >= max(_LEAST_SHARE * len(fits), 1)


def _format_of(lines: pl.Series) -> TextFormat | None:
    fits = {each: fitting(lines, each) for each in FORMATS}
    timed = pl.select(pl.any_horizontal(*fits.values())).to_series()
    for each, own in fits.items():
        if each.proof:
            own &= lines.str.contains(each.proof)
        if each.disproof:
            own &= ~lines.str.contains(each.disproof)
        if each.chatter:  # Among other programs' lines, alerts are messages like any other.
            if own.any() and (own | ~timed | lines.str.contains(each.chatter)).all():
                return each
        elif _is_common(own) and own.sum() > timed.sum() / 2:
            return each
    return None


def _is_a_table(top: Sequence[str], found: TextFormat) -> bool:
    """Its rows may begin with a time too, but they lie under a header that does not."""
    with suppress(InputError), notices_withheld():
        header = header_of(lambda: iter(["".join(top)]), "", None)
        if len(header.names) < 2 or fitting(split_lines(top[header.line - 1]), found).any():
            return False
        below = records(top[header.last_line :], header, 0, DamagedLines("", True))
        widths = [len(row) for row, _, _ in below if row]
        return widths.count(len(header.names)) > len(widths) / 2
    return False


def advice(top: Sequence[str], name: str) -> str:
    """For a file that is no table, if it looks like a log: a pattern to start from."""
    lines = _unindented(top).str.head(_SHOWN)
    parts = lines.str.extract_groups(rf"^(?<before>.*?)\b(?<time>{TIME})\b(?<after>\]?)").struct.unnest()
    is_prose = lines.str.count_matches(" ", literal=True) >= 3
    if not _is_common(is_prose & parts["time"].is_not_null()) or _has_separators(lines):
        return ""
    before, time, after = parts.drop_nulls().row(0)
    words = re.sub(r"\S+ +", r"\\S+ +", before[: before.rfind(" ") + 1])
    glued = before[before.rfind(" ") + 1 :]
    shape = re.sub(r"\d+|[A-Za-z]{2,}| +|.", _any_like, time)
    start = words + re.sub(r"\d+|[A-Za-z]+|.", _any_like, glued).replace("'", ".")
    pattern = rf"^{start}(?P<time>{shape}){re.escape(after)}\W*(?P<message>.*)"
    return (
        f"{name} looks like a log, in a format that raresift does not know. Describe its lines with "
        f"--pattern, starting from: --pattern '{pattern}'"
    )


def timeless_advice(top: Sequence[str], name: str) -> str:
    """For a file that is no table, if its lines are sentences with no time."""
    lines = _unindented(top).str.head(_SHOWN)
    is_prose = lines.str.count_matches(r"\p{L}{2,}(?: |$)") >= 3
    if (is_prose & ~lines.str.contains(TIME)).sum() <= len(lines) / 2 or _has_separators(lines):
        return ""
    return (
        f"If {name} is a log, its lines need a date and a time of day, and raresift finds none. "
        "Export it with them, or describe the lines with --pattern and their time with --date-format."
    )


def _any_like(found: re.Match[str]) -> str:
    text = found[0]
    if text.isalpha() and text not in "TZ":
        return "[A-Za-z]+"
    return r"\d+" if text.isdigit() else " +" if text.isspace() else re.escape(text)


def _has_separators(lines: pl.Series) -> bool:
    """Nearly every line of a damaged table still has the same two or more."""
    counts = (lines.str.count_matches(separator, literal=True) for separator in ",;\t")
    return any((count == max(count.mode().to_list()[0], 2)).sum() > 0.8 * len(lines) for count in counts)
