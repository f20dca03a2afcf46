"""The public project: an open one, with the ways to make one and to write files from it."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import polars as pl

from raresift import notebook
from raresift.cluster.connection import connect
from raresift.disk import FilePath, write_whole
from raresift.errors import InputError
from raresift.export.bifxml import unless_network
from raresift.export.select import select_of
from raresift.io.columns import ReadOptions
from raresift.io.formats.folders import paths_of
from raresift.io.formats.frames import index_as_id
from raresift.io.formats.read import Source, check_pattern
from raresift.io.formats.write import TABLE_ENDINGS, write_table
from raresift.io.keywords import with_options
from raresift.io.overlap import can_overlap
from raresift.io.schema.recognition import first_sources
from raresift.messages import notice, some
from raresift.model.model_file import unless_model
from raresift.policy.table import Policy
from raresift.project import earlier_outputs
from raresift.project.adding import intake
from raresift.project.fitting import head_start
from raresift.project.methods.row_methods import intake_of
from raresift.project.project import OpenProject
from raresift.project.rules.fitted_rules import FittedRules
from raresift.project.tuning.setting_changes import tell_of_counters
from raresift.scoring.settings import Settings, class_names
from raresift.store.checksummed import checksum_problem
from raresift.store.journal import UNSURE
from raresift.store.overwriting import Objection, check_output

Names = str | Sequence[str]


class Project(OpenProject):
    """Get one from `Project.create` or `Project.open`."""

    @classmethod
    def open(cls, folder: FilePath) -> Self:
        """Open the project in a folder."""
        return cls(folder)

    @classmethod
    @with_options(ReadOptions)
    def create(
        cls,
        folder: FilePath,
        data: Source,
        *,
        id: str | None = None,
        time: str | None = None,
        entity: str | None = None,
        context: Names = (),
        ignore: Names = (),
        roles: Mapping[str, str] | None = None,
        levels: Mapping[str, Names] | None = None,
        detector: str | None = None,
        message: str | None = None,
        window: str | int | None = None,
        severity: str | None = None,
        value: str | None = None,
        classes: str | Sequence[object] | None = None,
        method: str | None = None,
        start_from: "FilePath | OpenProject | None" = None,
        scheduler: str | None = None,
        **reading: Any,
    ) -> Self:
        """Copy rows into a new project. `data` is a path, a list of paths, or a Polars or pandas frame.

        `id`: the column that names each row. By default rows are numbered from 1.
        `time`, `entity`: the columns that say when each row happened, and whose it is.
        `context`: columns that are shown, but not read by the model.
        `ignore`: columns that are neither shown nor read.
        `roles`: what some columns are for, such as {"port": "category"}. The others are guessed.
        `levels`: each ordered column's words, from the lowest up.
        `detector`: in a log with one line per alert, the column that names its kind.
        `message`: in place of `detector`, a column of free text in which the kinds are to be found.
        `window`: the length of time, such as "5m", in which alerts are counted.
        `severity`: the column that says how grave each alert is.
        `value`: where each line is one reading of the sensor in `detector`, the column that holds it.
        `classes`: their names, the uninteresting one first.
        `method`: "adaptive", the default, or "paper".
        `start_from`: another project. This one takes its options, and what its tags taught.
        `scheduler`: the address of a Dask cluster that is to do the work.
        """
        settings, options, lessons = Settings(), ReadOptions(**reading), []
        if options.pattern:
            check_pattern(data, options)
        said = {
            "id": id,
            "time": time,
            "entity": entity,
            "context": context,
            "ignore": ignore,
            "detector": detector,
            "message": message,
            "window": window,
            "severity": severity,
            "value": value,
            "roles": roles or {},
            "levels": {name: class_names(order) for name, order in (levels or {}).items()},
        }
        given = said | reading | {"classes": classes, "method": method}
        if start_from is not None:
            with cls(start_from.folder if isinstance(start_from, OpenProject) else start_from) as other:
                given["start_from"] = other.folder.resolve().name
                source, lessons = (other.line_rows or other.rows).schema, other.fit().lessons()
                settings = head_start.settings_of(other.settings, other.schema, bool(source.log))
            options = ReadOptions(**head_start.reading_of(source)).updated(**reading)
            said = head_start.layout_of(source, data, options, said)
        named = settings.classes if classes is None else class_names(classes)
        settings = replace(settings, classes=named, method=settings.method if method is None else method)
        begun = {"settings": settings.to_dict(), head_start.DOCUMENT: lessons}
        if said["id"] is None and said["detector"] is None and said["message"] is None:
            said["id"] = index_as_id(
                data, taken=[time, entity, context, ignore, *(roles or ()), *(levels or ())]
            )
        record = {"options": intake.as_given(given), "settings": replace(settings, policy=Policy()).to_dict()}
        with connect(scheduler) if scheduler else nullcontext() as cluster:
            sort = partial(first_sources, options=options, said=said)
            intake.create(Path(folder), begun, said, record, partial(intake_of, data, options, sort, cluster))
            project = cls(folder)
            tell_of_counters(project.schema, settings)
            if cluster:
                project.fill_cache(cluster)
        return project

    def __repr__(self) -> str:
        return f"<Project {self.folder}>"

    def _repr_html_(self) -> str:
        facts, roles = self.status(), defaultdict(list)
        for column in self.schema.columns:
            roles[column.role].append(column.name)
        counts = ("rows", "detectors", "method", "tags", "events")
        return notebook.panel(
            f"Project {self.folder.name}",
            notebook.table(counts, [[facts[name] for name in counts]]),
            notebook.table(("role", "columns"), ((role, some(names, 12)) for role, names in roles.items())),
        )

    def write_sheet(self, sheet: pl.DataFrame, path: FilePath, *, force: bool = False) -> None:
        """It replaces only a sheet whose tags and notes are all stored, unless `force` is set."""
        self.check_output(path, earlier_outputs.unless_stored_sheet(self, sheet.columns), force)
        write_table(sheet, Path(path), choices={"tag": [*self.settings.classes, UNSURE]})

    def report(self, path: FilePath, truth: str | None = None, *, force: bool = False) -> None:
        """Write one HTML file. `truth` names a column of known answers.

        `force` replaces a file that is not an earlier output of this kind.
        """
        from raresift.report.facts import write_report  # its charts are slow to import
        from raresift.report.page import check_path

        check_path(Path(path))
        self.check_output(path, earlier_outputs.unless_report, force)
        write_report(self, path, truth)

    def rules(self) -> pl.DataFrame:
        """One line per rule that flags events or, in an alert log, suppresses noise. None is applied."""
        return FittedRules.of(self.fit()).table(self.database)

    def export(self, path: FilePath, *, force: bool = False) -> None:
        """Write the model (.json, .sql), Sigma rules (.yml), the network (.bifxml) or the tags (a table).

        `force` replaces a file that is not an earlier output of this kind.
        """
        path = Path(path)
        if path.suffix.lower() == ".json":
            self.check_output(path, unless_model, force)
            self.model().check_ready()
            self.model().save(path, force=force)
        elif path.suffix.lower() == ".bifxml":
            self.check_output(path, unless_network, force)
            self.model().save_network(path, force=force)
        elif path.suffix.lower() == ".sql":
            self.check_output(path, checksum_problem, force)
            write_whole(path, select_of(self.model()))
            if self.settings.policy:
                notice("The SQL leaves the policy out, so rows that it matches may get other labels there.")
        elif path.suffix.lower() in (".yml", ".yaml"):
            self.check_output(path, checksum_problem, force)
            write_whole(path, FittedRules.of(self.fit()).sigma())
        elif path.suffix.lower() in TABLE_ENDINGS:
            tags = self.tags(full=True)
            self.check_output(path, earlier_outputs.unless_stored_tags(self, tags.columns), force)
            write_table(tags, path)
        else:
            raise InputError(
                f"Cannot tell what to write to {path.name}. End it in .json for the model, "
                ".sql for it as a SELECT, .yml for Sigma rules, .bifxml for its Bayesian network, or "
                f"{', '.join(TABLE_ENDINGS)} for the tags."
            )

    @with_options(ReadOptions)
    def watch(
        self,
        data: FilePath | Sequence[FilePath],
        *,
        once: bool = False,
        out: FilePath | None = None,
        post: str | None = None,
        notify: str | Sequence[str] | None = None,
        keep: str | None = None,
        show: Callable[[str], object] | None = None,
        **reading: Any,
    ) -> list[dict[str, Any]]:
        """Follow files and folders: add what is new, and report incidents.

        `once`: take in what is there, and give the records. Otherwise the call does not return.
        `out`: a file to which each record is appended, as a line of JSON.
        `post`: an address to which each record is sent.
        `notify`: Apprise addresses of chats, mail or pagers. By default, those in RARESIFT_NOTIFY.
        `keep`: how long rows are kept, such as "90d".
        `show`: is called with the JSON line of each record. A lasting watch with no other outlet prints them.
        """
        from raresift.watch.notifying import addresses_in
        from raresift.watch.watcher import watch

        paths = [data] if isinstance(data, str | os.PathLike) else data
        if not isinstance(paths, Sequence) or not paths:
            raise InputError("A watch follows files. Give a path, or a list of paths.")
        notify = addresses_in(notify)
        if not (once or out or show or notify) and post is None:
            show = partial(print, flush=True)
        sources = list(dict.fromkeys(Path(path).absolute() for path in paths))
        file = Path(out) if out else None
        return watch(
            self,
            sources,
            once=once,
            out=file,
            post=post,
            notify=notify,
            keep=keep,
            show=show,
            reading=reading,
        )

    def _followed(self, data: Source) -> list[str]:
        from raresift.watch.followed import read_to_their_end

        schema = (self.line_rows or self.rows).schema
        if schema.id or can_overlap(schema) or isinstance(data, pl.LazyFrame) or hasattr(data, "columns"):
            return []
        return read_to_their_end(self.database, paths_of(data))

    def check_output(self, path: FilePath, objection: Objection, force: bool) -> None:
        """Refuse a path where writing would destroy an input, or anything that `objection` names."""
        earlier_outputs.check_not_input(Path(path), self, objection)
        check_output(Path(path), objection, force)
