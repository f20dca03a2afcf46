"""One person types notes and gives verdicts at random, while the project changes in every way that it can."""

import itertools
import random
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from playwright.sync_api import expect
from quiet_site import DAY, LOG, START, alerts_at, quiet_days

from raresift import Project

STEPS = 6
WORDS = ["dup", "of", "1", "2", "0", "u", "never", "jk", "vex", "map", "?", "/", "[x]", "shard"]
TAGS = {"1": "uninteresting", "2": "interesting", "0": "unsure"}
LAST_VERDICT = "async () => (await import('/static/js/session.js')).session.state.undoable"


class Others:
    """A shell, a watch and a colleague. They go for the row that is on the screen."""

    def __init__(self, folder, file, seed):
        self.folder, self.file, self.rng = folder, file, random.Random(seed)
        self.shown, self.done, self.rounds = None, threading.Event(), 0

    def work(self):
        with Project.open(self.folder) as project:
            jobs = [self.add, self.tune, self.watch, self.tag]
            for turn in itertools.count():
                for job in self.rng.sample(jobs, len(jobs)):
                    job(project, turn)
                    if self.done.wait(self.rng.uniform(0.1, 0.5)) and turn:
                        return
                self.rounds += 1

    def add(self, project, turn):
        host, time = (id := self.shown).split("@")
        second = int(datetime.fromisoformat(time).timestamp()) - START + turn + 1
        project.add(alerts_at(second, host, project.lines(id)["alert"][0]))

    def tune(self, project, turn):
        project.tune(level=0.6 + 0.1 * (turn % 3))

    def watch(self, project, turn):
        with self.file.open("a") as file:
            alerts_at(2 * DAY + 3600 * turn, "web", "login", f"odd {turn}").write_ndjson(file)
        project.watch(self.file, once=True)

    def tag(self, project, turn):
        project.tag(self.shown, self.rng.choice(list(TAGS.values())), f"look {turn}", "lee")


def is_taken(kim, key):
    """Press a key that changes the journal, and read off the page whether it did."""
    toast = kim.page.get_by_role("status", include_hidden=True)
    toast.evaluate("(toast) => toast.replaceChildren()")
    before = kim.page.evaluate(LAST_VERDICT)
    kim.press(key)
    while kim.page.evaluate(LAST_VERDICT) == before:
        if any(words in toast.text_content() for words in ("too quick", "Not saved")):
            return False
        kim.page.wait_for_event("response")
    return True


@pytest.mark.parametrize("seed", [2])
def test_the_journal_holds_exactly_what_was_meant(create, serve, visit, tmp_path, seed):
    project, rng = create(quiet_days(0, 2), **LOG), random.Random(seed)
    kim, others = visit(serve(project).url), Others(project.folder, tmp_path / "live.jsonl", seed)
    meant, standing, notes = [], [], defaultdict(str)
    card = kim.page.locator("[data-card-id]")

    def write_note():
        kim.press("n")
        id = others.shown = card.get_attribute("data-card-id")
        notes[id] += (text := "".join(f"{word} " for word in rng.choices(WORDS, k=4)))
        kim.page.keyboard.type(text, delay=40)
        kim.press("Escape")
        assert kim.card() == id

    def act():
        others.shown = kim.card()
        if standing and rng.random() < 0.2:
            assert is_taken(kim, "u")
            meant.append(("undo", id := standing.pop(), "", ""))
            expect(kim.page.get_by_role("status")).to_contain_text(f"your tag on row {id}")
            return
        if rng.random() < 0.75:
            write_note()
        id, key = kim.card(), rng.choice(list(TAGS))
        if is_taken(kim, key):
            meant.append(("tag", id, TAGS[key], notes[id]))
            standing.append(id)

    others.shown = kim.card()
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(others.work)
        try:
            while not working.done() and (len(meant) < STEPS or not others.rounds):
                act()
        finally:
            others.done.set()
        working.result()
    entries = project.journal.entries(range(1, project.journal.snapshot()[0] + 1))
    assert [(e.kind, e.id, e.tag or "", e.note) for e in entries if e.reviewer == "kim"] == meant
    assert any(note for *_, note in meant) and any(entry.reviewer == "lee" for entry in entries)
