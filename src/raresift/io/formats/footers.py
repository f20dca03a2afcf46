"""What a page has below its table: remarks, a count of the rows, totals."""

import csv
import math
import re
from collections.abc import Callable, Iterator

import polars as pl

from raresift.io.skips import Skip
from raresift.io.table import Table
from raresift.io.values.numerals import ParsedNumbers
from raresift.io.values.texts import shape_of
from raresift.messages import notice, notices_withheld, plural, quoted

Bodies = Callable[[], Iterator[Table]]

_MOST_ROWS = 10
_REMARK = re.compile(r"[#(*=]|--|\d+ (rows?|records?|lines?)\b|[^\W\d]\S* \S", re.I)
_COUNT = re.compile(r"(?<![a-z])(count|rows|records|anzahl)(?![a-z])", re.I)
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt|totale|totaal|somme|suma)\b.{0,20}", re.I)


def without_last_remarks(texts: Iterator[str], separator: str, width: int, name: str) -> Iterator[str]:
    """Leave out short lines at the end, such as "(60 rows)". One with fields needs a gap above it."""
    held: list[tuple[str, list[str]]] = []
    for text in texts:
        text, held = "".join(line for line, _ in held) + text, []
        end = len(text)
        while end and len(held) < _MOST_ROWS:
            line = text[text.rfind("\n", 0, end - 1) + 1 : end]
            if len(line) > 1_000 or line.count('"') % 2 or "\r" in line.rstrip("\r\n"):
                break
            cells = next(csv.reader([line.strip()], delimiter=separator))
            if cells and (line.count(separator) + 1 >= width or not _REMARK.match(cells[0])):
                break
            held, end = [(line, cells), *held], end - len(line)
        if end:
            yield text[:end]
    while held and len(held[0][1]) > 1 and not held[0][0].startswith("#"):
        yield held.pop(0)[0]
    if remarks := [line.strip() for line, cells in held if cells]:
        short = [line for line in remarks if not line.startswith("#")]
        notice(
            f"{name}: skipped {plural(len(remarks), 'line')} below the table, from {quoted(remarks[0])}.",
            Skip("not data", len(remarks) - len(short)),
            *(_footer(line) for line in short),
        )


def _footer(text: str) -> Skip:
    """In a file that is still growing, it is more likely a broken row."""
    return Skip("damaged", 1, f"{quoted(text)} is no row")


def without_footer(bodies: Bodies) -> Iterator[Table]:
    tail, rows = list[Table](), 0
    for body in bodies():
        tail.append(body)
        rows += body.frame.height
        while sum(piece.frame.height for piece in tail[1:]) > _MOST_ROWS:
            yield tail.pop(0)
        del body
    is_whole = rows == sum(piece.frame.height for piece in tail)
    last = [row for piece in tail for row in piece.frame.tail(_MOST_ROWS + 1).rows()][-_MOST_ROWS - 1 :]
    cells = [{at: cell.strip() for at, cell in enumerate(row) if cell and cell.strip()} for row in last]

    def drop() -> str:
        body = tail.pop()
        if body.frame.height > 1 or not tail:
            tail.append(body.slice(0, body.frame.height - 1))
        return body.where(body.frame.height - 1)

    full = next((row for row in reversed(cells) if len(row) > 2), None)
    while full and len(cells) > 1 and _is_remark(cells[-1], full, rows):
        text = next(iter(cells.pop().values()))
        notice(f"Skipped the footer {quoted(text)} at {drop()}.", _footer(text))
    if len(cells) > 1 and _is_total(cells[-1], cells[-2], tail, (lambda: iter(tail)) if is_whole else bodies):
        notice(f"Skipped the totals at {drop()}.", Skip("damaged", 1, "a row seems to hold totals"))
    while tail:
        yield tail.pop(0)


def _is_remark(row: dict[int, str], full: dict[int, str], rows: int) -> bool:
    """A row with no readings has a first cell like that of a `full` row."""
    (at, text), *rest = row.items()
    if len(rest) == 1 and rest[0][1].isdecimal() and len(rest[0][1]) < 19:
        return bool(_COUNT.search(text)) and abs(int(rest[0][1]) - rows) <= 3
    return not rest and at == min(full) and shape_of(text) != shape_of(full[at]) and bool(_REMARK.match(text))


def _is_total(last: dict[int, str], above: dict[int, str], tail: list[Table], bodies: Bodies) -> bool:
    """A host may be called Total, so the word alone is not enough: the numbers must add up."""
    label = next((at for at, cell in last.items() if _TOTAL.fullmatch(cell)), None)
    others = [at for at in last if at != label]
    if not all(re.search(r"\d", last[at]) for at in others):
        return False
    totals = {at: ParsedNumbers.of(pl.Series([last[at]])).by_mark for at in others if label is not None}
    if label is None:
        # Without the word, a name must be missing, and every number must be the largest of its column.
        if not any(at not in last and re.search(r"[^\d\s.,-]|\d-", cell) for at, cell in above.items()):
            return False
        for at in others:
            column = ParsedNumbers.of(pl.concat(piece.frame.to_series(at).tail(100) for piece in tail)).either
            if column[-1] is None or (column.head(-1).abs() > abs(column[-1])).any():
                return False
            totals[at] = ParsedNumbers.of(pl.Series([last[at]])).by_mark
    sums = {at: dict.fromkeys(".,", 0.0) for at in others}
    labels, terms = 0, 0
    with notices_withheld():
        for piece in bodies():
            if label is not None:
                labels += int((piece.frame.to_series(label).str.strip_chars() == last[label]).sum())
                if labels > 1:
                    return False
            for at in others:
                column_of = ParsedNumbers.of(piece.frame.to_series(at))
                terms += int((column_of.either != 0).sum())
                for mark, numbers in column_of.by_mark.items():
                    sums[at][mark] += float(numbers.sum())

    def adds_up(at: int) -> bool:
        """Give or take rounding. The sums include the total itself."""
        return any(
            total is not None and abs(2 * total - sums[at][mark]) <= 0.005 * abs(total) + 1e-9
            for mark, (total,) in totals[at].items()
        )

    if label is None:
        return terms > 3 * len(others) and all(map(adds_up, others))
    if sum(map(adds_up, others)) < math.ceil(len(others) / 2):
        notice(
            f"{tail[-1].where(tail[-1].frame.height - 1)} says {quoted(last[label])} but is not the sum of "
            "the rows above, so it is kept as data. Delete it if it is not."
        )
        return False
    return True
