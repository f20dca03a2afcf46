"""A watch on plain text logs. All lines are made up."""

import pytest
from watching import stored

from raresift.watch import following


def write(path, *lines):
    with path.open("a") as file:
        file.writelines(lines)
    return path


def app(minute, text="job done"):
    return f"2026-03-04 05:{minute:02}:07 {text}\n"


def trouble(records):
    return [record for record in records if record["type"] == "health"]


@pytest.mark.parametrize("chunk", [50, 100_000])
def test_a_trace_stays_with_its_line_across_chunks(create, logs, monkeypatch, chunk):
    monkeypatch.setattr(following, "CHUNK", chunk)
    project = create(path := write(logs / "app.log", app(0), app(1)))
    write(path, app(2, "job failed"), "  at a.B\n" * 9, app(3), app(4)[:-4])
    assert not trouble(project.watch(path, once=True))
    assert stored(project)["lines_below"].to_list() == [None, None, "\n".join(["  at a.B"] * 9), None]


def test_a_later_source_is_followed_by_its_own_pattern(create, logs, monkeypatch):
    monkeypatch.setattr(following, "CHUNK", 50)
    project = create(write(logs / "app.log", app(0), app(1)))
    path = write(logs / "shop.log", "till " + app(2))
    project.add(path, pattern=r"^(?P<till>\w+) (?P<time>\S+ \S+) (?P<message>.*)")
    assert not trouble(project.watch(write(path, *("till " + app(n) for n in (3, 4, 5))), once=True))
    assert project.status()["lines"] == 6


def test_a_trace_that_comes_late_is_no_damage_but_other_lines_are(create, logs):
    project = create(path := write(logs / "app.log", app(0), app(1, "job failed")))
    project.watch(path, once=True)
    assert not trouble(project.watch(write(path, "  at a.B\n"), once=True))
    assert project.status()["watch"]["skipped"] == {"continued": 1}
    (record,) = trouble(project.watch(write(path, "the format has changed\n"), once=True))
    assert (record["reason"], record["lines"]) == ("damaged", 1)


def test_a_line_that_a_container_cut_waits_for_its_end(create, logs):
    start = "2026-03-04T05:06:07Z stdout"
    project = create(path := write(logs / "0.log", f"{start} F job done\n"))
    for piece in ("P disk ", "F full"):
        assert not trouble(project.watch(write(path, f"{start} {piece}\n"), once=True))
    assert stored(project)["message"].to_list() == ["job done", "disk full"]


def test_a_rotated_log_keeps_its_format(create, logs):
    project = create(path := write(logs / "syslog", "2026-03-04T05:06:07Z web cron: ran\n"))
    project.watch(path, once=True)
    path.rename(logs / "syslog.1")
    project.watch(write(path, "2026-03-04T05:16:07Z web last message repeated 2 times\n"), once=True)
    assert stored(project)["host"].to_list() == ["web", "web"]


def request(minute):
    return f'10.0.0.1 - - [04/Mar/2026:05:{minute:02}:07 +0000] "GET / HTTP/1.1" 200 5\n'


def test_add_does_not_repeat_what_a_watch_took_of_several_sources(create, logs):
    paths = [write(logs / "app.log", app(0), app(1)), write(logs / "access.log", request(0), request(1))]
    project = create(paths)
    write(paths[0], app(2), app(3))
    write(paths[1], request(2), request(3))
    project.watch(logs, once=True)
    write(paths[1], request(4))
    project.add(logs)
    assert project.status()["lines"] == 9


def test_a_folder_s_logs_need_no_ending(create, logs):
    write(logs / "README", "Logs are kept here.\n" * 30)
    project = create(write(logs / "messages", app(0), app(1)))
    write(logs / "messages", app(2))
    assert not trouble(project.watch(logs, once=True))
    (logs / "messages").rename(logs / "messages.1")
    write(logs / "messages.1", app(3))
    write(logs / "messages", app(4))
    assert not trouble(project.watch(logs, once=True))
    assert project.status()["lines"] == 5


def test_a_new_host_in_a_quiet_log_is_sent(create, logs):
    def line(day, hour, host):
        return f"2026-03-{day:02}T{hour:02}:00:07Z {host} sshd[2]: Connection closed\n"

    days = (line(day, hour, "abc"[hour % 3]) for day in range(1, 15) for hour in range(0, 24, 4))
    project = create(path := write(logs / "auth.log", *days))
    write(path, line(15, 0, "a"), line(15, 4, "stranger"))
    assert [record["entities"] for record in project.watch(path, once=True)] == [["stranger"]]
