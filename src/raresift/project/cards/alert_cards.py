"""What the card of an alert log's row says: its kinds with their values, and what other entities did."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from raresift.core.arrays import Ints
from raresift.core.sparse import Sparse
from raresift.explain.log_findings import new_findings
from raresift.explain.log_wording import against_usual
from raresift.explain.log_wording import in_words as finding_in_words
from raresift.explain.short_names import shortened
from raresift.explain.telling_values import RowValues, Telling, Values, in_words
from raresift.io.schema.sources import sources_of_kinds
from raresift.logs.encoder import AlertEncoder
from raresift.logs.term_model import TermModel
from raresift.logs.windows import WindowRows, kinds_of, window_ids
from raresift.messages import plural, some
from raresift.project.fitting.prepared_rows import PreparedRows
from raresift.rows.batch import Batch
from raresift.rows.clock import SECOND, instant, moment_in_words
from raresift.rows.encoder import Record
from raresift.scoring.heard_lines import HeardLines
from raresift.scoring.labeller import Labeller

MOST_OTHERS, KINDS_PER_OTHER = 5, 3
LONGEST_KIND = 70
MOST_KEPT = 500


@dataclass(frozen=True)
class FiredKind:
    name: str
    count: int
    severity: str  # as the log writes it, or ""
    rarity: str  # in the whole log
    history: str  # on this entity, before this window
    is_first: bool
    also_on: int  # other entities, in the span of `Elsewhere`
    fields: dict[str, Values] = field(default_factory=dict)
    source: str = ""  # the log that it is from, if the project has several

    @property
    def facts(self) -> str:
        severity = self.severity and f"severity {self.severity}"
        also = f"also on {plural(self.also_on, 'other')} at that time" if self.also_on else ""
        count = plural(self.count, "alert") + f" from {self.source}" * bool(self.source)
        return ", ".join(filter(None, (count, severity, self.history, self.rarity, also)))


@dataclass(frozen=True)
class Other:
    entity: str
    id: str  # of its row with the rarest kind
    kinds: dict[str, int]  # alerts by kind, the rarest first


@dataclass(frozen=True)
class Elsewhere:
    """The other entities' alerts in a row's window, and in the one before and after it."""

    span: str
    entities: int
    others: list[Other]  # the few with the rarest kinds

    def kinds_in_words(self) -> list[str]:
        """For each of the others."""
        names = list({name: 0 for other in self.others for name in list(other.kinds)[:KINDS_PER_OTHER]})
        short = dict(zip(names, shortened(names, LONGEST_KIND), strict=True))
        return [
            some((f"{short.get(name)} ({count:,})" for name, count in other.kinds.items()), KINDS_PER_OTHER)
            for other in self.others
        ]

    @property
    def headline(self) -> str:
        where = (
            plural(self.entities, "other entity", "other entities") if self.entities else "no other entity"
        )
        return f"{self.span}: alerts on {where}"

    def __str__(self) -> str:
        listed = (f"{o.entity}: {kinds}" for o, kinds in zip(self.others, self.kinds_in_words(), strict=True))
        return " | ".join([self.headline, *listed])


@dataclass(frozen=True)
class Alerts:
    """The part of a card that only an alert log has."""

    title: str = ""
    kinds: list[FiredKind] = field(default_factory=list)  # the rarest first
    fields: str = ""  # the kinds' telling values, as `score` writes them
    history: str = ""  # the same, each with its history
    unusual: str = ""  # the telling value that was the largest surprise, if any was
    elsewhere: Elsewhere | None = None  # None in a log without entities


@dataclass(frozen=True)
class _Made:
    alerts: Alerts  # without its telling values
    values: RowValues
    surprises: dict[tuple[str, str], str]  # in words, by kind and field; the largest first


# No tag changes them, and the same cards wait through many refits.
_kept: WeakKeyDictionary[PreparedRows, dict[int, _Made]] = WeakKeyDictionary()


def alerts_of(
    prepared: PreparedRows, model: Labeller, positions: Ints, terms: TermModel | None
) -> list[Alerts]:
    """`terms` are what the tags taught, if the cards may show that."""
    if prepared.lines is None:
        return [Alerts()] * len(positions)
    kept = _kept.get(prepared, {})
    if new := sorted(set(positions.tolist()) - set(kept)):
        kept = kept | dict(zip(new, _made(prepared, model, np.array(new)), strict=True))
        _kept[prepared] = dict(list(kept.items())[-MOST_KEPT:])
    telling = RowValues.joined([kept[at].values for at in set(positions.tolist())]).telling(terms)
    return [_told(kept[at], telling.get(at, {}), model) for at in positions.tolist()]


def _told(made: _Made, telling: Telling, model: Labeller) -> Alerts:
    alerts = made.alerts
    surprises = (said for (kind, name), said in made.surprises.items() if name in telling.get(kind, ()))
    return replace(
        alerts,
        kinds=[replace(kind, fields=telling.get(kind.name, {})) for kind in alerts.kinds],
        fields=in_words(telling, model.kind_rarity),
        history=in_words(telling, model.kind_rarity, with_history=True),
        unusual=next(surprises, ""),
    )


def _made(prepared: PreparedRows, model: Labeller, positions: Ints) -> list[_Made]:
    rows, lines, schema = prepared.rows, prepared.lines, model.schema
    assert isinstance(rows, WindowRows) and lines is not None and lines.schema.log and schema.time
    batch, window = prepared.batches.batch_at(positions), lines.schema.log.window
    history = prepared.time.past.history if prepared.time else None
    assert history
    values = RowValues.read(lines, schema, history, batch.frame, positions)
    starts = batch.frame.get_column(schema.time).to_physical().to_list()
    near = _counts_near(rows, lines, model, starts, window) if schema.entity else None
    unusual = _unusual_values(model, batch)
    in_steps = bool(model.time and model.time.counts_steps)
    made, spanning = [], _steps_in_words if in_steps else span_in_words
    for i, (start, row) in enumerate(zip(starts, model.encoder.records(batch), strict=True)):
        entity, span = row[schema.entity] if schema.entity else None, spanning(start, start + window)
        elsewhere, also_on = None, dict[str, int]()
        if near is not None:
            own = near.filter((pl.col("start") - start).abs() <= window, pl.col("entity").ne_missing(entity))
            elsewhere = _elsewhere(own, spanning(start - window, start + 2 * window))
            also_on = dict(own.group_by("name").agg(pl.n_unique("entity")).rows())
        when = span if in_steps else f"{span} UTC, {instant(start):%a %Y-%m-%d}"
        title = f"{entity}, {when}" if entity else when
        alerts = Alerts(title, _fired(model, row, also_on), elsewhere=elsewhere)
        made.append(_Made(alerts, values.of_group(int(positions[i])), unusual[i]))
    return made


def _unusual_values(model: Labeller, batch: Batch) -> list[dict[tuple[str, str], str]]:
    """By row, the values that were surprises, whatever tags have said of them since."""
    assert isinstance(model.encoder, AlertEncoder)
    surprises = batch.log.surprises
    sizes = (
        surprises.cells["size"]
        * (surprises.cells["field"] > 0)
        * model.encoder.field_weights(surprises.cells["field"])
    )
    found = new_findings(batch, model.encoder, sizes / batch.log.bars[surprises.rows])
    said: list[dict[tuple[str, str], str]] = [{} for _ in batch.positions]
    for each in found.sort("size", descending=True).iter_rows(named=True):
        said[each["row"]][each["name"], each["field"]] = finding_in_words(each, model.schema.entity_noun)
    return said


def _fired(model: Labeller, row: Record, also_on: dict[str, int]) -> list[FiredKind]:
    rarity, columns = model.kind_rarity, {column.name: column for column in model.schema.detectors}
    wordings = {wording.detector.name: wording for wording in model.wordings}
    sources = sources_of_kinds(model.line_schema, model.schema)
    return [
        FiredKind(
            name,
            int(row[name]),
            columns[name].severity,
            wordings[name].fires(),
            against_usual(row[name], row[name, "usual"], row[name, "windows"], model.schema.entity_noun),
            not row[name, "windows"],
            also_on.get(name, 0),
            source=sources.get(name, ""),
        )
        for name in sorted((name for name in rarity if row.get(name)), key=lambda name: (rarity[name], name))
    ]


def _counts_near(
    rows: WindowRows, lines: HeardLines, model: Labeller, starts: Sequence[int], window: int
) -> pl.DataFrame:
    """The counts of these windows and their neighbours, with each kind's `name` and `rarity`."""
    wanted = {start + step * window for start in starts for step in (-1, 0, 1)}
    parts = [p for p in rows.parts if any((p.first or 0) <= start <= (p.last or 0) for start in wanted)]
    counts = pl.concat(part.read(rows.folder).filter(pl.col("start").is_in(wanted)) for part in parts)
    names = [kind.name for kind in kinds_of(rows.schema)]
    kind, count = counts["kind", "count"].to_numpy().T
    each = lines.heard_counts(counts, Sparse(np.arange(len(kind) + 1), kind, count, np.zeros(len(names))))
    counts = counts[each.rows].with_columns(count=each.cells)
    rarity = pl.Series([model.kind_rarity.get(name) for name in names], dtype=pl.Float64)
    return counts.with_columns(
        name=pl.Series(names).gather(counts["kind"]), rarity=rarity.gather(counts["kind"])
    ).drop_nulls("rarity")


