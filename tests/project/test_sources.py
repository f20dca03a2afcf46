"""Several logs in one project. All of them are made up."""

import io
import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest
import yaml
from sigma.collection import SigmaCollection
from watching import of_type

from raresift import Model, Project
from raresift.errors import InputError
from raresift.export.rule import CountRule, Lines
from raresift.export.sigma import sigma_of
from raresift.project.rules.kind_marks import kinds_in

DAY, HOUR, START = 86_400, 3_600, 1_772_323_200  # 2026-03-01
ATTACK, ATTACKER = 9 * DAY + 12 * HOUR, "203.0.113.9"
SIGNATURE = "ET EXPLOIT Shell upload"


def when(second):
    return datetime.fromtimestamp(START + second, UTC)


def wazuh(second, rule="5501", level=3, host="web", **data):
    described = {"id": rule, "level": level, "description": f"Event {'ABCDEFGHIJ'[int(rule[-1])]} happened"}
    return {"timestamp": when(second).isoformat(), "rule": described, "agent": {"name": host}, "data": data}


def eve(second, signature="ET POLICY Update", severity=3, source="10.0.0.5"):
    line = {"timestamp": when(second).isoformat(), "event_type": "alert", "flow_id": 1, "src_ip": source}
    return line | {"alert": {"signature": signature, "severity": severity}}


def flow(second):
    return {"timestamp": when(second).isoformat(), "event_type": "flow", "flow_id": 1, "src_ip": "10.0.0.5"}


def vpn(second, what="login", who="ann", peer="10.0.0.8"):
    return {"at": f"{when(second):%Y-%m-%d %H:%M:%S}", "what": what, "who": who, "peer": peer}


VPN = {"detector": "what", "time": "at", "entity": "who"}


def hourly(make, first=0, last=10):
    return [make(second) for second in range(first * DAY, last * DAY, HOUR)]


@pytest.fixture
def write(tmp_path):
    def write(name, lines):
        path = tmp_path / name
        if name.endswith(".csv"):
            pl.DataFrame(lines).write_csv(path)
        else:
            with path.open("a") as file:
                file.writelines(
                    (line if isinstance(line, str) else json.dumps(line)) + "\n" for line in lines
                )
        return path

    return write


@pytest.fixture
def pair(write):
    """An attacker shows in both."""
    hosts = [*hourly(wazuh), *(wazuh(ATTACK + 400 + n, "5712", 15, srcip=ATTACKER) for n in range(3))]
    network = [flow(0), *hourly(eve), *(eve(ATTACK + n, SIGNATURE, 1, ATTACKER) for n in range(3))]
    return [write("alerts.json", hosts), write("eve.json", network)]


def kinds(project):
    return {kind.name: kind for kind in project.schema.detectors}


def test_no_alert_of_either_tool_is_dropped(cli, pair):
    cli("init", "p", *pair)
    status = json.loads(cli("status", "p", "--json").out)
    assert (status["lines"], status["kinds"], status["sources"]) == (486, 4, {"Suricata": 243, "Wazuh": 243})
    cli("add", "p", *pair)
    assert json.loads(cli("status", "p", "--json").out)["lines"] == 486


def test_the_order_of_the_files_makes_no_difference(tmp_path, pair):
    with Project.create(tmp_path / "a", pair) as one, Project.create(tmp_path / "b", pair[::-1]) as other:
        assert one.score().equals(other.score())


def test_a_source_joins_and_the_first_keeps_its_names(create, pair):
    project = create(pair[0])
    before, ids = project.schema.columns, set(project.score()["id"])
    assert project.status()["sources"] == {"Wazuh": 243}
    project.add(pair[1])
    assert project.schema.columns[: len(before)] == before and ids < set(project.score()["id"])
    assert project.status()["sources"] == {"Wazuh": 243, "Suricata": 243}


def test_a_source_joins_a_project_of_format_2(tmp_path, pair):
    folder = shutil.copytree(Path(__file__).parents[1] / "formats/version2/log/project", tmp_path / "old")
    with Project.open(folder) as project:
        before = project.status()
        project.add(pair[1])
        after = project.status()
    assert (
        after["sources"] == {"alerts": before["lines"], "Suricata": 243} and after["tags"] == before["tags"]
    )


def test_severities_are_on_one_scale(create, pair):
    weights = {name: kind.weight for name, kind in kinds(create(pair)).items()}
    assert weights[SIGNATURE] == weights["Event C happened (rule 5712)"] == 1.414
    assert max(weights["ET POLICY Update"], weights["Event B happened (rule 5501)"]) < 1


