"""The user's own columns of every row. No tag changes them, so they are read once, when first asked for."""

import threading
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints, Mask
from raresift.core.sparse import stacked
from raresift.explain.reading_wording import ReadingWording
from raresift.explain.wording import DIGITS
from raresift.io.columns import NUMBER_ROLES
from raresift.io.values.time_zones import INSTANT
from raresift.logs.lines import lines_behind, texts_of
from raresift.logs.windows import WindowRows, kinds_of
from raresift.project.fitting.prepared_rows import PreparedRows
from raresift.review.likeness import Likeness
from raresift.review.policy_marks import windows_of
from raresift.rows.clock import step_numbers
from raresift.rows.detectors import Detector
from raresift.rows.encoder import TableEncoder
from raresift.rows.stored import Rows
from raresift.scoring.labeller import set_apart
from raresift.search.column import Column
from raresift.search.sources import Source
from raresift.search.terms import Term

BYTES_KEPT = 500_000_000
ALERTS = "alerts"
KEYS, CONTEXT, DETECTORS = "Row", "Context", "Detectors"
KINDS, LINE_FIELDS = "Kinds of alert", "Fields of the alert lines"


@dataclass(frozen=True, eq=False)
class WindowIds(Source):
    """A window's id only repeats its entity and time, so the ids are read only for what looks like one."""

    entity: Source | None = None

    def finds(self, term: Term) -> Mask | None:
        return super().finds(term) if "@" in term.text else None

    def keys(self) -> Floats:
        """Windows are stored in order of time."""
        entities = self.entity.keys() if self.entity else np.zeros(self.length)
        return np.asarray(np.unique(entities, return_inverse=True)[1] + np.arange(self.length) / self.length)


