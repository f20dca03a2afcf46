"""One reading a line, as historians write it, to one column for each tag."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from functools import partial

import numpy as np
import polars as pl

from raresift.errors import InputError
from raresift.io.alerts import alert_lines
from raresift.io.columns import LatestReadings, Readings, ReadOptions, find_name, fold
from raresift.io.formats.layout import check_width, unused_name
from raresift.io.table import Origin, Table, TableSource
from raresift.io.values.texts import as_text, to_categories, to_names
from raresift.io.values.time_zones import INSTANT
from raresift.io.values.times import to_times
from raresift.io.values.written_times import count_orders, settled_format

_CELLS = 4_000_000
_SECONDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5, 1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)
_STEPS = np.array(
    [*_SECONDS, *(60 * n for n in _SECONDS[10:]), *(3_600 * n for n in (1, 2, 3, 4, 6, 8, 12, 24))]
)
_FEW_INTERVALS = 10


def fitted(source: TableSource, readings: Readings, options: ReadOptions) -> tuple[Readings, ReadOptions]:
    """With the step, unless it is given, and the order of day and month, which later files may not prove."""
    orders = np.zeros(2, int)

    def counting(tables: Iterable[Table]) -> Iterator[Table]:
        for table in tables:
            orders[:] += count_orders(
                table.cells(find_name(readings.time, table.frame.columns, table.name)).values
            )
            yield table

    with source.again() as tables:
        lines = _lines(counting(tables), readings, options)[0]
    options = replace(options, date_format=options.date_format or settled_format(*orders))
    if readings.step:
        return readings, options
    gaps = lines.select("tag", gap=pl.col("time").diff().over("entity", "tag")).filter(pl.col("gap") > 0)
    tags = gaps.group_by("tag").agg(pl.col("gap").median(), pl.len())
    regular = tags.filter(pl.col("len") >= pl.col("len").max().clip(upper_bound=_FEW_INTERVALS))
    seconds = min(regular["gap"], default=60e6) / 1e6
    return replace(readings, step=round(_STEPS[np.abs(np.log(_STEPS / seconds)).argmin()] * 1e6)), options


def widened(source: TableSource, readings: Readings, options: ReadOptions) -> Iterator[Table]:
    """One row for each entity and step with a reading, in time order. A tag holds its latest value."""
    if source.columns:
        raise InputError("A cluster cannot read one reading a line. Leave out --scheduler.")
    lines, like = _lines(source.read(), readings, options)
    lines = lines.with_columns(pl.col("time") // readings.step * readings.step)
    lines = lines.unique(["time", "entity", "tag"], keep="last", maintain_order=True)
    ends = dict(lines.group_by("entity").agg(pl.max("time")).rows())
    held = [each for each in readings.held if each.time <= ends.get(each.entity, each.time - 1)]
    names = _names(lines["tag"].unique().cast(pl.String).sort(), readings)
    columns = list(dict.fromkeys([*(name for each in held for name, _ in each.values), *names.values()]))
    check_width(len(columns), like.name)
    places = {name: str(at) for at, name in enumerate(columns)}
    texts = dict.fromkeys(["entity", *places.values()], pl.String)
    latest = pl.DataFrame(schema=texts)
    before = pl.DataFrame(
        [
            {"entity": each.entity, "since": each.time} | {places[name]: text for name, text in each.values}
            for each in held
        ],
        {**texts, "since": pl.Int64},
    )
    keys = (
        lines.select("time", "entity")
        .unique()
        .sort("time", pl.col("entity").cast(pl.String))
        .with_row_index()
    )
    lines = (
        lines.join(keys, ["time", "entity"], nulls_equal=True).select("index", "tag", "value").sort("index")
    )
    size = max(_CELLS // max(len(columns), 1), 1)
    whole = replace(source, read=partial(widened, source, readings, options)) if keys.height > size else None
    for start in range(0, max(keys.height, 1), size):
        some = keys.slice(start, size).cast({"entity": pl.String})
        first, end = np.searchsorted(lines["index"].to_numpy(), [start, start + size])
        nothing = pl.repeat(None, some.height, dtype=pl.String, eager=True)
        cells = dict.fromkeys(places.values(), nothing) | {
            places[names[str(tag)]]: nothing.clone().scatter(own["index"] - start, own["value"])
            for (tag,), own in lines[int(first) : int(end)].partition_by("tag", as_dict=True).items()
        }
        rows = pl.concat([latest, pl.DataFrame({"entity": some["entity"], **cells})])
        rows = rows.with_columns(pl.exclude("entity").forward_fill().over("entity"))
        latest, rows = rows.unique("entity", keep="last"), rows.slice(latest.height)
        # Row by row, so that a late reading does not cost the later steps what the other tags hold.
        known = some.join(before, "entity", "left", nulls_equal=True, maintain_order="left")
        known = known.select(pl.when(pl.col("since") <= pl.col("time")).then(pl.col(list(places.values()))))
        frame = {readings.time: some["time"].cast(INSTANT)}
        frame |= {readings.entity: some["entity"]} if readings.entity else {}
        frame |= {
            name: rows[place].fill_null(known[place]).replace("", None) for name, place in places.items()
        }
        origin = replace(
            like.origins[0], numbers=range(start + 1, start + 1 + some.height), goes_on=start > 0
        )
        yield replace(like, frame=pl.DataFrame(frame), origins=(origin,), whole=whole, start=start)


def readings_in(source: TableSource, readings: Readings, options: ReadOptions) -> pl.DataFrame:
    """Each reading's `entity`, the `time` of its step, and its `tag` as a column would be named."""
    with source.again() as tables:
        lines = _lines(tables, readings, options)[0].cast({"tag": pl.String, "entity": pl.String})
    tags = pl.col("tag").replace(_names(lines["tag"].unique().sort(), readings))
    return lines.select("entity", pl.col("time") // readings.step * readings.step, tags)


def holding(readings: Readings, frames: Iterable[pl.DataFrame]) -> Readings:
    """With each entity's latest values among these converted rows, for the next file to start from."""
    held = {each.entity: each for each in readings.held}
    for frame in frames:
        nobody = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
        entities = frame.get_column(readings.entity) if readings.entity else nobody
        keys = pl.DataFrame({"entity": entities, "time": frame.get_column(readings.time).to_physical()})
        for at, entity, time in keys.with_row_index().sort("time").unique("entity", keep="last").rows():
            if entity not in held or held[entity].time <= time:
                row = frame.row(at, named=True).items()
                values = (
                    (n, _text(v))
                    for n, v in row
                    if v is not None and n not in (readings.time, readings.entity)
                )
                held[entity] = LatestReadings(entity, time, tuple(values))
    return replace(readings, held=tuple(sorted(held.values(), key=lambda each: each.entity or "")))


def _text(value: object) -> str:
    """A number is written with no decimal mark, since the next file may use either.

    >>> _text(-79.25), _text(3.0)
    ('-7925e-2', '30e-1')
    """
    if not isinstance(value, float):
        return str(value)
    sign, digits, exponent = Decimal(repr(value)).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"


def _lines(tables: Iterable[Table], readings: Readings, options: ReadOptions) -> tuple[pl.DataFrame, Table]:
    """All readings in time order, and a table with no rows that stands for their files."""
    frames, files = [], dict[str, None]()
    for table in alert_lines(tables, readings.tag):
        time, tag, value, *entity = (
            table.cells(find_name(name, table.frame.columns, table.name))
            for name in filter(None, (readings.time, readings.tag, readings.value, readings.entity))
        )
        times = to_times(time, options)
        time.refuse(times.is_null(), "is no time, and every reading needs one. Mend or delete the line.")
        frame = pl.DataFrame(
            {"time": times.to_physical(), "tag": to_categories(tag.values), "value": as_text(value.values)}
        )
        # A reading with no value ends the one before.
        frame = frame.with_columns(
            pl.col("value").fill_null(""), entity=to_names(entity[0].values) if entity else None
        )
        frames.append(frame.cast({"tag": pl.Categorical, "entity": pl.Categorical}))
        files |= dict.fromkeys(origin.sha256 for origin in table.origins)
    digest = hashlib.sha256("".join(files).encode()).hexdigest() if len(files) > 1 else "".join(files)
    like = replace(
        table, frame=pl.DataFrame(), origins=(Origin(table.name, range(0), "step", sha256=digest),)
    )
    return pl.concat(frames).sort("time", maintain_order=True), like


def _names(tags: Iterable[str], readings: Readings) -> dict[str, str]:
    taken, names = {fold(readings.time), fold(readings.entity or "")}, {}
    for tag in tags:
        names[tag] = unused_name(tag, taken)
        taken.add(fold(names[tag]))
    return names
