"""Cards, rows and verdicts as plain records. A user's cells become text here, so no digit is lost later."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from itertools import compress, starmap
from typing import Any

import polars as pl

from raresift.explain.telling_values import Values
from raresift.logs.field_topics import Topic, is_address, topic_of
from raresift.project.cards.alert_cards import alerts_of
from raresift.project.cards.cards import Card, cards_for
from raresift.project.fitting.fit import Fit
from raresift.project.tags.tagging import position_of
from raresift.review import policy_marks, policy_subjects
from raresift.review.findings import findings_by_detector, value_line
from raresift.review.likeness import Likeness
from raresift.review.paging import Page
from raresift.search.sources import search_table
from raresift.store.journal import UNSURE, Verdict

Record = dict[str, Any]
TWINS_PER_PAGE = 50
LONGEST_SOUGHT = 1000


def cell_text(value: object) -> str:
    """
    >>> cell_text(None), cell_text(2.50), cell_text(9007199254740993)
    ('', '2.5', '9007199254740993')
    """
    if value is None:
        return ""
    return f"{value:.15g}" if isinstance(value, float) else str(value).replace("+00:00", " UTC")


def clipped_cell(value: object, longest: int) -> str:
    text = cell_text(value)
    return text if len(text) <= longest else f"{text[:longest]}…"


def time_text(time: object) -> str:
    """
    >>> time_text(2591)
    'step 2591'
    """
    return f"step {cell_text(time)}" if isinstance(time, int | float) else cell_text(time)


def time_parts(time: object) -> Record:
    """`time_text` in parts, so that the page can leave out what two times share.

    >>> time_parts(2591)
    {'day': 'step', 'clock': '2591', 'zone': ''}
    """
    if isinstance(time, datetime):
        return {"day": str(time.date()), "clock": str(time.time()), "zone": "UTC"}
    return {"day": "step", "clock": cell_text(time), "zone": ""}


def version_of(verdict: Verdict | None) -> str:
    """Differs whenever the tags in force on a row do."""
    return " ".join(str(entry.seq) for entry in verdict.tags) if verdict else ""


def verdict_record(verdict: Verdict | None) -> Record:
    """`tag` is what the reviewers agree on. It is None for a row that is unread or disputed."""
    if not verdict:
        return {"tag": None, "disputed": False, "tags": []}
    return {
        "tag": None if verdict.disputed else verdict.agreed or UNSURE,
        "disputed": verdict.disputed,
        "tags": [
            {"reviewer": e.reviewer, "tag": e.tag, "note": e.note, "along": e.kind == "along"}
            for e in verdict.tags
        ],
    }


def card_record(card: Card, fit: Fit, likeness: Likeness, verdicts: Mapping[str, Verdict]) -> Record:
    similar = [near | verdict_record(verdicts[near["id"]]) for near in likeness.nearest(card.id, verdicts)]
    findings, contents = findings_by_detector(card, fit.model("filter")), fit.prepared.contents
    return (
        _row_record(card, fit)
        | findings
        | policy_subjects.of_card(
            card, contents.rows.schema, [line["detector"] for line in findings["findings"]]
        )
        | {"is_aside": bool(fit.prepared.aside[fit.prepared.rows.positions([card.id])[0]])}
        | {"decided": policy_marks.deciding_lines(fit.settings.policy, contents, [card.id])}
        | verdict_record(verdicts.get(card.id))
        | {"twins": card.twins, "similar": similar, "version": version_of(verdicts.get(card.id))}
    )


def blind_card_record(card: Card, fit: Fit) -> Record:
    """The row alone, for an audit: no score, no twins, and nothing of what others said."""
    untaught = alerts_of(fit.prepared, fit.model("filter"), fit.prepared.rows.positions([card.id]), None)
    card = replace(card, **vars(untaught[0]))
    unscored = {
        part: [line | {"novelty": None} for line in lines]
        for part, lines in findings_by_detector(card, fit.model("filter")).items()
    }
    return (
        _row_record(card, fit) | unscored | verdict_record(None) | {"twins": 0, "similar": [], "blind": True}
    )


def _row_record(card: Card, fit: Fit) -> Record:
    schema, context = fit.model("filter").schema, dict(card.context)
    record: Record = {"id": card.id, "why": card.why, "lead": card.lead}
    if fit.prepared.in_time:  # the title has the time and the entity
        time, entity = context.pop(schema.time or ""), context.pop(schema.entity or "", None)
        record["title"] = card.title or _series_title(time, entity)
    record["context"] = [[name, cell_text(value)] for name, value in context.items()]
    return record | _alerts_record(card) if card.title else record


def _series_title(time: object, entity: object) -> str:
    """
    >>> _series_title(datetime(2026, 4, 8, 16, 30), "pump 2"), _series_title(2591, None)
    ('pump 2, 16:30 UTC, Wed 2026-04-08', 'step 2591')
    """
    when = time_text(time)
    if isinstance(time, datetime):
        when = f"{str(time.time()).removesuffix(':00')} UTC, {time:%a %Y-%m-%d}"
    return f"{entity}, {when}" if entity else when


def field_record(name: str, values: Values) -> Record:
    def value_record(value: str, text: str) -> Record:
        history = values.histories.get(value)
        return {
            "text": text,
            "lines": values.counts[value],
            "history": str(history or ""),
            "is_marked": bool(history and (history.is_new or history.events)),
            "query": _rows_with(values.inside or name, value, is_part=bool(values.inside)),
            "line": policy_subjects.value_line(name, values, value),
        }

    return {
        "name": name,
        "values": list(starmap(value_record, values.texts().items())),
        "distinct": values.distinct,
        "is_message": not values.inside and topic_of(name, values.commonest) == Topic.MESSAGE,
    }


def _rows_with(field: str, value: str, is_part: bool) -> Record:
    """For Explore. An address is the same in whichever field it stands."""
    if is_address(value):
        return {"search": value}
    test = "contains" if is_part or len(value) > LONGEST_SOUGHT else "is"
    return {"filter": {"column": field, "test": test, "value": value[:LONGEST_SOUGHT]}}


def _alerts_record(card: Card) -> Record:
    kinds = [
        vars(kind)
        | {
            "fields": list(starmap(field_record, kind.fields.items())),
            "line": policy_subjects.kind_line(kind.name),
        }
        for kind in card.kinds
    ]
    elsewhere = (around := card.elsewhere) and {
        "headline": around.headline,
        "entities": around.entities,
        "others": [
            {"entity": other.entity, "id": other.id, "kinds": said}
            for other, said in zip(around.others, around.kinds_in_words(), strict=True)
        ],
    }
    return {
        "kinds": kinds,
        "held": card.held,
        "unusual": card.unusual,
        "elsewhere": elsewhere,
    }


def card_of(fit: Fit, id: str) -> Card:
    """Any row as a card, though the queue did not choose it."""
    return cards_for(fit, [position_of(fit.prepared.rows, id)], [""])[0]


def all_values(fit: Fit, id: str, search: str = "") -> list[Record]:
    """The detectors of a row whose names fit: those that fired, then the rest."""
    card = card_of(fit, id)
    model = fit.model("filter")
    findings = findings_by_detector(card, model)["findings"]
    fired = {finding["detector"] for finding in findings}
    quiet = [
        value_line(card, wording)
        for wording in model.wordings
        if (name := wording.detector.name) in card.values and name not in fired
    ]
    return named_like(search, [*findings, *quiet], "detector")


def named_like(search: str, records: list[Record], key: str) -> list[Record]:
    names = pl.DataFrame({key: [record[key] for record in records]}, {key: pl.String})
    return list(compress(records, search_table(search, names)))


def twins(fit: Fit, id: str, number: int) -> Record:
    """One page of the other rows with this row's pattern."""
    rows, index = fit.prepared.rows, fit.prepared.active_learner.pool.index
    position = position_of(rows, id)
    others = index.rows_with(index.keys_at(rows.positions([id]))[0])
    others = others[(others != position) & ~fit.prepared.aside[others]]
    page = Page.of(len(others), number, TWINS_PER_PAGE)
    listed = others[page.items]
    columns, frame = fit.model("filter").shown, rows.take(listed)
    return {
        **page.record,
        "columns": columns,
        "rows": [
            {"id": twin, "context": [cell_text(frame[i, name]) for name in columns]}
            | verdict_record(fit.verdicts.get(twin))
            for i, twin in enumerate(rows.ids(listed))
        ],
    }
