"""Checking what people say, and turning it into entries of the journal."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from raresift.errors import InputError
from raresift.io.tag_sheets import HOW, SheetTag
from raresift.project.tags.outgrown_tags import alerts_in
from raresift.rows.stored import Rows
from raresift.scoring.settings import Settings
from raresift.store.journal import Entry, Held, Journal, Verdict

LONGEST_NOTE = 10_000
LONGEST_NAME = 200


def new_entries(
    said: Sequence[SheetTag], rows: Rows, settings: Settings, journal: Journal, *, settle: bool = False
) -> list[Entry]:
    """Entries for the statements that change something. One fault refuses them all."""
    entries = checked_entries(said, rows, settings, journal, settle=settle)
    return entries if settle else [entry for entry in entries if _is_news(entry, journal)]


def checked_entries(
    said: Sequence[SheetTag], rows: Rows, settings: Settings, journal: Journal, *, settle: bool = False
) -> list[Entry]:
    """One entry for each row and reviewer, whether it is news or not."""
    entries: dict[tuple[str, str], tuple[Entry, SheetTag]] = {}
    held_now = alerts_in(rows, [statement.id for statement in said if statement.held is None])
    for statement, position in zip(said, rows.positions(s.id for s in said), strict=True):
        try:
            if position < 0:
                raise _unknown_id(statement.id, in_sheet=bool(statement.where))
            entry = _entry(statement, settings, journal.verdict(statement.id), settle)
            if entry.held is None:
                entry = replace(entry, held=held_now.get(entry.id))
            first, source = entries.setdefault((entry.id, entry.reviewer), (entry, statement))
            if first.tag != entry.tag:
                raise InputError(
                    f"{entry.id!r} is tagged {entry.tag!r} here and {first.tag!r} at "
                    f"{source.where}. Keep one."
                )
            if entry.note not in first.note:
                both = "\n".join(filter(None, (first.note, entry.note)))
                entries[entry.id, entry.reviewer] = replace(first, note=both), source
        except InputError as error:
            if not statement.where:
                raise
            raise InputError(f"{statement.where}: {error} No tag from the sheet was taken.") from None
    return [
        _settlement(entry, journal.verdict(entry.id)) if settle else entry for entry, _ in entries.values()
    ]


def as_one_verdict(entries: Sequence[Entry]) -> list[Entry]:
    """The first is for the row that was read, and the others go along with it."""
    return [*entries[:1], *(replace(entry, kind="along") for entry in entries[1:])]


def taking_back(entries: Sequence[Entry]) -> list[Entry]:
    """Entries that undo these, the last one first."""
    return [Entry(e.id, reviewer=e.reviewer, kind="undo", undoes=e.seq) for e in reversed(entries)]


def _settlement(entry: Entry, verdict: Verdict | None) -> Entry:
    """It replaces every tag on its row, so it carries on the notes of those that it upholds."""
    notes = [entry.note]
    for upheld in verdict.tags if verdict else ():
        if upheld.tag == entry.tag and not any(upheld.note in note for note in notes):
            signed = upheld.reviewer not in ("", entry.reviewer)
            notes.append(f"{upheld.reviewer}: {upheld.note}" if signed else upheld.note)
    return replace(entry, kind="settle", note="\n".join(filter(None, notes)))


def position_of(rows: Rows, id: str) -> int:
    if (position := int(rows.positions([str(id)])[0])) < 0:
        raise _unknown_id(str(id))
    return position


def _unknown_id(id: str, in_sheet: bool = False) -> InputError:
    mangled = " A spreadsheet may have changed it: keep the id column as text, or use an .xlsx sheet."
    return InputError(
        f"No row has the id {id!r}." + (mangled if in_sheet else " Use one from `queue` or `score`.")
    )


def _entry(statement: SheetTag, settings: Settings, verdict: Verdict | None, settle: bool) -> Entry:
    reviewer = (statement.reviewer or "").strip()
    before = verdict.by(reviewer) if verdict else None
    earlier = before.note if before else ""
    note = statement.note if statement.note is not None else "" if settle else earlier
    if (len(note) > LONGEST_NOTE and note != earlier) or len(reviewer) > LONGEST_NAME:
        raise InputError(
            f"A note may have {LONGEST_NOTE:,} characters and a name {LONGEST_NAME}. Shorten it."
        )
    entry = Entry(
        statement.id,
        settings.tag_named(statement.tag),
        note,
        reviewer,
        kind="along" if statement.along else "tag",
        held=statement.held,
        imported=statement.imported,
    )
    return replace(entry, time=statement.time) if statement.time else entry


def _is_news(entry: Entry, journal: Journal) -> bool:
    if journal.has_said(entry):
        return False
    verdict = journal.verdict(entry.id)
    if not verdict or verdict.outdated or not (before := verdict.by(entry.reviewer)):
        return True
    saw_more = _is_more(entry.held, before.held) or _is_more(entry.held, verdict.held)
    return saw_more or (before.tag, before.note) != (entry.tag, entry.note)


def _is_more(held: Held | None, seen: Held | None) -> bool:
    return seen is not None and any(count > seen.get(kind, 0) for kind, count in (held or {}).items())


def tag_table(verdicts: Mapping[str, Verdict], full: bool = False) -> pl.DataFrame:
    entries = sorted((entry for verdict in verdicts.values() for entry in verdict.tags), key=lambda e: e.seq)
    text = dict.fromkeys(("id", "tag", "note", "reviewer"), pl.String())
    table = pl.DataFrame(
        [(e.id, e.tag, e.note, e.reviewer, e.time) for e in entries],
        schema={**text, "time": pl.Datetime("us", "UTC")},
        orient="row",
    )
    if not full:
        return table
    held = [None if e.held is None else json.dumps(e.held, ensure_ascii=False) for e in entries]
    how = [_how(entry, verdicts[entry.id]) for entry in entries]
    return table.with_columns(how=pl.Series(how, dtype=pl.String), held=pl.Series(held, dtype=pl.String))


def _how(entry: Entry, verdict: Verdict) -> str:
    """A row that was read stays so, though only tags that went along are in force on it."""
    was_read_earlier = verdict.read and all(tag.kind == "along" for tag in verdict.tags)
    was_shown_earlier = verdict.was_shown and all(tag.imported for tag in verdict.tags)
    flags = entry.kind == "along" and not was_read_earlier, entry.imported and not was_shown_earlier
    return next(word for word, meaning in HOW.items() if meaning == flags)


def renamings(old: Sequence[str], new: Sequence[str], journal: Journal) -> list[Entry]:
    """Entries that carry tags over to new class names. No class that has tags may vanish."""
    spelled = {name.casefold(): name for name in new}
    used = {entry.tag for entry in journal.statements()}
    in_force = {entry.tag for verdict in journal.snapshot()[1].values() for entry in verdict.tags}
    entries = []
    for place, name in enumerate(old):
        successor = spelled.get(name.casefold())
        if not successor and len(old) == len(new) and new[place].casefold() not in map(str.casefold, old):
            successor = new[place]
        if not successor and name in in_force:
            raise InputError(
                f"Rows are tagged {name!r}, which is not among the new classes. To rename it, give as many "
                "classes as before, with the new name in its place; add further classes afterwards."
            )
        if name in used and successor != name:
            # Replaced tags of a dropped class can come back through undo, and are then unsure.
            entries.append(Entry(kind="rename", tag=name, note=successor or "unsure"))
    return entries
