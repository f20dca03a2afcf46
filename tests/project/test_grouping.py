"""Rows into episodes and episodes into incidents, against a plain reference. All rows are made up."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest

from raresift.incidents.grouping import group, loose_ends
from raresift.scoring.episodes import MEMBERS, Grouping

SECOND = 1_000_000
GROUPING = Grouping(step=SECOND, gap=3 * SECOND, least=2, near=12 * SECOND, counts_steps=True)


def members(*rows):
    """Each is an entity, a step, and perhaps a kind and a value."""
    lines = [
        (f"{entity}{step}", entity, step * SECOND, bool(keys), keys[:1], keys[1:], None, None)
        for entity, step, *keys in rows
    ]
    return pl.DataFrame(lines, MEMBERS, orient="row")


def random_members(seed):
    rng = np.random.default_rng(seed)
    places = sorted({(int(rng.integers(400)), f"h{rng.integers(6)}-") for _ in range(260)})
    keys = ([f"k{rng.integers(9)}", f"v{rng.integers(9)}"][: rng.choice([0, 0, 0, 1, 2])] for _ in places)
    return members(*((entity, step, *own) for (step, entity), own in zip(places, keys, strict=True)))


def joined(items, are_linked):
    sets = {item: {item} for item in items}
    for one, other in combinations(items, 2):
        if are_linked(one, other):
            both = sets[one] | sets[other]
            sets |= dict.fromkeys(both, both)
    return {frozenset(found) for found in sets.values()}


def sets_of(rows, name):
    return {frozenset(ids) for ids in rows.drop_nulls(name).group_by(name).agg("id")["id"].to_list()}


@pytest.mark.parametrize("seed", range(3))
def test_groups_equal_their_definition(seed):
    table = random_members(seed)
    rows = {row["id"]: row for row in table.iter_rows(named=True)}

    def apart(one, other):
        return abs(rows[one]["time"] - rows[other]["time"]) / SECOND

    def keys(id):
        return {rows[id]["entity"], *rows[id]["kinds"], *rows[id]["values"]}

    runs = joined(rows, lambda a, b: rows[a]["entity"] == rows[b]["entity"] and apart(a, b) <= 3)
    episodes = {run for run in runs if len(run) >= 2 or any(rows[id]["stands_alone"] for id in run)}
    incidents = joined(set().union(*episodes), lambda a, b: apart(a, b) <= 12 and keys(a) & keys(b))
    grouped = group(table.sample(fraction=1, shuffle=True, seed=seed), GROUPING)
    assert sets_of(grouped.rows, "episode") == episodes != runs
    assert sets_of(grouped.rows, "incident") == incidents
    assert grouped.links.height == len(episodes) - len(incidents) > 10
    first = grouped.rows.drop_nulls("episode").sort("time", "entity").unique("incident", keep="first")
    assert (first["incident"] == "incident:" + first["episode"]).all()


def test_names_go_on_from_what_is_remembered():
    table, known, renamed = random_members(5), [], {}
    remembered = MEMBERS.to_frame()
    for end in range(40, 401, 40):
        piece = table.filter((pl.col("time") // SECOND).is_between(end - 40, end - 1))
        grouped = group(pl.concat([remembered, piece]), GROUPING)
        known.append(grouped.rows)
        brought = remembered.drop_nulls("incident").join(grouped.rows, "id")
        merged = dict(brought.select("incident", "incident_right").rows())
        renamed = {old: merged.get(new, new) for old, new in renamed.items()} | merged
        remembered = loose_ends(grouped.rows, GROUPING, pl.Series([end * SECOND] * grouped.rows.height))
    pieced = pl.concat(known).unique("id", keep="last").with_columns(pl.col("incident").replace(renamed))
    whole = group(table, GROUPING).rows
    assert pieced.sort("id")["episode"].equals(whole.sort("id")["episode"])
    assert sets_of(pieced, "incident") == sets_of(whole, "incident")


def test_of_two_incidents_that_grow_together_the_earlier_keeps_its_id():
    before = group(members(("a", 0, "scan"), ("b", 5, "sudo")), GROUPING).rows
    assert before["incident"].to_list() == ["incident:a@0", "incident:b@5"]
    late_and_early = members(("a", 10, "sudo"), ("c", -3, "scan"), ("a", 0, "scan"))
    after = group(pl.concat([before, late_and_early]), GROUPING)
    assert after.rows["incident"].to_list() == ["incident:a@0"] * 4
    assert set(after.links.select("by", "key").rows()) == {
        ("entity", "a"),
        ("kind", "scan"),
        ("kind", "sudo"),
    }


def test_time_alone_links_nothing():
    assert group(members(("a", 0, "x"), ("b", 0, "y")), GROUPING).rows["incident"].n_unique() == 2
    assert group(members((None, 0, "x"), (None, 5, "y")), GROUPING).rows["incident"].n_unique() == 2
    assert group(members(), GROUPING).rows.is_empty()
