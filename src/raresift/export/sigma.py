"""An alert log's rules in Sigma, on the log's own fields.

Only plain rules and `event_count` correlations are written. The back ends of pySigma lose a count within a
`temporal` correlation; EQL's also loses its timespan, and ES|QL's a line that meets two of its parts.
"""

import json
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import yaml

from raresift.errors import InputError
from raresift.export.log_fields import entity_fields, naming_fields
from raresift.export.rule import HasText, Like, LineCondition, Lines, LogRule, identity
from raresift.io.columns import LogSource, Schema
from raresift.io.schema.sources import source_marked, sources_of
from raresift.io.schema.tools import WRAPPERS
from raresift.messages import quoted
from raresift.store.checksummed import with_checksum

Document = dict[str, Any]

LONGEST_TITLE = 256
MOST_COUNTED = 100  # EQL allows no more `runs`
SLIDING = (
    "raresift counts alerts in fixed windows. Where the window slides, as in EQL, the rule also finds alerts "
    "that lie on both sides of a window's edge, and may fire several times for one row."
)
_HEAD = """\
# Sigma rules on the fields of the alert log. Set each logsource to the one by which your system knows it.
# A rule whose title begins with "Suppress" only marks noise. It hides nothing, and should raise no alarm.
"""
_UNITS = (("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1))
_LEVELS = {"flag": "high", "suppress": "informational"}
_EMPTY = [None, ""]


def can_name(field: str) -> bool:
    """Sigma reads what follows a bar as a modifier, and has no way to escape one."""
    return "|" not in field


def can_write(rule: LogRule) -> bool:
    """Splunk and ES|QL refuse a whole file for one `|cased`, which a kind with a case twin would need."""
    (lines, count), *others = rule.least
    if others or count > MOST_COUNTED or (lines.kind and lines.kind.has_case_twin):
        return False
    return all(map(can_ask, lines.values)) and all(
        can_match(text) for c in lines.conditions for text in _texts(c)
    )


def can_ask(condition: LineCondition) -> bool:
    """EQL's back end does not quote a field that has a hyphen."""
    return "-" not in condition.column and all(map(can_match, _texts(condition)))


def can_match(text: str) -> bool:
    """The back ends escape these signs in ways that their languages lack."""
    return "*" not in text and "?" not in text


def _texts(condition: LineCondition) -> Sequence[str]:
    if isinstance(condition, HasText):
        return [condition.text]
    return condition.pieces if isinstance(condition, Like) else condition.values


def sigma_of(rules: Iterable[tuple[LogRule, str]], lines: Schema, remarks: Sequence[str] = ()) -> bytes:
    """Each rule comes with its description, and passes `can_write`."""
    documents = [found for rule, said in rules for found in _Writer(rule, lines).documents(said)]
    text = yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
    return with_checksum(_HEAD + "".join(f"# {remark}\n" for remark in remarks) + text, "#")


@dataclass(frozen=True)
class _Writer:
    rule: LogRule
    schema: Schema

    @property
    def source(self) -> LogSource:
        return source_marked(self.schema, self.rule.least[0][0].source)

    def documents(self, description: str) -> Iterator[Document]:
        ((lines, count),) = self.rule.least
        lines = replace(lines, values=tuple(replace(v, column=self._field(v.column)) for v in lines.values))
        shown = replace(self.rule, least=[(lines, count)]) if self.rule.action == "flag" else lines
        title, level = f"{self.rule.action.capitalize()}: {shown}", _LEVELS[self.rule.action]
        if count == 1:
            yield self._headed(title, {"description": description, **self._detection(lines), "level": level})
            return
        # Sigma cannot fall back on a second field for the entity, so each field gets a correlation.
        fields = list(map(self._field, entity_fields(self.source, self.schema)))
        if fields[1:]:
            description += f" That is for all {len(fields)} correlations of this title together."
        for at, field in enumerate(fields or [""]):
            by = f" (by {field})" if fields[1:] else ""
            yield (
                part := self._headed(
                    f"Part: {lines}{by}", self._detection(lines, fields[: at + 1] if by else ())
                )
            )
            correlation: Document = {"type": "event_count", "rules": [part["name"]]}
            correlation |= {"group-by": [field]} if field else {}
            correlation |= {"timespan": self._timespan, "condition": {"gte": count}}
            body = {"description": f"{description} {SLIDING}", "correlation": correlation, "level": level}
            yield self._headed(title + by, body)

    def _headed(self, title: str, body: Document) -> Document:
        """The same rule has the same id in every export."""
        id = uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(["raresift", identity(self.rule), title]))
        shown = " ".join(title.split())
        shown = shown if len(shown) <= LONGEST_TITLE else shown[: LONGEST_TITLE - 3] + "..."
        return {
            "title": shown,
            "id": str(id),
            "name": f"raresift_{id.hex[:12]}",
            "status": "experimental",
        } | body

    def _field(self, own: str) -> str:
        """As the system knows it that made the export: without the wrapper that is around time and kind."""
        keys = [self.source.schema.time or "", *naming_fields(self.source)]
        wrapper = next((w for w in WRAPPERS if all(key.startswith(w) for key in keys)), "")
        if not can_name(own):
            raise InputError(
                f"Sigma cannot name the field {quoted(own)}, which has a | in it. Rename the field, or take "
                "the queries from `raresift rules`."
            )
        return own.removeprefix(wrapper)

    def _detection(self, lines: Lines, entities: Sequence[str] = ()) -> Document:
        """Of `entities`, the last is filled and the others are empty."""
        marks = [replace(m, column=self._field(m.column)) for m in (lines.kind.marks if lines.kind else ())]
        parts: dict[str, Document] = {"selection": {}}
        for condition in (*marks, *lines.values):
            key, value = _item(condition)
            if isinstance(condition, Like) and condition.negated:
                parts.setdefault("filter", {}).setdefault(key, []).append(value)
            else:  # a value may narrow the field that marks the kind
                parts.setdefault("values" if key in parts["selection"] else "selection", {})[key] = value
        if entities[1:]:
            parts["unnamed"] = {field: list(_EMPTY) for field in entities[:-1]}
        if entities:
            parts["filter_unnamed"] = {entities[-1]: list(_EMPTY)}
        joined = " and ".join("not " * name.startswith("filter") + name for name in parts)
        name = "_".join(self.source.name.lower().split())
        product = {"product": name} if sources_of(self.schema)[1:] else {}
        return {"logsource": {"category": "alert", **product}, "detection": {**parts, "condition": joined}}

    @property
    def _timespan(self) -> str:
        assert self.schema.log
        seconds = self.schema.log.window_seconds
        return next(f"{seconds // size}{unit}" for unit, size in _UNITS if not seconds % size)


def _item(condition: LineCondition) -> tuple[str, str | list[str] | None]:
    if isinstance(condition, Like):
        return condition.column, "*".join(map(_escaped, condition.pieces))
    if isinstance(condition, HasText):
        modifier = "|startswith" if condition.at_start else "|endswith" if condition.at_end else "|contains"
        return condition.column + modifier * (not condition.is_whole), _escaped(condition.text)
    values = list(map(_escaped, condition.values))
    return condition.column, values if values[1:] else next(iter(values), None)


def _escaped(value: str) -> str:
    return value.replace("\\", "\\\\")


class _Dumper(yaml.SafeDumper):
    def represent_str(self, text: str) -> yaml.ScalarNode:
        """Readers of YAML differ on what looks like a number, and on line breaks that are not escaped."""
        is_word = re.fullmatch(r"[A-Za-z][\w.-]+", text, re.ASCII)
        style = None if is_word else "'" if text.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_str)
