"""Damaged files: a log goes on, and any bytes give rows or a clear error."""

import json
import random
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl
import pytest

from raresift.errors import InputError
from raresift.io.formats.read import read
from raresift.io.tag_sheets import read_tags
from tables.support import loaded, saved, taken_in
from tables.test_exports import EXPORTS, LOGS, TABLES, log
from tables.test_workbook import workbook

SAID: dict[str, Any] = {"detector": "rule", "time": "time"}
LINES = {
    "log.csv": ("time,rule,note\n", '{},scan,"a, b"\n'),
    "log.jsonl": ("", '{{"time": {}, "rule": "scan", "more": {{"a": 1}}}}\n'),
}
PIECES = [
    *(bytes([byte]) for byte in b'\0\xff\n\r\t",;#{}[]:-/\\ 9.'),
    b"1e999",
    b"inf",
    b" kW",
    b"\n\n",
    b"null",
]


@pytest.mark.parametrize("name", LINES)
def test_a_line_cut_anywhere_costs_no_other(name: str, caplog: pytest.LogCaptureFixture) -> None:
    header, line = LINES[name]
    lines = [line.format(n) for n in range(6)]
    for cut in (1, 6, len(lines[2]) - 2):
        path = saved(header + "".join([*lines[:2], lines[2][:cut] + "\n", *lines[3:]]), name)
        seconds = [time.second for time in loaded(path, **SAID)["time"]]
        assert seconds == [0, 1, 3, 4, 5]
        assert f"skipped 1 damaged line ({3 + bool(header)})" in caplog.text
        with pytest.raises(InputError, match=f"line {3 + bool(header)}"):
            loaded(path)
    with pytest.raises(InputError, match="mostly damaged"):
        loaded(saved(header + lines[0] + (lines[1][:6] + "\n") * 5, name), **SAID)


def test_a_tag_sheet_is_all_or_nothing() -> None:
    good = b'{"id": "a", "tag": "x"}\n'
    for content in (good + b'{"id": "b"', good + good.replace(b"a", b"\xfc"), b"Checked\n" + good):
        with pytest.raises(InputError, match="line"):
            read_tags(saved(content, "tags.jsonl"))


def test_zero_bytes_after_a_crash() -> None:
    line = LINES["log.jsonl"][1]
    assert loaded(saved(line.format(0) + "\0" * 9 + line.format(1), "log.jsonl"), **SAID).height == 2


def test_keys_that_read_alike_are_both_kept() -> None:
    records = [{"a": {"b": 1}, "a.b": 2}, {"a": {"b": 3}, "a.b": 4}]
    frame = read(saved("\n".join(map(json.dumps, records)), "m.jsonl")).frame
    assert frame.to_dict(as_series=False) == {"a.b": ["1", "3"], "a.b (2)": ["2", "4"]}
    assert read(pl.DataFrame(records)).frame.to_dicts()[1] == {"a.b (2)": 3, "a.b": 4}
    frame = read(saved('{"pid": 1}\n{"PID": 2, "pid": 3}\n{"PID": 4}', "m.jsonl")).frame
    assert frame.to_dict(as_series=False) == {"pid": ["1", "3", None], "PID (2)": [None, "2", "4"]}


def mutated(content: bytes, draw: random.Random) -> bytes:
    for _ in range(draw.choice([1, 1, 2, 8])):
        at = draw.randrange(min(len(content), draw.choice([200, 10**9])) + 1)
        end = at + draw.choice([0, 0, 1, 1, 5, 40, 10**9])
        content = (
            content[:at] + draw.choice([*PIECES, b"", draw.randbytes(3), content[: at // 2]]) + content[end:]
        )
    return content


def samples() -> list[tuple[str, bytes, dict[str, Any]]]:
    pl.read_csv(EXPORTS / "event_id_as_count.csv", n_rows=9, try_parse_dates=True).write_parquet("m.parquet")
    book = workbook(data=[["id", "x"], ["a", 1.5], ["b", 2]])
    texts = [(name, log(LOGS[name][0])) for name in LOGS] + [(name, TABLES[name][0]) for name in TABLES]
    texts.append(("wincc_tags.csv", {"detector": "VarName", "value": "VarValue", "time": "TimeString"}))
    return [
        *(
            (name, b"".join((EXPORTS / name).read_bytes().splitlines(True)[:12]), said)
            for name, said in texts
        ),
        *((path.name, path.read_bytes(), {}) for path in (book, Path("m.parquet")) * 3),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_any_bytes_give_rows_or_a_clear_error(seed: int) -> None:
    draw, read_in_full = random.Random(seed), 0
    for name, content, said in samples():
        path = saved(mutated(content, draw), draw.choice([name, name, "other.log"]))
        with suppress(InputError):
            frames = taken_in(path, cells=draw.choice([20, 10**6]), **draw.choice([said, said, {}]))[1]
            assert sum(frame.height for frame in frames) > 0
            read_in_full += 1
    assert read_in_full > 0
