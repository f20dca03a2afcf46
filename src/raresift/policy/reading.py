"""A policy from a sheet, a frame or some records. One bad line refuses them all."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from raresift.errors import InputError
from raresift.io.columns import ReadOptions, find_name, fold
from raresift.io.formats.layout import check_distinct
from raresift.io.formats.read import Source, read
from raresift.io.table import Cells, Origin, Table
from raresift.io.tag_sheets import as_typed
from raresift.io.values.severity import is_number, reaches
from raresift.io.values.texts import as_text, to_names
from raresift.io.values.times import are_days, to_times
from raresift.messages import quoted, some
from raresift.policy.addresses import MEANT, networks
from raresift.policy.patterns import folded
from raresift.policy.spans import bounds
from raresift.policy.subjects import Subjects
from raresift.policy.table import ACTIONS, CELLS, CONDITIONS

Records = Sequence[Mapping[str, Any]]
PolicySource = Source | Records

MOST_LINES = 1_000_000
MOST_FIELDS = 1_000
_WRITTEN_BESIDE = ("line", "by", "at", "hits")  # by `Project.policy`, and not read back


def read_policy(
    source: PolicySource, options: ReadOptions, subjects: Subjects, counts_steps: bool
) -> pl.DataFrame:
    """The `CELLS` of each line, as text."""
    table = _table(source, options)
    check_distinct(table.frame.columns, table.name)
    if table.frame.height > MOST_LINES:
        raise InputError(f"{table.name} has more than {MOST_LINES:,} lines. Join addresses into ranges.")
    names = {fold(name): name for name in table.frame.columns}
    if "action" not in names:
        raise InputError(
            f"{table.name} has no column 'action'. A policy's first line names its columns: action, and any "
            f"of {', '.join(CELLS[1:])}."
        )
    for key in names.keys() - {*CELLS, *_WRITTEN_BESIDE}:
        if to_names(table.cells(names[key]).values).is_not_null().any():
            find_name(names[key], CELLS, f"{table.name}: a policy")
    empty = pl.repeat("", table.frame.height, eager=True)
    frame = pl.DataFrame({key: _text(table, names[key]) if key in names else empty for key in CELLS})
    is_filled = frame.select(pl.any_horizontal(pl.all() != "")).to_series()
    table, frame = table.filter(is_filled), frame.filter(is_filled)
    cells = {key: Cells(frame[key].alias(""), names.get(key, key), table) for key in CELLS}
    frame = frame.with_columns(action=folded(frame["action"]))
    cells["action"].refuse(~frame["action"].is_in(ACTIONS), "is not an action. Write always or never.")
    if len(bare := frame.select(pl.all_horizontal(pl.col(CONDITIONS) == "")).to_series().arg_true()):
        raise InputError(
            f"{table.where(bare[0])} has no condition, so it would match everything. Fill in one of "
            f"{', '.join(CONDITIONS)}."
        )
    if frame["field"].n_unique() > MOST_FIELDS:
        raise InputError(
            f"{table.name} names more than {MOST_FIELDS:,} fields. Do they belong under 'value'?"
        )
    _check_subjects(cells, subjects)
    for key in ("entity", "value"):
        _check_ranges(cells[key])
    _check_severities(cells["severity"], frame["field"], subjects)
    options = replace(options, timezone=subjects.rows.options.timezone)
    start, end = (_respelled(cells[key], options, counts_steps) for key in ("start", "end"))
    is_late = bounds(end, options.timezone, True) < bounds(start, options.timezone, False)
    cells["end"].refuse(is_late.fill_null(False), "is before its start.")
    return frame.with_columns(start=start, end=end)


def _table(source: Any, options: ReadOptions) -> Table:
    if not isinstance(source, list | tuple) or not all(isinstance(each, Mapping) for each in source):
        return read(source, options)
    names = dict.fromkeys(["action", *(name for record in source for name in record)])
    columns = {
        str(name): [None if (cell := record.get(name)) is None else str(cell) for record in source]
        for name in names
    }
    frame = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
    return Table(frame, "the policy", (Origin("", range(1, frame.height + 1)),))


def _text(table: Table, name: str) -> pl.Series:
    return to_names(pl.Series(as_typed(table, name), dtype=pl.String)).fill_null("")


def _check_subjects(cells: Mapping[str, Cells], subjects: Subjects) -> None:
    stored = subjects.stored
    for keys, is_there, problem in (
        (["entity"], stored.entity, "this project has no entity. Use field and value."),
        (["kind"], subjects.lines, "only a log has kinds. Name a column under 'field'."),
        (["severity"], subjects.scales, "this project has no severity. Use field and value."),
        (["start", "end"], stored.time, "this project has no time."),
    ):
        for key in () if is_there else keys:
            cells[key].refuse(cells[key].values != "", f"cannot match: {problem}")


def _check_ranges(cells: Cells) -> None:
    keys = folded(cells.values)
    # Four numbers alone may be a version.
    meant = keys.filter(keys.str.contains(MEANT) & keys.str.contains("[/-]")).unique()
    cells.refuse(
        keys.is_in([text for text in meant if not networks(text)]),
        "is not a range of addresses. Write it like 203.0.113.0/24, 2001:db8::/32 or 10.0.0.5-10.0.0.9.",
    )


def _check_severities(cells: Cells, fields: pl.Series, subjects: Subjects) -> None:
    seen = [(kind.source, kind.severity) for kind in subjects.rows.columns if kind.severity]
    examples = some(map(quoted, sorted({text for _, text in seen})), 8) or "none"
    typed = pl.DataFrame({"least": cells.values, "field": fields}).filter(pl.col("least") != "")
    for least, named in typed.unique(maintain_order=True).rows():
        fitting = [
            scale
            for field, scale in subjects.scales_named(named)
            if any(
                reaches(text, least, scale) is not None
                for text in {text for mark, text in seen if mark == field.mark} or {least}
            )
        ]
        if not fitting:
            problem = f"has no place among this log's severities. So far it has had {examples}."
        elif is_number(least) and len({each.scale for each in fitting}) > 1:
            columns = some(dict.fromkeys(quoted(each.column) for each in fitting))
            problem = (
                f"means different things in {columns}. Name the column that you "
                "mean under 'field', or write a word such as high."
            )
        else:
            continue
        cells.refuse((cells.values == least) & (fields == named), problem)


def _respelled(cells: Cells, options: ReadOptions, counts_steps: bool) -> pl.Series:
    """So that a line means the same whichever lines stand beside it."""
    is_filled = cells.values != ""
    if not is_filled.any():
        return cells.values
    numbers = cells.values.cast(pl.Float64, strict=False)
    if counts_steps:
        is_step = numbers.is_between(-1e12, 1e12).fill_null(False)
        cells.refuse(is_filled & ~is_step, "is not a step number, which this project's times are.")
        return as_text(numbers).fill_null("")
    # A yearless time would be put into the past, and a small number into 1970.
    cells.refuse(
        (is_filled & ~cells.values.str.contains(r"\d{4}|\d+([-/.])\w+[-/.]\d\d"))
        | (numbers < 1e7).fill_null(False),
        "is not a time with a year. Write it like 2026-03-25 or 2026-03-25 14:00.",
    )
    given, is_day = replace(cells, values=cells.values.replace("", None)), are_days(cells)
    days = to_times(given, replace(options, timezone=None))
    cells.refuse(is_filled & days.is_null(), "is not a time. Write it like 2026-03-25 or 2026-03-25 14:00.")
    table = cells.table.filter(~is_day)
    times = to_times(Cells(given.values.filter(~is_day), cells.name, table), options)
    spelled = times.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    return days.dt.to_string("%Y-%m-%d").scatter((~is_day).arg_true(), spelled).fill_null("")
