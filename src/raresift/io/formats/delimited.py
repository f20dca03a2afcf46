"""CSV and its kin, read as text. Polars reads a regular file; the csv module reads or faults the rest."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterator

import polars as pl

from raresift.errors import InputError
from raresift.io import limits
from raresift.io.formats.damage import DamagedLines
from raresift.io.formats.files import lines_of
from raresift.io.formats.footers import without_last_remarks
from raresift.io.formats.headers import Header, Texts, declared_names, header_of, records
from raresift.io.formats.layout import check_width, tidy
from raresift.io.table import FileForm, Origin, Request, Table, part_cells
from raresift.messages import notice, plural

_BATCH_CELLS = 250_000
_CELL_CHARACTERS = 8  # Longer cells make for smaller pieces.
_RULE = re.compile(r"\s*([-=+]{3,}\s*)?")  # nothing, or a line drawn across the page


def read_delimited(texts: Texts, name: str, request: Request) -> Iterator[Table]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    header = header_of(texts, name, request.only)
    place = f"{name}, line {header.line}"
    check_width(len(header.names), place)
    if header.line > 1 and not header.is_declared:
        notice(f"{name}: skipped {plural(header.line - 1, 'line')} above the header on line {header.line}.")
    return tidy(lambda: _bodies(texts(), header, name, request), header.names, place, request, header.idle)


def _bodies(texts: Iterator[str], header: Header, name: str, request: Request) -> Iterator[Table]:
    ahead: deque[str] = deque()
    cells, damage = part_cells(request.cells, len(header.names)), DamagedLines(name, request.forgives)
    texts, above = _below(header.last_line, texts), header.last_line
    if not request.is_exact:
        texts = without_last_remarks(texts, header.separator, len(header.names), name)
    while True:
        taken = ["".join(ahead)]
        ahead.clear()
        rows, size = taken[0].count("\n"), len(taken[0])
        while max(rows * len(header.names), size // _CELL_CHARACTERS) < cells and (more := next(texts, "")):
            taken.append(more)
            rows, size = rows + more.count("\n"), size + len(more)
        if not size and above > header.last_line:
            break
        text = "".join(taken)
        del taken
        lines: range | pl.Series
        if (frame := _read_regular(text, rows, header)) is not None:
            lines, above = range(above + 1, above + 1 + rows), above + rows
        else:
            ahead.extend(lines_of([text]))
            frame, lines, above = _read_irregular(ahead, texts, above, header, damage)
        del text
        if header.unset:
            frame = frame.select(pl.all().replace(list(set(header.unset)), None))
        origin = Origin(name, lines, "line", is_csv=True, form=_form(header))
        yield Table(frame, name, (origin,), decimal_point="doubtful" if header.separator == ";" else "likely")
        if not size:
            break
    damage.tell(above - header.last_line, above)


def _form(header: Header) -> FileForm:
    above, names = (header.last_line, header.names) if header.is_declared else (header.line - 1, [])
    return FileForm("delimited", "", header.separator, above, header.quoted, tuple(names), header.unset)


def _below(count: int, texts: Iterator[str]) -> Iterator[str]:
    for text in texts:
        skipped = list(itertools.islice(lines_of([text]), count))
        count -= len(skipped)
        if text := text[sum(map(len, skipped)) :]:
            yield text


def _fed(ahead: deque[str], texts: Iterator[str], taken: list[str]) -> Iterator[str]:
    """The lines of `ahead`, then of `texts`. Those that were read but not `taken` are left in `ahead`."""
    while True:
        if not ahead:
            ahead.extend(lines_of([next(texts, "")]))
        if not ahead:
            return
        taken.append(ahead.popleft())
        yield taken[-1]


def _read_regular(body: str, lines: int, header: Header) -> pl.DataFrame | None:
    """Read a body that has one whole row on every line, or give None."""
    # Without the line end, Polars lets the last row have a field too many.
    if header.spaced or not body.endswith("\n") or body.startswith("\ufeff"):
        return None
    if header.is_declared and (body.startswith("#") or "\n#" in body):
        return None
    width, has_quotes = len(header.names), header.quoted and '"' in body
    if has_quotes and not _is_well_quoted(body, header.separator):
        return None
    try:
        # Without a line before it, Polars may take the first cell for the start of a zlib stream.
        frame = pl.read_csv(
            b"\n" + body.encode(),
            skip_lines=1,
            has_header=False,
            separator=header.separator,
            infer_schema=False,
            quote_char='"' if header.quoted else None,
        )
    except pl.exceptions.PolarsError:
        return None
    if frame.shape != (lines, width) or ("\r" in body and body.count("\r") != body.count("\r\n")):
        return None
    if frame.to_series(width - 1).has_nulls():  # Polars pads a short row without a word.
        inside = frame.select(pl.all().str.count_matches(header.separator, literal=True).sum()).row(0)
        if body.count(header.separator) - sum(inside) != (width - 1) * frame.height:
            return None
    if len(body) > limits.CELL_CHARACTERS:
        longest = frame.select(pl.all().str.len_bytes().max().fill_null(0)).row(0)
        if max(longest) > limits.CELL_CHARACTERS or sum(longest) > limits.LINE_CHARACTERS:
            return None
    if has_quotes and '""' in body:
        frame = frame.select(pl.all().replace("", None))
    return frame


def _is_well_quoted(body: str, separator: str) -> bool:
    """Polars drops a misplaced quote without a word."""
    ends = rf"\x{ord(separator):02x}\n"
    return pl.Series([body]).str.contains(rf'^(?:(?:"(?:[^"]|"")*"\r?|[^"{ends}]*)[{ends}])*$').all()


def _read_irregular(
    ahead: deque[str], texts: Iterator[str], above: int, header: Header, damage: DamagedLines
) -> tuple[pl.DataFrame, pl.Series, int]:
    """Read the records that start in the lines `ahead`. Also gives their lines and the last read."""
    width, end = len(header.names), above + len(ahead)
    columns = {f"column_{at}": pl.String for at in range(width)}
    taken: list[str] = []
    found = records(_fed(ahead, texts, taken), header, above, damage)
    frames, lines = [pl.DataFrame(schema=columns)], []
    while above < end:
        rows: list[list[str]] = []
        while above < end and len(rows) * width < _BATCH_CELLS:
            taken.clear()
            row, line, above = next(found)
            if row is None:  # A quote that was left open must not swallow the lines below.
                ahead.extendleft(reversed(taken[1:]))
                found, above = records(_fed(ahead, texts, taken), header, line, damage), line
            elif row and header.is_declared and row[0].startswith("#"):
                if declared_names(header.separator.join(row)) not in (None, header.names):
                    raise InputError(
                        f"{damage.name}, line {line} declares other fields than line {header.line}. "
                        "Split the file there, and name both halves."
                    )
            elif len(row) == width or all(map(_RULE.fullmatch, row)):
                lines.append(line)
                rows.append(row if len(row) == width else [""] * width)
            else:
                problem = (
                    f"has {plural(len(row), 'field')}, but the header on line {header.line} has {width:,}"
                )
                fix = (
                    f"Mend or delete the line; a cell that holds {header.separator!r} needs quotes around it."
                )
                damage.add(line, problem, fix, above)
        frames.append(pl.DataFrame(rows, schema=columns, orient="row").select(pl.all().replace("", None)))
    return pl.concat(frames), pl.Series(lines, dtype=pl.Int64), above
