"""Which detectors tell events apart, and how those hang together in the network."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.core.network import Network
from raresift.core.separation import fires_in_events, firing_information
from raresift.model.model import Model
from raresift.report.chart_records import Record


@dataclass(frozen=True)
class Ranking:
    telling: list[Record]  # `detector` and `bits` of those that say anything, the most telling first
    parents: dict[str, str | None]  # of all in the network
    detectors: int  # in the user's data

    @classmethod
    def of(cls, network: Network, names: Sequence[str], nats: Floats, detectors: int) -> "Ranking":
        order = np.argsort(-nats, kind="stable")
        return cls(
            [{"detector": names[i], "bits": float(nats[i] / np.log(2))} for i in order if nats[i] > 0],
            {name: names[up] if up >= 0 else None for name, up in zip(names, network.parents, strict=True)},
            detectors,
        )

    def tree(self, most: int) -> list[Record]:
        """The first `most` detectors as an outline under the class.

        A detector whose parent is left out hangs from its nearest ancestor that is not, and is not `direct`.
        """
        shown = {record["detector"] for record in self.telling[:most]}
        children: defaultdict[str | None, list[Record]] = defaultdict(list)
        for record in self.telling[:most]:
            above = parent = self.parents[record["detector"]]
            while above is not None and above not in shown:
                above = self.parents[above]
            children[above].append(record | {"direct": above == parent})
        nodes: list[Record] = []
        waiting: list[tuple[Record, int, int]] = [(child, 1, 0) for child in reversed(children[None])]
        while waiting:
            node, depth, parent_line = waiting.pop()
            nodes.append(node | {"line": len(nodes) + 1, "depth": depth, "parent_line": parent_line})
            waiting += [(child, depth + 1, len(nodes)) for child in reversed(children[node["detector"]])]
        return nodes


def rank_detectors(model: Model, counts: Ints, weights: Mapping[str, float]) -> Ranking:
    """From `state_counts`. A column is ranked once, or its changes would crowd out other columns."""
    assert model.scorer.network
    usual = model.scorer.row_encoder.usual
    information, fires = firing_information(counts, usual), fires_in_events(counts, usual)
    forms = defaultdict(list)
    for i, detector in enumerate(model.detectors):
        forms[detector.source or detector.name].append(i)
    columns = {d.name: i for i, d in enumerate(model.detectors) if not d.is_derived}
    heard = [name for name, i in columns.items() if fires[i] and weights.get(name) != 0]
    best = [max(forms[name], key=information.__getitem__) for name in heard]
    nats = np.where(np.isin(np.arange(len(information)), best), information, 0)
    return Ranking.of(model.scorer.network, [d.name for d in model.detectors], nats, len(columns))
