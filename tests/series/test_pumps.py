"""What a watch sends of a small made-up plant, and what it keeps quiet about."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
DAY = (pl.col("time") - MONDAY.timestamp()) / 86_400
STEP, FIRST_DAYS = 1800, 21


def readings(name, size, days, seed):
    rng, day = np.random.default_rng(seed), np.arange(0, days * 86_400, STEP) / 86_400
    load = 1 - 0.5 * np.cos(2 * np.pi * day) * np.where(day % 7 < 5, 1, 0.3)
    flow = size * load * (1 + rng.uniform(-0.1, 0.1, len(day)))
    sensors = {"flow": flow, "current": 0.4 * flow, "pressure": 5, "temp": 50, "vibration": 2}
    return pl.DataFrame(
        {"time": (MONDAY.timestamp() + day * 86_400).round().astype(int), "pump": name}
        | {sensor: usual * (1 + rng.normal(size=len(day)) / 100) for sensor, usual in sensors.items()}
    )


class Plant:
    def __init__(self, create, folder):
        self._create, self._folder, self._day = create, folder, 0
        self.rows = pl.concat([readings("big", 150, 70, 1), readings("small", 40, 70, 2)])
        self.project, self.sent = None, {}

    def change(self, pump, start, end, **sensors):
        during = (pl.col("pump") == pump) & DAY.is_between(start, end, closed="left")
        changed = {name: pl.when(during).then(value).otherwise(name) for name, value in sensors.items()}
        self.rows = self.rows.with_columns(**changed)

    def bearing_fault(self, pump, start, end):
        self.change(pump, start, end, vibration=pl.col("vibration") + 1, temp=pl.col("temp") + 6)

    def until(self, day):
        """The incidents that were sent or revised since the last call, as pump, first day and last day."""
        self.project = self.project or self._create(self._next(FIRST_DAYS), time="time", entity="pump")
        records = self.project.watch(self._next(day), once=True)
        self.sent = {record["id"]: record for record in records if record["type"] == "incident"}
        return [(*r["entities"], day_of(r["start"]), day_of(r["end"])) for r in self.sent.values()]

    def judge(self, verdict):
        (incident,) = (id for id, record in self.sent.items() if "new" in record["changes"])
        self.project.tag(incident, verdict)

    def _next(self, day):
        rows, self._day = self.rows.filter(DAY.is_between(self._day, day, closed="left")), day
        rows.sort("time", "pump").write_csv(path := self._folder / f"{day}.csv", float_precision=3)
        return path


def day_of(time):
    return (datetime.fromisoformat(time) - MONDAY).total_seconds() / 86_400


def just(pump, start, end):
    """One incident, with its ends right to a step."""
    return [(pump, *(pytest.approx(day, abs=1.1 * STEP / 86_400) for day in (start, end)))]


@pytest.fixture
def plant(create, tmp_path):
    return Plant(create, tmp_path)


def test_a_small_pump_is_not_judged_by_the_range_of_a_big_one_and_its_recovery_has_no_echo(plant):
    plant.change("small", 23, 24, current=pl.col("current") * 2)
    assert plant.until(33) == just("small", 23, 24)


def test_a_load_that_is_usual_at_night_is_sent_at_noon(plant):
    plant.change("big", 22.4, 22.6, flow=pl.col("flow") * 0.4, current=pl.col("current") * 0.4)
    assert plant.until(24) == just("big", 22.4, 22.6)


def test_a_current_that_no_longer_follows_the_flow_is_sent(plant):
    plant.change("big", 23.3, 23.7, flow=pl.col("flow") * 0.93, current=pl.col("current") * 1.07)
    assert plant.until(25) == just("big", 23.3, 23.7)


@pytest.mark.parametrize("pump", ["big", "small"])
def test_a_dismissed_shutdown_hides_no_loss_of_pressure(plant, pump):
    plant.change("big", 23, 24, flow=0, current=0, pressure=0, vibration=0, temp=20)
    plant.change(pump, 30.3, 30.6, pressure=pl.col("pressure") / 5)
    plant.until(25)
    plant.judge("uninteresting")
    assert plant.until(31) == just(pump, 30.3, 30.6)


def test_a_dismissal_covers_that_pump_and_sensor_at_about_that_size(plant):
    for pump, day, temp in (("big", 23, 9999), ("big", 25, 9000), ("big", 27, 300), ("small", 29, 9999)):
        plant.change(pump, day, day + 0.01, temp=temp)
    plant.until(24)
    plant.judge("uninteresting")
    assert plant.until(30) == just("big", 27, 27) + just("small", 29, 29)


def test_an_unjudged_set_point_hides_no_fault_of_a_confirmed_kind(plant):
    plant.bearing_fault("small", 22.3, 22.5)
    plant.change("big", 24, 70, pressure=pl.col("pressure") + 1)
    plant.bearing_fault("big", 26.3, 26.5)
    plant.until(23)
    plant.judge("interesting")
    plant.until(26)
    plant.until(27)
    assert any("vibration" in record["reason"] for record in plant.sent.values())


def test_a_lasting_shift_becomes_usual_and_hides_no_later_fault(plant):
    plant.change("big", 23, 70, pressure=pl.col("pressure") + 1)
    plant.change("big", 40.3, 40.5, pressure=pl.col("pressure") - 0.7)
    ((_, start, end),) = plant.until(39)
    assert start == 23 and end < 30
    assert plant.until(70) == just("big", 40.3, 40.5)


def test_a_confirmed_outage_makes_no_weekend_suspect(plant):
    plant.change("big", 22.4, 22.6, flow=pl.col("flow") * 0.1, current=pl.col("current") * 0.1)
    plant.until(23)
    plant.judge("interesting")
    plant.until(45)
    assert not [record for record in plant.sent.values() if "new" in record["changes"]]


def test_the_next_spike_of_a_confirmed_kind_begins_and_ends_on_time(plant):
    plant.bearing_fault("big", 22.5, 22.55)
    plant.bearing_fault("small", 25.5, 25.55)
    plant.until(23)
    plant.judge("interesting")
    assert [each for each in plant.until(27) if each[0] == "small"] == just("small", 25.5, 25.55)
    scores = plant.project.score().with_columns(pl.col("id").cast(int)).sort("id")
    days = plant.rows.filter(DAY < 27).sort("time", "pump").select(DAY, "pump")
    chance = scores["probability"].filter((days["pump"] == "small") & days["time"].is_between(25.49, 25.7))
    assert chance[:3].min() > 0.5 > chance[3:].max()


def test_a_healthy_new_pump_is_soon_judged_by_itself(plant):
    plant.rows = pl.concat([plant.rows, readings("new", 300, 70, 3).filter(DAY >= 23)])
    sent = plant.until(40)
    assert len(sent) <= 1 and all(end < 27 for *_, end in sent)


def test_a_fault_confirmed_on_a_pump_without_bands_leaves_the_others_their_bands(plant):
    plant.rows = pl.concat([plant.rows, readings("new", 100, 70, 3).filter(DAY >= 24)])
    plant.change("big", 22.4, 22.6, flow=pl.col("flow") * 0.1, current=pl.col("current") * 0.1)
    plant.bearing_fault("new", 24.5, 24.8)
    for day in (23, 26):
        plant.until(day)
        plant.judge("interesting")
    assert not [each for each in plant.until(45) if each[0] != "new" and each[2] > 26]


def test_one_fault_that_comes_and_goes_is_one_incident(plant):
    for start in (23.0, 23.4, 23.9, 24.5):
        plant.change("big", start, start + 0.1, pressure=pl.col("pressure") - 1)
    assert plant.until(27) == just("big", 23, 24.6)


def test_labels_depend_neither_on_later_rows_nor_on_how_the_rows_came(plant):
    plant.bearing_fault("big", 22.3, 22.5)
    plant.bearing_fault("small", 24.3, 24.5)
    plant.until(23)
    plant.judge("interesting")
    model, later = plant.project.model(), plant.rows.filter(DAY.is_between(23, 27)).sort("time", "pump")
    whole = model.score(later).drop("id")
    assert (whole["label"] == "interesting").sum() >= 8
    for cut in (1, 131):
        first, rest = later[:cut], later[cut:]
        assert pl.concat([model.score(first), model.after(first).score(rest)]).drop("id").equals(whole)
