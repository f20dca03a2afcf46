"""The command that gives the policy as a sheet, and how other commands show it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from typer import Option

import raresift
from raresift.cli.options import Force, Out, ProjectPath, refuse_idle
from raresift.cli.terminal import deliver, say, show, show_table
from raresift.messages import plural

if TYPE_CHECKING:
    import polars as pl

LINES_IN_TUNE = 20
LONGEST_CELL = 80


def policy(
    project: ProjectPath,
    changes: Annotated[bool, Option("--changes", help="Who added or removed each line, and when.")] = False,
    out: Out = None,
    force: Force = False,
) -> None:
    """Give the policy's lines, with their hits. `tune --policy FILE` reads them back."""
    from raresift.project.earlier_outputs import unless_stored_policy

    refuse_idle(force and not out, "--force", "without --out")
    with raresift.Project.open(project) as opened:
        lines = opened.policy_changes() if changes else opened.policy()
        if out:
            opened.check_output(out, unless_stored_policy(opened, lines.columns), force)
    deliver([lines], out, _filled(lines) if lines.height else None)


def show_policy(lines: "pl.DataFrame") -> None:
    """Of a long one, the lines with the most hits."""
    top = lines.sort("hits", descending=True, maintain_order=True).head(LINES_IN_TUNE).sort("line")
    top = top.select(name for name in _filled(top) if name != "at")
    show()
    show_table(("policy line", *top.columns[1:]), (list(map(_short, line)) for line in top.rows()))
    if top.height < lines.height:
        say(
            f"Showing the {top.height} of {lines.height:,} lines with the most hits. "
            "`raresift policy PROJECT --out FILE` has all."
        )


def policy_in_words(counts: Mapping[str, int], is_log: bool) -> str:
    """
    >>> policy_in_words({"lines": 3, "never": 1200, "always": 1}, True)
    '3 lines: `never` covers 1,200 alerts, and `always` 1'
    """
    never = plural(counts["never"], "alert" if is_log else "row")
    return f"{plural(counts['lines'], 'line')}: `never` covers {never}, and `always` {counts['always']:,}"


def _filled(lines: "pl.DataFrame") -> list[str]:
    return [column.name for column in lines if (column.cast(str) != "").any()]


def _short(cell: object) -> object:
    return f"{cell[: LONGEST_CELL - 3]}..." if isinstance(cell, str) and len(cell) > LONGEST_CELL else cell
