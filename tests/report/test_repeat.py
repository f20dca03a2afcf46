"""The commands under "To repeat this run" make the same project again."""

import html
import re
import subprocess
from dataclasses import fields, replace
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl
import pytest

from raresift import Project
from raresift.report import page
from raresift.scoring.settings import Settings

ODD = "it's\u202e  odd"
TIMES = [datetime(2026, 3, 2) + timedelta(minutes=7 * i) for i in range(90)]


@pytest.fixture
def repeat(cli, monkeypatch):
    """Have a shell split the report's commands, run them, and compare the two projects."""
    monkeypatch.setattr(page, "draw", lambda spec: "<svg></svg>")

    def repeat():
        cli("report", "PROJECT", "--out", "report.html")
        shown = re.search('<pre id="commands">(.*?)</pre>', Path("report.html").read_text(), re.S)[1]
        for line in html.unescape(re.sub("<.*?>", "", shown)).splitlines():
            words = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {line}"], text=True)
            cli(*words.split("\0")[1:-1])
        with Project.open("PROJECT") as old, Project.open("NEW") as new:
            assert replace(new.settings, policy=None) == replace(old.settings, policy=None)
            assert new.policy().drop("at").equals(old.policy().drop("at"))
            assert [(c.name, c.role) for c in new.schema.columns] == [
                (c.name, c.role) for c in old.schema.columns
            ]
            assert new.score().equals(old.score())
            return old.settings

    return repeat


def write_log(name, kind="kind", time="time"):
    kinds = [("login", "scan", ODD, "שרת")[i % 7 % 4] for i in range(90)]
    lines = {time: TIMES, "host": ["a", "b", "c"] * 30, kind: kinds, "user": ["x", "y"] * 45}
    pl.DataFrame(lines).write_csv(name)


def test_every_setting_is_repeated(cli, repeat):
    write_log("my log.csv")
    write_log("more.csv", "rule", "at")
    log = ["--time", "time", "--entity", "host", "--detector", "kind"]
    cli("init", "PROJECT", "my log.csv", *log, "--window", "10m", "--timezone", "Asia/Tokyo")
    cli("add", "PROJECT", "more.csv", "--time", "at", "--entity", "host", "--detector", "rule")
    cli("tune", "PROJECT", "--weight", "scan=0", "--on", "b")
    weights = [word for pair in ("s*=3", f"{ODD}=2.5", "שרת=4") for word in ("--weight", pair)]
    cli("tune", "PROJECT", *weights, "--direction", "login=both", "--role", "user=ignore")
    cli("tune", "PROJECT", "--method", "paper", "--k", "2", "--classes", "fine,bad,worse", "--level", ".4")
    cli("tune", "PROJECT", "--gap", "45m", "--least-rows", "2", "--threshold", "0.01")
    with Project.open("PROJECT") as project:
        project.tag(project.queue(1)[0].id, "bad")
    settings = repeat()
    assert not [f.name for f in fields(Settings) if getattr(settings, f.name) == getattr(Settings(), f.name)]


def test_a_head_start_is_repeated_with_what_was_reset(cli, repeat, alerts):
    alerts.write_csv("first.csv")
    alerts.head(300).write_csv("second.csv")
    cli("init", "first", "first.csv", "--id", "row", "--ignore", "truth")
    cli("tune", "first", "--weight", "port_scan=2", "--level", ".3", "--method", "paper", "--k", "3")
    cli("tune", "first", "--method", "adaptive")
    cli("tag", "first", alerts.filter(truth=1)["row"][0], "interesting")
    cli("init", "PROJECT", "second.csv", "--from", "first")
    cli("tune", "PROJECT", "--weight", "port_scan=default", "--level", "default", "--threshold", "57%")
    cli("tune", "PROJECT", "--role", "new_admin=context")
    repeat()
    assert "--from first" in Path("report.html").read_text()


def test_a_project_with_no_record_of_its_init_is_repeated(cli, repeat):
    write_log("log.csv")
    cli("init", "PROJECT", "log.csv", "--time", "time", "--entity", "host", "--detector", "kind")
    with Project.open("PROJECT") as project, project.database.transaction():
        project.database.put("intakes", None)
    repeat()
