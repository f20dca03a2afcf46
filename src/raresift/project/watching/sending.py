"""What is to be sent of a project's incidents, after it has gained rows or tags.

Only a row that has just come, or has gained lines, makes a new incident worth a record. So a refit sends no
earlier rows, and neither does a first run.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from raresift.core.time.series import HOUR
from raresift.incidents.revisions import Candidate, changes_of, record_of
from raresift.logs.windows import kinds_of
from raresift.model.pipeline import ScoredRows
from raresift.project.cards.choice import SENT
from raresift.project.fitting.current_rows import Contents
from raresift.project.project import OpenProject
from raresift.project.tags.stored_incidents import to_store
from raresift.project.watching import recent_scores
from raresift.project.watching.arrivals import ids_of
from raresift.project.watching.recent_incidents import (
    incidents_since,
    retagged_rows_as_incidents,
    rows_as_incidents,
)
from raresift.scoring.labeller import Labeller
from raresift.store.incidents import Record, Sent, StoredIncident
from raresift.store.journal import Verdict

MOST_TO_REVIEW, ROWS_TO_REVIEW = 20, 200


@dataclass(frozen=True)
class Checkpoint:
    """How far a project has been looked through."""

    total: int  # of all lines or rows that it has ever had
    tags: int  # the length of its journal
    now: int | None = None  # the time that its rows had reached
    memory: int = HOUR  # of the grouping
    # Recent flagged rows of a log that were not sent, with their rare kinds. Further lines may still come.
    unsent: dict[str, list[str]] = field(default_factory=dict)


class Dispatch:
    """One look at the project. Nothing is stored until `commit`."""

    def __init__(self, project: OpenProject, before: Checkpoint) -> None:
        self._project, self._store, self._before = project, project.incident_store, before
        self._tags, self._verdicts = project.journal.snapshot()
        self._renamed = project.schema.renamed
        self._normal = project.settings.classes[0]
        self._updated: list[StoredIncident] = []
        self._due: list[tuple[Candidate, Sent]] = []
        self._gone: set[str] = set()  # rows of incidents that are no longer flagged

    def look_in_time(self, contents: Contents, new: pl.DataFrame, now: int) -> tuple[Checkpoint, ScoredRows]:
        """`new` are the arrivals since the checkpoint, and `now` the time that the rows have reached."""
        before, store = self._before, self._store
        open_since = min(now, now if before.now is None else before.now) - before.memory
        stored = self._stored([*store.ids(open_since), *self._retagged()])
        start = min([open_since, *new["time"].sort()[:1]])
        found = incidents_since(self._project, start, stored, before.memory)
        rows = found.accounts.rows
        fresh = rows.filter(pl.col("id").is_in(ids_of(contents, before.total, new).implode()))
        news = [
            id
            for id, kinds, policy in fresh.select("id", "kinds", "policy").iter_rows()
            if policy
            or id not in before.unsent
            or id in self._verdicts
            or not set(kinds) <= set(self._as_now(before.unsent[id]))
        ]
        self._decide(list(found.candidates(news, open_since, now)), found.scored)
        self._gone = {row for each in stored for row in each.row_ids} - set(rows["id"])
        memory = found.accounts.grouping.memory
        unsent = rows.filter(pl.col("time") >= now - memory) if contents.lines else rows.clear()
        kinds = dict(unsent.select("id", "kinds").rows())
        sent = [c.incident for c, _ in self._due] + [each for each in stored if store.revisions(each.id)]
        for id in (row for each in sent for row in each.row_ids):
            kinds.pop(id, None)
        return Checkpoint(contents.total, self._tags, now, memory, kinds), found.scored

    def look_at_rows(self, contents: Contents) -> tuple[Checkpoint, Labeller]:
        """For a table without time."""
        model = recent_scores.model_in_force(self._project)
        retagged = retagged_rows_as_incidents(model, self._stored(self._retagged()), self._verdicts)
        new = rows_as_incidents(model, contents, self._before.total, self._store, self._verdicts)
        self._decide(list({each.incident.id: each for each in (*retagged, *new)}.values()), None)
        return Checkpoint(contents.total, self._tags), model

    def commit(self) -> list[tuple[Record, list[str]]]:
        """Gives each record with its rows, the likeliest first.

        For use inside the transaction that stores the records' delivery, and the new checkpoint.
        """
        for incident in self._updated:
            self._store.put(incident)
        for _, sent in self._due:
            self._store.add_revision(sent)
        database = self._project.database
        earlier = database.get(SENT) or []
        latest = [candidate.likeliest for candidate, _ in reversed(self._due)]
        if (waiting := _to_review(latest, earlier, self._gone, self._verdicts)) != earlier:
            database.put(SENT, waiting)
        return [(sent.record, candidate.likeliest) for candidate, sent in self._due]

    def _as_now(self, kinds: Sequence[str]) -> list[str]:
        """A kind whose template has widened is no further kind."""
        return [self._renamed.get(kind, kind) for kind in kinds]

    def _stored(self, ids: Sequence[str]) -> list[StoredIncident]:
        return list(filter(None, map(self._store.get, dict.fromkeys(ids))))

    def _retagged(self) -> list[str]:
        """The sent incidents of which a row has been confirmed since the checkpoint, or may have been."""
        entries = self._project.journal.entries(range(self._before.tags + 1, self._tags + 1))
        rows = {
            e.id for e in entries if (v := self._verdicts.get(e.id)) and v.agreed not in (None, self._normal)
        }
        return [id for id in self._store.holding(rows) if self._store.revisions(id)]

    def _decide(self, candidates: Sequence[Candidate], scored: ScoredRows | None) -> None:
        store, due = self._store, []
        for candidate in candidates:
            incident = candidate.incident
            held = self._stored(store.holding(incident.row_ids))
            revisions = [replace(r, kinds=self._as_now(r.kinds)) for r in store.revisions(incident.id)]
            replaces = self._replaced(incident.id, [each.id for each in held])
            rows = [row for each in held for row in each.row_ids]
            is_dismissed = bool(revisions) and self._is_dismissed(rows, revisions[-1].tags)
            if changes := changes_of(candidate, revisions, replaces, is_dismissed):
                due.append((candidate, revisions, replaces, changes))
            if changes or (held and not set(rows).issuperset(incident.row_ids)):
                self._updated.append(to_store(incident))
        incidents = [candidate.incident for candidate, *_ in due]
        fields = scored.accounts.fields(incidents) if scored and due else [{} for _ in due]
        is_log = bool(scored and due and scored.model.line_schema)
        of_log = {kind.name: kind for kind in kinds_of(self._project.schema)} if is_log else {}
        for (candidate, revisions, replaces, changes), telling in zip(due, fields, strict=True):
            number, kinds = (revisions[-1].record["revision"], revisions[-1].kinds) if revisions else (0, [])
            told = replace(candidate, incident=replace(candidate.incident, fields=telling))
            record = record_of(told, of_log, number + 1, replaces, changes)
            self._due.append(
                (candidate, Sent(record, sorted({*kinds, *candidate.kinds, *candidate.policy}), self._tags))
            )

    def _replaced(self, id: str, held: Sequence[str]) -> list[str]:
        """The sent incidents that have grown into this one, and of which no record has said so."""
        ids = dict.fromkeys([id, *held, *self._store.merged_into(held)])
        revisions = {each: self._store.revisions(each) for each in ids}
        told = {other for own in revisions.values() for sent in own for other in sent.record["replaces"]}
        return [other for other in ids if other != id and revisions[other] and other not in told]

    def _is_dismissed(self, rows: Sequence[str], since: int) -> bool:
        tags = (entry for row in rows if row in self._verdicts for entry in self._verdicts[row].tags)
        return any(entry.tag == self._normal and entry.seq > since for entry in tags)


def _to_review(
    latest: list[list[str]], earlier: list[list[str]], gone: Collection[str], verdicts: Mapping[str, Verdict]
) -> list[list[str]]:
    """The rows of the sent incidents that await a verdict, the latest incident first."""
    resent = {row for rows in latest for row in rows}
    still = ([row for row in rows if row not in gone] for rows in earlier if resent.isdisjoint(rows))
    unread = (rows for rows in (*latest, *still) if rows and verdicts.keys().isdisjoint(rows))
    return [rows[:ROWS_TO_REVIEW] for rows in unread][:MOST_TO_REVIEW]
