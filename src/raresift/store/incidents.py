"""The incidents that were sent or judged. Each keeps its id, its rows and its revisions for good."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from raresift.store.database import Database

Record = dict[str, Any]  # as a watch sends it
STORED_ROWS = pl.Schema({"id": pl.String, "incident": pl.String})
_IN_LIST = "IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class StoredIncident:
    """Times are microseconds, and None in a table without time."""

    id: str
    reason: str
    first: int | None
    last: int | None
    entities: list[str]
    row_ids: list[str]  # all that it has ever had


@dataclass(frozen=True)
class Sent:
    """One revision of an incident."""

    record: Record
    kinds: list[str] = field(default_factory=list)  # the rare ones, of this revision and those before
    tags: int = 0  # the length of the tag log at that time


class IncidentStore:
    """A row belongs to one incident. Methods that write are for use inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._database, self._run = database, database.run

    def row_ids(self) -> list[str]:
        return [id for (id,) in self._run("SELECT id FROM incident_rows")]

    def rows(self) -> pl.DataFrame:
        """Each row's `id`, with its `incident`."""
        return pl.DataFrame(self._run("SELECT id, incident FROM incident_rows"), STORED_ROWS, orient="row")

    def holding(self, row_ids: Collection[str]) -> list[str]:
        """The incidents that have any of these rows."""
        found = f"SELECT DISTINCT incident FROM incident_rows WHERE id {_IN_LIST} ORDER BY incident"
        return [id for (id,) in self._run(found, [json.dumps(list(row_ids))])]

    def ids(self, since: int | None = None, merged: bool = False) -> list[str]:
        """Unless `merged`, those that were not merged away. With `since`, those with a row then or later."""
        found = (
            "SELECT id FROM incidents WHERE (?2 OR merged_into IS NULL) "
            "AND (?1 IS NULL OR last >= ?1) ORDER BY rowid"
        )
        return [id for (id,) in self._run(found, [since, merged])]

    def with_reason(self, reason: str) -> str | None:
        found = self._run("SELECT id FROM incidents WHERE reason = ? AND merged_into IS NULL", [reason])
        return str(found[-1][0]) if found else None

    def get(self, id: str) -> StoredIncident | None:
        """An id that was merged away gives the incident that took it in."""
        with self._database.reading(), self._database.parsing():
            found = self._run(
                "SELECT id, reason, first, last, entities FROM incidents "
                "WHERE id = (SELECT coalesce(merged_into, id) FROM incidents WHERE id = ?)",
                [id],
            )
            if not found:
                return None
            id, reason, first, last, entities = found[0]
            rows = self._run("SELECT id FROM incident_rows WHERE incident = ? ORDER BY rowid", [id])
            return StoredIncident(id, reason, first, last, json.loads(entities), [row for (row,) in rows])

    def put(self, incident: StoredIncident) -> None:
        """It keeps what it had, and takes in every stored incident with which it shares a row."""
        id, whole = incident.id, incident
        for other in filter(None, map(self.get, dict.fromkeys([id, *self.holding(incident.row_ids)]))):
            whole = _joined(other, whole)
            self._run("UPDATE incidents SET merged_into = ? WHERE ? IN (id, merged_into)", [id, other.id])
            self._run(
                "UPDATE incident_rows SET incident = ?1 WHERE incident = ?2 AND ?1 != ?2", [id, other.id]
            )
        self._run(
            "INSERT INTO incidents VALUES (?1, ?2, ?3, ?4, ?5, NULL) ON CONFLICT (id) DO UPDATE "
            "SET reason = ?2, first = ?3, last = ?4, entities = ?5, merged_into = NULL",
            [id, whole.reason, whole.first, whole.last, json.dumps(whole.entities)],
        )
        self._run(
            "INSERT OR IGNORE INTO incident_rows SELECT value, ? FROM json_each(?)",
            [id, json.dumps(incident.row_ids)],
        )

    def merged_into(self, ids: Sequence[str]) -> list[str]:
        found = f"SELECT id FROM incidents WHERE merged_into {_IN_LIST} ORDER BY rowid"
        return [id for (id,) in self._run(found, [json.dumps(list(ids))])]

    def revisions(self, id: str) -> list[Sent]:
        """Oldest first."""
        found = self._run(
            "SELECT record, kinds, tags FROM incident_revisions WHERE id = ? ORDER BY rowid", [id]
        )
        with self._database.parsing():
            return [Sent(json.loads(record), json.loads(kinds), tags) for record, kinds, tags in found]

    def last_said(self) -> list[Record]:
        """The `id`, `score` and `text` of each that was sent and not merged away, the latest first.

        The records of earlier releases have no score or text.
        """
        found = self._run(
            "SELECT id, json_extract(record, '$.score'), json_extract(record, '$.text') "
            "FROM incident_revisions JOIN incidents USING (id) WHERE merged_into IS NULL "
            "AND incident_revisions.rowid IN (SELECT MAX(rowid) FROM incident_revisions GROUP BY id) "
            "ORDER BY incident_revisions.rowid DESC"
        )
        return [{"id": id, "score": score, "text": text} for id, score, text in found]

    def add_revision(self, sent: Sent) -> None:
        values = [sent.record["id"], json.dumps(sent.record), json.dumps(sent.kinds), sent.tags]
        self._run("INSERT INTO incident_revisions VALUES (?, ?, ?, ?)", values)

    def add_verdict(self, seqs: range) -> None:
        """These entries of the tag log are one verdict."""
        self._run("INSERT INTO incident_verdicts VALUES (?, ?)", [seqs.start, seqs.stop])

    def verdict_with(self, seq: int) -> range | None:
        found = self._run("SELECT start, stop FROM incident_verdicts WHERE start <= ?1 AND ?1 < stop", [seq])
        return range(*found[0]) if found else None


def _joined(earlier: StoredIncident, now: StoredIncident) -> StoredIncident:
    times = [time for each in (earlier, now) for time in (each.first, each.last) if time is not None]
    entities = list(dict.fromkeys([*earlier.entities, *now.entities]))
    return replace(now, first=min(times, default=None), last=max(times, default=None), entities=entities)
