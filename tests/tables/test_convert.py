import math

import polars as pl
import pytest

from raresift.errors import InputError
from raresift.io.columns import Column, ReadOptions, Schema
from raresift.io.formats.read import read
from raresift.io.schema.convert import conform
from tables.support import loaded, saved, schema_of, to_score


def numbers(*cells: str, decimal: str | None = None) -> list[float | None]:
    schema = Schema((Column("x", "measure"),), ReadOptions(decimal=decimal))
    return conform(read(pl.DataFrame({"x": cells})), schema)["x"].to_list()


def test_the_first_decimal_on_line_50000() -> None:
    path = saved("x\n" + "1\n" * 49_998 + "2.5\n")
    assert schema_of(path).find("x").role == "measure"
    assert loaded(path)["x"][-1] == 2.5


def test_missing_numbers_are_counted(caplog: pytest.LogCaptureFixture) -> None:
    frame = loaded(saved("id,x,y\na,#N/A,1\nb,n/a,NaN\nc,NaN,0\nd,,0\ne,2,0\n"))
    assert frame["x"].to_list() == [None, None, None, None, 2]
    assert frame["y"].to_list() == [1, None, 0, 0, 0]
    assert "5 missing values: 4 in 'x', 1 in 'y'" in caplog.text


def test_a_stray_word_is_refused_not_made_a_category() -> None:
    stray = saved("id,x\na,1\nb,broken\nc,3\n")
    message = r"march.csv, line 3, column 'x': 'broken' is not a number.*--role x=category"
    with pytest.raises(InputError, match=message):
        loaded(stray)
    with pytest.raises(InputError, match=message):
        to_score(stray, schema_of(saved("id,x\na,1\n", "clean.csv")))
    assert loaded(stray, roles={"x": "category"})["x"].to_list() == ["1", "broken", "3"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "1,234", "2"], [1.5, 1.234, 2]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1,234,567", "12,34,567"], [1234567, 1234567]),
        (["1.234", "2"], [1.234, 2]),
        (["1 234,5", "1\u00a0000"], [1234.5, 1000]),
        ([" 1 ", "+2", "\u22123", "(4)", "1E3"], [1, 2, -3, -4, 1000]),
        (["12.5%", "$3"], [0.125, 3]),
        (["TRUE", "no", "Yes"], [1, 0, 1]),
    ],
)
def test_spellings_of_numbers(cells: list[str], expected: list[float]) -> None:
    assert numbers(*cells) == expected


def test_a_comma_that_could_be_either_needs_the_option() -> None:
    with pytest.raises(InputError, match=r"row 2, column 'x': '1,234'.*--decimal"):
        numbers("7", "1,234")
    assert numbers("7", "1,234", decimal=",") == [7, 1.234]
    assert numbers("7", "1,234", decimal=".") == [7, 1234]


def test_other_columns_settle_the_decimal_mark(caplog: pytest.LogCaptureFixture) -> None:
    assert loaded(saved("x;y;z\n0,5;1.234;1,234\n")).row(0) == (0.5, 1234, 1.234)
    assert "read '1.234' as 1234" in caplog.text
    assert loaded(saved("x;y\n0.5;1.234\n")).row(0) == (0.5, 1.234)
    with pytest.raises(InputError, match="--decimal"):
        loaded(saved("x;y\n5;1.234\n"))


def test_two_decimal_marks_in_one_column_are_refused() -> None:
    with pytest.raises(InputError, match=r"row 3.*'2,5'"):
        numbers("0.5", "1.5", "2,5")


def test_no_nan_no_negative_zero_no_infinity() -> None:
    zero, gap = loaded(pl.DataFrame({"x": [-0.0, math.nan]}))["x"]
    assert (math.copysign(1, zero), gap) == (1, None)
    assert loaded(pl.DataFrame({"x": [7.0, -math.inf]}))["x"].to_list() == [7, -100]
    assert loaded(saved("x\n2.5\n-Infinity\ninf\n"))["x"].to_list() == [2.5, -10, 10]


def test_text_is_unchanged() -> None:
    path = saved("id,entity,zone,x\n01234,NA,NA,1\n1E5,null,EU,0\n1234567890123456789,None,NA,0\n7.0,,,1\n")
    assert loaded(path).drop("x").rows() == [
        ("01234", "NA", "NA"),
        ("1E5", "null", "EU"),
        ("1234567890123456789", "None", "NA"),
        ("7.0", None, None),
    ]


def test_a_category_is_the_same_text_whatever_its_type() -> None:
    frame = pl.DataFrame({"int": [1], "float": [1.0], "text": ["1"], "written": ["1.0"]})
    assert loaded(frame, roles=dict.fromkeys(frame.columns, "category")).row(0) == ("1",) * 4


def test_levels() -> None:
    order = {"severity": ["low", "medium", "high"]}
    frame = pl.DataFrame({"severity": ["HIGH", " low", None]})
    assert loaded(frame, levels=order)["severity"].to_list() == ["high", "low", None]
    with pytest.raises(InputError, match=r"row 1.*'severe'.*--levels"):
        loaded(pl.DataFrame({"severity": ["severe"]}), levels=order)


def test_bad_ids_are_refused_by_line() -> None:
    repeated = saved("key,x\na,1\nb,0\na,1\n")
    with pytest.raises(InputError, match=r"line 4.*'a' is repeated from march.csv, line 2"):
        loaded(repeated, id="key")
    assert to_score(repeated, schema_of(saved("key,x\na,1\n", "first.csv"), id="key"))["key"].to_list() == [
        "a",
        "b",
        "a",
    ]
    with pytest.raises(InputError, match=r"line 3.*an empty cell cannot be an id"):
        loaded(saved("key,x\na,1\n,0\n"), id="key")
    with pytest.raises(InputError, match="as text"):
        loaded(pl.DataFrame({"key": [1234567890123456789.0], "x": [1]}), id="key")


def test_tomorrow_lacks_a_detector_and_has_a_new_one(caplog: pytest.LogCaptureFixture) -> None:
    schema = schema_of(saved("id,a,b,remark\nr,1,0,hello\n"))
    tomorrow = saved("new, A \n5,1\n", "april.csv")
    assert to_score(tomorrow, schema).to_dicts() == [{"a": 1, "b": None, "remark": None}]
    assert "lacks 1 column, read as missing: 'b'" in caplog.text
    assert "1 new column: 'new'" in caplog.text
    with pytest.raises(InputError, match=r"april\.csv has no column 'id'"):
        conform(read(tomorrow), schema)
    with pytest.raises(InputError, match="none of the columns that the model reads"):
        to_score(saved("id,other\nr,1\n"), schema)


def test_a_header_alone_scores_as_no_rows() -> None:
    schema = schema_of(saved("id,time,a,kind\nr,2026-03-01,1,x\ns,2026-03-02,1,y\n"))
    assert to_score(saved("id,time,a,kind\n"), schema).shape == (0, 4)


def test_conforming_again_or_in_slices_changes_nothing(caplog: pytest.LogCaptureFixture) -> None:
    table = read(saved("id,time,^a$,*,kind\nr,25/03/2026,1,n/a,x\ns,03/04/2026,2.5,1,y\n"))
    schema = schema_of("march.csv")
    once = conform(table, schema)
    assert pl.concat(conform(table.slice(row, 1), schema) for row in range(2)).equals(once)
    caplog.clear()
    assert conform(read(once), schema).equals(once)
    assert not caplog.text
