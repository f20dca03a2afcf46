"""Incidents as a user meets them, on made-up logs and series."""

import io
import json
import re

import numpy as np
import polars as pl
import pytest
from intrusion import FIRST, intrusion_log, pumps
from quiet_site import DAY, LOG, START

from raresift import Model, RaresiftError
from raresift.core.worth import READ, worth_of


@pytest.fixture
def site(create):
    return create(intrusion_log(), **LOG)


def test_an_intrusion_is_one_story_in_order_of_time(site, cli):
    listed = pl.read_csv(io.StringIO(cli("incidents", site.folder).out))
    assert listed.columns == ["incident", "status", "start", "end", "entities", "rows", "rows_read", "reason"]
    assert listed.select("status", "entities", "rows").rows() == [
        ("novel", "web, db, mail", 4),
        ("novel", "printer", 1),
    ]
    story = site.explain(FIRST)
    assert [(e.entity, [(link.by, link.key) for link in e.links]) for e in story.episodes] == [
        ("web", []),
        ("db", [("kind", "port scan")]),
        ("db", [("entity", "db")]),
        ("mail", [("value", "203.0.113.9")]),
    ]
    assert "port scan on web and db; then sudo to root on db" in story.reason
    assert story.fields["port scan"]["src_ip"].counts == {"203.0.113.9": 1, "198.51.100.1": 2}
    assert site.score().filter(incident=FIRST)["id"].to_list() == story.row_ids
    assert "the same host had an episode 40 minutes earlier" in cli("explain", site.folder, FIRST).out
    assert json.loads(cli("explain", site.folder, FIRST, "--json").out)["row_ids"] == story.row_ids

    row = story.row_ids[2]  # in a log, an episode's name is also the id of its first row
    assert (site.explain(row).id, site.explain(row).incident) == (row, FIRST)
    assert site.explain(f"episode:{row}").row_ids == [row]
    assert site.explain(f"incident:{row}").id == FIRST
    log = intrusion_log().with_columns(
        id=pl.format("{}@{}", "host", pl.from_epoch(pl.col("time") // 300 * 300).dt.strftime("%FT%TZ"))
    )
    assert cli("lines", site.folder, FIRST).out.count("\n") - 1 == log["id"].is_in(story.row_ids).sum()
    assert "There is no 'incident:x' now" in cli("explain", site.folder, "incident:x", code=2).err


def test_an_incident_keeps_its_id_in_later_data(create, tmp_path):
    log, cut = intrusion_log(), START + 2 * DAY + 2000
    project, later = create(log.filter(pl.col("time") < cut), **LOG), log.filter(pl.col("time") >= cut)
    project.export(tmp_path / "model.json")
    found = Model.load(tmp_path / "model.json").incidents(later)
    assert found.filter(pl.col("entities").str.contains("db"))["incident"].to_list() == [FIRST]
    project.add(later)
    assert project.incidents().row(0)[0] == FIRST


def test_an_address_links_even_where_nearly_all_addresses_are_new(create):
    n, address = pl.int_range(pl.len()), pl.col("src_ip")
    one_off = pl.format("10.1.{}.{}", n // 250, n % 250)
    log = intrusion_log().with_columns(pl.when(address == "203.0.113.9").then(address).otherwise(one_off))
    project = create(log.filter(pl.col("time") < START + 2 * DAY), **LOG)
    later = log.filter(pl.col("time") >= START + 2 * DAY)
    assert project.incidents(later)["entities"][0] == "web, db, mail"
    project.add(later)
    assert project.incidents()["entities"][0] == "web, db, mail"


def test_one_verdict_covers_an_incident_and_one_undo_takes_it_back(site, cli):
    before = site.incidents()
    cli("tag", site.folder, FIRST, "interesting")
    assert site.incidents().select("incident", "status", "rows_read").row(0) == (FIRST, "confirmed", 1)
    assert site.tags().height == site.explain(FIRST).rows_tagged == 4
    assert site.fit().votes.worth.sum() == pytest.approx(2)
    site.undo()
    assert site.tags().is_empty() and site.incidents().equals(before)
    site.tag(FIRST, "uninteresting", "a drill")
    site.tag(before["incident"][1], "interesting")
    assert site.incidents()["entities"].to_list() == ["printer"]
    assert site.tags()["note"].to_list() == ["a drill", "", "", "", ""]


def test_rows_tagged_along_never_outweigh_those_read():
    along = np.array([READ] * 6 + [0] * 400 + [1])
    worth = worth_of(None, np.arange(407), np.ones(407, int), along)
    assert worth.tolist() == pytest.approx([1] * 6 + [4 / 400] * 400 + [1])
    assert worth_of(None, np.arange(403), np.ones(403, int), along[4:])[2:].sum() == pytest.approx(2)


def test_thousands_of_hosts_with_unrelated_events_do_not_chain(create):
    """Each event has a common kind and one of 800 rare ones, so a few pairs meet by chance."""
    rng, hosts = np.random.default_rng(0), [f"h{i}" for i in range(5000)]
    events = pl.DataFrame({"time": START + rng.integers(10 * DAY, size=5000), "host": hosts})
    kinds = (pl.Series(rng.integers(count, size=5000)).cast(pl.String) + f" of {count}" for count in (3, 800))
    project = create(pl.concat(events.with_columns(alert=kind) for kind in kinds), **LOG)
    project.import_tags(project.score().select("id", tag=pl.lit("interesting")))
    found = project.incidents()
    assert found["rows"].sum() == 5000 and 4700 < found.height < 5000 and found["rows"].max() <= 4


@pytest.fixture
def plant(create):
    project = create(pumps(), time="time", entity="pump")
    for id, tag in {
        "a310": 1,
        "a330": 1,
        "a370": 1,
        "a410": 1,
        "a350": 1,
        "a390": 1,
        "a100": 0,
        "a500": 0,
        "b200": 0,
    }.items():
        project.tag(id, project.settings.classes[tag])
    return project


def test_a_fault_is_one_episode_and_is_blamed_on_its_sensor(plant):
    episode = plant.episodes().filter(entity="a").sort("rows").row(-1, named=True)
    assert re.fullmatch(r"flow fell from 32 to 2(3|2.9) for 2 minutes", episode["reason"])
    healthy = pumps().filter(pump="b").with_columns(pump=pl.lit("c"))
    for sensor, size in {"flow": 9, "temperature": 31, "voltage": -80}.items():
        is_faulty = pl.int_range(pl.len()).is_between(400, 459)
        scored = plant.score(faulty := healthy.with_columns(pl.col(sensor) + size * is_faulty))
        episode = plant.episodes(faulty).row(
            by_predicate=pl.col("episode") == scored["episode"][420], named=True
        )
        assert (
            episode["reason"].removeprefix("new: ").startswith(f"{sensor} {'rose' if size > 0 else 'fell'}")
        )
        flagged = scored[400:460].filter(pl.col("label").ne_missing("uninteresting"))["reason"]
        assert len(flagged) >= 58 and flagged.str.contains(f"^([a-z ]+: )?{sensor} is .* about").all()


def test_an_episode_keeps_its_name_and_a_dismissed_one_stays_away(plant, create):
    name = plant.score().row(350, named=True)["episode"]
    start, end = plant.explain(name).start, plant.explain(name).end
    early = create(pumps().filter(pl.col("time") < pl.col("time").get(360)), time="time", entity="pump")
    for step in range(300, 360, 3):
        early.tag(f"a{step}", "interesting")
    later = early.score(pumps().slice(360, 60))["episode"].drop_nulls()
    assert later[0] == early.score()["episode"][357] is not None
    assert plant.explain("episode:a@2026-03-02T00:05:30Z").id == f"episode:{name}"
    plant.tag(name, "uninteresting")
    plant.tag_stretch("b10", "b40", "interesting")
    assert plant.episodes().filter(pl.col("end") >= start, pl.col("start") <= end, entity="a").is_empty()


def test_tune_overrules_the_gap_and_the_least_length(plant, cli, create, alerts):
    assert re.search(r"gap +\d\d seconds \(automatic\)", cli("tune", plant.folder).out)
    cli("tune", plant.folder, "--gap", "1", "--least-rows", "1")
    events = plant.score().filter(label="interesting")
    runs = events.select(pl.col("time").diff().dt.total_seconds().ne_missing(1).sum()).item()
    assert plant.episodes().height == runs and not events["episode"].null_count()
    cli("tune", plant.folder, "--gap", "1h", "--least-rows", "default")
    assert plant.episodes()["entity"].is_unique().all() and plant.settings.least_rows is None
    for wrong in ({"gap": "soon"}, {"gap": 0}, {"least_rows": 1.5}):
        with pytest.raises(RaresiftError, match=r"--gap|--least-rows"):
            plant.tune(**wrong)
    with pytest.raises(RaresiftError, match="need time"):
        create(alerts).incidents()
