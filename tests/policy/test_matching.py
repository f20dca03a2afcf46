"""Which rows a policy's lines match. All data is made up."""

import ipaddress
import pickle
import random
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase

import numpy as np
import polars as pl
import pytest

from raresift import InputError
from raresift.policy.matching import Matcher
from raresift.policy.patterns import Patterns, Texts
from raresift.policy.table import Policy, PolicyLine

START = datetime(2026, 3, 1, tzinfo=UTC)
LOG = {"time": "time", "entity": "host", "detector": "alert"}
GRADES = ["low", "medium", "high"]
CHOICES = {
    "host": ["web-1", "Web-2", "db", "10.0.0.9"],
    "alert": ["scan", "Scan fast", "login"],
    "level": GRADES,
    "peer": ["10.0.0.1", "10.0.1.7", "192.0.2.4", "2001:db8::1", "2001:db9::1", None],
    "user": ["ann", "Bob", "db", "Ärger", None],
}
CELLS = {
    "entity": ["web-?", "DB", "*", "10.0.0.0/8", "nobody"],
    "kind": ["scan", "scan*", "LOGIN", "*n*"],
    "field": ["peer", "USER", "*er", "host", "absent"],
    "value": ["10.0.0.0/24", "10.0.0.0/15", "192.0.2.4", "2001:db8::/32", "::/0", "db", "b*", "???", "äRGER"],
    "severity": GRADES,
    "start": ["2026-03-02", "2026-03-03T12:00:00Z"],
    "end": ["2026-03-03", "2026-03-04T06:00:00Z"],
}


def fits(pattern, text):
    if text is None:
        return False
    try:
        return ipaddress.ip_address(text) in ipaddress.ip_network(pattern)
    except ValueError:
        return fnmatchcase(text.lower(), pattern.lower())


def plainly_matches(line, row):
    fields = [row[name] for name in CHOICES if fits(line.field or "*", name)]
    time = f"{row['time']:%Y-%m-%dT%H:%M:%SZ}"
    return (
        fits(line.entity or "*", row["host"])
        and fits(line.kind or "*", row["alert"])
        and any(fits(line.value or "*", text) for text in fields)
        and GRADES.index(row["level"]) >= GRADES.index(line.severity or "low")
        and time >= line.start
        and time[: len(line.end)] <= line.end
    )


def hits(project, *lines):
    return project.preview_policy([{"action": "never", **line} for line in lines]).hits


