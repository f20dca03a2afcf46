"""The `audit` command."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

import raresift
from raresift.cli.options import Out, ProjectPath
from raresift.cli.tags import hand_out
from raresift.cli.terminal import say
from raresift.messages import plural

if TYPE_CHECKING:
    from raresift.project.audit import Bound, Plan


def audit(
    project: ProjectPath,
    n: Annotated[int, Option("-n", metavar="N", min=0, help="How many cards to draw; 0 only reports.")] = 50,
    want: Annotated[
        int | None, Option(metavar="N", min=0, help="Plan for a bound of N missed events.")
    ] = None,
    new: Annotated[bool, Option("--new", help="Drop the audit under way, and freeze today's rows.")] = False,
    flagged: Annotated[bool, Option("--flagged", help="Check flagged rows instead, for precision.")] = False,
    out: Out = None,
) -> None:
    """Check dismissed rows at random, to bound how many events were missed.

    Tag every card and read the sheet in with `tag`. Then run this again, for the bound and further cards.
    """
    with raresift.Project.open(project) as opened:
        if out:
            opened.check_output(out)
        cards = opened.audit(n, new=new, flagged=flagged) if n or new else []
        if flagged:
            _say_precision(opened)
        else:
            bound = opened.bound()
            if bound.answered:
                _say_bound(bound)
            if want is not None or not bound.answered:
                _say_plan(opened.plan(n or 50, want))
            if bound.outdated:
                say(
                    f"Note: the audit is of the rows frozen at {bound.started}. Since then "
                    f"{bound.newly_dismissed:,} more have been dismissed, and "
                    f"{bound.no_longer_dismissed:,} no "
                    "longer are. `audit --new` starts again on today's."
                )
        if n:
            hand_out(opened, cards, out)


def _say_plan(plan: "Plan") -> None:
    say(f"{plural(plan.dismissed, 'row')} were dismissed unread. If no card turns out to be an event:")
    for cards, missed in plan.bounds.items():
        say(f"  {cards:>9,} cards prove that at most {missed:,} were missed")


def _say_bound(bound: "Bound") -> None:
    say(
        f"Read {bound.answered:,} of {plural(bound.dismissed, 'dismissed row')} at random, and found "
        f"{plural(bound.found, 'event')} (unsure counts as one)."
    )
    say(f"With 95% confidence, at most {plural(bound.missed_at_most, 'event')} lie among the rest.")
    if bound.missed_at_most_if_twins_agree < bound.missed_at_most:
        say(
            "If rows with the same values always share a verdict, at most "
            f"{bound.missed_at_most_if_twins_agree:,}."
        )


def _say_precision(project: "raresift.Project") -> None:
    found = project.precision()
    if not found or not found.answered:
        say("Tag flagged rows drawn at random, to learn how many of all flagged rows are real.")
        return
    say(
        f"Of {found.answered:,} flagged rows read at random, {found.events:,} were events. With "
        "95% confidence, "
        f"so are {found.low:.0%} to {found.high:.0%} of all {found.flagged:,}."
    )
