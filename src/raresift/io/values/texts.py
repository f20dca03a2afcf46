"""Columns that end up as text: ids, entities, categories and levels."""

import json
import re
from collections.abc import Iterable

import polars as pl

from raresift.errors import InputError
from raresift.io.columns import fold
from raresift.io.table import Cells
from raresift.messages import quoted

_MAY_CHANGE = r"^$|^ | $|[^ -~]|\.0+$|^(?i:true|false)$"
_ODD_SPACES = {"\u00a0": " ", "\u202f": " ", "\u2007": " ", "\u200b": "", "\ufeff": "", "\0": ""}


def as_text(values: pl.Series) -> pl.Series:
    """Write any type as text, the way a file would hold it.

    >>> as_text(pl.Series([1.0, 2.5, float("nan")])).to_list()
    ['1', '2.5', None]
    """
    values, dtype = values.alias(""), values.dtype
    if dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
    if isinstance(dtype, pl.Datetime):
        if dtype.time_zone is None:
            return values.dt.to_string("%Y-%m-%dT%H:%M:%S%.f")
        return values.dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    if dtype == pl.Duration:
        return values.dt.to_string("iso")
    if dtype == pl.Binary:
        return values.bin.encode("hex")
    if dtype.is_nested() or dtype == pl.Object:
        written = [
            None if item is None else json.dumps(item, default=str, ensure_ascii=False)
            for item in values.to_list()
        ]
        return pl.Series(written, dtype=pl.String)
    return values.cast(pl.String)


def shape_of(text: str) -> str:
    """
    >>> shape_of("17-Mar-26 09:00")
    '9-a-9 9:9'
    """
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", text))


def to_ids(
    cells: Cells, *, unique: bool, fix: str = "Fill it in, or choose another --id.", repeats: int = 0
) -> pl.Series:
    """`repeats` is the count for the whole source, if `cells` are only some of its rows."""
    if cells.values.dtype.is_float():
        exact = 2**53 if cells.values.dtype == pl.Float64 else 2**24
        cells.refuse(
            cells.values.fill_nan(None).abs() > exact,
            "is a floating-point number too long to keep its digits. Load the ids as text.",
        )
    ids = as_text(cells.values)
    cells.refuse((ids.str.strip_chars() == "").fill_null(True), f"cannot be an id. {fix}")
    if unique and ids.n_unique() < len(ids):
        again = (~ids.is_first_distinct()).arg_true()
        first = (ids == ids[again[0]]).arg_true()[0]
        count, about = repeats or len(again), "At least " if cells.table.whole else ""
        others = f" {about}{count:,} rows repeat an id." if count > 1 else ""
        raise InputError(
            f"{cells.table.where(again[0])}, column {quoted(cells.name)}: the id {quoted(ids[first])} is "
            f"repeated from {cells.table.where(first)}.{others} "
            "Give each row its own id, or choose another --id."
        )
    return ids


def to_names(values: pl.Series) -> pl.Series:
    """Text without outer spaces; empty is missing."""
    text = as_text(values)
    distinct = text.drop_nulls().unique()
    if (distinct := distinct.filter(distinct.str.contains(_MAY_CHANGE))).is_empty():
        return text
    return _respelled(text, distinct, distinct.str.replace_many(_ODD_SPACES).str.strip_chars())


def to_categories(values: pl.Series) -> pl.Series:
    """Like `to_names`, and a value is spelled the same whichever format or type it came in.

    >>> to_categories(pl.Series(["1.0", " 1", "1.10", "TRUE", "NA", ""])).to_list()
    ['1', '1', '1.10', 'true', 'NA', None]
    """
    text = as_text(values)
    distinct = text.drop_nulls().unique()
    if (distinct := distinct.filter(distinct.str.contains(_MAY_CHANGE))).is_empty():
        return text
    spelled = distinct.str.replace_many(_ODD_SPACES).str.strip_chars().str.replace(r"^(-?\d+)\.0+$", "${1}")
    spelled = spelled.str.replace("(?i)^true$", "true").str.replace("(?i)^false$", "false")
    return _respelled(text, distinct, spelled.str.normalize("NFC"))


def categories_of(cells: Cells) -> pl.Series:
    return cells.once("categories", lambda: to_categories(cells.values))


def to_levels(cells: Cells, levels: tuple[str, ...]) -> pl.Series:
    text = to_categories(cells.values)
    keys = to_categories(pl.Series(levels, dtype=pl.String))
    declared = {fold(key): level for key, level in zip(keys, levels, strict=True)}
    distinct = text.drop_nulls().unique()
    spelled = pl.Series([declared.get(fold(value)) for value in distinct], dtype=pl.String)
    if spelled.has_nulls():
        cells.refuse(
            text.is_in(distinct.filter(spelled.is_null()).to_list()),
            f"is not one of its levels ({', '.join(levels)}). "
            f"Mend the cell, or list every level in order with --levels {cells.name}=...",
        )
    return _respelled(text, distinct, spelled)


def _respelled(text: pl.Series, distinct: pl.Series, spelled: pl.Series) -> pl.Series:
    spelled = spelled.replace("", None)
    changed = distinct.ne_missing(spelled)
    return text.replace(distinct.filter(changed), spelled.filter(changed)) if changed.any() else text


def stacked(frames: Iterable[pl.DataFrame | pl.LazyFrame]) -> pl.LazyFrame:
    """A column that came with different types becomes text, as it does when files are read together."""
    parts = [frame.lazy() for frame in frames]
    types = [part.collect_schema().dtypes() for part in parts]
    mixed = [at for at, found in enumerate(zip(*types, strict=True)) if len(set(found)) > 1]
    texts = [pl.nth(at).map_batches(as_text, pl.String, is_elementwise=True) for at in mixed]
    return pl.concat(part.with_columns(texts) for part in parts)


def visible(text: str) -> str:
    """Python holds a bad byte, or half of a surrogate pair, as a character that is no text."""
    try:
        return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeError:
        return text.encode(errors="backslashreplace").decode()
