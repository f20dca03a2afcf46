"""Time and memory on made-up alert logs and series at full size.

    python benchmarks/in_time.py [month] [sensors] [daily] [plant] [hosts] [columns] [--folder SCRATCH]

Without a name it runs them all, which needs about 8 GB of disk. Exits with 1 if a target is missed.
"""

import argparse
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from measuring import run

from raresift import Project
from raresift.io.formats.write import write_parts

LOG = ("--detector", "alert", "--time", "time", "--entity", "host")
START, DAY, MOST_GIGABYTES = 1_772_409_600, 86_400, 2.0
missed: list[str] = []


def report(what: str, value: float, target: float | None = None) -> None:
    print(f"  {what:58}{value:8.2f}" + (f"   at most {target:g}" if target else ""), flush=True)
    if target and value > target:
        missed.append(what)


def command(what: str, *arguments: object) -> float:
    seconds, gigabytes = run(*arguments)
    report(f"{what}: {seconds:.1f} s, and GB", gigabytes, MOST_GIGABYTES)
    return seconds


def write_day(path: Path, day: int, lines: int, hosts: int, kinds: int = 800) -> Path:
    """Alerts fall evenly in time, so that most windows hold a single one: the dearest case."""
    rng = np.random.default_rng(day)

    def skewed(count: int, power: float) -> pl.Series:
        weights = np.arange(1, count + 1) ** -power
        return pl.Series(rng.choice(count, lines, p=weights / weights.sum())).cast(pl.String)

    seconds = START + day * DAY + np.sort(rng.integers(0, DAY, lines))
    table = {
        "time": pl.from_epoch(pl.Series(seconds)).dt.to_string("%Y-%m-%dT%H:%M:%SZ"),
        "host": "host-" + skewed(hosts, 0.5),
        "alert": "Made-up rule number " + skewed(kinds, 1.1),
    }
    path.parent.mkdir(exist_ok=True)
    pl.DataFrame(table).write_csv(path)
    return path


def scan_and_count(files: list[Path]) -> float:
    start = time.perf_counter()
    window = pl.col("time").str.to_datetime(time_zone="UTC").dt.truncate("5m")
    pl.scan_csv(files).group_by(window, "host", "alert").len().collect()
    return time.perf_counter() - start


def tag_cards(project: Path, sheet: Path) -> None:
    """Every fourth card is called an event, so that there is a network."""
    cards = pl.read_csv(sheet, infer_schema=False).select("id")
    tags = ["uninteresting" if i % 4 else "interesting" for i in range(cards.height)]
    cards.with_columns(tag=pl.Series(tags)).write_csv(tagged := sheet.with_name("tags.csv"))
    command("tag", "tag", project, tagged)


def month(folder: Path) -> None:
    """10,000,000 alerts of 5,000 hosts and 800 kinds, in 30 daily files"""
    files = [write_day(folder / f"log/{day:02}.csv", day, 333_334, 5_000) for day in range(30)]
    project, polars = folder / "soc", min(scan_and_count(files) for _ in range(2))
    report("Polars' scan and count, seconds", polars)
    first = command("init", "init", project, folder / "log", *LOG)
    first += command("first queue", "queue", project, "--out", folder / "cards.csv")
    report("init and the first cards, against Polars", first / polars, 30)
    tag_cards(project, folder / "cards.csv")
    report("a later queue, against Polars", command("later queue", "queue", project) / polars, 4)
    command("score --events", "score", project, "--events", "--out", folder / "events.parquet")
    with Project.open(project) as opened:
        cards, seconds = opened.queue(10), []
        for turn in range(10):
            opened.tag(cards[0].id, "uninteresting" if turn % 3 else "interesting")
            start = time.perf_counter()
            cards = opened.queue(10)
            seconds.append(time.perf_counter() - start)
    report("slowest of ten refits, with ten cards, seconds", max(seconds), 1)


