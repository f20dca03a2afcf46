"""The sources of an alert log, and the one shape that their lines are stored in.

A log that began with one source keeps that source's columns. One that began with several has plain names for
time, entity and kind. A source that joins keeps the schema under which its own files are read.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import polars as pl

from raresift.errors import InputError
from raresift.io import limits
from raresift.io.columns import AlertLog, Column, LogSource, ReadOptions, Schema, fold
from raresift.io.schema.known_logs import FAST_ALERTS, SURICATA
from raresift.io.schema.tools import KIND, tool_of
from raresift.messages import notice, quoted

MARK = "\x1d"  # between its source and a stored kind: rule 1002 of one tool is not that of another
_UNNAMED = "alerts"


def sources_of(lines: Schema) -> tuple[LogSource, ...]:
    assert lines.log
    if lines.log.sources:
        return lines.log.sources
    tool = None if lines.log.name else tool_of(column.name for column in lines.columns)
    return (LogSource(lines.log.name or (tool.name if tool else _UNNAMED), lines, is_first=True),)


def has_only_fast_alerts(schema: Schema) -> bool:
    names = {source.name for source in sources_of(schema)} if schema.log else set()
    return FAST_ALERTS in names and SURICATA not in names


def blank_log(sources: Sequence[LogSource]) -> Schema:
    """The schema of a log that begins with all of these."""
    why = "of every source"
    columns = [Column("time", "time", why, chosen_by="user"), Column(KIND, "category", why, chosen_by="user")]
    if any(source.schema.entity for source in sources):
        columns.insert(1, Column("entity", "entity", why, chosen_by="user"))
    lines = Schema(tuple(columns), ReadOptions(), AlertLog(KIND, sources[0].log.window_seconds), timed=True)
    return _joined(lines, (), sources)


def with_sources(lines: Schema, met: Iterable[LogSource | None]) -> Schema:
    """With those of `met` that are new to the log."""
    known = sources_of(lines) if lines.log else ()
    new = {s.name: s for s in met if s and s.name not in {own.name for own in known}}
    return _joined(lines, known, list(new.values())) if new else lines


def _joined(lines: Schema, known: Sequence[LogSource], new: Sequence[LogSource]) -> Schema:
    assert lines.log
    if len(known) + len(new) > limits.SOURCES:
        raise InputError(
            f"With {new[-1].name} there would be more than {limits.SOURCES} sources. Start another project."
        )
    columns = {fold(column.name): column for column in lines.columns}
    for source in new:
        if source.schema.entity and not lines.entity:
            notice(
                f"This project has no entity, so {quoted(source.schema.entity)} of {source.name} is a field. "
                "To count by entity, give `init` all sources at once."
            )
        fields = [column for column in source.schema.columns if column.name not in _keys(source, lines)]
        for column, name in zip(fields, stored_names(source, lines, (c.name for c in fields)), strict=True):
            field = Column(name, "context") if column.role == "entity" else replace(column, name=name)
            columns.setdefault(fold(name), field)
    # The year is that of one file's first line.
    kept = (s.reading(replace(s.schema.options, year=None)) for s in (*known, *new))
    return replace(lines, columns=tuple(columns.values()), log=replace(lines.log, sources=tuple(kept)))


def _keys(source: LogSource, lines: Schema) -> dict[str, str]:
    """From the source's names for time, kind and entity to the log's."""
    assert lines.log
    pairs = (source.schema.time, lines.time), (source.schema.entity, lines.entity)
    return {own: common for own, common in pairs if own and common} | {
        source.log.detector: lines.log.detector
    }


def stored_names(source: LogSource, lines: Schema, names: Iterable[str]) -> list[str]:
    """The log's names for some of a source's columns. Fields of one name share a column."""
    if source.is_first:
        return list(names)
    keys, spelled = _keys(source, lines), {fold(column.name): column.name for column in lines.columns}
    taken = {fold(column.name) for column in lines.columns if column.role not in ("context", "ignore")}
    apart = ((name, f"{source.name}.{name}" if fold(name) in taken else name) for name in names)
    return [keys.get(name) or spelled.get(fold(field), field) for name, field in apart]


def own_names(source: LogSource, lines: Schema) -> dict[str, str]:
    """From the log's names to the source's own, for the columns that it had when it joined."""
    names = [column.name for column in source.schema.columns]
    return dict(zip(stored_names(source, lines, names), names, strict=True))


def own_name(source: LogSource, lines: Schema, stored: str) -> str:
    """A field's name in the source's own lines."""
    if source.is_first:
        return stored
    later = stored.removeprefix(f"{source.name}.")
    return own_names(source, lines).get(
        stored, later if stored_names(source, lines, [later]) == [stored] else stored
    )


def source_marked(lines: Schema, mark: str) -> LogSource:
    return next(source for source in sources_of(lines) if source.mark == mark)


def read_by(source: LogSource, lines: Schema) -> Schema:
    """The schema under which a source's files are converted."""
    return replace(lines, options=source.schema.options) if source.is_first else source.schema


def in_one_shape(frame: pl.DataFrame, source: LogSource, lines: Schema) -> pl.DataFrame:
    """`frame` was converted under `read_by`."""
    assert lines.log
    if source.is_first:
        return frame
    stored = dict(zip(stored_names(source, lines, frame.columns), frame, strict=True))
    ignored = stored_names(source, lines, (c.name for c in source.schema.columns if c.role == "ignore"))
    for name in set(ignored) & set(lines.context):  # another source's field of that name is shown
        stored.pop(name, None)
    stored[lines.log.detector] = source.name + MARK + stored[lines.log.detector].cast(pl.String)
    if lines.entity and lines.entity not in stored:
        stored[lines.entity] = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
    return pl.DataFrame(stored)


def marks_of(stored: pl.Series, marks: Collection[str]) -> pl.Series:
    """From the detector column to the `LogSource.mark` of each line, which is one of `marks` or empty.

    >>> marks_of(pl.Series([f"Zeek{MARK}Scan", "5710"]), ["Zeek"]).to_list()
    ['Zeek', '']
    """
    if not any(marks):
        return pl.repeat("", len(stored), eager=True)
    found = stored.cast(pl.String).str.extract(f"^([^{MARK}]*){MARK}")
    return found.set(~found.is_in(list(marks)).fill_null(False), "")


def as_written(stored: pl.Series, mark: str) -> pl.Series:
    """The detector column of one source's lines, as that source has it."""
    return stored.str.strip_prefix(mark + MARK) if mark else stored


def names_by_mark(lines: Schema) -> dict[str, str]:
    return {source.mark: source.name for source in sources_of(lines)}


def sources_of_kinds(lines: Schema | None, rows: Schema) -> dict[str, str]:
    """The source of each kind, by its name. Nothing, where there is only one to name."""
    names = names_by_mark(lines) if lines and lines.log and lines.log.sources else {}
    return {column.name: names[column.source] for column in rows.detectors if column.source in names}


def describing(lines: Schema) -> tuple[set[str], set[str]]:
    """The columns that only hold a kind's title or part of its name, and those that hold its severity."""
    titles, severities, fields = set[str](), set[str](), set[str]()
    for source in sources_of(lines):
        title, *graded = stored_names(
            source, lines, [source.log.title, *(s.column for s in source.log.severities)]
        )
        joined = (built for built in source.schema.built if built.joins and built.name == source.log.detector)
        naming = {title, *stored_names(source, lines, (name for built in joined for name in built.sources))}
        titles |= naming
        severities.update(graded)
        fields |= set(stored_names(source, lines, source.schema.context)) - {*naming, *graded}
    return titles - fields, severities - fields
