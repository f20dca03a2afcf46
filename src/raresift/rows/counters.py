"""Which columns of a series are totals that only rise. That shows only in each entity's order of time."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints
from raresift.core.time.series import DAY, HOUR
from raresift.errors import InputError
from raresift.io.columns import Column, Schema
from raresift.io.schema.guess import names_a_serial
from raresift.io.schema.roles import with_role
from raresift.messages import notices_withheld
from raresift.rows.clock import SECOND
from raresift.rows.stored import Rows

LEAST_RISES = 20
MOST_SLIPS, MOST_RESETS = 0.001, 0.01  # as shares of the rises. A reset is a fall to under half
FEW_RESETS, RISES_TO_A_RESET = 5, 10  # so many are allowed in a short file too
ROWS_GLANCED_AT = 2_000
_CLOCK_UNITS = np.array([1e-3, 1, 1e3, SECOND, 60 * SECOND, HOUR, DAY])


def with_counters(rows: Rows) -> Schema:
    """Mark the counters among the columns whose role was guessed. Row numbers and clocks become context."""
    schema = rows.schema
    if not schema.timed or not len(rows) or not (found := list(_candidates(rows))):
        return schema
    keys = [column for column in schema.columns if column.role in ("time", "entity")]
    numbers = Rows(rows.folder, replace(schema, columns=(*keys, *found)), rows.parts)
    # Most columns soon fall too often, which spares a look at all their rows.
    first = numbers.frame(0).head(ROWS_GLANCED_AT)
    glance = _Order(first.select(key.name for key in keys), schema)
    if not (found := [each for each in found if not _wanders(glance.moves(first[each.name])[0])]):
        return schema
    order = _Order(pl.DataFrame([numbers.column(key.name) for key in keys]), schema)
    for column in found:
        before, values = schema.find(column.name), numbers.column(column.name)
        rise, wait, left = order.moves(values)
        if not _only_rises(rise, left):
            continue
        if not _counts_rows_or_time(values, rise, wait):
            new = replace(column, role="counter", why="a total that only rises, so its rate is judged")
        elif before.role != "context" and not before.is_said and len(schema.detectors) > 1 and rise.min() > 0:
            new = Column(column.name, "context", "a row number or a clock")
        else:
            continue
        schema = replace(schema, columns=tuple(new if each is before else each for each in schema.columns))
    return schema


def _candidates(rows: Rows) -> Iterator[Column]:
    """A lone meter's whole numbers never repeat, so by themselves they pass for serial numbers."""
    for column in rows.schema.columns:
        if column.role in ("count", "measure") and column.chosen_by != "user":
            yield column
        elif column.chosen_by == "serials" and not names_a_serial(column.name):
            with suppress(InputError), notices_withheld():
                stored = pl.DataFrame({column.name: rows.as_stored(column.name)})
                changed = with_role(rows.schema, stored, column.name, "measure")
                yield replace(changed.find(column.name), chosen_by="guess")


class _Order:
    def __init__(self, keys: pl.DataFrame, schema: Schema) -> None:
        time = keys.get_column(schema.time or "").to_physical().to_numpy()
        entity = np.zeros(len(time), np.uint64)
        if schema.entity:
            entity = keys.get_column(schema.entity).hash().to_numpy()
        self._order = np.lexsort((time, entity))
        self._entity, self._time = entity[self._order], time[self._order]

    def moves(self, column: pl.Series) -> tuple[Floats, Ints, Floats]:
        """Of each change within an entity: its size, the time since the one before, and the new value."""
        values = column.to_numpy()[self._order]
        known = np.flatnonzero(~np.isnan(values))
        is_other = np.diff(self._entity[known]) != 0
        kept = known[np.r_[True, is_other | (np.diff(values[known]) != 0)][: len(known)]]
        is_move = (np.diff(self._entity[kept]) == 0) & ((wait := np.diff(self._time[kept])) > 0)
        return np.diff(values[kept])[is_move], wait[is_move], values[kept][1:][is_move]


def _wanders(rise: Floats) -> bool:
    return bool((rise < 0).sum() >= max(LEAST_RISES, len(rise) / 3))


def _only_rises(rise: Floats, left: Floats) -> bool:
    """Steps in which it stands still say nothing, since a slow meter has many."""
    rises, resets = (rise > 0).sum(), (left < -rise).sum()
    return bool(
        rises >= LEAST_RISES
        and left.min() >= 0
        and (rise < 0).sum() - resets <= MOST_SLIPS * rises
        and resets <= max(MOST_RESETS * rises, min(FEW_RESETS, rises / RISES_TO_A_RESET))
    )


def _counts_rows_or_time(values: pl.Series, rise: Floats, wait: Ints) -> bool:
    """It gains 1 in each row of an entity or of the table, or it keeps pace with the time."""
    numbers, is_up = values.drop_nulls().to_numpy(), rise > 0
    if (rise == 1).sum() >= 0.9 * len(numbers):
        return True
    if np.ptp(numbers) < 2 * len(numbers) == 2 * values.n_unique() and (numbers % 1 == 0).all():
        return True
    units = wait[is_up] / rise[is_up]
    return any(np.isclose(units, unit, rtol=0.01, atol=0).mean() >= 0.9 for unit in _CLOCK_UNITS)
