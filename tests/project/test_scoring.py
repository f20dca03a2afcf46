import json
import math

import numpy as np
import polars as pl
import pytest
import samples
from polars.testing import assert_frame_equal
from samples import result

from raresift import Model, Project, RaresiftError, TANClassifier

COLUMNS = ["novelty", "probability", "label", "decided_by", "ambiguous", "log_likelihood", "reason"]


def test_score_gives_one_line_per_row_in_order(trained, alerts):
    scored = trained.score()
    assert scored.columns == ["row", *COLUMNS, "novel"]
    assert scored["row"].to_list() == alerts["row"].to_list()
    assert (scored["decided_by"] == "tag").sum() == 40
    assert (scored["reason"] != "").all()


def test_the_papers_filter_in_a_mixed_table(create):
    table = pl.DataFrame(
        {
            "flag": [1, 0, 0, 1],
            "count": [0, 6, None, 2],
            "text": ["a", "a", "a", "b"],
            "signed": [-3.0, 0.0, 0.0, 1.0],
            "fuel": [9.5, 9.5, 1.5, 20.5],
        }
    )
    project = create(table, method="paper")
    project.tune(directions={"fuel": "low"}, weights={"flag": 4})
    expected = [2 + 1 / 3 + 3 / 4, 6 / 8 + 1 / 3, 1 / 3 + 1, 2 + 2 / 8 + 1 + 1 / 4]
    assert project.score()["novelty"].to_list() == pytest.approx(expected)


def test_the_papers_network_learns_from_tags_twins_and_rows_set_aside(create):
    X = (np.random.default_rng(0).random((400, 5)) < 0.2).astype(int)
    table = pl.DataFrame(X, schema=list("abcde"), orient="row")
    project = create(table, method="paper")
    y = np.where(project.score()["decided_by"].fill_null("") == "filter", 0, -1)
    for card in project.queue(8):
        row = X[int(card.id) - 1]
        y[(row == X).all(axis=1)] = row[0]
        project.tag(card.id, samples.CLASSES[row[0]])
    assert set(y) == {-1, 0, 1}
    expected = TANClassifier().fit(table.filter(y >= 0), y[y >= 0]).predict_proba(table)[:, 1]
    scored = project.score()
    kept = (scored["decided_by"] != "filter").to_numpy()
    np.testing.assert_allclose(scored["probability"].to_numpy()[kept], expected[kept], atol=1e-12)
    assert scored["probability"].filter(~kept).is_null().all()


def test_before_an_event_is_tagged_kept_rows_are_ambiguous(create, alerts, method, caplog):
    scored = create(alerts, method=method).score()
    assert set(scored.select("label", "decided_by", "ambiguous").iter_rows()) == {
        ("uninteresting", "filter", False),
        (None, None, True),
    }
    if method == "paper":
        assert scored["ambiguous"].mean() == pytest.approx(0.25, abs=0.02)
    else:
        assert 0 < scored["ambiguous"].sum() <= 10
    assert "No event has been tagged" in caplog.text


def test_the_network_never_overrides_a_threshold_but_a_tag_does(trained):
    trained.tune(threshold="99%")
    dismissed = trained.score().filter(decided_by="filter")
    assert dismissed.height > 500 and (dismissed["label"] == "uninteresting").all()
    trained.tag(dismissed["row"][0], "interesting")
    assert result(trained, dismissed["row"][0])["label"] == "interesting"


def test_column_order_and_letter_case_do_not_matter(create, trained, alerts, method):
    other = create(alerts.select(alerts.columns[::-1]).rename({"port_scan": "PORT_SCAN"}), method=method)
    other.import_tags(trained.tags())
    assert_frame_equal(other.score().drop("reason"), trained.score().drop("reason"), check_exact=True)
    assert [card.id for card in other.queue(10)] == [card.id for card in trained.queue(10)]


def test_reopening_changes_nothing(create, alerts, method):
    trained = create(alerts, method=method)
    samples.answer(trained, alerts, 40)
    assert trained.status()["events"] > 1
    with Project.open(trained.folder) as again:
        assert_frame_equal(again.score(), trained.score(), check_exact=True)
        assert again.queue(10) == trained.queue(10)


def test_a_row_scores_the_same_alone_and_in_a_crowd(trained):
    new = samples.alerts(200, seed=1)
    alone = pl.concat(trained.score(new[i : i + 1]) for i in range(0, 200, 20))
    assert_frame_equal(alone, trained.score(new).gather_every(20), check_exact=True)


