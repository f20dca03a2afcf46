"""Whether disk and memory level off under `watch --keep 2d`, when each day's addresses are all new.

    python benchmarks/watch_keep.py [--addresses-a-day N] [--days N]

The log is made up, and its addresses are the entities. Exits with 1 if either grows in the last third.
"""

import argparse
import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from measuring import run

from raresift import Project

START, DAY = 1_750_032_000, 86_400
MOST_GROWTH = 1.1


def requests(day: int, count: int) -> pl.DataFrame:
    """One from each address."""
    rng, number = np.random.default_rng(day), pl.int_range(count) + day * count
    return pl.select(
        time=pl.Series(START + np.sort(rng.integers(day * DAY, (day + 1) * DAY, count))),
        client=pl.format("10.{}.{}.{}", number // 65_536, number // 256 % 256, number % 256),
        alert=pl.Series(rng.choice(["GET 200", "GET 404", "POST 200"], count, p=[0.8, 0.15, 0.05])),
        page=pl.format("/item/{}", pl.Series(rng.integers(0, 50, count))),
    )


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--addresses-a-day", type=int, default=20_000)
    parser.add_argument("--days", type=int, default=24)
    options = parser.parse_args()
    logging.getLogger("raresift").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        project, log, costs = Path(scratch, "project"), Path(scratch, "access.jsonl"), []
        first = requests(0, options.addresses_a_day)
        Project.create(project, first, detector="alert", time="time", entity="client").close()
        for day in range(1, options.days + 1):
            with log.open("ab") as file:
                requests(day, options.addresses_a_day).write_ndjson(file)
            seconds, gigabytes = run("watch", project, log, "--once", "--keep", "2d")
            costs.append((disk := megabytes(project), gigabytes))
            print(f"day {day}: {disk:.1f} MB on disk, {gigabytes:.2f} GB, {seconds:.1f} s", flush=True)
    _, middle, last = (third.max(axis=0) for third in np.array_split(np.array(costs), 3))
    disk, memory = last / middle
    print(f"the last third against the one before: {disk:.2f} the disk, {memory:.2f} the memory")
    return int(max(disk, memory) > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
