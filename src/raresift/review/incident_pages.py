"""An incident as a record to draw. Places on a time axis are shares of its length."""

import hashlib
from collections import Counter

import polars as pl

from raresift.core.time.series import DAY
from raresift.explain.telling_values import KINDS_IN_WORDS, Telling
from raresift.incidents.accounts import Episode, Incident
from raresift.io.tag_sheets import SheetTag
from raresift.project.fitting.fit import Fit
from raresift.project.project import OpenProject
from raresift.project.tags import incident_tags
from raresift.project.tags.outgrown_tags import alerts_in
from raresift.project.tags.stored_incidents import incident_named, with_history
from raresift.review import policy_marks, policy_subjects
from raresift.review.paging import Page
from raresift.review.receipts import OutOfDateError, Request, once
from raresift.review.records import Record, field_record, time_text, verdict_record
from raresift.review.sensor_plots import sensor_plots
from raresift.review.time_axis import Axis
from raresift.review.verdicts import Shown
from raresift.rows.clock import as_known, minute_in_words, period_in_words

ROWS_PER_PAGE = 25
MOST_EPISODES, MOST_MARKS, MOST_ENTITIES_NAMED = 100, 400, 4


def heading(incident: Incident) -> Record:
    return {name: getattr(incident, name) for name in ("id", "status", "when", "reason", "basis")} | {
        "entities": incident.entities[:MOST_ENTITIES_NAMED],
        "more_entities": len(incident.entities[MOST_ENTITIES_NAMED:]),
        "rows": len(incident.row_ids),
        "rows_read": incident.rows_read,
    }


def _find(project: OpenProject, fit: Fit, id: str) -> Incident | None:
    """A dismissed incident's id gives that one, and not what is flagged near it."""
    accounts, store = fit.accounts(), project.incident_store
    if (accounts.table["incident"] == id).any() or not store.get(id):
        return accounts.find(id)
    return incident_named(fit, store, id)


def _current(project: OpenProject, fit: Fit, id: str) -> Incident:
    if not (found := _find(project, fit, id)):
        raise OutOfDateError("New tags or rows have changed this incident. Look again.")
    return found


def _extent(fit: Fit, told: Incident | Episode) -> Record:
    """What a verdict would cover: a `version` of its rows and their kinds, and its alerts by kind."""
    rows, held = alerts_in(fit.prepared.contents.rows, told.row_ids), Counter[str]()
    for alerts in rows.values():
        held.update(alerts)
    kinds = [(id, sorted(rows.get(id, ()))) for id in told.row_ids]
    return {"version": hashlib.sha256(repr(kinds).encode()).hexdigest()[:16], "held": dict(held)}


def account_of(project: OpenProject, fit: Fit, id: str) -> Record:
    """One that has no flagged row now has no episodes, and nothing to draw."""
    incident, contents = _current(project, fit, id), fit.prepared.contents
    said = with_history(incident, project.incident_store, project.journal).statements
    record = heading(incident) | {
        "decided": policy_marks.deciding_lines(fit.settings.policy, contents, incident.row_ids),
        **_extent(fit, incident),
        "statements": [vars(each) | {"time": minute_in_words(each.time)} for each in said],
    }
    if incident.episodes:
        return record | _drawn(fit, incident)
    offered = policy_subjects.of_incident(contents.rows.schema, incident.entities, {}, ())
    return record | offered | {"episodes": [], "more_episodes": 0, "fields": []}


