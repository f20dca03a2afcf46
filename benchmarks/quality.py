"""How much 100 tags buy, beside peers, on tables with a 0/1 column `truth`.

    python benchmarks/quality.py DATA [--tables NAME,NAME] [--players NAME,NAME] [--tags 100] [--time]

Events are thinned to 2% where they exceed 5%. At most 12,000 shuffled rows are split 60/40 into a pool and
unseen rows, and a simulated expert answers cards from the pool, five at a time. With --time, tables need
`time` and `entity`. They are split by entity instead, and run with and without those columns.

found     distinct event patterns tagged, as a share of the most that the tags could find
AP, F1    on the unseen rows: average precision, and F1 of the default labels
expected  the sum of the probabilities on the unseen rows, over their true number of events
"""

import argparse
import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from players import PLAYERS, Player
from public_data import TABLES, TABLES_WITH_TIME, read_table
from sklearn.metrics import average_precision_score, f1_score

MOST_ROWS = 12_000
KEYS = ("time", "entity")


@dataclass
class Split:
    features: pl.DataFrame
    truth: np.ndarray
    pool: np.ndarray
    unseen: np.ndarray


def features_of(table: pl.DataFrame, timed: bool = False) -> pl.DataFrame:
    return table.drop("truth", "truth_kind", *(() if timed else KEYS), strict=False)


def by_rows(table: pl.DataFrame, seed: int) -> Split:
    rng, truth = np.random.default_rng(seed), table["truth"].to_numpy()
    events, others = np.flatnonzero(truth == 1), np.flatnonzero(truth == 0)
    if truth.mean() > 0.05:
        events = rng.choice(events, len(others) // 49, replace=False)
    rows = rng.permutation(np.r_[events, others])[:MOST_ROWS]
    return Split(features_of(table), truth, *np.split(rows, [len(rows) * 6 // 10]))


def by_entities(table: pl.DataFrame, seed: int, timed: bool) -> Split:
    """Entities named site/host stay with their site, so that no incident is on both sides."""
    site = table["entity"].cast(pl.String).str.replace(r"/\D.*", "")
    sites = np.random.default_rng(seed).permutation(site.unique().sort().to_list())
    pooled = site.is_in(sites[: (len(sites) + 1) // 2].tolist()).to_numpy()
    truth = table["truth"].to_numpy()
    return Split(features_of(table, timed), truth, np.flatnonzero(pooled), np.flatnonzero(~pooled))


def measure(player: Player, split: Split, tags: int, seed: int) -> list[float]:
    pool, answers, truth = split.features[split.pool], split.truth[split.pool], split.truth[split.unseen]
    read: list[int] = []

    def ask(row: int) -> bool:
        read.append(row)
        return bool(answers[row])

    verdicts = player(pool, split.features[split.unseen], ask, tags, seed)
    assert len(set(read)) == len(read) <= tags
    patterns = pool.drop(KEYS, strict=False).hash_rows().to_numpy()
    found = {patterns[row] for row in read if answers[row]}
    return [
        len(found) / min(tags, len(set(patterns[answers == 1]))),
        average_precision_score(truth, verdicts.score),
        f1_score(truth, verdicts.flagged, zero_division=0),
        verdicts.expected / truth.sum(),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", help="files in that folder, without their endings")
    parser.add_argument("--players", default="raresift", help=", ".join(PLAYERS))
    parser.add_argument("--tags", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0, help="tune on other seeds than you report")
    parser.add_argument("--time", action="store_true")
    options = parser.parse_args()
    logging.getLogger("raresift").setLevel(logging.ERROR)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    tables = options.tables or (TABLES_WITH_TIME if options.time else TABLES)
    for name in options.players.split(","):
        for timed in (False, True) if options.time else (False,):
            print(f"\n{name + ', with time' * timed:24}{'found':>9}{'AP':>9}{'F1':>9}{'expected':>9}")
            means = []
            for label in tables.split(","):
                table = read_table(options.folder, label)
                splits = [by_entities(table, s, timed) if options.time else by_rows(table, s) for s in seeds]
                runs = [
                    measure(PLAYERS[name], *run)
                    for run in zip(splits, [options.tags] * len(seeds), seeds, strict=True)
                ]
                means.append(np.mean(runs, axis=0))
                show(label, means[-1])
            show("mean", np.mean(means, axis=0))


def show(label: str, figures: np.ndarray) -> None:
    print(f"{label:24}" + "".join(f"{figure:9.3f}" for figure in figures).replace("nan", "   "), flush=True)


if __name__ == "__main__":
    main()
