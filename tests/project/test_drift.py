import numpy as np
import polars as pl
import pytest
import samples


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
