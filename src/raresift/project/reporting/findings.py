"""What was found: counts of all rows, and the few events that a report has room for."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl

from raresift.project.reporting.plain_reasons import Reason, plain_reasons
from raresift.project.review.records import cell_text
from raresift.project.workbench import Fit

MOST_CONFIRMED, MOST_SUSPECTED = 40, 20
MOST_CONTEXT, MOST_NOTES = 4, 3


@dataclass(frozen=True)
class Event:
    """One row or, with time, one episode. Id and reasons are its likeliest row's, a read one first."""

    id: str
    label: str
    probability: float | None
    is_twin: bool
    reasons: list[Reason]
    rows: int
    start: datetime | None
    end: datetime | None
    entity: str | None
    context: dict[str, str]
    notes: list[str]


@dataclass(frozen=True)
class Listing:
    total: int
    shown: list[Event]


@dataclass(frozen=True)
class Findings:
    rows: int
    as_episodes: bool
    has_network: bool
    entity_column: str | None
    window_seconds: int | None  # of a row, in an alert log
    span: tuple[datetime, datetime] | None
    confirmed: Listing  # a person tagged a row of it as an event
    suspected: Listing
    rows_by_class: dict[str, int]  # of the event classes
    ambiguous: int
    unlabelled: int
    silent: dict[str, str]


class FindingsTally:
    """Takes the scored table a part at a time. A series comes as one part, so no episode is cut."""

    def __init__(self, fit: Fit) -> None:
        self._fit, self._model = fit, fit.model()
        schema, headers = self._model.schema, self._model.headers
        self._time, self._entity = (headers.get(name or "") for name in (schema.time, schema.entity))
        self._context = {name: headers[name] for name in schema.context[:MOST_CONTEXT]}
        self._noted = [id for id, verdict in fit.verdicts.items() if any(e.note for e in verdict.tags)]
        self._labels: Counter[str | None] = Counter()
        self._totals: Counter[bool] = Counter()
        self._ambiguous = 0
        self._times: list[Any] = []
        self._best: list[pl.DataFrame] = []

    def count(self, part: pl.DataFrame) -> None:
        self._labels.update(dict(part["label"].value_counts().rows()))
        self._ambiguous += int((part["ambiguous"] & part["label"].is_not_null()).sum())
        if self._time and (times := part.get_column(self._time)).null_count() < part.height:
            self._times += [times.min(), times.max()]
        events = self._events(part.filter(pl.col("label").is_in(self._model.classes[1:])))
        self._totals.update(dict(events["confirmed"].value_counts().rows()))
        ranked = _likeliest_first(pl.concat([*self._best, events]))
        self._best = [
            ranked.filter("confirmed").head(MOST_CONFIRMED),
            ranked.filter(~pl.col("confirmed")).head(MOST_SUSPECTED),
        ]

    def result(self) -> Findings:
        confirmed, suspected = self._best
        lines = self._model.line_schema
        if self._time:
            confirmed = confirmed.sort("start", nulls_last=True, maintain_order=True)
        return Findings(
            rows=self._labels.total(),
            as_episodes=self._model.timing is not None,
            has_network=self._model.scorer.network is not None,
            entity_column=self._model.schema.entity,
            window_seconds=lines.log.window_seconds if lines and lines.log else None,
            span=(min(self._times), max(self._times)) if self._times else None,
            confirmed=self._listing(self._totals[True], confirmed),
            suspected=self._listing(self._totals[False], suspected),
            rows_by_class={name: self._labels[name] for name in self._model.classes[1:]},
            ambiguous=self._ambiguous,
            unlabelled=self._labels[None],
            silent=self._fit.bench.silent,
        )

    def _events(self, flagged: pl.DataFrame) -> pl.DataFrame:
        """One line per event. Columns get names of ours, since a user's could be anything."""
        ids, blank = flagged.to_series(), pl.repeat(None, flagged.height, dtype=pl.String, eager=True)
        rows = pl.DataFrame(
            {
                "event": flagged["episode"] if self._model.timing else ids,
                "id": ids,
                "confirmed": flagged["decided_by"] == "tag",
                **{name: flagged[name] for name in ("label", "probability", "novelty", "decided_by")},
                "time": flagged.get_column(self._time) if self._time else blank,
                "entity": flagged.get_column(self._entity) if self._entity else blank,
                **{f"context {i}": flagged.get_column(name) for i, name in enumerate(self._context.values())},
            }
        )
        return (
            _likeliest_first(rows)
            .group_by("event", maintain_order=True)
            .agg(
                pl.exclude("event", "time").first(),
                rows=pl.len(),
                start=pl.min("time"),
                end=pl.max("time"),
                noted=pl.col("id").filter(pl.col("id").is_in(self._noted)),
            )
        )

    def _listing(self, total: int, best: pl.DataFrame) -> Listing:
        reasons = plain_reasons(self._fit, best["id"].to_list(), best["label"].to_list())
        return Listing(total, list(map(self._event, best.iter_rows(named=True), reasons)))

    def _event(self, line: dict[str, Any], reasons: list[Reason]) -> Event:
        said = (entry for id in line["noted"] for entry in self._fit.verdicts[id].tags if entry.note)
        notes = dict.fromkeys(f"{e.reviewer}: {e.note}" if e.reviewer else e.note for e in said)
        context = {name: cell_text(line[f"context {i}"]) for i, name in enumerate(self._context)}
        return Event(
            **{name: line[name] for name in ("id", "label", "probability", "rows", "start", "end", "entity")},
            is_twin=line["decided_by"] == "twin",
            reasons=reasons,
            context={name: text for name, text in context.items() if text},
            notes=list(notes)[:MOST_NOTES],
        )


def _likeliest_first(events: pl.DataFrame) -> pl.DataFrame:
    return events.sort(
        "confirmed", "probability", "novelty", descending=True, nulls_last=True, maintain_order=True
    )
