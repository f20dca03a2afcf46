"""A hunt and a daily watch on alert logs whose lines have a 0/1 field `truth`, each beside a peer.

    python benchmarks/logs.py DATA [--logs NAME,NAME] [--only hunt|watch]

public_data.py lists the logs, with their fields of kind, time and entity.
raresift gets the lines without `truth` and `truth_kind`. The simulated expert never errs.
A true incident is a run of one entity's event rows, with at most two windows between them.

The hunt has the whole log, and one card at a time. Its peer uses no tags: it reads rows by the rarity of
their kinds, and passes over the neighbours of rows that it has read.

end, area  the share of incidents touched after the last card, and averaged over all cards
F1         of the labels on all rows after that

The watch starts from the first 24 hours and 20 cards. It runs after each further day, or 20 times in a longer
log, and each new incident is confirmed or dismissed. Its peer sends each hour in which an entity has a kind
that is new to it.

caught     the share of the later true incidents that a sent one touches
false      sent incidents with no event row, per day
F1         of `caught`, and the share of true incidents among those caught and the false ones
"""

import argparse
import gzip
import json
import logging
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from public_data import LOGS, PublicLog, find

from raresift import Project

WINDOW, HOUR, DAY = 300, 3600, 86_400
REACH, FIRST_DAY_CARDS, MOST_RUNS = 3 * WINDOW, 20, 20
LABELS = ("truth", "truth_kind")