class RowData:
    def __init__(self, prepared: PreparedRows) -> None:
        self.prepared, self._rows = prepared, prepared.rows
        self.likeness = Likeness(prepared)
        self._kept: dict[Hashable, Column] = {}
        self._lock = threading.Lock()
        schema, is_log = self._rows.schema, isinstance(self._rows, WindowRows)
        keys = [
            self._source(name, KEYS, partial(self._key, name))
            for name in (schema.time, schema.entity)
            if name
        ]
        ids = (schema.id or "id", len(self._rows), lambda: [self._keep(0, self._ids)], KEYS)
        self.id = WindowIds(*ids, entity=keys[-1] if schema.entity else None) if is_log else Source(*ids)
        self.alerts = Source(ALERTS, len(self._rows), lambda: [self._alerts], KEYS) if is_log else None
        self.sources = [*keys, *(self._of_log() if is_log else self._of_table())]

    @property
    def searched(self) -> list[Source]:
        return [self.id, *filter(None, [self.alerts]), *self.sources]

    def read_ahead(self) -> None:
        """So that the first search is as quick as the others."""
        for source in self.searched:
            if source.is_searched and not isinstance(source, WindowIds) and self._bytes_kept < BYTES_KEPT / 2:
                for _ in source.columns():
                    pass

    def _source(self, name: str, group: str, read: Callable[[], Column], **traits: bool) -> Source:
        return Source(name, len(self._rows), lambda: [self._keep(name, read)], group, **traits)

    @property
    def _bytes_kept(self) -> int:
        return sum(column.size for column in list(self._kept.values()))

    def _keep(self, key: Hashable, read: Callable[[], Column]) -> Column:
        """When memory is full the latest give way, since a search goes round all columns in one order."""
        if (column := self._kept.get(key)) is None:
            column = read()
            with self._lock:
                excess = self._bytes_kept + column.size - BYTES_KEPT
                while excess > 0 and self._kept:
                    excess -= self._kept.popitem()[1].size
                self._kept[key] = column
        return column

    def _ids(self) -> Column:
        ids = self._rows.id_series(np.arange(len(self._rows))).rechunk()
        is_numbered = not self._rows.schema.id and not isinstance(self._rows, WindowRows)
        return Column(ids.cast(pl.Int64) if is_numbered else ids)

    def _key(self, name: str) -> Column:
        rows, time, is_time = self._rows, self.prepared.time, name == self._rows.schema.time
        if isinstance(rows, WindowRows):
            cells = pl.concat(rows.keys(n)["start" if is_time else "entity"] for n in range(len(rows.parts)))
            cells = cells.cast(INSTANT) if is_time else cells
        else:
            cells = rows.column(name)
        column = Column.of(step_numbers(cells) if is_time and time and time.counts_steps else cells)
        lines = self.prepared.line_schema
        return replace(column, lasts=lines.log.window) if is_time and lines and lines.log else column

    def _of_table(self) -> Iterator[Source]:
        schema = self._rows.schema
        context = [column for column in schema.columns if column.role == "context"]
        for group, columns in ((CONTEXT, context), (DETECTORS, schema.detectors)):
            for column in columns:
                yield self._source(
                    column.name,
                    group,
                    partial(self._own, column.name, column.levels if column.role == "level" else ()),
                    is_number=column.role in NUMBER_ROLES,
                    is_alarm=column.role in ("flag", "count"),
                )
        time, names = self.prepared.time, [column.name for column in schema.columns]
        unit = ReadingWording(schema, bool(time and time.counts_steps)).unit
        for detector in (each for each in self.prepared.detectors if each.kind == "counter"):
            (name,) = set_apart([detector.name + unit(detector.name)], names)
            yield self._source(name, DETECTORS, partial(self._rates, detector), is_number=True)

    def _rates(self, counter: Detector) -> Column:
        encoder, batches = TableEncoder(self._rows.schema, [counter]), self.prepared.batches
        rates = [encoder.values(batches.batch(number))[:, 0] for number in range(len(self._rows.parts))]
        return Column.of(pl.Series(np.concatenate(rates), nan_to_null=True).round_sig_figs(DIGITS))

    def _own(self, name: str, levels: tuple[str, ...]) -> Column:
        return Column.of(self._rows.column(name), levels=levels)

    def _of_log(self) -> Iterator[Source]:
        lines, length = self.prepared.lines, len(self._rows)
        assert lines and lines.schema.log
        naming = () if lines.schema.message or lines.schema.log.sources else (lines.schema.log.detector,)
        for name in (*naming, *lines.schema.context):
            yield Source(name, length, partial(self._field, lines, name), LINE_FIELDS, is_sortable=False)
        for kind in sorted(kinds_of(self._rows.schema), key=lambda kind: kind.name.lower()):
            yield Source(kind.name, length, partial(self._counts, kind.name), KINDS, is_searched=False)

    @cached_property
    def _alerts(self) -> Column:
        """A cell for each kind that fired in a row. The rarest kind is the first value."""
        rows = self._rows
        assert isinstance(rows, WindowRows)
        cells = stacked([rows.stored(number)[1] for number in range(len(rows.parts))])
        names = pl.Series([kind.name for kind in kinds_of(rows.schema)], dtype=pl.String)
        order = np.argsort(np.bincount(cells.columns, minlength=len(names)), kind="stable")
        codes = np.argsort(order).astype(np.uint16)[cells.columns]
        return Column(names.gather(order), codes, cells.rows.astype(np.int32), cells.cells)

    def _counts(self, kind: str) -> list[Column]:
        alerts, counts = self._alerts, np.zeros(len(self._rows), np.int64)
        assert alerts.rows is not None and alerts.counts is not None
        own = alerts.codes == alerts.values.index_of(kind)
        counts[alerts.rows[own]] = alerts.counts[own]
        return [Column(pl.Series(counts))]

    @cached_property
    def _lines(self) -> list[tuple[int, Ints, Ints]]:
        """For each part of the lines: its number, and its lines' offsets and rows."""
        assert self.prepared.lines and isinstance(self._rows, WindowRows)
        schema, frame = self._rows.schema, windows_of(self._rows)
        return [
            (number, found["offset"].to_numpy().astype(np.int32), found["row"].to_numpy().astype(np.int32))
            for number, found in lines_behind(self.prepared.contents.taken, schema, frame)
        ]

    def _field(self, lines: Rows, name: str) -> Iterator[Column]:
        def read(number: int, offsets: Ints, rows: Ints) -> Column:
            if (texts := texts_of(lines, number, offsets, [name]).get(name)) is None:
                return Column.of(pl.Series(dtype=pl.String), rows[:0])
            return Column.of(texts, rows)

        return (self._keep((name, part[0]), partial(read, *part)) for part in self._lines)
