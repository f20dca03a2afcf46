import sqlite3

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from processes import exit_code, started
from samples import result

from raresift import Project, RaresiftError


def in_force(project):
    return project.tags().select("id", "tag", "reviewer").rows()


@pytest.fixture
def project(create, alerts):
    return create(alerts)


@pytest.fixture
def sheet(tmp_path):
    def write(text):
        (tmp_path / "sheet.csv").write_text(text)
        return tmp_path / "sheet.csv"

    return write


@pytest.fixture
def twins(create, method):
    """Rows 1 to 12 share one rare pattern."""
    return create(pl.DataFrame({"a": [1] * 12 + [0] * 200, "b": [0] * 209 + [1] * 3}), method=method)


def test_tags_follow_ids_through_sorting_and_added_rows(project, alerts, tmp_path):
    cards = project.sheet(project.queue(6)).with_columns(tag=pl.Series(["interesting", "unsure", None] * 2))
    cards.sort("id", descending=True).write_csv(tmp_path / "cards.csv")
    project.add(alerts.with_columns(row="new" + pl.col("row")))
    assert project.import_tags(tmp_path / "cards.csv") == 4
    assert sorted(project.tags().select("id", "tag").rows()) == sorted(
        cards.select("id", "tag").drop_nulls().rows()
    )


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_exported_tags_come_back_whole_in_a_fresh_project(create, tmp_path, ending):
    ids = ["1234567890123456789", "007", "1E5", "=1+1", "NA", "'quoted"]
    table = pl.DataFrame({"row": ids, "alarm": [0, 1, 0, 1, 0, 1]})
    first, second = create(table), create(table)
    for id in ids:
        first.tag(id, "interesting", note=f'=SUM({id}), "so"\nsecond line', reviewer="kim")
    first.tag("007", "uninteresting", reviewer="@lee")
    first.tag("NA", "unsure")
    first.export(tmp_path / f"tags{ending}")
    assert second.import_tags(tmp_path / f"tags{ending}") == 8
    assert_frame_equal(second.tags().drop("time"), first.tags().drop("time"))
    assert (second.tags()["time"] - first.tags()["time"]).dt.total_seconds().abs().max() <= 1
    assert first.import_tags(tmp_path / f"tags{ending}") == 0


@pytest.mark.parametrize("mangled", ["1.23457E+18", "1234567890123456800", "7", "100000"])
def test_a_mangled_id_is_refused_by_name(create, sheet, mangled):
    project = create(pl.DataFrame({"row": ["1234567890123456789", "007", "1E5"], "alarm": [0, 1, 0]}))
    with pytest.raises(RaresiftError, match=rf"line 3: No row has the id '{mangled[:7]}"):
        project.import_tags(sheet(f"id,tag\n007,interesting\n{mangled},interesting\n"))
    assert in_force(project) == []


def test_spellings_of_a_tag_and_a_second_import(project, sheet):
    path = sheet("id,tag\nr1,Interesting \nr2,INTERESTING\nr3,\n")
    assert project.import_tags(path, reviewer="kim") == 2
    before = project.tags()
    assert in_force(project) == [("r1", "interesting", "kim"), ("r2", "interesting", "kim")]
    assert project.import_tags(path, reviewer="kim") == 0
    assert_frame_equal(project.tags(), before)


@pytest.mark.parametrize(
    ("last", "message"), [("r2,intresting", "line 3: 'intresting'"), ("r1,uninteresting", "line 3: .*line 2")]
)
def test_one_fault_refuses_the_whole_sheet(project, sheet, last, message):
    with pytest.raises(RaresiftError, match=message):
        project.import_tags(sheet(f"id,tag\nr1,interesting\n{last}\n"))
    assert in_force(project) == []


def test_undo_brings_back_the_verdict_before(project):
    project.tag("r1", "interesting", note="odd", reviewer="kim")
    project.tag("r1", "uninteresting", reviewer="kim")
    project.tag("r2", "interesting", reviewer="lee")
    assert project.tags()["note"].to_list() == ["odd", ""]
    assert project.undo("kim") == "r1"
    assert in_force(project) == [("r1", "interesting", "kim"), ("r2", "interesting", "lee")]
    assert [project.undo(), project.undo(), project.undo()] == ["r2", "r1", None]


