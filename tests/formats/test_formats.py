"""What was stored in any released format opens whole, and scores as it did. All fixtures are made up."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from processes import exit_code, started

from raresift import Model, Project
from raresift.model import model_file
from raresift.store import database

HERE = Path(__file__).parent
# Format 1 took changes across gaps for real ones.
WRONG_FEATURES = ("version1-log", "version1-series")
# Nor are a log's change features still computed. A saved model takes them for missing.
# Those of a series now start from an expected value, where format 2 took the mean.
OTHER_FEATURES = (*WRONG_FEATURES, "version2-log", "version2-guessed_log", "version2-series")
# A project stores tags and no model, so under the default method it learns as this release does.
LEARN_ANEW = (*OTHER_FEATURES, "version1-adaptive", "version1-guessed_log")


@pytest.fixture(params=sorted(HERE.glob("version*/*")), ids=lambda path: f"{path.parent.name}-{path.name}")
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / f"{request.param.parent.name}-{request.param.name}")


def assert_as_stored(frame, path):
    assert_frame_equal(frame, pl.read_parquet(path), rel_tol=1e-3, abs_tol=1e-6)


def assert_same_events(frame, stored, is_log, learns_anew):
    """Events are rare, so a share of all labels would say nothing of them."""
    normal = stored["label"].drop_nulls().mode()[0]
    was, now = ((each["label"] != normal).fill_null(False) for each in (stored, frame))
    likely = was & (stored["probability"] > 0.5)
    if learns_anew:  # from tags on cards that another model chose, so an event may now be in doubt
        assert (likely & ~now).sum() <= 1
        likely &= now | ~frame["ambiguous"]
    assert was.any() and frame["label"].filter(likely).equals(stored["label"].filter(likely))
    # Nor does it get there by flagging all. In a log it may only add what the tags call events.
    added = frame.filter(now & ~was)
    if is_log:
        assert added["reason"].str.contains("new admin: ").all()
    else:
        assert added.height < 0.1 * (~was).sum()


def assert_scores_as_stored(frame, path, may_differ):
    """Wording may improve, and results may gain columns at the end."""
    stored = pl.read_parquet(path)
    assert frame.columns[: stored.width] == stored.columns
    stored = stored.drop("reason")
    if path.parent.name in may_differ:
        tagged = stored["decided_by"] == "tag"
        assert frame["label"].filter(tagged).equals(stored["label"].filter(tagged))
        is_relearned = (path.parent.name, path.stem) == ("version1-series", "scores")
        assert_same_events(frame, stored, path.parent.name.endswith("log"), is_relearned)
        stored = stored.select(pl.first(), pl.selectors.by_name("time", "host", "remark", require_all=False))
    assert_frame_equal(frame.select(stored.columns), stored, rel_tol=1e-3, abs_tol=1e-6)


def test_todays_formats_have_fixtures():
    assert database.FORMAT_VERSION == model_file.FORMAT_VERSION == len(list(HERE.glob("version*")))


def test_a_project_opens_whole_and_can_be_worked_on(stored):
    with Project.open(stored / "project") as project:
        assert_as_stored(project.tags(), stored / "tags.parquet")
        assert_scores_as_stored(project.score(), stored / "scores.parquet", LEARN_ANEW)
        bound = project.bound()
        dismissed, answered, at_most = map(int, (stored / "audit.txt").read_text().split())
        assert bound.answered == answered
        if answered:  # the rows of an audit under way stay frozen
            assert (bound.dismissed, bound.missed_at_most) == (dismissed, at_most)
        assert project.add(stored / "new.csv") > 0
        project.tag(id := project.queue(1)[0].id, "unsure")
        assert project.undo() == id


def test_a_migration_that_is_killed_loses_nothing(tmp_path):
    stored = shutil.copytree(HERE / "version1/paper_log", tmp_path / "stored")
    killed_before_the_commit = (
        "import os, raresift.store.database as d; from raresift import Project; "
        "put = d.Database.put_all; d.Database.put_all = lambda *given: (put(*given), os._exit(9)); "
        "Project.open(folder)"
    )
    assert exit_code(started(killed_before_the_commit, folder=stored / "project")) == 9
    with closing(database.Database(stored / "project")) as left:
        assert left.version == 1
    test_a_project_opens_whole_and_can_be_worked_on(stored)


def test_a_model_scores_as_it_did(stored):
    assert_scores_as_stored(
        Model.load(stored / "model.json").score(stored / "new.csv"),
        stored / "new_scores.parquet",
        OTHER_FEATURES,
    )


def test_a_newer_format_is_refused_untouched(cli, stored):
    with closing(sqlite3.connect(stored / "project/project.sqlite")) as connection:
        connection.execute(f"PRAGMA user_version = {database.FORMAT_VERSION + 1}")
    model = json.loads((stored / "model.json").read_text())
    (stored / "model.json").write_text(json.dumps(model | {"format_version": model_file.FORMAT_VERSION + 1}))

    def files():
        return {path: path.is_file() and path.read_bytes() for path in stored.rglob("*")}

    before = files()
    for command, source in (("add", "project"), ("score", "project"), ("score", "model.json")):
        assert "newer raresift" in cli(command, stored / source, stored / "new.csv", code=2).err
    assert files() == before
