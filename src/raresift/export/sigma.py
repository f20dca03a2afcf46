"""An alert log's rules in Sigma, on the log's own fields.

No correlation lies within another, since the back ends of pySigma lose the inner one. A `temporal` one
joins only different kinds, since ES|QL's counts a line that meets two of its parts for just one.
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
from raresift.export.rule import Among, HasText, Like, LineCondition, Lines, LogRule, identity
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
UNTIMED = "In EQL the query has no time limit, so run it on no more than the timespan at once."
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
    sorts, counts = zip(*rule.least, strict=True)
    kinds = {lines.kind for lines in sorts if lines.kind}
    if sorts[1:] and (max(counts) > 1 or len(kinds) < len(sorts) or len({kind.source for kind in kinds}) > 1):
        return False
    return (
        max(counts) <= MOST_COUNTED
        and not any(kind.has_lookalike for kind in kinds)
        and all(can_ask(c) for lines in sorts for c in (*_marks(lines), *lines.values))
    )


def can_ask(condition: LineCondition) -> bool:
    return all(map(can_match, _texts(condition)))


def can_match(text: str) -> bool:
    """The back ends escape these signs in ways that their languages lack."""
    return "*" not in text and "?" not in text


def ends_of(text: str) -> tuple[str, str]:
    """What stands before the first and after the last sign that cannot be matched."""
    pieces = re.split("[*?]", text)
    return pieces[0], pieces[-1]


def _marks(lines: Lines) -> Iterator[LineCondition]:
    """A kind that has such a sign is known by its two ends."""
    for mark in lines.kind.marks if lines.kind else ():
        start, end = ends_of(mark.values[0]) if isinstance(mark, Among) and not can_ask(mark) else ("", "")
        if start:
            yield HasText(mark.column, start, at_start=True)
        if end:
            yield HasText(mark.column, end, at_end=True)
        if not (start or end):
            yield mark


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
        least = [
            (replace(lines, values=tuple(replace(v, column=self._field(v.column)) for v in lines.values)), n)
            for lines, n in self.rule.least
        ]
        (lines, count), *others = least
        shown = replace(self.rule, least=least) if self.rule.action == "flag" else lines
        title, level = f"{self.rule.action.capitalize()}: {shown}", _LEVELS[self.rule.action]
        if count == 1 and not others:
            yield self._headed(title, {"description": description, **self._detection(lines), "level": level})
            return
        # Sigma cannot fall back on a second field for the entity, so each field gets a correlation.
        fields = list(map(self._field, entity_fields(self.source, self.schema)))
        if fields[1:]:
            description += f" That is for all {len(fields)} correlations of this title together."
        for at, field in enumerate(fields or [""]):
            by = f" (by {field})" if fields[1:] else ""
            named = fields[: at + 1] if by else []
            parts = [self._headed(f"Part: {each}{by}", self._detection(each, named)) for each, _ in least]
            yield from parts
            correlation: Document = {"type": "temporal" if others else "event_count"}
            correlation |= {"rules": [part["name"] for part in parts]}
            correlation |= {"group-by": [field]} if field else {}
            correlation |= {"timespan": self._timespan} | ({} if others else {"condition": {"gte": count}})
            said = f"{description} {UNTIMED if others else SLIDING}"
            body = {"description": said, "correlation": correlation, "level": level}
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
        marks = [replace(m, column=self._field(m.column)) for m in _marks(lines)]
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
