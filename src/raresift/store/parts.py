"""Rows on disk: Parquet files of bounded size that never change once the database lists them."""

import hashlib
import io
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from raresift.core.arrays import chunks
from raresift.disk import staged
from raresift.errors import StorageError

FOLDER = "rows"
OUR_NAMES = re.compile(r"(\.[0-9a-f]{8}\.)?[0-9a-f]{16}\.parquet")


@dataclass(frozen=True)
class Part:
    name: str
    rows: int
    sha256: str

    def read(self, project: Path, columns: Iterable[str] | None = None) -> pl.DataFrame:
        """The named columns that this part has. Parquet has no checksum of its own, so ours is checked."""
        path = project / FOLDER / self.name
        try:
            content = path.read_bytes()
        except OSError as error:
            raise _lost(path, error.strerror or "unreadable") from error
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise _lost(path, "its content has changed")
        if columns is None:
            return pl.read_parquet(content)
        places = {name: place for place, name in enumerate(pl.read_parquet_schema(io.BytesIO(content)))}
        return pl.read_parquet(content, columns=[places[name] for name in columns if name in places])

    def types(self, project: Path) -> dict[str, pl.DataType]:
        path = project / FOLDER / self.name
        try:
            with path.open("rb") as file:
                return dict(pl.read_parquet_schema(file))
        except (OSError, pl.exceptions.PolarsError) as error:
            raise _lost(path, "unreadable") from error


def _lost(path: Path, cause: str) -> StorageError:
    return StorageError(
        f"{path} is missing or damaged ({cause}). Restore it from a copy. Your tags are safe: "
        "`raresift export PROJECT tags.csv` saves them for a new project."
    )


class PartWriter:
    def __init__(self, project: Path) -> None:
        self._folder = project / FOLDER
        self.written: list[Part] = []

    def write(self, frame: pl.DataFrame) -> list[Part]:
        before = len(self.written)
        for rows in chunks(*frame.shape) if frame.height else ():
            content = io.BytesIO()
            frame[rows].write_parquet(content, statistics=False)
            name = f"{secrets.token_hex(8)}.parquet"
            with staged(self._folder / name) as draft:
                draft.write_bytes(content.getbuffer())
            self.written.append(
                Part(name, rows.stop - rows.start, hashlib.sha256(content.getbuffer()).hexdigest())
            )
        return self.written[before:]


@contextmanager
def new_parts(project: Path) -> Iterator[PartWriter]:
    """A writer whose files are removed again unless the block, which should list them, ends well."""
    writer = PartWriter(project)
    try:
        yield writer
    except BaseException:
        for part in writer.written:
            (project / FOLDER / part.name).unlink(missing_ok=True)
        raise


def sweep(project: Path, listed: Iterable[Part]) -> None:
    """Remove files that a killed process left, or that were replaced. For use inside a transaction."""
    keep = {part.name for part in listed}
    for path in (project / FOLDER).glob("*.parquet"):
        if path.name not in keep and OUR_NAMES.fullmatch(path.name):
            path.unlink(missing_ok=True)
