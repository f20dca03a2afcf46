"""A project's methods that take in rows and change settings."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from raresift.cluster.connection import Cluster, connect
from raresift.cluster.files import Sorting, sources_of
from raresift.io.columns import ReadOptions
from raresift.io.formats.read import Source
from raresift.io.keywords import with_options
from raresift.io.schema.recognition import later_sources
from raresift.messages import notice, plural
from raresift.project.adding import intake
from raresift.project.adding.intake import Intake, as_given
from raresift.project.adding.reopening import reopen
from raresift.project.fitting.current_rows import EDITION
from raresift.project.fitting.novel_rows import FirstRows
from raresift.project.methods.policy_methods import PolicyMethods
from raresift.project.status import stopping
from raresift.project.tags import outgrown_tags, tagging
from raresift.project.tuning import policy_store
from raresift.project.tuning.setting_changes import SettingChanges, changes_cards, tell_of_counters
from raresift.rows.stored import Rows
from raresift.scoring.heard_severities import after_arrival, after_change
from raresift.scoring.settings import Settings
from raresift.store.journal import Entry


def intake_of(
    data: Source, options: ReadOptions, sort: Sorting, cluster: Cluster | None, folder: Path
) -> Intake:
    if cluster is None:
        return Intake(sort(data), options)
    return Intake(sources_of(cluster, data, options, sort, folder), options, cluster)


class RowMethods(PolicyMethods):
    def _begin_edition(self) -> None:
        self.database.put(EDITION, (self.database.get(EDITION) or 0) + 1)

    def list_parts(self, documents: intake.Documents) -> None:
        """For use inside the transaction that makes new rows part of the project."""
        FirstRows.fix(self.database, before := self.rows)
        known = set(lines.parts if (lines := self.line_rows) else ())
        self.database.put_all(documents)
        if self.settings.policy and (lines := self.line_rows):
            new = Rows(lines.folder, lines.schema, [part for part in lines.parts if part not in known])
            graded = after_arrival(before.schema, self.schema, new, self.settings.policy)
            self.database.put("schema", graded.to_dict())
        settings = self.settings.renamed(self.schema.renamed)
        self.database.put("settings", replace(settings, threshold_score=None).to_dict())
        stopping.mark_change(self.database, self.journal.snapshot()[0])
        if self.line_rows:
            with self.journal.writing() as entries:
                changed = outgrown_tags.changed_under_old_tags(self.journal.snapshot()[1], before, self.rows)
                entries += [Entry(id, kind="changed") for id in sorted(changed)]

    @with_options(ReadOptions)
    def add(
        self,
        data: Source,
        *,
        time: str | None = None,
        entity: str | None = None,
        detector: str | None = None,
        message: str | None = None,
        severity: str | None = None,
        context: str | Sequence[str] = (),
        ignore: str | Sequence[str] = (),
        scheduler: str | None = None,
        **reading: Any,
    ) -> int:
        """Bring in more rows, and give the number that were new. Tags stay.

        `time`, `entity`, `detector`, `message`, `severity`, `context` and `ignore` are as in `create`. They
        describe a log of a new shape, and hold for its files from then on.
        `scheduler` is the address of a Dask cluster that is to do the work.
        """
        said: dict[str, Any] = {"time": time, "entity": entity, "detector": detector, "message": message}
        said |= {"severity": severity, "context": context, "ignore": ignore}
        schema = (self.line_rows or self.rows).schema
        record = {"options": as_given(said | reading)}
        reading = intake.with_year_hint(reading, self.database)
        options = schema.options.updated(**reading)
        sort = partial(
            later_sources, schema=schema, reading=reading, said={k: v for k, v in said.items() if v}
        )
        with connect(scheduler) if scheduler else nullcontext() as cluster:
            incoming = intake_of(data, options, sort, cluster, self.folder)
            added = self.take_in(replace(incoming, followed=self._followed(data), record=record))
            if cluster:
                self.fill_cache(cluster)
        return added

    def _followed(self, data: Source) -> list[str]:
        """Only a `Project` can be watched."""
        return []

    def take_in(self, incoming: Intake, by_watch: bool = False) -> int:
        with self.writing_parts() as writer:
            reopen(self.database, self.contents())
            before = self.contents()
            documents = replace(incoming, may_refuse=not by_watch).more_rows(self.database, before, writer)
            earlier = self._outdated_ids()
            with self.database.transaction():
                if documents:
                    self.list_parts(documents)
                    if not by_watch:
                        self._begin_edition()
            added, grown = len(self.rows) - len(before.rows), self._outdated_ids() - earlier
        if grown:
            notice(f"{plural(len(grown), 'tagged row')} gained alerts, and will be offered again.")
        return added

    def _outdated_ids(self) -> set[str]:
        return {id for id, verdict in self.verdicts()[1].items() if verdict.outdated}

    @with_options(SettingChanges)
    def tune(self, **changes: Any) -> Settings:
        """Change settings; tags stay."""
        wanted = SettingChanges(**changes)
        cells = None if wanted.policy is None else self._read_policy(wanted.policy, **wanted.reading)
        # Rows on their way in have not been checked against a new role.
        wanted_roles = bool(wanted.roles or wanted.levels)
        turn = self.writing_parts() if wanted_roles else nullcontext()
        with turn, self.journal.writing() as entries:
            if lines := self.line_rows:
                wanted, line_schema = wanted.for_log(lines.schema, self.schema)
                self.database.put("line_schema", line_schema.to_dict())
            before, schema = self.settings, wanted.schema(self.rows)
            policy = (
                before.policy if cells is None else policy_store.signed(cells, before.policy, wanted.reviewer)
            )
            begun = (
                before if policy == before.policy else replace(before, policy=policy, threshold_score=None)
            )
            settings = wanted.settings(begun, schema, lines.schema if lines else None)
            if wanted.on is not None:
                policy = policy_store.signed(settings.policy.frame, before.policy, wanted.reviewer)
                settings = replace(settings, policy=policy)
            policy_store.record(self.database, before.policy, policy, wanted.reviewer)
            wanted.check_entities(self.rows)
            entries += tagging.renamings(before.classes, settings.classes, self.journal)
            schema = after_change(schema, self.line_rows, before.policy, policy)
            if schema != self.schema or changes_cards(before, settings):
                stopping.mark_change(self.database, self.journal.snapshot()[0])
            if wanted_roles:
                self._begin_edition()
            if schema.time != self.schema.time:
                intake.change_time(self.database, self.rows, schema)
            self.database.put("schema", schema.to_dict())
            if settings.threshold_score is not None and settings.threshold_share is None:
                share = self._prepare(self.contents(), settings).set_aside / len(self.rows)
                settings = replace(settings, threshold_share=share)
            self.database.put("settings", settings.to_dict())
        if cells is not None:
            self._tell_of_policy(before.policy, policy)
        if wanted_roles or wanted.method:
            tell_of_counters(schema, settings)
        return settings
