"""A log's lines under a policy. Stored lines and counts never change; those set aside are passed over."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from raresift.core.arrays import Ints, locate
from raresift.core.sparse import Sparse
from raresift.logs.by_source import kind_numbers
from raresift.logs.counting import window_keys
from raresift.logs.lines import FOUND, lines_behind
from raresift.policy.table import ALWAYS, NEVER
from raresift.rows.stored import Rows
from raresift.scoring.rulebook import Rulebook
from raresift.store.parts import Part

_ROW = ["start", "entity"]


class HeardLines(Rows):
    def __init__(
        self, lines: Rows, rulebook: Rulebook, earlier: tuple[int, Mapping[str, int]] = (0, {})
    ) -> None:
        """`earlier` is a window's start, and by entity the `always` line that its earlier lines matched."""
        super().__init__(lines.folder, lines.schema, lines.parts)
        self._all, self.rulebook, self._kept = lines, rulebook, lines._kept
        self._earlier = earlier
        self._summed: dict[tuple[str, int], pl.DataFrame] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return HeardLines, (self._all, self.rulebook, self._earlier)

    def set_aside(self, number: int, unless_always: bool = False) -> Ints:
        aside = self._matched(NEVER, number)[0]
        if unless_always and len(aside):
            return aside[~np.isin(aside, self._matched(ALWAYS, number)[0])]
        return aside

    def heard_counts(self, keys: pl.DataFrame, counts: Sparse) -> Sparse:
        """The stored `counts` of some rows, which have a `start` and an `entity`, less what is set aside."""
        if not self.rulebook.sets_aside:
            return counts
        left = counts.cells.astype(np.int64)
        for found in self._in_rows(NEVER, keys):
            cells = counts.find(found["row"].to_numpy().astype(int), found["kind"].to_numpy().astype(int))
            np.subtract.at(left, cells[cells >= 0], found["lines"].to_numpy()[cells >= 0])
        return counts.holding(left.astype(counts.cells.dtype), counts.rest).only(left > 0)

    def always_in(self, rows: pl.DataFrame) -> Ints:
        """Of a batch's frame. A row's last such line speaks, so a further one is never hidden."""
        schema, always = self.rulebook.schema, np.full(rows.height, -1, np.int32)
        keys = rows.select(start=pl.col(schema.time or "").cast(pl.Int64))
        keys = keys.with_columns(entity=pl.lit(rows[schema.entity] if schema.entity else None))
        start, lines = self._earlier
        if lines:
            rows_then = (keys["start"] == start).arg_true()
            always[rows_then.to_numpy()] = [lines.get(name or "", -1) for name in keys["entity"][rows_then]]
        for found in self._in_rows(ALWAYS, keys):
            always[found["row"].to_numpy()] = found["line"].to_numpy()
        return always

    def rulings_behind(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The `row` and `kind` of all lines of a few rows, and whether each is `aside` or `always`."""
        pieces = [FOUND.to_frame().with_columns(aside=False, always=False)]
        for number, found in lines_behind(self._all, self.rulebook.schema, rows):
            offsets = found["offset"].to_numpy()
            aside, always = (locate(offsets, self._matched(each, number)[0]) >= 0 for each in (NEVER, ALWAYS))
            pieces.append(found.with_columns(aside=aside, always=always))
        return pl.concat(pieces)

    def _matched(self, action: str, number: int) -> tuple[Ints, Ints]:
        book = self.rulebook
        if not (book.sets_aside if action == NEVER else book.has_always):
            return np.zeros(0, int), np.zeros(0, int)
        return _matched(book, action, self.folder, self.parts[number])

    def _in_rows(self, action: str, keys: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Part by part, what `_sum` gives of these rows, with each one's place as `row`."""
        assert self.schema.log
        wanted = keys.select("start", pl.col("entity").cast(pl.String)).with_row_index("row")
        starts, window = wanted["start"].unique().sort().to_numpy(), self.schema.log.window
        for number, part in enumerate(self.parts):
            first, end = np.searchsorted(starts, [(part.first or 0) - window, part.last or 0], side="right")
            if first < end:
                if (action, number) not in self._summed:
                    self._summed[action, number] = self._sum(action, number)
                if (own := self._summed[action, number]).height:
                    yield own.join(wanted, _ROW, nulls_equal=True)

    def _sum(self, action: str, number: int) -> pl.DataFrame:
        """By `start` and `entity`: the `lines` of each `kind` that are set aside, or the `always` `line`."""
        offsets, lines = self._matched(action, number)
        if not len(offsets):
            return pl.DataFrame()
        keys = window_keys(self.folder, self.schema, self.parts[number])[offsets].cast({"entity": pl.String})
        if action == ALWAYS:
            return keys.with_columns(line=lines).group_by(_ROW).agg(pl.last("line"))
        keys = keys.with_columns(kind=kind_numbers(keys["kind"], self.rulebook.schema, keys["start"]))
        return keys.drop_nulls("kind").group_by(*_ROW, "kind").len("lines")


@lru_cache(maxsize=64)
def _matched(book: Rulebook, action: str, folder: Path, part: Part) -> tuple[Ints, Ints]:
    """The offsets of the lines that match, and for each the place of the policy's line among its like."""
    matcher = book.matcher(book.policy.only(action))
    deciding = matcher.decide(part.columns(folder, matcher.columns))
    offsets = np.flatnonzero(deciding >= 0).astype(np.int32)
    return offsets, deciding[offsets].astype(np.int32)
