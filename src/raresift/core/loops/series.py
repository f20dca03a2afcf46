"""The loop that carries a chain along each entity's series."""

import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.core.loops import compiled


@compiled()
def sweep(evidence: Floats, entity: Ints, kept: Floats, shares: Floats, beliefs: Floats) -> Floats:
    """Forward filtering. Gives log(P(class | earlier rows) / share), and updates `beliefs`."""
    odds = np.empty(evidence.shape)
    for i in range(len(evidence)):
        belief = beliefs[entity[i]]
        for c in range(len(shares)):
            expected = kept[i] * belief[c] + (1 - kept[i]) * shares[c]
            odds[i, c] = np.log(expected / shares[c])
            belief[c] = expected * evidence[i, c]
        belief /= belief.sum()
    return odds
