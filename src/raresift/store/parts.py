"""Rows on disk: Parquet files of bounded size that never change once the database lists them."""

import hashlib
import io
import os
import re
import secrets
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import polars as pl

from raresift.disk import write_whole
from raresift.errors import StorageError
from raresift.store.locks import file_lock

FOLDER = "rows"
LOCK_NAME = "rows.lock"
CELLS_PER_PART = 4_000_000
ROWS_PER_GROUP = 16_384
OUR_NAMES = re.compile(r"(\.[0-9a-f]{8}\.)?[0-9a-f]{16}\.parquet")
# A part is retired by giving it this time of modification, which takes no room on a full disk.
RETIRED, GRACE_SECONDS = 0, 600

Span = tuple[int | None, int | None]


@dataclass(frozen=True)
class Part:
    name: str
    rows: int
    sha256: str
    # The least and greatest time, in microseconds. None if unknown.
    first: int | None = None
    last: int | None = None

    def read(self, project: Path) -> pl.DataFrame:
        """Parquet has no checksum of its own, so ours is checked."""
        with self._opened(project) as file:
            content = file.read()
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise _lost(project / FOLDER / self.name, "its content has changed")
        return pl.read_parquet(content)

    def column(self, project: Path, name: str, verify: bool) -> pl.Series:
        return self.column_of(self.read(project) if verify else self.columns(project, [name]), name)

    def column_of(self, read: pl.DataFrame, name: str) -> pl.Series:
        """Among the columns that were `read` of this part. Empty if it came only with later parts."""
        found = read.get_column(name, default=None)
        return pl.repeat(None, self.rows, dtype=pl.String, eager=True) if found is None else found

    def columns(self, project: Path, names: Collection[str]) -> pl.DataFrame:
        """Those of `names` that the part has. Only they are read, so the checksum is not checked."""
        wanted = set(names)
        with self._opened(project) as file:
            places = [at for at, name in enumerate(pl.read_parquet_schema(file)) if name in wanted]
            file.seek(0)
            return pl.read_parquet(file, columns=places) if places else pl.DataFrame()

    def pick(self, project: Path, offsets: Iterable[int]) -> pl.DataFrame:
        """A few rows, for display. Only their row groups are read."""
        with self._opened(project):
            rows = pl.scan_parquet(project / FOLDER / self.name, glob=False, hive_partitioning=False)
            return pl.concat(rows.slice(offset, 1).collect() for offset in offsets)

    def types(self, project: Path) -> dict[str, pl.DataType]:
        with self._opened(project) as file:
            return dict(pl.read_parquet_schema(file))

    @contextmanager
    def _opened(self, project: Path) -> Iterator[BinaryIO]:
        path = project / FOLDER / self.name
        try:
            with path.open("rb") as file:
                yield file
        except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise _lost(path, getattr(error, "strerror", None) or "unreadable") from error


def _lost(path: Path, cause: str) -> StorageError:
    return StorageError(
        f"{path} is missing or damaged ({cause}). Restore it from a copy. Your tags are safe: "
        "`raresift export PROJECT tags.csv` saves them for a new project."
    )


@dataclass(frozen=True)
class PartWriter:
    project: Path

    def write(self, frame: pl.DataFrame, span: Callable[[pl.DataFrame], Span] | None = None) -> list[Part]:
        """`span` gives the first and last time of some rows."""
        # Equal pieces of about the usual size, so that a last few rows get no part of their own.
        count = max(round(frame.height * frame.width / CELLS_PER_PART), 1)
        pieces = frame.iter_slices(max(-(-frame.height // count), 1))
        return [self.write_one(piece, span(piece) if span else (None, None)) for piece in pieces]

    def discard(self, part: Part) -> None:
        """Only for a part that was never listed."""
        (self.project / FOLDER / part.name).unlink()

    def write_one(self, frame: pl.DataFrame, span: Span = (None, None)) -> Part:
        content, name = io.BytesIO(), f"{secrets.token_hex(8)}.parquet"
        frame.write_parquet(content, statistics=False, row_group_size=ROWS_PER_GROUP)
        write_whole(self.project / FOLDER / name, content.getbuffer())
        return Part(name, frame.height, hashlib.sha256(content.getbuffer()).hexdigest(), *span)


@contextmanager
def sole_writer(project: Path) -> Iterator[PartWriter]:
    """Writers of parts take turns, from the first write until their parts are listed. Tags do not wait."""
    with file_lock(project / LOCK_NAME):
        yield PartWriter(project)


def sweep(project: Path, listed: Iterable[Part], is_alone: bool, failed: bool = False) -> None:
    """Remove files that a failed write left, or that were replaced.

    Only the `sole_writer` may sweep, so none of these is still on its way. Others who have the project open
    may still read a replaced part, so it is first retired. What is not retired after a `failed` turn is
    that turn's own.
    """
    keep = {part.name for part in listed}
    for path in (project / FOLDER).glob("*.parquet"):
        if path.name not in keep and OUR_NAMES.fullmatch(path.name):
            with suppress(FileNotFoundError, PermissionError):
                is_retired = (status := path.stat()).st_mtime == RETIRED
                if is_alone or (time.time() - status.st_ctime > GRACE_SECONDS if is_retired else failed):
                    path.unlink()
                elif not is_retired:
                    os.utime(path, (RETIRED, RETIRED))
