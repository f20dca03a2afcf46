"""Scoring on a cluster. Each worker writes its own parts of the output."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import polars as pl

from raresift.cluster.connection import Cluster
from raresift.cluster.files import SharedFile, refuse_log, shared_files
from raresift.core.scorer import Given
from raresift.disk import staged
from raresift.errors import InputError
from raresift.model.batch import Batch
from raresift.model.following import entity_names
from raresift.model.labelling import Labelling, Seen
from raresift.model.model import Model, notable
from raresift.tables.read import Source
from raresift.tables.texts import stacked
from raresift.tables.write import TABLE_ENDINGS, write_parts

Keep = Literal["rows", "events", "episodes"]
CELLS_PER_GROUP = 20_000_000  # of entities that one task follows
# Columns of our own in the spool. No user's name begins with a zero byte.
_ROW, _GROUP = "\0row", "\0group"


@dataclass(frozen=True)
class Output:
    """A folder of parts. Events and episodes are few and ranked, so they go to the client and make one."""

    folder: Path
    model: Model
    keep: Keep

    def take(self, number: int, scored: Iterable[pl.DataFrame]) -> pl.DataFrame | None:
        if self.keep == "rows":
            write_parts(scored, self._path(number))
            return None
        return notable(scored, self.model.classes)

    def finish(self, taken: Iterable[pl.DataFrame | None]) -> None:
        if few := [frame for frame in taken if frame is not None]:
            found = notable(few, self.model.classes)
            write_parts([self.model.episodes(found) if self.keep == "episodes" else found], self._path(0))

    def _path(self, number: int) -> Path:
        return self.folder / f"part-{number:07}.parquet"


@contextmanager
def output(cluster: Cluster, folder: Path, model: Model, keep: Keep) -> Iterator[Output]:
    if folder.exists() or folder.suffix.lower() in set(TABLE_ENDINGS) - {".parquet"}:
        raise InputError(f"With --scheduler, --out names a new folder for Parquet parts, not {folder}.")
    with staged(folder) as draft:
        draft.mkdir()
        cluster.check_shared(draft.absolute())
        yield Output(draft.absolute(), model, keep)
        for left in draft.glob(".*"):  # by a worker that was killed
            shutil.rmtree(left) if left.is_dir() else left.unlink()


def score_files(
    cluster: Cluster, out: Output, data: Source, smooth: bool, reading: Mapping[str, Any]
) -> None:
    model = out.model
    refuse_log(bool(model.line_schema))
    model.check_ready(smooth)
    files, whole = shared_files(cluster, data), Labelling(model)
    if model.timing:
        _score_series(cluster, out, files, whole.seen, smooth, reading)
    else:
        taken = []
        for frame, seen in cluster(partial(_score_file, out, reading), files, "Scoring"):
            taken.append(frame)
            whole.seen.merge(seen)
        out.finish(taken)
    whole.give_notices()


def _score_file(
    out: Output, reading: Mapping[str, Any], file: SharedFile
) -> tuple[pl.DataFrame | None, Seen]:
    labelling = Labelling(out.model)
    return out.take(file.number, labelling.source(file.path, False, reading, file.start)), labelling.seen


def _score_series(
    cluster: Cluster,
    out: Output,
    files: list[SharedFile],
    seen: Seen,
    smooth: bool,
    reading: Mapping[str, Any],
) -> None:
    """An entity's rows may lie in any file. They meet in a spool beside the output, and part again there."""
    cells = sum(file.rows for file in files) * len(out.model.schema.columns)
    groups = max(cluster.threads, -(-cells // CELLS_PER_GROUP)) if out.model.schema.entity else 1
    (spool := out.folder / ".spool").mkdir()
    sorted_out = list(
        cluster(partial(_sort_out, out.model, spool, groups, reading), files, "Sorting by entity")
    )
    scored = []
    for path, found in cluster(partial(_follow, out.model, sorted_out, smooth), range(groups), "Scoring"):
        scored.append(path)
        seen.merge(found)
    out.finish(cluster(partial(_put_back, out, scored), files, "Writing"))


def _sort_out(model: Model, spool: Path, groups: int, reading: Mapping[str, Any], file: SharedFile) -> Path:
    frame = stacked(batch.frame for batch in Labelling(model).batches(file.path, reading, 0)).collect()
    group = (entity_names(frame, model.schema).hash() % groups).alias(_GROUP)
    rows = (pl.int_range(frame.height, eager=True) + file.start).alias(_ROW)
    path = spool / f"rows-{file.number}.parquet"
    write_parts([frame.hstack([group, rows]).sort(_GROUP, maintain_order=True)], path)
    return path


def _follow(model: Model, spooled: list[Path], smooth: bool, group: int) -> tuple[Path, Seen]:
    frame, labelling = _gathered(spooled, pl.col(_GROUP) == group), Labelling(model)
    scored = labelling.series(Batch(frame.drop(_ROW, _GROUP), 0, Given()), smooth)
    if model.schema.id not in frame.columns:
        scored.replace_column(0, (frame[_ROW] + 1).cast(pl.String).alias(scored.columns[0]))
    write_parts([scored.hstack([frame[_ROW]])], path := spooled[0].with_name(f"scored-{group}.parquet"))
    return path, labelling.seen


def _put_back(out: Output, scored: list[Path], file: SharedFile) -> pl.DataFrame | None:
    own = pl.col(_ROW).is_between(file.start, file.start + file.rows, closed="left")
    return out.take(file.number, [_gathered(scored, own).sort(_ROW).drop(_ROW)])


def _gathered(paths: list[Path], wanted: pl.Expr) -> pl.DataFrame:
    scans = (pl.scan_parquet(path, glob=False, hive_partitioning=False).filter(wanted) for path in paths)
    return stacked(scans).collect()
