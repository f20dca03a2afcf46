"""Bringing a chunk into the project. Its rows and its place in the file are stored in one commit."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import polars as pl

from raresift.core.arrays import Ints
from raresift.core.time.series import NEVER
from raresift.io.columns import LogSource, Schema
from raresift.io.formats.read import opened
from raresift.io.overlap import Export, StoredRange, can_overlap, new_rows, time_span
from raresift.io.schema.recognition import HOW_TO_JOIN, Options, OtherShapeError, later_sources
from raresift.io.schema.renaming import AlertSigns
from raresift.io.schema.sources import in_one_shape, read_by, with_sources
from raresift.io.skips import Skip
from raresift.logs.windows import kinds_of
from raresift.messages import notices_withheld
from raresift.project.adding.intake import Intake, earlier_exports, with_year_hint
from raresift.project.fitting.current_rows import Contents
from raresift.project.project import OpenProject
from raresift.rows.arrival import Arrival, stored_ranges
from raresift.rows.stored import Rows
from raresift.rows.unfinished import Finished, finished_in
from raresift.store.watch_state import WatchState
from raresift.watch.crowding import limits_passed
from raresift.watch.following import Chunk, MovedError
from raresift.watch.health import Health
from raresift.watch.late_readings import new_steps
from raresift.watch.parsing import Parsed, left_out, parse
from raresift.watch.recognising import Recognised, recognise
from raresift.watch.second_reader import SecondReader
from raresift.watch.streams import Stream, Streams

# An export of this name stands for all that a watch brought of one source. No file has such a name.
WATCHED = "/"
DISORDER = 60_000_000  # microseconds by which a rotated log may begin before the end of the last


class Taker:
    def __init__(
        self, project: OpenProject, state: WatchState, streams: Streams, health: Health, reading: Options
    ) -> None:
        self._given = reading
        self._project, self._state, self._streams, self._health = project, state, streams, health
        self.reader = SecondReader()
        self.continued: set[str] = set()  # logs that were seen to begin with lines that the project has

    @property
    def _reading(self) -> Options:
        return with_year_hint(self._given, self._project.database, is_live=True)

    def take(self, chunk: Chunk, inputs: int) -> bool:
        """Whether it was a sign of life. Bytes that give no rows are none.

        `inputs` is how many files `init` and `add` had taken when the chunk's was compared to them.
        """
        project = self._project
        with project.writing_parts() as writer:
            now = project.contents()
            held = {name: project.database.get(name) for name in ("inputs", "exports", "categories")}
            if len(held["inputs"]) != inputs:
                raise MovedError
            stored, stream, source = now.taken, chunk.stream, None
            options = stored.schema.options.updated(**self._reading)
            if stored.schema.log:
                frame, source = self._lines_of(chunk, now)
                if source:
                    stored = Rows(stored.folder, with_sources(stored.schema, [source]), stored.parts)
                    stream = replace(stream, source=source.name)
                    frame = in_one_shape(frame, source, stored.schema)
                schema = stored.schema
            else:
                schema = replace(stored.schema, options=options)
                frame = self._rows_of(chunk, self._parsed(chunk, schema, now), schema, now)
            finished: list[Finished] = []
            is_alive = bool(frame.height or chunk.taken_as)
            if chunk.taken_as:
                self.continued.add(stream.family)
            if can_overlap(schema):
                exports = earlier_exports(held["exports"], stored)
                watched = {export.source: export for export in exports if export.name == WATCHED}
                mark = source.mark if source else ""
                own = watched.get(mark, Export(WATCHED, source=mark))
                others = [export for export in exports if export.name != WATCHED]
                if chunk.taken_as:
                    stream = _past_export(stream, others, chunk.taken_as)
                elif frame.height:
                    span, last = time_span(frame, schema.time), int(_times(frame, schema)[-1])
                    stream = replace(_allowing_for(stream, own, others, span[0] or 0), last=last)
                    if not schema.readings:  # whose steps are known to be new
                        read = frame.height
                        frame, finished = _unknown(frame, chunk, stream, schema, stored, source, others)
                        self._count(chunk, Skip("known", read - frame.height))
                    watched[mark] = own + Export(WATCHED, "", frame.height, *span)
                held["exports"] = [asdict(export) for export in (*watched.values(), *others)]
            parts = writer.write(frame, partial(time_span, time=schema.time)) if frame.height else []
            documents = (parts or finished) and Intake([], options, may_refuse=False).documents(
                stored, now.rows, Arrival(parts, finished=finished), held, writer
            )
            for each in filter(None, (chunk.ended, stream)):
                self._streams.put(each)
            with self._state.saving(), project.database.transaction():
                if documents:
                    project.list_parts(documents)
                    self._tell_limits()
        return is_alive

    def take_whole(self, path: Path) -> bool:
        """A file that cannot be cut into chunks. Gives whether it was a sign of life."""
        before = self._project.contents()
        schema = before.taken.schema
        misfit = None
        try:
            with notices_withheld():
                found = later_sources(path, schema, self._reading)
        except OtherShapeError as error:
            misfit, found = error, [replace(opened(path, error.nearest.schema.options), origin=error.nearest)]
        sources = [replace(s.reopen(lookout=_lookout(before, s.origin)), origin=s.origin) for s in found]
        self.continued.add(str(path))  # It is no log that grows, so it has no rest to lose.
        with notices_withheld() as notices:
            self._project.take_in(Intake(sources, schema.options.updated(**self._reading)), by_watch=True)
        parsed = left_out(notices.facts)
        if misfit and self._project.contents().total == before.total and not _tells_of_renaming(parsed):
            raise misfit
        for skip in parsed.skips:
            self._health.skip(path, skip.reason, skip.lines, skip.example)
        self._tell_columns(path, parsed.new_columns, before.taken.schema)
        self._health.old_years(path, parsed.old_years)
        self._tell_limits()
        return self._project.contents().total > before.total

    def _tell_columns(self, path: Path, names: list[str], schema: Schema) -> None:
        if not schema.readings:  # whose columns are sensors, and counted by their lines
            self._health.new_columns(path, names)

    def _tell_limits(self) -> None:
        for name, message in limits_passed(self._project).items():
            self._health.limit(name, message)

    def _count(self, chunk: Chunk, *skips: Skip) -> None:
        for skip in skips:
            self._health.skip(chunk.path, skip.reason, skip.lines, skip.example)
            if skip.reason == "known" and skip.lines:
                self.continued.add(chunk.stream.family)

    def _lines_of(self, chunk: Chunk, now: Contents) -> tuple[pl.DataFrame, LogSource | None]:
        """A log's new lines, as their source has them. It is given only if there are some."""
        lines = now.taken.schema
        found = recognise(chunk, lines, self._reading) if chunk.data.strip() else Recognised(None)
        if not (source := found.source):
            self._count(chunk, Skip("no alert", len(chunk.data.strip().splitlines())))
            return pl.DataFrame(), None
        schema = read_by(source, lines)
        parsed = self._parsed(chunk, schema, now, source)
        if not found.fits and not parsed.frames and not _tells_of_renaming(parsed):
            self._health.unreadable(chunk.path, f"has the shape of none of the project's logs. {HOW_TO_JOIN}")
            parsed = Parsed(skips=[Skip("other shape", sum(skip.lines for skip in parsed.skips))])
        elif parsed.frames and not chunk.stream.source:
            self._health.readable(chunk.path)
        frame = self._rows_of(chunk, parsed, schema, now)
        return frame, source if frame.height else None

    def _parsed(self, chunk: Chunk, schema: Schema, now: Contents, source: LogSource | None = None) -> Parsed:
        signs = _lookout(now, source)
        parsed = self.reader.parse(chunk.stream.shape, chunk.data, chunk.line, schema, now.taken, signs)
        moved = [name for each in parsed.frames for name in signs.moved_in(each, schema)] if signs else []
        return parsed + Parsed(new_columns=moved)

    def _rows_of(self, chunk: Chunk, parsed: Parsed, schema: Schema, now: Contents) -> pl.DataFrame:
        self._count(chunk, *parsed.skips)
        self._tell_columns(chunk.path, parsed.new_columns, schema)
        if not parsed.frames:
            return pl.DataFrame()
        self._health.old_years(chunk.path, parsed.old_years)
        frame = pl.concat(parsed.frames, how="diagonal_relaxed")
        if schema.readings:
            frame, skips = new_steps(frame, pl.concat(parsed.readings), now.taken)
            self._count(chunk, *skips)
        if schema.id:
            distinct = frame.unique(maintain_order=True)
            self._count(chunk, Skip("known", frame.height - distinct.height))
            frame = distinct.filter(distinct.get_column(schema.id).is_first_distinct())
            self._count(chunk, Skip("damaged", distinct.height - frame.height, "two rows have the same id"))
        if now.cut is not None:
            is_kept = _times(frame, schema) >= now.cut
            old = int((~is_kept).sum())
            self._health.skip(chunk.path, "too old", old, "they are older than the project keeps")
            frame = frame.filter(is_kept)
        return frame


