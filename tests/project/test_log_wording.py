"""What is said of a made-up alert log must agree with its lines."""

import json

import polars as pl
from quiet_site import DAY, LOG, START, alerts_at, quiet_days

from raresift import Project

NOON = 2 * DAY + 43_200


def test_a_novel_episode_counts_the_alerts_of_all_its_rows(create):
    burst = [alerts_at(NOON + 300 * i, "web", "brute force") for i in range(3)]
    project = create(pl.concat([quiet_days(0, 3), *burst]), **LOG)
    (reason,) = project.incidents()["reason"]  # its rows also hold two everyday kinds
    assert reason == "new: brute force: 3 alerts, never seen in an earlier hour"


def test_a_novel_reason_counts_the_new_kinds_that_it_has_no_room_for(create):
    burst = alerts_at(NOON, "web", "login", "dns", *(f"step {name}" for name in "abcde"))
    (reason,) = create(pl.concat([quiet_days(0, 3), burst]), **LOG).incidents()["reason"]
    assert reason.count("step ") == 3 and reason.endswith("; and 2 more")


def test_an_episode_is_told_in_order_of_time(create):
    steps = [alerts_at(NOON, "web", "exploit"), alerts_at(NOON + 300, "web", *["upload"] * 50)]
    project = create(pl.concat([quiet_days(0, 3), *steps]), **LOG)
    for minute in ("00", "05"):
        project.tag(f"web@2026-03-04T12:{minute}:00Z", "interesting")
    reason = project.incidents()["reason"][0]
    assert reason.index("exploit: 1 alert") < reason.index("upload: 50 alerts")


def test_a_head_start_from_the_log_of_another_tool(create, tmp_path):
    old = create(quiet_days(0, 1), **LOG)
    lines = (
        {"timestamp": START + 60 * i, "event_type": "alert", "src_ip": "10.0.0.1"}
        | {"alert": {"signature": f"ET {i % 2}", "signature_id": i % 2, "severity": 2}}
        for i in range(40)
    )
    (eve := tmp_path / "eve.json").write_text("".join(json.dumps(line) + "\n" for line in lines))
    with Project.create(tmp_path / "new", eve, start_from=old.folder) as new:
        assert new.line_rows.schema.log.detector == "alert.signature" and new.schema.entity == "src_ip"


def test_smoothing_a_log_is_said_to_change_nothing(create, cli):
    folder = create(quiet_days(0, 1), **LOG).folder
    for command in (["score"], ["incidents", "--all"]):
        assert "--smooth changes nothing" in cli(*command, folder, "--smooth").err


def test_a_value_that_spread_is_told_with_its_hosts_and_not_its_confirmed_events(create):
    seconds = [(NOON - DAY, "mail"), (NOON, "web"), (NOON + 600, "db")]
    odd = [alerts_at(second, host, "login").with_columns(user=pl.lit("eve")) for second, host in seconds]
    project = create(pl.concat([quiet_days(0, 3).with_columns(user=pl.lit("ann")), *odd]), **LOG)
    project.tag("mail@2026-03-03T12:00:00Z", "interesting")
    assert project.incidents()["reason"][1] == "on web and db, user is “eve”, as in 1 confirmed event"


def test_a_saved_model_gives_the_rows_that_it_learned_from_the_same_probabilities(create):
    rare = [alerts_at(NOON + 3600 * hour, "web", "exploit") for hour in range(4)]
    project = create(log := pl.concat([quiet_days(0, 3), *rare]).sort("time"), **LOG)
    project.tag("web@2026-03-04T12:00:00Z", "interesting")
    own, again = project.score(), project.model().score(log)
    assert again["id"].equals(own["id"])
    assert (again["probability"] - own["probability"]).abs().max() < 1e-6
