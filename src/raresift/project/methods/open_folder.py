"""An open project folder: what it stores, and the cached fit that follows from that."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from raresift.cluster.connection import Cluster
from raresift.disk import FilePath
from raresift.errors import StorageError
from raresift.incidents.accounts import Incident
from raresift.io.columns import Schema
from raresift.logs.counting import last_line_of
from raresift.logs.windows import WindowRows
from raresift.model.model import Model
from raresift.project.fitting import head_start
from raresift.project.fitting.current_rows import EDITION, Contents
from raresift.project.fitting.fit import Fit
from raresift.project.fitting.novel_rows import FirstRows
from raresift.project.fitting.pinned_model import Pin
from raresift.project.fitting.prepared_rows import PreparedRows
from raresift.project.migration import migrate
from raresift.project.tags import stored_incidents
from raresift.project.tags.audit import SUBJECTS, Audit, Subject
from raresift.project.tags.outgrown_tags import OutdatedRows
from raresift.rows.stored import Rows
from raresift.rows.unfinished import FINISHED
from raresift.runner import Runner, on_threads
from raresift.scoring.heard_lines import HeardLines
from raresift.scoring.retention import RetentionSummary
from raresift.scoring.rulebook import Rulebook
from raresift.scoring.settings import Settings
from raresift.store.database import Database
from raresift.store.incidents import IncidentStore
from raresift.store.journal import Journal, Verdict
from raresift.store.locks import SharedFolderLock
from raresift.store.parts import Part, PartWriter, sole_writer, sweep


class OpenFolder:
    """Several threads and processes may have one project open. Each call sees what the others have stored."""

    def __init__(self, folder: FilePath) -> None:
        self.folder = Path(folder).absolute()
        self.database = Database(Path(folder))
        self._presence = SharedFolderLock(self.folder)
        try:
            migrate(self.database)
        except BaseException:
            self.close()
            raise
        self.journal = Journal(self.database)
        self.incident_store = IncidentStore(self.database)
        self.trails = False  # if set, `fit` does not wait for the rows that a watch has brought
        # Caches. Each is replaced in one step, so threads need no lock.
        self._outdated = OutdatedRows(self.journal)
        self._tables: dict[str, tuple[tuple[str, str], Rows]] = {}
        self._settings: tuple[str, Settings] | None = None
        self._prepared: PreparedRows | None = None
        self._fit: Fit | None = None
        self._pinned: tuple[str, Model] | None = None

    def close(self) -> None:
        """Let go of the folder. Everything is already stored."""
        self.database.close()
        self._presence.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def rows(self) -> Rows:
        return self._table("schema", "parts")

    @property
    def line_rows(self) -> Rows | None:
        """The lines, if the project is an alert log."""
        return self._table("line_schema", "line_parts") if self.database.get("line_parts") else None

    def _table(self, schema: str, parts: str) -> Rows:
        with self.database.reading(), self.database.parsing():
            key = self.database.text(schema), self.database.text(parts)
            if parts not in self._tables or self._tables[parts][0] != key:
                listed = [Part(**part) for part in self.database.get(parts)]
                table = self.folder, Schema.from_dict(self.database.get(schema)), listed
                lines = self.line_rows if parts == "parts" else None
                dropped = None if self.database.get("line_schema") else RetentionSummary.load(self.database)
                self._tables[parts] = (
                    key,
                    WindowRows(*table, last_line_of(lines.parts))
                    if lines
                    else Rows(*table, dropped.gaps if dropped else None),
                )
            return self._tables[parts][1]

    @property
    def schema(self) -> Schema:
        return self.rows.schema

    @property
    def settings(self) -> Settings:
        with self.database.reading():
            key = self.database.text("settings")
            if not self._settings or self._settings[0] != key:
                with self.database.parsing():
                    self._settings = key, Settings.from_dict(self.database.get("settings"))
            return self._settings[1]

    def contents(self) -> Contents:
        with self.database.reading():
            rows, database = self.rows, self.database
            first, dropped = FirstRows.of(database, rows), RetentionSummary.load(database)
            edition, finished = database.get(EDITION) or 0, database.get(FINISHED) or ""
            return Contents(rows, self.line_rows, first, dropped, edition, finished)

    def verdicts(self) -> tuple[int, dict[str, Verdict]]:
        """The journal's length, and the verdicts by row id. Those that a row has outgrown are `outdated`."""
        with self.database.reading():
            rows, (revision, verdicts) = self.rows, self.journal.snapshot()
            lines, policy = self.line_rows, self.settings.policy
        heard = HeardLines(lines, Rulebook(policy, rows.schema, lines.schema)) if lines else None
        return revision, self._outdated.marked(rows, revision, verdicts, heard)

    def fit(self, run: Runner = on_threads, *, catch_up: bool = False) -> Fit:
        """Everything derived from the rows, settings and tags as they are now."""
        with self.database.reading():
            contents, settings, (revision, verdicts) = self.contents(), self.settings, self.journal.snapshot()
        prepared, fit = self._prepared if self.trails and not catch_up else None, self._fit
        if not (prepared and prepared.only_trails(contents, settings) and prepared.has(verdicts)):
            prepared = self._prepare(contents, settings, run)
        wanted = prepared, settings, revision, run
        if not fit or (fit.prepared, fit.settings, fit.revision, fit.run) != wanted:
            # By the fit's own rows, which may trail: a card is offered again once it can show what is new.
            verdicts = self._outdated.marked(prepared.contents.rows, revision, verdicts, prepared.lines)
            stored = self.incident_store.rows()
            pinned = partial(self.pinned, Pin(prepared.contents, settings, revision))
            self._fit = fit = Fit(
                prepared, settings, revision, verdicts, run, self._inherited, stored, pinned
            )
        return fit

    def pinned(self, pin: Pin) -> Model | None:
        if (held := self._pinned) and held[0] == pin.name:
            return held[1]
        if model := pin.load():
            self._pinned = pin.name, model
        return model

    @property
    def is_alone(self) -> bool:
        """Whether nobody can still be reading a file that has been replaced."""
        return not self.trails and self._presence.is_alone()

    @cached_property
    def _inherited(self) -> list[head_start.Lesson]:
        return list(self.database.get(head_start.DOCUMENT) or ())

    def fill_cache(self, cluster: Cluster) -> None:
        """So that whoever opens the project next need not pass over its rows."""
        cluster.check_shared(self.folder)
        self._prepare(self.contents(), self.settings, cluster)

    def _prepare(self, contents: Contents, settings: Settings, run: Runner = on_threads) -> PreparedRows:
        if not (prepared := self._prepared) or not prepared.serves(contents, settings):
            self._prepared = prepared = PreparedRows(contents, settings, run, self.is_alone)
        return prepared

    def forget_fit(self) -> None:
        """Free the memory that it holds."""
        self._prepared = self._fit = None

    def _incident_named(self, id: str) -> Incident | None:
        """A row's id comes first."""
        if self.rows.positions([str(id)])[0] >= 0:
            return None
        return stored_incidents.incident_named(self.fit(), self.incident_store, str(id))

    def _audit(self, subject: Subject) -> Audit | None:
        return Audit.load(self.database, self.folder, subject)

    def audits(self) -> list[Audit]:
        return [found for subject in SUBJECTS if (found := self._audit(subject)) is not None]

    @contextmanager
    def writing_parts(self) -> Iterator[PartWriter]:
        """The turn to write parts, which holds up no tag. Unlisted parts are removed if it fails."""
        with sole_writer(self.folder) as writer:
            self._sweep()
            try:
                yield writer
            except BaseException:
                with suppress(StorageError):
                    self._sweep(failed=True)
                raise

    def _sweep(self, failed: bool = False) -> None:
        with self.database.reading():
            owners = self.rows, self.line_rows, *self.audits()
            dropped = RetentionSummary.load(self.database)
        listed = [part for owner in owners if owner for part in owner.parts]
        listed += [dropped.part] if dropped else []
        sweep(self.folder, listed, self.is_alone, failed)
