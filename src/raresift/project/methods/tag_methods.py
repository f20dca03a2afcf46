"""A project's methods that offer cards, and store and undo tags."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from raresift.errors import InputError
from raresift.io.columns import ReadOptions
from raresift.io.formats.read import Source
from raresift.io.keywords import with_options
from raresift.io.tag_sheets import SheetTag, read_tags
from raresift.project.cards import sheet_import
from raresift.project.cards.cards import HELD, Card, card_sheet
from raresift.project.cards.choice import next_cards
from raresift.project.methods.open_folder import OpenFolder
from raresift.project.status import stopping
from raresift.project.tags import incident_tags, known_incidents, stored_incidents, stretches, tagging
from raresift.project.tags.tagging import position_of


class TagMethods(OpenFolder):
    def queue(self, n: int = 10, *, skip: Collection[str] = ()) -> list[Card]:
        """The next `n` cards. Asking changes nothing. `skip` holds ids that someone else is reading."""
        if n < 0:
            raise InputError(f"Ask for 0 or more cards, not {n}.")
        return next_cards(self.database, self.fit(), n, skip)

    def sheet(self, cards: Sequence[Card]) -> pl.DataFrame:
        """Cards as a table with an empty `tag` column."""
        return card_sheet(self.fit(), cards)

    def tag(
        self, id: str, tag: str, note: str | None = None, reviewer: str = "", *, settle: bool = False
    ) -> None:
        """Store a verdict for good, with a `note` if you like.

        It replaces the last one of this `reviewer`; with `settle`, everyone's. The id of an episode or an
        incident tags all of its rows, and one `undo` takes them back.
        """
        self.store([SheetTag(str(id), tag, note, reviewer)], settle=settle)

    @with_options(ReadOptions)
    def import_tags(self, data: Source, reviewer: str = "", *, settle: bool = False, **reading: Any) -> int:
        """Store all tags of a sheet or none, and give the number that were new.

        `reviewer` goes with the tags that name none. `settle` replaces other reviewers' tags on those rows.
        """
        options = ReadOptions(timezone=self.schema.options.timezone).updated(**reading)
        beside = [*sheet_import.witnesses(self.schema), *[HELD] * bool(self.line_rows)]
        said = read_tags(data, options, beside, self.schema.entity)
        if any(tag.span for tag in said):
            said = known_incidents.by_row(said, self.fit().prepared)
        said = self._in_windows(said)
        with self.journal.writing() as entries:
            sheet_import.check_rows(said, self.rows, counts_grow=bool(self.line_rows))
            said, before = sheet_import.with_counts_shown(said, self.rows), self.verdicts()[1]
            said = sheet_import.attributed(said, reviewer, self.journal, before, settle)
            entries += tagging.new_entries(said, self.rows, self.settings, self.journal, settle=settle)
            stopping.mark_sheet(self.database, self.journal.snapshot()[0], len(entries))
        sheet_import.notice_changes(entries, before)
        return len(entries)

    def store(self, said: Sequence[SheetTag], *, settle: bool = False) -> int:
        in_windows = self._in_windows(said)
        store = self.incident_store
        is_incident = len(said) == 1 and self.rows.positions([in_windows[0].id])[0] < 0
        incident = (
            stored_incidents.incident_named(fit := self.fit(), store, said[0].id) if is_incident else None
        )
        with self.journal.writing() as entries:
            if incident:
                entries += incident_tags.judge(fit, self.journal, store, incident, said[0], settle)
            else:
                entries += tagging.new_entries(
                    in_windows, self.rows, self.settings, self.journal, settle=settle
                )
        return len(entries)

    def _in_windows(self, said: Sequence[SheetTag]) -> list[SheetTag]:
        if not (lines := self.line_rows):
            return list(said)
        return [replace(tag, id=known_incidents.window_of(tag.id, lines.schema)) for tag in said]

    def tag_stretch(
        self, first: str, last: str, tag: str, note: str | None = None, reviewer: str = ""
    ) -> int:
        """Tag an entity's rows from `first` to `last`. One `undo` takes them all back.

        `note` and `reviewer` are as for `tag`.
        """
        prepared = self.fit().prepared
        ids = stretches.between(prepared, position_of(prepared.rows, first), position_of(prepared.rows, last))
        said = [SheetTag(id, tag, note, reviewer) for id in ids]
        with self.journal.writing() as entries:
            news = tagging.new_entries(said, self.rows, self.settings, self.journal)
            entries += tagging.as_one_verdict(news)
        return len(ids)

    def undo(self, reviewer: str | None = None, *, id: str | None = None) -> str | None:
        """Take back the latest verdict, of anyone or of `reviewer`.

        With the `id` of a row, an episode or an incident, it is the latest on that, however long ago. Gives
        the id of the row that was read, or None if no verdict is left.
        """
        store, rows = self.incident_store, None
        if id is not None:
            if not (incident := self._incident_named(id := str(id))):
                position_of(self.rows, id)
            rows = set(stored_incidents.all_rows(incident, store) if incident else [id])
        with self.journal.writing() as entries:
            entries += incident_tags.undoing(self.journal, store, reviewer, rows)
        return entries[-1].id if entries else None

    def tags(self, *, full: bool = False) -> pl.DataFrame:
        """The tags in force: id, tag, note, reviewer, time.

        `full` adds `how` each was given and what its row `held`, as `export` does.
        """
        return tagging.tag_table(self.journal.snapshot()[1], full)
