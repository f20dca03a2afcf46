"""Exact inference in the network. Gaps are summed out in one pass from the leaves to the root."""

from collections.abc import Iterator

import numpy as np

from raresift.core.arrays import Floats, Ints, chunks, log_sum_exp, softmax
from raresift.core.network import Network
from raresift.core.states import MISSING


def log_joint(network: Network, states: Ints) -> Floats:
    """log P(class, what was observed), by [row, class]."""
    return _upward(network, np.asfortranarray(states))[0]


def joint_in_chunks(network: Network, states: Ints) -> Floats:
    return np.concatenate([log_joint(network, states[rows]) for rows in chunks(*states.shape)])


def gap_beliefs(network: Network, states: Ints) -> Iterator[tuple[int, Ints, Floats]]:
    """For each detector with gaps: it, the rows that lack it, and P(its state | what each row shows)."""
    joint, below = _upward(network, states)
    posterior = softmax(joint)
    beliefs: dict[int, Floats] = {}  # P(state | class, observed), by [row lacking it, class, state]
    for i in network.order:
        if i not in below:
            continue
        rows = np.flatnonzero(states[:, i] == MISSING)
        parent = int(network.parents[i])
        above = _parent_states(states, parent)[rows]
        table = network.log_tables[i]
        beliefs[i] = softmax(table.transpose(1, 0, 2)[above] + below[i])
        if (orphans := above == MISSING).any():
            given_parent = softmax(table + below[i][orphans, :, None, :])
            places = np.searchsorted(np.flatnonzero(states[:, parent] == MISSING), rows[orphans])
            beliefs[i][orphans] = np.einsum("rcp,rcpk->rck", beliefs[parent][places], given_parent)
        yield i, rows, np.einsum("rc,rck->rk", posterior[rows], beliefs[i])


def _parent_states(states: Ints, parent: int) -> Ints:
    return states[:, parent] if parent >= 0 else np.zeros(len(states), states.dtype)


def _upward(network: Network, states: Ints) -> tuple[Floats, dict[int, Floats]]:
    """Also gives, where a detector is missing, log P(what its descendants show | class, its state)."""
    joint = np.tile(network.log_prior, (len(states), 1))
    gaps = {
        int(i): np.flatnonzero(states[:, i] == MISSING)
        for i in np.flatnonzero(states.min(axis=0, initial=0) == MISSING)
    }
    below: dict[int, Floats] = {
        i: np.zeros((len(rows), *network.log_tables[i].shape[::2])) for i, rows in gaps.items()
    }
    for i in reversed(network.order):
        parent, table = int(network.parents[i]), network.log_tables[i]
        own, above = states[:, i], _parent_states(states, parent)

        # A gap on either side looks up the zeros that pad the table.
        padded = np.zeros((table.shape[1] + 1, table.shape[2] + 1, len(table)))
        padded[1:, 1:] = table.transpose(1, 2, 0)
        cells = (above.astype(np.int16) + 1) * padded.shape[1] + own + 1
        joint += padded.reshape(-1, len(table)).take(cells, axis=0)

        if parent in gaps:
            shown = own[gaps[parent]]
            below[parent] += np.pad(table.transpose(2, 0, 1), ((0, 1), (0, 0), (0, 0)))[shown]
        if i in gaps:
            rows = gaps[i]
            orphans = above[rows] == MISSING
            anchored = rows[~orphans]
            joint[anchored] += log_sum_exp(table.transpose(1, 0, 2)[above[anchored]] + below[i][~orphans])
            if orphans.any():
                below[parent][own[gaps[parent]] == MISSING] += log_sum_exp(
                    table + below[i][orphans, :, None, :]
                )
    return joint, below
