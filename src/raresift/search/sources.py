"""A column as a person meets it, wherever its cells come from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints, Mask
from raresift.errors import InputError
from raresift.io.values.texts import as_text
from raresift.messages import quoted
from raresift.search.column import Column
from raresift.search.terms import Term, terms_in

MOST_SUGGESTED = 50


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    length: int  # in rows
    columns: Callable[[], Iterable[Column]]  # one; for a field of an alert log's lines, one for each part
    group: str = ""
    is_number: bool = False  # known to be, so that no word need read it
    is_alarm: bool = False  # its name finds the rows in which it is not 0
    is_searched: bool = True
    is_sortable: bool = True
    is_class: bool = False  # a part of its words may mean the opposite, as in "uninteresting"

    def where(self, test: Callable[[Column], Mask]) -> Mask:
        """The rows that have a value which passes."""
        rows = np.zeros(self.length, bool)
        for column in self.columns():
            column.mark(test(column), rows)
        return rows

    def finds(self, term: Term) -> Mask | None:
        """None if it cannot hold the term."""
        if self.is_alarm and pl.Series([self.name]).str.contains(term.pattern)[0] and term.number is None:
            return self.where(Column.fires)
        if not self.is_searched or (self.is_number and term.number is None):
            return None
        sought = replace(term, is_inner=False) if self.is_class else term
        return self.where(lambda column: column.finds(sought))

    def keys(self) -> Floats:
        """By row. One with several values goes by their count if they have one, and else by the least."""
        if not self.is_sortable:
            raise InputError(
                f"{quoted(self.name)} differs between a row's lines, so rows cannot be sorted by it."
            )
        (column,) = self.columns()
        if column.rows is not None and column.counts is not None:
            return np.bincount(column.rows, column.counts, self.length).astype(float)
        by_cell = column.keys if column.codes is None else column.keys.take(column.codes)
        if column.rows is None:
            return by_cell
        np.fmin.at(keys := np.full(self.length, np.nan), column.rows, by_cell)
        return keys

    def at(self, positions: Ints) -> pl.Series:
        """Several values of one row become one text."""
        places, found = None, [pl.DataFrame(schema={"place": pl.Int32, "text": pl.String})]
        for column in self.columns():
            if column.rows is None:
                return column.cells(positions)
            if places is None:
                places = np.full(self.length, -1, np.int32)
                places[positions] = np.arange(len(positions))
            cells = np.flatnonzero((places >= 0).take(column.rows))
            if column.counts is not None and column.codes is not None:
                cells = cells[np.argsort(column.codes[cells], kind="stable")]
            texts = as_text(column.cells(cells))
            if column.counts is not None:
                texts = texts + " (" + pl.Series(column.counts[cells]).cast(pl.String) + ")"
            found.append(pl.DataFrame({"place": places[column.rows[cells]], "text": texts}))
        listed = pl.concat(found).filter(pl.col("text") != "").unique(maintain_order=True)
        joined = listed.group_by("place").agg(pl.col("text").str.join("; "))
        return pl.repeat(None, len(positions), dtype=pl.String, eager=True).scatter(*joined)

    def commonest(self) -> list[str]:
        """Some of its texts, to choose from. Those of an alert log's lines are from the first part."""
        for column in self.columns():
            if column.codes is not None:
                rows = np.bincount(column.codes, minlength=len(column.values))
                order = np.argsort(-rows, kind="stable")[:MOST_SUGGESTED]
                return [text for text in column.values.gather(order) if text and len(text) <= 200]
        return []


def held(name: str, cells: pl.Series, group: str = "", **traits: bool) -> Source:
    column = Column.of(cells)
    return Source(name, len(cells), lambda: [column], group, **traits)


@dataclass(frozen=True, eq=False)
class Gathered(Source):
    """Another list's source, for a list whose items each have some of that one's rows."""

    inner: Source | None = None
    pairs: tuple[Ints, Ints] | None = None  # each item, and a row that it has

    @classmethod
    def of(cls, sources: Iterable[Source], length: int, items: Ints, rows: Ints) -> list[Source]:
        return [cls(each.name, length, list, inner=each, pairs=(items, rows)) for each in sources]

    def finds(self, term: Term) -> Mask | None:
        assert self.inner and self.pairs
        if (found := self.inner.finds(term)) is None:
            return None
        (items, rows), holds = self.pairs, np.zeros(self.length, bool)
        holds[items[found[rows]]] = True
        return holds


def search(typed: str, sources: Iterable[Source], among: Mask) -> tuple[Mask, dict[Source, Mask]]:
    """Those `among` the rows that hold every term, and for each source the rows in which it holds one.

    Terms begin where words do. Only if that finds nothing may they begin in the middle of one.
    """
    sources, terms = list(sources), terms_in(typed)
    rows, hits = _holding(terms, sources, among)
    if rows.any() or not any(term.text[0].isalpha() for term in terms):
        return rows, hits
    return _holding([replace(term, is_inner=True) for term in terms], sources, among)


def search_table(typed: str, table: pl.DataFrame) -> Mask:
    """
    >>> names = pl.DataFrame({"name": ["CLIENT1", "CLIENT19", "powershell"]})
    >>> [names.filter(search_table(typed, names))["name"].to_list() for typed in ("client1", "cli", "shell")]
    [['CLIENT1'], ['CLIENT1', 'CLIENT19'], ['powershell']]
    """
    sources = (held(cells.name, cells) for cells in table if typed.strip())
    return search(typed, sources, np.ones(table.height, bool))[0]


def _holding(terms: list[Term], sources: list[Source], among: Mask) -> tuple[Mask, dict[Source, Mask]]:
    rows, hits = among.copy(), dict[Source, Mask]()
    for term in terms:
        if not rows.any():
            break
        anywhere = np.zeros(len(rows), bool)
        for source in sources:
            if (found := source.finds(term)) is not None and found.any():
                anywhere |= found
                hits[source] = hits[source] | found if source in hits else found
        rows &= anywhere
    return rows, hits


def first_by(keys: Floats, count: int, descending: bool) -> Ints:
    """The places of the first keys in order, without sorting the rest. Ties keep their order; NaN is last."""
    keys = np.nan_to_num(-keys if descending else keys, nan=np.inf)
    if count >= len(keys):
        return np.argsort(keys, kind="stable")
    last = np.partition(keys, count)[count]
    before = np.flatnonzero(keys < last)
    return np.append(before[np.argsort(keys[before], kind="stable")], np.flatnonzero(keys == last))[:count]
