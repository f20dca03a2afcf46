import math
import re
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
import samples
from polars.testing import assert_frame_equal

from raresift import Model, RaresiftError
from raresift.simulation.demo_data import demo_alerts

TIMED = {"time": "time", "entity": "host"}


@pytest.fixture(scope="module")
def stream():
    table = demo_alerts().filter(pl.col("host").str.contains("web|db-1"))
    table = table.with_columns(row="r" + pl.int_range(pl.len()).cast(pl.String))
    return table.with_columns(pl.when(pl.int_range(pl.len()) % 17 > 0).then("dns_queries"))


@pytest.fixture
def past(create, stream):
    project = create(stream.head(1600), **TIMED)
    samples.answer(project, stream, 30)
    assert project.status()["events"] > 1
    return project


def test_cutting_off_the_future_changes_no_score(past, stream):
    whole = past.score(stream.slice(1600))
    for rows in (1, 150, 401):
        assert_frame_equal(past.score(stream.slice(1600, rows)), whole.head(rows), check_exact=True)


def test_new_rows_continue_the_history_of_a_project_and_of_its_model(past, stream, tmp_path):
    past.export(tmp_path / "model.json")
    continued = Model.load(tmp_path / "model.json").score(stream.slice(1600))
    assert_frame_equal(continued, past.score(stream.slice(1600)), check_exact=True)
    # Under new names every host starts cold, and so shows what following the whole stream gives.
    renamed = stream.with_columns(host="other " + pl.col("host"))
    columns = ["novelty", "probability", "log_likelihood"]
    assert_frame_equal(continued.select(columns), past.score(renamed).slice(1600).select(columns))
    assert not continued.select(columns).equals(past.score(renamed.slice(1600)).select(columns))


def test_rows_that_the_history_covers_do_not_see_their_future(past, stream, caplog):
    again = past.score(stream)
    assert "1,600 rows are no later" in caplog.text
    assert_frame_equal(again.head(1600).select("probability"), past.score().select("probability"))
    assert_frame_equal(
        again.slice(1600).select("probability"), past.score(stream.slice(1600)).select("probability")
    )


def test_order_does_not_matter_even_among_rows_of_one_moment(create, stream):
    doubled = pl.concat([stream.head(900), stream.slice(400, 60).with_columns(row="b" + pl.col("row"))])
    doubled = pl.concat([doubled, stream.slice(500, 60).with_columns(row="c" + pl.col("row"), upload_mb=3.0)])
    first, second = (
        create(doubled, **TIMED),
        create(doubled.sample(fraction=1, shuffle=True, seed=0), **TIMED),
    )
    samples.answer(first, doubled, 25)
    second.import_tags(first.tags())
    assert first.queue(10) == second.queue(10)
    assert_frame_equal(first.score().sort("row"), second.score().sort("row"))


def test_smoothing_lets_later_rows_speak(past):
    filtered, smoothed = past.score(), past.score(smooth=True)
    assert (smoothed["probability"] - filtered["probability"]).abs().max() > 0.05
    assert_frame_equal(smoothed.tail(4).select("probability"), filtered.tail(4).select("probability"))


def test_explanations_add_up_with_the_chain(past):
    for row in past.score().sort("probability").gather_every(400).iter_rows(named=True):
        terms = past.explain(row["row"]).terms
        assert "the rows before it" in [term.term for term in terms]
        odds = math.log(row["probability"] / (1 - row["probability"]))
        assert sum(term.log_odds for term in terms) == pytest.approx(odds, abs=1e-6)


