"""Merging small parts, so that many small additions leave few files. Rows keep their order."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import polars as pl

from raresift.store import parts as stored
from raresift.store.parts import Part, PartWriter

FEW_ROWS = 1000


def runs_to_merge(parts: Sequence[Part], project: Path, width: int, border: int = 0) -> list[list[Part]]:
    """All parts, in runs that are each to become one. None reaches across the row `border`.

    Only parts of like size are merged, so each row is written again only a few times.
    """
    types = cache(lambda part: part.types(project))
    runs: list[list[Part]] = []
    start = 0
    for part in parts:
        runs.append([part])
        start += part.rows
        while len(runs) > 1:
            earlier, later = (sum(part.rows for part in run) for run in runs[-2:])
            if (
                (earlier + later) * width > stored.CELLS_PER_PART // 2
                or (earlier > 2 * later and earlier + later > FEW_ROWS)
                or start - later == border
                or types(runs[-2][0]) != types(runs[-1][0])
            ):
                break
            runs[-2:] = [runs[-2] + runs[-1]]
    return runs


def merged(run: Sequence[Part], writer: PartWriter) -> Part:
    if len(run) == 1:
        return run[0]
    ends = [end for part in run for end in (part.first, part.last) if end is not None]
    span = (min(ends), max(ends)) if len(ends) == 2 * len(run) else (None, None)
    return writer.write_one(pl.concat(part.read(writer.project) for part in run), span)
