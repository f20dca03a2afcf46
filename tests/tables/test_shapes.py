"""Cloud, Windows and systemd logs and Prometheus' replies, as their makers write them. All are made up."""

import json

import numpy as np
import pytest
from watching import stored

from raresift import Project
from raresift.errors import InputError
from raresift.export.rule import Among, CountRule, Kind, Lines
from raresift.export.sigma import sigma_of
from raresift.io.formats.read import read
from tables.support import loaded, saved, schema_of, utc, windows_of

AT, LATER = "2026-03-01T10:01:02Z", "2026-03-01T11:01:02Z"


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def cloudtrail(time, **more):
    who = {"type": "IAMUser", "arn": "ann"}
    return {"userIdentity": who, "eventTime": time, "eventSource": "s3", "eventName": "GetObject"} | more


def okta(time):
    event = {"eventType": "user.session.start", "outcome": {"result": "FAILURE"}, "severity": "WARN"}
    return {"published": time, "actor": {"alternateId": "ann"}} | event


def graph(time):
    how = {"clientAppUsed": "Browser", "status": {"errorCode": 50126}}
    return {"createdDateTime": time, "userPrincipalName": "ann"} | how


def monitor(time):
    return {"time": time, "category": "SignInLogs", "resultType": "50126", "properties": graph(time)}


def analytics(time):
    return {"TimeGenerated": time, "Category": "SignInLogs", "ResultType": "0", "UserPrincipalName": "ann"}


def winlogbeat(time):
    return {"@timestamp": time, "winlog": {"channel": "Security", "event_id": "4625", "computer_name": "ann"}}


def nxlog(time):
    own = {"Channel": "Sysmon", "EventID": 1, "ProcessID": 4, "ProcessId": "812", "Severity": "INFO"}
    return {"EventTime": time[:-1].replace("T", " "), "Hostname": "ann"} | own


def evtx(time, id=7045):
    created = {"#attributes": {"SystemTime": time}}
    return {
        "Event": {"System": {"Channel": "System", "Computer": "ann", "EventID": id, "TimeCreated": created}}
    }


def qualified(time):
    return evtx(time, {"#attributes": {"Qualifiers": 16384}, "#text": 7045})


def journal(time):
    at = str(int(utc(time[:-1]).timestamp()) * 10**6)
    return {"__REALTIME_TIMESTAMP": at, "_HOSTNAME": "ann", "_COMM": "cron", "MESSAGE": list(b"job done\n")}


# Each way to write a log, and the kind of its alerts.
LOGS = {
    "CloudTrail": (cloudtrail, "GetObject"),
    "CloudTrail's file": (lambda time: {"Records": [cloudtrail(time)]}, "GetObject"),
    "Okta": (okta, "user.session.start FAILURE"),
    "Okta's reply": (lambda time: [okta(time)], "user.session.start FAILURE"),
    "Graph": (lambda time: {"@odata.context": "signIns", "value": [graph(time)]}, "Browser 50126"),
    "Azure Monitor": (monitor, "SignInLogs 50126"),
    "Event Hubs": (lambda time: {"records": [monitor(time)]}, "SignInLogs 50126"),
    "Log Analytics": (analytics, "SignInLogs 0"),
    "journald": (journal, "cron: job done"),
    "Winlogbeat": (winlogbeat, "Security 4625"),
    "NXLog": (nxlog, "Sysmon 1"),
    "evtx_dump": (evtx, "System 7045"),
    "evtx_dump with qualifiers": (qualified, "System 7045"),
}


@pytest.mark.parametrize("name", LOGS)
def test_a_log_needs_no_options_and_is_watched(name):
    write, kind = LOGS[name]
    with Project.create("p", saved(jsonl(write(AT), write(AT)), "log.json")) as project:
        assert project.rows.id_series(np.arange(1)).to_list() == ["ann@2026-03-01T10:00:00Z"]
        watched(project, saved(jsonl(write(LATER)), "later.json"))
        assert len(stored(project)) == 3
        assert [detector.name for detector in project.schema.detectors] == [kind]


def watched(project, path):
    list(project.watch(path, once=True))


def test_the_principal_is_the_first_that_a_record_names():
    service = cloudtrail(AT, userIdentity={"type": "AWSService", "invokedBy": "s3.example"})
    outsider = cloudtrail(LATER, userIdentity={"type": "AWSAccount", "accountId": "007"})
    rows = windows_of(saved(jsonl(cloudtrail(AT), service), "a.json"), saved(jsonl(outsider), "b.json"))
    assert sorted(id.partition("@")[0] for id in rows["id"]) == ["007", "ann", "s3.example"]