def _tells_of_renaming(parsed: Parsed) -> bool:
    """Then the lines are of a known source after all, and the user is told just what has changed."""
    return bool(parsed.new_columns) or any(skip.lines for skip in parsed.skips if skip.reason == "renamed")


def _lookout(now: Contents, source: LogSource | None) -> AlertSigns | None:
    if not now.lines or not source:
        return None
    own = (kind for kind in kinds_of(now.rows.schema) if kind.source == source.mark)
    kinds = frozenset(kind.key or kind.own_name or kind.name for kind in own)
    return AlertSigns.of(read_by(source, now.lines.schema), kinds)


def _times(frame: pl.DataFrame, schema: Schema) -> Ints:
    return frame.get_column(schema.time or "").to_physical().to_numpy()


def _past_export(stream: Stream, others: Sequence[Export], sha256: str) -> Stream:
    """The file began with that export, so only later ones can hold more of it."""
    number = max((n for n, export in enumerate(others, 1) if export.sha256 == sha256), default=0)
    return replace(
        stream, exports=number, shared_until=None, last=others[number - 1].last if number else None
    )


def _allowing_for(stream: Stream, own: Export, others: Sequence[Export], first: int) -> Stream:
    """A new file may repeat anything, and a followed one what `add` has brought since."""
    ends = [export.last for export in others[stream.exports or 0 :]]
    if stream.exports is None and stream.last is not None and first >= stream.last - DISORDER:
        ends = [end for end in ends if end is not None and end > stream.last + DISORDER]  # it was rotated
    elif stream.exports is None:
        ends.append(own.last)
    until = max((end for end in (stream.shared_until, *ends) if end is not None), default=None)
    return replace(stream, exports=len(others), shared_until=until)


