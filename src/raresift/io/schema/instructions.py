"""The roles that the user's options give to columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from types import MappingProxyType

from raresift.errors import InputError
from raresift.io.alerts import parse_window
from raresift.io.columns import (
    DETECTOR_ROLES,
    KEY_ROLES,
    ROLES,
    AlertLog,
    Column,
    ReadOptions,
    Schema,
    find_name,
    fold,
    split_names,
)
from raresift.io.formats.layout import check_distinct
from raresift.io.schema.tools import KnownFormat
from raresift.io.values.severity import severity_named
from raresift.io.values.time_zones import check_timezone
from raresift.messages import quoted

DEFAULT_WINDOW = "5m"


def instructions(
    names: Sequence[str],
    place: str,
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
    severity: str | None = None,
    known: KnownFormat = KnownFormat(),  # noqa: B008
) -> Schema:
    """A schema of only the columns that the user named. With `detector`, the table is an alert log."""
    check_distinct(names, place)
    check_timezone(options.timezone)
    for option, given in (("--window", window), ("--severity", severity)):
        if given is not None and detector is None:
            raise InputError(
                f"{option} is for alert logs. Add --detector COLUMN, the column that names each alert, "
                "or --message COLUMN for free text."
            )
    severities = known.severities
    if severity is not None:
        falling = severity.startswith("-") and severity not in names
        name = find_name(severity[falling:], names, place)
        order = [str(word) for given, words in levels.items() if fold(given) == fold(name) for word in words]
        severities = (severity_named(name, known.severities, order, falling),)
        levels = {given: words for given, words in levels.items() if fold(given) != fold(name)}
    keys = {"id": id, "time": time, "entity": entity, "category": detector}
    orders = [
        *(Column(name, role) for role, name in keys.items() if name is not None),
        *(Column(name, "context") for name in split_names(context, names)),
        *(Column(name, "ignore") for name in split_names(ignore, names)),
        *(Column(name, fold(role)) for name, role in roles.items()),
        *(Column(name, "level", levels=tuple(map(str, order))) for name, order in levels.items()),
    ]
    why = f"as in any {known.tool} log" if known.tool else "as its format says"
    said = tuple(
        replace(c, why=why) if c.name in known.chosen else c for c in said_columns(names, place, orders)
    )
    log = None
    if detector is not None:
        seconds, spelled = (
            parse_window(DEFAULT_WINDOW if window is None else window),
            {fold(n): n for n in names},
        )
        severities = tuple(replace(s, column=spelled.get(fold(s.column), s.column)) for s in severities)
        name = _stem(place) if options.pattern and known.tool == "text" else known.tool or _stem(place)
        log = AlertLog(find_name(detector, names, place), seconds, severities, known.title, name)
        check_log_roles(said, log)
    return Schema(
        said, options, log, any(column.role == "time" for column in said), known.built, known.readings
    )


def _stem(place: str) -> str:
    """
    >>> [_stem(place) for place in ("logs/vpn-2026-03-01.csv.gz and 2 other files", "the data")]
    ['vpn', '']
    """
    stem, dot, _ = PurePath(place).name.partition(".")
    return stem.rstrip("0123456789-_ ") if dot and stem.isprintable() else ""


def said_columns(names: Sequence[str], place: str, orders: list[Column]) -> tuple[Column, ...]:
    said: dict[str, Column] = {}
    for order in orders:
        name = find_name(order.name, names, place)
        if order.role not in (*ROLES, "detector"):
            raise InputError(
                f"{quoted(order.role)} is not a role. Give {quoted(name)} one of: "
                f"detector, {', '.join(ROLES)}."
            )
        earlier = said.get(name, order).role
        if earlier != order.role and not (earlier == "detector" and order.role in DETECTOR_ROLES):
            raise InputError(f"{quoted(name)} is given two roles, {earlier} and {order.role}. Keep one.")
        said[name] = Column.by_user(name, order.role, [level.strip() for level in order.levels])
    for name, column in said.items():
        if column.role == "detector":
            said[name] = Column(name, "measure", "you said it is a detector", chosen_by="user_as_detector")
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
    return tuple(said.values())


def check_log_roles(columns: Iterable[Column], log: AlertLog) -> None:
    for column in columns:
        allowed = ("category",) if column.name == log.detector else ("time", "entity", "context", "ignore")
        if column.role not in allowed:
            raise InputError(
                f"{quoted(column.name)} cannot have the role {column.role} in an alert log: its detectors "
                f"are the kinds in {quoted(log.detector)}, and ids are built from entity and window."
            )
