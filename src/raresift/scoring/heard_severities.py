"""Each kind of alert has the gravest severity among its lines that the policy does not set aside."""

from dataclasses import replace

from raresift.io.columns import Schema
from raresift.logs.by_source import NewKinds
from raresift.logs.counting import numbered_keys
from raresift.logs.windows import WindowRows, kinds_of
from raresift.messages import notices_withheld
from raresift.policy.subjects import Subjects
from raresift.policy.table import NEVER, Policy
from raresift.rows.stored import Rows
from raresift.runner import on_threads
from raresift.scoring.heard_lines import HeardLines
from raresift.scoring.rulebook import Rulebook


def after_arrival(before: Schema, counted: Schema, new: Rows, policy: Policy) -> Schema:
    """The rows' schema, which was `before` until all of the `new` lines were `counted` into it."""
    if not policy.only(NEVER):
        return counted
    known = [(kind.severity, kind.weight) for kind in kinds_of(before)]
    known += [("", 1.0)] * (len(kinds_of(counted)) - len(known))
    ungraded = _with_grades(counted, known)
    return counted if ungraded == counted else _graded(ungraded, new, policy)


def after_change(schema: Schema, lines: Rows | None, before: Policy, policy: Policy) -> Schema:
    """The rows' schema under another policy. A kind whose lines were all dropped keeps its severity."""
    if not lines or before.only(NEVER) == policy.only(NEVER) or not Subjects(schema, lines.schema).scales:
        return schema
    rows = WindowRows(lines.folder, schema, [])
    stored = {
        kind for part in lines.parts for kind in numbered_keys(rows, lines.schema, part)["kind"].unique()
    }
    known = [("", 1.0) if n in stored else (k.severity, k.weight) for n, k in enumerate(kinds_of(schema))]
    return _graded(_with_grades(schema, known), lines, policy)


def _with_grades(schema: Schema, grades: list[tuple[str, float]]) -> Schema:
    kinds = zip(kinds_of(schema), grades, strict=True)
    changed = {kind.name: replace(kind, severity=text, weight=weight) for kind, (text, weight) in kinds}
    return replace(schema, columns=tuple(changed.get(column.name, column) for column in schema.columns))


def _graded(schema: Schema, lines: Rows, policy: Policy) -> Schema:
    heard = HeardLines(lines, Rulebook(policy, schema, lines.schema))
    aside = {part: heard.set_aside(number) for number, part in enumerate(lines.parts)}
    with notices_withheld():  # unknown severities were told of when the lines came
        for new in list(NewKinds.of(lines.folder, schema, lines.schema, lines.parts, on_threads, aside)):
            schema = new.with_severities(schema)
    return schema
