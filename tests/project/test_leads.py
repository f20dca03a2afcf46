"""Cards of an alert log follow up confirmed events. All data is made up."""

import numpy as np
import polars as pl
import pytest
from quiet_site import DAY, LOG, alerts_at, quiet_days

from raresift.core import constants
from raresift.project.fitting.prepared_log import closest

LOUD, QUIET = "web@2026-03-02T12:00:00Z", "db@2026-03-02T12:10:00Z"


@pytest.fixture(scope="module")
def log():
    """The quiet step is a kind that also fires, harmlessly, on other days. Other kinds are rarer."""
    harmless = [alerts_at(DAY + 9000 * i, "mail", "cpu load") for i in range(8)]
    rarer = [alerts_at(1400 * i, "mail", f"oddity {i // 2}") for i in range(20)]
    story = [alerts_at(DAY // 2, "web", "scan", "root", "shell"), alerts_at(DAY // 2 + 600, "db", "cpu load")]
    return pl.concat([quiet_days(0, 3), *harmless, *rarer, *story])


@pytest.mark.parametrize("is_large", [False, True])
def test_a_confirmed_event_leads_to_a_quiet_step_on_another_host(create, log, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(constants, "WHOLE_UP_TO", 100)
    project = create(log, **LOG)
    first, second = project.queue(2)
    assert (first.id, first.why, first.lead) == (LOUD, "rare kind", "") and second.id != QUIET
    project.tag(LOUD, "interesting")
    (card,) = project.queue(1)
    assert (card.id, card.why, card.lead) == (QUIET, "lead", "10 minutes after the confirmed event on web")


def test_a_rare_address_ties_rows_that_are_days_apart(create, log):
    more = [alerts_at(DAY // 2, "web", "scan"), alerts_at(5 * DAY // 2, "db", "cpu load")]
    tied = [line.with_columns(src_ip=pl.lit("203.0.113.9")) for line in more]
    project = create(pl.concat([log.with_columns(src_ip=pl.lit("10.0.0.1")), *tied]), **LOG)
    project.tag(LOUD, "interesting")
    leads = {}
    for _ in range(6):
        (card,) = project.queue(1)
        leads[card.id] = card.lead
        project.tag(card.id, "uninteresting")
    assert leads["db@2026-03-04T12:00:00Z"] == "shares the src_ip 203.0.113.9 with the confirmed event on web"


def test_a_novel_row_of_the_first_log_comes_early_though_its_kind_is_common(create):
    rarer = [alerts_at(1000 * i, "mail", f"oddity {i}") for i in range(30)]
    flood = alerts_at(2 * DAY, "web", *["http error"] * 500)
    project = create(pl.concat([quiet_days(0, 3), *rarer, flood]), **LOG)
    assert "web@2026-03-04T00:00:00Z" in [card.id for card in project.queue(6)]


def test_the_order_of_a_sheet_does_not_change_the_next_cards(create, log):
    queues = []
    for descending in (False, True):
        project = create(log, **LOG)
        ids = [card.id for card in project.queue(12)]
        sheet = pl.DataFrame({"id": ids, "tag": ["interesting"] * 3 + ["uninteresting"] * 9})
        project.import_tags(sheet.sort("id", descending=descending))
        queues.append([card.id for card in project.queue(10)])
        assert [card.id for card in project.queue(10)] == queues[-1]
    assert queues[0] == queues[1]


def test_closest_equals_a_plain_search():
    times, marks = np.random.default_rng(0).integers(0, 1000, (2, 50))
    assert (abs(marks[closest(times, marks)] - times) == abs(marks - times[:, None]).min(axis=1)).all()
