"""Flag and suppress rules for an alert log, in SQL and in Sigma."""

import json
import re
from datetime import UTC, datetime

import polars as pl
import pytest
import yaml
from engines import on_files, sigma_hits
from quiet_site import LOG, START, alerts_at, quiet_days

from raresift import Project
from raresift.errors import InputError
from raresift.io.formats.write import write_parts
from raresift.project.rules.fitted_rules import FittedRules

ODD, USER = "it's *rare*? \\*: #1\n\x85é", "CORP\\back*up"


def row_id(second, host):
    return f"{host}@{datetime.fromtimestamp(START + second // 300 * 300, UTC):%Y-%m-%dT%H:%M:%SZ}"


def ids_of(query, folder):
    return [
        row_id(int(at.replace(tzinfo=UTC).timestamp()) - START, host)
        for host, at, *_ in on_files(query, folder)
    ]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Events are an odd alert, a burst of logins, and a scan with many errors. Each part alone is normal."""
    events = {
        (9_000, "web"): [ODD, "dns", "copy"],
        (30_000, "db"): ["login"] * 12,
        (42_000, "db"): ["login"] * 14,
        (51_000, "web"): ["scan", *["http error"] * 3],
        (60_000, "db"): ["scan", *["http error"] * 3],
    }
    normal = {
        (3_000, "web"): [ODD.upper(), ODD.replace("*", "xx")],
        (6_000, "mail"): ["dns", "ping", "copy"],
        **{(12_000 + 900 * i, "web"): ["scan", "ping", "copy"] * 5 for i in range(5)},
        **{(21_000 + 900 * i, "db"): ["http error"] * 3 for i in range(5)},
    }
    unread = {(70_000, "web"): ["login"] * 6, (70_250, "web"): ["login"] * 6}  # across a window's edge
    placed = [alerts_at(*at, *kinds) for at, kinds in (events | normal | unread).items()]
    lines = pl.concat([quiet_days(0, 1), *placed]).sort("time", maintain_order=True)
    user = pl.when(time=START + 9_000).then(pl.lit("eve")).otherwise(pl.lit(USER))
    lines = lines.with_columns(user=pl.when(alert="copy").then(user))
    lines.write_csv(log := tmp_path_factory.mktemp("site") / "it's [a] log.csv")
    with Project.create(log.parent / "p", log, **LOG) as project:
        event_ids = {row_id(*at) for at in events}
        ids = project.score()["id"]
        tags = ["interesting" if id in event_ids else "uninteresting" for id in ids]
        project.import_tags(pl.DataFrame({"id": ids, "tag": tags}))
        named = [row_id(time - START, host) for time, host in lines.select("time", "host").rows()]
        yield project, lines.with_columns(id=pl.Series(named)), event_ids, log.parent


def test_rules_and_their_counts_in_sql(site):
    project, _, events, folder = site
    rules = project.rules()
    flags, noise = rules.filter(action="flag"), rules.filter(action="suppress")
    assert {frozenset(rule.split(", and ")) for rule in flags["rule"]} == {
        frozenset([f"{ODD} fires"]),
        frozenset(["login fires 10 or more times"]),
        frozenset(["scan fires", "http error fires 2 or more times"]),
    }
    narrow = {
        "ping, where host is web",
        "dns, where host is db or mail",
        f"copy, where host is web and user is {USER}",
    }
    assert narrow < set(noise["rule"])
    for rule in flags.iter_rows(named=True):
        found = ids_of(rule["sql"], folder)
        assert len(found) == len(set(found) & events) == rule["rows"] == rule["tagged_events"]
    for rule in noise.iter_rows(named=True):
        found = ids_of(rule["sql"], folder)
        assert (len(found), len(set(found))) == (rule["lines"], rule["rows"]) and not set(found) & events
    assert f"save {noise['lines'].sum():,} (" in FittedRules.of(project.fit()).savings


def test_a_query_comes_out_of_a_csv_file_as_it_is(site, tmp_path):
    rules = site[0].rules()
    write_parts([rules], path := tmp_path / "rules.csv")
    assert pl.read_csv(path)["sql"].to_list() == rules["sql"].to_list()


def test_sigma_has_only_what_back_ends_convert_and_states_its_own_counts(site, tmp_path):
    project, lines, events, _ = site
    project.export(path := tmp_path / "rules.yml")
    documents = list(yaml.safe_load_all(text := path.read_text("utf-8")))
    assert {d["correlation"]["type"] for d in documents if "correlation" in d} == {"event_count", "temporal"}
    assert not any("correlation" in d for d in documents if d["title"].startswith("Part"))
    assert "The flag rules find 4 (80%) of the 5 rows" in text
    assert "|cased" not in text and "*rare" not in text and "back*up" not in text
    hits = sigma_hits(text, lines, "time", timestamp_format="unix")
    assert {"Flag: login fires 10 or more times", "Suppress: ping, where host is web"} <= set(hits)
    for document in (d for d in documents if "level" in d):
        found = {lines["id"][line] for alert in hits[document["title"]] for line in alert}
        if "10 or more" in document["title"]:  # this engine's window slides
            across = {row_id(70_000, "web"), row_id(70_250, "web")}
            assert across < found
            found = {id for id in found - across if lines.filter(id=id, alert="login").height >= 10}
        assert re.search(
            rf"\b{len(found)} rows?\. Rows tagged as events: {len(found & events)};", document["description"]
        )


@pytest.mark.parametrize(("other", "is_written"), [("shell * closed", True), ("Shell x opened", False)])
def test_sigma_knows_a_kind_with_a_star_by_its_ends(create, tmp_path, other, is_written):
    placed = {9_000: "shell * opened", 12_000: other, 15_000: "shell * opened"}
    lines = pl.concat([*(alerts_at(at, "web", kind) for at, kind in placed.items()), quiet_days(0, 1)])
    project, events = create(lines, **LOG), [row_id(9_000, "web"), row_id(15_000, "web")]
    tag = pl.when(pl.col("id").is_in(events)).then(pl.lit("interesting")).otherwise(pl.lit("uninteresting"))
    project.import_tags(project.score().select("id", tag=tag))
    project.export(path := tmp_path / "rules.yml")
    hits = sigma_hits(path.read_text("utf-8"), lines, "time", timestamp_format="unix")
    assert hits.get("Flag: shell * opened fires") == ([[0], [2]] if is_written else None)


def test_nothing_is_suppressed_unread_or_from_a_novel_or_unsure_row(create):
    project = create(
        pl.concat([quiet_days(0, 2), alerts_at(9_000, "web", "dns", "login", "http error")]), **LOG
    )
    assert project.rules().is_empty()
    project.tag(row_id(9_000, "web"), "uninteresting")
    project.add(alerts_at(180_000, "db", "wipe", "dns"))
    project.add(alerts_at(190_000, "db", "login"))
    project.tag(row_id(190_000, "db"), "unsure")
    scored = project.score()
    assert scored.filter("novel")["id"].to_list() == [row_id(180_000, "db")]
    kept, book = set(scored.filter(pl.col("label").is_null() | "novel")["id"]), FittedRules.of(project.fit())
    assert book.noise
    for counted in book.noise:
        assert not {*kept, row_id(190_000, "db")} & set(project.rows.ids(counted.positions))


def test_a_built_kind_is_named_by_the_fields_behind_it(create, tmp_path):
    def line(second, id, signature=None):
        rule = {"id": id, "level": 3, "description": f"text {id}"}
        record = {"timestamp": START + second, "agent": {"name": "a"}, "rule": rule}
        return record | ({"data": {"alert": {"signature": signature}}} if signature else {})

    records = [line(300 * i, "86601", "ET noise") for i in range(60)]
    records += [line(3_000, "86601"), line(9_000, "86601", "ET bad")]
    (log := tmp_path / "wazuh.jsonl").write_text("\n".join(map(json.dumps, records)) + "\n")
    project = create(log)
    for second in range(0, 18_000, 300):
        project.tag(row_id(second, "a"), "interesting" if second in (3_000, 9_000) else "uninteresting")
    project.export(path := tmp_path / "rules.yml")
    hits = sigma_hits(path.read_text(), pl.json_normalize(records), "timestamp")
    assert sorted(hits.values()) == [[[60]], [[61]]]


TOOL = "C:\\Temp\\it's É_100%!\\x.exe"


@pytest.mark.parametrize(
    ("field", "telling", "lookalikes", "rule"),
    [
        (
            "new-image",
            [TOOL, TOOL.replace("Temp", "TEMP")],
            [TOOL.replace("%", "ab"), TOOL + "c"],
            f"is {TOOL}",
        ),
        (
            "message",
            ["a 10.0.0.7 x", "b 10.0.0.7 y", "c 10.0.0.7 z", "d 10.0.0.7 w"],
            ["a 10.0.0.77 x", "b 110.0.0.7 y"],
            "contains “ 10.0.0.7 ”",
        ),
        (
            "command",
            ["ann Dump_Keys", "bob dump_keys", "cyd DUMP_KEYS", "dee dump_keys"],
            ["ann dump-keys", "bob dumpXkeys"],
            "contains “Dump_Keys”",
        ),
    ],
    ids=["program", "address", "word"],
)
def test_a_rule_names_the_value_that_tags_taught(create, tmp_path, field, telling, lookalikes, rule):
    """Only the value sets the events apart. One row that has it is never tagged."""
    lines = quiet_days(0, 1)
    usual = ["routine one", "routine two", *lookalikes]
    chosen = dict(zip(range(20, 500, 60), telling * 4, strict=False))
    values = [chosen.get(line, usual[line % 4]) for line in range(lines.height)]
    (lines := lines.with_columns(pl.Series(field, values))).write_ndjson(tmp_path / "log.jsonl")
    project = create(tmp_path / "log.jsonl", **LOG)
    ids = [row_id(time - START, host) for time, host in lines.select("time", "host").rows()]
    events = [ids[line] for line in chosen]
    tags = dict.fromkeys(set(ids[:40]) - set(events), "uninteresting") | dict.fromkeys(
        events[:-1], "interesting"
    )
    project.import_tags(pl.DataFrame({"id": list(tags), "tag": list(tags.values())}))

    (found,) = project.rules().filter(action="flag").iter_rows(named=True)
    assert found["rule"].lower() == f"{field} {rule}".lower()
    assert (found["rows"], found["tagged_events"], found["tagged_normal"]) == (8, 7, 0)
    assert ids_of(found["sql"], tmp_path) == events
    project.export(path := tmp_path / "rules.yml")
    hits = sigma_hits(path.read_text("utf-8"), lines, "time")
    assert hits[f"Flag: {found['rule']}"] == [[line] for line in chosen]

    for ending in ("bifxml", "sql"):  # they cannot hold the value
        with pytest.raises(InputError, match="values in its lines"):
            project.export(tmp_path / f"model.{ending}")
        assert not (tmp_path / f"model.{ending}").exists()


def test_two_events_of_the_commonest_kind_are_enough_for_a_rule(create):
    """Rows with equal counts are no twins, so the many others take nothing from them."""
    is_event = pl.int_range(pl.len()).is_in([100, 300])
    lines = quiet_days(0, 1).with_columns(alert=pl.lit("flow"), dest_port=80 + 4364 * is_event)
    project = create(lines, **LOG)
    for time, host in lines.filter(is_event).select("time", "host").rows():
        project.tag(row_id(time - START, host), "interesting")
    assert project.rules().select("rule", "rows").rows() == [("dest_port is 4444", 2)]


def dismissed(create, lines, **options):
    project = create(lines, **LOG, **options)
    project.import_tags(project.score().select("id", tag=pl.lit("uninteresting")))
    return project.rules()["rule"].to_list()


def test_a_suppress_rule_names_the_command_and_not_the_host_twice(create):
    lines = quiet_days(0, 1).head(30).with_columns(host=pl.lit("pc1"), alert=pl.lit("tunnel"))
    commands = pl.Series(["ssh -p 22 backup"] * 18 + [f"ssh -p 22 {'x' * n}" for n in range(1, 13)])
    lines = lines.with_columns(
        computer=pl.lit("PC1.corp.example"), image=pl.lit("/bin/ssh"), command=commands
    )
    assert dismissed(create, lines) == ["tunnel, where host is pc1 and command is ssh -p 22 backup"]


@pytest.mark.parametrize(("level", "expected"), [("low", ["probe"]), ("high", [])])
def test_a_grave_kind_is_never_suppressed_whole(create, level, expected):
    """Its program is on every line, and no few hosts have most of them."""
    host = pl.format("pc{}", pl.int_range(pl.len()) % 100)
    lines = quiet_days(0, 1).head(200).with_columns(host=host, alert=pl.lit("probe"), level=pl.lit(level))
    assert dismissed(create, lines, severity="level") == expected
    named = dismissed(create, lines.with_columns(image=pl.lit("/bin/probe")), severity="level")
    assert named == [f"{kind}, where image is /bin/probe" for kind in expected]
