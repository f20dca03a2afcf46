"""Finding the table on a page laid out for people: title, header, empty rows, totals."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from raresift.errors import InputError
from raresift.tables import limits
from raresift.tables.notices import notice, plural, quoted, some
from raresift.tables.numerals import sums_to_last
from raresift.tables.schema import fold
from raresift.tables.table import Table

HEADER_SEARCH_ROWS = 60

_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d\s*")
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt|totale|totaal|somme|suma)\b.{0,20}", re.I)


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """Give the index of the row that names the columns. At least one row must have text."""
    filled = {index: [at for at, cell in enumerate(row) if cell.strip()] for index, row in enumerate(rows)}
    filled = {index: places for index, places in filled.items() if places}
    width = max(map(len, filled.values()))
    last = max(places[-1] for places in filled.values())

    def is_title(index: int) -> bool:
        places = filled[index]
        remark = rows[index][0].startswith("#") and places[-1] < last
        return remark or (places[-1] < last and len(places) <= max(2, width // 2))

    header = next((index for index in filled if not is_title(index)), min(filled))
    if any(_NUMBER.fullmatch(cell) for cell in rows[header]):
        # That looks like data, so a short row above it is a header with names missing.
        return max((index for index in filled if index < header and len(filled[index]) > 1), default=header)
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
    return body.filter(pl.int_range(height, eager=True) < height - 1)
