"""A reading beside what was expected of it, in the user's units."""

from dataclasses import dataclass
from math import ceil, log10

import numpy as np

from raresift.core.arrays import Floats, Ints, Mask
from raresift.core.features import (
    AGAINST_USUAL,
    BAND,
    EXPECTED,
    LEVEL,
    READING,
    RELATION,
    STUCK,
    TIME_OF_DAY,
    TIME_OF_WEEK,
)
from raresift.explain.wording import rough
from raresift.io.columns import Schema
from raresift.rows.batch import Batch
from raresift.rows.clock import instant
from raresift.rows.detectors import Detector, own_detectors
from raresift.rows.encoder import bases

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MOVED = 3.0  # standard deviations. Inside its band, a reading that is less far off is noise
OF_A_BAND = 5.0  # about so many standard deviations, for ranking readings with and without a band together


def departures(cells: Floats) -> tuple[Floats, Mask]:
    """By [row, sensor]: how far off a reading is, as a z-score, and whether it lies outside its band."""
    errors, band = cells[..., READING] - cells[..., EXPECTED], cells[..., BAND]
    z, outside = np.nan_to_num(cells[..., AGAINST_USUAL]), abs(errors) > band
    with np.errstate(divide="ignore", invalid="ignore"):
        in_bands = OF_A_BAND * (errors / band).clip(-1000, 1000)
    return np.where(outside, in_bands, (z * (z * errors > 0))), outside


@dataclass(frozen=True)
class Reading:
    sensor: str
    value: float  # of a counter, its rise per hour
    expected: float
    basis: int | None  # None while the sensor has no band
    time: int

    @property
    def is_against_level(self) -> bool:
        return self.basis == LEVEL


@dataclass(frozen=True)
class Expectation:
    """What was expected of one reading, for its entity and time."""

    band: str
    comparison: str
    is_outside: bool


