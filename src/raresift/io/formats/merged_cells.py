"""Cells of a workbook that are merged over several rows. fastexcel gives their value in the first only."""

import io
import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import polars as pl
from python_calamine import CalamineWorkbook

_MERGE = re.compile(rb"""mergeCell\s[^>]*?\bref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})["']""")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Merge(NamedTuple):
    """Counted from 0. A cell that also spans columns belongs to the first of them."""

    column: int
    top: int
    bottom: int


def column_number(letters: bytes) -> int:
    """
    >>> column_number(b"A"), column_number(b"AB")
    (1, 28)
    """
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def merges_of(data: bytes, sheet: str) -> list[Merge]:
    """Calamine has no merged ranges for .ods, and would parse every cell of an .xlsx a second time."""
    if not data.startswith(b"PK"):
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            ranges = book.get_sheet_by_name(sheet, load_merged_cells=True).merged_cell_ranges
        return [Merge(column, top, bottom) for (top, column), (bottom, _) in ranges]
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" in archive.namelist():
            return list(_of_xlsx(archive, sheet))
        return (
            list(_of_ods(archive.read("content.xml"), sheet)) if "content.xml" in archive.namelist() else []
        )


def filled_down(body: pl.DataFrame, merges: Iterable[Merge], top: int, left: int) -> pl.DataFrame:
    """`body` starts at that row and column of the sheet. A row that holds nothing of its own stays empty."""
    sources: dict[int, np.ndarray] = defaultdict(lambda: np.arange(body.height))
    for merge in merges:
        if merge.top >= top and 0 <= merge.column - left < body.width:
            sources[merge.column - left][merge.top - top : merge.bottom - top + 1] = merge.top - top
    if not sources:
        return body
    in_use = body.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return pl.DataFrame(
        [
            cells.gather(sources[at]).zip_with(in_use, cells) if at in sources else cells
            for at, cells in enumerate(body)
        ]
    )


def _of_xlsx(archive: zipfile.ZipFile, sheet: str) -> Iterator[Merge]:
    members = {name.lower(): name for name in archive.namelist()}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    links = {link for s in sheets if s.get("name") == sheet for key, link in s.items() if key.endswith("}id")}
    for relation in ElementTree.fromstring(archive.read(members["xl/_rels/workbook.xml.rels"])):
        if relation.get("Id") in links:
            target = "/" + relation.attrib["Target"].lstrip("/").removeprefix("xl/")
            xml = archive.read(members["xl" + posixpath.normpath(target).lower()])
            for letters, top, bottom in _MERGE.findall(xml):
                yield Merge(column_number(letters) - 1, int(top) - 1, int(bottom) - 1)


def _of_ods(xml: bytes, sheet: str) -> Iterator[Merge]:
    if b"number-rows-spanned" not in xml:
        return
    name, row = None, 0
    for event, element in ElementTree.iterparse(io.BytesIO(xml), ("start", "end")):
        if event == "start" and element.tag == _ODS + "table":
            name, row = element.get(_ODS + "name"), 0
        elif event == "end" and element.tag == _ODS + "table-row":
            column = 0
            for cell in element if name == sheet else ():
                if (rows := _number(cell, "rows-spanned")) > 1:
                    yield Merge(column, row, row + rows - 1)
                column += _number(cell, "columns-repeated")
            row += _number(element, "rows-repeated")
            element.clear()


def _number(element: ElementTree.Element, of: str) -> int:
    written = element.get(f"{_ODS}number-{of}", "")
    return int(written) if written.isdecimal() else 1
