"""The incidents that a report has room for."""

from dataclasses import dataclass

import polars as pl

from raresift.explain.telling_values import Telling
from raresift.incidents.accounts import STATUSES, Incident, IncidentAccounts
from raresift.project.fitting.fit import Fit
from raresift.report.facts.findings import MOST_CONTEXT, MOST_KINDS, Basis, notes_on
from raresift.review.records import Record, cell_text
from raresift.review.sensor_plots import sensor_plots
from raresift.review.time_axis import Axis

MOST_TOLD = {"confirmed": 40, "suspected": 10, "novel": 10}
ON_FIRST_PAGE = 8
MOST_EPISODES = 12


@dataclass(frozen=True)
class IncidentPlots:
    """Places are shares of the time axis."""

    sensors: list[Record]  # from `sensor_plots`
    episodes: list[tuple[float, float]]
    ticks: list[tuple[float, str]]


@dataclass(frozen=True)
class IncidentSummary:
    number: int
    incident: Incident
    basis: Basis
    labels: list[str]
    peak: float | None
    context: dict[str, str]  # of its clearest row
    notes: list[str]
    fields: Telling
    plots: IncidentPlots | None


@dataclass(frozen=True)
class Incidents:
    totals: dict[str, int]  # by status
    told: list[IncidentSummary]  # in the order of `raresift incidents`
    first_page: list[IncidentSummary]  # the weightiest, by status and then in order of time
    short_runs: int
    most_episodes: int = MOST_EPISODES


def incidents_of(fit: Fit) -> Incidents:
    accounts = fit.accounts()
    place = pl.int_range(pl.len()).over("status")
    ids = accounts.table.filter(place < pl.col("status").replace_strict(MOST_TOLD, return_dtype=pl.Int64))
    listed = list(accounts.incidents(ids["incident"]))
    leading = sorted(listed[:ON_FIRST_PAGE], key=lambda each: (STATUSES.index(each.status), each.start))
    listed = [*leading, *listed[ON_FIRST_PAGE:]]
    told = [
        _told(fit, accounts, number, *pair)
        for number, pair in enumerate(zip(listed, accounts.fields(listed), strict=True), 1)
    ]
    totals = {status: accounts.table.filter(status=status).height for status in STATUSES}
    return Incidents(totals, told, told[:ON_FIRST_PAGE], accounts.short_runs)


def _told(
    fit: Fit, accounts: IncidentAccounts, number: int, incident: Incident, fields: Telling
) -> IncidentSummary:
    clearest, rows = max(incident.episodes, key=lambda episode: episode.peak or 0), fit.prepared.rows
    shown = rows.schema.context[:MOST_CONTEXT]
    frame = rows.take(rows.positions([clearest.peak_id])) if shown else pl.DataFrame()
    own = accounts.rows_of(incident)
    by_policy = own.filter(~pl.col("tagged"))["policy"].count()
    known = sum(fit.verdicts[id].imported for id in own.filter("tagged")["id"] if id in fit.verdicts)
    named = {move.name for episode in incident.episodes for move in episode.moves}
    return IncidentSummary(
        number,
        incident,
        Basis.of(own["label"].count(), incident.rows_tagged, incident.rows_read, known, by_policy),
        own["label"].drop_nulls().unique(maintain_order=True).to_list(),
        clearest.peak,
        {name: text for name in shown if (text := cell_text(frame[0, name]))},
        notes_on(fit, incident.row_ids),
        dict(sorted(fields.items(), key=lambda pair: pair[0] not in named)[:MOST_KINDS]),
        None if fit.prepared.lines or number > ON_FIRST_PAGE else _plots(fit, accounts, incident),
    )


def _plots(fit: Fit, accounts: IncidentAccounts, incident: Incident) -> IncidentPlots:
    times = accounts.rows_of(incident).group_by("episode", maintain_order=True)
    spans = times.agg(first=pl.min("time"), last=pl.max("time") + accounts.grouping.step).drop("episode")
    first, last = spans.select(pl.min("first"), pl.max("last")).row(0)
    axis, sensors = sensor_plots(fit, incident, Axis.around(first, last, accounts.grouping, False))
    return IncidentPlots(sensors, [(axis.place(a), axis.place(b)) for a, b in spans.rows()], axis.ticks())
