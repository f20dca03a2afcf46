"""A watch on real logs: what it reports day by day, and whether rough handling changes that.

    python benchmarks/watch_replay.py --sites LOG.csv [--only NAME]
    python benchmarks/watch_replay.py --torn LOG.jsonl [--ways W,W] [--pieces N] [--seed N] [OPTIONS OF INIT]

--sites has `time` in Unix seconds, `entity` as site/host, `alert`, `truth` and `truth_kind`. Each site's
first day is the project, with 20 cards answered by the truth. Each further day is one run, with no more tags.

--torn has one alert a line, and may be packed. Its first fifth is the project. The rest is written in pieces
that end at random bytes, rotated by `logrotate`, and watched by runs that are killed. The ways are
create, copytruncate, olddir (a folder beside the watched one) and zstd.

Exits with 1 if a target is missed.
"""

import argparse
import json
import logging
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from raresift import Project
from raresift.io.formats.files import File

DAY, WINDOW, CARDS, MOST_FALSE_A_DAY = 86_400, 300, 20, 5
SLOW = "dnsteal"  # runs from the first day on, and is no part of the intrusion proper
RARESIFT = [sys.executable, "-m", "raresift"]
WAYS = {
    "create": "create\ncompress\ndelaycompress",
    "copytruncate": "copytruncate\ncompress\ndelaycompress",
    "olddir": "create\ncompress\nolddir ../archive\ncreateolddir\nextension .json",
    "zstd": "create\ncompress\ncompresscmd /usr/bin/zstd\ncompressext .zst",
}


def last_revisions(records: list[dict]) -> list[dict]:
    latest: dict[str, dict] = {}
    for record in (record for record in records if record["type"] == "incident"):
        assert record["revision"] == latest.get(record["id"], {"revision": 0})["revision"] + 1, record["id"]
        latest = {id: r for id, r in latest.items() if id not in record["replaces"]} | {record["id"]: record}
    return list(latest.values())


