"""A log's rules on the files that it came in: as DuckDB's queries, and under Sigma's names. Made up."""

import gzip
import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
import yaml
from engines import on_files, sigma_hits

from raresift.export.query import query_of
from raresift.export.rule import CountRule, HasText, Lines, NoiseRule, OneOf
from raresift.export.sigma import sigma_of
from raresift.io.overlap import Export
from raresift.project.rules.kind_marks import kinds_in

START, ODD = datetime(2025, 12, 31, 23, 50, tzinfo=UTC), "it's \"odd\"'); -- 100%"
A, B = "10.0.0.1", "10.0.0.2"
ALERTS = [
    (START + timedelta(seconds=second), host, kind)
    for second, host, kind in [
        (1, A, ODD),
        (2, B, "scan"),
        (299, A, ODD),
        (300, A, ODD),
        (900, B, ODD),
        (901, B, ODD),
    ]
]
TWICE = [(A, datetime(2025, 12, 31, 23, 50)), (B, datetime(2026, 1, 1, 0, 5))]
OWN = {"detector": "what", "time": "at", "entity": "who"}

NESTED = [
    {"timestamp": f"{at:%FT%T.%f%z}", "event_type": "alert", "src_ip": host, "dest_ip": "10.9.9.9"}
    | {"alert": {"signature": kind}}
    for at, host, kind in ALERTS
]
FLAT = pl.json_normalize(NESTED).to_dicts()


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(time, **options):
    rows = [(time(at), host, f" {kind}", "10.9.9.9") for at, host, kind in ALERTS]
    return pl.DataFrame(rows, ["at", "who", "what", "dest_ip"], orient="row").write_csv(**options)


def text(line):
    return "".join(line.format(at=at, host=host, kind=kind, id=len(kind)) + "\n" for at, host, kind in ALERTS)


def berlin(at):
    return f"{at.astimezone(ZoneInfo('Europe/Berlin')):%d.%m.%Y %H:%M:%S}"


FAST = "{at:%m/%d-%T.%f}  [**] [1:{id}:1] {kind} [**] [Priority: 2] {{TCP}} {host}:4000 -> 10.9.9.9:80"
FILES = {
    "eve.json": (jsonl(NESTED[:2]) + '{"cut\n' + jsonl(NESTED[2:]), {}),
    "eve.json.gz": (jsonl(NESTED), {}),
    "array.json": (json.dumps(NESTED, indent=1), {}),
    "hits.json": (jsonl({"_id": str(n), "_source": r} for n, r in enumerate(NESTED)), {}),
    "reply.json": (json.dumps({"hits": {"hits": [{"_source": r} for r in NESTED]}}), {}),
    "splunk.json": (jsonl({"preview": False, "result": r} for r in FLAT), {}),
    "eve.parquet": (
        pl.DataFrame(NESTED).with_columns(pl.col("timestamp").str.to_datetime(time_zone="UTC")),
        {},
    ),
    "millis.csv": (table(lambda at: int(at.timestamp() * 1000)), OWN),
    "local.csv": ("Report\n" + table(berlin, separator=";"), OWN | {"timezone": "Europe/Berlin"}),
    "offset.tsv": (
        table(lambda at: f"{at + timedelta(hours=2):%F %T}", separator="\t"),
        OWN | {"timezone": "+02:00"},
    ),
    "fast.log": (text(FAST), {"year": 2025}),
    "own.log": (
        text("{host} <{at:%FT%TZ}> 10.9.9.9 {kind}"),
        {"pattern": r"^(?P<entity>\S+) <(?P<time>\S+)> (?P<dest_ip>\S+) (?P<message>.*)"},
    ),
}


def saved(folder, name):
    content, path = FILES[name][0], folder / name
    if isinstance(content, pl.DataFrame):
        content.write_parquet(path)
    else:
        path.write_bytes(gzip.compress(content.encode()) if name.endswith(".gz") else content.encode())
    return path


def kinds_of(project):
    return list(kinds_in(project.line_rows, project.schema, range(len(project.schema.detectors))).values())


def odd_lines(project, *values):
    return [Lines(kind, values, kind.source) for kind in kinds_of(project) if "odd" in kind.name]


