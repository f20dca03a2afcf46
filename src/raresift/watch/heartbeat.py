"""How far the rows have come in time, and how regularly each entity reports, from new rows alone."""

import numpy as np
import polars as pl

from raresift.core.arrays import Ints
from raresift.core.time.series import DAY, HOUR, silent
from raresift.project.adding.row_dates import FAR_OFF, WILD_ROWS, reached
from raresift.project.watching.arrivals import ARRIVALS
from raresift.scoring.rulebook import NO_RULES, Rulebook
from raresift.store.watch_state import WatchState

ENTITIES = pl.Schema(
    {"entity": pl.String, "first": pl.Int64, "last": pl.Int64, "longest_gap": pl.Int64, "rows": pl.Int64}
)
REGULAR_ROWS = 50  # over a day or more. In a log, only an entity with so many is missed
MOST_ENTITIES = 20_000  # regular ones, and as many others. Those that reported last are remembered
MOST_TIMES, MOST_ROWS_AHEAD = 1000, 20_000
_IS_REGULAR = (pl.col("rows") >= REGULAR_ROWS) & (pl.col("last") - pl.col("first") >= DAY)


class Heartbeat:
    def __init__(self, state: WatchState) -> None:
        self._state = state

    @property
    def has_begun(self) -> bool:
        return bool(self._state.get("times"))

    @property
    def latest(self) -> int:
        """A time that the rows have surely reached."""
        return int(self._state.get("times")["latest"])

    @property
    def now(self) -> int:
        """The time of the last row that is not far ahead of that."""
        return int(self._state.get("times")["now"])

    @property
    def longest_pause(self) -> int:
        """In which no entity had a row. A longer one than `FAR_OFF` comes of a wrong date."""
        return int(self._state.get("times")["longest pause"])

    @property
    def entities(self) -> pl.DataFrame:
        return self._state.frame("heartbeat", ENTITIES)

    def forget(self) -> None:
        for name in ("times", "heartbeat", "rows ahead"):
            self._state.put(name, None)

    def take(self, new: pl.DataFrame, is_log: bool, rulebook: Rulebook = NO_RULES) -> None:
        """`new` are arrivals. Rows that lie far ahead wait until others have caught up with them."""
        before = self._state.get("times", {"sample": [], "longest pause": 0})
        time = np.sort(np.r_[before["sample"], new["time"].to_numpy()].astype(np.int64))
        latest = reached(time)
        now = int(time[max(int(np.searchsorted(time, latest + DAY, side="right")) - 1, 0)])
        rows = pl.concat([self._state.frame("rows ahead", ARRIVALS), new]).sort("time")
        self._state.put_frame("rows ahead", rows.filter(pl.col("time") > now).head(MOST_ROWS_AHEAD))
        rows = rows.filter(pl.col("time") <= now)
        believed = np.unique(rows["time"].to_numpy())
        if "now" in before:
            believed = np.r_[before["now"], believed[believed > before["now"]]]
        pauses = np.diff(believed)
        pause = int(pauses[pauses <= FAR_OFF].max(initial=before["longest pause"]))
        self._state.put(
            "times", {"sample": _sample(time, latest), "latest": latest, "now": now, "longest pause": pause}
        )
        self._state.put_frame("heartbeat", _with_rows(self.entities, rows, is_log, rulebook))

    def stopped(self, step: int, is_log: bool, rulebook: Rulebook = NO_RULES) -> dict[str, int]:
        """The entities that have stopped reporting, with the time of their last row."""
        entities = self.entities.filter(_IS_REGULAR) if is_log else self.entities
        last = rulebook.excused(entities["entity"], entities["last"].to_numpy(), self.now)
        found = silent(last, entities["longest_gap"].to_numpy(), step, self.now)
        return dict(entities[found].select("entity", "last").rows())


def _sample(time: Ints, latest: int) -> list[int]:
    """Enough of these sorted times to tell how far later rows have come: one an hour, and the last few."""
    place, at = np.arange(len(time)), int(np.searchsorted(time, latest, side="right"))
    is_hourly = np.diff(time // HOUR, append=time[-1] // HOUR + 1) > 0
    is_kept = is_hourly | (abs(place - at) <= 2 * WILD_ROWS) | (place >= len(time) - 2 * WILD_ROWS)
    kept: list[int] = np.r_[
        time[:at][is_kept[:at]][-MOST_TIMES:], time[at:][is_kept[at:]][:MOST_TIMES]
    ].tolist()
    return kept


def _with_rows(entities: pl.DataFrame, rows: pl.DataFrame, is_log: bool, rulebook: Rulebook) -> pl.DataFrame:
    own = rows.select(pl.col("entity").fill_null(""), first="time", last="time", longest_gap=0, rows=1)
    if is_log:  # a window that gains lines is no further row
        own = own.join(entities, ["entity", "last"], "anti")
    both = pl.concat([entities, own.cast(ENTITIES)]).sort("entity", "last")
    since = (
        both.select(pl.col("last").shift().over("entity").fill_null(pl.col("first"))).to_series().to_numpy()
    )
    until = both["first"].to_numpy()  # a planned stop must not make a real one look usual
    gap = pl.col("gap")
    found = (
        both.with_columns(gap=until - since - rulebook.planned(both["entity"], since, until))
        .group_by("entity", maintain_order=True)
        .agg(pl.min("first"), pl.max("last"), pl.max_horizontal("longest_gap", gap).max(), pl.sum("rows"))
    )
    return found.filter(pl.col("last").rank("ordinal", descending=True).over(_IS_REGULAR) <= MOST_ENTITIES)