def test_it_matches_as_a_plain_loop_over_lines_and_rows_does(create):
    rng = random.Random(0)
    rows = [
        {"time": START + timedelta(hours=n), **{name: rng.choice(own) for name, own in CHOICES.items()}}
        for n in range(120)
    ]
    project = create(pl.DataFrame(rows), **LOG, severity="level")
    frame = project.line_rows.frame(0)
    for size in (1, 3, 10, 60):
        lines = [
            PolicyLine(
                rng.choice(["always", "never"]),
                **{name: rng.choice(CELLS[name]) for name in rng.sample(sorted(CELLS), rng.randint(1, 4))},
            )
            for _ in range(size)
        ]
        matcher = pickle.loads(
            pickle.dumps(Matcher(Policy.of(lines), project.schema, project.line_rows.schema))
        )
        found = matcher.match(frame.select(matcher.columns))
        table = np.array([[plainly_matches(line, row) for line in lines] for row in rows])
        assert found.hits.tolist() == table.sum(axis=0).tolist()
        order = sorted(range(size), key=lambda n: lines[n].action)
        assert found.deciding.tolist() == [next((n for n in order if row[n]), -1) for row in table]
    assert 10 < (found.hits > 0).sum() < size


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        (
            "203.0.113.7",
            [
                "203.0.113.7:22",
                "from 203.0.113.7.",
                "203.0.113.7.443 > x",
                "::ffff:203.0.113.7",
                "::ffff:cb00:7107",
            ],
            ["203.0.113.70", "1203.0.113.7", "1.3.203.0.113.7", "203.0.113.7.1.2"],
        ),
        (
            "203.0.113.9/24",
            ["203.0.113.0", "http://203.0.113.255/a", "a=1.1.1.1,203.0.113.3"],
            ["203.0.114.0"],
        ),
        ("10.0.0.0/255.255.0.0", ["10.0.9.9"], ["10.1.0.0"]),
        ("10.0.0.5 - 10.0.0.9", ["10.0.0.5", "10.0.0.9"], ["10.0.0.4", "10.0.0.10"]),
        ("0.0.0.0/0", ["1.2.3.4"], ["::1", "1.2.3.400", "12:00:01"]),
        (
            "2001:DB8::1",
            [
                "2001:db8:0:0:0:0:0:1",
                "[2001:db8::1]:22",
                "src:2001:db8::1 x",
                "2001:db8::1%eth0",
                "2001:db8::1: no",
            ],
            ["2001:db8::10", "2001:db8::1:22"],
        ),
        ("::/0", ["::1"], ["1.2.3.4", "std::vector", "aa:bb:cc:dd:ee:ff", "12:00:01"]),
        ("007", ["007"], ["7", "0071"]),
        ("why[?]", ["WHY?"], ["whys"]),
        ("*.example.com", ["a.b.Example.com"], ["example.com", "a.example.com.x"]),
    ],
)
def test_names_and_addresses_as_logs_write_them(pattern, matching, others):
    texts = Texts(pl.Series([*matching, *others]))
    found = texts.rows.join(Patterns(pl.Series([pattern])).pairs(texts), on="text")
    assert sorted(found["row"]) == list(range(len(matching)))


def test_text_matches_numbers_in_a_column_of_numbers(create):
    table = pl.DataFrame(
        {"code": [7, 4625, 70, 2**62 + 1], "load": [1.5, 7.0, 0.1, None], "up": [True, False] * 2}
    )
    project = create(pl.concat([table] * 5), context="code")
    asked = [("code", "007"), ("code", "4625.0"), ("code", "46?5"), ("code", 2**62 + 1), ("load", "1.50")]
    asked += [("load", "1,5"), ("code", 2**62), ("up", "TRUE"), ("", "7"), ("load", "")]
    assert hits(project, *({"field": f, "value": v} for f, v in asked)) == [5, 5, 5, 5, 5, 5, 0, 10, 10, 15]


@pytest.fixture
def two_logs(tmp_path):
    def written(name, records):
        pl.DataFrame(records).write_ndjson(tmp_path / name)
        return tmp_path / name

    times = [f"2026-03-01T0{n}:00:00.000000+0000" for n in range(6)]
    eve = [
        {
            "timestamp": t,
            "event_type": "alert",
            "src_ip": "10.0.0.1",
            "alert": {"signature": "scan", "severity": 1 + n % 3},
        }
        for n, t in enumerate(times)
    ]
    wazuh = [
        {
            "timestamp": t,
            "agent": {"name": "db"},
            "rule": {"id": "5710", "level": 3 * n, "description": "bad user"},
        }
        for n, t in enumerate(times)
    ]
    return [written("eve.json", eve), written("alerts.json", wazuh)]


def test_a_number_for_a_severity_keeps_to_one_scale(create, two_logs):
    project, gravest = create(two_logs[0]), {"action": "always", "severity": "1"}
    project.tune(policy=[gravest])
    project.add(two_logs[1])
    assert project.policy()["hits"].to_list() == [2]
    with pytest.raises(InputError, match=r"different things in 'alert.severity'.*'rule.level'"):
        project.tune(policy=[gravest])
    assert hits(project, {"severity": "3", "field": "rule.level"}, {"severity": "high"}) == [5, 4]


