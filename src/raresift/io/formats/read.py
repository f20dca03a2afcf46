"""From files, folders, standard input or a frame to a table, whole or in parts."""

import itertools
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import polars as pl

from raresift.errors import InputError
from raresift.io.columns import ReadOptions, fold
from raresift.io.formats.containers import unwrapped
from raresift.io.formats.delimited import read_delimited
from raresift.io.formats.documents import looks_like_json
from raresift.io.formats.files import (
    DELIMITED_ENDINGS,
    JSON_ENDINGS,
    WORKBOOK_ENDINGS,
    File,
    ending,
    lines_of,
)
from raresift.io.formats.folders import paths_of
from raresift.io.formats.frames import read_pandas, read_parquet, read_polars, with_partitions
from raresift.io.formats.headers import Texts
from raresift.io.formats.layout import check_distinct
from raresift.io.formats.records import read_records
from raresift.io.formats.text_layout import TOP_LINES, advice, layout_of, timeless_advice
from raresift.io.formats.text_logs import PATTERN, format_named, read_text_log
from raresift.io.formats.workbook import read_workbook
from raresift.io.table import FileForm, Request, Table, TableSource, TextLayout, part_cells
from raresift.io.values.texts import as_text
from raresift.messages import notice, notices_withheld, plural, quoted, some


class _PandasFrame(Protocol):
    @property
    def iloc(self) -> Any: ...


_File: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = _File | Sequence[_File] | pl.DataFrame | pl.LazyFrame | _PandasFrame

PART_CELLS = 4_000_000

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DEFAULTS = ReadOptions()
_Pieces = Callable[[Request], Iterator[Table]]
_IN_PARTS = Request(PART_CELLS)
_FILES_NAMED = 3


def read(source: Source, options: ReadOptions = _DEFAULTS, *, only: Collection[str] | None = None) -> Table:
    """Read text as text; Parquet and frames keep their types.

    `only` holds the folded names of the columns that matter in a sheet: faults in the others may then pass.
    """
    return joined(read_parts(source, options, only=only))


def read_parts(
    source: Source,
    options: ReadOptions = _DEFAULTS,
    cells: int = PART_CELLS,
    *,
    only: Collection[str] | None = None,
    is_exact: bool = False,
) -> Iterator[Table]:
    """The rows in order, in one or more parts of about `cells` cells. A part may lack columns of others."""
    return opened(source, options, cells, only=only).reopen(is_exact=is_exact or only is not None).read()


def opened(
    source: Source,
    options: ReadOptions = _DEFAULTS,
    cells: int = PART_CELLS,
    *,
    only: Collection[str] | None = None,
    columns: Sequence[str] = (),
    full_names: bool = False,
) -> TableSource:
    """No file is read yet. A source that is one of several is told the `columns` of them all."""
    return Inputs(source, full_names).opened(options, None, Request(cells, only), columns)


class Inputs:
    """Some files, or a frame. Each is opened only once, however it is read: a pipe gives its lines once."""

    def __init__(
        self,
        source: Source,
        full_names: bool = False,
        layout: TextLayout | None = None,
        keeps_fast: bool = False,
    ) -> None:
        """`layout` is that of the text log from which a chunk was cut. `keeps_fast` is for `paths_of`."""
        self._layout = layout
        self._frame: Table | None = None
        self._named: list[tuple[Path, str]] = []
        self._files: dict[str, File] = {}
        if isinstance(source, pl.DataFrame | pl.LazyFrame):
            self._frame = read_polars(source.lazy().collect())
        elif hasattr(source, "iloc") and hasattr(source, "columns"):
            self._frame = read_pandas(source)
        else:
            paths = paths_of(source, keeps_fast)
            short = len({path.name for path in paths}) == len(paths) and not full_names
            names = ["standard input" if str(p) == "-" else p.name if short else str(p) for p in paths]
            self._named = list(zip(paths, names, strict=True))

    def __len__(self) -> int:
        return 1 if self._frame else len(self._named)

    def opened(
        self,
        options: ReadOptions,
        numbers: Sequence[int] | None = None,
        request: Request = _IN_PARTS,
        columns: Sequence[str] = (),
    ) -> TableSource:
        """The files with these `numbers`, or else all."""
        if self._frame:
            return _whole(partial(_sliced, self._frame), "the data", 1, columns, request)
        request = replace(request, layout=self._layout)
        named = self._named if numbers is None else [self._named[number] for number in numbers]
        name = named[0][1] + (f" and {plural(len(named) - 1, 'other file')}" if named[1:] else "")
        pieces = partial(_read_files, named, self._files, columns, options)
        return _whole(pieces, name, len(named), columns, request)


