"""Flag rules for an alert log: how many lines of which kinds one row has, and which values."""

from functools import reduce

import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.core.cover import Candidates, cover
from raresift.core.sparse import Sparse, dense, stacked
from raresift.export.rule import CountRule
from raresift.export.sql_text import can_hold
from raresift.logs.encoder import AlertEncoder
from raresift.logs.windows import WindowRows, kinds_of
from raresift.project.fit import Fit
from raresift.project.rules.marks import kinds_in
from raresift.project.rules.sample import Sample
from raresift.project.rules.taught_values import taught_values

ROUND_COUNTS = np.array([digit * 10**power for power in range(7) for digit in (1, 2, 3, 5)])


def log_flags(fit: Fit, labels: Ints, novelty: Floats) -> list[tuple[CountRule, Ints]]:
    """Each rule, with the positions of its rows. No rule asks that a kind or a value be absent."""
    rows, lines, weights = fit.prepared.rows, fit.prepared.lines, fit.prepared.weights
    assert isinstance(rows, WindowRows) and lines
    sample, kinds = Sample.of(fit, labels, novelty, AlertEncoder.cells_per_row), kinds_of(rows.schema)
    values = taught_values(fit, sample)  # they are numbered on from the kinds
    states = _states(rows, sample.positions, [met for _, met in values])
    top = np.zeros(len(kinds) + len(values), int)
    np.maximum.at(top, states.columns, states.cells)
    heard = [n for n, kind in enumerate(kinds) if weights.get(kind.name) and can_hold(kind.name)]
    heard = [n for n in heard if not kinds[n].is_flood]
    # Of rules that do equally well, the one with the lowest counts is taken, then the rarest kind. A value
    # comes last, since an attacker changes it more easily.
    fired = np.bincount(states.columns, minlength=len(top))
    of_kinds = sorted((state, fired[n], kinds[n].name, n) for n in heard for state in range(1, top[n] + 1))
    steps = [(state, n) for state, _, _, n in of_kinds] + [
        (1, n) for n in range(len(kinds), len(top)) if top[n]
    ]
    first, column = np.array(steps, int).reshape(-1, 2).T
    found = cover(Candidates(states, top + 1, column, first, top[column]), sample.events, sample.others)
    rules = [[(int(column[i]), int(ROUND_COUNTS[first[i] - 1])) for i in rule] for rule in found]

    used = {condition for rule in rules for condition in rule if condition[0] < len(kinds)}
    met = _rows_with(rows, sorted(used)) | {(n, 1): own for n, (_, own) in enumerate(values, len(kinds))}
    known = kinds_in(lines, rows.schema, {n for n, _ in used})
    return [
        (
            CountRule([(known.get(n) or values[n - len(kinds)][0], least) for n, least in rule]),
            reduce(np.intersect1d, (met[condition] for condition in rule)),
        )
        for rule in rules
        if all(n in known or n >= len(kinds) for n, _ in rule)
    ]


def _states(rows: WindowRows, positions: Ints, with_values: list[Ints]) -> Sparse:
    """The round count that each kind reaches in these rows, and 1 for each value that they have."""
    shares = np.split(positions, np.searchsorted(positions, rows.starts[1:-1]))
    counts = stacked([rows.stored(n)[1][share - rows.starts[n]] for n, share in enumerate(shares)])
    kinds, having = (
        len(kinds_of(rows.schema)),
        [np.flatnonzero(np.isin(positions, met)) for met in with_values],
    )
    columns = np.repeat(kinds + np.arange(len(having)), list(map(len, having)))
    return Sparse.of(
        np.concatenate([counts.rows, *having]),
        np.r_[counts.columns, columns],
        np.r_[np.searchsorted(ROUND_COUNTS, counts.cells, "right"), np.ones(len(columns), int)],
        len(positions),
        np.zeros(kinds + len(having), int),
    )


def _rows_with(rows: WindowRows, conditions: list[tuple[int, int]]) -> dict[tuple[int, int], Ints]:
    """For each kind and least count."""
    kinds, least = np.array(conditions, int).reshape(-1, 2).T
    reached = [dense(rows.stored(n)[1], kinds) >= least for n in range(len(rows.parts) if conditions else 0)]
    return {
        condition: np.flatnonzero(np.concatenate([part[:, i] for part in reached]))
        for i, condition in enumerate(conditions)
    }
