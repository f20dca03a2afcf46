"""Finding the values that come twice in a column of many parts, in 8 bytes a row."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from raresift.io.columns import find_name
from raresift.io.formats.read import joined
from raresift.io.table import Table, TableSource
from raresift.io.values.texts import as_text, to_ids

_MOST_LOOKED_UP = 10_000


@dataclass(frozen=True)
class Repeats:
    rows: int = 0  # that repeat an earlier one
    values: tuple[str, ...] = ()  # some of theirs

    @classmethod
    def among(cls, columns: Callable[[], Iterable[pl.Series]], shares: int, share: int) -> "Repeats":
        """Look only at one share of the values, so that memory is bounded."""
        hashed = (as_text(column).drop_nulls().hash().to_numpy() for column in columns())
        hashes = np.concatenate([some[some % shares == share] for some in hashed])
        hashes.sort()
        if not len(found := hashes[1:][hashes[1:] == hashes[:-1]]):
            return cls()
        wanted = pl.Series(np.unique(found)[:_MOST_LOOKED_UP]).implode()
        texts = pl.concat(text.filter(text.hash().is_in(wanted)) for text in map(as_text, columns()))
        values = texts.filter(texts.is_duplicated()).unique()  # two values may share a hash
        return cls(len(found), tuple(values))

    def __add__(self, other: "Repeats") -> "Repeats":
        return Repeats(self.rows + other.rows, (self.values + other.values)[:_MOST_LOOKED_UP])

    def refuse(self, sources: Sequence[TableSource], name: str) -> None:
        """Raise for a repeated id, with its lines in the input."""
        found: list[Table] = []
        for source in sources if self.values else ():
            with source.again() as tables:
                for table in tables:
                    ids = as_text(table.cells(find_name(name, table.frame.columns)).values).alias(name)
                    found.append(replace(table, frame=ids.to_frame()).filter(ids.is_in(self.values)))
            to_ids(joined(found).cells(name), unique=True, repeats=self.rows)