@pytest.mark.parametrize("said", [{}, {"detector": "eventName"}])
def test_fields_are_text_whatever_they_look_like(said, caplog):
    looks = ["20140328", "2013-04-01", "1,234", "007", "5 kW", "n/a", "Infinity", "03/04/2026"]
    records = [cloudtrail(AT, apiVersion=text, **{f"key{n}": n for n in range(200)}) for text in looks]
    assert loaded(saved(jsonl(*records), "log.json"), **said)["apiVersion"].to_list() == looks
    assert len(caplog.records) == 1


def test_many_files_make_few_notices(caplog):
    for n in range(8):
        saved(jsonl({"Records": [cloudtrail(AT, **{f"key{n}": n})]}), f"trail/{n}.json")
        saved(jsonl({"load": n, f"key{n}": n}), f"table/{n}.json")
    assert loaded("trail").height == 8
    assert len(caplog.records) == 1
    caplog.clear()
    read("table")
    assert len(caplog.records) == 4 and "5 more files" in caplog.text


def test_an_unknown_log_that_fails_as_a_table_says_how_to_read_it():
    lines = [{"at": AT, "who": "ab"[n % 2], "did": "xyz"[n % 3], "version": n % 7} for n in range(60)]
    with pytest.raises(InputError, match=r"not a number.*--detector COLUMN"):
        schema_of(saved(jsonl(*lines, lines[0] | {"version": "2013-04-01"}), "log.json"))


def test_numbered_records_and_an_id_with_a_point(caplog):
    records = enumerate([evtx(AT), evtx(AT, 7045.0), qualified(LATER)], 1)
    text = "".join(f"Record {n}\n{json.dumps(record, indent=2)}\n" for n, record in records)
    assert windows_of(saved(text, "system.txt"))["System 7045"].to_list() == [2, 1]
    assert len(caplog.records) == 1


def test_sigma_names_the_logs_own_fields():
    lines = schema_of(saved(jsonl(graph(AT)), "log.json"))
    kind = Kind("Browser 50126", (Among("status.errorCode", ("50126",)),), False)
    text = sigma_of([(CountRule([(Lines(kind), 2)]), "")], lines).decode()
    assert "- userPrincipalName" in text and lines.entity not in text


def test_they_go_into_one_project():
    files = [saved(jsonl(write(AT)), f"{n}.json") for n, (write, _) in enumerate(LOGS.values())]
    with Project.create("p", files) as project:
        assert len(stored(project)) == len(files)


def test_the_journals_bytes_are_text():
    message = list("\x1b[31mcaf\u00e9\x1b[0m is shut ".encode() + b"\xff\n")
    entry = {"MESSAGE": message, "SYSLOG_FACILITY": ["3", "4"], "TWICE": ["a", [98, 9, 99]]}
    frame = read(saved(jsonl({"__REALTIME_TIMESTAMP": "1"} | entry, {"MESSAGE": [104]}), "j.json")).frame
    assert frame["MESSAGE"].to_list() == ["caf\u00e9 is shut \\xff", "104"]
    assert frame.select("SYSLOG_FACILITY", "TWICE").row(0) == ("3, 4", "a, b\tc")


@pytest.mark.parametrize("wrap", [lambda record: record, lambda record: {"_source": record}])
def test_a_drop_does_not_repeat_its_alert(wrap):
    alert = {"timestamp": AT, "event_type": "alert", "src_ip": "web", "alert": {"signature": "Scan"}}
    drop = alert | {"event_type": "drop"}
    with Project.create("p", saved(jsonl(wrap(alert), wrap(drop)), "eve.json")) as project:
        assert len(stored(project)) == 1
        watched(project, saved(jsonl(*(wrap(r | {"timestamp": LATER}) for r in (drop, alert))), "more.json"))
        assert len(stored(project)) == 2


def test_a_field_that_is_spelled_in_two_ways():
    text = f"EventTime,Hostname,Channel,EventID,SourceProcessGuid,SourceProcessGUID\n{AT},ann,Sysmon,8,a,\n"
    assert loaded(saved(f"{text}{AT},ann,Sysmon,10,,b\n"))["SourceProcessGuid"].to_list() == ["a", "b"]
    both = loaded(saved(f"{text}{AT},ann,Sysmon,10,b,c\n"))
    assert both.select("SourceProcessGuid", "SourceProcessGUID (2)").rows() == [("a", None), ("b", "c")]
    with pytest.raises(InputError, match="same name"):
        read(saved("id,load,load\na,1,\nb,,2\n"))


