"""A real scheduler with two worker processes, on loopback."""

import os
import signal
import socket
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import samples
from polars.testing import assert_frame_equal
from processes import dask_client
from quiet_site import DAY, START, quiet_days

from raresift import Model, Project
from raresift.cluster import connection
from raresift.core import constants
from raresift.project.fitting import feature_cache
from raresift.simulation.demo_data import demo_alerts

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client():
    with dask_client(set_as_default=False) as client:
        yield client


@pytest.fixture
def on(client):
    return "--scheduler", client.scheduler.address


@pytest.fixture
def low_limits(client):
    """A hundredth of the rows make a project large, here and on the workers."""

    def set_limits(*limits):
        constants.WHOLE_UP_TO, constants.SAMPLED_ROWS, feature_cache.TAIL_CELLS = limits

    usual = constants.WHOLE_UP_TO, constants.SAMPLED_ROWS, feature_cache.TAIL_CELLS
    low = [limit // 100 for limit in usual]
    set_limits(*low), client.run(set_limits, *low)
    yield
    set_limits(*usual), client.run(set_limits, *usual)


def folder_of(table, name, files=4):
    Path(name).mkdir()
    for number, part in enumerate(table.iter_slices(-(-table.height // files))):
        part.write_parquet(f"{name}/{number}.parquet")
    return name


def written(folder):
    return pl.concat(pl.read_parquet(path) for path in sorted(Path(folder).iterdir()))


def twin_projects(cli, on, table, *options):
    """The same rows and tags in `here`, made by one process, and in `there`, made on the cluster."""
    half = table.height // 2
    first, second = folder_of(table.head(half), "first"), folder_of(table.slice(half), "second")
    for name, how in (("here", ()), ("there", on)):
        cli("init", name, first, "--ignore", "truth", *options, *how)
        cli("add", name, second, *how)
    with Project.open("here") as here, Project.open("there") as there:
        assert here.schema == there.schema
        for _ in range(6):
            for card in here.queue(5):
                here.tag(card.id, samples.CLASSES[table["truth"][int(here.rows.positions([card.id])[0])]])
        assert there.import_tags(here.tags()) == 30 and here.status()["events"]


def same_labels(cli, on, *arguments):
    name = f"out{len(list(Path().glob('out*')))}"
    alone = cli("score", "here", *arguments, "--out", f"{name}.parquet")
    together = cli("score", "there", *arguments, "--out", name, *on)
    assert_frame_equal(written(name), pl.read_parquet(f"{name}.parquet"))
    assert alone.err.count("Note:") == together.err.count("Note:")


def test_a_table_gets_the_same_labels(cli, on, method):
    table = samples.alerts(2000)
    late_count = table.with_columns(
        port_scan=pl.when(pl.int_range(2000) == 900).then(2).otherwise("port_scan")
    )
    twin_projects(cli, on, late_count, "--id", "row", "--method", method)
    same_labels(cli, on)
    same_labels(cli, on, "--events")
    same_labels(cli, on, folder_of(samples.alerts(900, seed=1).drop("row").with_columns(new_admin=0), "new"))
    assert "Added 0 rows" in cli("add", "there", "first", *on).out


def test_series_get_the_same_labels(cli, on):
    stream = demo_alerts().head(4000)
    twin_projects(cli, on, stream.head(3000), "--time", "time", "--entity", "host")
    same_labels(cli, on)
    later = folder_of(
        stream.slice(3000).filter(pl.col("host") != "db-1").sample(fraction=1, shuffle=True, seed=0), "later"
    )
    same_labels(cli, on, later, "--smooth")
    same_labels(cli, on, later, "--episodes")


def test_an_alert_log_is_stored_by_the_workers(cli, on):
    seconds = pl.int_range(3000, eager=True) // 7 * 20
    log = pl.DataFrame(
        {"time": 1_770_000_000 + seconds, "host": ["a", "b", "b"] * 1000, "alert": ["x", "y"] * 1500}
    )
    first, second = folder_of(log.head(2000), "first"), folder_of(log.slice(700), "second", files=1)
    for name, how in (("here", ()), ("there", on)):
        cli("init", name, first, "--detector", "alert", "--entity", "host", *how)
        assert "Skipped 1,300 lines" in cli("add", name, second, *how).err
    with Project.open("here") as here, Project.open("there") as there:
        assert len(there.line_rows) == 3000
        assert_frame_equal(there.score(), here.score())


def test_the_workers_store_several_sources(cli, on):
    times = 1_770_000_000 + 60 * pl.int_range(40, eager=True)
    zeek = pl.DataFrame({"ts": times, "note": "Scan", "msg": "a scan", "src": "10.0.0.7"})
    falco = pl.DataFrame({"time": times, "rule": "Shell", "priority": "Warning", "hostname": "web"})
    folders = folder_of(zeek, "zeek"), folder_of(falco, "falco")
    for name, how in (("here", ()), ("there", on)):
        cli("init", name, *folders, *how)
    with Project.open("here") as here, Project.open("there") as there:
        assert there.status()["sources"] == {"Falco": 40, "Zeek": 40}
        assert_frame_equal(there.score(), here.score())


def test_a_large_alert_log_gets_the_same_labels(cli, on, low_limits):
    rng, lines = np.random.default_rng(0), constants.WHOLE_UP_TO + 3000
    log = pl.DataFrame(
        {
            "time": 1_770_000_000 + np.sort(rng.choice(10**5, lines, replace=False)),
            "host": pl.Series(rng.integers(0, 90, lines)).cast(pl.String),
            "alert": rng.choice(["dns", "scan", "root"], lines, p=[0.9, 0.095, 0.005]),
        }
    )
    first = folder_of(log.head(lines - 1000), "first")
    for name, how in (("here", ()), ("there", on)):
        cli("init", name, first, "--detector", "alert", "--time", "time", "--entity", "host", *how)
    assert {path.name.split("-")[0] for path in Path("there/cache").iterdir()} == {
        "features",
        "survey",
        "news",
        "index",
    }
    with Project.open("here") as here, Project.open("there") as there:
        for card in here.queue(10):
            here.tag(card.id, samples.CLASSES[bool(card.values["root"])])
        for time, host in log.filter(alert="root").select("time", "host").head(3).rows():
            start = datetime.fromtimestamp(time // 300 * 300, UTC)
            here.tag(f"{host}@{start:%Y-%m-%dT%H:%M:%SZ}", "interesting")
        assert there.import_tags(here.tags()) == here.tags().height and here.status()["events"]
    same_labels(cli, on)
    same_labels(cli, on, folder_of(log.tail(1000), "later"), "--events")


def test_a_value_that_tags_taught_gives_the_same_labels_everywhere(cli, on):
    """On the cluster and off it, in the project and in its saved model, in one piece and in two."""
    lines, line = quiet_days(0, 3), pl.int_range(1500)
    usual = pl.format("tool{}", pl.lit(pl.Series(list("abc") * 500)))
    lines = lines.with_columns(image=pl.when(line % 70 == 20).then(pl.lit("dumper")).otherwise(usual))
    lines = lines.with_columns(alert=pl.when(line == 1400).then(pl.lit("wipe")).otherwise("alert"))
    window = pl.from_epoch(pl.col("time") // 300 * 300).dt.strftime("%FT%TZ")
    truth = lines.group_by(id=pl.format("{}@{}", "host", window), maintain_order=True).agg(
        event=(pl.col("image") == "dumper").any()
    )
    tags = truth.head(400).select(
        "id", tag=pl.col("event").cast(int).replace_strict([0, 1], list(samples.CLASSES))
    )
    first, later = lines.head(1000), lines.slice(1000)
    folder_of(first, "first"), folder_of(later, "later")
    for name, how in (("here", ()), ("there", on)):
        cli("init", name, "first", "--detector", "alert", "--time", "time", "--entity", "host", *how)
        with Project.open(name) as project:
            project.import_tags(tags)
    same_labels(cli, on)
    same_labels(cli, on, "later")
    cli("export", "here", "model.json")
    cli("score", "model.json", "later", "--out", "saved", *on)
    model = Model.load("model.json")
    with Project.open("here") as project:
        scored = project.score(later)
        assert_frame_equal(written("saved"), scored)
        assert_frame_equal(model.score(later), scored)
        found = scored.filter(label="interesting")
        assert set(found["id"]) == set(truth.filter("event")["id"]) & set(scored["id"])
        assert found["reason"].str.contains("image is “dumper”").all()

        verdict = ["id", "probability", "label", "novel"]
        early, late = later.filter(is_early := pl.col("time") < START + 2.5 * DAY), later.filter(~is_early)
        model.after(early).save("moved.json")
        in_two = pl.concat([model.score(early), Model.load("moved.json").score(late)])
        assert_frame_equal(in_two.select(verdict), scored.select(verdict))
        project.add(later)
        added = project.score().tail(scored.height)
        assert added["novel"].any()
        assert_frame_equal(added.select("id", "label", "novel"), scored.select("id", "label", "novel"))


def test_a_table_too_large_to_be_the_pool_gets_the_same_labels(cli, on, low_limits):
    twin_projects(cli, on, samples.alerts(constants.WHOLE_UP_TO + 1000).drop("row"))
    same_labels(cli, on)


def test_a_worker_that_is_killed_midway_changes_nothing(cli, on, client):
    twin_projects(cli, on, samples.alerts(2000), "--id", "row")

    def sabotage(marker):
        """The first worker to finish a second part of the output dies before it can report."""
        from raresift.project import cluster_scoring as scoring

        write, parts = scoring.write_parts, []

        def write_and_die(frames, path):
            parts.append(write(frames, path))
            if len(parts) == 2 and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)

        scoring.write_parts = write_and_die

    client.run(sabotage, Path("died").absolute())
    same_labels(cli, on)
    assert Path("died").exists()
    client.wait_for_workers(2)


def test_faults_get_a_message_and_leave_nothing(cli, on, alerts, monkeypatch):
    folder_of(pl.concat([alerts, alerts.head(1)]), "repeated")
    alerts.write_csv("alerts.csv")
    refusal = cli("init", "p", "repeated", "--id", "row", *on, code=2).err
    assert "3.parquet, row 148, column 'row': the id 'r0' is repeated from 0.parquet, row 1" in refusal
    assert "Parquet" in cli("init", "p", "alerts.csv", *on, code=2).err

    monkeypatch.setattr(connection, "WAIT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "No Dask scheduler answers" in cli("init", "p", "repeated", "--scheduler", address, code=2).err
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "[cluster]" in cli("init", "p", "repeated", *on, code=2).err
    assert sorted(path.name for path in Path().iterdir()) == ["alerts.csv", "repeated"]


@pytest.mark.parametrize("shape", ["table", "series", "log"])
def test_a_policy_gives_the_same_labels(cli, on, create, shape, monkeypatch):
    monkeypatch.setattr(constants, "WHOLE_UP_TO", 100)
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(
        {
            "time": [START + n * DAY / 100 for n in range(600)],
            "host": rng.choice(["a", "b"], 600),
            "user": rng.choice(["ann", "scanner", "mallory"], 600, p=[0.7, 0.25, 0.05]),
            "x": rng.choice(["dns", "login"], 600) if shape == "log" else rng.normal(size=600),
        }
    )
    options = {} if shape == "table" else {"time": "time", "entity": "host"}
    project = create(rows[:300], **options, **({"detector": "x"} if shape == "log" else {}))
    project.tune(policy=[{"action": "never", "value": "scanner"}, {"action": "always", "value": "mallory"}])
    for name, data in (("own", []), ("new", [folder_of(rows[300:], "later")])):
        cli("score", str(project.folder), *data, "--out", f"{name}.parquet")
        cli("score", str(project.folder), *data, "--out", name, *on)
        assert_frame_equal(written(name), pl.read_parquet(f"{name}.parquet"))
        assert written(name).filter(decided_by="policy")["label"].n_unique() == 2
