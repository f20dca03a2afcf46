from datetime import datetime
from pathlib import Path

import pytest
import xlsxwriter

from raresift.errors import InputError
from raresift.tables import limits
from raresift.tables.read import read
from raresift.tables.schema import ReadOptions
from tables.support import loaded, utc


def workbook(**sheets: list[list[object]]) -> Path:
    with xlsxwriter.Workbook("march.xlsx", {"default_date_format": "dd/mm/yyyy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 1, row)
    return Path("march.xlsx")


def test_cells_keep_their_values() -> None:
    path = workbook(
        data=[
            ["id", "time", "x", "hit", 5710],
            ["007", datetime(2026, 4, 3, 10), 1.5e-12, True, 1.234],
            [8, datetime(2026, 4, 4), 0.123456789012345, False, "#N/A"],
        ]
    )
    assert loaded(path).to_dict(as_series=False) == {
        "id": ["007", "8"],
        "time": [utc("2026-04-03 10:00"), utc("2026-04-04")],
        "x": [1.5e-12, 0.123456789012345],
        "hit": [1, 0],
        "5710": [1.234, None],
    }


def test_title_empty_rows_and_totals(caplog: pytest.LogCaptureFixture) -> None:
    table = read(workbook(data=[[], ["March"], [], ["id", "x"], ["a", 1], [], ["b", 2], ["Total", 3]]))
    assert table.frame.rows() == [("a", "1"), ("b", "2")]
    assert table.where(1) == "march.xlsx, row 7"
    assert all(said in caplog.text for said in ("above the header", "1 empty row", "totals"))


def test_choosing_the_sheet(caplog: pytest.LogCaptureFixture) -> None:
    path = workbook(cover=[["Made by"], ["us"]], blank=[], a=[["x", "y"], [1, 2]], b=[["x", "y"], [3, 4]])
    assert read(path).frame.row(0) == ("1", "2")
    assert "read the sheet 'a', not 'cover', 'b'. Choose with --sheet" in caplog.text
    assert read(path, ReadOptions(sheet="B")).frame.row(0) == ("3", "4")
    with pytest.raises(InputError, match="no sheet 'c'"):
        read(path, ReadOptions(sheet="c"))
    with pytest.raises(InputError, match="no header"):
        read(path, ReadOptions(sheet="blank"))


def test_an_id_that_excel_rounded_cannot_pass_for_its_neighbour() -> None:
    ids = read(workbook(data=[["id", "x"], [2**60 + 1, 1], [str(2**60), 1]])).frame["id"]
    assert "e+18" in ids[0]
    assert ids[1] == str(2**60)


def test_limits(monkeypatch: pytest.MonkeyPatch) -> None:
    with xlsxwriter.Workbook("stray.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("ZZ100000", "oops")
    with pytest.raises(InputError, match="stray cells"):
        read("stray.xlsx")
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 1_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(workbook(data=[["x"], [1]]))
