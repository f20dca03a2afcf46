"""Results that are slow to derive and safe to delete, kept in the project's `cache` folder."""

import hashlib
import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from raresift.disk import write_whole
from raresift.errors import StorageError
from raresift.version import __version__

FOLDER = "cache"
KEPT_PER_KIND = 2


def digest(*sources: object) -> str:
    """A name for what is derived from `sources` by this release."""
    return hashlib.sha256(repr((__version__, *sources)).encode()).hexdigest()[:24]


def folder_for(project: Path, kind: str, name: str) -> Path:
    """A folder for one result. A new one pushes out the oldest of its kind."""
    folder = project / FOLDER / f"{kind}-{name}"
    if not folder.is_dir():
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StorageError(
                f"Cannot write {folder}: {error.strerror}. A project this large needs its cache."
            ) from error
        for old in sorted(folder.parent.glob(f"{kind}-*"), key=lambda path: path.stat().st_mtime)[
            :-KEPT_PER_KIND
        ]:
            shutil.rmtree(old, ignore_errors=True)
    return folder


def recall(project: Path, kind: str, name: str) -> Any:
    """What `remember` stored under this name, or None."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads((project / FOLDER / f"{kind}.json").read_bytes())
        if stored["digest"] == digest(name, stored["body"]):
            return json.loads(stored["body"])
    return None


def remember(project: Path, kind: str, name: str, body: Any) -> None:
    """A project that cannot be written to goes without."""
    text = json.dumps(body)
    with suppress(OSError, StorageError):
        (project / FOLDER).mkdir(exist_ok=True)
        stored = json.dumps({"digest": digest(name, text), "body": text})
        write_whole(project / FOLDER / f"{kind}.json", stored.encode())
