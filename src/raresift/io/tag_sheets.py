"""Tags from a sheet that an expert filled in."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import polars as pl

from raresift.errors import InputError
from raresift.io.columns import ReadOptions, fold
from raresift.io.formats.formulas import unguard
from raresift.io.formats.layout import check_distinct
from raresift.io.formats.read import Source, read
from raresift.io.table import Table
from raresift.io.values.texts import as_text, to_ids
from raresift.io.values.times import are_days, to_times

LINES_SHOWN = 1_000  # enough to tell whether a sheet belongs to a project

_TEXT_COLUMNS = ("id", "tag", "note", "reviewer")
_COLUMNS = (*_TEXT_COLUMNS, "time")
_SPAN_COLUMNS = ("entity", "start", "end")
_EXPORT_COLUMNS = ("how", "held")
# An export's `how`: whether the row was tagged along with another, and whether it is of a known incident.
HOW = {
    "read": (False, False),
    "along": (True, False),
    "imported": (False, True),
    "imported along": (True, True),
}
_DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class SheetTag:
    """`note` and `reviewer` are None if the sheet lacks the column, and empty if the cell is."""

    id: str
    tag: str
    note: str | None
    reviewer: str | None
    time: datetime | None = None
    where: str = ""  # empty for a tag that came from no sheet
    shown: Mapping[str, str] = field(default_factory=dict)  # what the expert saw of the row, by folded name
    span: tuple[datetime, datetime] | None = (
        None  # if set, `id` is an entity, and the tag is for its rows then
    )
    held: dict[str, int] | None = None  # the alerts that were seen, by kind. By default, all that the row has
    along: bool = False
    imported: bool = False


def read_tags(
    source: Source, options: ReadOptions = _DEFAULTS, beside: Collection[str] = (), entity: str | None = None
) -> list[SheetTag]:
    """Give the rows that have a tag, in the sheet's order. Of other columns, only those `beside` are read.

    A sheet with no ids may have spans of time. `entity` is another name for its column of entities.
    """
    wanted = {*_COLUMNS, *_SPAN_COLUMNS, *_EXPORT_COLUMNS, *map(fold, beside)}
    table = read(source, options, only=wanted)
    found = [name for name in table.frame.columns if fold(name) in wanted]
    is_export = {*_COLUMNS, *_EXPORT_COLUMNS} <= set(map(fold, found))
    if not is_export:  # then columns of those names are the user's own
        unread = set(_EXPORT_COLUMNS) - set(map(fold, beside))
        found = [name for name in found if fold(name) not in unread]
    check_distinct(found, table.name)
    names = {fold(name): name for name in found}
    has_spans = "id" not in names and "start" in names
    for needed in ("tag",) if has_spans else ("id", "tag"):
        if needed not in names:
            raise InputError(
                f"{table.name} has no column {needed!r}. A tag sheet needs the columns id and tag, "
                "as `raresift queue` writes them, or else entity, start, end and tag."
            )
    tagged = as_text(table.cells(names["tag"]).values).str.strip_chars() != ""
    table = table.filter(tagged.fill_null(False))
    absent = [None] * table.frame.height
    if has_spans:
        return _span_tags(table, names, names.get("entity") or names.get(fold(entity or "")), options)
    to_ids(table.cells(names["id"]), unique=False, fix="Put back the id that this row had.")
    text = {key: as_typed(table, name) for key, name in names.items() if key in _TEXT_COLUMNS}
    top = table.slice(0, LINES_SHOWN)
    shown = {key: as_typed(top, name) for key, name in names.items() if key not in _COLUMNS and not is_export}
    times = to_times(table.cells(names["time"]), options).to_list() if "time" in names else absent
    notes, reviewers = text.get("note", absent), text.get("reviewer", absent)
    tags = [
        SheetTag(
            text["id"][row],
            text["tag"][row].strip(),
            notes[row],
            reviewers[row],
            times[row],
            table.where(row),
            {key: cells[row] for key, cells in shown.items()} if row < LINES_SHOWN else {},
        )
        for row in range(table.frame.height)
    ]
    if not is_export:
        return tags
    return list(map(_as_exported, tags, as_typed(table, names["how"]), as_typed(table, names["held"])))


def _as_exported(tag: SheetTag, how: str, held: str) -> SheetTag:
    if (flags := HOW.get(fold(how) or "read")) is None:
        raise InputError(f"{tag.where}: 'how' must be one of {', '.join(HOW)}. Or clear the cell.")
    try:
        counts = json.loads(held.strip() or "null")
        if counts is not None and not all(isinstance(n, int) and n >= 0 for n in dict.values(counts)):
            raise ValueError(held)
    except (TypeError, ValueError):
        raise InputError(
            f"{tag.where}: 'held' must give alerts by kind, as `export` wrote it. Or clear the cell."
        ) from None
    return replace(tag, held=counts, along=flags[0], imported=flags[1])


def _span_tags(
    table: Table, names: Mapping[str, str], entity: str | None, options: ReadOptions
) -> list[SheetTag]:
    def text(name: str | None) -> Sequence[str | None]:
        return as_typed(table, name) if name else [None] * table.frame.height

    def last_moments(name: str) -> list[datetime | None]:
        """A date alone lasts all day."""
        is_day = are_days(table.cells(name))
        times = zip(to_times(table.cells(name), options), is_day, strict=True)
        return [time + timedelta(days=1, microseconds=-1) if whole else time for time, whole in times]

    starts, ends = to_times(table.cells(names["start"]), options), last_moments(names["start"])
    if starts.null_count():
        raise InputError(f"{table.where(starts.is_null().arg_true()[0])} has a tag and no start. Fill it in.")
    if "end" in names:
        ends = [given or own for given, own in zip(last_moments(names["end"]), ends, strict=True)]
    lines = zip(*map(text, (entity, *map(names.get, _TEXT_COLUMNS[1:]))), starts, ends, strict=True)
    return [
        SheetTag(
            who or "", tag.strip(), note, reviewer, where=table.where(row), span=(start, end), imported=True
        )
        for row, (who, tag, note, reviewer, start, end) in enumerate(lines)
    ]


def as_typed(table: Table, name: str) -> list[str]:
    text = as_text(table.cells(name).values).fill_null("")
    from_csv = pl.Series(
        [origin.is_csv for origin in table.origins for _ in range(len(origin.numbers))], dtype=pl.Boolean
    )
    return unguard(text).zip_with(from_csv, text).to_list()
