"""Recognising a log that needs no options, and filling in those that it stands for."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from raresift.errors import InputError
from raresift.io.columns import DerivedColumn, Readings, Severity, fold, split_names
from raresift.io.schema.known_logs import TOOLS, Tool
from raresift.io.table import Table, TableSource
from raresift.io.values.texts import to_names
from raresift.messages import notice, quoted

KIND = "kind of alert"  # the column that is built where several name the kind

WRAPPERS = ("_source.", "fields.", "result.")  # as Elasticsearch and Splunk export a record


class NoAlertsError(InputError):
    """A known tool's log has only lines that are no alerts."""


@dataclass(frozen=True)
class KnownFormat:
    """What a source says of itself beyond the options that it stands for."""

    tool: str = ""
    chosen: tuple[str, ...] = ()  # the columns whose roles the user did not give
    built: tuple[DerivedColumn, ...] = ()
    severities: tuple[Severity, ...] = ()
    title: str = ""
    readings: Readings | None = None
    programs: tuple[str, ...] = ()  # the first that is filled goes before the template of a message


def roles_given(said: Mapping[str, Any], names: Sequence[str]) -> dict[str, str]:
    """By folded name."""
    roles = {fold(name): fold(role) for name, role in said.get("roles", {}).items()}
    for role in ("id", "time", "entity", "detector", "context", "ignore"):
        roles |= dict.fromkeys(map(fold, split_names(said.get(role) or (), names)), role)
    return roles


def recognised(source: TableSource, top: Table, said: Mapping[str, Any]) -> dict[str, Any]:
    """What the user said, completed if the source is a known tool's log."""
    if asks_for_a_table(said) or not (tool := tool_of(top.frame.columns)):
        return dict(said)
    detector = said.get("detector") or said.get("message")
    if tool.message and not said.get("detector") and fold(detector or "") == fold(tool.message):
        detector = None
    top = source.of_alerts([detector] if detector else naming_of(tool)).top()
    names = {fold(name): name for name in top.frame.columns}
    roles = roles_given(said, top.frame.columns)

    def free(candidates: Sequence[str]) -> list[str]:
        return [names[key] for key in map(fold, candidates) if key in names and key not in roles]

    def unassigned(candidates: Sequence[str]) -> tuple[str, ...]:
        """Also those that only later lines may have."""
        return tuple(name for name in candidates if fold(name) not in roles)

    options, known = {}, KnownFormat(tool.name)
    if not detector and tool.message:
        options["message"] = names.get(fold(tool.message), tool.message)
        known = replace(known, programs=unassigned(tool.kind))
    elif not detector:
        if not top.frame.height:
            raise NoAlertsError(
                f"{top.name} is a {tool.name} log with no alerts. Start the project from a log that has "
                "some. To read its lines as a table, name a detector with --role COLUMN=detector."
            )
        if not (kinds := free(tool.kind) or free([tool.title])):
            return dict(said)
        options["detector"] = kinds[0]
        if tool.kind[1:] and (tool.joins_kind or free(tool.kind[-1:])):
            built = DerivedColumn(KIND, unassigned(tool.kind), joins=tool.joins_kind)
            options["detector"], known = KIND, replace(known, built=(built,))
        if options["detector"] not in free([tool.title]):
            known = replace(known, title=next(iter(free([tool.title])), ""))
    if "time" not in roles.values() and (times := free(tool.time)):
        options["time"] = times[0]
    # Whoever names both the kind and the time describes the log, and may want no entity.
    if options and "entity" not in roles.values() and (entities := free(tool.entity)):
        telling = (name for name in entities if to_names(top.cells(name).values).drop_nulls().n_unique() > 1)
        options["entity"] = tool.entity_name or next(telling, entities[0])
        if tool.entity_name:
            built = DerivedColumn(tool.entity_name, unassigned(tool.entity))
            known = replace(known, built=(*known.built, built))
    wanted = [s for s in tool.severities if roles.get(fold(s.column)) != "ignore"]
    known = replace(known, chosen=tuple(options.values()), severities=tuple(wanted))
    made_of = {
        b.name: (" and " if b.joins else " or ").join(free(b.sources)[: None if b.joins else 2])
        for b in known.built
    }
    told = {option: made_of.get(name, name) for option, name in options.items()}
    if not said.get("severity") and (graded := [s.column for s in wanted if fold(s.column) in names]):
        told["severity"] = " or ".join(graded)
    if told:
        listed = ", ".join(
            f"{option.replace('detector', 'kind')} {quoted(name)}" for option, name in told.items()
        )
        notice(f"Recognised {top.name} as {tool.name} alerts: {listed}. Options overrule this.")
    return {**said, **options, "known": known}


def naming_of(tool: Tool) -> list[str]:
    """A line with none of these columns is no alert."""
    return [*filter(None, [tool.title, tool.message]), *tool.kind]


def asks_for_a_table(said: Mapping[str, Any]) -> bool:
    roles = set(map(fold, said.get("roles", {}).values())) - {"time", "entity", "context", "ignore"}
    return not (said.get("detector") or said.get("message")) and bool(said.get("id") or roles)


def tool_of(columns: Iterable[str]) -> Tool | None:
    names = set(map(fold, columns))
    for tool in TOOLS:
        for wrapper in ("", *WRAPPERS):
            if any(all(fold(wrapper + name) in names for name in mark.split()) for mark in tool.marks):
                return _wrapped(tool, wrapper)
    return None


def _wrapped(tool: Tool, wrapper: str) -> Tool:
    kind, time, entity = (tuple(wrapper + n for n in names) for names in (tool.kind, tool.time, tool.entity))
    severities = tuple(replace(s, column=wrapper + s.column) for s in tool.severities)
    title = tool.title and wrapper + tool.title
    return replace(
        tool,
        kind=kind,
        time=time,
        entity=entity,
        severities=severities,
        title=title,
        message=tool.message and wrapper + tool.message,
    )
