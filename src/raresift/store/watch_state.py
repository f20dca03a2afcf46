"""What a watch remembers, and the records that it has yet to deliver. Both lie in the project's database."""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from raresift.store.database import Database

Way = str  # "local" to a file or standard output, "post" to a server, or NOTIFY and the hash of an address
NOTIFY = "notify "
NOTIFIED = "notified"  # a note: the salt of those hashes, and the ways of the last run that had any

TABLES = (
    "CREATE TABLE IF NOT EXISTS watch_notes (name TEXT PRIMARY KEY, body BLOB NOT NULL)",
    """CREATE TABLE IF NOT EXISTS watch_outbox (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, way TEXT NOT NULL, line TEXT NOT NULL)""",
)


class WatchState:
    """Changes wait in memory, and are stored all together or not at all. Only one watch may hold this."""

    def __init__(self, database: Database) -> None:
        self._database = database
        with database.transaction():
            for table in TABLES:
                database.run(table)
        self._stored: dict[str, bytes] = dict(database.run("SELECT name, body FROM watch_notes"))
        self._changed: dict[str, bytes | None] = {}
        self._records: list[tuple[Way, str]] = []

    @staticmethod
    def exist_in(database: Database) -> bool:
        return bool(database.run("SELECT 1 FROM sqlite_master WHERE name = 'watch_notes'"))

    def raw(self, name: str) -> bytes | None:
        return self._changed[name] if name in self._changed else self._stored.get(name)

    def put_raw(self, name: str, body: bytes | None) -> None:
        """None removes the note."""
        if body != self.raw(name):
            self._changed[name] = body

    def get(self, name: str, default: Any = None) -> Any:
        with self._database.parsing():
            return default if (body := self.raw(name)) is None else json.loads(body)

    def put(self, name: str, body: Any) -> None:
        self.put_raw(name, None if body is None else json.dumps(body).encode())

    def all(self, prefix: str) -> list[Any]:
        return [self.get(name) for name in self._stored if name.startswith(prefix)]

    def frame(self, name: str, schema: pl.Schema) -> pl.DataFrame:
        return pl.read_ipc(body) if (body := self.raw(name)) else schema.to_frame()

    def put_frame(self, name: str, frame: pl.DataFrame) -> None:
        frame.rechunk().write_ipc(content := io.BytesIO(), compression="zstd")
        self.put_raw(name, content.getvalue() if frame.height else None)

    def send(self, way: Way, line: str) -> None:
        self._records.append((way, line))

    def hand_over(self, used: Sequence[Way], heirs: Sequence[Way]) -> None:
        """Each heir gets what waits for addresses that are not `used`. For use while `saving`."""
        run, known = self._database.run, [f"{NOTIFY}%", json.dumps(list(used))]
        left = "FROM watch_outbox WHERE way LIKE ? AND way NOT IN (SELECT value FROM json_each(?))"
        if heirs:
            lines = run(f"SELECT line {left} GROUP BY line ORDER BY MIN(seq)", known)
            run(f"DELETE {left}", known)
            self._records += [(way, line) for way in heirs for (line,) in lines]

    def save(self) -> None:
        if self._changed or self._records:
            with self.saving():
                pass

    @contextmanager
    def saving(self) -> Iterator[None]:
        """One transaction, for the changes and for whatever else the block stores."""
        run = self._database.run
        with self._database.transaction():
            yield
            for name, body in self._changed.items():
                run("DELETE FROM watch_notes WHERE name = ?", [name])
                if body is not None:
                    run("INSERT INTO watch_notes VALUES (?, ?)", [name, body])
            for record in self._records:
                run("INSERT INTO watch_outbox VALUES (NULL, ?, ?)", record)
        self._stored = {n: body for n, body in (self._stored | self._changed).items() if body is not None}
        self._changed, self._records = {}, []


def notified_ways(database: Database) -> list[Way]:
    return list(WatchState(database).get(NOTIFIED)[1])


class Outbox:
    """The records that wait to go one way, oldest first. Any thread may use it."""

    def __init__(self, database: Database, way: Way) -> None:
        self._database, self._way = database, way

    def __len__(self) -> int:
        return int(self._database.run("SELECT COUNT(*) FROM watch_outbox WHERE way = ?", [self._way])[0][0])

    def waiting(self, most: int = -1, after: int = 0) -> list[tuple[int, str]]:
        return self._database.run(
            "SELECT seq, line FROM watch_outbox WHERE way = ? AND seq > ? ORDER BY seq LIMIT ?",
            [self._way, after, most],
        )

    @property
    def pause(self) -> Any:
        """What was last noted of a receiver's wish to be left alone."""
        found = self._database.run("SELECT body FROM watch_notes WHERE name = ?", [f"pause {self._way}"])
        with self._database.parsing():
            return json.loads(found[0][0]) if found else None

    def note_pause(self, pause: Any) -> None:
        with self._database.transaction():
            self._database.run(
                "REPLACE INTO watch_notes VALUES (?, ?)", [f"pause {self._way}", json.dumps(pause).encode()]
            )

    def delivered(self, first: int, last: int) -> None:
        with self._database.transaction():
            self._database.run(
                "DELETE FROM watch_outbox WHERE way = ? AND seq BETWEEN ? AND ?", [self._way, first, last]
            )
