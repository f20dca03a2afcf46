"""Where a log went when it was rotated.

Rotation has too many ways to name a file for any list. So when a log's name no longer leads to what was
being read, that content is sought among the files that have changed since. The place where it turns up
shows how this log is rotated, and so where copies lie that were never seen under the log's own name.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from raresift.io.formats.files import FOLDER_ENDINGS, ending
from raresift.store.watch_state import WatchState
from raresift.watch.content import Content
from raresift.watch.listing import Folders, Found, families, family_of, has_moved, pattern_of, signature_of
from raresift.watch.streams import Stream, Streams

MOST_OUTSIDE = 50_000  # files looked at in one search, outside of what is watched


class Tracer:
    """For one round. `inputs` has the name of each file that `init` or `add` just took, by its SHA-256."""

    def __init__(
        self, state: WatchState, streams: Streams, inputs: dict[str, str], lost: Callable[[Path], None]
    ) -> None:
        self._state, self._streams, self._inputs, self._lost = state, streams, inputs, lost
        self._since: float = state.get("since", 0)
        self._trails: dict[str, list[list[str]]] = state.get("trails", {})  # by log: a folder, and patterns
        self._unread: dict[str, tuple[int, float]] = state.get("unread logs", {})  # with inode and change
        self._traced: set[str] = set()
        self._heads: list[Found] = []
        self._missed: list[Path] = []  # named like an input that is nowhere to be found
        self.folders = Folders(state)

    def families(self, source: Path) -> list[list[Found]]:
        """Of a folder, all the tables in and below it. Of a file, its family."""
        listed = self._listed(source)
        heads = {str(found.path): found for found in listed if found.path == found.log}
        own = [stream for stream in self._streams.being_written() if _covers(source, stream.at)]
        trails = str(self._trails)
        for stream in own:
            is_unchanged = (head := heads.get(stream.at)) and head.signature in stream.files
            if not is_unchanged and stream.at.rpartition(os.sep)[0] not in self.folders.skipped:
                self._trace(stream, source, listed)
        near = [head for head in heads.values() if source in (head.path, head.path.parent)]
        self._heads += near
        for head in near:
            if not self._streams.latest_of(str(head.path)):
                self._trace_unread(head, source, listed)
        if str(self._trails) != trails:
            self._state.put("trails", self._trails)
            self.folders.wake()
            listed = self._listed(source)
        return families(listed)

    def has_moved(self, family: list[Found]) -> bool:
        """Whether a rotation has come between, since these files were listed."""
        log = str(family[0].log)
        untraced = (s for s in self._streams.being_written() if s.at == log and s.key not in self._traced)
        return has_moved(family) or any(_has_left(stream) for stream in untraced)

    def settle(self, continued: Collection[str]) -> None:
        """Call after all listed files have been read. Until then, a rotated one may move on.

        An input that ended in half a line is not found by its digest, but its log is `continued`.
        """
        for log in self._missed:
            if str(log) not in continued:
                self._lost(log)
        for key in self._traced:
            self._streams.put(replace(self._streams[key], at="", target="", changed=0))
        blank = (head for head in self._heads if not self._streams.latest_of(str(head.path)))
        unread = {str(head.path): (head.inode, head.changed) for head in blank if _is_blank(head.path)}
        self._state.put("unread logs", unread or None)
        alive = (log for log in self._trails if self._streams.latest_of(log) or os.path.lexists(log))
        self._state.put("trails", {log: self._trails[log] for log in alive} or None)
        self.folders.rest()

    def _listed(self, source: Path) -> list[Found]:
        if source.is_dir():
            below, endings = self.folders.below(source, is_read=True), {*FOLDER_ENDINGS, ""}
            files = {found.path: found for found in below if ending(found.log) in endings}
        else:
            files = {found.path: found for found in self.folders.files(source.parent, family_of(source.name))}
        for log, trails in self._trails.items():
            for top, *patterns in trails if _covers(source, log) else ():
                for found in self.folders.matching(Path(top), patterns):
                    if found.path in files or found.changed >= self._since:
                        files[found.path] = replace(found, log=Path(log))
        return list(files.values())

    def _trace(self, stream: Stream, source: Path, listed: list[Found]) -> None:
        log = Path(stream.at)
        if (not stream.target and not log.exists()) or not _has_left(stream):
            return
        fits = partial(_holds, stream)
        # A second search, with a fresh look, finds what was being renamed during the first.
        for folders in (self.folders, Folders(self._state)):
            if self._seek(log, _rings(log, Path(stream.target or log), source, listed, folders), fits):
                self._traced.add(stream.key)
                return
        if log.exists():
            self._lost(log)
        self._streams.put(replace(stream, at="" if log.exists() else stream.at, target=""))

    def _trace_unread(self, head: Found, source: Path, listed: list[Found]) -> None:
        """No line was read under this name. But `init` may have taken some, or it was seen while empty."""
        log, (inode, changed) = head.path, self._unread.get(str(head.path), (head.inode, 0))
        is_replaced = inode != head.inode
        if not is_replaced and not self._inputs:
            return

        def fits(found: Found) -> bool:
            if _stem(log) not in found.path.name or found.changed < max(changed, self._since):
                return False
            if is_replaced and (found.inode == inode or found.log == log):
                return True
            is_renamed = found.path.name not in (log.name, *self._inputs.values())
            return is_renamed and self._past_input(found.path) is True

        def is_input(found: Found) -> bool:
            is_rotated = _stem(log) in found.path.name and found.changed >= self._since
            return (is_rotated or found.path.name == log.name) and self._past_input(found.path) is not None

        rings = partial(_rings, log, log.resolve(), source, listed, self.folders)
        if (not is_replaced and self._past_input(log) is not None) or self._seek(log, rings(), fits):
            return
        if is_replaced:
            self._lost(log)
            self._state.put("unread logs", self._unread | {str(log): (head.inode, head.changed)})
        elif log.name in self._inputs.values() and not any(map(is_input, chain.from_iterable(rings()))):
            self._missed.append(log)

    def _past_input(self, path: Path) -> bool | None:
        """Whether it goes on after an input. None if it begins with none."""
        with suppress(OSError), Content(path) as content:
            if start := content.longest_start(self._inputs):
                return bool(content.read(start[1], 2).strip())
        return None

    def _seek(self, log: Path, rings: Iterable[Iterable[Found]], fits: Callable[[Found], bool]) -> bool:
        """Learn the places of the nearest files that fit."""
        for ring in rings:
            if copies := [found for found in ring if found.path != log and fits(found)]:
                for trail in (_trail(log, found.path) for found in copies if found.log != log):
                    if trail not in self._trails.setdefault(str(log), []):
                        self._trails[str(log)].append(trail)
                return True
        return False


def _rings(
    log: Path, target: Path, source: Path, listed: Sequence[Found], folders: Folders
) -> Iterator[Iterable[Found]]:
    """Its family; what is in and below its folder, or that of its link's target; what is beside those."""
    yield (found for found in listed if found.log == log)
    homes = dict.fromkeys([source if source.is_dir() else log.parent, target.parent])
    for tops in (homes, dict.fromkeys(home.parent for home in homes)):
        below = (folders.below(top) for top in tops if top != top.parent)
        yield chain.from_iterable(islice(files, MOST_OUTSIDE) for files in below)


def _trail(log: Path, copy: Path) -> list[str]:
    """What the copy's path shares with the log's stays, so that `web1` is not taken for `web2`."""
    top = Path(os.path.commonpath([log.parent, copy.parent]))
    parts = copy.relative_to(top).parts
    return [str(top), *(re.escape(p) if p in log.parts[:-1] else pattern_of(p, _stem(log)) for p in parts)]


def _stem(log: Path) -> str:
    return log.name.partition(".")[0]


def _covers(source: Path, path: str) -> bool:
    return (path + os.sep).startswith(str(source).rstrip(os.sep) + os.sep)


def _holds(stream: Stream, found: Found) -> bool:
    with suppress(OSError):
        if found.changed >= stream.changed:
            with Content(found.path) as content:
                return stream.is_in(content)
    return False


def _has_left(stream: Stream) -> bool:
    try:
        if signature_of(Path(stream.at).stat()) in stream.files:
            return False
        with Content(Path(stream.at)) as content:
            return not stream.is_in(content)
    except OSError as error:
        return isinstance(error, FileNotFoundError)


def _is_blank(path: Path) -> bool:
    """It has at most a header."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(4096)
        return len(start) < 4096 and start.count(b"\n") < 2
    return False
