"""Write made-up watches that are under way, with the release whose format they are to show.

python write_watch_fixture.py FOLDER
"""

import json
import shutil
import sys
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import polars as pl
from quiet_site import DAY, LOG, alerts_at, quiet_days
from watching import append, of_type, pumps, stormy_days

from raresift import Project


def fail(line):
    raise BrokenPipeError


def write(folder, first, more, last, **roles):
    """Incidents were sent, one was judged, and old rows were dropped. One is open, and its record waits."""
    (logs := folder / "logs").mkdir(parents=True)
    with Project.create(folder / "project", first, **roles) as project:
        append(logs / "a.csv", more)
        sent = of_type(project.watch(logs, once=True, keep="3d"), "incident")
        project.tag(sent[-1]["row_ids"][0], "uninteresting", "a drill", "ann")
        append(logs / "a.csv", last)
        with suppress(BrokenPipeError):
            project.watch(logs, once=True, show=fail)
    (folder / "sent.json").write_text(json.dumps(sent, indent=1) + "\n")
    for path in (folder / "project").iterdir():
        if path.name not in ("project.sqlite", "rows"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


if __name__ == "__main__":
    root, series = Path(sys.argv[1]), pumps()
    more = pl.concat([stormy_days(2, 3), quiet_days(3, 5), stormy_days(5, 6)])
    write(root / "log", quiet_days(0, 2), more, alerts_at(6 * DAY + 60, "mail", "dump"), **LOG)
    write(root / "series", series[:288], series[288:576], series[576:615], time="time", entity="host")