@dataclass(frozen=True)
class Log:
    lines: pl.DataFrame  # the row's `id`, `entity` and `start`; `kind`, `is_event`; `text` with no labels
    header: str  # of a CSV file
    keys: dict[str, str]

    @classmethod
    def read(cls, folder: Path, name: str) -> "Log":
        public = LOGS[name]
        path = find(folder, public.site_of or name)
        keys = {"detector": public.detector, "time": public.time, "entity": public.entity}
        if ".csv" in path.suffixes:
            table = pl.read_csv(path, infer_schema=False)
            if public.site_of:
                table = table.filter(pl.col(public.entity).str.starts_with(f"{name}/"))
            shown = table.drop(LABELS, strict=False)
            cells = pl.all().str.replace_all('"', '""').fill_null("")
            texts = shown.select('"' + pl.concat_str(cells, separator='","') + '"').to_series()
            header = shown.clear().write_csv()
        else:
            with gzip.open(path) as file:
                records = list(map(json.loads, file))
            table = pl.json_normalize(records, infer_schema_length=None, strict=False)
            texts = pl.Series(json.dumps({k: v for k, v in r.items() if k not in LABELS}) for r in records)
            header = ""
        seconds = (time := table[keys["time"]]).cast(pl.Int64, strict=False)
        if seconds.has_nulls():
            seconds = time.str.to_datetime(time_zone="UTC").dt.epoch("s")
        lines = table.select(
            entity=keys["entity"],
            start=seconds // WINDOW * WINDOW,
            kind=keys["detector"],
            is_event=pl.col("truth").cast(pl.Int8) > 0,
            text=texts,
        )
        id = pl.format("{}@{}Z", "entity", pl.from_epoch("start").dt.to_string("%Y-%m-%dT%H:%M:%S"))
        return cls(lines.with_columns(id=id), header, keys)

    @cached_property
    def incident_of(self) -> dict[str, int]:
        """By the id of each event row."""
        events = self.lines.filter("is_event").unique("id").sort("entity", "start")
        begins = (pl.col("start").diff().over("entity") > REACH).fill_null(True)
        return dict(events.select("id", begins.cum_sum()).rows())

    @cached_property
    def run_times(self) -> list[int]:
        """The end of the first day, and then when the watch runs."""
        first, end = self.lines["start"].min() + DAY, self.lines["start"].max() + WINDOW
        return [*range(first, end, -((first - end) // (MOST_RUNS * DAY)) * DAY or DAY), end]

    def touched(self, rows: Iterable[str]) -> set[int]:
        return {self.incident_of[row] for row in rows if row in self.incident_of}

    def verdict(self, rows: Iterable[str]) -> str:
        return "interesting" if self.touched(rows) else "uninteresting"

    def append(self, path: Path, start: int, end: int) -> None:
        with path.open("a", encoding="utf-8") as file:
            texts = self.lines.filter(pl.col("start").is_between(start, end, "left"))["text"]
            file.writelines(text + "\n" for text in texts)

    def project(self, folder: Path, end: int) -> tuple[Project, Path]:
        """Of the lines before that time, and their file."""
        folder.mkdir()
        (path := folder / ("log.csv" if self.header else "log.jsonl")).write_text(self.header, "utf-8")
        self.append(path, 0, end)
        return Project.create(folder / "project", path, window="5m", **self.keys), path


def answer(project: Project, log: Log, cards: int) -> list[str]:
    read = []
    for _ in range(cards):
        for card in project.queue(1):
            read.append(card.id)
            project.tag(card.id, log.verdict([card.id]))
    return read


def by_rarity(log: Log, cards: int) -> list[str]:
    hours = (pl.col("start") // HOUR).n_unique().over("kind")
    kinds = log.lines.unique(["id", "kind"], maintain_order=True).with_columns(rarity=1 / hours)
    rows = kinds.group_by("id", "entity", "start").agg(pl.sum("rarity"))
    rows, read = rows.sort(-pl.col("rarity"), "entity", "start"), []
    while len(read) < cards and rows.height:
        id, entity, start, _ = rows.row(0)
        read.append(id)
        rows = rows.filter((pl.col("entity") != entity) | ((pl.col("start") - start).abs() > REACH))
    return read


def hunt(log: Log, folder: Path, cards: int) -> dict[str, float]:
    with log.project(folder, log.run_times[-1])[0] as project:
        ours = answer(project, log, cards)
        flagged = set(project.score().filter(label="interesting")["id"])
    events, figures = set(log.incident_of), {"incidents": len(log.touched(log.incident_of))}
    for who, read in ("", ours), ("peer ", by_rarity(log, cards)):
        shares = [len(log.touched(read[: n + 1])) / figures["incidents"] for n in range(cards)]
        figures |= {f"{who}end": shares[-1], f"{who}area": np.mean(shares)}
    return figures | {"F1": 2 * len(flagged & events) / (len(flagged) + len(events))}


def sent_by_watch(log: Log, folder: Path) -> list[set[str]]:
    """The rows of each incident. Those that have grown together count as one."""
    sent: dict[str, set[str]] = {}
    project, path = log.project(folder, log.run_times[0])
    with project:
        answer(project, log, FIRST_DAY_CARDS)
        for start, end in pairwise(log.run_times):
            log.append(path, start, end)
            judged = set(sent)
            for record in project.watch(path, once=True):
                if record["type"] == "incident":
                    rows = sent.setdefault(record["id"], set())
                    rows.update(record["row_ids"], *(sent.pop(id, ()) for id in record["replaces"]))
            for id in sorted(sent.keys() - judged):
                project.tag(id, log.verdict(sent[id]))
    return list(sent.values())


def sent_when_new(log: Log) -> list[set[str]]:
    firsts = log.lines.sort("start").unique(["entity", "kind"], keep="first")
    hours = firsts.filter(pl.col("start") >= log.run_times[0]).group_by("entity", pl.col("start") // HOUR)
    return list(map(set, hours.agg("id")["id"]))


def watch(log: Log, folder: Path) -> dict[str, float]:
    later = log.touched(log.lines.filter(pl.col("start") >= log.run_times[0])["id"])
    days, figures = (log.run_times[-1] - log.run_times[0]) / DAY, {"incidents": len(later)}
    for who, sent in ("", sent_by_watch(log, folder)), ("peer ", sent_when_new(log)):
        caught = len(later & log.touched(row for rows in sent for row in rows))
        false = sum(not log.touched(rows) for rows in sent)
        figures |= {
            f"{who}caught": caught / len(later),
            f"{who}false": false / days,
            f"{who}F1": 2 * caught / (len(later) + caught + false),
        }
    return figures


def measure(work: str, log: Log, public: PublicLog) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, work)
        return hunt(log, folder, public.cards) if work == "hunt" else watch(log, folder)


def show(name: str, figures: dict[str, float]) -> None:
    cells = (f"{k} {v}" if isinstance(v, int) else f"{k} {v:.2f}" for k, v in figures.items())
    print(f"{name}:", ", ".join(cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--logs", default=",".join(LOGS))
    parser.add_argument("--only", choices=("hunt", "watch"))
    options = parser.parse_args()
    logging.getLogger("raresift").setLevel(logging.ERROR)
    for work in [options.only] if options.only else ["hunt", "watch"]:
        groups: dict[str, list[dict[str, float]]] = {}
        for name in options.logs.split(","):
            if (public := LOGS[name]).is_daily or work == "hunt":
                figures = measure(work, Log.read(options.folder, name), public)
                show(f"{work}, {public.publisher}, {name}", figures)
                # AIT's logs share one staged attack, so they must not sway the others' mean.
                groups.setdefault("AIT" if public.publisher == "AIT" else "the others", []).append(figures)
        for group, logs in groups.items():
            show(f"{work}, mean of {group}", pl.DataFrame(logs).drop("incidents").mean().row(0, named=True))


if __name__ == "__main__":
    main()
