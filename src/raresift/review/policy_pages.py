"""The policy as the page lists it, and its changes. Lines go by their cells, since their numbers shift."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import polars as pl

from raresift.errors import InputError
from raresift.policy.spans import bounds
from raresift.policy.subjects import Subjects
from raresift.policy.table import CELLS, Policy
from raresift.project.fitting.current_rows import Contents
from raresift.project.fitting.prepared_rows import PreparedRows
from raresift.project.project import OpenProject
from raresift.project.tuning import policy_store
from raresift.project.tuning.policy_hits import last_times
from raresift.review.paging import Page
from raresift.review.receipts import OutOfDateError, Request, once
from raresift.review.records import Record, cell_text
from raresift.rows.clock import are_step_numbers, step_numbers
from raresift.search.sources import search_table

LINES_PER_PAGE = 10
MOST_CHANGES, MOST_PREVIEWED = 10, 5
MOST_COLUMNS, LONGEST_CELL = 12, 300  # of the examples
FORM = ("entity", "kind", "field", "value", "start", "end", "severity")  # in pairs
Cells = Mapping[str, str]


@dataclass(frozen=True)
class Change:
    """`take_back` is the number of an earlier change, and stands for its reverse."""

    add: Sequence[Cells] = ()
    remove: Sequence[Cells] = ()
    take_back: int | None = None


def form_record(prepared: PreparedRows) -> Record:
    """The cells that can match in this project, and how its times are written."""
    subjects = Subjects(prepared.rows.schema, prepared.line_schema)
    stored, counts_steps = subjects.stored, prepared.time and prepared.time.counts_steps
    needs = {"entity": stored.entity, "kind": subjects.lines, "severity": subjects.scales}
    needs |= dict.fromkeys(("start", "end"), stored.time)
    zone = subjects.rows.options.timezone or "UTC"
    return {
        "cells": [name for name in FORM if needs.get(name, True)],
        "time": "step" if counts_steps else f"YYYY-MM-DD or with hh:mm, {zone}",
    }


def page_of(project: OpenProject, search: str, number: int) -> Record:
    """The newest lines come first."""
    lines, contents = project.policy(), project.contents()
    ends = bounds(lines["end"], contents.rows.schema.options.timezone, True)
    found = lines.with_columns(has_ended=(ends < _now(contents)).fill_null(False))
    shown = found.select(*CELLS, "by", "at", ended=pl.when("has_ended").then(pl.lit("ended")))
    found = found.filter(search_table(search, shown))
    page = Page.of(found.height, number, LINES_PER_PAGE)
    return {
        "all": lines.height,
        **page.record,
        "unit": _unit(contents),
        "lines": found.reverse()[page.items].to_dicts(),
        "changes": [
            {"number": change.number, "by": change.by, "at": change.at}
            | {"added": _summary(change.added), "removed": _summary(change.removed)}
            for change in policy_store.latest(project.database, MOST_CHANGES)
        ],
    }


def _now(contents: Contents) -> int:
    """Where times are steps, it is the last one."""
    lasts = last_times(contents)
    return int(lasts.max()) if are_step_numbers(lasts) else time.time_ns() // 1000


def _unit(contents: Contents) -> str:
    return "alert" if contents.lines else "row"


def _summary(lines: Policy) -> Record:
    return {"lines": len(lines), "first": asdict(lines[0]) if lines else None}


def preview(project: OpenProject, change: Change) -> Record:
    """`seen` is what `save` asks for."""
    while True:  # the numbers hold only for the policy that they were looked up in
        policy, contents = project.settings.policy, project.contents()
        found = project.preview_policy(*_resolved(project, policy, change))
        if found.digest == policy.digest:
            break
    added, removed = (
        [
            asdict(line) | {"hits": n, "share": n / max(found.total, 1)}
            for line, n in zip(lines[:MOST_PREVIEWED], hits, strict=False)
        ]
        for lines, hits in ((found.added, found.hits), (found.removed, found.removed_hits))
    )
    cautions = [
        f"{found.added[each.line - 1].in_words()}. " * (len(found.added) > 1) + each.text
        for each in found.cautions[:MOST_PREVIEWED]
    ]
    return {
        "seen": found.digest,
        "unit": _unit(contents),
        "added": added,
        "more_added": len(found.added) - len(added),
        "removed": removed,
        "more_removed": len(found.removed) - len(removed),
        "cautions": cautions,
        "examples": _examples(
            found.examples, contents, [line.field for line in found.added[:MOST_PREVIEWED]]
        ),
    }


def _examples(frame: pl.DataFrame, contents: Contents, fields: Sequence[str]) -> Record:
    """When, who and what come first, and then the fields that the lines name."""
    schema = contents.taken.schema
    first = [schema.time, schema.entity, schema.log and (schema.log.title or schema.message), *fields]
    hidden = {column.name for column in schema.columns if column.role == "ignore"}
    if schema.log and (schema.message or schema.log.sources):
        hidden.add(schema.log.detector)  # it holds a masked message, or the mark of its source
    names = [
        name
        for name in dict.fromkeys([*first, *frame.columns])
        if name in frame.columns and name not in hidden
    ]
    if schema.time in names and are_step_numbers(last_times(contents)):
        frame = frame.with_columns(step_numbers(frame[schema.time or ""]))
    texts = {name: [cell_text(cell)[:LONGEST_CELL] for cell in frame[name]] for name in names}
    columns = [name for name in texts if any(texts[name])][:MOST_COLUMNS]
    return {"columns": columns, "rows": list(zip(*map(texts.__getitem__, columns), strict=True))}


def save(project: OpenProject, request: Request, change: Change, seen: str) -> None:
    with once(project, request) as entries:
        if entries is not None:
            if (policy := project.settings.policy).digest != seen:
                raise OutOfDateError("Someone has changed the policy since the preview.")
            project.change_policy(*_resolved(project, policy, change), reviewer=request.reviewer, seen=seen)


def _resolved(project: OpenProject, policy: Policy, change: Change) -> tuple[Sequence[Cells], list[int]]:
    """The lines to add, and the numbers of those to remove."""
    if change.take_back is None:
        cells = [[line.get(name, "") for name in CELLS] for line in change.remove]
        gone = pl.DataFrame(cells, dict.fromkeys(CELLS, pl.String), orient="row").unique()
        if len(numbers := _numbers(policy, gone)) < gone.height:
            raise InputError(
                "Someone has changed or removed this line meanwhile. Close this, and look at it again."
            )
        return change.add, numbers
    earlier = policy_store.numbered(project.database, change.take_back)
    back, numbers = policy_store.missing_from(policy, earlier.removed), _numbers(policy, earlier.added.frame)
    if not back.height and not numbers:
        raise InputError("Nothing of this change is left to take back.")
    return back.select(CELLS).to_dicts(), numbers


def _numbers(policy: Policy, lines: pl.DataFrame) -> list[int]:
    return policy.frame.with_row_index("line", 1).join(lines, on=CELLS, how="semi")["line"].to_list()
