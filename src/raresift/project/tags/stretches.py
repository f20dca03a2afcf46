"""Stretches of one entity's series: to show around a card, and to tag at once."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from raresift.core.arrays import Ints, chunks
from raresift.core.features import BAND, EXPECTED, OF_A_VALUE, READING
from raresift.core.sparse import dense
from raresift.errors import InputError
from raresift.explain.reading_wording import MOVED, departures
from raresift.io.columns import NUMBER_ROLES
from raresift.project.fitting.fit import Fit
from raresift.project.fitting.prepared_rows import PreparedRows
from raresift.rows.batch import CELLS_PER_PIECE
from raresift.scoring.labeller import set_apart
from raresift.store.journal import UNSURE

LONGEST_STRETCH = 5_000
DETECTORS_ON_TIMELINE = 3


def timeline(fit: Fit, position: int, around: int) -> pl.DataFrame:
    """id, time, novelty and tag, then the user's numeric columns that stand out most in the row itself."""
    prepared, model = fit.prepared, fit.model("filter")
    series = _series_of(prepared, position)
    place = int(np.flatnonzero(series == position)[0])
    rows = series[max(0, place - around) : place + around + 1]
    batch = prepared.batches.batch_at(rows)
    measured, records, ids = model.measure(batch), model.encoder.records(batch), prepared.rows.ids(rows)
    names = loudest_columns(fit, position)[:DETECTORS_ON_TIMELINE]
    own = {
        "id": pl.Series(ids),
        "time": model.context(batch.frame)[0],
        "novelty": pl.Series(measured.novelty),
        "tag": pl.Series(
            [(v.agreed or UNSURE) if (v := fit.verdicts.get(id)) else None for id in ids], dtype=pl.String
        ),
    }
    lanes = (pl.Series([record[name] for record in records], dtype=pl.Float64) for name in names)
    titles = set_apart([name + model.readings.unit(name) for name in names], list(own))
    return pl.DataFrame(own | dict(zip(titles, lanes, strict=True)))


def readings(fit: Fit, rows: Ints, names: Sequence[str]) -> dict[str, pl.DataFrame]:
    """For each of these columns of a series: its `value` in the rows, and the `low` and `high` of its band.

    A counter's value is its rate. A flag has no band to draw, and a band ends at 0 if no value is below that.
    """
    sensors = {each.name: (i, each.kind) for i, each in enumerate(fit.model("filter").readings.sensors)}
    found: dict[str, list[pl.DataFrame]] = {name: [] for name in names}
    for some in chunks(len(rows), len(sensors) * OF_A_VALUE, CELLS_PER_PIECE):
        batch = fit.prepared.batches.batch_at(rows[some])
        for name in names:
            (place, kind), value = sensors[name], batch.frame.get_column(name).cast(pl.Float64).to_numpy()
            low = high = np.full(len(batch), np.nan)
            if batch.changes is not None and batch.changes.size and kind != "flag":
                reading, expected, band = batch.changes[:, place, [READING, EXPECTED, BAND]].T.astype(float)
                value, low, high = reading if kind == "counter" else value, expected - band, expected + band
            found[name].append(pl.DataFrame({"value": value, "low": low, "high": high}, nan_to_null=True))
    floor = pl.when(pl.min("value") >= 0).then(0.0).otherwise(-np.inf)
    return {
        name: pl.concat(own).with_columns(pl.col("low", "high").clip(floor)) for name, own in found.items()
    }


def loudest_columns(fit: Fit, position: int) -> list[str]:
    """The user's numeric columns, by how much they stand out in a row."""
    model, batch = fit.model("filter"), fit.prepared.batches.batch_at(np.array([position]))
    numeric = {column.name for column in model.schema.detectors if column.role in NUMBER_ROLES}
    novelty = dense(model.measure(batch).contributions)[0]
    loudest = (model.detectors[i] for i in np.argsort(-novelty, kind="stable"))
    names = [name for name in dict.fromkeys(d.source or d.name for d in loudest) if name in numeric]
    if batch.changes is not None and batch.changes.size:  # as on the row's card, what is off comes first
        expected, ((size,), _) = model.readings.expectations(batch), departures(batch.changes)
        z = {each.name: abs(z) for each, z in zip(model.readings.sensors, size, strict=True)}
        outside = [name for name, each in expected.items() if each.is_outside]
        moved = sorted((n for n in names if n not in expected and z[n] >= MOVED), key=lambda n: -z[n])
        off = (name for name in (*outside, *moved, *expected) if name in numeric and model.weights.of(name))
        names = list(dict.fromkeys([*off, *names]))
    if not fit.prepared.lines:
        return names
    (record,) = model.encoder.records(batch)  # in a log, that a kind did not fire says nothing
    return sorted(filter(record.get, names), key=lambda name: (model.kind_rarity[name], name))


def between(prepared: PreparedRows, first: int, last: int) -> list[str]:
    series = _series_of(prepared, first)
    if last not in series:
        raise InputError("A stretch starts and ends on rows of one entity.")
    start, end = sorted(int(np.flatnonzero(series == position)[0]) for position in (first, last))
    if end - start >= LONGEST_STRETCH:
        raise InputError(f"A stretch may have {LONGEST_STRETCH:,} rows. Tag it in pieces.")
    return prepared.rows.ids(series[start : end + 1])


def _series_of(prepared: PreparedRows, position: int) -> Ints:
    if not prepared.in_time:
        raise InputError(
            "A stretch needs time. Give `init` the option --time, or use `tune --role COLUMN=time`."
        )
    return prepared.in_time.series.rows_of_entity(position)
