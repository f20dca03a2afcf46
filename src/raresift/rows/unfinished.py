"""The last line of a text log may be stored while it, or its stack trace, is still being written."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from raresift.io.columns import Schema
from raresift.io.formats.text_formats import BELOW
from raresift.io.overlap import Export, Mask
from raresift.io.schema.sources import MARK
from raresift.io.values.free_text import USER
from raresift.store.parts import Part, PartWriter

Line = dict[str, Any]

FINISHED = "finished"  # a document. It changes whenever a stored line does


@dataclass(frozen=True, eq=False)
class Finished:
    """A `line` that is to take the place of its own beginning."""

    part: Part
    row: int
    line: pl.DataFrame


def finished_in(
    folder: Path,
    schema: Schema,
    stored: Sequence[Part],
    earlier: Sequence[Export],
    lines: pl.DataFrame,
    is_new: Mask,
) -> Iterator[Finished]:
    """Such a line is the first new one of a file that has grown. Each that is found stops being `is_new`."""
    if BELOW not in lines.columns:
        return
    time = pl.col(schema.time or "").dt.epoch("us")
    times, ends = lines.select(time).to_series().to_numpy(), {export.last for export in earlier}
    for at in np.flatnonzero(is_new[1:] & ~is_new[:-1]) + 1:
        if (then := int(times[at])) not in ends:
            continue
        whole, in_file = lines.row(int(at), named=True), lines.filter(times == then).to_dicts()
        begun = (
            (part, row)
            for part in stored
            if (part.first or 0) <= then <= (part.last or 0)
            for frame in [part.read(folder)]
            for row in frame.select((time == then).arg_true()).to_series()
            if _begins(half := frame.row(row, named=True), whole, schema)
            and _filled(half) not in map(_filled, in_file)
        )
        if found := next(begun, None):
            is_new[at] = False
            yield Finished(*found, lines[at : at + 1])


def with_finished(
    stored: Sequence[Part], finished: Sequence[Finished], writer: PartWriter
) -> tuple[list[Part], list[Part], list[Part]]:
    """The parts with each line in its place. Then, in parts of their own, the lines that went and came."""
    parts, went, came = {part: part for part in stored}, [], []
    for each in {(each.part, each.row): each for each in finished}.values():
        frame, span = parts[each.part].read(writer.project), (each.part.first, each.part.last)
        pieces = [frame[: each.row], each.line, frame[each.row + 1 :]]
        parts[each.part] = writer.write_one(pl.concat(pieces, how="diagonal_relaxed"), span)
        went.append(writer.write_one(frame[each.row : each.row + 1], span))
        came.append(writer.write_one(each.line, span))
    return list(parts.values()), went, came


def _filled(line: Line) -> Line:
    return {name: value for name, value in line.items() if value is not None}


def _begins(half: Line, whole: Line, schema: Schema) -> bool:
    """A cut changes which field a word is in, so the letters and digits of those that differ are compared."""
    assert schema.log
    kind, derived = schema.log.detector, (BELOW, USER, "severity")
    differing = [name for name, value in whole.items() if half.get(name) != value and name not in derived]

    def letters(line: Line) -> str:
        return re.sub(r"\W", "", "".join(str(line.get(name) or "") for name in differing if name != kind))

    sources = {str(line[kind]).rpartition(MARK)[0] for line in (half, whole)}
    return len(sources) == 1 and schema.entity not in differing and letters(whole).startswith(letters(half))
