"""One round over all watched files, which brings what is new in them into the project."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from raresift.errors import InputError
from raresift.io.columns import Schema, YearHint
from raresift.io.formats.files import ending
from raresift.io.formats.folders import adds_no_alerts, is_bare_log
from raresift.io.overlap import can_overlap
from raresift.io.schema.sources import has_only_fast_alerts
from raresift.project.project import OpenProject
from raresift.store.parts import FOLDER
from raresift.store.watch_state import WatchState
from raresift.watch.appending import holds_records
from raresift.watch.following import Chunk, Finding, Follower, HalfLine, Inputs, MovedError, Unreadable
from raresift.watch.health import Health
from raresift.watch.listing import RESTING, Found, family_of, pattern_of
from raresift.watch.streams import Stream, Streams
from raresift.watch.taking import Taker
from raresift.watch.tracing import Tracer

MOST_TRIES = 5  # of one round, while files keep being rotated


class Gatherer:
    def __init__(
        self,
        project: OpenProject,
        state: WatchState,
        health: Health,
        sources: Sequence[Path],
        reading: dict[str, Any],
    ) -> None:
        self._project, self._state, self._health = project, state, health
        self._sources = sources = _without_repeats(sources, project.contents().taken.schema)
        self._reading = {"year": YearHint(is_live=True)} | reading
        self._streams = Streams(state)
        self._taker = Taker(project, state, self._streams, health, reading)
        self._heard: set[Path] = set()
        for source in sources:
            if not health.has_heard_of(source) and not source.is_dir() and not source.is_file():
                problem = "is no plain file" if source.exists() else "does not exist"
                raise InputError(f"{source} {problem}. Name files or folders to watch.")
        if state.get("since") is None:
            parts = project.contents().taken.parts
            state.put("since", min((project.folder / FOLDER / part.name).stat().st_mtime for part in parts))
        if state.get("watched") != (names := sorted(map(str, sources))):
            state.put("watched", names)
            state.put(RESTING, None)

    def gather(self) -> None:
        self._heard.clear()
        with closing(self._taker.reader):
            for _ in range(MOST_TRIES):
                with suppress(MovedError):
                    self._round()
                    break
        rulebook = self._project.contents().rulebook(self._project.settings.policy)
        for source in self._sources:
            self._health.judge_silence(source, source in self._heard, rulebook)

    def _round(self) -> None:
        schema = self._project.contents().taken.schema
        files, seen = self._project.database.get("inputs"), self._state.get("inputs seen", 0)
        known, recent = [file["sha256"] for file in files], {f["sha256"]: f["name"] for f in files[seen:]}
        is_plain = not schema.id and not can_overlap(schema)
        inputs = Inputs(known[seen:], known if is_plain else ())
        tracer = Tracer(self._state, self._streams, recent, self._health.lost)
        schema = replace(schema, options=schema.options.updated(**self._reading))
        follower = Follower(self._streams, schema, inputs, tracer.has_moved)
        for source in self._sources:
            try:
                listed = tracer.families(source)
            except OSError as error:
                self._health.unreadable(source, f"cannot be read: {error.strerror}")
                continue
            if source.is_dir() and source not in tracer.folders.unreadable:
                self._health.readable(source)
            for family in listed:
                for finding in follower.findings(family, partial(self._is_wanted, source, schema)):
                    if self._take(finding, len(known)):
                        self._heard.add(source)
        for folder, problem in tracer.folders.unreadable.items():
            if self._is_watched(folder):
                self._health.unreadable(folder, f"cannot be read: {problem.strerror}")
        tracer.settle(self._taker.continued)
        self._state.put("inputs seen", len(known))
        self._streams.forget_stale()

    def _is_wanted(self, source: Path, schema: Schema, found: Found) -> bool:
        """The rotated copies of a named log are, from when the project began. What --out wrote is not."""
        if source in found.path.parent.parents and holds_records(found.path):
            return False
        if source.is_dir() and not _belongs(found, schema):
            return False
        is_followed = source.is_dir() or source.name == family_of(source.name)
        return self._is_watched(found.path) or (is_followed and found.modified >= self._state.get("since"))

    def _is_watched(self, path: Path) -> bool:
        return any(place in self._sources for place in (path, *path.parents))

    def _is_first_of_its_kind(self, path: Path) -> bool:
        """Another log beside the project's may leave a dated file each hour."""
        told, kind = self._state.get("foreign files", []), pattern_of(str(path))
        self._state.put("foreign files", sorted({*told, kind}))
        return kind not in told

    def _take(self, finding: Finding, inputs: int) -> bool:
        if isinstance(finding, Unreadable):
            if not finding.is_foreign or self._is_first_of_its_kind(finding.path):
                self._health.unreadable(finding.path, finding.why)
            if finding.is_foreign:  # such as stats.log. If nothing else comes, the silence is what lasts
                self._health.readable(finding.path)
            return False
        if isinstance(finding, HalfLine):
            self._health.skip(finding.path, "damaged", 1, f"line {finding.line:,} is cut short")
            return False
        if isinstance(finding, Chunk):
            return self._taker.take(finding, inputs)
        try:
            is_alive = self._taker.take_whole(finding.path)
        except InputError as error:
            if finding.is_settled:
                self._health.unreadable(finding.path, f"was left out: {error}")
                self._streams.finish(Stream(), finding.signature)
            return False
        self._health.readable(finding.path)
        self._streams.finish(Stream(), finding.signature)
        return is_alive


def _belongs(found: Found, schema: Schema) -> bool:
    """Of a folder's files. Suricata's alerts are taken from one of its two logs: the one the project has."""
    if not ending(found.log):
        return schema.log is not None and is_bare_log(found.path)
    return not adds_no_alerts(found.log.name, found.beside, has_only_fast_alerts(schema))


def _without_repeats(named: Sequence[Path], schema: Schema) -> list[Path]:
    """A shell's `*` names both of Suricata's logs."""
    keeps_fast = has_only_fast_alerts(schema)
    return [
        path
        for path in named
        if not adds_no_alerts(
            path.name, (other.name for other in named if other.parent == path.parent), keeps_fast
        )
    ]
