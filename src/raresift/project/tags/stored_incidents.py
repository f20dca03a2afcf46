"""Finding an incident by its id. One that was sent or judged is found whatever has become of it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from raresift.errors import InputError
from raresift.incidents.accounts import (
    CONFIRMED,
    DISMISSED,
    INCIDENT_COLUMNS,
    NOVEL,
    SUSPECTED,
    UNFLAGGED,
    Incident,
    Revision,
    Statement,
)
from raresift.incidents.grouping import EPISODE, INCIDENT
from raresift.incidents.record_text import id_in_text
from raresift.messages import quoted
from raresift.project.fitting.fit import Fit
from raresift.rows.clock import as_known, as_microseconds, period_in_words
from raresift.store.incidents import IncidentStore, StoredIncident
from raresift.store.journal import Journal, Verdict


def to_store(incident: Incident) -> StoredIncident:
    first, last = as_microseconds(incident.start), as_microseconds(incident.end)
    return StoredIncident(incident.id, incident.reason, first, last, incident.entities, incident.row_ids)


def incident_named(fit: Fit, store: IncidentStore, id: str) -> Incident | None:
    """For an id that no row has. None if it does not look like that of an episode or incident either."""
    is_marked, has_time = id.startswith((EPISODE, INCIDENT)), bool(fit.prepared.in_time)
    if stored := store.get(id):
        listed = fit.accounts().holding(stored.row_ids) if has_time else None
        return listed or _as_stored(fit, stored)
    if found := fit.accounts().find(id) if has_time else None:
        return found
    if is_marked and (sent := [each for each in store.ids(merged=True) if id_in_text(each) == id]):
        return incident_named(fit, store, sent[-1])  # as a record's text writes it
    if is_marked:
        raise InputError(
            f"There is no {quoted(id)} now, and none was sent or judged under that id. "
            "`raresift incidents --all` and `raresift score --episodes` list what there is."
        )
    return None


def with_history(incident: Incident, store: IncidentStore, journal: Journal) -> Incident:
    """With all that people said of its rows, and what a watch sent of it."""
    rows = set(all_rows(incident, store))
    statements: dict[tuple[str, str, str], Statement] = {}
    latest: dict[str, str] = {}
    for entry in journal.statements():
        if entry.id in rows:
            said = Statement(entry.reviewer, entry.tag, entry.note, entry.time)
            batch = store.verdict_with(entry.seq) if entry.kind == "settle" else None
            if entry.kind != "along" and (not batch or batch.start == entry.seq):
                if said.reviewer in latest and latest[said.reviewer] != said.tag:  # a change of mind
                    statements.pop((said.reviewer, said.tag, said.note), None)
                statements.setdefault((said.reviewer, said.tag, said.note), said)
                latest[said.reviewer] = said.tag
    records = (sent.record for sent in store.revisions(incident.id))
    revisions = [Revision(r["revision"], r["status"], len(r["row_ids"]), r["changes"]) for r in records]
    return replace(incident, statements=list(statements.values()), revisions=revisions)


def all_rows(incident: Incident, store: IncidentStore) -> list[str]:
    """Also those that it once had."""
    held = store.holding(incident.row_ids) if incident.id.startswith(INCIDENT) else []
    stored = filter(None, map(store.get, held))
    return list(dict.fromkeys([*incident.row_ids, *(row for each in stored for row in each.row_ids)]))


def with_unlisted(fit: Fit, store: IncidentStore, smooth: bool) -> pl.DataFrame:
    """The table of incidents, and after it the stored ones that it lacks."""
    accounts = fit.accounts(smooth) if fit.prepared.in_time else None
    lines = [
        (i.id, i.status, i.start, i.end, ", ".join(i.entities), len(i.row_ids), i.rows_read, i.reason)
        for i in unlisted(fit, store, smooth)
    ]
    rest = pl.DataFrame(lines, INCIDENT_COLUMNS, orient="row", infer_schema_length=None)
    return rest if accounts is None else pl.concat([accounts.table, rest], how="vertical_relaxed")


def unlisted(fit: Fit, store: IncidentStore, smooth: bool = False) -> list[Incident]:
    """The stored incidents that have no flagged row now, in the order in which they were stored."""
    listed = set(store.holding(fit.accounts(smooth).rows["id"].to_list()) if fit.prepared.in_time else ())
    stored = filter(None, (store.get(id) for id in store.ids() if id not in listed))
    return [_as_stored(fit, each) for each in stored]


def _as_stored(fit: Fit, stored: StoredIncident) -> Incident:
    """It has no episodes, which only flagged rows make."""
    verdicts = [fit.verdicts[row] for row in stored.row_ids if row in fit.verdicts]
    status = judged_status(stored.row_ids, fit.verdicts, fit.settings.classes[0]) or _model_status(
        fit, stored
    )
    start, end, when = None, None, ""
    if stored.first is not None and stored.last is not None:
        time, lines = fit.prepared.time, fit.prepared.line_schema
        counts_steps = bool(time and time.counts_steps)
        window = lines.log.window if lines and lines.log else 0
        start, end = as_known(pl.Series([stored.first, stored.last]), counts_steps)
        when = period_in_words(stored.first, stored.last + window, counts_steps)
    read = sum(verdict.was_shown for verdict in verdicts)
    return Incident(
        stored.id,
        status,
        start,
        end,
        when,
        stored.entities,
        stored.row_ids,
        read,
        len(verdicts),
        stored.reason,
        [],
    )


def judged_status(rows: Collection[str], verdicts: Mapping[str, Verdict], normal: str) -> str | None:
    """An incident is dismissed if a row of it is, and no other is confirmed."""
    classes = {verdicts[row].agreed for row in rows if row in verdicts} - {None}
    return CONFIRMED if classes - {normal} else DISMISSED if classes else None


def open_incidents(fit: Fit, store: IncidentStore) -> list[dict[str, Any]]:
    """Those that were sent and that nobody has judged: the highest score first, and then the latest."""
    judged = set(store.holding([row for row, verdict in fit.verdicts.items() if verdict.agreed is not None]))
    found = [each for each in store.last_said() if each["id"] not in judged]
    return sorted(found, key=lambda each: -(each["score"] or 0))


def _model_status(fit: Fit, stored: StoredIncident) -> str:
    positions = fit.prepared.rows.positions(stored.row_ids)
    if fit.prepared.in_time or not (positions >= 0).any():
        return UNFLAGGED
    scores = fit.scored().at(np.sort(positions[positions >= 0]))[1]
    return SUSPECTED if (scores.label > 0).any() else NOVEL if scores.novel.any() else UNFLAGGED