def test_a_value_can_be_odd_for_one_host_and_usual_for_another(create):
    noise = np.tile([0.9, 1.0, 1.1], 100)
    upload = np.r_[10 * noise, 140, 140 * noise, 140]
    table = pl.DataFrame(
        {"time": np.tile(np.arange(301), 2), "host": np.repeat(["a", "b"], 301), "upload_mb": upload}
    )
    project = create(table, **TIMED)
    assert project.queue(1)[0].id == "301"
    finding = next(f for f in project.explain("301").findings if f.detector == "upload_mb against its usual")
    assert (finding.value, finding.usual) == ("140 where this host usually has about 10", "10")
    assert project.explain("602").novelty < project.explain("301").novelty / 4


def test_episodes_list_each_run_of_event_rows(past):
    scored, episodes = past.score(), past.episodes()
    assert (scored["episode"].is_not_null() == (scored["label"] == "interesting")).all()
    assert episodes.columns == [
        "episode",
        "entity",
        "start",
        "end",
        "rows",
        "label",
        "peak",
        "peak_id",
        "reason",
        "incident",
    ]
    assert episodes["rows"].max() > 1
    for episode in episodes.iter_rows(named=True):
        rows = scored.filter(episode=episode["episode"])
        assert (episode["start"], episode["end"]) == (rows["time"].min(), rows["time"].max())
        assert (episode["rows"], episode["peak"]) == (rows.height, rows["probability"].max())


def test_a_stretch_is_tagged_and_undone_at_once(create, stream):
    project = create(stream.head(400), **TIMED)
    around = project.timeline("r200", around=3)
    assert around["id"].to_list() == [f"r{i}" for i in range(188, 213, 4)]
    assert project.tag_stretch("r208", "r196", "interesting") == 4
    assert project.timeline("r200", around=3)["tag"].is_not_null().to_list() == [0, 0, 1, 1, 1, 1, 0]
    assert project.undo() == "r196" and project.tags().is_empty()
    with pytest.raises(RaresiftError, match="one entity"):
        project.tag_stretch("r1", "r2", "interesting")


def test_an_entity_that_stops_is_named(create, past, stream, caplog):
    assert past.status()["silent"] == {}
    past.score(stream.slice(1600).filter(pl.col("host") != "web-2"))
    assert "1 entity stopped reporting" in caplog.text and "web-2" in caplog.text
    early = (pl.col("host") != "db-1") | (pl.col("time") < pl.col("time").max() - timedelta(hours=5))
    assert list(create(stream.filter(early), **TIMED).status()["silent"]) == ["db-1"]


def test_the_papers_method_only_shows_time(create, stream):
    timed, plain = (
        create(stream, method="paper", **TIMED),
        create(stream, method="paper", context="time,host"),
    )
    samples.answer(timed, stream, 40)
    plain.import_tags(timed.tags())
    assert_frame_equal(timed.score().drop("episode", "incident"), plain.score())


@pytest.mark.parametrize("cell", ["", "soon"])
def test_a_missing_or_unreadable_time_is_refused_by_line(create, tmp_path, cell):
    (tmp_path / "rows.csv").write_text(f"time,host,a\n2026-01-01 10:00,x,0\n{cell},x,1\n")
    with pytest.raises(RaresiftError, match="line 3"):
        create(tmp_path / "rows.csv", **TIMED)


def test_a_reason_names_each_column_once_and_a_score_last(past):
    for reason in past.score().filter(label="interesting")["reason"]:
        singles = [term for term in reason.split("; ") if "together" not in term]
        names = [re.search(r"\w+_\w+(?=:| is)|lately \w+", term)[0] for term in singles]
        assert len(set(names)) == len(names) and not any("score" in term for term in singles[:-1])


def test_a_row_is_not_unusual_for_having_no_past(create, stream):
    project = create(stream, **TIMED)
    assert not [f for f in project.explain("r0").findings if f.detector.startswith(("unusual", "unlike"))]


def test_a_series_too_large_for_memory_is_refused(create, stream, monkeypatch):
    monkeypatch.setattr("raresift.io.limits.TIMED_ROWS", 1000)
    with pytest.raises(RaresiftError, match="Leave out --time"):
        create(stream, **TIMED)
