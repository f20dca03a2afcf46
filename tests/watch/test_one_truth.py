"""What a watch sends is what its project lists, and it lasts. All data is made up."""

import json
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from quiet_site import DAY, LOG, START, alerts_at, quiet_days
from watching import append, of_type, pumps, stormy_days

from raresift import InputError, Project
from raresift.project.fitting import feature_cache
from raresift.project.watching import recent_scores
from raresift.store.watch_state import WatchState
from raresift.watch import heartbeat


def listed_rows(scored):
    return {id: set(rows) for id, rows in scored.drop_nulls("incident").group_by("incident").agg("id").rows()}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["log", "series"])
def test_however_the_rows_are_cut_what_was_sent_is_what_is_listed(create, logs, monkeypatch, kind, seed):
    rng, is_log, is_cached = np.random.default_rng(seed), kind == "log", seed % 2
    if is_cached:
        monkeypatch.setattr(feature_cache, "TAIL_CELLS", 150)
    data = pl.concat([quiet_days(0, 2), stormy_days(2, 6)]) if is_log else pumps()
    first = int(rng.integers(900, 1200) if is_log else rng.integers(250, 300))
    inside = data["alert"].str.starts_with("exploit") if is_log else data["flow"] > 100
    cuts = sorted({*rng.integers(first + 1, data.height, 3), *rng.choice(inside.arg_true(), 3), data.height})
    project = create(data[:first], **(LOG if is_log else {"time": "time", "entity": "host"}))
    assert project.watch(logs, once=True) == []
    latest, seen = {}, set(project.score()["id"])
    for start, end in pairwise([first, *map(int, cuts)]):
        piece = data[start:end]
        project.add(piece) if rng.random() < 0.3 else append(logs / f"{start}.csv", piece)
        records, scored = of_type(project.watch(logs, once=True), "incident"), project.score()
        listed = listed_rows(scored)
        assert set(listed) == set(project.incidents()["incident"])
        touched = set(scored.filter(pl.col("time").dt.epoch("s") > piece["time"].min() - 300)["id"])
        for record in records:
            assert set(record["row_ids"]) == listed[record["id"]]
            assert record["revision"] == latest.get(record["id"], {"revision": 0})["revision"] + 1
            latest[record["id"]] = record
        assert all(
            touched & set(r["row_ids"]) for r in records if r["changes"] == ["new"] and not r["replaces"]
        )
        assert {id for id, rows in listed.items() if rows - seen} <= latest.keys()
        seen = set(scored["id"])
        if latest and rng.random() < 0.6:
            project.tag(rng.choice(sorted(latest)), rng.choice(["interesting", "uninteresting"]))
    project.watch(logs, once=True)
    everything = set(project.incidents(all=True)["incident"])
    assert len(latest) >= 2 and {project.explain(id).id for id in latest} <= everything
    assert bool(list(project.folder.rglob("state.npy"))) == is_cached
    scored = project.score()
    monkeypatch.undo()
    with Project.open(project.folder) as in_one_pass:
        assert_frame_equal(in_one_pass.score(), scored)


def test_a_dismissed_incident_keeps_its_id_lines_and_notes_and_one_undo_brings_it_back(site, see, cli):
    see(0, "web", "exploit")
    id = see(10, "db", "exploit")[0]["id"]
    site.tag(id, "uninteresting", "a test", "ann")
    site.tag(id, "uninteresting", "asked the team", "ann")
    site.tag(other := site.score()["id"][0], "uninteresting")
    assert id not in site.incidents()["incident"]
    assert dict(site.incidents(all=True).select("incident", "status").rows())[id] == "dismissed"
    assert id in cli("incidents", site.folder, "--all").out and site.lines(id).height == 2
    told = site.explain(id)
    assert [(s.reviewer, s.note) for s in told.statements] == [("ann", "a test"), ("ann", "asked the team")]
    assert [revision.changes for revision in told.revisions] == [["new"], ["entities"]]
    said = cli("explain", site.folder, id).out
    assert f"{id} is dismissed" in said and "ann tagged it uninteresting: a test" in said
    site.undo(id=id)
    assert [statement.note for statement in site.explain(id).statements] == ["a test"]
    cli("undo", site.folder, id)
    assert site.tags()["id"].to_list() == [other] and id in site.incidents()["incident"]
    assert site.undo(id=id) is None
    site.tag(id, "interesting", settle=True)
    site.undo()
    assert site.tags()["id"].to_list() == [other]


