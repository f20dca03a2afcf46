"""The result must not depend on where the parts are cut."""

import gzip
import io
import json
import logging
import pickle
import re
import sys
import tempfile
from collections.abc import Sequence
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pytest

from raresift import Project
from raresift.errors import InputError
from raresift.io.columns import ReadOptions, Schema
from raresift.io.formats.frames import parquet_shape
from raresift.io.formats.read import Source, opened, read, read_parts
from raresift.io.schema.facts import Facts
from raresift.io.schema.intake import converted
from raresift.io.schema.roles import refine
from raresift.io.values.texts import as_text
from raresift.project.adding.intake import Intake
from raresift.store.parts import PartWriter
from tables.support import DEFAULTS, saved, schema_of, stored_to_score, taken_in
from tables.test_read import BROKEN, CLEAN, ORDINARY, RECORDS, TIDIED
from tables.test_roles import GUESSES

NIGHT = "time,x\n" + "".join(
    f"2026-10-25 {clock},1\n" for clock in ("01:30", "02:10", "02:40", "02:05", "02:50", "03:10")
)
ODD = {
    **ORDINARY,
    **{form: text for form, (text, _) in (TIDIED | BROKEN).items()},
    "quoted line breaks": 'id,x\n"a\n\nb\r\n",1\nc,2\n"d,""\n1,2\n",3\n\n\n',
    "a host called Total": CLEAN + "Total,9,1\n",
    "totals in the middle": CLEAN + "Total,3.75,10\nd,1,1\n",
    "a header alone": "id,x\n",
    "gaps": "id,x,y\na,#N/A,1\nb,n/a,NaN\nc,NaN,0\nd,,0\ne,2,0\n",
    "a stray word": "id,x\na,1\nb,2\nc,broken\nd,3\n",
    "infinity": "id,x\na,1\nb,2\nc,inf\nd,3\n",
    "numbers, then words": "x,y\n1.10,1\n2,1\na,1\nb,1\na,1\n",
    "a late decimal comma": "x;y\n1,234;1.234\n2;3\n0,5;4\n",
    "a mark proven by another column": "x;y\n2;1.234\n2;3\n0,5;4\n",
    "a late decimal point": "x;y\n1.234;1\n2;3\n0.5;4\n",
    "no proof of the mark": "x;y\n2;3\n1,234;1\n",
    "two marks": "x;y\n0.5;1\n1.5;1\n2,5;1\n",
    "a late day": "time,x\n03/04/2026,1\n04/04/2026,1\n13/04/2026,1\n05/04/2026,1\n",
    "a late month": "time,x\n03/04/2026,1\n04/13/2026,1\n",
    "no proof of the day": "time,x\n03/04/2026,1\n04/05/2026,1\n",
    "steps among day numbers": "time,x\n5,1\n40000.5,1\n50000,1\n70000,1\n",
    "steps that stop rising": "time,x\n" + "".join(f"{n},1\n" for n in (1, 2, 3, 4, 3, 2, 1)),
    "the night the clocks go back": NIGHT,
    "an id that repeats": "id,x\na,1\nb,0\na,1\n",
    "a serial number that repeats": "order_id,x\n10,1\n20,0\n30,1\n40,0\n20,1\n",
    "late codes": "zip,x\n20095,1\n20095,0\n01234,1\n",
    "late values": "a,b,c\n,x,0\n,x,1\n3,y,0.5\n",
    "a late JSON key": '{"a": 1}\n{"a": 0}\n\n{"A": 0.5,\n "late": {"b": 2}}\n{"a": 1}',
    "a JSON array": json.dumps(RECORDS, indent=1),
    "wrapped JSON": json.dumps({"results": RECORDS}, indent=1),
    "broken JSON": '{"a": 1}\n{"a": 2}\n{"a": \n{"a": 3}\n',
    "a broken JSON array": '\n[{"a": 1},\n{"a": 2},\n{"a" 3}]',
}


def streamed(source: Source, cells: int, options: ReadOptions = DEFAULTS, **said: Any) -> tuple[Schema, Any]:
    schema, frames = taken_in(source, options, cells, **said)
    return schema, [row for frame in frames for row in as_rows(frame)]


def at_once(source: Source, options: ReadOptions = DEFAULTS, **said: Any) -> tuple[Schema, Any]:
    return streamed(source, 10**9, options, **said)


def as_rows(frame: pl.DataFrame) -> list[tuple[Any, ...]]:
    return list(zip(*map(as_text, frame), strict=True))


