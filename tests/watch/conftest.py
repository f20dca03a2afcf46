import pytest
from quiet_site import DAY, LOG, alerts_at, quiet_days
from watching import append, of_type


@pytest.fixture
def logs(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    return folder


@pytest.fixture
def site(create):
    """A project of a log's first two days."""
    return create(quiet_days(0, 2), **LOG)


@pytest.fixture
def see(site, logs):
    """Write alerts so many minutes into the third day, and give what the watch then sends."""

    def see(minutes, host, *kinds):
        append(logs / "a.jsonl", alerts_at(2 * DAY + 60 * minutes, host, *kinds))
        return of_type(site.watch(logs, once=True), "incident")

    return see