@pytest.mark.parametrize("change", [{"never": 1}, {"protocol": pl.lit("gre")}])
def test_something_never_seen_is_novel_finite_and_ambiguous(create, alerts, method, change):
    table = alerts.with_columns(never=0)
    project = create(table, method=method)
    samples.answer(project, table, 40)
    usual = table[project.score()["novelty"].arg_min()]
    row = project.score(usual.with_columns(**change)).row(0, named=True)
    assert row["novelty"] > project.score()["novelty"].quantile(0.75)
    assert math.isfinite(row["log_likelihood"]) and 0 < row["probability"] < 1
    news = "never is 1, where it was always 0" if "never" in change else "first time"
    assert row["ambiguous"] and ("never seen before" if method == "paper" else news) in row["reason"]


def test_a_missing_value_is_summed_out_and_not_read_as_zero(trained, alerts):
    row = alerts.filter(port_scan=1).head(1).with_columns(upload_mb=77.7)
    cases = [row.with_columns(new_admin=pl.lit(value, pl.Int64)) for value in (0, 1, None)]
    off, on, missing = np.exp(trained.score(pl.concat(cases))["log_likelihood"])
    assert missing == pytest.approx(off + on, rel=1e-9)


@pytest.mark.parametrize("classes", [("Red", "Green"), ("True", "False")])
def test_the_event_class_follows_the_declared_order(create, alerts, method, classes):
    project = create(alerts, method=method, classes=classes)
    samples.answer(project, alerts, 40)
    scored = project.score(samples.alerts(3000, seed=1)).filter(decided_by="network")
    events = scored["label"] == classes[1]
    assert scored["probability"].filter(events).min() > scored["probability"].filter(~events).max()


def test_three_classes_and_one_that_nobody_tagged(create, alerts, method):
    project = create(alerts, method=method, classes="green,yellow,red")
    samples.answer(project, alerts.with_columns(truth=pl.col("truth") * 2), 40)
    scored = project.score().filter(pl.col("probability").is_not_null())
    shares = scored.select("probability_green", "probability_yellow", "probability_red").to_numpy()
    assert shares.min() > 0 and "yellow" not in scored["label"]
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_allclose(shares[:, 1:].sum(axis=1), scored["probability"])


def test_the_level_moves_labels_and_the_ambiguous_band(trained):
    trained.tune(level=0.1)
    scored = trained.score().filter(decided_by="network")
    assert ((scored["probability"] >= 0.1) == (scored["label"] == "interesting")).all()
    near = scored.filter(pl.col("probability").is_between(0.06, 0.18))
    assert near.height and near["ambiguous"].all()


def test_explanations_add_up(create, alerts, method):
    gappy = alerts.with_columns(pl.when(pl.int_range(600) % 3 > 0).then("new_admin"))
    project = create(gappy, method=method, classes="green,yellow,red")
    samples.answer(project, gappy.with_columns(truth=pl.col("truth") * (1 + pl.col("port_scan"))), 60)
    for row in project.score().drop_nulls("probability").head(12).iter_rows(named=True):
        why = project.explain(row["row"])
        odds = math.log(row["probability"] / (1 - row["probability"]))
        assert sum(term.log_odds for term in why.terms) == pytest.approx(odds, abs=1e-6)
        assert sum(finding.novelty for finding in why.findings) == pytest.approx(row["novelty"])
        assert [gap.detector for gap in why.gaps] == ["new_admin"] * (int(row["row"][1:]) % 3 == 0)


def test_reasons_are_in_the_users_units(create, method):
    table = pl.DataFrame({"alarm": [1] * 3 + [0] * 11_003, "upload_mb": [940.0] * 22 + [280.5] * 10_984})
    project = create(table, method=method)
    assert project.explain("1").findings[0].rarity == "fires in 3 of 11,006 rows"
    assert project.explain("5").reason.endswith("upload_mb is 940 (above 600, as in 0.2% of rows)")


def test_users_columns_do_not_pass_for_ours(create, alerts):
    project = create(alerts.with_columns(label=pl.lit("x"), tag=pl.lit("y")), context="label,tag")
    assert project.score().columns[-3:] == ["data.label", "tag", "novel"]
    assert project.sheet(project.queue(1)).select("tag", "data.tag").row(0) == (None, "y")


def test_a_saved_model_scores_exactly_as_its_project(trained, alerts, tmp_path):
    new = pl.concat([samples.alerts(100, seed=1), alerts])
    trained.export(tmp_path / "model.json")
    scored = Model.load(tmp_path / "model.json").score(new)
    assert_frame_equal(scored, trained.score(new), check_exact=True)
    assert (scored["decided_by"] == "twin").sum() >= 40 and "tag" not in scored["decided_by"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "newer raresift"),
        ({"level": 0.9}, "damaged"),
        ({"format": "x"}, "not a raresift"),
    ],
)
def test_a_model_file_that_cannot_be_trusted_is_refused(create, alerts, tmp_path, change, message):
    path = tmp_path / "model.json"
    create(alerts).export(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(RaresiftError, match=message):
        Model.load(path)
