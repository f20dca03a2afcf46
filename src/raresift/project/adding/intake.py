"""Bringing rows into a project, a part at a time: tables and alert logs alike, here or on a cluster."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from raresift.disk import staged
from raresift.errors import InputError
from raresift.io import limits
from raresift.io.columns import ReadOptions, Schema, YearHint
from raresift.io.overlap import Export, can_overlap
from raresift.io.repeats import Repeats
from raresift.io.schema.facts import Facts
from raresift.io.schema.intake import Converted, Profiling, converted
from raresift.io.schema.preview import completed
from raresift.io.schema.readings import holding
from raresift.io.schema.roles import no_time, provisional, refine
from raresift.io.schema.sources import blank_log, sources_of, with_sources
from raresift.io.table import Table, TableSource
from raresift.logs import counters as line_counters
from raresift.logs.counting import count_lines, no_rows, uncount_lines
from raresift.logs.windows import WindowRows
from raresift.messages import notice, plural
from raresift.project.fitting.current_rows import Contents
from raresift.rows.arrival import Arrival, with_spans, without_spans
from raresift.rows.counters import with_counters
from raresift.rows.stored import Rows, in_roles
from raresift.rows.unfinished import FINISHED, with_finished
from raresift.runner import Runner, on_threads
from raresift.store.database import Database
from raresift.store.parts import FOLDER, Part, PartWriter, sole_writer

Documents = dict[str, Any]  # for the database, by name

IDS_PER_TASK = 20_000_000
RECORD = "intakes"  # the files and options of `init` and of each `add`


@dataclass(frozen=True)
class Intake:
    """Each source is one task: on one machine the files of one shape, and on a cluster one file."""

    sources: Sequence[TableSource]
    options: ReadOptions
    run: Runner = on_threads
    followed: Collection[str] = ()  # the SHA-256 of those files that a watch has already read
    may_refuse: bool = True  # rows that pass a limit. A watch would meet them again in every run
    record: Documents | None = None  # what to keep of the command, beside its files

    def first_rows(self, said: dict[str, Any], writer: PartWriter) -> tuple[Schema, Arrival]:
        """Profile the columns and store the rows in one pass, then fix the roles."""
        if origins := [source.origin for source in self.sources if source.origin]:
            return self._first_lines(blank_log(origins), writer)
        said, options = completed(self.sources[0], said, self.options)
        told, facts, arrival = next(each := self._each(partial(_profile, options, said, writer)))
        for _, more_facts, more in each:
            facts, arrival = facts + more_facts, arrival + more
        for column in provisional(told, facts).columns:
            if column.role == "id" or column.chosen_by == "serials":
                repeats = self._repeats(writer.project, arrival.parts, column.name)
                if column.name == told.id:
                    repeats.refuse(self.sources, column.name)
                elif repeats.values:
                    facts.columns[column.name].mark_repeated()
        schema, parts = refine(told, facts), arrival.parts
        if arrival.times != {schema.time}:
            if schema.log:
                raise no_time(facts.name)
            parts = without_spans(parts)
        arrival = replace(arrival, parts=with_spans(writer.project, schema, parts, self.run))
        if can_overlap(schema):
            arrival = arrival.without_overlap(schema, [], [], writer, self.run)
        if arrival.skipped:
            repeated = plural(arrival.skipped, "line" if schema.log else "row")
            notice(f"{facts.name}: counted once {repeated} that an earlier file also has.")
        if schema.log:
            schema = line_counters.with_counters(writer.project, schema, arrival.parts)
        else:
            schema = with_counters(Rows(writer.project, schema, arrival.parts))
        return replace(schema, options=replace(schema.options, year=None)), arrival

    def _first_lines(self, schema: Schema, writer: PartWriter) -> tuple[Schema, Arrival]:
        """Of several sources, which all join an empty log."""
        schema, arrival = self._converted(Rows(writer.project, schema, []), (), None, writer)
        schema = schema.with_fields(name for part in arrival.parts for name in part.types(writer.project))
        arrival = arrival.without_overlap(schema, [], [], writer, self.run)
        if arrival.skipped:
            notice(f"Counted once {plural(arrival.skipped, 'line')} that an earlier file also has.")
        return schema, arrival

    def _converted(
        self, stored: Rows, known_files: Collection[str], cut: int | None, writer: PartWriter
    ) -> tuple[Schema, Arrival]:
        """Also gives the schema with the sources that have joined."""
        known = stored.schema
        schema = with_sources(known, (source.origin for source in self.sources))
        stored = stored if schema is known else Rows(stored.folder, schema, stored.parts)
        arrivals = list(self._each(partial(_convert, stored, known_files, cut, self.options, writer)))
        names = {source.name for source in sources_of(known)} if known.log and stored.parts else set()
        for source, arrival in zip(self.sources, arrivals, strict=True):
            if source.origin and source.origin.name not in names:
                schema = line_counters.with_counters(stored.folder, schema, arrival.parts)
        return schema, sum(arrivals, Arrival())

    def more_rows(self, database: Database, now: Contents, writer: PartWriter) -> Documents:
        """Store what the project lacks. Gives the documents that will list any new parts."""
        stored, cut = now.taken, now.cut
        schema, folder = stored.schema, stored.folder
        held = {name: database.get(name) for name in ("inputs", "exports", "categories", RECORD)}
        known_files = {file["sha256"] for file in held["inputs"]} | set(self.followed)
        schema, arrival = self._converted(stored, known_files, cut, writer)
        if schema.id:
            self._repeats(folder, arrival.parts, schema.id).refuse(self.sources, schema.id)
        if can_overlap(schema):
            stored = Rows(folder, schema, with_spans(folder, schema, stored.parts, self.run))
            earlier = earlier_exports(held["exports"], stored)
            held["exports"] = list(map(asdict, earlier))
            arrival = arrival.without_overlap(schema, stored.parts, earlier, writer, self.run)
        if arrival.skipped:
            skipped = plural(arrival.skipped, "line" if schema.log else "row")
            older = "" if cut is None else ", or no longer keeps"
            notice(f"Skipped {skipped} that the project already has{older}.")
        is_changed = arrival.parts or arrival.finished
        return self.documents(stored, now.rows, arrival, held, writer) if is_changed else {}

    def documents(
        self, stored: Rows, rows: Rows | None, arrival: Arrival, held: Documents, writer: PartWriter
    ) -> Documents:
        """`stored` are the lines of a log, or else the `rows`. A new project has no rows yet."""
        schema = stored.schema
        parts, went, came = with_finished(stored.parts, arrival.finished, writer)
        grown = Rows(stored.folder, schema, [*parts, *arrival.parts])
        exports = [replace(export, name=Path(export.name).name) for export in arrival.exports if export.rows]
        files = dict.fromkeys((e.name, e.sha256) for e in exports if e.sha256)
        documents: Documents = {
            "line_parts" if schema.log else "parts": [asdict(part) for part in grown.parts],
            "inputs": [*held.get("inputs", ()), *({"name": name, "sha256": sha} for name, sha in files)],
            "exports": [*(held.get("exports") or ()), *map(asdict, exports)] if can_overlap(schema) else None,
        }
        if self.record is not None and (files or rows is None):
            documents[RECORD] = [
                *(held.get(RECORD) or ()),
                self.record | {"files": [name for name, _ in files]},
            ]
        if schema.log:
            before = rows if isinstance(rows, WindowRows) else no_rows(stored.folder, schema)
            counted = count_lines(before, [*came, *arrival.parts], schema, writer, self.run, self.may_refuse)
            if went:
                counted, documents[FINISHED] = uncount_lines(counted, went, schema, writer), came[-1].sha256
            self._check_rows(schema, len(counted))
            names = (name for part in arrival.parts for name in part.types(stored.folder))
            wider = schema if rows is None else schema.with_fields(names)
            if wider is not schema or (schema.log.sources and rows is not None):
                documents["line_schema"] = wider.to_dict()
            return documents | {"schema": counted.schema.to_dict(), "parts": list(map(asdict, counted.parts))}
        self._check_rows(schema, len(grown))
        if schema.readings:
            frames = (in_roles(part.read(stored.folder), schema) for part in arrival.parts)
            documents["schema"] = replace(schema, readings=holding(schema.readings, frames)).to_dict()
        if rows or schema.timed:  # an untimed table may never grow, and `refine` has checked its first rows
            documents["categories"] = self._categories(grown, arrival.parts, held.get("categories") or {})
        return documents

    def _check_rows(self, schema: Schema, rows: int) -> None:
        if self.may_refuse:
            limits.check_timed_rows("the project", schema, rows)

    def _categories(self, grown: Rows, fresh: list[Part], held: dict[str, list[str]]) -> dict[str, list[str]]:
        """Each column's categories. They are kept so that their limit needs no look at earlier parts."""
        columns = tuple(column for column in grown.schema.columns if column.role == "category")
        found = {column.name: set(held.get(column.name, ())) for column in columns}
        parts = [] if not found else fresh if found.keys() <= held.keys() else grown.parts
        distinct = partial(_distinct, grown.folder, Schema(columns))
        for more in self.run(distinct, parts, "Counting categories"):
            for name, values in more.items():
                found[name].update(values)
                if self.may_refuse and len(held.get(name, ())) <= limits.CATEGORIES:
                    limits.check_categories("With these rows the project", name, len(found[name]))
        return {name: sorted(values)[: limits.CATEGORIES + 1] for name, values in found.items()}

    def _each(self, work: Callable[[TableSource], Any]) -> Iterator[Any]:
        return self.run(work, self.sources, "Reading" if len(self.sources) > 1 else "")

    def _repeats(self, folder: Path, parts: list[Part], name: str) -> Repeats:
        """Within one part they were found when it was read."""
        shares = -(-sum(part.rows for part in parts) // IDS_PER_TASK) if len(parts) > 1 else 0
        among = partial(Repeats.among, partial(_columns, folder, parts, name), shares)
        return sum(self.run(among, range(shares), "Checking ids"), Repeats())


def as_given(options: Mapping[str, Any]) -> Documents:
    """Those that were set, as JSON can hold them."""
    plain = json.loads(json.dumps(options, default=lambda x: list(x) if isinstance(x, Iterable) else str(x)))
    return {name: value for name, value in plain.items() if value not in (None, [], {})}


def earlier_exports(held: list[dict[str, Any]] | None, stored: Rows) -> list[Export]:
    """None are held if the rows came in format 1, or under other roles."""
    spans = (Export("", "", part.rows, part.first, part.last) for part in stored.parts)
    return [Export(**export) for export in held] if held else [sum(spans, Export())]


def with_year_hint(reading: Mapping[str, Any], database: Database, is_live: bool = False) -> dict[str, Any]:
    """The options for later files. Unless they give a year, times with none go by the project's."""
    spans = {(each["first"], each["last"]) for each in database.get("exports") or ()} - {(None, None)}
    return {**reading, "year": reading.get("year") or YearHint(tuple(sorted(spans)), is_live)}


def change_time(database: Database, rows: Rows, schema: Schema) -> None:
    """For use inside a transaction, when another column becomes the time."""
    parts = with_spans(rows.folder, schema, without_spans(rows.parts))
    database.put_all({"parts": [asdict(part) for part in parts], "exports": None})


def create(
    folder: Path, begun: Documents, said: dict[str, Any], record: Documents, into: Callable[[Path], Intake]
) -> None:
    """The folder appears only once it is complete. `into` is given the draft that it is built in.

    `begun` holds the settings, and whatever else does not follow from the rows.
    """
    if folder.is_file():
        raise InputError(
            f"{folder} already exists, as a file. Name the project's folder first, then the data."
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir()) or folder.resolve() == Path.cwd()):
        raise InputError(
            f"{folder} already exists. Name a new folder. If it is your project, go on with "
            "`raresift status`, `raresift add` or, in Python, Project.open."
        )
    with staged(folder) as draft:
        (draft / FOLDER).mkdir(parents=True)
        with sole_writer(draft.absolute()) as writer:
            intake = replace(into(writer.project), record=record)
            schema, arrival = intake.first_rows(said, writer)
            documents = intake.documents(Rows(writer.project, schema, []), None, arrival, {}, writer)
        documents.setdefault("line_schema" if schema.log else "schema", schema.to_dict())
        with closing(Database(draft, new=True)) as database, database.transaction():
            database.put_all(documents | begun)


