"""What a plant engineer and a data scientist meet in their first hour. All data is made up."""

import re

import numpy as np
import polars as pl
import pytest

from raresift import EventDetector, InputError

SERIES = {"time": "time", "entity": "pump"}
EPOCH = 1_780_000_000


def run(pump, rows=600, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "time": EPOCH + np.arange(rows),
            "pump": pump,
            "current": rng.uniform(0.4, 1.6, rows),
            "heat": rng.normal(70, 0.1, rows),
        }
    )


@pytest.fixture
def plant(create):
    """A hot spell of one pump is known, and each pump has a temperature of its own."""
    hot = pl.col("heat") + 4 * pl.int_range(pl.len()).is_between(300, 499)
    cool = run("b", seed=1).with_columns(pl.col("heat") - 5)
    project = create(pl.concat([run("a").with_columns(hot), cool]), **SERIES)
    project.tag("400", "interesting")
    project.tag("100", "uninteresting")
    span = {"entity": "a", "start": str(EPOCH + 300), "end": str(EPOCH + 499), "tag": "interesting"}
    project.import_tags(pl.DataFrame([span]))
    return project


def test_what_is_new_leads_an_episode_even_where_another_column_moved_more(plant):
    row = pl.int_range(pl.len())
    plant.tune(directions={"heat": "low"})  # so its rise is no news
    later = run("a", seed=2).with_columns(
        pl.col("time") + 600,
        pl.col("current") * ~row.is_between(300, 419),
        pl.col("heat") + 4 * row.is_between(290, 499),
    )
    reason = plant.episodes(later).sort("rows")["reason"][-1]
    assert re.match(r"current fell from (1|0\.9\d*|1\.0\d*) to 0 for 2 minutes; heat rose", reason)


def test_a_dip_shortly_before_does_not_lengthen_what_is_new(plant):
    row = pl.int_range(pl.len())
    current = (
        pl.when(row == 200).then(0.41).when(row.is_between(300, 419)).then(0).otherwise(1 + row % 5 / 50)
    )
    later = run("c", seed=2).with_columns(pl.col("heat") + 4 * row.is_between(190, 499), current=current)
    plant.tune(gap="5m")
    assert re.match(r"current fell from [\d.]+ to 0 for 2 minutes", plant.episodes(later)["reason"][0])


def test_a_motor_that_never_ran_is_named_too(plant):
    (reason,) = plant.episodes(run("c", 120, seed=2).with_columns(current=0.0))["reason"]
    assert reason.removeprefix("new: ") == (
        "current was 0 for 2 minutes on this new pump, outside the others' range (0.4 to 1.6)"
    )


def test_calm_is_never_given_as_a_reason(create):
    cards = create(pl.concat(run(pump, seed=n) for n, pump in enumerate("abc")), **SERIES).queue(300)
    assert len(cards) == 300 and not [card.reason for card in cards if "nothing stands out" in card.reason]


def test_a_card_stays_read_under_a_span_and_only_read_rows_are_doubted(plant):
    span = {"entity": "a", "start": str(EPOCH + 10), "end": str(EPOCH + 60), "tag": "interesting"}
    plant.import_tags(pl.DataFrame([span]))
    facts, read = plant.status(), {id for id, verdict in plant.fit().verdicts.items() if verdict.read}
    assert facts["rows_tagged"] - facts["rows_along"] == len(facts["found"]) == 2  # the spans were not read
    assert {doubted["id"] for doubted in facts["doubted"]} <= read


def test_an_explanation_names_no_threshold_that_is_not_in_force(plant):
    assert "threshold" not in plant.explain("5").filter_in_words
    plant.tune(threshold=3)
    assert plant.explain("5").filter_in_words.endswith("the threshold of 3.")


def test_a_model_that_moves_on_holds_the_latest_readings(create):
    def readings(minutes, valve=None):
        lines = [(EPOCH + 60 * n, "flow", 30 + n % 7 / 2) for n in minutes]
        lines += [] if valve is None else [(lines[0][0], "valve", valve)]
        return pl.DataFrame(lines, ["time", "tag", "value"], orient="row")

    project = create(readings(range(200), 1.5), detector="tag", value="value", time="time")
    second, third = readings(range(200, 220), 80.5), readings(range(220, 230))
    moved_on = project.model().after(second).score(third)
    assert moved_on["reason"].str.contains("valve is 80.5").all()
    assert moved_on["novelty"].equals(project.score(pl.concat([second, third]))["novelty"].tail(10))


def test_add_knows_a_plain_table_that_a_watch_has_read(create, tmp_path):
    project, path = create(run("a", 200).drop("time")), tmp_path / "more.csv"
    run("a", 50, seed=1).drop("time").write_csv(path)
    project.watch(path, once=True)
    assert project.add(path) == 0 and project.status()["rows"] == 250
    path.write_text(path.read_text() + "a,1.1,70.05\n")
    with pytest.raises(InputError, match="watch --once"):
        project.add(path)
    run("a", 50, seed=2).drop("time").write_csv(path)
    assert project.add(path) == 50


def test_an_empty_context_column_is_left_off_a_notebook_card(create):
    project = create(run("a", 50).drop("time").with_columns(remark=None), context=["remark", "pump"])
    for shown in (project.queue(1)[0], project.explain("1")):
        assert "pump" in shown._repr_html_() and "remark" not in shown._repr_html_()


def test_gaps_in_y_are_told_how_to_become_untagged_rows():
    with pytest.raises(InputError, match="untagged rows with -1"):
        EventDetector().fit(np.eye(3), [0, 1, np.nan])
