"""A made-up site's log as its tools would write it, for the tests of the watch."""

import json
import time

import numpy as np
import polars as pl
from quiet_site import DAY, START, alerts_at, quiet_days

NOON = DAY // 2


def as_text(lines, ending):
    """With a header, if it is CSV."""
    if ending == "csv":
        return lines.write_csv().encode()
    return "".join(json.dumps(line) + "\n" for line in lines.iter_rows(named=True)).encode()


def append(path, lines):
    text = as_text(lines, path.suffix[1:])
    if path.suffix == ".csv" and path.exists():
        text = text.partition(b"\n")[2]
    with path.open("ab") as file:
        file.write(text)


def stormy_days(first, last):
    """Each noon has a new kind of alert on one host, and soon after on another."""
    news = [
        alerts_at(day * DAY + NOON + wait, host, *[f"exploit {day}"] * 3)
        for day in range(first, last)
        for wait, host in ((0, "web"), (400, "web"), (900, "db"))
    ]
    return pl.concat([quiet_days(first, last), *news]).sort("time", maintain_order=True)


def stored(project):
    """A log's lines or a table's rows, in the order in which they came."""
    taken = project.contents().taken
    frame = pl.concat(taken.frame(number) for number in range(len(taken.parts)))
    return frame.with_columns(pl.col(pl.Datetime).dt.epoch("s"))


def of_type(records, type):
    return [record for record in records if record["type"] == type]


def standing(records):
    """The rows of each incident, by its last revision."""
    latest = {}
    for record in of_type(records, "incident"):
        assert record["revision"] == latest.get(record["id"], {"revision": 0})["revision"] + 1
        latest = {id: r for id, r in latest.items() if id not in record["replaces"]} | {record["id"]: record}
    return sorted((record["row_ids"], record["status"]) for record in latest.values())


def pumps():
    """Three pumps for ten days. From the fifth on, one of them has a fault each noon."""
    rng, hour, pump = np.random.default_rng(0), np.arange(240).repeat(3), np.tile(np.arange(3), 240)
    day = hour // 24
    is_fault = (day >= 4) & (pump == day % 3) & (abs(hour % 24 - 12) <= 2)
    flow = (50 + rng.normal(size=720) + is_fault * 3.0**day).round(2)
    return pl.DataFrame({"time": START + 3600 * hour, "host": np.array(list("abc"))[pump], "flow": flow})


def until(has_happened):
    """Waits for another thread. The limit only keeps a broken test from hanging."""
    limit = time.monotonic() + 120
    while not has_happened():
        assert time.monotonic() < limit
        time.sleep(0.005)
