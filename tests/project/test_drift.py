import os

import numpy as np
import polars as pl
import pytest
import samples
from quiet_site import LOG, alerts_at, quiet_days

from raresift.core.drift import Baseline, DriftCounts
from raresift.core.novelty import Distance, Filter
from raresift.core.row_encoder import RowEncoder
from raresift.core.states import Tally, fit_scales

SERIES = ["ait_alert_counts", "asd_servers", "skab"]
QUICK = ["hdfs_blocks", "thyroid_sick"]
OTHERS = ["ann_thyroid", "drebin_android", "internet_ads", "mammography", "nsl_kdd", "unsw_backdoor", "yeast"]
# The figures in docs/audit.md are of every table, which takes a few minutes.
MEASURING = bool(os.environ.get("ALL_TABLES"))


def notices(project, rows, caplog):
    caplog.clear()
    project.score(rows)
    return " ".join(caplog.messages)


def test_data_from_the_same_source_raises_no_notice(trained, caplog):
    model, sizes = trained.model(), [5, 100, 1000, 20_000] * 10
    noticed = [bool(notices(model, samples.alerts(size, seed), caplog)) for seed, size in enumerate(sizes, 1)]
    assert np.mean(noticed) <= 0.05


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"new_admin": 0}, "Gone silent: 'new_admin' (0% of rows"),
        ({"upload_mb": pl.lit(None, pl.Float64)}, "Gone silent: 'upload_mb'"),
        ({"upload_mb": 20.0}, "Stuck at one value: 'upload_mb'"),
        ({"port_scan": 1}, "far more often than before: 'port_scan' (100% of rows"),
        ({"upload_mb": pl.col("upload_mb") * 20}, "used to be rare: 'upload_mb'"),
        ({"protocol": pl.lit("gre")}, "used to be rare: 'protocol'"),
        ({"beacon": 1}, "new column: 'beacon'"),
    ],
)
def test_a_detector_that_changed_is_named(trained, caplog, change, words):
    assert words in notices(trained, samples.alerts(500, seed=1).with_columns(**change), caplog)


def test_rows_fit_worse_when_detectors_stop_moving_together(create, caplog):
    rng = np.random.default_rng(0)
    load = rng.normal(size=3000)
    table = pl.DataFrame({name: load + rng.normal(0, 0.1, 3000) for name in "abc"})
    project = create(table.head(2000))
    project.tag(project.queue(1)[0].id, "interesting")
    assert not notices(project, table.tail(1000), caplog)
    said = notices(project, table.tail(1000).with_columns(pl.col("b").shuffle(0)), caplog)
    assert "fit the model much worse" in said and "'b'" not in said


def test_few_new_rows_are_unlike_anything_seen_even_after_a_small_table(create):
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(1300, 12)), orient="row")
    project = create(table.head(300))
    project.tag(project.queue(1)[0].id, "interesting")
    assert project.score(table.tail(1000))["reason"].str.starts_with("unlike anything").mean() < 0.02


@pytest.mark.parametrize(("poor", "kinds"), [(26, []), (60, ["poor fit"])])
def test_a_somewhat_worse_fit_is_expected_of_new_rows(poor, kinds):
    row_encoder = RowEncoder(fit_scales([Tally.of(np.zeros(1000))]), Filter((Distance(1),), 1))
    counts = DriftCounts(Baseline(1000, np.zeros(1), poor_fit=-5), row_encoder)
    counts.count(row_encoder.measure(np.zeros((200, 1))), np.where(np.arange(200) < poor, -9, -1))
    assert [drift.kind for drift in counts.drifts([])] == kinds


def test_more_days_of_the_same_log_raise_no_notice_though_its_kinds_grow_less_rare(create, caplog):
    project = create(pl.concat([quiet_days(0, 2), alerts_at(9000, "db", "root")]), **LOG)
    project.tag("db@2026-03-02T02:30:00Z", "interesting")
    assert "Drift" not in notices(project, quiet_days(2, 12), caplog)
    assert "Drift" in notices(project, quiet_days(2, 12).filter(alert="dns"), caplog)


