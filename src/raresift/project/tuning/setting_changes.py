"""Working out new settings and roles from what a user asks to change."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from raresift.core.novelty import Threshold
from raresift.errors import InputError
from raresift.io.alerts import parse_window
from raresift.io.columns import KEY_ROLES, Column, ReadOptions, Schema, fold
from raresift.io.schema.roles import check_counters, with_role
from raresift.logs.terms import fields_of
from raresift.logs.windows import WindowRows
from raresift.messages import notice, notices_withheld, quoted, some
from raresift.policy.reading import PolicySource
from raresift.project.tuning import weights
from raresift.rows.counters import with_counters
from raresift.rows.stored import Rows
from raresift.scoring.settings import DEFAULT, Settings, class_names, number

PASSED = ("context", "ignore")
LONGEST_GAP, MOST_LEAST_ROWS = 366 * 86_400, 1_000_000


@dataclass(frozen=True)
class SettingChanges:
    """None or empty leaves a setting as it is, and "default" gives it back to the method.

    `threshold`: the novelty under which rows are dismissed, or a share of rows such as "75%".
    `k`: how much rarity counts in the paper's filter.
    `weights`: how much each detector counts, by name or wildcard, or a field of a log. 0 mutes it.
    `on`: the entities of an alert log to which these weights apply.
    `directions`: which values of each detector alarm: "high", "low" or "both".
    `level`: the probability from which a row is an event.
    `roles`: what each column is for, such as {"port": "category"}.
    `levels`: each ordered column's words, from the lowest up.
    `classes`: their names, the uninteresting one first. It adds classes, or renames them in place.
    `method`: "adaptive" or "paper".
    `gap`: the longest pause within an episode, such as "30m".
    `least_rows`: the fewest rows of an episode.
    `policy`: a sheet, a frame or a list of dicts, whose lines replace those of the policy.
    `reviewer`: who changes the policy.
    `encoding`, `sheet`, `date_format`: how to read the policy's sheet, as for any file.
    """

    threshold: float | str | None = None
    k: float | str | None = None
    weights: Mapping[str, float | str] = field(default_factory=dict)
    directions: Mapping[str, str] = field(default_factory=dict)
    level: float | str | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    classes: str | Sequence[object] | None = None
    method: str | None = None
    gap: float | str | None = None
    least_rows: int | str | None = None
    on: str | Sequence[str] | None = None
    policy: PolicySource | None = None
    reviewer: str = ""
    encoding: str = ReadOptions.encoding
    sheet: str | None = None
    date_format: str | None = None

    @property
    def reading(self) -> dict[str, Any]:
        return {"encoding": self.encoding, "sheet": self.sheet, "date_format": self.date_format}

    def for_log(self, lines: Schema, rows: Schema) -> tuple["SettingChanges", Schema]:
        """Apply the roles that concern an alert log's lines, and leave those that concern kinds of alert."""
        passed = {fold(c.name): c for c in lines.columns if c.role in PASSED}
        kinds = {}
        for name, role in (dict.fromkeys(self.levels, "level") | dict(self.roles)).items():
            if fold(name) in passed and role in PASSED:
                passed[fold(name)] = Column.by_user(passed[fold(name)].name, role)
            elif fold(name) in passed or {role, rows.find(name).role} & {*KEY_ROLES}:
                raise InputError(
                    f"{name!r} cannot become {role}: an alert log's rows are built from its --detector, "
                    "--time and --entity. Start a new project to change those."
                )
            elif role in ("category", "level", "counter"):
                raise InputError(f"{name!r} counts a kind of alert, so it cannot become a {role}.")
            else:
                kinds[name] = role
        columns = tuple(passed.get(fold(column.name), column) for column in lines.columns)
        return replace(self, roles=kinds), replace(lines, columns=columns)

    def schema(self, rows: Rows) -> Schema:
        schema = rows.schema
        wanted: list[tuple[str, str, Sequence[str]]] = [(name, role, ()) for name, role in self.roles.items()]
        wanted += [(name, "level", class_names(order)) for name, order in self.levels.items()]
        for name, role, levels in wanted:
            column = schema.find(name).name
            with notices_withheld():
                stored = pl.DataFrame({column: rows.as_stored(column)})
                schema = with_role(schema, stored, name, role, levels)
        check_counters(schema)
        keys = [(each.timed, each.time, each.entity) for each in (schema, rows.schema)]
        if not isinstance(rows, WindowRows) and (
            keys[0] != keys[1] or "detector" in map(fold, self.roles.values())
        ):
            return with_counters(Rows(rows.folder, schema, rows.parts))
        return schema

    @property
    def _entities(self) -> list[str]:
        return [self.on] if isinstance(self.on, str) else list(self.on or ())

    def check_entities(self, rows: Rows) -> None:
        if self.on is not None:
            weights.check_entities(self._entities, rows)

    def settings(self, before: Settings, schema: Schema, lines: Schema | None = None) -> Settings:
        if self.on is None:
            weighed = weights.with_weights(before, self.weights, schema, fields_of(lines) if lines else ())
        else:
            weighed = weights.with_mutes(before, self.weights, self._entities, schema)
        directions: dict[str, Any] = {
            _ordered_detector(schema, name): way.strip().lower() for name, way in self.directions.items()
        }
        settings = replace(
            weighed,
            classes=before.classes if self.classes is None else class_names(self.classes),
            method=self.method or before.method,
            k=before.k if self.k is None else number(self.k, "k"),
            directions={
                name: way for name, way in {**before.directions, **directions}.items() if way != DEFAULT
            },
        )
        if self.k is not None and settings.k != Settings.k and settings.method != "paper":
            raise InputError("Only the paper's method uses k. Leave it out, or add --method paper.")
        if self.level is not None:
            settings = replace(
                settings, level=None if self.level == DEFAULT else number(self.level, "The level")
            )
        if (self.gap, self.least_rows) != (None, None) and not (schema.timed or lines):
            raise InputError(
                "--gap and --least-rows shape episodes, which need time. Add --role COLUMN=time."
            )
        if self.gap is not None:
            settings = replace(settings, gap=None if self.gap == DEFAULT else _seconds(self.gap))
        if self.least_rows is not None:
            least = None if self.least_rows == DEFAULT else _rows(self.least_rows)
            settings = replace(settings, least_rows=least)
        if self.threshold is not None:
            asked = Threshold() if self.threshold == DEFAULT else Threshold.parse(self.threshold)
            return replace(settings, threshold_share=asked.share, threshold_score=asked.score)
        rescaled = self.roles or self.levels or changes_cards(before, settings)
        return replace(settings, threshold_score=None) if rescaled else settings


