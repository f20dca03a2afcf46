"""Writes that happen whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from raresift.errors import StorageError

FilePath = str | os.PathLike[str]


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Give a hidden name beside `path` to write a file or folder under, and rename it once complete.

    What it replaces hands on its permissions.
    """
    draft = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        if not path.parent.is_dir():
            raise StorageError(
                f"Cannot write {path}: the folder {path.parent} does not exist. Create it first."
            )
        if path.is_file():
            draft.touch(0o600)  # the file may be private, so its draft is
        yield draft
        _flush(draft)
        _inherit(path, draft)
        draft.replace(path)
        _flush(path.parent)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror or error}. Nothing was changed.") from error
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        elif draft.exists():
            draft.unlink()


def write_whole(path: Path, content: bytes | memoryview) -> None:
    with staged(path) as draft:
        draft.write_bytes(content)


def _inherit(old: Path, new: Path) -> None:
    # There may be nothing to replace, the group may not be ours to give, and some disks have no modes.
    with suppress(FileNotFoundError, PermissionError):
        if os.name != "nt":
            os.chown(new, -1, old.stat().st_gid)
    with suppress(FileNotFoundError, PermissionError):
        shutil.copymode(old, new)


def _flush(path: Path) -> None:
    if os.name == "nt" and path.is_dir():
        return  # Windows cannot open a folder, and journals renames itself.
    handle = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
