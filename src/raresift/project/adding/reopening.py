"""A project takes in no row before its cut. Wrong dates may have put that cut far beyond the real rows."""

from dataclasses import replace

import numpy as np

from raresift.core.time.series import DAY, HOUR, NEVER
from raresift.project.adding.row_dates import times_of, today
from raresift.project.fitting.current_rows import Contents
from raresift.scoring.retention import DOCUMENT
from raresift.store.database import Database

FEW_HOURS = 48


def reopen(database: Database, now: Contents) -> None:
    """For the writer of parts. Move the cut back to the last dropped row, which loses nothing."""
    dropped, schema = now.dropped, now.taken.schema
    if not dropped or not dropped.holds_for(schema):
        return
    last = dropped.last_dropped
    cut = last + (schema.log.window if schema.log else 1)
    if dropped.first_time < today() < cut - DAY and len(np.unique(times_of(now.rows) // HOUR)) < FEW_HOURS:
        # Rows of the future were dropped too, and no real row can follow the past that they left.
        mended = replace(dropped, columns=[""])
    elif last > NEVER and cut < dropped.cut - DAY:
        mended = replace(dropped, cut=cut)
    else:
        return
    with database.transaction():
        database.put(DOCUMENT, mended.to_dict())
