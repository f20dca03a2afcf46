import zipfile
from datetime import datetime
from pathlib import Path

import pytest
import xlsxwriter

from raresift.errors import InputError
from raresift.io import limits
from raresift.io.columns import ReadOptions
from raresift.io.formats.read import read
from raresift.io.tag_sheets import read_tags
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


def test_a_merged_cell_gives_its_value_to_each_of_its_rows() -> None:
    with xlsxwriter.Workbook("merged.xlsx") as book:
        book.add_worksheet("cover").merge_range("C5:C9", "Made up")
        sheet = book.add_worksheet("cards")
        sheet.merge_range("B2:E2", "March")
        sheet.write_row("B3", ["id", "host", "tag", "note"])
        sheet.write_column("B4", ["a", "b", "c", "d"])
        sheet.merge_range("C4:C5", "web")
        sheet.merge_range("C7:C8", "mail")
        sheet.merge_range("D4:E6", "interesting")
    assert read("merged.xlsx").frame["host"].to_list() == ["web", "web", None, "mail"]
    assert [(said.id, said.tag, said.note) for said in read_tags("merged.xlsx")] == [
        (id, "interesting", "") for id in "abc"
    ]


def test_merged_cells_of_an_opendocument_sheet() -> None:
    def cell(text: str, rows: int = 1) -> str:
        kind = f'office:value-type="string" table:number-rows-spanned="{rows}"'
        return f"<table:table-cell {kind}><text:p>{text}</text:p></table:table-cell>"

    margin, covered = '<table:table-cell table:number-columns-repeated="2"/>', "<table:covered-table-cell/>"
    rows = [cell("host") + cell("x"), cell("web", 2) + cell("1"), covered + cell("2"), cell("") + cell("3")]
    spaces = (
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    with zipfile.ZipFile("merged.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f'<office:document-content {" ".join(spaces)}><table:table table:name="data">'
            f'<table:table-row table:number-rows-repeated="2">{margin}</table:table-row>'
            + "".join(f"<table:table-row>{margin}{row}</table:table-row>" for row in rows)
            + "</table:table></office:document-content>",
        )
    assert read("merged.ods").frame.rows() == [("web", "1"), ("web", "2"), (None, "3")]


def test_merged_cells_of_an_old_excel_sheet() -> None:
    """The file is made up, and was written with xlwt."""
    table = read(Path(__file__).with_name("merged.xls"))
    assert table.frame.rows() == [("web", "1"), ("web", "2"), (None, "3")]


def test_a_point_in_a_text_cell_may_part_thousands() -> None:
    path = workbook(data=[["text", "comma", "number"], ["1.709", "0,5", 1.709], ["158", "2,25", 2]])
    with pytest.raises(InputError, match=r"'1\.709' could be a decimal"):
        loaded(path)
    assert loaded(path, ReadOptions(decimal=",")).row(0) == (1709, 0.5, 1.709)
