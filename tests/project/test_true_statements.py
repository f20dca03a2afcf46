"""SettingChanges, muting and times are told as they are. All data is made up."""

import re

import numpy as np
import polars as pl
import pytest
import samples

from raresift.review.findings import findings_by_detector
from raresift.review.records import card_of
from raresift.review.timelines import timeline_record

START, MONDAY = 1_600_000_200, 1_772_409_600
STEADY = {"inlet": 3, "outlet": 5, "seal": 4, "vibration": 2}


def wandering(steps=1500, scale=300, start=START):
    """Sensors that swing slowly, so that any two far-apart rows differ. Events are sudden jumps."""
    rng, step = np.random.default_rng(0), np.tile(np.arange(steps), 2)
    truth = np.isin(step % 150, (70, 71, 72)) & (step % 450 > 150)
    sensors = {
        name: 20 * np.sin(step / period + np.repeat([0, 2], steps))
        + rng.normal(0, 0.2, 2 * steps)
        + 6 * truth
        for name, period in (("flow", 90), ("heat", 140), ("load", 200))
    }
    table = pl.DataFrame({"time": start + scale * step, "pump": np.repeat(["a", "b"], steps), **sensors})
    return table.with_columns(truth=truth.astype(int), row=pl.int_range(pl.len()).cast(pl.String)).sort(
        "time"
    )


def test_small_batches_flag_no_more_false_events_than_one_file(create):
    table = wandering()
    project = create(table.head(1800), time="time", entity="pump")
    samples.answer(project, table, 40)
    model, rest = project.model(), table.slice(1800)

    def false_events(rows):
        return ((model.score(rows)["label"] == "interesting") & (rows["truth"] == 0)).sum()

    assert project.status()["events"] > 3
    assert sum(map(false_events, rest.iter_slices(24))) <= 2 * false_events(rest)


def test_a_muted_detector_has_no_say(create, alerts, method, tmp_path):
    project = create(alerts, method=method)
    project.tune(weights={"port_scan": 0, "protocol": 0, "failed_logins": 0})
    samples.answer(project, alerts, 60)
    rows = samples.alerts(seed=1)
    scored = project.score(rows)
    turned = project.score(rows.with_columns(port_scan=1 - pl.col("port_scan"), protocol=pl.lit("icmp")))
    assert scored["probability"].std() > 0.01
    assert scored["probability"].to_list() == pytest.approx(turned["probability"].to_list())
    assert not scored["reason"].str.contains("port_scan|protocol|failed_logins").any()
    project.export(tmp_path / "network.bifxml")


def test_a_change_in_a_count_is_exact(create):
    project = create(pl.DataFrame({"time": range(60), "errors": [0] * 59 + [4796]}), time="time")
    assert "up 4796 since the last row" in [finding.value for finding in project.explain("60").findings]


def test_step_numbers_stay_numbers(create):
    table = wandering(500, scale=1, start=0).filter((pl.col("pump") == "a") | (pl.col("time") < 400))
    project = create(table, time="time", entity="pump")
    id = table.filter(truth=1, pump="a")["row"][0]
    project.tag(id, "interesting")
    assert project.score()["time"].to_list() == table["time"].to_list()
    assert project.episodes().filter(episode="a@220")["start"].to_list() == [220]
    assert project.explain(id).context["time"] == 220
    assert project.timeline(id, around=1)["time"].to_list() == [219, 220, 221]
    assert project.sheet(cards := project.queue(1))["data.time"].to_list() == [cards[0].context["time"]]
    assert project.status()["silent"] == {"b": "step 399"}


