"""The limits that a project has passed. `add` would have refused the rows; a watch says so and goes on."""

from raresift.io import limits
from raresift.logs.kinds import OTHER_KINDS, is_crowded, is_full
from raresift.messages import quoted
from raresift.project.project import OpenProject


def limits_passed(project: OpenProject) -> dict[str, str]:
    """By each one's name, what it means for the user."""
    now, passed = project.contents(), {}
    schema, log = now.rows.schema, now.taken.schema.log
    if log and is_crowded(schema):
        passed["kinds"] = (
            f"{quoted(log.detector)} names more than {limits.KINDS_OF_ALERT:,} kinds of alert. All lines are "
            "kept, but new kinds that differ only in words with digits may be counted as one."
        )
    if log and is_full(schema):
        passed["spare kinds"] = (
            f"All further kinds of alert are counted as {quoted(OTHER_KINDS)}, so a new one may be missed. "
            "Start a new project, and give --detector the rule's name or number, or --message free text."
        )
    for name, values in (project.database.get("categories") or {}).items():
        if len(values) > limits.CATEGORIES:
            passed[f"categories of {name}"] = (
                f"{quoted(name)} has more than {limits.CATEGORIES:,} categories. All rows are kept. If it "
                f"holds ids or free text, use `tune --role {name}=context`."
            )
    if schema.timed and len(now.rows) > limits.TIMED_ROWS:
        passed["rows"] = (
            f"The project has more than {limits.TIMED_ROWS:,} rows, and may run out of memory. Use --keep."
        )
    return passed
