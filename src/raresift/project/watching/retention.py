"""Keeping a growing project in shape: merging small parts, and dropping old rows."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from itertools import chain, islice

import numpy as np
import polars as pl

from raresift.core.arrays import Ints, Mask
from raresift.core.time.series import NEVER
from raresift.logs.counting import window_keys
from raresift.logs.windows import WindowRows, row_starts, window_ids
from raresift.project.adding.intake import Documents
from raresift.project.fitting.feature_cache import FeatureCache
from raresift.project.fitting.novel_rows import FirstRows, first_tallies, first_time
from raresift.project.project import OpenProject
from raresift.rows.stored import Rows
from raresift.scoring.retention import DOCUMENT, RetentionSummary, followed
from raresift.scoring.selection import between, times_in
from raresift.store.merging import merged, runs_to_merge
from raresift.store.parts import Part, PartWriter

AUDIT_CARDS_SPARED = 300


def merge_small_parts(project: OpenProject, total: int) -> None:
    """Unless rows have come since the project had taken in this `total`."""

    def runs() -> list[list[Part]]:
        now = project.contents()
        border = 0 if now.lines or now.dropped else now.first.rows
        found = runs_to_merge(now.taken.parts, project.folder, len(now.taken.schema.columns), border)
        return found if now.total == total and len(found) < len(now.taken.parts) else []

    if runs():
        with project.writing_parts() as writer:
            if parts := [asdict(merged(run, writer)) for run in runs()]:
                with project.database.transaction():
                    project.database.put("line_parts" if project.line_rows else "parts", parts)


def drop_before(project: OpenProject, cut: int, total: int) -> None:
    """Spare the tagged rows, those of stored incidents, and the next cards of an audit.

    Some row must lie at the `cut` or after it. Nothing happens if rows have come since the `total`, or a tag
    comes meanwhile.
    """
    with project.writing_parts() as writer:
        now, (revision, verdicts) = project.contents(), project.journal.snapshot()
        rows, lines, before = now.rows, now.lines, now.dropped
        if now.total != total:
            return
        unread = ((id for id in audit if id not in verdicts) for audit in project.audits())
        spared = [
            *verdicts,
            *project.incident_store.row_ids(),
            *chain.from_iterable(islice(ids, AUDIT_CARDS_SPARED) for ids in unread),
        ]

        if not len(old := between(rows, NEVER, cut)):
            return
        columns = followed(now.taken.schema, bool(lines), project.settings.method == "adaptive")
        features = FeatureCache(now, project.settings)
        in_time, own = features.rows(), old.positions(spared)
        kept, time = np.unique(own[own >= 0]), in_time.series.time[old.origins]
        segment = in_time.only(old.origins[kept], int(NEVER), cut)
        groups = {"past": features.state_at(cut).to_arrays(), "spared": segment.arrays.held}
        gone = np.setdiff1d(old.origins, old.origins[kept])
        first_rows = before.first_rows if before else now.first.rows
        if lines:
            documents = _without_windows(writer, rows, lines, gone, cut, old.ids(kept) if len(kept) else [])
        else:
            documents = {"parts": list(map(asdict, _without_rows(writer, rows, gone)))}
            groups["numbers"] = {"gaps": _gaps(rows, gone)}
            groups["first"] = (
                before.group("first") if before else first_tallies(rows, now.first, in_time.rulebook)
            )
        dropped = RetentionSummary(
            project.folder,
            RetentionSummary.write(writer, **groups),
            cut,
            total - sum(part["rows"] for part in documents["line_parts" if lines else "parts"]),
            before.first_time if before else first_time(np.sort(time)),
            first_rows - int((gone < first_rows).sum()),
            columns,
        )
        with project.database.transaction():
            if project.journal.snapshot()[0] == revision and project.contents().edition == now.edition:
                FirstRows.fix(project.database, rows)
                project.database.put_all(documents | {DOCUMENT: dropped.to_dict()})


def _kept_by_part(rows: Rows, gone: Ints) -> Iterator[tuple[int, Part, Mask]]:
    for number, own in enumerate(np.split(gone, np.searchsorted(gone, rows.starts[1:-1]))):
        kept = np.ones(rows.parts[number].rows, bool)
        kept[own - rows.starts[number]] = False
        yield number, rows.parts[number], kept


def _only(writer: PartWriter, part: Part, kept: Mask, time: Ints) -> Iterator[Part]:
    """`time` is that of each of its rows."""
    if kept.any():
        span = int(time[kept].min()), int(time[kept].max())
        yield writer.write_one(part.read(writer.project).filter(kept), span)


def _without_rows(writer: PartWriter, rows: Rows, gone: Ints) -> Iterator[Part]:
    for number, part, kept in _kept_by_part(rows, gone):
        yield from [part] if kept.all() else _only(writer, part, kept, times_in(rows, number))


def _without_windows(
    writer: PartWriter, rows: Rows, lines: Rows, gone: Ints, cut: int, spared: list[str]
) -> Documents:
    assert isinstance(rows, WindowRows)
    counts, listed = [], []
    for _, part, kept in _kept_by_part(rows, gone):
        if kept.all():
            counts.append(part)
            continue
        cells = part.read(rows.folder)
        left = _only(writer, part, np.repeat(kept, np.diff(row_starts(cells))), cells["start"].to_numpy())
        counts += map(partial(replace, rows=int(kept.sum())), left)
    ids = pl.Series(spared, dtype=pl.String).implode()
    for part in lines.parts:
        if (part.first or 0) >= cut:
            listed.append(part)
            continue
        keys = window_keys(lines.folder, lines.schema, part)
        kept = ((keys["start"] >= cut) | window_ids(keys["start"], keys["entity"]).is_in(ids)).to_numpy()
        time = part.column(lines.folder, lines.schema.time or "", verify=False).to_physical().to_numpy()
        listed += [part] if kept.all() else _only(writer, part, kept, time)
    return {"parts": list(map(asdict, counts)), "line_parts": list(map(asdict, listed))}


def _gaps(rows: Rows, gone: Ints) -> Ints:
    """As `Rows` takes them, once these rows are gone too."""
    earlier = np.zeros((0, 2), int) if rows.gaps is None else rows.gaps
    places = np.r_[earlier[:, 0], gone]
    sizes = np.r_[np.diff(earlier[:, 1], prepend=0), np.ones(len(gone))]
    positions, own = np.unique(places - np.searchsorted(gone, places), return_inverse=True)
    return np.asarray(np.c_[positions, np.bincount(own, sizes, len(positions)).cumsum()], np.int64)
