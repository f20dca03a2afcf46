"""The header of a CSV file or its kin: as the format declares it, or above the regular block of lines."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from raresift.errors import InputError
from raresift.io import limits
from raresift.io.formats.damage import DamagedLines
from raresift.io.formats.files import lines_of
from raresift.io.formats.layout import NUMBER, TOP_ROWS, check_is_header, deep_header, find_header
from raresift.messages import notice

Texts = Callable[[], Iterator[str]]  # gives the file from its start, in runs of whole lines

_SEPARATORS = "\t;|,"  # On a tie the earlier wins: commas also turn up inside numbers and names.
_FIELDS = re.compile(r"#fields(\t|: *)(.*\S)", re.I)  # Zeek's, and the W3C's
_Sample = list[tuple[list[str], int]]  # records, each with the line on which it ends


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    line: int
    last_line: int  # a quoted name may span lines
    spaced: bool = False  # written as: a, b, c
    is_declared: bool = False  # then a line that starts with # is no data
    quoted: bool = True
    unset: tuple[str, ...] = ()  # what the format writes for no value
    idle: tuple[str, ...] = ()  # the format's own bookkeeping columns


def header_of(texts: Texts, name: str, known: Collection[str] | None) -> Header:
    top = list(itertools.islice(lines_of(texts()), TOP_ROWS))
    return _declared(top, name) or _found(texts, top, name, known)


def declared_names(line: str) -> list[str] | None:
    if not (fields := _FIELDS.match(line)):
        return None
    return fields[2].split("\t") if fields[1] == "\t" else re.split(r"\s*,\s*|\s+", fields[2])


def _declared(top: Sequence[str], name: str) -> Header | None:
    comments = list(itertools.takewhile(lambda line: line.startswith("#"), top))
    below = top[len(comments) :]
    for at, line in enumerate(comments, 1):
        if names := declared_names(line):
            is_zeek = line.startswith("#fields\t")
            said = dict(line.strip().partition("\t")[::2] for line in comments)
            unset = said.get("#unset_field", "-"), said.get("#empty_field", "-")
            if any(line.startswith("#Time Format: Local") for line in comments):
                notice(f"{name} says that its times are local. They are read in --timezone, or else as UTC.")
            tabbed = is_zeek or "\t" in "".join(below[:1])
            separator = "\t" if tabbed else "," if "," in line else " "
            return Header(names, separator, at, len(comments), False, True, not tabbed, unset)
    if below and any(line.startswith(("#datatype,", "#group,")) for line in comments):  # InfluxDB
        at = len(comments) + 1
        return Header(_cells(below[0]), ",", at, at, is_declared=True, idle=("result", "table"))
    if (
        comments and len(below) > 1 and re.fullmatch(r"(\d+[sdn]\t)+\d+[sdn]\s*", below[1])
    ):  # RDB, with widths
        at = len(comments) + 1
        return Header(below[0].strip().split("\t"), "\t", at, at + 1, is_declared=True, quoted=False)
    if len(top) >= 4 and top[0].startswith(('"TOA5",', "TOA5,")):  # Campbell: names, units and statistics
        return Header(_cells(top[1]), ",", 2, 4, is_declared=True)
    return None


def _cells(line: str) -> list[str]:
    return [cell.strip('"') for cell in line.strip().split(",")]


def _found(texts: Texts, top: Sequence[str], name: str, known: Collection[str] | None) -> Header:
    hint = re.match(r'"?sep=([ -~\t])"?[\r\n]', "".join(top[:1]))  # Excel's own convention
    separators = hint[1] if hint else _SEPARATORS
    separator, sample = _most_regular(texts, separators, TOP_ROWS)
    if hint:
        sample[0] = ([], 1)
    rows = [row for row, _ in sample]
    is_blank = not any(cell.strip() for row in rows for cell in row)
    index = 0 if is_blank else find_header(rows, known)
    if len(rows) == TOP_ROWS and len(rows[index]) <= 2:
        other, longer = _most_regular(texts, separators, limits.HEADER_ROWS)
        if (deep := deep_header([row for row, _ in longer])) is not None:
            separator, sample, index, is_blank = other, longer, deep, False
    if is_blank:
        for _ in records(lines_of(texts()), Header([], separator, 0, 0), 0, DamagedLines(name, False)):
            pass  # It may be broken, not empty.
        raise InputError(f"{name} has no header in its first {TOP_ROWS} lines. Add one at the top.")
    if (
        not hint
        and len(sample[index][0]) == 1
        and _is_set_in_blanks(by_blanks := _sample(texts, " ", TOP_ROWS))
    ):
        separator, sample, index = " ", by_blanks, 0
    first, last = sample[index - 1][1] + 1 if index else 1, sample[index][1]
    written = "".join(itertools.islice(lines_of(texts()), first - 1, last))
    spaced = separator == " " or 0 < written.count(separator + " ") == written.count(separator)
    bare = Header([], separator, first, last, spaced)
    names = next(records(lines_of([written]), bare, first - 1, DamagedLines(name, False)))[0] or []
    below = [row for row, _ in sample[index + 1 :] if row]
    check_is_header(names, below, f"{name}, line {first}")
    return Header(_with_unnamed(names, below), separator, first, last, spaced)


def _most_regular(texts: Texts, separators: str, count: int) -> tuple[str, _Sample]:
    samples = {separator: _sample(texts, separator, count) for separator in separators}
    return max(samples.items(), key=lambda found: _regularity(found[1]))


def _sample(texts: Texts, separator: str, count: int) -> _Sample:
    reader = csv.reader(lines_of(texts()), delimiter=separator, skipinitialspace=True)
    sample = []
    try:
        for row in itertools.islice(reader, count):
            sample.append((row, reader.line_num))
    except csv.Error:
        pass  # The wrong separator, or a fault that the full read will report.
    return sample


def _regularity(sample: _Sample) -> tuple[bool, float, bool]:
    """Score a separator: does it split the header, and what share of the lines does it split alike?

    Lines and not rows, since a wrong separator makes a row of each line in a quoted cell.
    """
    rows, lines_by_width, above = [], Counter[int](), 0
    for row, last_line in sample:
        if any(cell.strip() for cell in row):
            rows.append(row)
            lines_by_width[len(row)] += last_line - above
        above = last_line
    if not rows:
        return False, 0, False
    index = find_header(rows)
    width = len(_with_unnamed(rows[index], rows[index + 1 :]))
    alike = Counter(map(len, rows))[width]
    splits = width > 1 and (alike > 1 or len(rows[0]) > 1)
    return splits, lines_by_width[width] / lines_by_width.total(), not any('"' in cell for cell in rows[0])


def _is_set_in_blanks(sample: _Sample) -> bool:
    """One column of sentences is no table: here every line has the same fields, and some are numbers."""
    rows = [row for row, _ in sample if row]
    if len(rows) < 3 or len(rows[0]) < 3 or len(set(map(len, rows))) > 1:
        return False
    return any(all(map(NUMBER.fullmatch, cells)) for cells in zip(*rows[1:], strict=True))


def _with_unnamed(names: list[str], below: Sequence[Sequence[str]]) -> list[str]:
    """Every row may have one field more than the header: R's row numbers, a message, or an empty one."""
    if len(below) < 2 or len(names) < 2 or any(len(row) != len(names) + 1 for row in below):
        return names
    if all(row[0] == str(number) for number, row in enumerate(below, 1)):
        return ["", *names]
    return [*names, ""] if all(not row[-1] or " " in row[-1] for row in below) else names


def records(
    lines: Iterable[str], header: Header, above: int, damage: DamagedLines
) -> Iterator[tuple[list[str] | None, int, int]]:
    """Each record, with its first and last line. A damaged one is None."""
    reader = csv.reader(
        lines,
        delimiter=header.separator,
        skipinitialspace=header.spaced,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if header.quoted else csv.QUOTE_NONE,
    )
    line = above + 1
    while True:
        try:
            if (row := next(reader, None)) is None:
                return
            if sum(map(len, row)) > limits.LINE_CHARACTERS:
                problem = f"is longer than the limit of {limits.LINE_CHARACTERS:,} characters"
                damage.add(line, problem, "Export it without its longest columns.")
                row = None
        except csv.Error as error:
            if "field limit" in str(error):
                problem = f"has a cell longer than the limit of {limits.CELL_CHARACTERS:,} characters"
                fix = "Shorten it, or close the double quote that it opens."
            else:
                problem = "has a double quote that is not closed at the end of its cell"
                fix = 'Close it, and write a quote inside a quoted cell twice ("").'
            damage.add(line, problem, fix)
            row = None
        yield row, line, above + reader.line_num
        line = above + reader.line_num + 1
