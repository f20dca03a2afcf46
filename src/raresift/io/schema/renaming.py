"""Telling an alert whose kind has moved to another field from a line that is no alert."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from raresift.io import limits
from raresift.io.columns import Schema, fold
from raresift.io.names import words_of

_SAYS_ALERT = ("event_type", "alert")  # in Suricata's log, which also has flows and statistics


@dataclass(frozen=True)
class AlertSigns:
    """What a project's alerts have been like."""

    kinds: frozenset[str]
    fields: frozenset[str]  # folded
    naming: tuple[str, ...]  # the fields that name the kind
    title: str
    moved: set[str] = field(default_factory=set)  # fields that held a known kind, and may hold new ones

    @classmethod
    def of(cls, lines: Schema, kinds: frozenset[str]) -> "AlertSigns":
        assert lines.log
        naming = lines.made_of(lines.log.detector)
        return cls(kinds, frozenset(fold(column.name) for column in lines.columns), naming, lines.log.title)

    def field_in(self, record: Mapping[str, Any]) -> str:
        key, word = _SAYS_ALERT
        is_marked = record.get(key) == word and any(name.startswith(f"{word}.") for name in self.naming)
        if found := self._search(record, "", 1):
            self.moved.add(found)
        return found or (key if is_marked else "")

    def stand_ins(self, record: Mapping[str, Any]) -> list[str]:
        """New text where the kind was, in a line that is mostly like the alerts. It is only a hint."""
        found = []
        for name in self.naming:
            beside = _beside(record, name)
            new = [path for path in beside if fold(path) not in self.fields]
            if fold(name) not in map(fold, beside) and len(new) <= max(len(beside) - len(new), 1):
                found += [path for path in new if isinstance(beside[path], str)]
        return found

    def moved_in(self, alerts: pl.DataFrame, lines: Schema) -> list[str]:
        """Later fields that hold a known kind, in alerts that fell back on their second way to name one."""
        assert lines.log
        first = {column.name for column in lines.columns if column.chosen_by != "later"}
        parents = {name.rpartition(".")[0] for name in self.naming[:-1]}
        later = (v for v in alerts if v.name not in first and v.name.rpartition(".")[0] in parents)
        named, own = [kind for kind in self.kinds if not kind.isdigit()], alerts[lines.log.detector]
        return [v.name for v in later if v.dtype == pl.String and (v.is_in(named) & (v != own)).any()]

    def _search(self, record: Mapping[str, Any], prefix: str, depth: int) -> str:
        for key, value in record.items():
            if isinstance(value, dict) and depth < limits.JSON_DEPTH:
                if found := self._search(value, f"{prefix}{key}.", depth + 1):
                    return found
            elif isinstance(value, str) and (
                (value and prefix + key in self.moved)
                or (value in self.kinds and self._may_name(prefix + key, value))
                or (self.title and prefix + key == self.title and value not in ("", "-"))
            ):
                return prefix + key
        return ""

    def _may_name(self, path: str, kind: str) -> bool:
        """A port or a size may equal a rule's number, so a number needs a field that is named alike."""
        if fold(path) in self.fields:
            return False
        return not kind.isdigit() or any(set(words_of(path)) & set(words_of(name)) for name in self.naming)


def _beside(record: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The fields of the object that would hold `name`, whether the record is nested or flat."""
    outer, dot, rest = name.partition(".")
    if dot and isinstance(inner := record.get(outer), dict):
        return {f"{outer}.{path}": value for path, value in _beside(inner, rest).items()}
    parent = name.rpartition(".")[0]
    return {path: value for path, value in record.items() if not parent or path.startswith(f"{parent}.")}
