"""The demo: the whole flow on made-up data, with a simulated expert."""

import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

import raresift
from raresift.cli.incidents import show_account
from raresift.cli.options import Force
from raresift.cli.report import ReportFile, check_report_file
from raresift.cli.results import show_explanation
from raresift.cli.setup import show_roles
from raresift.cli.simulate import show_simulation, write_simulated_report
from raresift.cli.tags import card_in_words
from raresift.cli.terminal import show, show_table

LOG_TAGS, TABLE_TAGS, AUDITED = 30, 100, 300


def demo(
    keep: Annotated[
        Path | None, Option(metavar="FOLDER", help="Keep the project here, to try it further.")
    ] = None,
    table: Annotated[bool, Option("--table", help="A table of measures, in place of an alert log.")] = False,
    report: ReportFile = None,
    force: Force = False,
) -> None:
    """Run the whole flow on a made-up alert log, with a simulated expert."""
    from raresift.simulation import replay
    from raresift.simulation.demo_data import demo_alerts
    from raresift.simulation.demo_log import demo_log

    check_report_file(report, force)
    data, tags = (demo_alerts(), TABLE_TAGS) if table else (demo_log(), LOG_TAGS)
    with (
        tempfile.TemporaryDirectory() as scratch,
        raresift.Project.create(
            keep or Path(scratch) / "demo",
            data,
            time="time",
            entity="host",
            ignore="truth",
            detector=None if table else "alert",
            severity=None if table else "severity",
        ) as project,
    ):
        replay.mark_made_up(project)
        what = "rows of measures" if table else "alerts"
        show(f"All data here is made up: {data.height:,} {what}, with a few attacks among rare chores.")
        show("\n1. Each column gets a role.\n")
        show_roles((project.line_rows or project.rows).schema)
        show("\n2. The cards begin with what is most unusual.\n")
        if table:
            show_table(("id", "why", "reason"), ((c.id, c.why, c.reason) for c in project.queue(3)))
        else:
            show("\n".join(card_in_words(project.queue(1)[0])))
        show(f"\n3. A simulated expert tags {tags} cards.\n")
        truth = replay.known_classes(project, "truth")
        show_simulation(result := replay.simulate(project, truth, tags))
        _show_labels(project) if table else _show_incidents(project)
        if report:
            show(f"\nFor the report, the simulated expert also audits {AUDITED} dismissed rows.")
            replay.simulate_audit(project, truth, AUDITED)
            write_simulated_report(project, report, "truth", result, "Demo")
    show("\nNow on your own data: `raresift init PROJECT DATA`.")


def _show_labels(project: "raresift.Project") -> None:
    from raresift.scoring.labeller import notable

    found = notable([project.score()], project.settings.classes).filter(decided_by="network").head(3)
    show("\n4. The model labels the rest. Its likeliest events:\n")
    columns = ("id", "host", "probability", "reason")
    show_table(columns, found.select(columns).iter_rows())
    show("\n5. Every label can be explained.\n")
    for id in found["id"].head(1):
        show_explanation(project.explain_row(id))


def _show_incidents(project: "raresift.Project") -> None:
    from raresift.incidents.accounts import Incident

    incidents, columns = project.incidents(), ("status", "start", "entities", "rows", "rows_read")
    show("\n4. The model labels the rest, and rows that belong together make an incident.\n")
    show_table(columns, incidents.select(columns).iter_rows())
    show("\n5. Each incident is told in order of time.\n")
    for id in incidents.sort("rows", descending=True, maintain_order=True)["incident"].head(1):
        if isinstance(account := project.explain(id), Incident):
            show_account(account)
    show("\n6. What was learned comes back as rules for your own systems.\n")
    columns = ("action", "rule", "rows", "tagged_events", "tagged_normal")
    show_table(columns, project.rules().select(columns).iter_rows())