def test_two_sources_share_no_kind(create, write):
    project = create(write("eve.json", hourly(lambda second: eve(second, "login"))))
    project.add(write("vpn.csv", hourly(vpn)), **VPN)
    project.add([write("vpn2.csv", hourly(vpn, 10, 11)), write("eve2.json", [eve(11 * DAY, "login")])])
    assert list(kinds(project)) == ["login", "login (vpn)"]
    assert project.status()["sources"] == {"Suricata": 241, "vpn": 264}


def test_options_hold_for_their_shape_from_then_on(cli, pair, write):
    options = ["--detector", "what", "--time", "at", "--entity", "who"]
    cli("init", "p", pair[0])
    cli("add", "p", write("vpn.csv", [vpn(0)]), *options, "--timezone", "Asia/Tokyo")
    cli("add", "p", write("later.csv", [vpn(DAY)]))
    cli("add", "p", write("again.csv", [vpn(2 * DAY)]), *options)
    assert "Leave out --entity" in cli("add", "p", "again.csv", "--entity", "peer", code=2).err
    with Project.open("p") as project:
        ids = [id for id in project.score()["id"] if id.startswith("ann")]
    assert ids == [f"ann@2026-{day}T15:00:00Z" for day in ("02-28", "03-01", "03-02")]


def test_options_of_init_go_to_the_files_that_have_those_columns(create, pair, write):
    project = create([*pair, write("vpn.csv", hourly(vpn))], **VPN, ignore="peer")
    assert project.status()["sources"] == {"Suricata": 243, "Wazuh": 243, "vpn": 240}
    assert "peer" not in project.line_rows.schema.context


def test_a_file_of_another_shape_is_refused(create, tmp_path, pair, write):
    other = write("app.json", [{"timestamp": when(n).isoformat(), "msg": "hi", "n": n} for n in range(5)])
    for files in ([pair[0], other], [other, *pair]):
        with pytest.raises(InputError, match=r"app\.json has no column.*another log"):
            Project.create(tmp_path / "new", files)
    project = create(pair[0])
    for call in (project.add, project.score):
        with pytest.raises(InputError, match=r"app\.json has no column.*another log"):
            call([pair[1], other])
    assert project.status()["sources"] == {"Wazuh": 243}


def test_a_quiet_day_of_any_source_adds_nothing(create, pair, write):
    project = create(pair[0])
    assert project.add(write("flows.json", [flow(5)])) == project.add(write("empty.json", [])) == 0


def test_a_pipe_may_be_one_of_the_sources(cli, pair, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(pair[1].read_bytes())))
    cli("init", "p", pair[0], "-")
    assert json.loads(cli("status", "p", "--json").out)["lines"] == 486


def test_one_intrusion_in_three_logs_is_one_incident(cli, pair, write):
    attack = [vpn(ATTACK + 900, "key export", "mallory", ATTACKER)]
    cli("init", "p", *pair, write("vpn.csv", hourly(vpn) + attack), *(f"--{k}={v}" for k, v in VPN.items()))
    with Project.open("p") as project:
        (id,) = project.incidents()["incident"]
        incident = project.explain(id)
    assert (incident.entities, incident.sources) == (
        [ATTACKER, "web", "mallory"],
        ["Suricata", "Wazuh", "vpn"],
    )
    assert "[Suricata] " in incident.episodes[0].lines[0]
    lines = pl.read_csv(cli("lines", "p", id).out.encode())
    assert dict(lines.select("kind", "source").rows()) == {
        SIGNATURE: "Suricata",
        "Event C happened (rule 5712)": "Wazuh",
        "key export": "vpn",
    }
    assert "3 alerts from Suricata" in cli("queue", "p").out


def test_a_user_links_two_logs(create, write):
    hosts = write("alerts.json", [*hourly(wazuh), wazuh(ATTACK + 400, "5712", 15, dstuser="mallory")])
    logins = write("vpn.csv", [*hourly(vpn), vpn(ATTACK, "key export", "mallory")])
    assert create([hosts, logins], **VPN).incidents()["entities"].to_list() == ["mallory, web"]


