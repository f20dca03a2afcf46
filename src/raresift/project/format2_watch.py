"""What a watch of format 2 knew: the incidents that it had sent, and how far it had looked."""

from datetime import datetime
from typing import Any

from raresift.core.time.series import DAY, HOUR, NEVER
from raresift.rows.clock import as_microseconds
from raresift.store.database import INCIDENT_TABLES, Database
from raresift.store.incidents import IncidentStore, Sent, StoredIncident
from raresift.store.watch_state import WatchState

# Its own scorer's, which is gone.
OBSOLETE = (
    *("model", "past", "standing", "members", "touched", "pulse", "clock", "verdicts seen"),
    *("oddities", "rare values", "first hours"),
)


def store_sent_incidents(database: Database) -> None:
    for table in INCIDENT_TABLES:
        database.run(table)
    if not WatchState.exist_in(database):
        return
    state, store = WatchState(database), IncidentStore(database)
    with database.parsing(), state.saving():
        standing, unsent = state.get("standing", {}), dict[str, list[str]]()
        latest = standing.get("latest", NEVER)
        for entry in sorted(state.all("incident "), key=lambda entry: (entry["turn"], entry["id"])):
            record = entry["record"]
            first, last = _time(record.get("start")), _time(record.get("end"))
            if record["revision"]:
                rows = list(dict.fromkeys([*record["row_ids"], *entry["rows"]]))
                store.put(StoredIncident(entry["id"], record["reason"], first, last, entry["entities"], rows))
                store.add_revision(Sent(record, entry["kinds"]))
            elif last is not None and last >= latest - DAY:
                unsent |= dict.fromkeys(entry["rows"], entry["kinds"])
            state.put(f"incident {entry['id']}", None)
        if standing.get("setup"):
            now = latest if latest > NEVER else None
            looked = {"total": standing["scored"], "tags": 0, "now": now, "memory": HOUR, "unsent": unsent}
            state.put("checkpoint", looked)
        for name in OBSOLETE:
            state.put(name, None)


def _time(moment: Any) -> int | None:
    return as_microseconds(datetime.fromisoformat(moment) if isinstance(moment, str) else moment)
