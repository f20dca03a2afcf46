"""Every row with its scores and tags, to choose from and page through."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from raresift.core.arrays import Ints, Mask, chunks
from raresift.errors import InputError
from raresift.messages import notices_withheld, quoted
from raresift.project.fitting.fit import Fit
from raresift.project.tags.tagging import position_of
from raresift.review.explore.row_data import ALERTS, CONTEXT, DETECTORS, KEYS, RowData
from raresift.review.explore.scores_and_tags import (
    SCORES,
    TAG_COLUMNS,
    TAGS,
    incident_source,
    score_source,
    tag_sources,
)
from raresift.review.paging import Page
from raresift.review.policy_marks import actions_on_rows
from raresift.review.records import Record, clipped_cell, verdict_record
from raresift.scoring.labeller import FIELDS, NOVEL, set_apart
from raresift.search.column import Column, Test
from raresift.search.sources import Source, first_by, held, search
from raresift.store.journal import Verdict

ROWS_PER_PAGE = 25
MOST_COLUMNS_SHOWN, MOST_HITS_SHOWN, LONGEST_CELL = 24, 3, 300
CELLS_PER_DOWNLOADED_PART = 20_000_000
LIKENESS, POLICY = "likeness", "policy_action"
SHOWN_SCORES = ("label", "ambiguous", NOVEL, "probability", "novelty", "reason", POLICY)
AnyTest = Literal[Test, "is not", "lacks", "is empty"]
OPPOSITES: dict[str, Test] = {"is not": "is", "lacks": "contains", "is empty": "is filled"}


@dataclass(frozen=True)
class Filter:
    column: str
    test: AnyTest
    value: str = ""


@dataclass(frozen=True)
class Query:
    """With no `sort`, the rows most like the row `like` come first, or else the likeliest."""

    search: str = ""
    filters: Sequence[Filter] = ()
    like: str | None = None
    sort: str = ""
    descending: bool = False


class Explorer:
    """The scores are those of one fit, so that rows stay in place while someone tags. Tags are today's."""

    def __init__(self, data: RowData, fit: Fit) -> None:
        self.data, self.fit, self.length = data, fit, len(fit.prepared.rows)
        self._scores = dict(self._scored())
        ours = [*self._scores, *TAG_COLUMNS, LIKENESS, *[ALERTS] * bool(data.alerts)]
        self._theirs: dict[str, Source] = {}
        for source in (data.id, *data.sources):
            (name,) = set_apart([source.name], ours)
            while name in self._theirs:
                name = f"data.{name}"
            self._theirs[name] = source
        self._id = next(iter(self._theirs))
        self._incident_ids = incident_source(fit)
        self._alike: tuple[str, Source] | None = None

    def _scored(self) -> Iterator[tuple[str, Source]]:
        model, texts = self.fit.model("filter"), pl.Categorical(pl.Categories.random())
        theirs = {model.id_header, *model.headers.values()}

        def packed(part: pl.DataFrame) -> pl.DataFrame:
            part = pl.DataFrame([column for column in part if column.name not in theirs])
            # The phrase of a dismissed row says nothing of the row, and would match searches.
            is_notable = pl.col("label").ne_missing(model.classes[0]) | pl.col("ambiguous")
            return part.with_columns(pl.when(is_notable).then("reason")).cast({pl.String: texts})

        with notices_withheld():
            scored = pl.concat(map(packed, self.fit.score_in_parts()))
        if policy := self.fit.settings.policy:
            scored = scored.hstack([actions_on_rows(policy, self.fit.prepared).alias(POLICY)])
        for cells in scored:
            source = score_source(cells)
            is_shown = cells.name in (*SHOWN_SCORES, FIELDS)
            yield cells.name, source if is_shown else replace(source, is_searched=False)

    def read_ahead(self) -> None:
        for source in self._scores.values():
            if source.is_searched:
                source.columns()
        self.data.read_ahead()

    def sources(self, verdicts: Mapping[str, Verdict], like: str | None = None) -> dict[str, Source]:
        """By the names that they go by in the page and in a download."""
        listed = {self._id: self.data.id, **self._scores, **tag_sources(self.fit.prepared.rows, verdicts)}
        if like is not None:
            if not (alike := self._alike) or alike[0] != like:
                likeness = self.data.likeness.of_all(position_of(self.fit.prepared.rows, like))
                self._alike = alike = like, held(LIKENESS, pl.Series(likeness), SCORES, is_searched=False)
            listed[LIKENESS] = alike[1]
        keys = {name: source for name, source in self._theirs.items() if source.group == KEYS}
        return listed | keys | ({ALERTS: self.data.alerts} if self.data.alerts else {}) | self._theirs

    def _chosen(self, query: Query, sources: Mapping[str, Source]) -> tuple[Ints, dict[Source, Mask]]:
        rows, of_one_tag = np.ones(self.length, bool), []
        for wanted in query.filters:
            source, test = _named(sources, wanted.column), OPPOSITES.get(wanted.test, wanted.test)
            passes = partial(Column.passes, test=test, text=wanted.value, name=wanted.column)  # type: ignore[arg-type]
            if wanted.test in OPPOSITES:
                rows &= ~source.where(passes)
            elif source.group == TAGS:
                (tags,) = source.columns()
                of_one_tag.append(tags.by_cell(passes(tags)))
            else:
                rows &= source.where(passes)
        if of_one_tag:  # kim's "uninteresting" is not kim's "interesting" beside someone else's
            assert tags.rows is not None
            tagged = np.zeros(self.length, bool)
            tagged[tags.rows[np.logical_and.reduce(of_one_tag)]] = True
            rows &= tagged
        if query.like is not None:
            rows &= sources[LIKENESS].keys() > 0
        rows, hits = search(query.search, [*sources.values(), self._incident_ids], rows)
        return np.flatnonzero(rows), hits

    def _order(self, query: Query) -> tuple[str, bool]:
        if query.sort:
            return query.sort, query.descending
        is_trained = self.fit.votes.has_event.any()
        return LIKENESS if query.like is not None else "probability" if is_trained else "novelty", True

    def _sorted(self, query: Query, sources: Mapping[str, Source], rows: Ints, count: int) -> Ints:
        name, descending = self._order(query)
        return rows[first_by(_named(sources, name).keys()[rows], count, descending)]

    def page(self, query: Query, number: int, verdicts: Mapping[str, Verdict]) -> Record:
        sources = self.sources(verdicts, query.like)
        rows, hits = self._chosen(query, sources)
        page = Page.of(len(rows), number, ROWS_PER_PAGE)
        listed = self._sorted(query, sources, rows, page.items.stop)[page.items]
        found = [name for name, source in sources.items() if source in hits and hits[source][listed].any()]
        columns = self._shown(query, sources, found)
        ids = self.fit.prepared.rows.ids(listed) if len(listed) else []
        scores = {
            name: sources[name].at(listed)
            for name in (*SHOWN_SCORES, LIKENESS)
            if name in sources and name not in self._theirs
        }
        cells = [sources[name].at(listed) for name in columns]
        return {
            "revision": self.fit.revision,
            "all": self.length,
            **page.record,
            "order": self._order(query),
            "id_column": self._id,
            "columns": [
                {
                    "name": name,
                    "is_number": column.dtype.is_numeric(),
                    "is_sortable": sources[name].is_sortable,
                }
                for name, column in zip(columns, cells, strict=True)
            ],
            "rows": [
                {"id": id, "cells": [clipped_cell(column[i], LONGEST_CELL) for column in cells]}
                | {name: column[i] for name, column in scores.items()}
                | verdict_record(verdicts.get(id))
                for i, id in enumerate(ids)
            ],
        }

    def _shown(self, query: Query, sources: Mapping[str, Source], found: Sequence[str]) -> list[str]:
        """After time and entity come the columns that were asked about, or in which the search hit."""
        apart = {self._id, *self._scores.keys() & SHOWN_SCORES, LIKENESS, *TAG_COLUMNS}
        hit = [name for name in found if name not in apart and sources[name].group != KEYS][:MOST_HITS_SHOWN]
        asked = [*(wanted.column for wanted in query.filters), *filter(None, [query.sort]), *hit]
        keys, context, detectors = (
            [name for name, source in sources.items() if source.group == group]
            for group in (KEYS, CONTEXT, DETECTORS)
        )
        keys = [ALERTS] if self.data.alerts else keys  # a window's id has its entity and time
        names = dict.fromkeys([*keys, *asked, *[FIELDS] * (FIELDS in self._scores), *context, *detectors])
        return [name for name in names if name not in apart][:MOST_COLUMNS_SHOWN]

    def frames(self, query: Query, verdicts: Mapping[str, Verdict]) -> Iterator[pl.DataFrame]:
        """All chosen rows in order. Of a log's kinds and fields, they have those that the query names."""
        sources = self.sources(verdicts, query.like)
        rows = self._chosen(query, sources)[0]
        rows = self._sorted(query, sources, rows, len(rows))
        asked = {query.sort, *(wanted.column for wanted in query.filters)}
        groups = (KEYS, SCORES, TAGS, CONTEXT, DETECTORS)
        written = {
            name: source for name, source in sources.items() if source.group in groups or name in asked
        }
        for some in chunks(len(rows), len(written), CELLS_PER_DOWNLOADED_PART):
            yield pl.DataFrame({name: source.at(rows[some]) for name, source in written.items()})

    def choices(self) -> Record:
        """What a person can filter and sort by."""
        schema, sources = self.fit.prepared.rows.schema, self.sources({})
        keys = {source.name: name for name, source in self._theirs.items() if source.group == KEYS}
        return {
            "columns": [
                {"name": name, "group": source.group, "is_sortable": source.is_sortable}
                for name, source in sources.items()
            ],
            "time": keys.get(schema.time or ""),
            "entity": keys.get(schema.entity or ""),
            "has_policy": POLICY in self._scores,
            "counts_steps": bool((time := self.fit.prepared.time) and time.counts_steps),
        }

    def commonest(self, column: str, verdicts: Mapping[str, Verdict]) -> list[str]:
        return _named(self.sources(verdicts), column).commonest()


def _named(sources: Mapping[str, Source], name: str) -> Source:
    if name not in sources:
        raise InputError(f"There is no column {quoted(name)}. Remove its filter, or sort by another.")
    return sources[name]
