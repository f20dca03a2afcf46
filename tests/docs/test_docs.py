"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from raresift import Project
from raresift.simulation.demo_data import demo_alerts
from raresift.simulation.demo_log import demo_log

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def as_suricata(log):
    return log.select(
        timestamp=pl.col("time").dt.to_string("%FT%T%.6f%z"),
        event_type=pl.lit("alert"),
        src_ip=pl.col("src_ip").fill_null("10.0.0.9"),
        dest_ip="10.0.1." + pl.col("host").rank("dense").cast(pl.String),
        alert=pl.struct(signature="alert", signature_id=pl.col("alert").rank("dense"), severity=2),
    )


def fill_in(path, truth):
    book = openpyxl.load_workbook(path)
    for id, tag in book.active.iter_rows(min_row=2, max_col=2):
        tag.value = "interesting" if truth[int(id.value) - 1] else "uninteresting"
    book.save(path)


@pytest.mark.parametrize("name", ["README.md", "docs/guides/table.md", "docs/series.md"])
def test_commands_run_as_written(cli, monkeypatch, name):
    served = []
    monkeypatch.setattr("uvicorn.Server.run", lambda server, sockets: served.append(server))
    monkeypatch.setattr("webbrowser.open", lambda url: True)
    table = demo_alerts()
    today, tomorrow = table.head(5000), table.slice(5000)
    today.drop("truth").write_csv("alerts.csv")
    tomorrow.drop("truth").write_csv("tomorrow.csv")
    for part, file in ((today, "readings.csv"), (tomorrow, "more_readings.csv")):
        part.drop("truth").rename({"host": "pump"}).write_csv(file)
    as_suricata(demo_log().head(3000)).write_ndjson("eve.json")
    lines = [line for block in blocks(ROOT / name, "sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("raresift ")]
    for command in commands:
        if command[0] == "tag":
            fill_in(command[2], today["truth"])
        cli(*command)
        if command[0] == "review":
            with Project.open(command[1]) as project:
                event = today.select(pl.arg_where(pl.col("truth") == 1))[0, 0] + 1
                project.tag(project.queue(1)[0].id if project.line_rows else str(event), "interesting")
    assert len(commands) > 2 and len(served) == sum(command[0] == "review" for command in commands)


def test_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(ROOT / "docs/python.md", "python")), {})
    assert Path("model.json").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
