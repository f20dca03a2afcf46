"""Grouped rows as incidents that a person can read: what happened, where, when, and what ties it together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from raresift import notebook
from raresift.explain.reasons import MOST_TERMS
from raresift.explain.telling_values import RowValues, Telling, in_words
from raresift.incidents.episode_reasons import Move, moves
from raresift.incidents.grouping import EPISODE, INCIDENT, Grouped
from raresift.incidents.incident_reasons import incident_reasons
from raresift.io.values.time_zones import INSTANT
from raresift.logs.history import History
from raresift.messages import plural, some
from raresift.rows.clock import (
    as_known,
    length_in_words,
    minute_in_words,
    period_in_words,
    time_named,
    time_of_day,
)
from raresift.rows.stored import Rows
from raresift.scoring.labeller import FIELDS, Labeller

STATUSES = CONFIRMED, SUSPECTED, NOVEL = ("confirmed", "suspected", "novel")
DISMISSED, UNFLAGGED = "dismissed", "unflagged"  # of a stored incident that has no flagged row now
INCIDENT_COLUMNS = ("incident", "status", "start", "end", "entities", "rows", "rows_read", "reason")
MOST_EPISODES_WITH_FIELDS = 10_000
MOST_STEPS = 20  # of an episode
Time = datetime | int | float  # a number where times are step numbers
# What the policy says comes before what was seen.
_REASON = (
    pl.concat_list(pl.col("policy").list.tail(MOST_TERMS), "seen")
    .list.filter(pl.element() != "")
    .list.join("; ")
)


@dataclass(frozen=True)
class Link:
    """Why an episode is in one incident with an earlier one."""

    to: str
    by: str  # entity, kind or value
    key: str
    words: str


@dataclass(frozen=True)
class Episode:
    name: str
    incident: str
    status: str
    entity: str | None
    start: Time
    end: Time
    when: str
    row_ids: list[str]  # in order of time
    rows_read: int
    rows_tagged: int  # read, or tagged along
    label: str | None
    peak: float | None  # its highest probability
    peak_id: str
    reason: str
    moves: list[Move]
    links: list[Link]
    more_steps: int = 0  # that are too weak to be among its moves
    sources: list[str] = field(default_factory=list)  # the logs that its steps are from, if there are several

    @property
    def id(self) -> str:
        return EPISODE + self.name

    @property
    def lines(self) -> list[str]:
        """Its steps in order of time. In a log, each begins with the time of its first line."""
        said = [
            ("" if move.time is None else f"{time_of_day(move.time)} ")
            + f"[{move.source}] " * bool(move.source)
            + move.words
            for move in self.moves
        ]
        return said + [f"and {self.more_steps:,} more"] * bool(self.more_steps) or [self.reason]


@dataclass(frozen=True)
class Statement:
    """What a reviewer said of an incident, or of a row of it."""

    reviewer: str
    tag: str
    note: str
    time: datetime


@dataclass(frozen=True)
class Revision:
    """A record that a watch sent."""

    number: int
    status: str
    rows: int
    changes: list[str]


@dataclass(frozen=True)
class Incident:
    """An episode that is asked for by itself is told as an incident too, under its own id."""

    id: str
    status: str
    start: Time | None  # None in a table without time
    end: Time | None
    when: str
    entities: list[str]  # as they came in
    row_ids: list[str]  # in order of time
    rows_read: int
    rows_tagged: int
    reason: str
    episodes: list[Episode]  # the account, in order of time
    fields: Telling = field(default_factory=dict)  # only `explain` reads the lines for them
    statements: list[Statement] = field(default_factory=list)  # oldest first; only from `explain`
    revisions: list[Revision] = field(default_factory=list)  # likewise
    by_policy: bool = False  # an `always` line matches in it
    rows_by_policy: int = 0  # that such a line decides, and no tag

    @property
    def sources(self) -> list[str]:
        """The logs that its steps are from, if the project has several."""
        return list(dict.fromkeys(source for episode in self.episodes for source in episode.sources))

    @property
    def headline(self) -> str:
        where = f" on {some(self.entities)}" if self.entities else ""
        where += f", seen by {some(self.sources)}" if self.sources else ""
        status = "no longer flagged by the model" if self.status == UNFLAGGED else self.status
        return f"{self.id} is {status}{': ' * bool(self.when)}{self.when}{where}."

    @property
    def history(self) -> list[str]:
        """Who judged it, with their notes, and what was sent."""
        said = [
            f"{minute_in_words(s.time)}: {s.reviewer or 'someone'} tagged it {s.tag}"
            + (f": {s.note}" if s.note else "")
            for s in self.statements
        ]
        sent = (
            f"Sent as revision {r.number} ({', '.join(r.changes)}): {r.status}, {plural(r.rows, 'row')}"
            for r in self.revisions
        )
        return [*said, *sent]

    @property
    def basis(self) -> str:
        """Rows that were read, apart from those that were inferred."""
        counts = {
            "read": self.rows_read,
            "tagged along": self.rows_tagged - self.rows_read,
            "by the policy": self.rows_by_policy,
            "inferred": len(self.row_ids) - self.rows_tagged - self.rows_by_policy,
        }
        said = (f"{count:,} {how}" for how, count in counts.items() if count or how == "read")
        return f"{plural(len(self.row_ids), 'row')}: {', '.join(said)}"

    def _repr_html_(self) -> str:
        lines = (
            (e.when, e.entity, e.reason, "; ".join(link.words for link in e.links)) for e in self.episodes
        )
        return notebook.panel(
            self.headline,
            notebook.paragraph(f"{self.reason}. {self.basis}."),
            notebook.table(("when", "where", "what", "linked by"), lines),
            *map(notebook.paragraph, self.history),
        )


class IncidentAccounts:
    """Confirmed incidents come first, then suspected and novel ones, and the weightiest of each first."""

    def __init__(
        self, grouped: Grouped, model: Labeller, lines: Rows | None = None, history: History | None = None
    ) -> None:
        """The rows have the columns of `FlaggedRows.told`. An alert log has `lines` and a `history`."""
        assert model.time
        self.grouping, self._model, self._lines = model.time.grouping, model, lines
        self._history = history
        self.rows = grouped.rows.drop_nulls("episode").sort("time", "entity", "id")
        self.short_runs = grouped.rows.height - self.rows.height  # event rows that are in no episode
        self._links, self._moves = grouped.links, moves(self.rows, model, self.grouping)

    @property
    def episodes(self) -> int:
        return self._episodes.height

    def __len__(self) -> int:
        return self.table.height

    def __iter__(self) -> Iterator[Incident]:
        return self.incidents(self.table["incident"])

    def incidents(self, ids: Sequence[str] | pl.Series) -> Iterator[Incident]:
        wanted = pl.col("incident").is_in(list(ids))
        episodes: dict[str, list[Episode]] = {}
        for episode in self._as_episodes(self._episodes.filter(wanted)):
            episodes.setdefault(episode.incident, []).append(episode)
        lines = {line["incident"]: line for line in self._incidents.filter(wanted).iter_rows(named=True)}
        return (self._incident(id, lines[id], episodes[id]) for id in ids)

    def find(self, id: str) -> Incident | None:
        """An incident or an episode. The id of an incident that has been merged gives the whole."""
        name = id.removeprefix(INCIDENT) if id.startswith(INCIDENT) else id.removeprefix(EPISODE)
        if (self.table["incident"] == id).any():
            return next(self.incidents([id]))
        if not (found := self._episodes.filter(episode=name)).height and name != id:
            found = self._shifted(name, self.grouping.near if id.startswith(INCIDENT) else self.grouping.gap)
        if not found.height:
            return None
        if id.startswith(INCIDENT):
            return next(self.incidents(found["incident"]))
        return self._incident(
            EPISODE + found["episode"][0], found.row(0, named=True), list(self._as_episodes(found))
        )

    def holding(self, row_ids: Sequence[str]) -> Incident | None:
        """The incident that has any of these rows."""
        return next(self.incidents(self.rows.filter(pl.col("id").is_in(row_ids))["incident"][:1]), None)

    def _shifted(self, name: str, reach: int) -> pl.DataFrame:
        """New tags often move an episode's start. Its old name then leads to what is there now."""
        entity, _, moment = name.rpartition("@")
        if (time := time_named(moment, self.grouping.counts_steps)) is None:
            return self._episodes.clear()
        is_there = (pl.col("first") - reach <= time) & (pl.col("last") >= time)
        return self._episodes.filter(is_there, pl.col("entity").fill_null("") == entity).head(1)

    def fields(self, incidents: Sequence[Incident]) -> list[Telling]:
        """The telling values of each one's alerts, by kind and field; the rarest kind first."""
        numbered = [(id, number) for number, incident in enumerate(incidents) for id in incident.row_ids]
        groups = pl.DataFrame(numbered, {"id": pl.String, "group": pl.Int64}, orient="row")
        telling, rarity = self._telling(self.rows.join(groups, "id")), self._model.kind_rarity
        return [
            dict(sorted((p for p in told.items() if p[0] in rarity), key=lambda pair: rarity[pair[0]]))
            for told in (telling.get(number, {}) for number in range(len(incidents)))
        ]

    def rows_of(self, told: Incident | Episode) -> pl.DataFrame:
        return self.rows.filter(pl.col("id").is_in(told.row_ids))

    def _windows(self, rows: pl.DataFrame) -> pl.DataFrame:
        schema = self._model.schema
        named = {schema.entity: rows["entity"]} if schema.entity else {}
        return pl.DataFrame({schema.time or "": rows["time"].cast(INSTANT)} | named)

    @cached_property
    def table(self) -> pl.DataFrame:
        """What `raresift incidents` gives."""
        return self._incidents.with_columns(pl.col("entities").list.join(", ")).select(INCIDENT_COLUMNS)

    @cached_property
    def episode_table(self) -> pl.DataFrame:
        """What `raresift score --episodes` gives, the likeliest first."""
        ranked = self._episodes.sort(
            "peak", "novelty", "first", descending=[True, True, False], nulls_last=True, maintain_order=True
        )
        names = ["episode", *["entity"] * bool(self._model.schema.entity), "start", "end", "rows", "label"]
        table = ranked.select(*names, "peak", "peak_id", "reason")
        if self._model.line_schema:
            groups = table.head(MOST_EPISODES_WITH_FIELDS).select("episode").with_row_index("group")
            telling, rarity = self._telling(self.rows.join(groups, "episode")), self._model.kind_rarity
            said = [in_words(telling.get(number, {}), rarity) or None for number in range(table.height)]
            table = table.with_columns(pl.Series(FIELDS, said, pl.String))
        return table.with_columns(ranked["incident"])

    def _telling(self, rows: pl.DataFrame) -> dict[int, Telling]:
        if self._lines is None or self._history is None:
            return {}
        groups = rows["group"].to_numpy().astype(np.int64)
        values = RowValues.read(self._lines, self._model.schema, self._history, self._windows(rows), groups)
        return values.telling(self._model.terms)

    def _summed_up(self, key: str, *more: pl.Expr, **named: pl.Expr) -> pl.DataFrame:
        is_confirmed, is_suspected = pl.col("tagged").any(), pl.col("label").count() > 0
        found = self.rows.group_by(key, maintain_order=True).agg(
            *more,
            rank=pl.when(is_confirmed).then(0).when(is_suspected).then(1).otherwise(2),
            first=pl.min("time"),
            last=pl.max("time"),
            row_ids="id",
            rows=pl.len(),
            rows_read=pl.sum("read"),
            rows_tagged=pl.sum("tagged"),
            rows_by_policy=(pl.col("policy").is_not_null() & ~pl.col("tagged")).sum(),
            policy=pl.col("policy").drop_nulls().unique(maintain_order=True),
            entities=pl.col("entity").drop_nulls().unique(maintain_order=True),
            **named,
        )
        start, end = (as_known(found[name], self.grouping.counts_steps) for name in ("first", "last"))
        return found.with_columns(start=start, end=end, status=pl.Series(STATUSES).gather(found["rank"]))

    @cached_property
    def _episodes(self) -> pl.DataFrame:
        """In order of time."""
        likeliest_first = self.rows.sort(
            "probability", "novelty", descending=True, nulls_last=True, maintain_order=True
        )
        peaks = likeliest_first.group_by("episode").agg(
            pl.first("novelty", "reason"),
            label=pl.col("label").drop_nulls().first(),
            peak=pl.first("probability"),
            peak_id=pl.first("id"),
        )
        found = self._summed_up("episode", pl.first("incident", "entity"))
        found = found.join(peaks, "episode", maintain_order="left")
        reasons = [self._reason(*line) for line in found.select("episode", "status", "reason").iter_rows()]
        return found.with_columns(seen=pl.Series(reasons, dtype=pl.String)).with_columns(reason=_REASON)

    def _reason(self, episode: str, status: str, of_peak: str) -> str:
        own = self._moves.get(episode, [])
        named = [move for move in own if move.is_new or status != "novel"] or own
        if not (said := [move.words for move in _in_turn(named[:MOST_TERMS])]):
            return of_peak
        more = [f"and {len(named) - len(said):,} more"] * (len(named) > len(said))
        return "new: " * (status == "novel") + "; ".join(said + more)

    @cached_property
    def _incidents(self) -> pl.DataFrame:
        found = self._summed_up("incident", weight=pl.sum("probability"), novelty=pl.max("novelty"))
        reasons = incident_reasons(
            self._episodes.with_columns(reason="seen"), self.rows, self._moves, bool(self._model.line_schema)
        )
        said = pl.Series([reasons[id] for id in found["incident"]], dtype=pl.String)
        return (
            found.with_columns(seen=said)
            .with_columns(reason=_REASON)
            .sort("rank", "weight", "novelty", descending=[False, True, True], maintain_order=True)
        )

    def _when(self, line: dict[str, Any]) -> str:
        """A log's row lasts for its window."""
        end = line["last"] + self.grouping.step * bool(self._model.line_schema)
        return period_in_words(line["first"], end, self.grouping.counts_steps)

    def _as_episodes(self, lines: pl.DataFrame) -> Iterator[Episode]:
        earlier = self._episodes.select(to="episode", of="entity", began="first", ended="last")
        links: dict[str, list[dict[str, Any]]] = {}
        linked = self._links.join(lines, "episode", "semi").join(earlier, "to").sort("began", "to")
        for link in linked.iter_rows(named=True):
            links.setdefault(link["episode"], []).append(link)
        same = ("incident", "status", "entity", "start", "end", "row_ids", "rows_read", "rows_tagged")
        for line in lines.iter_rows(named=True):
            yield Episode(
                **{name: line[name] for name in (*same, "label", "peak", "peak_id", "reason")},
                name=line["episode"],
                when=self._when(line),
                moves=_in_turn((own := self._moves.get(line["episode"], []))[:MOST_STEPS]),
                sources=list(dict.fromkeys(move.source for move in _in_turn(own) if move.source)),
                more_steps=len(own[MOST_STEPS:]),
                links=[self._link(link, line["first"]) for link in links.get(line["episode"], ())],
            )

    def _link(self, link: dict[str, Any], start: int) -> Link:
        pause = length_in_words(start - link["ended"], self.grouping.counts_steps)
        when = f"{pause} earlier" if start > link["ended"] else "at the same time"
        if link["by"] == "entity":
            words = f"the same {self._model.schema.entity_noun} had an episode {when}"
        elif self.grouping.lasting:
            words = f"{link['key']} was also off {when}"
        else:
            where = f"on {link['of']} " if link["of"] else ""
            words = f"the {link['by']} “{link['key']}” was also seen {where}{when}"
        return Link(link["to"], link["by"], link["key"], words)

    def _incident(self, id: str, line: dict[str, Any], episodes: list[Episode]) -> Incident:
        same = ("status", "start", "end", "entities", "row_ids", "rows_read", "rows_tagged", "reason")
        facts = {name: line[name] for name in (*same, "rows_by_policy")}
        return Incident(
            id=id, when=self._when(line), episodes=episodes, by_policy=bool(line["policy"]), **facts
        )


def _in_turn(steps: Sequence[Move]) -> list[Move]:
    return sorted(steps, key=lambda move: (move.time is None, move.time or 0))
