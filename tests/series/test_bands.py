"""The series stage on made-up arrays: against slow definitions, and however the rows are cut."""

import copy
import itertools

import numpy as np
import pytest

from raresift.core.features import (
    AGAINST_USUAL,
    BAND,
    BASIS,
    BLANK,
    EXPECTED,
    FURTHEST,
    LEVEL,
    READING,
    RELATION,
    SINCE_LAST,
    SINCE_YESTERDAY,
    STUCK,
    TIME_OF_DAY,
    TIME_OF_WEEK,
)
from raresift.core.loops.order import median, ranked
from raresift.core.time.series import DAY, HOUR
from raresift.series.constants import BANDS
from raresift.series.state import SeriesState, SeriesWalk

START, SECOND = 20_000 * DAY, HOUR // 3600
HOURS = np.arange(70 * 24)
ROLES = ("measure", "measure", "measure", "count", "flag", "counter", "category")


def followed(values, time, entity=None, roles=None, before=None, slabs=()):
    """Cells and summaries in the order given, and the state afterwards."""
    values = values.reshape(len(time), -1)
    entity, sensors = np.zeros(len(time), int) if entity is None else entity, values.shape[1]
    order, heard = np.lexsort((time, entity)), np.ones(sensors, bool)
    walk = SeriesWalk(
        before or SeriesState.blank(sensors), 2, roles or ["measure"] * sensors, heard, 3 * HOUR
    )
    parts = [walk.follow(values[own], entity[own], time[own]) for own in np.split(order, slabs)]
    cells, summaries = (np.concatenate(each)[np.argsort(order)] for each in zip(*parts, strict=True))
    return cells, summaries, walk.state(2)


def hourly(values, **options):
    return followed(values, START + HOUR * np.arange(len(values)), **options)[0]


def are_off(cells):
    return abs(cells[..., READING] - cells[..., EXPECTED]) > cells[..., BAND]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape)


def test_ranks_and_medians_equal_numpys():
    rng = np.random.default_rng(0)
    for count in range(1, 40):
        values, rank = rng.integers(0, 9, count + 3).astype(float), int(rng.integers(count))
        assert median(values.copy(), count) == np.median(values[:count])
        assert ranked(values.copy(), count, rank) == np.sort(values[:count])[rank]


