"""The kinds of alert in a log: the number, name and severity of each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from raresift.core.arrays import Ints
from raresift.io import limits
from raresift.io.columns import KEY_ROLES, AlertLog, Column, Schema, Severity, fold
from raresift.io.values.free_text import BREAK
from raresift.io.values.severity import grade, weights
from raresift.io.values.texts import to_categories
from raresift.logs.templates import MOST_COMPARED, Templates, proposals, templates_of
from raresift.logs.windows import kinds_of
from raresift.messages import notice, quoted, some
from raresift.runner import Runner
from raresift.store.parts import Part

_CLASH = " (alert)"
_TITLES_COMPARED = 50
_GAP = "\u2026"
# Past the limit, kinds are counted together.
_ALIKE, OTHER_KINDS = " (and alike)", "(other kinds)"
_RULE_NUMBER = re.compile(r"\d+(:\d+)?")  # Snort's has its generator's before it
_NUMBERED = re.compile(r"\S*\d\S*")


def kind_numbers(kinds: pl.Series, schema: Schema, starts: pl.Series) -> pl.Series:
    """For the lines of one source. `by_source.kind_numbers` takes those of any."""
    number = {column.name: at for at, column in enumerate(kinds_of(schema))}
    found = {kind: number.get(name) for kind, name in kind_names(kinds.drop_nulls().unique(), schema).items()}
    numbers = kinds.replace_strict(found, default=None, return_dtype=pl.UInt16).cast(pl.UInt16)
    if not (flooded := (templates := templates_of(tuple(kinds_of(schema)))).flooded_windows):
        return numbers
    lines = (starts.is_in(flooded) & kinds.str.contains(BREAK, literal=True)).arg_true()
    pairs = pl.DataFrame({"text": kinds, "start": starts})[lines]
    distinct = pairs.unique()
    known = distinct.with_columns(
        n=pl.Series([templates.kind_of(*each) for each in distinct.rows()], dtype=pl.UInt16)
    )
    return numbers.scatter(lines, pairs.join(known, ["text", "start"], maintain_order="left")["n"])


def kind_names(kinds: Iterable[str], schema: Schema) -> dict[str, str]:
    """For values of the lines' detector column, the names of their columns in the rows' `schema`.

    No kind is named like a key column. A kind that has been counted has the same name tomorrow.
    """
    titled = {column.key: column.name for column in schema.columns if column.key}
    kinds, of_texts = list(kinds), dict[str, str]()
    if texts := [kind for kind in kinds if BREAK in kind]:
        templates = templates_of(tuple(kinds_of(schema)))
        found = ((text, templates.kind_of(text)) for text in texts)  # of a flood, none
        of_texts = {text: "" if number is None else templates.kinds[number].name for text, number in found}
        kinds = [kind for kind in kinds if BREAK not in kind]
    keys = {fold(name) for name in (schema.id, schema.time, schema.entity) if name}
    marks = re.compile(f"({re.escape(_CLASH)})+$")
    names = {k: titled.get(k) or (k + _CLASH if fold(marks.sub("", k)) in keys else k) for k in kinds}
    known, full = {column.name for column in kinds_of(schema)}, is_full(schema)
    for kind in [kind for kind, name in names.items() if name not in known]:
        if (alike := _alike(names[kind])) in known or full:
            names[kind] = alike if alike in known else OTHER_KINDS
    return names | of_texts


def is_crowded(schema: Schema) -> bool:
    """Whether the rows' kinds have passed their limit."""
    kinds = kinds_of(schema)
    return len(kinds) > limits.KINDS_OF_ALERT or any(kind.name.endswith(_ALIKE) for kind in kinds)


def is_full(schema: Schema) -> bool:
    """Whether the spare kinds are used up too."""
    return len(kinds_of(schema)) > limits.KINDS_OF_ALERT + limits.SPARE_KINDS


def _alike(name: str) -> str:
    """Floods of kinds mostly come from a number or an address in the name. A rule's number is all its name.

    >>> _alike("scan of 10.0.0.7") == "scan of \u2026 (and alike)", _alike("5710"), _alike("root shell")
    (True, '5710', 'root shell')
    """
    masked = _NUMBERED.sub(_GAP, name)
    return name if masked == name or _RULE_NUMBER.fullmatch(name) else masked + _ALIKE


Aside = Mapping[Part, Ints]  # the offsets of lines that say nothing


@dataclass(frozen=True)
class Descriptions:
    """What some lines say of their kinds, by the value of the detector column."""

    titles: Mapping[str, Sequence[str]]
    severities: Mapping[str, Iterable[tuple[int, str]]]  # each with its place in `AlertLog.severities`

    @classmethod
    def of(
        cls, folder: Path, log: AlertLog, lines: Sequence[Part], run: Runner, aside: Aside | None = None
    ) -> "Descriptions":
        titles, severities = defaultdict[str, set[str]](set), defaultdict[str, set[tuple[int, str]]](set)
        read = (
            run(partial(_said_of_kinds, folder, log, aside or {}), lines, "")
            if log.title or log.severities
            else ()
        )
        for described, graded in read:
            for kind, title in described:
                titles[kind].add(title)
            for kind, place, text in graded:
                severities[kind].add((place, text))
        return cls({kind: sorted(found) for kind, found in titles.items()}, severities)


def with_templates(schema: Schema, lines: pl.DataFrame, proposed: dict[str, str]) -> Schema:
    """With kinds for the masked messages among some lines, which have a `kind` and a `start`."""
    lines = lines.select("kind", "start").filter(pl.col("kind").str.contains(BREAK, literal=True))
    if not lines.height:
        return schema
    lines = lines.filter(kind_numbers(lines["kind"], schema, lines["start"]).is_null())
    if not lines.height:
        return schema
    keys = [column for column in schema.columns if column.role in KEY_ROLES]
    templates = Templates(kinds_of(schema), (column.name for column in keys))
    templates.take(lines.unique(maintain_order=True).iter_rows(), proposed)
    return replace(schema, columns=(*keys, *templates.kinds))