def test_a_detector_that_sits_at_its_ceiling_far_more_often_is_named(create, caplog):
    load = np.random.default_rng(0).normal(70, 20, 3000).clip(1, 100)
    project = create(pl.DataFrame({"load": load[:2000]}))
    assert "Drift" not in notices(project, pl.DataFrame({"load": load[2000:]}), caplog)
    load[::2] = 100
    assert "used to be rare: 'load'" in notices(project, pl.DataFrame({"load": load[2000:]}), caplog)


def model_of(create, table, **options):
    """Tagged from the truth: the first 30 cards, and five events so that there is a network."""
    project = create(table.drop("^truth.*$"), **options)
    rows = {int(card.id) - 1 for card in project.queue(30)} | set((table["truth"] > 0).arg_true().head(5))
    tags = [{"id": str(row + 1), "tag": samples.CLASSES[table["truth"][row]]} for row in sorted(rows)]
    project.import_tags(pl.DataFrame(tags))
    return project.model()


@pytest.mark.parametrize("name", QUICK + (OTHERS + SERIES) * MEASURING)
def test_real_tables_split_at_random(create, real_data, caplog, name, method):
    table = pl.read_csv(real_data / f"{name}.csv.gz", infer_schema_length=None)
    table = table.drop("time", "entity", strict=False).sample(fraction=1, shuffle=True, seed=len(method))
    training = table.head(min(table.height // 2, 10_000))
    model, rest = model_of(create, training, method=method), table.slice(training.height).drop("^truth.*$")

    def batch(size, seed):
        return rest.sample(min(size, rest.height), seed=seed)

    sizes = [20, 200, 2000] * (20 if MEASURING else 2)
    false = ["Drift" in notices(model, batch(size, seed), caplog) for seed, size in enumerate(sizes)]
    rows, silenced, noisy = batch(1000, 0), [], []
    numbers = [training[column.name] for column in model.schema.detectors if column.role != "category"]
    firing = [column for column in numbers if (column.fill_null(0) != 0).mean() >= 0.05]
    for column in firing[: 5 if MEASURING else 1]:
        said = notices(model, rows.with_columns(rows[column.name] * 0), caplog)
        silenced.append(f"Gone silent: {column.name!r}" in said)
    seldom_at_top = [column for column in numbers if 0 < (column == column.max()).mean() <= 0.05]
    for column in seldom_at_top[: 5 if MEASURING else 1]:
        loud = rows[column.name].clone().scatter(np.arange(0, rows.height, 2), column.max())
        noisy.append(f"{column.name!r} (" in notices(model, rows.with_columns(loud), caplog))
    print(name, method, *(f"{sum(found)}/{len(found)}" for found in (false, silenced, noisy)))
    assert np.mean(false) <= 0.05 and all(silenced) and all(noisy)


@pytest.mark.parametrize("name", SERIES if MEASURING else SERIES[1:2])
def test_real_series_in_later_stretches(create, real_data, caplog, name, method):
    """The first half of each entity's rows trains. Each tenth of the rest is a batch."""
    table = pl.read_csv(real_data / f"{name}.csv.gz", infer_schema_length=None)
    if name == "skab":  # its later rows are mostly faults, which should raise a notice
        table = table.filter(pl.col("truth").cum_sum().over("entity") == 0)
        table = table.with_columns(truth=(pl.int_range(pl.len()) % 2000 == 1000).cast(int))
    stretch = ((pl.col("time").rank("ordinal") - 1) * 20 // pl.len()).over("entity")
    model = model_of(create, table.filter(stretch < 10), method=method, time="time", entity="entity")
    said = [notices(model, table.filter(stretch == n).drop("^truth.*$"), caplog) for n in range(10, 20)]
    whole = notices(model, table.filter(stretch >= 10).drop("^truth.*$"), caplog)
    print(name, method, f"{sum('Drift' in each for each in said)}/10", "all at once:", "Drift" in whole)
    assert not any("Drift" in each for each in (*said, whole))