def _profile(
    options: ReadOptions, said: dict[str, Any], writer: PartWriter, source: TableSource
) -> tuple[Schema, Facts, Arrival]:
    profiling = Profiling(source, options, **said)
    arrival = Arrival.of(writer, profiling, lambda: profiling.schema.time)
    return profiling.said, profiling.facts, arrival


def _convert(
    stored: Rows,
    known_files: Collection[str],
    cut: int | None,
    options: ReadOptions,
    writer: PartWriter,
    source: TableSource,
) -> Arrival:
    schema, skipped = replace(stored.schema, options=options), 0

    def unknown() -> Iterator[Converted]:
        nonlocal skipped
        for table, frame in converted(source, schema):
            if schema.id:
                keep = has_new_id(table, frame, stored)
            else:  # without times to go by, only a whole file can be recognised
                new = [can_overlap(schema) or origin.sha256 not in known_files for origin in table.origins]
                keep = pl.Series(np.repeat(new, [len(origin.numbers) for origin in table.origins]))
            if cut is not None:
                keep &= frame.get_column(schema.time or "").to_physical() >= cut
            skipped += frame.height - int(keep.sum())
            yield table.filter(keep), frame.filter(keep)

    own_time = source.origin.schema.time if source.origin else None
    arrival = Arrival.of(writer, unknown(), lambda: schema.time, own_time).of_source(source.origin)
    return replace(arrival, skipped=skipped)


def has_new_id(table: Table, frame: pl.DataFrame, rows: Rows) -> pl.Series:
    schema = rows.schema
    ids = frame.get_column(schema.id or "")
    positions = rows.find(ids)
    if len(known := np.flatnonzero(positions >= 0)):
        stored = rows.take(positions[known])
        for name in filter(None, (schema.time, schema.entity, *(c.name for c in schema.detectors))):
            differing = frame.get_column(name).gather(known).ne_missing(stored.get_column(name)).arg_true()
            if len(differing):
                row = int(known[differing[0]])
                raise InputError(
                    f"{table.where(row)}: the project already has the id {ids[row]!r}, with another value of "
                    f"{name!r}. Give new rows new ids. Nothing was added."
                )
    return pl.Series(positions < 0)


def _columns(folder: Path, parts: list[Part], name: str) -> Iterator[pl.Series]:
    return (part.column(folder, name, verify=False) for part in parts)


def _distinct(folder: Path, schema: Schema, part: Part) -> dict[str, list[str]]:
    stored = part.columns(folder, [column.name for column in schema.columns])
    most = limits.CATEGORIES + 1
    return {v.name: v.drop_nulls().unique().head(most).to_list() for v in in_roles(stored, schema)}
