"""Nothing that nobody has seen is dismissed. All data is made up."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from quiet_site import DAY, LOG, START, alerts_at, quiet_days

from raresift import Model

ATTACK = pl.concat(
    [
        alerts_at(4 * DAY + 3600, "web", *["http error"] * 4796),
        alerts_at(4 * DAY + 7200, "web", "sudo to root", "new admin"),
        alerts_at(4 * DAY + 7500, "db", "new admin"),
    ]
)
SCAN, ROOT, LOOKALIKE = "web@2026-03-06T01:00:00Z", "web@2026-03-06T02:00:00Z", "db@2026-03-06T02:05:00Z"


def dismiss(project, count):
    for card in project.queue(count):
        project.tag(card.id, "uninteresting")


def novel(scored):
    return dict(scored.filter("novel").select(pl.first(), "reason").iter_rows())


@pytest.mark.parametrize("with_an_event", [False, True])
def test_an_attack_after_quiet_days_is_novel_until_it_has_a_verdict(create, tmp_path, with_an_event):
    project = create(quiet_days(0, 4), **LOG)
    if with_an_event:
        project.tag(project.queue(1)[0].id, "interesting")
    dismiss(project, 20)
    project.export(tmp_path / "model.json")
    model, later = Model.load(tmp_path / "model.json"), pl.concat([quiet_days(4, 5), ATTACK])
    scored = model.score(later)
    assert_frame_equal(scored, project.score(later))
    reasons = novel(scored)
    assert list(reasons) == [SCAN, ROOT, LOOKALIKE]
    assert reasons[SCAN] == "new: http error: 4,796 alerts, 4688 times the usual"
    assert "sudo to root: 1 alert, never seen in an earlier hour" in reasons[ROOT]
    labels, are_ambiguous = scored.filter("novel")["label", "ambiguous"]
    assert all(are_ambiguous) and set(labels) <= {None, "interesting" if with_an_event else None}
    assert scored["ambiguous"].sum() <= 15
    assert set(reasons) <= set(model.episodes(later)["peak_id"])

    project.add(later)
    assert list(novel(project.score())) == list(reasons)
    cards = project.queue(3)
    assert {card.id for card in cards if card.why == "novel"} == {SCAN, ROOT, LOOKALIKE}
    assert not set(reasons) & {card.id for card in project.audit(10**6)}
    project.tag(ROOT, "uninteresting")
    assert list(novel(project.score())) == [SCAN, LOOKALIKE]  # a dismissal holds on its own host


def test_a_rare_kind_stops_being_novel_as_it_recurs(create):
    rare = [alerts_at(3 * DAY + 7200 * turn, "mail", "cpu load") for turn in range(14)]
    reasons = list(novel(create(pl.concat([quiet_days(0, 5), *rare]), **LOG).score()).values())
    assert reasons[0] == "new: cpu load: 1 alert, never seen in an earlier hour"
    assert 1 < len(reasons) < len(rare) / 2
    for hours, reason in enumerate(reasons[1:], 1):
        assert reason.startswith(f"new: cpu load: 1 alert, seen in only {hours} earlier hour")


def pump(first, rows):
    rng = np.random.default_rng(first)
    return pl.DataFrame(
        {
            "time": START + first + np.arange(rows),
            "current": rng.uniform(0.15, 3.3, rows),
            "flow": rng.normal(32, 1, rows),
            "mode": rng.choice(["run", "idle"], rows),
        }
    )


def test_a_motor_that_stops_is_one_episode(create):
    project = create(pump(0, 2000), time="time")
    project.tag(project.queue(1)[0].id, "interesting")
    dismiss(project, 20)
    stopped = pl.int_range(pl.len()).is_between(100, 299)
    later = pump(2000, 500).with_columns(current=pl.when(stopped).then(0).otherwise("current"))
    scored = project.score(later)
    assert scored["novel"].arg_true().to_list() == list(range(100, 300))
    assert scored["reason"][100].startswith("new: current is 0, where it was from 0.15")
    assert scored["episode"][100:300].null_count() == 0 and scored["episode"][100:300].n_unique() == 1
    project.add(later)
    project.add(pump(2500, 100))
    assert project.score()["novel"].sum() == 200
    first, second = project.queue(2)
    assert first.why == "novel" != second.why
    project.tag(first.id, "uninteresting")
    assert not project.score()["novel"].any()


def test_a_verdict_on_a_table_clears_only_what_is_like_it(create):
    project = create(pump(0, 1000).drop("time"))
    later = (
        pump(1, 4)
        .drop("time")
        .with_columns(flow=pl.Series([60.0, 61, 900, 32]), mode=pl.Series([*["run"] * 3, "purge"]))
    )
    project.add(later)
    assert list(novel(project.score())) == ["1001", "1002", "1003", "1004"]
    project.tag("1001", "uninteresting")
    assert list(novel(project.score())) == ["1003", "1004"]
    assert novel(project.score())["1004"] == "new: mode is purge for the first time"
    project.tune(weights={"mode": 0}, directions={"flow": "low"})
    assert not novel(project.score())


def test_ordinary_rows_are_seldom_novel_however_wide_or_wild_the_table(create):
    def table(seed):
        rng = np.random.default_rng(seed)
        columns = {f"tail{i}": rng.pareto(2, 1500) for i in range(5)}
        columns |= {f"bell{i}": rng.normal(0, 1, 1500) for i in range(40)}
        columns |= {f"flag{i}": rng.random(1500) < 0.0005 for i in range(60)}
        return pl.DataFrame(columns | {"name": pl.Series(rng.zipf(1.7, 1500)).cast(pl.String) + "x"})

    assert create(table(0)).score(table(1))["novel"].mean() <= 0.005


def test_the_papers_method_knows_no_novel_rows(create):
    assert not create(quiet_days(0, 4), **LOG, method="paper").score(ATTACK)["novel"].any()


@pytest.mark.parametrize("is_dismissed", [False, True])
def test_a_rare_kind_of_the_gravest_is_news_on_each_host_where_new_kinds_are_frequent(create, is_dismissed):
    odd = [alerts_at(hour * 3600, "mail", f"odd {hour}") for hour in range(0, 72, 2)]
    grave = [(3, "web"), (4, "db"), (5, "db")]
    pairs = [alerts_at(day * DAY + 3600, host, "root shell") for day, host in grave]
    mild = [alerts_at(day * DAY + 7200, host, "update") for day, host in grave]
    log = pl.concat([quiet_days(0, 6), *odd, *pairs, *mild])
    level = pl.when(alert="root shell").then(pl.lit("critical")).otherwise(pl.lit("low"))
    project = create(log.with_columns(level=level), **LOG, severity="level")
    if is_dismissed:
        project.tag("web@2026-03-05T01:00:00Z", "uninteresting")
    later = project.score().filter("novel", pl.col("id").str.contains("03-0[67]"))
    assert later["id"].to_list() == ["db@2026-03-06T01:00:00Z"]


def test_a_flood_is_news_on_each_host_of_a_log_that_has_few_alerts(create):
    few = [alerts_at(hour * 3600, host, "dns") for hour in range(0, 120, 12) for host in ("web", "db")]
    floods = [alerts_at(day * DAY + 3600, host, *["dns"] * 200) for day, host in ((3, "web"), (4, "db"))]
    novel = create(pl.concat([*few, *floods]), **LOG).score().filter("novel")
    assert sorted(novel["id"]) == ["db@2026-03-06T01:00:00Z", "web@2026-03-05T01:00:00Z"]
