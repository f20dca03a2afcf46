"""How grave a record is, and which to read first."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from raresift.incidents.accounts import CONFIRMED, NOVEL, SUSPECTED, Incident
from raresift.io.columns import Column

STEEPNESS = 4  # a kind's weight to this power runs from 1/4 to 4
BY_STATUS = {NOVEL: 1, SUSPECTED: 2, CONFIRMED: 4}
POLICY_POINTS = 5  # more than any one kind: a person has asked to hear of this
POINTS_FOR_HALF = 10  # which give a score of 50


@dataclass(frozen=True)
class Urgency:
    score: int  # from 1 to 100
    gravest: Column | None  # the kind of alert, if any has a severity
    notable: list[str]  # that kind and the unusual ones, the gravest first


def urgency_of(
    incident: Incident, kinds: Mapping[str, Column], fired: Collection[str], unusual: Collection[str]
) -> Urgency:
    """An intrusion does several unusual things in several places, and a stray alert does one in one.

    `kinds` are those of a log, by name. Some `fired` in the incident, and some are `unusual` there.
    """
    odd = sorted((kinds[name] for name in sorted(unusual) if name in kinds), key=lambda kind: -kind.weight)
    if kinds:
        points = sum(kind.weight**STEEPNESS for kind in odd) or 1.0
        reach = len(incident.entities)
    else:
        points = len({move.name for episode in incident.episodes for move in episode.moves}) or 1.0
        reach = len(incident.row_ids)
    points += POLICY_POINTS * incident.by_policy
    points *= (1 + math.log2(max(reach, 1))) * BY_STATUS[incident.status]
    graded = [kinds[name] for name in sorted(fired) if name in kinds and kinds[name].severity]
    gravest = max(graded, key=lambda kind: (kind.weight, kind.name in unusual), default=None)
    notable = list(dict.fromkeys(kind.name for kind in (gravest, *odd) if kind))
    return Urgency(max(round(100 * points / (points + POINTS_FOR_HALF)), 1), gravest, notable)
