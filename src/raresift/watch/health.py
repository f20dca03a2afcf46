"""Records of what keeps a watch from seeing well. Each says one change, once."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from raresift.core.drift import DriftCounts
from raresift.core.time.series import HOUR
from raresift.explain import drift_notices
from raresift.incidents.chat_text import clipped, inert
from raresift.messages import plural, silence_in_words, some
from raresift.model.pipeline import ScoredRows
from raresift.project.adding import row_dates
from raresift.rows.clock import SECOND, length_in_words, moment, moment_in_words
from raresift.rows.stored import Rows
from raresift.scoring.in_time import RowsInTime
from raresift.scoring.labeller import Labeller
from raresift.scoring.rulebook import Rulebook
from raresift.store.watch_state import WatchState
from raresift.store.watch_status import LAST_LINES, LAST_RUN, SKIPS
from raresift.watch.failed_sensors import Failed, Mended, steadied, turns
from raresift.watch.heartbeat import Heartbeat
from raresift.watch.listing import family_of
from raresift.watch.records import Sender

LEAST_PATIENCE, MOST_PATIENCE = 3_600, 7 * 86_400  # seconds without a line
RUN_NOTED_EVERY, DATES_TOLD_EVERY = 60, 86_400  # seconds
MOST_ENTITIES_NAMED, LONGEST_TEXT = 20, 600
DRIFT_SCORE, TROUBLE_SCORE = 1, 25  # a blind watch matters more than a stray alert
ABOUT_A_DAY = 22 * HOUR
FAILED_SENSORS, MENDED_SENSORS = "failed sensors", "mended sensors"  # notes


class Health:
    def __init__(self, state: WatchState, sender: Sender) -> None:
        self._state, self._sender = state, sender
        self._noted: tuple[float, object] = (0, None)

    def skip(self, path: Path, reason: str, lines: int, example: str) -> None:
        """`reason` is a short code such as "damaged". Without an `example`, the lines are only counted."""
        if lines:
            untold, name = self._state.get("skips untold", {}), _source(path)
            count, first = untold.setdefault(name, {}).get(reason, (0, example))
            untold[name][reason] = count + lines, first
            self._state.put("skips untold", untold)
            totals = self._state.get(SKIPS, {})
            self._state.put(SKIPS, totals | {reason: totals.get(reason, 0) + lines})

    def tell_skipped(self) -> bool:
        """Whether there were any."""
        untold, told = self._state.get("skips untold", {}), False
        for name, reasons in untold.items():
            for reason, (count, example) in reasons.items():
                if example:
                    message, told = f"Skipped {plural(count, 'line')} of {name}: {example}.", True
                    self._send("skipped", message, source=name, lines=count, reason=reason)
        self._state.put("skips untold", None)
        return told

    def lost(self, path: Path) -> None:
        """The file was replaced, and the old one cannot be found."""
        message = (
            f"{path} was replaced, and the old file cannot be found. Its last lines may be lost. "
            "Keep rotated files in its folder or below, or watch their folder too."
        )
        self._send("lost", message, source=_source(path))

    def limit(self, name: str, message: str) -> None:
        """Each limit is told once."""
        if name not in (reached := self._state.get("limits", [])):
            self._state.put("limits", [*reached, name])
            self._send("limit", message, limit=name)

    def old_years(self, path: Path, years: Sequence[int]) -> None:
        """Times with no year were given that of the project's old rows. Each year is told once."""
        for year in years:
            if year not in (told := self._state.get("years told", [])):
                self._state.put("years told", [*told, year])
                message = (
                    f"The times in {path} have no year, so they are taken to be of {year}, like the "
                    "project's rows. If that is wrong, give the first line's with --year."
                )
                self._send("year", message, source=_source(path), year=year)

    def new_columns(self, path: Path, names: list[str]) -> None:
        """Each is told once. Some files make up keys as they go, so only so many are."""
        told = self._state.get("new columns", [])
        if new := [name for name in dict.fromkeys(names) if name not in told][: 1000 - len(told)]:
            self._state.put("new columns", [*told, *new])
            message = (
                f"Found {plural(len(new), 'new column')} in {path}: {some(map(repr, new))}. "
                "If a column was renamed, give it its old name or start a new project."
            )
            self._send("columns", message, source=_source(path), columns=new)

    def unreadable(self, path: Path, problem: str) -> None:
        """Told once, until the file is `readable` again. `problem` follows the file's name."""
        if (name := _source(path)) not in (told := self._state.get("unreadable", [])):
            self._state.put("unreadable", [*told, name])
            self._send("unreadable", f"{path} {problem.rstrip('.')}.", source=name)

    def readable(self, path: Path) -> None:
        if (name := _source(path)) in (told := self._state.get("unreadable", [])):
            self._state.put("unreadable", [other for other in told if other != name])

    def judge_silence(self, source: Path, has_lines: bool, rulebook: Rulebook) -> None:
        """By the clock: a source is silent after twice the longest wait that it or the data ever had."""
        sources, now = self._state.get("sources", {}), time.time()
        last, longest, is_silent = sources.get(name := str(source), (now, 0, False))
        if has_lines:
            self._state.put(LAST_LINES, self._state.get(LAST_LINES, {}) | {name: now})
            if is_silent:
                self._send("silent", f"{name} has new lines again.", over=True, source=name)
            waited = now - last if now - last <= MOST_PATIENCE else 0  # or else the clock has jumped
            if waited > max(longest, LEAST_PATIENCE / 2):
                waited -= self._planned(rulebook, last, now)
            last, longest, is_silent = now, max(longest, waited), False
        elif not is_silent:
            longest_ever = max(longest, self._state.get("longest wait", 0))
            overdue = now - last - min(max(2 * longest_ever, LEAST_PATIENCE), MOST_PATIENCE)
            if is_silent := overdue > 0 and overdue > self._planned(rulebook, last, now):
                wait = length_in_words(int((now - last) * SECOND), False)
                self._send("silent", f"{name} has had no new line for {wait}.", source=name)
        self._state.put("sources", sources | {name: (min(last, now), longest, is_silent)})

    def _planned(self, rulebook: Rulebook, since: float, until: float) -> float:
        """The seconds of planned stops. Any entity may write to a source, so the least of them counts."""
        names = Heartbeat(self._state).entities["entity"]
        names = names if len(names) else pl.Series([""])
        times = (np.full(len(names), int(each * SECOND)) for each in (since, until))
        return int(rulebook.planned(names, *times).min()) / SECOND

    def has_heard_of(self, source: Path) -> bool:
        return str(source) in self._state.get("sources", {})

    def ran(self, sources: Sequence[Path]) -> None:
        """Note for `status` that a round is over, and which problems last."""
        heard, now = self._state.get("sources", {}), time.time()
        names = list(map(str, sources))
        lasting = [("silent", name) for name in names if name in heard and heard[name][2]]
        unreadable = self._state.get("unreadable", [])
        lasting += [("unreadable", name) for name in unreadable if _is_watched(Path(name), sources)]
        problems: list[dict[str, Any]] = [{"problem": problem, "source": name} for problem, name in lasting]
        problems += [
            {"problem": problem, "entity": entity or None, "detector": sensor}
            for entity, own in sorted(self._state.get(FAILED_SENSORS, {}).items())
            for sensor, problem in sorted(own.items())
            if entity not in self._state.get("silent entities", {})  # it may be gone for good
        ]
        if abs(now - self._noted[0]) >= RUN_NOTED_EVERY or problems != self._noted[1]:
            self._state.put(LAST_RUN, {"time": now, "sources": names, "problems": problems})
            self._noted = now, problems

    def judge_dates(self, new: Rows, latest: int, step: int) -> None:
        """`latest` is the time that the rows before had reached. A wrong clock is told once a day."""
        firsts = [part.first or 0 for part in new.parts]
        lasts = [part.last or 0 for part in new.parts]
        if not np.any(row_dates.far_off(np.array([latest, *firsts, *lasts]), latest, step)):
            return
        times, told, now = row_dates.times_of(new), self._state.get("dates told", {}), time.time()
        for way, is_off in zip(("behind", "ahead"), row_dates.far_off(times, latest, step), strict=True):
            if not is_off.any() or abs(now - told.get(way, 0)) < DATES_TOLD_EVERY:
                continue
            rows, name = new.take(np.flatnonzero(is_off)), new.schema.entity
            entities = sorted(set(rows[name].drop_nulls() if name else ()) - {""})[:MOST_ENTITIES_NAMED]
            count, whose = int(is_off.sum()), f" of {some(entities)}" if entities else ""
            message = (
                f"Stored {plural(count, 'line')}{whose} with a date that is far {way}, such as "
                f"{moment_in_words(int(times[is_off][0]), False)}. The others had reached "
                f"{moment_in_words(latest, False)}. Check the clock of their source."
            )
            self._send("dates", message, direction=way, lines=count, entities=entities)
            self._state.put("dates told", told := told | {way: now})

    def judge_entities(self, heartbeat: Heartbeat, model: Labeller, is_history: bool) -> None:
        timing, before, is_log = model.time, self._state.get("silent entities", {}), bool(model.line_schema)
        assert timing
        entities = heartbeat.entities
        gaps = entities["longest_gap"]
        longest = heartbeat.longest_pause if is_log else min(gaps.filter(gaps > 0), default=0)
        if longest <= max(row_dates.FAR_OFF, timing.pace[0] * 2):  # a longer one comes of a wrong date
            self._state.put("longest wait", longest / SECOND)
        last = dict(entities.filter(pl.col("entity").is_in(list(before))).select("entity", "last").rows())
        back = sorted(name for name, time in before.items() if last.get(name, time) > time)
        still = {name: time for name, time in before.items() if name in last and name not in back}
        stopped = heartbeat.stopped(timing.pace[0], is_log, model.rulebook)
        self._state.put("silent entities", still | stopped)
        if back:
            self._send("silent", f"Reporting again: {some(back)}.", over=True, entities=back)
        if (new := sorted(stopped.keys() - still.keys())) and not is_history:
            since = {name: moment_in_words(stopped[name], timing.counts_steps) for name in new}
            self._send("silent", silence_in_words(since), entities=new)

    def judge_sensors(self, scored: ScoredRows, total: int, heartbeat: Heartbeat) -> None:
        """Of a series, by the rows after the first `total`. Sensors that fail together share a record."""
        model, failed, mended = scored.model, Failed(), Mended()
        assert model.time and isinstance(scored.rows, RowsInTime)
        if model.follows_values:
            heard = {column.name for column in model.schema.detectors if model.weights.of(column.name)}
            for entity, own in self._state.get(FAILED_SENSORS, {}).items():
                failed[entity] = {sensor: problem for sensor, problem in own.items() if sensor in heard}
            for entity, sensor, problem, since, is_untold in self._state.get(MENDED_SENSORS, []):
                if sensor in heard:
                    mended[entity, sensor, problem] = since, is_untold
            found = turns(scored.rows, total, heartbeat.now, failed)
            calm = 0 if model.time.counts_steps else ABOUT_A_DAY
            for turn, sensors in steadied(found, mended, heartbeat.now, calm).items():
                whose = f" of {model.schema.entity_noun} {turn.entity}" if turn.entity else ""
                state = {"stuck": "stuck at one value", "blank": "blank"}[turn.problem]
                message = (
                    f"{some(sensors)}{whose} {'are' if sensors[1:] else 'is'} "
                    f"{'' if turn.goes_on else 'no longer '}{state}, "
                    f"as of {moment_in_words(turn.time, model.time.counts_steps)}."
                )
                entities = [turn.entity] if turn.entity else []
                self._send(turn.problem, message, not turn.goes_on, entities=entities, detectors=sensors)
        self._state.put(FAILED_SENSORS, {entity: own for entity, own in failed.items() if own})
        self._state.put(MENDED_SENSORS, [[*key, *rest] for key, rest in mended.items()])

    def judge_drift(self, model: Labeller, counts: DriftCounts, now: int = 0) -> None:
        """With time, a drift is over only after a day without it, so a daily rhythm is not news every day."""
        detectors, before = model.detectors, self._state.get("drifts", {})
        found = {
            f"{drift.kind}:{'' if drift.detector is None else detectors[drift.detector].name}": drift
            for drift in drift_notices.found_in(counts, detectors, model.schema.time is not None)
        }
        lasting = {key: seen for key, seen in before.items() if model.time and now - seen < ABOUT_A_DAY}
        self._state.put("drifts", drifts := lasting | dict.fromkeys(found, now))
        if new := [key for key in found if key not in before]:
            message = " ".join(drift_notices.in_words([found[key] for key in new], detectors, are_added=True))
            self._send("drift", message, detectors=_detectors(new))
        if over := [key for key in before if key not in drifts]:
            names = some(_detectors(over)) or "the fit of the rows"
            self._send("drift", f"No longer drifting: {names}.", over=True, detectors=_detectors(over))

    def _send(self, problem: str, message: str, over: bool = False, **facts: Any) -> None:
        self._state.put("health records", number := self._state.get("health records", 0) + 1)
        now = moment(datetime.now(UTC).replace(microsecond=0))
        said = {"id": f"health:{number}", "time": now, "problem": problem, "over": over, "message": message}
        text = f"{'Watch recovered' if over else 'Watch trouble'}: {clipped(message, LONGEST_TEXT)}"
        score = 0 if over else DRIFT_SCORE if problem == "drift" else TROUBLE_SCORE
        self._sender.send_health(**said, severity=None, score=score, text=inert(text), **facts)


def _source(path: Path) -> str:
    return str(path.with_name(family_of(path.name)))


def _is_watched(name: Path, sources: Sequence[Path]) -> bool:
    """A file that has been taken out of a watched folder is no problem any more."""
    if name in sources or str(name) in map(_source, sources):
        return True
    is_inside = any(source in name.parents for source in sources)
    return is_inside and any(_source(path) == str(name) for path in name.parent.glob("*"))


def _detectors(keys: list[str]) -> list[str]:
    return [name for key in keys if (name := key.partition(":")[2])]
