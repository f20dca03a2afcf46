"""A project's methods that give labels, incidents, explanations and lines."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from raresift.core.arrays import chunks
from raresift.errors import InputError
from raresift.incidents.accounts import Incident, IncidentAccounts
from raresift.io.columns import ReadOptions
from raresift.io.formats.read import Source
from raresift.io.keywords import refuse_reading, with_options
from raresift.io.values.texts import stacked
from raresift.messages import quoted
from raresift.model.model import Model
from raresift.project.line_sets import LineSet
from raresift.project.methods.open_folder import OpenFolder
from raresift.project.tags import stored_incidents, stretches
from raresift.project.tags.tagging import position_of
from raresift.scoring.explainer import explain
from raresift.scoring.explanation import Explanation


class ResultMethods(OpenFolder):
    def model(self) -> Model:
        """The model as it is now, which labels new rows with no project beside it."""
        return self.fit().model()

    @with_options(ReadOptions)
    def score(self, data: Source | None = None, *, smooth: bool = False, **reading: Any) -> pl.DataFrame:
        """Label the project's rows, or the new ones in `data`, in their order.

        With time, `smooth` lets later rows speak too.
        """
        if data is None:
            refuse_reading(reading)
            return stacked(self.fit().score_in_parts(smooth)).collect()
        return self.model().score(data, smooth=smooth, **reading)

    @with_options(ReadOptions)
    def episodes(self, data: Source | None = None, *, smooth: bool = False, **reading: Any) -> pl.DataFrame:
        """One line per episode: a run of event or novel rows of one entity.

        `data` and `smooth` are as for `score`.
        """
        if data is None:
            return self._accounts(smooth, reading).episode_table
        return self.model().episodes(data, smooth=smooth, **reading)

    @with_options(ReadOptions)
    def incidents(
        self, data: Source | None = None, *, smooth: bool = False, all: bool = False, **reading: Any
    ) -> pl.DataFrame:
        """One line per incident: episodes that belong together. `explain` tells one in full.

        `data` and `smooth` are as for `score`. `all` adds those that were sent or judged, and are now
        dismissed or no longer flagged.
        """
        if all:
            if data is not None:
                raise InputError("Only the project's own incidents are stored. Leave out --all, or the data.")
            refuse_reading(reading)
            if smooth:
                self.fit().model("network").check_ready(smooth)
            return stored_incidents.with_unlisted(self.fit(), self.incident_store, smooth)
        if data is None:
            return self._accounts(smooth, reading).table
        return self.model().incidents(data, smooth=smooth, **reading)

    def _accounts(self, smooth: bool, reading: dict[str, Any]) -> IncidentAccounts:
        refuse_reading(reading)
        (fit := self.fit()).model("filter").check_timed()
        fit.model("network").check_ready(smooth)
        return fit.accounts(smooth)

    def timeline(self, id: str, around: int = 30) -> pl.DataFrame | None:
        """Up to `around` rows of the same entity on either side of a row; None if the project has no time."""
        fit = self.fit()
        return (
            stretches.timeline(fit, position_of(fit.prepared.rows, id), around)
            if fit.prepared.in_time
            else None
        )

    def explain(self, id: str) -> Explanation | Incident:
        """Why a row has its label, or the account of an episode or an incident."""
        if incident := self._incident_named(id):
            fields = self.fit().accounts().fields([incident])[0] if incident.episodes else {}
            return stored_incidents.with_history(
                replace(incident, fields=fields), self.incident_store, self.journal
            )
        return self.explain_row(id)

    def explain_row(self, id: str) -> Explanation:
        fit = self.fit()
        position, scored = position_of(fit.prepared.rows, id), fit.scored()
        batch, scores = scored.at(np.array([position]))
        found = explain(scored.model, batch, scores)
        if not scored.in_time or not (scores.label[0] > 0 or scores.novel[0]):
            return found
        return replace(
            found, **scored.grouped.rows.filter(position=position)["episode", "incident"].row(0, named=True)
        )

    def lines(
        self, id: str, most: int | None = 50, *, kind: str | None = None, find: str = ""
    ) -> pl.DataFrame | None:
        """The alert lines behind a row, episode or incident, by time; None if this is not an alert log.

        If there are more than `most`, it gives the first ones of every kind. `kind` keeps the lines of one
        kind of alert, and `find` those that hold all of some words.
        """
        if most is not None and most < 0:
            raise InputError(f"Ask for 0 or more lines, not {most}.")
        found = self.lines_of(id)
        return None if found is None else found.only(kind, find).page(0, most)

    def lines_of(self, id: str) -> LineSet | None:
        with self.database.reading():
            lines, rows = self.line_rows, self.rows
        if not lines:
            return None
        incident = self._incident_named(id)
        positions = rows.positions(incident.row_ids) if incident else np.array([position_of(rows, id)])
        if not (positions >= 0).any():
            raise InputError(f"The lines of {quoted(id)} have been dropped for their age.")
        keys = [name for name in (rows.schema.time, rows.schema.entity) if name]
        kept = positions[positions >= 0]
        windows = (rows.take(kept[some]).select(keys) for some in chunks(len(kept), len(rows.schema.columns)))
        return LineSet.behind(lines, rows.schema, pl.concat(windows), self.settings.policy)
