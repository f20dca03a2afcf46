"""A watch that was stopped half way through a line goes on, under its policy. The fixtures are made up."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from watching import of_type

from raresift import Model, Project
from raresift.store.database import FORMAT_VERSION

HERE = Path(__file__).parent
# The incident whose record waits, the one that `always` makes of the lines to come, and each line's hits.
EXPECTED = {
    "log": ("incident:mail@2026-03-08T00:00:00Z", "incident:user0@2026-03-08T09:55:00Z", [1, 1]),
    "series": ("incident:c@2026-03-10T10:00:00Z", "incident:b@2026-03-11T03:00:00Z", [1, 7]),
}


@pytest.fixture(params=EXPECTED)
def stored(request, tmp_path):
    return shutil.copytree(HERE / "watched3" / request.param, tmp_path / request.param)


def records_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_the_rest(stored):
    for rest in (stored / "rest").iterdir():
        with (stored / "logs" / rest.name).open("ab") as file:
            file.write(rest.read_bytes())


def whole_lines(stored):
    return sum(path.read_bytes().count(b"\n") - (path.suffix == ".csv") for path in stored.glob("logs/*"))


def test_todays_format_has_a_watch():
    assert {path.name for path in HERE.glob(f"watched{FORMAT_VERSION}/*")} == set(EXPECTED)


def test_it_opens_whole(stored):
    sent = records_in(stored / "sent.jsonl")
    confirmed, dismissed = sent[0]["id"], sent[-2]["id"]
    with Project.open(stored / "project") as project:
        assert project.policy().write_csv() == (stored / "policy.csv").read_text()
        assert project.policy_changes().select("by", "action").rows() == [("ann", "always"), ("ben", "never")]
        labels = pl.read_parquet(stored / "labels.parquet")
        assert_frame_equal(project.score().select(labels.columns), labels)
        for id, said in (
            (confirmed, ("interesting", "made up", "ann")),
            (dismissed, ("uninteresting", "a drill", "ben")),
        ):
            account = project.explain(id)
            assert [(each.tag, each.note, each.reviewer) for each in account.statements] == [said]
            assert len(account.revisions) == sum(record["id"] == id for record in sent)
        status = project.status()
        assert status["watch"]["waiting"] == 1
        assert status.get("sources") == ({"alerts": 3019, "vpn": 36} if stored.name == "log" else None)


def test_the_watch_goes_on_with_nothing_lost_or_sent_twice(stored):
    waited, always, hits = EXPECTED[stored.name]
    with Project.open(stored / "project") as project:
        from_elsewhere = len(project.contents().taken) - whole_lines(stored)
        project.watch(stored / "logs", once=True, out=(out := stored / "out.jsonl"))
        assert [(record["id"], record["revision"]) for record in records_in(out)] == [(waited, 1)]
        write_the_rest(stored)
        for _ in range(2):
            project.watch(stored / "logs", once=True, out=out)
        # What `never` sets aside would be a further incident.
        sent = [(record["id"], record["revision"]) for record in of_type(records_in(out), "incident")]
        assert sent == [(waited, 1), (waited, 2), (always, 1)]
        assert len(project.contents().taken) == from_elsewhere + whole_lines(stored)
        assert project.policy()["hits"].to_list() == hits
        watch = project.status()["watch"]
        assert (watch["waiting"], watch["skipped"]) == (0, {})


def test_a_model_keeps_its_policy(stored):
    write_the_rest(stored)
    decided = Model.load(stored / "model.json").score(stored / "logs").filter(decided_by="policy")
    events, set_aside = decided.filter(label="interesting"), decided.filter(label="uninteresting")
    assert [events.height, set_aside.height] == EXPECTED[stored.name][2]
    assert pl.read_csv(stored / "policy.csv")["note"][0] in events["reason"][0]
