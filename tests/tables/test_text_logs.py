"""Plain text logs, and the wrappers of containers. All lines are made up."""

import json
import re
import time
from collections import Counter
from datetime import UTC, datetime

import pytest

from raresift.errors import InputError
from raresift.io import limits
from raresift.io.columns import ReadOptions
from raresift.io.formats.read import joined, read, read_parts
from raresift.io.skips import Skip
from raresift.io.values.times import to_times
from raresift.logs.terms import fields_of
from raresift.messages import notices_withheld

AT = datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)
ALERT = "[1:2001:5] ET SCAN [x] probe"
GRADE = "[Classification: Misc activity] [Priority: 2]"
SCAN = {"rule": "1:2001", "signature": "ET SCAN [x] probe"}
GRADED = SCAN | {"classification": "Misc activity", "priority": "2"}
ENDS = {"protocol": "TCP", "src_ip": "10.0.0.1", "src_port": "4", "dest_ip": "10.0.0.2", "dest_port": "80"}
FLOW = "{TCP} 10.0.0.1:4 -> 10.0.0.2:80"
SSHD = {"host": "web", "program": "sshd", "pid": "7", "message": "Invalid user a"}
GET = {"client": "10.0.0.1", "method": "GET", "status": "200", "path": "/a b", "protocol": "HTTP/1.1"}
REQUEST = '[04/Mar/2026:06:06:07 +0100] "GET /a b HTTP/1.1" 200'
LINES = {
    "Mar  4 05:06:07 web sshd[7]: Invalid user a": SSHD,
    "2026-03-04T06:06:07.000+01:00 web sshd[7]: Invalid user a": SSHD,
    "<38>Mar  4 05:06:07 web sshd[7]: Invalid user a": SSHD | {"severity": "info", "facility": "auth"},
    '<11>1 2026-03-04T05:06:07Z web sshd 7 - [a b="]\\""] \ufeffInvalid user a': SSHD
    | {"severity": "err", "facility": "user", "data": '[a b="]\\""]'},
    f"10.0.0.1 - - {REQUEST} -": GET,
    f'shop.example:443 10.0.0.1 - ann {REQUEST} 5 "-" "a \\"b\\"" 0.2': GET
    | {"site": "shop.example:443", "user": "ann", "bytes": "5", "user_agent": 'a \\"b\\"', "rest": "0.2"},
    '::1 - - [04/Mar/2026:05:06:07 +0000] "\\x16\\x03" 400 - "-" "-"': {
        **{"client": "::1", "method": "(no method)", "status": "400", "path": "\\x16\\x03"}
    },
    f"03/04-05:06:07.000000  [**] {ALERT} [**] {GRADE} {FLOW}": GRADED | ENDS,
    f"03/04/2026-05:06:07.000000  [Drop] [**] {ALERT} [**] {GRADE} {FLOW}": GRADED
    | ENDS
    | {"action": "Drop"},
    f'26/03/04-05:06:07.000000 [**] [1:2001:5] "ET SCAN [x] probe" [**] {GRADE} {FLOW}': GRADED | ENDS,
    f"Mar  4 05:06:07 ids snort[3]: {ALERT} {GRADE}: {FLOW}": GRADED | ENDS | {"host": "ids"},
    f"03/04-05:06:07.000000  [**] {ALERT} [**] {{IPV6-ICMP}} fe80::1 -> ff02::2": SCAN
    | {"protocol": "IPV6-ICMP", "src_ip": "fe80::1", "dest_ip": "ff02::2"},
    "2026-03-04 05:06:07,000 [main] WARN low, disk": {"severity": "WARN", "message": "[main] WARN low, disk"},
    "2026-03-04T05:06:07Z INFO db: ready": {"severity": "INFO", "message": "INFO db: ready"},
    "[Wed Mar 04 05:06:07 2026] [core:error] gone": {"severity": "error", "message": "[core:error] gone"},
    "26/03/04 05:06:07 INFO a.Job: done": {"severity": "INFO", "message": "INFO a.Job: done"},
    "Mar  4 05:06:07 the job is done": {"message": "the job is done"},
    "\x1b[32m2026/03/04 05:06:07\x1b[0m done": {"message": "done"},
    "2026-03-04\xa005:06:07\xa0job\xa0done": {"message": "job done"},
    "1772600767.000 job done": {"message": "job done"},
}
TRACE = ["java.io.IOException: gone", "\tat a.B.c(B.java:1)", "1772600767 bytes were lost"]


@pytest.fixture
def log(tmp_path):
    def write(lines, end="\n"):
        with (path := tmp_path / "app.log").open("ab") as file:
            file.write("".join(line + end for line in lines).encode(errors="surrogateescape"))
        return path

    return write


def app(minute, text="INFO job done"):
    return f"2026-03-04 05:{minute:02}:07 {text}"