def test_an_incident_that_is_no_longer_flagged_says_so_and_can_be_tagged(site, see, cli):
    id = see(0, "web", "exploit")[0]["id"]
    site.tune(weights={"exploit": 0})
    assert site.incidents().is_empty()
    assert site.incidents(all=True).select("incident", "status").rows() == [(id, "unflagged")]
    assert "no longer flagged" in cli("explain", site.folder, id).out
    cli("tag", site.folder, id, "interesting", "--note", "it was real", "--reviewer", "bob")
    told = json.loads(cli("explain", site.folder, id, "--json").out)
    assert (told["status"], told["revisions"][0]["changes"]) == ("confirmed", ["new"])
    assert [(said["reviewer"], said["note"]) for said in told["statements"]] == [("bob", "it was real")]


def test_an_id_that_was_merged_away_leads_to_the_whole(site, see):
    (first,), (second,) = see(0, "web", "exploit"), see(100, "web", "dump")
    (whole,) = see(50, "web", "root shell")
    assert (whole["id"], whole["replaces"]) == (first["id"], [second["id"]])
    site.tag(second["id"], "uninteresting")
    assert site.explain(second["id"]).id == first["id"] and site.lines(second["id"]).height == 3
    assert second["id"] not in site.incidents(all=True)["incident"]


def test_a_dismissed_incident_that_outgrows_its_verdict_is_sent_again(site, see):
    (first,) = see(0, "web", "backup")
    site.tag(first["id"], "uninteresting")
    (again,) = see(1, "web", "exploit")
    assert (again["id"], again["revision"], again["changes"][0]) == (first["id"], 2, "reopened")
    assert see(2, "web", "exploit") == []


def test_an_incident_of_a_table_without_time_can_be_judged(create, logs):
    project = create(quiet_days(0, 1).drop("time"))
    append(logs / "a.csv", alerts_at(0, "web", "exploit", "dns", "exploit").drop("time"))
    id = of_type(project.watch(logs, once=True), "incident")[0]["id"]
    project.tag(id, "interesting", "seen")
    assert project.tags()["id"].to_list() == project.explain(id).row_ids == ["501", "503"]
    assert [(r["id"], r["status"]) for r in project.watch(logs, once=True)] == [(id, "confirmed")]
    assert project.incidents(all=True).select("incident", "status").rows() == [(id, "confirmed")]
    with pytest.raises(InputError, match="none was sent or judged"):
        project.explain("incident:7")


def test_a_run_that_finds_nothing_new_scores_nothing(site, logs, see, monkeypatch):
    see(0, "web", "exploit")
    for name in ("scored_since", "model_in_force"):
        monkeypatch.setattr(recent_scores, name, lambda *given: pytest.fail("it scored"))
    assert site.watch(logs, once=True) == []


def test_what_is_remembered_of_passing_entities_levels_off(site, monkeypatch):
    monkeypatch.setattr(heartbeat, "MOST_ENTITIES", 300)
    monkeypatch.setattr(heartbeat, "MOST_TIMES", 100)
    state, sizes = WatchState(site.database), []
    beats = heartbeat.Heartbeat(state)
    for day in range(8):
        names = [f"{day}.{n}" if n % 4 or day > 5 else "web" for n in range(288)]
        time = (START + day * DAY + 300 * np.arange(288)) * 10**6
        beats.take(pl.DataFrame({"entity": names, "time": time}), is_log=True)
        sizes.append((beats.entities.height, len(state.get("times")["sample"])))
    assert sizes[-1] == sizes[-2] and sizes[-1][0] == 301
    assert list(beats.stopped(300 * 10**6, is_log=True)) == ["web"]
