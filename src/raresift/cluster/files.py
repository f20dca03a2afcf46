"""The input of a cluster: Parquet files, each of which a worker reads by itself."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from raresift.cluster.connection import Cluster
from raresift.errors import InputError
from raresift.messages import some
from raresift.tables.files import paths_of
from raresift.tables.frames import parquet_shape
from raresift.tables.read import Source


@dataclass(frozen=True)
class SharedFile:
    path: Path
    number: int
    start: int  # the rows of the files before it
    rows: int
    columns: list[str]


def shared_files(cluster: Cluster, source: Source) -> list[SharedFile]:
    need = "--scheduler needs Parquet files in storage that the workers share"
    if not isinstance(source, str | os.PathLike | Sequence):
        raise InputError(f"{need}, not a data frame. Write it to a folder as Parquet.")
    paths = paths_of(source)
    if others := [str(path) for path in paths if path.suffix.lower() != ".parquet"]:
        raise InputError(f"{need}, not {some(others)}. Convert to Parquet, or leave out --scheduler.")
    paths = [path.absolute() for path in paths]
    cluster.check_shared(paths[0], paths[-1])
    files, start = [], 0
    for number, (rows, columns) in enumerate(cluster(parquet_shape, paths, "Sizing files")):
        files.append(SharedFile(paths[number], number, start, rows, columns))
        start += rows
    return files


def refuse_log(is_log: bool) -> None:
    if is_log:
        raise InputError("An alert log is counted on one machine. Leave out --scheduler.")
