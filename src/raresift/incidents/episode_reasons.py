"""What happened over a whole episode, against what was expected and in the user's units."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from raresift.explain.log_wording import in_words
from raresift.explain.reading_wording import MOVED, Reading, told_apart
from raresift.explain.reasons import MOST_TERMS
from raresift.io.schema.sources import sources_of_kinds
from raresift.rows.clock import length_in_words
from raresift.scoring.episodes import Grouping
from raresift.scoring.labeller import Labeller
from raresift.scoring.novelty.readings import FamiliarReadings

# A column's strength is how far its z-scores exceed noise. The strongest needs less than the others.
LEADING, FURTHER, OF_THE_STRONGEST = 0.7, 1.5, 1 / 3
BOTH_WAYS = 0.25  # with this share of its rows on the other side, a column swung


@dataclass(frozen=True)
class Move:
    """One column, or one kind of alert, over an episode."""

    name: str
    words: str
    strength: float
    is_plotted: bool  # False for what has no number
    time: int | None = None  # in a log, of its first line
    is_new: bool = False
    source: str = ""  # the log that it is from, if the project has several


def moves(rows: pl.DataFrame, model: Labeller, grouping: Grouping) -> dict[str, list[Move]]:
    """By episode, the strongest first. `rows` are members with their signs, in order of time."""
    signs = rows.select("episode", "time", "signs", rows=pl.len().over("episode"))
    signs = signs.filter(pl.col("signs").list.len() > 0).explode("signs").unnest("signs")
    found: dict[str, list[Move]] = {}
    said = _of_kinds(signs, model) if model.line_schema else _of_columns(signs, model, grouping)
    for episode, move in said:
        found.setdefault(episode, []).append(move)
    return found


def _strongest(found: pl.DataFrame) -> pl.DataFrame:
    """What is new comes first: nobody has judged it yet, and slow drift can easily outweigh it."""
    ranked = found.sort(
        "new", pl.col("strength").round(9), "name", descending=[True, True, False], maintain_order=True
    )
    return ranked.with_columns(place=pl.int_range(pl.len()).over("episode"))


def _of_kinds(signs: pl.DataFrame, model: Labeller) -> Iterator[tuple[str, Move]]:
    """Every kind is a step. Beside those go the values that are new or were taught, a few of each episode."""
    size, new, is_kind = pl.col("size"), pl.col("new"), pl.col("value").is_not_null()
    telling = (
        pl.col(name).sort_by(new, size, descending=True).first()
        for name in ("family", "hours", "form", "events")
    )
    found = signs.group_by("episode", "name", "field", "text").agg(
        *telling,
        usual=pl.col("usual").sort_by(~new, "time").first(),
        new=new.any(),
        first=pl.min("first"),
        value=pl.when(is_kind.any()).then(pl.col("value").filter(~new).sum()),
        most=pl.max("value"),
        strength=pl.when(new.any()).then(size.filter(new).max()).otherwise(size.max()),
    )
    # Of two kinds that weigh alike, a flood tells more.
    found = found.with_columns(
        strength=pl.col("strength") * (1 + pl.col("most").fill_null(1).clip(1).log10())
    )
    found = _strongest(found.sort("field", "text")).filter(
        is_kind | ((~is_kind).cum_sum().over("episode") <= MOST_TERMS)
    )
    sources = sources_of_kinds(model.line_schema, model.schema)
    for each in found.iter_rows(named=True):
        words, name = in_words(each, model.schema.entity_noun, each["most"]), each["name"]
        is_plotted = each["value"] is not None
        move = Move(
            name if is_plotted else words, words, each["strength"], is_plotted, each["first"], each["new"]
        )
        yield each["episode"], replace(move, source=sources.get(name, ""))


def _of_columns(signs: pl.DataFrame, model: Labeller, grouping: Grouping) -> Iterator[tuple[str, Move]]:
    """A move is told by its rows outside the band, or by those that are `MOVED` off if most lie inside it."""
    size, each, strength, new = pl.col("size"), ("episode", "name"), pl.col("strength"), pl.col("new")
    marked, moved, away = new | pl.col("outside").fill_null(False), size.abs() >= MOVED, pl.col("away")
    is_marked = marked.any() & (2 * marked.sum() >= moved.sum()) | (new & pl.col("young")).any()
    is_the_way = size * (size * size.abs()).sum() > 0
    shows = pl.when(is_marked).then(marked).otherwise(marked | is_the_way & (moved | (2 * moved.sum() < 1)))
    signs = signs.with_columns(away=shows.over(each))
    error = (pl.col("value") - pl.col("usual")).fill_null(0)
    turn = pl.when(away).then(error).rank("ordinal")
    signs = signs.with_columns(is_middle=(turn == away.sum() // 2 + 1).over(each))
    found = signs.group_by(each).agg(
        pl.first("rows"),
        pl.col("value", "usual", "basis", "time").filter("is_middle").first(),
        strength=((size**2).sum() / pl.first("rows") - 1).clip(0).sqrt(),
        rising=(error > 0).filter(away).mean(),
        new=new.any(),
        marked=marked.any(),
        is_young=pl.col("young").filter(away).all(),
        low=pl.col("value").filter(away).min(),
        high=pl.col("value").filter(away).max(),
        rows_away=away.sum(),
        rows_on=(away & (pl.col("value") > 0)).sum(),
        first=pl.col("time").filter(away).min(),
        last=pl.col("time").filter(away).max(),
    )
    least = (OF_THE_STRONGEST * strength.max().over("episode")).clip(FURTHER)
    said = _strongest(found.filter(pl.col("rows_away") > 0)).filter(
        pl.col("marked") | (strength >= pl.when(place=0).then(LEADING).otherwise(least))
    )
    # A fault that begins during another comes second, however many sensors the other has.
    is_apart = ((pl.col("first") - pl.first("first")).abs() > grouping.gap) & pl.col("marked")
    leads = ((pl.col("place") == 0) | is_apart & (is_apart.cum_sum() == 1)).over("episode")
    for column in said.sort(~leads, maintain_order=True).iter_rows(named=True):
        words, has_number = _in_words(column, model, grouping), column["value"] is not None
        yield (
            column["episode"],
            Move(column["name"], words, column["strength"], has_number, is_new=column["new"]),
        )


def _in_words(column: dict[str, Any], model: Labeller, grouping: Grouping) -> str:
    """Its numbers are those of one row: the middle one by its error."""
    name = column["name"]
    value = column["value"]
    away = column["rows_away"]
    span = column["last"] - column["first"]
    wording, reading = model.readings, Reading(name, value, column["usual"], column["basis"], column["time"])
    if value is None or wording.is_flag(name):
        state = name if value is None else f"{name} is unexpectedly {'on' if value else 'off'}"
        rows = column["rows_on"] if value else away - column["rows_on"]
        return state + (f" in {rows:,} of {column['rows']:,} rows" if column["rows"] > 1 else "")
    length = length_in_words(span + grouping.step, grouping.counts_steps)
    lasting = f" for {length}" if 2 * away * grouping.step > span else f" in {away:,} rows over {length}"
    lasting, familiar = lasting * (away > 1), model.news and model.news.cleared
    if column["is_young"] and column["new"] and isinstance(familiar, FamiliarReadings):
        return f"{name} was {wording.beyond_the_fleet(value, *familiar.fleet.range_of(name), lasting)}"
    swung, unit = BOTH_WAYS <= column["rising"] <= 1 - BOTH_WAYS, wording.unit(name)
    before, after = told_apart(reading.expected, value)
    if not reading.is_against_level:
        way = "high and low" if swung else "high" if value > reading.expected else "low"
        return f"{name} was {f'{way}{lasting}: ' * (away > 1)}{wording.comparison(reading)}"
    if swung:
        low, high = told_apart(column["low"], column["high"])
        return f"{name} swung between {low} and {high}{unit}, where {before} is usual"
    return f"{name} {'rose' if value > reading.expected else 'fell'} from {before} to {after}{unit}{lasting}"
