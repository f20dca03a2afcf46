"""Memory and time of `init` and `score` on made-up tables, refits on the largest, and planted events.

    python benchmarks/scale.py [--rows 10000000] [--formats parquet,csv] [--folder SCRATCH]

Each table is also run at a tenth of its size. It needs about 1 GB of disk for each 2,000,000 rows.
Exits with 1 if a target is missed.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from measuring import run

from raresift import Project
from raresift.io.formats.write import write_parts

MOST_GIGABYTES, MOST_GROWTH, MOST_REFIT_SECONDS = 1.5, 12, 1.0
ROWS_PER_PART, PLANTED, KNOWN, CARDS = 100_000, 100, 3, 150


def planted_rows(rows: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(rows, PLANTED, replace=False))


def made_up(rows: int) -> Iterator[pl.DataFrame]:
    """30 flags, 10 counts and 10 measures. An event is three values that are each in 1% of all rows."""
    planted = planted_rows(rows)
    for start in range(0, rows, ROWS_PER_PART):
        rng, height = np.random.default_rng(start), min(ROWS_PER_PART, rows - start)
        columns = {f"flag{i}": (rng.random(height) < 0.01 * (1 + i % 10)).astype(int) for i in range(30)}
        columns |= {f"count{i}": rng.poisson(0.5 + i, height) for i in range(10)}
        columns |= {f"measure{i}": rng.normal(100, 10, height).round(3) for i in range(10)}
        events = planted[(planted >= start) & (planted < start + height)] - start
        columns["flag0"][events] = 1
        columns["measure0"][events] = rng.uniform(124, 128, len(events)).round(3)
        columns["measure1"][events] = rng.uniform(72, 76, len(events)).round(3)
        yield pl.DataFrame(columns)


def init_and_score(folder: Path, rows: int, ending: str) -> tuple[float, float]:
    """Three events are tagged in between, so that scoring has a network."""
    data, project = folder / f"rows.{ending}", folder / "project"
    shutil.rmtree(project, ignore_errors=True)
    write_parts(made_up(rows), data)
    init = run("init", project, data)
    with Project.open(project) as opened:
        for row in planted_rows(rows)[:KNOWN]:
            opened.tag(str(row + 1), "interesting")
    score = run("score", project, "--out", folder / "scores.parquet")
    print(
        f"{ending:8}{rows:>11,} rows: init {init[0]:6.1f} s, {init[1]:.2f} GB; "
        f"score {score[0]:6.1f} s, {score[1]:.2f} GB",
        flush=True,
    )
    data.unlink()
    return init[0] + score[0], max(init[1], score[1])


def review(project: Path, rows: int) -> float:
    """Answer cards five at a time, and give the longest refit."""
    events, seconds = {str(row + 1) for row in planted_rows(rows)}, []
    with Project.open(project) as opened:
        opened.queue(5)
        for _ in range(CARDS // 5):
            for card in opened.queue(5):
                opened.tag(card.id, "interesting" if card.id in events else "uninteresting")
            start = time.perf_counter()
            opened.queue(5)
            seconds.append(time.perf_counter() - start)
        found = opened.status()["events"] - KNOWN
    print(
        f"{'':19} {CARDS} cards found {found} of {PLANTED - KNOWN} planted events; "
        f"refit {np.median(seconds):.2f} s, at most {max(seconds):.2f} s",
        flush=True,
    )
    return max(seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--formats", default="parquet,csv")
    parser.add_argument("--folder", help="where the tables are written")
    options = parser.parse_args()
    formats, met = options.formats.split(","), True
    print(f"{os.cpu_count()} cores")
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        init_and_score(Path(scratch), 20_000, formats[0])  # compiles the loops
        for ending in formats:
            times = []
            for rows in (options.rows // 10, options.rows):
                seconds, gigabytes = init_and_score(Path(scratch), rows, ending)
                times.append(seconds)
                met &= gigabytes <= MOST_GIGABYTES
                if ending == formats[0]:
                    met &= review(Path(scratch, "project"), rows) <= MOST_REFIT_SECONDS
            print(f"{ending:8}ten times the rows took {times[1] / times[0]:.1f} times as long", flush=True)
            met &= times[1] <= MOST_GROWTH * times[0]
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
