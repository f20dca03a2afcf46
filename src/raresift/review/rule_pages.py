"""The rules, and the rows behind one, as records."""

import hashlib
from collections.abc import Mapping

from raresift.errors import InputError
from raresift.export.rule import identity
from raresift.project.rules.fitted_rules import CountedRule, FittedRules
from raresift.review.paging import Page
from raresift.review.records import Record, cell_text, verdict_record
from raresift.store.database import Database
from raresift.store.journal import Verdict

ROWS_PER_PAGE = 15


def rules_record(fitted: FittedRules, database: Database) -> Record:
    records = [
        record | {"id": _id(c)} for c, record in zip(fitted.rules, fitted.records(database), strict=True)
    ]
    prepared = fitted.fit.prepared
    is_log, has_network = prepared.lines is not None, bool(fitted.fit.model().scorer.network)
    return {
        "revision": fitted.fit.revision,
        "flags": records[: len(fitted.flags)],
        "noise": records[len(fitted.flags) :],
        "coverage": fitted.coverage,
        "limits": fitted.limits,
        "savings": fitted.savings,
        "can_export": {"yml": is_log and bool(fitted.rules), "sql": has_network and not prepared.in_time},
    }


def _id(counted: CountedRule) -> str:
    """New tags change a rule's place in the list, but not this."""
    return hashlib.sha256(identity(counted.rule).encode()).hexdigest()[:16]


def rows_behind(fitted: FittedRules, id: str, number: int, verdicts: Mapping[str, Verdict]) -> Record:
    if not (counted := next((counted for counted in fitted.rules if _id(counted) == id), None)):
        raise InputError("New tags or rows have changed the rules, and this one is gone. Refresh the list.")
    fit, page = fitted.fit, Page.of(len(counted.positions), number, ROWS_PER_PAGE)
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
                zip(fit.prepared.rows.ids(listed), fitted.labels[listed], strict=True)
            )
        ],
    }
