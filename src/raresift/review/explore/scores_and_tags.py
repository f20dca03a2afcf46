"""The columns that are not the user's data: the model's scores, and people's tags."""

from collections.abc import Mapping
from functools import cache, partial

import numpy as np
import polars as pl

from raresift.core.arrays import Mask
from raresift.incidents.grouping import EPISODE, INCIDENT
from raresift.project.fitting.fit import Fit
from raresift.rows.stored import Rows
from raresift.scoring.labeller import NOVEL
from raresift.search.column import Column
from raresift.search.sources import Source
from raresift.search.terms import Term
from raresift.store.journal import Verdict

SCORES, TAGS = "Scores", "Tags"
TAG_COLUMNS = ("tag", "reviewer", "note")


class Probability(Source):
    def finds(self, term: Term) -> Mask | None:
        if not (span := term.shares):
            return None
        chances = self.keys()
        return np.asarray((chances >= span[0]) & (chances <= span[1]))


def score_source(cells: pl.Series) -> Source:
    """A column of scored rows or of episodes, searched as the page shows it."""
    kind = Probability if cells.name in ("probability", "peak") else Source
    column, is_flag = cache(partial(Column.of, cells)), cells.name in ("ambiguous", NOVEL)
    traits = {"is_alarm": is_flag, "is_searched": not is_flag, "is_class": cells.name == "label"}
    return kind(cells.name, len(cells), lambda: [column()], SCORES, **traits)


class IncidentIds(Source):
    """Rows are grouped only for what looks like the id of an incident or an episode."""

    def finds(self, term: Term) -> Mask | None:
        return super().finds(term) if term.text.lower().startswith((INCIDENT, EPISODE)) else None


def incident_source(fit: Fit) -> Source:
    """A row is found by the incident and the episode that it is in, and by a stored incident that had it."""

    @cache
    def columns() -> list[Column]:
        named = [] if fit.stored is None else [fit.stored]
        if fit.prepared.in_time:
            rows = fit.accounts().rows
            named += [rows.select("id", name) for name in ("incident", EPISODE + pl.col("episode"))]
        placed = [(ids, fit.prepared.rows.find(rows)) for rows, ids in named if len(rows)]
        return [Column.of(ids.filter(at >= 0), at[at >= 0]) for ids, at in placed]

    return IncidentIds("incident", len(fit.prepared.rows), columns)


def tag_sources(rows: Rows, verdicts: Mapping[str, Verdict]) -> dict[str, Source]:
    """Each has a cell for every tag in force, in the same order."""
    placed = zip(rows.positions(verdicts).tolist(), verdicts.values(), strict=True)
    said = [(position, entry) for position, verdict in placed if position >= 0 for entry in verdict.tags]
    positions = np.array([position for position, _ in said], int)

    def source(name: str) -> Source:
        column = Column.of(pl.Series([getattr(entry, name) for _, entry in said], dtype=pl.String), positions)
        return Source(name, len(rows), lambda: [column], TAGS, is_class=name == "tag")

    return {name: source(name) for name in TAG_COLUMNS}
