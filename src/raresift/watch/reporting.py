"""After rows or tags have come: the records of incidents and of health, in one commit."""

import time
from dataclasses import asdict, replace

import polars as pl

from raresift.project.fitting.current_rows import Contents
from raresift.project.project import OpenProject
from raresift.project.watching.arrivals import ARRIVALS, arrivals
from raresift.project.watching.recent_drift import drift_after, drift_between
from raresift.project.watching.sending import Checkpoint, Dispatch
from raresift.rows.stored import Rows
from raresift.store.watch_state import WatchState
from raresift.watch.health import ABOUT_A_DAY, FAILED_SENSORS, Health
from raresift.watch.heartbeat import Heartbeat
from raresift.watch.records import Sender

REST_PER_LOOK = 4  # New tags alone bring another look only after so many times the length of the last.
# Of a table and of a log, so many are enough to judge drift before a day is up.
DRIFT_ROWS, DRIFT_WINDOWS = 200, 25_000


class Reporter:
    def __init__(self, project: OpenProject, state: WatchState, health: Health, sender: Sender) -> None:
        self._project, self._state, self._health, self._sender = project, state, health, sender
        self.heartbeat = Heartbeat(state)
        self._next_look = 0.0

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(**self._state.get("checkpoint"))

    def begin(self) -> None:
        """What the project holds before the first run is history."""
        if not self._state.get("checkpoint"):
            now = self._project.contents()
            self._look(now, Checkpoint(now.total, self._project.journal.snapshot()[0]), is_history=True)

    def report(self) -> None:
        now, before = self._project.contents(), self.checkpoint
        has_tags = self._project.journal.snapshot()[0] != before.tags
        if now.total != before.total or (has_tags and time.monotonic() >= self._next_look):
            self._look(now, before)

    def _look(self, now: Contents, before: Checkpoint, is_history: bool = False) -> None:
        began, schema = time.monotonic(), now.taken.schema
        roles = [schema.time, schema.entity, has_time := bool(schema.timed or now.lines)]
        if roles != self._state.get("time roles"):
            before = before if self._state.get("time roles") is None else replace(before, now=None)
            self._state.put("time roles", roles)
            self._state.put("drift judged", None)
            self._state.put(FAILED_SENSORS, None)
            self.heartbeat.forget()
        dispatch = Dispatch(self._project, before)
        if has_time:
            after = self._in_time(dispatch, now, before, is_history)
        else:
            after = self._without_time(dispatch, now, before)
        self._state.put("checkpoint", asdict(after))
        with self._state.saving():
            for record, likeliest in dispatch.commit():
                self._sender.send_incident(record, likeliest)
        self._next_look = began + (1 + REST_PER_LOOK) * (time.monotonic() - began)

    def _in_time(self, dispatch: Dispatch, now: Contents, before: Checkpoint, is_history: bool) -> Checkpoint:
        heartbeat, is_log, new = self.heartbeat, bool(now.lines), arrivals(now, before.total)
        rulebook = now.rulebook(self._project.settings.policy)
        if not heartbeat.has_begun:
            known = arrivals(now, 0)
            known = known.join(new, list(ARRIVALS), "anti", nulls_equal=True)
            heartbeat.take(known if known.height else new, is_log, rulebook)
            self._state.put("drift judged", (heartbeat.now, 0))
        latest = heartbeat.latest
        if new.height:
            heartbeat.take(new, is_log, rulebook)
        after, scored = dispatch.look_in_time(now, new, heartbeat.now)
        assert scored.model.time
        if new.height:
            parts = Rows(self._project.folder, now.taken.schema, now.parts_after(before.total))
            self._health.judge_dates(parts, latest, scored.model.time.pace[0])
        self._health.judge_entities(heartbeat, scored.model, is_history)
        if not is_log:
            self._health.judge_sensors(scored, before.total, heartbeat)
        self._judge_drift(new, is_log)
        return after

    def _judge_drift(self, new: pl.DataFrame, is_log: bool) -> None:
        (since, waiting), now = self._state.get("drift judged"), self.heartbeat.now
        waiting += new.filter(pl.col("time") > since).height
        if now > since and (
            waiting >= (DRIFT_WINDOWS if is_log else DRIFT_ROWS) or now - since >= ABOUT_A_DAY
        ):
            self._health.judge_drift(*drift_between(self._project, since, now), now)
            since, waiting = now, 0
        self._state.put("drift judged", (min(since, now), waiting))

    def _without_time(self, dispatch: Dispatch, now: Contents, before: Checkpoint) -> Checkpoint:
        after, model = dispatch.look_at_rows(now)
        judged = self._state.get("drift judged", before.total)
        if now.total - judged >= DRIFT_ROWS:
            self._health.judge_drift(model, drift_after(model, now, judged))
            judged = now.total
        self._state.put("drift judged", judged)
        return after
