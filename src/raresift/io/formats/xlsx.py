"""Writing a workbook in which text stays text."""

import io
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import polars as pl
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from raresift.errors import InputError
from raresift.io.values.texts import as_text
from raresift.messages import quoted

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CELL_CHARACTERS = 32_767

_EXCEL_DIGITS = 15
_WIDEST = 60  # characters; longer text wraps
_MOST_LINES, _LINE_POINTS = 8, 15
_INSTEAD = "Write .csv or .parquet instead."


def check_fit(rows: int, columns: int) -> None:
    if rows >= EXCEL_ROWS or columns > EXCEL_COLUMNS:
        raise InputError(
            f"{rows:,} rows by {columns:,} columns do not fit an Excel sheet, which holds "
            f"{EXCEL_ROWS - 1:,} by {EXCEL_COLUMNS:,}. {_INSTEAD}"
        )


def write_xlsx(frame: pl.DataFrame, file: BinaryIO, choices: Mapping[str, Sequence[str]]) -> None:
    columns = [_excel_cells(values.name, values.alias("")) for values in frame]
    packed = io.BytesIO()  # so that a full disk is one plain OSError
    with xlsxwriter.Workbook(packed, {"in_memory": True, "use_zip64": True}) as book:
        sheet = book.add_worksheet("raresift")
        bold = book.add_format({"bold": True, "num_format": "@"})
        for at, (name, values) in enumerate(zip(frame.columns, columns, strict=True)):
            _write_text(sheet, 0, at, name, bold)
            _write_column(book, sheet, at, name, values, choices.get(name, ()))
        _heighten_rows(sheet, columns)
        sheet.freeze_panes(1, 0)
        if frame.width:
            sheet.autofilter(0, 0, frame.height, frame.width - 1)
        _add_drop_downs(book, sheet, frame, choices)
    file.write(packed.getbuffer())


def _excel_cells(name: str, values: pl.Series) -> pl.Series:
    """Turn into text whatever Excel would round or cannot hold."""
    dtype = values.dtype
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return as_text(values)  # Excel's times have no zone.
    if dtype in (pl.Datetime, pl.Date):
        return values if (values.dt.year() > 1900).all() else as_text(values)
    if dtype.is_float():
        return values.fill_nan(None)
    if dtype == pl.Boolean or (
        dtype.is_numeric() and (values.cast(pl.Float64).abs() < 10**_EXCEL_DIGITS).all()
    ):
        return values
    text = as_text(values)
    too_long = (text.str.len_chars() > EXCEL_CELL_CHARACTERS).arg_true()
    if len(too_long) or len(name) > EXCEL_CELL_CHARACTERS:
        raise InputError(
            f"Row {too_long[0] + 1 if len(too_long) else 0}, column {quoted(name)} has more than the "
            f"{EXCEL_CELL_CHARACTERS:,} characters that an Excel cell holds. {_INSTEAD}"
        )
    return text


def _write_column(
    book: Any, sheet: Any, at: int, name: str, values: pl.Series, choices: Sequence[str]
) -> None:
    number_formats = {pl.String: "@", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Date: "yyyy-mm-dd"}
    shown = as_text(values.head(500)).drop_nulls().to_list()
    longest = max((len(text) for text in [*shown, *choices]), default=24)
    # The whole column is formatted as text, so that what the expert types there stays text too.
    number_format = number_formats.get(type(values.dtype), "General")
    wraps = values.dtype == pl.String and (values.str.len_chars() > _WIDEST).any()
    style = book.add_format({"num_format": number_format, "text_wrap": wraps, "valign": "top"})
    longest = min(longest, 10 if values.dtype.is_float() else 20 if values.dtype == pl.Datetime else _WIDEST)
    longest = _WIDEST if wraps else longest
    sheet.set_column(at, at, max(longest + 2, min(len(name), 30) + 4), style)
    for row, value in enumerate(values.to_list(), 1):
        if isinstance(value, str) or value in (float("inf"), float("-inf")):
            _write_text(sheet, row, at, str(value), style)
        elif value is not None:
            sheet.write(row, at, value, style)


def _heighten_rows(sheet: Any, columns: Sequence[pl.Series]) -> None:
    """LibreOffice does not fit a row to its wrapped text."""
    lengths = [values.str.len_chars().fill_null(0) for values in columns if values.dtype == pl.String]
    for row, longest in enumerate(map(max, zip(*lengths, strict=True)), 1):
        if longest > _WIDEST:
            sheet.set_row(row, _LINE_POINTS * min(longest // (_WIDEST - 5) + 1, _MOST_LINES))


def _write_text(sheet: Any, row: int, at: int, text: str, style: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would copy this into the file as its own markup; in pieces it is escaped.
        sheet.write_rich_string(row, at, text[:1], text[1:2], text[2:], style)
    elif text:
        sheet.write_string(row, at, text, style)


def _add_drop_downs(book: Any, sheet: Any, frame: pl.DataFrame, choices: Mapping[str, Sequence[str]]) -> None:
    hidden = None
    for place, (name, words) in enumerate(choices.items()):
        source: str | list[str] = list(words)
        if len(",".join(words)) > 255 or any(mark in word for word in words for mark in ',"'):
            # Excel's inline lists cannot hold these, so they go on a hidden sheet.
            hidden = hidden or book.add_worksheet("choices")
            hidden.hide()
            for row, word in enumerate(words):
                _write_text(hidden, row, place, word, book.add_format())
            source = "=choices!${0}$1:${0}${1}".format(xl_col_to_name(place), len(words))
        at = frame.get_column_index(name)
        sheet.data_validation(1, at, max(frame.height, 1), at, {"validate": "list", "source": source})
