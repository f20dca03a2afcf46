"""Giving each column its role: what the user said, and a guess for the rest."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import polars as pl

from raresift.errors import InputError
from raresift.io import limits
from raresift.io.columns import (
    KEY_ROLES,
    NUMBER_ROLES,
    Column,
    Schema,
    fold,
)
from raresift.io.schema.convert import conform
from raresift.io.schema.facts import Facts
from raresift.io.schema.guess import guess, with_reading_rules
from raresift.io.schema.instructions import check_log_roles, said_columns
from raresift.io.schema.profile import Profile
from raresift.io.table import Table
from raresift.io.values.numerals import not_a_number, other_mark, other_unit
from raresift.io.values.numeric_times import DAY_NUMBERS
from raresift.io.values.remarks import NumberNotices
from raresift.io.values.units import in_terms_of
from raresift.io.values.written_times import settled_format
from raresift.messages import notice, quoted


def provisional(schema: Schema, facts: Facts) -> Schema:
    """Keep what the user said in `schema`, and guess the rest from the rows so far. Nothing is refused."""
    said = {column.name: column for column in schema.columns if column.is_said}
    columns = {}
    for name in {**facts.columns, **said}:
        seen = facts.columns.get(name) or Profile()
        if name not in said:
            columns[name] = (
                Column(name, "context", "shown with the alert")
                if schema.log
                else guess(name, seen, facts.rows)
            )
        elif said[name].chosen_by == "user_as_detector":
            columns[name] = replace(said[name], role=guess(name, seen, facts.rows, detector=True).role)
        else:
            columns[name] = said[name]
        if not schema.log:
            columns[name] = with_reading_rules(columns[name], seen, facts.rows)
    for graded in schema.log.severities[:-1] if schema.log else ():  # Only a later file may have these.
        columns.setdefault(graded.column, Column(graded.column, "context", "shown with the alert"))
    taken = {column.role for column in said.values()}
    free = {fold(name): name for name in columns if name not in said}
    if (entity := free.get("entity")) and "entity" not in taken:
        columns[entity] = Column(entity, "entity", "named entity")
    if (id := free.get("id")) and not schema.log:
        seen = facts.columns[id]
        if "id" in taken:
            columns[id] = Column(id, "context", "named id, but not the id")
        elif seen.not_ids or seen.written < facts.rows or seen.ids.repeats:
            columns[id] = Column(id, "context", "named id, but repeated or empty in places")
        else:
            columns[id] = Column(id, "id", "named id, and different in every row")
    guessed = replace(schema, columns=tuple(columns.values()))
    for candidate in _time_candidates(guessed, facts):
        if not facts.columns[candidate.name].not_times:
            columns[candidate.name] = replace(candidate, role="time")
            break
    return replace(schema, columns=tuple(columns.values()))


def refine(schema: Schema, facts: Facts) -> Schema:
    """The final schema for parts that `Profiling` made, with the refusals and notices of the whole."""
    if not facts.rows and not schema.log:
        raise no_rows(facts.name)
    schema = _final(schema, facts)
    remarks = NumberNotices()
    for column in (column for column in schema.columns if column.role in NUMBER_ROLES):
        seen = facts.columns[column.name]
        with pointing_to_logs(schema):
            _check_numbers(column, seen)
        has_own_unit = bool(column.unit) and not seen.units
        read = seen.numbers + has_own_unit * seen.words
        remarks.gaps[column.name] = facts.rows - read if "text" in seen.types else seen.gaps
        words = {word: seen.odd[word][1] for word in column.missing}
        remarks.add(column, words, [column.unit] if has_own_unit else list(seen.units), seen.infinite)
    remarks.tell(facts.name)
    return schema


@contextmanager
def pointing_to_logs(schema: Schema) -> Iterator[None]:
    """A table's numbers must be numbers. If it is really a log, mending them one by one is the wrong way."""
    try:
        yield
    except InputError as error:
        if not schema.looks_like_log:
            raise
        hint = "If each line is one event of a log, name its kind with --detector COLUMN."
        raise InputError(f"{error} {hint}") from None


def _check_numbers(column: Column, seen: Profile) -> None:
    slips = [word for word in seen.odd if word not in column.missing]
    if seen.not_numbers and slips and (seen.units or not column.unit):
        if not column.missing:
            raise InputError(seen.not_numbers)
        cell = f"{seen.odd[slips[0]][1]}, column {quoted(column.name)}: {quoted(slips[0])}"
        raise InputError(f"{cell} {not_a_number(column.name)}")
    for unit, cell in seen.units.items():
        if not in_terms_of(column.unit, unit):
            raise InputError(f"{cell} {other_unit(column.unit, column.name)}")
    if len(seen.marks) > 1:
        first, second = seen.marks
        raise InputError(f"{seen.marks[second]} {other_mark(first)}")


def no_rows(place: str) -> InputError:
    return InputError(f"{place} has no rows. Give a table with a header and at least one row.")


