import io
import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import samples


def table(text):
    return pl.read_csv(io.StringIO(text), infer_schema=False)


@pytest.fixture
def ready(cli, alerts):
    alerts.write_csv("alerts.csv")
    cli("init", "p", "alerts.csv", "--id", "row", "--ignore", "truth")


def fill_in(path, truth):
    sheet = pl.read_csv(path, infer_schema=False)
    tags = ["interesting" if truth[id] else "uninteresting" for id in sheet["id"]]
    sheet.with_columns(tag=pl.Series(tags)).write_csv(path)


def test_from_a_table_to_labels_and_a_saved_model(cli, ready, alerts):
    cli("queue", "p", "-n", 40, "--out", "cards.csv")
    fill_in("cards.csv", dict(alerts.select("row", "truth").rows()))
    assert "Stored 40 new tags" in cli("tag", "p", "cards.csv", "--reviewer", "kim").out
    status = json.loads(cli("status", "p", "--json").out)
    assert (status["rows"], status["tags"]) == (600, 40) and status["events"] > 0
    events = table(cli("score", "p", "--events").out)
    assert events["probability"].cast(float).is_sorted(descending=True, nulls_last=True)
    assert "a row with every value as usual" in cli("explain", "p", events["row"][0]).out
    cli("export", "p", "model.json")
    assert cli("score", "model.json", "alerts.csv").out == cli("score", "p", "alerts.csv").out
    assert "weight of port_scan" in cli("tune", "p", "--weight", "port_scan=2", "--threshold", "50%").out
    assert "Added 0 rows" in cli("add", "p", "alerts.csv").out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("init q absent.csv", "absent.csv does not exist"),
        ("init q alerts.csv --id ro", "no column 'ro'"),
        ("init q alerts.csv --id protocol", "line"),
        ("init p alerts.csv", "already exists"),
        ("status .", "not a raresift project"),
        ("explain p r999", "No row has the id 'r999'"),
        ("tag p alerts.csv", "no column 'id'"),
        ("tune p --weight port_scan", "joined by ="),
        ("score p --out alerts.csv", "input file"),
        ("score p --out p/rows/x.parquet", "project's own files"),
        ("score p --out nowhere/x.csv", "does not exist"),
        ("score absent.json alerts.csv", "Cannot read the model"),
        ("export p x.txt", ".json for the model"),
        ("simulate alerts.csv --truth protocol", "needs 0 or 1"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(cli, ready, command, message):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before, outcome = files(), cli(*command.split(), code=2)
    assert message in outcome.err and outcome.err.count("Error:") == 1 and not outcome.out
    assert files() == before


def test_a_sheet_with_unread_tags_is_not_overwritten(cli, ready, alerts):
    cli("queue", "p", "--out", "cards.csv")
    fill_in("cards.csv", dict(alerts.select("row", "truth").rows()))
    assert "holds tags" in cli("queue", "p", "--out", "cards.csv", code=2).err
    cli("tag", "p", "cards.csv")
    cli("queue", "p", "--out", "cards.csv")


def test_users_text_cannot_steer_the_terminal(cli):
    Path("odd.csv").write_text("[red]a[/red]\x1b[2J,b\n1,0\n0,0\n0,1\n")
    for shown in (cli("init", "p", "odd.csv").out, cli("explain", "p", "1").out):
        assert "[red]a[/red]<U+001B>[2J" in shown and "\x1b" not in shown


def test_a_name_that_the_terminal_cannot_show_is_escaped(tmp_path):
    (tmp_path / "t.csv").write_text("Zürich,b\n1,0\n0,1\n", encoding="utf-8")
    command = [sys.executable, "-m", "raresift", "init", "p", "t.csv"]
    shown = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert rb"Z\xfcrich" in shown


def test_demo_says_it_is_made_up_and_leaves_nothing(cli):
    shown = cli("demo", "--table").out
    assert "made up" in shown and "log-odds" in shown and not list(Path().iterdir())


def test_the_demo_takes_a_log_to_incidents_and_rules(cli):
    shown = cli("demo").out
    assert "made up" in shown and not list(Path().iterdir())
    assert "touch 6 of the 6" in shown and "Linked because" in shown and "\nflag " in shown


def test_simulate(cli, ready, alerts):
    figures = json.loads(cli("simulate", "alerts.csv", "--truth", "truth", "--tags", 30, "--json").out)
    assert figures["events"] == alerts["truth"].sum()
    assert len(figures["found"]) == 30 and figures["found"][-1] > 30 * alerts["truth"].mean()


def test_paper_prints_three_tables_and_two_bounds(cli):
    shown = cli("paper").out
    assert all(part in shown for part in ("Table 1", "Table 2", "Table 3", "Lower bound", "Upper bound"))


def test_the_papers_example_over_200_draws(cli):
    median = json.loads(cli("paper", "--draws", 200, "--json").out)["median"]
    assert 0.50 <= median["f1"] <= 0.57 and 49 <= median["reviewed"] <= 53


@pytest.mark.parametrize(("name", "detectors"), [("hdfs_blocks", 33), ("ait_alert_counts", 93)])
def test_real_data_from_the_command_line(cli, real_data, name, detectors):
    path = real_data / f"{name}.csv.gz"
    answers = pl.read_csv(path).select("^truth.*$")
    assert f"{detectors} detectors" in cli("init", "p", path, "--ignore", ",".join(answers.columns)).out
    cli("queue", "p", "-n", 40, "--out", "cards.csv")
    fill_in("cards.csv", {str(i): truth for i, truth in enumerate(answers["truth"], 1)})
    cli("tag", "p", "cards.csv")
    events = table(cli("score", "p", "--events").out)
    assert "fires in" in cli("explain", "p", events["id"][0]).out


def test_one_row_is_tagged_without_a_sheet(cli, ready):
    assert "Stored 1 new tag" in cli("tag", "p", "r5", "interesting", "--reviewer", "kim").out
    cli("tag", "p", "r5", "uninteresting", "--settle")
    facts = json.loads(cli("status", "p", "--json").out)
    assert (facts["classes"], facts["disagreements"]) == ({"uninteresting": 1, "interesting": 0}, [])


def test_init_points_out_what_looks_like_an_alert_log(cli, alerts):
    alerts.write_csv("table.csv")
    alerts.select("protocol", time=1_770_000_000 + pl.int_range(pl.len())).write_csv("log.csv")
    assert "--detector" in cli("init", "a", "log.csv").err
    assert "--detector" not in cli("init", "b", "table.csv").err


@pytest.mark.parametrize("command", ["init", "add"])
def test_swapped_arguments_are_named(cli, ready, command):
    assert "folder" in (said := cli(command, "alerts.csv", "p", code=2).err) and "first" in said


def test_running_out_of_memory_gives_a_message_and_leaves_the_project_usable(cli, alerts, monkeypatch):
    alerts.write_csv("alerts.csv")
    samples.alerts(seed=1).write_csv("more.csv")
    cli("init", "p", "alerts.csv", "--ignore", "row,truth")
    with monkeypatch.context() as patch:
        patch.setattr("raresift.project.adding.intake.Intake.documents", lambda *_: bytearray(2**62))
        assert "Out of memory" in cli("add", "p", "more.csv", code=2).err
    assert "now has 1,200" in cli("add", "p", "more.csv").out
