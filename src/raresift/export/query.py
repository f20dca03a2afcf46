"""A log's rule as a whole query, which DuckDB runs on the files that the log came in."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from raresift.export.log_fields import entity_fields, time_fields
from raresift.export.query_files import selected, unpacked
from raresift.export.query_times import time_sql
from raresift.export.rule import Among, LineCondition, Lines, LogRule, OneOf
from raresift.export.sql_text import literal, name
from raresift.io.columns import LogSource, Schema
from raresift.io.overlap import Export
from raresift.io.schema.sources import source_marked, sources_of, stored_names
from raresift.io.table import FileForm

# A cell that begins with -- would get a quote before it in a CSV file.
ON_FILES = "/* For DuckDB. Run it in the folder that holds the log, or change the file's name below. */"
PACKED = "/* Unpack the log first: DuckDB reads only gzip and zstd. */"
ON_LINES = (
    "/* For DuckDB. It does not run on the log itself, but on the output of this, for a row or an episode:\n"
    "   raresift lines PROJECT ID --out lines.parquet */"
)


def query_of(rule: LogRule, schema: Schema, files: Sequence[Export]) -> str:
    """A flag rule gives the `entity` and `window_start` of its rows, and a suppress rule its lines."""
    assert schema.log
    marks = list(dict.fromkeys(lines.source for lines, _ in rule.least))
    files = [file for file in files if file.source in marks and file.sha256 and file.rows]
    tables = {mark: f"log{at}" if marks[1:] else "log" for at, mark in enumerate(marks, 1)}
    parts, head = list(rule.least), ON_FILES if unpacked([f.name for f in files]) else f"{ON_FILES}\n{PACKED}"
    logs = [_of_files(source_marked(schema, mark), schema, _fields(parts, mark), files) for mark in marks]
    if not all(logs):
        parts, head = [(_in_output(lines, schema), count) for lines, count in parts], ON_LINES
        logs = [_of_output(schema, _fields(parts, mark)) for mark in marks]
    named = ",\n".join(f"{tables[mark]} AS (\n  {log}\n)" for mark, log in zip(marks, logs, strict=True))
    if rule.action == "suppress":
        ((lines, _),) = parts
        chosen = f"SELECT * RENAME (_entity AS entity, _utc AS time_utc) FROM log\n{_where(lines)}"
    else:
        window = f"time_bucket(INTERVAL {schema.log.window_seconds} SECOND, _utc, TIMESTAMP '1970-01-01')"
        chosen = "\nINTERSECT\n".join(
            f"SELECT _entity AS entity, {window} AS window_start\nFROM {tables[lines.source]}\n"
            f"{_where(lines)}\nGROUP BY 1, 2" + f" HAVING COUNT(*) >= {count}" * (count > 1)
            for lines, count in parts
        )
    return f"{head}\nWITH {named}\n{chosen}\nORDER BY 2, 1"


def _fields(parts: Sequence[tuple[Lines, int]], mark: str) -> list[str]:
    own = (lines for lines, _ in parts if lines.source == mark)
    return list(dict.fromkeys(condition.column for lines in own for condition in lines.conditions))


def _where(lines: Lines) -> str:
    return "WHERE " + "\n  AND ".join(map(_condition, lines.conditions))


def _condition(condition: LineCondition) -> str:
    if isinstance(condition, Among):  # raresift reads a kind without outer spaces
        column = f"TRIM({name(condition.column)})"
        return (
            f"{column} = {literal(condition.values[0])}"
            if condition.values
            else f"COALESCE({column}, '') = ''"
        )
    return condition.sql


def _of_files(
    source: LogSource, schema: Schema, fields: Sequence[str], files: Sequence[Export]
) -> str | None:
    """One SELECT for each way in which the source's files are written. None unless all can be read."""
    times, entities = time_fields(source), entity_fields(source, schema)
    options, text = source.schema.options, " || ' ' || ".join(f"TRIM({name(field)})" for field in times)
    text = f"({text})" if times[1:] else text
    alike = defaultdict[tuple[FileForm, str], list[str]](list)
    for file in (file for file in files if file.source == source.mark):
        time = file.example and time_sql(text, file.example, file.first or 0, options)
        if not (file.form and time):
            return None
        alike[file.form, time].append(file.name)
    needed, found = list(dict.fromkeys([*times, *entities, *fields])), []
    for (form, time), names in alike.items():
        if not (records := selected(names, form, needed, options)):
            return None
        found.append(_keyed(entities, time, fields, records))
    return "\n  UNION ALL\n  ".join(found) or None


def _keyed(entities: Sequence[str], time: str, fields: Sequence[str], records: str) -> str:
    filled = [f"NULLIF(TRIM({name(field)}), '')" for field in entities]
    entity = f"COALESCE({', '.join(filled)})" if filled[1:] else next(iter(filled), "NULL")
    listed = ",\n    ".join([f"{entity} AS _entity", f"{time} AS _utc", *map(name, fields)])
    return f"SELECT\n    {listed}\n  FROM (\n    {records})"


def _in_output(lines: Lines, schema: Schema) -> Lines:
    """`raresift lines` names each line's kind and source, and gives fields their stored names."""
    source, several = source_marked(schema, lines.source), bool(sources_of(schema)[1:])
    stored = stored_names(source, schema, (value.column for value in lines.values))
    values = tuple(
        replace(value, column="data." * (field in ("kind", "source")) + field)
        for value, field in zip(lines.values, stored, strict=True)
    )
    if lines.kind:
        return Lines(replace(lines.kind, marks=(Among("kind", (lines.kind.name,)),)), values, lines.source)
    return Lines(None, (*values, *[OneOf("source", (source.name,))] * several), lines.source)


def _of_output(schema: Schema, fields: Sequence[str]) -> str:
    """All its lines are of one entity, which it does not name."""
    time = schema.time or ""
    needed = list(dict.fromkeys([time, *fields]))
    records = selected(["lines.parquet"], FileForm("parquet"), needed, schema.options) or ""
    return _keyed((), f"CAST({name(time)} AS TIMESTAMPTZ) AT TIME ZONE 'UTC'", fields, records)