def outcome(caplog: pytest.LogCaptureFixture, work: Any, *arguments: Any, **said: Any) -> Any:
    def uncounted(message: object) -> str:
        """A part can count only its own rows."""
        return re.sub(r" (At least )?\d+ rows have this problem\.", "", str(message))

    caplog.clear()
    try:
        with caplog.at_level(logging.WARNING):
            result = work(*arguments, **said)
    except InputError as error:
        result = uncounted(error)
    return result, sorted(map(uncounted, caplog.messages))


@pytest.mark.parametrize("form", ODD)
def test_odd_files_give_the_same_in_parts(form: str, caplog: pytest.LogCaptureFixture) -> None:
    path, options = saved(ODD[form], "march.log"), ReadOptions(timezone="Europe/Berlin")
    expected = outcome(caplog, at_once, path, options)
    for cells in (1, 7):
        assert outcome(caplog, streamed, path, cells, options) == expected
    if isinstance(expected[0], str):
        return

    def scored(cells: int) -> list[Any]:
        schema = Schema(expected[0][0].columns, options)
        parts = converted(opened(path, options, cells), schema, for_scoring=True)
        return [(table.where(at), row) for table, frame in parts for at, row in enumerate(as_rows(frame))]

    assert outcome(caplog, scored, 1) == outcome(caplog, scored, 10**9)


