"""One person types notes and gives verdicts at random, while the project changes in every way that it can."""

import itertools
import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from playwright.sync_api import expect
from quiet_site import DAY, LOG, START, alerts_at, quiet_days

from raresift import Project

STEPS = 4  # verdicts with a note, so that each kind of job falls within one
WORDS = ["dup", "of", "1", "2", "0", "u", "never", "jk", "vex", "map", "?", "/", "[x]", "shard"]
TAGS = {"1": "uninteresting", "2": "interesting", "0": "unsure"}
LAST_VERDICT = "async () => (await import('/static/js/session.js')).session.state.undoable"
EDITION_NOW = """async () => {
    const { session, followAudit } = await import("/static/js/session.js");
    await followAudit(null); // polls at once
    return session.state.edition;
}"""


class Others:
    """A shell, a watch and a colleague. They go for the row that is on the screen."""

    def __init__(self, folder, file, seed):
        self.folder, self.file, self.rng = folder, file, random.Random(seed)
        self.shown, self.turns = None, itertools.count()

    def jobs(self):
        """Each kind once, in a random order, and so on without end."""
        kinds = [self.add, self.tune, self.watch, self.tag]
        while True:
            yield from self.rng.sample(kinds, len(kinds))

    def do(self, job):
        with Project.open(self.folder) as project:
            job(project, next(self.turns))

    def add(self, project, turn):
        host, time = (id := self.shown).split("@")
        second = int(datetime.fromisoformat(time).timestamp()) - START + turn + 1
        project.add(alerts_at(second, host, project.lines(id)["alert"][0]))

    def tune(self, project, turn):
        project.tune(level=0.6 + 0.01 * turn)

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


@pytest.mark.parametrize("seed", [1])
def test_the_journal_holds_exactly_what_was_meant(create, serve, visit, tmp_path, seed):
    project, rng = create(quiet_days(0, 2), **LOG), random.Random(seed)
    kim, others = visit(serve(project).url), Others(project.folder, tmp_path / "live.jsonl", seed)
    meant, standing, notes = [], [], defaultdict(str)
    card, jobs = kim.page.locator("[data-card-id]"), others.jobs()

    def type_words(id):
        notes[id] += (text := "".join(f"{word} " for word in rng.choices(WORDS, k=2)))
        kim.page.keyboard.type(text, delay=20)

    def write_note(pool):
        """The page hears of a job between two words, wherever else in the typing it has fallen."""
        kim.press("n")
        id = others.shown = card.get_attribute("data-card-id")
        job, before = next(jobs), kim.page.evaluate(EDITION_NOW)
        working = pool.submit(others.do, job)
        type_words(id)
        working.result()
        while kim.page.evaluate(EDITION_NOW) == before and job == others.tune:
            kim.page.wait_for_timeout(30)  # the server refits in the background
        type_words(id)
        expect(card.get_by_label("Note", exact=True)).to_be_focused()
        kim.press("Escape")
        assert kim.card() == id

    def judge():
        id, key = kim.card(), rng.choice(list(TAGS))
        if is_taken(kim, key):
            meant.append(("tag", id, TAGS[key], notes[id]))
            standing.append(id)

    def undo():
        assert is_taken(kim, "u")
        meant.append(("undo", id := standing.pop(), "", ""))
        expect(kim.page.get_by_role("status")).to_contain_text(f"your tag on row {id}")

    racing = others.jobs()
    with ThreadPoolExecutor(1) as pool:
        for _ in range(STEPS):
            kim.card()
            write_note(pool)
            job = pool.submit(others.do, next(racing))
            judge()
            if standing and rng.random() < 0.4:
                undo()
            job.result()
    entries = project.journal.entries(range(1, project.journal.snapshot()[0] + 1))
    assert [(e.kind, e.id, e.tag or "", e.note) for e in entries if e.reviewer == "kim"] == meant
    assert any(note for *_, note in meant) and any(entry.reviewer == "lee" for entry in entries)
