"""A line's `start` and `end`."""

import polars as pl

from raresift.io.values.time_zones import first_moments
from raresift.rows.clock import SECOND

NO_TIME, EARLIEST, LATEST = -(2**63), 1 - 2**63, 2**63 - 1


def bounds(stored: pl.Series, timezone: str | None, is_end: bool) -> pl.Series:
    """In microseconds, or null where the cell is empty. A day is one of the project's time zone."""
    steps = (stored.cast(pl.Float64, strict=False) * SECOND).round().cast(pl.Int64)
    is_day = stored.str.contains(r"^\d{4}-\d\d-\d\d$")
    instants = stored.str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_unit="us", strict=False).cast(pl.Int64)
    found = steps.fill_null(instants)
    if not is_day.any():
        return found
    days = stored.filter(is_day).str.to_date().dt.offset_by(f"{int(is_end)}d")
    return found.scatter(is_day.arg_true(), first_moments(days, timezone) - int(is_end))
