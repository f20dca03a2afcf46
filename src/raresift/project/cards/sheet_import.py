"""What a sheet's tags need beyond a single one: are they for these rows, and whose are they?"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from raresift.errors import InputError
from raresift.io.columns import Schema, fold
from raresift.io.tag_sheets import SheetTag
from raresift.messages import notice, plural, quoted, some
from raresift.project.cards.cards import HELD, MOST_SHEET_DETECTORS, SHEET_COLUMNS
from raresift.project.tags.outgrown_tags import alerts_in
from raresift.rows.stored import Rows
from raresift.rows.weights import renamed_in
from raresift.scoring.labeller import RESULTS
from raresift.store.journal import Entry, Journal, Verdict

_PLAIN_NUMBER = re.compile(r"(-?[0-9]{1,15})(?:[.,]([0-9]+))?")
_PLAIN_COUNT = re.compile(r"([0-9]{1,12}(?:[., ][0-9]{3}){0,3})(?:[.,]0{1,2})?")


def witnesses(schema: Schema) -> list[str]:
    """The columns by which a sheet's line can be told from another row."""
    names = [*filter(None, [schema.entity]), *(column.name for column in schema.detectors)]
    taken = Counter(map(fold, (*names, *SHEET_COLUMNS, *RESULTS, "episode", "incident")))
    return [name for name in names if taken[fold(name)] == 1]


def check_rows(said: Sequence[SheetTag], rows: Rows, counts_grow: bool) -> None:
    """Refuse a sheet that shows other values than the rows of its ids have.

    Half of a line must differ, so that an expert may correct a cell.
    """
    said = [tag for tag in said if tag.shown]
    shown = said[0].shown if said else {}
    if not (names := [name for name in witnesses(rows.schema) if fold(name) in shown]):
        return
    positions = rows.positions(tag.id for tag in said)
    frame = rows.take(positions[positions >= 0])
    lines = (tag for tag, position in zip(said, positions, strict=True) if position >= 0)
    for tag, *values in zip(lines, *(frame.get_column(name) for name in names), strict=True):
        stored = dict(zip(names, values, strict=True))
        agree = {name: _agrees(tag.shown[fold(name)].strip(), stored[name], counts_grow) for name in names}
        differing = [name for name in names if agree[name] is False]
        if differing and len(differing) >= sum(map(bool, agree.values())):
            name, value = differing[0], stored[differing[0]]
            raise InputError(
                f"{tag.where} does not show the row {tag.id!r}: {quoted(name)} is "
                f"{quoted(tag.shown[fold(name)])} there and "
                f"{quoted(value if isinstance(value, str) else f'{value:.15g}')} in the project. "
                "The sheet may be from another project, or its columns were sorted apart. If its ids are "
                "right, keep only id, tag and note. No tag from the sheet was taken."
            )


def _agrees(shown: str, stored: str | float | None, counts_grow: bool) -> bool | None:
    """None where the cell proves nothing: both are 0, or a spreadsheet may have rewritten it."""
    if isinstance(stored, str):
        return fold(shown) == fold(stored) if shown[:1].isalpha() and stored[:1].isalpha() else None
    if stored is None or not (parts := _PLAIN_NUMBER.fullmatch(shown)):
        return None
    whole, decimals = parts[1], parts[2] or ""
    number = float(f"{whole}.{decimals}")
    if stored % 1:  # with no decimals it may have been rounded, or taken for a date
        return abs(number - stored) <= max(10.0 ** -len(decimals), 1e-6 * abs(stored)) if decimals else None
    if number == stored == 0 or (counts_grow and number < stored):
        return None
    return stored in (number, float(whole + decimals))  # the mark may group thousands


def with_counts_shown(said: Sequence[SheetTag], rows: Rows) -> list[SheetTag]:
    """A log's row may have grown since its card was written. What the sheet does not tell counts as seen."""
    now = alerts_in(rows, [tag.id for tag in said if tag.shown])
    if not now:
        return list(said)
    kinds = [name for name in witnesses(rows.schema) if name != rows.schema.entity]
    shown = {name: at for at, name in enumerate(kinds) if fold(name) in said[0].shown}
    # Kinds are in the order of their arrival. A sheet had a column for each, unless there were too many.
    has_all = shown and len(shown) == max(shown.values()) + 1 and len(shown) <= MOST_SHEET_DETECTORS
    later = set(kinds[len(shown) :]) if has_all else set()

    def seen(tag: SheetTag, kind: str, count: int) -> int:
        if kind in shown and (parts := _PLAIN_COUNT.fullmatch(tag.shown[fold(kind)].strip())):
            return min(count, int(re.sub(r"\D", "", parts[1])))
        return 0 if kind in later else count

    def held(tag: SheetTag) -> dict[str, int]:
        with suppress(ValueError, TypeError):
            if listed := json.loads(tag.shown.get(HELD, "")):
                listed = renamed_in(dict(listed), rows.schema.renamed)
                return {
                    kind: min(count, int(listed[kind]))
                    for kind, count in now[tag.id].items()
                    if kind in listed
                }
        return {kind: n for kind, count in now[tag.id].items() if (n := seen(tag, kind, count))}

    return [replace(tag, held=held(tag)) if tag.shown and tag.id in now else tag for tag in said]


def attributed(
    said: Iterable[SheetTag], reviewer: str, journal: Journal, verdicts: Mapping[str, Verdict], settle: bool
) -> list[SheetTag]:
    """Each tag under its reviewer's name as first spelled. A sheet with no name repeats nobody's tag."""
    spelled = {fold(entry.reviewer): entry.reviewer for entry in reversed(journal.statements())}
    named = []
    for tag in said:
        name = (tag.reviewer or reviewer).strip()
        if tag.time:  # an export comes back as it was
            named.append(replace(tag, reviewer=name))
        elif name or settle or not _repeats(tag, verdicts.get(tag.id)):
            named.append(replace(tag, reviewer=spelled.setdefault(fold(name), name)))
    return named


def _repeats(tag: SheetTag, verdict: Verdict | None) -> bool:
    if not verdict or verdict.outdated or verdict.by(""):
        return False
    return any(fold(e.tag) == fold(tag.tag) and tag.note in (None, "", e.note) for e in verdict.tags)


def notice_changes(entries: Iterable[Entry], before: dict[str, Verdict]) -> None:
    changes = [
        f"{entry.id} ({earlier.tag} to {entry.tag})"
        for entry in entries
        if entry.id in before
        and (earlier := before[entry.id].by(entry.reviewer))
        and earlier.tag != entry.tag
    ]
    if changes:
        notice(f"The sheet changed {plural(len(changes), 'earlier tag')}: {some(changes)}.")
