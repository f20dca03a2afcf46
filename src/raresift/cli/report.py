"""The `report` command, and the option by which other commands write a report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

import raresift
from raresift.cli.options import ProjectPath
from raresift.cli.terminal import say

ReportFile = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a report.")]


def report(
    project: ProjectPath,
    out: Annotated[Path, Option(metavar="FILE.html", help="The page to write.")],
    truth: Annotated[
        str | None, Option(metavar="COLUMN", help="Known answers, for full quality figures.")
    ] = None,
) -> None:
    """Write the findings as one page that opens offline."""
    with raresift.Project.open(project) as opened:
        opened.report(out, truth)
    say(f"Wrote {out}.")


def check_report_file(path: Path | None, inputs: Sequence[Path] = ()) -> None:
    """Refuse a bad name before the work, not after it."""
    if path:
        from raresift.project.outputs import check_output
        from raresift.report.page import check_path

        check_path(path)
        check_output(path, inputs)
