"""The features of all of a project's rows, at the cost of those that are new.

The cache holds segments, each with the state in which it left the stage. One still holds as long as no line
or row has come with a time before its end. The latest rows, which may yet change, make the last segment.
"""

import os
import shutil
import time as clock
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from raresift.core.arrays import Ints
from raresift.core.time.series import NEVER
from raresift.errors import StorageError
from raresift.logs.windows import WindowRows
from raresift.project.fitting.current_rows import Contents
from raresift.runner import Runner, on_threads
from raresift.scoring.heard_lines import HeardLines
from raresift.scoring.in_time import RowsInTime
from raresift.scoring.log_stage import LogStage
from raresift.scoring.segments import Segment
from raresift.scoring.selection import FOREVER, between
from raresift.scoring.series_stage import SeriesStage
from raresift.scoring.settings import Settings
from raresift.scoring.state import PipelineState
from raresift.store import cache
from raresift.store.array_cache import UNREADABLE, ArrayCache
from raresift.store.parts import GRACE_SECONDS

TAIL_CELLS = 250_000  # at least so many are in the last segment, and up to twice as many
# Smaller segments merge in pairs, so that there are few, and states of all ages.
LARGE_CELLS = 32 * TAIL_CELLS
STATES_KEPT = 7


@dataclass(frozen=True)
class _Stored:
    folder: Path
    start: int
    end: int
    count: int  # of all lines or rows before its end, dropped ones too

    @property
    def segment(self) -> Segment:
        return Segment(self.start, self.end, ArrayCache(self.folder))


