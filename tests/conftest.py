import gc
import itertools
import os
import shutil
import signal
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
import samples

from raresift import Project
from raresift.cli import main
from raresift.core.active_learner import METHODS

MEMORY = "/dev/shm"


def pytest_configure():
    # A shell's background job starts deaf to Ctrl-C, which some tests send.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.set_threshold(50_000)
    # A project flushes every write to the disk, which in memory takes no time.
    if os.access(MEMORY, os.W_OK) and shutil.disk_usage(MEMORY).free > 4 * 2**30:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", MEMORY)


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage goes through all that was imported


@pytest.fixture(params=METHODS)
def method(request):
    return request.param


@pytest.fixture
def create(tmp_path):
    """Make projects that are closed at the end. Ids and truth are set up if the table has them."""
    opened, numbers = [], itertools.count()

    def create(table, **options):
        names = getattr(table, "columns", ())
        usual = {key: name for key, name in (("id", "row"), ("ignore", "truth")) if name in names}
        opened.append(Project.create(tmp_path / f"project{next(numbers)}", table, **(usual | options)))
        return opened[-1]

    yield create
    for project in opened:
        project.close()


@pytest.fixture
def alerts():
    return samples.alerts()


@pytest.fixture(scope="session")
def trained_folder(tmp_path_factory):
    @cache
    def folder(method):
        path, table = tmp_path_factory.mktemp("trained") / "project", samples.alerts()
        with Project.create(path, table, id="row", ignore="truth", method=method) as project:
            samples.answer(project, table, 40)
            assert project.status()["events"] > 1
        return path

    return folder


@pytest.fixture
def trained(trained_folder, method, tmp_path):
    """The test's own copy of a project with 40 answers."""
    with Project.open(shutil.copytree(trained_folder(method), tmp_path / "trained")) as project:
        yield project


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder, and check its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        outcome = Outcome(ending.value.code, *capsys.readouterr())
        assert outcome.code == code, outcome.err
        return outcome

    return run


@pytest.fixture
def real_data():
    folder = Path(os.environ.get("RARESIFT_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()
    if not folder.is_dir():
        pytest.skip("RARESIFT_DATA does not name a folder of the public data sets")
    return folder
