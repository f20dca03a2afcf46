"""What tags teach of a log, against plain NumPy. All logs here are made up."""

import numpy as np
import polars as pl
import pytest
from quiet_site import LOG, quiet_days

from raresift import Project
from raresift.core.adaptive.constants import PRIOR_BIAS
from raresift.logs import constants
from raresift.logs.learning import FIXED_BIAS, LogOdds


def with_programs(log):
    """Events differ from the rest by one value alone."""
    rng = np.random.default_rng(log.height)
    program = rng.choice(["run mail sync", "run backup", "run tunnel"], log.height, p=[0.6, 0.37, 0.03])
    return log.with_columns(program=program, user=rng.choice(["ann", "bob", "cy"], log.height))


def events_in(log):
    start = pl.from_epoch(pl.col("time") // 300 * 300).dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    return set(log.filter(program="run tunnel").select(pl.format("{}@{}", "host", start)).to_series())


@pytest.fixture(scope="module", params=["no,yes", "no,yes,grave"])
def taught(request, tmp_path_factory):
    log, classes = with_programs(quiet_days(0, 3)), request.param.split(",")
    with Project.create(tmp_path_factory.mktemp("log") / "project", log, **LOG, classes=classes) as project:
        events = sorted(events_in(log))
        others = [id for id in project.score()["id"][::40] if id not in events]
        for number, id in enumerate(events[::4]):
            project.tag(id, classes[1 + number % (len(classes) - 1)])
        for id in others:
            project.tag(id, "no")
        yield project, events


def test_tags_teach_a_value(taught):
    project, events = taught
    later = with_programs(quiet_days(3, 4))
    for scored, truth in ((project.score(), events), (project.score(later), events_in(later))):
        likeliest = scored.top_k(len(truth), by="probability")
        assert likeliest[:, 0].is_in(list(truth)).mean() >= 0.9
    reason = project.explain(events[1]).reason
    assert f"program is “run tunnel”, as in {len(events[::4])} confirmed events" in reason


def test_an_explanation_adds_up_to_the_probability_in_the_results(taught):
    project, events = taught
    scored = project.score()
    chances = dict(scored.select("id", "probability").iter_rows())
    for id in (*events[:3], *scored["id"][1:200:50]):
        found = project.explain(id)
        assert sum(term.log_odds for term in found.terms) == pytest.approx(found.log_odds, abs=1e-6)
        assert 1 / (1 + np.exp(-found.log_odds)) == pytest.approx(chances[id])
        assert sum(finding.novelty for finding in found.findings) == pytest.approx(found.novelty)


def test_cards_are_ranked_by_the_odds_that_the_model_gives(taught):
    project, _ = taught
    fit = project.fit()
    odds = np.concatenate([fit.log_odds.on(part) for part in fit.prepared.log.parts])
    np.testing.assert_allclose(1 / (1 + np.exp(-odds)), project.score()["probability"], atol=1e-4)


def test_a_term_weighs_by_how_seldom_it_occurs_in_a_row_of_unit_length(taught):
    log = taught[0].fit().prepared.log
    batch, keys = log.rows.batch(0), log.design.vocabulary.keys
    held = np.array([np.isin(keys, batch.log.terms[[row]].cells["key"]) for row in range(len(batch))])
    hour = log.rows.series.time // 3_600_000_000
    of_hours = np.array([len(set(hour[own])) for own in held.T]) / len(set(hour))
    echoes = np.array([(own == held.T).all(axis=1).sum() for own in held.T])
    expected = held * -np.log(held.mean(axis=0) * of_hours) / np.sqrt(echoes)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    assert echoes.max() > 1
    found = log.design.rows(batch).x[:, len(log.design.conditions) :]
    np.testing.assert_allclose(found.toarray(), expected, atol=1e-5)


def test_the_regression_finds_what_newtons_method_does(taught):
    log, rng = taught[0].fit().prepared.log, np.random.default_rng(0)
    rows, conditions = log.design.rows(log.rows.batch_at(np.arange(80))), log.design.conditions
    is_event, worth = rng.random(80) < 0.2, rng.uniform(0.2, 1, 80)
    found = LogOdds.fit(log.design, rows, np.eye(2)[is_event * 1] * worth[:, None], -3.0)

    spread = np.where(conditions.first == 1, np.minimum(conditions.gain, 1), constants.COUNT_SHARE)
    of_terms = [constants.TERM_VARIANCE] * len(log.design.vocabulary)
    variance = np.r_[1 / FIXED_BIAS, constants.KIND_VARIANCE * spread**2, of_terms]
    x, w = np.c_[np.ones(80), rows.x.toarray()], np.zeros(len(variance))
    offset = PRIOR_BIAS + constants.RARITY_SLOPE * (rows.rarity + 3.0)
    for _ in range(200):
        chance = 1 / (1 + np.exp(-x @ w - offset))
        slope = x.T @ (worth * (chance - is_event)) + w / variance
        w -= 0.2 * np.linalg.solve(x.T * (worth * chance * (1 - chance)) @ x + np.diag(1 / variance), slope)
    np.testing.assert_allclose(found.on(rows), x @ w + offset, atol=0.01)
    np.testing.assert_array_equal(found.events, (x[is_event, 1:] > 0).sum(axis=0))
