"""A few conjunctions of conditions that cover the event rows, and few others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from raresift.core import constants
from raresift.core.arrays import Floats, Ints, Mask, starts_of
from raresift.core.sparse import Matrix, Sparse, dense

Conjunction = tuple[int, ...]  # of conditions, by their numbers


@dataclass(frozen=True, eq=False)
class Candidates:
    """Condition i holds where the state of `column[i]` is from `first[i]` to `last[i]`.

    States are never negative. Of equally good conditions, the first is taken.
    """

    states: Matrix
    sizes: Ints
    column: Ints
    first: Ints
    last: Ints
    group: Ints | None = None  # if given, a rule takes all its conditions from one

    def hold(self, conditions: Conjunction) -> Mask:
        chosen = np.array(conditions, int)
        states = dense(self.states, self.column[chosen])
        return np.asarray(((states >= self.first[chosen]) & (states <= self.last[chosen])).all(axis=1))

    def sums(self, rows: Mask, amounts: Floats) -> Floats:
        """By [condition, amount], over those of the `rows` in which the condition holds."""
        starts, (cells, rest) = starts_of(self.sizes), self._cells
        by_slot = cells[rows].T @ amounts[rows]
        by_slot[starts[:-1] + rest] += amounts[rows].sum(axis=0) - np.add.reduceat(by_slot, starts[:-1])
        below = np.r_[np.zeros((1, amounts.shape[1])), np.cumsum(by_slot, axis=0)]
        return np.asarray(
            below[starts[self.column] + self.last + 1] - below[starts[self.column] + self.first]
        )

    @cached_property
    def _cells(self) -> tuple[sparse.csr_array, Ints]:
        """By [row, slot], the states other than each column's commonest; and then those."""
        starts = starts_of(self.sizes)
        if isinstance(self.states, Sparse):
            rest, rows, columns = self.states.rest, self.states.rows, self.states.columns
            found = self.states.cells
        else:
            rest = np.array([np.bincount(column).argmax() for column in self.states.T])
            rows, columns = np.nonzero(self.states != rest)
            found = self.states[rows, columns]
        places = rows, starts[columns] + found
        return sparse.csr_array((np.ones(len(rows)), places), (len(self.states), starts[-1])), rest


def cover(candidates: Candidates, events: Floats, others: Floats) -> list[Conjunction]:
    """`events` and `others` say how many rows of each sort a row stands for. The best rule comes first."""
    unit = max(1, events.sum() / constants.MANY_EVENTS)
    rules, left, others = list[Conjunction](), events / unit, others / unit
    while len(candidates.column) and len(rules) < constants.MOST_RULES and left.any():
        rule = _best(candidates, np.c_[left, others])
        if _value(candidates, rule, left - constants.COST_OF_OTHER * others) < constants.LEAST_RULE_VALUE:
            break
        rules.append(rule)
        left[candidates.hold(rule)] = 0
    for rule in rules[::-1]:  # later rules may have left an early one nothing to add
        rest = [candidates.hold(other) for other in rules if other != rule]
        if rest and not events[candidates.hold(rule) & ~np.any(rest, axis=0)].any():
            rules.remove(rule)
    return rules


def _value(candidates: Candidates, rule: Conjunction, worth: Floats) -> float:
    return float(worth[candidates.hold(rule)].sum() - constants.COST_OF_CONDITION * (len(rule) - 1))


def _best(candidates: Candidates, amounts: Floats) -> Conjunction:
    beam, found = list[Conjunction]([()]), list[Conjunction]()
    for _ in range(constants.MOST_CONDITIONS):
        sums = np.stack([candidates.sums(candidates.hold(rule), amounts) for rule in beam]).round(6)
        events, others = sums[..., 0], sums[..., 1]
        # A broad condition is worth nothing alone, and may yet be half of the best rule.
        promise = events**2 / np.maximum(events + others, 1e-9)
        valued = _leaders(candidates, beam, events - constants.COST_OF_OTHER * others)
        found += valued
        beam = list(dict.fromkeys([*valued, *_leaders(candidates, beam, promise)]))
    worth = amounts[:, 0] - constants.COST_OF_OTHER * amounts[:, 1]
    shorter = [rule[:i] + rule[i + 1 :] for rule in found if rule[1:] for i in range(len(rule))]
    return max(dict.fromkeys(found + shorter), key=lambda rule: round(_value(candidates, rule, worth), 6))


def _leaders(candidates: Candidates, beam: list[Conjunction], merit: Floats) -> list[Conjunction]:
    """The best longer rules by `merit[rule, condition]`, each on other columns."""
    leaders: dict[tuple[int, ...], Conjunction] = {}
    order = np.argsort(-merit, axis=None, kind="stable")
    if candidates.group is not None and beam[0]:
        may_join = candidates.group[[rule[0] for rule in beam], None] == candidates.group
        order = order[may_join.ravel()[order]]
    for place in order:
        parent, condition = divmod(int(place), merit.shape[1])
        rule = tuple(dict.fromkeys((*beam[parent], condition)))
        leaders.setdefault(tuple(sorted(candidates.column[list(rule)].tolist())), rule)
        if len(leaders) == constants.BEAM:
            break
    return list(leaders.values())
