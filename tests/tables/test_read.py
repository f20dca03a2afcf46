import gzip
import hashlib
import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from raresift.errors import InputError
from raresift.io import limits
from raresift.io.columns import ReadOptions
from raresift.io.formats.read import read
from tables.support import loaded, saved, schema_of, to_score, utc

CLEAN = "id,load,scans\na,0.5,3\nb,1.25,0\nc,2,7\n"
ROWS = [("a", 0.5, 3.0), ("b", 1.25, 0.0), ("c", 2.0, 7.0)]
RECORDS = [dict(zip(("id", "load", "scans"), row, strict=True)) for row in ROWS]

ORDINARY = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces after commas": CLEAN.replace(",", ", "),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "all quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"\n',
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
}
TIDIED = {
    "title": ("Alerts for March\n\n" + CLEAN, "skipped 2 lines above the header on line 3"),
    "padded title": ("Alerts,,\nExported,2026-03-01,\n,,\n" + CLEAN, "skipped 3 lines"),
    "title with a comma": ("Alerts, March\n" + CLEAN.replace(",", ";"), "skipped 1 line"),
    "empty rows": (CLEAN.replace("b,", "\n,,\nb,"), "2 empty rows, the first at march.csv, line 3"),
    "totals": (CLEAN + "\nTotal,3.75,10\n", "totals at march.csv, line 6"),
    "units": (CLEAN.replace("\na,", "\n,[kW],(1/s)\na,"), "units at march.csv, line 2"),
    "files joined": (CLEAN.replace("c,2", "id,load,scans\nc,2"), "repeat of the header"),
}
BROKEN = {
    "short row": (CLEAN.replace("b,1.25,0", "b,1.25"), "line 3 has 2 fields, but the header on line 1 has 3"),
    "long row": (CLEAN.replace("b,1.25,0", "b,1,25,0"), "line 3 has 4 fields"),
    "long first row": (CLEAN.replace("a,0.5", "a,0,5"), "line 2 has 4 fields"),
    "long row of two words": ("id,kind\na,x\nb,y,z\nc,x\n", "line 3 has 3 fields"),
    "cut off": (CLEAN[:-4], "line 4 has 2 fields"),
    "short row beside a quoted comma": ('id,load,scans\n"a,b",1,2\nc,1\n', "line 3 has 2 fields"),
    "short row after a cell of two lines": ('id,load,scans\n"a\nb",1,2\nc,1\n', "line 4 has 2 fields"),
    "open quote": (CLEAN.replace("b,", '"b,'), "line 3 has a double quote"),
    "cut off inside quotes": (CLEAN + 'd,1,"2""', "line 5 has a double quote"),
    "separator after the last row": (CLEAN + "d,1,2,", "line 5 has 4 fields"),
    "same name twice": ("id,load,Load \na,1,2\n", r"'load' \(column 2\), 'Load' \(column 3\)"),
    "empty": ("", "no header"),
}


@pytest.mark.parametrize("form", ORDINARY)
def test_an_ordinary_file_gives_the_rows_of_its_clean_form(form: str) -> None:
    path = saved(ORDINARY[form])
    assert loaded(path).rows() == ROWS
    assert to_score(path, schema_of(saved(CLEAN, "clean.csv"))).rows() == ROWS


@pytest.mark.parametrize("form", TIDIED)
def test_what_is_not_data_is_skipped_with_a_notice(form: str, caplog: pytest.LogCaptureFixture) -> None:
    text, said = TIDIED[form]
    assert loaded(saved(text)).rows() == ROWS
    assert said in caplog.text
    assert to_score(saved(text), schema_of(saved(CLEAN, "clean.csv"))).rows() == ROWS


@pytest.mark.parametrize("form", BROKEN)
def test_a_broken_file_is_refused_by_line(form: str) -> None:
    text, message = BROKEN[form]
    with pytest.raises(InputError, match=f"march.csv.*{message}"):
        read(saved(text))