def test_a_saved_model_scores_any_mix_as_its_project_does(create, pair, tmp_path, write):
    project = create(pair[0])
    project.tag(f"web@{when(ATTACK + 300):%FT%TZ}", project.settings.classes[1])
    project.export(tmp_path / "model.json")
    later = [write("a.json", hourly(wazuh, 10, 11)), write("b.json", [eve(11 * DAY, SIGNATURE, 1, ATTACKER)])]
    scored = Model.load(tmp_path / "model.json").score(later)
    assert scored.equals(project.score(later)) and scored.height == 25
    assert SIGNATURE in scored.filter("novel")["reason"].item()


def test_sigma_names_each_sources_own_fields(create, pair):
    project = create(pair)
    lines, rows = project.line_rows, project.schema
    known = {kind.name: kind for kind in kinds_in(lines, rows, range(4)).values()}
    kinds = known[SIGNATURE], known["Event C happened (rule 5712)"]
    parts = [(Lines(kind, (), kind.source), 1) for kind in kinds]
    text = sigma_of([(CountRule([(own, 2)]), "") for own, _ in parts], lines.schema).decode()
    assert len(SigmaCollection.from_yaml(text).rules) == 4
    network, by_address, host, by_name = yaml.safe_load_all(text)
    assert network["detection"]["selection"] == {"alert.signature": SIGNATURE}
    assert host["detection"]["selection"]["rule.id"] == "5712"
    assert [each["logsource"]["product"] for each in (network, host)] == ["suricata", "wazuh"]
    assert [each["correlation"]["group-by"] for each in (by_address, by_name)] == [["src_ip"], ["agent.name"]]


def test_a_watch_follows_old_and_new_sources(create, pair, write):
    project = create(pair[0])
    project.add(logins := write("vpn.json", hourly(vpn)), **VPN)
    files = [*pair, logins]
    project.watch(files, once=True)
    write("alerts.json", [wazuh(10 * DAY)])
    write("eve.json", [flow(10 * DAY), eve(10 * DAY + 60, "ET MALWARE Beacon", 1)])
    write("vpn.json", [vpn(10 * DAY + 600)])
    records = project.watch(files, once=True)
    assert project.status()["sources"] == {"Wazuh": 244, "vpn": 241, "Suricata": 244}
    assert "ET MALWARE Beacon" in json.dumps(of_type(records, "incident"))


def test_a_watch_learns_a_source_in_spite_of_flows_and_damage(create, pair, write):
    project, late = create(pair[0]), write("late.json", [flow(10 * DAY)])
    assert not of_type(project.watch(late, once=True), "health")
    write("late.json", [eve(10 * DAY + 1) | {"timestamp": "never"}, eve(10 * DAY + 2), eve(10 * DAY + 3)])
    (record,) = of_type(project.watch(late, once=True), "health")
    assert (record["reason"], record["lines"], project.status()["sources"]["Suricata"]) == ("damaged", 1, 2)


def test_a_watch_tells_of_a_file_of_another_shape(create, pair, write):
    project = create(pair)
    (record,) = of_type(project.watch(write("vpn.json", hourly(vpn, 10, 11)), once=True), "health")
    assert record["problem"] == "unreadable" and "another log" in record["message"]
    assert project.status()["watch"]["skipped"] == {"other shape": 24}


def auth(second, message="Accepted password for ann from 10.0.0.8 port 4022 ssh2"):
    return f"{when(second):%b %e %T} web sshd[{second % 997}]: {message}"


def access(second, client="10.0.0.8", request="GET /index.html", status=200):
    return f'{client} - - [{when(second):%d/%b/%Y:%T} +0000] "{request} HTTP/1.1" {status} 512 "-" "curl"'


def snort(second, rule="1:384:5] ICMP PING", priority=3, source="10.0.0.5"):
    grade = f"[Classification: Misc activity] [Priority: {priority}]"
    return f"{when(second):%b %e %T} gate snort: [{rule} {grade}: {{TCP}} {source}:4000 -> 10.0.0.2:80"


