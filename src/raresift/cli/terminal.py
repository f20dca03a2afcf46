"""How results, notices and progress look. Users' text is never read as markup or as terminal codes."""

import io
import logging
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from raresift.messages import logger, plural, tracker
from raresift.visible_text import visible

if TYPE_CHECKING:
    import polars as pl

ROWS_ON_SCREEN = 40
QUIET_SECONDS = 1.0  # work that ends sooner shows no progress
LOGGED_EVERY_SECONDS = 10.0


def show(text: str = "") -> None:
    print(visible(text))


def say(text: str) -> None:
    print(_ERASE_LINE * sys.stderr.isatty() + visible(text), file=sys.stderr)


_ERASE_LINE = "\r\x1b[K"


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"Note: {record.getMessage()}")


@contextmanager
def messages() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a name that the terminal cannot show
    handler, token = _Notices(), tracker.set(_track)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        tracker.reset(token)


def _track(steps: Iterable[Any], what: str, total: int | None) -> Iterator[Any]:
    """One line that rewrites itself on a terminal, and an occasional line in a log."""
    live = sys.stderr.isatty()
    due = time.monotonic() + (QUIET_SECONDS if live else LOGGED_EVERY_SECONDS / 2)
    for done, step in enumerate(steps):
        if time.monotonic() >= due:
            line = f"{what}: {done / total:.0%}" if total else f"{what}: part {done + 1}"
            print(_ERASE_LINE + line if live else line, end="" if live else "\n", file=sys.stderr, flush=True)
            due = time.monotonic() + (0.1 if live else LOGGED_EVERY_SECONDS)
        yield step
    print(_ERASE_LINE * live, end="", file=sys.stderr, flush=True)


def cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1e4 else f"{value:,.0f}"
    return f"{value:,}" if isinstance(value, int) else visible(str(value).removesuffix("+00:00"))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[str] = ()) -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    listed = list(rows)
    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for i, name in enumerate(header):
        numeric = name in right or all(type(row[i]) in (int, float, type(None)) for row in listed)
        table.add_column(Text(visible(name)), justify="right" if numeric else "left", overflow="fold")
    for row in listed:
        table.add_row(*(Text(cell(value)) for value in row))
    console = Console(width=None if sys.stdout.isatty() else 140)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def deliver(
    frames: Iterable["pl.DataFrame"], out: Path | None, on_screen: Sequence[str] | None = None
) -> None:
    """To the file, or as CSV to a pipe, or its first rows and the `on_screen` columns to a terminal."""
    from raresift.io.formats.write import csv_text, write_parts
    from raresift.io.values.texts import stacked

    if out:
        say(f"Wrote {plural(write_parts(frames, out), 'row')} to {out}.")
    elif not sys.stdout.isatty():
        for number, frame in enumerate(frames):
            sys.stdout.buffer.write(csv_text(frame, header=not number).encode())
        sys.stdout.flush()
    else:
        heads, rows = [], 0
        for frame in frames:
            heads.append(frame.head(ROWS_ON_SCREEN))
            rows += frame.height
        top = stacked(heads).head(ROWS_ON_SCREEN).collect()
        names = [name for i, name in enumerate(top.columns) if not i or not on_screen or name in on_screen]
        show_table(names, zip(*map(top.get_column, names), strict=True))
        if top.height < rows or len(names) < top.width:
            say(
                f"Showing {top.height} of {rows:,} rows, {len(names)} of {top.width} columns. "
                "--out FILE has all."
            )
