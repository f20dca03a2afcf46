"""Suppress rules: many lines, some of which a person dismissed, and none in an event or novel row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints, Mask
from raresift.export.rule import Lines, NoiseRule, OneOf
from raresift.export.sigma import can_name
from raresift.export.sql_text import can_hold
from raresift.io.schema.sources import own_name, source_marked, sources_of
from raresift.io.values.severity import HIGH
from raresift.io.values.texts import as_text
from raresift.logs.counting import heard_keys
from raresift.logs.field_topics import NOISE, Topic, is_roundabout, topic_of
from raresift.logs.terms import fields_of
from raresift.logs.windows import WindowRows, kinds_of
from raresift.project.constants import LONGEST_RULE_VALUE
from raresift.project.fitting.fit import Fit
from raresift.project.rules.kind_marks import kinds_in
from raresift.project.rules.narrowest import WHOLE, Choice, narrowest
from raresift.rows.stored import Rows
from raresift.scoring.heard_lines import HeardLines
from raresift.store.parts import Part

MOST_RULES = 12
LEAST_LINES, LEAST_SHARE = 20, 0.005  # of the lines outside events, whose floods may dwarf all else
VALUES_TRIED = 50  # of one kind and field, from each part

_KEY = ["field", "kind", "key"]


def noise_rules(fit: Fit, is_kept: Mask) -> list[tuple[NoiseRule, Ints, int]]:
    """Each rule, with the positions of its rows and its number of lines. A kind has at most one.

    `is_kept` marks the rows that must lose no line.
    """
    rows, lines = fit.prepared.rows, fit.prepared.lines
    assert isinstance(rows, WindowRows) and lines
    schema, columns = lines.schema, kinds_of(rows.schema)
    dismissed, by_kind = fit.read_rows[fit.read_classes == 0], _lines_by_kind(rows, lines, ~is_kept)
    least = max(LEAST_LINES, LEAST_SHARE * by_kind.sum())
    loud = [n for n, kind in enumerate(columns) if by_kind[n] >= least and can_hold(kind.name)]
    if not len(dismissed) or not loud:
        return []
    log = _Log(rows, lines, loud)
    starts = fit.prepared.batches.batch_at(dismissed).frame.get_column(rows.schema.time or "").cast(pl.Int64)
    window = schema.log.window if schema.log else 0
    near = [p for p in lines.parts if starts.is_between((p.first or 0) - window, p.last or 0).any()]
    tried = pl.concat(fit.run(partial(log.values_in, dismissed), near, "")).unique()
    tallies = pl.concat(fit.run(partial(log.tally, tried, is_kept), lines.parts, "Looking for noise"))
    tallies = tallies.group_by(*_KEY, "entity").agg(pl.sum("lines", "kept"), pl.min("value", "name"))
    choices = []
    for (kind,), own in tallies.sort("kind").group_by("kind", maintain_order=True):
        source = source_marked(schema, columns[kind].source)
        # An entity that is made of several fields is in no line. Those fields are tried like any other.
        is_built = any(built.name == source.schema.entity for built in source.schema.built)
        if choice := narrowest(own, least, columns[kind].weight >= HIGH, by_entity=not is_built):
            choices.append(choice)
    kinds = kinds_in(lines, rows.schema, {choice.kind for choice in choices})
    choices = sorted((c for c in choices if c.kind in kinds), key=lambda c: -c.lines)[:MOST_RULES]
    by_part = list(fit.run(partial(log.rows_of, choices), lines.parts, "")) if choices else []

    def rule(choice: Choice) -> NoiseRule:
        kind = kinds[choice.kind]
        source = source_marked(schema, kind.source)
        named = (schema.entity or "", choice.entities), (choice.field, choice.values)
        values = tuple(OneOf(own_name(source, schema, field), own) for field, own in named if own)
        return NoiseRule(Lines(kind, values, kind.source))

    return [
        (rule(choice), np.unique(np.concatenate(found)), choice.lines)
        for choice, found in zip(choices, zip(*by_part, strict=True), strict=True)
    ]


def _lines_by_kind(rows: WindowRows, heard: HeardLines, counted: Mask) -> Floats:
    lines = np.zeros(len(kinds_of(rows.schema)))
    for number, chosen in enumerate(np.split(counted, rows.starts[1:-1])):
        counts = heard.heard_counts(*rows.stored(number))[chosen]
        lines += np.bincount(counts.columns, counts.cells, len(lines))
    return lines


@dataclass(frozen=True, eq=False)
class _Log:
    """Work on one part of the lines. A `value` has its lower case as `key`, and a `name` as `entity`."""

    rows: WindowRows
    lines: Rows
    kinds: Sequence[int]

    def values_in(self, rows: Ints, part: Part) -> pl.DataFrame:
        """Those in these rows that a rule could name."""
        schema, found = self.lines.schema, []
        built = {each.name for source in sources_of(schema) for each in source.schema.built}
        fields = [name for name in fields_of(schema) if can_name(name) and can_hold(name)]
        for field, lines in self._by_field(part, [name for name in fields if name not in built], rows):
            counts = lines.drop_nulls("key").group_by("kind", "key").agg(pl.len(), pl.min("value"))
            top = counts.sort("len", "key", descending=True).group_by("kind").head(VALUES_TRIED)
            if field != WHOLE:
                top = top.filter(~pl.col("value").str.contains(f"{NOISE}|\0"))
                top = top.filter(
                    pl.Series([_is_telling(field, value) for value in top["value"]], dtype=pl.Boolean)
                )
            found.append(top.with_columns(field=pl.lit(field)).select(_KEY))
        return pl.concat(found)

    def tally(self, tried: pl.DataFrame, is_kept: Mask, part: Part) -> pl.DataFrame:
        matching = (
            lines.join(tried.filter(field=field), on=["kind", "key"])
            for field, lines in self._by_field(part, tried["field"].unique().to_list())
        )
        return pl.concat(
            lines.with_columns(kept=is_kept[lines["row"].to_numpy()])
            .group_by(*_KEY, "entity")
            .agg(pl.sum("kept"), pl.min("value", "name"), lines=pl.len())
            for lines in matching
        )

    def rows_of(self, choices: Sequence[Choice], part: Part) -> list[Ints]:
        by_field = dict(self._by_field(part, [choice.field for choice in choices]))
        none = by_field[WHOLE].clear()
        return [by_field.get(c.field, none).filter(c.holds)["row"].unique().to_numpy() for c in choices]

    def _by_field(
        self, part: Part, fields: Sequence[str], rows: Ints | None = None
    ) -> Iterator[tuple[str, pl.DataFrame]]:
        """The lines of the loud kinds, in all rows or in these."""
        keys = heard_keys(self.rows, self.lines, part).with_row_index("offset")
        keys = keys.filter(pl.col("kind").is_in(self.kinds))
        name = pl.col("entity").cast(pl.String)
        keys = keys.select(
            "offset", "kind", row=self.rows.positions_of(keys), name=name, entity=name.str.to_lowercase()
        )
        if rows is not None:
            keys = keys.filter(pl.col("row").is_in(rows.tolist()))
        yield WHOLE, keys.with_columns(value=pl.lit(""), key=pl.lit(""))
        for column in part.columns(self.rows.folder, fields):
            values = as_text(column.gather(keys["offset"])).str.strip_chars(" ")
            yield column.name, keys.with_columns(value=values, key=values.str.to_lowercase())


def _is_telling(field: str, value: str) -> bool:
    """Who, from or to where, which program or which file. Other values may be shared by chance."""
    topic = topic_of(field, value) if len(value) <= LONGEST_RULE_VALUE else None
    return topic is not None and topic < Topic.OTHER and not is_roundabout(field, value)
