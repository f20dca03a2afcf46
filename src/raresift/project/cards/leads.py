"""What ties a log's card to a confirmed event: nearness in time, or a value that they share."""

import numpy as np

from raresift.core.time.series import HOUR
from raresift.explain.log_findings import taught_terms
from raresift.explain.log_wording import cut_short
from raresift.logs.constants import LEAST_NEAR
from raresift.logs.sightings import texts_at
from raresift.logs.terms import Form
from raresift.messages import plural
from raresift.project.fitting.fit import Fit
from raresift.project.fitting.prepared_log import closest
from raresift.rows.batch import Batch


def leads_of(fit: Fit, batch: Batch) -> list[str]:
    """For each row a sentence, or "" if no event has to do with it."""
    log, model, events = fit.prepared.log, fit.model("filter"), fit.read_rows[fit.read_classes > 0]
    if not log or not model.terms or not len(events):
        return [""] * len(batch)
    series, encoder, terms = log.rows.series, log.design.encoder, batch.log.terms
    said: list[list[str]] = [[] for _ in batch.positions]

    def event_at(event: int) -> str:
        name = log.rows.entities[series.entity[event]]
        return f"the confirmed event on {name}" if name else "a confirmed event"

    for own, row in zip(said, batch.positions.tolist(), strict=True):
        if len(others := events[events != row]):
            event = others[closest(series.time[[row]], series.time[others])[0]]
            if abs(wait := int(series.time[row] - series.time[event])) <= -np.log2(LEAST_NEAR) * HOUR:
                own.append(f"{_wait_in_words(wait)} {event_at(event)}")
    amounts, confirmed = model.terms.by_term(batch, encoder)
    taught = taught_terms(terms, amounts.max(axis=1), confirmed)
    taught = taught[terms.columns[taught] != Form.WORD]
    texts = texts_at(batch.lines, encoder.schema, batch.frame, terms.rows[taught], terms.cells[taught])
    shared: dict[int, list[str]] = {}
    theirs = log.rows.batch_at(events).log.terms
    for row, key, (field, text, _) in zip(
        terms.rows[taught], terms.cells["key"][taught], texts.rows(), strict=True
    ):
        sharing = events[theirs.rows[theirs.cells["key"] == key]]
        # A word or a small number, such as a counter's, is too often shared by chance.
        if text and not text.isdecimal() and len(sharing := sharing[sharing != batch.positions[row]]):
            shared.setdefault(row, [f"shares the {field} {cut_short(text)} with {event_at(sharing[0])}"])
    return ["; ".join(own + shared.get(row, [])) for row, own in enumerate(said)]


def _wait_in_words(wait: int) -> str:
    """
    >>> _wait_in_words(0), _wait_in_words(HOUR // 15), _wait_in_words(-HOUR * 5 // 4)
    ('at the same time as', '4 minutes after', '1 hour 15 minutes before')
    """
    minutes, seconds = divmod(abs(wait) // 10**6, 60)
    amounts = zip((*divmod(minutes, 60), seconds), ("hour", "minute", "second"), strict=True)
    span = " ".join(plural(amount, unit) for amount, unit in amounts if amount)
    return f"{span} {'after' if wait > 0 else 'before'}" if span else "at the same time as"
