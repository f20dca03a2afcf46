"""However rows are cut into parts, files or calls, the stages give the same. All data is made up."""

import json
import operator
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from raresift import Model, Project
from raresift.core import constants
from raresift.core.counts import edge_counts, tree_counts
from raresift.core.inference import log_joint
from raresift.core.scorer import event_log_odds
from raresift.core.separation import state_counts
from raresift.core.sparse import dense
from raresift.logs import counting
from raresift.model import pipeline
from raresift.project.fitting import feature_cache
from raresift.rows import batch
from raresift.scoring import log_stage, series_stage
from raresift.store import parts

START, HOUR = 1_772_409_600, 3_600
LOG = {"detector": "alert", "time": "time", "entity": "host", "window": "1h"}
SERIES = {"id": "row", "time": "time", "entity": "host"}


def made_up_log(seed, lines=1500):
    """Four days. One kind fires in most windows, and one only late."""
    rng = np.random.default_rng(seed)
    time = START + np.sort(rng.choice(96 * HOUR, lines, replace=False))
    alert = rng.choice(["dns", "login", "scan", "root", "worm"], lines, p=[0.6, 0.25, 0.1, 0.03, 0.02])
    alert[(alert == "worm") & (time < START + 60 * HOUR)] = "dns"
    host, user = (
        rng.choice(list("abcdefg"), lines),
        rng.choice(["ann", "bob", "eve"], lines, p=[0.7, 0.295, 0.005]),
    )
    return pl.DataFrame({"time": time, "host": host, "alert": alert, "user": user})


def made_up_series(seed, rows=900):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "row": [f"r{i}" for i in range(rows)],
            "time": START + np.arange(rows) // 3 * 1200,
            "host": np.tile(list("abc"), rows // 3),
            "load": pl.Series(rng.normal(5, 1, rows)).scatter(rng.choice(rows, 30), None),
            "root": rng.random(rows) < 0.05,
            "mode": rng.choice(["run", "idle"], rows),
        }
    )


MADE_UP = {"log": (made_up_log, LOG), "series": (made_up_series, SERIES)}


