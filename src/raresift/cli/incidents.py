"""Incidents on a terminal. A reason is too long for a table, so each is a paragraph."""

from typing import TYPE_CHECKING

from raresift.cli.terminal import cell, say, show
from raresift.messages import plural

if TYPE_CHECKING:
    import polars as pl

    from raresift.incidents.accounts import Incident

INCIDENTS_ON_SCREEN = 15
LONGEST_ENTITIES = 100  # characters. A name may hold a comma, so the list cannot be cut by names.


def show_incidents(table: "pl.DataFrame") -> None:
    for id, status, start, end, entities, rows, read, reason in table.head(INCIDENTS_ON_SCREEN).iter_rows():
        when = cell(start) + (f" to {cell(end)}" if end != start else "")
        show(f"{id}\n  {status}, {f'{when}, ' if when else ''}{plural(rows, 'row')} ({read:,} read)")
        if entities:
            show(f"  on {entities[:LONGEST_ENTITIES]}{'...' * (len(entities) > LONGEST_ENTITIES)}")
        show(f"  {reason}\n")
    if table.height > INCIDENTS_ON_SCREEN:
        say(f"Showing {INCIDENTS_ON_SCREEN} of {table.height:,} incidents. --out FILE has all.")
    say("`raresift explain PROJECT ID` tells one in full." if table.height else "There is no incident.")


def show_account(incident: "Incident") -> None:
    from raresift.explain.telling_values import KINDS_IN_WORDS, fields_in_lines

    show(f"{incident.headline}\nReason: {incident.reason}\n{incident.basis}.")
    for episode in incident.episodes:
        rows = f"{plural(len(episode.row_ids), 'row')}, {episode.rows_read:,} read"
        show(f"\n{episode.when}  {episode.entity or ''}".rstrip())
        for line in episode.lines:
            show(f"  {line}")
        for link in episode.links:
            show(f"  Linked because {link.words}.")
        show(f"  {episode.id}: {episode.status}, {rows}. Clearest row: {episode.peak_id}")
    if incident.history:
        show("\nHistory")
    for line in incident.history:
        show(f"  {line}")
    if incident.fields:
        show("\nTelling values")
    for kind, values in list(incident.fields.items())[:KINDS_IN_WORDS]:
        show(f"  {kind}")
        for line in fields_in_lines(values):
            show(f"      {line}")