def _unknown(
    frame: pl.DataFrame,
    chunk: Chunk,
    stream: Stream,
    schema: Schema,
    stored: Rows,
    source: LogSource | None,
    exports: Sequence[Export],
) -> tuple[pl.DataFrame, list[Finished]]:
    """Repeats within a file are real, so the lines before the chunk are counted along with it."""
    if stream.shared_until is None or _times(frame, schema).min() > stream.shared_until:
        return frame, []
    context = parse(
        stream.shape, chunk.context, 1, read_by(source, schema) if source else schema, stored
    ).frames
    context = [in_one_shape(each, source, schema) for each in context] if source else context
    both = pl.concat([*context, frame], how="diagonal_relaxed")
    # Stored lines lack the fields that are new.
    both = pl.DataFrame([both.get_column(column.name) for column in schema.columns if column.name in both])
    mark = source.mark if source else ""
    first, last = time_span(both, schema.time)
    earlier = Export(rows=1, first=int(NEVER), last=stream.shared_until, source=mark)
    (is_new,) = new_rows(
        schema,
        [Export(rows=both.height, first=first, last=last, source=mark)],
        [StoredRange(both.height, first, last, lambda: both)],
        [earlier],
        stored_ranges(stored.folder, schema, stored.parts),
    )
    finished = list(finished_in(stored.folder, schema, stored.parts, exports, both, is_new)) if source else []
    return frame.filter(is_new[both.height - frame.height :]), finished
