"""Of the rules that would save much of a kind's noise, the one that leaves an attacker the least room."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from raresift.logs.field_topics import Topic, is_address, topic_of

WHOLE = ""  # as a field: any line of the kind
MOST_VALUES = 8  # of one field, so that a person can read them
LEAST_LINES, LEAST_SHARE = 3, 0.02  # of one value. A rarer one, such as a client's port, is there by chance
MUST_SAVE = 0.5  # of what the widest rule saves
# How little a condition leaves open. A kind often implies its program, but never the whole command.
_NARROWS = {
    Topic.COMMAND: 5,
    Topic.OBJECT: 3,
    Topic.FROM: 3,
    Topic.TO: 3,
    Topic.WHO: 3,
    Topic.PARENT: 2,
    Topic.PROGRAM: 1,
}
_ENTITY_NARROWS, _ENOUGH_FOR_GRAVE = 3, 3


@dataclass(frozen=True)
class Choice:
    kind: int
    entities: tuple[str, ...]  # none: any
    field: str
    values: tuple[str, ...]
    lines: int

    @property
    def holds(self) -> pl.Expr:
        named = (("entity", self.entities), ("key", self.values))
        tests = (pl.col(key).is_in(pl.Series(own).str.to_lowercase().implode()) for key, own in named if own)
        return pl.all_horizontal(pl.col("kind") == self.kind, *tests)

    @property
    def narrows(self) -> int:
        return _ENTITY_NARROWS * bool(self.entities) + min(map(self._narrows, self.values), default=0)

    def _narrows(self, value: str) -> int:
        topic = topic_of(self.field, value)
        is_party = topic in (Topic.WHO, Topic.FROM, Topic.TO)
        if is_party and any(_is_in(entity, value) for entity in self.entities):  # the entity again
            return 0
        if value.isdigit():  # a port
            return 1
        if topic == Topic.FROM and not is_address(value):  # such as the service that wrote the line
            return 1
        return _NARROWS.get(Topic.OTHER if topic is None else topic, 0)


def _is_in(name: str, value: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", value, re.IGNORECASE))


def narrowest(tallies: pl.DataFrame, least: float, is_grave: bool, by_entity: bool) -> Choice | None:
    """`tallies` count one kind's `lines`, and those that must be `kept`, by `field`, `key` and `entity`."""
    fields = tallies.partition_by("field")
    choices = [choice for own in fields for choice in _choices(own, by_entity)]
    choices = [choice for choice in choices if not is_grave or choice.narrows >= _ENOUGH_FOR_GRAVE]
    most = max((choice.lines for choice in choices), default=0)
    if most < least:
        return None
    return min(
        (choice for choice in choices if choice.lines >= MUST_SAVE * most),
        key=lambda c: (-c.narrows, -c.lines, len(c.values), len(c.field), c.field),
    )


def _choices(own: pl.DataFrame, by_entity: bool) -> Iterator[Choice]:
    """On one field: its values anywhere, and on some entities. None has a line that must be kept."""
    kind, field = own["kind"][0], own["field"][0]

    def choice(lines: pl.DataFrame, on_entities: bool) -> Choice:
        entities = _names(lines, "entity", "name") if on_entities else ()
        values = _names(lines, "key", "value") if field != WHOLE else ()
        return Choice(kind, entities, field, values, int(lines["lines"].sum()))

    anywhere = _commonest(_safe(own, "key"), "key")
    yield choice(anywhere, False)
    if by_entity:
        named = own.filter(~pl.col("entity").str.contains("\0", literal=True))
        yield choice(_commonest(named.join(anywhere, on="key", how="semi"), "entity"), True)
        yield choice(_commonest(_commonest(_safe(named, "entity"), "entity"), "key"), True)


def _safe(lines: pl.DataFrame, key: str) -> pl.DataFrame:
    return lines.filter(pl.sum("kept").over(key) == 0)


def _commonest(lines: pl.DataFrame, key: str) -> pl.DataFrame:
    counts = lines.group_by(key).agg(pl.sum("lines"))
    counts = counts.filter(pl.col("lines") >= LEAST_LINES, pl.col("lines") >= LEAST_SHARE * pl.sum("lines"))
    return lines.join(counts.sort("lines", key, descending=True).head(MOST_VALUES), on=key, how="semi")


def _names(lines: pl.DataFrame, key: str, written: str) -> tuple[str, ...]:
    return tuple(lines.group_by(key).agg(pl.min(written)).sort(key)[written])
