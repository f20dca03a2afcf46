"""The incidents of one fit, dismissed ones too, to search and page through."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from raresift.explain.telling_values import KINDS_IN_WORDS, Telling
from raresift.incidents.accounts import DISMISSED, STATUSES, UNFLAGGED, Incident
from raresift.messages import plural
from raresift.project.fitting.fit import Fit
from raresift.project.project import OpenProject
from raresift.project.tags.stored_incidents import unlisted
from raresift.review.explore.row_data import RowData
from raresift.review.explore.scores_and_tags import incident_source
from raresift.review.incident_pages import MOST_ENTITIES_NAMED, field_records, heading
from raresift.review.paging import Page
from raresift.review.policy_marks import deciding_source
from raresift.review.records import Record
from raresift.rows.clock import minute_in_words
from raresift.search.column import Column
from raresift.search.sources import Gathered, Source, search

INCIDENTS_PER_PAGE = 20
Status = Literal["all", "confirmed", "suspected", "novel", "dismissed", "unflagged"]


class IncidentList:
    """The flagged ones are in the order of `raresift incidents`, and the others the latest first."""

    def __init__(self, project: OpenProject, fit: Fit, data: RowData) -> None:
        self.fit, self._project, self._data, self._accounts = fit, project, data, fit.accounts()
        self._others = {each.id: each for each in reversed(unlisted(fit, project.incident_store))}
        flagged = self._accounts.table.select("incident", "status")
        others = [(each.id, each.status) for each in self._others.values()]
        self._table = pl.concat([flagged, pl.DataFrame(others, flagged.schema, orient="row")])

    def page(self, status: Status, typed: str, number: int, showing: str | None = None) -> Record:
        """`showing` is an incident or an episode to turn to. "all" are the flagged ones."""
        chosen = self._table["status"].is_in(STATUSES if status == "all" else [status])
        listed, others = (
            self._found(typed, among) for among in (chosen, self._table["incident"].is_in([*self._others]))
        )
        if showing and showing not in self._others:
            incident = self._accounts.find(showing)
            showing = incident.episodes[0].incident if incident else None
        if (place := listed["incident"].index_of(showing) if showing else None) is not None:
            number = place // INCIDENTS_PER_PAGE
        page = Page.of(listed.height, number, INCIDENTS_PER_PAGE)
        ids = listed["incident"][page.items]
        shown = (
            self._accounts.incidents(ids)
            if status in ("all", *STATUSES)
            else map(self._others.__getitem__, ids)
        )
        latest = self._accounts.table.join(listed, "incident", "semi").top_k(1, by=["end", "incident"])
        return {
            "revision": self.fit.revision,
            "counts": {name: self._table.filter(status=name).height for name in STATUSES},
            "others": {name: others.filter(status=name).height for name in (DISMISSED, UNFLAGGED)},
            "short_runs": self._accounts.short_runs,
            "showing": None if place is None else showing,
            "latest": next(map(heading, self._accounts.incidents(latest["incident"])), None),
            **page.record,
            "incidents": list(map(heading, shown)),
        }

    def _found(self, typed: str, among: pl.Series) -> pl.DataFrame:
        sources = self._sources if typed.strip() and among.any() else []
        return self._table.filter(search(typed, sources, among.to_numpy())[0])

    @cached_property
    def _sources(self) -> list[Source]:
        """What each one's account says, and all that finds a row of it."""
        flagged, length = list(self._accounts), self._table.height
        incidents, rows = [*flagged, *self._others.values()], self.fit.prepared.rows
        telling = [*self._accounts.fields(flagged), *[{}] * len(self._others)]
        said = [
            (number, text)
            for number, (incident, told) in enumerate(zip(incidents, telling, strict=True))
            for text in self._words(incident, told)
        ]
        texts = pl.DataFrame(said, {"number": pl.Int64, "text": pl.String}, orient="row")
        words = Column.of(texts["text"], texts["number"].to_numpy())
        members = pl.DataFrame(
            [(number, id) for number, incident in enumerate(incidents) for id in incident.row_ids],
            {"number": pl.Int64, "id": pl.String},
            orient="row",
        )
        positions = rows.find(members["id"])
        pairs = members["number"].to_numpy()[positions >= 0], positions[positions >= 0]
        of_rows = [*self._data.searched, incident_source(self.fit)]
        if (policy := self.fit.settings.policy) and len(pairs[1]):
            of_rows.append(deciding_source(policy, self.fit.prepared.contents, np.unique(pairs[1])))
        return [
            Source("account", length, lambda: [words]),
            *self._statements(members),
            *Gathered.of(of_rows, length, *pairs),
        ]

    def _statements(self, members: pl.DataFrame) -> Iterator[Source]:
        """Replaced tags too, and those on rows that it once had, since an incident shows them."""
        store = self._project.incident_store.rows()
        former = members.join(store, "id").select("number", "incident").unique().join(store, "incident")
        names = ("id", "tag", "reviewer", "note", "time")
        entries = [
            (e.id, e.tag, e.reviewer, e.note, minute_in_words(e.time))
            for e in self._project.journal.statements()
            if e.kind != "along"
        ]
        said = pl.concat([members, former.select("number", "id")]).join(
            pl.DataFrame(entries, dict.fromkeys(names, pl.String), orient="row"), "id"
        )
        for name in names[1:]:
            columns = [Column.of(said[name], said["number"].to_numpy())]
            yield Source(name, self._table.height, columns.copy, is_class=name == "tag")

    def _words(self, incident: Incident, telling: Telling) -> Iterator[str]:
        yield from (incident.id, incident.status, incident.when, incident.basis, incident.reason)
        yield ", ".join(incident.entities)
        if more := incident.entities[MOST_ENTITIES_NAMED:]:
            yield f"and {len(more):,} more"
        numbers = {episode.name: number for number, episode in enumerate(incident.episodes, 1)}
        for episode in incident.episodes:
            yield from (episode.status, episode.when, *episode.lines)
            yield f"{plural(len(episode.row_ids), 'row')}, {episode.rows_read:,} read"
            yield from (f"Linked to {numbers[link.to]}: {link.words}." for link in episode.links)
        for kind in field_records(dict(list(telling.items())[:KINDS_IN_WORDS])):
            yield kind["kind"]
            for field in kind["fields"]:
                yield field["name"]
                yield from (f"{v['text']} ({v['lines']:,}) {v['history']}" for v in field["values"])