def first_templates(folder: Path, log: AlertLog, lines: Sequence[Part], run: Runner) -> dict[str, str]:
    """For the masked messages that a log begins with."""
    texts: dict[str, None] = {}
    for more in run(partial(_masked_texts, folder, log), lines, ""):
        texts |= dict.fromkeys(more[: MOST_COMPARED - len(texts)])
    return proposals(texts)


def _masked_texts(folder: Path, log: AlertLog, lines: Part) -> list[str]:
    texts = lines.column(folder, log.detector, verify=False).unique(maintain_order=True)
    return texts.filter(texts.str.contains(BREAK, literal=True)).head(MOST_COMPARED).to_list()


def with_kinds(
    schema: Schema, kinds: pl.Series, source: Schema, said: Descriptions, may_refuse: bool
) -> Schema:
    """A kind that is new gets the next number, and is a detector like any other."""
    known, kinds = {column.name for column in kinds_of(schema)}, kinds.unique()
    named = kind_names(kinds.filter(~kinds.str.contains(BREAK, literal=True)), schema)
    new = {name: kind for kind, name in named.items() if name not in known}
    if new and may_refuse and not is_crowded(schema):
        limits.check_kinds(source, len(known) + len(new))
    if len(known) + len(new) > limits.KINDS_OF_ALERT:
        new = {_alike(name): kind for name, kind in new.items()}
    if len(new) > (room := max(limits.KINDS_OF_ALERT + limits.SPARE_KINDS - len(known), 0)):
        new = dict(sorted(new.items())[:room]) | {OTHER_KINDS: ""}
    columns = []
    for name, kind in new.items():
        column = Column(name, "count", "alerts of this kind in the window")
        if _RULE_NUMBER.fullmatch(kind) and kind in said.titles:
            column = replace(column, name=f"{template_of(said.titles[kind])} (rule {kind})", key=kind)
        columns.append(column)
    return replace(schema, columns=(*schema.columns, *sorted(columns, key=lambda column: column.name)))


def with_severities(schema: Schema, log: AlertLog, said: Descriptions) -> Schema:
    """Each kind has the gravest severity of its lines so far."""
    name_of = kind_names(said.severities, schema)
    texts = {column.name: column.severity for column in kinds_of(schema) if column.severity}
    by_scale: dict[Severity, dict[str, str]] = defaultdict(dict)
    if len(log.severities) == 1:
        by_scale[log.severities[0]] = texts
    for kind, found in said.severities.items():
        if not name_of[kind]:
            continue
        first, name = min(place for place, _ in found), name_of[kind]
        scale = log.severities[first]
        seen = {text for place, text in found if place == first} | ({texts[name]} if name in texts else set())
        seen.update(filter(None, [by_scale[scale].get(name)]))  # of the kinds that are counted with it
        by_scale[scale][name] = max(sorted(seen), key=partial(_order, scale))
    changed, unknown, met = dict[str, tuple[str, float]](), set[str](), set(name_of.values())
    for scale, of_kinds in by_scale.items():
        weight = weights(of_kinds, scale)
        changed |= {name: (text, weight.get(name, 1.0)) for name, text in of_kinds.items()}
        unknown |= {text for name, text in of_kinds.items() if name not in weight and name in met}
    if unknown:
        notice(
            f"Severities that say nothing of how grave an alert is get no weight: "
            f"{some(map(quoted, sorted(unknown)))}. To order them, give `init` --severity COLUMN and "
            "--levels COLUMN=A,B,C, the least grave first."
        )
    columns = (
        replace(c, severity=changed[c.name][0], weight=changed[c.name][1]) if c.name in changed else c
        for c in schema.columns
    )
    return replace(schema, columns=tuple(columns))


def template_of(titles: Sequence[str]) -> str:
    """What the descriptions of one rule have in common.

    >>> template_of(["CVE-2024-1 affects libssl3", "CVE-2023-77 affects vim"]) == "CVE-\u2026 affects \u2026"
    True
    """
    shared = set.intersection(*(set(re.findall(r"\w+", title)) for title in titles))
    if not any(map(str.isalpha, shared)):
        return titles[0] + (" and others" if titles[1:] else "")
    masked = re.sub(r"\w+", lambda word: word[0] if word[0] in shared else _GAP, titles[0])
    return re.sub(rf"{_GAP}(\W*{_GAP})+", _GAP, masked)


def _order(scale: Severity, text: str) -> tuple[bool, float]:
    return (found := grade(text, scale)) is not None, found or 0.0


def _said_of_kinds(
    folder: Path, log: AlertLog, aside: Aside, lines: Part
) -> tuple[list[tuple[str, str]], list[tuple[str, int, str]]]:
    kinds = lines.column(folder, log.detector, verify=False)
    if len(aside.get(lines, ())):
        kinds = kinds.cast(pl.String).scatter(aside[lines], None)

    def pairs(name: str) -> pl.DataFrame:
        texts = to_categories(lines.column(folder, name, verify=False))
        return pl.DataFrame({"kind": kinds, "text": texts}).drop_nulls().unique()

    titles = pairs(log.title).sort(pl.col("text").hash()).group_by("kind").head(_TITLES_COMPARED)
    graded = [(k, at, text) for at, s in enumerate(log.severities) for k, text in pairs(s.column).rows()]
    return titles.rows(), graded
