"""What is left of the rows that a project has dropped for their age, so that all it had learned stays."""

import io
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from raresift.core.arrays import Ints
from raresift.core.time.series import NEVER
from raresift.io.columns import Schema
from raresift.scoring.former_states import log_state, series_state
from raresift.scoring.segments import Segment
from raresift.scoring.state import PipelineState
from raresift.store.array_cache import ArrayCache, Arrays
from raresift.store.database import Database
from raresift.store.parts import Part, PartWriter

DOCUMENT = "dropped rows"


@dataclass(frozen=True, eq=False)
class Settled:
    """The spared rows before the `cut` keep the features that they had among their neighbours."""

    cut: int
    past: PipelineState  # at the cut
    spared: Segment | None  # None if they were spared under format 2


@dataclass(frozen=True, eq=False)
class RetentionSummary:
    folder: Path = field(repr=False)
    part: Part  # holds arrays, whose names begin with their group
    cut: int  # no row before this time is taken in again
    count: int  # of the dropped lines of a log, or rows of a table
    first_time: int  # of the project's very first row
    first_rows: int  # how many are left of those that a table began with
    columns: list[str]  # what `followed` gave when the features were worked out

    @classmethod
    def load(cls, database: Database) -> "RetentionSummary | None":
        with database.parsing():
            stored = database.get(DOCUMENT)
            return stored and cls(database.folder, **stored | {"part": Part(**stored["part"])})

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "folder"}

    @staticmethod
    def write(writer: PartWriter, **groups: Arrays) -> Part:
        named = {f"{group}/{name}": array for group, own in groups.items() for name, array in own.items()}
        np.savez(content := io.BytesIO(), allow_pickle=False, **named)
        return writer.write_one(pl.DataFrame({"arrays": [content.getvalue()]}))

    def group(self, name: str) -> Arrays:
        start = name + "/"
        return {key.removeprefix(start): a for key, a in self._arrays.items() if key.startswith(start)}

    @property
    def gaps(self) -> Ints | None:
        """For `Rows`."""
        return self.group("numbers").get("gaps")

    def holds_for(self, schema: Schema) -> bool:
        """Whether the cut is one of this schema's time column."""
        return self.columns[0] == schema.time

    def settled(self, columns: list[str], rows: Schema) -> Settled | None:
        """None once a table's roles have changed: its remaining rows then stand by themselves."""
        if columns != self.columns:
            return None
        if "window.sightings" in (past := self.group("past")):
            spared = Segment(int(NEVER), self.cut, ArrayCache(None, self.group("spared")))
            return Settled(self.cut, PipelineState.from_arrays(past), spared)
        return Settled(
            self.cut, log_state(past, rows) if "changes.pairs" in past else series_state(past), None
        )

    @property
    def last_dropped(self) -> int:
        """The time of the latest row that its past has taken in."""
        past = self.group("past")
        return int(
            past["changes.last_time"].max(initial=NEVER)
            if "changes.last_time" in past
            else past["window.start"]
        )

    @cached_property
    def _arrays(self) -> Arrays:
        with np.load(io.BytesIO(self.part.read(self.folder).item()), allow_pickle=False) as archive:
            return dict(archive)


def followed(schema: Schema, is_log: bool, follows_values: bool) -> list[str]:
    """What the shape of a past depends on. `schema` is that of a table, or of a log's lines."""
    own = [] if is_log or not follows_values else [f"{c.name}={c.role}" for c in schema.detectors]
    return [schema.time or "", schema.entity or "", *own]