def readings(rows: int, sensors: int, start: int = 0) -> pl.DataFrame:
    values = np.random.default_rng(start).normal(100, 10, (sensors, rows)).round(3)
    times = pl.from_epoch(pl.Series(START + start + np.arange(rows)))
    return pl.DataFrame({"time": times} | {f"sensor{i}": column for i, column in enumerate(values)})


def sensors(folder: Path) -> None:
    """604,800 rows of 200 sensors, with --time"""
    write_parts(
        (readings(21_600, 200, start) for start in range(0, 604_800, 21_600)), folder / "week.parquet"
    )
    command("init", "init", project := folder / "plant", folder / "week.parquet", "--time", "time")
    command("first queue", "queue", project, "--out", folder / "cards.csv")
    tag_cards(project, folder / "cards.csv")
    command("score --events", "score", project, "--events", "--out", folder / "events.parquet")


def daily(folder: Path) -> None:
    """`add` of 100,000 alerts a day"""
    seconds = {}
    run("init", project := folder / "soc", write_day(folder / "0.csv", 0, 100_000, 5_000), *LOG)
    for day in range(1, 103):
        file = write_day(folder / f"{day}.csv", day, 100_000, 5_000)
        if day % 90 in (10, 11, 12):
            seconds[day] = run("add", project, file)[0]
        else:
            with Project.open(project) as opened:
                opened.add(file)
        file.unlink()
    early, late = (np.median([seconds[day + i] for i in range(3)]) for day in (10, 100))
    report(f"day 100 ({late:.1f} s) against day 10", late / early, 1.5)


def cpu_seconds(*arguments: object) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run(*arguments)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def plant(folder: Path) -> None:
    """`watch` of a day of 20 sensors on 5 machines, a row a minute"""

    def write(first: int, days: int) -> Path:
        rows = readings(5 * 1440 * days, 20, first)
        minute = first * 1440 + pl.int_range(pl.len()) // 5
        rows = rows.with_columns(time=pl.from_epoch(START + 60 * minute), machine=pl.int_range(pl.len()) % 5)
        rows.write_csv(path := folder / f"{first}.csv")
        return path

    seconds = []
    for day in (10, 100):
        run(
            "init",
            project := folder / f"plant{day}",
            write(0, day - 2),
            "--time",
            "time",
            "--entity",
            "machine",
        )
        runs = [cpu_seconds("watch", project, write(later, 1), "--once") for later in range(day - 2, day + 2)]
        seconds.append(np.median(runs[1:]))  # the first run fits
    report(f"day 100 ({seconds[1]:.1f} CPU s) against day 10", seconds[1] / seconds[0], 1.5)


def to_first_cards(folder: Path, *data: object) -> float:
    shutil.rmtree(project := folder / "project", ignore_errors=True)
    return run("init", project, *data)[0] + run("queue", project)[0]


def hosts(folder: Path) -> None:
    """1,000,000 alerts, to the first cards"""
    few, many = (
        to_first_cards(folder, write_day(folder / "day.csv", 0, 10**6, n), *LOG) for n in (500, 50_000)
    )
    report(f"50,000 hosts ({many:.1f} s) against 500, for 7 times the windows", many / few, 7)


def columns(folder: Path) -> None:
    """20,000 rows with --time, to the first cards"""
    seconds = []
    for count in (200, 2_000):
        readings(20_000, count).write_csv(folder / "wide.csv")
        seconds.append(to_first_cards(folder, folder / "wide.csv", "--time", "time"))
    report(f"2,000 columns ({seconds[1]:.1f} s) against 200", seconds[1] / seconds[0], 10)


def main() -> int:
    parts = {part.__name__: part for part in (month, sensors, daily, plant, hosts, columns)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--folder", help="where the data is written")
    options = parser.parse_args()
    for name in options.parts:
        print(parts[name].__doc__)
        with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
            parts[name](Path(scratch))
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
