"""Typed sources: Polars frames, pandas frames and Parquet."""

import base64
import binascii
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from raresift.errors import InputError
from raresift.io.columns import fold
from raresift.io.formats.files import partitions_of
from raresift.io.formats.layout import check_distinct, check_width, unused_name
from raresift.io.names import has_time_word
from raresift.io.table import Origin, Table, part_cells
from raresift.messages import notice, notices_withheld, quoted

_PERIODS = {
    **{"Y-DEC": "y", "A-DEC": "y", "Q-DEC": "q", "M": "mo", "W-SUN": "w", "D": "d"},
    **{"h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s", "ms": "ms"},
}


def read_parquet(path: Path, name: str, cells: int) -> Iterator[Table]:
    with _scanned(path, name) as scan:
        width = max(read_polars(scan.clear().collect(), name).frame.width, 1)
        rows = max(part_cells(cells, width) // width, 1)
        for start in range(0, max(scan.select(pl.len()).collect().item(), 1), rows):
            frame = scan.slice(start, rows).collect()
            origin = Origin(name, range(start + 1, start + 1 + frame.height))
            with notices_withheld():
                table = read_polars(frame, name)
            yield replace(table, origins=(origin,))


def parquet_shape(path: Path) -> tuple[int, list[str]]:
    """The number of rows and the columns. Only the file's footer is read."""
    with _scanned(path, path.name) as scan:
        with notices_withheld():
            names = with_partitions(read_polars(scan.clear().collect(), path.name).frame, path).columns
        return int(scan.select(pl.len()).collect().item()), names


def with_partitions(frame: pl.DataFrame, path: Path) -> pl.DataFrame:
    if not frame.width or not (partitions := partitions_of(path)):
        return frame
    own = set(map(fold, frame.columns))
    return frame.with_columns(
        pl.lit(v, pl.String).alias(k) for k, v in partitions.items() if fold(k) not in own
    )


@contextmanager
def _scanned(path: Path, name: str) -> Iterator[pl.LazyFrame]:
    try:
        with path.open("rb") as file:
            types = base64.b64decode(pl.read_parquet_metadata(file).get("ARROW:schema", ""))
        if re.search(rb"\0[-+]\d\d:?\d\d\0", types):  # Polars panics at a zone such as +05:30.
            os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
        yield pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, binascii.Error) as error:
        raise InputError(
            f"{name} cannot be read as Parquet ({str(error).partition(chr(10))[0]}). Export or copy it again."
        ) from None


def read_polars(frame: pl.DataFrame, name: str = "the data") -> Table:
    if any(dtype.is_nested() or isinstance(dtype, pl.BaseExtension | pl.Datetime) for dtype in frame.dtypes):
        columns, own = dict[str, pl.Series](), {fold(v.name) for v in frame if v.dtype != pl.Struct}
        for values in frame:
            for path, leaf in _leaves(values.name, values):
                if (free := path if path == values.name else unused_name(path, own)) != path:
                    notice(
                        f"{name} has two columns that read as {quoted(path)}. One is named {quoted(free)}."
                    )
                own.add(fold(free))
                columns[free] = leaf
        frame = pl.DataFrame(columns)
    check_width(frame.width, name)
    return Table.of(frame, name)


def read_pandas(frame: Any) -> Table:
    """Convert column by column, because Polars needs pyarrow for most pandas types."""
    columns = [(_label(label), frame.iloc[:, at]) for at, label in enumerate(frame.columns)]
    taken = {name for name, _ in columns}
    index = [
        (str(label), frame.index.get_level_values(at).to_series())
        for at, label in enumerate(frame.index.names)
        if label is not None and str(label) not in taken
    ]
    check_distinct([name for name, _ in index + columns], "the data")
    return read_polars(pl.DataFrame({name: _from_pandas(values) for name, values in index + columns}))


def index_as_id(source: Any, taken: Iterable[str | Iterable[str] | None]) -> str | None:
    """The name of a pandas index that tells rows apart, unless it is `taken` for another role."""
    if not hasattr(source, "iloc") or not isinstance(name := source.index.name, str):
        return None
    said = (
        part
        for names in filter(None, taken)
        for part in (names.split(",") if isinstance(names, str) else names)
    )
    if has_time_word(name) or fold(name) in map(fold, said) or "id" in (fold(str(c)) for c in source.columns):
        return None
    index = source.index
    return (
        name
        if index.inferred_type in ("integer", "string") and index.is_unique and not index.hasnans
        else None
    )


def _leaves(path: str, values: pl.Series) -> list[tuple[str, pl.Series]]:
    if isinstance(values.dtype, pl.BaseExtension):
        is_period = values.dtype.ext_name() == "pandas.period"
        stored = values.ext.storage()
        return _leaves(path, _periods(stored, values.dtype.ext_metadata() or "") if is_period else stored)
    if not isinstance(values.dtype, pl.Struct):
        return [(path, values if (known := _in_utc(values.dtype)) == values.dtype else values.cast(known))]
    fields = values.alias("").struct.unnest()
    return [leaf for field in fields for leaf in _leaves(f"{path}.{field.name}", field)]


def _in_utc(dtype: Any) -> Any:
    """The type without any zone that is a bare offset, which Polars cannot work with."""
    if isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-")):
        return pl.Datetime(dtype.time_unit, "UTC")
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _in_utc(field.dtype) for field in dtype.fields})
    return pl.List(_in_utc(dtype.inner)) if isinstance(dtype, pl.List) else dtype


def _periods(numbers: pl.Series, metadata: str) -> pl.Series:
    """Each period's start. pandas counts them from 1970; those of an odd calendar keep their numbers."""
    frequency = re.search(r'"freq": *"\d*([\w-]+)"', metadata)
    if not frequency or (unit := _PERIODS.get(frequency[1])) is None:
        return numbers
    later = pl.format(f"{{}}{unit}", numbers - (frequency[1] == "W-SUN"))
    return pl.select(
        pl.lit(datetime(1969, 12, 29) if unit == "w" else datetime(1970, 1, 1)).dt.offset_by(later)
    ).to_series()


def _label(label: object) -> str:
    return ".".join(str(part) for part in label if part != "") if isinstance(label, tuple) else str(label)


def _from_pandas(values: Any) -> pl.Series:
    if getattr(values.dtype, "tz", None) is not None:
        return _from_pandas(values.dt.tz_convert("UTC").dt.tz_localize(None)).dt.replace_time_zone("UTC")
    if values.dtype.kind in "mM":
        return pl.Series(values.to_numpy().astype(f"{values.dtype.kind}8[us]"))
    if type(values.dtype).__module__.startswith("numpy") and values.dtype.kind in "biuf":
        return pl.Series(values.to_numpy(), nan_to_null=True)
    items = [None if absent else item for item, absent in zip(values.tolist(), values.isna(), strict=True)]
    kinds = {type(item) for item in items if item is not None}
    if kinds in ({bool}, {int}, {float}, {int, float}):
        return pl.Series(items, dtype=pl.Float64 if float in kinds else None)
    return pl.Series([None if item is None else str(item) for item in items], dtype=pl.String)
