"""What lies below the page: dealing, likeness, thresholds, previews, results and chart records."""

import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
import samples

from raresift.errors import InputError
from raresift.project.tuning.setting_changes import SettingChanges
from raresift.review import card_queue, setting_previews, verdicts
from raresift.review.progress import ASSUMED_SECONDS, pace
from raresift.review.receipts import Request
from raresift.review.results import Results, Selection
from raresift.review.session import ReviewSession
from raresift.store.journal import Entry


@pytest.fixture
def session(project):
    with closing(ReviewSession(project)) as session:
        yield session


def test_dealing_goes_on_while_a_refit_is_stuck(project, session, monkeypatch):
    stuck, release = threading.Event(), threading.Event()

    def refit(*arguments):
        stuck.set()
        release.wait()
        return []

    monkeypatch.setattr(card_queue, "next_cards", refit)
    dealt = []
    try:
        for _ in range(card_queue.DECK_SIZE):
            dealt.append(session.state("kim")["card"]["id"])
            project.tag(dealt[-1], "interesting", reviewer="kim")
            assert stuck.wait(60)
        state = session.state("kim")
    finally:
        release.set()
    assert len(set(dealt)) == card_queue.DECK_SIZE
    assert (state["card"], state["more"]) == (None, True)


def test_a_card_stays_with_its_reviewer_until_they_fall_silent(session, monkeypatch):
    card = session.state("kim")["card"]["id"]
    assert session.state("lee")["card"]["id"] != card == session.state("kim")["card"]["id"]
    monkeypatch.setattr(card_queue, "LEASE_SECONDS", -1)
    assert session.state("max")["card"]["id"] == card


def test_undoing_a_change_of_mind_restores_the_earlier_tag(project, session):
    first, second = Request("kim", "first"), Request("kim", "second")
    verdicts.give(project, first, ["r1"], "unsure", None)
    verdicts.give(project, second, ["r1"], "interesting", None)
    verdicts.give(project, Request("lee", "third"), ["r2"], "interesting", None)
    assert session.state("kim")["undoable"] == second.key
    assert session.undo(second)["restored"] == session.undo(second)["restored"] == "unsure"
    assert session.undo(first)["restored"] is None
    assert (session.state("kim")["card"]["id"], session.state("kim")["undoable"]) == ("r1", None)
    with pytest.raises(InputError, match="no such tag"):
        session.undo(Request("kim", "third"))


def test_a_card_with_a_note_is_dealt_to_nobody_else_after_a_change_of_settings(project, session):
    card = session.state("kim")["card"]["id"]
    session.card_queue.keep("kim", card)
    project.tune(level=0.4)
    session.card_queue._refit()
    assert session.state("lee")["card"]["id"] != card == session.state("kim")["card"]["id"]


def test_a_card_that_was_dealt_on_goes_back_to_whoever_has_a_note_on_it(session):
    card = session.state("kim")["card"]["id"]
    session.card_queue.leave("kim")
    assert session.state("lee")["card"]["id"] == card
    session.card_queue.keep("kim", card)
    assert session.state("lee")["card"]["id"] != card == session.state("kim")["card"]["id"]


def test_similar_rows_share_what_is_unusual(create):
    odd = {"row": ["ab", "twin", "a", "c"], "a": [1, 1, 1, 0], "b": [1, 1, 0, 0], "c": [0, 0, 0, 1]}
    quiet = {"row": [f"r{i}" for i in range(50)], "a": 0, "b": 0, "c": 0}
    project = create(pl.concat([pl.DataFrame(odd), pl.DataFrame(quiet)], how="vertical_relaxed"))
    for id in ("c", "a", "twin", "r1"):
        project.tag(id, "interesting")
    with closing(ReviewSession(project)) as session:
        similar = session.row("ab")["similar"]
    assert [(s["id"], s["twin"], s["shared"]) for s in similar] == [
        ("twin", True, "b · a"),
        ("a", False, "a"),
    ]
    assert similar[0]["likeness"] == pytest.approx(1)


def test_a_stop_costs_what_saving_it_does(trained):
    with closing(ReviewSession(trained)) as session:
        choices = session.thresholds("", least_firing=3)
    scored = trained.score()
    assert choices["upper"] == scored.filter(decided_by="tag", label="interesting")["novelty"].min()
    crowded = (row for row in map(trained.explain, scored.sort("novelty")["row"]) if len(row.findings) >= 3)
    assert choices["lower"] == next(crowded).novelty
    for stop in choices["stops"][::100]:
        trained.tune(threshold=stop["novelty"])
        status = trained.status()
        assert (stop["set_aside"], stop["cards"]) == (status["set_aside"], status["cards_waiting"])


def test_a_preview_stores_nothing_and_comes_true(trained):
    changes = {
        "k": 2 if trained.settings.method == "paper" else 1,
        "level": 0.05,
        "weights": {"upload_mb": 0},
    }
    settings, before = trained.settings, trained.score()
    preview = setting_previews.preview(trained, SettingChanges(**changes))
    assert trained.settings == settings
    trained.tune(**changes)
    after = trained.score()
    assert preview["relabelled"] == before["label"].ne_missing(after["label"]).sum() > 0
    assert preview["after"]["events"] == (after["label"] == "interesting").sum()
    assert preview["after"]["ambiguous"] == after["ambiguous"].sum()


def test_pages_of_results_cover_each_row_once_in_order(create):
    results = Results(create(samples.alerts().drop("row"), method="paper").fit())
    selection = Selection(sort="id", descending=True)
    first = results.page(selection, 0)
    pages = -(-first["total"] // first["per_page"])
    ids = [int(row["id"]) for page in range(pages) for row in results.page(selection, page)["rows"]]
    assert ids == sorted(set(ids), reverse=True) and len(ids) == first["total"] > first["per_page"]
    assert results.page(selection, 999)["page"] == pages - 1
    assert results.page(Selection(search="(["), 0)["total"] == 0


def test_pace_leaves_out_breaks_sheets_and_other_people():
    start = datetime(2026, 3, 1, tzinfo=UTC)
    seconds = [0, 0, 0, 0, 0, 0, 0, 8, 16, 24, 4000, 4008, 4016]
    said = [Entry(reviewer="kim", time=start + timedelta(seconds=s)) for s in seconds]
    assert pace(said, "kim") == {"seconds": 8, "measured": True}
    assert pace(said, "lee") == {"seconds": ASSUMED_SECONDS, "measured": False}
