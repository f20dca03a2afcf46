"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from raresift.cli import (
    audit,
    demo,
    lines,
    paper,
    policy,
    report,
    results,
    review,
    rules,
    setup,
    simulate,
    tags,
    terminal,
    watch,
)
from raresift.errors import RaresiftError
from raresift.version import __version__

app = typer.Typer(
    help="Find the rare events in logs, sensor series and tables, from a few of your own verdicts. "
    "New here? Run `raresift demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    demo.demo,
    setup.init,
    setup.add,
    review.review,
    tags.queue,
    tags.tag,
    tags.undo,
    tags.status,
    setup.tune,
    policy.policy,
    results.score,
    results.incidents,
    results.explain,
    lines.lines,
    watch.watch,
    audit.audit,
    report.report,
    rules.rules,
    results.export,
    simulate.simulate,
    paper.paper,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"raresift {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", help="Show the version.", callback=_show_version),
) -> None:
    pass


@contextmanager
def _tidy_on_termination() -> Iterator[None]:
    """SIGTERM unwinds as Ctrl-C does, so that no draft of a project or an output is left."""
    before = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def main(arguments: list[str] | None = None) -> None:
    with terminal.messages(), _tidy_on_termination():
        try:
            app(arguments, prog_name="raresift")
        except RaresiftError as error:
            terminal.say(f"Error: {error}")
            sys.exit(2)
        except MemoryError:
            terminal.say("Error: Out of memory. Nothing stored was harmed. Free some, or take fewer rows.")
            sys.exit(2)
        except OSError as error:
            # Standard output on a full disk, for one. Its buffer must not be flushed again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            terminal.say(
                f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}."
            )
            sys.exit(2)