@pytest.fixture
def texts(write):
    """Three weeks of text logs. An attacker shows in all three."""
    users = ("ann", "bob", "cat")
    logins = hourly(lambda second: auth(second).replace("ann", users[second // HOUR % 3]), 0, 21)
    logs = {
        "snort.log": (
            hourly(snort, 0, 21),
            snort(ATTACK + 5, "1:1002:7] WEB-IIS cmd.exe access", 1, ATTACKER),
        ),
        "access.log": (hourly(access, 0, 21), access(ATTACK + 6, ATTACKER, "PUT /shell.php", 201)),
        "auth.log": (logins, auth(ATTACK + 700, f"Failed password for root from {ATTACKER} port 4022 ssh2")),
    }
    at = ATTACK // HOUR + 1
    return [write(name, [*lines[:at], attack, *lines[at:]]) for name, (lines, attack) in logs.items()]


def test_three_text_logs_need_only_their_year(cli, texts):
    cli("init", "p", *texts, "--year", 2026)
    assert list(json.loads(cli("status", "p", "--json").out)["sources"].values()) == [505] * 3
    with Project.open("p") as project:
        (id,) = project.incidents()["incident"]
        assert project.explain(id).sources == ["Snort or Suricata", "web access", "syslog"]
    cli("report", "p", "--out", "report.html")
    page = Path("report.html").read_text("utf-8")
    assert "[web access] PUT 201" in page and "[Snort or Suricata] WEB-IIS cmd.exe access" in page


def test_a_watch_follows_three_text_logs_and_sends_a_new_user(create, texts, write):
    project, now = create(texts, year=2026), 21 * DAY
    project.watch(texts, once=True, year=2026)
    for name, line in (("snort.log", snort), ("access.log", access), ("auth.log", auth)):
        write(name, [line(now)])
    assert project.watch(texts, once=True, year=2026) == []
    write("auth.log", [auth(now + HOUR).replace("ann", "mallory")])
    (record,) = of_type(project.watch(texts, once=True, year=2026), "incident")
    assert "mallory" in json.dumps(record) and record["entities"] == ["web"]
    assert list(project.status()["sources"].values()) == [506, 507, 506]


def test_the_options_of_an_unknown_log_leave_the_known_ones_alone(create, texts, write):
    logins = write("vpn.csv", [{"at": line["at"], "what": "login", "user": "ann"} for line in hourly(vpn)])
    project = create([texts[1], logins], detector="what", time="at", entity="user")
    assert set(project.score()["entity"]) == {"ann", "10.0.0.8", ATTACKER}


def test_a_pattern_holds_for_its_own_files_and_a_source_may_have_no_entity(create, texts, write):
    def job(second):
        return f"job=7|{when(second):%F %T}|backup done"

    project, jobs = create(texts, year=2026), write("jobs.log", hourly(job))
    project.add(jobs, pattern=r"^job=(?P<job>\d+)\|(?P<time>[^|]+)\|(?P<message>.*)")
    project.add([write("more.log", [job(10 * DAY)]), write("auth.log", [auth(21 * DAY)])], year=2026)
    copy = write("copy.log", hourly(job, 9, 11))
    project.watch([copy, *texts], once=True, year=2026, keep="15d")
    assert project.status()["sources"].keys() == {"Snort or Suricata", "web access", "syslog", "jobs"}
    assert project.status()["watch"]["skipped"] == {"known": 25}


def test_a_watch_and_add_give_the_same_rows(tmp_path, pair, texts):
    with Project.create(tmp_path / "a", pair[0]) as added, Project.create(tmp_path / "b", pair[0]) as watched:
        for path in (pair[1], *texts):
            added.add(path, year=2026)
            watched.watch(path, once=True, year=2026)
        watched.add(pair[0])
        assert added.schema == watched.schema and added.score().equals(watched.score())


def test_a_project_of_several_sources_gives_a_head_start(create, texts, write):
    files = [*texts, write("vpn.csv", hourly(vpn))]
    first = create(files, **VPN, window="10m", year=2026)
    second = create(files, start_from=first, year=2026)
    assert second.status()["sources"] == first.status()["sources"] and len(second.rows) == len(first.rows)


def test_logs_that_share_a_few_column_names_are_kept_apart(create, texts, write):
    def line(second, **own):
        return {"time": when(second).isoformat(), "message": "job done", **own}

    first = write("app.json", [line(n, host="web") for n in range(5)])
    project = create(first, message="message", time="time", entity="host")
    project.add(texts[2], year=2026)
    project.add(write("shop.json", [line(9, user="ann")]), message="message", time="time", entity="user")
    with pytest.raises(InputError, match="another log"):
        project.add(write("cpu.json", [{"time": when(0).isoformat(), "host": "web", "load": 1}]))
    assert project.status()["sources"] == {"app": 5, "syslog": 505, "shop": 1}


def test_a_misspelt_option_is_told_of_the_file_that_it_was_meant_for(create, pair, write):
    with pytest.raises(InputError, match=r"vpn\.csv has no column 'wat'\. Did you mean 'what'"):
        create([pair[0], write("vpn.csv", [vpn(0)])], detector="wat", time="at")
