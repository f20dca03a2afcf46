"""What is novel in a series: a reading outside its band, unless a verdict has covered it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints, Mask
from raresift.core.features import BAND, BASIS, EXPECTED, FURTHEST, OF_DAYS, OF_JUMPS, READING, RELATION
from raresift.explain.reading_wording import ReadingWording
from raresift.explain.reasons import MOST_TERMS
from raresift.rows.batch import Batch
from raresift.rows.detectors import own_detectors
from raresift.scoring.encoders import Encoder
from raresift.scoring.novelty.signs import Familiar, Signs
from raresift.scoring.novelty.values import FamiliarValues
from raresift.scoring.series_stage import entity_names
from raresift.series import constants


@dataclass(frozen=True, eq=False)
class FamiliarReadings(Familiar):
    """A verdict covers its entity, and there the same sensors, off the same way by about as much.

    Sensors are numbered as the schema's own detectors.
    """

    fleet: FamiliarValues  # judges what has no band: text, and the readings of an entity that is too young
    ways: Sequence[int]  # by sensor: 1 if only a rise alarms, -1 if only a fall, and else 0
    covered: dict[str, Floats] = field(default_factory=dict)  # by entity, as `_excursions` gives them
    faintest: float = 0.0  # in bands. A row that lies closer to what was expected is no event
    needs_bands: bool = False  # nor is a row that has no bands yet
    event_unrest: float = 0.0  # that of the middle confirmed event

    def signs(self, batch: Batch, encoder: Encoder) -> Signs:
        rows, found = self._excursions(batch)
        names, errors = entity_names(batch.frame, encoder.schema).gather(rows), found[:, 0]
        is_new = errors != 0
        for entity in self.covered.keys() & set(names):
            own = np.flatnonzero((names == entity).to_numpy())
            is_new[own] &= ~_are_covered(found[own], self.covered[entity])
        row, sensor = np.nonzero(is_new)
        with np.errstate(divide="ignore"):
            size = abs(errors[row, sensor]) / _cells(batch)[rows[row], sensor, BAND]
        unbanded = self._by_the_fleet(batch, encoder)
        return Signs(
            np.r_[rows[row], unbanded.row],
            np.r_[sensor, unbanded.detector],
            np.r_[size.clip(1, constants.LARGEST_SIZE), unbanded.strength],
        )

    def are_ordinary(self, batch: Batch) -> Mask:
        sizes = _bands_off(batch)
        return np.where(np.isnan(sizes), self.needs_bands, sizes < self.faintest)

    def log_odds(self, batch: Batch, encoder: Encoder) -> Floats:
        return _unrest(batch, encoder) - self.event_unrest

    def with_events(self, events: Batch, encoder: Encoder) -> Self:
        """Where confirmed events lie inside their bands, the bands must not rule such rows out."""
        sizes = _bands_off(events)
        known = sizes[~np.isnan(sizes)]
        size = np.quantile(known, constants.FAINT_EVENTS, method="lower") if len(known) else 0
        needs_bands = bool(np.isnan(sizes).mean() < constants.FAINT_EVENTS)
        unrest = float(np.median(_unrest(events, encoder)))
        return replace(
            self, faintest=min(float(size), 1.0) ** 2, needs_bands=needs_bands, event_unrest=unrest
        )

    def taught(self, batch: Batch, encoder: Encoder) -> Self:
        rows, found = self._excursions(batch)
        names, covered = entity_names(batch.frame, encoder.schema).gather(rows), dict(self.covered)
        for entity in sorted(set(names)):
            own = np.r_[covered.get(entity, found[:0]), found[(names == entity).to_numpy()]]
            with np.errstate(divide="ignore"):  # one row speaks for all that are much like it
                alike = np.c_[
                    np.sign(own[:, 0]),
                    np.nan_to_num(np.floor(2 * np.log2(abs(own[:, 0]))), neginf=0),
                    own[:, 1],
                ]
            covered[entity] = own[np.sort(np.unique(alike, axis=0, return_index=True)[1])]
        unbanded = np.unique(self._by_the_fleet(batch, encoder).row)
        return replace(self, covered=covered, fleet=self.fleet.taught(batch[unbanded], encoder))

    def reasons(self, batch: Batch, encoder: Encoder, wording: ReadingWording) -> pl.Series:
        signs, sensors = self.signs(batch, encoder), own_detectors(encoder.schema.detectors)
        named = signs.strongest(MOST_TERMS)
        row, sensor = signs.row[named], signs.detector[named]
        said = wording.statements(batch, row, sensor)
        fleet = {detector.name: i for i, detector in enumerate(self.fleet.detectors)}
        for at in np.flatnonzero(~_are_off(_cells(batch)[row, sensor])).tolist():
            own, cells = sensors[sensor[at]], _cells(batch)[row[at]]
            if own.kind in ("count", "measure") and np.isnan(cells[:, BAND]).all():
                beyond = wording.beyond_the_fleet(cells[sensor[at], READING], *self.fleet.range_of(own.name))
                said[at] = f"{own.name} is {beyond}"
            else:
                said[at] = self.fleet.phrase(batch, int(row[at]), fleet[own.name])
        return signs.listed(named, said, len(batch))

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"fleet": self.fleet.to_dict(), "ways": list(self.ways)}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "FamiliarReadings":
        covered = {entity: np.array(own, np.float32) for entity, own in saved["covered"].items()}
        fleet = FamiliarValues.from_dict(saved["fleet"])
        return cls(
            fleet, saved["ways"], covered, saved["faintest"], saved["needs_bands"], saved["event_unrest"]
        )

    def _excursions(self, batch: Batch) -> tuple[Ints, Floats]:
        """The rows with a reading outside its band, and by [row, (error, basis), sensor] those, or else 0."""
        cells = _cells(batch)[rows := np.flatnonzero(_bands_off(batch) >= 1)]
        errors = cells[..., READING] - cells[..., EXPECTED]
        errors = np.where(_are_off(cells) & (errors * np.array(self.ways) >= 0), errors, 0)
        found = np.stack([errors, cells[..., BASIS].clip(max=RELATION) * (errors != 0)], axis=1)
        return rows[is_off := errors.any(axis=1)], found[is_off]

    def _by_the_fleet(self, batch: Batch, encoder: Encoder) -> Signs:
        place = {detector.name: i for i, detector in enumerate(own_detectors(encoder.schema.detectors))}
        signs = self.fleet.signs(batch, encoder)
        sensor = np.array([place[detector.name] for detector in self.fleet.detectors], int)[signs.detector]
        cells = _cells(batch)[signs.row, sensor]
        has_stopped = (cells[:, READING] == 0) & ~_are_off(cells)  # a restless sensor's band reaches past 0
        own = (np.isnan(cells[:, BAND]) | has_stopped) & (cells[:, BASIS] >= 0)
        return Signs(signs.row[own], sensor[own], signs.strength[own])


def _bands_off(batch: Batch) -> Floats:
    """By row, the most bands by which a reading is off. It is missing where there are none yet."""
    assert batch.summaries is not None
    return batch.summaries[:, FURTHEST]


def _unrest(batch: Batch, encoder: Encoder) -> Floats:
    """In log-odds. Bursts of counts and flags are usual, so it goes by the share of the other sensors."""
    assert batch.summaries is not None
    share = np.mean([column.role in ("measure", "counter") for column in encoder.schema.detectors])
    size = np.nan_to_num(_bands_off(batch), nan=0.5).clip(max=constants.FULL_SIZE) + constants.LEAST_SIZE
    others = np.log1p(np.nan_to_num(batch.summaries[:, [OF_JUMPS, OF_DAYS]])).sum(axis=1, dtype=float)
    return np.asarray(share * (constants.SIZE_SLOPE * np.log(size) + constants.SUMMARY_SLOPE * others))


def _cells(batch: Batch) -> Floats:
    assert batch.changes is not None
    return batch.changes


def _are_off(cells: Floats) -> Mask:
    return np.asarray(abs(cells[..., READING] - cells[..., EXPECTED]) > cells[..., BAND])


def _are_covered(found: Floats, judged: Floats) -> Mask:
    """A shutdown that was dismissed must not cover a loss of pressure alone.

    Nor must a first weekend, which was a surprise only until the week was known, cover a real drop.
    """
    covered = np.zeros(found[:, 0].shape, bool)
    for errors, bases in judged:
        sensors = np.flatnonzero(errors)
        ratio = found[:, 0, sensors] / errors[sensors] * (found[:, 1, sensors] == bases[sensors])
        is_alike = (ratio > 0).mean(axis=1, keepdims=True) >= constants.LEAST_SHARED
        covered[:, sensors] |= (
            is_alike & (ratio >= constants.SMALLEST_COVERED) & (ratio <= constants.LARGEST_COVERED)
        )
    return covered
