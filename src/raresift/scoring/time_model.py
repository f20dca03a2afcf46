"""What a model knows about time: the pace of its rows, their past, and how they are grouped."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from raresift.core.time.chain import Chain
from raresift.core.time.series import DAY, EPISODE_GAP, HOUR, silent, surely_reached
from raresift.logs.history import History
from raresift.rows.clock import are_step_numbers, moment_in_words
from raresift.rows.weights import Weights
from raresift.scoring.episodes import MEMBERS, Grouping
from raresift.scoring.rulebook import Rulebook
from raresift.scoring.state import PipelineState
from raresift.series.constants import LASTING_STEPS

NEAR_GAPS = 4  # episodes of a table are near when at most so many gaps apart; those of a log, an hour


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
        if self.past.history:
            return Grouping(self.pace[0], gap, self.least, max(gap, HOUR), self.counts_steps)
        lasting = min(LASTING_STEPS * self.pace[0], DAY)
        return Grouping(self.pace[0], gap, self.least, NEAR_GAPS * gap, self.counts_steps, lasting)

    @cached_property
    def counts_steps(self) -> bool:
        state = self.past.memory
        return are_step_numbers(
            np.array([self.past.window.start]) if isinstance(state, History) else state.last_time
        )

    def silent(self, rulebook: Rulebook) -> dict[str, str]:
        """Entities that have stopped reporting, each with the time of its last row. In a log, none has."""
        state = self.past.memory
        if isinstance(state, History):
            return {}
        last, gaps, step = state.last_time, state.longest_gap, self.pace[0]
        now = surely_reached(last, gaps, step)
        stopped = silent(rulebook.excused(pl.Series(self.past.entities), last, now), gaps, step, now)
        return {
            self.past.entities[i]: moment_in_words(int(state.last_time[i]), self.counts_steps)
            for i in stopped
        }
