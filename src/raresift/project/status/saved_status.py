"""The last status, kept so that asking again needs no model and no heavy import."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from raresift.store import cache
from raresift.store.database import Database
from raresift.store.watch_status import watch_status

SHAPE = 8  # rises when a fact is added or changes its meaning


def recall(folder: Path) -> dict[str, Any] | None:
    """None if anything has changed since."""
    with closing(Database(folder)) as database:
        facts: dict[str, Any] | None = cache.recall(folder, "status", _state(database))
        return facts and facts | {"watch": watch_status(database)}


@contextmanager
def saving(database: Database) -> Iterator[dict[str, Any]]:
    """Keep the facts that the block fills in, unless the project changes meanwhile."""
    state, facts = _state(database), dict[str, Any]()
    yield facts
    if state == _state(database):
        cache.remember(database.folder, "status", state, facts)


def _state(database: Database) -> str:
    files = []
    with suppress(OSError):
        for path in sorted((database.folder / "rows").iterdir()):
            files.append((path.name, (seen := path.stat()).st_size, seen.st_mtime_ns))
    with database.reading():
        documents = database.run("SELECT * FROM documents WHERE name NOT GLOB 'policy change *' ORDER BY 1")
        sent = database.run("SELECT MAX(rowid) FROM incident_revisions")
        return cache.digest(
            SHAPE, files, documents, sent, database.run("SELECT * FROM tag_log ORDER BY seq DESC LIMIT 1")
        )
