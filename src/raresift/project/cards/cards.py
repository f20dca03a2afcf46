"""Cards: the rows to put to the expert next, with their reasons."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from raresift import notebook
from raresift.core.sparse import dense
from raresift.explain.reading_wording import Expectation
from raresift.explain.telling_values import fields_in_words
from raresift.explain.value_history import RARE_SHARE
from raresift.explain.wording import DIGITS
from raresift.io.columns import fold
from raresift.messages import plural, some
from raresift.project.cards.alert_cards import Alerts, Elsewhere, FiredKind, alerts_of
from raresift.project.cards.leads import leads_of
from raresift.project.fitting.fit import Fit
from raresift.project.tags.outgrown_tags import alerts_in
from raresift.scoring import explainer, explanation
from raresift.scoring.explanation import Finding
from raresift.scoring.labeller import Labeller, set_apart

# With more detectors than this, a sheet shows only the strongest of each card, and that of a log none.
MOST_SHEET_DETECTORS = 60
STRONGEST_ON_SHEET = 5
SHEET_COLUMNS = ("id", "tag", "note", "why", "reason", "twins", "novelty")
HELD = "held"  # a row's alerts by kind, where the kinds are too many for a column each
ACCOUNT_COLUMNS = ("title", "lead", "alerts", "fields", "history", "elsewhere", HELD)
KINDS_ON_SHEET = 40


@dataclass(frozen=True)
class Card:
    """One pattern put to the expert. `twins` counts the other rows that a verdict on it would label."""

    id: str
    why: str
    reason: str
    twins: int
    novelty: float
    findings: list[Finding] = field(repr=False)
    context: dict[str, Any] = field(repr=False)
    values: dict[str, Any] = field(repr=False)
    lead: str = ""  # what ties it to a confirmed event, if that is why it was chosen
    # Of an alert log:
    title: str = ""
    kinds: list[FiredKind] = field(default_factory=list, repr=False)  # that fired, the rarest first
    fields: str = field(default="", repr=False)  # their telling values, as `score` writes them
    history: str = field(default="", repr=False)  # the same, each with its history
    unusual: str = field(default="", repr=False)  # the value that is most unusual for its kind, if any is
    elsewhere: Elsewhere | None = field(default=None, repr=False)
    held: dict[str, int] | None = field(default=None, repr=False)  # all of its alerts, by kind
    # Of a series: its readings that have a band, the furthest off first.
    expected: dict[str, Expectation] = field(default_factory=dict, repr=False)

    def _repr_html_(self) -> str:
        return notebook.panel(
            f"{self.title or f'Card {self.id}'}: {self.why}",
            notebook.paragraph(self.lead),
            notebook.paragraph(self.reason),
            *(self._alerts_html() if self.title else self._findings_html()),
            notebook.paragraph(
                f"A tag also labels {plural(self.twins, 'row')} with the same values." * bool(self.twins)
            ),
        )

    def _findings_html(self) -> Iterator[str]:
        yield notebook.record(self.context)
        yield notebook.table(explanation.FINDING_HEADER, explanation.finding_lines(self.findings))

    def _alerts_html(self) -> Iterator[str]:
        lines = (
            (kind.name, kind.facts, fields_in_words(kind.fields, with_history=True)) for kind in self.kinds
        )
        yield notebook.table(("kind", "fired", "telling values"), lines)
        if around := self.elsewhere:
            yield notebook.paragraph(around.headline)
            entities = (other.entity for other in around.others)
            yield notebook.table(("entity", "alerts"), zip(entities, around.kinds_in_words(), strict=True))
        yield notebook.paragraph(f"Its id is {self.id}.")


class Cards(list[Card]):
    """A list that a notebook shows as a table."""

    def _repr_html_(self) -> str:
        lines = (
            (card.id, ": ".join(filter(None, (card.why, card.lead))), card.reason, card.twins)
            for card in self
        )
        return notebook.panel(
            plural(len(self), "card"), notebook.table(("id", "why", "reason", "twins"), lines)
        )


def cards_for(fit: Fit, rows: Sequence[int], whys: Sequence[str]) -> Cards:
    if not rows:
        return Cards()
    positions, index = np.array(rows), fit.active_learner.pool.index
    keys, places = np.unique(index.keys_at(positions), return_inverse=True)
    twins = (index.census(keys)[0][places] - 1).clip(0) if not fit.prepared.log else 0 * places
    model, batch = fit.model("filter"), fit.prepared.batches.batch_at(positions)
    measured, classes = model.measure(batch), np.array([why in ("likely event", "lead") for why in whys], int)
    if evidence := fit.evidence if classes.any() else []:
        classes *= np.argmax([of_class.log_odds(measured.states) for of_class in evidence], axis=0) + 1
    reasons = model.reasons.of_evidence(batch, measured, evidence, classes)
    context = model.context(batch.frame)
    if model.news:
        reasons = model.with_news(batch, model.news.judged.strengths(batch, model.encoder) > 0, reasons)
    reasons = model.with_policy(model.rulebook.always(batch), reasons)
    leads = leads_of(fit, batch)
    states, contributions = dense(measured.states), dense(measured.contributions)
    ids = model.encoder.ids(batch).to_list()
    fit.prepared.rows.remember(ids, positions)
    alerts = alerts_of(fit.prepared, model, positions, model.terms)
    held = alerts_in(fit.prepared.contents.rows, ids)
    expected = [model.readings.expectations(batch[i : i + 1]) for i in range(len(ids))]
    return Cards(
        Card(
            id=id,
            why="exploring" if whys[i] == "rare kind" and not _has_rare_kind(model, alerts[i]) else whys[i],
            reason=reasons[i],
            twins=int(twins[i]),
            novelty=float(measured.novelty[i]),
            findings=explainer.findings(model.wordings, row, states[i], contributions[i], expected[i]),
            context={column.name: column[i] for column in context},
            values={column.name: row[column.name] for column in model.schema.detectors},
            lead=leads[i],
            expected=expected[i],
            held=held.get(id),
            **vars(alerts[i]),
        )
        for i, (id, row) in enumerate(zip(ids, model.encoder.records(batch), strict=True))
    )


def _has_rare_kind(model: Labeller, alerts: Alerts) -> bool:
    """The rarest row that is left may be a common one."""
    rows = model.wordings[0].scale.rows.sum()
    return any(model.kind_rarity[kind.name] <= max(RARE_SHARE * rows, 1) for kind in alerts.kinds)


def card_sheet(fit: Fit, cards: Sequence[Card]) -> pl.DataFrame:
    """A sheet to fill in. No column of the user's may pass for one that `tag` reads."""
    rows = fit.prepared.rows
    frame = rows.take(rows.positions(card.id for card in cards))
    detectors = [column.name for column in rows.schema.detectors]
    if len(detectors) > MOST_SHEET_DETECTORS:
        strongest = (finding.detector for card in cards for finding in card.findings[:STRONGEST_ON_SHEET])
        most = 0 if fit.prepared.lines else MOST_SHEET_DETECTORS
        detectors = [name for name in dict.fromkeys(strongest) if name in detectors][:most]
    model = fit.model("filter")
    shown = list(context := model.context(frame))
    counters = {detector.name for detector in model.detectors if detector.kind == "counter"}
    for name in detectors:
        shown.append(frame.get_column(name))
        if name in counters:
            rates = pl.Series(
                name + model.readings.unit(name), [card.values[name] for card in cards], pl.Float64
            )
            shown.append(rates.round_sig_figs(DIGITS))
    ours = pl.DataFrame(
        [(c.id, None, None, c.why, c.reason, c.twins, float(f"{c.novelty:.4g}")) for c in cards],
        schema=dict(zip(SHEET_COLUMNS, [*[pl.String] * 5, pl.Int64, pl.Float64], strict=True)),
        orient="row",
    )
    names = set_apart([column.name for column in shown], [*SHEET_COLUMNS, "reviewer", "time"])
    theirs = [_plain(column).alias(name) for column, name in zip(shown, names, strict=True)]
    wanted = ACCOUNT_COLUMNS if fit.prepared.lines else ("lead",) * any(card.lead for card in cards)
    wanted = tuple(name for name in wanted if name != HELD or not detectors)
    account = [
        pl.Series(_unless_taken(name, names), [_told(c, name) for c in cards], pl.String) for name in wanted
    ]
    return ours.hstack([*theirs[: len(context)], *account, *theirs[len(context) :]])


def _told(card: Card, column: str) -> str | None:
    if column == "alerts":
        return some((f"{kind.name}: {kind.facts}" for kind in card.kinds), KINDS_ON_SHEET, " | ")
    if column == HELD:
        return json.dumps(card.held, ensure_ascii=False)
    return str(getattr(card, column) or "") or None


def _unless_taken(name: str, taken: Sequence[str]) -> str:
    """`tag` does not read these columns, so it is they that give way to the user's."""
    while name in map(fold, taken):
        name = f"card.{name}"
    return name


def _plain(column: pl.Series) -> pl.Series:
    whole = column.dtype.is_float() and ((column % 1 == 0) & (column.abs() < 1e15)).all()
    return column.cast(pl.Int64) if whole else column