def _whole(
    pieces: _Pieces, name: str, files: int, columns: Sequence[str], request: Request, **changes: Any
) -> TableSource:
    request = replace(request, **changes)
    reopen = partial(_whole, pieces, name, files, columns, request)
    bare = TableSource(
        partial(pieces, request),
        reopen,
        files=files,
        columns=columns,
        lookout=request.lookout,
        is_chunk=request.is_chunk,
    )
    return replace(bare, read=partial(_parts, bare, request.cells, name))


def _parts(bare: TableSource, cells: int, name: str) -> Iterator[Table]:
    """`bare` reads pieces of any size."""
    whole, start = replace(bare, read=partial(_parts, bare, cells, name)), 0
    for table, last in _gathered(bare.read(), cells):
        yield replace(
            table, name=name, whole=None if last and not start else whole, start=start, is_chunk=bare.is_chunk
        )
        start += table.frame.height


def check_pattern(source: Source, options: ReadOptions) -> None:
    """For a `--pattern` that was just given. Files that it does not fit are read as if there were none."""
    format_named(PATTERN, options.pattern)
    paths = paths_of(source)
    if all(path.is_file() for path in paths):  # A pipe can be read only once.
        for path in paths:
            with suppress(InputError):
                if opened(path, options).top().origins[0].text_format == PATTERN:
                    return
        raise InputError(
            f"--pattern does not fit the first lines of {some(path.name for path in paths)}. Mend it, or "
            "leave it out. Its group named time must hold the date and the time of day."
        )


def joined(tables: Iterable[Table]) -> Table:
    """Stack consecutive parts of one source."""
    first, *rest = tables = list(tables)
    if not rest:
        return first
    dtypes: dict[str, set[pl.DataType]] = {}
    for table in tables:
        for name, dtype in table.frame.schema.items():
            dtypes.setdefault(name, set()).add(dtype)
    frames = [
        pl.DataFrame({v.name: v if len(dtypes[v.name]) == 1 else as_text(v) for v in table.frame})
        for table in tables
    ]
    origins = list(first.origins)
    for origin in (origin for table in rest for origin in table.origins):
        if origin.goes_on:
            origins[-1] += origin
        else:
            origins.append(origin)
    points = {table.decimal_point for table in tables}
    return Table(
        pl.concat(frames, how="diagonal"),
        first.name,
        tuple(origins),
        "doubtful" if "doubtful" in points else "likely" if "likely" in points else "certain",
    )


