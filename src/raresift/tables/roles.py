"""Giving each column its role: what the user said, and a guess for the rest."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

import polars as pl

from raresift.errors import InputError
from raresift.messages import notice, quoted
from raresift.tables import limits
from raresift.tables.alerts import parse_window
from raresift.tables.convert import conform
from raresift.tables.guess import STEP_NUMBER, TIMESTAMP, guess
from raresift.tables.layout import check_distinct
from raresift.tables.numerals import cast_plainly
from raresift.tables.schema import (
    DETECTOR_ROLES,
    KEY_ROLES,
    ROLES,
    AlertLog,
    Column,
    ReadOptions,
    Schema,
    find_name,
    fold,
)
from raresift.tables.table import Table
from raresift.tables.texts import to_categories, to_ids
from raresift.tables.times import check_timezone, settled_date_format, to_times

DEFAULT_WINDOW = "5m"

_SAID = "you said so"
_COLUMNS_AT_ONCE = 32  # bounds the memory that guessing takes on a long table


def propose(
    table: Table,
    options: ReadOptions,
    *,
    id: str | None = None,
    time: str | None = None,
    entity: str | None = None,
    context: Iterable[str] = (),
    ignore: Iterable[str] = (),
    roles: Mapping[str, str] = MappingProxyType({}),
    levels: Mapping[str, Sequence[str]] = MappingProxyType({}),
    detector: str | None = None,
    window: str | int | None = None,
) -> Schema:
    """Give every column a role. With `detector`, the table is an alert log and the columns are its lines'."""
    if table.frame.is_empty():
        raise InputError(f"{table.name} has no rows. Give a table with a header and at least one row.")
    check_distinct(table.frame.columns, table.name)
    check_timezone(options.timezone)
    if window is not None and detector is None:
        raise InputError(
            "--window is for alert logs. Add --detector COLUMN, the column that names each alert."
        )
    keys = {"id": id, "time": time, "entity": entity, "category": detector}
    orders = [
        *(Column(name, role) for role, name in keys.items() if name is not None),
        *(Column(name, "context") for name in _names(context)),
        *(Column(name, "ignore") for name in _names(ignore)),
        *(Column(name, fold(role)) for name, role in roles.items()),
        *(Column(name, "level", levels=tuple(map(str, order))) for name, order in levels.items()),
    ]
    said = _said(table, orders)
    log = None
    if detector is not None:
        name = find_name(detector, table.frame.columns, table.name)
        log = AlertLog(name, parse_window(DEFAULT_WINDOW if window is None else window))
        _check_log_roles(said.values(), log)
        if not to_categories(table.cells(name).values).count():
            raise InputError(
                f"{table.name} has nothing in {quoted(name)}. "
                "Give --detector the column that names each alert."
            )
    columns = {**_guessed(table, [name for name in table.frame.columns if name not in said], log), **said}
    _guess_keys(table, options, columns, said, log)
    schema = Schema(
        tuple(columns[name] for name in table.frame.columns),
        options,
        log,
        timed=any(c.role == "time" for c in said.values()),
    )
    _check(schema, table)
    if schema.time and options.date_format is None:
        # Tomorrow's file may be too short to prove the order of day and month.
        options = replace(options, date_format=settled_date_format(table.cells(schema.time)))
    return replace(schema, options=options)


def with_role(
    schema: Schema, frame: pl.DataFrame, name: str, role: str, levels: Sequence[str] = ()
) -> Schema:
    """Change one column's role, having checked that its stored values can take it."""
    old, role = schema.find(name), fold(role)
    if "id" in (old.role, role) and old.role != role:
        raise InputError("The id column cannot change: tags are tied to it. Start a new project with --id.")
    if role == "level" and not levels:
        levels = old.levels
    table = Table.of(frame, "the project")
    new = _said(table, [Column(old.name, role, levels=tuple(levels))])[old.name]
    columns = [new if column is old else column for column in schema.columns]
    if role in KEY_ROLES:
        displaced = [column for column in columns if column.role == role and column is not new]
        columns = [Column(c.name, "context", f"was the {role}") if c in displaced else c for c in columns]
    changed = replace(
        schema, columns=tuple(columns), timed=role == "time" or (schema.timed and old.role != "time")
    )
    if schema.log:
        _check_log_roles(changed.columns, schema.log)
    _check(changed, table)
    conform(Table.of(frame.get_column(new.name).to_frame(), table.name), replace(changed, columns=(new,)))
    return changed


def _names(given: Iterable[str]) -> Iterable[str]:
    return [given] if isinstance(given, str) else given


