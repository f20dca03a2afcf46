"""The line of a record that a person is paged with."""

from collections.abc import Sequence

from raresift.incidents.accounts import Incident
from raresift.incidents.chat_text import clipped, inert
from raresift.incidents.incident_reasons import NEW
from raresift.incidents.urgency import Urgency
from raresift.io.columns import Column
from raresift.io.values.free_text import MASK
from raresift.io.values.severity import HIGH, MEDIUM
from raresift.logs.field_topics import names_a_party
from raresift.messages import some

LOOK_UP = " Look up "  # before the id, which ends the line
LONGEST_REASON, LONGEST_KIND, LONGEST_NAME, LONGEST_ID = 420, 110, 60, 300
MOST_NAMED = 3
_CHANGES = {
    "reopened": "goes on after its dismissal",
    "status": "status rose",
    "entities": "has spread",
    "kinds": "shows something more",
    "policy": "matches the policy",
    "merged": "took in another",
    "rows": "has grown",
    "ended": "has ended",
}


def incident_text(incident: Incident, urgency: Urgency, changes: Sequence[str]) -> str:
    """What matters most comes first, since a small screen cuts the rest."""
    gravest, reason = urgency.gravest, clipped(incident.reason.removeprefix(NEW), LONGEST_REASON)
    since = ", ".join(_CHANGES[change] for change in changes if change in _CHANGES)
    where = some((clipped(name, LONGEST_NAME) for name in incident.entities), MOST_NAMED)
    head = (
        f"Score {urgency.score}"
        + (f", {_how_grave(gravest)}" if gravest else "")
        + f": {incident.status} incident"
        + f" (update: {since})" * bool(since)
        + f" on {where}" * bool(where)
        + f", {incident.when}" * bool(incident.when)
    )
    said = [head, "New: " * incident.reason.startswith(NEW) + reason]
    names = dict.fromkeys(clipped(name, LONGEST_KIND) for name in urgency.notable)
    if unsaid := [name for name in names if name.removesuffix("…") not in reason]:
        said.append(f"Also {some(unsaid, 2, '; ')}")
    if parties := _parties(incident, gravest):
        said.append(f"Involves {parties}")
    sentences = " ".join(f"{each.removesuffix('.')}." for each in said if each)
    return inert(sentences.replace(MASK, "…")) + LOOK_UP + id_in_text(incident.id)


def id_in_text(id: str) -> str:
    return inert(clipped(id, LONGEST_ID))


def _how_grave(kind: Column) -> str:
    """A number alone does not say which end of its scale is grave."""
    if kind.severity[:1].isalpha():
        return f"severity {clipped(kind.severity, LONGEST_NAME)}"
    word = "high" if kind.weight >= HIGH else "medium" if kind.weight >= MEDIUM else "low"
    return f"{word} severity ({clipped(kind.severity, LONGEST_NAME)})"


def _parties(incident: Incident, gravest: Column | None) -> str:
    """The other addresses and accounts in its alerts: those of the gravest kind, or else of the rarest."""
    for kind in sorted(incident.fields, key=lambda kind: not gravest or kind != gravest.name):
        said = []
        for name, values in incident.fields[kind].items():
            others = [
                clipped(value, LONGEST_NAME) for value in values.counts if value not in incident.entities
            ]
            if others and names_a_party(name):
                more = values.distinct - len(values.counts) + len(others[2:])
                label = clipped(name.replace(".", " "), LONGEST_NAME)  # which would look like a domain
                said.append(f"{label} {', '.join(others[:2])}" + f" and {more:,} more" * bool(more))
        if said:
            return "; ".join(said[:MOST_NAMED])
    return ""