def _drawn(fit: Fit, incident: Incident) -> Record:
    accounts = fit.accounts()
    episodes, rows = incident.episodes[:MOST_EPISODES], accounts.rows_of(incident)
    step, is_log = accounts.grouping.step, bool(fit.prepared.lines)
    spans = rows.group_by("episode").agg(first=pl.min("time"), last=pl.max("time"))
    span = {name: (first, last + step) for name, first, last in spans.iter_rows()}
    first, last = min(span[e.name][0] for e in episodes), max(span[e.name][1] for e in episodes)
    axis = Axis.around(first, last, accounts.grouping, is_log)
    axis, plots = (axis, []) if is_log else sensor_plots(fit, incident, axis)
    rows = rows.filter(pl.col("episode").is_in([episode.name for episode in episodes]))
    marked = rows if rows.height <= MOST_MARKS and is_log else rows.filter("read").head(MOST_MARKS)
    numbers = {episode.name: number for number, episode in enumerate(incident.episodes, 1)}
    periods = {name: (start, end if is_log else end - step) for name, (start, end) in span.items()}
    days = {time // DAY for period in periods.values() for time in period}

    def brief_when(episode: Episode) -> str:
        """Without the date if the whole incident lies in one day, since the heading has it."""
        return period_in_words(*periods[episode.name], accounts.grouping.counts_steps, with_day=len(days) > 1)

    alerts = dict(list(accounts.fields([incident])[0].items())[:KINDS_IN_WORDS])
    moved = () if is_log else dict.fromkeys(move.name for episode in episodes for move in episode.moves)
    offered = policy_subjects.of_incident(fit.prepared.rows.schema, incident.entities, alerts, moved)
    return offered | {
        "ticks": axis.ticks(),
        "episodes": [
            _episode(e, numbers)
            | _extent(fit, e)
            | {"span": list(map(axis.place, span[e.name])), "brief_when": brief_when(e)}
            for e in episodes
        ],
        "more_episodes": len(incident.episodes[MOST_EPISODES:]),
        "marks": [
            {name: row[name] for name in ("id", "entity", "read")}
            | {"how": _how(row), "span": [axis.place(row["time"]), axis.place(row["time"] + step)]}
            for row in marked.drop("signs").iter_rows(named=True)
        ],
        "plots": plots,
        "fields": field_records(alerts),
    }


def _episode(episode: Episode, numbers: dict[str, int]) -> Record:
    return {
        name: getattr(episode, name) for name in ("id", "status", "entity", "when", "reason", "peak_id")
    } | {
        "moves": episode.lines,
        "number": numbers[episode.name],
        "rows": len(episode.row_ids),
        "rows_read": episode.rows_read,
        "links": [{"to": numbers[link.to], "words": link.words} for link in episode.links],
    }


def _how(row: Record) -> str:
    if row["tagged"]:
        return "read" if row["read"] else "tagged along"
    if row["policy"]:
        return "by policy"
    return "inferred" if row["label"] else "novel"


def field_records(alerts: Telling) -> list[Record]:
    """A message is long, and the row's card has it."""
    found = []
    for kind, fields in alerts.items():
        records = [field_record(name, values) for name, values in fields.items()]
        brief = [each for each in records if not each["is_message"]] or records
        found.append({"kind": kind, "line": policy_subjects.kind_line(kind), "fields": brief})
    return found


def rows_of(project: OpenProject, fit: Fit, id: str, number: int) -> Record:
    accounts, incident = fit.accounts(), _current(project, fit, id)
    rows = accounts.rows_of(incident).drop("signs") if incident.episodes else _unflagged_rows(fit, incident)
    page = Page.of(rows.height, number, ROWS_PER_PAGE)
    listed = rows[page.items]
    times = as_known(listed["time"], accounts.grouping.counts_steps)
    return {
        **page.record,
        "rows": [
            {name: row.get(name) for name in ("id", "probability", "reason")}
            | {"how": _how(row) if incident.episodes else None, "time": time_text(time)}
            | verdict_record(fit.verdicts.get(row["id"]))
            for row, time in zip(listed.iter_rows(named=True), times, strict=True)
        ],
    }


def _unflagged_rows(fit: Fit, incident: Incident) -> pl.DataFrame:
    """But for those that were dropped for their age."""
    assert fit.prepared.in_time
    positions = fit.prepared.rows.positions(incident.row_ids)
    times = fit.prepared.in_time.series.time[positions[positions >= 0]]
    ids = pl.Series(incident.row_ids).filter(positions >= 0)
    return pl.DataFrame({"id": ids, "time": times}).sort("time", "id")


def give(project: OpenProject, request: Request, said: SheetTag, version: str, shown: Shown) -> int:
    """One verdict on an episode or an incident, if it is still as it was shown.

    Gives the number of its rows on which reviewers now disagree.
    """
    fit = project.fit()
    incident = _find(project, fit, said.id)
    with once(project, request) as entries:
        if entries is not None:
            if now := incident and _extent(fit, incident):
                shown.check({said.id: now["held"]})
            if not incident or not now or now["version"] != version:
                raise OutOfDateError("New tags or rows have changed this since you opened it. Look again.")
            entries += incident_tags.judge(fit, project.journal, project.incident_store, incident, said)
    verdicts = project.journal.snapshot()[1]
    return sum(verdicts[row].disputed for row in incident.row_ids if row in verdicts) if incident else 0
