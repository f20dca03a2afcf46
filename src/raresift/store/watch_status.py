"""How a watch is doing, read from its notes with no heavy import."""

import json
from datetime import UTC, datetime
from typing import Any

from raresift.store.database import Database

LAST_RUN, LAST_LINES, SKIPS = "last run", "last lines", "skips"  # notes


def watch_status(database: Database) -> dict[str, Any] | None:
    """None if the project was never watched."""
    with database.reading(), database.parsing():
        if not database.run("SELECT 1 FROM sqlite_master WHERE name = 'watch_outbox'"):
            return None
        stored = database.run(
            "SELECT name, body FROM watch_notes WHERE name IN (?, ?, ?)", [LAST_RUN, LAST_LINES, SKIPS]
        )
        notes = {name: json.loads(body) for name, body in stored}
        waiting = database.run("SELECT COUNT(*) FROM watch_outbox")[0][0]
    run, last_lines = notes.get(LAST_RUN, {}), notes.get(LAST_LINES, {})
    return {
        "last_run": _moment(run.get("time")),
        "sources": {name: {"last_line": _moment(last_lines.get(name))} for name in run.get("sources", ())},
        "skipped": notes.get(SKIPS, {}),
        "waiting": waiting,
        "problems": run.get("problems", []),
    }


def _moment(seconds: float | None) -> str | None:
    return None if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
