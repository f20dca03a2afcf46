"""The page's data on a table too large to be the pool, at a size that tests can afford."""

from contextlib import closing

import numpy as np
import polars as pl
import pytest

from raresift.core import constants
from raresift.project.tuning.setting_changes import SettingChanges
from raresift.review import records, setting_previews
from raresift.review.session import ReviewSession


@pytest.fixture
def project(create, monkeypatch):
    """Rows r0 and r1 are twins, as are r2 and r3, and so on."""
    limits = {"WHOLE_UP_TO": 2000, "SAMPLED_ROWS": 500, "MOST_NOVEL": 20, "ROWS_PER_STATE": 2}
    for name, value in limits.items():
        monkeypatch.setattr(constants, name, value)
    values = np.random.default_rng(0).normal(size=(4000, 4)).repeat(2, axis=0)
    table = pl.DataFrame(values, schema=list("abcd"), orient="row")
    return create(table.with_columns(row="r" + pl.int_range(pl.len()).cast(pl.String)))


@pytest.fixture
def unsampled(project):
    """Pairs of twins that the pool lacks, the most novel first."""
    rows = np.flatnonzero(project.fit().active_learner.patterns_of(np.arange(8000)) < 0)[::2]
    novelty = project.score()["novelty"].to_numpy()
    return [(f"r{row}", f"r{row + 1}") for row in rows[np.argsort(-novelty[rows])]]


def test_rows_outside_the_sample_have_their_own_twins_and_likes(project, unsampled):
    (first, twin), (other, _) = unsampled[:2]
    for id in (first, other):
        project.tag(id, "interesting", reviewer="kim")
    assert [row["id"] for row in records.twins(project.fit(), first, 0)["rows"]] == [twin]
    with closing(ReviewSession(project)) as session:
        assert [near["id"] for near in session.row(twin)["similar"] if near["twin"]] == [first]
        assert all(verdict["headline"] for verdict in session.state("kim")["recent"])
        dealt = {session.state(name)["card"]["id"] for name in "abcdefgh"}
    assert len(dealt) == 8


def test_thresholds_and_previews_speak_of_the_whole_table(project, unsampled):
    event = unsampled[0][0]
    project.tag(event, "interesting")
    with closing(ReviewSession(project)) as session:
        choices = session.thresholds("", least_firing=2)
    assert choices["events"] == [{"id": event, "novelty": pytest.approx(project.explain(event).novelty)}]
    novelty = project.score()["novelty"]
    for stop in choices["stops"]:
        assert stop["share"] == pytest.approx((novelty <= stop["novelty"]).mean(), abs=0.06)

    stop = choices["stops"][len(choices["stops"]) // 3]
    after = setting_previews.preview(project, SettingChanges(threshold=stop["novelty"]))["after"]
    project.tune(threshold=stop["novelty"])
    status = project.status()
    assert stop["set_aside"] == after["set_aside"] == status["set_aside"]
    assert stop["cards"] == after["cards"] == status["cards_waiting"]
