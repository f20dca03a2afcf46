"""Weights by wildcard, and mutes on some entities. The logs are made up."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from raresift import InputError, Model
from raresift.rows.wildcards import matches

START = 1_770_000_000 // 300 * 300
LOG = {"detector": "alert", "time": "time", "entity": "host"}
KINDS = ["ET SCAN a", "ET SCAN b", "why?", "whys", "[1:2] *", "copy"]


def lines(*listed):
    rows = [(START + second, host, alert) for second, host, alert in listed]
    return pl.DataFrame(rows, schema=["time", "host", "alert"], orient="row")


@pytest.fixture
def log():
    rng = np.random.default_rng(0)
    hosts = rng.choice(["web", "backup-1", "backup-2"], 400)
    return lines(*zip(np.sort(rng.integers(0, 40_000, 400)), hosts, rng.choice(KINDS, 400), strict=True))


def weights(project):
    return {kind: weight for kind in KINDS if (weight := project.settings.weighing.of(kind)) != 1}


def test_the_latest_weight_counts_and_a_whole_name_is_no_wildcard(create, log):
    project = create(log, **LOG)
    project.tune(weights={"ET SCAN a": 5, "et scan*": 0, "why?": 2, "[1:2] *": 3})
    assert weights(project) == {"ET SCAN a": 0, "ET SCAN b": 0, "why?": 2, "[1:2] *": 3}
    project.tune(weights={"ET SCAN b": 1, "*[?]": 4})
    assert weights(project) == {"ET SCAN a": 0, "why?": 4, "[1:2] *": 3}
    project.tune(weights={"*b": 7, "ET SCAN*": "default", "[1:2] *": "default"})
    assert weights(project) == {"ET SCAN b": 7, "why?": 4}


def test_many_stars_take_no_time():
    assert not matches("*a" * 40 + "*b", "a" * 200) and matches("a*b*b", "abbb")


def test_a_wildcard_weighs_as_its_names_do_in_kinds_that_are_added_later(create, log, method):
    named, wild = create(log, **LOG, method=method), create(log, **LOG, method=method)
    wild.tune(weights={"ET SCAN*": 0})
    for project in (named, wild):
        project.add(lines((50_000, "web", "ET SCAN c")))
    named.tune(weights={f"ET SCAN {letter}": 0 for letter in "abc"})
    assert_frame_equal(wild.score(), named.score())


def test_a_saved_model_weighs_kinds_that_it_never_saw(create, log, method, tmp_path):
    project = create(log, **LOG, method=method)
    project.tune(weights={"ET SCAN*": 0, "worm*": 3})
    project.tune(weights={"c*": 0}, on="backup-*")
    project.export(tmp_path / "model.json")
    new = [("a", "ET SCAN z"), ("b", "virus"), ("backup-9", "crawl"), ("c", "worm 2"), ("d", "crawl")]
    scored = Model.load(tmp_path / "model.json").score(lines(*((90_000, *each) for each in new)))
    scan, virus, muted, worm, heard = scored["novelty"]
    assert scan == muted == 0 and virus == heard > 0 and 1.5 * virus < worm <= 3 * virus


def test_a_muted_alert_counts_for_nothing_but_shows_in_the_lines(create, log, method):
    is_muted = (pl.col("alert") == "copy") & pl.col("host").str.starts_with("backup")
    log = pl.concat([log.filter(~is_muted), lines((60_000, "backup-1", "whys"))]).unique(maintain_order=True)
    extra = log.filter(pl.col("host") != "web").with_columns(alert=pl.lit("copy"))
    project = create(pl.concat([log, extra]), **LOG, method=method)
    before = project.score()
    project.tune(weights={"COPY": 0}, on=["Backup-*"])
    assert_frame_equal(project.score(), create(log, **LOG, method=method).score())
    assert "copy" in project.lines(before["id"][-1])["alert"]
    assert project.score(lines((90_000, "backup-1", "copy")))["novelty"].to_list() == [0]
    project.tune(weights={"copy": 1}, on="backup-*")
    assert_frame_equal(project.score(), before)


def test_the_command_lists_mutes_and_names_each_mistake(cli, log, alerts, create):
    log.write_csv("log.csv")
    cli("init", "p", "log.csv", "--detector", "alert", "--time", "time", "--entity", "host")
    shown = cli("tune", "p", "--weight", "why?=0", "--on", "backup-*").out
    assert shown.splitlines()[-1].split()[:4] == ["1", "never", "backup-*", "why[?]"]
    assert "'why[?]' on 'backup-*'" in cli("tune", "p", "--weight", "why?=1", "--on", "web", code=2).err
    assert "0 to mute" in cli("tune", "p", "--weight", "copy=2", "--on", "web", code=2).err
    assert "goes with --weight" in cli("tune", "p", "--on", "web", code=2).err
    assert "backup" not in cli("tune", "p", "--weight", "why?=1", "--on", "*").out
    noticed = cli("tune", "p", "--weight", "SCAN*=0", "--on", "wbe").err
    assert "No kind or column matches" in noticed and "No entity matches" in noticed
    table = create(alerts)
    with pytest.raises(InputError, match="for alert logs"):
        table.tune(weights={"*": 0}, on="web")
    assert not table.settings.policy
