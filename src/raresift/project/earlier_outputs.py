"""How earlier outputs are recognised, and the work that people may have added to them.

A table is known by a few of its columns and not by its whole header, which grows between releases.
"""

import filecmp
import hashlib
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import fastexcel
import polars as pl

from raresift.errors import InputError
from raresift.io.columns import ReadOptions, fold
from raresift.io.formats.formulas import unguard
from raresift.io.formats.read import read, read_parts
from raresift.io.formats.write import write_table
from raresift.io.table import Table
from raresift.io.tag_sheets import as_typed
from raresift.io.values.texts import as_text
from raresift.messages import notices_withheld, quoted
from raresift.policy.table import CELLS
from raresift.project.cards.cards import ACCOUNT_COLUMNS, SHEET_COLUMNS
from raresift.project.project import OpenProject
from raresift.store.overwriting import FOREIGN, Objection, is_input, unless_it_opens_with

READ_WHOLE_UP_TO = 100_000_000  # bytes; no spreadsheet has saved a larger file, so its start will do
ENCODINGS = (ReadOptions.encoding, "cp1252")  # ours, and what Excel saves a CSV in
TAG_COLUMNS = ("id", "tag", "note", "reviewer", "time")
SCORE_MARKS = {"novelty", "probability", "label", "decided_by", "reason"}
RULE_MARKS = {"action", "rule", "sql", "tagged_events"}
EPISODE_MARKS = {"episode", "start", "end", "peak_id"}
INCIDENT_MARKS = {"incident", "status", "start", "end", "rows_read"}

unless_report = unless_it_opens_with(
    rb'<!doctype html>.*(<meta name="generator" content="raresift |: raresift report</title>)'
)


def check_not_input(path: Path, project: OpenProject, objection: Objection) -> None:
    """An input that has grown since it was read is known by its name."""
    if not path.is_file():
        return
    inputs = project.database.get("inputs")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if any(known["sha256"] == digest for known in inputs):
        raise is_input(path)
    if any(known["name"] == path.name for known in inputs) and objection(path) == FOREIGN:
        raise InputError(f"{path} has the name of an input file, and may be that file. Choose another name.")


def unless_results(columns: Collection[str]) -> Objection:
    """For scores, episodes or incidents that have these `columns`."""
    marks = next(marks for marks in (SCORE_MARKS, EPISODE_MARKS, INCIDENT_MARKS) if marks.issubset(columns))
    ours = set(map(_key, columns))

    def judge(table: Table, names: dict[str, str]) -> str | None:
        if not marks.issubset(names):
            return FOREIGN
        by_class = (key for key in names if key.startswith("probability_"))  # classes can be renamed
        return _added_column(table, {*ours, *by_class})

    return partial(_read_and_judge, judge)


def unless_rules(columns: Collection[str]) -> Objection:
    def judge(table: Table, names: dict[str, str]) -> str | None:
        return _added_column(table, set(columns)) if RULE_MARKS.issubset(names) else FOREIGN

    return partial(_read_and_judge, judge)


def unless_stored_policy(project: OpenProject, columns: Collection[str]) -> Objection:
    """For the policy, or its changes. People edit such a sheet to read it back."""

    def judge(table: Table, names: dict[str, str]) -> str | None:
        if not set(columns).issubset(names):
            return FOREIGN
        known = pl.concat(
            each.select(CELLS) for each in (project.settings.policy.frame, project.policy_changes())
        )
        typed = pl.DataFrame({key: as_typed(table, names[key]) for key in CELLS}, known.schema)
        if typed.join(known, on=CELLS, how="anti").height:
            return "holds lines that the policy never had. `raresift tune --policy` reads them in."
        return _added_column(table, set(columns))

    return partial(_read_and_judge, judge)


def unless_same_lines(lines: pl.DataFrame) -> Objection:
    """For alert lines. A file of other lines may be the only copy of a log."""

    def objection(path: Path) -> str | None:
        with tempfile.TemporaryDirectory(prefix="raresift-") as scratch, notices_withheld():
            write_table(lines, fresh := Path(scratch, path.name))
            if filecmp.cmp(fresh, path, shallow=False):
                return None
            with suppress(InputError):
                if read(fresh, ReadOptions()).frame.equals(read(path, ReadOptions()).frame):
                    return _added_to_workbook(path)
        return "exists, and holds something other than these lines."

    return objection


