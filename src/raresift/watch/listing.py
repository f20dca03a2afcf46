"""Which files there are. A log and its rotated copies are a family, and are read oldest first."""

import os
import re
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from raresift.io.formats.packing import PACKED_ENDING
from raresift.store.database import FILE_NAME
from raresift.store.watch_state import WatchState

DAY_SECONDS = 86_400
RESTS_AFTER_SECONDS = 2 * DAY_SECONDS
RESTING = "resting folders"
_ROTATED = re.compile(rf"(?s)(.+?)(?:[.-](\d[\d-]*))?({PACKED_ENDING})?")
_DATE_DIGITS = 6  # a shorter number counts rotations
_YEAR = re.compile(r"(?<!\d)20\d\d")
_VARYING = re.compile(r"\d+|(?<![A-Za-z])(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?![a-z])")


def signature_of(status: os.stat_result) -> str:
    """The same for as long as a file is unchanged, whatever it is called."""
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"


@dataclass(frozen=True)
class Found:
    path: Path
    log: Path  # the name under which it was written
    inode: int
    signature: str
    modified: float
    changed: float  # a renaming counts too, and no program can set this back
    beside: frozenset[str] = field(repr=False, compare=False)  # the names in its folder


def family_of(name: str) -> str:
    """
    >>> [family_of(name) for name in ("eve.json", "eve.json.2.gz", "eve.json-20260301", "day-2.csv")]
    ['eve.json', 'eve.json', 'eve.json', 'day-2.csv']
    """
    return _parts(name)[0]


def pattern_of(name: str, kept: str = "") -> str:
    """A regular expression for the name with any other numbers, month and packing, outside of `kept`.

    >>> bool(re.fullmatch(pattern_of("web1-03.json.gz", "web1"), "web1-14.json"))
    True
    """
    bare = re.sub(f"{PACKED_ENDING}$", "", name)
    pieces = (map(re.escape, _VARYING.split(piece)) for piece in (bare.split(kept) if kept else [bare]))
    return re.escape(kept).join(map(r"(?:\d+|[A-Z][a-z]{2})".join, pieces)) + f"(?:{PACKED_ENDING})?"


def _parts(name: str) -> tuple[str, str, str]:
    match = _ROTATED.fullmatch(name)
    assert match
    return match[1], match[2] or "", match[3] or ""


def _age(found: Found) -> tuple[int, int, str, bool]:
    _, number, packed = _parts(found.path.name)
    if not number:
        return 2, 0, "", not packed
    is_date = len(number) >= _DATE_DIGITS or "-" in number
    return (0, 0, number, not packed) if is_date else (1, -int(number), "", not packed)


def families(files: Iterable[Found]) -> list[list[Found]]:
    """The stalest come first. A file with several names is listed once, under that of its log."""
    linked, grouped = defaultdict[str, list[Found]](list), defaultdict[Path, list[Found]](list)
    for found in files:
        linked[found.signature].append(found)
    for names in linked.values():
        found = min(names, key=_rank) if names[1:] else names[0]
        grouped[found.log].append(found)
    for log, family in grouped.items():
        family.sort(key=_age)
        if any(found.path.with_name(family_of(found.path.name)) != log for found in family):
            family.sort(key=lambda found: found.modified)  # since such names tell no order
        family.sort(key=lambda found: found.path == log)
    return sorted(grouped.values(), key=lambda family: (family[-1].modified, family[-1].path))


def _rank(found: Found) -> tuple[bool, int, bool, int]:
    return found.path != found.log, len(found.path.parts), not found.path.is_symlink(), len(found.path.name)


def has_moved(family: list[Found]) -> bool:
    """Whether a rotation has come between, since these files were listed."""
    try:
        for folder, beside in {found.path.parent: found.beside for found in family}.items():
            for name in {path.name for path in folder.iterdir()} - beside:
                is_alike = any(re.fullmatch(pattern_of(found.path.name), name) for found in family)
                if is_alike or family_of(name) == family[0].log.name:
                    return True
        return any(found.path.stat().st_ino != found.inode for found in family)
    except FileNotFoundError:
        return True


