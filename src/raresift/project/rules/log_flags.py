"""Flag rules for an alert log: how many lines of which kinds one row has, and which values."""

from dataclasses import replace
from functools import reduce

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints
from raresift.core.cover import Candidates, cover
from raresift.core.sparse import Sparse, dense, stacked
from raresift.export.rule import CountRule, Lines
from raresift.export.sigma import MOST_COUNTED, can_ask
from raresift.export.sql_text import can_hold
from raresift.io.schema.sources import own_name, source_marked
from raresift.logs.encoder import AlertEncoder
from raresift.logs.windows import WindowRows, kinds_of
from raresift.project.fitting.fit import Fit
from raresift.project.rules.kind_marks import beyond_sigma, kinds_in
from raresift.project.rules.sample import Sample
from raresift.project.rules.taught_values import Taught, taught_values
from raresift.scoring.heard_lines import HeardLines

KINDS_OF_A_VALUE = 3
ROUND_COUNTS = np.array([digit * 10**power for power in range(7) for digit in (1, 2, 3, 5)])


def log_flags(
    fit: Fit, labels: Ints, novelty: Floats, for_sigma: bool = False
) -> list[tuple[CountRule, Ints]]:
    """Each rule, with the positions of its rows. No rule asks that a kind or a value be absent.

    A rule `for_sigma` counts one sort of line, such as a kind with a value, or joins kinds that fire.
    """
    rows, lines, weights = fit.prepared.rows, fit.prepared.lines, fit.prepared.weights
    assert isinstance(rows, WindowRows) and lines
    sample, kinds = Sample.of(fit, labels, novelty, AlertEncoder.cells_per_row), kinds_of(rows.schema)
    heard = [n for n, kind in enumerate(kinds) if weights.get(kind.name) and can_hold(kind.name)]
    heard, taught = [n for n in heard if not kinds[n].is_flood], taught_values(fit, sample)
    if for_sigma:
        hidden = beyond_sigma(rows.schema, lines.schema)
        heard = [n for n in heard if n not in hidden]
        taught = [each for each in taught if can_ask(each[0].held)]
    # They are numbered on from the kinds.
    values: list[tuple[Taught, int | None, Ints]] = [(v, None, np.unique(met["row"])) for v, met in taught]
    for value, where in taught if for_sigma else ():
        in_events = where.filter(labels[where["row"].to_numpy()] > 0, pl.col("kind").is_in(heard))["kind"]
        common = in_events.value_counts().sort("count", "kind", descending=True)["kind"][:KINDS_OF_A_VALUE]
        values += [(value, n, np.unique(where.filter(kind=n)["row"])) for n in common]
    states = _states(rows, lines, sample.positions, [met for *_, met in values])
    top = np.zeros(len(kinds) + len(values), int)
    np.maximum.at(top, states.columns, states.cells)
    # Of rules that do equally well, the one with the lowest counts is taken, then the rarest kind. A value
    # comes last, since an attacker changes it more easily.
    fired = np.bincount(states.columns, minlength=len(top))
    of_kinds = sorted((state, fired[n], kinds[n].name, n) for n in heard for state in range(1, top[n] + 1))
    steps = [(state, n) for state, _, _, n in of_kinds] + [
        (1, n) for n in range(len(kinds), len(top)) if top[n]
    ]
    steps = [step for step in steps if not for_sigma or ROUND_COUNTS[step[0] - 1] <= MOST_COUNTED]
    first, column = np.array(steps, int).reshape(-1, 2).T
    # In Sigma, only kinds of one source can be joined. Each count or value is a group of its own.
    names = [kinds[n].source if n < len(kinds) and state == 1 else str((state, n)) for state, n in steps]
    group = np.unique(names, return_inverse=True)[1] if for_sigma else None
    found = cover(
        Candidates(states, top + 1, column, first, top[column], group), sample.events, sample.others
    )
    rules = [[(int(column[i]), int(ROUND_COUNTS[first[i] - 1])) for i in rule] for rule in found]

    used = {condition for rule in rules for condition in rule}
    met = _rows_with(rows, lines, sorted(each for each in used if each[0] < len(kinds)))
    met |= {(n, 1): own for n, (*_, own) in enumerate(values, len(kinds))}
    named = {n if n < len(kinds) else values[n - len(kinds)][1] for n, _ in used}
    known = kinds_in(lines, rows.schema, {n for n in named if n is not None})
    sorts = {n: Lines(kind, (), kind.source) for n, kind in known.items()}
    for n, ((held, mark), kind, _) in enumerate(values, len(kinds)):
        if (n, 1) in used and (kind is None or kind in known):
            field = own_name(source_marked(lines.schema, mark), lines.schema, held.column)
            sorts[n] = Lines(None if kind is None else known[kind], (replace(held, column=field),), mark)
    return [
        (
            CountRule([(sorts[n], least) for n, least in rule]),
            reduce(np.intersect1d, (met[condition] for condition in rule)),
        )
        for rule in rules
        if all(n in sorts for n, _ in rule)
    ]


def _states(rows: WindowRows, lines: HeardLines, positions: Ints, with_values: list[Ints]) -> Sparse:
    """The round count that each kind reaches in these rows, and 1 for each value that they have."""
    shares = np.split(positions, np.searchsorted(positions, rows.starts[1:-1]))
    counts = stacked(
        [lines.heard_counts(*rows.stored(n))[share - rows.starts[n]] for n, share in enumerate(shares)]
    )
    kinds = len(kinds_of(rows.schema))
    having = [np.flatnonzero(np.isin(positions, met)) for met in with_values]
    columns = np.repeat(kinds + np.arange(len(having)), list(map(len, having)))
    return Sparse.of(
        np.concatenate([counts.rows, *having]),
        np.r_[counts.columns, columns],
        np.r_[np.searchsorted(ROUND_COUNTS, counts.cells, "right"), np.ones(len(columns), int)],
        len(positions),
        np.zeros(kinds + len(having), int),
    )


def _rows_with(
    rows: WindowRows, lines: HeardLines, conditions: list[tuple[int, int]]
) -> dict[tuple[int, int], Ints]:
    """For each kind and least count."""
    kinds, least = np.array(conditions, int).reshape(-1, 2).T
    numbers = range(len(rows.parts) if conditions else 0)
    reached = [dense(lines.heard_counts(*rows.stored(n)), kinds) >= least for n in numbers]
    return {
        condition: np.flatnonzero(np.concatenate([part[:, i] for part in reached]))
        for i, condition in enumerate(conditions)
    }