def tell_of_counters(schema: Schema, settings: Settings) -> None:
    names = [quoted(column.name) for column in schema.detectors if column.role == "counter"]
    if names and settings.method == "paper":
        notice(f"The paper's method knows no rates, so it judges the total of {some(names)} as a measure.")


def changes_cards(before: Settings, after: Settings) -> bool:
    return after.without_labelling() != before.without_labelling()


def _seconds(gap: float | str) -> float:
    """
    >>> _seconds("2m"), _seconds("30"), _seconds(0.5)
    (120.0, 30.0, 0.5)
    """
    for parse in (lambda: number(gap, ""), lambda: parse_window(str(gap))):
        with suppress(InputError):
            if 1e-6 <= (seconds := float(parse())) <= LONGEST_GAP and "%" not in str(gap):
                return seconds
    raise InputError(
        f"--gap {quoted(gap)} is not a length of up to a year. Write it like 30s, 5m or 1h; "
        "where times are step numbers, like 30."
    )


def _rows(given: int | str) -> int:
    if not (rows := number(given, "--least-rows")).is_integer() or not 1 <= rows <= MOST_LEAST_ROWS:
        raise InputError(f"--least-rows is a whole number from 1 to {MOST_LEAST_ROWS:,}, not {given}.")
    return int(rows)


def _ordered_detector(schema: Schema, name: str) -> str:
    column = weights.detector_named(schema, name)
    if column.role == "category":
        raise InputError(
            f"{column.name!r} holds categories, which have no direction. Order them with --levels."
        )
    return column.name
