"""Derived arrays by name: in memory for a small table, and as NumPy files for a large one."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raresift.core.arrays import Ints
from raresift.disk import staged

Arrays = dict[str, NDArray[Any]]

UNREADABLE = (OSError, ValueError, KeyError, EOFError)  # what `get` raises for an absent or damaged array


@dataclass(frozen=True, eq=False)
class ArrayCache:
    folder: Path | None = None
    held: Arrays = field(default_factory=dict)

    def put(self, name: str, array: NDArray[Any]) -> None:
        if self.folder is None:
            self.held[name] = array
            return
        with staged(self.folder / f"{name}.npy") as draft, draft.open("wb") as file:
            np.save(file, array, allow_pickle=False)

    def get(self, name: str) -> NDArray[Any]:
        """A file is mapped, so only what is used of it is read, and only while it is held."""
        if self.folder is None:
            return self.held[name]
        with suppress(OSError):
            os.utime(self.folder)  # the cache drops the folder that has been idle longest
        return np.asarray(np.load(self.folder / f"{name}.npy", mmap_mode="r"))

    def put_together(self, name: str, arrays: Mapping[str, NDArray[Any]]) -> None:
        """As the fields of one record, which take one file."""
        record = np.zeros((), np.dtype([(key, a.dtype, a.shape) for key, a in arrays.items()], align=True))
        for key, array in arrays.items():
            record[key] = array
        self.put(name, record)

    def get_together(self, name: str) -> Arrays:
        record = self.get(name)
        return {key: record[key] for key in record.dtype.names or ()}

    def gather(self, name: str, starts: Ints, rows: Ints) -> NDArray[Any]:
        """Rows of a table whose pieces, named `name-0` and so on, begin at `starts`."""
        homes = (np.searchsorted(starts, rows, side="right") - 1).clip(max=len(starts) - 2)
        first = self.get(f"{name}-0")
        found = np.empty((len(rows), *first.shape[1:]), first.dtype)
        for home in np.unique(homes):
            found[homes == home] = self.get(f"{name}-{home}")[rows[homes == home] - starts[home]]
        return found

    def drop(self, name: str) -> None:
        self.held.pop(name, None)
        if self.folder:
            (self.folder / f"{name}.npy").unlink(missing_ok=True)
