"""The model as SQL gives what `score` gives."""

import numpy as np
import polars as pl
import pytest
import samples
from engines import in_duckdb, in_sqlite
from scipy.special import expit

from raresift.errors import InputError
from raresift.export import select, sql_text

ODD_NAME, ODD_VALUE = 'size "MB"\\\n-- ; é', "it's 100%_\\\n'); DROP TABLE data; --"


def exported(project, tmp_path):
    project.export(path := tmp_path / "model.sql")
    return path.read_bytes().decode()


def tag_some(project, table, classes):
    """`classes` numbers each row's class."""
    for code, name in enumerate(project.settings.classes):
        for id in table.filter(classes == code)["row"][: 12 if code else 40]:
            project.tag(id, name)


def assert_same(found, scored):
    assert found["row"].to_list() == scored["row"].to_list()
    compared = found["exact"].cast(pl.Boolean) & scored["probability"].is_not_null()
    assert compared.sum() > 20
    assert (found["probability"] - scored["probability"]).filter(compared).abs().max() < 1e-7


def awkward(rows, seed):
    return samples.alerts(rows, seed).select(
        "row",
        pl.col("port_scan").cast(pl.Boolean),
        pl.col("new_admin").replace_strict({0: "no", 1: "Yes"}),
        pl.col("failed_logins") - 1,
        pl.col("upload_mb").alias(ODD_NAME),
        pl.col("protocol").replace("icmp", ODD_VALUE),
        grade=(pl.col("upload_mb") // 45).replace_strict({0: "low", 1: "Mid"}, default="high"),
        error=pl.when(pl.col("upload_mb") > 70).then(pl.lit("E7")).when(port_scan=1).then(pl.lit("E1")),
        truth=pl.when(protocol="icmp").then(2).otherwise("truth"),
    )


def test_it_equals_score_on_exact_rows(create, tmp_path, method):
    table = awkward(600, 0)
    options = {"classes": "dull,bad,odd", "levels": {"grade": "low,Mid,high"}, "missing": "-9999"}
    project = create(table, method=method, **options)
    tag_some(project, table, table["truth"])
    at = pl.int_range(pl.len())
    size = pl.when(at == 0).then(None).when(at == 1).then(np.nan).when(at == 2).then(-9999)
    new = awkward(300, 1).with_columns(
        size.when(at == 4).then(1e300).otherwise(pl.col(ODD_NAME)).alias(ODD_NAME),
        protocol=pl.when(at == 3).then(pl.lit("gre")).otherwise("protocol"),
    )
    sql, scored = exported(project, tmp_path), project.score(new)
    as_a_file = new.cast(pl.String).fill_null("")
    for engine, rows in ((in_sqlite, new), (in_duckdb, new), (in_sqlite, as_a_file), (in_duckdb, as_a_file)):
        found = engine(sql, rows)
        assert_same(found, scored)
        assert found["exact"].cast(pl.Boolean).to_list() == [False] * 4 + [True] * 296
        assert found["probability"].is_between(0, 1).all() and found.columns[: new.width] == new.columns


def test_a_gap_is_taken_as_usual_and_our_names_stay_ours(create, alerts, tmp_path):
    table = alerts.with_columns(probability=pl.lit("theirs"))
    project = create(table, context="probability")
    tag_some(project, table, table["truth"])
    sql = exported(project, tmp_path)
    gaps, usual = (table.with_columns(port_scan=value) for value in (None, 0))
    found = in_sqlite(sql, gaps)
    assert set(found["exact"]) == {0} and set(found["data.probability"]) == {"theirs"}
    assert found["probability"].to_numpy() == pytest.approx(project.score(usual)["probability"], abs=1e-7)
    with pytest.raises(Exception, match="no such column"):
        in_sqlite(sql, table.drop("port_scan"))


@pytest.mark.parametrize("engine", [in_sqlite, in_duckdb])
def test_long_sums_and_extreme_odds(engine):
    odds = pl.DataFrame({"z": [*np.linspace(-40, 40, 801), -1e6, 1e6, 1e-200]})
    found = engine(f"SELECT 1 - 1 / (1 + {select._exp('z')}) AS p FROM data", odds)
    assert found["p"].to_numpy() == pytest.approx(expit(odds["z"].to_numpy()), abs=1e-8)
    assert engine(f"SELECT {sql_text.summed(['z'] * 3000)} FROM data", odds[:1]).item() == -120_000


def test_refusals_and_the_rule_for_replacing(create, alerts, tmp_path):
    path = tmp_path / "model.sql"
    with pytest.raises(InputError, match="raresift rules"):
        create(alerts.with_row_index("step"), time="step").export(path)
    project = create(alerts)
    with pytest.raises(InputError, match="nothing to export"):
        project.export(path)
    with pytest.raises(InputError, match="for alert logs"):
        project.export(tmp_path / "rules.yml")
    tag_some(project, alerts, alerts["truth"])
    ours = exported(project, tmp_path)
    assert exported(project, tmp_path) == ours
    for text, why in (
        (ours.replace("FROM data", "FROM mine"), "was edited"),
        ("SELECT 1", "not recognisably"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=why):
            project.export(path)
        assert path.read_text() == text
    project.export(path, force=True)
    assert path.read_text() == ours
