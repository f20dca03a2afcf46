"""From a batch of a log's rows to the sparse counts that the core reads."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints, Keys
from raresift.core.sparse import Sparse
from raresift.io.columns import Schema
from raresift.logs.surprises import COUNT, EARLIER_HOURS, EARLIER_WINDOWS, USUAL
from raresift.logs.terms import entity_keys, field_keys, kind_keys
from raresift.logs.windows import kinds_of, window_ids
from raresift.rows.batch import Batch
from raresift.rows.detectors import Detector
from raresift.rows.encoder import Record
from raresift.rows.weights import Weights


class AlertEncoder:
    """Arrays here go by the kinds' numbers."""

    cells_per_row = 16  # a guess, for the size of pieces

    def __init__(self, schema: Schema, detectors: Sequence[Detector], weights: Weights) -> None:
        self.schema, self.detectors, self._named = schema, detectors, weights.named
        self.names = [kind.name for kind in kinds_of(schema)]
        place = {detector.name: i for i, detector in enumerate(detectors)}
        self.places: Ints = np.array([place.get(name, -1) for name in self.names], int)  # among the detectors
        self.weights: Floats = np.array([weights.of(name) for name in self.names]) * (self.places >= 0)
        self.heard = self.weights > 0

    def values(self, batch: Batch) -> Sparse:
        alerts = batch.log.alerts
        alerts = alerts.only(self.places[alerts.columns] >= 0)
        counts, none = alerts.cells[:, COUNT].astype(float), np.zeros(len(self.detectors))
        return Sparse.of(alerts.rows, self.places[alerts.columns], counts, len(batch), none)

    def hours(self, alerts: Sparse) -> Floats:
        """Per cell, the clock hours in which its kind is known to have fired."""
        return np.asarray(np.maximum(self._occasions[alerts.columns], alerts.cells[:, EARLIER_HOURS] + 1))

    def rarities(self, alerts: Sparse) -> Floats:
        """Per cell. Severity counts by its root, or the gravest kind would lead however common it is."""
        return np.asarray((self.weights * np.sqrt(self.gravity))[alerts.columns] / self.hours(alerts))

    def field_weights(self, fields: Ints) -> Floats:
        """By the keys of fields."""
        weights = np.ones(len(fields))
        for key, weight in zip(self._named_keys, self._named.values(), strict=True):
            weights[fields == key] = weight
        return weights

    def entities(self, batch: Batch) -> Keys:
        name = self.schema.entity
        return entity_keys(batch.frame.get_column(name) if name else pl.repeat("", len(batch), eager=True))

    def records(self, batch: Batch) -> list[Record]:
        """What a record lacks is 0. Each kind that fired also has (kind, "usual") and (kind, "windows")."""
        alerts, records = batch.log.alerts, []
        for keys, (first, end) in zip(batch.frame.to_dicts(), pairwise(alerts.starts), strict=True):
            record = defaultdict[Any, Any](float, keys)
            for kind, known in zip(alerts.columns[first:end], alerts.cells[first:end].tolist(), strict=True):
                name = self.names[kind]
                record[name], record[name, "usual"], record[name, "windows"] = (
                    known[at] for at in (COUNT, USUAL, EARLIER_WINDOWS)
                )
            records.append(record)
        return list(records)

    def ids(self, batch: Batch) -> pl.Series:
        entity = batch.frame.get_column(self.schema.entity) if self.schema.entity else None
        return window_ids(batch.frame.get_column(self.schema.time or ""), entity)

    @cached_property
    def keys(self) -> Keys:
        return kind_keys(self.schema)

    @cached_property
    def gravity(self) -> Floats:
        return np.array([kind.weight for kind in kinds_of(self.schema)])

    @cached_property
    def _occasions(self) -> Ints:
        return np.array([*(detector.occasions for detector in self.detectors), 0])[self.places]

    @cached_property
    def _named_keys(self) -> Ints:
        return field_keys(self._named)
