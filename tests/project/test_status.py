import polars as pl
import pytest
import samples


def sheet(ids, events=0):
    """Sorted by tag, so that the events come first."""
    return pl.DataFrame(
        {"id": ids, "tag": ["interesting"] * events + ["uninteresting"] * (len(ids) - events)}
    )


def tag_sheet(project, cards, events=0):
    project.import_tags(sheet([card.id for card in project.queue(cards)], events))


@pytest.fixture
def dry(create, alerts):
    project = create(alerts)
    tag_sheet(project, 15, events=5)
    tag_sheet(project, 20)
    assert "unlikely to pay" in project.status()["next"]
    return project


def test_a_sheet_sorted_by_tag_is_no_dry_run(create, alerts):
    project = create(alerts)
    tag_sheet(project, 40, events=10)
    assert "Keep tagging" in project.status()["next"]
    tag_sheet(project, 19)
    assert not project.status()["dried_up"]
    project.tag(project.queue(1)[0].id, "uninteresting")
    assert project.status()["dried_up"]


@pytest.mark.parametrize(
    "change",
    [
        lambda project: project.add(samples.alerts(50, seed=1).with_columns(row="new" + pl.col("row"))),
        lambda project: project.tune(weights={"port_scan": 0}),
        lambda project: project.tune(roles={"protocol": "ignore"}),
        lambda project: project.tag(project.tags()["id"][7], "interesting"),
    ],
)
def test_new_rows_settings_or_leads_void_a_dry_run(dry, change):
    change(dry)
    assert not dry.status()["dried_up"]
    tag_sheet(dry, 20)
    assert dry.status()["dried_up"]


def test_what_changes_no_card_leaves_a_dry_run(dry, alerts):
    dry.add(alerts)
    dry.tune(level=0.2, classes="dull,bad")
    assert dry.status()["dried_up"]


def test_rows_read_are_kept_apart_from_rows_tagged_along(cli, create, alerts):
    project = create(alerts.with_columns(time=1_770_000_000 + 60 * pl.int_range(pl.len())), time="time")
    project.tag_stretch("r10", "r70", "interesting")
    project.tag_stretch("r100", "r104", "uninteresting")
    project.tag("r20", "interesting", reviewer="kim")
    shown = cli("status", project.folder).out
    assert "3 rows; 63 tagged along" in shown and "61 tagged (2 read, 59 tagged along" in shown
    start = 1_770_000_000 + 60 * 200
    project.import_tags(pl.DataFrame([{"start": str(start), "end": str(start + 240), "tag": "interesting"}]))
    shown = cli("status", project.folder).out
    assert "3 rows; 63 tagged along in a stretch, 5 from your list of known incidents" in shown
    assert "66 tagged (2 read, 59 tagged along in a stretch, 5 from your list of known incidents)" in shown