def day_by_day(scratch: Path, site: str, lines: pl.DataFrame) -> bool:
    start = pl.from_epoch(pl.col("time") // WINDOW * WINDOW).dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    events = lines.filter(truth=1).select("truth_kind", id=pl.col("entity") + "@" + start).unique()
    true, intrusion = set(events["id"]), events.filter(pl.col("truth_kind") != SLOW)
    plain = lines.select("time", "entity", "alert").with_columns(day=pl.col("time") // DAY)
    first, *days = plain.sort("time", maintain_order=True).partition_by("day", include_key=False)
    (logs := scratch / f"{site} logs").mkdir()
    with Project.create(scratch / site, first, detector="alert", time="time", entity="entity") as project:
        for _ in range(CARDS):
            for card in project.queue(1):
                project.tag(card.id, project.settings.classes[card.id in true])
        records, false = [], []
        for number, day in enumerate(days):
            day.write_csv(logs / f"day{number}.csv")
            records += (made := project.watch(logs, once=True))
            false.append(sum(r.get("revision") == 1 and true.isdisjoint(r["row_ids"]) for r in made))
    hits = [r for r in last_revisions(records) if set(intrusion["id"]) & set(r["row_ids"])]
    found = intrusion.filter(pl.col("id").is_in([id for record in hits for id in record["row_ids"]]))
    rows, steps = (
        f"{found[name].n_unique()} of {intrusion[name].n_unique()}" for name in ("id", "truth_kind")
    )
    health = sum(record["type"] == "health" for record in records)
    print(
        f"{site}: intrusion in {len(hits)} incidents, {rows} rows, {steps} steps; "
        f"false a day {false}; {health} health"
    )
    return bool(hits) and max(false) <= MOST_FALSE_A_DAY


def torn(scratch: Path, text: bytes, mode: str, pieces: int, seed: int) -> bool:
    (logs := scratch / mode).mkdir()
    rng, log, out, folder = (
        np.random.default_rng(seed),
        logs / "alerts.json",
        scratch / f"{mode}.jsonl",
        scratch / f"{mode} project",
    )
    shutil.copytree(scratch / "base", folder)
    shutil.copy(scratch / "alerts.json", log)
    (rules := scratch / "rules").write_text(f'"{log}" {{\nrotate 999\n{WAYS[mode]}\n}}\n')
    command, kills, rotations = [*RARESIFT, "watch", folder, logs, "--once", "--out", out], 0, 0
    start = time.perf_counter()
    subprocess.run(command, check=True)
    usual = time.perf_counter() - start
    for begin, end in pairwise(
        sorted([log.stat().st_size, *rng.integers(log.stat().st_size, len(text), pieces - 1), len(text)])
    ):
        with log.open("ab") as file:
            file.write(text[begin:end])
        with subprocess.Popen(command) as process:
            if rng.random() < 0.5:  # while it runs
                time.sleep(rng.uniform(0, usual))
                rotations += not subprocess.run(
                    ["logrotate", "-f", "-s", scratch / "state", rules]
                ).returncode
            with suppress(subprocess.TimeoutExpired):
                assert process.wait(rng.uniform(0.3, 1.3) * usual) == 0
            kills += process.poll() is None
            process.kill()
    subprocess.run(command, check=True)
    ours, theirs = outcome(folder, out), outcome(scratch / "clean", scratch / "clean.jsonl")
    same = [ours[0].equals(theirs[0]), ours[1].equals(theirs[1]), ours[2] == theirs[2]]
    lost = sum(json.loads(line).get("problem") == "lost" for line in out.read_text().splitlines())
    print(f"{mode}: {pieces} pieces, {rotations} rotations, {kills} kills, {lost} files called lost")
    print(
        f"  as in a clean run: {ours[0].height:,} lines {same[0]}, {ours[1].height:,} rows {same[1]}, "
        f"{len(ours[2])} incidents {same[2]}"
    )
    return all(same) and not lost


def outcome(folder: Path, out: Path) -> tuple[pl.DataFrame, pl.DataFrame, list]:
    incidents = last_revisions(list(map(json.loads, out.read_text().splitlines())))
    with Project.open(folder) as project:
        lines = pl.concat(frame for _, frame in project.line_rows.frames(""))
        rows = project.score().select("id", "label", "novel", pl.col("novelty", "probability").round(6))
    return lines, rows, sorted((r["row_ids"], r["status"], r["start"], r["end"]) for r in incidents)


def torn_in_ways(
    scratch: Path, path: Path, ways: list[str], pieces: int, seed: int, options: list[str]
) -> bool:
    text = b"".join(File(path, path.name).blocks())
    (first := scratch / "alerts.json").write_bytes(text[: text.index(b"\n", len(text) // 5) + 1])
    subprocess.run([*RARESIFT, "init", scratch / "base", first, *options], check=True, capture_output=True)
    with Project.open(scratch / "base") as project:
        for number, card in enumerate(project.queue(CARDS)):
            project.tag(card.id, project.settings.classes[number == 0])
    with Project.open(shutil.copytree(scratch / "base", scratch / "clean")) as project:
        (whole := scratch / "whole.json").write_bytes(text)
        project.watch(whole, once=True, out=scratch / "clean.jsonl")
    met = [torn(scratch, text, mode, pieces, seed + n) for n, mode in enumerate(ways)]
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sites", type=Path)
    parser.add_argument("--only")
    parser.add_argument("--torn", type=Path)
    parser.add_argument("--ways", default=",".join(WAYS))
    parser.add_argument("--pieces", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options, of_init = parser.parse_known_args()
    logging.getLogger("raresift").setLevel(logging.ERROR)
    met = []
    with tempfile.TemporaryDirectory() as scratch:
        if options.sites:
            lines = pl.read_csv(options.sites).with_columns(site=pl.col("entity").str.extract("^[^/]*", 0))
            sites = lines.partition_by("site", as_dict=True).items()
            met += [
                day_by_day(Path(scratch), name, own) for (name,), own in sites if options.only in (None, name)
            ]
        if options.torn:
            met.append(
                torn_in_ways(
                    Path(scratch),
                    options.torn,
                    options.ways.split(","),
                    options.pieces,
                    options.seed,
                    of_init,
                )
            )
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