def teach(project, cards=30):
    for _ in range(cards // 10):
        for card in project.queue(10):
            project.tag(card.id, "interesting" if card.values["root"] else "uninteresting")
    assert project.status()["events"] > 1
    return project


def cut(table, rng, pieces=4):
    edges = [0, *np.sort(rng.choice(np.arange(1, table.height), pieces - 1, replace=False)), table.height]
    return [table[int(a) : int(b)] for a, b in pairwise(edges)]


def use_small_parts(monkeypatch, rng):
    for module, name in (
        (parts, "CELLS_PER_PART"),
        (batch, "CELLS_PER_PIECE"),
        (series_stage, "CELLS_PER_PIECE"),
    ):
        monkeypatch.setattr(module, name, int(rng.integers(900, 2000)))
    for name in ("CELLS_PER_PART", "CELLS_PER_ROUND", "SMALL_PART"):
        monkeypatch.setattr(counting, name, int(rng.integers(60, 300)))
    monkeypatch.setattr(pipeline, "ROWS_PER_SLAB", int(rng.integers(30, 300)))
    monkeypatch.setattr(log_stage, "SIGHTINGS_PER_SLAB", int(rng.integers(200, 600)))
    monkeypatch.setattr(feature_cache, "TAIL_CELLS", int(rng.integers(200, 600)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", MADE_UP)
def test_a_project_is_the_same_however_its_rows_came(create, monkeypatch, tmp_path, shape, seed):
    make, said = MADE_UP[shape]
    table, rng = make(seed), np.random.default_rng(seed)
    if seed == 2:  # through the cache, and learning from a sample
        monkeypatch.setattr(constants, "WHOLE_UP_TO", 100)
        monkeypatch.setattr(constants, "SAMPLED_ROWS", 200)
    whole = teach(create(table, **said))
    scored, smoothed, cards = whole.score(), whole.score(smooth=True), whole.queue(10)
    use_small_parts(monkeypatch, rng)
    files = [tmp_path / f"{number}.parquet" for number in range(4)]
    for piece, file in zip(cut(table, rng), rng.permutation(files), strict=True):
        piece.sample(fraction=1, shuffle=True, seed=seed).write_parquet(file)
    pieced = create(files[:2], **said)
    for file in files[2:]:
        pieced.add(file)
    pieced.import_tags(whole.tags())
    assert len(pieced.rows.parts) > 2
    with Project.open(pieced.folder) as again:
        for project in (pieced, again):
            assert project.queue(10) == cards
            for found, expected in ((project.score(), scored), (project.score(smooth=True), smoothed)):
                assert_frame_equal(found, expected, check_row_order=False)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", MADE_UP)
def test_a_model_scores_the_same_in_one_call_or_many(create, monkeypatch, tmp_path, shape, seed):
    make, said = MADE_UP[shape]
    table, rng = make(seed), np.random.default_rng(seed)
    model, later = teach(create(table.head(600), **said)).model(), table.slice(600)
    whole, scored = model.score(later), []
    use_small_parts(monkeypatch, rng)
    for piece in cut(later, rng, 6):
        scored.append(model.score(piece))
        model.after(piece).save(tmp_path / "model.json")
        model = Model.load(tmp_path / "model.json")
    pieced = pl.concat(scored).unique(whole.columns[0], keep="last")
    # The column `fields` shows the lines at hand, and a model holds none.
    assert_frame_equal(
        *(each.drop("fields", strict=False) for each in (pieced, whole)), check_row_order=False
    )


def kept_segments(project):
    return {keys.parent for keys in project.folder.glob("cache/**/keys.npy")}


def assert_as_if_fresh(project, fresh):
    with Project.open(project.folder) as again:
        assert_frame_equal(again.score(), fresh.score(), check_row_order=False)


@pytest.mark.parametrize("shape", MADE_UP)
def test_kept_segments_give_what_a_fresh_fit_does(create, monkeypatch, shape):
    make, said = MADE_UP[shape]
    table = make(0)
    late, prompt = table.slice(300, 6), pl.concat([table.head(300), table.slice(306)])
    without, whole = create(prompt, **said), create(table, **said)
    without.score(), whole.score()
    monkeypatch.setattr(feature_cache, "TAIL_CELLS", 250)
    first, *rest = prompt.head(500), *prompt.slice(500).iter_slices(prompt.height // 8)
    project = create(first, **said)
    project.score()
    (earliest, _) = sorted(kept_segments(project), key=lambda folder: int(folder.name.split("_")[0]))
    for piece in rest:
        project.add(piece)
        project.queue(1)
    assert len(project.fit().prepared.in_time.segments) > 1 and earliest.parent.is_dir()
    assert_as_if_fresh(project, without)
    project.add(late)
    assert_as_if_fresh(project, whole)
    for name, damage in (("slab-0.npy", b""), ("keys.npy", b"\x93NUMPY"), ("state.npy", None)):
        files = list(earliest.parent.glob(f"*/{name}"))
        assert files
        for file in files:
            content = file.read_bytes()
            file.unlink()  # the open project has it mapped
            file.write_bytes(content[: len(content) // 2] if damage is None else damage)
        assert_as_if_fresh(project, whole)


def test_a_window_that_a_model_saw_half_of_is_one_window(create):
    log = made_up_log(0)
    burst = pl.DataFrame({"time": START + 96 * HOUR + np.arange(400), "host": "a", "alert": "scan"})
    log = log.drop("user")
    model = teach(create(pl.concat([log, burst.head(20)]), **LOG), 10).model()
    pieces = burst.tail(380), burst, pl.concat([log.tail(50), burst]), burst.head(20)
    rest, whole, overlapping, half = (model.score(lines)["probability", "reason"].row(-1) for lines in pieces)
    assert rest == whole == overlapping
    assert "scan: 400 alerts" in whole[1] and not half[1].startswith("new")
    assert model.score(burst.with_columns(alert=pl.lit(None, pl.String))).is_empty()


def test_an_export_that_overlaps_what_a_model_saw_teaches_it_nothing_twice(create):
    log = made_up_log(0)
    model, seen, later = create(log.head(900), **LOG).model(), log.slice(900, 300), log.slice(1200)
    expected = model.after(seen).score(later)
    for other in (model.after(log.slice(500, 700)), model.after(seen).after(log.head(400))):
        assert_frame_equal(other.score(later), expected)


def test_an_entity_without_alerts_is_not_called_silent(create):
    hours = [0] * 20 + [30] * 5 + [54] * 7 + [60] * 2 + [*range(200, 260)]
    hosts = ["a"] * 34 + ["b"] * 60
    log = pl.DataFrame({"time": START + np.array(hours) * HOUR, "host": hosts, "alert": "scan"})
    project = create(log, **LOG)
    assert project.model().time.pace[0] == HOUR * 10**6 and project.status()["silent"] == {}


def test_a_yesterday_that_a_model_did_not_see_is_unknown(create):
    steady = pl.DataFrame({"time": START + np.repeat(np.arange(400), 5) * HOUR, "host": "a", "alert": "dns"})
    first = pl.concat([steady.head(360), steady.head(360).tail(100).gather_every(40)]).sort("time")
    model = create(first, **LOG).model()
    unbroken = model.score(steady.slice(360))["novelty"]
    assert model.score(steady.tail(100))["novelty"].max() <= unbroken.max()


def test_the_twins_bound_outlasts_a_change_in_which_category_is_commonest(create):
    project = create(pl.DataFrame({"protocol": ["tcp"] * 610 + ["udp"] * 390, "port": 0}))
    project.tune(threshold="99%")
    project.tag("700", "uninteresting")
    project.audit(0)
    before = project.bound().missed_at_most_if_twins_agree
    project.add(pl.DataFrame({"protocol": ["udp"] * 300, "port": 0}))
    assert project.bound().missed_at_most_if_twins_agree == before == 610


@pytest.mark.parametrize("directions", [{}, {"dns": "both", "root": "low"}])
def test_sparse_rows_are_worked_out_as_dense_ones_are(create, method, directions):
    project = teach(create(made_up_log(0), **LOG, method=method), 60)
    project.tune(directions=directions)
    fit = project.fit()
    model, rows = fit.model(), fit.prepared.batches.batch(0)
    row_encoder, network = model.scorer.row_encoder, model.scorer.network
    thin, full = model.measure(rows), row_encoder.measure(dense(model.encoder.values(rows)))
    np.testing.assert_array_equal(dense(thin.states), full.states)
    np.testing.assert_allclose(dense(thin.contributions), full.contributions)
    np.testing.assert_array_equal(row_encoder.is_strange(thin), row_encoder.is_strange(full))
    keys = np.c_[row_encoder.keys(thin.values), row_encoder.keys(full.values)]
    assert len(np.unique(keys, axis=0)) == len(set(keys[:, 0])) == len(set(keys[:, 1]))
    joint = log_joint(network, full.states)
    np.testing.assert_allclose(log_joint(network, thin.states), joint)
    for evidence in (*model.evidence, *fit.evidence):
        np.testing.assert_allclose(evidence.log_odds(thin.states), event_log_odds(joint), atol=1e-8)
        np.testing.assert_allclose(
            dense(evidence.by_detector(thin.states)), evidence.by_detector(full.states), atol=1e-8
        )
    weights = np.arange(len(rows)) % 3
    for i, table in enumerate(tree_counts(thin.states, row_encoder.sizes, network.parents, weights)):
        np.testing.assert_array_equal(
            table, edge_counts(full.states, row_encoder.sizes, network.parents[i], i, weights)
        )
    counts = (state_counts(states, row_encoder.sizes, weights > 0) for states in (thin.states, full.states))
    np.testing.assert_array_equal(*counts)


def test_the_saved_odds_read_as_conditions_on_columns(trained, alerts, method, tmp_path):
    trained.export(tmp_path / "model.json")
    terms = json.loads((tmp_path / "model.json").read_text())["odds"]
    assert bool(terms) == (method == "adaptive")
    tests = {">": operator.gt, "<=": operator.le, "=": operator.eq}
    for row, chance in zip(
        alerts.head(50 * bool(terms)).iter_rows(named=True), trained.score()["probability"], strict=False
    ):
        met = (
            term for term in terms if all(tests[test](row[name], value) for name, test, value in term["if"])
        )
        assert 1 / (1 + np.exp(-sum(term["add"][0] for term in met))) == pytest.approx(chance)