class ReadingWording:
    def __init__(self, schema: Schema, counts_steps: bool) -> None:
        self._schema, self._counts_steps = schema, counts_steps
        self.sensors: list[Detector] = own_detectors(schema.detectors)
        self._kinds = {sensor.name: sensor.kind for sensor in self.sensors}
        self._owner = f"this {schema.entity_noun}" if schema.entity_noun else "it"

    def is_flag(self, sensor: str) -> bool:
        return self._kinds[sensor] == "flag"

    def unit(self, sensor: str) -> str:
        """What follows a number. Where times are step numbers, a step counts as a second."""
        if self._kinds.get(sensor) != "counter":
            return ""
        return " per 3,600 steps" if self._counts_steps else " per hour"

    def statements(self, batch: Batch, row: Ints, sensor: Ints) -> list[str]:
        return [self.statement(each) for each in self._readings(batch, row, sensor)]

    def expectations(self, batch: Batch) -> dict[str, Expectation]:
        """Of a batch of one row: each reading that has a band, the furthest off first. A flag counts only
        if it is not as expected."""
        if batch.changes is None or not batch.changes.size:
            return {}
        cells, (_, (outside,)) = batch.changes[0].astype(float), departures(batch.changes)
        error, band = abs(cells[:, READING] - cells[:, EXPECTED]), cells[:, BAND]
        has_band = np.isfinite(error + band) & [not (s.is_text or s.kind == "flag") for s in self.sensors]
        with np.errstate(divide="ignore", invalid="ignore"):
            distance = np.nan_to_num(error / band)
        order = np.argsort(-distance, kind="stable")
        order = order[(has_band | outside)[order]]
        return {
            each.sensor: Expectation(self._band(each, band[i]), self.comparison(each), bool(outside[i]))
            for i, each in zip(order, self._readings(batch, 0 * order, order), strict=True)
        }

    def _band(self, reading: Reading, band: float) -> str:
        if self.is_flag(reading.sensor):
            return "on" if reading.expected > 0.5 else "off"
        low, high = reading.expected - band, reading.expected + band
        if min(reading.value, reading.expected) >= 0:  # most sensors cannot read less
            low = max(low, 0)
        return " to ".join(dict.fromkeys(told_apart(low, high))) + self.unit(reading.sensor)

    def _readings(self, batch: Batch, row: Ints, sensor: Ints) -> list[Reading]:
        assert batch.changes is not None
        cells = batch.changes[row, sensor]
        names = (self.sensors[own].name for own in sensor.tolist())
        times = batch.frame.get_column(self._schema.time or "").to_physical().gather(row)
        facts = zip(names, *cells[:, [READING, EXPECTED]].T.tolist(), bases(cells), times, strict=True)
        return [Reading(*each) for each in facts]

    def statement(self, reading: Reading) -> str:
        return f"{reading.sensor} is {self.comparison(reading)}"

    def comparison(self, reading: Reading) -> str:
        """The value, and what was expected on what grounds."""
        value, expected = told_apart(reading.value, reading.expected)
        value, basis = value + self.unit(reading.sensor), reading.basis
        if self.is_flag(reading.sensor):
            value, expected = ("on" if each > 0.5 else "off" for each in (reading.value, reading.expected))
            if basis and basis >= RELATION:
                return f"{value}, at odds with {self._others(basis)}"
            return value if value == expected else f"{value} where {expected} is expected"
        if basis == STUCK:
            return f"stuck at {value}"
        if basis is None:
            return f"{value} where {self._owner} has had about {expected} so far"
        if basis >= RELATION:
            side = _side(reading.value, reading.expected)
            return f"{value}, {side} the {expected} expected from {self._others(basis)}"
        return f"{value} where {self._occasion(basis, reading.time)} has about {expected}"

    def beyond_the_fleet(self, value: float, low: float, high: float, lasting: str = "") -> str:
        """Of an entity that is too young for a band."""
        digits = next((n for n in (3, 4, 5) if rough(value, n) not in (rough(low, n), rough(high, n))), 6)
        seen = " to ".join(dict.fromkeys(rough(end, digits) for end in (low, high)))
        if noun := self._schema.entity_noun:
            return f"{rough(value, digits)}{lasting} on this new {noun}, outside the others' range ({seen})"
        return f"{rough(value, digits)}{lasting}, outside its range so far ({seen})"

    def _others(self, basis: int) -> str:
        return self.sensors[basis - RELATION].name + " and the other readings" * (len(self.sensors) > 2)

    def _occasion(self, basis: int, time: int) -> str:
        if basis not in (TIME_OF_DAY, TIME_OF_WEEK):
            return f"{self._owner} usually"
        if self._counts_steps:
            return "this point of its cycle usually"
        when = instant(time)
        day = "a usual day" if basis == TIME_OF_DAY else f"a {WEEKDAYS[when.weekday()]}"
        return f"{day} at {when:%H:%M}"


def _side(value: float, expected: float) -> str:
    """
    >>> _side(44.8, 40), _side(-3, 2), _side(1013.2, 1013.4), _side(900, 2)
    ('12% above', 'below', 'below', 'above')
    """
    side, share = "above" if value > expected else "below", abs(value / expected - 1) if expected > 0 else 0
    return f"{share:.0%} {side}" if 0.01 <= share < 1 else side


def told_apart(one: float, other: float) -> tuple[str, str]:
    """With enough digits to show their difference.

    >>> told_apart(32.04, 22.98), told_apart(1013.251, 1013.417), told_apart(40, 1e-9)
    (('32', '23'), ('1013.25', '1013.42'), ('40', '0'))
    """
    larger, apart = max(abs(one), abs(other)), abs(one - other)
    digits = min(max(3, ceil(log10(larger / apart)) + 2), 6) if 0 < apart < float("inf") else 3
    one, other = (0.0 if abs(each) < 1e-6 * larger else each for each in (one, other))  # single precision
    return rough(one, digits), rough(other, digits)
