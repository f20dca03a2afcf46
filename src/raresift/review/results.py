"""Events, ambiguous rows and episodes, to search, sort and page through."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from raresift.core.arrays import Ints
from raresift.errors import InputError
from raresift.messages import notices_withheld
from raresift.project.fitting.fit import Fit
from raresift.review.explore.row_data import RowData
from raresift.review.explore.scores_and_tags import incident_source, score_source, tag_sources
from raresift.review.paging import Page
from raresift.review.records import Record, cell_text, time_parts, time_text
from raresift.scoring.labeller import FIELDS, NOVEL, RESULTS, notable
from raresift.search.sources import Gathered, Source, first_by, search

ROWS_PER_PAGE = 25
Kind = Literal["all", "events", "novel", "ambiguous", "unread", "policy", "episodes"]


@dataclass(frozen=True)
class Selection:
    """With no `sort`, the likeliest rows come first."""

    search: str = ""
    kind: Kind = "all"
    sort: str = ""
    descending: bool = False


class Results:
    def __init__(self, fit: Fit, data: RowData | None = None) -> None:
        self.fit, self._data = fit, data or RowData(fit.prepared)
        with notices_withheld():
            self._table = notable(fit.score_in_parts(notable_only=True), fit.settings.classes)
        self._id = self._table.columns[0]
        self._context = [*fit.model("filter").headers.values(), *[FIELDS] * bool(fit.prepared.lines)]
        self._episodes = fit.accounts().episode_table if fit.prepared.in_time else None

    def select(self, selection: Selection) -> pl.DataFrame:
        of_episodes = selection.kind == "episodes"
        if (table := self._episodes if of_episodes else self._table) is None:
            raise InputError("Episodes need a project with time.")
        sources = self._episode_sources if of_episodes else self._row_sources
        chosen = np.ones(table.height, bool)
        if not of_episodes:
            chosen &= table.select(self._of_kind(selection.kind).fill_null(False)).to_series().to_numpy()
        if selection.search.strip():
            in_data = self._data_of_episodes if of_episodes else self._data_of_rows
            chosen = search(selection.search, [*sources.values(), *in_data], chosen)[0]
        rows = np.flatnonzero(chosen)
        if not selection.sort:
            return table[rows]
        if selection.sort not in sources:
            raise InputError(f"The results have no column {selection.sort!r} to sort by.")
        return table[rows[first_by(sources[selection.sort].keys()[rows], len(rows), selection.descending)]]

    def _data_behind(self, length: int, items: Ints, ids: pl.Series) -> list[Source]:
        rows = self.fit.prepared.rows
        own = [
            *self._data.searched,
            *tag_sources(rows, self.fit.verdicts).values(),
            incident_source(self.fit),
        ]
        return Gathered.of(own, length, items, rows.find(ids))

    @cached_property
    def _data_of_rows(self) -> list[Source]:
        return self._data_behind(self._table.height, np.arange(self._table.height), self._table[self._id])

    @cached_property
    def _data_of_episodes(self) -> list[Source]:
        assert self._episodes is not None
        rows = self._episodes.select("episode").with_row_index().join(self.fit.accounts().rows, "episode")
        return self._data_behind(self._episodes.height, rows["index"].to_numpy(), rows["id"])

    @cached_property
    def _row_sources(self) -> dict[str, Source]:
        """Ids and context are searched with the data."""
        shown = {*RESULTS, NOVEL, FIELDS} - {"log_likelihood"}
        sources = map(score_source, self._table)
        return {s.name: s if s.name in shown else replace(s, is_searched=False) for s in sources}

    @cached_property
    def _episode_sources(self) -> dict[str, Source]:
        assert self._episodes is not None
        return {cells.name: score_source(cells) for cells in self._episodes}

    def page(self, selection: Selection, number: int) -> Record:
        table = self.select(selection)
        page = Page.of(table.height, number, ROWS_PER_PAGE)
        listed = table[page.items].iter_rows(named=True)
        event, ambiguous = self._of_kind("events"), self._of_kind("ambiguous")
        counted = {"events": event, "ambiguous": ambiguous, "ambiguous_events": event & ambiguous}
        counted |= {"novel": pl.col(NOVEL), "novel_events": event & pl.col(NOVEL)}
        counts = {name: self._table.filter(chosen).height for name, chosen in counted.items()}
        return {
            "revision": self.fit.revision,
            "trained": self.fit.model("network").scorer.network is not None,
            **page.record,
            "counts": counts | {"episodes": None if self._episodes is None else self._episodes.height},
            "id_column": self._id,
            "columns": self._context,
            "rows": list(map(_episode_record if selection.kind == "episodes" else self._row_record, listed)),
        }

    def _row_record(self, row: Record) -> Record:
        context = [cell_text(row[name]) for name in self._context]
        verdict = self.fit.verdicts.get(id := str(row[self._id]))
        along = verdict is not None and not verdict.read
        return {"id": id, "context": context, "along": along} | {
            name: row[name] for name in (*RESULTS, NOVEL)
        }

    def _of_kind(self, kind: str) -> pl.Expr:
        return {
            "all": pl.lit(True),
            "events": pl.col("label").is_in(self.fit.settings.classes[1:]),
            "novel": pl.col(NOVEL),
            "ambiguous": pl.col("ambiguous") & ~(pl.col(NOVEL) & pl.col("label").is_null()),
            "unread": pl.col("decided_by").ne_missing("tag"),
            "policy": pl.col("decided_by") == "policy",
        }[kind]


def _episode_record(episode: Record) -> Record:
    return (
        episode
        | {name: time_text(episode[name]) for name in ("start", "end")}
        | {"span": [time_parts(episode["start"]), time_parts(episode["end"])]}
        | {"peak_id": cell_text(episode["peak_id"])}
    )
