"""Time and memory of a hunt's start on a million lines with all their fields, and of the cards after `add`.

    python benchmarks/wide_log.py alerts.json[.gz] [--lines 1000000]

The log is one of Wazuh's. It is repeated on other hosts and days. Exits with 1 if a target is missed.
"""

import argparse
import gzip
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count, islice
from pathlib import Path

import polars as pl
from measuring import run

SITES, ADDED = 8, 5000
MOST_OF_POLARS, MOST_GIGABYTES, MOST_AFTER_ADD = 6, 2, 1.5


def repeated(log: Path) -> Iterator[str]:
    with gzip.open(log) if log.suffix == ".gz" else log.open("rb") as file:
        records = [json.loads(line) for line in file]
    stamp = "timestamp" if "timestamp" in records[0] else "@timestamp"
    times = [datetime.fromisoformat(record[stamp]) for record in records]
    span = timedelta(days=(max(times) - min(times)).days + 1)
    for turn in count():
        for record, when in zip(records, times, strict=True):
            record.pop("truth", None)
            for site in range(SITES):
                agent = record["agent"] | {"name": f"site{site}-{record['agent'].get('ip')}"}
                yield json.dumps(record | {stamp: (when + turn * span).isoformat(), "agent": agent}) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("log", type=Path)
    parser.add_argument("--lines", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lines, (project, first, later) = (
            repeated(options.log),
            (Path(scratch) / n for n in ("p", "a.json", "b.json")),
        )
        for path, length in ((first, options.lines), (later, ADDED)):
            with path.open("w") as file:
                file.writelines(islice(lines, length))
        schema = pl.scan_ndjson(first, infer_schema_length=200_000).collect_schema()
        began = time.perf_counter()
        pl.read_ndjson(first, schema=schema)
        peer = time.perf_counter() - began
        steps = {"init": run("init", project, first), "first cards": run("queue", project)}
        steps |= {"cards again": run("queue", project), "add": run("add", project, later)}
        steps["cards after add"] = run("queue", project)
    for name, (seconds, gigabytes) in steps.items():
        print(f"{name:18}{seconds:7.1f} s{gigabytes:7.2f} GB")
    figures = {
        "init and first cards, times Polars' parse": (
            (steps["init"][0] + steps["first cards"][0]) / peer,
            MOST_OF_POLARS,
        ),
        "peak gigabytes": (max(gigabytes for _, gigabytes in steps.values()), MOST_GIGABYTES),
        "cards after add, times those before": (
            steps["cards after add"][0] / steps["cards again"][0],
            MOST_AFTER_ADD,
        ),
    }
    for name, (figure, target) in figures.items():
        print(f"{name}: {figure:.2f} (target {target})")
    sys.exit(any(figure > target for figure, target in figures.values()))


if __name__ == "__main__":
    main()
