"""The command that gives the alert lines behind a row."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import raresift
from raresift.cli.options import Force, Out, ProjectPath, refuse_idle
from raresift.cli.terminal import cell, deliver, say, show, show_table
from raresift.errors import InputError
from raresift.messages import plural

if TYPE_CHECKING:
    from raresift.project.line_sets import LineSet

LINES_ON_SCREEN = 10


def lines(
    project: ProjectPath,
    id: Annotated[str, Argument(metavar="ID", help="The id of a row, an episode or an incident.")],
    kind: Annotated[str | None, Option(metavar="NAME", help="Only this kind of alert.")] = None,
    find: Annotated[str, Option(metavar="TEXT", help="Only lines that hold all these words.")] = "",
    n: Annotated[
        int | None, Option("-n", metavar="N", min=1, help="At most so many: the first of every kind.")
    ] = None,
    out: Out = None,
    force: Force = False,
) -> None:
    """Give the alert lines behind a row, an episode or an incident."""
    from raresift.project.earlier_outputs import unless_same_lines

    refuse_idle(force and not out, "--force", "without --out")
    with raresift.Project.open(project) as opened:
        if (behind := opened.lines_of(id)) is None:
            raise InputError(
                f"{project} is not an alert log, so its rows have no lines. Try `raresift explain`."
            )
        found = behind.only(kind, find)
        if not len(found):
            say(f"Note: none of the {plural(len(behind), 'line')} has that text.")
        if not out and sys.stdout.isatty():
            _show(found, n)
            return
        table = found.page(0, n)
        if out:
            opened.check_output(out, unless_same_lines(table), force)
    deliver([table], out)


def _show(found: "LineSet", most: int | None) -> None:
    """A line has too many fields for a table, so each is a paragraph."""
    kinds = found.kinds
    table = found.page(0, most or max(LINES_ON_SCREEN, len(kinds)), with_kind=False)
    for time, kind, *values in table.iter_rows():
        fields = zip(table.columns[2:], values, strict=True)
        show(f"{cell(time)}  {kind}")
        said = "  ".join(f"{name}={value}" for name, value in fields if value not in (None, ""))
        # A message's own line breaks must not look like the start of another alert.
        show("    " + "\n      ".join(said.splitlines()) + "\n")
    if table.height < len(found):
        show_table(("kind", "lines"), kinds.items())
        say(
            f"Showing {table.height:,} of {len(found):,} lines. --out FILE has all; --kind and --find choose."
        )
