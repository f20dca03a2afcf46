"""Random checks of the labels: of dismissed rows, for what was missed, and of flagged rows, for precision.

An audit freezes its rows in a random order. Its answers are ordinary tags, so they also train the model.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import polars as pl

from raresift.core import bound
from raresift.core.arrays import Ints
from raresift.project.fitting.fit import Fit
from raresift.store.database import Database
from raresift.store.journal import Verdict
from raresift.store.parts import Part, PartWriter

Subject = Literal["dismissed", "flagged"]
SUBJECTS: tuple[Subject, ...] = ("dismissed", "flagged")
ROWS_PER_PART = 500_000
# Every answer refits the model and moves a few labels. That is no reason to throw the answers away.
FEW_ROWS, SMALL_SHARE = 5, 0.05


@dataclass(frozen=True)
class Plan:
    """What an audit can prove at best: given its answers so far, if no further one is an event."""

    dismissed: int
    bounds: dict[int, int]  # further cards: missed at most
    answered: int = 0
    found: int = 0  # answers of event or unsure


@dataclass(frozen=True)
class Bound:
    """With 95% confidence, at most `missed_at_most` events lie among the frozen rows still unread."""

    missed_at_most: int
    dismissed: int
    answered: int
    found: int  # answers of event or unsure
    # The same, on the further assumption that twins share their verdict.
    missed_at_most_if_twins_agree: int
    audits: int  # how many have been started; the bound is of the latest
    started: str | None
    # Since the rows were frozen. None if that was not checked.
    newly_dismissed: int | None = None
    no_longer_dismissed: int | None = None
    unread: int = 0  # of the answers, those that came with a stretch or a known incident
    moved_by_answers: bool = False  # without its own answers, few labels would have changed

    @property
    def outdated(self) -> bool:
        """Whether many rows changed, or the newly dismissed ones could raise the bound by half."""
        uncovered = self.newly_dismissed or 0
        changed = uncovered + (self.no_longer_dismissed or 0)
        many = _is_material(changed, self.dismissed) or uncovered > max(FEW_ROWS, self.missed_at_most / 2)
        return many and not self.moved_by_answers


@dataclass(frozen=True)
class Precision:
    """The share of true events among the frozen flagged rows, with its 95% interval."""

    flagged: int
    answered: int
    events: int
    low: float
    high: float
    unsure: int = 0  # disputed answers too
    started: str | None = None
    # Since the rows were frozen. None if that was not checked.
    newly_flagged: int | None = None
    no_longer_flagged: int | None = None
    unread: int = 0  # as in `Bound`
    moved_by_answers: bool = False

    @property
    def outdated(self) -> bool:
        """Whether so many rows changed that the figure is no longer of today's labels."""
        changed = (self.newly_flagged or 0) + (self.no_longer_flagged or 0)
        return _is_material(changed, self.flagged) and not self.moved_by_answers

    @property
    def is_census(self) -> bool:
        """Every row is tagged, so nothing is left to chance. Only unsure answers keep `low` from `high`."""
        return 0 < self.flagged == self.answered


Finding = TypeVar("Finding", Bound, Precision)


def _is_material(changed: int, frozen: int) -> bool:
    return changed > max(FEW_ROWS, SMALL_SHARE * frozen)


@dataclass(frozen=True)
class Audit:
    folder: Path
    parts: list[Part]
    started: str
    number: int
    earlier_answers: list[str]  # ids that the audits before this one drew
    project_rows: int = 0  # when it was started

    @classmethod
    def load(cls, database: Database, folder: Path, subject: Subject) -> "Audit | None":
        with database.parsing():
            stored = database.get(f"audit of {subject}")
            return stored and cls(folder, **stored | {"parts": [Part(**part) for part in stored["parts"]]})

    @classmethod
    def start(cls, database: Database, writer: PartWriter, fit: Fit, subject: Subject, drawn: Ints) -> None:
        """For use inside a transaction."""
        rows, folder = fit.prepared.rows, fit.prepared.rows.folder
        order = np.random.default_rng().permutation(drawn)
        before = cls.load(database, folder, subject)
        audit = cls(
            folder,
            parts=[
                part
                for piece in np.split(order, range(ROWS_PER_PART, len(order), ROWS_PER_PART))
                for part in writer.write(rows.id_series(piece).to_frame("id"))
            ],
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            number=before.number + 1 if before else 1,
            earlier_answers=before.drawn(fit.verdicts) if before else [],
            project_rows=len(rows),
        )
        stored = asdict(audit)
        del stored["folder"]
        database.put(f"audit of {subject}", stored)

    def __len__(self) -> int:
        return sum(part.rows for part in self.parts)

    def frozen(self) -> pl.Series:
        return pl.concat(
            [pl.Series("id", dtype=pl.String), *(part.read(self.folder)["id"] for part in self.parts)]
        )

    def __iter__(self) -> Iterator[str]:
        for part in self.parts:
            yield from part.read(self.folder)["id"]

    def answered(self, verdicts: Mapping[str, Verdict]) -> list[str]:
        """Only the unbroken run from the start counts: skipping a hard row would bias the sample."""
        return list(takewhile(verdicts.__contains__, self))

    def drawn(self, verdicts: Mapping[str, Verdict]) -> list[str]:
        return [*self.earlier_answers, *self.answered(verdicts)]


def rows_of(fit: Fit, subject: Subject) -> Ints:
    """Positions of the rows with that kind of label and no tag of their own."""
    chosen = fit.labels == 0 if subject == "dismissed" else fit.labels > 0
    chosen[fit.read_rows] = False
    return np.flatnonzero(chosen)


