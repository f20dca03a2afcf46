"""A policy at work on rows: which are set aside, and which are events whatever the model says."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from raresift.core.arrays import Ints, Mask
from raresift.io.columns import Schema
from raresift.policy.matching import Matcher
from raresift.policy.patterns import Patterns, Texts
from raresift.policy.spans import bounds
from raresift.policy.subjects import Subjects
from raresift.policy.table import ALWAYS, NEVER, Policy
from raresift.rows.batch import Batch, Batches
from raresift.rows.stored import Rows


@dataclass(frozen=True)
class Rulebook:
    """The two actions are matched apart, so what is usual depends on the `never` lines alone."""

    policy: Policy
    schema: Schema
    line_schema: Schema | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return Rulebook, (self.policy, self.schema, self.line_schema)

    @cached_property
    def never_lines(self) -> Policy:
        """All of the policy that changes what is usual."""
        return self.policy.only(NEVER) if self.policy else self.policy

    @property
    def sets_aside(self) -> bool:
        return bool(self.never_lines)

    @property
    def has_always(self) -> bool:
        return len(self.policy) > len(self.never_lines)

    def matcher(self, policy: Policy) -> Matcher:
        return Matcher(policy, self.schema, self.line_schema)

    def aside_in(self, frame: pl.DataFrame) -> tuple[Mask, dict[str, Mask]]:
        """Of a table: the rows that are set aside, and by sensor the single readings."""
        of_rows, of_sensors = _by_sensor(self.never_lines, self.schema)
        aside = self.matcher(of_rows).decide(frame) >= 0
        matched = {own: self.matcher(own).decide(frame) >= 0 for own in set(of_sensors.values())}
        if len(of_sensors) == len(self.schema.detectors):
            aside |= np.logical_and.reduce(list(matched.values()))
        return aside, {name: matched[own] for name, own in of_sensors.items()}

    def applied(self, batch: Batch) -> Batch:
        """With its rows marked, and the readings that are set aside missing."""
        if not self.sets_aside or batch.aside is not None:
            return batch
        frame, (aside, by_sensor) = batch.frame, self.aside_in(batch.frame)
        blanked = [frame[name].set(pl.Series(own), None) for name, own in by_sensor.items() if own.any()]
        return replace(
            batch, frame=frame.with_columns(blanked), aside=aside, unblanked=frame if blanked else None
        )

    def batches(self, rows: Rows) -> Batches:
        return _AppliedRows(rows, self) if self.sets_aside else rows

    def always(self, batch: Batch) -> Ints:
        """For each row, the place of the line that makes it an event among the `always` lines, or -1."""
        if not self.has_always or not len(batch):
            return np.full(len(batch), -1, np.int32)
        if self.line_schema:
            return np.asarray(batch.lines.always_in(batch.frame))
        frame = batch.frame if batch.unblanked is None else batch.unblanked
        return self.matcher(self.policy.only(ALWAYS)).decide(frame).astype(np.int32)

    def reasons(self, always: Ints) -> pl.Series:
        """Each line's note, or else what it matches. Null for -1."""
        numbers, places = np.unique(always, return_inverse=True)
        lines = (self.policy.only(ALWAYS)[number] if number >= 0 else None for number in numbers)
        said = [line and f"policy: {line.note or line.conditions_in_words()}" for line in lines]
        return pl.Series(said, dtype=pl.String).gather(places)

    def excused(self, entity: pl.Series, last: Ints, now: int) -> Ints:
        """The time of each entity's last row, put off by its planned stops since."""
        return last + self.planned(entity, last, np.full(len(last), now))

    def planned(self, entity: pl.Series, since: Ints, until: Ints) -> Ints:
        """For how long, between these times, all that each entity may report is set aside."""
        if not self.sets_aside or not len(entity):
            return np.zeros(len(entity), np.int64)
        stops, patterns = _stops(self.never_lines, self.schema.options.timezone)
        texts = Texts(entity)
        named = texts.rows.join(patterns.pairs(texts), on="text").select("row", "pattern").cast(pl.Int64)
        stops = stops.with_row_index("pattern").cast({"pattern": pl.Int64})
        stops = stops.filter(pl.col("first") < until.max(), pl.col("last") >= since.min())
        asked = pl.DataFrame({"row": np.arange(len(entity)), "since": since, "until": until})
        is_all = pl.col("entity") == "*"
        found = pl.concat(
            [
                asked.join(named, "row").join(stops.filter(~is_all), "pattern"),
                asked.join(stops.filter(is_all), how="cross"),
            ],
            how="diagonal",
        ).sort("row", "first")
        covered = pl.col("last").cum_max().shift().over("row")  # lines may overlap
        length = pl.min_horizontal("last", "until") - pl.max_horizontal("first", "since", covered)
        lengths = found.select(length.clip(0)).to_series().to_numpy()
        return np.bincount(found["row"].to_numpy(), lengths, len(entity)).astype(np.int64)


NO_RULES = Rulebook(Policy(), Schema(()))


@dataclass(frozen=True, eq=False)
class _AppliedRows:
    rows: Rows
    rulebook: Rulebook

    @property
    def schema(self) -> Schema:
        return self.rows.schema

    @property
    def starts(self) -> Ints:
        return self.rows.starts

    def batch(self, number: int) -> Batch:
        return self.rulebook.applied(self.rows.batch(number))

    def batch_at(self, positions: Ints) -> Batch:
        return self.rulebook.applied(self.rows.batch_at(positions))


@lru_cache(maxsize=4)
def _by_sensor(never: Policy, schema: Schema) -> tuple[Policy, dict[str, Policy]]:
    """The lines about whole rows, and by sensor those that name it and no value. They cover blanks too."""
    lines, sensors = never.frame, {column.name for column in schema.detectors}
    is_bare, subjects, naming = pl.col("value") == "", Subjects(schema), dict[str, list[str]]()
    for text in lines.filter(is_bare, pl.col("field") != "")["field"].unique():
        for name in sensors.intersection(field.column for field in subjects.fields_named(text)):
            naming.setdefault(name, []).append(text)
    if not naming:
        return never, {}
    of_sensors = {
        name: Policy.of_frame(
            lines.filter(is_bare, pl.col("field").is_in(own)).with_columns(field=pl.lit(""))
        )
        for name, own in naming.items()
    }
    taken = [text for own in naming.values() for text in own]
    return Policy.of_frame(lines.filter(~(is_bare & pl.col("field").is_in(taken)))), of_sensors


@lru_cache(maxsize=4)
def _stops(never: Policy, timezone: str | None) -> tuple[pl.DataFrame, Patterns]:
    """The `entity`, `first` and `last` of the lines that say nothing else."""
    lines = never.frame.filter(pl.all_horizontal(pl.col("kind", "field", "value", "severity") == ""))
    stops = lines.select(
        pl.col("entity").replace("", "*"),
        first=bounds(lines["start"], timezone, False).fill_null(-(2**61)),
        last=bounds(lines["end"], timezone, True).fill_null(2**61),
    )
    return stops, Patterns(stops["entity"])