class Folders:
    """Lists each folder once a round.

    Years of dated folders must cost little. So one in which nothing has changed for days is *at rest*:
    its files are looked at only once a day, or when one comes or goes.
    """

    def __init__(self, state: WatchState) -> None:
        self._state, self._now = state, time.time()
        self._woken, self._resting = state.get(RESTING, (0, {}))
        if not 0 <= self._now - self._woken < DAY_SECONDS:
            self._woken, self._resting = self._now, {}
        self._listed: dict[Path, tuple[list[Found], list[Path]]] = {}
        self._newly_resting: dict[str, tuple[int, list[str]]] = {}
        self.skipped: set[str] = set()  # since they are at rest
        self.unreadable: dict[Path, OSError] = {}

    def files(self, folder: Path, only: str = "") -> list[Found]:
        """`only` names a family."""
        return self._scan(folder, only)[0]

    def below(self, top: Path, is_read: bool = False) -> Iterator[Found]:
        """The nearest and the newest first. Links to folders are followed only where all `is_read`."""
        waiting, linked = deque([top]), {top.resolve(), *top.resolve().parents}
        while waiting:
            files, folders = self._list(folder := waiting.popleft(), top if is_read else None)
            if folder != top and files and FILE_NAME in files[0].beside:  # a project
                continue
            yield from files
            for inner in folders:
                if not inner.is_symlink():
                    waiting.append(inner)
                elif is_read and (target := inner.resolve()) not in linked:
                    waiting.append(inner)
                    linked.add(target)

    def matching(self, top: Path, patterns: Sequence[str]) -> Iterator[Found]:
        """There is one pattern for each part of the path from the `top`."""
        folders = [top]
        for pattern in patterns[:-1]:
            inner = (path for folder in folders for path in self._list(folder, top)[1])
            folders = [path for path in inner if re.fullmatch(pattern, path.name)]
        for folder in folders:
            files = self._list(folder, top)[0]
            yield from (found for found in files if re.fullmatch(patterns[-1], found.path.name))

    def wake(self) -> None:
        """What has been learned may concern files that were passed over."""
        self._resting = {}
        for folder in self.skipped:
            self._listed.pop(Path(folder), None)
        self.skipped.clear()

    def rest(self) -> None:
        """Call after all listed files have been read."""
        resting = {folder: self._resting[folder] for folder in sorted(self.skipped)} | self._newly_resting
        self._state.put(RESTING, (self._woken, resting) if resting else None)

    def _list(self, folder: Path, top: Path | None) -> tuple[list[Found], list[Path]]:
        """It may rest if it is dated below the `top`."""
        if folder in self._listed:
            return self._listed[folder]
        name = str(folder)
        try:
            changed, is_dated = folder.stat().st_ctime_ns, top and _YEAR.search(name, len(str(top)))
            if is_dated and (known := self._resting.get(name)) and known[0] == changed:
                self.skipped.add(name)
                self._listed[folder] = [], [folder / inner for inner in known[1]]
                return self._listed[folder]
            files, folders = self._listed[folder] = self._scan(folder)
        except OSError as error:
            if not isinstance(error, FileNotFoundError):
                self.unreadable[folder] = error
            return [], []
        if (
            is_dated
            and self._now - max([changed / 1e9, *(found.changed for found in files)]) > RESTS_AFTER_SECONDS
        ):
            is_project = files and FILE_NAME in files[0].beside
            self._newly_resting[name] = changed, [] if is_project else [inner.name for inner in folders]
        return files, folders

    def _scan(self, folder: Path, only: str = "") -> tuple[list[Found], list[Path]]:
        with os.scandir(folder) as scan:
            entries = list(scan)
        files, folders, beside = [], [], frozenset(entry.name for entry in entries)
        for entry in entries:
            family = family_of(entry.name)
            if (family != only) if only else entry.name.startswith((".", "~$", "_")):
                continue
            try:
                if entry.is_dir():
                    folders.append((entry.stat().st_ctime, folder / entry.name))
                elif entry.is_file():
                    status, path = entry.stat(), folder / entry.name
                    facts = status.st_ino, signature_of(status), status.st_mtime, status.st_ctime
                    files.append(
                        Found(path, path if family == entry.name else folder / family, *facts, beside)
                    )
            except OSError as error:
                if not isinstance(error, FileNotFoundError) and not entry.is_symlink():
                    raise  # otherwise it was rotated away just now, or is a link that leads nowhere
        return files, [path for _, path in sorted(folders, reverse=True)]
