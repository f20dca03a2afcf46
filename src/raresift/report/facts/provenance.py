"""What it takes to repeat a run: its inputs, the roles of their columns, and the settings."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from raresift.io.columns import KEY_ROLES, ROLES, Column, ReadOptions, Schema
from raresift.messages import some
from raresift.policy.table import Policy
from raresift.project.fitting.fit import Fit
from raresift.project.project import OpenProject
from raresift.report.facts.commands import commands, tuning_options
from raresift.report.phrases import brief, window
from raresift.scoring.settings import Settings

COLUMNS_LISTED = 10
POLICY_LINES_LISTED = 10


@dataclass(frozen=True)
class Provenance:
    inputs: list[dict[str, str]]  # name and sha256
    settings: list[tuple[str, str]]
    columns_by_role: dict[str, str]
    commands: list[str]


def provenance(project: OpenProject, fit: Fit, in_steps: bool) -> Provenance:
    source = fit.prepared.line_schema or fit.prepared.rows.schema
    columns = source.columns
    if source.log:
        kinds = (c for c in fit.prepared.rows.schema.columns if c.role not in KEY_ROLES)
        columns = (*(c for c in columns if c.name != source.log.detector), *kinds)
    by_role = {role: [column for column in columns if column.role == role] for role in ROLES}
    return Provenance(
        project.database.get("inputs"),
        [*_tuning(fit.settings), *_reading(source, in_steps)],
        {role: _listed(found) for role, found in by_role.items() if found},
        commands(project, fit),
    )


def _listed(columns: Sequence[Column]) -> str:
    """Every column whose role the user chose. The same files give the others the same roles again."""
    chosen = [column.name for column in columns if column.is_said]
    guessed = [column.name for column in columns if not column.is_said]
    return some(map(brief, chosen + guessed), max(len(chosen), COLUMNS_LISTED))


def _tuning(settings: Settings) -> list[tuple[str, str]]:
    """The method, the classes, and whatever else is not as it comes."""
    changed = tuning_options(settings, Settings())
    return [
        *({"method": settings.method, "classes": ", ".join(settings.classes)}).items(),
        *(
            (name.replace("_", " "), value)
            for name, value in changed.items()
            if isinstance(value, str) and name not in ("method", "classes", "policy")
        ),
        *settings.weights_in_words(),
        *_policy(settings.policy),
        *((f"direction of {name}", way) for name, way in settings.directions.items()),
    ]


def _policy(policy: Policy) -> list[tuple[str, str]]:
    if len(policy) > POLICY_LINES_LISTED:
        return [("policy", f"{len(policy):,} lines, with the digest {policy.digest}")]
    return [(f"policy line {number}", line.in_words()) for number, line in enumerate(policy, 1)]


def _reading(source: Schema, in_steps: bool) -> list[tuple[str, str]]:
    usual = asdict(ReadOptions())
    several = source.log.sources if source.log else ()
    lines = [
        (name.replace("_", " ") + whose, ", ".join(given) if isinstance(given, tuple) else str(given))
        for whose, schema in ({f" of {each.name}": each.schema for each in several} or {"": source}).items()
        for name, given in asdict(schema.options).items()
        if given != usual[name]
    ]
    lines += [
        (f"levels of {column.name}", ", ".join(column.levels)) for column in source.columns if column.levels
    ]
    if source.time:
        lines.append(("time", "rows are series" if source.timed else "only shown"))
    if several:
        lines.append(("sources", ", ".join(each.name for each in several)))
    if source.log:
        length = window(source.log.window_seconds, in_steps)
        lines.append(("alert log", f"counted by {source.log.detector} in windows of {length}"))
    return lines
