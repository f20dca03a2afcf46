"""`add` and `watch` on files that the project has part of. All lines are made up."""

import json
import time
from datetime import UTC, datetime

import pytest
from watching import stored


@pytest.fixture(params=["add", "watch"])
def take(request):
    def take(project, data):
        return project.add(data) if request.param == "add" else project.watch(data, once=True)

    return take


def write(path, *lines):
    with path.open("a") as file:
        file.writelines(lines)


def login(day, user="ann"):
    return f"{day} 05:00:07 web sshd[41]: Accepted password for {user} from 10.0.0.1\n"


def days_of(project):
    return project.score()["time"].dt.strftime("%F").to_list()


@pytest.mark.parametrize(
    ("first", "year", "later", "expected"),
    [
        (["Dec 30"], 2005, ["Dec 30", "Dec 31", "Jan  2"], ["2005-12-30", "2005-12-31", "2006-01-02"]),
        (["Dec 30"], 2005, ["Jan  2"], ["2005-12-30", "2006-01-02"]),
        (["Jun  1"], 2005, ["Jun 14"], ["2005-06-01", "2026-06-14"]),  # it ends today
        (["Jun  1"], 2005, ["Mar  3"], ["2005-06-01", "2026-03-03"]),  # it is near nothing
        (["Apr  1", "Jan  9"], 2025, ["Apr  9"], ["2025-04-01", "2026-01-09", "2026-04-09"]),  # after a pause
    ],
)
def test_lines_with_no_year_take_that_of_the_project(
    create, logs, monkeypatch, take, first, year, later, expected
):
    monkeypatch.setattr(time, "time", datetime(2026, 6, 15, tzinfo=UTC).timestamp)
    (path := logs / "auth.log").write_text("".join(map(login, first)))
    project = create(path, year=year)
    path.write_text("".join(map(login, later)))
    take(project, path)
    assert days_of(project) == expected


@pytest.mark.parametrize(
    ("first", "source"), [("", "Suricata"), ("eve.json", "Suricata"), ("fast.log", "Snort or Suricata")]
)
@pytest.mark.parametrize("is_glob", [False, True])
def test_an_alert_in_both_of_suricata_s_logs_counts_once(create, logs, take, first, source, is_glob):
    def alert(minute):
        record = {"timestamp": f"2026-03-04T05:0{minute}:07Z", "event_type": "alert", "src_ip": "10.0.0.1"}
        write(logs / "eve.json", json.dumps(record | {"alert": {"signature": "scan", "severity": 2}}), "\n")
        fast = "[**] [1:20:1] scan [**] [Priority: 2] {TCP} 10.0.0.1:4 -> 10.0.0.2:80"
        write(logs / "fast.log", f"03/04/2026-05:0{minute}:07.000000  {fast}\n")

    write(logs / "stats.log", "Counter | TM Name | Value\n", "decoder.pkts | Total | 12\n" * 3)
    alert(0)
    project = create(logs / first)
    alert(1)
    take(project, sorted(logs.iterdir()) if is_glob else logs)
    assert project.status()["sources"] == {source: 2}


def test_a_line_that_was_half_written_gives_way_to_the_whole(create, logs, take):
    first, last = login("Mar  4"), login("Mar  5", "root")
    write(path := logs / "auth.log", first, last[:-20])
    project = create(path, year=2026)
    write(path, last[-20:])
    take(project, path)
    messages = stored(project)["message"].to_list()
    assert messages == [f"Accepted password for {user} from 10.0.0.1" for user in ("ann", "root")]
    assert sum(part.read(project.folder)["count"].sum() for part in project.rows.parts) == 2


def test_a_whole_line_is_not_replaced_by_a_longer_one(create, logs, take):
    write(path := logs / "auth.log", login("Mar  4"), last := login("Mar  5"))
    project = create(path, year=2026)
    write(path, last.replace("\n", "7\n"))
    take(project, path)
    assert project.status()["lines"] == 3


@pytest.mark.parametrize(("day", "years"), [("Mar  9", [2025]), ("Jun 14", [])])
def test_a_watch_says_once_that_it_took_an_old_year(create, logs, monkeypatch, day, years):
    monkeypatch.setattr(time, "time", datetime(2026, 6, 15, tzinfo=UTC).timestamp)
    write(path := logs / "auth.log", login("Mar  3"))
    project, told = create(path, year=2025), []
    path.write_text("")
    for user in ("bob", "kim"):
        write(path, login(day, user))
        told += [r["year"] for r in project.watch(path, once=True) if r.get("problem") == "year"]
    assert told == years
