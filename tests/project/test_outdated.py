"""A tag covers what its row held when the person saw it. All lines are made up."""

import polars as pl
import pytest

from raresift import InputError, Project
from raresift.logs.windows import WindowRows
from raresift.review import records, verdicts
from raresift.review.receipts import OutOfDateError, Request

START = 1_770_000_000 // 300 * 300
LOG = {"detector": "alert", "time": "time", "entity": "host", "window": "5m"}
OPEN = "a@2026-02-02T03:40:00Z"


def lines(count, alert="ping", second=3_700):
    return pl.DataFrame({"time": [START + second] * count, "host": "a", "alert": alert})


LINES = pl.concat([*(lines(1, "dns", 300 * n) for n in range(12)), lines(2, second=3_600)])


@pytest.fixture
def project(create):
    return create(LINES, **LOG)


def outdated(project):
    found = [id for id, verdict in project.verdicts()[1].items() if verdict.outdated]
    with Project.open(project.folder) as fresh:
        assert [id for id, verdict in fresh.fit().verdicts.items() if verdict.outdated] == found
    return found


@pytest.mark.parametrize("way", ["add", "watch"])
@pytest.mark.parametrize(
    ("count", "alert", "grown"), [(5, "ping", []), (2_000, "ping", [OPEN]), (1, "dns", [OPEN])]
)
def test_a_row_outgrows_its_tag_however_lines_come(project, tmp_path, caplog, way, count, alert, grown):
    project.tag(OPEN, "uninteresting")
    assert outdated(project) == []
    lines(count, alert).write_csv(path := tmp_path / "more.csv")
    project.add(path) if way == "add" else project.watch(path, once=True)
    assert outdated(project) == grown
    assert (project.verdicts()[0], project.verdicts()[1][OPEN].held) == (1, {"ping": 2})
    assert ("gained alerts" in caplog.text) == (way == "add" and bool(grown))


def test_small_gains_add_up_and_the_same_tag_is_then_news(project):
    project.tag(OPEN, "uninteresting")
    for second, grown in ((3_700, []), (3_701, [OPEN])):
        project.add(lines(5, second=second))
        assert outdated(project) == grown
    assert project.queue(1)[0].id == OPEN
    project.tag(OPEN, "uninteresting")
    project.tag(OPEN, "uninteresting")
    assert outdated(project) == [] and project.verdicts()[0] == 2
    project.undo()
    assert outdated(project) == [OPEN]


def test_an_ignored_kind_is_no_reason_to_ask_again(project):
    project.tag(OPEN, "uninteresting")
    project.add(lines(1, "dns"))
    assert outdated(project) == [OPEN]
    project.tune(roles={"dns": "ignore"})
    assert outdated(project) == []


@pytest.mark.parametrize(("count", "alert"), [(2_000, "ping"), (1, "dns"), (1, "sudo")])
def test_a_tag_covers_what_the_card_showed(project, count, alert):
    card = records.card_of(project.fit(), OPEN)
    sheet = project.sheet([card]).with_columns(tag=pl.lit("uninteresting"))
    project.add(lines(count, alert))
    shown = {OPEN: records.blind_card_record(card, project.fit())["held"]}
    with pytest.raises(OutOfDateError, match="new alerts"):
        verdicts.give(
            project, Request("kim", "key"), [OPEN], "unsure", None, verdicts.Shown(shown, again=True)
        )
    assert [project.import_tags(sheet), project.import_tags(sheet)] == [1, 0]
    assert outdated(project) == [OPEN] and project.verdicts()[1][OPEN].held == {"ping": 2}


def test_a_row_that_is_filling_takes_a_verdict_at_the_second_try(project):
    project.add(lines(1, "ping"))
    said, shown = (project, Request("kim", "key"), [OPEN], "uninteresting", None), {OPEN: {"ping": 2}}
    with pytest.raises(OutOfDateError, match="new alerts"):
        verdicts.give(*said, verdicts.Shown(shown))
    verdicts.give(*said, verdicts.Shown(shown, again=True))
    assert project.verdicts()[1][OPEN].held == {"ping": 2}


def test_a_tag_that_does_not_say_what_it_saw_is_outdated_by_a_new_kind(project):
    project.tag(OPEN, "uninteresting")
    project.database.run("UPDATE tag_log SET held = NULL")
    with Project.open(project.folder) as old:
        old.add(lines(1, "sudo"))
        assert outdated(old) == [OPEN]
        old.tag(OPEN, "uninteresting")
        assert outdated(old) == []


def test_rows_are_not_read_again_for_earlier_tags(project, monkeypatch):
    project.tag(OPEN, "uninteresting")
    project.verdicts()
    monkeypatch.delattr(WindowRows, "stored")
    assert list(project.verdicts()[1]) == [OPEN]


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".parquet"])
def test_an_export_keeps_what_was_read_apart(create, project, tmp_path, ending):
    def facts(of):
        return {
            id: (v.read, v.imported, v.outdated, v.held, [(e.tag, e.note, e.reviewer) for e in v.tags])
            for id, v in of.verdicts()[1].items()
        }

    project.tag("a@2026-02-02T02:45:00Z", "unsure", reviewer="kim")
    project.tag_stretch("a@2026-02-02T02:40:00Z", "a@2026-02-02T02:55:00Z", "interesting", "scan", "kim")
    known = {"entity": "a", "start": "2026-02-02 03:00", "end": "2026-02-02 03:14", "tag": "interesting"}
    project.import_tags(pl.DataFrame([known]))
    project.tag(OPEN, "uninteresting", reviewer="lee")
    fresh = create(LINES, **LOG)
    for each in (project, fresh):
        each.add(lines(50))
    project.export(path := tmp_path / f"tags{ending}")
    assert [fresh.import_tags(path), fresh.import_tags(path), project.import_tags(path)] == [8, 0, 0]
    assert facts(fresh) == facts(project) and outdated(fresh) == [OPEN]
    how = ["read", "read", "along", "along", "imported", "imported along", "imported along", "read"]
    assert fresh.tags(full=True)["how"].to_list() == how
    project.export(path)


def test_an_export_of_the_earlier_five_columns_counts_as_read(create, project):
    project.tag(OPEN, "interesting")
    fresh = create(LINES, **LOG)
    assert fresh.import_tags(project.tags()) == 1
    assert fresh.tags(full=True)["how", "held"].rows() == [("read", '{"ping": 2}')]


@pytest.mark.parametrize(("column", "cell"), [("how", "seen"), ("held", "[2]"), ("held", '{"ping": "x"}')])
def test_a_damaged_export_is_refused(project, column, cell):
    project.tag(OPEN, "interesting")
    with pytest.raises(InputError, match=f"'{column}' must"):
        project.import_tags(project.tags(full=True).with_columns(pl.lit(cell).alias(column)))