def _sliced(table: Table, request: Request) -> Iterator[Table]:
    rows = max(part_cells(request.cells, table.frame.width) // max(table.frame.width, 1), 1)
    for start in range(0, max(table.frame.height, 1), rows):
        piece = table.slice(start, rows)
        yield replace(piece, origins=(replace(piece.origins[0], goes_on=start > 0),))


def _gathered(pieces: Iterator[Table], cells: int) -> Iterator[tuple[Table, bool]]:
    """Join pieces while they fit in a part, and say which part is the last."""
    held: list[Table] = []
    names: set[str] = set()
    rows = size = 0
    for piece in pieces:
        height, weight = piece.frame.height, int(piece.frame.estimated_size())
        names.update(piece.frame.columns)
        if rows and height and ((rows + height) * len(names) > cells or size + weight > 32 * cells):
            yield joined(held), False
            held, names, rows, size = [], set(piece.frame.columns), 0, 0
        held.append(piece)
        rows, size = rows + height, size + weight
    yield joined(held), True


def _read_files(
    named: list[tuple[Path, str]],
    files: dict[str, File],
    columns: Sequence[str],
    options: ReadOptions,
    request: Request,
) -> Iterator[Table]:
    """Each column is spelled as in the first file that has it. `files` are those opened before."""
    names = {fold(name): name for name in columns}
    found: dict[str, set[str]] = {}
    for path, name in named:
        file = files[name] = files.get(name) or File(path, name)
        for at, piece in enumerate(_read_file(file, ending(path), options, request)):
            frame = with_partitions(piece.frame, path)
            if len(named) > 1 or columns:
                check_distinct(frame.columns, name)
                frame = pl.DataFrame({names.setdefault(fold(v.name), v.name): v for v in frame})
            if frame.height:
                found.setdefault(name, set()).update(frame.columns)
            origin = replace(piece.origins[0], goes_on=at > 0, sha256=file.sha256)
            yield replace(piece, frame=frame, origins=(origin,))
    if not request.naming:  # The fields of alerts differ by kind.
        _tell_absent(found, names.values())


def _tell_absent(found: dict[str, set[str]], columns: Collection[str]) -> None:
    lacking = [name for name, present in found.items() if not present.issuperset(columns)]
    for name in lacking[:_FILES_NAMED]:
        absent = [quoted(column) for column in columns if column not in found[name]]
        notice(f"{name} lacks {plural(len(absent), 'column')} of the other files: {some(absent)}.")
    if more := lacking[_FILES_NAMED:]:
        notice(f"Columns are also lacking in {plural(len(more), 'more file')}: {some(more, 3)}.")


def _read_file(file: File, suffix: str, options: ReadOptions, request: Request) -> Iterator[Table]:
    start = next(file.blocks(8), b"")
    if suffix == ".parquet" or start.startswith(b"PAR1\x15"):
        return _in_form(read_parquet(file.unpacked(), file.name, request.cells), FileForm("parquet"))
    if suffix in WORKBOOK_ENDINGS or start.startswith(_WORKBOOK_STARTS):
        if file.sheet is None:  # It is read whole, so it is read once.
            with notices_withheld() as notices:
                data = b"".join(file.blocks())
                file.sheet = read_workbook(data, file.name, options.sheet, request), notices
        for text in file.sheet[1]:
            notice(text)
        return _sliced(file.sheet[0], request)
    lines = partial(file.lines, options.encoding, request.cells)
    if suffix not in DELIMITED_ENDINGS or not start:
        loosely = partial(lines, keep_bad_bytes=not request.is_exact)
        top = list(itertools.islice(lines_of(loosely()), TOP_LINES))
        if not request.is_exact and (layout := request.layout or layout_of(top, options.pattern)):
            return _read_log(loosely(), top, layout, file.name, options, request)
        if suffix in JSON_ENDINGS or looks_like_json(top) or (request.naming and not top):
            return read_records(loosely(), top, file.name, request)
        return _read_unknown(lines, top, file.name, request)
    return read_delimited(lines, file.name, request)


def _read_log(
    texts: Iterator[str],
    top: list[str],
    layout: TextLayout,
    name: str,
    options: ReadOptions,
    request: Request,
) -> Iterator[Table]:
    if layout.wrapper:
        texts = unwrapped(texts, layout.wrapper, layout.takes_times)
        top = list(lines_of(unwrapped(top, layout.wrapper)))
    if layout.format:
        tables = read_text_log(texts, format_named(layout.format, options.pattern), name, request)
    else:
        tables = read_records(texts, top, name, request)
    return _in_form(tables, None) if layout.wrapper else tables


def _in_form(tables: Iterator[Table], form: FileForm | None) -> Iterator[Table]:
    return (replace(table, origins=(replace(table.origins[0], form=form),)) for table in tables)


def _read_unknown(lines: Texts, top: list[str], name: str, request: Request) -> Iterator[Table]:
    """A file that may be a table, or a log of a format that needs `--pattern`."""
    try:
        tables = read_delimited(lines, name, request)
        first = next(tables)
    except InputError as error:
        if not (hint := advice(top, name) or timeless_advice(top, name)):
            raise
        raise InputError(f"{hint}\nAs a table it cannot be read: {error}") from None
    if first.frame.width == 1 and (hint := advice(top, name)):
        raise InputError(hint)
    if first.frame.width == 1 and (hint := timeless_advice(top, name)):
        notice(f"{name} is read as a table of one column. {hint}")
    yield first
    del first
    yield from tables
