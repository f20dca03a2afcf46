from typing import Any

import pytest

from raresift.errors import InputError
from raresift.io import limits
from raresift.io.alerts import parse_window
from tables.support import loaded, saved, schema_of, utc, windows_of

SAID: dict[str, Any] = {"detector": "alert", "time": "time", "entity": "host", "window": "5m"}
HEADER = "time,host,alert\n"


def test_lines_fall_in_the_right_windows(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TZ", "Pacific/Auckland")
    path = saved(
        HEADER + "2026-10-25T02:04:59+01:00,web,scan\n2026-10-25T02:04:59+02:00,web,scan\n"
        "2026-10-25T01:00:00Z,web,scan\n2026-10-25T01:05:00Z,web,login\n2026-10-25T01:01:00Z,NA,login\n"
        "1969-12-31T23:59:59Z,,scan\n"
    )
    frame = windows_of(path, **SAID)
    assert frame.drop("time").rows() == [
        ("1969-12-31T23:55:00Z", None, 0, 1),
        ("web@2026-10-25T00:00:00Z", "web", 0, 1),
        ("NA@2026-10-25T01:00:00Z", "NA", 1, 0),
        ("web@2026-10-25T01:00:00Z", "web", 0, 2),
        ("web@2026-10-25T01:05:00Z", "web", 1, 0),
    ]
    assert frame["time"][1] == utc("2026-10-25 00:00")


def test_awkward_kinds_survive_and_keep_their_names() -> None:
    kinds = ["id", "Time", "host", "id (alert)", "scan", "Scan", "^a$", "*"]
    path = saved(HEADER + "".join(f"0,web,{kind}\n" * n for n, kind in enumerate(kinds, 1)))
    frame = windows_of(path, **SAID)
    assert sorted(frame.row(0)[3:]) == list(range(1, 9))
    both = windows_of(path, saved(HEADER + "900,web,Scan\n900,web,id\n900,web,new\n", "next.csv"), **SAID)
    assert both.columns == [*frame.columns, "new"]
    assert [name for name, count in both.row(1, named=True).items() if count == 1] == [
        "Scan",
        "id (alert)",
        "new",
    ]


def test_overlap_counts_once_and_repeats_are_real(caplog: pytest.LogCaptureFixture) -> None:
    monday = saved(HEADER + "1,a,scan\n1,a,scan\n2,,scan\n3,a,login\n3,a,login\n", "monday.csv")
    tuesday = saved(HEADER + "1,a,scan\n1,a,scan\n1,a,scan\n2,,scan\n3,a,login\n4,a,login\n", "tuesday.csv")
    both = loaded([monday, tuesday], **SAID)
    assert both.head(5).equals(loaded(monday, **SAID))
    assert [(time.second, alert) for time, _, alert in both.slice(5).rows()] == [(1, "scan"), (4, "login")]
    assert "counted once 4 lines" in caplog.text


def test_faults(monkeypatch: pytest.MonkeyPatch) -> None:
    with pytest.raises(InputError, match=r"line 4, column 'time'.*every row needs one"):
        loaded(saved(HEADER + "1,a,\n2,a,scan\n,a,scan\n"), **SAID)
    with pytest.raises(InputError, match="--time"):
        loaded(saved("host,alert\na,scan\n"), detector="alert")
    with pytest.raises(InputError, match="nothing in 'alert'"):
        schema_of(saved(HEADER + "1,a,\n"), **SAID)
    path = saved(HEADER + "1,a,scan\n2,a,login\n")
    with pytest.raises(InputError, match="in an alert log"):
        loaded(path, detector="alert", time="time", id="host")
    monkeypatch.setattr(limits, "KINDS_OF_ALERT", 1)
    with pytest.raises(InputError, match="2 kinds of alert"):
        windows_of(path, **SAID)


@pytest.mark.parametrize("window", ["5", "0m", "-5m", "5 moons", "1000d"])
def test_wrong_windows(window: str) -> None:
    with pytest.raises(InputError, match="--window"):
        parse_window(window)
