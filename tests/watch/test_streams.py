"""The follower alone, under far more rough handling than a whole watch has time for. All data is made up."""

import gzip
from contextlib import closing

import numpy as np
import pytest
from quiet_site import quiet_days
from watching import as_text

from raresift.io.columns import Column, Schema
from raresift.store.database import Database
from raresift.store.watch_state import WatchState
from raresift.watch import following
from raresift.watch.following import Follower, Inputs
from raresift.watch.streams import Streams
from raresift.watch.tracing import Tracer

SCHEMA = Schema(tuple(Column(name, "context") for name in ("time", "host", "alert")))


def rotate(path, rng, turn):
    """By renaming or by truncating in place, and packed or not."""
    old = path.with_name(f"{path.name}-{20260100 + turn}")
    content = path.read_bytes()
    path.write_bytes(b"") if rng.random() < 0.5 else path.rename(old)
    if rng.random() < 0.5:
        old.unlink(missing_ok=True)
        old, content = old.with_name(f"{old.name}.gz"), gzip.compress(content)
    old.write_bytes(content)


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
@pytest.mark.parametrize("seed", range(5))
def test_any_tearing_and_rotation_gives_each_line_once_and_in_order(
    logs, tmp_path, monkeypatch, ending, seed
):
    monkeypatch.setattr(following, "CHUNK", 300)
    rng, path, taken = np.random.default_rng(seed), logs / f"a.{ending}", []
    text = as_text(quiet_days(0, 1).head(150), ending)
    with closing(Database(tmp_path, new=True)) as database:
        streams, at, turn = Streams(notes := WatchState(database)), 0, 0
        while at < len(text):
            size = int(rng.choice([3, 30, 300]) * rng.random()) + (1 if at else 40)
            with path.open("ab") as file:
                file.write(text[at : (at := at + size)])
            if rng.random() < 0.25:
                rotate(path, rng, turn := turn + 1)
            if rng.random() >= 0.5 and at < len(text):
                continue
            tracer = Tracer(notes, streams, {}, lambda path: pytest.fail(f"lost {path}"))
            follower = Follower(streams, SCHEMA, Inputs((), ()), tracer.has_moved)
            for family in tracer.families(logs):
                for chunk in follower.findings(family, lambda found: True):
                    taken += filter(None, chunk.data.splitlines())
                    for stream in filter(None, (chunk.ended, chunk.stream)):
                        streams.put(stream)
            tracer.settle(())
    assert taken == text.splitlines()[ending == "csv" :]
