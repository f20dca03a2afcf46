"""A log's history against plain counts. All logs here are made up."""

import itertools
from collections import Counter, defaultdict
from functools import cache

import numpy as np
import polars as pl
import pytest

from raresift.core.sparse import Sparse
from raresift.core.time.series import DAY, HOUR
from raresift.logs import constants
from raresift.logs.history import Family, History, bars
from raresift.logs.keys import KeyIndex, mixed, text_keys
from raresift.logs.sightings import SIGHTING
from raresift.logs.surprises import COUNT, EARLIER_HOURS, EARLIER_WINDOWS, USUAL, Windows, follow_windows
from raresift.logs.terms import Form
from raresift.rows.batch import LogFeatures

KINDS, FIELD, STEP = 8, 7, HOUR // 3


@cache
def key(*term):
    return int(text_keys([repr(term)])[0])


def made_up(seed, days=3, fleeting=False):
    """Rows as (time, entity, {kind: (alerts, values)}), in order of time."""
    rng, rows = np.random.default_rng(seed), []
    for time, entity in itertools.product(range(0, days * DAY, STEP), range(3)):
        cells = {}
        for kind in np.flatnonzero(rng.random(KINDS) < 0.5 * 0.45 ** np.arange(KINDS)).tolist():
            values = {int(value) for value in rng.choice(40, 2, p=[0.6, 0.381, *[0.0005] * 38])}
            values |= {100 + len(rows)} if fleeting else set()
            cells[kind] = int(rng.choice([1, 2, 30, 400], p=[0.7, 0.27, 0.02, 0.01])), values
        rows += [(time, entity, cells)] if cells else []
    return rows


def followed(rows, history=None, heard=(True,) * KINDS):
    cells = np.array([(r, kind, n) for r, (*_, own) in enumerate(rows) for kind, (n, _) in own.items()])
    seen = [
        (time, key("entity", entity), kind, FIELD, Form.VALUE, key("value", value))
        for time, entity, own in rows
        for kind, (_, values) in own.items()
        for value in values
    ]
    windows = Windows(
        np.array([row[0] for row in rows]),
        np.array([key("entity", row[1]) for row in rows], np.uint64),
        Sparse.of(*cells.T, len(rows), np.zeros(KINDS)),
        np.array([key("kind", kind) for kind in range(KINDS)], np.uint64),
        np.array(heard),
        np.array(seen, SIGHTING),
    )
    return follow_windows(history or History(), windows)


def terms_of(row):
    _, entity, own = row
    values = {("value", value) for _, held in own.values() for value in held}
    return {("entity", entity), *(("kind", kind) for kind in own), *values}


