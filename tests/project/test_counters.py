"""A total that only rises is judged by its rate. All data is made up."""

import numpy as np
import polars as pl
import pytest

from raresift.errors import InputError
from raresift.review.explore.row_data import RowData
from raresift.review.records import all_values

HOURS, START = 240, 1_772_409_600
SERIES = {"time": "time", "entity": "pump"}


def pump(name, seed, **columns):
    rng, seconds = np.random.default_rng(seed), START + 3600 * np.arange(HOURS)
    time = pl.from_epoch(pl.Series(seconds))
    own = {key: make(rng) for key, make in columns.items()}
    return pl.DataFrame({"time": time, "pump": name, "flow": rng.normal(50, 1, HOURS), **own})


def fleet(**columns):
    return pl.concat([pump("A", 0, **columns), pump("B", 1, **columns)]).sort("time", "pump")


def meter(rng):
    return 1e6 * rng.integers(1, 9) + rng.uniform(11, 13, HOURS).cumsum()


def roles(project):
    return {column.name: column.role for column in project.schema.columns}


def test_counters_are_guessed_in_any_order_of_rows(create):
    rows = fleet(
        energy=meter,
        slow=lambda rng: (rng.random(HOURS) < 0.15).cumsum(),
        restarted=lambda rng: rng.integers(900, 1100, (3, HOURS // 3)).cumsum(axis=1).ravel(),
        gappy=lambda rng: np.where(rng.random(HOURS) < 0.2, np.nan, meter(rng)),
        warming=lambda rng: 20 + 0.1 * np.arange(HOURS) + rng.normal(0, 0.05, HOURS),
        tank=lambda rng: rng.uniform(1, 2, (12, HOURS // 12)).cumsum(axis=1).ravel(),
        sample=lambda rng: np.arange(HOURS),
        elapsed=lambda rng: 60.0 * np.arange(HOURS),
    ).with_row_index("line")
    wanted = dict.fromkeys(["energy", "slow", "restarted", "gappy"], "counter")
    wanted |= dict.fromkeys(["flow", "warming", "tank"], "measure")
    wanted |= dict.fromkeys(["sample", "elapsed", "line"], "context")
    for order in (rows, rows.reverse(), rows.sample(fraction=1, shuffle=True, seed=0)):
        assert roles(create(order, **SERIES)) == wanted | {"time": "time", "pump": "entity"}


def test_a_lone_byte_counter_is_no_serial_number_and_init_says_so(cli, tmp_path):
    def rising(rng):
        return 10**9 + rng.integers(1000, 9000, HOURS).cumsum()

    pump("A", 0, octets=rising, order_no=rising).drop("pump").write_csv(path := tmp_path / "a.csv")
    lines = cli("init", tmp_path / "p", path, "--time", "time").out.splitlines()
    said = {line.split()[0]: line for line in lines if line.strip()}
    assert "counter" in said["octets"] and "its rate" in said["octets"] and "context" in said["order_no"]


def test_a_counter_needs_time(create):
    rows = fleet(energy=meter)
    with pytest.raises(InputError, match="its rate needs time"):
        create(rows, roles={"energy": "counter"})
    project = create(rows, entity="pump")
    assert roles(project)["energy"] == "measure"
    project.tune(roles={"time": "time"})
    assert roles(project)["energy"] == "counter"
    with pytest.raises(InputError, match="its rate needs time"):
        project.tune(roles={"time": "context"})
    project.tune(roles={"energy": "measure"})
    project.tune(roles={"flow": "detector"})
    assert roles(project)["energy"] == "measure"


def test_the_papers_method_judges_the_total_and_says_so(cli, create):
    project = create(rows := fleet(energy=meter), **SERIES)
    assert "total of 'energy'" in cli("tune", project.folder, "--method", "paper").err
    shown = {each["detector"]: each["value"] for each in all_values(project.fit(), "100")}
    assert shown["energy"] == f"{rows['energy'][99]:.0f}"


def test_what_is_shown_of_a_counter_is_its_rate(create, cli, tmp_path):
    def leaking(rng):
        return 1e6 + np.where(np.arange(HOURS) // 5 == 40, 40, rng.uniform(11, 13, HOURS)).cumsum()

    project = create(rows := pump("A", 0, energy=leaking), **SERIES)
    for id in ("201", "202", "204"):
        project.tag(id, "interesting")
    project.tag("50", "uninteresting")
    explained = project.explain("203")
    assert "40 per hour" in explained.reason
    found = {finding.detector: finding for finding in explained.findings}["energy"]
    assert found.value == "40 per hour" and "per hour" in found.usual and "per hour" in found.rarity
    assert all("per hour" in term.term for term in explained.terms if term.term.startswith("energy is"))
    shown = {each["detector"]: each["value"] for each in all_values(project.fit(), "203")}
    assert shown["energy"] == "40 per hour"
    assert "energy" not in cli("rules", project.folder).out
    assert project.timeline("203")["energy per hour"].max() == 40
    assert "per hour" in cli("incidents", project.folder).out
    rates = rows["energy"].diff().to_numpy()
    cli("queue", project.folder, "--out", tmp_path / "cards.csv")
    sheet = pl.read_csv(tmp_path / "cards.csv")
    assert sheet["energy"].to_numpy() == pytest.approx(rows["energy"].to_numpy()[sheet["id"] - 1])
    assert sheet["energy per hour"].to_numpy() == pytest.approx(rates[sheet["id"] - 1], 1e-5, nan_ok=True)
    (source,) = (each for each in RowData(project.fit().prepared).sources if each.name == "energy per hour")
    assert set(np.argsort(np.nan_to_num(source.keys()[1:]))[-5:] + 1) == set(range(200, 205))


@pytest.mark.parametrize("options", [SERIES, {}, {"roles": {"standby": "flag"}}])
def test_a_column_of_zeros_later_shows_any_number(create, options):
    rows = fleet(standby=lambda rng: np.zeros(HOURS))
    project = create(rows[:-2], **options)
    project.add(rows[-2:].with_columns(standby=pl.Series([0.4, 61.5])))
    for id, value in ((2 * HOURS - 1, "0.4"), (2 * HOURS, "61.5")):
        assert f"standby is {value}" in project.explain(str(id)).reason