def _elsewhere(counts: pl.DataFrame, span: str) -> Elsewhere:
    ranked = counts.sort("rarity", "name", "entity", "start")
    firsts = ranked.unique("entity", keep="first", maintain_order=True)
    shown, others = firsts.head(MOST_OTHERS), []
    for entity, id in zip(shown["entity"], window_ids(shown["start"], shown["entity"]), strict=True):
        own = ranked.filter(pl.col("entity").eq_missing(entity))
        kinds = own.group_by("name", maintain_order=True).agg(pl.sum("count"))
        others.append(Other(entity or "(no name)", id, dict(kinds.rows())))
    return Elsewhere(span, firsts.height, others)


def span_in_words(start: int, end: int) -> str:
    """
    >>> span_in_words(900_000_000, 1_200_000_000), span_in_words(0, 86_400_000_000)
    ('00:15 to 00:20', '1970-01-01 00:00 to 1970-01-02 00:00')
    """
    first, last = instant(start), instant(end)
    clock = "%H:%M:%S" if first.second or last.second else "%H:%M"
    form = clock if last - first < timedelta(days=1) else f"%Y-%m-%d {clock}"
    return f"{first:{form}} to {last:{form}}"


def _steps_in_words(start: int, end: int) -> str:
    return f"{moment_in_words(start, True)} to {end / SECOND:.15g}"
