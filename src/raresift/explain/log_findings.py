"""What stands out in the rows of a log, as records. `log_wording.py` puts them into words."""

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints
from raresift.core.sparse import Sparse
from raresift.explain.log_wording import as_told
from raresift.logs import constants
from raresift.logs.encoder import AlertEncoder
from raresift.logs.history import Family
from raresift.logs.keys import KeyIndex, mixed
from raresift.logs.sightings import texts_at
from raresift.logs.surprises import COUNT, EARLIER_WINDOWS, SIZES, USUAL, strongest_by_kind
from raresift.logs.terms import Form
from raresift.rows.batch import Batch

MOST_VALUES = 2  # that tags taught, of one row

# A finding is of a kind of alert, of a value in the lines of a kind, or of a value that tags taught.
FINDINGS = pl.Schema(
    {
        "name": pl.String(),  # of the kind
        "value": pl.Float64(),  # its alerts; null if the finding is of a value
        "usual": pl.Float64(),  # their mean in earlier windows; null if there was none
        "size": pl.Float64(),  # its weight in the row's reason
        "new": pl.Boolean(),  # whether it is what makes the row novel
        "family": pl.UInt8(),  # if so: where it is a surprise,
        "hours": pl.UInt8(),  # and its earlier hours there
        "field": pl.String(),
        "text": pl.String(),
        "form": pl.UInt8(),
        "events": pl.Int64(),  # the confirmed events that have a value
        "first": pl.Int64(),  # the time of the kind's first line in the row; only accounts have it
    }
)


def findings(row: Ints, **columns: object) -> pl.DataFrame:
    frame = pl.DataFrame({"row": pl.Series(row, dtype=pl.Int64), **columns}, nan_to_null=True)
    blank = {name: False if name == "new" else None for name in FINDINGS if name not in columns}
    return frame.with_columns(**blank).select("row", *FINDINGS).cast(FINDINGS)


def kind_findings(batch: Batch, encoder: AlertEncoder, sizes: Floats) -> pl.DataFrame:
    """One for each kind that fired and is not muted. `sizes` are by cell."""
    alerts = batch.log.alerts
    usual = np.where(alerts.cells[:, EARLIER_WINDOWS] > 0, alerts.cells[:, USUAL], np.nan)
    names = pl.Series(encoder.names, dtype=pl.String).gather(alerts.columns)
    found = findings(alerts.rows, name=names, value=alerts.cells[:, COUNT], usual=usual, size=sizes)
    return found.filter(encoder.heard[alerts.columns])


def new_findings(batch: Batch, encoder: AlertEncoder, strengths: Floats) -> pl.DataFrame:
    """The strongest surprise of each kind. `strengths` are by surprise."""
    alerts, surprises = batch.log.alerts, batch.log.surprises
    best = strongest_by_kind(surprises, _plainest_first(batch, strengths))
    best = best[strengths[best] > 0]
    row, kind, cells = surprises.rows[best], surprises.columns[best], surprises.cells[best]
    count = alerts.cells[alerts.find(row, kind), COUNT]
    return findings(
        row,
        name=pl.Series(encoder.names, dtype=pl.String).gather(kind),
        value=np.where(cells["field"] > 0, np.nan, count),
        usual=np.where(np.isin(cells["family"], SIZES), cells["usual"], np.nan),
        size=strengths[best],
        new=np.ones(len(row), bool),
        **{name: cells[name].copy() for name in ("family", "hours")},
        **_texts(batch, encoder, row, cells),
    )


def taught_findings(batch: Batch, encoder: AlertEncoder, log_odds: Floats, events: Ints) -> pl.DataFrame:
    """The values that add most to each row. Both arrays are by term."""
    terms = batch.log.terms
    own = taught_terms(terms, log_odds, events)
    row = terms.rows[own]
    return findings(
        row, size=log_odds[own], events=events[own], **_texts(batch, encoder, row, terms.cells[own])
    )


def taught_terms(terms: Sparse, log_odds: Floats, events: Ints) -> Ints:
    """Their places. A program has many words that each add a little, so the sum of a row's values decides."""
    row, is_value = terms.rows, (terms.columns >= Form.VALUE) & (events > 0) & (log_odds > 0)
    tells = terms.row_sums(log_odds * is_value) >= constants.LEAST_TAUGHT
    own = np.flatnonzero(is_value & tells[row])
    own = own[np.lexsort((-log_odds[own] / (1 + (terms.columns[own] == Form.WORD)), row[own]))]
    # A value's words say little beside the value itself, so each field is named once.
    own = own[np.sort(np.unique(mixed(row[own], terms.cells["field"][own]), return_index=True)[1])]
    return np.asarray(own[np.arange(len(own)) - np.searchsorted(row[own], row[own]) < MOST_VALUES])


def _plainest_first(batch: Batch, strengths: Floats) -> Floats:
    """Of those that suffice for a novel row: a kind's own, then what the whole log has seldom seen."""
    family = batch.log.surprises.cells["family"]
    rank = np.select(
        [family == Family.KINDS, np.isin(family, SIZES), family == Family.VALUES_OF_KIND], [3, 2, 1], 0
    )
    is_enough = strengths >= np.where(rank, constants.TELLING, np.inf)
    return np.asarray(strengths + 1e12 * rank * is_enough)


def _texts(batch: Batch, encoder: AlertEncoder, row: Ints, terms: np.ndarray) -> dict[str, pl.Series]:
    if batch.lines is None or not terms["field"].any():
        return {}
    own = batch.log.terms
    forms = own.columns[KeyIndex(mixed(own.rows, own.cells["key"])).find(mixed(row, terms["key"]))]
    return as_told(texts_at(batch.lines, encoder.schema, batch.frame, row, terms), forms).to_dict()
