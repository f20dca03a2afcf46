"""The command that follows files, and reports what is new in them."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import raresift
from raresift.cli.options import ProjectPath, reading, refuse_idle, takes
from raresift.cli.terminal import say, show
from raresift.messages import plural, tracker

INCIDENT, TROUBLE = 1, 3  # exit codes
MOST_OPEN_SHOWN = 3


@takes(reading)
def watch(
    project: ProjectPath,
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Files or folders.")],
    once: Annotated[bool, Option("--once", help="Take what is new and end, as from cron.")] = False,
    out: Annotated[Path | None, Option(metavar="FILE.jsonl", help="Append the records here.")] = None,
    post: Annotated[
        str | None, Option(metavar="URL", help="Post each record. RARESIFT_POST_TOKEN may hold a token.")
    ] = None,
    notify: Annotated[
        list[str] | None,
        Option(
            metavar="URL", help="Tell a chat, mailbox or pager, by its Apprise address. Also RARESIFT_NOTIFY."
        ),
    ] = None,
    keep: Annotated[
        str | None, Option(metavar="90d", help="Drop older rows from the project, unless they are tagged.")
    ] = None,
    exit_code: Annotated[
        bool, Option("--exit-code", help="Exit with 1 for an incident, or else with 3 for trouble.")
    ] = False,
    **options: Any,
) -> None:
    """Take in what is new in files, and report new incidents as JSON lines."""
    from raresift.store.watch_state import Outbox, notified_ways
    from raresift.store.watch_status import watch_status
    from raresift.watch.notifying import addresses_in

    refuse_idle(exit_code and not once, "--exit-code", "without --once")
    if not sys.stderr.isatty():  # cron mails whatever is said
        tracker.set(lambda steps, what, total: steps)
    elif not once:
        say("Watching. Stop with Ctrl+C.")
    with raresift.Project.open(project) as opened:
        notify = addresses_in(notify or None)
        echo = None if out or notify or post is not None else lambda line: print(line, flush=True)
        records = opened.watch(
            data, once=once, out=out, post=post, notify=notify, keep=keep, show=echo, **options
        )
        ways = ["post"] * (post is not None) + (notified_ways(opened.database) if notify else [])
        if any(len(Outbox(opened.database, way)) for way in ways):
            raise Exit(TROUBLE)
        lasting = (watch_status(opened.database) or {}).get("problems")
    if exit_code and any(record["type"] == "incident" for record in records):
        raise Exit(INCIDENT)
    if exit_code and (lasting or any(not r["over"] and r["problem"] != "drift" for r in records)):
        raise Exit(TROUBLE)


def show_open(incidents: list[dict[str, Any]]) -> None:
    show("\nOpen incidents, which were sent and which nobody has judged:")
    for each in incidents[:MOST_OPEN_SHOWN]:
        show(f"- {each['text'] or each['id']}")
    if more := len(incidents[MOST_OPEN_SHOWN:]):
        show(f"- and {more:,} more; see `raresift incidents`")


def show_watch(facts: dict[str, Any]) -> None:
    show(f"watch   last run {facts['last_run'] or 'unknown'}, {plural(facts['waiting'], 'record')} waiting")
    for name, source in facts["sources"].items():
        show(f"        {name}: " + (f"last line at {at}" if (at := source["last_line"]) else "no line yet"))
    for reason, lines in facts["skipped"].items():
        show(f"        skipped {plural(lines, 'line')}: {reason}")
    for each in facts["problems"]:
        name = each.get("source") or " of ".join(filter(None, (each["detector"], each["entity"])))
        show(f"        {name} is {each['problem']}")
