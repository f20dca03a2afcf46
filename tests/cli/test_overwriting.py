"""An output replaces only an earlier output of its kind with no one's work in it."""

import stat
from functools import partial
from pathlib import Path

import openpyxl
import polars as pl
import pytest
import samples

from raresift import InputError, Project
from raresift.io.formats.write import TABLE_ENDINGS

TABLES = ("queue p --out", "audit p -n 5 --out", "score p --out", "score p --events --out", "export p")
WRITERS = [
    *(f"{command} out.csv" for command in TABLES),
    "score model.json alerts.csv --out out.csv",
    "export p out.json",
    "export p out.bifxml",
]
REPORTERS = [
    "report p --out",
    "demo --report",
    "paper --report",
    "simulate alerts.csv --truth truth --report",
]


@pytest.fixture
def project(cli, alerts):
    table = alerts.with_columns(pl.lit("=x").alias("-remark"), Label=pl.lit("x"))
    table.write_csv("alerts.csv")
    with Project.create("p", "alerts.csv", id="row", ignore="truth", context=["-remark", "Label"]) as project:
        project.import_tags(
            alerts.sort("truth")[::-1][:60].select(
                id="row", tag=pl.lit(pl.Series(samples.CLASSES)).gather("truth")
            )
        )
        project.export("model.json")
        yield project


def refused(cli, command, message="--force"):
    path = Path(command.removesuffix(" --force").split()[-1])
    before = path.read_bytes()
    assert message in cli(*command.split(), code=2).err
    assert path.read_bytes() == before


def edit(path, **columns):
    pl.read_csv(path, infer_schema=False).with_columns(**columns).write_csv(path)


def on_first_row(text):
    return pl.when(pl.int_range(pl.len()) == 0).then(pl.lit(text))


@pytest.mark.parametrize("command", WRITERS)
def test_an_unrelated_file_needs_force_and_a_rerun_does_not(cli, project, command):
    path = Path(command.split()[-1])
    path.write_text("month,budget\nMay,12\n")
    path.chmod(0o640)
    refused(cli, command)
    cli(*command.split(), "--force")
    cli(*command.split())
    assert b"budget" not in path.read_bytes() and stat.S_IMODE(path.stat().st_mode) == 0o640


@pytest.mark.parametrize("ending", TABLE_ENDINGS[1:])
def test_reruns_work_in_every_format(cli, project, ending):
    for number, command in enumerate(TABLES):
        for _ in range(2):
            cli(*command.split(), f"{number}{ending}")
    refused(cli, f"score p --out 0{ending}")
    refused(cli, f"queue p --out 4{ending}")


@pytest.mark.parametrize("ending", TABLE_ENDINGS)
def test_reruns_work_on_outputs_with_no_rows(cli, ending):
    pl.DataFrame({"time": range(1_770_000_000, 1_770_003_000, 60), "a": [0] * 49 + [1]}).write_csv("t.csv")
    cli("init", "t", "t.csv", "--time", "time")
    for _ in range(2):
        cli("export", "t", f"tags{ending}")
        cli("score", "t", "--episodes", "--out", f"episodes{ending}")


def test_a_report_replaces_only_a_report(cli, project):
    Path("r.html").write_text("<!doctype html><title>My notes on raresift</title>")
    for command in REPORTERS:
        refused(cli, f"{command} r.html")
    cli("report", "p", "--out", "r.html", "--force")
    project.report("r.html")
    Path("old.html").write_text("<!doctype html>\n<head>\n<title>p: raresift report</title>")
    cli("paper", "--report", "old.html")


@pytest.mark.parametrize(
    "content",
    [
        b"id,tag,note\nr100,interesting,scan, then login\n",
        "id,tag,note\nr100,interesting,caf\xe9\n".encode("cp1252"),
        b"id,tag,note\nr100,,ask Kim\n",
        b"id,tag\nr100,\n",
    ],
)
def test_a_sheet_that_cannot_be_read_in_is_kept(cli, project, content):
    Path("cards.csv").write_bytes(content)
    refused(cli, "queue p --out cards.csv")


