"""The telling values of alerts: what tags taught, what is seldom seen, and who did what from where."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from raresift.core.arrays import Ints
from raresift.explain.short_names import shortened
from raresift.explain.value_history import ValueHistory, taught_by, with_history
from raresift.io.columns import Schema
from raresift.io.schema.sources import describing
from raresift.io.values.free_text import USER
from raresift.logs.field_topics import (
    ADDRESS,
    IPV4,
    NOISE,
    USER_IN_TEXT,
    Topic,
    is_address,
    is_roundabout,
    topic_by_name,
    topic_of,
)
from raresift.logs.history import History
from raresift.logs.lines import lines_behind, texts_of
from raresift.logs.term_model import TermModel
from raresift.messages import plural
from raresift.rows.clock import are_step_numbers
from raresift.rows.stored import Rows

COMMONEST, RAREST = 3, 2  # one odd user among many usual ones may be the whole story
MOST_FIELDS = 7
MOST_STANDING_OUT = 2  # So many fields that tags taught come first, and so many that are seldom seen.
ROOM = {Topic.WHO: 2, Topic.FROM: 2, Topic.TO: 3, Topic.OBJECT: 2, Topic.OTHER: 3}  # else one field
ENOUGH_WITHOUT = {Topic.MESSAGE: 3, Topic.OTHER: 5}  # with so many fields, these topics are not needed
LONGEST_VALUE, LONGEST_LIST = 600, 400
KINDS_IN_WORDS = 12
INSIDE_MESSAGES = {"user": USER_IN_TEXT, "address": rf"(?:^|[^\w./])({IPV4})(?:$|[^\w.]|\.\s)"}
_FIELD = ["group", "kind", "field"]
_HISTORY = ("age", "wait", "is_new_here", "rows", "entities", "span", "is_masked", "events")


@dataclass(frozen=True)
class Values:
    """What one field holds in the lines of one kind."""

    counts: dict[str, int]  # lines by value: the commonest values, and then those that stand out
    distinct: int  # values in all
    histories: dict[str, ValueHistory] = field(default_factory=dict)  # of those that the history holds
    inside: str | None = None  # the message from which they were taken, if they are no field of their own

    @property
    def commonest(self) -> str:
        return next(iter(self.counts))

    def shown(self) -> list[tuple[str, int]]:
        return [(text, self.counts[value]) for value, text in self.texts().items()]

    def texts(self) -> dict[str, str]:
        """As many as a reader can take in, cut short."""
        width = LONGEST_VALUE // min(self.distinct, 2)
        texts = shortened([" ".join(value.split()) for value in self.counts], width)
        pairs = list(zip(self.counts, texts, strict=True))
        while len(pairs) > 2 and sum(len(text) for _, text in pairs) > LONGEST_LIST:
            del pairs[len(pairs) // 2]
        return dict(pairs)

    def lines(self) -> list[str]:
        """Each value that is shown, with its history."""
        said = [
            text
            + f" ({self.counts[value]:,})" * (self.distinct > 1)
            + (f" [{self.histories[value]}]" if value in self.histories else "")
            for value, text in self.texts().items()
        ]
        return said + [f"and {self.distinct - len(said):,} more"] * (self.distinct > len(said))

    @property
    def with_history(self) -> str:
        return ", ".join(self.lines())

    def __str__(self) -> str:
        """
        >>> str(Values({"root": 1200, "bob": 1}, 5)), str(Values({"root": 7}, 1))
        ('root (1,200), bob (1) and 3 more', 'root')
        """
        shown = self.shown()
        listed = ", ".join(f"{text} ({lines:,})" if self.distinct > 1 else text for text, lines in shown)
        return listed + (f" and {rest:,} more" if (rest := self.distinct - len(shown)) else "")


Telling = dict[str, dict[str, Values]]  # by kind and field
_Field = dict[str, Any]  # all that is known of one field in the lines of one kind


@dataclass(frozen=True, eq=False)
class RowValues:
    """The values in the lines of some sets of rows, with their histories. No tag changes them."""

    frame: pl.DataFrame
    noun: str | None = None
    in_steps: bool = False

    @classmethod
    def read(
        cls, lines: Rows, schema: Schema, history: History, rows: pl.DataFrame, groups: Ints
    ) -> "RowValues":
        """`rows` have the time and entity columns of `schema`, and `groups` numbers their sets."""
        entity = pl.col(schema.entity).cast(pl.String) if schema.entity else pl.lit(None, pl.String)
        keys = rows.select(
            start=pl.col(schema.time or "").cast(pl.Int64), entity=entity, group=pl.Series(groups)
        )
        keys = keys.with_columns(name=pl.when(pl.n_unique("entity").over("group") > 1).then("entity"))
        order = keys.select(pl.arg_sort_by("start", "entity")).to_series()
        if not (counts := _counted(lines, schema, rows[order], keys["group"].gather(order))).height:
            return cls(counts)
        values = counts.hstack(keys[order].drop("group")[counts["row"]])
        in_steps = are_step_numbers(np.array([history.whole["last"]]))
        return cls(with_history(values, history, schema), schema.entity_noun, in_steps)

    @classmethod
    def joined(cls, parts: Sequence["RowValues"]) -> "RowValues":
        filled = [part for part in parts if part.frame.height]
        return replace(filled[0], frame=pl.concat(part.frame for part in filled)) if filled else parts[0]

    def of_group(self, group: int) -> "RowValues":
        return replace(self, frame=self.frame.filter(group=group)) if self.frame.height else self

    def telling(self, terms: TermModel | None) -> dict[int, Telling]:
        """By set of rows. One with no such values is absent."""
        if not self.frame.height:
            return {}
        frame = self.frame.with_columns(**taught_by(terms, self.frame))
        frame = frame.filter(
            (~pl.col("is_constant") & pl.col("value").ne_missing(pl.col("entity"))).any().over(_FIELD)
        )
        frame = frame.sort(-pl.col("lines").cast(pl.Int64), "value")
        frame = frame.with_columns(place=pl.int_range(pl.len()).over(_FIELD), distinct=pl.len().over(_FIELD))
        is_common = pl.col("place") < COMMONEST
        frame = frame.sort(is_common, -pl.col("taught"), ~pl.col("is_known"), "rows", -pl.col("place"))
        frame = frame.filter(is_common | (pl.int_range(pl.len()).over(_FIELD) < RAREST))
        frame = frame.sort("place").with_row_index("at")
        fields = frame.group_by(_FIELD).agg(
            pl.first("distinct", "inside", "rows"),
            pl.max("taught", "seldom"),
            pl.col("value", "at"),
            is_dull=(pl.col("is_dull") | (pl.col("key") == 0)).all(),
        )
        # One attacker may be behind all lines of a kind, so what names a party or an action is never dropped.
        named = [name for name in fields["field"].unique() if topic_by_name(name) not in (None, Topic.OTHER)]
        may_tell = pl.col("field").is_in(named) | pl.col("value").list.first().str.contains(ADDRESS)
        fields = fields.filter(may_tell | pl.col("inside").is_not_null() | ~pl.col("is_dull"))
        facts = frame.select("lines", "is_known", "name", *_HISTORY).rows()
        found: dict[tuple[int, str], dict[str, _Field]] = defaultdict(dict)
        for each in fields.iter_rows(named=True):
            found[each["group"], each["kind"]][each["field"]] = each
        telling: dict[int, Telling] = defaultdict(dict)
        for (group, kind), own in sorted(found.items()):
            if chosen := _chosen(kind, own):
                telling[group][kind] = {name: self._values(own[name], facts) for name in chosen}
        return dict(telling)

    def _values(self, own: _Field, facts: Sequence[tuple[Any, ...]]) -> Values:
        counts, histories = {}, {}
        for value, at in zip(own["value"], own["at"], strict=True):
            counts[value], is_known, entity, *known = facts[at]
            if is_known:
                histories[value] = ValueHistory(self.noun, entity, self.in_steps, *known)
        return Values(counts, own["distinct"], histories, own["inside"])


def in_words(telling: Telling, rarity: Mapping[str, float], with_history: bool = False) -> str:
    """One line, rarest kind first. Kinds that `rarity` lacks are left out."""
    kinds = sorted(filter(rarity.__contains__, telling), key=lambda kind: (rarity[kind], kind))
    said = [f"{kind}: {fields_in_words(telling[kind], with_history)}" for kind in kinds[:KINDS_IN_WORDS]]
    rest = [f"and {plural(len(kinds) - len(said), 'more kind')}"] if kinds[len(said) :] else []
    return " | ".join(said + rest)


def fields_in_words(fields: Mapping[str, Values], with_history: bool = False) -> str:
    return "; ".join(f"{name} = {own.with_history if with_history else own}" for name, own in fields.items())


def fields_in_lines(fields: Mapping[str, Values]) -> Iterator[str]:
    """For a terminal: a line for each value."""
    for name, values in fields.items():
        for number, line in enumerate(values.lines()):
            yield f"{' ' * (len(name) + 2) if number else f'{name} ='} {line}"


def _counted(lines: Rows, schema: Schema, rows: pl.DataFrame, groups: pl.Series) -> pl.DataFrame:
    """The `lines` and the first `row` of each `group`, `kind`, `field` and `value`."""
    assert lines.schema.log
    counters = (column.name for column in lines.schema.columns if column.chosen_by == "serials")
    untelling = {*describing(lines.schema)[1], *counters}
    names, pieces = [name for name in lines.schema.context if name not in untelling], []
    for number, found in lines_behind(lines, schema, rows) if names and rows.height else ():
        own = found.select("kind", "row", group=groups.gather(found["row"]))
        fields = texts_of(lines, number, found["offset"].to_numpy(), names)
        has_users = USER in fields and fields[USER].count()
        for name, texts in fields.items():
            if texts.null_count() == len(texts):
                continue
            filled = own.with_columns(value=texts).drop_nulls("value")
            counts = filled.group_by("group", "kind", "value").agg(pl.min("row"), lines=pl.len()).lazy()
            pieces.append(counts.with_columns(field=pl.lit(name), inside=pl.lit(None, pl.String)))
            for what, pattern in INSIDE_MESSAGES.items() if topic_by_name(name) == Topic.MESSAGE else ():
                if what == "user" and has_users:  # as a field of its own, which `--message` builds
                    continue
                part = pl.col("value").str.extract(pattern)
                pieces.append(
                    counts.with_columns(part, field=pl.lit(f"{what} in {name}"), inside=pl.lit(name))
                )
    if not pieces:
        return pl.DataFrame()
    whole = pl.concat(pieces).group_by(*_FIELD, "inside", "value").agg(pl.min("row"), pl.sum("lines"))
    return whole.filter(~pl.col("value").str.contains(NOISE)).collect()


def _chosen(kind: str, fields: Mapping[str, _Field]) -> list[str]:
    """What stands out, then the best field of each topic, then the second best. None only repeats another."""
    topics = {name: topic for name, own in fields.items() if (topic := _topic(name, own)) is not None}
    first = {
        name
        for merit in ("taught", "seldom")
        for name in sorted(topics, key=lambda n: (-fields[n][merit], topics[n], n))[:MOST_STANDING_OUT]
        if fields[name][merit] and not fields[name]["is_dull"]
    }
    said, taken, turns = {Topic.OTHER: [_tokens(kind)]}, Counter[Topic](), []
    for name in sorted(topics, key=lambda name: (topics[name], *_rank(name, topics[name], fields[name]))):
        topic, values = topics[name], fields[name]["value"]
        # Both ends of a connection may have the same values, and a user's name may be part of a path.
        rivals = [
            t
            for t in said
            if t == topic
            or topic >= Topic.OTHER
            or Topic.COMMAND <= t <= topic <= Topic.OBJECT
            or fields[name]["inside"]
        ]
        room, tokens = 1 if is_roundabout(name, values[0]) else ROOM.get(topic, 1), _tokens(" ".join(values))
        if (name in first or taken[topic] < room) and not any(
            tokens <= other for t in rivals for other in said[t]
        ):
            said.setdefault(topic, []).append(tokens)
            turns.append(
                (name not in first, topic >= Topic.OTHER, topic == Topic.OTHER, taken[topic], topic, name)
            )
            taken[topic] += 1
    chosen: list[str] = []
    for *_, topic, name in sorted(turns):
        if len(chosen) < ENOUGH_WITHOUT.get(topic, MOST_FIELDS) + len(first) * (topic >= Topic.OTHER):
            chosen.append(name)
    return sorted(chosen, key=lambda name: (topics[name], name))


def _topic(name: str, own: _Field) -> Topic | None:
    if own["inside"]:
        return Topic.TO if is_address(own["value"][0]) else Topic.WHO
    return topic_of(name, own["value"][0])


def _rank(name: str, topic: Topic, own: _Field) -> tuple[object, ...]:
    """Where no topic helps, the rarer wins. A name that says so beats a look, and plain text beats a list."""
    value = own["value"][0]
    rows = own["rows"] if topic == Topic.OTHER else 0
    return (
        rows,
        bool(own["inside"]),
        topic_by_name(name) is None,
        is_roundabout(name, value),
        -len(value),
        name,
    )


@lru_cache(maxsize=4096)
def _tokens(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+(?:\.\d+)*", text.lower()))
