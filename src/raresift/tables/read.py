"""From files, folders, standard input or a frame to one table."""

import gzip
import hashlib
import os
import re
import sys
import zlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import polars as pl

from raresift.errors import InputError
from raresift.messages import notice, plural, quoted, some
from raresift.tables.delimited import read_delimited
from raresift.tables.frames import read_pandas, read_parquet, read_polars
from raresift.tables.layout import check_distinct
from raresift.tables.records import read_records
from raresift.tables.schema import ReadOptions, fold
from raresift.tables.table import Table
from raresift.tables.texts import as_text
from raresift.tables.workbook import read_workbook

__all__ = ["Source", "Table", "read"]


class _PandasFrame(Protocol):
    @property
    def iloc(self) -> Any: ...


_File: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = _File | Sequence[_File] | pl.DataFrame | pl.LazyFrame | _PandasFrame

_DELIMITED_ENDINGS = {".csv", ".tsv", ".tab"}
_JSON_ENDINGS = {".json", ".jsonl", ".ndjson"}
_WORKBOOK_ENDINGS = {".xlsx", ".xlsm", ".xls", ".ods"}
_FOLDER_ENDINGS = _DELIMITED_ENDINGS | _JSON_ENDINGS | _WORKBOOK_ENDINGS | {".parquet", ".log"}
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DEFAULTS = ReadOptions()


def read(source: Source, options: ReadOptions = _DEFAULTS, *, only: Collection[str] | None = None) -> Table:
    """Read text as text; Parquet and frames keep their types.

    `only` holds the folded names of the columns that matter: faults in the others may then pass.
    """
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return read_polars(source.collect() if isinstance(source, pl.LazyFrame) else source)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return read_pandas(source)
    given = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(given, Sequence) or not all(isinstance(item, str | os.PathLike) for item in given):
        raise InputError(
            f"Cannot read data of type {type(source).__name__}. "
            "Give a path, a list of paths, or a Polars or pandas data frame."
        )
    if not given:
        raise InputError("No data was given. Name a file or a folder, or - for standard input.")
    paths = [path for item in given for path in _files(Path(item))]
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        names = [str(path) for path in paths]
    return _joined([_read_file(path, name, options, only) for path, name in zip(paths, names, strict=True)])


def _ending(path: Path) -> str:
    """The ending that tells the format: .json for eve.json.2.gz, a rotated log."""
    return Path(re.sub(r"([.-]\d+)?(\.gz)?$", "", path.name.lower())).suffix


def _files(path: Path) -> list[Path]:
    if not os.path.isdir(path):  # noqa: PTH112  Path.is_dir raises on a name that is too long.
        return [path]
    try:
        entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith((".", "~$", "_")))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    tables = [entry for entry in entries if entry.is_file() and _ending(entry) in _FOLDER_ENDINGS]
    if not tables:
        endings = ", ".join(sorted(_FOLDER_ENDINGS))
        raise InputError(f"The folder {path} holds no table ({endings}). Name the files themselves.")
    if skipped := [entry.name for entry in entries if entry not in tables]:
        notice(f"{path}: skipped {some(skipped)}. Name a file or folder itself to have it read.")
    return tables


def _read_file(path: Path, name: str, options: ReadOptions, only: Collection[str] | None) -> Table:
    piped = str(path) == "-"
    name = "standard input" if piped else name
    try:
        data = sys.stdin.buffer.read() if piped else path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the name and the folder.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    digest = hashlib.sha256(data).hexdigest()
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.decompress(data)
        except (OSError, EOFError, zlib.error):
            raise InputError(f"{name} is a damaged or incomplete gzip file. Copy it again.") from None
    ending = _ending(path)
    if ending == ".parquet" or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
        table = read_parquet(data, name)
    elif ending in _WORKBOOK_ENDINGS or data.startswith(_WORKBOOK_STARTS):
        table = read_workbook(data, name, options.sheet, only)
    else:
        text = _decode(data, name, options.encoding)
        del data
        if ending in _JSON_ENDINGS or (ending not in _DELIMITED_ENDINGS and re.match(r"[\s\[]*\{", text)):
            table = read_records(text, name)
        else:
            table = read_delimited(text, name, only)
    return replace(table, files=((name, digest),), paths=() if piped else (path,))


def _decode(data: bytes, name: str, encoding: str) -> str:
    fix = "Name its encoding with --encoding (often cp1252 or utf-16), or save it as UTF-8."
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"--encoding {quoted(encoding)} is unknown. Try utf-8, cp1252 or utf-16.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{name}, line {line} is not {encoding.removesuffix('-sig')} text. {fix}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{name}, line {line} holds a zero byte, so it is damaged or not text. {fix}")
    return text


def _joined(tables: list[Table]) -> Table:
    """Stack files, matching their columns by name."""
    if len(tables) == 1:
        return tables[0]
    names: dict[str, str] = {}
    dtypes: dict[str, set[pl.DataType]] = {}
    for table in tables:
        check_distinct(table.frame.columns, table.name)
        for name, dtype in table.frame.schema.items():
            names.setdefault(fold(name), name)
            dtypes.setdefault(fold(name), set()).add(dtype)
    frames = []
    for table in tables:
        columns = {fold(values.name): values.alias("") for values in table.frame}
        absent = [quoted(name) for key, name in names.items() if key not in columns]
        if absent and table.frame.height:
            notice(f"{table.name} lacks {plural(len(absent), 'column')} of the other files: {some(absent)}.")
        agreed = {
            key: values if len(dtypes[key]) == 1 else as_text(values) for key, values in columns.items()
        }
        frames.append(pl.DataFrame({names[key]: values for key, values in agreed.items()}))
    points = {table.decimal_point for table in tables}
    return Table(
        pl.concat(frames, how="diagonal"),
        f"{tables[0].name} and {plural(len(tables) - 1, 'other file')}",
        tuple(part for table in tables for part in table.parts),
        tuple(file for table in tables for file in table.files),
        tuple(path for table in tables for path in table.paths),
        "doubtful" if "doubtful" in points else "likely" if "likely" in points else "certain",
    )
