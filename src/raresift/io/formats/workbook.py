"""Excel and OpenDocument sheets, read as text."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection
from xml.etree.ElementTree import ParseError

import fastexcel
import polars as pl
from python_calamine import CalamineError

from raresift.errors import InputError
from raresift.io import limits
from raresift.io.columns import fold
from raresift.io.formats.durations import in_seconds, with_ods_times
from raresift.io.formats.layout import TOP_ROWS, check_is_header, deep_header, find_header, tidy
from raresift.io.formats.merged_cells import column_number, filled_down, merges_of
from raresift.io.table import Origin, Request, Table
from raresift.io.values.numerals import EITHER_WAY
from raresift.io.values.texts import as_text
from raresift.messages import notice, plural, quoted, some

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>')
_DAMAGE = (
    *(fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, CalamineError, ParseError),
    *(KeyError, ValueError, RuntimeError, EOFError, OSError),  # zipfile's, for a broken directory
)
_DIMENSION = re.compile(rb'dimension ref="(?:[A-Z]+\d+:)?([A-Z]{1,3})(\d{1,7})"')


def read_workbook(data: bytes, name: str, sheet: str | None, request: Request) -> Table:
    try:
        _check_size(data, name)
        book = fastexcel.read_excel(with_ods_times(data))
        sheet = _choose_sheet(book, name, sheet)
        (grid, left, is_sure), merges = _grid(book, sheet), merges_of(data, sheet)
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(
            f"{name} cannot be read as a workbook: it is damaged, protected by a password, or another kind "
            "of file. Save it again as .xlsx or CSV."
        ) from None
    top, index = _top(grid, request.only, name)
    check_is_header(top[index], top[index + 1 :], f"{name}, row {index + 1}")
    if any(cell.strip() for row in top[:index] for cell in row):
        notice(f"{name}: skipped {plural(index, 'row')} above the header in row {index + 1}.")
    origin = Origin(name, range(index + 2, grid.height + 1), is_workbook=True)
    cells = filled_down(grid.slice(index + 1), merges, index + 1, left)
    for column, title in zip(cells, top[index], strict=True):
        if (seconds := in_seconds(column.alias(""), title)) is not None:
            cells = cells.with_columns(seconds.alias(column.name))
            if not seconds.str.contains(":").any():
                notice(f"{name}: read the durations in {quoted(title)} as seconds.")
    body = Table(cells, name, (origin,), decimal_point="certain" if is_sure else "likely")
    return next(tidy(lambda: iter([body]), top[index], f"{name}, row {index + 1}", request))


def _top(grid: pl.DataFrame, only: Collection[str] | None, name: str) -> tuple[list[list[str]], int]:
    """The first rows, and which is the header."""

    def rows(count: int) -> list[list[str]]:
        return [[cell or "" for cell in row] for row in grid.head(count).rows()]

    top = rows(TOP_ROWS)
    widest = max((sum(bool(cell.strip()) for cell in row) for row in top), default=0)
    if widest <= 2 and (deep := deep_header(longer := rows(limits.HEADER_ROWS))) is not None:
        return longer, deep
    if not widest:
        raise InputError(f"{name} has no header in its first {TOP_ROWS} rows. Add one at the top.")
    return top, find_header(top, only)


def _check_size(data: bytes, name: str) -> None:
    """A sheet is loaded as one full rectangle, so a small file can ask for more memory than there is."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise InputError(
                f"{name} unpacks to more than the limit of {limits.WORKBOOK_BYTES:,} bytes. Save it as CSV."
            )
        for member in archive.namelist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                continue
            with archive.open(member) as file:
                stated = _DIMENSION.findall(file.read(4096))
            if stated and _area(stated) <= limits.SHEET_CELLS:
                continue
            if _area(_FILLED_CELL.findall(archive.read(member))) > limits.SHEET_CELLS:
                raise InputError(
                    f"{name} has a sheet that spans more than the limit of {limits.SHEET_CELLS:,} cells. "
                    "Delete stray cells far from the table, or save it as CSV."
                )


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    """The cells from A1 to the furthest column and row."""
    letters = max((column for column, _ in cells), key=lambda column: (len(column), column), default=b"")
    return column_number(letters) * max((int(row) for _, row in cells), default=0)


def _choose_sheet(book: fastexcel.ExcelReader, name: str, wanted: str | None) -> str:
    names = book.sheet_names
    if wanted is not None:
        matches = [sheet for sheet in names if fold(sheet) == fold(wanted)]
        if not matches:
            raise InputError(
                f"{name} has no sheet {quoted(wanted)}. Give --sheet one of {some(map(quoted, names), 12)}."
            )
        return matches[0]
    if len(names) == 1:
        return names[0]
    peeks = (book.load_sheet(sheet, header_row=None, n_rows=1, dtypes="string") for sheet in names)
    sizes = {peek.name: min(peek.total_height, peek.width) for peek in peeks if peek.visible == "visible"}
    # A cover sheet with one line or column of text does not hide the table behind it.
    chosen = max(sizes, key=lambda sheet: min(sizes[sheet], 2), default=names[0])
    if others := [quoted(sheet) for sheet, size in sizes.items() if size and sheet != chosen]:
        notice(f"{name}: read the sheet {quoted(chosen)}, not {some(others)}. Choose with --sheet.")
    return chosen


def _grid(book: fastexcel.ExcelReader, sheet: str) -> tuple[pl.DataFrame, int, bool]:
    """Every cell as text, the number of empty columns to the left, and whether 1.234 is always a decimal.

    fastexcel's own text rounds numbers to nine places, so they are read apart.
    """

    def load(dtype: "fastexcel.DType") -> fastexcel.ExcelSheet:
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)

    texts, columns = load("string"), {}
    left = min((column.absolute_index for column in texts.selected_columns), default=0)
    frames = texts.to_polars(), load("float").to_polars(), load("boolean").to_polars()
    # A cell that holds text, and no number, may have a point between thousands.
    is_sure = not any(
        text.filter(truths.is_null()).str.contains(EITHER_WAY).any()
        for text, _, truths in zip(*frames, strict=True)
    )
    for text, numbers, truths in zip(*frames, strict=True):
        is_number = truths.is_not_null() & numbers.is_not_null() & ~text.is_in(["true", "false"])
        written = as_text(numbers) if is_sure else as_text(numbers).str.replace(EITHER_WAY, "${0}0")
        rounded = (is_number & (numbers.abs() >= 1e15)).arg_true()
        if len(rounded):  # Excel keeps 15 digits. With an exponent, the rest cannot pass for another id.
            written = written.scatter(rounded, [f"{number:.16e}" for number in numbers.gather(rounded)])
        columns[text.name] = written.zip_with(is_number.fill_null(False), text).replace("", None)
    return pl.DataFrame(columns), left, is_sure
