"""Finding the table on a page laid out for people: title, header, units, empty rows."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterator, Sequence
from dataclasses import replace

import polars as pl

from raresift.errors import InputError
from raresift.io import limits
from raresift.io.columns import fold
from raresift.io.formats.footers import without_footer
from raresift.io.skips import Skip
from raresift.io.table import Request, Table
from raresift.io.values.numerals import MISSING_WORDS, is_status
from raresift.io.values.texts import shape_of
from raresift.io.values.units import UNITS
from raresift.io.values.written_times import looks_like_times
from raresift.messages import notice, notices_withheld, plural, quoted, some

TOP_ROWS = 60  # in which a header is looked for first
NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d\s*")
_UNIT = re.compile(r"\[[^\]]{0,20}\]|\((?![\d.,]+\))[^)]{0,20}\)|-+")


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
        return any(NUMBER.fullmatch(cell) for cell in rows[index])

    header = next(index for index in filled if not is_title(index))
    above = [index for index in filled if index < header and len(filled[index]) > 1]
    below = [filled[index][-1] for index in filled if index > header]
    if above and (has_numbers(header) or max(below, default=0) <= filled[above[0]][-1]):
        # It is data with a cell too many, and what looked like a title is the header.
        return next((index for index in above if not has_numbers(index)), above[0])
    return header


def deep_header(rows: Sequence[Sequence[str]]) -> int | None:
    """The header below a title so long that it looks like a narrow table: nearly all later rows are wider."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    narrow = max(widths[:TOP_ROWS], default=0)
    index = next((at for at, width in enumerate(widths) if width > max(narrow, 1)), len(rows))
    below = [width for width in widths[index + 1 :] if width]
    if not below or sum(width > max(narrow, 1) for width in below) < 0.9 * len(below):
        return None
    return None if any(map(NUMBER.fullmatch, rows[index])) else index


def check_is_header(names: Sequence[str], below: Sequence[Sequence[str]], place: str) -> None:
    """Names may be numbers. But text that recurs in its own column, or a time among times, is data."""
    rows = [row for row in below if len(row) == len(names) and list(map(fold, row)) != list(map(fold, names))]
    alike, unlike = list[str](), 0
    for at, name in enumerate(map(str.strip, names if len(names) > 1 and rows else ())):
        cells = [row[at].strip() for row in rows]
        if not name:
            continue
        if (
            NUMBER.fullmatch(name)
            or name in cells
            or (name[0].isdigit() and shape_of(name) == shape_of(cells[0]))
        ):
            alike.append(name)
        elif NUMBER.fullmatch(cells[0]):
            return
        else:
            unlike += 1
    if len(alike) >= max(2 * unlike, 2) and not all(map(NUMBER.fullmatch, alike)):
        raise InputError(
            f"{place} looks like data and not a header ({some(map(quoted, names), 4)}). "
            "Add a line above it that names the columns."
        )


def unused_name(name: str, taken: Container[str]) -> str:
    """`taken` holds folded names.

    >>> unused_name("Load", {"load"})
    'Load (2)'
    """
    names = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
    return next(name for name in names if fold(name) not in taken)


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
    bodies: Callable[[], Iterator[Table]],
    header: Sequence[str],
    place: str,
    request: Request,
    idle: Collection[str] = (),
) -> Iterator[Table]:
    """Name the text columns of each piece of a file, and set aside what is not data.

    `bodies` reads the pieces from the start, and `place` is where the header is. `idle` names are left out.
    """
    kept = {at for at, name in enumerate(header) if fold(name) in (request.only or ())}
    if picked := bool(kept):
        pieces = bodies()
    elif request.is_exact:
        pieces = _data_rows(bodies(), header)
    else:
        pieces = without_footer(lambda: _without_units(_data_rows(bodies(), header)))
    twins = {} if request.is_exact else _twins(bodies, header, place, request.forgives)
    unwanted = {at for at, name in enumerate(header) if name in idle} | set(twins)
    given = _told_apart(header, twins, place) if request.forgives else header
    kept = kept or {at for at, name in enumerate(header) if name.strip()}
    for number, body in enumerate(pieces):
        if not picked:
            columns = enumerate(body.frame)
            kept |= {at for at, cells in columns if at not in kept and (cells.str.strip_chars() != "").any()}
        kept -= unwanted
        names = [given[at].strip() or f"column {at + 1}" for at in sorted(kept)]
        check_distinct(names, place)
        if not number and all(map(NUMBER.fullmatch, names)):
            notice(
                f"{place} holds only numbers but is read as the column names. If it is data, add a header."
            )
        series = body.frame.get_columns()
        for at, first in twins.items():
            series[first] = series[first].fill_null(series[at])
        named = zip(names, (series[at] for at in sorted(kept)), strict=True)
        yield replace(body, frame=pl.DataFrame(dict(named)))


