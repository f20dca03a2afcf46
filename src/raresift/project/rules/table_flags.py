"""Flag rules for a table, on its own columns and with round thresholds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context
from functools import partial

import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.core.cover import Candidates, cover
from raresift.core.states import BELOW_ZERO, Scale
from raresift.export.rule import Among, Bound, Condition, Switch, TableRule
from raresift.export.sql_text import can_hold
from raresift.project import constants
from raresift.project.fitting.fit import Fit
from raresift.project.rules.sample import Sample
from raresift.rows.detectors import Detector
from raresift.rows.stored import Rows

Ranged = tuple[Condition, int, int]  # with the first and the last state in which it holds


def table_flags(fit: Fit, labels: Ints, novelty: Floats) -> list[tuple[TableRule, Ints]]:
    """Each rule, with the positions of its rows."""
    model, rows = fit.model("filter"), fit.prepared.rows
    own = [
        (detector, scale)
        for detector, scale in zip(model.detectors, model.scorer.row_encoder.scales, strict=True)
        if not detector.is_derived and scale.size > 1 and can_hold(detector.name)
        if detector.kind != "counter"  # a rule sees one row, which has the total and not the rate
    ]
    if not own:
        return []
    sample = Sample.of(fit, labels, novelty, len(own))
    frame, states = rows.take(sample.positions), np.empty((len(sample.positions), len(own)), np.uint8, "F")
    conditions, ranges, sizes = list[Condition](), [], []
    for column, (detector, scale) in enumerate(own):
        values = detector.values(frame.get_column(detector.name))
        cuts, ranged = _conditions(detector, scale, values, sample.rows)
        # A missing value has a last state of its own, which no condition reaches.
        states[:, column] = np.where(np.isnan(values), len(cuts) + 1, np.searchsorted(cuts, values))
        sizes.append(len(cuts) + 2)
        conditions += [condition for condition, _, _ in ranged]
        ranges += [(column, first, last) for _, first, last in ranged]
    candidates = Candidates(states, np.array(sizes), *np.array(ranges, int).reshape(-1, 3).T)
    found = cover(candidates, sample.events, sample.others)
    missing = rows.schema.options.missing
    rules = [TableRule([replace(conditions[n], missing=missing) for n in rule]) for rule in found]
    matched = fit.run(partial(_matches, rows, rules), range(len(rows.parts) if rules else 0), "Trying rules")
    return list(zip(rules, map(np.concatenate, zip(*matched, strict=True)), strict=True))


def _matches(rows: Rows, rules: Sequence[TableRule], number: int) -> list[Ints]:
    frame = rows.frame(number)
    held = (np.all([c.holds(frame.get_column(c.column)) for c in rule.conditions], axis=0) for rule in rules)
    return [rows.starts[number] + np.flatnonzero(mask) for mask in held]


def _conditions(
    detector: Detector, scale: Scale, values: Floats, rows: Floats
) -> tuple[Floats, list[Ranged]]:
    """The cuts between a column's states, and the conditions on them."""
    if detector.kind == "flag":
        return np.zeros(1), [(Switch(detector.name, True), 1, 1), (Switch(detector.name, False), 0, 0)]
    if detector.is_text:
        named = _of_category(detector, scale) if detector.kind == "category" else _of_level(detector, scale)
        return scale.cuts, [(among, *span) for among, span in named if all(map(can_hold, among.values))]
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    rounded = partial(_rounded, values[order], np.r_[0, np.cumsum(rows[order])])
    bounds = {}
    for cut in scale.cuts.tolist():
        # A bound that includes its threshold has its cut just under it.
        includes = cut == BELOW_ZERO or detector.kind == "count"
        threshold = rounded(float(math.floor(cut) + 1) if includes else cut, includes)
        bounds[np.nextafter(threshold, -np.inf) if includes else threshold] = threshold, includes
    cuts, above, below = np.array(sorted(bounds)), list[Ranged](), list[Ranged]()
    for state, (threshold, includes) in enumerate(map(bounds.__getitem__, cuts)):
        above.append((Bound(detector.name, ">=" if includes else ">", threshold), state + 1, len(cuts)))
        below.append((Bound(detector.name, "<" if includes else "<=", threshold), 0, state))
    return cuts, above + below[::-1]


def _rounded(ordered: Floats, rows_below: Floats, threshold: float, includes: bool) -> float:
    """With the fewest digits that leave nearly all rows on their side.

    >>> values, rows_below = np.arange(1000.0), np.arange(1001.0)
    >>> _rounded(values, rows_below, 611.5, False), _rounded(values, rows_below, 947.5, False)
    (600.0, 950.0)
    """

    def below(value: float) -> float:
        return float(rows_below[np.searchsorted(ordered, value, "left" if includes else "right")])

    before = below(threshold)
    allowed = constants.ROUNDING_MOVES * min(before, rows_below[-1] - before)
    ways = ROUND_HALF_EVEN, ROUND_FLOOR, ROUND_CEILING
    shorter = (float(Context(n, way).create_decimal(repr(threshold))) for n in range(1, 18) for way in ways)
    return next(value for value in shorter if abs(below(value) - before) <= allowed)


def _of_category(detector: Detector, scale: Scale) -> Iterator[tuple[Among, tuple[int, int]]]:
    names, last = detector.names, scale.size - 1
    for state in range(scale.size if len(names) == scale.size else last):  # the last may pool rare ones
        yield Among(detector.name, (names[state],)), (state, state)
    yield Among(detector.name, names[:1], negated=True), (1, last)


def _of_level(detector: Detector, scale: Scale) -> Iterator[tuple[Among, tuple[int, int]]]:
    for state, cut in enumerate(scale.cuts.tolist()):
        if 0 < (split := math.floor(cut) + 1) < len(detector.names):
            yield Among(detector.name, detector.names[split:]), (state + 1, scale.size - 1)
            yield Among(detector.name, detector.names[:split]), (0, state)
