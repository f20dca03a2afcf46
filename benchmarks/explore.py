"""How quickly Explore answers on a million made-up rows, in CPU seconds of all threads together.

    python benchmarks/explore.py [table|series|log] [ROWS]

Each question is timed the first time that it is asked, and again. Opening scores every row, and reading
ahead is what the page starts when the search field gets the focus. The target for a question is 0.5 s.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from raresift import Project
from raresift.review.explore.explorer import Explorer, Filter, Query
from raresift.review.explore.row_data import RowData
from raresift.review.incident_list import IncidentList

START = 1_772_409_600  # 2026-03-02


def made_up(shape: str, rows: int) -> tuple[pl.DataFrame, dict[str, object]]:
    rng = np.random.default_rng(0)

    def named(prefix: str, kinds: int) -> pl.Series:
        return prefix + pl.Series(rng.zipf(1.3, rows) % kinds).cast(pl.String)

    def times(seconds: np.ndarray) -> pl.Series:
        return pl.Series((START + seconds) * 1_000_000).cast(pl.Datetime("us", "UTC"))

    if shape == "log":  # nearly every line is a row of its own
        hosts = "host-" + pl.Series(rng.integers(0, 5000, rows)).cast(pl.String)
        lines = {"time": times(np.arange(rows) * 2), "host": hosts, "alert": named("rule ", 800)}
        fields = {"user": named("user", 3000), "service": named("telnet", 60)}
        return pl.DataFrame(lines | fields), {
            "time": "time",
            "entity": "host",
            "detector": "alert",
            "window": "5m",
        }
    columns = {
        "id": "flow-" + pl.Series(rng.permutation(rows)).cast(pl.String),
        "time": times(np.arange(rows) // 500 * 300),
        "host": "host-" + pl.Series(np.arange(rows) % 500).cast(pl.String),
        "user": named("user", 3000),
        "service": named("telnet", 60),
        **{f"flag_{i}": rng.random(rows) < 0.02 for i in range(10)},
        **{f"size_{i}": rng.lognormal(3, 1, rows).round(2) for i in range(5)},
    }
    in_time = {"time": "time", "entity": "host"} if shape == "series" else {}
    return pl.DataFrame(columns), {"id": "id", "context": ["user", *["host"] * (not in_time)], **in_time}


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main(shape: str = "table", rows: str = "1000000") -> None:
    data, options = made_up(shape, int(rows))
    with (
        tempfile.TemporaryDirectory() as folder,
        Project.create(Path(folder, "p"), data, **options) as project,
    ):
        del data
        cards = project.queue(20)
        for i, card in enumerate(cards):
            project.tag(card.id, "uninteresting" if i % 4 else "interesting", "planned backup", "kim")
        fit, start = project.fit(), time.process_time()
        explorer = Explorer(RowData(fit.prepared), fit)
        explorer.page(Query(), 0, fit.verdicts)
        print(f"{shape}, {explorer.length:,} rows. Opening {time.process_time() - start:.2f} s", end="")
        print(f", reading ahead {cpu_seconds(explorer.read_ahead):.2f} s")
        number = "rule 3" if shape == "log" else "size_1"
        day = [Filter("time", "from", "2026-03-03"), Filter("time", "to", "2026-03-04 12:00")]
        questions = {
            "all rows": Query(),
            "a word": Query("telnet7"),
            "two words": Query("user12 host-3"),
            "a number": Query("20.09"),
            "a time": Query("2026-03-03 10:05:00 UTC"),
            "entity and time range": Query(filters=[Filter("host", "is", "host-7"), *day]),
            "a number's range": Query(filters=[Filter(number, "from", "1")]),
            "my verdicts": Query(
                filters=[Filter("tag", "is", "uninteresting"), Filter("reviewer", "is", "kim")]
            ),
            "sort by a number": Query(sort=number, descending=True),
            "sort by a name": Query(sort="host"),
            "sort by id": Query(sort="id"),
            "more like this": Query(like=cards[0].id),
            "more like another": Query(like=cards[1].id),
        }
        for name, query in questions.items():
            first, again = (cpu_seconds(partial(explorer.page, query, n, fit.verdicts)) for n in (0, 1))
            total = explorer.page(query, 0, fit.verdicts)["total"]
            print(f"  {name:<22} {first:5.2f} s, again {again:5.2f} s {total:>10,} rows")
        if shape != "table":
            incidents = IncidentList(project, fit, explorer.data)
            for typed in ("host-3", "user12 host-3", "elnet7"):
                seconds = cpu_seconds(partial(incidents.page, "all", typed, 0))
                total = incidents.page("all", typed, 0)["total"]
                print(
                    f"  incidents with {typed:<15} {seconds:5.2f} s {total:>10,} of {len(fit.accounts()):,}"
                )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"Peak memory, with making the project: {peak / 1e6:.1f} GB")


if __name__ == "__main__":
    main(*sys.argv[1:])