@pytest.mark.parametrize("seed", range(2))
def test_each_term_has_its_occasions_and_when_it_was_first_and_last_seen(seed):
    rows, holders = made_up(seed), defaultdict(list)
    features, history = followed(rows)
    for number, row in enumerate(rows):
        assert set(features.terms[[number]].cells["key"].tolist()) == {key(*term) for term in terms_of(row)}
        for term in terms_of(row):
            holders[term].append(row)
    assert len(history.terms) == len(holders) + 1 and history.whole["rows"] == len(rows)
    for term, own in holders.items():
        times, (found,) = [row[0] for row in own], history.of_terms(np.array([key(*term)], np.uint64))
        expected = min(times), max(times), len({time // HOUR for time in times}), len(set(times)), len(own)
        assert found[["first", "last", "hours", "windows", "rows"]].item() == expected
        assert term[0] == "entity" or found["entities"] == len({row[1] for row in own})
    assert history.of_terms(np.array([key("unknown")], np.uint64))["rows"] == 0


def sightings_of(row):
    """Each as (family, its owner, value, kind, alerts)."""
    _, entity, own = row
    for kind, (alerts, values) in own.items():
        power = len(str(alerts))
        places = [
            (Family.KINDS, None, kind),
            (Family.KINDS_OF_ENTITY, entity, kind),
            (Family.ENTITIES_OF_KIND, kind, entity),
            (Family.SIZES_OF_KIND, kind, power),
            (Family.SIZES_ON_ENTITY, (kind, entity), power),
            *((Family.VALUES_OF_KIND, kind, value) for value in values),
            *((Family.VALUES_ON_ENTITY, entity, value) for value in values),
        ]
        yield from ((*place, kind, alerts) for place in places)


def plain_surprise(earlier, time, family, value, alerts, is_new_entity):
    """`earlier` are the (time, value, alerts) of its family in the windows before."""
    occasions = {(when // HOUR, what) for when, what, _ in earlier}
    once = sum(hours == 1 for hours in Counter(what for _, what in occasions).values())
    odds, hours = (
        (len(occasions) + 1) / (once + 1),
        sum(w == value and h < time // HOUR for h, w in occasions),
    )
    if family == Family.KINDS:
        odds = constants.KIND_WEIGHT * max(odds, constants.LEAST_KIND_ODDS)
    elif family == Family.ENTITIES_OF_KIND and is_new_entity:
        odds = max(constants.ENTITY_WEIGHT * odds, min(odds, constants.LEAST_KIND_ODDS))
    else:
        odds *= constants.FIELD_WEIGHT if family == Family.VALUES_OF_KIND else constants.ENTITY_WEIGHT
    if family in (Family.SIZES_OF_KIND, Family.SIZES_ON_ENTITY):
        rise = alerts / np.mean([each[2] for each in earlier]) if earlier else 0
        if rise >= constants.VAST_RISE:
            odds = max(odds, constants.ENTITY_WEIGHT * constants.LEAST_KIND_ODDS)
        odds *= rise**0.5 * (rise > 1 and alerts >= constants.LEAST_FLOOD)
    return odds / (1 + hours) * (hours <= constants.RARE_FOR_HOURS)


@pytest.mark.parametrize("seed", range(2))
def test_a_surprise_is_the_odds_against_something_new_in_its_family(monkeypatch, seed):
    monkeypatch.setattr(constants, "LEAST_SURPRISE", 0.3141)
    rows, past, expected = made_up(seed), defaultdict(list), {}
    for number, row in enumerate(rows):
        is_new = not past[Family.KINDS_OF_ENTITY, row[1]]
        for family, owner, value, kind, alerts in sightings_of(row):
            earlier = [each for each in past[family, owner] if each[0] < row[0]]
            size = plain_surprise(earlier, row[0], family, value, alerts, is_new)
            if size >= constants.LEAST_SURPRISE:
                term = ("value", value) if family >= Family.VALUES_OF_KIND else ("kind", kind)
                expected[number, kind, family, key(*term)] = size
            past[family, owner].append((row[0], value, alerts))
    found = followed(rows)[0].surprises
    places = np.rec.fromarrays(
        [found.rows, found.columns, found.cells["family"], found.cells["key"]]
    ).tolist()
    assert dict(zip(places, found.cells["size"].tolist(), strict=True)) == pytest.approx(expected, rel=1e-5)
    assert len({place[2] for place in places}) == 7


def test_a_kind_in_a_row_is_set_against_its_past_on_that_entity():
    rows = made_up(0)
    alerts = followed(rows)[0].alerts
    for number, kind, found in zip(alerts.rows, alerts.columns.tolist(), alerts.cells, strict=True):
        time, entity, own = rows[number]
        before = [row for row in rows[:number] if kind in row[2]]
        here = [row[2][kind][0] for row in before if row[1] == entity]
        hours = {row[0] // HOUR for row in before} - {time // HOUR}
        expected = own[kind][0], len(hours), len(here), np.mean(here or [0])
        assert found[[COUNT, EARLIER_HOURS, EARLIER_WINDOWS, USUAL]] == pytest.approx(expected, rel=1e-5)


def test_the_bar_is_what_earlier_days_reached_once_a_day(monkeypatch):
    monkeypatch.setattr(constants, "DAYS_OF_PEAKS", 3)
    rng = np.random.default_rng(0)
    time, sizes = np.sort(np.r_[0, rng.integers(0, 6 * DAY, 1500)]), rng.random(1501)
    found, hours, _ = bars(History(), time, sizes)
    for day in range(6):
        days = min(day, 3)
        peaks = [sizes[time // HOUR == hour].max() for hour in range(24 * (day - days), 24 * day)]
        assert set(found[time // DAY == day]) == {sorted(peaks, reverse=True)[days] if days else 0}
    assert len(hours) == 4 * 24


@pytest.mark.parametrize("forgets", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_the_history_adds_up_over_any_cut(monkeypatch, seed, forgets):
    if forgets:
        monkeypatch.setattr(constants, "MOST_SEEN_ONCE", 30)
    rows, history, pieces = made_up(seed, fleeting=forgets), None, []
    whole, expected = followed(rows)
    cuts = np.sort(np.random.default_rng(seed).integers(0, 3 * DAY, 6))
    for _, own in itertools.groupby(rows, lambda row: np.searchsorted(cuts, row[0])):
        features, history = followed(list(own), history)
        pieces.append(features)
    pieced = LogFeatures.joined(pieces)
    for name, part in itertools.product(("alerts", "terms", "surprises"), ("starts", "columns", "cells")):
        np.testing.assert_array_equal(*(getattr(getattr(each, name), part) for each in (pieced, whole)))
    np.testing.assert_array_equal(pieced.bars, whole.bars)
    for name in ("terms", "pairs", "families"):
        np.testing.assert_array_equal(*(np.sort(getattr(h, name), order="key") for h in (history, expected)))


def test_fleeting_values_neither_fill_the_history_nor_push_out_a_rare_one(monkeypatch):
    monkeypatch.setattr(constants, "MOST_SEEN_ONCE", 50)
    rare = [(-hours * HOUR, 0, {0: (1, {99})}) for hours in (5, 2)]
    rows = [*rare, *made_up(0, days=6, fleeting=True), (6 * DAY, 0, {0: (1, {0})})]
    history = followed(rows)[1]
    for table in (history.terms, history.pairs):
        assert (table["hours"] == 1).sum() == 50
    assert history.of_terms(np.array([key("value", 99)], np.uint64))["hours"] == 2
    monkeypatch.setattr(constants, "MOST_RECORDS", 20)
    history = followed([(7 * DAY, 0, {0: (1, {0})})], history)[1]
    assert max(map(len, (history.terms, history.pairs, history.families))) <= 20 + 7  # and that row's own


def test_a_muted_kind_gives_no_term_and_no_surprise():
    features, _ = followed([(0, 0, {0: (1, {1}), 1: (1, {2})})], heard=np.arange(KINDS) != 1)
    assert set(features.terms.cells["key"].tolist()) == {key("entity", 0), key("kind", 0), key("value", 1)}
    assert set(features.surprises.columns) == {0}


def test_keys_are_numbered_as_a_dictionary_would():
    keys, numbers = mixed(np.random.default_rng(0).integers(0, 5000, 9000)), {}
    index = KeyIndex(keys[:0])
    assert index.add(keys).tolist() == [numbers.setdefault(each, len(numbers)) for each in keys.tolist()]
    asked = mixed(np.arange(6000))
    assert index.find(asked).tolist() == [numbers.get(each, -1) for each in asked.tolist()]


def test_the_keys_that_models_hold_never_change():
    # These two are published test vectors of FNV-1a.
    assert text_keys(pl.Series(["a", "foobar"])).tolist() == [0xAF63DC4C8601EC8C, 0x85944171F73967E8]
    assert int(mixed(1, 2)[0]) == 0x589EE4F1B789B4DE
