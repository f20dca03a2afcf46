"""How well `--message` sorts free text into the kinds that a log's publishers found.

    python benchmarks/kinds.py FILE... [--message Content] [--truth EventId]

Each FILE is a CSV with a message and its true kind on each line, such as loghub's *_2k.log_structured.csv.

lines  the share of lines whose kind holds exactly the right lines (loghub's grouping accuracy)
kinds  F1 of the kinds that are exactly right

Both are given for a project that begins with all the lines, and for one that begins with the first tenth
and gets the rest by `add`.
"""

import argparse
import logging
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from raresift import Project

START = 1_772_409_600


def kinds_found(messages: pl.Series, first: int) -> pl.Series:
    """All lines are in one window, so they are one row's."""
    number = pl.int_range(pl.len())
    log = messages.to_frame("text").with_columns(number=number, time=START + (number >= first).cast(int))
    with (
        tempfile.TemporaryDirectory() as scratch,
        Project.create(
            Path(scratch, "p"), log[:first], message="text", time="time", context=["number"]
        ) as project,
    ):
        if first < log.height:
            project.add(log[first:])
        lines = project.lines(project.score()["id"][0], most=None)
    assert lines is not None and lines.height == log.height
    return lines.sort(pl.col("number").cast(int))["kind"]


def accuracy(found: pl.Series, truth: pl.Series) -> tuple[float, float]:
    pairs = pl.DataFrame({"found": found, "truth": truth}).group_by("found", "truth").len()
    exact = pairs.filter(pl.col("found").is_unique(), pl.col("truth").is_unique())
    return exact["len"].sum() / len(truth), 2 * exact.height / (found.n_unique() + truth.n_unique())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--message", default="Content")
    parser.add_argument("--truth", default="EventId")
    asked, results = parser.parse_args(), []
    logging.getLogger("raresift").setLevel(logging.ERROR)
    print("| log | all at once: lines | kinds | a tenth, then `add`: lines | kinds |\n" + "| --- " * 5 + "|")
    for path in asked.files:
        table = pl.read_csv(path, infer_schema=False, columns=[asked.message, asked.truth]).drop_nulls()
        found = (kinds_found(table[asked.message], first) for first in (table.height, table.height // 10))
        results.append([figure for kinds in found for figure in accuracy(kinds, table[asked.truth])])
        show(path.name.partition(".")[0], results[-1])
    show("mean", np.mean(results, axis=0).tolist())


def show(name: str, figures: list[float]) -> None:
    print(f"| {name} | " + " | ".join(f"{figure:.2f}" for figure in figures) + " |", flush=True)


if __name__ == "__main__":
    main()
