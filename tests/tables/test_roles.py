import json
import random
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import polars as pl
import pytest

from raresift.errors import InputError
from raresift.io.columns import ReadOptions, Schema, fold
from raresift.io.formats.read import read
from raresift.io.schema.convert import conform
from raresift.io.schema.roles import with_role
from raresift.model.format1 import upgraded_schema
from tables.support import loaded, saved, schema_of

DRAW = random.Random(0)
TEN = [3, 17, 4, 250, 9, 31, 12, 8, 77, 5]
GUESSES: list[tuple[str, Sequence[object], str]] = [
    ("x", [0, 0, 0], "measure"),
    ("x", [5, 5, 5], "count"),
    ("x", ["yes", "No", "n/a"], "flag"),
    ("x", [True, False], "flag"),
    ("x", ["yes", "no", "maybe", "no"], "category"),
    ("x", [-1, 2, 2], "measure"),
    ("x", TEN, "count"),
    ("x", sorted(TEN), "count"),
    ("x", [1, 2, 3], "count"),
    ("x", sorted(DRAW.sample(range(10**6), 500)), "count"),
    ("x", [1_700_000_000 + n * 1000 for n in TEN], "count"),
    ("x", [1e18 * n for n in TEN], "count"),
    ("time", TEN, "count"),
    ("response time", [n / 7 for n in sorted(TEN)], "measure"),
    ("is_flag", [0.5, 1.5], "measure"),
    ("x", ["tcp", "udp", "tcp", "tcp"], "category"),
    ("x", ["192.168.100.200", "192.168.100.201"] * 3, "category"),
    ("x", ["01234", "20095"] * 3, "category"),
    ("x", ["1.2.10", "1.3.11"] * 3, "category"),
    ("x", ["Login failed for a known user", "A new port was opened today"] * 5, "category"),
    ("x", range(10), "context"),
    ("x", DRAW.sample(range(1000, 1300), 200), "context"),
    ("x", [10**18 + n * 10**9 for n in TEN], "context"),
    ("order_id", [n * 1013 for n in TEN], "context"),
    ("x", ["same"] * 3, "context"),
    ("x", [None, None], "context"),
    ("x", [f"host-{n}" for n in TEN], "context"),
    ("x", [f"The user called about ticket {n}" for n in [*TEN, 3, 3]], "context"),
    ("x", ["10:14:33", "10:14:34"] * 3, "context"),
    ("x", ["Jan  5 10:14:33", "Jan  6 10:14:34"] * 3, "context"),
    ("x", [[1], [2]], "context"),
    ("id", ["a", "a"], "context"),
    ("ID", [7, 3], "id"),
    ("Entity", [7, 7], "entity"),
    ("x", ["2026-03-01", "2026-03-01"], "time"),
    ("x", [datetime(2026, 3, 1)], "time"),
    ("createdAt", [1_700_000_000_000 + n for n in TEN], "time"),
    ("time", [0, 1, 2, 3, 4, 0, 1, 2, 3, 4], "time"),
]


@pytest.mark.parametrize(("name", "values", "role"), GUESSES)
def test_guesses(name: str, values: Sequence[object], role: str) -> None:
    frame = pl.DataFrame({name: values}).with_columns(fired=0)
    assert schema_of(frame).find(name).role == role
    assert loaded(frame).height == frame.height
    if not frame[name].dtype.is_nested():
        frame.write_csv("same.csv")
        assert schema_of("same.csv").find(name).role == role


def test_only_the_first_timestamp_is_the_time() -> None:
    schema = schema_of(saved(",start,end,x\n0,2026-03-01,2026-03-02,1\n1,2026-03-01,2026-03-03,0\n2,,,1\n"))
    assert (schema.time, schema.context) == ("start", ("column 1", "end"))


def test_options_override_guesses() -> None:
    frame = pl.DataFrame({name: range(10) for name in ("id", "key", "a", "b", "c", "entity")})
    schema = schema_of(
        frame, id="KEY", context=["a"], ignore=["entity"], roles={"b": "detector", "c": "measure"}
    )
    assert [c.role for c in schema.columns] == ["context", "id", "context", "count", "measure", "ignore"]
    assert schema.find(" B").why == "you said it is a detector"


@pytest.mark.parametrize(
    ("said", "message"),
    [
        ({"id": "scnas"}, "Did you mean 'scans'"),
        ({"id": "scans", "ignore": ["scans"]}, "two roles"),
        ({"id": "scans", "roles": {"kind": "id"}}, "Only one column"),
        ({"roles": {"scans": "number"}}, "not a role"),
        ({"roles": {"kind": "level"}}, "--levels kind="),
        ({"levels": {"kind": ["a", "A"]}}, "different levels"),
        ({"ignore": ["scans", "kind"]}, "no detector"),
        ({"window": "5m"}, "--detector"),
    ],
)
def test_wrong_options(said: dict[str, Any], message: str) -> None:
    with pytest.raises(InputError, match=message):
        schema_of(saved("scans,kind\n1,a\n2,b\n"), **said)


def test_no_rows_and_too_many_categories() -> None:
    with pytest.raises(InputError, match="no rows"):
        schema_of(saved("a,b\n"))
    with pytest.raises(InputError, match="10,001 categories"):
        schema_of(pl.DataFrame({"a": range(10_001)}), roles={"a": "category"})


def test_a_stored_column_takes_a_new_role() -> None:
    path = saved("id,size,port,word\na,1.5,80,x\nb,n/a,443,y\n")
    schema, stored = schema_of(path, context=["size"]), loaded(path, context=["size"])
    schema = with_role(with_role(schema, stored, "Size", "detector"), stored, "port", "category")
    schema = with_role(schema, stored, "word", "level", ["y", "x"])
    assert conform(read(stored), schema).rows() == [("a", 1.5, "80", "x"), ("b", None, "443", "y")]
    with pytest.raises(InputError, match="'x' is not a number"):
        with_role(schema, stored, "word", "count")
    with pytest.raises(InputError, match="tags are tied"):
        with_role(schema, stored, "id", "context")


def test_a_schema_survives_json() -> None:
    options = ReadOptions(decimal=",", timezone="Europe/Berlin")
    path = saved("time,kind\n2026-03-01,a\n")
    for schema in (schema_of(path, options, levels={"kind": "ab"}), schema_of(path, detector="kind")):
        assert Schema.from_dict(json.loads(json.dumps(schema.to_dict()))) == schema


def test_names_match_in_any_unicode_form() -> None:
    assert fold("Cafe\u0301\u00a0") == fold("CAFÉ")


def test_who_chose_a_role_is_read_from_the_words_of_format_1() -> None:
    frame = pl.DataFrame(
        {"ts": [1, 2, 3], "day": "2026-03-01", "order_id": [7, 3, 9], "a": 1, "b": 2, "c": 0}
    )
    schema = schema_of(frame, roles={"a": "count", "b": "detector"})
    choosers = ["steps", "times", "serials", "user", "user_as_detector", "guess"]
    stored = schema.to_dict()
    assert [column.pop("chosen_by") for column in stored["columns"]] == choosers
    assert Schema.from_dict(upgraded_schema(stored)) == schema
    with pytest.raises(KeyError):
        Schema.from_dict(stored)