def test_cells_as_people_type_them(create, tmp_path):
    line = "03/01/2026-0{0}:00:00.000000  [**] [1:200{0}:8] Worm {0} [**] [Priority: 2] "
    line += "{{UDP}} 10.0.0.{0}:53 -> 10.1.0.1:80\n"
    (log := tmp_path / "fast.log").write_text("".join(map(line.format, range(1, 6))))
    project = create(log)
    assert (
        hits(project, *({"kind": text} for text in ("2003", "1:2003", "1:2003:8", "[1:2003:7]"))) == [1] * 4
    )
    assert hits(project, {"value": "10.0.0[.]3"}, {"entity": "10.0.0.2 \N{EN DASH} 10.0.0.3"}) == [1, 2]
    lines = [{"value": text} for text in ("80,443", ">1024", "10.0.0.1; 10.0.0.2", "10.0.0.x", "10.9.9.9")]
    lines += [{"severity": "1"}]
    found = project.preview_policy([{"action": "never", **line} for line in lines]).cautions
    assert [(c.line, c.about) for c in found] == [
        *((n, "no pattern") for n in range(1, 5)),
        (6, "hides graver"),
    ]


def test_each_source_has_its_own_severities_and_names(create, two_logs):
    project = create(two_logs)
    assert len(project.status()["sources"]) == 2
    lines = [
        {"severity": "12"},
        {"severity": "2", "field": "alert.severity"},
        {"severity": "critical", "kind": "scan"},
    ]
    lines += [{"kind": "5710"}, {"field": "agent.name", "value": "*"}, {"field": "rule.id", "value": "5710"}]
    assert hits(project, *lines) == [2, 4, 2, 6, 6, 6]


def test_a_kind_that_widens_keeps_matching_also_in_a_new_project(create):
    def log(*users):
        texts = [f"Accepted password for {user} from the office gateway" for user in users]
        times = [START + timedelta(hours=len(users), minutes=n) for n in range(len(users))]
        return pl.DataFrame({"time": times, "host": "db", "text": texts})

    project = create(log("alice", "alice"), time="time", entity="host", message="text")
    (name,) = (kind.name for kind in project.schema.detectors)
    project.tune(policy=[{"action": "always", "kind": name}])
    project.add(log("bob", "carol", "dave"))
    assert name in project.schema.renamed and project.policy()["hits"].to_list() == [5]
    later = create(log("bob", "carol", "dave", "erin"), start_from=project)
    assert later.policy()["hits"].to_list() == [4]


def test_kinds_that_differ_only_by_case_stay_apart(create):
    log = pl.DataFrame({"time": [START] * 4, "host": "db", "alert": ["copy", "COPY", "COPY", "Scan"]})
    assert hits(create(log, **LOG), {"kind": "copy"}, {"kind": "COPY"}, {"kind": "scan"}) == [1, 2, 1]


def test_a_day_is_one_of_the_projects_time_zone_also_when_clocks_change(create):
    times = [datetime(2026, 3, 27, tzinfo=UTC) + timedelta(hours=n) for n in range(120)]
    project = create(
        pl.DataFrame({"time": times, "flow": np.sin(range(120))}), time="time", timezone="Europe/Berlin"
    )
    days = [
        {"start": "2026-03-29", "end": "29.03.2026"},
        {"end": "2026-03-27 03:00"},
        {"start": "2031-01-01"},
    ]
    assert [hits(project, line)[0] for line in days] == [23, 3, 0]


def test_a_day_that_has_no_midnight(create):
    times = [datetime(2026, 9, 4, tzinfo=UTC) + timedelta(hours=n) for n in range(120)]
    table = pl.DataFrame({"time": times, "flow": np.sin(range(120))})
    project = create(table, time="time", timezone="America/Santiago")
    assert hits(project, *({"start": day, "end": day} for day in ("2026-09-05", "2026-09-06"))) == [24, 23]


def test_step_numbers(create):
    project = create(pl.DataFrame({"step": range(100), "flow": np.sin(range(100))}), time="step")
    assert hits(project, {"start": 10, "end": 19}, {"start": "95"}, {"start": 2000}) == [10, 5, 0]
