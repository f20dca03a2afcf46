"""Store made-up watches that are under way, with a policy, in today's format.

Run it once for each new format version. It writes only those that are absent.
The fixtures of a released version never change.
"""

import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import polars as pl
from quiet_site import DAY, LOG, START, alerts_at, quiet_days
from watching import append, as_text, of_type, pumps, stormy_days

from raresift import Project
from raresift.store.database import FORMAT_VERSION

TORN_AT = 14  # bytes into a line


def logins(first, last):
    """A second log, of another shape. There are six a day."""
    turn = pl.int_range(6 * first, 6 * last)
    return pl.select(
        at=START + 7000 + turn * DAY // 6,
        user=pl.format("user{}", turn % 2),
        event=pl.lit("connected"),
        peer=pl.format("192.0.2.{}", turn % 2),
    )


def log(folder):
    project = Project.create(folder, quiet_days(0, 2), **LOG)
    append(vpn := folder.with_name("vpn.jsonl"), logins(0, 2))
    project.add(vpn, detector="event", time="at", entity="user")
    vpn.unlink()
    always = {"field": "peer", "value": "203.0.113.0/24", "note": "a feed"}
    never = {"entity": "mail", "kind": "backup*", "note": "nightly"}
    alerts = (
        pl.concat([stormy_days(2, 3), quiet_days(3, 5), stormy_days(5, 6)]),
        alerts_at(6 * DAY + 60, "mail", "dump"),
        pl.concat(
            [alerts_at(6 * DAY + 600, "db", "dump"), alerts_at(6 * DAY + 40_000, "mail", "backup lost")]
        ),
    )
    today = logins(6, 7)
    vpn = logins(2, 6), today[:0], today[:2].vstack(today[2].with_columns(peer=pl.lit("203.0.113.7")))
    return project, always, never, {"a.csv": alerts, "vpn.jsonl": vpn}


def series(folder):
    rows = pumps()
    project = Project.create(folder, rows[:288], time="time", entity="host")
    always = {"entity": "b", "start": "2026-03-11 03:00", "end": "2026-03-11 03:30", "note": "a test run"}
    never = {"entity": "a", "start": "2026-03-11 09:00", "end": "2026-03-11 15:00", "note": "service"}
    return project, always, never, {"a.csv": (rows[288:576], rows[576:615], rows[615:])}


def fail(line):
    raise BrokenPipeError


def write(folder, begin):
    """Each file has three stretches of lines.

    The first one's incidents were sent, and one was judged. The records of the second wait. The file ends
    within the third one's first line, and `rest` has what is yet to be written.
    """
    for name in ("logs", "rest"):
        (folder / name).mkdir(parents=True)
    project, always, never, files = begin(folder / "project")
    with project:
        project.change_policy([{"action": "always", **always}], reviewer="ann")
        project.change_policy([{"action": "never", **never}], reviewer="ben")
        for name, (first, _, _) in files.items():
            append(folder / "logs" / name, first)
        sent = of_type(project.watch(folder / "logs", once=True), "incident")
        project.tag(sent[0]["id"], "interesting", "made up", "ann")
        project.tag(sent[-1]["id"], "uninteresting", "a drill", "ben")
        sent += of_type(project.watch(folder / "logs", once=True), "incident")
        for name, (_, second, third) in files.items():
            append(path := folder / "logs" / name, second)
            text = as_text(third, path.suffix[1:])
            text = text.partition(b"\n")[2] if path.suffix == ".csv" else text
            path.write_bytes(path.read_bytes() + text[:TORN_AT])
            (folder / "rest" / name).write_bytes(text[TORN_AT:])
        with suppress(BrokenPipeError):
            project.watch(folder / "logs", once=True, show=fail)
        project.export(folder / "model.json")
        project.policy().write_csv(folder / "policy.csv")
    shutil.rmtree(folder / "project/cache")  # It holds the watch's model, and without it the project refits.
    with Project.open(folder / "project") as project:
        project.score().select(pl.first(), "label", "decided_by").write_parquet(folder / "labels.parquet")
    (folder / "sent.jsonl").write_text("".join(json.dumps(record) + "\n" for record in sent))


def tidy(folder):
    """Drop caches and locks, and put a made-up place for the one where it was written."""
    for path in (folder / "project").iterdir():
        if path.name not in ("project.sqlite", "rows"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    here = str(folder.parent).encode()
    with closing(sqlite3.connect(folder / "project/project.sqlite", isolation_level=None)) as database:
        for name, body in database.execute("SELECT name, body FROM watch_notes").fetchall():
            database.execute(
                "UPDATE watch_notes SET name = ?, body = ? WHERE name = ?",
                [name.replace(here.decode(), "/made-up"), body.replace(here, b"/made-up"), name],
            )
        database.execute("VACUUM")
    assert not [path for path in folder.rglob("*") if path.is_file() and here in path.read_bytes()]


if __name__ == "__main__":
    for begin in (log, series):
        if not (home := Path(__file__).parent / f"watched{FORMAT_VERSION}" / begin.__name__).exists():
            with tempfile.TemporaryDirectory() as scratch:
                write(folder := Path(scratch).resolve() / begin.__name__, begin)
                tidy(folder)
                shutil.copytree(folder, home)
