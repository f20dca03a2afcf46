"""What a stage worked out of the rows of one period, and the state in which it was left."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from raresift.core.arrays import Ints, starts_of
from raresift.core.sparse import Sparse
from raresift.scoring.state import PipelineState
from raresift.store.array_cache import ArrayCache, Arrays

Features = dict[str, Any]  # arrays and sparse tables, each with an entry for each row
_OF_SPARSE = ("starts", "columns", "cells", "rest")


@dataclass(frozen=True, eq=False)
class RowKeys:
    """Of a segment's rows, in the order of their features."""

    time: Ints
    entity: Ints  # among the `names`. A row that the state had already passed counts on from their end
    names: Sequence[str]
    numbers: Ints  # of a table's rows. A log has none, since its rows lie in this very order
    pace: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Segment:
    """From `start` until just before `end`. Its features lie in slabs of bounded size."""

    start: int
    end: int
    arrays: ArrayCache

    def __reduce__(self) -> tuple[object, ...]:
        return Segment, (self.start, self.end, self.arrays)

    def put_slab(self, number: int, features: Mapping[str, Any]) -> None:
        flat: Arrays = {}
        for name, own in features.items():
            is_sparse = isinstance(own, Sparse)
            flat |= (
                {f"{name}.{part}": getattr(own, part) for part in _OF_SPARSE} if is_sparse else {name: own}
            )
        self.arrays.put_together(f"slab-{number}", flat)

    def slab(self, number: int) -> Features:
        flat = self.arrays.get_together(f"slab-{number}")
        # Rows that are picked from a table share its `rest`, which must not keep the whole file in memory.
        flat |= {key: flat[key].copy() for key in flat if key.endswith(".rest")}
        return {
            name: flat[name] if name in flat else Sparse(*(flat[f"{name}.{part}"] for part in _OF_SPARSE))
            for name in dict.fromkeys(key.partition(".")[0] for key in flat)
        }

    def finish(self, keys: RowKeys, slabs: Sequence[int], state: PipelineState | None) -> "Segment":
        """`slabs` are their lengths. The keys come last, so a segment that has them is whole."""
        if state:
            self.arrays.put_together("state", state.to_arrays())
        names = np.frombuffer(json.dumps(list(keys.names)).encode(), np.uint8)
        arrays = vars(keys) | {"names": names, "pace": np.array(keys.pace), "slabs": starts_of(slabs)}
        self.arrays.put_together("keys", arrays)
        return self

    @cached_property
    def keys(self) -> RowKeys:
        own = self.arrays.get_together("keys")
        step, reach = own["pace"].tolist()
        return RowKeys(
            own["time"], own["entity"], json.loads(own["names"].tobytes()), own["numbers"], (step, reach)
        )

    @cached_property
    def slab_starts(self) -> Ints:
        return self.arrays.get_together("keys")["slabs"].copy()

    @cached_property
    def state(self) -> PipelineState:
        return PipelineState.from_arrays(self.arrays.get_together("state"))

    def check(self) -> None:
        """Raise one of the cache's errors unless its features are all there."""
        for number in range(len(self.slab_starts) - 1):
            self.slab(number)
