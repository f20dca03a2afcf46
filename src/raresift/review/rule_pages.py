"""The rules, and the rows behind one, as records."""

import hashlib
from collections.abc import Mapping

from raresift.errors import InputError
from raresift.export.rule import identity
from raresift.project.rules.book import Counted, RuleBook
from raresift.review.paging import Page
from raresift.review.records import Record, cell_text, verdict_record
from raresift.store.database import Database
from raresift.store.journal import Verdict

ROWS_PER_PAGE = 15


def rules_record(book: RuleBook, database: Database) -> Record:
    records = [record | {"id": _id(c)} for c, record in zip(book.rules, book.records(database), strict=True)]
    prepared = book.fit.prepared
    is_log, has_network = prepared.lines is not None, bool(book.fit.model().scorer.network)
    return {
        "revision": book.fit.revision,
        "flags": records[: len(book.flags)],
        "noise": records[len(book.flags) :],
        "coverage": book.coverage,
        "limits": book.limits,
        "savings": book.savings,
        "can_export": {"yml": is_log and bool(book.rules), "sql": has_network and not prepared.in_time},
    }


def _id(counted: Counted) -> str:
    """New tags change a rule's place in the list, but not this."""
    return hashlib.sha256(identity(counted.rule).encode()).hexdigest()[:16]


def rows_behind(book: RuleBook, id: str, number: int, verdicts: Mapping[str, Verdict]) -> Record:
    if not (counted := next((counted for counted in book.rules if _id(counted) == id), None)):
        raise InputError("New tags or rows have changed the rules, and this one is gone. Refresh the list.")
    fit, page = book.fit, Page.of(len(counted.positions), number, ROWS_PER_PAGE)
    listed, model = counted.positions[page.items], fit.model("filter")
    frame = fit.prepared.rows.take(listed)
    columns = [*model.context(frame), *(frame.get_column(name) for name in counted.rule.detectors)]
    return {
        **page.record,
        "columns": [*model.shown, *counted.rule.detectors],
        "rows": [
            {"id": id, "label": model.classes[label] if label >= 0 else None}
            | {"cells": [cell_text(column[i]) for column in columns]}
            | verdict_record(verdicts.get(id))
            for i, (id, label) in enumerate(
                zip(fit.prepared.rows.ids(listed), book.labels[listed], strict=True)
            )
        ],
    }
