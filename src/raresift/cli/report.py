"""The `report` command, and the option by which other commands write a report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

import raresift
from raresift.cli.options import Force, ProjectPath, refuse_idle
from raresift.cli.terminal import say

ReportFile = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a report.")]


def report(
    project: ProjectPath,
    out: Annotated[Path, Option(metavar="FILE.html", help="The page to write.")],
    truth: Annotated[
        str | None, Option(metavar="COLUMN", help="Known answers, for full quality figures.")
    ] = None,
    force: Force = False,
) -> None:
    """Write the findings as one page that opens offline."""
    with raresift.Project.open(project) as opened:
        opened.report(out, truth, force=force)
    say(f"Wrote {out}.")


def check_report_file(path: Path | None, force: bool, inputs: Sequence[Path] = ()) -> None:
    """Refuse a bad name before the work, not after it."""
    refuse_idle(force and not path, "--force", "without --report")
    if path:
        from raresift.project.earlier_outputs import unless_report
        from raresift.report.page import check_path
        from raresift.store.overwriting import check_output

        check_path(path)
        check_output(path, unless_report, force, inputs)