def unless_stored_sheet(project: OpenProject, columns: Collection[str] = ()) -> Objection:
    """For cards. Which of the user's columns a sheet shows depends on its cards."""
    theirs = (column.name for column in project.schema.columns)
    ours = set(map(_key, (*SHEET_COLUMNS, *ACCOUNT_COLUMNS, *TAG_COLUMNS, *columns, *theirs)))

    def judge(table: Table, names: dict[str, str]) -> str | None:
        cards = {"id", "tag", "why", "reason"}.issubset(names)
        typed = {"id", "tag"} <= set(names) <= {"id", "tag", "note", "reviewer"}
        if not cards and not (typed and _filled(table, names["tag"]).all()):
            return FOREIGN
        return _unstored(table, names, project, undone_too=False) or _added_column(table, ours)

    return partial(_read_and_judge, judge)


def unless_stored_tags(project: OpenProject, columns: Collection[str]) -> Objection:
    """For an export of the tags."""

    def judge(table: Table, names: dict[str, str]) -> str | None:
        if not set(TAG_COLUMNS).issubset(names):
            return FOREIGN
        return _unstored(table, names, project, undone_too=True) or _added_column(table, set(columns))

    return partial(_read_and_judge, judge)


def _read_and_judge(judge: Callable[[Table, dict[str, str]], str | None], path: Path) -> str | None:
    for encoding in ENCODINGS:
        with suppress(InputError), notices_withheld():
            most = None if path.stat().st_size <= READ_WHOLE_UP_TO else 1
            for table in islice(read_parts(path, ReadOptions(encoding), is_exact=True), most):
                if loss := judge(table, {fold(name): name for name in table.frame.columns}):
                    return loss
                if not table.start and table.frame.height and table.origins[0].numbers[0] > 2:
                    return "has lines that were added above its table."
            return _added_to_workbook(path)
    return FOREIGN


def _key(name: str) -> str:
    """A column's name without what was put before it on the way out."""
    key = fold(unguard(pl.Series([name]))[0])
    while key.startswith("data."):
        key = key.removeprefix("data.")
    return key


def _filled(table: Table, name: str) -> pl.Series:
    return as_text(table.cells(name).values).fill_null("").str.strip_chars() != ""


def _added_column(table: Table, ours: set[str]) -> str | None:
    for name in table.frame.columns:
        if _key(name) not in ours and _filled(table, name).any():
            return f"has a column {quoted(name)} that would be lost."
    return None


def _added_to_workbook(path: Path) -> str | None:
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        if any(word in name.lower() for name in archive.namelist() for word in ("comment", "chart", "media")):
            return "has comments, charts or pictures that would be lost."
    book = fastexcel.read_excel(path)
    sheets = (book.load_sheet(name, header_row=None, n_rows=1) for name in book.sheet_names)
    if sum(sheet.visible == "visible" and sheet.width > 0 for sheet in sheets) > 1:
        return "has a further sheet that would be lost."
    return None


def _unstored(table: Table, names: dict[str, str], project: OpenProject, undone_too: bool) -> str | None:
    stored = defaultdict(list)
    for id, *said in _ever_said(project, undone_too):
        stored[id].append(_plain(said))
    blank = [""] * table.frame.height
    cells = (as_typed(table, names[key]) if key in names else blank for key in TAG_COLUMNS[:4])
    for id, *said in zip(*cells, strict=True):
        tag, note, reviewer = _plain(said)
        if (tag or note) and not any(
            tag in ("", kept_tag) and note in kept_note and reviewer in ("", kept_reviewer)
            for kept_tag, kept_note, kept_reviewer in stored[id]
        ):
            return (
                f"holds tags or notes that the project does not have, as on the row {quoted(id)}. "
                "`raresift tag` reads in the rows that have a tag."
            )
    return None


def _ever_said(project: OpenProject, undone_too: bool) -> Iterator[tuple[str, str, str, str]]:
    """Each tag under its class's name of today, and under the name that it was given."""
    standing = {entry.seq: entry for entry in project.journal.statements()}
    yield from ((entry.id, entry.tag, entry.note, entry.reviewer) for entry in standing.values())
    for seq, id, tag, note, who in project.database.run("SELECT seq, id, tag, note, reviewer FROM tag_log"):
        if undone_too or seq in standing:
            yield id, tag, note, who


def _plain(texts: Iterable[str]) -> list[str]:
    return [" ".join(fold(text).split()) for text in texts]
