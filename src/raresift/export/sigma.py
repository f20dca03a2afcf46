"""An alert log's rules in Sigma, on the log's own fields."""

import json
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import yaml

from raresift.errors import InputError
from raresift.export.rule import Among, CountRule, HasText, Kind, Like, NoiseRule
from raresift.io.columns import LogSource, Schema
from raresift.io.schema.sources import own_names, sources_of
from raresift.messages import quoted
from raresift.store.checksummed import with_checksum

Document = dict[str, Any]

LONGEST_TITLE = 256
SLIDING = (
    "raresift counts alerts in fixed windows, and Sigma in a window that slides. So a correlation also "
    "finds alerts that lie on both sides of a window's edge, and may fire several times for one row."
)
_HEAD = """\
# Sigma rules on the fields of the alert log. Set each logsource to the one by which your system knows it.
# A rule whose title begins with "Suppress" only marks noise. It hides nothing, and should raise no alarm.
"""
_EXCEPT = "|except"  # in a selection, what it must not match. No field has such a name
_UNITS = (("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1))


def can_name(field: str) -> bool:
    """Sigma reads what follows a bar as a modifier, and has no way to escape one."""
    return "|" not in field


def sigma_of(rules: Iterable[tuple[CountRule | NoiseRule, str]], lines: Schema) -> bytes:
    """Each rule comes with its description."""
    documents = [found for rule, said in rules for found in _Writer(rule, lines).documents(said)]
    text = yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
    return with_checksum(_HEAD + text, "#")


@dataclass(frozen=True)
class _Writer:
    rule: CountRule | NoiseRule
    lines: Schema

    def documents(self, description: str) -> Iterator[Document]:
        """The rule's own comes last, after those that it refers to."""
        rule = self.rule
        if isinstance(rule, NoiseRule):
            source = self._source_of(rule.kind)
            where = [replace(rule.where, column=self._own(rule.where.column, source))] if rule.where else []
            body = self._detection(_of_kind(rule.kind, (*rule.kind.marks, *where)), source)
        else:
            parts: list[Document] = []
            sources = [self._source_of(which) for which, _ in rule.least]
            for (which, least), source in zip(rule.least, sources, strict=True):
                if isinstance(which, Kind):
                    selection = _of_kind(which, which.marks)
                else:
                    selection = _of_text(replace(which, column=self._own(which.column, source)))
                parts.append(self._headed(f"Part: {which}", self._detection(selection, source)))
                if least > 1:
                    yield parts[-1]
                    count = self._correlation("event_count", parts[-1:], [source], condition={"gte": least})
                    parts[-1] = self._headed(f"Part: {least} or more of {which}", count)
            if parts[1:]:
                yield from parts
                body = self._correlation("temporal", parts, sources)
            else:
                body = {
                    key: parts[0][key] for key in ("logsource", "detection", "correlation") if key in parts[0]
                }
        if "correlation" in body:
            description += f" {SLIDING}"
        level = "high" if rule.action == "flag" else "informational"
        title = f"{rule.action.capitalize()}: {rule}"
        yield self._headed(title, {"description": description, **body, "level": level})

    def _headed(self, title: str, body: Document) -> Document:
        """The same rule has the same id in every export."""
        id = uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(["raresift", self.rule.sql, title]))
        shown = " ".join(title.split())
        shown = shown if len(shown) <= LONGEST_TITLE else shown[: LONGEST_TITLE - 3] + "..."
        return {
            "title": shown,
            "id": str(id),
            "name": f"raresift_{id.hex[:12]}",
            "status": "experimental",
        } | body

    def _source_of(self, which: Kind | HasText) -> LogSource:
        sources = sources_of(self.lines)
        return next((source for source in sources if source.mark == which.source), sources[0])

    def _own(self, column: str, source: LogSource) -> str:
        """A field's name in the source's own lines."""
        return own_names(source, self.lines).get(column, column)

    def _detection(self, selection: Document, source: LogSource) -> Document:
        product = {"product": "_".join(source.name.lower().split())} if sources_of(self.lines)[1:] else {}
        return {
            "logsource": {"category": "alert", **product},
            "detection": _with_filter(selection),
        }

    def _correlation(
        self, type: str, parts: Sequence[Document], sources: Sequence[LogSource], **more: object
    ) -> Document:
        assert self.lines.log
        seconds = self.lines.log.window_seconds
        unit, size = next((unit, size) for unit, size in _UNITS if not seconds % size)
        names, timespan = [part["name"] for part in parts], f"{seconds // size}{unit}"
        entities = {name: _entity_field(source.schema) for name, source in zip(names, sources, strict=True)}
        grouping: Document = {}
        if self.lines.entity and all(distinct := set(entities.values())):
            # Each source has its own field for the entity.
            aliased = {"aliases": {"entity": entities}, "group-by": ["entity"]}
            grouping = {"group-by": list(distinct)} if len(distinct) == 1 else aliased
        return {"correlation": {"type": type, "rules": names, **grouping, "timespan": timespan, **more}}


def _entity_field(own: Schema) -> str | None:
    """A built column is not in the log. Sigma cannot fall back on a second field, so the first stands in."""
    return next((built.sources[0] for built in own.built if built.name == own.entity), own.entity)


def _of_kind(kind: Kind, conditions: Sequence[Among | Like]) -> Document:
    selection: Document = {}
    for condition in conditions:
        if not can_name(condition.column):
            raise InputError(
                f"Sigma cannot name the field {quoted(condition.column)}, which has a | in it. Rename the "
                "field, or take the conditions in SQL from `raresift rules`."
            )
        if isinstance(condition, Like):
            pattern = "*".join(map(_escaped, condition.pieces))
            if condition.negated:
                selection.setdefault(_EXCEPT, {}).setdefault(condition.column, []).append(pattern)
            else:
                selection[condition.column] = pattern
            continue
        is_cased = kind.has_case_twin and condition in kind.marks and bool(condition.values)
        value = _escaped(condition.values[0]) if condition.values else None
        selection[condition.column + "|cased" * is_cased] = value
    return selection


def _of_text(held: HasText) -> Document:
    modifier = "|startswith" if held.at_start else "|endswith" if held.at_end else "|contains"
    return {held.column + modifier * (not held.is_whole): _escaped(held.text)}


def _with_filter(selection: Document) -> Document:
    if _EXCEPT not in selection:
        return {"selection": selection, "condition": "selection"}
    rest = {key: value for key, value in selection.items() if key != _EXCEPT}
    return {"selection": rest, "filter": selection[_EXCEPT], "condition": "selection and not filter"}


def _escaped(value: str) -> str:
    return re.sub(r"[*?\\]", r"\\\g<0>", value)


class _Dumper(yaml.SafeDumper):
    def represent_str(self, text: str) -> yaml.ScalarNode:
        """Readers of YAML differ on what looks like a number, and on line breaks that are not escaped."""
        is_word = re.fullmatch(r"[A-Za-z][\w.-]+", text, re.ASCII)
        style = None if is_word else "'" if text.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_str)
