"""The `audit` command."""

import math
from typing import TYPE_CHECKING, Annotated

from typer import Option

import raresift
from raresift.cli.options import Force, Out, ProjectPath, refuse_idle
from raresift.cli.tags import hand_out
from raresift.cli.terminal import say
from raresift.messages import plural

if TYPE_CHECKING:
    from raresift.project.tags.audit import Bound, Plan, Precision


def audit(
    project: ProjectPath,
    n: Annotated[int, Option("-n", metavar="N", min=0, help="How many cards to draw; 0 only reports.")] = 50,
    want: Annotated[
        int | None, Option(metavar="N", min=0, help="Plan for a bound of N missed events.")
    ] = None,
    new: Annotated[bool, Option("--new", help="Drop the audit under way, and freeze today's rows.")] = False,
    flagged: Annotated[bool, Option("--flagged", help="Check flagged rows instead, for precision.")] = False,
    out: Out = None,
    force: Force = False,
) -> None:
    """Check dismissed rows at random, to learn how many events were missed at most.

    Tag every card and read the sheet in with `tag`. Then run this again, for the bound and further cards.
    """
    from raresift.project.earlier_outputs import unless_stored_sheet

    refuse_idle(force and not out, "--force", "without --out")
    refuse_idle(out and not n, "--out", "with -n 0, which draws no cards")
    refuse_idle(flagged and want is not None, "--want", "with --flagged, which has no bound to plan for")
    with raresift.Project.open(project) as opened:
        if out:  # before the audit is started or dropped
            opened.check_output(out, unless_stored_sheet(opened), force)
        cards = opened.audit(n, new=new, flagged=flagged) if n or new else []
        if flagged:
            _say_precision(opened.precision())
        else:
            bound = opened.bound()
            if bound.answered:
                _say_bound(bound)
            if want is not None or not bound.answered:
                _say_plan(opened.plan(n or 50, want))
            if bound.newly_dismissed or bound.outdated:
                say(
                    f"Note: the audit is of the rows frozen at {bound.started}. Dismissed since, and not "
                    f"covered: {bound.newly_dismissed:,}. No longer dismissed: {bound.no_longer_dismissed:,}."
                    + " `audit --new` starts again on today's rows."
                    * bound.outdated
                )
        if n:
            hand_out(opened, cards, out, force)


def _say_plan(plan: "Plan") -> None:
    more = "more " if plan.answered else ""
    if plan.answered:
        say("Counting the answers so far, and if no further card is an event:")
    else:
        say(f"{plural(plan.dismissed, 'row')} were dismissed unread. If no card turns out to be an event:")
    for cards, missed in plan.bounds.items():
        say(f"  {cards:>9,} {more}cards prove that at most {missed:,} were missed")


def _say_bound(bound: "Bound") -> None:
    how = "Tagged" if bound.unread else "Read"
    say(
        f"{how} {bound.answered:,} of {plural(bound.dismissed, 'dismissed row')} at random, and found "
        f"{plural(bound.found, 'event')} (unsure counts as one)."
    )
    _say_unread(bound.unread)
    if bound.answered == bound.dismissed:
        say(
            "That is all of them."
            if bound.unread
            else "That is all of them, so none is left to hide an event."
        )
        return
    say(f"With 95% confidence, at most {plural(bound.missed_at_most, 'event')} lie among the rest.")
    if bound.missed_at_most_if_twins_agree < bound.missed_at_most:
        say(
            "If rows with the same values always share a verdict, at most "
            f"{bound.missed_at_most_if_twins_agree:,}."
        )


def _say_unread(unread: int) -> None:
    if unread:
        say(f"Of those, {plural(unread, 'was', 'were')} tagged along with other rows, and not read.")


def _say_precision(found: "Precision | None") -> None:
    how = "tagged" if found and found.unread else "read"
    if not found or not found.answered:
        say("Tag flagged rows drawn at random, to learn how many of all flagged rows are real.")
    elif found.is_census:
        unsure = f", and {found.unsure:,} unsure" if found.unsure else ""
        say(
            f"All {plural(found.flagged, 'flagged row')} were {how}: {plural(found.events, 'event')} "
            f"({found.events / found.flagged:.1%}){unsure}."
        )
    else:
        say(
            f"Of {found.answered:,} flagged rows {how} at random, {found.events:,} were events. With 95% "
            f"confidence, so are {_outwards(found.low, found.high)} of all {found.flagged:,}."
        )
    _say_unread(found.unread if found else 0)
    if found and found.outdated:
        say(
            f"Note: the audit is of the rows frozen at {found.started}. Flagged since, and not covered: "
            f"{found.newly_flagged:,}. No longer flagged: {found.no_longer_flagged:,}. "
            "`audit --flagged --new` starts again on today's rows."
        )


def _outwards(low: float, high: float) -> str:
    """An interval that claims no more than it may.

    >>> _outwards(0.826, 0.994), _outwards(0.29, 0.56)
    ('82% to 100%', '29% to 56%')
    """
    return f"{math.floor(round(100 * low, 9))}% to {math.ceil(round(100 * high, 9))}%"
