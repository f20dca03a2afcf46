"""A watch that was begun in format 2 goes on, and reads and sends nothing twice. The fixtures are made up."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from processes import exit_code, started
from quiet_site import DAY, alerts_at
from watching import append, of_type, pumps

from raresift import Project
from raresift.store.database import Database

KILLED_BEFORE_THE_COMMIT = (
    "import os; from raresift import Project; from raresift.project import migration; "
    "migration.STEPS_TO_FORMAT_3.append(lambda database: os._exit(9)); Project.open(folder)"
)
# The incident whose record waited, the rows that go on with it, and why it is then sent again.
# Format 2 did not note which sensors were off, so they count as further kinds once.
GOING_ON = {
    "log": ("incident:mail@2026-03-08T00:00:00Z", alerts_at(6 * DAY + 600, "db", "dump"), ["entities"]),
    "series": ("incident:c@2026-03-10T10:00:00Z", pumps()[615:670], ["kinds", "ended"]),
}


@pytest.mark.parametrize("kind", GOING_ON)
def test_a_watch_goes_on_after_a_migration_that_was_killed_once(tmp_path, kind):
    stored = shutil.copytree(Path(__file__).parent / "watched2" / kind, tmp_path / "stored")
    sent, logs = json.loads((stored / "sent.json").read_text()), stored / "logs"
    killed = exit_code(started(KILLED_BEFORE_THE_COMMIT, folder=stored / "project"))
    with closing(Database(stored / "project")) as left:
        assert (killed, left.version) == (9, 2)
    with Project.open(stored / "project") as project:
        total, (id, more, changes) = project.contents().total, GOING_ON[kind]
        (waiting,) = project.watch(logs, once=True, out=tmp_path / "out.jsonl", keep="3d")
        assert (waiting["id"], waiting["revision"], project.contents().total) == (id, 1, total)
        assert {record["id"] for record in sent} < set(project.incidents(all=True)["incident"])
        assert all(project.explain(record["id"]).revisions for record in sent)
        assert [statement.note for statement in project.explain(sent[-1]["id"]).statements] == ["a drill"]
        append(logs / "a.csv", more)
        (again,) = of_type(project.watch(logs, once=True, keep="3d"), "incident")
        assert (again["id"], again["revision"], again["changes"]) == (id, 2, changes)
        assert project.contents().total == total + more.height
