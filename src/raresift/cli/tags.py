"""Commands for tagging in a sheet: queue, tag and status."""

import json
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import raresift
from raresift.cli.options import AsJson, Force, Out, ProjectPath, reading, refuse_idle, takes
from raresift.cli.policy import policy_in_words
from raresift.cli.terminal import deliver, say, show, show_table
from raresift.cli.watch import show_open, show_watch
from raresift.messages import percent, plural, silence_in_words

Reviewer = Annotated[str, Option(metavar="NAME", help="Who gave the tags.")]
Count = Annotated[int, Option("-n", metavar="N", min=1, help="How many cards.")]


def queue(project: ProjectPath, n: Count = 20, out: Out = None, force: Force = False) -> None:
    """Write the next cards as a sheet to tag."""
    refuse_idle(force and not out, "--force", "without --out")
    with raresift.Project.open(project) as opened:
        cards = opened.queue(n)
        if len(cards) < n:
            say(f"Note: {plural(len(cards), 'card')} left to read.")
        hand_out(opened, cards, out, force)


def hand_out(
    project: "raresift.Project", cards: list["raresift.Card"], out: Path | None, force: bool
) -> None:
    if not out and sys.stdout.isatty() and cards and cards[0].title:
        show("\n\n".join("\n".join(card_in_words(card)) for card in cards))
        return
    sheet = project.sheet(cards)
    if not out:
        deliver([sheet], None, on_screen=("why", "lead", "reason", "twins"))
        return
    project.write_sheet(sheet, out, force=force)
    say(
        f"Wrote {plural(len(cards), 'card')} to {out}. Put {', '.join(project.settings.classes)} "
        "or unsure in "
        "the tag column, then read it in with `raresift tag`."
    )


def card_in_words(card: "raresift.Card") -> Iterator[str]:
    """The card of an alert log, which is too much for a line of a table."""
    from raresift.explain.telling_values import fields_in_lines

    yield f"{card.title}  [{card.id}]"
    twins = f"a tag also labels {plural(card.twins, 'twin')}" if card.twins else ""
    yield "  " + "; ".join(filter(None, (card.why, card.lead, twins)))
    yield f"  Reason: {card.reason}"
    for kind in card.kinds:
        yield f"  {kind.name}: {kind.facts}"
        yield from (f"      {line}" for line in fields_in_lines(kind.fields))
    if around := card.elsewhere:
        yield f"  {around.headline}"
        for other, kinds in zip(around.others, around.kinds_in_words(), strict=True):
            yield f"      {other.entity}: {kinds}"


@takes(reading)
def tag(
    project: ProjectPath,
    file: Annotated[
        str, Argument(metavar="FILE|ID", help="A sheet with id and tag, or with entity, start, end and tag.")
    ],
    verdict: Annotated[
        str | None, Argument(metavar="[TAG]", help="The tag for the row, episode or incident ID.")
    ] = None,
    note: Annotated[str | None, Option("--note", metavar="TEXT", help="A note to go with TAG.")] = None,
    reviewer: Reviewer = "",
    settle: Annotated[bool, Option("--settle", help="Replace other reviewers' tags on these rows.")] = False,
    **options: Any,
) -> None:
    """Read tags from a sheet: all of them, or none. Or tag one row, episode or incident."""
    from raresift.io.keywords import refuse_reading
    from raresift.io.tag_sheets import SheetTag

    refuse_idle(note is not None and verdict is None, "--note", "on a sheet, which has a column for notes")
    with raresift.Project.open(project) as opened:
        if verdict is None:
            stored = opened.import_tags(file, reviewer, settle=settle, **options)
        else:
            refuse_reading(options)
            stored = opened.store([SheetTag(file, verdict, note, reviewer)], settle=settle)
        facts = opened.status()
    show(
        f"Stored {plural(stored, 'new tag')}. "
        f"In all: {plural(facts['tags'], 'tag')}, {plural(facts['events'], 'event')}{_along(facts)}."
    )
    if not stored and verdict is None:
        say("Note: every tag in the sheet was empty or already stored.")
    if facts["disagreements"]:
        say(
            f"Note: reviewers disagree on {plural(len(facts['disagreements']), 'row')}. See "
            "`raresift status`."
        )


