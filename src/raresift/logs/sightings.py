"""Which terms the lines of each window hold. Any part of the lines can be read anywhere."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresift.core.arrays import Ints
from raresift.io.columns import Schema
from raresift.io.values.texts import as_text
from raresift.logs.counting import heard_keys
from raresift.logs.keys import KeyIndex, mixed
from raresift.logs.lines import lines_behind, texts_of
from raresift.logs.terms import Form, entity_keys, field_keys, fields_of, terms_in
from raresift.logs.windows import WindowRows
from raresift.rows.stored import Rows
from raresift.store.parts import Part

SIGHTING = np.dtype(
    [("start", "<i8"), ("entity", "<u8"), ("kind", "<u2"), ("field", "<u4"), ("form", "u1"), ("key", "<u8")]
)
TEXTS = pl.Schema(
    {"row": pl.Int64, "key": pl.UInt64, "field": pl.String, "text": pl.String, "written": pl.String}
)
_VALUES = pl.Schema({"owner": pl.Int64, "field": pl.UInt32, "text": pl.String})


@dataclass(frozen=True, eq=False)
class FieldReader:
    rows: WindowRows
    lines: Rows
    fields: Collection[str]

    def sightings(self, part: Part, start: int, end: int) -> NDArray[Any]:
        """Of the windows from `start` until just before `end`, in order of time."""
        keys = heard_keys(self.rows, self.lines, part)
        inside = keys["start"].is_between(start, end, closed="left") & keys["kind"].is_not_null()
        keys, columns = keys.filter(inside), part.columns(self.lines.folder, self.fields)
        when, entity, kind = keys["start"].to_numpy(), entity_keys(keys["entity"]), keys["kind"].to_numpy()
        cell = pl.Series(KeyIndex(when[:0]).add(mixed(when, entity, kind)))
        texts = {column.name: as_text(column.filter(inside)) for column in columns if column.count()}
        terms = terms_in(_long(cell, texts))
        line = cell.arg_unique().to_numpy()[terms["owner"].to_numpy()]
        of_lines = np.zeros(len(when), SIGHTING)
        of_lines["start"], of_lines["entity"], of_lines["kind"] = when, entity, kind
        turn = np.unique(when, return_inverse=True)[1]  # small numbers are sorted in linear time
        order = np.argsort(turn.astype(np.min_scalar_type(turn.max(initial=0)))[line], kind="stable")
        found: NDArray[Any] = of_lines.take(line[order])
        for name in ("field", "form", "key"):
            found[name] = terms[name].to_numpy()[order]
        return found


def terms_by_line(
    lines: Rows, schema: Schema, rows: pl.DataFrame, fields: Collection[str] | None = None
) -> pl.DataFrame:
    """The terms in the lines of a few `rows`, which have the time and entity columns of `schema`.

    It has the columns of TEXTS, `form`, `kind`, and `turn`: the line's place among its row's of that kind.
    A whole value is given as it was written.
    """
    names = [name for name in fields_of(lines.schema) if fields is None or name in fields]
    by_key, found = dict(zip(field_keys(names).tolist(), names, strict=True)), []
    pieces = [own.with_columns(part=number) for number, own in lines_behind(lines, schema, rows)]
    if not pieces or not names:
        return TEXTS.to_frame().with_columns(form=0, kind=pl.lit(""), turn=0)
    behind = pl.concat(pieces).with_columns(turn=pl.int_range(pl.len()).over("row", "kind"))
    for own in behind.partition_by("part"):
        texts = texts_of(lines, own["part"][0], own["offset"].to_numpy(), names)
        values = _long(pl.int_range(own.height, eager=True), texts)
        cell = own.select(pl.struct("row", "kind").rank("dense")).to_series().gather(values["owner"])
        values = values.filter(pl.struct(cell, "field", "text").is_first_distinct())
        terms = terms_in(values).join(values.rename({"text": "written"}), ["owner", "field"])
        text = pl.when(form=Form.VALUE).then("written").otherwise("text")
        field = pl.col("field").replace_strict(by_key, return_dtype=pl.String)
        found.append(
            own[terms["owner"]]
            .select("row", "kind", "turn")
            .hstack(terms.select("key", "form", field, "written", text=text))
        )
    return pl.concat(found).sort("row", "turn", "kind", "field", "key")


def texts_at(lines: Rows, schema: Schema, rows: pl.DataFrame, row: Ints, terms: NDArray[Any]) -> pl.DataFrame:
    """The `field` and `text` of some `terms` of each `row`, and the whole value as it was `written`.

    They are null for a kind or an entity.
    """
    asked = pl.DataFrame({"row": row, "key": terms["key"].copy()}, {"row": pl.Int64, "key": pl.UInt64})
    names = fields_of(lines.schema)
    wanted = dict(zip(field_keys(names).tolist(), names, strict=True))
    asked = asked.with_columns(
        field=pl.Series([wanted.get(key) for key in terms["field"].tolist()], dtype=pl.String)
    )
    read = asked.drop_nulls("field")["row"].unique().sort()
    found = terms_by_line(lines, schema, rows[read], set(asked["field"]))
    found = found.with_columns(row=read.gather(found["row"])).unique(["row", "key", "field"], keep="first")
    return asked.join(found.select(*TEXTS), ["row", "key", "field"], "left", maintain_order="left").select(
        "field", "text", "written"
    )


def _long(owners: pl.Series, texts: Mapping[str, pl.Series]) -> pl.DataFrame:
    """A line for each distinct text of each owner and field."""
    pieces = [
        pl.LazyFrame({"owner": owners, "text": values})
        .drop_nulls()
        .unique()
        .with_columns(field=pl.lit(key, pl.UInt32))
        for key, values in zip(field_keys(texts).tolist(), texts.values(), strict=True)
    ]
    return pl.concat(
        [_VALUES.to_frame().lazy(), *(each.select(*_VALUES).cast(_VALUES) for each in pieces)]
    ).collect()