def test_a_watch_reads_such_files_too():
    top = "EventTime,Hostname,Channel,EventID,Size,Guid,GUID\n,,,,m3/h,,\n"
    with Project.create("p", saved(f"{top}14.03.2026 09.00.00,ann,Sysmon,8,1,a,\n")) as project:
        watched(project, saved(f"{top}14.03.2026 10.00.00,ann,Sysmon,10,2,,b\n", "later.csv"))
        assert stored(project).select("EventTime", "Guid").rows() == [(1773478800, "a"), (1773482400, "b")]


def reply(*labels, start=1772359200, steps=3):
    values = [[start + 60 * step, f"{step}.5"] for step in range(steps)]
    result = [{"metric": metric, "values": values} for metric in labels]
    return {"status": "success", "data": {"resultType": "matrix", "result": result}}


def test_the_replies_in_a_file_are_joined(caplog):
    load, temp = ({"__name__": name, "instance": "a"} for name in ("load", "temp"))
    path = saved(jsonl(reply(load), reply(temp, steps=4), reply(load, start=1772359320, steps=2)), "r.json")
    assert loaded(path).select("load", "temp").rows() == [(0.5, 0.5), (1.5, 1.5), (0.5, 2.5), (1.5, 3.5)]
    assert "replaced 1 reading of 'load'" in caplog.text


def test_a_range_reply_is_a_series():
    labels = [
        {"__name__": name, "instance": host, "job": "node"} for name in ("load", "temp") for host in "ab"
    ]
    with Project.create("p", saved(jsonl(reply(*labels)), "r.json")) as project:
        assert project.schema.timed and project.schema.entity == "instance"
        watched(project, saved(jsonl(reply(*labels, start=1772359380)), "later.json"))
        rows = stored(project).select("time", "instance", "load", "temp").rows()
    assert rows == [(1772359200 + 60 * n, host, n % 3 + 0.5, n % 3 + 0.5) for n in range(6) for host in "ab"]


@pytest.mark.parametrize(
    ("labels", "detectors", "entities"),
    [
        ([{"instance": "a", "cpu": n} for n in "01"], ['value{cpu="0"}', 'value{cpu="1"}'], {"a"}),
        (
            [{"__name__": "up", "instance": "a", "job": j} for j in "xy"],
            ['up{job="x"}', 'up{job="y"}'],
            {"a"},
        ),
        ([{"job": "x"}, {"job": "y"}], ["value"], {"job=x", "job=y"}),
        ([{}], ["value"], set()),
    ],
)
def test_no_two_series_share_a_cell(labels, detectors, entities):
    path = saved(json.dumps(reply(*labels), indent=1), "r.json")
    assert [column.name for column in schema_of(path).detectors] == detectors
    assert set(loaded(path).get_column("instance", default=[])) == entities


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"status": "error", "errorType": "timeout", "error": "too slow"}, "query that failed: 'too slow'"),
        ({"status": "success", "data": {"resultType": "matrix", "result": [3]}}, "not laid out"),
        (reply(), "has no rows"),
    ],
)
def test_a_reply_without_readings_says_why(document, cause):
    with pytest.raises(InputError, match=cause):
        schema_of(saved(jsonl(document), "r.json"))


@pytest.mark.parametrize(
    ("header", "written", "meant"),
    [
        ("time", "03-14-2026 12:00:07.123 -06:00", "2026-03-14 18:00:07.123"),
        ("time", "14/03/2026 9:00:07,5 +0100", "2026-03-14 08:00:07.5"),
        ("time", "14.03.2026 09.00.00", "2026-03-14 09:00"),
        ("time", "2026-03-14T09.00.00Z", "2026-03-14 09:00"),
        ("time", "2026-03-14-09.00.00.250000", "2026-03-14 09:00:00.25"),
        ("time", "14-MAR-26 09.00.00.000000 PM", "2026-03-14 21:00"),
        ("Date;Time", "14.03.2026;09.10.11", "2026-03-14 09:10:11"),
    ],
)
def test_times(header, written, meant):
    path = saved(f"{header};load\n{written};1\n{written};2\n")
    assert loaded(path)[schema_of(path).time].to_list() == [utc(meant)] * 2


@pytest.mark.parametrize(
    ("row", "rows"), [(",m3/h,,", 2), (",,%,", 2), ("UTC,kPa,-,-", 2), ("Unit,degC,,", 2), (",n/a,Bad,", 3)]
)
def test_a_row_that_names_one_unit(row, rows):
    assert read(saved(f"time,a,b,c\n{row}\n{AT},1,2,3\n{LATER},4,5,6\n")).frame.height == rows
