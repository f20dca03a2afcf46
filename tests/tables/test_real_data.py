"""Public data sets, in the folder that RARESIFT_DATA names. Skipped without it."""

import os
from pathlib import Path

import polars as pl
import pytest

from raresift.io.formats.read import read
from tables.support import schema_of, windows_of

DATA = Path(os.environ.get("RARESIFT_DATA", Path(__file__).parents[3] / "shared" / "data")).resolve()
LOG = DATA / "ait_alert_log.csv.gz"

pytestmark = pytest.mark.skipif(not LOG.exists(), reason="the public data sets are absent")


@pytest.mark.parametrize("name", sorted(path.name for path in DATA.glob("*.csv.gz") if path != LOG))
def test_no_measurement_is_mistaken_for_context(name: str) -> None:
    table = read(DATA / name)
    for part in (table, table.slice(0, 10), table.slice(1_000, 30)):
        for column in schema_of(part.frame).columns:
            if column.name in ("time", "entity"):
                assert column.role == column.name or part is not table
            elif part is table or part.frame[column.name].str.contains(r"^[-\d]").any():
                assert column.role not in ("context", "time") or column.why == "no values", column


def test_the_alert_log_gives_the_published_counts() -> None:
    frame = windows_of(LOG, detector="alert", time="time", entity="entity", window="5m")
    expected = (
        pl.read_csv(DATA / "ait_alert_counts.csv.gz").drop("truth", "truth_kind").sort("time", "entity")
    )
    never_fired = {name: pl.lit(0) for name in expected.columns if name not in frame.columns}
    frame = frame.with_columns(**never_fired).select("id", *expected.columns)
    assert (frame[:, 3:].sum_horizontal().sum(), frame.height) == (680_687, 11_006)
    assert frame.drop("id").with_columns(pl.col("time").dt.epoch("s")).rows() == expected.rows()
