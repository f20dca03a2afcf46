"""Reading, storing, changing and showing a policy. The log is made up."""

import json
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from raresift import InputError, Project
from raresift.policy.matching import Matcher
from raresift.policy.table import CELLS, PolicyLine
from raresift.scoring.settings import Settings

LOG = {"time": "time", "entity": "host", "detector": "alert", "severity": "level"}
SHEET = (
    "Action,entity,field,value,start,end,note\n"
    "never,,code,007,,,=1+1\n"
    ",,,,,,\n"
    " ALWAYS ,db,,10.0.0.0/31,2026-03-01,2026-03-01 05:00,feed\n"
)


def lines_from(first, count=40):
    return pl.DataFrame(
        {
            "time": datetime(2026, 3, 1, tzinfo=UTC) + timedelta(hours=n),
            "host": ["db", "web"][n % 2],
            "alert": ["scan", "login", "copy"][n % 3],
            "level": 3 + n % 3,
            "code": ["007", "7", "a", "b"][n % 4],
            "peer": f"10.0.0.{n % 5}",
        }
        for n in range(first, first + count)
    )


@pytest.fixture
def project(create):
    return create(lines_from(0), **LOG)


@pytest.fixture
def sheet(tmp_path):
    (tmp_path / "sheet.csv").write_text(SHEET)
    return tmp_path / "sheet.csv"


@pytest.mark.parametrize("ending", ["csv", "xlsx", "jsonl", "parquet"])
def test_a_policy_comes_back_from_its_own_sheet_unchanged(cli, project, sheet, ending):
    cli("tune", project.folder, "--policy", sheet, "--reviewer", "ann")
    before = project.policy()
    assert before.select("action", "value", "note", "by", "hits").rows() == [
        ("never", "007", "=1+1", "ann", 10),
        ("always", "10.0.0.0/31", "feed", "ann", 1),
    ]
    for _ in range(2):
        cli("policy", project.folder, "--out", f"out.{ending}")
    project.tune(policy=f"out.{ending}", reviewer="bob")
    assert project.policy().equals(before) and project.policy_changes().height == 2


def test_a_sheet_holds_no_formula_and_an_edited_one_is_not_written_over(cli, project, sheet):
    project.tune(policy=sheet)
    cli("policy", project.folder, "--out", out := Path("out.csv"))
    assert ",=1+1" not in out.read_text() and "=1+1" in out.read_text()
    out.write_text(out.read_text().replace("007", "008"))
    assert "never had" in cli("policy", project.folder, "--out", out, code=2).err
    cli("policy", project.folder, "--out", sheet, code=2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("action,value\nnever,a\nsometimes,b", "line 3, column 'action': 'sometimes' is not an action"),
        ("action,value\nnever,a\n,b", "line 3, column 'action': an empty cell"),
        ("action,value,note\nnever,a,\nnever,,why", "line 3 has no condition"),
        ("action,entitiy,value\nnever,db,a", "no column 'entitiy'. Did you mean 'entity'"),
        ("value\n10.0.0.1", "no column 'action'"),
        *(
            (f"action,value\nnever,a\nnever,{text}", "line 3, column 'value'.*not a range")
            for text in (
                "10.0.0.0/33",
                "10.0.300.0/24",
                "10.0.0/24",
                "10.0.0.9-10.0.0.1",
                "10.0.0.1-9",
                "::1/129",
            )
        ),
        ("action,start,end\nnever,2026-03-02,2026-03-01", "line 2, column 'end'.*before its start"),
        ("action,end\nnever,2026-02-30", "line 2, column 'end'"),
        ("action,end\nnever,Mar 3 10:00:00", "line 2.*with a year"),
        ("action,end\nnever,03/04/2026", "line 2.*--date-format"),
        ("action,severity\nalways,awful", "line 2, column 'severity'.*'3', '4', '5'"),
        ("action,severity\nalways,high", "line 2, column 'severity'"),
    ],
)
def test_a_bad_line_refuses_the_sheet_and_is_named(project, sheet, text, message):
    project.change_policy([{"action": "never", "entity": "db"}])
    sheet.write_text(text + "\n")
    with pytest.raises(InputError, match=message):
        project.tune(policy=sheet, level=0.9)
    assert project.policy()["entity"].to_list() == ["db"] and project.settings.level is None


def test_a_sheet_as_a_spreadsheet_saves_it(cli, project, sheet):
    sheet.write_text("action;end;note\nnever;01/03/2026;Büro\n", encoding="cp1252")
    cli("tune", project.folder, "--policy", sheet, "--encoding", "cp1252", "--date-format", "%d/%m/%Y")
    assert project.policy().select("end", "note", "hits").rows() == [("2026-03-01", "Büro", 24)]
    cli("tune", project.folder, "--encoding", "cp1252", code=2)
    typed = pl.DataFrame({"action": "never", "value": [4625, None], "end": [None, date(2026, 3, 1)]})
    typed.write_excel(book := sheet.with_suffix(".xlsx"))
    for source in (book, typed, pd.DataFrame(typed.to_dicts()), typed.to_dicts()):
        project.tune(policy=source)
        found = project.policy().select("value", "end").rows()
        assert found == [("4625", ""), ("", "2026-03-01")]