def station(days=30, pump="a", size=1):
    """Hourly, from a Monday. Flow follows the week and the weather, and current follows flow."""
    rng, hour = np.random.default_rng(0), np.arange(24 * days)
    usual = size * (100 + 40 * np.sin(hour / 24 * 2 * np.pi)) * np.where(hour // 24 % 7 > 4, 0.6, 1)
    flow = usual * (1 + rng.normal(0, 0.04, len(hour)))
    steady = {name: rng.normal(level, 0.05, len(hour)) for name, level in STEADY.items()}
    current = 0.4 * flow + rng.normal(0, 0.1, len(hour))
    return pl.DataFrame(
        {"time": MONDAY + 3600 * hour, "pump": pump, "flow": flow, "current": current, **steady}
    )


def during(first, last):
    return pl.int_range(pl.len()).is_between(first, last)


def test_a_reason_gives_what_was_expected_and_that_is_so(create):
    noon, night = 24 * 29 + 12, 24 * 28 + 3  # of a Tuesday, and of the Monday before
    table = station().with_columns(
        flow=pl.col("flow") * (1 - 0.8 * during(noon, noon + 2)),
        current=pl.col("current") * (1 + 0.12 * during(night, night)),
    )
    project = create(table, time="time", entity="pump")
    reasons, flow = project.score()["reason"], table["flow"]
    said = re.search(r"flow is (\S+) where a Tuesday at 12:00 has about ([\d.]+)", reasons[noon])
    earlier = flow.gather([noon - 168 * week for week in (1, 2, 3, 4)])
    assert [float(each) for each in said.groups()] == pytest.approx([flow[noon], earlier.median()], rel=0.01)
    said = re.search(r"current is \S+, 1\d% above the (\S+) expected from flow and the other", reasons[night])
    assert float(said[1]) == pytest.approx(0.4 * flow[night], rel=0.03)
    assert project.incidents()["reason"].str.contains("flow was low for 3 hours: .* a Tuesday at 1").any()

    first, *_ = findings_by_detector(card_of(project.fit(), str(night + 1)), project.model())["findings"]
    assert (first["detector"], first["fired"]) == ("current", True) and "expected" in first["changes"][0]
    # An ordinary night is low for the week as a whole, and yet as expected.
    calm = night - 48 + flow[night - 48 : night - 24].arg_min()
    card = card_of(project.fit(), str(calm + 1))
    lines = findings_by_detector(card, project.model())["findings"]
    bands = {line["detector"]: [float(end) for end in line["usual"].split(" to ")] for line in lines}
    off = [abs(table[calm, name] - (low + high) / 2) / (high - low) for name, (low, high) in bands.items()]
    assert not any(line["fired"] for line in lines) and max(off) < 0.5 and off == sorted(off, reverse=True)
    assert bands["flow"][1] < flow.median()
    assert [lane["name"] for lane in timeline_record(project, card.id)["detectors"]] == list(bands)[:3]
    lane = timeline_record(project, str(noon + 1))["detectors"][0]
    outside = np.array(lane["values"]) < lane["band"]["low"]
    assert lane["name"] == "flow" and np.flatnonzero(outside).tolist() == [30, 31, 32]


def test_a_new_pump_did_not_rise(create):
    project = create(station(), time="time", entity="pump")
    project.add(station(32, "b", size=3).tail(48))
    (reason,) = project.incidents().filter(entities="b")["reason"]
    assert "on this new pump, outside the others' range" in reason and " rose " not in reason


@pytest.mark.parametrize("pause", [0, 6])
def test_a_fault_during_a_new_set_point_is_named(create, pause):
    start = 24 * 28
    is_set = during(start, start + 47) & ~during(start + 24 - pause, start + 23)
    table = station().with_columns(
        pl.col("inlet", "outlet", "seal") + 3 * is_set, pl.col("vibration") + during(start + 30, start + 33)
    )
    reasons = create(table, time="time", entity="pump").incidents().sort("rows")["reason"]
    assert re.search(r"vibration (rose from 2|was high)", reasons[-1])


def test_the_band_has_its_own_term(create):
    table = station().with_columns(pl.col("vibration") + during(500, 510))
    project = create(table, time="time", entity="pump")
    project.tag_stretch("501", "511", "interesting")
    project.tag_stretch("301", "320", "uninteresting")
    held = "no reading is outside its expected band"
    for id in map(str, range(508, 516)):
        explained = project.explain(id)
        terms = {term.term: term.log_odds for term in explained.terms}
        assert sum(term.log_odds for term in explained.terms) == pytest.approx(explained.log_odds, abs=1e-6)
        assert terms.get(held, 0) <= 0 and (held not in terms or int(id) > 511)
    assert held in [term.term for term in project.explain("512").terms]


def test_a_counter_is_told_and_drawn_as_its_rate(create):
    rate = np.random.default_rng(0).normal(12, 0.2, 720) + 19 * np.isin(np.arange(720), (700, 701))
    project = create(station().with_columns(kwh=50_000 + rate.cumsum()), time="time", entity="pump")
    assert re.search(r"kwh is 3\d(\.\d)? per hour where .* about 1[12]", project.score()["reason"][700])
    assert not [term for term in project.explain("701").findings if re.search(r"5\d{4}", term.value)]
    lane = timeline_record(project, "701")["detectors"][0]
    assert lane["name"] == "kwh per hour" and lane["values"][30] == pytest.approx(rate[700], rel=1e-3)
