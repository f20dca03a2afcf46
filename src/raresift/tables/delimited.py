"""CSV and its kin, read as text. Polars reads a regular file; the csv module reads or faults the rest."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import polars as pl

from raresift.errors import InputError
from raresift.messages import notice, plural
from raresift.tables import limits
from raresift.tables.layout import HEADER_SEARCH_ROWS, check_width, find_header, tidy
from raresift.tables.table import Part, Table

_SEPARATORS = "\t;|,"  # On a tie the earlier wins: commas also turn up inside numbers and names.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_BATCH_CELLS = 1_000_000


@dataclass(frozen=True)
class _Header:
    names: list[str]
    separator: str
    line: int
    last_line: int  # a quoted name may span lines
    spaced: bool  # written as: a, b, c


def read_delimited(text: str, name: str, only: Collection[str] | None = None) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    header = _find_header(text, name, only)
    place = f"{name}, line {header.line}"
    check_width(len(header.names), place)
    if header.line > 1:
        notice(f"{name}: skipped {plural(header.line - 1, 'line')} above the header on line {header.line}.")
    start = sum(map(len, itertools.islice(_lines(text), header.last_line)))
    frame, lines = _read_regular(text, start, header) or _read_irregular(text, start, header, name)
    doubtful = header.separator == ";"
    body = Table(
        frame,
        name,
        (Part(name, lines, "line", is_csv=True),),
        decimal_point="doubtful" if doubtful else "likely",
    )
    return tidy(body, header.names, place, only)


def _lines(text: str) -> Iterator[str]:
    return (match.group() for match in _LINE.finditer(text))


def _find_header(text: str, name: str, known: Collection[str] | None) -> _Header:
    hint = re.match(r'"?sep=([ -~\t])"?[\r\n]', text)  # Excel's own convention
    samples = {separator: _sample(text, separator) for separator in (hint[1] if hint else _SEPARATORS)}
    separator = max(samples, key=lambda separator: _regularity([row for row, _ in samples[separator]]))
    sample = samples[separator]
    if hint:
        sample[0] = ([], 1)
    if not any(cell.strip() for row, _ in sample for cell in row):
        for _ in _records(text, separator, False, 0, name):  # It may be broken, not empty.
            pass
        raise InputError(f"{name} has no header in its first {HEADER_SEARCH_ROWS} lines. Add one at the top.")
    index = find_header([row for row, _ in sample], known)
    first, last = sample[index - 1][1] + 1 if index else 1, sample[index][1]
    written = "".join(itertools.islice(_lines(text), first - 1, last))
    spaced = 0 < written.count(separator + " ") == written.count(separator)
    names, _ = next(_records(written, separator, spaced, first - 1, name))
    return _Header(names, separator, first, last, spaced)


def _sample(text: str, separator: str) -> list[tuple[list[str], int]]:
    """The first records, each with the line on which it ends."""
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)
    sample = []
    try:
        for row in itertools.islice(reader, HEADER_SEARCH_ROWS):
            sample.append((row, reader.line_num))
    except csv.Error:
        pass  # The wrong separator, or a fault that the full read will report.
    return sample


def _regularity(rows: list[list[str]]) -> tuple[bool, int, bool]:
    """Score a separator: does it split the header, and how many rows does it split alike?"""
    rows = [row for row in rows if any(cell.strip() for cell in row)]
    if not rows:
        return False, 0, False
    width = len(rows[find_header(rows)])
    alike = Counter(map(len, rows))[width]
    splits = width > 1 and (alike > 1 or len(rows[0]) > 1)
    return splits, alike, not any('"' in cell for cell in rows[0])


def _read_regular(text: str, start: int, header: _Header) -> tuple[pl.DataFrame, range] | None:
    """Read a body that has one whole row on every line, or give None."""
    end = len(text)
    while end > start and text[end - 1] in "\r\n":
        end -= 1
    if header.spaced or end == start:
        return None
    width = len(header.names)
    body = text[start:end] + "\n"  # Without the line end, Polars lets the last row have a field too many.
    if '"' in body and not _is_well_quoted(body, header.separator):
        return None
    try:
        frame = pl.read_csv(body.encode(), has_header=False, separator=header.separator, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    if frame.shape != (body.count("\n"), width) or ("\r" in body and body.count("\r") != body.count("\r\n")):
        return None
    if frame.to_series(width - 1).has_nulls():  # Polars pads a short row without a word.
        inside = frame.select(pl.all().str.count_matches(header.separator, literal=True).sum()).row(0)
        if body.count(header.separator) - sum(inside) != (width - 1) * frame.height:
            return None
    if len(body) > limits.CELL_CHARACTERS:
        longest = frame.select(pl.all().str.len_bytes().max().fill_null(0)).row(0)
        if max(longest) > limits.CELL_CHARACTERS or sum(longest) > limits.LINE_CHARACTERS:
            return None
    if '""' in body:
        frame = frame.select(pl.all().replace("", None))
    return frame, range(header.last_line + 1, header.last_line + 1 + frame.height)


def _is_well_quoted(body: str, separator: str) -> bool:
    """Polars drops a misplaced quote without a word."""
    ends = rf"\x{ord(separator):02x}\n"
    return pl.Series([body]).str.contains(rf'^(?:(?:"(?:[^"]|"")*"\r?|[^"{ends}]*)[{ends}])*$').all()


def _read_irregular(text: str, start: int, header: _Header, name: str) -> tuple[pl.DataFrame, pl.Series]:
    width = len(header.names)
    columns = {f"column_{at}": pl.String for at in range(width)}
    records = _records(text[start:].rstrip("\r\n"), header.separator, header.spaced, header.last_line, name)
    frames, lines = [pl.DataFrame(schema=columns)], []
    while batch := list(itertools.islice(records, _BATCH_CELLS // width)):
        for row, line in batch:
            if len(row) != width and any(cell.strip() for cell in row):
                raise InputError(
                    f"{name}, line {line} has {plural(len(row), 'field')}, but the header on line "
                    f"{header.line} has {width:,}. Mend or delete the line; a cell that holds "
                    f"{header.separator!r} needs double quotes around it."
                )
            lines.append(line)
        rows = [row if len(row) == width else [""] * width for row, _ in batch]
        frames.append(pl.DataFrame(rows, schema=columns, orient="row").select(pl.all().replace("", None)))
    return pl.concat(frames), pl.Series(lines, dtype=pl.Int64)


def _records(
    text: str, separator: str, spaced: bool, above: int, name: str
) -> Iterator[tuple[list[str], int]]:
    """Each record, with the line on which it starts."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=spaced, strict=True
    )
    line = above + 1
    try:
        for row in reader:
            if sum(map(len, row)) > limits.LINE_CHARACTERS:
                raise InputError(
                    f"{name}, line {line} is longer than the limit of {limits.LINE_CHARACTERS:,} characters. "
                    "Export it without its longest columns."
                )
            yield row, line
            line = above + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(
                f"{name}, line {line} has a cell longer than the limit of {limits.CELL_CHARACTERS:,} "
                "characters. Shorten it, or close the double quote that it opens."
            ) from None
        raise InputError(
            f"{name}, line {line} has a double quote that is not closed at the end of its cell. "
            'Close it, and write a quote inside a quoted cell twice ("").'
        ) from None