@pytest.mark.parametrize("cell", ["entity", "kind", "severity", "start"])
def test_a_cell_that_a_table_cannot_match_is_refused(create, alerts, cell):
    with pytest.raises(InputError, match=f"column '{cell}'.*cannot match"):
        create(alerts).tune(policy=[{"action": "never", cell: "1"}])


def test_a_preview_points_out_doubtful_lines_and_changes_nothing(project, caplog):
    project.tag("db@2026-03-01T00:00:00Z", "interesting")
    lines = [{"field": "usr"}, {"value": "007"}, {"value": "10.0.0.0/8"}]
    lines = [{"action": "never", **line} for line in lines]
    preview = project.preview_policy(lines)
    assert (preview.hits, preview.shares, preview.examples.height) == ([0, 10, 40], [0, 0.25, 1], 5)
    found = [(caution.line, caution.about) for caution in preview.cautions]
    assert found == [(1, "unknown field"), (2, "hides events"), (3, "matches most")]
    assert not project.settings.policy and not project.policy_changes().height
    project.tune(policy=lines)
    assert all(caution.text in caplog.text for caution in preview.cautions)


def test_changes_are_recorded_and_a_replaced_mute_is_named(project, sheet, caplog):
    project.tune(weights={"copy": 0}, on="db", reviewer="ann")
    seen = project.preview_policy().digest
    project.tune(policy=sheet, reviewer="bob")
    assert "Removed 1 line from the policy: never: entity 'db', kind 'copy'" in caplog.text
    with pytest.raises(InputError, match="meanwhile"):
        project.change_policy(remove=[1], seen=seen)
    with pytest.raises(InputError, match="no line 3"):
        project.change_policy(remove=[3])
    project.change_policy(remove=[1], reviewer="cy", seen=project.preview_policy().digest)
    project.tune(policy="default")
    with Project.open(project.folder) as again:
        assert not again.settings.policy
        assert again.policy_changes().select("by", "change", "kind", "value").rows() == [
            ("ann", "added", "copy", ""),
            ("bob", "removed", "copy", ""),
            ("bob", "added", "", "007"),
            ("bob", "added", "", "10.0.0.0/31"),
            ("cy", "removed", "", "007"),
            ("", "removed", "", "10.0.0.0/31"),
        ]


def test_unmuting_takes_only_mutes(project):
    project.tune(policy=[{"action": "never", "entity": "db", "kind": "copy", "value": "a"}])
    project.tune(weights={"copy": 0, "scan": 0}, on=["db", "web"])
    project.tune(weights={"copy": 1}, on="*")
    kept = [("db", "copy", "a"), ("db", "scan", ""), ("web", "scan", "")]
    assert project.policy().select("entity", "kind", "value").rows() == kept


def test_the_mutes_of_format_2_become_lines():
    stored = {"classes": ["no", "yes"], "mutes": [["why[?]", "backup-*"]]}
    settings = Settings.from_dict(stored)
    assert list(settings.policy) == [PolicyLine("never", "backup-*", "why[?]")]
    assert Settings.from_dict(json.loads(json.dumps(settings.to_dict()))) == settings


def test_status_lines_and_the_report_say_what_it_decided(cli, project, sheet):
    assert project.status()["policy"] is None
    project.tune(policy=sheet)
    assert project.status()["policy"] == {"lines": 2, "never": 9, "always": 1}
    assert "`never` covers 9 alerts, and `always` 1" in cli("status", project.folder).out
    assert project.lines("db@2026-03-01T00:00:00Z")["policy"].to_list() == ["always (line 2)"]
    assert project.lines("db@2026-03-01T04:00:00Z")["policy"].to_list() == ["never (line 1)"]
    assert "policy" not in project.lines("web@2026-03-01T01:00:00Z").columns
    cli("report", project.folder, "--out", "report.html")
    page = " ".join(Path("report.html").read_text().split())
    assert "make 1 untagged row an event" in page and "1 by the policy" in page
    assert "cover 9 alerts" in page and "policy line 2" in page and "--policy policy.csv" in page


def test_a_long_list_is_shown_briefly_and_each_part_is_matched_once(cli, project, monkeypatch):
    values = [f"10.0.{n // 256}.{n % 256}" for n in range(3000)][::-1]
    project.tune(policy=pl.DataFrame({"action": "always", "value": values}))
    shown = cli("tune", project.folder).out
    assert len(shown.splitlines()) < 40 and shown.splitlines()[-1].split() == [
        "3,000",
        "always",
        "10.0.0.0",
        "8",
    ]
    project.add(lines_from(40, 10))
    heights, match = [], Matcher.match
    monkeypatch.setattr(
        Matcher, "match", lambda self, frame: heights.append(len(frame)) or match(self, frame)
    )
    assert project.policy()["hits"].sum() == 50 and sum(heights) <= 10
    assert project.policy().columns == ["line", *CELLS, "by", "at", "hits"]
