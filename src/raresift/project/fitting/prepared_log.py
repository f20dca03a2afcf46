"""An alert log's rows as its tags see them, and the cards that follow."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints, Mask, chunks
from raresift.core.method import Why
from raresift.core.time.series import EPISODE_GAP, HOUR, Series
from raresift.logs import constants
from raresift.logs.encoder import AlertEncoder
from raresift.logs.keys import mixed
from raresift.logs.learning import LogDesign, LogOdds, LogRows
from raresift.logs.sightings import terms_by_line
from raresift.logs.surprises import COUNT, SIZES
from raresift.logs.term_model import rarity_of
from raresift.logs.terms import Form, entity_keys
from raresift.rows.batch import Batch
from raresift.scoring.in_time import RowsInTime
from raresift.store.journal import outgrows

DRAWN = 2 * constants.PRESUMED_ROWS  # some may have been read
Held = Mapping[str, int]  # alerts by kind


@dataclass(frozen=True, eq=False)
class PreparedLog:
    """What no tag changes."""

    rows: RowsInTime
    design: LogDesign
    load_parts: Callable[[], Sequence[LogRows]]
    aside: Mask  # the rows that the policy sets aside

    @cached_property
    def parts(self) -> Sequence[LogRows]:
        return self.load_parts()

    @cached_property
    def _rarities(self) -> tuple[float, float]:
        rarity = np.concatenate([part.rarity for part in self.parts])[~self.aside]
        usual, routine = np.quantile(rarity, [constants.USUAL_SHARE, constants.ROUTINE_SHARE]).tolist()
        return usual, max(routine, usual + constants.LEAST_RISE_IN_RARITY)

    @cached_property
    def _shuffled(self) -> Ints:
        """A few rows, drawn by what they are and not by where they lie."""
        series, entities = self.rows.series, entity_keys(self.rows.entity_names)
        drawn, lots = np.zeros(0, int), np.zeros(0, np.uint64)
        for rows in chunks(len(series.time), 16):
            own = mixed(series.time[rows], entities[series.entity[rows]])
            few = np.flatnonzero(own <= lots[-1] if len(lots) == DRAWN else np.ones(len(own), bool))
            few = few[~self.aside[rows][few]]
            drawn, lots = np.r_[drawn, rows.start + few], np.r_[lots, own[few]]
            drawn, lots = drawn[best := np.argsort(lots)[:DRAWN]], lots[best]
        return drawn

    def are_routine(self, batch: Batch) -> Mask:
        found, encoder = batch.log.surprises, self.design.encoder
        surprises = found.row_sums(found.cells["size"] >= constants.TELLING * batch.log.bars[found.rows])
        return np.asarray(
            (rarity_of(batch, encoder).astype(np.float32) < self._rarities[1]) & (surprises == 0)
        )

    def fit(self, tagged: LogRows, weights: Floats, read: Ints) -> LogOdds:
        """`weights` are by [tagged row, class]."""
        presumed = np.sort(self._shuffled[~np.isin(self._shuffled, read)][: constants.PRESUMED_ROWS])
        normal = np.zeros((len(presumed), weights.shape[1]))
        normal[:, 0] = (
            constants.PRESUMED_TAGS
            * min(1, int((~self.aside).sum()) / constants.SMALL_LOG)
            / max(len(presumed), 1)
        )
        rows = LogRows.joined([tagged, self.design.rows(self.rows.batch_at(presumed))])
        return LogOdds.fit(self.design, rows, np.r_[weights, normal], self._rarities[0])

    def cards(
        self, odds: LogOdds, read: Ints, events: Ints, shown: Ints, novel: Ints
    ) -> Iterator[tuple[int, Why]]:
        """The likeliest rows, above all near a confirmed event, and not next to another card."""
        series = self.rows.series
        log_odds = np.concatenate(list(map(odds.on, self.parts)))
        near = _nearness(series.time, series.time[events])
        merit = np.minimum(log_odds, constants.SURE_LOG_ODDS) + 1e-3 * log_odds + constants.NEAR * near
        # A novel flood or value counts as much as a kind that fired just once, and more.
        rarity = np.concatenate([part.rarity for part in self.parts])[novel]
        merit[novel] += constants.NOVEL - constants.RARITY_SLOPE * rarity.clip(max=0)
        merit[np.r_[read, shown]] = merit[self.aside] = -np.inf
        marks = np.sort(_places(series, np.r_[read, shown]))
        while len(rivals := _best(merit, constants.MOST_RIVALS + 7 * len(marks))):
            places = _places(series, rivals)
            crowd = np.subtract(
                *(np.searchsorted(marks, places + side) for side in (EPISODE_GAP + 1, -EPISODE_GAP))
            )
            own, alike, terms = merit[rivals] - constants.CROWD * crowd, np.zeros(len(rivals)), None
            for _ in rivals:
                row = int(rivals[best := int(np.argmax(own - constants.ALIKE * alike**2))])
                is_lead = near[row] >= constants.LEAST_NEAR
                yield (
                    row,
                    "lead"
                    if is_lead
                    else "likely event"
                    if len(events) and log_odds[row] > -1
                    else "rare kind",
                )
                if terms is None:
                    terms = self.design.rows(self.rows.batch_at(rivals)).x[:, len(self.design.conditions) :]
                own -= constants.CROWD * (abs(places - places[best]) <= EPISODE_GAP)
                own[best], alike = -np.inf, np.maximum(alike, (terms @ terms[[best]].T).toarray()[:, 0])
            merit[rivals] = -np.inf


def _places(series: Series, rows: Ints) -> Ints:
    """On one line of windows, with each entity's far from any other's."""
    return np.asarray((series.entity[rows].astype(np.int64) << 40) + series.time[rows] // series.step)


def _best(merit: Floats, count: int) -> Ints:
    """About so many of the rows that have any. Ties are kept, up to a point."""
    least = np.partition(merit, -count)[-count] if len(merit) > count else -np.inf
    return np.flatnonzero((merit >= least) & (merit > -np.inf))[: 20 * count]


def closest(times: Ints, marks: Ints) -> Ints:
    """For each time, the place of the closest mark."""
    order = np.argsort(marks, kind="stable")
    return order[np.searchsorted(marks[order][:-1] + np.diff(marks[order]) // 2, times)]


def _nearness(times: Ints, events: Ints) -> Floats:
    """Of ascending times. Many rows share each."""
    if not len(events):
        return np.zeros(len(times), np.float32)
    firsts = np.flatnonzero(np.r_[True, times[1:] != times[:-1]])
    near = 0.5 ** (abs(times[firsts] - events[closest(times[firsts], events)]) / HOUR)
    return np.repeat(near.astype(np.float32), np.diff(firsts, append=len(times)))


def as_seen(batch: Batch, held: Sequence[Held | None], encoder: AlertEncoder) -> Batch:
    """Rows as they were when tagged. Lines keep their order, so those were the first of each kind."""
    alerts, terms, surprises = batch.log.alerts, batch.log.terms, batch.log.surprises
    now = alerts.cells[:, COUNT]
    cells = zip(alerts.rows.tolist(), alerts.columns.tolist(), now.tolist(), strict=True)
    then = np.minimum(
        now,
        [
            count if (own := held[row]) is None else own.get(encoder.names[kind], 0)
            for row, kind, count in cells
        ],
    )
    if not len(grown := np.unique(alerts.rows[then < now])) or batch.lines is None:
        return batch
    names = pl.Series(encoder.names, dtype=pl.String).gather(alerts.columns)
    found = terms_by_line(batch.lines, encoder.schema, batch.frame[grown])
    found = found.with_columns(row=pl.Series(grown).gather(found["row"]))
    found = found.join(pl.DataFrame({"row": alerts.rows, "kind": names, "then": then}), ["row", "kind"])
    found = found.filter(pl.col("turn") < pl.col("then"))
    seen = np.r_[
        mixed(found["row"].to_numpy(), found["key"].to_numpy()),
        mixed(alerts.rows, encoder.keys[alerts.columns])[then > 0],
    ]

    def were_seen(row: Ints, records: np.ndarray) -> Mask:
        return np.asarray(~np.isin(row, grown) | np.isin(mixed(row, records["key"]), seen))

    cell, features = alerts.find(surprises.rows, surprises.columns), alerts.cells.copy()
    is_later = (then[cell] == 0) | (
        np.isin(surprises.cells["family"], SIZES) & outgrows(now[cell], then[cell])
    )
    features[:, COUNT] = then
    earlier = replace(
        batch.log,
        alerts=replace(alerts, cells=features).only(then > 0),
        terms=terms.only(were_seen(terms.rows, terms.cells) | (terms.columns == Form.ENTITY)),
        surprises=surprises.only(were_seen(surprises.rows, surprises.cells) & ~is_later),
    )
    return replace(batch, of_log=earlier)
