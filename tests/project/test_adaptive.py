import numpy as np
import polars as pl
import pytest
import samples
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from raresift.core.adaptive import constants
from raresift.core.adaptive.regression import regress
from raresift.core.inference import log_joint
from raresift.simulation.replay import simulate


@pytest.mark.parametrize("kinds", [1, 2])
def test_the_networks_log_odds_equal_the_regressions(create, alerts, kinds):
    project = create(alerts, classes="green,yellow,red")
    samples.answer(project, alerts.with_columns(truth=pl.col("truth") * (kinds ** pl.col("port_scan"))), 80)
    fit = project.fit()
    learner, network = fit.prepared.active_learner.learner, fit.model().scorer.network
    odds, states = learner.odds(fit.votes), fit.prepared.active_learner.pool.states
    assert len(odds.pairs)
    fired = learner.design.conditions.fires(states)
    expected = odds.bias + fired @ odds.of_conditions + fired[:, odds.pairs].all(axis=2) @ odds.of_pairs
    joint = log_joint(network, states)
    np.testing.assert_allclose(joint[:, 1:] - joint[:, :1], expected, atol=1e-9)
    for table in network.log_tables:
        np.testing.assert_allclose(np.exp(table).sum(axis=2), 1, atol=1e-12)


def test_the_regression_equals_scikit_learns():
    rng = np.random.default_rng(0)
    x, y, weights = rng.random((300, 6)) < 0.3, rng.random(300) < 0.1, rng.random(300)
    scale = rng.uniform(0.5, 2, 6)
    bias, coefficients = regress(sparse.csr_array(x), 0 * scale, scale, np.c_[~y, y] * weights[:, None])
    peer = LogisticRegression(C=1 / constants.PENALTY, tol=1e-10).fit(x * scale, y, weights)
    # Ours also pulls the bias a little.
    np.testing.assert_allclose(
        np.r_[bias, coefficients[:, 0]], np.r_[peer.intercept_, peer.coef_[0] * scale], atol=0.02
    )


def test_splitting_events_into_like_classes_keeps_the_odds_of_an_event():
    rng = np.random.default_rng(0)
    x = sparse.csr_array(rng.random((80, 30)) < 0.3)
    y, scale = x[:, :3].sum(axis=1) > 1, rng.uniform(0.5, 2, 30)

    def event_odds(rows):
        bias, coefficients = regress(x, 0 * scale, scale, rows)
        return np.log(np.exp(bias + x @ coefficients).sum(axis=1))

    np.testing.assert_allclose(event_odds(np.c_[~y, y / 2, y / 2]), event_odds(np.c_[~y, y / 1]), atol=0.05)


def test_novelty_is_surprise_on_either_tail_and_a_direction_mutes_one(create):
    project = create(
        pl.DataFrame({"level": np.random.default_rng(0).permutation(2000) + 0.5}), roles={"level": "measure"}
    )
    extremes = pl.DataFrame({"level": [0.5, 1999.5]})
    surprise = -np.log(0.001) - constants.INNERMOST_DISCOUNT
    assert project.score(extremes)["novelty"].to_list() == pytest.approx([surprise, surprise])
    project.tune(directions={"level": "low"}, weights={"level": 2})
    assert project.score(extremes)["novelty"].to_list() == pytest.approx([2 * surprise, 0])


def test_a_muted_detector_moves_no_probability(create, alerts):
    project = create(alerts)
    samples.answer(project, alerts, 40)
    project.tune(weights={"upload_mb": 0})
    small, large = (project.score(alerts.with_columns(upload_mb=mb))["probability"] for mb in (1.11, 999.0))
    np.testing.assert_allclose(small, large, atol=1e-9)


def test_the_first_cards_cover_each_kind_of_oddness(create):
    loud = np.zeros((1000, 8), int)
    loud[:20, :6] = np.random.default_rng(0).integers(1, 3, (20, 6))
    loud[20:50, 6] = loud[50:80, 7] = 1
    reasons = " ".join(
        card.reason for card in create(pl.DataFrame(loud, schema=list("abcdefgh"), orient="row")).queue(5)
    )
    assert "g is on" in reasons and "h is on" in reasons


def test_cards_say_why_and_name_pairs(create, alerts):
    project = create(alerts)
    assert {card.why for card in project.queue(15)} == {"unusual", "exploring"}
    samples.answer(project, alerts, 20)
    assert [card.why for card in project.queue(10)].count("likely event") == 8
    samples.answer(project, alerts, 60)
    assert [card.why for card in project.queue(10)].count("likely event") == 4  # none is likely any more
    both = alerts.head(1).with_columns(port_scan=1, new_admin=1, upload_mb=20.01, failed_logins=0)
    assert " together with " in project.score(both)["reason"][0]


def test_the_order_of_rows_and_of_tags_does_not_matter(create, alerts):
    alerts = alerts.unique(alerts.columns[1:], keep="none", maintain_order=True)
    first, second = create(alerts), create(alerts.reverse())
    samples.answer(first, alerts, 40)
    second.import_tags(first.tags().reverse())
    assert first.queue(10) == second.queue(10)
    assert first.score().equals(second.score().reverse())


@pytest.mark.parametrize(
    "table",
    [
        pl.DataFrame({"only": [0] * 50 + [3, 9]}),
        samples.alerts(10).drop("row", "truth"),
        pl.DataFrame({"a": [0] * 30, "b": [2.5] * 30}),
        pl.DataFrame({"a": [1]}),
    ],
    ids=["one detector", "ten rows", "all alike", "one row"],
)
def test_odd_tables_with_only_events_tagged(create, table, method):
    project = create(table, method=method)
    assert project.score().height == table.height and project.status()["next"]
    project.tag("1", "interesting")
    for card in project.queue(100):
        project.tag(card.id, "interesting")
    scored = project.score()
    assert scored["label"].null_count() == 0 and scored["log_likelihood"].is_finite().all()
    assert project.explain("1").terms and project.status()["events"]


def test_a_slip_is_among_the_few_doubted_tags(create):
    alerts = samples.alerts(2000)
    project = create(alerts)
    read = samples.answer(project, alerts, 80)
    slip = alerts.filter(pl.col("row").is_in(read), port_scan=1, new_admin=1)["row"][-1]
    assert slip not in [doubt["id"] for doubt in project.status()["doubted"]]
    project.tag(slip, "uninteresting")
    doubted = [doubt["id"] for doubt in project.status()["doubted"]]
    assert slip in doubted and len(doubted) <= 3


def test_status_says_when_finds_have_dried_up(create, alerts):
    project = create(alerts)
    samples.answer(project, alerts, 20)
    assert not project.status()["dried_up"]
    samples.answer(project, alerts, 100, batch=10)
    status = project.status()
    assert status["events"] == alerts["truth"].sum() == status["found"][-1]
    assert status["dried_up"] and "unlikely to pay" in status["next"]
    assert "raresift audit" in status["next"]
    first, second = project.audit(2)
    project.tag(first.id, "uninteresting")
    assert "raresift report" in project.status()["next"]
    project.tag(second.id, "interesting")
    assert "Keep tagging" in project.status()["next"]


def test_simulated_mistakes_flip_that_share_of_answers(create, alerts):
    project = create(alerts)
    outcome = simulate(project, alerts["truth"].to_numpy(), 40, mistakes=0.1)
    tags = project.tags().join(alerts, left_on="id", right_on="row")
    assert outcome.mistakes == ((tags["tag"] == "interesting") != tags["truth"]).sum() == 4
    assert outcome.found[-1] == tags["truth"].sum() > outcome.found_at_random[-1]
