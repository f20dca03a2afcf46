"""Logs that need no options, and severity. All lines are made up."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pytest

from raresift import Model, Project
from raresift.errors import InputError
from raresift.logs.kinds import kind_numbers
from raresift.logs.windows import kinds_of
from tables.support import saved, schema_of, windows_of

ROW = "web@2026-03-01T10:00:00Z"
AT = "2026-03-01T10:01:02Z"
STATS = {"timestamp": AT, "event_type": "stats", "stats": {"uptime": 8} | {f"k{n}": n for n in range(1000)}}


def log(lines: list[dict[str, Any]], name: str = "log.json") -> Path:
    return saved("".join(json.dumps(line) + "\n" for line in lines), name)


def suricata(signature: str = "Scan", severity: int = 2, time: str = AT) -> dict[str, Any]:
    alert = {"signature": signature, "severity": severity, "category": "Made up"}
    return {"timestamp": time, "event_type": "alert", "src_ip": "web", "dest_ip": "db", "alert": alert}


def wazuh(id: int, description: str, level: int = 5, time: str = AT, **more: Any) -> dict[str, Any]:
    rule = {"level": level, "description": description, "id": str(id)}
    return {"timestamp": time, "rule": rule, "agent": {"id": "001", "name": "web"}, **more}


def kinds(project: Project) -> dict[str, tuple[str, float]]:
    return {kind.name: (kind.severity, kind.weight) for kind in kinds_of(project.schema)}


@pytest.mark.parametrize(
    ("line", "tool"),
    [
        (suricata(), "Suricata"),
        ({"_source": suricata()}, "Suricata"),
        (wazuh(86601, "Suricata: Alert - Scan", data=suricata()), "Wazuh"),
        ({"ts": 1772359262.5, "note": "Scan", "msg": "seen", "src": "web"}, "Zeek"),
        ({"time": AT, "rule": "Scan", "priority": "Notice", "hostname": "web"}, "Falco"),
        ({"rule_title": "Scan", "rule_level": "low", "log": {"timestamp": AT, "hostname": "web"}}, "Sigma"),
        ({"Timestamp": AT, "RuleTitle": "Scan", "Level": "med", "Computer": "web"}, "Sigma"),
    ],
)
def test_no_options_are_needed(line: dict[str, Any], tool: str, caplog: pytest.LogCaptureFixture) -> None:
    assert windows_of(log([line, line])).select("id", "Scan").rows() == [(ROW, 2)]
    assert f"Recognised log.json as {tool}" in caplog.text


def test_options_overrule() -> None:
    path = log([suricata()])
    assert windows_of(path, entity="dest_ip", window="1d")["id"][0] == "db@2026-03-01T00:00:00Z"
    assert windows_of(path, detector="alert.category").select("id", "Made up").rows() == [(ROW, 1)]
    assert schema_of(path, detector="alert.signature", time="timestamp").entity is None
    assert schema_of(path, roles={"alert.severity": "detector"}).log is None
    unweighed = schema_of(path, ignore="alert.severity").log
    assert unweighed and not unweighed.severities
    with pytest.raises(InputError, match=r"Did you mean 'alert\.signature'"):
        schema_of(path, detector="alert.signatur")


def test_other_records_make_no_columns(caplog: pytest.LogCaptureFixture) -> None:
    schema = schema_of(log([*[STATS] * 60, suricata(), STATS]))
    assert len(schema.columns) == 7
    assert "Skipped 61 lines with nothing in 'alert.signature', the first at log.json, line 1" in caplog.text


def test_a_rule_is_one_kind_for_good() -> None:
    first = [wazuh(23505, f"CVE-{2020 + n % 5}-{n} affects lib{n}", 10) for n in range(5001)]
    later = "2026-03-01T11:00:00Z"
    more = [
        wazuh(23505, "Reworded", 13, later),
        wazuh(86601, "Suricata: Alert - Scan", 3, later, data=suricata(severity=1)),
    ]
    name = "CVE-\u2026 affects \u2026 (rule 23505)"
    with Project.create("p", log(first)) as project:
        assert kinds(project) == {name: ("10", 1.122)}
        project.add(log(more, "more.json"))
        assert kinds(project) == {name: ("13", 1.289), "Scan": ("1", 1.414)}
        assert project.rows.take(np.arange(2)).select(name, "Scan").rows() == [(5001, 0), (1, 1)]
        assert kind_numbers(
            pl.Series(["Scan", "23505", "1"]), project.schema, pl.Series([0] * 3)
        ).to_list() == [1, 0, None]


def test_a_day_with_no_alerts() -> None:
    quiet = [log([STATS], "quiet.json"), saved("", "empty.json"), saved("", "empty.log")]
    with pytest.raises(InputError, match="Suricata log with no alerts"):
        Project.create("p", quiet[0])
    with Project.create("p", log([suricata(), suricata("Rare", 1, "2026-03-01T11:00:00Z")])) as project:
        project.tag(ROW, "interesting")
        for path in quiet:
            assert project.add(path) == 0
            assert project.score(path).height == 0
        with pytest.raises(InputError, match="no column"):
            project.add(log([{"other": 1}], "wrong.json"))
        project.export("model.json")
        assert kinds_of(Model.load("model.json").schema) == kinds_of(project.schema)


@pytest.mark.parametrize(
    ("severities", "said"),
    [
        (("info", "Medium", "CRITICAL"), {"severity": "level"}),
        (("10", "55", "100"), {"severity": "Level"}),
        (("3", "2", "1"), {"severity": "-level"}),
        (("P3", "P2", "P1"), {"severity": "level", "levels": {"level": "P3,P2,P1"}}),
    ],
)
def test_severity_is_the_papers_weight(severities: tuple[str, ...], said: dict[str, Any]) -> None:
    lines = "".join(
        f"{n * 300},{kind},{text}\n" for n, (kind, text) in enumerate(zip("abc", severities, strict=True))
    )
    path = saved("time,rule,level\n" + lines)
    with Project.create("p", path, detector="rule", time="time", method="paper", **said) as project:
        texts, weights = zip(*kinds(project).values(), strict=True)
        assert texts == severities
        assert weights[0] < weights[1] == 1 < weights[2]
        project.tune(weights={"c": 3})
        novelty = project.fit().active_learner.pool.novelty
        assert sorted(novelty) == pytest.approx([weights[0], 1, 3 * weights[2]])


def test_severity_faults(caplog: pytest.LogCaptureFixture) -> None:
    path = saved("time,rule,level\n0,a,P1\n")
    with pytest.raises(InputError, match="--severity is for alert logs"):
        schema_of(path, severity="level")
    with Project.create("p", path, detector="rule", time="time", severity="level") as project:
        assert kinds(project) == {"a": ("P1", 1.0)}
    assert "get no weight: 'P1'" in caplog.text
