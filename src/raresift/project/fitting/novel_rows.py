"""What is familiar in a project, and which of the rows that came later show something else."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from raresift.core.arrays import Ints, Mask
from raresift.core.constants import LEAST_FAMILIAR_ROWS
from raresift.core.method import Tuning
from raresift.core.pool import UNDECIDED
from raresift.core.states import Tally
from raresift.core.time.series import DAY, opens
from raresift.logs.windows import WindowRows
from raresift.project.fitting.passes import Passes, tallied_from, tally_arrays
from raresift.rows.batch import Batch, Batches
from raresift.rows.detectors import Detector, own_detectors
from raresift.rows.encoder import TableEncoder
from raresift.rows.stored import Rows
from raresift.runner import on_threads
from raresift.scoring.encoders import Encoder
from raresift.scoring.in_time import RowsInTime
from raresift.scoring.novelty.alerts import FamiliarAlerts
from raresift.scoring.novelty.judging import News
from raresift.scoring.novelty.readings import FamiliarReadings
from raresift.scoring.novelty.signs import Familiar
from raresift.scoring.novelty.values import FamiliarValues
from raresift.scoring.retention import RetentionSummary
from raresift.scoring.rulebook import Rulebook
from raresift.store.array_cache import Arrays
from raresift.store.database import Database

DOCUMENT = "first rows"
MOST_OFFERED = 2000
WILD_ROWS, WILD_LEAP = 10, 90 * DAY


@dataclass(frozen=True)
class FirstRows:
    """Those that a project had before it first grew. Later rows are compared with them."""

    rows: int
    last_line: int | None  # of an alert log, its time

    @classmethod
    def of(cls, database: Database, rows: Rows) -> "FirstRows":
        stored = database.get(DOCUMENT)
        return (
            cls(**stored)
            if stored
            else cls(len(rows), rows.last_line if isinstance(rows, WindowRows) else None)
        )

    @classmethod
    def fix(cls, database: Database, rows: Rows) -> None:
        """For use inside the transaction that adds to these rows."""
        if (first := cls.of(database, rows)).rows >= LEAST_FAMILIAR_ROWS or first.last_line is not None:
            database.put(DOCUMENT, asdict(first))

    def among(self, rows: Rows) -> Rows:
        """Of a table that has dropped none."""
        return Rows(rows.folder, rows.schema, rows.parts[: int(np.searchsorted(rows.starts, self.rows))])


def first_tallies(rows: Rows, first: FirstRows, rulebook: Rulebook) -> Arrays:
    """All that `of_table` needs of a table's first rows, for when they are dropped."""
    earlier, detectors = first.among(rows), own_detectors(rows.schema.detectors)
    passes = Passes(earlier, len(detectors), rulebook.never_lines, on_threads)
    batches = rulebook.batches(earlier)
    if rulebook.sets_aside and not (aside := passes.aside(batches)).all():
        passes = replace(passes, left_out=int(aside.sum()))
    return tally_arrays(*passes.survey(batches, TableEncoder(rows.schema, detectors), "first"))


