"""The alert lines behind some rows, to filter and page through. Only where they lie is held in memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from raresift.errors import InputError
from raresift.io.columns import Schema, fold
from raresift.io.schema.sources import marks_of, names_by_mark
from raresift.io.values.free_text import BREAK
from raresift.io.values.texts import as_text
from raresift.logs.lines import lines_behind, texts_of
from raresift.messages import quoted, some
from raresift.policy.matching import Matcher
from raresift.policy.table import Policy
from raresift.rows.stored import Rows
from raresift.search.column import Column
from raresift.search.sources import Source, held, search

KIND, SOURCE, POLICY = "kind", "source", "policy"


@dataclass(frozen=True, eq=False)
class LineSet:
    lines: Rows
    index: pl.DataFrame  # each line's `part`, `offset`, `kind` and `time`, in order of time
    by_key: dict[str, str]  # the kinds that lines name by a number
    matcher: Matcher | None = None  # if there is a policy

    @classmethod
    def behind(cls, lines: Rows, schema: Schema, rows: pl.DataFrame, policy: Policy) -> "LineSet":
        """`rows`, at least one, have the time and entity columns of `schema`, as a batch's frame does."""
        pieces = []
        for number, found in lines_behind(lines, schema, rows):
            times = lines.parts[number].column(lines.folder, lines.schema.time or "", verify=False)
            pieces.append(found.select("offset", "kind", part=number, time=times.gather(found["offset"])))
        by_key = {column.key: column.name for column in schema.columns if column.key} | schema.renamed
        matcher = Matcher(policy, schema, lines.schema) if policy else None
        return cls(lines, pl.concat(pieces).sort("time", maintain_order=True), by_key, matcher)

    def __len__(self) -> int:
        return self.index.height

    @property
    def kinds(self) -> dict[str, int]:
        """Lines by kind, the fewest first."""
        return dict(self.index.group_by("kind").len().sort("len", "kind").rows())

    def only(self, kind: str | None = None, find: str = "") -> "LineSet":
        """The lines of one kind, and those that the search `find` finds by their time, kind or fields."""
        index = self.index if kind is None else self.index.filter(kind=self._kind_named(kind))
        if not find.strip():
            return replace(self, index=index)

        def fields() -> Iterator[Column]:
            """A part at a time, as all lines may not fit in memory."""
            for (number,), own in index.with_row_index().group_by("part"):
                texts = texts_of(self.lines, number, own["offset"].to_numpy(), self.lines.schema.context)
                yield from (Column(cells, rows=own["index"].to_numpy()) for cells in texts.values())

        sources = [held(KIND, index[KIND]), held("time", index["time"]), Source("", index.height, fields)]
        return replace(self, index=index.filter(search(find, sources, np.ones(index.height, bool))[0]))

    def on_page(self, number: int, size: int) -> "LineSet":
        turns = self.index.select(pl.int_range(pl.len()).over("kind")).to_series().to_numpy()
        return replace(
            self, index=self.index[np.sort(np.argsort(turns, kind="stable")[number * size :][:size])]
        )

    def page(self, number: int, size: int | None, with_kind: bool = True) -> pl.DataFrame:
        """The kinds take turns, so that no flood hides another kind. A `size` of None gives all lines.

        A page is in order of time, and has only the columns that hold something on it. It begins with
        the time and what names the kind. `with_kind` adds `kind`, if that is not it, and `source`.
        If the policy decides a line of the page, the last column says how.
        """
        index, schema = (self if size is None else self.on_page(number, size)).index, self.lines.schema
        frame = self.lines.take(self.lines.starts[index["part"].to_numpy()] + index["offset"].to_numpy())
        assert schema.time and schema.log
        filled = [name for name in schema.context if _holds_something(frame.get_column(name))]
        time, named, *fields = (
            frame.get_column(name) for name in (schema.time, schema.log.detector, *filled)
        )
        names = names_by_mark(schema)
        source = marks_of(named, names).replace_strict(names, return_dtype=pl.String).alias(SOURCE)
        is_masked = named.str.contains(BREAK, literal=True).any() or (schema.message and not index.height)
        if is_masked or len(names) > 1 or named.name == KIND:
            named, ours = index[KIND], [source] * (with_kind or len(names) > 1)
        else:
            ours = [index[KIND], source] * with_kind
        if self.matcher and (deciding := self.matcher.decide(frame)).max(initial=-1) >= 0:
            policy = self.matcher.policy
            said = {
                line: f"{policy[line].action} (line {line + 1})" for line in set(deciding.tolist()) - {-1}
            }
            ours.append(pl.Series(POLICY, [said.get(line) for line in deciding.tolist()], pl.String))
        taken = {column.name for column in ours} | ({KIND} & {named.name})
        given = set(map(fold, frame.columns))

        def apart(column: pl.Series) -> pl.Series:
            """A field of the log may have the name of one of ours."""
            name = column.name
            while fold(name) in taken or (name != column.name and fold(name) in given):
                name = f"data.{name}"
            return column.alias(name)

        second = named if named.name == KIND else apart(named)
        return pl.DataFrame([apart(time), second, *map(apart, fields), *ours])

    def _kind_named(self, name: str) -> str:
        kinds, name = self.kinds, self.by_key.get(name, name)
        if found := [name] if name in kinds else [kind for kind in kinds if fold(kind) == fold(name)]:
            return found[0]
        raise InputError(
            f"No alert of the kind {quoted(name)} fired here. These did: {some(map(quoted, kinds), 12)}."
        )


def _holds_something(values: pl.Series) -> bool:
    return bool((as_text(values).str.strip_chars() != "").any())
