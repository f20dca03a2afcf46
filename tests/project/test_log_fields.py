"""The other fields of an alert log, and what its reasons may say. All logs here are made up."""

import re
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from raresift import Model
from raresift.explain.log_wording import as_told, value_in_words
from raresift.logs.terms import Form
from raresift.project.fitting import feature_cache
from raresift.scoring import log_stage
from raresift.store import parts

START = 1_769_731_200  # 2026-01-30, so that the third day is in another month
DAY = 86_400
LOG = {"detector": "alert", "time": "time", "entity": "host"}


def day(number, size=1200):
    rng = np.random.default_rng(number + 9)
    times = np.sort(rng.integers(0, DAY, size)) + START + number * DAY
    sessions = ["".join(rng.choice(list("ghjkmnpqrstvwxyz"), 12)) for _ in range(size // 6 + 1)]
    return pl.DataFrame(
        {
            "time": times,
            "host": rng.choice(["web", "db"], size),
            "alert": rng.choice(["login", "dns"], size, p=[0.8, 0.2]),
            "user": rng.choice(["ann", "bob", "cy"], size, p=[0.6, 0.3, 0.1]),
            "src_ip": rng.choice(["10.0.0.1", "10.0.0.2"], size),
            "serial": np.arange(size) + (number + 99) * 2000,
            "hash": [rng.bytes(16).hex() for _ in times],
            "session": [sessions[i // 6] for i in range(size)],
            "text": [f"{datetime.fromtimestamp(t, UTC):%a %b %d %I:%M %p} sshd[{t % 999}]" for t in times],
        }
    )


def line(second, host="web", **fields):
    usual = day(0, 1).with_columns(alert=pl.lit("login"), user=pl.lit("ann"))
    given = {"time": START + second, "host": host} | fields
    return usual.with_columns(pl.lit(value, usual[name].dtype).alias(name) for name, value in given.items())


def id_of(second, host="web"):
    return f"{host}@{datetime.fromtimestamp((START + second) // 300 * 300, UTC):%Y-%m-%dT%H:%M:%SZ}"


@pytest.fixture(scope="module")
def log():
    return pl.concat([*(day(number, 300) for number in range(-9, 1)), line(40_000, user="mallory")]).sort(
        "time"
    )


def odd_rows(scored):
    return scored.filter(pl.col("reason").str.contains("“"))["id"].to_list()


def test_an_unusual_value_makes_its_row_novel_and_is_named(create, log):
    found, blind = (create(log, **LOG, **more).explain(id_of(40_000)) for more in ({}, {"ignore": "user"}))
    assert found.reason == "new: login: user is “mallory”, never seen with this kind in an earlier hour"
    assert found.ambiguous and not blind.ambiguous and "mallory" not in blind.reason


@pytest.mark.parametrize(
    ("word", "value", "said"),
    [
        ("was", "job 12 was killed", "the wording of text “job 12 was killed”"),
        ("detected", "Executable code was detected", "the wording of text “Executable code was detected”"),
        ("mimikatz", "run /tmp/mimikatz -v", "text has “mimikatz”"),
    ],
)
def test_a_word_that_tells_little_gives_way_to_its_value(word, value, said):
    texts = pl.DataFrame({"field": "text", "text": [word, value], "written": value})
    told = as_told(texts, np.array([Form.WORD, Form.VALUE]))
    assert [value_in_words(*each) for each in told.rows()] == [said, f"text is “{value}”"]


def test_only_fields_that_the_user_left_open_are_read(create, log):
    others = log.columns[3:]
    assert not odd_rows(create(log, **LOG, context=others).score())
    assert not odd_rows(create(log, **LOG, method="paper").score())
    project = create(log, **LOG)
    assert odd_rows(project.score()) == [id_of(40_000)]
    project.tune(roles={"user": "context"})
    assert not odd_rows(project.score()) and "user" in project.lines(id_of(40_000)).columns


@pytest.mark.parametrize("was_ever_unusual", [True, False])
def test_a_saved_model_finds_a_new_address_but_no_serial_hash_or_date(
    create, log, tmp_path, was_ever_unusual
):
    project = create(log if was_ever_unusual else log.filter(pl.col("user") != "mallory"), **LOG)
    project.export(tmp_path / "model.json")
    later = pl.concat([day(2, 300), line(2 * DAY + 500, src_ip="203.0.113.9:4444")])
    scored = Model.load(tmp_path / "model.json").score(later)
    assert odd_rows(scored) == [id_of(2 * DAY + 500)]
    assert_frame_equal(scored, project.score(later))
    assert not re.search(r'"bob"|10\.0\.0\.1', (tmp_path / "model.json").read_text())


def test_a_window_that_comes_in_two_files_keeps_its_unusual_value(create, log, tmp_path):
    model = create(log.filter(pl.col("user") != "mallory"), **LOG).model()
    first = pl.concat([day(1, 50), line(2 * DAY + 10, user="eve")])
    second = pl.concat([line(2 * DAY + 20), line(2 * DAY + 900)])
    model.after(first).save(tmp_path / "model.json")
    scored = Model.load(tmp_path / "model.json").score(second)
    whole = model.score(pl.concat([first, second])).tail(2)
    assert odd_rows(whole) == scored.filter("novel")["id"].to_list() == [id_of(2 * DAY)]
    # Texts come from the lines at hand, and a model holds none.
    assert scored["reason"][0] == whole["reason"][0].replace("user is “eve”", "a value of its lines")
    assert_frame_equal(scored.drop("fields", "reason"), whole.drop("fields", "reason"))


def test_parts_and_the_cache_change_nothing(create, log, monkeypatch):
    expected = create(log, **LOG).score()
    monkeypatch.setattr(parts, "CELLS_PER_PART", 6000)
    monkeypatch.setattr(log_stage, "SIGHTINGS_PER_SLAB", 5000)
    monkeypatch.setattr(feature_cache, "TAIL_CELLS", 3000)
    cut = create(log.slice(500), **LOG)
    cut.add(log.head(500))
    assert len(cut.line_rows.parts) > 4
    assert_frame_equal(cut.score(), expected)
    monkeypatch.setattr(log_stage, "follow_windows", None)
    with type(cut).open(cut.folder) as again:
        assert_frame_equal(again.score(), expected)


def test_a_flood_does_not_make_the_everyday_values_unusual(create):
    flood = pl.concat([line(40_000, user="mallory")] * 6000, rechunk=True)
    scored = create(pl.concat([day(-1, 300), day(0, 300), flood]), **LOG).score()
    assert scored.filter("novel")["id"].to_list() == [id_of(40_000)]


def test_no_reason_cites_a_zero_a_drop_or_a_bare_score(create, log):
    """`login` fires in most rows, and the events are the rows that lack it."""
    project = create(log, **LOG)
    fired = {}
    for second, host, kind in log.select("time", "host", "alert").rows():
        fired.setdefault(id_of(second - START, host), set()).add(kind)
    quiet = [id for id, kinds in fired.items() if "login" not in kinds]
    said = [(card.id, card.reason) for card in project.queue(100)]
    for id in quiet[:8]:
        project.tag(id, "interesting")
    for id in sorted(set(fired) - set(quiet))[:8]:
        project.tag(id, "uninteresting")
    said += project.score().select("id", "reason").rows()
    for card in project.queue(100):
        said += [
            (card.id, text) for text in (card.reason, *(f"{f.detector}: {f.value}" for f in card.findings))
        ]
    for id in [*quiet[5:11], *list(fired)[:6]]:
        found = project.explain(id)
        said += [(id, term.term) for term in found.terms]
        assert sum(term.log_odds for term in found.terms) == pytest.approx(found.log_odds)
    assert any(text.startswith("dns: ") for _, text in said)
    for id, text in said:
        assert not re.search(r"no alerts|no rise|\bis 0\b|\bdown\b|below|score|: none", text), text
        assert set(re.findall("login|dns", text)) <= fired[id], text


def test_a_log_whose_time_was_guessed_is_read_alike(create, log):
    guessed, named = create(log, detector="alert", entity="host"), create(log, **LOG)
    assert_frame_equal(guessed.score(), named.score())
    assert_frame_equal(guessed.score(day(1, 50)), named.score(day(1, 50)))


@pytest.mark.parametrize(("name", "is_news"), [("fired", False), ("dest_port", True)])
def test_a_counter_that_gets_further_than_ever_is_no_news_but_a_new_port_is(create, name, is_news):
    usual = pl.concat(day(number, 600) for number in range(-9, 1))
    usual = usual.with_columns((pl.int_range(pl.len()) % 25 + 1).alias(name))
    project = create(usual, **LOG)
    project.add(line(DAY + 10).with_columns(pl.lit(26, pl.Int64).alias(name)))
    assert (f"{name} is “26”" in project.explain(id_of(DAY + 10)).reason) == is_news
    assert name in project.lines(id_of(DAY + 10)).columns
