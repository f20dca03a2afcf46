"""Commands that give results: score, incidents, explain and export."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Union

from typer import Argument, Option

import raresift
from raresift.cli.incidents import show_account, show_incidents
from raresift.cli.options import AsJson, Force, Out, ProjectPath, Scheduler, reading, refuse_idle, takes
from raresift.cli.terminal import cell, deliver, say, show, show_table
from raresift.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from raresift.project.cluster_scoring import Keep
    from raresift.scoring.explanation import Explanation

Scoring = Union["raresift.Model", "raresift.Project"]
Source = Annotated[Path, Argument(metavar="PROJECT|MODEL", help="A project's folder, or a saved model.")]
NewRows = Annotated[
    list[Path] | None, Argument(metavar="[DATA...]", help="New rows. Default: the project's.")
]
ON_SCREEN = ("probability", "label", "decided_by", "ambiguous", "reason")


@takes(reading)
def score(
    source: Source,
    data: NewRows = None,
    events: Annotated[
        bool, Option("--events", help="Only events and rows in doubt, likeliest first.")
    ] = False,
    episodes: Annotated[bool, Option("--episodes", help="One line per episode. Needs time.")] = False,
    smooth: Annotated[
        bool, Option("--smooth", help="Look back: let later rows speak too. Needs time.")
    ] = False,
    out: Out = None,
    force: Force = False,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Label a project's rows, or new ones."""
    from raresift.scoring.labeller import notable

    refuse_idle(force and not out, "--force", "without --out")
    refuse_idle(force and scheduler, "--force", "with --scheduler, which only writes a new folder")
    refuse_idle(events and episodes, "--events", "with --episodes")
    is_model = _is_model("score", source, data, options)
    if scheduler:
        keep: Keep = "episodes" if episodes else "events" if events else "rows"
        _score_on_cluster(scheduler, source, is_model, data, out, keep, smooth, options)
        return
    with _opened(source, is_model, data, out) as opened:
        if episodes:
            parts = iter([_listed(opened.episodes, data, smooth, options)])
        elif isinstance(opened, raresift.Project) and not data:
            parts = opened.fit().score_in_parts(smooth, events)
        else:
            model = opened.model() if isinstance(opened, raresift.Project) else opened
            parts = model.score_in_parts(data or [], smooth=smooth, notable_only=events, **options)
        if events:
            classes = opened.settings.classes if isinstance(opened, raresift.Project) else opened.classes
            parts = iter([notable(parts, classes)])
        _deliver(parts, opened, out, force, None if episodes else ON_SCREEN)


@takes(reading)
def incidents(
    source: Source,
    data: NewRows = None,
    smooth: Annotated[bool, Option("--smooth", help="Look back: let later rows speak too.")] = False,
    with_stored: Annotated[
        bool, Option("--all", help="Also dismissed ones, and those that the model no longer flags.")
    ] = False,
    out: Out = None,
    force: Force = False,
    **options: Any,
) -> None:
    """List the incidents: what happened, where and when."""
    refuse_idle(force and not out, "--force", "without --out")
    refuse_idle(with_stored and bool(data), "--all", "on new rows")
    with _opened(source, _is_model("incidents", source, data, options), data, out) as opened:
        found = _listed(opened.incidents, data, smooth, options | ({"all": True} if with_stored else {}))
        if out or not sys.stdout.isatty():
            _deliver(iter([found]), opened, out, force)
        else:
            show_incidents(found)


def _listed(
    lister: Callable[..., "pl.DataFrame"], data: list[Path] | None, smooth: bool, options: dict[str, Any]
) -> "pl.DataFrame":
    """A project may be asked without data, and `_is_model` has made sure that a model is not."""
    return lister(data or None, smooth=smooth, **options)


