"""What is novel in a log: a row whose surprises reach its bar, less those that verdicts have covered."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints, Keys, Mask, locate
from raresift.explain.log_findings import new_findings
from raresift.explain.log_wording import by_row
from raresift.explain.reading_wording import ReadingWording
from raresift.io.values.severity import HIGH
from raresift.logs import constants
from raresift.logs.encoder import AlertEncoder
from raresift.logs.history import Family
from raresift.logs.keys import mixed
from raresift.logs.surprises import COUNT, EARLIER_WINDOWS, SIZES, strongest_by_kind
from raresift.logs.terms import Form
from raresift.rows.batch import Batch
from raresift.scoring.encoders import Encoder
from raresift.scoring.novelty.signs import Familiar, Signs
from raresift.store.journal import outgrows

ANY_SIZE = 2**40


@dataclass(frozen=True, eq=False)
class FamiliarAlerts(Familiar):
    """A verdict covers its row's terms on that entity, and each kind at about that size.

    What was a surprise in the rows of a few entities is covered on all, unless its kind is the gravest.
    """

    start: int  # between these times the log was too young for anything to be novel
    end: int
    # Ascending keys, each of an entity and a term, and up to how many alerts each is covered:
    covered: Keys = field(default_factory=lambda: np.zeros(0, np.uint64))
    sizes: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    # The surprises of the judged rows, once for each entity:
    subjects: Keys = field(default_factory=lambda: np.zeros(0, np.uint64))
    subject_entities: Keys = field(default_factory=lambda: np.zeros(0, np.uint64))
    subject_sizes: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    def strengths_by_surprise(self, batch: Batch, encoder: AlertEncoder) -> Floats:
        """As shares of their rows' bars."""
        found = batch.log.surprises
        row, cells, count = found.rows, found.cells, _of_kind(batch, COUNT)
        seen = np.append(self.sizes, 0)[
            locate(mixed(encoder.entities(batch)[row], cells["key"]), self.covered)
        ]
        is_gravest = (encoder.gravity == encoder.gravity.max()) & (encoder.gravity > encoder.gravity.min())
        seen = np.maximum(seen, self._seen_everywhere(_subjects(cells)) * ~is_gravest[found.columns])
        time = batch.frame.get_column(encoder.schema.time or "").to_physical().to_numpy()[row]
        counts = ((seen == 0) | outgrows(count, seen)) & ((time < self.start) | (time >= self.end))
        weights = encoder.weights[found.columns] * encoder.field_weights(cells["field"])
        # However often new kinds come, a rare one of the gravest is news on each entity that it reaches.
        is_urgent = (is_gravest & (encoder.gravity >= HIGH))[found.columns]
        is_urgent &= (_of_kind(batch, EARLIER_WINDOWS) == 0) & (cells["family"] == Family.KINDS)
        return np.asarray(counts * weights * np.maximum(cells["size"] / batch.log.bars[row], is_urgent))

    def signs(self, batch: Batch, encoder: Encoder) -> Signs:
        assert isinstance(encoder, AlertEncoder)
        found, strengths = batch.log.surprises, self.strengths_by_surprise(batch, encoder)
        best = strongest_by_kind(found, strengths)
        return Signs(found.rows[best], found.columns[best].astype(int), strengths[best])

    def taught(self, batch: Batch, encoder: Encoder) -> Self:
        assert isinstance(encoder, AlertEncoder)
        alerts, terms, found = batch.log.alerts, batch.log.terms, batch.log.surprises
        entities, values = encoder.entities(batch), terms.only(terms.columns >= Form.VALUE)
        keys = np.r_[
            self.covered,
            mixed(entities[alerts.rows], encoder.keys[alerts.columns]),
            mixed(entities[values.rows], values.cells["key"]),
        ]
        sizes = np.r_[
            self.sizes, alerts.cells[:, COUNT].astype(np.int64), np.full(len(values.cells), ANY_SIZE)
        ]
        covered = _largest(keys, sizes)
        # A faint surprise was not what the person judged.
        unjudged = FamiliarAlerts(self.start, self.end).strengths_by_surprise(batch, encoder)
        own = np.flatnonzero(unjudged >= constants.TELLING)
        subjects = np.r_[self.subjects, _subjects(found.cells)[own]]
        where = np.r_[self.subject_entities, entities[found.rows[own]]]
        large = np.r_[
            self.subject_sizes, np.where(found.cells["field"] > 0, ANY_SIZE, _of_kind(batch, COUNT))[own]
        ]
        once = _largest(mixed(subjects, where), large)
        return replace(
            self,
            covered=keys[covered],
            sizes=sizes[covered],
            subjects=subjects[once],
            subject_entities=where[once],
            subject_sizes=large[once],
        )

    def reasons(self, batch: Batch, encoder: Encoder, wording: ReadingWording) -> pl.Series:
        assert isinstance(encoder, AlertEncoder)
        found = new_findings(batch, encoder, self.strengths_by_surprise(batch, encoder))
        return by_row(found, len(batch), encoder.schema.entity_noun)

    def _seen_everywhere(self, subjects: Keys) -> Ints:
        _, entities = np.unique(self.subjects, return_counts=True)
        largest = _largest(self.subjects, self.subject_sizes)[entities >= constants.ENTITIES_TO_SPREAD]
        return np.asarray(np.append(self.subject_sizes[largest], 0)[locate(subjects, self.subjects[largest])])

    def to_dict(self) -> dict[str, Any]:
        """Keys are written as text, since many readers of JSON round large numbers."""
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        return own | {name: own[name].astype(str) for name in _KEYS}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "FamiliarAlerts":
        arrays: dict[str, Any] = {
            name: np.array(list(map(int, each)), np.uint64 if name in _KEYS else np.int64)
            for name, each in saved.items()
            if isinstance(each, list)
        }
        return cls(**saved | arrays)


_KEYS = ("covered", "subjects", "subject_entities")


def _of_kind(batch: Batch, feature: int) -> Ints:
    """Per surprise, what is known of its kind in its row."""
    alerts, found = batch.log.alerts, batch.log.surprises
    return np.asarray(alerts.cells[alerts.find(found.rows, found.columns), feature], np.int64)


def _subjects(surprises: Any) -> Keys:
    """A flood of a kind is another matter than the kind itself."""
    is_flood: Mask = np.isin(surprises["family"], SIZES)
    return mixed(surprises["key"], is_flood)


def _largest(keys: Keys, sizes: Ints) -> Ints:
    """For each distinct key, ascending, the place of its largest size."""
    order = np.lexsort((-sizes, keys))
    return np.asarray(order[np.unique(keys[order], return_index=True)[1]])
