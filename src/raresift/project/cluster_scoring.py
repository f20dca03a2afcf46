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
from raresift.cluster.files import SharedFile, shared_files, sources_of
from raresift.core.drift import DriftCounts
from raresift.core.scorer import Scores
from raresift.disk import staged
from raresift.errors import InputError
from raresift.explain import drift_notices
from raresift.io.columns import ReadOptions
from raresift.io.formats.read import Source, opened
from raresift.io.formats.write import TABLE_ENDINGS, write_parts
from raresift.io.schema.recognition import later_sources
from raresift.model.model import Model
from raresift.model.new_rows import score_alone, score_in_time
from raresift.model.pipeline import ScoredRows, Work
from raresift.rows.batch import Batch
from raresift.scoring.labeller import Labeller, notable

Keep = Literal["rows", "events", "episodes"]


@dataclass(frozen=True)
class Output:
    """A folder of parts. Events and episodes are few and ranked, so they go to the client and make one."""

    folder: Path
    keep: Keep

    def take(self, model: Labeller, number: int, scored: Iterable[pl.DataFrame]) -> pl.DataFrame | None:
        if self.keep == "rows":
            write_parts(scored, self._path(number))
            return None
        return notable(scored, model.classes)

    def finish(self, model: Labeller, taken: Iterable[pl.DataFrame | None]) -> None:
        if few := [frame for frame in taken if frame is not None]:
            write_parts([notable(few, model.classes)], self._path(0))

    def write(self, model: Labeller, scored: ScoredRows) -> None:
        if self.keep == "episodes":
            write_parts([scored.accounts.episode_table], self._path(0))
            return
        work = partial(self._take_part, scored.as_table())
        self.finish(model, scored.each_part(work, notable_only=self.keep != "rows"))

    def _take_part(
        self, table: Work[pl.DataFrame], model: Labeller, number: int, batch: Batch, scores: Scores
    ) -> pl.DataFrame | None:
        return self.take(model, number, [table(model, number, batch, scores)])

    def _path(self, number: int) -> Path:
        return self.folder / f"part-{number:07}.parquet"


@contextmanager
def output(cluster: Cluster, folder: Path, keep: Keep) -> Iterator[Output]:
    if folder.exists() or folder.suffix.lower() in set(TABLE_ENDINGS) - {".parquet"}:
        raise InputError(f"With --scheduler, --out names a new folder for Parquet parts, not {folder}.")
    with staged(folder) as draft:
        draft.mkdir()
        cluster.check_shared(draft.absolute())
        yield Output(draft.absolute(), keep)
        for left in draft.glob(".*"):  # the scratch folder, and drafts of a worker that was killed
            shutil.rmtree(left) if left.is_dir() else left.unlink()


def score_files(
    cluster: Cluster, out: Output, model: Model, data: Source, smooth: bool, reading: Mapping[str, Any]
) -> None:
    options = model.schema.options.updated(**reading)
    if model.time:
        (scratch := out.folder / ".scratch").mkdir()
        sort = partial(later_sources, schema=model.line_schema or model.schema, reading=reading)
        sources = sources_of(cluster, data, options, sort, scratch)
        out.write(model, score_in_time(model, sources, options, scratch, smooth, cluster)[0])
        return
    drift, taken = model.scorer.drift_counts(), []
    for frame, counts in cluster(
        partial(_score_file, out, model, options), shared_files(cluster, data), "Scoring"
    ):
        taken.append(frame)
        drift.merge(counts)
    out.finish(model, taken)
    drift_notices.give(drift, model.detectors, model.schema.time is not None)


def _score_file(
    out: Output, model: Model, options: ReadOptions, file: SharedFile
) -> tuple[pl.DataFrame | None, DriftCounts]:
    drift = model.scorer.drift_counts()
    return out.take(
        model, file.number, score_alone(model, opened(file.path, options), options, drift, file.start)
    ), drift
