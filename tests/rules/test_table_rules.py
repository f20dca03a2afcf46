"""Flag rules for tables."""

import io

import numpy as np
import polars as pl
import pytest
import samples
from engines import in_duckdb, in_sqlite

from raresift.core.cover import Candidates, cover
from raresift.project.rules import sample
from raresift.project.rules.fitted_rules import FittedRules


def rows_of(sql, table, engine=in_sqlite):
    return set(engine(f'SELECT "row" FROM data WHERE {sql}', table)["row"])


def tag_all(project, table):
    project.import_tags(table.select(id="row", tag=pl.col("truth").replace_strict([0, 1], samples.CLASSES)))


def test_the_search_finds_a_rule_whose_conditions_are_worthless_alone():
    states = np.random.default_rng(0).integers(0, 2, (2000, 12))
    events = states[:, [3, 7, 9]].all(axis=1)
    ones = np.ones(12, int)
    found = cover(Candidates(states, 2 * ones, np.arange(12), ones, ones), 1.0 * events, 1.0 * ~events)
    assert list(map(sorted, found)) == [[3, 7, 9]]


def test_counts_are_those_of_the_sql(cli, trained, alerts):
    outcome = cli("rules", trained.folder)
    rules, tags = trained.rules(), trained.tags()
    assert pl.read_csv(io.StringIO(outcome.out), schema=rules.schema).equals(rules)
    labelled = set(trained.score().filter(label="interesting")["row"])
    for rule in rules.iter_rows(named=True):
        rows = rows_of(rule["sql"], alerts)
        normal, events = (len(rows & set(tags.filter(tag=name)["id"])) for name in samples.CLASSES)
        assert list(rule.values())[3:] == [len(rows), events, normal, len(rows & labelled), None]
    found = rows_of(" OR ".join(rules["sql"]), alerts)
    assert f"find {len(found & labelled)} (" in outcome.err and f"of the {len(labelled)} rows" in outcome.err
    assert f"and {len(found - labelled)} other row" in outcome.err


@pytest.mark.parametrize("most_rows", [60_000, 300])
def test_the_true_rules_are_found_with_round_thresholds(create, monkeypatch, most_rows):
    monkeypatch.setattr("raresift.store.parts.CELLS_PER_PART", 4000)
    project = create(table := samples.alerts(1500).with_columns(pl.col("port_scan").cast(pl.Boolean)))
    samples.answer(project, table, 60, batch=20)
    monkeypatch.setattr("raresift.project.constants.MOST_RULE_ROWS", most_rows)
    size, both = sorted(project.rules()["rule"][:2], reverse=True)
    assert set(both.split(", and ")) == {"port_scan is on", "new_admin is on"}
    assert size in [f"upload_mb is above {threshold}" for threshold in range(130, 171)]


def test_a_sample_stands_for_all_rows(create, monkeypatch):
    rng = np.random.default_rng(0)
    fit = create(pl.DataFrame(rng.normal(size=(5000, 2)))).fit()
    monkeypatch.setattr("raresift.project.constants.MOST_RULE_ROWS", 800)
    drawn = sample.Sample.of(fit, (np.arange(5000) < 500).astype(int), rng.random(5000), 2)
    assert len(drawn.positions) < 900
    assert (drawn.events.sum(), drawn.others.sum()) == pytest.approx((500, 4500), rel=0.15)


def test_text_gaps_and_blanks_mean_the_same_in_sql(create):
    rng, odd = np.random.default_rng(0), "it's\n\\%"
    table = pl.DataFrame(
        {
            "row": [f"r{i}" for i in range(500)],
            'a "b"': rng.choice(["x", "y", odd], 500, p=[0.6, 0.37, 0.03]),
            "level": rng.choice(["low", "mid", "high"], 500, p=[0.9, 0.07, 0.03]),
            "error": rng.choice(["", "E1", "E2"], 500, p=[0.94, 0.03, 0.03]),
            "heat": np.where(rng.random(500) < 0.1, -9999, rng.normal(50, 10, 500).round()),
        }
    ).with_columns(pl.col("error").replace("", None))
    cold = pl.col("heat").is_between(0, 33)
    event = (pl.col('a "b"') == odd) | (pl.col("level") == "high") | pl.col("error").is_not_null() | cold
    table = table.with_columns(truth=event.cast(int))
    tag_all(project := create(table, missing="-9999", levels={"level": "low,mid,high"}), table)
    book = FittedRules.of(project.fit())
    assert {name for counted in book.flags for name in counted.rule.detectors} == set(table.columns[1:5])
    for counted in book.flags:
        for engine in (in_sqlite, in_duckdb):
            assert rows_of(counted.rule.sql, table, engine) == set(table["row"].gather(counted.positions))


def test_with_time_rules_name_only_own_columns_and_say_what_they_lack(cli, create, alerts):
    project = create(alerts.with_row_index("step"), time="step")
    assert "no flag rule" in cli("rules", project.folder).err and project.rules().is_empty()
    tag_all(project, alerts)
    assert "change over time" in cli("rules", project.folder, "--out", "rules.csv").err
    cli("rules", project.folder, "--out", "rules.csv")
    rules = pl.read_csv("rules.csv")
    assert [len(rows_of(sql, alerts)) for sql in rules["sql"]] == rules["rows"].to_list() != []
    rules.with_columns(verdict=pl.lit("adopt")).write_csv("rules.csv")
    assert "'verdict'" in cli("rules", project.folder, "--out", "rules.csv", code=2).err
