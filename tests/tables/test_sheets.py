import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from raresift.errors import InputError
from raresift.io.formats.write import TABLE_ENDINGS, write_table
from raresift.io.tag_sheets import SheetTag, read_tags
from tables.support import saved, utc

AWKWARD = ["007", "1E5", "1234567890123456789", "=1+1", "-5", "NA", "'tis", " a ", "Zürich", 'a,"b"', "Total"]
TEXT = st.text(st.sampled_from("'=+-@ \t\r\n\",;_x0aé1.<>&\x01"), max_size=8)


def test_tagged_rows_are_read_and_the_rest_skipped() -> None:
    path = saved("ID,Tag,note,time\n007,Interesting ,,2026-03-01T10:00:00Z\nb, ,left blank,never\n")
    assert read_tags(path) == [
        SheetTag("007", "Interesting", "", None, utc("2026-03-01 10:00"), "march.csv, line 2")
    ]


def test_other_columns_do_not_matter() -> None:
    path = saved(
        "Cards for Kim\n\nid;tag;x;X;;#NAME?\na;yes;1,234;#DIV/0!;oops;03/04/26\n;;;;;\nTotal;;9;;;\n"
    )
    assert [(tag.id, tag.tag, tag.where) for tag in read_tags(path)] == [("a", "yes", "march.csv, line 4")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"id,verdict\na,yes\n", "no column 'tag'"),
        (b"id,tag,Tag\na,yes,no\n", "same name"),
        (b"id,tag\na,yes\n,no\n", "line 3.*Put back the id"),
        (b"id,tag,note\na,yes\n", "line 2 has 2 fields"),
        (b"id,tag,time\na,yes,03/04/2026\n", "line 2.*--date-format"),
        (b"id,tag\n\xfc,yes\n", "--encoding"),
    ],
)
def test_a_faulty_sheet_is_refused(content: bytes, message: str) -> None:
    with pytest.raises(InputError, match=message):
        read_tags(saved(content))


@pytest.mark.parametrize("ending", TABLE_ENDINGS)
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(notes=st.lists(TEXT, min_size=1, max_size=12))
@example(notes=[';"', "\r;"])
@example(notes=[*AWKWARD, "'=1", "_x000D_", "a\rb", "#N/A", "true"])
def test_what_is_written_comes_back_unchanged(ending: str, notes: list[str]) -> None:
    ids, when = [note + "." for note in notes], utc("2026-03-01 10:00:00.123456")
    write_table(pl.DataFrame({"id": ids, "tag": "-ok", "note": notes, "time": when}), f"tags{ending}")
    found = [(tag.id, tag.tag, tag.note, tag.time) for tag in read_tags(f"tags{ending}")]
    assert found == [(id, "-ok", note, when) for id, note in zip(ids, notes, strict=True)]


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
@pytest.mark.parametrize("target", ["xlsx", "csv:Text - txt - csv (StarCalc):44,34,76", "ods"])
def test_a_sheet_survives_libreoffice(target: str, tmp_path: Path) -> None:
    cards = pl.DataFrame({"id": AWKWARD, "tag": "yes", "note": AWKWARD, "novelty": 1e-7})
    write_table(cards.sort("id"), "cards.xlsx", choices={"tag": ["yes", "no"]})
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", target, "--outdir", "back", "cards.xlsx"]
    subprocess.run(command, check=True, capture_output=True, timeout=180)
    assert {tag.id: tag.note for tag in read_tags("back")} == {text: text for text in AWKWARD}
