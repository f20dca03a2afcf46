"""A watch on labelled series, beside a rolling z-score: which faults are caught, and at what cost?

    python benchmarks/series.py DATA [--series NAME,NAME] [--players raresift,verdicts,z-score]

A series is a CSV table with `time` in Unix seconds, `entity`, a 0/1 column `truth`, and sensors. The first
third of its time is the project, and the rest arrives in ten runs. A fault is one entity's run of events.

raresift  has no tags
verdicts  is raresift with each new incident judged by the truth after each run
z-score   flags a reading over four standard deviations from the mean of the week before. An entity's flagged
          rows are one incident until they pause for an hour, or for three steps if that is longer

caught    the share of later faults that an incident touches
false     incidents with no event row, per entity and week
F1        of `caught`, and of the faults caught as a share of those and the false incidents
flagged   the share of later normal rows that are in an incident
"""

import argparse
import logging
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from public_data import SERIES, read_table

from raresift import Project

HOUR, DAY, WEEK = 3600, 86_400, 604_800
RUNS, DEVIATIONS = 10, 4
Incidents = list[np.ndarray]  # the row numbers of each


def watched(rows: pl.DataFrame, start: int, judges: bool) -> Incidents:
    time, truth, readings = rows["time"].to_numpy(), rows["truth"].to_numpy(), rows.drop("truth")
    run = np.searchsorted(np.linspace(start, time[-1] + 1, RUNS + 1), time, side="right")
    sent: dict[str, set[int]] = {}
    with (
        tempfile.TemporaryDirectory() as scratch,
        Project.create(
            Path(scratch, "p"), readings.filter(run == 0), time="time", entity="entity"
        ) as project,
    ):
        for number in np.unique(run[run > 0]):
            readings.filter(run == number).write_csv(file := Path(scratch, f"{number}.csv"))
            earlier = set(sent)
            for record in project.watch(file, once=True):
                if record["type"] == "incident":
                    own = sent.setdefault(record["id"], set())
                    own.update(int(id) - 1 for id in record["row_ids"])
                    own.update(*(sent.pop(id, ()) for id in record["replaces"]))
            for id in sorted(sent.keys() - earlier) if judges else ():
                project.tag(id, project.settings.classes[int(truth[list(sent[id])].any())])
    return [np.array(list(own), int) for own in sent.values()]


def z_scored(rows: pl.DataFrame, start: int) -> Incidents:
    sensors, incidents = pl.exclude("row", "time", "entity", "truth"), []
    week = {"by": "time", "window_size": f"{WEEK}i", "closed": "left"}
    values = sensors.cast(float).forward_fill().backward_fill()
    is_far = (values - values.rolling_mean_by(**week)).abs() > DEVIATIONS * values.rolling_std_by(
        **week
    ) + 1e-9
    for own in rows.with_row_index("row").partition_by("entity"):
        pause = max(HOUR, 3 * own["time"].diff().median())
        flagged = own.filter(pl.any_horizontal(is_far), pl.col("time") >= start)
        if flagged.height:
            ends = np.flatnonzero(np.diff(flagged["time"]) > pause) + 1
            incidents += np.split(flagged["row"].to_numpy(), ends)
    return incidents


def measured(rows: pl.DataFrame, start: int, incidents: Incidents) -> list[float]:
    stretch = rows.select(pl.struct("entity", pl.col("truth").rle_id().over("entity")).rank("dense"))
    stretch, truth = stretch.to_series().to_numpy(), rows["truth"].to_numpy() > 0
    is_later, is_sent = rows["time"].to_numpy() >= start, np.zeros(rows.height, bool)
    for own in incidents:
        is_sent[own] = True
    faults, caught = (len(np.unique(stretch[truth & is_later & among])) for among in (True, is_sent))
    false = sum(not truth[own].any() for own in incidents)
    spans = rows.filter(is_later).group_by("entity").agg(pl.max("time") - pl.min("time"))
    weeks, f1 = spans["time"].sum() / WEEK, 2 * caught / (faults + caught + false)
    return [caught / faults, false / weeks, f1, is_sent[is_later & ~truth].mean()]


PLAYERS = {
    "raresift": partial(watched, judges=False),
    "verdicts": partial(watched, judges=True),
    "z-score": z_scored,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--series", default=SERIES, help="files in that folder, without their endings")
    parser.add_argument("--players", default=",".join(PLAYERS))
    arguments = parser.parse_args()
    logging.getLogger("raresift").setLevel(logging.ERROR)
    players, results = arguments.players.split(","), []

    def show(name: str, figures: np.ndarray) -> None:
        cells = ("{:.0%}, {:.2f}, {:.2f}, {:.1%}".format(*own) for own in figures)
        print("|", " | ".join([name, *cells]), "|", flush=True)

    print("| caught, false, F1, flagged |", " | ".join(players), "|")
    for series in arguments.series.split(","):
        rows = read_table(arguments.folder, series).sort("time", maintain_order=True)
        start = (2 * rows["time"][0] + rows["time"][-1]) // 3 // DAY * DAY
        results.append(np.array([measured(rows, start, PLAYERS[name](rows, start)) for name in players]))
        show(series, results[-1])
    show("mean", np.mean(results, axis=0))


if __name__ == "__main__":
    main()
