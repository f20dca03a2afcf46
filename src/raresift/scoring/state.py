"""What a model knows about time, and the state in which each stage was left."""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresift.core.arrays import Ints
from raresift.core.time.chain import Chain, ChainState
from raresift.core.time.series import DAY, EPISODE_GAP, HOUR, NEVER, silent, surely_reached
from raresift.logs.history import History
from raresift.logs.sightings import SIGHTING
from raresift.rows.clock import are_step_numbers, moment_in_words
from raresift.rows.wildcards import Weights
from raresift.scoring.episodes import MEMBERS, Grouping
from raresift.scoring.rulebook import Rulebook
from raresift.series.constants import LASTING_STEPS
from raresift.series.state import SeriesState
from raresift.store.array_cache import Arrays

NEAR_GAPS = 4  # episodes of a table are near when at most so many gaps apart; those of a log, an hour


def packed(arrays: Arrays) -> str:
    """NumPy's own archive of the arrays, in base64."""
    np.savez_compressed(archive := io.BytesIO(), allow_pickle=False, **arrays)
    return base64.b64encode(archive.getvalue()).decode()


def unpacked(text: str) -> Arrays:
    with np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False) as archive:
        return dict(archive)


@dataclass(frozen=True, eq=False)
class OpenWindow:
    """An alert log's last window, which later lines may still add to."""

    start: int = NEVER
    last_line: int = NEVER
    longest_silence: int = 0  # of the whole log
    cells: Ints = field(default_factory=lambda: np.zeros((0, 3), int))  # entity, kind and count
    sightings: NDArray[Any] = field(default_factory=lambda: np.zeros(0, SIGHTING))


@dataclass(frozen=True, eq=False)
class PipelineState:
    entities: Sequence[
        str
    ]  # by their numbers. Those of a series keep them; a log has only those of its open window
    window: OpenWindow
    changes: SeriesState | History
    chain: ChainState

    @classmethod
    def blank(cls, changes: SeriesState | History) -> "PipelineState":
        return cls((), OpenWindow(), changes, ChainState.blank(0))

    def to_arrays(self) -> Arrays:
        arrays: Arrays = {"entities": np.frombuffer(json.dumps(list(self.entities)).encode(), np.uint8)}
        for stage in ("window", "changes", "chain"):
            state = getattr(self, stage)
            arrays |= {f"{stage}.{f.name}": np.asarray(getattr(state, f.name)) for f in fields(state)}
        return arrays

    def to_text(self) -> str:
        return packed(self.to_arrays())

    @classmethod
    def from_text(cls, text: str) -> "PipelineState":
        return cls.from_arrays(unpacked(text))

    def in_memory(self) -> "PipelineState":
        """With no array mapped from a file."""
        return self.from_arrays({name: array.copy() for name, array in self.to_arrays().items()})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "PipelineState":
        def state(kind: Any, stage: str) -> Any:
            found = (arrays[f"{stage}.{f.name}"] for f in fields(kind))
            return kind(*(array if array.ndim else array.item() for array in found))

        return cls(
            json.loads(arrays["entities"].tobytes()),
            state(OpenWindow, "window"),
            state(History if "changes.pairs" in arrays else SeriesState, "changes"),
            state(ChainState, "chain"),
        )


@dataclass(frozen=True, eq=False)
class TimeModel:
    pace: tuple[int, int]  # the step and the reach of `Series`
    weights: Weights
    past: PipelineState
    chain: Chain | None = None  # None under the paper's method, and while there is no network
    # Of episodes:
    gap: int = 0
    least: int = 1
    loose_ends: pl.DataFrame = field(default_factory=MEMBERS.to_frame)  # of those that may go on
    # By entity, the `always` line that has matched in a log's open window:
    open_always: Mapping[str, int] = field(default_factory=dict)

    @property
    def grouping(self) -> Grouping:
        gap = self.gap or EPISODE_GAP * self.pace[0]
        if isinstance(self.past.changes, History):
            return Grouping(self.pace[0], gap, self.least, max(gap, HOUR), self.counts_steps)
        lasting = min(LASTING_STEPS * self.pace[0], DAY)
        return Grouping(self.pace[0], gap, self.least, NEAR_GAPS * gap, self.counts_steps, lasting)

    @cached_property
    def counts_steps(self) -> bool:
        state = self.past.changes
        return are_step_numbers(
            np.array([self.past.window.start]) if isinstance(state, History) else state.last_time
        )

    def silent(self, rulebook: Rulebook) -> dict[str, str]:
        """Entities that have stopped reporting, each with the time of its last row. In a log, none has."""
        state = self.past.changes
        if isinstance(state, History):
            return {}
        last, gaps, step = state.last_time, state.longest_gap, self.pace[0]
        now = surely_reached(last, gaps, step)
        stopped = silent(rulebook.excused(pl.Series(self.past.entities), last, now), gaps, step, now)
        return {
            self.past.entities[i]: moment_in_words(int(state.last_time[i]), self.counts_steps)
            for i in stopped
        }