def test_a_short_row_is_found_far_down() -> None:
    with pytest.raises(InputError, match="line 50002 has 1 field"):
        read(saved("a,b\n" + "1,\n" * 50_000 + "1\n" + "1,2\n"))


def test_a_host_called_total_is_kept() -> None:
    assert loaded(saved(CLEAN + "Total,9,1\n")).rows() == [*ROWS, ("Total", 9, 1)]


def test_quotes_inside_cells_do_not_join_lines() -> None:
    assert read(saved('a,b\n1,5" disk\n2,8" disk\n')).frame.rows() == [("1", '5" disk'), ("2", '8" disk')]


def test_rows_know_their_lines() -> None:
    table = read([saved('Title\nid,x\n"a\nb",1\n\nc,2\n'), saved("X,ID\n3,d\n", "april.csv")])
    places = ["march.csv, line 3", "march.csv, line 6", "april.csv, line 2"]
    assert [table.where(row) for row in range(3)] == places
    assert [table.slice(1, 2).where(row) for row in range(2)] == places[1:]
    assert table.frame.row(2) == ("d", "3")
    assert (table.origins[1].name, table.origins[1].sha256) == (
        "april.csv",
        hashlib.sha256(b"X,ID\n3,d\n").hexdigest(),
    )
    assert read(pl.DataFrame({"x": [1, 2]})).where(1) == "row 2"


