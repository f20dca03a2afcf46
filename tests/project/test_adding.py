"""What `add` reads, whom it holds up, and which limits it keeps. All data is made up."""

import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import numpy as np
import polars as pl
import pytest

from raresift import Project, RaresiftError
from raresift.io import limits
from raresift.store import parts, waiting
from raresift.store.parts import Part, PartWriter, sole_writer

START = 1_770_000_000
TIMED = {"time": "time", "entity": "host"}


def day(number, **more):
    seconds = START + 86_400 * number + 3_600 * np.arange(24)
    return pl.DataFrame({"time": seconds, "host": "a", "state": ["up", "down"] * 12}).with_columns(**more)


def spans(rows):
    return [(part.first // 10**6 - START, part.last // 10**6 - START) for part in rows.parts]


@pytest.mark.parametrize("said", [TIMED, {}, {"detector": "state"}])
def test_parts_know_their_first_and_last_time(create, said, monkeypatch):
    monkeypatch.setattr(parts, "CELLS_PER_PART", 36)
    project = create(day(0), **said)
    project.add(day(1).head(2))
    assert spans(project.line_rows or project.rows) == [(0, 39_600), (43_200, 82_800), (86_400, 90_000)]


def test_the_times_of_parts_follow_the_time_column(create):
    project = create(day(0, closed=pl.col("time") + 60), **TIMED, context="closed")
    project.tune(roles={"closed": "time"})
    assert spans(project.rows) == [(60, 82_860)]


@pytest.mark.parametrize("said", [TIMED, {**TIMED, "detector": "state"}])
def test_add_reads_only_the_parts_of_its_own_period(create, said, monkeypatch):
    project = create(day(0), **said)
    for number in (1, 2):
        project.add(day(number))
    stored, opened, open_part = (project.line_rows or project.rows).parts, set(), Part._opened
    monkeypatch.setattr(Part, "_opened", lambda part, folder: opened.add(part) or open_part(part, folder))
    project.add(pl.concat([day(2).tail(5), day(3)]))
    assert opened & set(stored) == {stored[2]}
    assert len(project.line_rows or project.rows) == 4 * 24


@pytest.mark.parametrize("said", [TIMED, {}])
def test_the_limit_on_categories_holds_over_all_adds(create, said, monkeypatch):
    monkeypatch.setattr(limits, "CATEGORIES", 3)
    project = create(day(0), **said)
    assert project.add(day(1, state=pl.lit("slow"))) == project.add(day(2)) == 24
    with pytest.raises(RaresiftError, match="4 categories in 'state'"):
        project.add(day(3, state=pl.lit("hot")))
    assert len(project.rows) == 72 and len(list((project.folder / "rows").iterdir())) == 3


def test_the_limit_on_timed_rows_holds_for_add(create, monkeypatch):
    monkeypatch.setattr(limits, "TIMED_ROWS", 30)
    with pytest.raises(RaresiftError, match="would have 48"):
        create(day(0), **TIMED).add(day(1))


def test_a_slow_add_holds_up_another_add_and_no_tag(create, monkeypatch):
    project, written, go_on, write = create(day(0), **TIMED), Event(), Event(), PartWriter.write

    def slowly(*arguments):
        done = write(*arguments)
        written.set()
        assert go_on.wait(60)
        return done

    def waits(text):
        told.append(text)
        go_on.set()

    told = []
    monkeypatch.setattr(PartWriter, "write", slowly)
    monkeypatch.setattr(waiting, "QUIET_SECONDS", 0)
    monkeypatch.setattr(waiting, "notice", waits)
    with ThreadPoolExecutor(1) as pool, Project.open(project.folder) as other:
        slow = pool.submit(project.add, day(1))
        assert written.wait(60)
        project.tag("1", "interesting")
        other.tag("2", "uninteresting")
        assert not told and not slow.done()
        assert (other.add(pl.concat([day(1), day(2)])), slow.result()) == (24, 24)
    assert "Waiting for another command that is adding" in told[0]
    assert project.score().height == 72 and project.tags().height == 2


@pytest.mark.parametrize("command", ["add p day.csv", "tag p tags.csv"])
def test_a_waiting_command_obeys_ctrl_c(cli, monkeypatch, tmp_path, command):
    day(0).write_csv("day.csv")
    pl.DataFrame({"id": [1], "tag": "interesting"}).write_csv("tags.csv")
    cli("init", "p", "day.csv")
    monkeypatch.setattr(waiting, "QUIET_SECONDS", 0)
    monkeypatch.setattr(waiting, "notice", lambda text: signal.raise_signal(signal.SIGINT))
    with sole_writer(tmp_path / "p"), closing(sqlite3.connect("p/project.sqlite")) as database:
        database.execute("BEGIN IMMEDIATE")
        cli(*command.split(), code=128 + signal.SIGINT)
    cli(*command.split())
