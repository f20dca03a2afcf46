"""Changing a project's policy, and the record of who changed what."""

from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from raresift.errors import InputError
from raresift.policy.table import CELLS, COLUMNS, Policy
from raresift.store.database import Database

_CHANGE = "policy change "  # and its number: a document each, so that none is ever written again


@dataclass(frozen=True)
class PolicyChange:
    number: int  # from 0
    by: str
    at: str
    removed: Policy
    added: Policy


def signed(cells: pl.DataFrame, before: Policy, reviewer: str) -> Policy:
    """A line that stays keeps its `by` and `at`. One that is repeated counts once."""
    known = before.frame.unique(CELLS, keep="first")
    lines = (
        cells.select(CELLS)
        .unique(maintain_order=True)
        .join(known, on=CELLS, how="left", maintain_order="left")
    )
    return Policy.of_frame(
        lines.with_columns(pl.col("by").fill_null(reviewer), pl.col("at").fill_null(_now()))
    )


def missing_from(other: Policy, policy: Policy) -> pl.DataFrame:
    return policy.frame.join(other.frame, on=CELLS, how="anti", maintain_order="left")


def record(database: Database, before: Policy, after: Policy, reviewer: str) -> None:
    """For use inside the transaction that stores the settings."""
    if before == after:
        return
    lines = {"removed": missing_from(after, before), "added": missing_from(before, after)}
    body = {change: Policy.of_frame(frame).to_dict() for change, frame in lines.items()}
    database.put(f"{_CHANGE}{len(_names(database)):09}", {"by": reviewer, "at": _now(), "lines": body})


def changes(database: Database) -> pl.DataFrame:
    found = [COLUMNS.to_frame().with_columns(change=pl.lit(""))]
    with database.reading(), database.parsing():
        for stored in map(database.get, _names(database)):
            who = {name: pl.lit(stored[name], pl.String) for name in ("by", "at")}
            for change, lines in stored["lines"].items():
                found.append(Policy.from_dict(lines).frame.with_columns(**who, change=pl.lit(change)))
    return pl.concat(found).select("at", "by", "change", *CELLS)


def numbered(database: Database, number: int) -> PolicyChange:
    with database.parsing():
        if not (stored := database.get(f"{_CHANGE}{number:09}")):
            raise InputError(f"The policy has had no change {number}.")
        lines = {change: Policy.from_dict(lines) for change, lines in stored["lines"].items()}
        return PolicyChange(number, stored["by"], stored["at"], **lines)


def latest(database: Database, most: int) -> list[PolicyChange]:
    """The last one first."""
    return [numbered(database, number) for number in range(len(_names(database)))[::-1][:most]]


def _names(database: Database) -> list[str]:
    listed = database.run("SELECT name FROM documents WHERE name GLOB ? ORDER BY name", [f"{_CHANGE}*"])
    return [name for (name,) in listed]


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
