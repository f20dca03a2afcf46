"""For files with one reading a line: the time steps that are new, and the readings that are left out."""

import polars as pl

from raresift.io.columns import Schema, fold
from raresift.io.skips import Skip
from raresift.messages import quoted, some
from raresift.rows.arrival import stored_ranges
from raresift.rows.stored import Rows

_STEP = ["time", "entity"]


def new_steps(frame: pl.DataFrame, lines: pl.DataFrame, stored: Rows) -> tuple[pl.DataFrame, list[Skip]]:
    """`frame` has the rows that these `lines` make. A step is stored once, and only for a known sensor."""
    schema = stored.schema
    names = {fold(column.name): column.name for column in schema.columns}
    sensors = {tag: names.get(fold(tag)) for tag in lines["tag"].unique()}
    lines = lines.with_columns(sensor=pl.col("tag").replace_strict(sensors, return_dtype=pl.String))
    strange, lines = lines.filter(pl.col("sensor").is_null()), lines.drop_nulls("sensor")
    steps = _steps(frame, schema).with_row_index("new").unique(_STEP, keep="last", maintain_order=True)
    lines, late = lines.join(steps, _STEP, nulls_equal=True), dict[str, int]()
    for stored_range in stored_ranges(stored.folder, schema, stored.parts):
        if not lines["time"].is_between(stored_range.first, stored_range.last).fill_null(True).any():
            continue
        rows = stored_range.read()
        had = _steps(rows, schema).with_row_index("old").unique(_STEP)
        met = lines.join(had, _STEP, nulls_equal=True)
        for (sensor,), own in met.partition_by("sensor", as_dict=True).items():
            name = str(sensor)
            if count := int(frame[name].gather(own["new"]).ne_missing(rows[name].gather(own["old"])).sum()):
                late[name] = late.get(name, 0) + count
        lines = lines.join(had, _STEP, "anti", nulls_equal=True)
    unknown = some(map(quoted, strange["tag"].unique().sort()))
    return frame[lines["new"].unique().sort()], [
        Skip(
            "unknown sensor",
            strange.height,
            f"the project has no sensor {unknown}. To follow it, start a new project",
        ),
        Skip("late", sum(late.values()), f"{some(map(quoted, sorted(late)))} came after the step was stored"),
    ]


def _steps(frame: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    entity = frame.get_column(schema.entity) if schema.entity else None
    times = frame.get_column(schema.time or "").to_physical().to_frame("time")
    return times.with_columns(entity=pl.lit(entity, pl.String))
