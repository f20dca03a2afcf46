"""Guards that keep an output file from destroying something."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from raresift.errors import InputError
from raresift.messages import muted
from raresift.store.database import FILE_NAME, Database
from raresift.store.tag_log import TagLog
from raresift.tables.sheets import read_tags

LARGEST_SHEET = 100_000_000  # bytes


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    home = path.resolve().parent
    if path.name == FILE_NAME or (home.name == "rows" and (home.parent / FILE_NAME).exists()):
        raise InputError(f"{path} would be written into a project's own files. Choose another name.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and any(s.exists() and (path.samefile(s) or home.samefile(s)) for s in inputs):
        raise _is_input(path)


def check_project_output(path: Path, database: Database, log: TagLog) -> None:
    """Also spare the files that the rows came from, and a sheet whose tags have not been read in."""
    check_output(path)
    if not path.is_file():
        return
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if any(known["sha256"] == digest for known in database.get("inputs")):
        raise _is_input(path)
    if path.suffix.lower() not in (".csv", ".xlsx") or path.stat().st_size > LARGEST_SHEET:
        return
    try:
        with muted():
            said = read_tags(path)
    except InputError:
        return  # not a tag sheet
    stored = {(entry.id, entry.tag.casefold()) for entry in log.statements()}
    if any((tag.id, tag.tag.strip().casefold()) not in stored for tag in said):
        raise InputError(
            f"{path} holds tags that the project does not have. Read them in with `raresift tag`, "
            "or choose another name."
        )


def _is_input(path: Path) -> InputError:
    return InputError(f"{path} is an input file, and would be overwritten. Choose another name.")
