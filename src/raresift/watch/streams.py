"""How far each file has been read.

A file is known by its first lines, and not by its name or inode. So it stays the same stream when it is
renamed, copied or packed, and becomes another when it is truncated and written anew.
"""

import secrets
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from raresift.store.watch_state import WatchState
from raresift.watch.content import Content, digest
from raresift.watch.listing import DAY_SECONDS, Found
from raresift.watch.shapes import Shape

PREFIX = "stream "
MARKS = 16  # lines below the header by which a file is known
TAIL = 512  # bytes before the offset that must be the same
MOST_FILES = 4
FORGOTTEN_AFTER_DAYS = 30  # days on which a watch ran and saw none of its files


@dataclass(frozen=True)
class Stream:
    family: str = ""
    shape: Shape = field(default_factory=Shape)
    header_lines: int = 0  # in the file itself. One that was truncated in place may have none
    source: str = ""  # the name of the log's source, once it has given alerts
    marks: tuple[str, ...] = ()
    follows: str = ""  # if it begins with the end of a line: a digest of the file before it
    offset: int = 0  # all before it has been taken
    tail: str = digest(b"")
    lines: int = 0
    half_told: int = 0  # the offset of a half line that the user has been told of
    has_grown: bool = False  # since it was first read
    files: tuple[str, ...] = ()  # signatures of files that hold no more of it
    seen: float = field(default_factory=time.time)
    key: str = field(default_factory=lambda: secrets.token_hex(8))
    # Where it is being written. All is empty once it has been rotated away.
    at: str = ""
    target: str = ""  # the same, past any symbolic links. Empty once it has been sought in vain
    changed: float = 0  # wherever it goes, that file cannot have been changed earlier
    # For finding lines that the project has from elsewhere. Times are in microseconds.
    last: int | None = None  # of its lines so far, or at first of the file that it follows on
    shared_until: int | None = None
    exports: int | None = None  # how many of the project's `shared_until` allows for; None at first

    def moved(self, content: Content, offset: int, before: bytes, lines: int) -> "Stream":
        """`before` ends at the `offset`, and has at least the tail."""
        taken, marks = 0, self.marks
        if len(marks) < MARKS:
            for number, line in enumerate(content.top[: self.header_lines + MARKS], 1):
                if taken + len(line.rstrip(b"\r\n")) <= offset:
                    marks = tuple(content.marks[self.header_lines : number])
                taken += len(line)
        return replace(self, marks=marks, offset=offset, tail=digest(before[-TAIL:]), lines=lines)

    def begins(self, content: Content) -> bool:
        """Whether the file has the same first lines, as far as both go."""
        own = _whole_marks(content, self.header_lines)
        return bool(own) and all(mine == theirs for mine, theirs in zip(own, self.marks, strict=False))

    def is_in(self, content: Content) -> bool:
        """Whether the file has all that was taken."""
        return self.begins(content) and digest(_tail(content, self.offset)) == self.tail


def _whole_marks(content: Content, header_lines: int) -> list[str]:
    whole = len(content.marks) - (bool(content.top) and not content.top[-1].endswith(b"\n"))
    return content.marks[header_lines : max(whole, header_lines + 1)]


def _tail(content: Content, offset: int) -> bytes:
    return content.read(max(offset - TAIL, 0), min(offset, TAIL))


class Streams:
    def __init__(self, state: WatchState) -> None:
        self._state = state
        self._all: dict[str, Stream] = {}
        self._by_mark: dict[str, set[str]] = defaultdict(set)
        self._by_family: dict[str, set[str]] = defaultdict(set)
        self._by_file: dict[str, str] = {}
        self._passed_over: set[str] = set()
        for stored in state.all(PREFIX):
            self._index(_stream(stored))

    def __getitem__(self, key: str) -> Stream:
        return self._all[key]

    def being_written(self) -> list[Stream]:
        return [stream for stream in self._all.values() if stream.at and stream.marks]

    def put(self, stream: Stream) -> None:
        self._index(stream := replace(stream, seen=time.time()))
        self._state.put(PREFIX + stream.key, asdict(stream))

    def finish(self, stream: Stream, signature: str) -> None:
        """The file need not be opened again until it changes."""
        self.put(replace(stream, files=(*stream.files[1 - MOST_FILES :], signature)))

    def pass_over(self, signature: str) -> None:
        """For this run only."""
        self._passed_over.add(signature)

    def has_finished(self, signature: str) -> bool:
        if (key := self._by_file.get(signature)) and abs(time.time() - self[key].seen) > DAY_SECONDS:
            self.put(self[key])
        return key is not None or signature in self._passed_over

    def of(self, content: Content, earlier: Sequence[Found]) -> tuple[Stream | None, bool]:
        """The stream of a file, and whether the file reaches its offset. If not, it is an earlier copy.

        Many lines end alike. So if the end of a line is all there is to compare, the `earlier` files decide.
        """
        keys, shorter = {key for mark in content.marks for key in self._by_mark.get(mark, ())}, None
        for stream in sorted(map(self.__getitem__, keys), key=lambda stream: -stream.offset):
            own = _whole_marks(content, stream.header_lines)
            is_unsure = stream.follows and min(len(own), len(stream.marks)) == 1
            if is_unsure and file_before(content, earlier) not in ("", stream.follows):
                continue
            if stream.is_in(content):
                return stream, True
            if stream.begins(content) and not content.read(stream.offset - 1, 1):
                shorter = shorter or stream
        return shorter, False

    def latest_of(self, family: str) -> Stream | None:
        own = (self[key] for key in self._by_family.get(family, ()) if self[key].marks)
        return max(own, key=lambda stream: stream.seen, default=None)

    def forget_stale(self) -> None:
        """Call after all files have been looked at. A jump of the clock counts as one day."""
        days, now = self._state.get("days run", []), time.time()
        if days and abs(now - days[-1]) < DAY_SECONDS:
            return
        self._state.put("days run", days := [*days[-FORGOTTEN_AFTER_DAYS:], now])
        for stream in [
            s for s in self._all.values() if len(days) > FORGOTTEN_AFTER_DAYS and s.seen < min(days)
        ]:
            self._unindex(stream.key)
            self._state.put(PREFIX + stream.key, None)

    def _index(self, stream: Stream) -> None:
        self._unindex(stream.key)
        self._all[stream.key] = stream
        self._by_family[stream.family].add(stream.key)
        self._by_file |= dict.fromkeys(stream.files, stream.key)
        for mark in stream.marks[:1]:
            self._by_mark[mark].add(stream.key)

    def _unindex(self, key: str) -> None:
        if old := self._all.pop(key, None):
            self._by_family[old.family].discard(key)
            for signature in old.files:
                self._by_file.pop(signature, None)
            for mark in old.marks[:1]:
                self._by_mark[mark].discard(key)


def file_before(content: Content, earlier: Sequence[Found]) -> str:
    """A digest of the start of the latest of these files that is no copy of this one, if there is any."""
    own = b"".join(content.top)
    for found in reversed(earlier):
        with Content(found.path) as other:
            top = b"".join(other.top)
            if b"\n" in top and not own.startswith(top):
                return digest(top)
    return ""


def _stream(stored: dict[str, Any]) -> Stream:
    lists = {name: tuple(stored[name]) for name in ("marks", "files")}
    return Stream(**{**stored, **lists, "shape": Shape.from_dict(stored["shape"])})
