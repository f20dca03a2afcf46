"""The path for tables too large to be the pool, at a size that tests can afford."""

import shutil

import numpy as np
import polars as pl
import pytest
import samples
from polars.testing import assert_frame_equal
from scipy.special import logit

from raresift import Project
from raresift.core import constants, sketch
from raresift.core.adaptive.constants import SPREAD
from raresift.core.states import Tally
from raresift.project.fitting import passes
from raresift.rows import stored
from raresift.store import parts


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    for module, limits in {
        constants: {
            "WHOLE_UP_TO": 5000,
            "SAMPLED_ROWS": 1500,
            "MOST_NOVEL": 100,
            "ROWS_PER_STATE": 4,
            "CANDIDATES": 50,
        },
        sketch: {"MOST_VALUES": 500},
        passes: {"MOST_MAPPED": 2, "LEAST_TASKS": 2},
        stored: {"CELLS_KEPT": 1000},
        parts: {"CELLS_PER_PART": 40_000},
    }.items():
        for name, value in limits.items():
            monkeypatch.setattr(module, name, value)


@pytest.fixture
def planted():
    """Forty events that no single value gives away."""
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(30_000, 6)), schema=list("abcdef"), orient="row")
    event = (pl.col("a") > 1.8) & (pl.col("b") < -1.8)
    return table.with_columns(truth=event.cast(int), row="r" + pl.int_range(pl.len()).cast(pl.String))


def test_cards_come_from_the_whole_table_and_not_only_from_the_sample(create, planted):
    project = create(planted)
    events = planted.filter(truth=1)["row"]
    sampled = project.fit().prepared.active_learner.patterns_of(project.rows.positions(events)) >= 0
    assert sampled.mean() < 0.5
    for id in events.head(3):
        project.tag(id, "interesting")
    samples.answer(project, planted, 100)
    assert project.status()["events"] >= 0.8 * len(events)

    # Likely cards are spread over unlike rows, which may cost them so much in log-odds.
    unread = project.score().filter(pl.col("decided_by") != "tag")
    odds = dict(zip(unread["row"], logit(unread["probability"].to_numpy()).clip(max=0), strict=True))
    likely = [odds[card.id] for card in project.queue(10) if card.why == "likely event"]
    assert min(likely) >= sorted(odds.values())[-10] - SPREAD


def test_the_cache_and_the_split_into_parts_change_nothing(create, planted, method, monkeypatch):
    project = create(planted, method=method)
    project.tag(planted.filter(truth=1)["row"][0], "interesting")
    samples.answer(project, planted, 20)
    scored, cards = project.score(), project.queue(10)

    def check(folder):
        with Project.open(folder) as again:
            assert again.queue(10) == cards
            assert_frame_equal(again.score(), scored, check_exact=True)

    check(project.folder)
    next(project.folder.glob("cache/index-*/sample.npy")).write_bytes(b"damaged")
    check(project.folder)
    shutil.rmtree(project.folder / "cache")
    check(project.folder)
    monkeypatch.setattr(parts, "CELLS_PER_PART", 110_000)
    other = create(planted, method=method)
    other.import_tags(project.tags())
    check(other.folder)


def test_twins_are_counted_exactly_and_the_share_set_aside_closely(create):
    table = samples.alerts(20_000).with_columns(pl.col("upload_mb").round(0))
    project = create(table, method="paper")
    twins = dict(table.select("row", pl.len().over(table.columns[1:]) - 1).rows())
    assert all(card.twins == twins[card.id] for card in project.queue(300))
    assert (project.score()["decided_by"] == "filter").sum() / 20_000 == pytest.approx(0.75, abs=0.04)


@pytest.mark.parametrize("seed", range(5))
def test_a_bounded_tally_does_not_depend_on_the_split(seed):
    rng = np.random.default_rng(seed)
    values = np.r_[rng.normal(rng.choice([0, 1e9]), 1, 4000), np.zeros(50)]
    whole = sketch.bounded(Tally.of(values))
    pieces = sketch.merged(map(Tally.of, np.split(values, np.sort(rng.integers(0, 4050, 6)))))
    assert 200 < len(whole.values) <= 500 and whole.rows[whole.values == 0] == 50
    assert (pieces.values.tolist(), pieces.rows.tolist()) == (whole.values.tolist(), whole.rows.tolist())
