"""Commands that set a project up: init, add and tune."""

import shlex
from typing import Annotated, Any

from typer import Option

import raresift
from raresift.cli.options import (
    Classes,
    Data,
    DateFormat,
    Encoding,
    Levels,
    Method,
    ProjectPath,
    Roles,
    Scheduler,
    Sheet,
    further_log,
    layout,
    pairs,
    reading,
    refuse_idle,
    takes,
)
from raresift.cli.policy import show_policy
from raresift.cli.terminal import say, show, show_table
from raresift.io.columns import DETECTOR_ROLES, KEY_ROLES, Column, Schema
from raresift.messages import plural, some

MOST_COLUMNS_LISTED = 60
MOST_FIELDS_LISTED = 20  # of an alert log


@takes(layout, reading)
def init(
    project: ProjectPath,
    data: Data,
    start_from: Annotated[
        str | None, Option("--from", metavar="PROJECT", help="Take its options, and what its tags taught.")
    ] = None,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Copy rows into a new project, and show the role of each column."""
    with raresift.Project.create(
        project, data, start_from=start_from, scheduler=scheduler, **options
    ) as opened:
        from raresift.logs.lines import lines_by_source

        lines = opened.line_rows
        show(f"Created {project}: {_contents_in_words(opened)}.\n")
        show_roles((lines or opened.rows).schema)
        if lines and len(counts := lines_by_source(lines)) > 1:
            show()
            show_table(("source", "lines"), counts.items())
        if not lines and opened.schema.looks_like_log:
            say(
                "Note: if each line is one alert, start again with --detector COLUMN, naming the kind of "
                "alert, --time COLUMN and --entity COLUMN. Alerts are then counted per window."
            )
        elif opened.schema.time and not opened.schema.timed:
            say("Note: times are only shown. To learn from how rows unfold, name the column with --time.")
    name = shlex.quote(str(project))
    say(
        f"Next, tag some cards: `raresift review {name}`\n"
        f"Or in a spreadsheet:  `raresift queue {name} --out cards.xlsx`\n"
        f"To change a role:     `raresift tune {name} --role COLUMN=ROLE`"
    )


def _contents_in_words(project: "raresift.Project") -> str:
    from raresift.project.tuning.policy_hits import last_times
    from raresift.rows.clock import are_step_numbers, length_in_words

    schema, rows, lines = project.schema, plural(len(project.rows), "row"), project.line_rows
    if not lines or not lines.schema.log:
        return f"{rows}, {plural(len(schema.detectors), 'sensor' if schema.timed else 'detector')}"
    window = length_in_words(lines.schema.log.window, are_step_numbers(last_times(project.contents())))
    each = [schema.entity_noun, f"window of {window}"]
    return (
        f"{rows} (one for each {' and '.join(filter(None, each))}), "
        f"from {plural(len(lines), 'line')} of {plural(len(schema.detectors), 'kind')}"
    )


def show_roles(schema: Schema) -> None:
    """Every column on a line. Of a wide table or log, those that make a row, then the others by role."""
    from raresift.logs.terms import fields_of

    log, lines = schema.log, list[tuple[str, str, str]]()
    made = [built for built in schema.built if not built.clock_digits]
    notes = {built.name: (" and " if built.joins else ", or else ").join(built.sources) for built in made}
    special = {s.column: "how grave the alert is" for s in log.severities[-1:]} if log else {}
    if log and log.title:
        special[log.title] = "describes the kind"
    if message := schema.message:
        notes[message.name] = f"the template of {message.sources[-1]}"
    special |= {b.name: f"found in {b.sources[-1]}" for b in schema.built if b.from_text == "user"}
    special |= {c.name: c.why for c in schema.columns if log and c.chosen_by == "serials"}
    is_wide = len(schema.columns) > (MOST_FIELDS_LISTED if log else MOST_COLUMNS_LISTED)
    groups: dict[str, list[Column]] = {}
    kind = log.detector if log else None
    for column in sorted(schema.columns, key=lambda c: is_wide and (c.role not in KEY_ROLES, c.name != kind)):
        if column.name == kind:
            lines.append((column.name, "kind", notes.get(column.name, "says which alert a line is")))
        elif is_wide and column.role not in KEY_ROLES and column.name not in special:
            groups.setdefault(column.role, []).append(column)
        else:
            lines.append((column.name, column.role, special.get(column.name, column.why)))
    for role, columns in sorted(groups.items()):
        if log and role == "context" and len(columns) > MOST_FIELDS_LISTED // 2:
            read = len(set(fields_of(schema)) & {c.name for c in columns})
            which = "their values are" if read == len(columns) else f"the values of {read:,} are"
            why = "shown with the alert" + f", and {which} learned from" * bool(read)
            lines.append((f"{len(columns):,} other fields", role, why))
        elif role in DETECTOR_ROLES or len(columns) > MOST_FIELDS_LISTED // 2:
            whys = some(dict.fromkeys(c.why for c in columns), 2)
            lines.append((some((c.name for c in columns), 3), role, whys))
        else:
            lines += [(c.name, role, c.why) for c in columns]
    show_table(("column", "role", "why"), lines)


@takes(further_log, reading)
def add(project: ProjectPath, data: Data, scheduler: Scheduler = None, **options: Any) -> None:
    """Bring in more rows. Tags stay."""
    with raresift.Project.open(project) as opened:
        added = opened.add(data, scheduler=scheduler, **options)
        show(f"Added {plural(added, 'row')}. The project now has {len(opened.rows):,}.")


def tune(
    project: ProjectPath,
    threshold: Annotated[
        str | None,
        Option(metavar="SCORE|SHARE%", help="Dismiss rows under this novelty, or this share of rows."),
    ] = None,
    k: Annotated[str | None, Option(metavar="K", help="How much rarity counts, with --method paper.")] = None,
    weight: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=W",
            help="How much a kind, sensor or column counts; 0 mutes. Takes * and ?. Repeatable.",
        ),
    ] = None,
    on: Annotated[
        list[str] | None,
        Option(metavar="ENTITY", help="Mute (=0) or unmute (=1) only here. Takes * and ?. Repeatable."),
    ] = None,
    policy: Annotated[
        str | None, Option(metavar="FILE", help="A sheet of always and never lines. It replaces the policy.")
    ] = None,
    reviewer: Annotated[str | None, Option(metavar="NAME", help="Who changes the policy.")] = None,
    direction: Annotated[
        list[str] | None,
        Option(metavar="NAME=low", help="Which values alarm: high, low or both. Repeatable."),
    ] = None,
    level: Annotated[
        str | None, Option(metavar="P", help="The probability from which a row is an event.")
    ] = None,
    gap: Annotated[
        str | None, Option(metavar="LENGTH", help="The longest pause within an episode, such as 30s or 15m.")
    ] = None,
    least_rows: Annotated[
        str | None, Option(metavar="N", help="A shorter run of event rows is no episode.")
    ] = None,
    roles: Roles = None,
    levels: Levels = None,
    classes: Classes = None,
    method: Method = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    date_format: DateFormat = None,
) -> None:
    """Show or change the settings. Tags stay.

    The word `default` resets a threshold, a weight, a direction, the policy, the level, the gap or the
    least rows.
    """
    refuse_idle(reviewer is not None and policy is None and not on, "--reviewer", "without --policy or --on")
    of_sheet = {"encoding": encoding, "sheet": sheet, "date_format": date_format}
    for name, given in of_sheet.items():
        refuse_idle(given is not None and policy is None, f"--{name.replace('_', '-')}", "without --policy")
    changes = {
        **of_sheet,
        "threshold": threshold,
        "k": k,
        "weights": pairs(weight, "--weight"),
        "on": on,
        "policy": policy,
        "reviewer": reviewer,
        "directions": pairs(direction, "--direction"),
        "level": level,
        "gap": gap,
        "least_rows": least_rows,
        "roles": pairs(roles, "--role"),
        "levels": pairs(levels, "--levels"),
        "classes": classes,
        "method": method,
    }
    with raresift.Project.open(project) as opened:
        if any(value not in (None, {}) for value in changes.values()):
            opened.tune(**changes)
        fit, lines = opened.fit(), opened.policy()
    settings, prepared = fit.settings, fit.prepared
    events = fit.active_learner.patterns_of(
        fit.read_rows[(fit.read_classes > 0) & ~prepared.aside[fit.read_rows]]
    )
    lost = int((fit.active_learner.pool.novelty[events] < fit.threshold).sum())
    effect = f"dismisses {fit.set_aside:,} of {plural(len(prepared.rows), 'row')} unread"
    effect += f", with {plural(lost, 'tagged event')} among them" if lost else ""
    effect += "" if prepared.active_learner.filter_is_final else ", until an event is tagged"
    is_in_force = prepared.active_learner.filter_is_final or fit.threshold > 0
    show_table(
        ("setting", "value"),
        [
            ("method", settings.method),
            ("classes", ", ".join(settings.classes)),
            (
                "threshold",
                f"{fit.threshold:.4g} ({effect})" if is_in_force else "none (the model judges every row)",
            ),
            *([("k", f"{settings.k:g}")] if settings.method == "paper" else []),
            ("level", f"{fit.model('filter').scorer.level:g}"),
            *fit.grouping_in_words(),
            *settings.weights_in_words(),
            *((f"direction of {name}", way) for name, way in settings.directions.items()),
        ],
    )
    if lines.height:
        show_policy(lines)
    if roles or levels:
        show()
        show_roles(prepared.rows.schema)
