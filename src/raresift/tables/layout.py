"""Finding the table on a page laid out for people: title, header, empty rows, totals."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

import polars as pl

from raresift.errors import InputError
from raresift.messages import muted, notice, plural, quoted, some
from raresift.tables import limits
from raresift.tables.numerals import Spelled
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


def tidy(
    bodies: Callable[[], Iterator[Table]], header: Sequence[str], place: str, only: Collection[str] | None
) -> Iterator[Table]:
    """Name the text columns of each piece of a file, and set aside what is not data.

    `bodies` reads the pieces from the start, and `place` is where the header is.
    """
    kept = {at for at, name in enumerate(header) if only is not None and fold(name) in only}
    pieces = bodies() if kept else _without_totals(lambda: _without_units(_data_rows(bodies(), header)))
    picked = bool(kept)
    kept = kept or {at for at, name in enumerate(header) if name.strip()}
    for number, body in enumerate(pieces):
        if not picked:
            columns = enumerate(body.frame)
            kept |= {at for at, cells in columns if at not in kept and (cells.str.strip_chars() != "").any()}
        names = [header[at].strip() or f"column {at + 1}" for at in sorted(kept)]
        check_distinct(names, place)
        if not number and all(map(_NUMBER.fullmatch, names)):
            notice(
                f"{place} holds only numbers but is read as the column names. If it is data, add a header."
            )
        named = zip(names, map(body.frame.to_series, sorted(kept)), strict=True)
        yield replace(body, frame=pl.DataFrame(dict(named)))


def _data_rows(bodies: Iterator[Table], header: Sequence[str]) -> Iterator[Table]:
    """Leave out empty rows, and headers where files were joined. Only a sole piece is empty."""
    tests: dict[tuple[str, str], Callable[[str, pl.Series], pl.Series]] = {
        ("empty row", ""): lambda _, cells: (cells.str.strip_chars() == "").fill_null(True)
    }
    if len(header) > 1 and not all(_NUMBER.fullmatch(name) for name in header if name):
        tests["repeat", " of the header"] = lambda name, cells: (
            cells.fill_null("").str.strip_prefix("\ufeff") == name
        )
    counts, given = Counter[tuple[str, str]](), False
    firsts: dict[tuple[str, str], str] = {}
    for body in bodies:
        for kind, test in tests.items():
            skipped = pl.repeat(True, body.frame.height, eager=True)
            for name, cells in zip(header, body.frame, strict=True):
                if not (skipped := skipped & test(name, cells)).any():
                    break
            else:
                counts[kind] += int(skipped.sum())
                firsts[kind] = firsts.get(kind) or body.where(skipped.arg_true()[0])
                body = body.filter(~skipped)
        if body.frame.height:
            given = True
            yield body
    for kind in filter(counts.get, tests):
        notice(f"Skipped {plural(counts[kind], kind[0])}{kind[1]}, the first at {firsts[kind]}.")
    if not given:
        yield body


def _without_units(bodies: Iterator[Table]) -> Iterator[Table]:
    """Historians put a row of units, such as [kPa], under the header."""
    top = [next(bodies)]
    if top[0].frame.height == 1:
        top += itertools.islice(bodies, 1)
    rows = [row for body in top for row in body.frame.head(2).rows()][:2]
    if len(rows) == 2 and len(rows[0]) > 1:
        pairs = [(unit.strip(), below) for unit, below in zip(*rows, strict=True) if unit]
        if all(_UNIT.fullmatch(unit) and not _UNIT.fullmatch(below or "") for unit, below in pairs):
            notice(f"Skipped the units at {top[0].where(0)}.")
            top = top[1:] or [top[0].slice(1, top[0].frame.height - 1)]
    while top:
        yield top.pop(0)
    yield from bodies


def _without_totals(bodies: Callable[[], Iterator[Table]]) -> Iterator[Table]:
    pieces = bodies()
    last, rows = next(pieces), 0
    for body in pieces:
        rows += last.frame.height
        yield last
        last = body
    height = last.frame.height
    if rows + height > 1 and _ends_in_totals(last, bodies if rows else lambda: iter([last])):
        last = last.slice(0, height - 1)
    yield last


def _ends_in_totals(body: Table, bodies: Callable[[], Iterator[Table]]) -> bool:
    """A host may be called Total, so the word alone is not enough: the numbers must add up."""
    last = {at: cell.strip() for at, cell in enumerate(body.frame.row(-1)) if cell and cell.strip()}
    label = next((at for at, cell in last.items() if _TOTAL.fullmatch(cell)), None)
    others = [at for at in last if at != label]
    if label is None or not all(re.search(r"\d", last[at]) for at in others):
        return False
    sums = {at: dict.fromkeys(".,", 0.0) for at in others}
    labels = 0
    with muted():
        for piece in bodies():
            labels += int((piece.frame.to_series(label) == body.frame[-1, label]).sum())
            if labels > 1:
                return False
            for at in others:
                for mark, numbers in Spelled.of(piece.frame.to_series(at)).by_mark.items():
                    sums[at][mark] += float(numbers.sum())

    def adds_up(at: int) -> bool:
        """Give or take rounding. The sums include the total itself."""
        totals = {mark: numbers[0] for mark, numbers in Spelled.of(pl.Series([last[at]])).by_mark.items()}
        return any(
            total is not None and abs(2 * total - sums[at][mark]) <= 0.005 * abs(total) + 1e-9
            for mark, total in totals.items()
        )

    place = body.where(body.frame.height - 1)
    if sum(map(adds_up, others)) < math.ceil(len(others) / 2):
        notice(
            f"{place} says {quoted(last[label])} but is not the sum of the rows above, "
            "so it is kept as data. Delete it if it is not."
        )
        return False
    notice(f"Skipped the totals at {place}.")
    return True