def query(project, rule):
    return query_of(
        rule, project.line_rows.schema, [Export(**each) for each in project.database.get("exports")]
    )


@pytest.mark.parametrize("name", FILES)
def test_a_query_runs_on_the_file_itself(create, tmp_path, name):
    project = create(saved(tmp_path, name), **FILES[name][1])
    field = next(
        column.name for column in project.line_rows.schema.columns if column.name.endswith("dest_ip")
    )
    (lines,) = odd_lines(project, OneOf(field, ("10.9.9.9", "x'y")))
    assert on_files(query(project, CountRule([(lines, 2)])), tmp_path) == TWICE
    found = [row[:2] for row in on_files(query(project, NoiseRule(lines)), tmp_path)]
    assert found == [(host, at.replace(tzinfo=None)) for at, host, kind in ALERTS if kind == ODD]


def test_a_query_joins_sources_by_their_own_names(create, tmp_path):
    project = create(saved(tmp_path, "eve.json"))
    rows = pl.DataFrame({"at": [START, START + timedelta(seconds=900)], "who": [A, B], "what": "odd login"})
    rows.with_columns(src_ip=pl.Series(["x", "y"])).write_csv(tmp_path / "vpn.csv")
    project.add(tmp_path / "vpn.csv", **OWN)
    alerts, logins = odd_lines(project)
    value = Lines(None, (HasText("src_ip", "Y", True, True),), logins.source)
    assert on_files(query(project, CountRule([(alerts, 2), (logins, 1)])), tmp_path) == TWICE
    assert on_files(query(project, CountRule([(alerts, 2), (value, 1)])), tmp_path) == TWICE[1:]


def test_what_duckdb_cannot_read_is_queried_in_the_output_of_lines(create, tmp_path):
    project = create(pl.DataFrame(NESTED))
    (lines,) = odd_lines(project, OneOf("dest_ip", ("10.9.9.9",)))
    sql = query(project, CountRule([(lines, 2)]))
    assert "raresift lines PROJECT ID --out lines.parquet" in sql
    project.lines(f"{A}@2025-12-31T23:50:00Z", most=None).write_parquet(tmp_path / "lines.parquet")
    assert on_files(sql, tmp_path) == [(None, TWICE[0][1])]


@pytest.mark.parametrize(("name", "wrapper"), [("hits.json", "_source."), ("splunk.json", "result.")])
def test_sigma_leaves_out_an_exports_wrapper(create, tmp_path, name, wrapper):
    project = create(saved(tmp_path, name))
    (lines,) = odd_lines(project, OneOf(f"{wrapper}dest_ip", ("10.9.9.9",)))
    written = sigma_of([(CountRule([(lines, 2)]), "")], project.line_rows.schema).decode()
    part, count = yaml.safe_load_all(written)
    assert part["detection"]["selection"] == {"alert.signature": ODD, "dest_ip": "10.9.9.9"}
    assert count["correlation"]["group-by"] == ["src_ip"] and wrapper not in written


def test_an_entity_that_falls_back_is_counted_by_each_of_its_fields(create, tmp_path):
    who = [{"arn": "ann", "invokedBy": "s3"}, {"arn": "ann"}, {"invokedBy": "s3"}, {"invokedBy": "ec2"}]
    records = [
        {
            "eventTime": f"{START:%FT%H:%M}:0{n}Z",
            "eventSource": "iam",
            "eventName": "odd",
            "userIdentity": each,
        }
        for n, each in enumerate([*who, {"arn": "", "invokedBy": "ec2"}])
    ]
    (tmp_path / "trail.json").write_text(json.dumps({"Records": records}))
    project = create(tmp_path / "trail.json")
    rule = CountRule([(odd_lines(project)[0], 2)])
    assert [entity for entity, _ in on_files(query(project, rule), tmp_path)] == ["ann", "ec2"]
    written = sigma_of([(rule, "")], project.line_rows.schema).decode()
    assert list(sigma_hits(written, pl.json_normalize(records), "eventTime").values()) == [[[0, 1]], [[3, 4]]]