def no_alerts(place: str, detector: str) -> InputError:
    return InputError(
        f"{place} has nothing in {quoted(detector)}. Start the project from a log that has alerts, "
        "and give --detector the column that names each."
    )


def no_time(place: str) -> InputError:
    return InputError(f"An alert log needs the time of each line. Name its column in {place} with --time.")


def with_role(
    schema: Schema, frame: pl.DataFrame, name: str, role: str, levels: Sequence[str] = ()
) -> Schema:
    """Change one column's role, having checked that its stored values can take it."""
    old, role = schema.find(name), fold(role)
    if "id" in (old.role, role) and old.role != role:
        raise InputError("The id column cannot change: tags are tied to it. Start a new project with --id.")
    if role == "level" and not levels:
        levels = old.levels
    table = Table.of(frame, "the project")
    alone = Schema(said_columns(frame.columns, table.name, [Column(old.name, role, levels=tuple(levels))]))
    table = Table.of(frame.get_column(alone.columns[0].name).to_frame(), table.name)
    facts = Facts.of(table, alone)
    (new,) = provisional(alone, facts).columns
    # A kind of alert stays the same kind.
    new = replace(new, severity=old.severity, weight=old.weight, key=old.key)
    new = replace(new, templates=old.templates, former=old.former)
    new = replace(new, source=old.source, own_name=old.own_name)
    # Rows are stored without what their converter took off.
    new = replace(new, unit=old.unit or new.unit, missing=old.missing or new.missing)
    columns = [new if column is old else column for column in schema.columns]
    if role in KEY_ROLES:
        displaced = [column for column in columns if column.role == role and column is not new]
        columns = [Column(c.name, "context", f"was the {role}") if c in displaced else c for c in columns]
    changed = replace(
        schema, columns=tuple(columns), timed=role == "time" or (schema.timed and old.role != "time")
    )
    if schema.log:
        check_log_roles(changed.columns, schema.log)
    _check_usable(changed, facts)
    conform(table, replace(changed, columns=(new,)))
    return changed


def _time_candidates(schema: Schema, facts: Facts) -> list[Column]:
    """The columns that look like the time and are left as context, best first."""
    free = [c.name for c in schema.columns if c.role == "context" and not c.is_said and fold(c.name) != "id"]
    free = [name for name in free if name in facts.columns]
    guesses = [] if schema.timed else [guess(name, facts.columns[name]) for name in free]
    return [column for chooser in ("times", "steps") for column in guesses if column.chosen_by == chooser]


def _final(schema: Schema, facts: Facts) -> Schema:
    schema = provisional(schema, facts)
    if schema.log and not facts.columns.get(schema.log.detector, Profile()).texts:
        raise no_alerts(facts.name, schema.log.detector)
    unkeyed = [replace(c, role="context") if c.role == "time" else c for c in schema.columns]
    for name in (c.name for c in _time_candidates(replace(schema, columns=tuple(unkeyed)), facts)):
        if name == schema.time:
            break
        if schema.log:
            raise InputError(facts.columns[name].not_times)
        notice(f"{quoted(name)} is kept as context, not as the time. {facts.columns[name].not_times}")
    _check_usable(schema, facts)
    check_counters(schema)
    if schema.time and schema.options.date_format is None:
        # One part, or tomorrow's file, may be too short to prove how its times are written.
        seen, (low, high) = facts.columns[schema.time], DAY_NUMBERS
        steps = not seen.words and (seen.low < low <= seen.high or seen.low <= high < seen.high)
        date_format = "%s" if steps else settled_format(seen.day_first, seen.month_first)
        return replace(schema, options=replace(schema.options, date_format=date_format))
    return schema


def check_counters(schema: Schema) -> None:
    for column in schema.columns:
        if column.role == "counter" and not schema.timed:
            raise InputError(
                f"{quoted(column.name)} is a counter, and its rate needs time. Name the time with --time or "
                f"--role COLUMN=time, or give {quoted(column.name)} another role, such as measure."
            )


def _check_usable(schema: Schema, facts: Facts) -> None:
    if schema.log and schema.time is None:
        raise no_time(facts.name)
    if not schema.detectors:
        reasons = "; ".join(f"{quoted(c.name)} is {c.role} ({c.why})" for c in schema.columns[:5])
        raise InputError(
            f"{facts.name} has no detector column: {reasons}. Name one with --role COLUMN=detector or, "
            "if each line is one alert, with --detector COLUMN."
        )
    if len(schema.detectors) > limits.DETECTORS:
        raise InputError(
            f"{facts.name} has {len(schema.detectors):,} detectors, and the limit is {limits.DETECTORS:,}. "
            "Leave some out with --ignore."
        )
    limits.check_timed_rows("the project", schema, facts.rows)
    for column in () if schema.log else schema.detectors:
        if column.role == "category" and column.name in facts.columns:
            limits.check_categories(facts.name, column.name, len(facts.columns[column.name].texts))
