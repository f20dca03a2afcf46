"""Turning the body of a model file from format 2 into format 3. Format 1 comes through here too."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np

from raresift.core.adaptive.tilting import tilted
from raresift.core.arrays import chunks
from raresift.core.inference import log_joint
from raresift.core.network import Network, log_shares
from raresift.core.states import MISSING
from raresift.io.columns import Schema
from raresift.scoring.former_states import log_state, series_state
from raresift.scoring.state import unpacked


def upgraded(body: dict[str, Any]) -> dict[str, Any]:
    if not (time := body["time"]):
        return body | {"terms": None}
    arrays = unpacked(time["past"])
    past = (
        log_state(arrays, Schema.from_dict(body["schema"])) if body["line_schema"] else series_state(arrays)
    )
    time = time | {"weights": dict.fromkeys(time["muted"], 0.0), "past": past.to_text()}
    body = body | {"time": time, "terms": None}
    if not body["line_schema"] or body["method"] == "paper":
        return body
    # Its verdicts cleared whole kinds, and those are in the history by now.
    young = body["news"] and {name: body["news"]["cleared"][name] for name in ("start", "end")}
    news = young and {"cleared": young, "judged": young}
    return _of_kinds_alone(body | {"time": time | {"chain": None}, "news": news})


def _of_kinds_alone(body: dict[str, Any]) -> dict[str, Any]:
    """A log's change features are no longer computed, so they count as missing."""
    kept = [i for i, each in enumerate(body["detectors"]) if not each["source"] and each["kind"] != "summary"]
    if len(kept) == len(body["detectors"]):
        return body
    detectors, network = [body["detectors"][i] for i in kept], body["network"]
    baseline = body["baseline"] | {"firing": [body["baseline"]["firing"][i] for i in kept], "poor_fit": None}
    body = body | {"detectors": detectors, "baseline": baseline, "odds": [], "tagged_patterns": {}}
    if not network:
        return body
    whole = Network(
        np.array(network["log_prior"]),
        np.array(network["parents"]),
        tuple(map(np.array, network["log_tables"])),
    )
    summed_out = _summed_out(whole, kept, [each["states"] for each in detectors])
    plain = json.loads(json.dumps(asdict(summed_out), default=lambda array: array.tolist()))
    return body | {"network": plain, "least_log_likelihood": -1e300}


def _summed_out(network: Network, kept: list[int], scales: list[dict[str, Any]]) -> Network:
    """Each kept detector adds what it would by itself, with all that are not kept unknown."""
    usual = np.full(len(network.parents), MISSING, np.int8)
    usual[kept] = [scale["usual"] for scale in scales]
    sizes = [len(scale["rows"]) for scale in scales]
    detector, state = np.repeat(kept, sizes), np.concatenate([np.arange(size) for size in sizes])
    odds = []
    for some in chunks(len(state), len(usual)):
        rows = np.tile(usual, (some.stop - some.start, 1))
        rows[np.arange(len(rows)), detector[some]] = state[some]
        joint = log_joint(network, rows)
        odds.append(joint[:, 1:] - joint[:, :1])
    joint = log_joint(network, usual[None])[0]
    bias = joint[1:] - joint[0]
    tilts = [each.T[:, None, :] for each in np.split(np.concatenate(odds) - bias, np.cumsum(sizes)[:-1])]
    normal = [log_shares(np.array([scale["rows"]]) + 0.5) for scale in scales]
    return tilted(np.full(len(kept), -1), normal, tilts, bias)