def test_a_sheet_is_kept_until_all_of_it_is_stored(cli, project):
    again = "queue p --out cards.csv"
    cli(*again.split())
    edit("cards.csv", note=on_first_row("café"))
    refused(cli, again, "holds tags or notes")
    refused(cli, "score model.json alerts.csv --out cards.csv")
    refused(cli, "audit p --new --out cards.csv")
    assert project.bound().audits == 0
    edit("cards.csv", tag=pl.lit("Interesting"))
    cli("tag", "p", "cards.csv")
    edit("cards.csv", note=on_first_row("café, again"))
    refused(cli, again, "holds tags or notes")
    cli("tag", "p", "cards.csv")
    edit("cards.csv", ticket=on_first_row("T-1"))
    refused(cli, again, "'ticket'")
    edit("cards.csv", ticket=None)
    Path("cards.csv").write_bytes(Path("cards.csv").read_text("utf-8").encode("cp1252"))
    project.tune(classes="dull,bad", roles={"protocol": "ignore"})
    cli(*again.split())


def test_results_with_added_work_are_kept(cli, project):
    again = "score p --out scores.csv"
    cli(*again.split())
    written = Path("scores.csv").read_text()
    for text in (f"Checked in May\n{written}", f"{written.rstrip()},look at this\n"):
        Path("scores.csv").write_text(text)
        refused(cli, again)
    Path("scores.csv").write_text(written)
    edit("scores.csv", checked=on_first_row("yes"))
    refused(cli, again, "'checked'")
    pl.read_csv("scores.csv").drop("checked", "log_likelihood").write_csv("scores.csv")
    cli(*again.split())


@pytest.mark.parametrize("work", ["sheet", "comment", "cell", "title"])
def test_a_workbook_with_added_work_is_kept(cli, project, work):
    cli("queue", "p", "--out", "cards.xlsx")
    book = openpyxl.load_workbook("cards.xlsx")
    if work == "sheet":
        book.create_sheet("mine")["A1"] = "to do"
    elif work == "comment":
        book.active["A2"].comment = openpyxl.comments.Comment("odd", "")
    elif work == "cell":
        book.active["Z3"] = "odd"
    else:
        book.active.insert_rows(1)
        book.active["A1"] = "Checked in May"
    book.save("cards.xlsx")
    refused(cli, "queue p --out cards.xlsx")


def test_exported_tags_are_replaced_after_an_undo_but_not_after_an_edit(cli, project):
    project.export("tags.csv")
    project.undo()
    project.export("tags.csv")
    edit("tags.csv", note=on_first_row("seen before"))
    refused(cli, "export p tags.csv", "holds tags or notes")


def test_force_spares_inputs_and_the_project(cli, project):
    refused(cli, "score p --out alerts.csv --force", "input file")
    with Path("alerts.csv").open("a") as grown:
        grown.write("r600,0,0,0,1.0,tcp,0,x,x\n")
    for command in (*TABLES, "score model.json alerts.csv --out"):
        refused(cli, f"{command} alerts.csv --force", "input file")
    with pytest.raises(InputError, match="project's own files"):
        project.model().save("p/project.sqlite", force=True)
    Path("results").mkdir()
    for _ in range(2):
        cli("score", "p", "--out", "results/alerts.csv")


def test_python_calls_follow_the_same_rule(project):
    model, sheet, path = project.model(), project.sheet(project.queue(2)), Path("mine.csv")
    for write in (model.save, model.save_network, project.export, partial(project.write_sheet, sheet)):
        path.write_text("mine")
        with pytest.raises(InputError, match="force=True"):
            write(path)
        assert path.read_text() == "mine"
        write(path, force=True)
        write(path)
