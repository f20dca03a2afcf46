"""An incident as a record, and whether it has changed enough since its last one to be sent again."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from raresift.incidents.accounts import STATUSES, Incident
from raresift.incidents.record_text import incident_text
from raresift.incidents.urgency import urgency_of
from raresift.io.columns import Column
from raresift.rows.clock import moment
from raresift.store.incidents import Record, Sent

LEAST_GROWTH = 10  # rows, which must also double an incident


@dataclass(frozen=True)
class Candidate:
    """An incident that may be worth a record."""

    incident: Incident
    likeliest: list[str]  # its rows
    kinds: Sequence[str] = ()  # the rare ones
    fired: Sequence[str] = ()  # all kinds of alert in it
    surprising: Sequence[str] = ()  # those that show something new
    has_news: bool = False  # a flagged row of it has just come, or has gained lines
    is_open: bool = True  # if not, only a tag has brought it up
    has_ended: bool = False
    policy: Sequence[str] = ()  # what the lines of the policy say that its news match


def changes_of(
    now: Candidate, revisions: Sequence[Sent], replaces: Collection[str], is_dismissed: bool
) -> list[str]:
    """Nothing, if it is not worth a record. `is_dismissed` if it was so since its last one."""
    if not revisions:
        return ["new"] if now.has_news or replaces else []
    incident, sent = now.incident, revisions[-1].record
    rows, entities = len(sent["row_ids"]), {name for each in revisions for name in each.record["entities"]}
    found = {
        "reopened": is_dismissed and now.has_news,
        "status": STATUSES.index(incident.status) < STATUSES.index(sent["status"]),
        "entities": now.is_open and not entities.issuperset(incident.entities),
        "kinds": now.has_news and not set(now.kinds) <= set(revisions[-1].kinds),
        "policy": not set(now.policy) <= set(revisions[-1].kinds),
        "merged": bool(replaces),
        "rows": now.is_open and len(incident.row_ids) >= rows + max(rows, LEAST_GROWTH),
        "ended": now.is_open and now.has_ended and not set(incident.row_ids) <= set(sent["row_ids"]),
    }
    return [name for name, holds in found.items() if holds]


def record_of(
    now: Candidate, kinds: Mapping[str, Column], revision: int, replaces: list[str], changes: list[str]
) -> Record:
    """`kinds` are those of a log, by name."""
    incident = now.incident
    urgency = urgency_of(incident, kinds, now.fired, {*now.kinds, *now.surprising})
    return {
        "id": incident.id,
        "revision": revision,
        "status": incident.status,
        "severity": urgency.gravest.severity if urgency.gravest else None,
        "score": urgency.score,
        "text": incident_text(incident, urgency, changes),
        "start": moment(incident.start),
        "end": moment(incident.end),
        "entities": incident.entities,
        "row_ids": incident.row_ids,
        "reason": incident.reason,
        "fields": {
            kind: {name: dict(values.shown()) for name, values in own.items()}
            for kind, own in incident.fields.items()
        },
        "replaces": replaces,
        "changes": changes,
    }
