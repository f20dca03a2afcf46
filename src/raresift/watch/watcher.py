"""The watch: take in what is new, score it, send what matters, and tidy up."""

import json
import re
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from raresift.core.time.series import DAY, HOUR
from raresift.errors import InputError
from raresift.messages import notices_withheld, quoted
from raresift.project.adding import row_dates
from raresift.project.adding.reopening import reopen
from raresift.project.fitting.current_rows import Contents
from raresift.project.project import OpenProject
from raresift.project.watching import retention
from raresift.store.locks import sole_watch
from raresift.store.watch_state import Outbox, WatchState, Way
from raresift.watch.appending import append, check_file
from raresift.watch.courier import Courier
from raresift.watch.gathering import Gatherer
from raresift.watch.health import Health
from raresift.watch.notifying import Notifier, Service, unlogged, ways_of
from raresift.watch.posting import Poster, Receiver
from raresift.watch.records import Record, Sender, distinct
from raresift.watch.reporting import Reporter

POLL_SECONDS = 1.0
SKIPPED_EVERY_SECONDS = 600
RECORDS_AT_ONCE = 1000
_UNITS = {"h": HOUR, "d": DAY, "w": 7 * DAY}


def watch(
    project: OpenProject,
    sources: Sequence[Path],
    *,
    once: bool,
    out: Path | None,
    post: str | None,
    notify: Sequence[str],
    keep: str | None,
    show: Callable[[str], object] | None,
    reading: dict[str, Any],
) -> list[Record]:
    """Only with `once` does it return: the records that it made or delivered. `show` takes their lines."""
    receiver, length = None if post is None else Receiver(post), None if keep is None else _length(keep)
    if length and not (project.schema.timed or project.line_rows):
        raise InputError(
            "--keep needs time. Give `init` the option --time, or use `tune --role COLUMN=time`."
        )
    if out:
        check_file(out, sources)
    with ExitStack() as running:
        if notify:
            running.enter_context(unlogged())
        services = [Service(url, number) for number, url in enumerate(notify, 1)]
        running.enter_context(sole_watch(project.folder))
        notified = ways_of(services, WatchState(project.database))
        ways = [*["local"] * bool(out or show), *["post"] * bool(receiver), *notified]
        watcher = Watcher(project, sources, ways, reading)
        couriers: list[Courier] = [Poster(Outbox(project.database, "post"), receiver)] if receiver else []
        for way, service in zip(notified, services, strict=True):
            couriers.append(Notifier(Outbox(project.database, way), service, project.folder.resolve().name))
        for courier in couriers:
            running.enter_context(courier.running())
        lines = _deliver(project, out, show)
        while True:
            with notices_withheld():
                watcher.step()
            lines += _deliver(project, out, show)
            for courier in couriers:
                courier.wake()
            with notices_withheld():
                watcher.tidy(length)
            if once:
                break
            watcher.sender.made.clear()
            for kept in (lines, *(courier.posted for courier in couriers)):
                kept.clear()
            time.sleep(POLL_SECONDS)
    posted = [json.loads(line) for each in couriers for line in each.posted]
    return distinct([*posted, *map(json.loads, lines), *watcher.sender.made])


def _length(keep: str) -> int:
    """
    >>> _length("90d") // DAY
    90
    """
    if not (match := re.fullmatch(r"([1-9][0-9]{0,3}) ?([hdw])", str(keep).strip().lower())):
        raise InputError(f"--keep {quoted(keep)} is not a length. Write it like 12h, 90d or 8w.")
    return int(match[1]) * _UNITS[match[2]]


def _deliver(project: OpenProject, out: Path | None, show: Callable[[str], object] | None) -> list[str]:
    outbox, delivered = Outbox(project.database, "local"), []
    while (out or show) and (waiting := outbox.waiting(RECORDS_AT_ONCE)):
        lines = [line for _, line in waiting]
        if out:
            append(out, lines)
        for line in lines if show else ():
            show(line)  # type: ignore[misc]
        outbox.delivered(waiting[0][0], waiting[-1][0])
        delivered += lines
    return delivered


class Watcher:
    """If a step fails, what it had not saved is lost with this object, and the next watch does it again."""

    def __init__(
        self, project: OpenProject, sources: Sequence[Path], ways: Sequence[Way], reading: dict[str, Any]
    ) -> None:
        self._project, self._state = project, WatchState(project.database)
        self._sources = sources
        with project.writing_parts():
            reopen(project.database, project.contents())
        self.sender = Sender(self._state, ways)
        self._health = Health(self._state, self.sender)
        self._reporter = Reporter(project, self._state, self._health, self.sender)
        self._gatherer = Gatherer(project, self._state, self._health, sources, reading)
        self._tell_skipped_at = 0.0
        self._tidied: int | None = None

    def step(self) -> None:
        self._reporter.begin()
        self._gatherer.gather()
        self._reporter.report()
        if time.monotonic() >= self._tell_skipped_at and self._health.tell_skipped():
            self._tell_skipped_at = time.monotonic() + SKIPPED_EVERY_SECONDS
        self._health.ran(self._sources)
        self._state.save()

    def tidy(self, keep: int | None) -> None:
        project, total = self._project, self._reporter.checkpoint.total
        if self._tidied == total:
            return
        now = project.contents()
        if keep and now.total == total and self._reporter.heartbeat.has_begun:
            self._drop_old(now, keep)
        retention.merge_small_parts(project, total)
        with project.writing_parts():  # which sweeps away the parts that were replaced
            self._tidied = total

    def _drop_old(self, now: Contents, keep: int) -> None:
        """Telling the rows' age takes all their times, so it is done in steps."""
        latest, step = self._reporter.heartbeat.latest, min(keep // 10, DAY)
        oldest = min(part.first or 0 for part in now.rows.parts) if now.cut is None else now.cut
        weighed_keep, weighed_at = self._state.get("ages weighed", (0, 0))
        is_due = oldest < latest - keep - step and (keep != weighed_keep or abs(latest - weighed_at) > step)
        if not is_due:
            return
        last = row_dates.last_older_than(row_dates.times_of(now.rows), keep)
        if last is not None and last >= oldest:
            cut = last + (log.window if (log := now.taken.schema.log) else 1)
            retention.drop_before(self._project, cut, now.total)
        self._state.put("ages weighed", (keep, latest))
        self._state.save()
