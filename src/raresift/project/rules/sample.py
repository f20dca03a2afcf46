"""The rows that flag rules are fitted to: all of a small project, or a weighted sample of a large one."""

from dataclasses import dataclass

import numpy as np

from raresift.core.arrays import Floats, Ints, chunks
from raresift.project import constants
from raresift.project.fitting.fit import Fit

ROWS_AT_ONCE = 2_000  # of a log, each with all of its terms


@dataclass(frozen=True, eq=False)
class Sample:
    positions: Ints  # ascending
    rows: Floats  # that each stands for
    events: Floats  # what it counts for a rule
    others: Floats  # and against one

    @classmethod
    def of(cls, fit: Fit, labels: Ints, novelty: Floats, cells_per_row: int) -> "Sample":
        room = min(constants.MOST_RULE_ROWS, constants.MOST_RULE_CELLS // cells_per_row)
        rng = np.random.default_rng(0)
        chance, is_event = np.ones(len(labels)), labels > 0
        if len(labels) > room:
            chance[is_event] = min(1, room / 4 / max(is_event.sum(), 1))
            chance[~is_event] = _by_rank(novelty[~is_event], room - chance[is_event].sum())
            chance[fit.read_rows] = 1
        positions = np.flatnonzero(rng.random(len(labels)) < chance)
        rows, label = 1 / chance[positions], labels[positions]
        worth = rows * np.minimum(1, np.sqrt(constants.FULL_TWINS / _twins(fit, positions, rows)))
        cards = fit.prepared.rows.positions(id for id, verdict in fit.verdicts.items() if verdict.read)
        worth[np.isin(positions, cards)] *= constants.TAG_WEIGHT
        return cls(positions, rows, worth * (label > 0), worth * (label == 0))


def _twins(fit: Fit, positions: Ints, rows: Floats) -> Floats:
    """How many rows are just like each. In a log they must have the same terms, and not only equal counts."""
    index = fit.active_learner.pool.index
    keys = index.keys_at(positions).copy()
    if not fit.prepared.log:
        distinct, pattern = np.unique(keys, return_inverse=True)
        return np.asarray(index.census(distinct)[0][pattern].clip(1), float)
    for some in chunks(len(keys), 1, ROWS_AT_ONCE):
        terms = fit.prepared.batches.batch_at(positions[some]).log.terms
        np.add.at(keys[some], terms.rows, terms.cells["key"])
    pattern = np.unique(keys, return_inverse=True)[1]
    return np.asarray(np.bincount(pattern, rows)[pattern])


def _by_rank(novelty: Floats, room: float) -> Floats:
    """Chances that add up to about `room`. They favour unusual rows, which is where rules go wrong."""
    certain = room
    for _ in range(10):
        certain = room / (1 + np.log(max(len(novelty) / certain, 1)))
    chance = np.empty(len(novelty))
    chance[np.argsort(-novelty, kind="stable")] = np.minimum(1, certain / np.arange(1, len(novelty) + 1))
    return chance
