"""The project's SQLite file: its format, its transactions and its named JSON documents."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from raresift.errors import InputError, StorageError
from raresift.store.waiting import ATTEMPT_SECONDS, retry_while_locked

FILE_NAME = "project.sqlite"
FORMAT_VERSION = 3
APPLICATION_ID = int.from_bytes(b"RSFT")
WAIT_SECONDS = 600

INCIDENT_TABLES = (
    """CREATE TABLE incidents (
        id TEXT PRIMARY KEY, reason TEXT NOT NULL, first INTEGER, last INTEGER, entities TEXT NOT NULL,
        merged_into TEXT)""",
    "CREATE INDEX incidents_by_merger ON incidents (merged_into)",
    "CREATE TABLE incident_rows (id TEXT PRIMARY KEY, incident TEXT NOT NULL)",
    "CREATE INDEX rows_by_incident ON incident_rows (incident)",
    """CREATE TABLE incident_revisions (
        id TEXT NOT NULL, record TEXT NOT NULL, kinds TEXT NOT NULL, tags INTEGER NOT NULL)""",
    "CREATE INDEX revisions_by_incident ON incident_revisions (id)",
    "CREATE TABLE incident_verdicts (start INTEGER PRIMARY KEY, stop INTEGER NOT NULL)",
)
TABLES = (
    *INCIDENT_TABLES,
    "CREATE TABLE documents (name TEXT PRIMARY KEY, body TEXT NOT NULL)",
    """CREATE TABLE tag_log (
        seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, id TEXT NOT NULL, tag TEXT NOT NULL,
        note TEXT NOT NULL, reviewer TEXT NOT NULL, time TEXT NOT NULL, undoes INTEGER,
        held TEXT, imported INTEGER)""",
)


class Database:
    """One connection, shared by threads. The rollback journal keeps a project at rest in one file."""

    def __init__(self, folder: Path, *, new: bool = False) -> None:
        self.folder = folder.absolute()
        self.lock = threading.RLock()
        if not new and not (folder / FILE_NAME).is_file():
            found = f"it holds no {FILE_NAME}" if folder.exists() else "there is no such folder"
            found = "it is a file, and the project's folder comes first" if folder.is_file() else found
            raise InputError(
                f"{folder} is not a raresift project: {found}. Check the path, or start one with "
                "`raresift init PROJECT DATA`."
            )
        with self._guarded():
            self._connection = sqlite3.connect(
                folder / FILE_NAME, timeout=ATTEMPT_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            self._lay_out() if new else self._check_format()
        except BaseException:
            self.close()
            raise

    def _lay_out(self) -> None:
        with self.transaction():
            self.run(f"PRAGMA application_id = {APPLICATION_ID}")
            self.run(f"PRAGMA user_version = {FORMAT_VERSION}")
            for table in TABLES:
                self.run(table)

    @property
    def version(self) -> int:
        return int(self.run("PRAGMA user_version")[0][0])

    def _check_format(self) -> None:
        if (version := self.version) > FORMAT_VERSION:
            raise StorageError(
                f"{self.folder} was made by a newer raresift (format {version}; this one reads "
                f"{FORMAT_VERSION}). Upgrade raresift to open it. Nothing was changed."
            )
        if self.run("PRAGMA application_id")[0][0] != APPLICATION_ID:
            raise self.damaged("it is not a raresift database")
        if (finding := self.run("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise self.damaged(finding.splitlines()[-1])

    def damaged(self, cause: str) -> StorageError:
        return StorageError(
            f"{self.folder / FILE_NAME} is damaged ({cause}). Restore the folder from a copy, or start a "
            "new project and import your exported tags."
        )

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self.lock:
            try:
                yield
            except sqlite3.ProgrammingError as error:
                raise StorageError(f"The project {self.folder} is closed. Open it again.") from error
            except sqlite3.Error as error:
                if getattr(error, "sqlite_errorname", "").startswith(_NOT_DAMAGE):
                    raise StorageError(
                        f"Cannot use {self.folder / FILE_NAME}: {error}. Check the free space and your "
                        "permissions, then try again. Nothing was changed."
                    ) from error
                raise self.damaged(str(error)) from error

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._guarded():
            # A reader that waited to write would block the very writer that it waits for.
            may_wait = not self._connection.in_transaction or sql.startswith(("SELECT", "PRAGMA", "COMMIT"))
            attempt = partial(self._connection.execute, sql, parameters)
            whom = f"another command that is using {self.folder}"
            return retry_while_locked(attempt, whom, WAIT_SECONDS if may_wait else 0).fetchall()

    def transaction(self) -> AbstractContextManager[None]:
        """Writers take turns. What is read inside cannot change before the commit."""
        return self._within("BEGIN IMMEDIATE")

    def reading(self) -> AbstractContextManager[None]:
        """Several reads that see one moment."""
        return self._within("BEGIN")

    @contextmanager
    def _within(self, begin: str) -> Iterator[None]:
        with self._guarded():
            if self._connection.in_transaction:
                yield
                return
            try:
                self.run(begin)
                yield
                self.run("COMMIT")
            except BaseException:
                self._connection.rollback()
                raise

    @contextmanager
    def parsing(self) -> Iterator[None]:
        """For code that turns documents into objects."""
        try:
            yield
        except (KeyError, TypeError, ValueError) as error:
            raise self.damaged("its settings cannot be read") from error

    def text(self, name: str) -> str:
        """A document as it is stored, which makes it cheap to see whether it has changed."""
        found = self.run("SELECT body FROM documents WHERE name = ?", [name])
        return str(found[0][0]) if found else "null"

    def get(self, name: str) -> Any:
        with self.parsing():
            return json.loads(self.text(name))

    def put(self, name: str, body: Any) -> None:
        self.run("INSERT OR REPLACE INTO documents VALUES (?, ?)", [name, json.dumps(body)])

    def put_all(self, documents: Mapping[str, Any]) -> None:
        for name, body in documents.items():
            self.put(name, body)

    def close(self) -> None:
        with self.lock:
            self._connection.close()


_NOT_DAMAGE = tuple(f"SQLITE_{name}" for name in ("FULL", "IOERR", "READONLY", "CANTOPEN", "BUSY", "PERM"))
