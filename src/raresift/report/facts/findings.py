"""What was found: counts of all rows, and the few events that a report has room for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from raresift.io.values.texts import stacked
from raresift.project.fitting.fit import Fit
from raresift.report.facts.plain_reasons import Reason, plain_reasons
from raresift.report.phrases import Time
from raresift.review.records import cell_text

MOST_SHOWN = {"confirmed": 40, "suspected": 20, "novel": 20}
MOST_CONTEXT, MOST_NOTES, MOST_KINDS = 4, 3, 4


@dataclass(frozen=True)
class Basis:
    """Event rows, by what made them so."""

    read: int
    along: int  # tagged only as part of a stretch
    known: int  # imported from a sheet of known incidents
    by_policy: int
    by_model: int

    @property
    def rows(self) -> int:
        return self.read + self.along + self.known + self.by_policy + self.by_model

    @classmethod
    def of(cls, rows: int, tagged: int, read: int, known: int, by_policy: int) -> "Basis":
        return cls(read, tagged - read - known, known, by_policy, rows - tagged - by_policy)


@dataclass(frozen=True)
class Event:
    """One row of a table without time. With time, a report tells incidents."""

    id: str
    label: str | None
    probability: float | None
    decided_by: str | None
    reasons: list[Reason]
    start: Time | None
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
    has_network: bool
    entity_column: str | None
    window: int | None  # of a row in an alert log, in seconds or steps
    span: tuple[Time, Time] | None
    confirmed: Listing
    suspected: Listing
    novel: Listing  # with no label
    rows_by_class: dict[str, int]  # of the event classes
    basis: Basis
    ambiguous_events: int
    ambiguous_others: int
    novel_events: int
    novel_others: int
    unlabelled: int
    silent: dict[str, str]

    @property
    def in_steps(self) -> bool:
        return self.span is not None and isinstance(self.span[0], int)


class FindingsTally:
    """Takes the scored table a part at a time."""

    def __init__(self, fit: Fit) -> None:
        self._fit, self._model = fit, fit.scored().model
        schema, headers = self._model.schema, self._model.headers
        self._time, self._entity = (headers.get(name or "") for name in (schema.time, schema.entity))
        self._context = {name: headers[name] for name in schema.context[:MOST_CONTEXT]}
        self._labels: Counter[str | None] = Counter()
        self._read = [id for id, verdict in fit.verdicts.items() if verdict.was_shown]
        self._known = [id for id, verdict in fit.verdicts.items() if verdict.imported]
        self._sums: Counter[str] = Counter()
        self._times: list[Any] = []
        self._best: dict[str, list[pl.DataFrame]] = {status: [] for status in MOST_SHOWN}

    def count(self, part: pl.DataFrame) -> None:
        self._labels.update(dict(part["label"].value_counts().rows()))
        is_event = part["label"].is_in(self._model.classes[1:])  # null, and so uncounted, without a label
        is_tagged = part["decided_by"].eq_missing("tag")
        chosen = {
            "confirmed": is_event & is_tagged,
            "suspected": is_event & ~is_tagged,
            "novel": part["novel"] & part["label"].is_null(),
            "read": is_event & is_tagged & part.to_series().is_in(self._read),
            "known": is_event & is_tagged & part.to_series().is_in(self._known),
            "policy": is_event & part["decided_by"].eq_missing("policy"),
            "ambiguous events": part["ambiguous"] & is_event,
            "ambiguous others": part["ambiguous"] & ~is_event,
            "novel events": part["novel"] & is_event,
        }
        self._sums.update({name: int(rows.sum()) for name, rows in chosen.items()})
        if self._time and (times := part.get_column(self._time)).null_count() < part.height:
            self._times += [times.min(), times.max()]
        for status, best in self._best.items() if not self._model.time else ():
            ranked = stacked([*best, part.filter(chosen[status])]).collect()
            ranked = ranked.sort(
                "probability", "novelty", descending=True, nulls_last=True, maintain_order=True
            )
            best[:] = [ranked.head(MOST_SHOWN[status])]

    def result(self) -> Findings:
        lines, sums = self._model.line_schema, self._sums
        return Findings(
            rows=self._labels.total(),
            has_network=self._model.scorer.network is not None,
            entity_column=self._model.schema.entity,
            window=lines.log.window_seconds if lines and lines.log else None,
            span=(min(self._times), max(self._times)) if self._times else None,
            confirmed=self._listing("confirmed"),
            suspected=self._listing("suspected"),
            novel=self._listing("novel"),
            rows_by_class={name: self._labels[name] for name in self._model.classes[1:]},
            basis=Basis.of(
                sums["confirmed"] + sums["suspected"],
                sums["confirmed"],
                sums["read"],
                sums["known"],
                sums["policy"],
            ),
            ambiguous_events=sums["ambiguous events"],
            ambiguous_others=sums["ambiguous others"],
            novel_events=sums["novel events"],
            novel_others=sums["novel"],
            unlabelled=self._labels[None],
            silent=self._fit.prepared.silent,
        )

    def _listing(self, status: str) -> Listing:
        if not self._best[status]:
            return Listing(self._sums[status], [])
        (best,) = self._best[status]
        if self._time and status == "confirmed":
            best = best[best.get_column(self._time).arg_sort(nulls_last=True)]
        reasons = (
            [[Reason(said, "")] for said in best["reason"]]
            if status == "novel"
            else plain_reasons(self._fit, best.to_series().to_list(), best["label"].to_list())
        )
        return Listing(self._sums[status], list(map(self._event, best.iter_rows(named=True), reasons)))

    def _event(self, line: dict[str, Any], reasons: list[Reason]) -> Event:
        id, context = line[self._model.id_header], {n: cell_text(line[at]) for n, at in self._context.items()}
        return Event(
            id=id,
            label=line["label"],
            probability=line["probability"],
            decided_by=line["decided_by"],
            reasons=reasons,
            start=line.get(self._time or ""),
            entity=line.get(self._entity or ""),
            context={name: text for name, text in context.items() if text},
            notes=notes_on(self._fit, [id]),
        )


def notes_on(fit: Fit, ids: Sequence[str]) -> list[str]:
    said = (entry for id in ids if id in fit.verdicts for entry in fit.verdicts[id].tags if entry.note)
    return list(dict.fromkeys(f"{e.reviewer}: {e.note}" if e.reviewer else e.note for e in said))[:MOST_NOTES]
