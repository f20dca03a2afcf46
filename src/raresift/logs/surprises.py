"""The history stage: each row of a log is judged by the windows before it, and then joins them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raresift.core.arrays import Floats, Ints, Keys, Mask, starts_of
from raresift.core.sparse import Sparse
from raresift.core.time.series import DAY, opens
from raresift.io.values.free_text import USER
from raresift.logs import constants
from raresift.logs.history import EVERY_ROW, Family, History, bars, grown
from raresift.logs.keys import KeyIndex, mixed
from raresift.logs.terms import Form, field_keys
from raresift.rows.batch import LogFeatures

# What is known of a kind in a row: its alerts, its earlier hours in the log, and on this entity its earlier
# windows and their mean count.
COUNT, EARLIER_HOURS, EARLIER_WINDOWS, USUAL = range(4)
TERM = np.dtype([("key", "<u8"), ("field", "<u4")])
# `hours` are the earlier ones in which its family had that value. `usual` is the family's mean count.
SURPRISE = np.dtype([*TERM.descr, ("family", "u1"), ("hours", "u1"), ("size", "<f4"), ("usual", "<f4")])
SIZES = (Family.SIZES_OF_KIND, Family.SIZES_ON_ENTITY)
_NO_COLUMNS = np.zeros(0)


@dataclass(frozen=True, eq=False)
class Windows:
    """Some rows of a log, in order of time."""

    time: Ints
    entity: Keys
    counts: Sparse
    kinds: Keys  # by number
    heard: Mask  # by number; the other kinds are muted
    sightings: NDArray[Any]
    floods: tuple[int, ...] = ()  # the numbers of the kinds that hold floods of junk


def follow_windows(history: History, windows: Windows) -> tuple[LogFeatures, History]:
    time, counts, seen = windows.time, windows.counts, windows.sightings
    cell = KeyIndex(mixed(time[counts.rows], windows.entity[counts.rows], counts.columns)).find(
        mixed(seen["start"], seen["entity"], seen["kind"])
    )
    kept = np.flatnonzero((cell >= 0) & windows.heard[seen["kind"]])
    order = kept[np.argsort(cell[kept], kind="stable")]
    seen, cell, found = seen.take(order), cell[order], []
    for rows in history.days(time, 8 * (len(seen) + len(counts.cells))):
        first, end = counts.starts[[rows.start, rows.stop]]
        own = slice(*np.searchsorted(cell, [first, end]))
        day = replace(
            windows, time=time[rows], entity=windows.entity[rows], counts=counts[rows], sightings=seen[own]
        )
        features, history = _Step(history, day, cell[own] - first).result()
        found.append(features)
    return LogFeatures.joined(found), history


def no_features(counts: Sparse) -> LogFeatures:
    """Of rows that have no alerts."""
    return LogFeatures(
        counts.holding(np.zeros((0, USUAL + 1), np.float32), counts.rest),
        Sparse(counts.starts, np.zeros(0, np.uint8), np.zeros(0, TERM), _NO_COLUMNS),
        Sparse(counts.starts, counts.columns, np.zeros(0, SURPRISE), _NO_COLUMNS),
        np.ones(len(counts), np.float32),
    )


def reopened(history: History, start: int) -> History:
    """Ready to take in the window at `start` once more, with the alerts that it has since gained."""
    families = history.families.copy()
    again = families[is_open := families["last"] == start]
    again["sightings"], again["alerts"] = again["earlier"], np.round(again["usual"] * again["earlier"])
    families[is_open] = again
    return replace(history, families=families)


def strongest_by_kind(surprises: Sparse, sizes: Floats) -> Ints:
    """The place of the largest surprise of each kind in each row."""
    cell = surprises.rows * 2**16 + surprises.columns
    order = np.lexsort((surprises.cells["key"], surprises.cells["family"], -sizes, cell))
    return order[opens(cell[order])]


class _Step:
    """Only the first of these rows can make the history forget. `cell` is each sighting's, ascending."""

    def __init__(self, history: History, windows: Windows, cell: Ints) -> None:
        self._history, self._windows, self._cell = history, windows, cell
        self._terms, self._pairs, self._families = history.tables_on(int(windows.time[0]))
        counts = windows.counts
        self._row, self._count = counts.rows, counts.cells.astype(np.float32)
        self._kind, self._entity = windows.kinds[counts.columns], windows.entity[self._row]
        self._surprises: list[tuple[Ints, NDArray[Any]]] = []
        self._first_on_entity: list[Keys] = []

    def result(self) -> tuple[LogFeatures, History]:
        windows, counts = self._windows, self._windows.counts
        alerts, of_a_new_kind = self._judge_kinds()
        self._judge_values()
        terms = self._count_terms()
        cell, records = map(np.concatenate, zip(*self._surprises, strict=True))
        order = np.lexsort((records["field"], records["key"], records["family"], cell))
        cell, starts = cell[order], starts_of(np.bincount(self._row[cell], minlength=len(counts)))
        surprises = Sparse(starts, counts.columns[cell], records[order], _NO_COLUMNS)
        best = strongest_by_kind(surprises, surprises.cells["size"])
        total = np.bincount(surprises.rows[best], surprises.cells["size"][best], len(counts))
        total[self._row[np.isin(counts.columns, windows.floods)]] = 0  # or junk would raise the bar for weeks
        reached, hours, peaks = bars(self._history, windows.time, total.astype(float))
        bar = np.minimum(reached, constants.HIGHEST_BAR * of_a_new_kind).clip(constants.LEAST_BAR)
        after = History(self._terms, self._pairs, self._families, hours, peaks, int(windows.time[-1] // DAY))
        return LogFeatures(
            counts.holding(alerts, counts.rest), terms, surprises, bar.astype(np.float32)
        ), after

    def _take(self, family: Keys, value: Keys | Ints, cell: Ints) -> Floats:
        from raresift.logs.loops import count_pairs

        self._families, family_at = grown(self._families, family)
        self._pairs, pair_at = grown(self._pairs, mixed(family, value))
        time = self._windows.time[self._row[cell]]
        return count_pairs(self._families, self._pairs, family_at, pair_at, time, self._count[cell])

    def _note(
        self, family: Family, cell: Ints, known: Floats, odds: Floats, key: Keys, field: Ints | int = 0
    ) -> None:
        hours = known[1].clip(0)
        size = odds / (1 + hours) * (hours <= constants.RARE_FOR_HOURS)
        kept = np.flatnonzero((size >= constants.LEAST_SURPRISE) & self._is_heard(cell))
        records = np.zeros(len(kept), SURPRISE)
        records["key"], records["field"] = key[kept], np.broadcast_to(field, len(cell))[kept]
        records["family"], records["hours"], records["size"] = family, hours[kept], size[kept]
        records["usual"] = known[3, kept]
        self._surprises.append((cell[kept], records))

    def _is_heard(self, cell: Ints) -> Mask:
        return np.asarray(self._windows.heard[self._windows.counts.columns[cell]])

    def _judge_kinds(self) -> tuple[Floats, Floats]:
        """Each cell's features, and for each row what a new kind would be worth."""
        kind, entity, count, cell = self._kind, self._entity, self._count, np.arange(len(self._kind))
        power = np.log10(count).astype(np.uint64)
        of = {
            Family.KINDS: (0 * kind, kind),
            Family.KINDS_OF_ENTITY: (entity, kind),
            Family.ENTITIES_OF_KIND: (kind, entity),
            Family.SIZES_OF_KIND: (kind, power),
            Family.SIZES_ON_ENTITY: (mixed(kind, entity), power),
        }
        families = np.concatenate([mixed(family, owner, 0, 0) for family, (owner, _) in of.items()])
        values = np.concatenate([value for _, value in of.values()])
        known = dict(
            zip(
                of,
                np.split(self._take(families, values, np.tile(cell, len(of))), len(of), axis=1),
                strict=True,
            )
        )
        for family, each in known.items():
            odds = constants.ENTITY_WEIGHT * each[0]
            if family == Family.KINDS:
                odds = of_kinds = constants.KIND_WEIGHT * each[0].clip(constants.LEAST_KIND_ODDS)
            elif family == Family.ENTITIES_OF_KIND:
                # Where entities seldom change, a new one counts as much as a new kind.
                is_new = known[Family.KINDS_OF_ENTITY][2] == 0
                odds = np.maximum(odds, each[0].clip(max=constants.LEAST_KIND_ODDS) * is_new)
            elif family in SIZES:  # only a rise counts, and a steep one the more
                ratio = count / each[3].clip(1)
                # A quiet log has too few occasions for high odds, however vast the flood.
                odds = odds.clip(
                    constants.ENTITY_WEIGHT * constants.LEAST_KIND_ODDS * (ratio >= constants.VAST_RISE)
                )
                odds *= np.sqrt(ratio) * ((count >= constants.LEAST_FLOOD) & (ratio > 1) & (each[2] > 0))
            self._note(family, cell, each, odds, kind)
        self._first_on_entity.append(kind[known[Family.KINDS_OF_ENTITY][1] < 0])
        of_a_new_kind = np.zeros(len(self._windows.time))
        of_a_new_kind[self._row] = of_kinds
        features = np.c_[count, known[Family.KINDS][1].clip(0), known[Family.SIZES_ON_ENTITY][2:].T]
        return features, of_a_new_kind

    def _judge_values(self) -> None:
        seen, cell = self._windows.sightings, self._cell
        key, field, form = (np.ascontiguousarray(seen[name]) for name in ("key", "field", "form"))
        every, whole, addresses = (
            np.arange(len(cell)),
            np.flatnonzero(form != Form.WORD),
            np.flatnonzero(form == Form.ADDRESS),
        )
        of = {
            Family.VALUES_OF_KIND: every,
            Family.VALUES_ON_ENTITY: whole,
            Family.ADDRESSES_ON_ENTITY: addresses,
        }
        families = [
            mixed(Family.VALUES_OF_KIND, self._kind[cell], field, form),
            mixed(Family.VALUES_ON_ENTITY, self._entity[cell[whole]], field[whole], form[whole]),
            mixed(Family.ADDRESSES_ON_ENTITY, self._entity[cell[addresses]], 0, Form.ADDRESS),
        ]
        taken = np.concatenate(list(of.values()))
        found = self._take(np.concatenate(families), key[taken], cell[taken])
        in_kind, on_entity, anywhere = np.split(found, np.cumsum([len(every), len(whole)]), axis=1)
        # Without templates a new user would be a new kind. Where users seldom change, it counts as much.
        of_a_user = in_kind[0].clip(max=constants.LEAST_KIND_ODDS) * (field == field_keys([USER])[0])
        odds = np.maximum(constants.FIELD_WEIGHT * in_kind[0], of_a_user)
        self._note(Family.VALUES_OF_KIND, cell, in_kind, odds, key, field)
        odds = constants.ENTITY_WEIGHT * on_entity[0]
        self._note(Family.VALUES_ON_ENTITY, cell[whole], on_entity, odds, key[whole], field[whole])
        is_first = (on_entity[1] < 0) & (form[whole] == Form.VALUE)
        self._first_on_entity += [key[whole[is_first]], key[addresses[anywhere[1] < 0]]]

    def _count_terms(self) -> Sparse:
        from raresift.logs.loops import count_terms, distinct_in_rows

        windows, seen = self._windows, self._windows.sightings
        rows, heard = np.arange(len(windows.time)), self._is_heard(np.arange(len(self._kind)))
        none = np.zeros(len(rows) + heard.sum(), np.uint32)
        row = np.r_[rows, self._row[heard], self._row[self._cell]]
        order = np.argsort(row, kind="stable")
        key, field = (
            np.r_[windows.entity, self._kind[heard], seen["key"]][order],
            np.r_[none, seen["field"]][order],
        )
        form = np.r_[
            np.where(np.arange(len(none)) < len(rows), Form.ENTITY, Form.KIND).astype(np.uint8), seen["form"]
        ]
        kept = distinct_in_rows(starts_of(np.bincount(row)), key, field)
        row, terms = row[order[kept]], np.empty(len(kept), TERM)
        terms["key"], terms["field"] = key[kept], field[kept]
        keys, firsts = (
            np.r_[key[kept], np.repeat(EVERY_ROW, len(rows))],
            np.concatenate(self._first_on_entity),
        )
        self._terms, places = grown(self._terms, np.r_[keys, firsts])
        marks = mixed(windows.time, windows.entity)
        count_terms(self._terms, places[: len(keys)], np.r_[row, rows], np.array(windows.time), marks)
        np.add.at(self._terms["entities"], places[len(keys) :], 1)
        return Sparse(starts_of(np.bincount(row)), form[order[kept]], terms, _NO_COLUMNS)