def _twins(
    bodies: Callable[[], Iterator[Table]], header: Sequence[str], place: str, is_log: bool
) -> dict[int, int]:
    """The columns that are one with an earlier column of their name, each with that column.

    They are copies. Or a tool spells a field in two ways, as Sysmon does, and no row has two values for it.
    """
    firsts: dict[str, int] = {}
    twins = {at: firsts.setdefault(fold(name), at) for at, name in enumerate(header) if name.strip()}
    twins = {at: first for at, first in twins.items() if first != at}
    copies = set(twins)
    with notices_withheld():
        for body in bodies() if twins else ():
            for at, first in list(twins.items()):
                cells, earlier = body.frame.to_series(at), body.frame.to_series(first)
                if not cells.equals(earlier):
                    copies.discard(at)
                    differs = (cells != earlier) & (cells != header[at])  # The header may be repeated.
                    if differs.any() or (not is_log and header[at].strip() == header[first].strip()):
                        del twins[at]
            if not twins:
                break
    for at, first in twins.items():
        name = quoted(header[at].strip())
        if at in copies:
            notice(f"{place}: left out column {at + 1}, an identical copy of {name}.")
        else:
            notice(f"{place}: read {name} and {quoted(header[first].strip())} as one column.")
    return twins


def _told_apart(header: Sequence[str], twins: Container[int], place: str) -> list[str]:
    """A log may have two fields that differ only by case, such as Windows' ProcessID and ProcessId."""
    names, taken, above = list(header), set(map(fold, header)), dict[str, str]()
    for at, name in enumerate(map(str.strip, header)):
        if (first := above.setdefault(fold(name), name)) != name and at not in twins:
            names[at] = unused_name(name, taken)
            taken.add(fold(names[at]))
            notice(f"{place} has two columns that read as {quoted(first)}. One is named {quoted(names[at])}.")
    return names


def _data_rows(bodies: Iterator[Table], header: Sequence[str]) -> Iterator[Table]:
    """Leave out empty rows, and headers where files were joined. Only a sole piece is empty."""
    tests: dict[tuple[str, str], Callable[[str, pl.Series], pl.Series]] = {
        ("empty row", ""): lambda _, cells: (cells.str.strip_chars() == "").fill_null(True)
    }
    if len(header) > 1 and not all(NUMBER.fullmatch(name) for name in header if name):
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
        skip = Skip("not data", counts[kind])
        notice(f"Skipped {plural(counts[kind], kind[0])}{kind[1]}, the first at {firsts[kind]}.", skip)
    if not given:
        yield body


def _without_units(bodies: Iterator[Table]) -> Iterator[Table]:
    """Historians put a row of units, such as [kPa], under the header."""
    top = [next(bodies)]
    if top[0].frame.height == 1:
        top += itertools.islice(bodies, 1)
    rows = [row for body in top for row in body.frame.head(2).rows()][:2]
    if len(rows) == 2 and len(rows[0]) > 1 and _are_units(*rows):
        notice(f"Skipped the units at {top[0].where(0)}.", Skip("damaged", 1, "a row seems to hold units"))
        top = top[1:] or [top[0].slice(1, top[0].frame.height - 1)]
    while top:
        yield top.pop(0)
    yield from bodies


def _are_units(row: Sequence[str | None], next_row: Sequence[str | None]) -> bool:
    pairs = [(unit.strip(), below or "") for unit, below in zip(row, next_row, strict=True) if unit]
    if all(_UNIT.fullmatch(unit) and not _UNIT.fullmatch(below) for unit, below in pairs):
        return True
    over_numbers = [unit for unit, below in pairs if NUMBER.fullmatch(below)]
    words = [unit for unit in over_numbers if unit.lower() not in MISSING_WORDS and not is_status(unit)]
    if not words or any(re.match(r"\W?\d", unit) for unit, _ in pairs):
        return False
    if sum(unit in UNITS or unit == "%" for unit in words) >= len(pairs) / 3:
        return True
    # There are too many units to know them all. But a row of data would have a time, as the next one has.
    has_time, next_has = (looks_like_times(pl.Series(r, dtype=pl.String)).any() for r in (row, next_row))
    return next_has and not has_time