def skips(path):
    with notices_withheld() as notices:
        table = read(path)
    counts = (Counter({fact.reason: fact.lines}) for fact in notices.facts if isinstance(fact, Skip))
    return table.frame.height, sum(counts, Counter())


def cri(text, tag="F", stream="stdout"):
    return [f"2026-03-04T05:06:07.000000000Z {stream} {tag} {text}"]


def docker(text, tag="F", stream="stdout"):
    return [json.dumps({"log": text + "\n" * (tag == "F"), "stream": stream, "time": "2026-03-04T05:06:07Z"})]


@pytest.mark.parametrize("line", LINES)
def test_a_line_gives_its_time_and_fields(log, line):
    table = read(log([line] * 3, "\r\n"))
    assert to_times(table.cells("time"), ReadOptions(year=2026)).to_list() == [AT] * 3
    assert {k: v for k, v in table.frame.drop("time").row(2, named=True).items() if v} == LINES[line]


def test_one_syslog_file_may_mix_its_senders_times(log):
    table = read(log(list(LINES)[1:4]))
    assert to_times(table.cells("time"), ReadOptions(year=2026)).to_list() == [AT] * 3


def test_a_log_with_no_year_is_not_from_the_future(log, monkeypatch):
    monkeypatch.setattr(time, "time", AT.timestamp)
    table = read(log(f"{day} 05:06:07 web cron: ran" for day in ("Apr  1", "Dec 31", "Mar  4")))
    assert to_times(table.cells("time"), ReadOptions()).dt.year().to_list() == [2025, 2025, 2026]


@pytest.mark.parametrize("cells", [8, 40, 10_000])
def test_a_trace_belongs_to_the_line_above_in_parts_of_any_size(log, cells):
    path = log(line for minute in range(4) for line in (app(minute), *TRACE * (minute % 2)))
    table = joined(read_parts(path, cells=cells))
    assert table.frame["lines_below"].to_list() == [None, "\n".join(TRACE)] * 2
    assert table.where(3) == "app.log, line 7"


def test_lines_that_are_not_stored_are_counted(log, monkeypatch):
    monkeypatch.setattr(limits, "TRACE_LINES", 2)
    assert skips(log(["a banner", app(0), *TRACE, app(1), app(2)])) == (3, {"damaged": 2})


def test_alerts_among_other_programs_lines_are_syslog(log):
    alert = f"Mar  4 05:06:07 ids snort[3]: {ALERT} {FLOW}"
    assert skips(log(["Mar  4 05:06:07 ids snort[3]: Starting", alert])) == (1, {"no alert": 1})
    assert skips(log([next(iter(LINES))])) == (3, {})


def test_a_request_s_method_and_status_are_its_kind_and_do_not_count_again(log, create):
    project = create(log([f"10.0.0.1 - - {REQUEST} 5"]))
    assert [kind.name for kind in project.schema.detectors] == ["GET 200"]
    assert {"method", "status", "path"} & set(fields_of(project.line_rows.schema)) == {"path"}


def test_bad_bytes_and_a_huge_line_cost_no_line(log):
    messages = read(log([app(0, "caf\udce9"), "\0\0" + app(1), app(2, "x" * 1_100_000)])).frame["message"]
    assert messages.to_list() == ["caf\\xe9", "INFO job done", "x" * limits.CELL_CHARACTERS]


@pytest.mark.parametrize("separator", ["\t", ", ", " ", "|"])
def test_rows_under_a_header_are_a_table(log, separator):
    rows = [("time", "pump", "flow"), *((f"2026-03-04T05:0{n}:00", "north", str(n)) for n in range(5))]
    assert read(log(map(separator.join, rows))).frame.rows() == rows[1:]


def test_an_unknown_log_is_shown_a_pattern_that_reads_it(log, create):
    path = log(f"web-{n} pid={n} [2026-03-04 05:0{n}:07] job {n} is done" for n in range(6))
    with pytest.raises(InputError, match="looks like a log") as refusal:
        create(path)
    pattern = re.search("--pattern '(.*)'", str(refusal.value))[1]
    assert read(path, ReadOptions(pattern=pattern)).frame.row(1)[:2] == (
        "2026-03-04 05:01:07",
        "job 1 is done",
    )


def test_a_pattern_gives_roles_and_is_kept(log, create):
    path = log(f"web t{n} [2026-03-04 05:0{n}:07] high job {n} done" for n in range(3))
    project = create(path, pattern=r"(?P<entity>\S+) (?P<task>\S+) \[(?P<time>.*?)\] (?P<severity>\w+)")
    assert project.add(log(["db t9 [2026-03-04 06:00:00] low disk full"])) == 1
    assert project.lines("db@2026-03-04T06:00:00Z")["task"].to_list() == ["t9"]
    assert project.score(path)["id"].to_list() == ["web@2026-03-04T05:00:00Z", "db@2026-03-04T06:00:00Z"]


