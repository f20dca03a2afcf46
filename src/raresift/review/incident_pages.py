"""Incidents as records to list and to draw. Places on a time axis are shares of its length."""

import hashlib
from typing import Literal

import polars as pl

from raresift.explain.telling_values import KINDS_IN_WORDS, Telling
from raresift.incidents.accounts import STATUSES, Episode, Incident
from raresift.io.tag_sheets import SheetTag
from raresift.project import incident_tags
from raresift.project.fit import Fit
from raresift.project.project import OpenProject
from raresift.review import policy_marks, policy_subjects
from raresift.review.receipts import OutOfDateError, Request, once
from raresift.review.records import Record, field_record, time_text
from raresift.review.sensor_plots import sensor_plots
from raresift.review.time_axis import Axis
from raresift.rows.clock import SECOND, as_known, period_in_words

INCIDENTS_PER_PAGE, ROWS_PER_PAGE = 20, 25
MOST_EPISODES, MOST_MARKS, MOST_ENTITIES_NAMED = 100, 400, 4
Status = Literal["all", "confirmed", "suspected", "novel"]


def list_of(fit: Fit, status: Status, search: str, page: int, showing: str | None = None) -> Record:
    """One page, in the order of `raresift incidents`. `showing` is an incident or episode to turn to."""
    stories = fit.stories()
    table = stories.table if status == "all" else stories.table.filter(status=status)
    if words := search.strip().lower():
        texts = (pl.col(name).str.to_lowercase() for name in ("incident", "entities", "reason"))
        table = table.filter(pl.any_horizontal(text.str.contains(words, literal=True) for text in texts))
    story = stories.find(showing) if showing else None
    showing = story.episodes[0].incident if story and story.episodes else None
    if (place := table["incident"].index_of(showing) if showing else None) is not None:
        page = place // INCIDENTS_PER_PAGE
    page = min(page, max(table.height - 1, 0) // INCIDENTS_PER_PAGE)
    listed = stories.incidents(table["incident"].slice(page * INCIDENTS_PER_PAGE, INCIDENTS_PER_PAGE))
    return {
        "revision": fit.revision,
        "counts": {name: stories.table.filter(status=name).height for name in STATUSES},
        "short_runs": stories.short_runs,
        "showing": None if place is None else showing,
        "total": table.height,
        "page": page,
        "per_page": INCIDENTS_PER_PAGE,
        "incidents": list(map(_heading, listed)),
    }


def _heading(incident: Incident) -> Record:
    return {name: getattr(incident, name) for name in ("id", "status", "when", "reason", "basis")} | {
        "entities": incident.entities[:MOST_ENTITIES_NAMED],
        "more_entities": len(incident.entities[MOST_ENTITIES_NAMED:]),
        "rows": len(incident.row_ids),
        "rows_read": incident.rows_read,
    }


def _story(fit: Fit, id: str) -> Incident:
    if not (found := fit.stories().find(id)):
        raise OutOfDateError("New tags or rows have changed this incident. Look again.")
    return found


def _version(story: Incident | Episode) -> str:
    return hashlib.sha256(repr(story.row_ids).encode()).hexdigest()[:16]


def account_of(fit: Fit, id: str) -> Record:
    stories, incident = fit.stories(), _story(fit, id)
    episodes, rows = incident.episodes[:MOST_EPISODES], stories.rows_of(incident)
    step, is_log = stories.grouping.step, bool(fit.prepared.lines)
    spans = rows.group_by("episode").agg(first=pl.min("time"), last=pl.max("time"))
    span = {name: (first, last + step) for name, first, last in spans.iter_rows()}
    first, last = min(span[e.name][0] for e in episodes), max(span[e.name][1] for e in episodes)
    axis = Axis.around(first, last, stories.grouping, is_log)
    axis, plots = (axis, []) if is_log else sensor_plots(fit, incident, axis)
    rows = rows.filter(pl.col("episode").is_in([episode.name for episode in episodes]))
    marked = rows if rows.height <= MOST_MARKS and is_log else rows.filter("read").head(MOST_MARKS)
    numbers = {episode.name: number for number, episode in enumerate(incident.episodes, 1)}
    periods = {name: (start, end if is_log else end - step) for name, (start, end) in span.items()}
    days = {time // (86_400 * SECOND) for period in periods.values() for time in period}

    def brief_when(episode: Episode) -> str:
        """Without the date if the whole incident lies in one day, since the heading has it."""
        return period_in_words(*periods[episode.name], stories.grouping.counts_steps, with_day=len(days) > 1)

    contents, alerts = (
        fit.prepared.contents,
        dict(list(stories.fields([incident])[0].items())[:KINDS_IN_WORDS]),
    )
    moved = () if is_log else dict.fromkeys(move.name for episode in episodes for move in episode.moves)
    offered = policy_subjects.of_incident(contents.rows.schema, incident.entities, alerts, moved)
    return (
        _heading(incident)
        | offered
        | {
            "decided": policy_marks.deciding_lines(fit.settings.policy, contents, incident.row_ids),
            "version": _version(incident),
            "ticks": axis.ticks(),
            "episodes": [
                _episode(e, numbers)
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
            "fields": _fields(alerts),
        }
    )


def _episode(episode: Episode, numbers: dict[str, int]) -> Record:
    return {
        name: getattr(episode, name) for name in ("id", "status", "entity", "when", "reason", "peak_id")
    } | {
        "moves": episode.lines,
        "number": numbers[episode.name],
        "version": _version(episode),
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


def _fields(alerts: Telling) -> list[Record]:
    """A message is long, and the row's card has it."""
    found = []
    for kind, fields in alerts.items():
        records = [field_record(name, values) for name, values in fields.items()]
        brief = [each for each in records if not each["is_message"]] or records
        found.append({"kind": kind, "line": policy_subjects.kind_line(kind), "fields": brief})
    return found


def rows_of(fit: Fit, id: str, page: int) -> Record:
    stories = fit.stories()
    rows = stories.rows_of(_story(fit, id)).drop("signs")
    page = min(page, (rows.height - 1) // ROWS_PER_PAGE)
    listed = rows.slice(page * ROWS_PER_PAGE, ROWS_PER_PAGE)
    times = as_known(listed["time"], stories.grouping.counts_steps)
    return {
        "total": rows.height,
        "page": page,
        "per_page": ROWS_PER_PAGE,
        "rows": [
            {name: row[name] for name in ("id", "probability", "reason")}
            | {"how": _how(row), "time": time_text(time)}
            for row, time in zip(listed.iter_rows(named=True), times, strict=True)
        ],
    }


def give(project: OpenProject, request: Request, id: str, tag: str, note: str | None, seen: str) -> int:
    """One verdict on an episode or an incident, if its rows are still those that were `seen`.

    Gives the number of its rows on which reviewers now disagree.
    """
    fit = project.fit()
    story = fit.stories().find(id)
    with once(project, request) as entries:
        if entries is not None:
            if not story or _version(story) != seen:
                raise OutOfDateError("New tags or rows have changed this since you opened it. Look again.")
            said = SheetTag(id, tag, note or None, request.reviewer)
            entries += incident_tags.judge(fit, project.journal, project.incident_store, story, said)
    verdicts = project.journal.snapshot()[1]
    return sum(verdicts[row].disputed for row in story.row_ids if row in verdicts) if story else 0
