"""Alert logs: the length of their windows, and which of their lines are alerts."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from raresift.errors import InputError
from raresift.io.columns import fold
from raresift.io.skips import NewColumns, Skip
from raresift.io.table import Lookout, Table
from raresift.io.values.texts import as_text
from raresift.messages import notice, plural, quoted

_UNITS = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hour", "hours"), 3_600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("w", "week", "weeks"), 604_800),
}
_NO_ALERT = ("", "-")  # Kibana writes a dash for a field that a record lacks.
_LONGEST_WINDOW = 366 * 86_400


def parse_window(window: str | int) -> int:
    """Give a window's length in seconds.

    >>> parse_window("5m"), parse_window("1h")
    (300, 3600)
    """
    match = re.fullmatch(r"([0-9]{1,9}) ?([a-z]+)", f"{window}s" if isinstance(window, int) else fold(window))
    seconds = int(match[1]) * _UNITS.get(match[2], 0) if match else 0
    if not 0 < seconds <= _LONGEST_WINDOW:
        raise InputError(
            f"--window {quoted(window)} is not a length from a second to a year. "
            "Write it like 30s, 5m, 1h or 1d."
        )
    return seconds


class LinesWithoutKind:
    """The lines that name no alert."""

    def __init__(self, detector: str, lookout: Lookout | None) -> None:
        self._detector, self._lookout = detector, lookout
        self.count, self._first, self._renamed = 0, "", Skip("renamed", 0)
        self._stand_ins: dict[str, None] = {}

    def add(self, count: int, place: str) -> None:
        self.count, self._first = self.count + count, self._first or place

    def look_at(self, record: Mapping[str, Any], line: int) -> None:
        """It may be an alert after all."""
        if self._lookout and (field := self._lookout.field_in(record)):
            problem = (
                f"has nothing in {quoted(self._detector)}, but is an alert by its {quoted(field)}. "
                "If a field was renamed, give it its old name or start a new project"
            )
            first = self._renamed if self._renamed.lines else Skip("renamed", 0, problem, line)
            self._renamed = replace(first, lines=first.lines + 1)
        elif self._lookout:
            self._stand_ins |= dict.fromkeys(self._lookout.stand_ins(record))

    def tell(self) -> None:
        if self.count:
            lines, detector = plural(self.count, "line"), quoted(self._detector)
            others = Skip("no alert", self.count - self._renamed.lines)
            notice(
                f"Skipped {lines} with nothing in {detector}, the first at {self._first}.",
                others,
                self._renamed,
                NewColumns(() if self._renamed.lines else tuple(self._stand_ins)),
            )


def alert_lines(parts: Iterable[Table], detector: str, lookout: Lookout | None = None) -> Iterator[Table]:
    """The same source without the lines that name no alert, such as Suricata's flow records."""
    unnamed, drops = LinesWithoutKind(detector, lookout), 0
    for table in parts:
        if (repeats := _drop_records(table, detector)).any():
            table, drops = table.filter(~repeats), drops + int(repeats.sum())
        names = [name for name in table.frame.columns if fold(name) == fold(detector)]
        nothing = pl.repeat(None, table.frame.height, dtype=pl.String, eager=True)
        kinds = as_text(table.cells(names[0]).values) if names else nothing
        if (blank := kinds.str.strip_chars().is_in(_NO_ALERT).fill_null(True)).any():
            others, table = table.filter(blank), table.filter(~blank)
            unnamed.add(others.frame.height, others.where(0))
            if lookout:
                numbers = (number for origin in others.origins for number in origin.numbers)
                for record, number in zip(others.frame.iter_rows(named=True), numbers, strict=True):
                    unnamed.look_at(record, number)
        yield table
    unnamed.tell()
    if drops:
        notice(f"Skipped {plural(drops, 'drop record')}: each repeats an alert.", Skip("no alert", drops))


def _drop_records(table: Table, detector: str) -> pl.Series:
    """Suricata logs an alert that blocks a packet twice: as an alert, and within the record of the drop."""
    for name in table.frame.columns:
        signature = name.removesuffix("event_type") + "alert.signature"
        if name.endswith("event_type") and name != detector and signature in table:
            is_drop = as_text(table.cells(name).values).eq_missing("drop")
            return is_drop & table.cells(signature).values.is_not_null()
    return pl.Series(dtype=pl.Boolean)
