"""`keep` bounds a project, and what was learned stays. All data is made up."""

import numpy as np
import polars as pl
import pytest
from quiet_site import DAY, LOG, START, alerts_at, quiet_days
from watching import NOON, append, of_type, stored, stormy_days

from raresift import RaresiftError
from raresift.logs import constants
from raresift.project.watching import retention


def features(project, ids):
    prepared = project.fit().prepared
    batch = prepared.batches.batch_at(prepared.rows.positions(ids))
    if not (log := batch.of_log):
        return np.r_[batch.summaries.ravel(), batch.changes.ravel()]
    return np.r_[np.sort(log.alerts.cells, axis=0).ravel(), np.sort(log.surprises.cells["size"]), log.bars]


def test_a_log_keeps_its_tagged_rows_their_lines_and_the_history_of_its_kinds(create, logs, monkeypatch):
    monkeypatch.setattr(retention, "AUDIT_CARDS_SPARED", 2)
    rare = [alerts_at(hour * 3600, "db", "backup") for hour in range(2, 8)]
    history = pl.concat([stormy_days(0, 3), *rare]).sort("time")
    project, whole = create(history, **LOG), create(pl.concat([history, quiet_days(3, 7)]), **LOG)
    project.tag(tagged := "web@2026-03-03T12:00:00Z", "interesting")
    lines, drawn = project.lines(tagged), [card.id for card in project.audit(2)]
    for piece in quiet_days(3, 7).iter_slices(1000):
        append(logs / "a.csv", piece)
        project.watch(logs, once=True, keep="2d")
    ids = project.score().filter(pl.col("time").dt.epoch("s") < START + 4.7 * DAY)["id"]
    assert set(ids) == {tagged, *drawn} and project.lines(tagged).equals(lines)
    assert len(project.line_rows) < 1100 and len(list((project.folder / "rows").iterdir())) < 7
    ids = [tagged, *project.score()["id"].tail(200)]
    assert np.array_equal(features(project, ids), features(whole, ids))
    assert [card.id for card in project.audit(5)] == drawn and project.bound().outdated

    project.tag(drawn[0], "uninteresting")  # so that it refits
    append(
        logs / "a.csv",
        pl.concat([alerts_at(7 * DAY, "db", "backup"), alerts_at(7 * DAY + NOON, "db", "dump")]),
    )
    assert "dump" in of_type(project.watch(logs, once=True), "incident")[-1]["reason"]
    assert project.score()["novel"].tail(2).to_list() == [False, True]
    assert project.add(history) == 0


def test_a_table_keeps_its_row_numbers_and_what_its_first_rows_made_familiar(create, logs):
    rng, hours = np.random.default_rng(0), np.arange(24 * 12).repeat(4)
    table = pl.DataFrame(
        {"time": START + 3600 * hours, "pump": list("abcd") * 288, "flow": rng.normal(size=1152).round(2)}
    ).with_columns(mode=pl.Series(np.where(hours == 5, "rinse", np.where(hours % 2, "high", "low"))))
    first = table[:384].sort("pump", "time")  # so that old rows lie all over it
    project = create(first, time="time", entity="pump")
    project.tag("100", "interesting")
    project.tag("350", "uninteresting")
    before = features(project, ["100", "350"])
    for piece in (table[384:576], table[576:-2]):
        append(logs / "a.csv", piece)
        project.watch(logs, once=True, keep="3d")
        scored, everything = project.score(), pl.concat([first, table[384:]])
        assert everything[scored["id"].cast(int) - 1].equals(stored(project))
    assert scored["id"][:2].to_list() == ["100", "350"] and len(scored) < 96 * 3 + 30
    assert np.array_equal(features(project, ["100", "350"]), before, equal_nan=True)
    with pytest.raises(RaresiftError, match="No row has the id '101'"):
        project.tag("101", "interesting")

    project.tag("1149", "uninteresting")
    append(logs / "a.csv", table[-2:].with_columns(mode=pl.Series(["rinse", "reverse"])))
    assert "1152" in of_type(project.watch(logs, once=True), "incident")[-1]["row_ids"]
    assert project.score()["novel"].tail(2).to_list() == [False, True]


def test_passing_addresses_fill_neither_the_disk_nor_polars_own_list_of_texts(create, logs, monkeypatch):
    monkeypatch.setattr(constants, "MOST_SEEN_ONCE", 600)
    lines = quiet_days(0, 8).with_columns(host=pl.format("client {}", pl.int_range(4000)))
    first, *days = lines.iter_slices(500)
    project, sizes, texts = create(first, **LOG), [], pl.Series(["held"], dtype=pl.Categorical)
    for day in days:
        append(logs / "a.csv", day)
        project.watch(logs, once=True, keep="1d")
        sizes.append(sum(path.stat().st_size for path in (project.folder / "rows").iterdir()))
    assert sizes[-1] < 1.1 * sizes[-4]
    assert not texts.dtype.categories.to_series().str.starts_with("client ").any()


def test_a_user_whose_lines_were_dropped_does_not_become_new(create, logs):
    days = quiet_days(0, 6).with_columns(user=pl.lit("app"))
    logins = [alerts_at(h * 3600, "db", "login").with_columns(user=pl.lit("ann")) for h in range(2, 20)]
    project = create(pl.concat([days[:1000], *logins]).sort("time"), **LOG)
    append(logs / "a.csv", days[1000:])
    project.watch(logs, once=True, keep="2d")
    for second, user in ((6 * DAY, "ann"), (6 * DAY + NOON, "eve")):
        append(logs / "a.csv", alerts_at(second, "db", "login").with_columns(user=pl.lit(user)))
        project.watch(logs, once=True)
    last = project.fit().prepared.batches.batch_at(len(project.rows) - np.array([2, 1]))
    assert set(last.log.surprises.rows) == {1} and "ann" not in stored(project)["user"][:-2]


def test_keep_needs_a_length_and_time(create, logs):
    project = create(quiet_days(0, 1).drop("time"))
    for keep, why in (("90", "is not a length"), ("0d", "is not a length"), ("9d", "needs time")):
        with pytest.raises(RaresiftError, match=why):
            project.watch(logs, once=True, keep=keep)
