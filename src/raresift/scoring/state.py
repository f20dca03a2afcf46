"""The state in which each stage was left, and its form as arrays and as text."""

import base64
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raresift.core.arrays import Ints
from raresift.core.time.chain import ChainState
from raresift.core.time.series import NEVER
from raresift.logs.history import History
from raresift.logs.sightings import SIGHTING
from raresift.series.state import SeriesState
from raresift.store.array_cache import Arrays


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
    # By their numbers. Those of a series keep them; a log has only those of its open window.
    entities: Sequence[str]
    window: OpenWindow
    memory: SeriesState | History  # stored as "changes", its name in format 2
    chain: ChainState

    @classmethod
    def blank(cls, memory: SeriesState | History) -> "PipelineState":
        return cls((), OpenWindow(), memory, ChainState.blank(0))

    @property
    def history(self) -> History | None:
        """Of a log."""
        return self.memory if isinstance(self.memory, History) else None

    def to_arrays(self) -> Arrays:
        arrays: Arrays = {"entities": np.frombuffer(json.dumps(list(self.entities)).encode(), np.uint8)}
        for stage, state in {"window": self.window, "changes": self.memory, "chain": self.chain}.items():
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
