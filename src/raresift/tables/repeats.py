"""Finding a value that two parts of a table share, in 8 bytes a row."""

from dataclasses import replace

import numpy as np
import polars as pl

from raresift.errors import InputError
from raresift.messages import plural, quoted
from raresift.tables.read import joined
from raresift.tables.table import Table
from raresift.tables.texts import as_text, to_ids

_MOST_LOOKED_UP = 10_000


class Repeats:
    def __init__(self) -> None:
        self._hashes = bytearray()

    def add(self, values: pl.Series) -> None:
        self._hashes += as_text(values).drop_nulls().hash().to_numpy().tobytes()

    def found(self) -> pl.Series:
        """The hashes that were added before, once for each repeat."""
        hashes = np.frombuffer(self._hashes, np.uint64)
        hashes.sort()
        return pl.Series(hashes[1:][hashes[1:] == hashes[:-1]])

    def refuse(self, part: Table, name: str) -> None:
        """Raise for a repeated id. It is looked up in the source, as two ids may share a hash."""
        if not len(found := self.found()):
            return
        if part.whole is None:
            raise InputError(
                f"{part.name}, column {quoted(name)}: {plural(len(found), 'id')} repeated. "
                "Give each row its own id, or choose another --id."
            )
        wanted = found.unique(maintain_order=True).head(_MOST_LOOKED_UP).implode()

        def suspects(table: Table) -> Table:
            ids = as_text(table.cells(name).values)
            return replace(table, frame=ids.alias(name).to_frame()).filter(ids.hash().is_in(wanted))

        with part.whole.again() as tables:
            to_ids(joined(map(suspects, tables)).cells(name), unique=True, repeats=len(found))
