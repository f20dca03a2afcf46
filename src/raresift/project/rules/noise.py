"""Suppress rules: many lines, some of which a person dismissed, and none in an event or novel row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints, Mask
from raresift.export.rule import Among, NoiseRule
from raresift.export.sigma import can_name
from raresift.export.sql_text import can_hold
from raresift.io.values.free_text import USER
from raresift.io.values.texts import as_text
from raresift.logs.counting import numbered_keys
from raresift.logs.field_topics import NOISE, Topic, is_roundabout, topic_of
from raresift.logs.terms import fields_of
from raresift.logs.windows import WindowRows, kinds_of
from raresift.project.constants import LONGEST_RULE_VALUE
from raresift.project.fit import Fit
from raresift.project.rules.marks import kinds_in
from raresift.rows.stored import Rows
from raresift.store.parts import Part

MOST_RULES = 12
LEAST_LINES, LEAST_SHARE = 20, 0.005  # of the lines outside events, whose floods may dwarf all else
VALUES_TRIED = 200  # of one kind and field, from each part
# A field must save this much more than the entity, which is easier to judge and to mute.
FIELD_MUST_SAVE = 1.25
WHOLE = ""  # as a field: all lines of the kind

_KEY = ["field", "kind", "key"]


def noise_rules(fit: Fit, is_kept: Mask) -> list[tuple[NoiseRule, Ints, int]]:
    """Each rule, with the positions of its rows and its number of lines. No line is under two rules.

    `is_kept` marks the rows that must lose no line.
    """
    rows, lines = fit.prepared.rows, fit.prepared.lines
    assert isinstance(rows, WindowRows) and lines
    dismissed, by_kind = fit.read_rows[fit.read_classes == 0], _lines_by_kind(rows, ~is_kept)
    least = max(LEAST_LINES, LEAST_SHARE * by_kind.sum())
    loud = [n for n, kind in enumerate(kinds_of(rows.schema)) if by_kind[n] >= least and can_hold(kind.name)]
    if not len(dismissed) or not loud:
        return []
    log = _Log(rows, lines, loud)
    starts = fit.prepared.batches.batch_at(dismissed).frame.get_column(rows.schema.time or "").cast(pl.Int64)
    window = lines.schema.log.window if lines.schema.log else 0
    near = [p for p in lines.parts if starts.is_between((p.first or 0) - window, p.last or 0).any()]
    tried = pl.concat(fit.run(partial(log.values_in, dismissed), near, "")).unique()
    tallies = pl.concat(fit.run(partial(log.tally, tried, is_kept), lines.parts, "Looking for noise"))
    if not (chosen := _chosen(tallies, least, lines.schema.entity)).height:
        return []
    found = pl.concat(fit.run(partial(log.rows_of, chosen.select(_KEY)), lines.parts, ""))
    kinds = kinds_in(lines, rows.schema, set(chosen["kind"]))
    return [
        (
            NoiseRule(kinds[kind], Among(field, (value,)) if field != WHOLE else None),
            np.unique(found.filter(field=field, kind=kind, key=key)["row"].to_numpy()),
            saved,
        )
        for field, kind, key, value, saved in chosen.select(*_KEY, "value", "lines").rows()
        if kind in kinds
    ]


def _lines_by_kind(rows: WindowRows, counted: Mask) -> Floats:
    lines = np.zeros(len(kinds_of(rows.schema)))
    for number, chosen in enumerate(np.split(counted, rows.starts[1:-1])):
        counts = rows.stored(number)[1][chosen]
        lines += np.bincount(counts.columns, counts.cells, len(lines))
    return lines


def _chosen(tallies: pl.DataFrame, least: float, entity: str | None) -> pl.DataFrame:
    """Of each kind, the values of the one field that saves the most."""
    field = pl.col("field")
    whole = tallies.group_by(_KEY).agg(pl.sum("lines", "kept"), pl.min("value"), pl.max("other"))
    # Sigma ignores case, so it would count other lines for a value that is spelled in two ways.
    safe = whole.filter(pl.col("lines") >= least, pl.col("kept") == 0, pl.col("value") == pl.col("other"))
    is_field = (field != WHOLE) & (field != (entity or WHOLE))
    merit = pl.sum("lines").over("kind", "field") / pl.when(is_field).then(FIELD_MUST_SAVE).otherwise(1)
    ranked = safe.sort(-merit, field != WHOLE, field.str.len_chars(), field)
    best = ranked.filter(field == field.first().over("kind"))
    return best.sort(-pl.col("lines").cast(pl.Int64), *_KEY).head(MOST_RULES)


@dataclass(frozen=True, eq=False)
class _Log:
    """Work on one part of the lines. A value's `key` is its lower case."""

    rows: WindowRows
    lines: Rows
    kinds: Sequence[int]

    def values_in(self, rows: Ints, part: Part) -> pl.DataFrame:
        """Those in these rows that a rule could name."""
        entity, found = self.lines.schema.entity, []
        fields = [name for name in fields_of(self.lines.schema) if can_name(name) and can_hold(name)]
        fields = [name for name in fields if name != USER]  # which the user's own log lacks
        for field, lines in self._by_field(part, [*fields, *filter(None, [entity])], rows):
            counts = lines.drop_nulls().group_by("kind", "key").agg(pl.len(), pl.min("value"))
            top = counts.sort("len", "key", descending=True).group_by("kind").head(VALUES_TRIED)
            if field not in (WHOLE, entity):
                top = top.filter(~pl.col("value").str.contains(NOISE))
                top = top.filter(
                    pl.Series([_is_telling(field, value) for value in top["value"]], dtype=pl.Boolean)
                )
            top = top.filter(~pl.col("value").str.contains("\0", literal=True))
            found.append(top.with_columns(field=pl.lit(field)).select(_KEY))
        return pl.concat(found)

    def tally(self, tried: pl.DataFrame, is_kept: Mask, part: Part) -> pl.DataFrame:
        return pl.concat(
            lines.with_columns(kept=is_kept[lines["row"].to_numpy()])
            .group_by(_KEY)
            .agg(pl.sum("kept"), pl.min("value"), other=pl.max("value"), lines=pl.len())
            for lines in self._matching(tried, part)
        )

    def rows_of(self, chosen: pl.DataFrame, part: Part) -> pl.DataFrame:
        return pl.concat(lines.select(*_KEY, "row").unique() for lines in self._matching(chosen, part))

    def _matching(self, wanted: pl.DataFrame, part: Part) -> Iterator[pl.DataFrame]:
        for field, lines in self._by_field(part, wanted["field"].unique().to_list()):
            yield lines.join(wanted.filter(field=field), on=["kind", "key"])

    def _by_field(
        self, part: Part, fields: Sequence[str], rows: Ints | None = None
    ) -> Iterator[tuple[str, pl.DataFrame]]:
        """The `kind`, `row`, `value` and `key` of the lines of the loud kinds, in all rows or in these."""
        keys = numbered_keys(self.rows, self.lines.schema, part).with_row_index("offset")
        keys = keys.filter(pl.col("kind").is_in(self.kinds))
        keys = keys.select("offset", "kind", row=self.rows.positions_of(keys))
        if rows is not None:
            keys = keys.filter(pl.col("row").is_in(rows.tolist()))
        yield WHOLE, keys.with_columns(value=pl.lit(""), key=pl.lit(""))
        for column in part.columns(self.rows.folder, fields):
            values = as_text(column.gather(keys["offset"]))
            yield column.name, keys.with_columns(value=values, key=values.str.to_lowercase())


def _is_telling(field: str, value: str) -> bool:
    """Who, from or to where, which program or which file. Other values may be shared by chance."""
    topic = topic_of(field, value) if len(value) <= LONGEST_RULE_VALUE else None
    return topic is not None and topic < Topic.OTHER and not is_roundabout(field, value)
