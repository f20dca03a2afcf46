"""How the review is going: counts, recent verdicts, pace, and the tags that need another look."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from statistics import median

from raresift.review.card_queue import CardQueue
from raresift.review.records import Record, verdict_record
from raresift.store.journal import Entry, Verdict

RECENT = 20
CURVE_POINTS = 200
ASSUMED_SECONDS = 20.0
# Shorter gaps are a sheet being read in, and longer ones are breaks.
READING_SECONDS = (0.2, 300.0)
GAPS_NEEDED, GAPS_USED = 5, 50


def progress(card_queue: CardQueue, verdicts: Mapping[str, Verdict], classes: Sequence[str]) -> Record:
    """The counts are exact. A stretch is one card, and its other rows are counted apart.

    The rest is from the latest refit.
    """
    status, found = card_queue.status, [0, *card_queue.status["found"]]
    reads = sorted({*range(0, len(found), len(found) // CURVE_POINTS + 1), len(found) - 1})
    read = [verdict for verdict in verdicts.values() if verdict.was_shown]
    along = [verdict for verdict in verdicts.values() if not verdict.was_shown]
    return {
        "read": len(read),
        "events": sum(verdict.agreed in classes[1:] for verdict in read),
        "along": len(along),
        "events_along": sum(verdict.agreed in classes[1:] for verdict in along),
        "imported": sum(verdict.imported for verdict in along),
        "disagreements": sum(verdict.disputed for verdict in verdicts.values()),
        "curve": [[cards, found[cards]] for cards in reads],
        "doubted": len(status["doubted"]),
        **{name: status[name] for name in ("dried_up", "cards_waiting", "rows", "events_look_common")},
        "held_back": status["set_aside"] * card_queue.deck.fit.active_learner.filter_is_final,
    }


def recent(card_queue: CardQueue, verdicts: Mapping[str, Verdict], reviewer: str) -> list[Record]:
    """The latest first. A stretch is one line, whose `rows` have the entries from `seq` on."""
    own = (entry for verdict in verdicts.values() for entry in verdict.tags if entry.reviewer == reviewer)
    runs: list[list[Entry]] = []
    for entry in sorted(own, key=lambda entry: entry.seq, reverse=True):
        if runs and runs[-1][-1].kind == "along" and runs[-1][-1].seq == entry.seq + 1:
            runs[-1].append(entry)
        elif len(runs) < RECENT:
            runs.append([entry])
        else:
            break
    headline = card_queue.deck.likeness.headline
    return [
        {"id": e.id, "seq": e.seq, "rows": len(later) + 1}
        | {"tag": e.tag, "note": e.note, "headline": headline(e.id)}
        for *later, e in runs
    ]


def second_looks(card_queue: CardQueue) -> Record:
    """Disagreements, tags that the model doubts, and rows left unsure."""
    verdicts = card_queue.project.journal.snapshot()[1]

    def listed(id: str) -> Record:
        return {"id": id, "headline": card_queue.deck.likeness.headline(id), **verdict_record(verdicts[id])}

    return {
        "disagreements": [listed(id) for id, verdict in verdicts.items() if verdict.disputed],
        "doubted": [
            listed(doubt["id"]) | {"probability": doubt["probability"]}
            for doubt in card_queue.status["doubted"]
            if (verdict := verdicts.get(doubt["id"])) and verdict.agreed == doubt["tag"]
        ],
        "unsure": [listed(id) for id, verdict in verdicts.items() if not verdict.classes],
    }


def reading_gaps(times: Iterable[datetime]) -> list[float]:
    """Seconds between one person's tags, without breaks and sheets."""
    gaps = ((later - earlier).total_seconds() for earlier, later in pairwise(times))
    return [gap for gap in gaps if READING_SECONDS[0] <= gap <= READING_SECONDS[1]]


def pace(statements: Sequence[Entry], reviewer: str) -> Record:
    """The seconds that this reviewer has lately taken over a card."""
    gaps = reading_gaps(entry.time for entry in statements if entry.reviewer == reviewer)[-GAPS_USED:]
    measured = len(gaps) >= GAPS_NEEDED
    return {"seconds": median(gaps) if measured else ASSUMED_SECONDS, "measured": measured}