def _said(table: Table, orders: list[Column]) -> dict[str, Column]:
    said: dict[str, Column] = {}
    for order in orders:
        name = find_name(order.name, table.frame.columns, table.name)
        if order.role not in (*ROLES, "detector"):
            raise InputError(
                f"{quoted(order.role)} is not a role. Give {quoted(name)} one of: "
                f"detector, {', '.join(ROLES)}."
            )
        earlier = said.get(name, order).role
        if earlier != order.role and not (earlier == "detector" and order.role in DETECTOR_ROLES):
            raise InputError(f"{quoted(name)} is given two roles, {earlier} and {order.role}. Keep one.")
        said[name] = Column(name, order.role, _SAID, tuple(level.strip() for level in order.levels))
    for name, column in said.items():
        if column.role == "detector":
            kind = guess(name, table.cells(name).values, cast_plainly(table, [name]).get(name), detector=True)
            said[name] = replace(kind, why=_SAID)
        keys = {fold(level) for level in column.levels if level}
        if column.role == "level" and not 2 <= len(keys) == len(column.levels):
            raise InputError(
                f"{quoted(name)} needs two or more different levels, lowest first: "
                f"--levels {name}=low,medium,high."
            )
    for role in KEY_ROLES:
        holders = [quoted(name) for name, column in said.items() if column.role == role]
        if len(holders) > 1:
            raise InputError(f"Only one column can be the {role}, not {' and '.join(holders)}. Keep one.")
    return said


def _check_log_roles(columns: Iterable[Column], log: AlertLog) -> None:
    for column in columns:
        allowed = ("category",) if column.name == log.detector else ("time", "entity", "context", "ignore")
        if column.role not in allowed:
            raise InputError(
                f"{quoted(column.name)} cannot have the role {column.role} in an alert log: its detectors "
                f"are the kinds in {quoted(log.detector)}, and ids are built from entity and window."
            )


def _guessed(table: Table, names: list[str], log: AlertLog | None) -> dict[str, Column]:
    if log:
        return {name: Column(name, "context", "shown with the alert") for name in names}
    columns = {}
    for start in range(0, len(names), _COLUMNS_AT_ONCE):
        batch = names[start : start + _COLUMNS_AT_ONCE]
        plain = cast_plainly(table, batch)
        columns.update({name: guess(name, table.cells(name).values, plain.get(name)) for name in batch})
    return columns


def _guess_keys(
    table: Table,
    options: ReadOptions,
    columns: dict[str, Column],
    said: dict[str, Column],
    log: AlertLog | None,
) -> None:
    taken = {column.role for column in said.values()}
    free = {fold(name): name for name in table.frame.columns if name not in said}
    if name := free.get("entity"):
        columns[name] = columns[name] if "entity" in taken else Column(name, "entity", "named entity")
    if (name := free.get("id")) and not log:
        columns[name] = Column(name, "context", "named id, but not the id")
        if "id" not in taken:
            try:
                to_ids(table.cells(name), unique=True)
                columns[name] = Column(name, "id", "named id, and different in every row")
            except InputError:
                columns[name] = Column(name, "context", "named id, but repeated or empty in places")
    if "time" in taken:
        return
    candidates = _guessed(table, list(free.values()), None) if log else columns
    for why in (TIMESTAMP, STEP_NUMBER):
        for name in free.values():
            if candidates[name].why == why and columns[name].role == "context":
                try:
                    to_times(table.cells(name), options)
                except InputError as error:
                    if log:
                        raise
                    notice(f"{quoted(name)} is kept as context, not as the time. {error}")
                    continue
                columns[name] = Column(name, "time", why)
                return


def _check(schema: Schema, table: Table) -> None:
    if schema.log and schema.time is None:
        raise InputError(
            f"An alert log needs the time of each line. Name its column in {table.name} with --time."
        )
    if not schema.detectors:
        reasons = "; ".join(f"{quoted(c.name)} is {c.role} ({c.why})" for c in schema.columns[:5])
        raise InputError(
            f"{table.name} has no detector column: {reasons}. Name one with --role COLUMN=detector or, "
            "if each line is one alert, with --detector COLUMN."
        )
    if len(schema.detectors) > limits.DETECTORS:
        raise InputError(
            f"{table.name} has {len(schema.detectors):,} detectors, and the limit is {limits.DETECTORS:,}. "
            "Leave some out with --ignore."
        )
    for column in schema.detectors:
        if column.role == "category" and not schema.log and column.name in table.frame.columns:
            count = to_categories(table.cells(column.name).values).drop_nulls().n_unique()
            if count > limits.CATEGORIES:
                raise InputError(
                    f"{table.name}, column {quoted(column.name)} has {count:,} categories, and the limit is "
                    f"{limits.CATEGORIES:,}. Group them, or pass --context {column.name}."
                )
