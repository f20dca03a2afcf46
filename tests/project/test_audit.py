import re

import numpy as np
import polars as pl
import pytest
import samples

from raresift import Project
from raresift.core.bound import best_bound, missed_at_most
from raresift.project.tags.audit import Bound


def ids(cards):
    return [card.id for card in cards]


def clear(project, some):
    project.import_tags(pl.DataFrame({"id": some, "tag": "uninteresting"}))


@pytest.fixture
def project(create, alerts):
    project = create(alerts)
    samples.answer(project, alerts, 30)
    return project


def test_an_audit_draws_every_dismissed_row_once_and_ends_exact(trained):
    dismissed = trained.score().filter(pl.col("decided_by") != "tag", label="uninteresting")["row"]
    assert trained.bound().missed_at_most == len(dismissed)
    drawn = ids(trained.audit(1000))
    assert sorted(drawn) == sorted(dismissed) and drawn != dismissed.to_list()
    clear(trained, drawn)
    assert trained.bound().missed_at_most == 0 and trained.audit(5) == []


def test_only_the_unbroken_run_counts_and_the_audit_continues(project):
    drawn = ids(project.audit(30))
    clear(project, drawn[:10:-1] + drawn[:10])
    bound = project.bound()
    assert (bound.answered, bound.missed_at_most) == (10, best_bound(bound.dismissed, 10))
    with Project.open(project.folder) as again:
        assert ids(again.audit(1)) == [drawn[10]]
    clear(project, [drawn[10]])
    assert project.bound().missed_at_most == best_bound(bound.dismissed, 30)


def test_events_and_unsure_count_and_train_without_changing_the_audit(project):
    drawn, before, events = ids(project.audit(40)), project.bound(), project.status()["events"]
    project.tag(drawn[0], "interesting")
    project.tag(drawn[1], "unsure")
    clear(project, drawn[2:20])
    bound = project.bound()
    assert (bound.dismissed, bound.found) == (before.dismissed, 2)
    assert bound.missed_at_most == missed_at_most(bound.dismissed, np.arange(20) < 2)
    assert ids(project.audit(20)) == drawn[20:]
    assert project.status()["events"] == events + 1 and len(project.status()["found"]) == 30


def test_the_bound_says_when_its_rows_are_no_longer_todays(project):
    first = ids(project.audit(10))
    assert not project.bound().outdated
    project.add(samples.alerts(200, seed=3).with_columns(row="new" + pl.col("row")))
    assert project.bound().newly_dismissed > 150 and ids(project.audit(10)) == first
    project.audit(10, new=True)
    assert (project.bound().outdated, project.bound().audits) == (False, 2)


def test_twins_tighten_only_the_bound_that_assumes_they_agree(create):
    project = create(pl.DataFrame({"a": [1, 2, 3] + [0] * 2000}))
    project.tag("4", "uninteresting")
    project.tune(threshold=1e9)
    project.audit(1)
    bound = project.bound()
    assert (bound.missed_at_most, bound.missed_at_most_if_twins_agree) == (2002, 3)


def test_precision_comes_from_a_random_sample_of_flagged_rows(create):
    table = samples.alerts(3000)
    project, truth = create(table), dict(table.select("row", "truth").rows())
    samples.answer(project, table, 30)
    flagged = project.score().filter(pl.col("decided_by") != "tag", label="interesting")["row"]
    assert project.precision() is None
    for id in ids(project.audit(1000, flagged=True)):
        project.tag(id, samples.CLASSES[truth[id]])
    found, share = project.precision(), np.mean([truth[id] for id in flagged])
    assert (found.low, found.high) == pytest.approx((share, share)) and found.flagged == len(flagged) > 5


def test_from_the_command_line(cli, project):
    assert "cards prove that at most" in cli("audit", project.folder, "-n", 25, "--out", "audit.csv").err
    pl.read_csv("audit.csv").with_columns(tag=pl.lit("uninteresting")).write_csv("audit.csv")
    cli("tag", project.folder, "audit.csv")
    said = cli("audit", project.folder, "-n", 0).err
    assert "Read 25 of" in said and f"at most {project.bound().missed_at_most} events" in said


def test_the_planner_counts_the_answers_so_far_and_keeps_its_promise(project):
    drawn = ids(project.audit(1000))
    for id in (*drawn[:3], drawn[40]):
        project.tag(id, "interesting")
    clear(project, drawn[3:20])
    plan = project.plan(wanted=15)
    needed = min(cards for cards, missed in plan.bounds.items() if missed <= 15)
    assert (plan.answered, plan.found, max(plan.bounds)) == (20, 3, len(drawn) - 21)
    clear(project, ids(project.audit(needed - 1)))
    assert project.bound().missed_at_most > 15
    clear(project, ids(project.audit(1)))
    assert project.bound().missed_at_most == plan.bounds[needed]
    assert 0 in project.plan(wanted=15).bounds


@pytest.mark.parametrize(
    ("newly", "no_longer", "outdated"), [(2, 0, False), (20, 300, False), (70, 0, True), (0, 600, True)]
)
def test_only_a_material_change_outdates_a_bound(newly, no_longer, outdated):
    assert Bound(126, 10_000, 300, 0, 126, 1, "", newly, no_longer).outdated == outdated


def test_two_more_rows_are_named_with_no_nudge(cli, project, alerts):
    project.audit(1)
    quiet = alerts.filter(port_scan=0, new_admin=0, failed_logins=0, protocol="tcp", truth=0).head(2)
    project.add(quiet.with_columns(row="new" + pl.col("row")))
    said = cli("audit", project.folder, "-n", 0).err
    assert "not covered" in said and "--new" not in said


def test_precision_is_rounded_outwards_ends_exact_and_says_when_it_is_old(cli, create):
    table = samples.alerts(3000)
    project = create(table)
    samples.answer(project, table, 30)
    drawn = ids(project.audit(1000, flagged=True))
    assert not project.precision().outdated

    def said():
        return cli("audit", project.folder, "--flagged", "-n", 0).err

    project.import_tags(pl.DataFrame({"id": drawn[:8], "tag": ["uninteresting"] + ["interesting"] * 7}))
    found, (low, high) = project.precision(), map(int, re.search(r"(\d+)% to (\d+)%", said()).groups())
    assert low <= 100 * found.low < low + 1 and high - 1 < 100 * found.high <= high and not found.is_census
    project.import_tags(pl.DataFrame({"id": drawn[8:], "tag": "interesting"}))
    assert f"{len(drawn) - 1} events ({1 - 1 / len(drawn):.1%})" in said() and "confidence" not in said()
    project.add(samples.alerts(3000, seed=3).with_columns(row="new" + pl.col("row")))
    unread = project.score().filter(pl.col("decided_by") != "tag", label="interesting")
    assert project.precision().newly_flagged == unread.height and "--flagged --new" in said()
    assert project.precision(compare=False).newly_flagged is None
