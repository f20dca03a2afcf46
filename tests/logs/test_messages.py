"""Kinds that are found in free text. All logs here are made up."""

import logging
import random
import string

import polars as pl
import pytest
from engines import in_duckdb, in_sqlite, on_files, sigma_hits
from watching import append, of_type

from raresift import InputError, Model, Project
from raresift.export.rule import Lines, NoiseRule
from raresift.export.sigma import can_write, sigma_of
from raresift.io.values.free_text import masked, users_in
from raresift.logs.templates import Templates, proposals
from raresift.project.rules.kind_marks import kinds_in

START, HOUR = 1_772_409_600, 3600
ALICE, ANYONE = "Accepted password for alice from <*> port <*>", "Accepted password for <*> from <*> port <*>"


def login(user, n=0):
    return f"Accepted password for {user} from 10.0.0.7 port {40_000 + n} ssh2"


def log(*lines):
    return pl.DataFrame(
        [(START + t, "web", text) for t, text in lines], ["time", "host", "text"], orient="row"
    )


def usual(hours, users=("alice",)):
    each = (
        (hour * HOUR + at, text)
        for hour in range(hours)
        for at, text in enumerate([*(login(user, hour) for user in users), f"Job {hour} took {hour % 7} ms"])
    )
    return log(*each)


def create(folder, lines):
    return Project.create(folder, lines, message="text", time="time", entity="host")


def kinds(project):
    return [column.name for column in project.schema.detectors]


def names(texts, at_once=True):
    found, templates = masked(pl.Series(texts)).to_list(), Templates([])
    templates.take(((text, 0) for text in found), proposals(found) if at_once else {})
    return [templates.kinds[templates.kind_of(text, 0)].name for text in found]


def junk(count, words=None):
    rng = random.Random(0)

    def word():
        return rng.choice(words) if words else "".join(rng.choices(string.ascii_lowercase, k=6))

    return [" ".join(word() for _ in range(6)) for _ in range(count)]


@pytest.mark.parametrize("at_once", [True, False])
def test_users_share_a_kind_however_they_are_spelled(at_once):
    assert set(names([login(user) for user in ("alice", "bob", "u2", "al", "ahmed")], at_once)) == {ANYONE}


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(
    "form",
    ["{} password for bob", "login of user {}", "job 7 was {} today", "pid=1 res={}", '{{"id":1,"was":"{}"}}',
     "rule 7 {}(2)", "word " * 70 + "{} at last"],
)  # fmt: skip
def test_opposites_never_share_a_kind(form, at_once):
    outcomes = ["Accepted", "Failed", "denied", "allowed", "up", "down", "enabled", "AUTH_OK", "AuthFailed"]
    found = names([form.format(word) for word in ("red", "green", "blue", "7", *outcomes)], at_once)
    assert all(found.count(name) == 1 for name in found[4:])


def test_a_huge_line_has_a_short_name():
    assert (
        max(map(len, names(["a" * 10**6, "ab " * 300_000, "a=" * 500_000, "1 " * 500_000, "ok," * 300_000])))
        < 300
    )


def test_the_user_of_a_message_is_found():
    said = {
        "Failed password for invalid user x1 from ::1 port 2": "x1",
        "session opened for user root(uid=0) by (uid=0)": "root",
        "authentication failure; ruser= rhost=h user=al": "al",
        "  bob : TTY=pts/0 ; USER=root": "bob",
        "Closed due to user request.": None,
    }
    assert users_in(pl.Series(list(said))).to_list() == list(said.values())


def test_a_kind_that_widens_keeps_its_number_tags_weights_and_history(tmp_path):
    with create(tmp_path / "p", usual(30)) as project:
        before, first = kinds(project), project.score()["id"][0]
        project.tag(first, "uninteresting")
        project.tune(weights={ALICE: 2})
        project.tune(weights={ALICE: 0}, on=["db"])
        shown = project.lines(first)
        project.add(log((30 * HOUR, login("bob"))))
        assert kinds(project) == [ANYONE if name == ALICE else name for name in before] != before
        assert project.settings.weights == {ANYONE: 2}
        assert list(project.settings.policy.renamed(project.schema.renamed).frame["kind"]) == [
            ANYONE.replace("*", "[*]")
        ]
        assert not project.verdicts()[1][first].outdated
        assert project.lines(first).equals(shown.with_columns(pl.col("kind").replace(ALICE, ANYONE)))
        assert project.lines(first, kind=ALICE).height == 1
        # Only 30 hours of alice, at twice the weight, make bob a surprise.
        assert "never seen with this kind" in project.score()["reason"][-1]


@pytest.mark.parametrize("user", ["mallory", "web3", "al"])
def test_a_new_user_is_a_new_value_for_add_and_a_saved_model_alike(tmp_path, user):
    later = log((50 * HOUR, login("web1")), (51 * HOUR, login(user)))
    with create(tmp_path / "p", usual(50, ("web1", "web2", "bob"))) as project:
        before = kinds(project)
        project.export(tmp_path / "model.json")
        project.add(later)
        added = project.score().tail(2)
        assert kinds(project) == before
    assert added["novel"].to_list() == [False, True]
    assert user in added["reason"][1] and user in added["fields"][1]
    assert Model.load(tmp_path / "model.json").score(later)["reason"].equals(added["reason"])


def test_a_watch_sends_a_new_user_once(tmp_path):
    path = tmp_path / "log.csv"
    append(path, usual(50))
    with create(tmp_path / "p", path) as project:
        assert not list(project.watch(path, once=True))
        append(path, log((50 * HOUR, "Cache for red from disk")))
        assert len(of_type(list(project.watch(path, once=True)), "incident")) == 1
        append(path, log((50 * HOUR + 600, login("alice")), (55 * HOUR, login("bob"))))
        (sent,) = of_type(list(project.watch(path, once=True)), "incident")
        assert ANYONE in sent["reason"] and "bob" in sent["reason"]
        assert project.incidents()["incident"][-1] == sent["id"]


