"""The lines that a watch writes. One that is posted is short enough for a chat; `explain` has the rest."""

import json
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Any

from raresift.incidents.chat_text import clipped
from raresift.store.watch_state import WatchState, Way

Record = dict[str, Any]
OPENING = b'{"type": "'
ROOM = {"row_ids": 1000, "entities": 500, "detectors": 500, "fields": 800}  # characters of JSON
LONGEST_REASON = 600


class Sender:
    """Records join the outbox when the state is saved, so each is made exactly once."""

    def __init__(self, state: WatchState, ways: Sequence[Way]) -> None:
        self._state, self._ways = state, ways
        self.made: list[Record] = []

    def send_health(self, **facts: Any) -> None:
        kept = {key: _first(facts[key], room) for key, room in ROOM.items() if key in facts}
        self._send("health", facts | {"left_out": {}}, facts | kept | {"left_out": _left_out(facts, kept)})

    def send_incident(self, incident: Record, likeliest: Sequence[str]) -> None:
        """Programs act on the rows and entities of what is written here, so those stay whole."""
        written = _shortened(incident, likeliest, ["fields"])
        self._send("incident", written, _shortened(incident, likeliest, ROOM))

    def _send(self, type: str, written: Record, posted: Record) -> None:
        local, remote = (json.dumps({"type": type, **facts}, allow_nan=False) for facts in (written, posted))
        for way in self._ways:
            self._state.send(way, local if way == "local" else remote)
        self.made.append(json.loads(local))


def distinct(records: Sequence[Record]) -> list[Record]:
    """Each once, in the last of its forms."""
    return list({(record["id"], record.get("revision")): record for record in records}.values())


def _shortened(incident: Record, likeliest: Sequence[str], cut: Collection[str]) -> Record:
    """With its `likeliest` rows, its first entities and fields, and how many of each are `left_out`."""
    fields = [
        (kind, name, values) for kind, own in incident["fields"].items() for name, values in own.items()
    ]
    whole = {"row_ids": likeliest, "entities": incident["entities"], "fields": fields}
    kept = {key: _first(items, ROOM[key]) if key in cut else list(items) for key, items in whole.items()}
    left_out = _left_out(whole, kept)
    shown = set(kept["row_ids"] if "row_ids" in cut else incident["row_ids"])
    kept["row_ids"] = [id for id in incident["row_ids"] if id in shown]
    by_kind: dict[str, Record] = {}
    for kind, name, values in kept["fields"]:
        by_kind.setdefault(kind, {})[name] = values
    reason = clipped(incident["reason"], LONGEST_REASON)
    return incident | kept | {"fields": by_kind, "reason": reason, "left_out": left_out}


def _left_out(whole: Record, kept: Record) -> dict[str, int]:
    return {key: more for key in kept if (more := len(whole[key]) - len(kept[key]))}


def _first(items: Sequence[Any], room: int) -> list[Any]:
    """At least one, if there is any."""
    sizes = accumulate(len(json.dumps(item)) + 2 for item in items)
    return [item for item, size in zip(items, sizes, strict=True) if size <= room] or list(items[:1])