def first_time(time: Ints) -> int:
    """Of ascending times. A few that lie long before all others are slips of a clock.

    >>> first_time(np.r_[0, 100 * DAY + np.arange(100)]) // DAY
    100
    """
    leaps = np.flatnonzero(np.diff(time[: min(WILD_ROWS, len(time) // 10) + 1]) > WILD_LEAP)
    return int(time[leaps[-1] + 1 if len(leaps) else 0])


@dataclass(frozen=True, eq=False)
class NovelRows:
    familiar: Familiar  # before any tag
    batches: Batches
    encoder: Encoder
    found: Ints  # what `news_in` gives
    first_added: int  # the position of the first row that is not among the first rows
    seen: Callable[[Ints], Batch] | None = None  # tagged rows as they were then, if they can grow

    @classmethod
    def of_log(
        cls,
        rows: RowsInTime,
        encoder: Encoder,
        first: FirstRows,
        dropped: RetentionSummary | None,
        passes: Passes,
        aside: Mask,
    ) -> "NovelRows":
        """Nothing is news on a log's first day, or among its first rows if they span less."""
        time, step = rows.series.time, rows.series.step
        later = ((first.last_line or 0) // step + 1) * step
        start = dropped.first_time if dropped else first_time(time[~aside])
        familiar = FamiliarAlerts(min(start, int(time[aside.argmin()])), min(start + DAY, later))
        found = passes.news(rows, encoder, familiar, int(np.searchsorted(time, familiar.end)))
        return cls(familiar, rows, encoder, found, int(np.searchsorted(time, later)))

    @classmethod
    def of_table(
        cls,
        rows: Rows,
        surveyed: Sequence[tuple[Detector, Tally]],
        tuning: Tuning,
        first: FirstRows,
        dropped: RetentionSummary | None,
        passes: Passes,
        in_time: RowsInTime | None,
        rulebook: Rulebook,
        aside: Mask,
    ) -> "NovelRows":
        """`surveyed` are the user's own detectors, over all rows."""
        encoder = TableEncoder(rows.schema, own_detectors(rows.schema.detectors))
        detectors, tallies = map(list, zip(*surveyed, strict=True))
        counted = first.rows - int(aside[: dropped.first_rows if dropped else first.rows].sum())
        if dropped:
            known = {
                (d.name, d.kind): (d, t) for d, t in zip(*tallied_from(dropped.group("first")), strict=True)
            }
            pairs = (known.get((d.name, d.kind), (d, tally)) for d, tally in surveyed)
            detectors, tallies = map(list, zip(*pairs, strict=True))
        elif counted > 0 and first.rows < len(rows):
            earlier = first.among(rows)
            of_first = replace(passes, rows=earlier, features=rulebook.never_lines)
            detectors, tallies = of_first.survey(rulebook.batches(earlier), encoder, "first")
        familiar: Familiar = (fleet := FamiliarValues.of(detectors, tallies, counted or first.rows, tuning))
        if in_time:
            ways = [{"high": 1, "low": -1}.get(way or "", 0) for way in tuning.directions]
            familiar = FamiliarReadings(fleet, ways)
        start, batches = dropped.first_rows if dropped else first.rows, in_time or rulebook.batches(rows)
        return cls(familiar, batches, encoder, passes.news(batches, encoder, familiar, start), start)

    def news(self, read: Ints, classes: Ints, was_read: Mask) -> News:
        cleared, judged = (self._taught(read[chosen]) for chosen in (classes == 0, classes != UNDECIDED))
        if isinstance(cleared, FamiliarReadings) and (classes > 0).any():
            events = read[(classes > 0) & (was_read | ~was_read[classes > 0].any())]
            cleared = cleared.with_events(self.batches.batch_at(events), self.encoder)
        return News(cleared, judged)

    def _taught(self, rows: Ints) -> Familiar:
        if isinstance(self.familiar, FamiliarValues):
            rows = rows[np.isin(rows, self.found[:, 0])]  # no other row of a table can teach anything
        return (
            self.familiar.taught((self.seen or self.batches.batch_at)(rows), self.encoder)
            if len(rows)
            else self.familiar
        )

    def picks(self, read: Ints) -> Iterator[int]:
        """One added row for each piece of news that no read row shares, the strongest and latest first."""
        if not (offered := self._added):
            return
        familiar = self._taught(read)
        while (strengths := familiar.strengths(offered, self.encoder)).any():
            best = np.lexsort((offered.positions, strengths))[-1:]
            yield int(offered.positions[best[0]])
            familiar = familiar.taught(offered[best], self.encoder)

    def among_the_first(self, read: Ints) -> Ints:
        """Those of a log's first rows whose news no read row shares."""
        if not (offered := self._first):
            return np.zeros(0, int)
        return offered.positions[self._taught(read).strengths(offered, self.encoder) > 0]

    def seeing(self, seen: Callable[[Ints], Batch]) -> "NovelRows":
        other = replace(self, seen=seen)
        vars(other).update(_added=self._added, _first=self._first)
        return other

    @cached_property
    def _added(self) -> Batch | None:
        return self._offered(self.found[self.found[:, 0] >= self.first_added])

    @cached_property
    def _first(self) -> Batch | None:
        return self._offered(self.found[self.found[:, 0] < self.first_added])

    def _offered(self, found: Ints) -> Batch | None:
        """If there are too many, the latest of each sign, in turn."""
        if not len(found):
            return None
        position, sign = found[np.lexsort((-found[:, 0], found[:, 1]))].T
        turn = np.arange(len(sign)) - np.flatnonzero(opens(sign))[np.cumsum(opens(sign)) - 1]
        return self.batches.batch_at(np.sort(position[np.lexsort((-position, turn))[:MOST_OFFERED]]))
