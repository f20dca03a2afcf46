import json
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import openpyxl  # type: ignore[import-untyped]
import polars as pl
import pytest

from raresift.errors import InputError, StorageError
from raresift.io.formats.read import read
from raresift.io.formats.write import TABLE_ENDINGS, csv_text, write_table
from tables.support import saved, utc


def test_csv_guards_formulas_in_cells_and_headers() -> None:
    frame = pl.DataFrame({"=a": ["=1+1", "@x", " +1", "-2", "<script>", None], "n": [-1.5] * 6})
    cells = ["'=1+1", "'@x", "' +1", "-2", "<script>", ""]
    assert csv_text(frame).splitlines() == ["'=a,n", *(f"{cell},-1.5" for cell in cells)]


def test_xlsx_text_stays_text() -> None:
    texts = ["=1+1", "007", "https://example.org", "{=A1}", "<r>x</r>", "<script>"]
    frame = pl.DataFrame({"=id": texts, "tag": None, "long": 2**60 + 1, "x": 0.5})
    write_table(frame, "cards.xlsx", choices={"tag": ["yes", "no"]})
    sheet = openpyxl.load_workbook("cards.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [(text, "s") for text in ["=id", *texts]]
    assert (sheet["C2"].value, sheet["D2"].value, sheet.freeze_panes) == (str(2**60 + 1), 0.5, "A2")
    (rule,) = sheet.data_validations.dataValidation
    assert (rule.formula1, str(rule.sqref)) == ('"yes,no"', "B2:B7")


def test_choices_that_an_inline_list_cannot_hold() -> None:
    write_table(pl.DataFrame({"id": ["a"], "tag": [""]}), "cards.xlsx", choices={"tag": ["bad, very", "ok"]})
    book = openpyxl.load_workbook("cards.xlsx")
    assert [cell.value for cell in book["choices"]["A"]] == ["bad, very", "ok"]
    assert read("cards.xlsx").frame.rows() == [("a", None)]


@pytest.mark.parametrize("ending", TABLE_ENDINGS)
def test_any_context_column_can_be_written(ending: str) -> None:
    values = [
        utc("2026-03-01 10:00"),
        date(2026, 3, 1),
        timedelta(1),
        Decimal("1.5"),
        b"\xff",
        [1],
        True,
        None,
    ]
    frame = pl.DataFrame({f"^{at}$": [value] for at, value in enumerate(values)})
    write_table(frame, f"out{ending}")
    assert read(f"out{ending}").frame.shape == frame.shape
    write_table(frame.clear(), f"none{ending}")


def test_json_lines_hold_the_text_itself() -> None:
    write_table(pl.DataFrame({"id": ["=1"]}), "out.JSONL")
    assert json.loads(Path("out.JSONL").read_text()) == {"id": "=1"}


@pytest.mark.parametrize(
    "frame", [pl.DataFrame({"x": pl.zeros(1_048_576, eager=True)}), pl.DataFrame({"x": ["x" * 32_768]})]
)
def test_a_refusal_leaves_the_old_file(frame: pl.DataFrame) -> None:
    path = saved("old", "out.xlsx")
    with pytest.raises(InputError, match=r"\.csv or \.parquet"):
        write_table(frame, path)
    assert (list(Path().iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize("ending", TABLE_ENDINGS)
def test_a_full_disk_leaves_nothing(ending: str) -> None:
    resource = pytest.importorskip("resource")
    frame = pl.DataFrame({"x": pl.int_range(20_000, eager=True).sqrt()})
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, before[1]))
    try:
        with pytest.raises(StorageError, match="Nothing was changed"):
            write_table(frame, f"out{ending}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not list(Path().iterdir())


def test_wrong_places() -> None:
    with pytest.raises(InputError, match=r"End it in \.csv"):
        write_table(pl.DataFrame({"x": [1]}), "out.txt")
    with pytest.raises(StorageError, match="does not exist"):
        write_table(pl.DataFrame({"x": [1]}), "nowhere/out.csv")


def test_long_text_wraps_in_a_row_that_is_high_enough(tmp_path):
    write_table(pl.DataFrame({"reason": ["short", "long reason " * 12]}), tmp_path / "cards.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "cards.xlsx").active
    assert sheet["A3"].alignment.wrap_text
    assert [sheet.row_dimensions[row].height for row in (2, 3)] == [None, 45]