def test_a_disagreement_is_kept_shown_and_trains_nothing_until_settled(project):
    project.tag("r1", "interesting", reviewer="kim")
    project.tag("r1", "uninteresting", reviewer="lee")
    assert project.status()["disagreements"] == [
        {"id": "r1", "tags": {"kim": "interesting", "lee": "uninteresting"}}
    ]
    assert project.model().scorer.network is None and result(project, "r1")["ambiguous"]
    project.tag("r1", "interesting", reviewer="lee", settle=True)
    assert in_force(project) == [("r1", "interesting", "lee")]
    assert result(project, "r1")["decided_by"] == "tag"


@pytest.mark.parametrize(
    ("settler", "note", "kept"),
    [
        ("kim", None, "a scan"),
        ("lee", None, "kim: a scan"),
        ("lee", "agreed", "agreed\nkim: a scan"),
        ("kim", "a scan, I checked", "a scan, I checked"),
    ],
)
def test_settling_keeps_the_notes_of_the_side_that_it_upholds(project, settler, note, kept):
    project.tag("r1", "interesting", "a scan", "kim")
    project.tag("r1", "uninteresting", "a backup", "lee")
    project.tag("r1", "interesting", note, settler, settle=True)
    assert project.tags().select("reviewer", "note").rows() == [(settler, kept)]


def test_unsure_trains_nothing_and_is_not_asked_again(trained):
    before, card = trained.score(), trained.queue(1)[0]
    trained.tag(card.id, "unsure")
    assert card.id not in [later.id for later in trained.queue(600)]
    assert result(trained, card.id)["ambiguous"]
    change = (trained.score()["probability"] - before["probability"]).abs().max()
    assert change < 1e-9


def test_a_tag_labels_its_twins_and_is_checked_on_a_second(twins):
    assert {card.id: card.twins for card in twins.queue(2)} == {"1": 11, "210": 2}
    twins.tag("1", "interesting")
    assert twins.score().head(12)["decided_by"].to_list() == ["tag"] + ["twin"] * 11
    assert (twins.queue(1)[0].id, twins.queue(1)[0].why) == ("12", "second twin")
    twins.tag("12", "interesting")
    assert all(int(card.id) > 12 for card in twins.queue(5))


def test_where_twins_disagree_the_network_decides_the_rest(twins):
    twins.tag("1", "interesting")
    twins.tag("2", "uninteresting")
    scored = twins.score().head(12)
    assert scored["label"].head(2).to_list() == ["interesting", "uninteresting"]
    assert set(scored.tail(10).select("decided_by", "ambiguous").rows()) == {("network", True)}


def test_a_tag_does_not_pass_to_a_new_row_with_its_id(project, alerts):
    project.tag("r0", "interesting")
    assert project.score(alerts.head(1).with_columns(upload_mb=20.123))["decided_by"][0] not in (
        "tag",
        "twin",
    )


def test_processes_tagging_at_once_lose_nothing(project):
    script = (
        "import raresift\n"
        "with raresift.Project.open(folder) as project:\n"
        "    for i in range(50): project.tag(f'r{i}', 'interesting', reviewer=name)"
    )
    writers = [started(script, folder=project.folder, name=name) for name in "ab"]
    assert [exit_code(writer) for writer in writers] == [0, 0]
    assert project.tags().height == 100


def test_the_5000th_tag_takes_no_more_database_work_than_the_second(create):
    project = create(pl.DataFrame({"alarm": [0, 1] * 2500}))

    def steps(id):
        counted = []
        project.tags()
        project.database._connection.set_progress_handler(lambda: counted.append(1), 1)
        project.tag(id, "unsure")
        return len(counted)

    project.tag("1", "unsure")
    second = steps("2")
    project.import_tags(pl.DataFrame({"id": [str(i) for i in range(3, 5000)], "tag": "unsure"}))
    assert steps("5000") <= second


def test_a_newer_project_is_refused_untouched(project):
    project.close()
    path = project.folder / "project.sqlite"
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    before = path.read_bytes()
    with pytest.raises(RaresiftError, match="newer raresift"):
        Project.open(project.folder)
    assert path.read_bytes() == before
