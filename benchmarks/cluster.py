"""Rates of `init` and `score` on a local Dask cluster of two worker processes, per million rows.

    python benchmarks/cluster.py [--rows 10000000] [--files 10]

Traffic is all that crosses the loopback interface, so keep the machine quiet.
"""

import argparse
import tempfile
from pathlib import Path

import distributed
import polars as pl
import psutil
from scale import KNOWN, made_up, planted_rows, run

from raresift import Project


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def traffic() -> float:
    return (
        sum(n.bytes_sent for name, n in psutil.net_io_counters(pernic=True).items() if name[:2] == "lo") / 1e6
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--files", type=int, default=10)
    options = parser.parse_args()
    millions = options.rows / 1e6
    layout = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with tempfile.TemporaryDirectory() as scratch, distributed.LocalCluster(**layout) as cluster:
        data, project, out = (Path(scratch, name) for name in ("data", "project", "out"))
        data.mkdir()
        for number, part in enumerate(
            pl.concat(made_up(options.rows)).iter_slices(options.rows // options.files)
        ):
            part.write_parquet(data / f"{number:05}.parquet")

        def measure(*command: object) -> None:
            before = traffic()
            seconds, gigabytes = run(*command, "--scheduler", cluster.scheduler_address)
            print(
                f"{command[0]:6}{2 * seconds / millions:5.1f} core seconds and "
                f"{(traffic() - before) / millions:.1f} MB of messages; the client held {gigabytes:.2f} GB"
            )

        measure("init", project, data)
        with Project.open(project) as opened:
            for row in planted_rows(options.rows)[:KNOWN]:
                opened.tag(str(row + 1), "interesting")
        measure("score", project, "--out", out)
        for folder in (data, project / "rows", project / "cache", out):
            print(f"{folder.name:6}{megabytes(folder) / millions:5.0f} MB on disk")


if __name__ == "__main__":
    main()