def test_other_bytes_need_the_encoding_named() -> None:
    path = saved("id,x\nBern,1\nZürich,2\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"line 3.*--encoding"):
        read(path)
    assert read(path, ReadOptions(encoding="cp1252")).frame["id"][1] == "Zürich"
    with pytest.raises(InputError, match="--encoding"):
        read(saved(CLEAN.encode("utf-16-le")))
    with pytest.raises(InputError, match="unknown"):
        read(path, ReadOptions(encoding="klingon"))


def test_every_format_gives_the_same_rows() -> None:
    pl.DataFrame(RECORDS).write_parquet("m[1].parquet")
    lines = "\n".join(map(json.dumps, RECORDS))
    for path in (
        Path("m[1].parquet"),
        saved(CLEAN, "m[1].csv"),
        saved(gzip.compress(CLEAN.encode()), "m.csv.gz"),
        saved(lines, "m.jsonl"),
        saved(lines, "m.log"),
        saved(json.dumps(RECORDS, indent=2), "array.json"),
        saved(json.dumps({"results": RECORDS}), "wrapped.json"),
    ):
        assert loaded(path).rows() == ROWS, path


def test_standard_input(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    table = read("-")
    assert (table.where(0), table.frame.height) == ("standard input, line 2", 3)


def test_a_folder_may_mix_formats(caplog: pytest.LogCaptureFixture) -> None:
    saved(CLEAN, "in/1.csv")
    saved("Read me", "in/README.md")
    pl.DataFrame({"ID": ["d"], "load": [4.0]}).write_parquet("in/2.parquet")
    assert loaded("in").rows() == [*ROWS, ("d", 4, None)]
    assert "skipped README.md" in caplog.text
    assert "2.parquet lacks 1 column" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.csv.gz", gzip.compress(CLEAN.encode())[:-9], "packed, and is damaged or incomplete"),
        ("m.parquet", b"PAR1 and no more", "as Parquet"),
        ("m.xlsx", b"PK\x03\x04 and no more", "as a workbook"),
        ("m.jsonl", b'{"a": 1}\n{"a": \n{"a": 3}\n', "line 2 is not valid JSON"),
        ("m.json", b'[{"a": 1}, 2]', "item 2 is not a JSON object"),
        ("m.json", b'{"a":' * 40 + b"1" + b"}" * 40, "limit of 32 levels"),
        ("m.json", b"[" * 100_000, "limit of 32 levels"),
        ("m.csv", b"a,b\n1," + b"x" * 1_000_001, "line 2 has a cell longer than the limit"),
        ("m.jsonl", b'{"a": "' + b"x" * 1_000_001 + b'"}', "longer than the limit"),
        ("m.csv", b"a," * 20_000 + b"a\n", "20,001 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_and_limits_get_a_message(name: str, content: bytes, message: str) -> None:
    with pytest.raises(InputError, match=message):
        read(saved(content, name))


def test_the_limit_on_a_line(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 1_200_000)
    with pytest.raises(InputError, match="line 2 is longer than the limit"):
        read(saved("a,b\n" + "x" * 700_000 + "," + "x" * 700_000))


def test_what_is_no_data_gets_a_message() -> None:
    with pytest.raises(InputError, match=r"nowhere\.csv does not exist"):
        read("nowhere.csv")
    with pytest.raises(InputError, match="holds no table"):
        read(".")
    with pytest.raises(InputError, match="type dict"):
        read({"a": [1]})  # type: ignore[arg-type]


def test_json_is_flattened_and_keeps_its_digits() -> None:
    text = '{"id": 12345678901234567891, "a": {"b": 1.10, "c": ["x", "y"]}}\n\n{"id": "k", "A": {"b": true}}'
    table = read(saved(text, "m.json"))
    assert table.frame.to_dict(as_series=False) == {
        "id": ["12345678901234567891", "k"],
        "a.b": ["1.10", "true"],
        "a.c": ["x, y", None],
    }
    assert table.where(1) == "m.json, line 3"


def test_a_json_key_first_seen_on_line_50000() -> None:
    frame = loaded(saved('{"a": 1}\n' * 49_999 + '{"a": 0.5, "late": 2}\n', "m.jsonl"))
    assert (frame.row(0), frame.row(-1)) == ((1, None), (0.5, 2))


def test_nested_parquet_is_flattened() -> None:
    pl.DataFrame({"rule": [{"level": 3, "by": {"name": "x"}}]}).write_parquet("m.parquet")
    assert read("m.parquet").frame.to_dicts() == [{"rule.level": 3, "rule.by.name": "x"}]


def test_pandas_types_and_a_named_index() -> None:
    frame = pd.DataFrame(
        {
            "when": pd.to_datetime(["2026-03-01 01:00", None]).tz_localize("Europe/Berlin"),
            "kind": pd.Categorical(["tcp", "udp"]),
            "n": pd.array([3, None], dtype="Int64"),
            "hit": pd.array([True, None], dtype="boolean"),
            "mixed": [1, "2.5"],
            0: [0.5, float("nan")],
        },
        index=pd.Index([2**62 + 1, 7], name="id"),
    )
    assert loaded(frame).rows() == [
        (str(2**62 + 1), utc("2026-03-01 00:00"), "tcp", 3, 1, 1, 0.5),
        ("7", None, "udp", None, None, 2.5, None),
    ]


@pytest.mark.parametrize(
    ("module", "heavy"), [("columns", "polars"), ("schema.roles", "pandas"), ("table", "pandas")]
)
def test_imports_stay_light(module: str, heavy: str) -> None:
    code = f"import sys, raresift.io.{module}; sys.exit({heavy!r} in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("first", ["x^2", "x\x01", "x\u0686", "\ufeffx"])
def test_a_first_cell_that_looks_like_a_file_signature_stays_text(tmp_path, first):
    (tmp_path / "rows.csv").write_text(f"name,count\n{first},1\nb,2\n", encoding="utf-8")
    assert read(tmp_path / "rows.csv").frame.rows() == [(first, "1"), ("b", "2")]


@pytest.mark.parametrize("other", [";", "\t", "|"])
def test_the_lines_of_a_quoted_cell_do_not_choose_the_separator(other):
    message = "\n".join([f"at{other}line"] * 6)
    assert read(saved(f'id,message\na,"{message}"\nb,ok\n')).frame.rows() == [("a", message), ("b", "ok")]
