"""The command that gives what was learned as a few rules."""

import sys

import raresift
from raresift.cli.options import Force, Out, ProjectPath, refuse_idle
from raresift.cli.terminal import deliver, say

ON_SCREEN = ("rule", "rows", "tagged_events", "tagged_normal")


def rules(project: ProjectPath, out: Out = None, force: Force = False) -> None:
    """Give a few rules that flag events, or suppress noise."""
    from raresift.project.earlier_outputs import unless_rules
    from raresift.project.rules.fitted_rules import COLUMNS, FittedRules

    refuse_idle(force and not out, "--force", "without --out")
    with raresift.Project.open(project) as opened:
        if out:
            opened.check_output(out, unless_rules(COLUMNS), force)
        book = FittedRules.of(opened.fit())
        table = book.table(opened.database)
    if book.rules or out or not sys.stdout.isatty():
        deliver([table], out, (*ON_SCREEN, *["lines"] * bool(book.noise)))
    for note in book.notes:
        say(note)
