"""What `tune --weight` does to the settings: for one detector, for a wildcard, or on some entities only."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from raresift.errors import InputError
from raresift.io.columns import DETECTOR_ROLES, Column, Schema, fold
from raresift.logs.windows import WindowRows
from raresift.messages import notice, quoted, some
from raresift.policy.table import CONDITIONS, NEVER, Policy, PolicyLine
from raresift.rows.stored import Rows
from raresift.rows.weights import weight_by
from raresift.rows.wildcards import is_wildcard, literally, matches, names_kind
from raresift.scoring.settings import DEFAULT, Settings, number

Asked = Mapping[str, float | str]


def detector_named(schema: Schema, name: str) -> Column:
    column = schema.find(name)
    if column.role not in DETECTOR_ROLES:
        raise InputError(
            f"{column.name!r} is not read by the model. Have it read with --role {column.name}=detector."
        )
    return column


def with_weights(settings: Settings, asked: Asked, schema: Schema, fields: Sequence[str] = ()) -> Settings:
    """Each weight overrules those given before it. `default` takes back the one given under that name."""
    weights, wildcards = dict(settings.weights), settings.wildcards
    for text, given in asked.items():
        weight = _weight(text, given)
        others = tuple(pair for pair in wildcards if fold(pair[0]) != fold(text))
        if weight is None and others != wildcards:
            wildcards = others
        elif field := _field_named(text, schema, fields):
            weights = {
                name: w
                for name, w in (weights | {field: weight}).items()
                if w is not None and (name, w) != (field, 1)
            }
        elif _is_name(text, schema):
            name = detector_named(schema, text).name
            weights[name] = weight_by(wildcards, name) if weight is None else weight
            if weights[name] == weight_by(wildcards, name):
                del weights[name]
        else:
            _notice_if_unmatched(text, schema)
            weights = {name: w for name, w in weights.items() if not matches(text, name)}
            is_idle = weight is None or (weight == 1 and not others)
            wildcards = others if is_idle else (*others, (text, weight or 0.0))
    return replace(settings, weights=weights, wildcards=wildcards)


def with_mutes(settings: Settings, asked: Asked, entities: Sequence[str], schema: Schema) -> Settings:
    """A mute is a `never` line of the policy that has only a kind and an entity."""
    if not asked or not entities or not all(entity.strip() for entity in entities):
        raise InputError(
            "--on takes an entity, and goes with --weight, as in --weight KIND=0 --on 'backup-*'."
        )
    frame = settings.policy.frame
    others = [pl.col(name) == "" for name in CONDITIONS if name not in ("entity", "kind")]
    is_mute = pl.all_horizontal(
        pl.col("action") == NEVER, pl.col("entity") != "", pl.col("kind") != "", *others
    )
    now = settings.policy.renamed(schema.renamed).frame.with_row_index().filter(is_mute)
    mutes: dict[int, tuple[str, str]] = {
        at: (k, e) for at, k, e in now.select("index", "kind", "entity").rows()
    }
    lines = frame.with_row_index()
    for text, given in asked.items():
        if (weight := _weight(text, given)) not in (0, 1, None):
            raise InputError(f"With --on, a weight is 0 to mute or 1 to unmute, not {given}.")
        is_listed = weight != 0 and any(text == kinds for kinds, _ in mutes.values())
        if _is_name(text, schema) and not is_listed:
            text = literally(detector_named(schema, text).name)
        elif weight == 0:
            _notice_if_unmatched(text, schema)
        for entity in entities:
            covered = [
                at
                for at, (kinds, where) in mutes.items()
                if _covers(text, kinds) and (fold(entity) == fold(where) or matches(entity, where))
            ]
            if weight == 0 and (text, entity) not in mutes.values():
                mutes[at := len(lines)] = text, entity
                line = Policy.of([PolicyLine(NEVER, entity, text)]).frame.with_row_index(offset=at)
                lines = pl.concat([lines, line])
            elif weight != 0 and not covered:
                listed = some(f"{quoted(kinds)} on {quoted(where)}" for kinds, where in mutes.values())
                raise InputError(
                    f"There is no mute of {quoted(text)} on {quoted(entity)}. "
                    f"Unmute with the names that muted. The mutes are: {listed or 'none'}."
                )
            elif weight != 0:
                mutes = {at: mute for at, mute in mutes.items() if at not in covered}
    return replace(
        settings, policy=Policy.of_frame(lines.filter(~is_mute | pl.col("index").is_in(list(mutes))))
    )


def check_entities(entities: Sequence[str], rows: Rows) -> None:
    if not isinstance(rows, WindowRows) or not rows.schema.entity:
        raise InputError(
            "--on is for alert logs that have an --entity. Leave it out to weigh all rows alike."
        )
    known = {name or "" for n in range(len(rows.parts)) for name in rows.keys(n)["entity"].unique()}
    for entity in entities:
        if not any(matches(entity, name) for name in known):
            notice(f"No entity matches {quoted(entity)} so far. They are {some(map(quoted, sorted(known)))}.")


def _covers(text: str, kinds: str) -> bool:
    return text == kinds or names_kind(text, kinds)


def _weight(name: str, given: float | str) -> float | None:
    return None if fold(str(given)) == DEFAULT else number(given, f"The weight of {name!r}")


def _is_name(text: str, schema: Schema) -> bool:
    """A detector's whole name is never taken for a wildcard."""
    names = (*(column.name for column in schema.columns), *schema.renamed)
    return not is_wildcard(text) or any(fold(name) == fold(text) for name in names)


def _notice_if_unmatched(wildcard: str, schema: Schema) -> None:
    if not any(matches(wildcard, column.name) for column in schema.detectors):
        notice(f"No kind or column matches {quoted(wildcard)} so far. A wildcard must match the whole name.")


def _field_named(text: str, schema: Schema, fields: Sequence[str]) -> str | None:
    """A kind of the same name comes first."""
    is_kind = any(fold(column.name) == fold(text) for column in schema.detectors)
    return None if is_kind else next((name for name in fields if fold(name) == fold(text)), None)