@pytest.mark.parametrize(("name", "values"), [guess[:2] for guess in GUESSES])
def test_guesses_are_the_same_in_parts(name: str, values: Sequence[object]) -> None:
    frame = pl.DataFrame({name: values}).with_columns(fired=0)
    cells = max(2, len(values) // 2)
    assert streamed(frame, cells) == at_once(frame)
    if not frame[name].dtype.is_nested():
        frame.write_csv("same.csv")
        assert streamed("same.csv", cells) == at_once("same.csv")


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_the_last_row_changes_roles(ending: str) -> None:
    rows = 3_000
    columns = {
        "count": [0, 1] * (rows // 2) + [2],
        "measure": [0.0, 1.0] * (rows // 2) + [0.5],
        "empty": [None] * rows + [7],
        "constant": ["tcp"] * rows + ["udp"],
        "serial": [*range(rows), 5],
        "row": [*range(rows), rows],
    }
    getattr(pl.DataFrame(columns), f"write_{ending}")(path := f"m.{ending}")
    schema, stored = streamed(path, 7_000)
    assert [c.role for c in schema.columns] == ["count", "measure", "count", "category", "count", "context"]
    assert (schema, stored) == at_once(path)


def test_words_after_many_numbers_are_refused_however_many() -> None:
    path = saved("x\n" + "1.50\n" * 1_500 + "off\n" * 2_000)
    for cells in (600, 10**9):
        with pytest.raises(InputError, match=r"line 1502, column 'x': 'off' is not a number"):
            streamed(path, cells)


@pytest.mark.parametrize("name", ["id", "order_id"])
def test_one_repeat_among_many_is_found(name: str) -> None:
    frame = pl.DataFrame({name: [*range(0, 300_000, 3), 3], "x": 1})
    assert streamed(frame, 50_000)[0] == schema_of(frame)


def test_a_repeated_id_is_named_by_line() -> None:
    path = saved("key,x\na,1\nb,0\nc,1\nb,1\n")
    message = r"line 5, column 'key': the id 'b' is repeated from march.csv, line 3"
    with pytest.raises(InputError, match=message):
        streamed(path, 2, id="key")
    schema = schema_of(saved("key,x\nz,1\n", "first.csv"), id="key")
    with Project.create("p", "first.csv", id="key") as project, pytest.raises(InputError, match=message):
        intake = Intake([opened(path, cells=2)], DEFAULTS)
        intake.more_rows(project.database, project.contents(), PartWriter(project.folder))
    assert len(list(converted(opened(path, cells=2), schema, for_scoring=True))) == 4


def test_the_limit_on_categories_holds_over_the_whole() -> None:
    with pytest.raises(InputError, match="10,001 categories"):
        streamed(pl.DataFrame({"a": range(10_001)}), 4_000, roles={"a": "category"})


def test_files_with_different_columns(caplog: pytest.LogCaptureFixture) -> None:
    saved(gzip.compress(CLEAN.encode()), "in/1.csv.gz")
    saved("id,load\n", "in/2.csv")
    pl.DataFrame({"ID": ["d", "e"], "load": [4.0, 5], "Host": ["h", "i"]}).write_parquet("in/3.parquet")
    assert streamed("in", 3, entity="host") == at_once("in", entity="host")
    assert caplog.text.count("1.csv.gz lacks 1 column") == 2
    parts = list(read_parts("in", cells=3))
    files = dict.fromkeys((origin.name, origin.sha256) for part in parts for origin in part.origins)
    assert list(files) == [(origin.name, origin.sha256) for origin in read("in").origins]
    assert parts[-1].where(0) == "3.parquet, row 2"


def test_absent_and_new_columns_get_one_notice(caplog: pytest.LogCaptureFixture) -> None:
    schema = schema_of(saved("a,b,c\n1,0,1\n"))
    path = saved('{"new": 1}\n{"a": 1}\n{"a": 0, "b": 1}\n', "april.jsonl")
    frames = [frame for _, frame in converted(opened(path, cells=1), schema)]
    assert pl.concat(frames).rows() == [(None, None, None), (1, None, None), (0, 1, None)]
    assert caplog.messages == [
        "april.jsonl: left out 1 new column: 'new'.",
        "april.jsonl lacks 1 column, read as missing: 'c'.",
        "april.jsonl: 3 missing values: 1 in 'a', 2 in 'b'.",
    ]


@pytest.mark.parametrize(("seed", "said"), [(0, {}), (1, {"time": "time"}), (2, {})])
def test_a_log_cut_anywhere_gives_the_same_lines(
    seed: int, said: dict[str, str], caplog: pytest.LogCaptureFixture
) -> None:
    rng = np.random.default_rng(seed)
    times, kinds = 1_770_000_000 + np.sort(rng.integers(0, 8, 40)), rng.choice(["a", " b", ""], 40)
    whole, said = pl.DataFrame({"time": times, "kind": kinds, "entity": " web"}), {"detector": "kind", **said}
    cuts = np.split(np.arange(40), np.sort(rng.integers(0, 40, 6)))
    files = [saved(whole[rows].write_csv(), f"{at}.csv") for at, rows in enumerate([*cuts, slice(None)])]
    schema, lines = at_once(whole, **said)
    assert len(lines) == (kinds != "").sum()
    for paths in (files[:-1], files):
        assert outcome(caplog, streamed, paths, 18, **said) == outcome(caplog, at_once, paths, **said)
        assert at_once(paths, **said) == (schema, lines)
        parts = stored_to_score(paths, schema, cells=18)
        assert [row for frame in parts for row in as_rows(frame)] == lines
        assert max(frame.height for frame in parts) < len(lines) / 2


def test_lines_with_no_alert_do_not_unsettle_the_night_the_clocks_go_back() -> None:
    path, options = saved(NIGHT.replace("02:10,1", "02:10,")), ReadOptions(timezone="Europe/Berlin")
    for cells in (2, 10**9):
        lines = streamed(path, cells, options, detector="x", time="time")[1]
        assert [time[11:16] for time, _ in lines] == ["23:30", "00:40", "01:05", "01:50", "02:10"]


def test_bytes_that_are_no_text_are_named_by_line() -> None:
    good = "id,x\nZürich,1\nKöln,2\n"
    assert streamed(saved(good.encode("utf-16")), 1, ReadOptions("utf-16"))[1] == at_once(saved(good))[1]
    for bad in (b"\xfc,3\n", b"\0,3\n"):
        with pytest.raises(InputError, match="line 4"):
            streamed(saved(good.encode() + bad), 1)


def test_standard_input_leaves_no_file(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((CLEAN + "Total,3.75,10\n").encode())))
    assert [part.frame.height for part in read_parts("-", cells=3)] == [1, 1, 1]
    assert not list(tmp_path.iterdir())


def test_facts_of_files_add_up() -> None:
    Path("in").mkdir()
    for at in range(3):
        rows = pl.DataFrame({"n": range(at * 50_000, (at + 1) * 50_000)})
        rows.with_columns(name=pl.format("r{}", "n"), x=at).write_parquet(f"in/{at}.parquet")
    paths = sorted(Path("in").iterdir())
    first = schema_of(paths[0])
    sent = [pickle.dumps(Facts.of(read(path), first)) for path in paths]
    facts = reduce(add, map(pickle.loads, sent))
    assert refine(first, facts) == schema_of("in") != first
    assert len(pickle.dumps(facts)) < 1.01 * len(sent[0])
    assert sum(parquet_shape(path)[0] for path in paths) == facts.rows
