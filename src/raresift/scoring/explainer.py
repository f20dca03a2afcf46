"""Works out the `Explanation` of one row."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import starmap
from typing import Any

import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.core.evidence import NEGLIGIBLE
from raresift.core.inference import gap_beliefs, log_joint
from raresift.core.network import Network
from raresift.core.scorer import Scores, event_log_odds
from raresift.core.sparse import dense
from raresift.explain.log_wording import as_told, value_in_words
from raresift.explain.reading_wording import Expectation
from raresift.explain.wording import Wording
from raresift.logs.encoder import AlertEncoder
from raresift.logs.sightings import texts_at
from raresift.logs.terms import Form
from raresift.messages import plural
from raresift.rows.batch import Batch
from raresift.scoring.explanation import MOST_LINES, Explanation, Finding, Gap, Term
from raresift.scoring.labeller import Labeller


def explain(model: Labeller, batch: Batch, scores: Scores) -> Explanation:
    """Explain a batch of one row."""
    (row,), result = model.encoder.records(batch), model.table(batch, scores).row(0, named=True)
    measured, network, joint = model.measure(batch), model.scorer.network, scores.log_joint[0]
    states, novelty = dense(measured.states)[0], dense(measured.contributions)[0] * ~scores.aside[0]
    network = None if scores.aside[0] else network
    added, likeliest = list[Term](), int(joint[1:].argmax()) + 1 if network else 0
    if network and model.terms:
        added = _of_terms(model, batch, likeliest)
    elif network and model.time and model.time.chain:
        added = _of_time(model, batch, joint - log_joint(network, states[None])[0], likeliest)
    return Explanation(
        id=result[model.id_header],
        **{name: result[name] for name in ("label", "decided_by", "ambiguous", "reason", "novelty")},
        threshold=model.scorer.threshold,
        findings=findings(model.wordings, row, states, novelty, model.readings.expectations(batch)),
        level=model.scorer.level,
        probability=float(scores.posterior[0, 1:].sum()) if network else None,
        log_odds=float(event_log_odds(scores.log_joint)[0]) if network else None,
        terms=terms(model, row, states, joint, added) if network else [],
        gaps=gaps(model.wordings, row, states, network) if network else [],
        context={column.name: column[0] for column in model.context(batch.frame)},
        threshold_applies=model.scorer.filter_is_final or not model.scorer.network,
        is_set_aside=bool(scores.aside[0]),
    )


def findings(
    wordings: Sequence[Wording],
    row: dict[str, Any],
    states: Ints,
    novelty: Floats,
    expected: Mapping[str, Expectation],
) -> list[Finding]:
    """The detectors that add to a row's novelty, the largest first."""
    found = []
    for i in np.argsort(-novelty, kind="stable")[: np.count_nonzero(novelty)]:
        wording, state = wordings[i], int(states[i])
        name = wording.detector.name
        share = wording.rows_as_far_out(state) / max(wording.scale.rows.sum(), 1)
        found.append(
            Finding(
                name,
                wording.shown(row),
                expected[name].band if name in expected else wording.usual_for(row),
                "; ".join(rarities := wording.firing(state)),
                float(share),
                float(novelty[i]),
                rarities[-1],
                wording.detector.kind == "summary",
            )
        )
    return found


def gaps(wordings: Sequence[Wording], row: dict[str, Any], states: Ints, network: Network) -> list[Gap]:
    """The user's own detectors that the row lacks."""
    return [
        Gap(wording.detector.name, wording.typical(int(belief.argmax())), float(belief.max()))
        for i, _, belief in gap_beliefs(network, states[None])
        if row[(wording := wordings[i]).detector.name] is None
        and wording.scale.rows.any()
        and not wording.detector.is_derived
    ]


def terms(model: Labeller, row: dict[str, Any], states: Ints, joint: Floats, added: list[Term]) -> list[Term]:
    """Terms that add up to the log-odds of being an event, exactly. Later stages have `added` theirs."""
    likeliest = int(joint[1:].argmax()) + 1
    wordings, of_class = model.wordings, model.evidence[likeliest - 1]
    sizes, members = of_class.terms(states[None])[0], of_class.members
    cited = model.may_be_absent | np.array([bool(row[detector.name]) for detector in model.detectors])
    is_said = cited[members].any(axis=1)
    start = "a row with every value as usual" if model.may_be_absent.all() else "any row, before its alerts"
    listed = [Term(start, of_class.start + float(sizes[~is_said].sum()))]
    for term in np.argsort(-np.abs(sizes), kind="stable"):
        if is_said[term] and abs(sizes[term]) > NEGLIGIBLE:
            said = (wordings[i].statement(row) for i in dict.fromkeys(members[term]) if cited[i])
            text = " together with ".join(said)
            listed.append(Term(text, float(sizes[term])))
    listed += added
    own_odds = float(joint[likeliest] - joint[0])
    remainders = (
        Term("the missing values", own_odds - sum(term.log_odds for term in listed)),
        Term("the other kinds of event", float(event_log_odds(joint[None])[0]) - own_odds),
    )
    return listed + [
        term
        for term, applies in zip(remainders, ((states < 0).any(), len(joint) > 2), strict=True)
        if applies
    ]


def _of_time(model: Labeller, batch: Batch, moved: Floats, event_class: int) -> list[Term]:
    """What its bands would take from a series' row if it stood alone, and what its past then changes."""
    held = float(model.scorer.held_down(model.rate(batch))[0, event_class])
    listed = [Term("no reading is outside its expected band", held)] * (abs(held) > NEGLIGIBLE)
    if model.bands and (unrest := float(model.bands.log_odds(batch, model.encoder)[0])):
        how = "further from what is expected" if unrest > 0 else "nearer to what is expected"
        listed.insert(0, Term(f"its readings are {how} than in confirmed events", unrest))
    rest = float(moved[event_class] - moved[0]) - sum(term.log_odds for term in listed)
    return [*listed, Term("the rows before it", rest)]


def _of_terms(model: Labeller, batch: Batch, event_class: int) -> list[Term]:
    """What a log's row gains by the rarity of its kinds, and by what tags taught of its terms."""
    encoder, own = model.encoder, batch.log.terms
    assert model.terms and isinstance(encoder, AlertEncoder)
    by_class, events = model.terms.by_term(batch, encoder)
    amounts, sums = by_class[:, event_class - 1], defaultdict[str, float](float)
    sums["how seldom its kinds fire"] = float(model.terms.by_rarity(batch, encoder)[0])
    largest = np.argsort(-abs(amounts), kind="stable")[: min(MOST_LINES, np.count_nonzero(amounts))]
    texts = texts_at(batch.lines, encoder.schema, batch.frame, 0 * largest, own.cells[largest])
    kinds = dict(zip(encoder.keys.tolist(), encoder.names, strict=True))
    for at, told in zip(largest.tolist(), as_told(texts, own.columns[largest]).rows(), strict=True):
        said = value_in_words(*told)
        if own.columns[at] == Form.KIND:
            said = f"the kind {kinds[int(own.cells['key'][at])]}"
        elif own.columns[at] == Form.ENTITY:
            said = f"this {encoder.schema.entity_noun or 'log'}"
        alike = (
            f", as in {plural(int(events[at]), 'confirmed event')}" if events[at] and amounts[at] > 0 else ""
        )
        sums[said + alike] += float(amounts[at])  # the filler words of one value make one line
    listed = list(starmap(Term, sums.items()))
    if rest := int(np.count_nonzero(amounts)) - len(largest):
        listed.append(
            Term(f"{plural(rest, 'more value')} of its lines", float(np.delete(amounts, largest).sum()))
        )
    return listed