def test_later_lines_get_the_same_kinds_in_any_portions(tmp_path):
    texts = [
        login("bob"),
        *(f"cache {word} is full" for word in ("red", "green", "blue", "pink")),
        login("x"),
    ]
    later = log(*((30 * HOUR + 600 * n, text) for n, text in enumerate(texts)))
    with create(tmp_path / "a", usual(30)) as whole, create(tmp_path / "b", usual(30)) as piecemeal:
        whole.export(tmp_path / "model.json")
        whole.add(later)
        for n in range(0, later.height, 2):
            piecemeal.add(later[n : n + 2])
        assert whole.schema == piecemeal.schema
        scores = whole.score().tail(later.height)
        green = whole.lines(scores["id"][2])["kind"].to_list()
    assert green == ["cache green is full"], "a stored line stays where it was counted"
    saved = Model.load(tmp_path / "model.json").score(later)
    assert saved["novel"].equals(scores["novel"])
    assert "cache <*> is full" in saved["reason"][1]


@pytest.mark.parametrize(
    ("words", "hours"), [(None, 0), ([a + b for a in ("tea", "sea", "ant", "one") for b in "tnsrhlaei"], 6)]
)
def test_a_flood_of_junk_hides_no_later_novelty(tmp_path, words, hours):
    flood = [(72 * HOUR + n * hours * HOUR // 6000, text) for n, text in enumerate(junk(6000, words))]
    news = [(72 + hours) * HOUR + 600, 100 * HOUR]
    with create(tmp_path / "p", usual(110)) as project:
        project.add(log(*flood))
        first = project.score().filter(pl.col("novel"))["id"][0]
        counted = project.lines(first, most=None)["kind"]
        project.add(log((news[0], "Disk controller reset itself"), (news[1], "Kernel ran out of memory")))
        project.add(log((105 * HOUR, flood[40][1]), (106 * HOUR, flood[-1][1])))
        assert len(kinds(project)) < 800
        reasons = " ".join(project.score().filter(pl.col("novel"))["reason"])
        assert project.lines(first, most=None)["kind"].equals(counted)
    assert "Disk controller reset itself" in reasons and "Kernel ran out of memory" in reasons


def test_rules_find_just_the_lines_of_their_kind(tmp_path):
    texts = [
        *(
            f"Failed password for {user} from 10.0.0.7"
            for user in ("a", "bob", "invalid user x", "invalid user y")
        ),
        "disk  50%_full on sda1\n  at Main",
        " disk 7%_full on sdb1",
        "what? a*b is [ok]",
        "what! ab is [ok]",
    ]
    lines = log(*enumerate(texts)).with_columns(n=pl.int_range(pl.len()))
    with create(tmp_path / "p", lines) as project:
        stored = project.lines(project.score()["id"][0], most=None)
        found = kinds_in(project.line_rows, project.schema, range(len(kinds(project))))
        assert len(found) == len(kinds(project)) == 5
        for kind in found.values():
            rule, wanted = NoiseRule(Lines(kind)), stored.filter(kind=kind.name)["n"].to_list()
            for engine in (in_sqlite, in_duckdb):
                assert engine(f"SELECT n FROM data WHERE {rule.lines.sql}", lines)["n"].to_list() == wanted
            assert can_write(rule) == ("a*b" not in kind.name)
            if can_write(rule):
                text = sigma_of([(rule, "")], project.line_rows.schema).decode()
                assert list(sigma_hits(text, lines, "time").values()) == [[[n] for n in wanted]]


def test_flag_and_suppress_rules_run_on_the_log_itself(tmp_path):
    lines = pl.concat(
        [usual(40), log(*((hour * HOUR + 900, f"Shell opened on tty{hour}") for hour in (20, 30)))]
    )
    lines.write_csv(tmp_path / "app.csv")
    with create(tmp_path / "p", tmp_path / "app.csv") as project:
        for id in project.score()["id"]:
            if id.endswith(("15:00Z", "T01:00:00Z")):
                project.tag(id, "interesting" if id.endswith("15:00Z") else "uninteresting")
        rules = project.rules()
    (flag,), quiet = (rules.filter(action=action)["sql"] for action in ("flag", "suppress"))
    assert len(on_files(flag, tmp_path)) == 2
    assert [len(on_files(sql, tmp_path)) for sql in quiet] == [40, 40]


def test_a_detector_is_not_masked_but_free_text_is_pointed_out(tmp_path, caplog):
    codes = log((0, "4624"), (1, "4625"))
    with Project.create(tmp_path / "a", codes, detector="text", time="time") as project:
        assert project.lines(project.score()["id"][0])["kind"].to_list() == ["4624", "4625"]
    with caplog.at_level(logging.INFO, "raresift"):
        assert "--message" not in caplog.text
        Project.create(tmp_path / "b", usual(30), detector="text", time="time").close()
    assert "--message 'text'" in caplog.text


def test_a_message_needs_a_column_and_no_detector(tmp_path):
    with pytest.raises(InputError, match="either --detector"):
        Project.create(tmp_path / "p", usual(2), message="text", detector="host")
    with pytest.raises(InputError, match="Did you mean 'text'"):
        Project.create(tmp_path / "p", usual(2), message="txt")


def test_a_project_that_starts_from_another_takes_its_message(tmp_path):
    create(tmp_path / "a", usual(5)).close()
    with Project.create(tmp_path / "b", usual(5), start_from=tmp_path / "a") as project:
        assert ALICE in kinds(project)
