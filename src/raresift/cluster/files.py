"""The input of a cluster: Parquet files, each of which a worker reads by itself."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from raresift.cluster.connection import Cluster
from raresift.errors import InputError
from raresift.io.columns import ReadOptions, fold
from raresift.io.formats.folders import paths_of
from raresift.io.formats.frames import parquet_shape
from raresift.io.formats.read import Source, opened
from raresift.io.table import TableSource
from raresift.messages import notices_withheld, some

Sorting = Callable[[Source], list[TableSource]]  # the files of each source of a log, or all of a table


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


def sources_of(
    cluster: Cluster, data: Source, options: ReadOptions, sort: Sorting, folder: Path
) -> list[TableSource]:
    """One for each file, to be stored under `folder`; or one for each source, if a log has several.

    Columns are spelled as in the first file with them.
    """
    files = shared_files(cluster, data)
    cluster.check_shared(folder)
    # One file stands for all that have its columns, since each that is looked at is read here.
    samples = {frozenset(file.columns): file.path for file in files}
    with notices_withheld():
        origins = [source.origin for source in sort(list(samples.values()))]
    if any(origin and not origin.is_first for origin in origins):
        return sort([file.path for file in files])
    names = {fold(name): name for file in reversed(files) for name in file.columns}
    distinct = len({file.path.name for file in files}) == len(files)
    return [
        opened(file.path, options, columns=tuple(names.values()), full_names=not distinct) for file in files
    ]
