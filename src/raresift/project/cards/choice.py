"""Which rows become the next cards."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from raresift.core.arrays import Floats
from raresift.project.cards.cards import Cards, cards_for
from raresift.project.fitting.fit import Fit
from raresift.store.database import Database

SENT = "incidents to review"  # a document that a watch keeps

Sent = Sequence[Sequence[str]]  # the latest incident first, and of its rows the likeliest first


def next_cards(database: Database, fit: Fit, count: int, skip: Collection[str] = ()) -> Cards:
    candidates = _candidates(fit, skip, database.get(SENT) or ())
    chosen = list(islice((each for each in candidates if _may_be_dealt(fit, each[0])), count))
    return cards_for(fit, [row for row, _ in chosen], [why for _, why in chosen])


def _may_be_dealt(fit: Fit, row: int) -> bool:
    """A row that the policy sets aside is not, unless the policy also makes it an event."""
    if not fit.prepared.aside[row]:
        return True
    return bool(fit.model("filter").rulebook.always(fit.prepared.batches.batch_at(np.array([row])))[0] >= 0)


def _candidates(fit: Fit, skip: Collection[str], sent: Sent) -> Iterator[tuple[int, str]]:
    held = fit.prepared.rows.positions(skip)
    shown = held[held >= 0].tolist()

    def waiting() -> Iterator[tuple[int, str]]:
        for row, verdict in zip(fit.read_rows.tolist(), fit.verdicts.values(), strict=True):
            if verdict.outdated:
                yield row, "changed since it was tagged"
        yield from _of_incidents(fit, sent, skip)
        for row in fit.novel.picks(np.r_[fit.read_rows, shown].astype(int)) if fit.novel else ():
            yield row, "novel"

    for row, why in waiting():
        if row not in shown:
            shown.append(row)
            yield row, why
    if (log := fit.prepared.log) and fit.novel:
        events, novel = fit.read_rows[fit.read_classes > 0], fit.novel.among_the_first(fit.read_rows)
        yield from log.cards(fit.log_odds, fit.read_rows, events, np.array(shown, int), novel)
        return
    learner = fit.active_learner.renewed(fit.votes)
    taken = set(learner.keys_of(np.array(shown, int)))
    for pick in chain(learner.second_looks(fit.votes, fit.read_rows), learner.picks(fit.votes)):
        if learner.pool.keys[pick.pattern] not in taken:
            yield pick.row, pick.why


def _of_incidents(fit: Fit, sent: Sent, skip: Collection[str]) -> Iterator[tuple[int, str]]:
    """The likeliest row of each, unless someone has read a row of it or is doing so."""
    unread = [ids[0] for ids in sent if not any(id in fit.verdicts or id in skip for id in ids)]
    rows = fit.prepared.rows.positions(dict.fromkeys(unread))
    if len(rows := rows[rows >= 0]):
        strengths: Floats = np.zeros(len(rows))
        if fit.news and (novel := fit.prepared.novel):
            strengths = fit.news.judged.strengths(novel.batches.batch_at(rows), novel.encoder)
        yield from zip(rows.tolist(), np.where(strengths > 0, "novel", "new incident").tolist(), strict=True)