DAILY = 20.0 * (HOURS % 24 >= 9)
SHAPES = {LEVEL: 0 * DAILY, TIME_OF_DAY: DAILY, TIME_OF_WEEK: DAILY * (HOURS // 24 % 7 < 5)}


@pytest.mark.parametrize("basis", SHAPES)
def test_the_expected_value_and_the_band_equal_their_definitions(basis):
    values = 50 + SHAPES[basis] + noise(len(HOURS))
    values[[1500, 1600]] += 300
    values[1610:1613] = np.nan
    cells = hourly(values)[:, 0]
    usable = np.where(are_off(cells), np.nan, values)
    assert are_off(cells)[[1500, 1600]].all()

    def expected(row):
        if basis == LEVEL:
            earlier = usable[: row // 24 * 24]
            return np.median(earlier[~np.isnan(earlier)][-24 * BANDS.level_blocks :])
        period, turns = (24, 7) if basis == TIME_OF_DAY else (168, 4)
        return np.nanmedian(usable[row - period * np.arange(1, turns + 1)])

    rows = HOURS[-24 * (BANDS.blocks + 1) :]
    usual = np.array([*map(expected, rows)])
    assert (cells[-24:, BASIS] == basis).all()
    np.testing.assert_allclose(cells[-24:, EXPECTED], usual[-24:], rtol=1e-6)
    errors = np.minimum(abs(values[rows] - usual), BANDS.most_counted * cells[rows, BAND])
    peaks = np.sort(np.nanmax(errors[:-24].reshape(-1, 24), axis=1))
    peak = peaks[-1 - int(BANDS.fault_share * len(peaks))] * (1 + BANDS.caution / len(peaks))
    span = np.nanmax(usable[rows[:-24]]) - np.nanmin(usable[rows[:-24]])
    np.testing.assert_allclose(cells[-24:, BAND], BANDS.margin * (peak + BANDS.range_share * span), rtol=1e-4)


def test_a_broken_relation_is_judged_by_the_ridge_regression_on_the_other_sensors():
    load = 30 * noise(len(HOURS), 1)
    values = np.c_[[100, 40, 5] + load * [1, 0.4, 0.02] + noise(len(HOURS), 3, seed=1) * [0.5, 0.2, 0.01]]
    values = np.c_[values, 7 + noise(len(HOURS), seed=2)]
    values[-1] = 100, 46, 5, 7  # each in its own range
    cells = hourly(values)
    assert not are_off(cells[-24 * 40 : -1]).any() and are_off(cells[-1]).tolist() == [0, 1, 0, 0]
    past = values[-24 * (BANDS.blocks + 1) : -24]
    scaled, last = ((each - past.mean(axis=0)) / past.std(axis=0) for each in (past, values[-1]))
    others = scaled[:, [0, 2, 3]]
    weights = np.linalg.solve(
        others.T @ others + BANDS.ridge * len(past) * np.eye(3), others.T @ scaled[:, 1]
    )
    expected = past[:, 1].mean() + past[:, 1].std() * last[[0, 2, 3]] @ weights
    assert cells[-1, 1, EXPECTED] == pytest.approx(expected, rel=1e-5)
    assert cells[-1, 1, BASIS] == RELATION + [0, 2, 3][abs(weights).argmax()]


def test_change_features_equal_their_definitions():
    rng = np.random.default_rng(0)
    time = START + 4 * HOUR * np.cumsum(rng.random(300) < 0.05) + HOUR * np.arange(300)
    values = np.where(rng.random(300) < 0.2, np.nan, rng.poisson(30, 300))
    cells = followed(values, time, roles=["count"])[0][:, 0]
    known = np.flatnonzero(~np.isnan(values))
    errors = values[known] - cells[known, EXPECTED]
    assert np.isnan(cells[np.isnan(values)][:, [AGAINST_USUAL, SINCE_LAST, SINCE_YESTERDAY]]).all()
    for count, row in enumerate(known[2:], 2):
        deviation = errors[count] - errors[:count].mean()
        spread = np.sqrt((count * errors[:count].var() + deviation**2) / (count + 1))
        assert cells[row, AGAINST_USUAL] == pytest.approx(deviation / spread, abs=1e-5)
        follows = time[row] - time[row - 1] <= 3 * HOUR
        assert cells[row, SINCE_LAST] == follows * (values[row] - values[known[count - 1]])
        for then in np.flatnonzero((time == time[row] - DAY) & ~are_off(cells) & (row > 100)):
            assert cells[row, SINCE_YESTERDAY] == np.nan_to_num(values[row] - values[then])


def test_a_young_entity_is_compared_with_its_mean_so_far_and_not_with_its_last_row():
    cells = hourly(np.array([0.0, 0, 0, 0, 1, 1]), roles=["flag"])[:, 0]
    assert cells[:, EXPECTED] == pytest.approx([0, 0, 0, 0, 0, 0.2]) and (cells[4:, AGAINST_USUAL] > 1).all()


def test_a_long_fault_stays_unusual_in_a_measure_and_not_in_a_count():
    level = noise(700) + 40 * (np.arange(700) >= 600)
    cells = followed(np.c_[level, level], START + SECOND * np.arange(700), roles=["count", "measure"])[0]
    assert cells[-1, 0, AGAINST_USUAL] < 3 and cells[-1, 1, AGAINST_USUAL] > 10


def test_a_counter_is_read_as_its_rise_in_an_hour_and_its_reset_is_no_excursion():
    rises = 10 + noise(900)
    total = 1e9 + rises.cumsum()
    total[700:] -= total[700]
    cells = hourly(total, roles=["counter"])[:, 0]
    rises[[0, 700]] = np.nan
    np.testing.assert_allclose(cells[:, READING], rises, rtol=1e-5)
    assert not are_off(cells).any()


@pytest.mark.parametrize(("value", "basis"), [(50.5, STUCK), (np.nan, BLANK)])
def test_a_sensor_that_was_stuck_or_blank_for_11_days_comes_back_quietly(value, basis):
    values = 50 + noise(1200, 2)
    values[700:964, 0] = value
    cells = hourly(values)
    assert (cells[760:964, 0, BASIS] == basis).all() and (cells[:, 1, BASIS] >= 0).all()
    assert (cells[964:, :, BAND] < 3).all() and not are_off(cells).any()


WAITS = {
    "irregular": lambda rng, n: rng.exponential(2 * HOUR, n) + 1,
    "equal times": lambda rng, n: rng.choice([0, 0, 4 * HOUR], n),
    "gaps of months": lambda rng, n: np.where(rng.random(n) < 0.005, 100 * DAY, HOUR),
    "daily": lambda rng, n: np.full(n, DAY),
    "seconds": lambda rng, n: np.full(n, SECOND),
    "minutes": lambda rng, n: np.full(n, 200 * SECOND),
}


def rough(waits, seed, rows=2400):
    """Two entities with a shift, blanks, a stuck sensor, huge values and a counter that is reset."""
    rng = np.random.default_rng(seed)
    time, entity = START + np.cumsum(WAITS[waits](rng, rows)).astype(np.int64), rng.integers(0, 2, rows)
    load = 50 + 10 * np.sin(time * 2 * np.pi / DAY) + 5 * rng.normal(size=rows)
    values = np.c_[
        load,
        0.4 * load + rng.normal(size=rows) / 10,
        rng.normal(size=rows) + 30 * (np.arange(rows) > rows // 2),
        rng.poisson(1, rows),
        rng.random(rows) < 0.01,
        rng.uniform(5, 9, rows).cumsum() % 5000,
        rng.integers(0, 3, rows),
    ]
    values[rng.random(values.shape) < 0.03] = np.nan
    values[rng.integers(rows, size=6), rng.integers(3, size=6)] = [1e300, -1e300, 1e38, 9999, 1e-300, 1e19]
    values[900:1100, 0], values[1700:1900, 1] = 48.0, np.nan
    return values, time, entity


@pytest.mark.parametrize(("waits", "seed"), list(itertools.product(WAITS, range(2))))
def test_cutting_the_rows_anywhere_changes_nothing_so_no_row_depends_on_later_ones(waits, seed):
    parts = rough(waits, seed)
    *whole, last = followed(*parts, ROLES)
    assert are_off(whole[0]).any() and not np.isinf(whole[0]).any() and not np.isinf(whole[1]).any()
    cuts = np.unique([1, 2, 3, *np.random.default_rng(seed).integers(4, len(parts[1]), 40)])
    for found, expected in zip(followed(*parts, ROLES, slabs=cuts), whole, strict=False):
        np.testing.assert_array_equal(found, expected)
    state = None
    for rows in np.split(np.arange(len(parts[1])), cuts):
        before, kept = state, copy.deepcopy(state)
        *own, state = followed(*(part[rows] for part in parts), ROLES, before)
        np.testing.assert_equal(own, [each[rows] for each in whole])
        np.testing.assert_equal(before and vars(before), kept and vars(kept))
    np.testing.assert_equal(vars(state), vars(last))


@pytest.mark.parametrize("waits", WAITS)
def test_entities_do_not_affect_each_other(waits):
    values, time, entity = rough(waits, 2)
    own = entity == 1
    alone = followed(values[own], time[own], roles=ROLES)[:2]
    np.testing.assert_equal(alone, [each[own] for each in followed(values, time, entity, ROLES)[:2]])


@pytest.mark.parametrize("step", [SECOND, 60 * SECOND, HOUR, DAY])
def test_plain_noise_gets_bands_and_stays_in_them_at_any_pace(step):
    values = 50 + np.random.default_rng(0).normal(size=(3000, 2))
    values[2500, 0] += 12
    cells, summaries, _ = followed(values, START + step * np.arange(3000))
    assert np.isfinite(cells[BANDS.warm_rows :, :, BAND]).all()
    assert are_off(cells)[2500, 0] and summaries[2500, FURTHEST] > 1 and are_off(cells).mean() < 0.01


@pytest.mark.parametrize("step", [120 * SECOND, HOUR, 7 * DAY])
def test_the_state_stops_growing(step):
    def size(blocks):
        time = START + np.arange(0, blocks * max(DAY, BANDS.block_rows * step), step)
        state = followed(noise(len(time)), time)[2]
        assert len(state.marks) <= (BANDS.blocks + 1) * DAY // BANDS.mark_every
        return sum(array.nbytes for array in vars(state).values())

    assert size(100) == size(40)
