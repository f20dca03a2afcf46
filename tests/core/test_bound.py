import numpy as np
import pytest

from raresift.core.bound import best_bound, cards_needed, missed_at_most, share_interval


def plain_bound(rows, answers):
    """Every claim is tested on its own, one answer at a time."""
    standing = 0
    for claim in range(rows + 1):
        stakes, found, rejected = np.ones(4), 0, False
        for i, answer in enumerate(answers):
            mu = (claim - found) / (rows - i)
            if mu > 1 or (mu == 1 and not answer):
                rejected = True
            elif mu > 0:
                stakes *= 1 + np.array([0.2, 0.5, 0.8, 1]) * (-1 if answer else mu / (1 - mu))
            rejected |= stakes.mean() >= 20
            found += answer
        if not rejected and claim <= found + rows - len(answers):
            standing = claim
    return max(standing - sum(answers), 0)


@pytest.mark.parametrize("seed", range(20))
def test_the_bound_equals_testing_every_claim(seed):
    rng = np.random.default_rng(seed)
    answers = rng.random(rng.integers(0, 61)) < rng.choice([0, 0.05, 0.5, 1])
    assert missed_at_most(60, answers) == plain_bound(60, answers.tolist())


@pytest.mark.parametrize(("rows", "events"), [(400, 3), (400, 12), (5000, 250), (5000, 1500)])
def test_stopping_as_soon_as_it_looks_good_is_wrong_in_one_audit_of_twenty_at_most(rows, events):
    """A claim once rejected stays so.

    So the bound was wrong at some look just when it is wrong at the last.
    """
    rng, audits = np.random.default_rng(0), 2000
    wrong = 0
    for _ in range(audits):
        answers = rng.choice(rows, 380, replace=False) < events
        wrong += missed_at_most(rows, answers) < events - answers.sum()
    assert wrong / audits <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / audits)


def test_the_bound_on_all_events_never_rises():
    answers = np.random.default_rng(0).random(200) < 0.03
    totals = [missed_at_most(3000, answers[:n]) + answers[:n].sum() for n in range(201)]
    assert (np.diff(totals) <= 0).all()


def test_reading_every_row_makes_it_exact():
    assert missed_at_most(50, np.arange(50) % 7 == 0) == 0
    assert share_interval(50, *[np.arange(50) < 10] * 2) == pytest.approx((0.2, 0.2))


@pytest.mark.parametrize(("rows", "wanted"), [(99_000, 500), (1000, 0), (30, 40), (0, 0)])
def test_the_planner_gives_the_fewest_cards(rows, wanted):
    cards = cards_needed(rows, wanted)
    assert best_bound(rows, cards) <= wanted
    assert cards == 0 or best_bound(rows, cards - 1) > wanted
