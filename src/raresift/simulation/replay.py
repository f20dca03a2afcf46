"""The real loop, with known answers in place of the expert."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from raresift.core.arrays import Ints, Mask
from raresift.core.quality import Confusion, average_precision, ranking
from raresift.core.time.episodes import runs
from raresift.core.time.series import EPISODE_GAP, Series
from raresift.errors import InputError
from raresift.io.tag_sheets import SheetTag
from raresift.io.values.texts import as_text
from raresift.logs.counting import window_keys
from raresift.logs.windows import window_ids
from raresift.messages import progress
from raresift.project.project import OpenProject
from raresift.rows.stored import Rows
from raresift.scoring.series_stage import entity_names

CARDS_PER_REFIT = 5
SIMULATED_EXPERT = "simulation"  # the reviewer's name, by which a report knows its tags
_YES, _NO = ("1", "1.0", "true", "yes"), ("0", "0.0", "false", "no")


@dataclass(frozen=True)
class Simulation:
    rows: int
    events: int
    mistakes: int
    seed: int  # of the mistakes
    incidents: int | None  # runs of event rows, where rows have a time
    incidents_found: int | None
    # Events read so far, after each card: by this loop, and by two plainer ways to read as many.
    found: list[int]
    found_by_novelty: list[int]
    found_at_random: list[float]
    unread: Confusion  # the labels of the rows that nobody read
    average_precision: float


def simulate(project: OpenProject, truth: Ints, tags: int, mistakes: float = 0, seed: int = 0) -> Simulation:
    """Answer `tags` cards from `truth`, which holds each row's class. A share of `mistakes` is wrong."""
    if not 0 <= mistakes <= 1:
        raise InputError(f"--mistakes is a share from 0 to 1, such as 0.05, not {mistakes:g}.")
    rng, classes = np.random.default_rng(seed), project.settings.classes
    tags = min(tags, len(truth))
    wrong = rng.permutation(tags) < round(mistakes * tags)
    by_novelty = project.fit().prepared.active_learner.most_novel_rows(tags)
    read: list[int] = []
    for spent in progress(range(0, tags, CARDS_PER_REFIT), "Tagging", -(-tags // CARDS_PER_REFIT)):
        ids = [card.id for card in project.queue(min(CARDS_PER_REFIT, tags - spent))]
        for id, row in zip(ids, project.rows.positions(ids), strict=True):
            answer = truth[row]
            if wrong[len(read)]:
                answer = 0 if answer else rng.integers(1, len(classes))
            project.tag(id, classes[answer], reviewer=SIMULATED_EXPERT)
            read.append(row)
    is_event, unread = truth > 0, np.ones(len(truth), bool)
    unread[read] = False
    scored = project.score()
    flagged = scored["label"].is_in(classes[1:]).fill_null(False).to_numpy()
    order = ranking(scored["probability"].to_numpy(), scored["novelty"].to_numpy())
    incident = true_incidents(project, is_event)
    return Simulation(
        incidents=None if incident is None else len(set(incident) - {-1}),
        incidents_found=None if incident is None else len(set(incident[read]) - {-1}),
        rows=len(truth),
        events=int(is_event.sum()),
        mistakes=int(wrong[: len(read)].sum()),
        seed=seed,
        found=np.cumsum(is_event[read]).tolist(),
        found_by_novelty=np.cumsum(np.r_[is_event[by_novelty], np.zeros(tags, bool)][: len(read)]).tolist(),
        found_at_random=(np.arange(1, len(read) + 1) * is_event.mean()).tolist(),
        unread=Confusion.of(is_event[unread], flagged[unread]),
        average_precision=average_precision(is_event[unread], order[unread]),
    )


def simulate_audit(project: OpenProject, truth: Ints, cards: int) -> None:
    """Answer the next `cards` of the audit from `truth`."""
    ids, classes = [card.id for card in project.audit(cards)], project.settings.classes
    tags = [classes[code] for code in truth[project.rows.positions(ids)]]
    project.store([SheetTag(id, tag, None, SIMULATED_EXPERT) for id, tag in zip(ids, tags, strict=True)])


def mark_made_up(project: OpenProject) -> None:
    """Every report of this project will say that its rows were generated."""
    with project.database.transaction():
        project.database.put("made up", True)


def is_made_up(project: OpenProject) -> bool:
    return bool(project.database.get("made up"))


def true_incidents(project: OpenProject, is_event: Mask) -> Ints | None:
    """Which true incident each row is part of. A time that the model does not use serves as well."""
    schema = project.schema
    if not schema.time:
        return None
    frame = pl.concat(
        f.select(pl.nth(f.get_column_index(n)) for n in (schema.time, schema.entity) if n)
        for _, f in project.rows.frames("Reading times")
    )
    time = frame.get_column(schema.time).to_physical()
    if time.has_nulls():
        return None
    series = Series.of(entity_names(frame, schema).rank("dense").to_numpy().astype(int), time.to_numpy())
    lines, events = project.line_rows, series.order[is_event[series.order]]
    step = lines.schema.log.window if lines and lines.schema.log else series.step
    incident = np.full(len(is_event), -1)
    incident[events] = runs(series.entity[events], series.time[events], EPISODE_GAP * step)
    return incident


def known_classes(project: OpenProject, column: str) -> Ints:
    """Each row's true class, from a column that the model does not read. A window has its highest line's."""
    lines = project.line_rows
    table = lines or project.rows
    found = table.schema.find(column)
    if found.role not in ("ignore", "context"):
        raise InputError(
            f"The model reads {found.name!r}, so it cannot be the truth. Set --role {found.name}=ignore."
        )
    codes = _codes(table.as_stored(found.name), found.name, project.settings.classes)
    return _highest_per_row(lines, project.rows, codes) if lines else codes


def _codes(answers: pl.Series, column: str, classes: Sequence[str]) -> Ints:
    meanings = dict.fromkeys(_NO, 0) | dict.fromkeys(_YES, 1) | {c.lower(): i for i, c in enumerate(classes)}
    words = as_text(answers).str.strip_chars().str.to_lowercase()
    codes = words.replace_strict(meanings, default=None, return_dtype=pl.Int64)
    if codes.has_nulls():
        row = codes.is_null().arg_true()[0]
        raise InputError(
            f"Row {row + 1} of the truth column {column!r} holds {answers[row]!r}. Every row needs 0 or 1, "
            f"true or false, or a class named in --classes ({', '.join(classes)})."
        )
    return codes.to_numpy()


def _highest_per_row(lines: Rows, rows: Rows, of_lines: Ints) -> Ints:
    highest = np.zeros(len(rows), int)
    for part, values in zip(lines.parts, np.split(of_lines, lines.starts[1:-1]), strict=True):
        keys = window_keys(lines.folder, lines.schema, part).filter(values > 0)
        np.maximum.at(highest, rows.find(window_ids(keys["start"], keys["entity"])), values[values > 0])
    return highest
