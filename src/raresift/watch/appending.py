"""Delivering records to a file. It ends up with each exactly once, wherever a run was cut short."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from raresift.errors import InputError, StorageError
from raresift.store.overwriting import check_place
from raresift.watch.content import Content
from raresift.watch.records import OPENING

_RECORD = re.compile(re.escape(OPENING) + rb'(incident|health)", "id": "\1:')


def check_file(path: Path, inputs: Iterable[Path]) -> None:
    sources = list(inputs)
    check_place(path, sources)
    if any(source.is_dir() and source.resolve() == path.resolve().parent for source in sources):
        raise InputError(f"{path} lies in a folder that is watched. Choose another place.")
    if not path.parent.is_dir():
        raise StorageError(f"Cannot write {path}: the folder {path.parent} does not exist. Create it first.")
    if path.exists():
        with path.open("rb") as file:
            if not OPENING.startswith(file.read(len(OPENING))):
                raise InputError(
                    f"{path} holds something other than records of a watch. Choose another name."
                )


def holds_records(path: Path) -> bool:
    """By its content, since a file of records may have been rotated too."""
    with Content(path) as content:
        return bool(_RECORD.match(content.read(0, 64)))


def append(path: Path, lines: list[str]) -> None:
    """The file may already end in the first of these lines, or in half of one."""
    data = "".join(f"{line}\n" for line in lines).encode()
    try:
        with path.open("a+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - len(data) - 1, 0))
            end = b"\n" * (size <= len(data)) + file.readall()
            written = _written(end, data)
            rest = memoryview(data[written:] if written or end.endswith(b"\n") else b"\n" + data)
            try:
                while rest:
                    rest = rest[file.write(rest) :]
                os.fsync(file.fileno())
            except OSError:
                with suppress(OSError):
                    file.truncate(size)
                raise
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror or error}. Its records wait for the next run."
        ) from error


def _written(end: bytes, data: bytes) -> int:
    """How much of the data's start the file ends with, from the start of a line."""
    at = 0
    while at := end.find(b"\n", at) + 1:
        if data.startswith(memoryview(end)[at:]):
            return len(end) - at
    return 0
