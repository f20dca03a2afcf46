"""The pipeline under a policy. All data here is made up."""

import json
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from raresift import Model
from raresift.core import constants
from raresift.project.fitting import feature_cache
from raresift.review.likeness import Likeness
from raresift.store import parts
from raresift.watch import health

START, MINUTE, HOUR, DAY = datetime(2026, 3, 2, tzinfo=UTC), *(timedelta(minutes=n) for n in (1, 60, 1440))
OPTIONS = {
    "log": {"detector": "alert", "time": "time", "entity": "host"},
    "series": {"id": "row", "time": "time", "entity": "host", "context": ["user"]},
    "table": {"id": "row", "context": ["user", "host"]},
}
SCANNER = {"action": "never", "field": "user", "value": "scan*"}
FEED = {"action": "always", "value": "mallory", "note": "feed 12"}


def made_up(shape, seed=0, count=900):
    """Over nine days. What a scanner did stands out, and so do a few events."""
    rng = np.random.default_rng(seed)
    user = rng.choice(["ann", "bob", "scan-1", "scan-2"], count, p=[0.45, 0.4, 0.1, 0.05])
    is_scan, is_event = np.char.startswith(user, "scan"), rng.random(count) < 0.03
    if shape == "log":
        minutes = np.sort(rng.integers(0, 9 * 24, count) * 60 + rng.integers(0, 10, count))
        kinds = rng.choice(["dns", "login", "update", "copy"], count, p=[0.5, 0.3, 0.17, 0.03])
        own = {"alert": np.where(is_event, "shell", np.where(is_scan & (minutes % 2 == 0), "copy", kinds))}
        own["host"] = rng.choice(["a", "b", "c"], count)
    else:
        minutes, noise = np.arange(count) // 2 * 30, rng.normal(size=(2, count))
        own = {"row": np.arange(count).astype(str), "host": np.tile(["a", "b"], count // 2)}
        own |= {"flow": 50 + noise[0] - 50 * is_scan, "heat": 20 + noise[1] + 9 * is_event}
    frame = pl.DataFrame({"time": [START + int(n) * MINUTE for n in minutes], "user": user} | own)
    return frame.drop("time") if shape == "table" else frame


def line(at, user="ann", alert="dns", host="a"):
    return pl.DataFrame({"time": [START + at], "user": user, "alert": alert, "host": host})


def with_mallory(frame, rows):
    return frame.with_columns(frame["user"].scatter(rows, "mallory"))


def unscanned(frame):
    return frame.filter(~pl.col("user").str.starts_with("scan"))


def tag_cards(*projects):
    """The same cards come up in each. The most novel ones are events."""
    for tags in (["interesting"] * 2 + ["uninteresting"] * 2, ["uninteresting"] * 3):
        ids = [[card.id for card in project.queue(len(tags))] for project in projects]
        assert all(own == ids[0] for own in ids)
        for project in projects:
            for id, tag in zip(ids[0], tags, strict=True):
                project.tag(id, tag)


@pytest.fixture
def watch(tmp_path):
    def watch(project, *frames, type="incident"):
        pl.concat(frames).write_csv(path := tmp_path / f"new{len(list(tmp_path.glob('new*')))}.csv")
        return [record for record in project.watch(path, once=True) if record["type"] == type]

    return watch


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("shape", OPTIONS)
def test_the_rest_is_labelled_as_if_the_never_lines_had_not_come(create, shape, method, seed):
    whole = made_up(shape, seed)
    first, later = whole[:700], whole[700:]
    ruled, bare = (create(own, **OPTIONS[shape], method=method) for own in (first, unscanned(first)))
    ruled.tune(policy=[SCANNER])

    def check(scored, expected):
        is_aside = pl.col("decided_by").eq_missing("policy")
        assert_frame_equal(scored.filter(~is_aside), expected)
        aside = scored.filter(is_aside)
        assert set(aside["label"]) == {"uninteresting"} and not (aside["novel"] | aside["ambiguous"]).any()

    check(ruled.score(), bare.score())
    tag_cards(ruled, bare)
    check(ruled.score(), bare.score())
    check(ruled.score(later), bare.score(unscanned(later)))
    ruled.add(later), bare.add(unscanned(later))
    check(ruled.score(), bare.score())
    tag_cards(ruled, bare)


@pytest.mark.parametrize("shape", OPTIONS)
def test_project_saved_model_and_watch_agree(create, watch, shape, method, tmp_path):
    whole = with_mallory(made_up(shape), [750, 890])
    cut = 700 if shape != "log" else whole["time"].search_sorted(whole["time"][700].replace(minute=0))
    project = create(whole[:cut], **OPTIONS[shape], method=method)
    project.tune(policy=[SCANNER, FEED], reviewer="someone")
    tag_cards(project)
    project.model().save(tmp_path / "model.json")
    model = Model.load(tmp_path / "model.json")
    assert model.policy == project.settings.policy and not model.policy[0].by
    saved, sent = model.score(whole[cut:]), watch(project, whole[cut:820]) + watch(project, whole[820:])
    same = [saved.columns[0], "label", "decided_by", "probability", "novel"]
    assert_frame_equal(project.score().tail(saved.height).select(same), saved.select(same))
    ruled = saved.filter(decided_by="policy", label="interesting")
    assert ruled.height == 2 and ruled["reason"].str.starts_with("policy: feed 12").all()
    told = {id for record in sent if "feed 12" in record["reason"] for id in record["row_ids"]}
    assert told >= set(ruled[same[0]])
    assert all(r["score"] > 50 and "feed 12" in r["text"] for r in sent if "feed 12" in r["reason"])


@pytest.mark.parametrize("shape", OPTIONS)
def test_a_large_project_agrees_and_keeps_its_history_for_an_always_line(create, shape, monkeypatch):
    rows = made_up(shape).with_columns(
        user=pl.when(pl.int_range(900) < 250).then(pl.lit("scan")).otherwise("user")
    )
    small = create(rows, **OPTIONS[shape])
    small.tune(policy=[SCANNER])
    same = ["novelty", "decided_by", "novel"]
    expected = small.score().select(same)
    monkeypatch.setattr(parts, "CELLS_PER_PART", 600)
    monkeypatch.setattr(constants, "WHOLE_UP_TO", 100)
    monkeypatch.setattr(feature_cache, "TAIL_CELLS", 400)
    project = create(rows, **OPTIONS[shape])
    assert not project.score()["decided_by"].eq("policy").any()
    project.tune(policy=[SCANNER])
    assert_frame_equal(project.score().select(same), expected)
    tag_cards(project)
    cached = {path: path.stat().st_mtime_ns for path in (project.folder / "cache").rglob("*.npy")}
    project.tune(policy=[SCANNER, FEED | {"value": "bob"}])
    assert project.score().filter(decided_by="policy", label="interesting").height
    assert cached and cached == {
        path: path.stat().st_mtime_ns for path in (project.folder / "cache").rglob("*.npy")
    }


@pytest.mark.parametrize("shape", OPTIONS)
def test_a_policy_that_leaves_nothing(create, shape, method):
    project = create(made_up(shape), **OPTIONS[shape], method=method)
    project.tune(policy=[SCANNER | {"value": "*"}])
    scored = project.score()
    assert set(scored["decided_by"]) == {"policy"} and not project.queue(3) and project.status()["rows"]
    project.tag(scored[0, 0], "interesting")
    assert project.score()["decided_by"][:2].to_list() == ["tag", "policy"]


@pytest.mark.parametrize("shape", OPTIONS)
def test_a_tag_decides_a_row_that_is_set_aside_and_teaches_nothing(create, shape, method, tmp_path):
    project = create(made_up(shape), **OPTIONS[shape], method=method)
    project.tune(policy=[SCANNER])
    tag_cards(project)
    before = project.score()
    id = before.filter(decided_by="policy")[0, 0]
    assert "decided by the policy" in project.explain(id).headline
    project.tag(id, "interesting")
    after, others = project.score(), pl.first() != id
    assert after.filter(~others).select("label", "decided_by").row(0) == ("interesting", "tag")
    assert_frame_equal(*(each.filter(others).select("label", "probability") for each in (after, before)))
    assert project.status()["events"] == 3
    project.report(tmp_path / "report.html")


def test_an_always_row_is_an_episode_alone_and_moves_no_other_row(create):
    rows = with_mallory(made_up("series"), 500)
    project = create(rows, **OPTIONS["series"])
    tag_cards(project)
    project.tune(least_rows=5)
    before = project.score()
    project.tune(policy=[FEED | {"note": ""}])
    after, said = project.score(), "policy: value 'mallory'"
    assert_frame_equal(
        *(each.filter(pl.col("row") != "500")["label", "probability"] for each in (before, after))
    )
    found = project.explain("500")
    assert found.reason.startswith(said) and project.explain(found.incident).reason.startswith(said)
    assert project.explain(found.incident).reason.count(said) == 1
    assert project.explain(found.incident).basis == "1 row: 0 read, 1 by the policy"
    project.tag("500", "uninteresting")
    assert (project.explain("500").label, project.explain("500").decided_by) == ("uninteresting", "tag")


def test_a_watch_sends_each_further_always_line_but_not_the_past(create, watch, method):
    project, at = create(made_up("log"), **OPTIONS["log"], method=method), 9 * DAY
    watch(project, line(at - HOUR / 2))
    project.tune(policy=[FEED, FEED | {"value": "eve", "note": "feed 13"}, FEED | {"value": "bob"}, SCANNER])
    assert not watch(project, line(at + 5 * HOUR)) and project.incidents().height > 20
    (sent,) = watch(project, line(at := at + 9 * HOUR, "mallory"))
    assert sent["score"] > 25 and "feed 12" in sent["text"]
    assert sent["reason"].startswith("policy: feed 12") and "feed 12" in project.queue(1)[0].reason
    project.tag(sent["id"], "uninteresting")
    assert not watch(project, line(at + MINUTE), *(line(at + MINUTE, f"scan-{n}", "copy") for n in range(99)))
    assert project.explain(sent["row_ids"][0]).decided_by == "tag"
    (again,) = watch(project, line(at + 2 * MINUTE, "mallory"))
    assert again["id"] == sent["id"] and "reopened" in again["changes"]
    (other,) = watch(project, line(at + 6 * MINUTE, "eve"))
    assert other["id"] == sent["id"] and "feed 13" in other["reason"] and "scan" not in json.dumps(other)
    assert project.lines(sent["row_ids"][0], None).height == 102


def test_a_saved_model_remembers_an_always_alert_until_its_window_ends(create, method, tmp_path):
    at, path = 9 * DAY, tmp_path / "model.json"
    project = create(
        pl.concat([made_up("log"), line(at, "mallory")], how="diagonal"), **OPTIONS["log"], method=method
    )
    project.tune(policy=[FEED])
    tag_cards(project)
    project.model().save(path)
    for batch, ruled in [
        ([line(at + MINUTE, "mallory", host="b")], [True]),
        ([line(at + 2 * MINUTE, host=host) for host in "abc"], [True, True, False]),
        ([line(at + HOUR)], [False]),
    ]:
        scored = (model := Model.load(path)).score(pl.concat(batch))
        assert scored["reason"].fill_null("").str.starts_with("policy: feed 12").to_list() == ruled
        model.after(pl.concat(batch)).save(path)


def test_always_wins_over_never(create, watch, method):
    project = create(made_up("log"), **OPTIONS["log"], method=method)
    project.tune(policy=[{"action": "never", "entity": "a"}, FEED])
    (sent,) = watch(project, line(9 * DAY, "mallory"), line(10 * DAY, alert="wipe"))
    assert sent["reason"] == "policy: feed 12" and "mallory" in json.dumps(sent["fields"])
    assert project.explain(sent["row_ids"][0]).reason == "policy: feed 12"
    assert "feed 12" in project.queue(1)[0].reason


def pumps():
    rng, step = np.random.default_rng(0), np.arange(24 * 30)
    return pl.concat(
        pl.DataFrame({"time": [START + int(n) * HOUR for n in step], "host": host}).with_columns(
            flow=50 + rng.normal(size=len(step)), heat=20 + rng.normal(size=len(step))
        )
        for host in "abc"
    ).sort("time", "host")


def days(first, end):
    return pl.col("time").is_between(START + first * DAY, START + end * DAY, closed="left")


def stop(**cells):
    return {"action": "never", "entity": "a", "start": "2026-03-22", "end": "2026-03-23"} | cells


PLANNED, REAL = (days(*span) & (pl.col("host") == "a") for span in ((20, 22), (25, 27)))


def test_a_counter_does_not_alarm_after_a_planned_stop(create, watch):
    rows = pumps().with_columns(flow=pl.when(PLANNED | REAL).then(0).otherwise("flow"))
    rows = rows.with_columns(total=pl.col("flow").cum_sum().over("host")).drop("flow")
    project = create(rows.filter(days(0, 19)), time="time", entity="host", roles={"total": "counter"})
    project.tune(policy=[stop()])
    assert not watch(project, rows.filter(days(19, 25)))
    assert watch(project, rows.filter(days(25, 26)))[0]["entities"] == ["a"]


@pytest.mark.parametrize(
    ("field", "problem", "stopping"),
    [
        ("", "silent", lambda rows, when: rows.filter(~when)),
        ("heat", "blank", lambda rows, when: rows.with_columns(heat=pl.when(~when).then("heat"))),
        ("", "stuck", lambda rows, when: rows.with_columns(heat=pl.when(when).then(20.5).otherwise("heat"))),
    ],
)
def test_only_the_stop_that_was_not_planned_is_a_problem(create, watch, field, problem, stopping):
    rows = stopping(pumps(), PLANNED | REAL)
    project = create(rows.filter(days(0, 19)), time="time", entity="host")
    project.tune(policy=[stop(field=field)])
    for span in ((19, 21.9), (21.9, 25)):
        assert not watch(project, rows.filter(days(*span)), type="health")
    assert problem in [
        record["problem"] for record in watch(project, rows.filter(days(25, 27)), type="health")
    ]


def test_status_and_score_miss_only_an_entity_whose_stop_was_not_planned(create, caplog):
    rows = pumps().filter(~(PLANNED | REAL))
    project = create(rows.filter(days(0, 21.9)), time="time", entity="host")
    assert list(project.status()["silent"]) == ["a"]
    project.tune(policy=[stop()])
    assert not project.status()["silent"]
    project.add(rows.filter(days(21.9, 26)))
    assert list(project.status()["silent"]) == ["a"]


def test_a_file_may_be_silent_while_all_entities_stop(create, tmp_path, monkeypatch):
    project = create(pumps().filter(days(0, 19)), time="time", entity="host")
    pumps().filter(days(19, 20)).write_csv(path := tmp_path / "live.csv")
    project.tune(policy=[stop(entity="")])

    def is_silent(day):
        monkeypatch.setattr(health, "time", SimpleNamespace(time=(START + day * DAY).timestamp))
        return any(record.get("problem") == "silent" for record in project.watch(path, once=True))

    assert [is_silent(day) for day in (20, 21.9, 22.05, 22.2)] == [False, False, False, True]


def test_a_line_that_names_a_sensor_leaves_the_others_judged(create, watch):
    rows = pumps().with_columns(heat=pl.when(PLANNED).then(900).otherwise("heat"))
    project = create(rows.filter(days(0, 19)), time="time", entity="host")
    project.tune(policy=[stop(field="heat")])
    assert not watch(project, rows.filter(days(19, 21)))
    (sent,) = watch(
        project, rows.filter(days(21, 25)).with_columns(flow=pl.when(PLANNED).then(5).otherwise("flow"))
    )
    assert "flow" in sent["reason"] and "heat" not in sent["reason"]


def test_lines_that_are_set_aside_give_no_severity_and_are_not_seen_elsewhere(create):
    level = pl.when(pl.col("user").str.starts_with("scan")).then(pl.lit("critical"))
    whole = made_up("log").with_columns(
        level=level.when(alert="shell").then(pl.lit("high")).otherwise(pl.lit("low"))
    )
    first, later = whole[:700], whole[700:]
    ruled, bare = (create(own, **OPTIONS["log"], severity="level") for own in (first, unscanned(first)))

    def grades(project):
        return {column.name: (column.severity, column.weight) for column in project.schema.detectors}

    before = grades(ruled)
    ruled.tune(policy=[SCANNER])
    assert grades(ruled) == grades(bare) != before
    tag_cards(ruled, bare)
    heard = ruled.score(later).filter(pl.col("decided_by").ne_missing("policy"))
    assert_frame_equal(heard, bare.score(unscanned(later)))
    ruled.add(later), bare.add(unscanned(later))
    assert grades(ruled) == grades(bare)
    assert [card.elsewhere for card in ruled.queue(9)] == [card.elsewhere for card in bare.queue(9)]
    ruled.change_policy(remove=[1])
    assert grades(ruled) == grades(create(whole, **OPTIONS["log"], severity="level"))


def test_dropping_old_rows_changes_no_label(create, tmp_path):
    for shape in ("log", "series"):
        whole = made_up(shape)
        kept, dropping = projects = [create(whole[:600], **OPTIONS[shape]) for _ in range(2)]
        whole[600:].write_csv(path := tmp_path / f"{shape}.csv")
        for project, keep in zip(projects, (None, "2d"), strict=True):
            project.tune(policy=[SCANNER])
            project.watch(path, once=True, keep=keep)
        left = dropping.score()["decided_by", "label", "novel"]
        assert left.height < kept.score().height / 2
        assert_frame_equal(left, kept.score().tail(left.height).select(left.columns))


def test_rules_do_not_see_the_lines_that_are_set_aside(create):
    whole = made_up("log")
    ruled, bare = (create(own, **OPTIONS["log"]) for own in (whole, unscanned(whole)))
    ruled.tune(policy=[SCANNER])
    tag_cards(ruled, bare)
    assert bare.rules().height
    assert_frame_equal(ruled.rules(), bare.rules())


def test_no_row_is_like_one_that_is_set_aside(create):
    whole = made_up("table")
    ruled, bare = (create(own, **OPTIONS["table"]) for own in (whole, unscanned(whole)))
    ruled.tune(policy=[SCANNER])
    likeness, aside = Likeness(ruled.fit().prepared), whole["user"].str.starts_with("scan").to_numpy()
    alike = likeness.of_all(int(aside.argmin()))
    assert alike[~aside].tolist() == Likeness(bare.fit().prepared).of_all(0).tolist()
    assert not alike[aside].any() and not likeness.of_all(int(aside.argmax())).any()
