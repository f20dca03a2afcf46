"""Giving one verdict on all of an episode or an incident, and taking it back."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from raresift.errors import InputError
from raresift.incidents.accounts import Incident
from raresift.io.tag_sheets import SheetTag
from raresift.messages import quoted
from raresift.project.fitting.fit import Fit
from raresift.project.tags import tagging
from raresift.project.tags.stored_incidents import to_store
from raresift.store.incidents import IncidentStore
from raresift.store.journal import Entry, Journal

MOST_ROWS_PER_VERDICT = 50_000


def judge(
    fit: Fit, journal: Journal, store: IncidentStore, incident: Incident, said: SheetTag, settle: bool = False
) -> list[Entry]:
    """Store the incident, and give the verdict's entries. For use at the start of `Journal.writing`."""
    entries = _entries(fit, journal, incident, said, settle)
    is_episode = incident.episodes and incident.episodes[0].incident != incident.id
    store.put(
        to_store(next(fit.accounts().incidents([incident.episodes[0].incident])) if is_episode else incident)
    )
    store.add_verdict(range(journal.next_seq, journal.next_seq + len(entries)))
    return entries


def undoing(
    journal: Journal, store: IncidentStore, reviewer: str | None, rows: Collection[str] | None
) -> list[Entry]:
    """Entries that take back the latest verdict, of anyone or of `reviewer`, on any rows or on these.

    The last entry is for the row that was read.
    """
    said = [entry for entry in journal.statements() if reviewer in (None, entry.reviewer)]
    places = [place for place, entry in enumerate(said) if rows is None or entry.id in rows]
    if not places:
        return []
    if seqs := store.verdict_with(said[places[-1]].seq):
        taken = [entry for entry in said if entry.seq in seqs]
    else:
        start, stop = places[-1], places[-1] + 1
        while start and said[start].kind == "along":
            start -= 1
        while stop < len(said) and said[stop].kind == "along":
            stop += 1
        taken = said[start:stop]
    return tagging.taking_back(taken)


def _entries(fit: Fit, journal: Journal, incident: Incident, said: SheetTag, settle: bool) -> list[Entry]:
    """One row counts as read, and has the note. The others go along."""
    tag, reviewer = fit.settings.tag_named(said.tag), (said.reviewer or "").strip()
    is_kept = fit.prepared.rows.positions(incident.row_ids) >= 0
    if not (kept := [id for id, is_there in zip(incident.row_ids, is_kept, strict=True) if is_there]):
        raise InputError(
            f"The rows of {quoted(incident.id)} have been dropped for their age, so none can be tagged."
        )
    ids = [*kept, *_unread_pauses(fit, incident)] if tag == fit.settings.classes[0] else kept
    if len(ids := list(dict.fromkeys(ids))) > MOST_ROWS_PER_VERDICT:
        raise InputError(
            f"One verdict may cover {MOST_ROWS_PER_VERDICT:,} rows. Tag episodes or stretches of this one."
        )

    def is_news(id: str) -> bool:
        verdict, shown = journal.verdict(id), fit.verdicts.get(id)
        own = verdict.by(reviewer) if verdict and not (shown and shown.outdated) else None
        return not own or own.tag != tag or bool(settle and verdict and verdict.disputed)

    clearest = (
        max(incident.episodes, key=lambda episode: episode.peak or 0).peak_id
        if incident.episodes
        else kept[0]
    )
    head = next((id for id in kept if (v := fit.verdicts.get(id)) and v.read), clearest)
    others = [SheetTag(id, tag, None, reviewer) for id in ids if id != head and is_news(id)]
    entries = tagging.checked_entries(
        [replace(said, id=head), *others], fit.prepared.rows, fit.settings, journal, settle=settle
    )
    return entries if settle else tagging.as_one_verdict(entries)


def _unread_pauses(fit: Fit, incident: Incident) -> list[str]:
    """A dismissal in a table covers the rows in an episode's pauses, or a later tag could bring it back."""
    rows, in_time = fit.prepared.rows, fit.prepared.in_time
    if fit.prepared.lines or not in_time or not incident.episodes:
        return []
    series = in_time.series
    ends = series.ranks[rows.positions(id for e in incident.episodes for id in (e.row_ids[0], e.row_ids[-1]))]
    between = np.concatenate([series.order[first:last] for first, last in ends.reshape(-1, 2)])
    unread = between[~np.isin(between, fit.read_rows)][: MOST_ROWS_PER_VERDICT + 1]
    return rows.ids(unread) if len(between) else []
