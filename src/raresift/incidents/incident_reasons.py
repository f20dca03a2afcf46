"""An incident in one line: the strongest things that happened, in order of time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from raresift.explain.reasons import MOST_TERMS
from raresift.incidents.episode_reasons import Move
from raresift.messages import plural, some

NEW = "new: "


@dataclass(frozen=True)
class _Step:
    """What leads an episode's reason."""

    name: str
    words: str
    strength: float
    rank: int  # of its status
    start: int
    entity: str | None
    is_kind: bool  # or else a value, whose name is a whole clause


def incident_reasons(
    episodes: pl.DataFrame, rows: pl.DataFrame, moves: Mapping[str, Sequence[Move]], is_log: bool
) -> dict[str, str]:
    """By incident. `episodes` and `rows` are in order of time."""
    is_alone = pl.len().over("incident") == 1
    reasons = dict(episodes.filter(is_alone).select("incident", "reason").rows())
    several = episodes.filter(~is_alone)
    return reasons | (_of_logs(several, rows, moves) if is_log else _of_series(several, moves))


def _of_series(episodes: pl.DataFrame, moves: Mapping[str, Sequence[Move]]) -> dict[str, str]:
    """They are all on one entity, so the weightiest speaks first. Others may each add a further sensor."""
    strength = pl.Series(
        [moves[name][0].strength if name in moves else 0.0 for name in episodes["episode"]], dtype=pl.Float64
    )
    ranked = episodes.with_columns(weight=strength * pl.col("rows").sqrt()).sort(
        "rank", -pl.col("weight"), "first"
    )
    reasons = {}
    leading = ranked.group_by("incident").agg(pl.first("reason", "status"), "episode")
    for id, reason, status, (lead, *rest) in leading.iter_rows():
        own = [move for move in moves.get(lead, ()) if move.is_new or status != "novel"]
        said, more = {move.name: move.words for move in own[: MOST_TERMS - 1]}, len(rest)
        for episode in rest if own else ():
            further = [move for move in moves.get(episode, ())[:MOST_TERMS] if move.name not in said]
            if further and len(said) <= MOST_TERMS:
                said[further[0].name], more = further[0].words, more - 1
        if more < len(rest):
            reason = NEW * (status == "novel") + "; ".join(said.values())
        reasons[id] = reason + f"; and {plural(more, 'more episode')}" * bool(more)
    return reasons


def _of_logs(
    episodes: pl.DataFrame, rows: pl.DataFrame, moves: Mapping[str, Sequence[Move]]
) -> dict[str, str]:
    accounts: dict[str, list[_Step]] = {}
    for line in episodes.iter_rows(named=True):
        own = moves.get(line["episode"], ())
        lead = own[0] if own else Move(line["reason"], line["reason"], 0, False)
        start = lead.time or line["first"]
        step = _Step(
            lead.name, lead.words, lead.strength, line["rank"], start, line["entity"], lead.is_plotted
        )
        accounts.setdefault(line["incident"], []).append(step)
    seen = _entities_by_kind(rows.filter(pl.col("incident").is_in(list(accounts))))
    is_novel = set(episodes.filter((pl.col("status") == "novel").all().over("incident"))["incident"])
    return {id: NEW * (id in is_novel) + _in_short(steps, seen.get(id, {})) for id, steps in accounts.items()}


def _entities_by_kind(rows: pl.DataFrame) -> dict[str, dict[str, list[str]]]:
    spread = rows.drop_nulls("entity").filter(pl.col("entity").n_unique().over("incident") > 1)
    kinds = spread.select("incident", "entity", name=pl.col("signs").list.eval(pl.element().struct["name"]))
    kinds = kinds.filter(pl.col("name").list.len() > 0).explode("name").unique(maintain_order=True)
    found: dict[str, dict[str, list[str]]] = {}
    for id, name, entities in kinds.group_by("incident", "name").agg("entity").iter_rows():
        found.setdefault(id, {})[name] = entities
    return found


def _in_short(steps: Sequence[_Step], seen_on: Mapping[str, Sequence[str]]) -> str:
    """What happened several times, or on several entities, is said once."""
    best: dict[str, _Step] = {}
    for step in sorted(steps, key=lambda step: (step.rank, -step.strength)):
        best.setdefault(step.name, step)
    began = {step.name: step.start for step in reversed(steps)}
    lead, *rest = best
    # A loud start must not hide what followed.
    sequel = [name for name in rest if began[name] > began[lead]][:1]
    chosen = sorted(list(dict.fromkeys([lead, *sequel, *rest]))[:MOST_TERMS], key=began.__getitem__)
    is_spread, said = len({step.entity for step in steps}) > 1, ""
    for before, name in zip([None, *chosen], chosen, strict=False):
        hosts = seen_on.get(name) or [
            *dict.fromkeys(s.entity or "(no name)" for s in steps if s.name == name)
        ]
        where = "on " + some(hosts, 1 if hosts[2:] else 2, " and ")
        placed = f"{name} {where}" if best[name].is_kind else f"{where}, {name}"
        said += "" if before is None else "; then " if began[name] > began[before] else "; "
        said += placed if is_spread else best[name].words
    return said + (f"; and {plural(len(best) - len(chosen), 'more kind')}" if len(best) > len(chosen) else "")
