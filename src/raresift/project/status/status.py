"""Where a project stands, and what to do next."""

from collections import Counter
from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np

from raresift.core.arrays import softmax
from raresift.core.inference import joint_in_chunks
from raresift.logs.lines import lines_by_source
from raresift.logs.windows import kinds_of
from raresift.project import constants
from raresift.project.fitting.fit import Fit
from raresift.project.status.advice import NextStep, advice
from raresift.project.status.stopping import Marks, dry_cards
from raresift.project.tags.audit import Subject
from raresift.project.tuning import policy_hits


def status(
    fit: Fit, drawn: Mapping[Subject, set[str]], marks: Marks, unjudged: list[dict[str, Any]]
) -> dict[str, Any]:
    """`drawn` holds the ids that each kind of audit has had answered."""
    prepared, settings, verdicts = fit.prepared, fit.settings, fit.verdicts
    agreed = Counter(verdict.agreed for verdict in verdicts.values())
    # Rows of a stretch or of an audit say nothing of how well the queue is doing.
    audited = drawn["dismissed"] | drawn["flagged"]
    cards = np.array([v.was_shown and id not in audited for id, v in verdicts.items()], bool)
    dry = dry_cards(fit, marks, list(compress(verdicts, cards)), expected=drawn["flagged"])
    along = [v.agreed for v in verdicts.values() if not v.was_shown]
    imported = [v.agreed for v in verdicts.values() if v.imported]
    facts: dict[str, Any] = {
        "rows": len(prepared.rows),
        "lines": len(prepared.lines) if prepared.lines else None,
        "kinds": len(kinds_of(prepared.rows.schema)) if prepared.lines else None,
        "sources": lines_by_source(prepared.lines) if prepared.lines else None,
        "detectors": len(prepared.rows.schema.detectors),
        "patterns": fit.active_learner.patterns_among(np.ones(len(fit.active_learner.pool), bool)),
        "method": settings.method,
        "policy": _policy(fit),
        "tags": sum(len(verdict.tags) for verdict in verdicts.values()),
        "rows_tagged": len(verdicts),
        "events": sum(agreed[name] for name in settings.classes[1:]),
        # Of those rows and events, the ones that were tagged in a stretch or a known incident, and not read.
        "rows_along": len(along),
        "events_along": sum(tag in settings.classes[1:] for tag in along),
        "rows_imported": len(imported),  # the known incidents' part of those
        "events_imported": sum(tag in settings.classes[1:] for tag in imported),
        "classes": {name: agreed[name] for name in settings.classes},
        "unsure": sum(not verdict.classes for verdict in verdicts.values()),
        "disagreements": [
            {"id": id, "tags": {entry.reviewer: entry.tag for entry in verdict.tags}}
            for id, verdict in verdicts.items()
            if verdict.disputed
        ],
        "open_incidents": unjudged,
        "threshold": fit.threshold,
        "set_aside": fit.set_aside,
        "cards_waiting": fit.active_learner.patterns_among(fit.active_learner.waiting(fit.votes)),
        "found": (found := np.cumsum(fit.read_classes[cards] > 0).tolist()),
        "dried_up": len(found) >= constants.LEAST_CARDS and found[-1] > 0 and dry >= constants.DRY_CARDS,
        "silent": prepared.silent,
        "doubted": _doubted(fit),
        "flagged_share": (flagged := _flagged_share(fit)),
        "events_look_common": flagged is not None and flagged >= constants.COMMON_SHARE,
    }
    step = _next_step(facts, bool(drawn["dismissed"]), fit.active_learner.filter_is_final)
    return facts | {"next_step": step, "next": advice(step, unjudged=[each["id"] for each in unjudged])}


def _policy(fit: Fit) -> dict[str, int] | None:
    """Its own lines, and the rows or the log's lines that each action decides."""
    if not (policy := fit.settings.policy):
        return None
    counts = policy_hits.count(policy, fit.prepared.contents)
    return {"lines": len(policy), "never": counts.never, "always": counts.always}


def _flagged_share(fit: Fit) -> float | None:
    """Of rows labelled events; None while there is no network. An estimate, if the table is large."""
    scorer, pool = fit.model("network").scorer, fit.active_learner.pool
    if not scorer.network:
        return None
    if not pool.index.is_sampled:
        return float((fit.labels > 0).mean())
    is_event = softmax(joint_in_chunks(scorer.network, pool.states))[:, 1:].sum(axis=1) >= scorer.level
    is_event &= ~(fit.active_learner.set_aside & scorer.filter_is_final)
    return float(np.average(is_event, weights=pool.weights))


def _doubted(fit: Fit) -> list[dict[str, Any]]:
    """Tags that the model contradicts even though it learned from them. A row tagged along is no slip."""
    network = fit.model("network").scorer.network
    if not network:
        return []
    if fit.prepared.log:  # the network alone knows nothing of a row's values
        joint = fit.model("network").rate(fit.prepared.batches.batch_at(fit.read_rows)).log_joint
    else:
        joint = joint_in_chunks(
            network, fit.active_learner.pool.states[fit.active_learner.patterns_of(fit.read_rows)]
        )
    chances = softmax(joint)[:, 1:].sum(axis=1)
    doubt = np.where(fit.read_classes > 0, 1 - chances, np.where(fit.read_classes == 0, chances, 0))
    doubt, ids = doubt * fit.was_read * ~fit.prepared.aside[fit.read_rows], list(fit.verdicts)
    return [
        {"id": ids[i], "tag": fit.settings.classes[fit.read_classes[i]], "probability": float(chances[i])}
        for i in np.argsort(-doubt, kind="stable")[: constants.MOST_DOUBTED]
        if doubt[i] >= constants.LEAST_DOUBT
    ]


def _next_step(facts: dict[str, Any], audited: bool, is_filtered: bool) -> NextStep:
    if facts["disagreements"]:
        return "settle"
    if not facts["cards_waiting"]:
        return "lower_threshold" if is_filtered and facts["set_aside"] else "results"
    if facts["dried_up"]:
        return "report" if audited else "audit"
    return "keep_tagging" if facts["events"] else "find_event"
