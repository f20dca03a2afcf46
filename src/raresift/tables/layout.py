"""Finding the table on a page laid out for people: title, header, empty rows, totals."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from raresift.errors import InputError
from raresift.messages import notice, plural, quoted, some
from raresift.tables import limits
from raresift.tables.numerals import sums_to_last
from raresift.tables.schema import fold
from raresift.tables.table import Table

HEADER_SEARCH_ROWS = 60

_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d\s*")
_UNIT = re.compile(r"\[[^\]]{0,20}\]|\((?![\d.,]+\))[^)]{0,20}\)|-")
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt|totale|totaal|somme|suma)\b.{0,20}", re.I)


def find_header(rows: Sequence[Sequence[str]], known: Collection[str] | None = None) -> int:
    """Give the index of the row that names the columns. At least one row must have text."""
    if known:
        for index, row in enumerate(rows):
            if sum(fold(cell) in known for cell in row) >= 2:
                return index
    filled = {index: [at for at, cell in enumerate(row) if cell.strip()] for index, row in enumerate(rows)}
    filled = {index: places for index, places in filled.items() if places}
    width = max(map(len, filled.values()))
    last = max(places[-1] for places in filled.values())

    def is_title(index: int) -> bool:
        short = len(filled[index]) <= max(2, width // 2) or rows[index][0].startswith("#")
        return short and filled[index][-1] < last

    def has_numbers(index: int) -> bool:
        return any(_NUMBER.fullmatch(cell) for cell in rows[index])

    header = next(index for index in filled if not is_title(index))
    above = [index for index in filled if index < header and len(filled[index]) > 1]
    below = [filled[index][-1] for index in filled if index > header]
    if above and (has_numbers(header) or max(below, default=0) <= filled[above[0]][-1]):
        # It is data with a cell too many, and what looked like a title is the header.
        return next((index for index in above if not has_numbers(index)), above[0])
    return header


def check_width(count: int, place: str) -> None:
    if count > limits.COLUMNS:
        raise InputError(
            f"{place} has {count:,} columns, and the limit is {limits.COLUMNS:,}. "
            "Export fewer, with one row per observation."
        )


def check_distinct(names: Sequence[str], place: str) -> None:
    for key, count in Counter(map(fold, names)).items():
        if count > 1:
            same = [f"{quoted(name)} (column {at})" for at, name in enumerate(names, 1) if fold(name) == key]
            raise InputError(
                f"{place}: {some(same)} have the same name; case and outer spaces do not count. "
                "Rename all but one, or add a header if the columns have none."
            )


def tidy(body: Table, header: Sequence[str], place: str, only: Collection[str] | None) -> Table:
    """Name the text columns of `body`, and set aside what is not data. `place` is where the header is."""
    if only is not None:
        wanted = [(name.strip(), cells) for name, cells in zip(header, body.frame, strict=True)]
        wanted = [(name, cells) for name, cells in wanted if fold(name) in only]
        check_distinct([name for name, _ in wanted], place)
        if wanted:
            return replace(body, frame=pl.DataFrame(dict(wanted)))
    body = _without_empty_rows(body)
    body = _without_repeated_header(body, header)
    body = _without_units(body)
    body = _without_totals(body)
    named = [
        (name.strip() or f"column {at}", cells)
        for at, (name, cells) in enumerate(zip(header, body.frame, strict=True), 1)
        if name.strip() or (cells.str.strip_chars() != "").any()
    ]
    check_distinct([name for name, _ in named], place)
    if all(_NUMBER.fullmatch(name) for name, _ in named):
        notice(f"{place} holds only numbers but is read as the column names. If it is data, add a header.")
    return replace(body, frame=pl.DataFrame(dict(named)))


def _without_empty_rows(body: Table) -> Table:
    empty = pl.repeat(True, body.frame.height, eager=True)
    for cells in body.frame:
        empty &= (cells.str.strip_chars() == "").fill_null(True)
        if not empty.any():
            return body
    notice(
        f"Skipped {plural(int(empty.sum()), 'empty row')}, the first at {body.where(empty.arg_true()[0])}."
    )
    return body.filter(~empty)


def _without_repeated_header(body: Table, header: Sequence[str]) -> Table:
    """Files joined end to end repeat their header."""
    if len(header) < 2 or all(_NUMBER.fullmatch(name) for name in header if name):
        return body
    repeated = pl.repeat(True, body.frame.height, eager=True)
    for name, cells in zip(header, body.frame, strict=True):
        repeated &= cells.fill_null("").str.strip_prefix("\ufeff") == name
        if not repeated.any():
            return body
    first = body.where(repeated.arg_true()[0])
    notice(f"Skipped {plural(int(repeated.sum()), 'repeat')} of the header, the first at {first}.")
    return body.filter(~repeated)


def _without_units(body: Table) -> Table:
    """Historians put a row of units, such as [kPa], under the header."""
    if min(body.frame.shape) < 2:
        return body
    pairs = [(unit.strip(), below) for unit, below in zip(*body.frame.head(2).rows(), strict=True) if unit]
    if not all(_UNIT.fullmatch(unit) and not _UNIT.fullmatch(below or "") for unit, below in pairs):
        return body
    notice(f"Skipped the units at {body.where(0)}.")
    return body.slice(1, body.frame.height - 1)


def _without_totals(body: Table) -> Table:
    """A host may be called Total, so the word alone is not enough: the numbers must add up."""
    height = body.frame.height
    if height < 2:
        return body
    last = {at: cell.strip() for at, cell in enumerate(body.frame.row(-1)) if cell and cell.strip()}
    label = next((at for at, cell in last.items() if _TOTAL.fullmatch(cell)), None)
    if label is None or body.frame.to_series(label).is_in([body.frame[-1, label]]).sum() > 1:
        return body
    others = [body.frame.to_series(at) for at, cell in last.items() if at != label and re.search(r"\d", cell)]
    words = len(last) - 1 - len(others)
    if words or sum(map(sums_to_last, others)) < math.ceil(len(others) / 2):
        if not words:
            notice(
                f"{body.where(height - 1)} says {quoted(last[label])} but is not the sum of the rows above, "
                "so it is kept as data. Delete it if it is not."
            )
        return body
    notice(f"Skipped the totals at {body.where(height - 1)}.")
    return body.slice(0, height - 1)
