"""The one place where rows are grouped into episodes, and episodes into incidents.

It works on a small table of members: the event rows and the novel ones. They may be a project's, new ones, or
remembered and new ones together. `flagged_rows.py` makes the table, and `accounts.py` tells the result.

An episode is named for its entity and start, and an incident for its first episode. Rows that bring a name
from an earlier grouping, or from a stored incident, keep it and stay together. When two such incidents grow
together, the name of the earlier one stays.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from raresift.core.arrays import Ints
from raresift.core.time.episodes import runs
from raresift.io.values.texts import as_text
from raresift.rows.clock import as_known
from raresift.scoring.episodes import MEMBERS, Grouping

EPISODE, INCIDENT = "episode:", "incident:"  # before an id, so that it cannot be taken for a row's

LINKS = pl.Schema({"episode": pl.String, "to": pl.String, "by": pl.String, "key": pl.String})
_LINKED_BY = {"entity": "entity", "value": "values", "kind": "kinds", "before": "incident"}  # the best first


@dataclass(frozen=True, eq=False)
class Grouped:
    rows: pl.DataFrame  # by entity and time. `episode` and `incident` are null in a run that is too short
    links: pl.DataFrame  # just enough to hold each incident together; `to` is the earlier episode


def group(members: pl.DataFrame, grouping: Grouping) -> Grouped:
    """Further columns pass through. Of rows with one id the last counts, under the names of the first."""
    rows = _distinct(members).sort("entity", "time", "id")
    run = _runs(rows, grouping)
    episodes = _episodes(rows.with_columns(run=run), grouping)
    number = np.full(run.max(initial=-1) + 1, -1)
    number[episodes["run"].to_numpy()] = np.arange(episodes.height)
    episode = pl.Series(number[run]).replace(-1, None)
    links = _links(rows.with_columns(number=episode).drop_nulls("number"), grouping)
    incident_number, links = _connected(episodes.height, links)
    episodes = episodes.with_columns(incident_number=incident_number)
    before = rows.select("incident", "time", "entity", episodes["incident_number"].gather(episode))
    before = before.drop_nulls(["incident", "incident_number"]).sort("time", "entity")
    ids, names = _incident_ids(episodes, before), episodes["name"]
    links = links.filter(pl.col("by") != "before")
    return Grouped(
        rows.with_columns(
            episode=names.gather(episode), incident=ids.gather(incident_number).gather(episode)
        ),
        links.with_columns(episode=names.gather(links["episode"]), to=names.gather(links["to"])).cast(LINKS),
    )


def with_stored_ids(members: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """`stored` has the `id` and `incident` of the rows that were sent or judged."""
    return members.update(stored, on="id", maintain_order="left")


def loose_ends(rows: pl.DataFrame, grouping: Grouping, now: pl.Series) -> pl.DataFrame:
    """The few grouped rows that later ones need to carry the names on. `now` is each row's entity's time."""
    since, run = now - grouping.memory, pl.Series(_runs(rows, grouping))
    is_last = pl.int_range(pl.len(), 0, -1).over("run") <= grouping.least + 1
    has_keys = pl.col("kinds").list.len() + pl.col("values").list.len() > 0
    wanted = (is_last & (pl.max("time").over("run") >= since)) | (has_keys & (pl.col("time") >= since))
    return rows.with_columns(run=run).filter(wanted).select(*MEMBERS)


def _distinct(members: pl.DataFrame) -> pl.DataFrame:
    if not members["id"].is_duplicated().any():
        return members
    named = members.with_columns(pl.col("episode", "incident").forward_fill().over("id"))
    return named.unique("id", keep="last", maintain_order=True)


def _runs(rows: pl.DataFrame, grouping: Grouping) -> Ints:
    """What was one episode stays one, even if only some of its rows are remembered."""
    run = runs(rows["entity"].rle_id().to_numpy().astype(np.int64), rows["time"].to_numpy(), grouping.gap)
    goes_on = (rows["episode"] == rows["episode"].shift()).fill_null(False).to_numpy()
    return np.cumsum((np.diff(run, prepend=0) > 0) & ~goes_on)


def _episodes(rows: pl.DataFrame, grouping: Grouping) -> pl.DataFrame:
    """`run` and `name`, in order of time."""
    found = rows.group_by("run").agg(
        pl.first("entity", "time"),
        brought=pl.col("episode").drop_nulls().first(),
        counts=pl.col("stands_alone").any() | (pl.len() >= grouping.least),
    )
    found = found.filter(pl.col("counts") | pl.col("brought").is_not_null()).sort("time", "entity")
    start = as_text(as_known(found["time"], grouping.counts_steps))
    found = found.with_columns(own=pl.concat_str("entity", start, separator="@", ignore_nulls=True))
    return found.select("run", name=_kept_or_own(pl.col("brought"), pl.col("own")))


def _kept_or_own(brought: pl.Expr, own: pl.Expr) -> pl.Expr:
    """If what had one name has come apart, the name stays with the piece that it fits, or else the first."""
    return pl.when(brought.is_first_distinct() & ~brought.is_in(own.implode())).then(brought).otherwise(own)


def _links(rows: pl.DataFrame, grouping: Grouping) -> pl.DataFrame:
    """Of the rows that share a key, each is linked to the one before it. So links grow only as rows do."""
    if rows["number"].n_unique() < 2:
        return LINKS.to_frame().cast({"episode": pl.Int64, "to": pl.Int64})
    found = []
    for by, column in _LINKED_BY.items():
        is_sensor = by == "kind" and grouping.lasting
        near, owner = (grouping.lasting, pl.col("entity")) if is_sensor else (grouping.near, pl.lit(""))
        keyed = rows.select("number", "time", key=column, place=0, owner=owner.fill_null(""))
        if isinstance(rows[column].dtype, pl.List):
            keyed = keyed.filter(pl.col("key").list.len() > 0)
            keyed = keyed.with_columns(place=pl.int_ranges(pl.col("key").list.len())).explode("key", "place")
        number, earlier = pl.col("number"), pl.col("number").shift()
        is_near = pl.lit(by == "before") | (pl.col("time").diff() <= near)
        follows = (
            (pl.col("key") == pl.col("key").shift()) & (pl.col("owner") == pl.col("owner").shift()) & is_near
        )
        pairs = keyed.sort("owner", "key", "time", "number").select(
            "key",
            "place",
            episode=pl.max_horizontal(number, earlier),
            to=pl.min_horizontal(number, earlier),
            by=pl.lit(by),
            holds=follows & (number != earlier),
        )
        found.append(pairs.filter("holds").sort("place", "key", "episode", "to").select(*LINKS))
    return pl.concat(found).unique(["episode", "to"], keep="first", maintain_order=True)


def _connected(episodes: int, links: pl.DataFrame) -> tuple[Ints, pl.DataFrame]:
    """The number of each episode's incident, in order of time, and the first links that suffice for that."""
    if not links.height:
        return np.arange(episodes), links
    ends = tuple(links[name].to_numpy().astype(np.int32) for name in ("episode", "to"))
    tree = minimum_spanning_tree(coo_array((np.arange(1.0, links.height + 1), ends), (episodes, episodes)))
    number = connected_components(tree, directed=False)[1]
    first = np.unique(number, return_index=True)[1]
    return np.argsort(np.argsort(first))[number], links[tree.data.astype(int) - 1].sort("episode", "to")


def _incident_ids(episodes: pl.DataFrame, before: pl.DataFrame) -> pl.Series:
    """By the incidents' numbers. `before` has the ids that rows brought, in order of time."""
    own = episodes.group_by("incident_number").agg(own=INCIDENT + pl.first("name"))
    brought = before.group_by("incident_number").agg(brought=pl.first("incident"))
    both = own.join(brought, "incident_number", "left").sort("incident_number")
    return both.select(_kept_or_own(pl.col("brought"), pl.col("own"))).to_series()