@pytest.mark.parametrize(
    ("pattern", "problem"),
    [
        ("(?P<time>", "unclosed"),
        ("(?=a)", "look-around"),
        (r"\S+", "named time"),
        ("^x(?P<time>.*)", "not fit"),
    ],
)
def test_a_bad_pattern_is_refused(log, create, pattern, problem):
    with pytest.raises(InputError, match=problem):
        create(log([app(0)]), pattern=pattern)


@pytest.mark.parametrize("wrap", [cri, docker])
def test_a_container_s_cut_lines_are_joined_by_stream(log, wrap):
    lines = wrap("job ", "P") + wrap("no disk", stream="stderr") + wrap("done") + wrap("\tat a.B")
    table = read(log(lines))
    assert table.frame.select("message", "lines_below").rows() == [
        ("no disk", None),
        ("job done", "\tat a.B"),
    ]
    assert to_times(table.cells("time"), ReadOptions()).to_list() == [AT] * 2


@pytest.mark.parametrize("wrap", [cri, docker])
def test_a_container_may_print_json(log, wrap):
    table = read(log(wrap('{"a": "x"}') + wrap('{"a": "y', "P") + wrap('z"}')))
    assert table.frame.rows(named=True) == [{"a": "x"}, {"a": "yz"}]


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("Mar  4 05:06:07 web cron: ran", "Feb 30 05:06:07 web cron: ran"),
        ("Mar  4 05:06:07 web cron: ran", "Mar  4 25:06:07 web cron: ran"),
        (app(0), "2026-02-29 05:06:07 job done"),
        (app(0), "0000-00-00 00:00:00 job done"),
        (app(0), app(61)),
        (f"10.0.0.1 - - {REQUEST} 5", f"10.0.0.1 - - {REQUEST.replace('04/', '44/')} 5"),
        (f"03/04-05:06:07.0  [**] {ALERT} [**] {FLOW}", f"13/44-05:06:07.0  [**] {ALERT} [**] {FLOW}"),
    ],
)
def test_an_impossible_time_costs_only_its_line(log, good, bad):
    assert skips(log([good, good, bad, good])) == (3, {"damaged": 1})


def test_a_leap_day_in_another_year_asks_for_the_year(log):
    table = read(log(["Feb 29 05:06:07 web cron: ran"]))
    with pytest.raises(InputError, match="leap year"):
        to_times(table.cells("time"), ReadOptions(year=2026))


@pytest.mark.parametrize(
    ("days", "years"),
    [
        (["Mar 20", "Mar  1", "Feb 10", "Jan 20"], [2026] * 4),
        (["Jan  9", "Dec 25", "Dec  1"], [2026, 2025, 2025]),
        (["Dec  1", "Dec 25", "Jan  9"], [2026, 2026, 2027]),
    ],
)
def test_rotated_files_lie_before_the_first(tmp_path, days, years):
    for number, day in enumerate(days):
        (tmp_path / f"auth.log.{number}").write_text(f"{day} 05:06:07 web cron: ran\n")
    assert to_times(read(tmp_path).cells("time"), ReadOptions(year=2026)).dt.year().to_list() == years


def test_a_folder_gives_its_text_logs_that_have_no_ending(tmp_path):
    for name in ("syslog", "syslog.1"):
        (tmp_path / name).write_text("Mar  4 05:06:07 web cron: ran\n")
    for name, data in {"README": b"Logs are kept here.\n", "wtmp": b"\7\0\0\xff" * 99, "btmp": b""}.items():
        (tmp_path / name).write_bytes(data)
    assert [origin.name for origin in read(tmp_path).origins] == ["syslog", "syslog.1"]


def test_lines_with_no_time_are_told_that_a_log_needs_one(log):
    with pytest.raises(InputError, match="need a date and a time"):
        read(log(f"Starting the worker number {n % 2} now" for n in range(9)))


@pytest.mark.parametrize(
    ("clocks", "now", "hours"),
    [
        (["01:00:02", "01:00:01", "02:30:01", "02:30:00", "02:10:00", "03:10:00"], 9, [23, 23, 0, 0, 1, 2]),
        (["02:00:00"], 0, [0]),
        (["02:00:00"], 1, [1]),
    ],
)
def test_the_hour_that_repeats_loses_no_line(log, monkeypatch, clocks, now, hours):
    monkeypatch.setattr(time, "time", datetime(2026, 10, 25, now, 5, tzinfo=UTC).timestamp)
    table = read(log(f"Oct 25 {clock} web cron: ran" for clock in clocks))
    times = to_times(table.cells("time"), ReadOptions(year=2026, timezone="Europe/Berlin"))
    assert times.dt.hour().to_list() == hours
