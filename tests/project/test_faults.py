"""Killed processes, full disks, damaged files and crowds of writers."""

import multiprocessing
import random
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl
import pytest
import samples
from processes import exit_code, started

from raresift import Project, disk

# Repeats one command with a counter in its arguments, and says so each time that it has succeeded.
REPEAT = """
import itertools
from raresift.cli import main
for n in itertools.count(first):
    try:
        main([argument.format(n=n) for argument in command])
    except SystemExit as ending:
        assert not ending.code
    pipe.send(n)
"""


def killed(seed, first, *command):
    """The numbers that were acknowledged before the process was killed at a random moment."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    with theirs:
        process = started(REPEAT, first=first, command=command, pipe=theirs)
    with ours, suppress(EOFError):
        numbers = [ours.recv()]
        time.sleep(random.Random(seed).uniform(0, 0.25))
        process.kill()
        while True:
            numbers.append(ours.recv())
    assert exit_code(process) == -signal.SIGKILL
    return numbers


def write_batches(numbers):
    rows = samples.alerts().head(50)
    for n in numbers:
        rows.with_columns(row=f"batch{n}" + pl.col("row")).write_csv(f"rows{n}.csv")
        pl.DataFrame({"id": [f"r{5 * n + i}" for i in range(5)], "tag": "interesting"}).write_csv(
            f"tags{n}.csv"
        )


@pytest.fixture
def project(cli, alerts):
    alerts.write_csv("alerts.csv")
    cli("init", "p", "alerts.csv", "--id", "row", "--ignore", "truth")
    write_batches([1])
    with Project.open("p") as opened:
        opened.tag("r599", "interesting")
        yield opened


def test_a_killed_init_leaves_a_whole_project_or_none(project):
    for seed in range(3):
        acknowledged = killed(seed, 100 * seed, "init", "new{n}", "alerts.csv")
        assert all(Path(f"new{n}").exists() for n in acknowledged)
    for folder in Path().glob("new*"):
        with Project.open(folder) as opened:
            assert opened.score().height == 600


@pytest.mark.parametrize(
    ("command", "file", "count", "each"), [("add", "rows", "rows", 50), ("tag", "tags", "tags", 5)]
)
def test_a_killed_write_keeps_all_that_was_acknowledged_and_no_part_of_the_rest(
    project, command, file, count, each
):
    write_batches(range(100))
    for seed in range(3):
        before = project.status()[count]
        acknowledged = killed(seed, 30 * seed, command, "p", file + "{n}.csv")
        assert (project.status()[count] - before) / each in (len(acknowledged), len(acknowledged) + 1)


def test_a_killed_tune_keeps_tags_and_classes_in_step(project):
    for seed in range(3):
        last = killed(
            seed, 100 * seed, "tune", "p", "--classes", "calm,alarm{n}", "--weight", "port_scan={n}"
        )[-1]
        number = int(project.settings.weights.get("port_scan", 1))
        assert number in (last, last + 1) and project.tags()["tag"].to_list() == [f"alarm{number}"]


@contextmanager
def full_disk():
    """No file may grow past a few bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    "command",
    [
        "init q alerts.csv",
        "add p rows1.csv",
        "tag p tags1.csv",
        "tune p --level 0.2",
        "audit p --out audit.csv",
        "score p --out scores.parquet",
        "queue p --out cards.xlsx",
        "export p model.json",
    ],
)
def test_a_full_disk_gets_a_message_and_changes_nothing(cli, project, command):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    project.score()
    before = files()
    with full_disk():
        outcome = cli(*command.split(), code=2)
    assert "Error: Cannot" in outcome.err and files() == before


def damage(path, how):
    content = path.read_bytes()
    middle = len(content) // 2
    spoiled = {
        "emptied": b"",
        "cut short": content[:middle],
        "overwritten": content[:100] + random.Random(0).randbytes(len(content) - 100),
        "one bit": content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :],
    }
    path.unlink() if how == "deleted" else path.write_bytes(spoiled[how])


@pytest.mark.parametrize("how", ["emptied", "cut short", "overwritten"])
def test_a_damaged_database_is_named(cli, project, how):
    damage(Path("p/project.sqlite"), how)
    for command in ("status p", "score p", "tag p tags1.csv"):
        assert "project.sqlite is damaged" in cli(*command.split(), code=2).err


@pytest.mark.parametrize("how", ["deleted", "cut short", "overwritten", "one bit"])
def test_a_damaged_rows_file_is_named_and_the_tags_can_be_saved(cli, project, how):
    cli("status", "p")
    damage(path := next(Path("p/rows").iterdir()), how)
    for command in ("status p", "score p", "queue p"):
        assert f"{path.name} is missing or damaged" in cli(*command.split(), code=2).err
    cli("export", "p", "saved.csv")
    assert pl.read_csv("saved.csv")["id"].to_list() == ["r599"]


@pytest.mark.parametrize("how", ["emptied", "cut short", "overwritten", "one bit"])
def test_a_damaged_model_is_named(cli, project, how):
    cli("export", "p", "model.json")
    damage(Path("model.json"), how)
    assert "damaged" in cli("score", "model.json", "alerts.csv", code=2).err


WRITER = """
import raresift
with raresift.Project.open("p") as project:
    for n in range(25):
        project.tag(f"r{n}", "interesting", reviewer=name)
        if n % 8 == 0:
            project.add(f"rows{10 * int(name) + n // 8}.csv")
            project.tune(weights={list(project.schema.detectors)[int(name)].name: n + 2})
            project.queue(1)
"""


def test_four_writers_at_once_lose_nothing(project):
    write_batches(range(34))
    writers = [started(WRITER, name=str(number)) for number in range(4)]
    assert [exit_code(writer) for writer in writers] == [0] * 4
    assert project.tags().height == 1 + 4 * 25 and project.score().height == 600 + 16 * 50
    assert list(project.settings.weights.values()) == [26] * 4


def test_the_saved_status_is_never_stale_and_needs_no_heavy_import(cli, project):
    samples.answer(project, samples.alerts(), 10)
    assert "tags    11" in cli("status", "p").out
    project.undo()
    assert "tags    10" in cli("status", "p").out
    check = (
        "import sys, raresift.cli as c\ntry: c.main(['status', 'p'])\nfinally: print('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True).stdout.endswith(
        "False\n"
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("command", ["init q alerts.csv", "add p rows1.csv", "score p --out scores.csv"])
def test_an_interrupted_command_leaves_no_trace(cli, project, monkeypatch, command, number):
    before = sorted(Path().rglob("*"))
    monkeypatch.setattr(disk, "_flush", lambda path: signal.raise_signal(number))
    cli(*command.split(), code=128 + number)
    assert sorted(Path().rglob("*")) == before and len(project.rows) == 600
