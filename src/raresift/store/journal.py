"""What people said, as an append-only log, and the tags that it leaves in force."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal

from raresift.store.database import Database

UNSURE = "unsure"

# tag: one reviewer's verdict. settle: a verdict that ends all earlier ones on its row. undo: takes back
# the entry in `undoes`. changed: the row grew under tags that have no `held`. rename: class `tag` is now
# `note`. along: a tag given in one go with the entry before it.
Kind = Literal["tag", "along", "settle", "undo", "changed", "rename"]

Held = dict[str, int]  # alerts by the name of their kind

# A verdict on some alerts holds for up to so many times as many, or so many more.
GROWTH, LEAST_GROWTH = 3, 10


def outgrows(count: Any, seen: Any) -> Any:
    """Whether a count of alerts is well past the one that a person saw. It takes arrays too.

    >>> outgrows(9, 2), outgrows(60, 40), outgrows(2000, 2)
    (False, False, True)
    """
    return (count > GROWTH * seen) & (count >= seen + LEAST_GROWTH)


@dataclass(frozen=True)
class Entry:
    id: str = ""
    tag: str = ""
    note: str = ""
    reviewer: str = ""
    time: datetime = field(default_factory=lambda: datetime.now(UTC))
    kind: Kind = "tag"
    undoes: int | None = None
    seq: int = 0
    held: Held | None = field(default=None, hash=False)  # by a log's row, when the person saw it
    imported: bool = False  # from a sheet of known incidents


@dataclass(frozen=True)
class Verdict:
    """All that is in force on one row: each reviewer's latest tag."""

    tags: tuple[Entry, ...]
    outdated: bool  # the row has outgrown its tags. The journal alone cannot tell: ask the project
    since: int  # when it was first read
    read: bool = True  # False if it was only ever tagged along in a stretch
    was_shown: bool = True  # to a person. The first row of a known incident is `read`, but was not shown

    @property
    def held(self) -> Held | None:
        """What a log's row held for its latest tag. Tags from before format 3 do not say."""
        return max(self.tags, key=lambda entry: entry.seq).held

    @property
    def imported(self) -> bool:
        return not self.was_shown and all(entry.imported for entry in self.tags)

    @property
    def classes(self) -> set[str]:
        return {entry.tag for entry in self.tags} - {UNSURE}

    @property
    def disputed(self) -> bool:
        return len(self.classes) > 1

    @property
    def agreed(self) -> str | None:
        return self.classes.pop() if len(self.classes) == 1 else None

    def by(self, reviewer: str) -> Entry | None:
        return next((entry for entry in self.tags if entry.reviewer == reviewer), None)


def add_columns_of_format_3(database: Database) -> None:
    database.run("ALTER TABLE tag_log ADD COLUMN held TEXT")
    database.run("ALTER TABLE tag_log ADD COLUMN imported INTEGER")


class Journal:
    """Replays only the entries that it has not seen, so a tag costs the same however many came before."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = database.lock
        self._seen = 0
        self._entries: dict[int, Entry] = {}
        self._undone: set[int | None] = set()
        self._history: dict[str, list[Entry]] = {}
        self._verdicts: dict[str, Verdict] = {}

    def snapshot(self) -> tuple[int, dict[str, Verdict]]:
        """The log's length and the verdicts by row id, in the order in which rows were first read."""
        with self._lock:
            self._catch_up()
            return self._seen, dict(self._verdicts)

    def verdict(self, id: str) -> Verdict | None:
        with self._lock:
            self._catch_up()
            return self._verdicts.get(id)

    def statements(self) -> list[Entry]:
        """Every tag that was not undone, replaced ones too, oldest first."""
        with self._lock:
            self._catch_up()
            said = (e for entries in self._history.values() for e in entries if e.kind != "changed")
            return sorted(said, key=lambda entry: entry.seq)

    def entries(self, seqs: range) -> list[Entry]:
        """As they were stored, whatever has become of them."""
        with self._lock:
            self._catch_up()
            return [self._entries[seq] for seq in seqs if seq in self._entries]

    def standing(self, seqs: range) -> list[Entry]:
        """Those of the entries that were not undone."""
        with self._lock:
            return [entry for entry in self.entries(seqs) if entry.seq not in self._undone]

    @property
    def next_seq(self) -> int:
        """The number that the first new entry will get. For use inside `writing`."""
        return self._seen + 1

    def has_said(self, entry: Entry) -> bool:
        """Whether this very statement, time included, is in the log. For use inside `writing`."""
        same = (entry.tag, entry.note, entry.reviewer, entry.time)
        return any((e.tag, e.note, e.reviewer, e.time) == same for e in self._history.get(entry.id, ()))

    @contextmanager
    def writing(self) -> Iterator[list[Entry]]:
        """A list to put new entries in. They are stored together at the end, or not at all."""
        with self._lock, self._database.transaction():
            self._catch_up()
            entries: list[Entry] = []
            yield entries
            for e in entries:
                time = e.time.astimezone(UTC).isoformat()
                held = None if e.held is None else json.dumps(e.held)
                self._database.run(
                    "INSERT INTO tag_log VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    [e.kind, e.id, e.tag, e.note, e.reviewer, time, e.undoes, held, e.imported],
                )

    def _catch_up(self) -> None:
        for seq, kind, id, tag, note, reviewer, time, undoes, held, imported in self._database.run(
            "SELECT * FROM tag_log WHERE seq > ? ORDER BY seq", [self._seen]
        ):
            try:
                moment, seen = datetime.fromisoformat(time), json.loads(held or "null")
            except (TypeError, ValueError) as error:
                raise self._database.damaged(f"tag {seq} cannot be read") from error
            self._replay(Entry(id, tag, note, reviewer, moment, kind, undoes, seq, seen, bool(imported)))
            self._seen = seq

    def _replay(self, entry: Entry) -> None:
        self._entries[entry.seq] = entry
        if entry.kind == "rename":
            for id, entries in self._history.items():
                entries[:] = [replace(e, tag=entry.note) if e.tag == entry.tag else e for e in entries]
                self._judge(id)
            return
        entries = self._history.setdefault(entry.id, [])
        if entry.kind == "undo":
            self._undone.add(entry.undoes)
            entries[:] = [earlier for earlier in entries if earlier.seq != entry.undoes]
        else:
            entries.append(entry)
        self._judge(entry.id)

    def _judge(self, id: str) -> None:
        history = self._history[id]
        latest: dict[str, Entry] = {}
        for entry in history:
            if entry.kind == "settle":
                latest.clear()
            if entry.kind != "changed":
                latest[entry.reviewer] = entry
        if latest:
            heads = [entry for entry in history if entry.kind in ("tag", "settle")]
            read, shown = bool(heads), any(not entry.imported for entry in heads)
            self._verdicts[id] = Verdict(
                tuple(latest.values()), history[-1].kind == "changed", history[0].seq, read, shown
            )
        else:
            self._verdicts.pop(id, None)
