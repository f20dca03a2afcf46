"""What a long policy costs. The log and the addresses are made up.

python benchmarks/policy.py [LINES_OF_THE_LOG]
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from raresift import Project
from raresift.messages import notices_withheld
from raresift.policy.matching import Matcher

POLICY_LINES = 100_000
rng = np.random.default_rng(0)


def addresses(count: int) -> pl.Series:
    return pl.Series([".".join(map(str, each)) for each in rng.integers(1, 224, (count, 4)).tolist()])


def log(count: int, first_second: int, peers: pl.Series) -> pl.DataFrame:
    numbers = {name: rng.integers(most, size=count) for name, most in (("h", 50), ("k", 40), ("p", 60_000))}
    return pl.DataFrame({**numbers, "peer": peers.gather(rng.integers(len(peers), size=count))}).select(
        time=1_770_000_000 + first_second + pl.int_range(pl.len()),
        host=pl.format("host-{}", "h"),
        alert=pl.format("kind {}", "k"),
        peer="peer",
        text=pl.format("refused {} port {}", "peer", "p"),
    )


@contextmanager
def timed(what: str) -> Iterator[None]:
    began = time.process_time()
    yield
    print(f"{what:<45}{time.process_time() - began:8.3f} s of processor time")


def main(folder: Path, count: int) -> None:
    peers = addresses(50_000)
    ranges = addresses(POLICY_LINES // 5) + pl.Series(
        [f"/{n}" for n in rng.integers(22, 32, POLICY_LINES // 5)]
    )
    values = pl.concat([peers[:100], ranges, addresses(POLICY_LINES - 100 - len(ranges))])
    pl.DataFrame({"action": "always", "value": values, "note": "feed"}).write_csv(folder / "policy.csv")
    Project.create(folder / "p", log(count, 0, peers), time="time", entity="host", detector="alert").close()
    for name, policy in (("no policy", "default"), ("policy", folder / "policy.csv")):
        with Project.open(folder / "p") as project:
            with timed(f"{name}: tune, with its hits"):
                project.tune(policy=policy)
            lines = project.line_rows
            assert lines
            with timed(f"{name}: match every line"):
                matcher = Matcher(project.settings.policy, project.schema, lines.schema)
                hits = sum(int((matcher.decide(frame) >= 0).sum()) for _, frame in lines.frames(""))
            print(f"  {hits:,} of {len(lines):,} lines match")
        with timed(f"{name}: open, and read the settings"), Project.open(folder / "p") as project:
            _ = project.settings
        with Project.open(folder / "p") as project:
            for run in ("first", "second", "third"):
                count += 1000
                log(1000, count, peers).write_ndjson(path := folder / f"{count}.jsonl")
                with timed(f"{name}: {run} watch of 1,000 new lines"):
                    project.watch(path, once=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, notices_withheld():
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 200_000)
