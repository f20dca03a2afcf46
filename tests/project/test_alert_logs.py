import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from samples import result

from raresift import Model, RaresiftError
from raresift.simulation.replay import known_classes

START = 1_770_000_000 // 300 * 300
LOG = {"detector": "alert", "time": "time", "entity": "host", "window": "5m"}
FIRST = "a@2026-02-02T02:40:00Z"


def lines(*listed):
    rows = [
        (START + second, host, alert, f"line at {second}", int(alert == "exploit"))
        for second, host, alert in listed
    ]
    return pl.DataFrame(rows, schema=["time", "host", "alert", "message", "truth"], orient="row")


@pytest.fixture
def log():
    rng = np.random.default_rng(0)
    noise = zip(
        rng.integers(300, 60_000, 900),
        rng.choice(list("abc"), 900),
        rng.choice(["ping", "dns"], 900),
        strict=True,
    )
    return lines((10, "a", "ping"), (10, "a", "ping"), (20, "a", "exploit"), *sorted(noise))


def test_a_window_shows_its_lines_and_is_an_event_if_one_of_them_is(create, log):
    project = create(log, **LOG)
    behind = project.lines(FIRST)
    assert behind.columns == ["time", "alert", "message", "kind", "source"]
    assert behind["alert"].to_list() == ["ping", "ping", "exploit"]
    assert project.rows.ids(np.flatnonzero(known_classes(project, "truth"))) == [FIRST]


def test_overlapping_exports_give_the_project_of_the_whole_log(create, log):
    whole, pieces = create(log, **LOG), create(log.slice(3, 500), **LOG)
    for piece in (log.head(300), log.slice(400), log):
        pieces.add(piece)
    assert len(pieces.line_rows) == log.height
    for project in (whole, pieces):
        project.tag(FIRST, "interesting")
    assert_frame_equal(pieces.score(), whole.score())


def test_a_tagged_window_that_gains_alerts_is_offered_again(create, log):
    project = create(log.filter(pl.col("alert") != "exploit"), **LOG)
    project.tag(FIRST, "uninteresting")
    assert project.add(log) == 0
    assert (project.queue(1)[0].id, project.queue(1)[0].why) == (FIRST, "changed since it was tagged")
    assert project.tags().height == 1 and result(project, FIRST)["ambiguous"]
    project.tag(FIRST, "uninteresting")
    assert project.queue(1)[0].id != FIRST and result(project, FIRST)["decided_by"] == "tag"


def test_a_model_scores_tomorrows_log_with_no_options(create, log, tmp_path, method, caplog):
    project = create(log, **LOG, method=method)
    project.tag(FIRST, "interesting")
    project.export(tmp_path / "model.json")
    tomorrow = lines((90_000, "a", "dns"), (90_000, "b", "dns"), (90_001, "b", "worm"))
    tomorrow.select(ALERT="alert", Host="host", time="time").write_csv(tmp_path / "tomorrow.log")
    plain, novel = Model.load(tmp_path / "model.json").score(tmp_path / "tomorrow.log").iter_rows(named=True)
    assert plain["label"] == "uninteresting" and not plain["ambiguous"]
    said = (
        "first time on this host (a new kind of alert)"
        if method == "paper"
        else "never seen in an earlier hour"
    )
    assert novel["ambiguous"] and novel["reason"].endswith(f"worm: 1 alert, {said}")
    assert novel["novelty"] > plain["novelty"] and "'worm'" in caplog.text


def test_roles_of_kinds_and_of_line_columns_can_change(create, log):
    project = create(log.head(500), **LOG)
    project.tune(roles={"dns": "ignore", "message": "ignore"})
    project.add(log)
    assert [column.name for column in project.schema.detectors] == ["exploit", "ping"]
    assert project.lines(FIRST).columns == ["time", "alert", "kind", "source"]
    with pytest.raises(RaresiftError, match="new project"):
        project.tune(roles={"host": "context"})


def test_the_real_log_gives_the_published_counts(cli, create, real_data):
    options = [
        "--detector",
        "alert",
        "--time",
        "time",
        "--entity",
        "entity",
        "--window",
        "5m",
        "--ignore",
        "truth_kind",
    ]
    figures = json.loads(
        cli(
            "simulate",
            real_data / "ait_alert_log.csv.gz",
            *options,
            "--truth",
            "truth",
            "--tags",
            5,
            "--json",
        ).out
    )
    assert (figures["rows"], figures["events"]) == (11_006, 45)
