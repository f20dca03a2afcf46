"""Rows that are on disk, and that the database does not list yet."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import polars as pl

from raresift.io.columns import LogSource, Schema
from raresift.io.overlap import Export, Mask, StoredRange, exports_of, joined_exports, new_rows, time_span
from raresift.io.schema.intake import Converted
from raresift.rows.stored import in_roles, stored_times
from raresift.rows.unfinished import Finished, finished_in
from raresift.runner import Runner, on_threads
from raresift.store.parts import Part, PartWriter, Span


@dataclass(frozen=True)
class Arrival:
    parts: list[Part] = field(default_factory=list)
    exports: list[Export] = field(default_factory=list)  # one for each file that was read
    skipped: int = 0  # rows that were known
    times: frozenset[str | None] = frozenset()  # the columns taken for the time, while that was a guess
    goes_on: bool = False  # the first export began in an earlier arrival
    finished: list[Finished] = field(default_factory=list)  # known once the overlap is left out

    def __add__(self, later: "Arrival") -> "Arrival":
        exports = joined_exports(self.exports, later.exports, later.goes_on)
        return Arrival(
            self.parts + later.parts, exports, self.skipped + later.skipped, self.times | later.times
        )

    @classmethod
    def of(
        cls,
        writer: PartWriter,
        pairs: Iterable[Converted],
        time: Callable[[], str | None],
        own_time: str | None = None,
    ) -> "Arrival":
        """`time` names the time column of the latest pair, and `own_time` that in a log's own files."""

        def begun(pair: Converted) -> tuple["Arrival", pl.DataFrame, str | None]:
            """The table is let go here, before its frame waits for a thread."""
            (table, frame), name = pair, time()
            times = frozenset([name] if frame.height else [])
            return (
                cls([], exports_of(table, frame, name, own_time), 0, times, table.origins[0].goes_on),
                frame,
                name,
            )

        def written(started: tuple["Arrival", pl.DataFrame, str | None]) -> "Arrival":
            arrival, frame, name = started
            return replace(arrival, parts=writer.write(frame, partial(time_span, time=name)))

        return sum(on_threads(written, map(begun, pairs), "Reading"), cls())

    def of_source(self, source: LogSource | None) -> "Arrival":
        return replace(self, exports=[replace(e, source=source.mark if source else "") for e in self.exports])

    def without_overlap(
        self,
        schema: Schema,
        stored: Sequence[Part],
        earlier: Sequence[Export],
        writer: PartWriter,
        run: Runner,
    ) -> "Arrival":
        """Write anew the parts that repeat `stored` rows, or those of an earlier file."""
        own, known = (stored_ranges(writer.project, schema, parts) for parts in (self.parts, stored))
        masks = new_rows(schema, self.exports, own, earlier, known)
        cut = [(part, keep) for part, keep in zip(self.parts, masks, strict=True) if not keep.all()]
        finished = [
            each
            for part, keep in cut
            if schema.log and stored and keep.any()
            for each in finished_in(writer.project, schema, stored, earlier, part.read(writer.project), keep)
        ]
        rest = run(partial(_rewritten, writer, schema.time), cut, "Leaving out overlap")
        instead = dict(zip((part for part, _ in cut), rest, strict=True))
        for part in instead:
            writer.discard(part)
        parts = [kept for part in self.parts for kept in instead.get(part, [part])]
        skipped = self.skipped + sum(int((~keep).sum()) for _, keep in cut)
        return replace(self, parts=parts, skipped=skipped, finished=finished)


def stored_ranges(folder: Path, schema: Schema, parts: Sequence[Part]) -> list[StoredRange]:
    return [StoredRange(p.rows, p.first, p.last, partial(_read, folder, schema, p)) for p in parts]


def _rewritten(writer: PartWriter, time: str | None, cut: tuple[Part, Mask]) -> list[Part]:
    part, keep = cut
    return (
        writer.write(part.read(writer.project).filter(keep), partial(time_span, time=time))
        if keep.any()
        else []
    )


def _read(folder: Path, schema: Schema, part: Part) -> pl.DataFrame:
    return in_roles(part.read(folder), schema)


def with_spans(folder: Path, schema: Schema, parts: Sequence[Part], run: Runner = on_threads) -> list[Part]:
    """Give each part that lacks them its first and last time."""
    unknown = [part for part in parts if part.first is None and schema.time]
    spans = dict(zip(unknown, run(partial(_span, folder, schema), unknown, "Reading times"), strict=True))
    return [
        replace(part, first=spans[part][0], last=spans[part][1]) if part in spans else part for part in parts
    ]


def without_spans(parts: Iterable[Part]) -> list[Part]:
    return [replace(part, first=None, last=None) for part in parts]


def _span(folder: Path, schema: Schema, part: Part) -> Span:
    return time_span(stored_times(folder, schema, part), schema.time)
