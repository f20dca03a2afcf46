"""The lines that a watch writes."""

import json
from collections.abc import Sequence
from typing import Any

from raresift.store.watch_state import WatchState, Way

Record = dict[str, Any]
OPENING = b'{"type": "'


class Sender:
    """Records join the outbox when the state is saved, so each is made exactly once."""

    def __init__(self, state: WatchState, ways: Sequence[Way]) -> None:
        self._state, self._ways = state, ways
        self.made: list[Record] = []

    def send(self, type: str, **facts: Any) -> None:
        line = json.dumps({"type": type, **facts}, allow_nan=False)
        for way in self._ways:
            self._state.send(way, line)
        self.made.append(json.loads(line))
