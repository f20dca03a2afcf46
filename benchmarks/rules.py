"""How much of the model's F1 its flag rules keep, on tables with a 0/1 column `truth`.

    python benchmarks/rules.py DATA [--tables NAME,NAME] [--tags 100] [--seeds 5]

Tables are split and tagged as in quality.py. The rules then run as SQL, in SQLite, on the unseen rows.

model, rules   F1 on the unseen rows
count          flag rules
"""

import argparse
import logging
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
from players import tagged
from public_data import TABLES, read_table
from quality import Split, by_rows, show
from sklearn.metrics import f1_score

from raresift.export.sql_text import name


def flagged(conditions: list[str], table: pl.DataFrame) -> list[int]:
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE data ({', '.join(map(name, table.columns))})")
        database.executemany(f"INSERT INTO data VALUES ({', '.join('?' * table.width)})", table.iter_rows())
        query = f"SELECT COALESCE({' OR '.join(conditions) or 0}, 0) FROM data ORDER BY rowid"
        return [flag for (flag,) in database.execute(query)]


def measure(split: Split, tags: int) -> list[float]:
    answers, unseen = split.truth[split.pool], split.features[split.unseen]
    with tagged(split.features[split.pool], lambda row: bool(answers[row]), tags) as project:
        by_model = (project.score(unseen)["label"] == "interesting").fill_null(False)
        conditions = project.rules().filter(action="flag")["sql"].to_list()
    flags = by_model, flagged(conditions, unseen)
    return [*(f1_score(split.truth[split.unseen], each, zero_division=0) for each in flags), len(conditions)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", default=TABLES, help="files in that folder, without their endings")
    parser.add_argument("--tags", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0, help="tune on other seeds than you report")
    options = parser.parse_args()
    logging.getLogger("raresift").setLevel(logging.ERROR)
    seeds, means = range(options.first_seed, options.first_seed + options.seeds), []
    print(f"{'':24}{'model':>9}{'rules':>9}{'count':>9}")
    for label in options.tables.split(","):
        table = read_table(options.folder, label)
        means.append(np.mean([measure(by_rows(table, seed), options.tags) for seed in seeds], axis=0))
        show(label, means[-1])
    show("mean", mean := np.mean(means, axis=0))
    print(f"The rules keep {mean[1] / mean[0]:.1%} of the model's mean F1.")


if __name__ == "__main__":
    main()