def undo(
    project: ProjectPath,
    id: Annotated[
        str | None, Argument(metavar="[ID]", help="A row, an episode or an incident. Default: any.")
    ] = None,
    reviewer: Annotated[
        str | None, Option("--reviewer", metavar="NAME", help="Whose verdict. Default: anyone's.")
    ] = None,
) -> None:
    """Take back the latest verdict, with all the rows that it tagged."""
    with raresift.Project.open(project) as opened:
        row = opened.undo(reviewer, id=id)
    show(f"Took back the verdict on {id or row}." if row else "There is no such verdict to take back.")


def _unread(along: int, imported: int) -> str:
    counts = {"tagged along in a stretch": along - imported, "from your list of known incidents": imported}
    return ", ".join(f"{count:,} {how}" for how, count in counts.items() if count)


def _along(facts: dict[str, Any]) -> str:
    unread = _unread(facts["events_along"], facts["events_imported"])
    return f" ({facts['events'] - facts['events_along']:,} read, {unread})" if unread else ""


def status(project: ProjectPath, as_json: AsJson = False) -> None:
    """Show the counts, and what to do next."""
    from raresift.project.status import saved_status
    from raresift.project.status.advice import advice

    if not (facts := saved_status.recall(project)):
        with raresift.Project.open(project) as opened:
            facts = opened.status()
    unjudged = [each["id"] for each in facts["open_incidents"]]
    facts["next"] = advice(facts["next_step"], shlex.quote(str(project)), unjudged)
    if facts["silent"]:
        say(f"Note: {silence_in_words(facts['silent'])}")
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    by_class = ", ".join(
        f"{count:,} {name}" for name, count in {**facts["classes"], "unsure": facts["unsure"]}.items()
    )
    columns = "" if facts["lines"] else f"{plural(facts['detectors'], 'column')} read, "
    show(f"rows    {facts['rows']:,} ({columns}{facts['method']} method)")
    if facts["lines"]:
        show(f"lines   {facts['lines']:,} ({plural(facts['kinds'], 'kind')})")
    if facts["policy"]:
        show(f"policy  {policy_in_words(facts['policy'], bool(facts['lines']))}")
    on_rows = f" on {plural(facts['rows_tagged'], 'row')}" if facts["rows_tagged"] < facts["tags"] else ""
    show(f"tags    {facts['tags']:,}{on_rows} ({by_class})")
    if unread := _unread(facts["rows_along"], facts["rows_imported"]):
        show(f"read    {plural(facts['rows_tagged'] - facts['rows_along'], 'row')}; {unread}")
    show(f"events  {facts['events']:,} tagged{_along(facts)}")
    if (share := facts["flagged_share"]) is not None:
        show(f"flagged {percent(share)} of rows")
    if facts["events_look_common"]:
        say(
            "Note: events look too common for raresift, which is made for rare ones. It may flag far too "
            "many rows, or miss some. Check with `raresift audit --flagged`. If too many are flagged, tag "
            "rows that you know to be normal, and raise the level with `raresift tune --level`."
        )
    show(f"cards   {facts['cards_waiting']:,} unread")
    if facts["watch"]:
        show_watch(facts["watch"])
    if facts["disagreements"]:
        show("\nReviewers disagree:")
        said = [
            (d["id"], who or "(no name)", tag)
            for d in facts["disagreements"]
            for who, tag in d["tags"].items()
        ]
        show_table(("id", "reviewer", "tag"), said)
    if facts["doubted"]:
        show(
            "\nThe model doubts these tags most. They may be slips, or new kinds of event; have "
            "a second look.\n"
            "To change one, run `raresift tag PROJECT ID TAG` with the --reviewer who gave it."
        )
        show_table(
            ("id", "tag", "the model's probability of an event"),
            (list(d.values()) for d in facts["doubted"]),
        )
    if unjudged:
        show_open(facts["open_incidents"])
    show(f"\n{facts['next']}")
