"""What a policy's cells name in a project: columns, kinds and scales of severity."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl

from raresift.io.columns import Schema, Severity, fold
from raresift.io.schema.sources import own_names, sources_of, stored_names
from raresift.io.values.severity import is_number, reaches
from raresift.logs.windows import kinds_of
from raresift.policy.addresses import PAIRS
from raresift.policy.patterns import Patterns, Texts
from raresift.rows.wildcards import is_wildcard, matches


class Field(NamedTuple):
    column: str
    mark: str | None = None  # if only the lines of one source know the column by the name that was asked for


@dataclass(frozen=True, eq=False)
class Subjects:
    rows: Schema
    lines: Schema | None = None  # of a log

    @property
    def stored(self) -> Schema:
        """That of the frames that are matched."""
        return self.lines or self.rows

    @cached_property
    def fields(self) -> dict[str, list[Field]]:
        """By their folded names. A source's own name for a column counts too."""
        found = defaultdict[str, list[Field]](list)
        names = [column.name for column in self.stored.columns if column.role not in ("time", "ignore")]
        for name in names:
            found[fold(name)].append(Field(name))
        for source in sources_of(self.lines) if self.lines else ():
            for name, own in own_names(source, self.stored).items():
                if name in names and fold(own) != fold(name):
                    found[fold(own)].append(Field(name, source.mark))
        return dict(found)

    def fields_named(self, text: str) -> list[Field]:
        """All of them, for an empty cell."""
        if not text:
            return [field for own in self.fields.values() for field in own if field.mark is None]
        if fold(text) in self.fields or not is_wildcard(text):
            return self.fields.get(fold(text), [])
        return [field for name, own in self.fields.items() if matches(text, name) for field in own]

    @cached_property
    def scales(self) -> list[tuple[Field, Severity]]:
        """A line's severity is in the first of its source's columns that is filled."""
        return [
            (Field(stored_names(source, self.stored, [scale.column])[0], source.mark), scale)
            for source in (sources_of(self.lines) if self.lines else ())
            for scale in source.log.severities
        ]

    def scales_named(self, text: str) -> list[tuple[Field, Severity]]:
        """Those of the columns of severity that a line's `field` names, or else all."""
        named = self.fields_named(text) if text else []
        own = [(f, scale) for f, scale in self.scales if f in named or Field(f.column) in named]
        return own or self.scales

    @staticmethod
    def reads_on(least: str, scales: list[tuple[Field, Severity]]) -> set[Severity]:
        """A number keeps to the first source that has it, so a later source cannot turn it round."""
        for first, scale in scales if is_number(least) else ():
            has_own_numbers = scale.scale != Severity("")
            if has_own_numbers and reaches(least, least, scale):
                return {own.scale for field, own in scales if field.mark == first.mark}
        return {scale.scale for _, scale in scales}

    def kinds_named(self, typed: pl.Series, patterns: Patterns) -> pl.DataFrame:
        """`PAIRS` of a kind's number and one of `typed`. Its rule's number and its former names count too.

        Kinds may differ only by case, or have a star in their names, so a whole name means only that kind.
        """
        names = pl.DataFrame(
            [
                (number, name)
                for number, kind in enumerate(kinds_of(self.rows) if self.lines else ())
                for name in {kind.name, kind.key, kind.own_name, *kind.former, kind.key.removeprefix("1:")}
                - {""}
            ],
            {"kind": pl.Int64, "name": pl.String},
            orient="row",
        )
        # Snort writes a rule as 1:2003:8, with its revision. People call it 2003.
        unrevised = typed.str.replace(r"^\[?(\d+:\d+):\d+\]?$", "${1}")
        typed = typed.zip_with(typed.is_in(names["name"].implode()), unrevised)
        whole = names.join(pl.DataFrame({"name": typed}).with_row_index("pattern"), on="name")
        whole = whole.select(text="kind", pattern="pattern").cast(PAIRS)
        texts = Texts(names["name"])
        alike = patterns.pairs(texts).join(whole, on="pattern", how="anti").join(texts.rows, on="text")
        return pl.concat(
            [whole, alike.select(text=names["kind"].gather(alike["row"]), pattern="pattern")]
        ).unique()