def suggested_bound(dismissed: int) -> int:
    """It grows with the table: ten among millions would take more cards than anyone reads."""
    return max(10, dismissed // 1000)


def plan(audit: Audit | None, fit: Fit, cards: int, wanted: int | None = None) -> Plan:
    """Frozen rows that were tagged out of turn count too: the run of answers will reach them."""
    ids = pl.Series(dtype=pl.String) if audit is None else audit.frozen()
    dismissed = len(rows_of(fit, "dismissed")) if audit is None else len(audit)
    read = np.flatnonzero(ids.is_in(list(fit.verdicts)).to_numpy())
    normal = fit.settings.classes[0]
    events = read[np.array([fit.verdicts[id].agreed != normal for id in ids.gather(read)], bool)]
    wanted = suggested_bound(dismissed) if wanted is None else wanted
    asked = (cards, 100, 300, 1000, bound.cards_needed(dismissed, wanted, read, events))
    sizes = sorted({min(size, dismissed - len(read)) for size in asked})
    answered = int((read == np.arange(len(read))).sum())
    return Plan(
        dismissed,
        {size: bound.best_bound(dismissed, size, read, events) for size in sizes},
        answered,
        int((events < answered).sum()),
    )


def _changes(frozen: pl.Series, fit: Fit, subject: Subject) -> tuple[int, int]:
    """How many unread rows have joined the frozen ones since, and how many have left them."""
    now = fit.prepared.rows.id_series(rows_of(fit, subject))
    unread = frozen.filter(~frozen.is_in(list(fit.verdicts)))
    kept = int(now.is_in(unread.implode()).sum())
    return len(now) - kept, len(unread) - kept


def _unread(audit: Audit, fit: Fit) -> int:
    return sum(not fit.verdicts[id].was_shown for id in audit.answered(fit.verdicts))


def _without_answers(audit: Audit, fit: Fit) -> Fit:
    """The fit as it would be without the audit's cards, and the stretches that were tagged from them."""
    answered = set(audit.answered(fit.verdicts))
    began = datetime.fromisoformat(audit.started)
    own, is_own = set(), False
    for entry in sorted((e for v in fit.verdicts.values() for e in v.tags), key=lambda entry: entry.seq):
        if entry.kind != "along":
            is_own = entry.id in answered and entry.time >= began
        if is_own:
            own.add(entry.id)
    others = {id: verdict for id, verdict in fit.verdicts.items() if id not in own}
    return replace(fit, verdicts=others, load_pinned=lambda: None, _models={}) if own else fit


def _compared(found: Finding, audit: Audit, fit: Fit, subject: Subject) -> Finding:
    """A new audit's answers would move the labels too, so only other changes are a reason to start one."""

    def having(joined: int, left: int) -> Finding:
        changes: dict[str, Any] = {f"newly_{subject}": joined, f"no_longer_{subject}": left}
        return replace(found, **changes)

    joined, left = _changes(audit.frozen(), fit, subject)
    if not (today := having(joined, left)).outdated or (other := _without_answers(audit, fit)) is fit:
        return today
    joined_anyway, left_anyway = _changes(audit.frozen(), other, subject)
    added = min(joined, len(fit.prepared.rows) - audit.project_rows)  # new rows count, whatever labels them
    return replace(today, moved_by_answers=not having(max(joined_anyway, added), left_anyway).outdated)


def missed(audit: Audit | None, fit: Fit, compare: bool) -> Bound:
    if audit is None:
        dismissed = len(rows_of(fit, "dismissed"))
        return Bound(dismissed, dismissed, 0, 0, dismissed, 0, None)
    normal = fit.settings.classes[0]
    answers = np.array([fit.verdicts[id].agreed != normal for id in audit.answered(fit.verdicts)], bool)
    at_most, frozen = bound.missed_at_most(len(audit), answers), audit.frozen()
    cleared = fit.active_learner.pool.keys[fit.votes.patterns[fit.votes.verdicts == 0]]
    # Keys hold only within one fit, so the rows are looked up anew.
    unread = fit.prepared.rows.find(frozen[len(answers) :])  # -1 for a row that has been dropped
    in_doubt = len(unread) - int(np.isin(fit.active_learner.keys_of(unread[unread >= 0]), cleared).sum())
    found = Bound(
        missed_at_most=at_most,
        dismissed=len(audit),
        answered=len(answers),
        found=int(answers.sum()),
        missed_at_most_if_twins_agree=min(at_most, in_doubt),
        audits=audit.number,
        started=audit.started,
        unread=_unread(audit, fit),
    )
    return _compared(found, audit, fit, "dismissed") if compare else found


def precision(audit: Audit, fit: Fit, compare: bool) -> Precision:
    classes = fit.settings.classes
    tags = [fit.verdicts[id].agreed for id in audit.answered(fit.verdicts)]
    maybe, surely = (
        np.array(found, bool) for found in ([t != classes[0] for t in tags], [t in classes[1:] for t in tags])
    )
    low, high = bound.share_interval(len(audit), maybe, surely) if len(audit) else (0.0, 1.0)
    found = Precision(
        flagged=len(audit),
        answered=len(tags),
        events=int(surely.sum()),
        low=low,
        high=high,
        unsure=int((maybe & ~surely).sum()),
        started=audit.started,
        unread=_unread(audit, fit),
    )
    return _compared(found, audit, fit, "flagged") if compare else found