def _is_model(command: str, source: Path, data: list[Path] | None, options: dict[str, Any]) -> bool:
    from raresift.io.keywords import refuse_reading

    is_model = source.is_file() or source.suffix == ".json"
    if is_model and not data:
        raise InputError(f"A model holds no rows. Name the data too: `raresift {command} {source} DATA`.")
    if not data:
        refuse_reading(options)
    return is_model


@contextmanager
def _opened(source: Path, is_model: bool, data: list[Path] | None, out: Path | None) -> Iterator[Scoring]:
    from raresift.store.overwriting import check_place

    if out:
        check_place(out, [*(data or ()), *([source] if is_model else ())])
    if is_model:
        yield raresift.Model.load(source)
    else:
        with raresift.Project.open(source) as project:
            yield project


def _deliver(
    parts: Iterator["pl.DataFrame"],
    opened: Scoring,
    out: Path | None,
    force: bool,
    on_screen: Sequence[str] | None = None,
) -> None:
    from raresift.project.earlier_outputs import check_not_input, unless_results
    from raresift.store.overwriting import check_output

    if out:
        first = next(parts)  # its columns tell which of the old file's were added by hand
        parts, objection = chain([first], parts), unless_results(first.columns)
        if isinstance(opened, raresift.Project):
            check_not_input(out, opened, objection)
        check_output(out, objection, force)
    deliver(parts, out, on_screen)


def _score_on_cluster(
    scheduler: str,
    source: Path,
    is_model: bool,
    data: list[Path] | None,
    out: Path | None,
    keep: "Keep",
    smooth: bool,
    options: dict[str, Any],
) -> None:
    from raresift.cluster.connection import connect
    from raresift.project.cluster_scoring import output, score_files

    if not out:
        raise InputError("With --scheduler the workers write the result. Name a new folder with --out.")
    with connect(scheduler) as cluster:
        if is_model:
            model = raresift.Model.load(source)
        else:
            with raresift.Project.open(source) as project:
                cluster.check_shared(project.folder)
                fit = project.fit(cluster)
            model = fit.model()
        if keep == "episodes":
            model.check_timed()
        model.check_ready(smooth)
        with output(cluster, out, keep) as folder:
            if data:
                score_files(cluster, folder, model, data, smooth, options)
            else:
                folder.write(model, fit.scored(smooth))
    say(f"Wrote the parts in {out}.")


def explain(
    project: ProjectPath,
    id: Annotated[str, Argument(metavar="ID", help="The id of a row, an episode or an incident.")],
    as_json: AsJson = False,
) -> None:
    """Say why a row has its label, or tell an episode or an incident."""
    from raresift.incidents.accounts import Incident

    with raresift.Project.open(project) as opened:
        explanation = opened.explain(id)
    if as_json:
        print(json.dumps(asdict(explanation), indent=2, default=str))
    elif isinstance(explanation, Incident):
        show_account(explanation)
    else:
        show_explanation(explanation)


def show_explanation(row: "Explanation") -> None:
    from raresift.scoring.explanation import FINDING_HEADER

    show(row.headline)
    show(f"Reason: {row.reason}")
    if row.context:
        show("Context: " + ", ".join(f"{name} {cell(value)}" for name, value in row.context.items()))
    if row.incident:
        show(f"Part of: episode:{row.episode}, in {row.incident}")
    show(f"\n{row.filter_in_words}")
    if row.findings:
        show_table(FINDING_HEADER, row.finding_lines())
    show(f"\n{row.network_in_words}")
    if row.terms:
        show_table(("evidence", "log-odds"), row.evidence_lines(), right=["log-odds"])
    for line in row.gap_lines():
        show(line)


def export(
    project: ProjectPath,
    file: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help=".json: the model. .sql: the model as a SELECT. .yml: Sigma rules. "
            ".bifxml: the model as a Bayesian network. A table's ending: the tags.",
        ),
    ],
    force: Force = False,
) -> None:
    """Save the model, the rules or the tags."""
    with raresift.Project.open(project) as opened:
        opened.export(file, force=force)
    say(f"Wrote {file}.")
