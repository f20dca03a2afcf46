"""The incidents that new rows or new tags may have changed, grouped as they are among all rows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from raresift.core.arrays import chunks
from raresift.incidents.accounts import CONFIRMED, DISMISSED, NOVEL, SUSPECTED, Incident, IncidentAccounts
from raresift.incidents.grouping import INCIDENT
from raresift.incidents.revisions import Candidate
from raresift.model.model import Model
from raresift.model.pipeline import ScoredRows
from raresift.project.fitting.current_rows import Contents
from raresift.project.project import OpenProject
from raresift.project.tags.stored_incidents import judged_status
from raresift.project.watching import recent_scores
from raresift.project.watching.arrivals import positions_after
from raresift.rows.clock import as_known
from raresift.store.incidents import IncidentStore, StoredIncident
from raresift.store.journal import Verdict


@dataclass(frozen=True, eq=False)
class RecentIncidents:
    scored: ScoredRows
    ids: list[str]  # of those that were asked for, in order of time

    @property
    def accounts(self) -> IncidentAccounts:
        return self.scored.accounts

    def candidates(self, news: Collection[str], open_since: int, now: int) -> Iterator[Candidate]:
        """`news` are ids of rows. An incident with no row since `open_since`, and no news, is closed."""
        rows = self.accounts.rows.filter(pl.col("incident").is_in(self.ids))
        ranked = rows.sort("probability", "novelty", descending=True, nulls_last=True, maintain_order=True)
        has_news = pl.col("id").is_in(list(news)).any()
        signs = pl.col("signs").explode().struct
        facts = ranked.group_by("incident").agg(
            likeliest="id",
            kinds=pl.col("kinds").explode().drop_nulls().unique().sort(),
            fired=signs["name"].drop_nulls().unique(),
            surprising=signs["name"].filter(signs["new"]).drop_nulls().unique(),
            policy=pl.col("policy").filter(pl.col("id").is_in(list(news))).drop_nulls().unique().sort(),
            has_news=has_news,
            is_open=has_news | (pl.max("time") >= open_since),
            has_ended=pl.max("time") < now - self.accounts.grouping.near,
        )
        by_id = facts.rows_by_key("incident", named=True, unique=True)
        return (Candidate(incident, **by_id[incident.id]) for incident in self.accounts.incidents(self.ids))


def incidents_since(
    project: OpenProject, time: int, stored: Sequence[StoredIncident], memory: int
) -> RecentIncidents:
    """Those with a row at that time or later, and the `stored` ones. `memory` is a guess at the grouping's.

    An incident may have begun before the rows that were scored. Then earlier rows are asked for.
    """
    wanted = (pl.col("time") >= time) | pl.col("id").is_in([row for each in stored for row in each.row_ids])
    since = min([time, *(each.first for each in stored if each.first is not None)]) - 2 * memory
    while True:
        scored = recent_scores.scored_since(project, since)
        assert scored.model.time
        rows = scored.grouped.rows.drop_nulls(["incident", "position"])
        found = rows.filter(wanted.any().over("incident")).sort("time", "incident")
        known = map(project.incident_store.get, project.incident_store.holding(found["id"].to_list()))
        starts = [time, *found["time"][:1], *(e.first for e in known if e and e.first is not None)]
        needed = min(starts) - scored.model.time.grouping.memory
        if needed >= since:
            return RecentIncidents(scored, found["incident"].unique(maintain_order=True).to_list())
        since = needed - (time - needed)


def rows_as_incidents(
    model: Model, now: Contents, total: int, store: IncidentStore, verdicts: Mapping[str, Verdict]
) -> list[Candidate]:
    """Without time, an event row is an incident of its own. Rows that show the same new thing are one."""
    found: dict[str, Incident] = {}
    by_reason: dict[str, str] = {}
    for id, is_event, by_policy, reason, time, entity in _flagged(model, now, total):
        if judged_status([id], verdicts, model.classes[0]) == DISMISSED:
            continue
        name = INCIDENT + id
        if not is_event:
            name = by_reason[reason] = by_reason.get(reason) or store.with_reason(reason) or name
        if name not in found:
            stored, status = store.get(name), SUSPECTED if is_event else NOVEL
            blank = Incident(name, status, time, time, "", [], [], 0, 0, reason, [], by_policy=by_policy)
            found[name] = _continued(model, blank, stored, verdicts) if stored else blank
        found[name].row_ids.append(id)
        if entity and entity not in found[name].entities:
            found[name].entities.append(entity)
        found[name] = replace(found[name], end=time)
    return [Candidate(_judged(model, each, verdicts), each.row_ids, has_news=True) for each in found.values()]


def retagged_rows_as_incidents(
    model: Model, stored: Sequence[StoredIncident], verdicts: Mapping[str, Verdict]
) -> Iterator[Candidate]:
    """Without time, those of the stored incidents that are now confirmed."""
    for each in stored:
        blank = Incident(each.id, NOVEL, None, None, "", [], [], 0, 0, each.reason, [])
        incident = _judged(model, _continued(model, blank, each, verdicts), verdicts)
        if incident.status == CONFIRMED:
            yield Candidate(incident, incident.row_ids, is_open=False)


def _continued(
    model: Model, blank: Incident, stored: StoredIncident, verdicts: Mapping[str, Verdict]
) -> Incident:
    rows = [id for id in stored.row_ids if judged_status([id], verdicts, model.classes[0]) != DISMISSED]
    start, end = as_known(pl.Series([stored.first, stored.last], dtype=pl.Int64), False)
    return replace(blank, start=start, end=end, entities=list(stored.entities), row_ids=rows)


def _judged(model: Model, incident: Incident, verdicts: Mapping[str, Verdict]) -> Incident:
    is_confirmed = judged_status(incident.row_ids, verdicts, model.classes[0]) == CONFIRMED
    return replace(incident, status=CONFIRMED) if is_confirmed else incident


def _flagged(model: Model, now: Contents, total: int) -> Iterator[tuple]:  # type: ignore[type-arg]
    """Of each new flagged row: id, whether it is an event and by the policy, reason, time and entity."""
    positions, schema = positions_after(now, total), model.schema
    time, entity = (pl.col(model.headers[name]) if name else None for name in (schema.time, schema.entity))
    for some in chunks(len(positions), model.encoder.cells_per_row) if len(positions) else ():
        batch = now.rows.batch_at(positions[some])
        scores = model.scorer.decide(model.rate(batch))
        if len(own := np.flatnonzero((scores.label > 0) | scores.novel)):
            is_event = pl.Series(scores.label[own] > 0)
            table = model.table(batch[own], scores[own])
            shown = table.select(
                id=model.id_header,
                is_event=is_event,
                by_policy=pl.Series(scores.always[own] >= 0),
                reason="reason",
                time=time,
                entity=entity,
            )
            yield from shown.iter_rows()
