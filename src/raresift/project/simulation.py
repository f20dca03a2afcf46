"""The real loop, with known answers in place of the expert."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from raresift.core.arrays import Ints
from raresift.core.quality import Confusion, average_precision, ranking
from raresift.errors import InputError
from raresift.messages import progress
from raresift.project.project import Project
from raresift.tables.texts import as_text

CARDS_PER_REFIT = 5
_YES, _NO = ("1", "1.0", "true", "yes"), ("0", "0.0", "false", "no")


@dataclass(frozen=True)
class Simulation:
    rows: int
    events: int
    found: list[int]  # events read so far, after each card
    unread: Confusion  # the labels of the rows that nobody read
    average_precision: float


def simulate(project: Project, truth: Ints, tags: int) -> Simulation:
    """Answer `tags` cards from `truth`, which holds each row's class."""
    classes, read = project.settings.classes, []
    for spent in progress(range(0, tags, CARDS_PER_REFIT), "Tagging", -(-tags // CARDS_PER_REFIT)):
        ids = [card.id for card in project.queue(min(CARDS_PER_REFIT, tags - spent))]
        if not ids:
            break
        for id, row in zip(ids, project.rows.positions(ids), strict=True):
            project.tag(id, classes[truth[row]], reviewer="simulation")
            read.append(row)
    is_event, unread = truth > 0, np.ones(len(truth), bool)
    unread[read] = False
    scored = project.score()
    flagged = scored["label"].is_in(classes[1:]).fill_null(False).to_numpy()
    order = ranking(scored["probability"].to_numpy(), scored["novelty"].to_numpy())
    return Simulation(
        rows=len(truth),
        events=int(is_event.sum()),
        found=np.cumsum(is_event[read]).tolist(),
        unread=Confusion.of(is_event[unread], flagged[unread]),
        average_precision=average_precision(is_event[unread], order[unread]),
    )


def known_classes(project: Project, column: str) -> Ints:
    """Each row's true class, from a column that the model does not read."""
    found = project.schema.find(column)
    if found.role not in ("ignore", "context"):
        raise InputError(
            f"The model reads {found.name!r}, so it cannot be the truth. Set --role {found.name}=ignore."
        )
    answers = pl.concat(frame.get_column(found.name) for _, frame in project.rows.frames("Reading the truth"))
    return _codes(answers, found.name, project.settings.classes)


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