class FeatureCache:
    def __init__(self, contents: Contents, settings: Settings, run: Runner = on_threads) -> None:
        self._contents, self._settings, self._run = contents, settings, run
        self._rulebook = contents.rulebook(settings.policy)
        self._lines = None if contents.lines is None else HeardLines(contents.lines, self._rulebook)
        self._settled = contents.settled(settings.method == "adaptive")
        self._cut = self._settled.cut if self._settled else int(NEVER)
        self._width, self._times = len(contents.taken.schema.columns), dict[int, Ints]()

    def rows(self, since: int = NEVER, is_alone: bool = False, keeps_tail: bool = True) -> RowsInTime:
        """With `since`, only the rows from that time on. Their features are the same as among all rows."""
        with suppress(*UNREADABLE):
            return self._rows(max(since, NEVER), is_alone, keeps_tail)
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
        return self._rows(max(since, NEVER), is_alone, keeps_tail)

    def state_at(self, time: int) -> PipelineState:
        """For a time at which rows are to be dropped."""
        stored = [
            each
            for each in self._stored()
            if self._cut < each.end <= time and (each.folder / "state.npy").exists()
        ]
        latest = max(stored, key=lambda each: each.end, default=None)
        start, before = (latest.end, latest.segment.state) if latest else (self._cut, self._first_state)
        return self._stage(None).follow(before, Segment(start, time, ArrayCache())).state.in_memory()

    def _rows(self, since: int, is_alone: bool, keeps_tail: bool) -> RowsInTime:
        contents, chain = self._contents, self._chain()
        segments = [each.segment for each in chain]
        if not chain or chain[-1].end < FOREVER:
            segments = self._extended(chain, keeps_tail)
            self._sweep(segments, is_alone)
        segments = [replace(each, start=max(each.start, self._cut)) for each in segments]
        if self._settled and since < self._cut:
            spared = Segment(int(NEVER), self._cut, ArrayCache())
            stage = self._stage(segments[-1])
            segments.insert(0, self._settled.spared or stage.follow(stage.blank, spared))
        wanted = [replace(each, start=max(each.start, since)) for each in segments if each.end > since]
        rows = RowsInTime(
            contents.rows if since == NEVER else between(contents.rows, since),
            wanted,
            self._lines,
            self._rulebook,
        )
        rows.check()
        rows.past  # noqa: B018
        return rows

    def _extended(self, chain: list[_Stored], keeps_tail: bool) -> list[Segment]:
        total, cut = self._contents.total, self._tail_start()

        def count_at(place: int) -> int:
            return chain[place].count if len(chain) >= -place else total - len(self._contents.taken)

        def followed(end: int, count: int, is_kept: bool) -> Segment:
            start, last = chain[-1].end if chain else self._cut, chain[-1].segment if chain else None
            arrays = ArrayCache()
            if is_kept and self._folder:
                (folder := self._folder / f"{start}_{end}_{count}").mkdir(parents=True, exist_ok=True)
                chain.append(_Stored(folder, start, end, count))
                arrays = ArrayCache(folder)
            before = last.state if last else self._first_state
            return self._stage(last).follow(before, Segment(start, end, arrays), self._run)

        if (
            cut is not None
            and ((count := self._count_before(cut)) - count_at(-1)) * self._width >= TAIL_CELLS
            and self._folder
        ):
            large = LARGE_CELLS // self._width  # merging follows the older rows once more
            while chain and count_at(-1) - count_at(-2) <= count - count_at(-1) <= large:
                if chain[:-1] and not (chain[-2].folder / "state.npy").exists():
                    break
                chain.pop()
            followed(cut, count, True)
        earlier = [each.segment for each in chain]
        is_large = (total - count_at(-1)) * self._width > 4 * TAIL_CELLS
        return [*earlier, followed(FOREVER, total, is_large or (keeps_tail and bool(chain)))]

    def _stage(self, last: Segment | None) -> LogStage | SeriesStage:
        rows, lines, settings = self._contents.rows, self._lines, self._settings
        is_adaptive = settings.method == "adaptive"
        if lines and isinstance(rows, WindowRows):
            return LogStage(rows, lines, is_adaptive, settings.weighing)
        return SeriesStage(
            rows, is_adaptive, settings.weighing, self._rulebook, last.keys.pace if last else None
        )

    @property
    def _first_state(self) -> PipelineState:
        return self._settled.past if self._settled else self._stage(None).blank

    @cached_property
    def _folder(self) -> Path | None:
        """None for a small project, and for one that cannot be written."""
        contents, settings = self._contents, self._settings
        if contents.total * self._width < 2 * TAIL_CELLS:
            return None
        name = cache.digest(
            contents.roles,
            contents.finished,
            settings.method,
            settings.weighing.muting,
            self._rulebook.never_lines,
        )
        with suppress(StorageError):
            folder = cache.folder_for(contents.rows.folder, "features", name)
            return folder if os.access(folder, os.W_OK) else None
        return None

    def _stored(self) -> list[_Stored]:
        """Those that are whole and still hold, the latest to end first."""
        found = []
        for keys in self._folder.glob("*/keys.npy") if self._folder else ():
            with suppress(ValueError, TypeError):
                found.append(_Stored(keys.parent, *map(int, keys.parent.name.split("_"))))
        found.sort(key=lambda each: (-each.end, each.start))
        return [each for each in found if each.end > self._cut and each.count == self._count_before(each.end)]

    def _chain(self) -> list[_Stored]:
        """The longest run of segments from the first row that ends with a state."""
        stored = self._stored()
        by_end = {each.end: each for each in reversed(stored)}
        for last in (each for each in stored if (each.folder / "state.npy").exists()):
            chain = [last]
            while chain[0].start > self._cut and chain[0].start in by_end:
                chain.insert(0, by_end[chain[0].start])
            if chain[0].start <= self._cut:
                return chain
        return []

    def _sweep(self, segments: list[Segment], is_alone: bool) -> None:
        """Others who have the project open may still read what was replaced, so that stays for a while."""
        used = [each.arrays.folder for each in segments if each.arrays.folder]
        for folder in self._folder.iterdir() if self._folder else ():
            with suppress(OSError):
                if folder not in used and (is_alone or clock.time() - folder.stat().st_mtime > GRACE_SECONDS):
                    shutil.rmtree(folder)
        for folder in used[:-STATES_KEPT]:
            (folder / "state.npy").unlink(missing_ok=True)

    def _count_before(self, time: int) -> int:
        taken, later = self._contents.taken, 0
        for number, part in enumerate(taken.parts if time < FOREVER else ()):
            if part.first is not None and part.first >= time:
                later += part.rows
            elif part.last is None or part.last >= time:
                later += part.rows - int(np.searchsorted(self._times_in(number), time))
        return self._contents.total - later

    def _tail_start(self) -> int | None:
        taken, rows = self._contents.taken, max(TAIL_CELLS // self._width, 1)
        if not self._folder or len(taken) <= rows:
            return None
        latest: Ints = np.zeros(0, np.int64)
        for number, part in sorted(enumerate(taken.parts), key=lambda pair: -(pair[1].last or FOREVER)):
            if len(latest) == rows and part.last is not None and part.last <= latest[0]:
                break
            latest = np.sort(np.r_[latest, self._times_in(number)[-rows:]])[-rows:]
        grain = taken.schema.log.window if taken.schema.log else 1
        return cut if (cut := int(latest[0]) // grain * grain) > self._cut else None

    def _times_in(self, number: int) -> Ints:
        if number not in self._times:
            self._times[number] = np.sort(self._contents.taken.times(number))
        return self._times[number]
