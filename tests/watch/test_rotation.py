"""A log is followed wherever rotation takes it, or the user is told. All data is made up."""

import bz2
import gzip
import lzma
import os
import shutil
import subprocess
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from quiet_site import DAY, LOG, START, alerts_at, quiet_days
from watching import append, as_text, of_type, stored

from raresift import RaresiftError
from raresift.io.formats.packing import zstd
from raresift.io.formats.read import read
from raresift.watch import listing

PACKERS = {"": bytes, ".gz": gzip.compress, ".zst": zstd.compress, ".xz": lzma.compress, ".bz2": bz2.compress}
LINES = quiet_days(2, 3)
NAMES = [
    "eve.json_2026030{n}",
    "eve.{n}.json",
    "eve.json.{n}.old",
    "2026/Mar/ossec-alerts-0{n}.json",
    "../2026-03-0{n}/eve.10:00:00-11:00:00.log",
    "../archive/eve.json-2026030{n}",
]


def move(path, name, packing="", in_place=False):
    """The writer's next line makes a new file, or goes into the emptied one."""
    old = path.parent / (name + packing)
    old.parent.mkdir(parents=True, exist_ok=True)
    if in_place or packing:
        old.write_bytes(PACKERS[packing](path.read_bytes()))
        path.write_bytes(b"") if in_place else path.unlink()
    else:
        path.rename(old)
    return old


def problems(records):
    return [record["problem"] for record in of_type(records, "health") if record["problem"] != "silent"]


@pytest.mark.parametrize("name, packing", list(zip(NAMES, [*PACKERS, ""], strict=True)))
def test_two_rotations_between_runs_lose_nothing(site, logs, name, packing):
    append(path := logs / "eve.json", LINES[:100])
    append(logs / "other.json", quiet_days(9, 10))
    site.watch(path, once=True)
    for n in (1, 2):
        append(path, LINES[100 * n :][:100])
        move(path, name.format(n=n), packing)
    append(path, LINES[300:])
    assert not problems(site.watch(path, once=True))
    assert stored(site)[1000:].equals(LINES)


def test_a_log_is_not_taken_for_its_neighbour(site, logs):
    for host, lines in (("web1", LINES), ("web2", quiet_days(9, 10))):
        append(logs / f"{host}.json", lines[:100])
        site.watch(logs / "web1.json", once=True)
        append(logs / f"{host}.json", lines[100:])
        move(logs / f"{host}.json", f"old/{host}.json.1")
    site.watch(logs / "web1.json", once=True)
    assert stored(site)[1000:].equals(LINES)


@pytest.mark.parametrize("link, named", [(os.link, ""), (os.symlink, "alerts.json")])
def test_a_link_is_followed_to_each_day_s_file(site, logs, tmp_path, link, named):
    (month := (logs if link is os.link else tmp_path / "far/away") / "2026/Mar").mkdir(parents=True)
    path = logs / "alerts.json"
    for day, lines in enumerate(LINES.iter_slices(250)):
        append(target := month / f"day-{day}.json", lines[:100])
        path.unlink(missing_ok=True)
        link(target, path)
        assert not problems(site.watch(logs / named, once=True))
        append(path, lines[100:])
        if not day:
            move(target, target.name, ".gz")
    site.watch(logs / named, once=True)
    assert stored(site)[1000:].equals(LINES)


@pytest.mark.skipif(not shutil.which("logrotate"), reason="logrotate is not installed")
@pytest.mark.parametrize("rule", ["olddir ../old\ncreateolddir\ncompress", "addextension .old\ncopytruncate"])
def test_logrotate_may_come_before_the_first_run(create, logs, tmp_path, rule):
    append(path := logs / "eve.json", LINES[:200])
    project = create(path, **LOG)
    (rules := tmp_path / "rules").write_text(f"{path} {{\nrotate 9\ncreate\n{rule}\n}}\n")
    for number, lines in enumerate(LINES[200:].iter_slices(100)):
        append(path, lines)
        subprocess.run(["logrotate", "-f", "-s", tmp_path / "state", rules], check=True)
        assert number == 1 or not problems(project.watch(path, once=True))
    assert stored(project).equals(LINES)


@pytest.mark.parametrize("first", [0, 100])
def test_a_file_that_cannot_be_found_is_told_once(site, logs, first):
    append(path := logs / "eve.json", LINES[:first])
    site.watch(path, once=True)
    append(logs / "new.json", LINES[200:])
    (logs / "new.json").replace(path)
    assert problems(site.watch(path, once=True)) == ["lost"]
    assert site.watch(path, once=True) == [] and len(stored(site)) == 1300 + first


def test_dated_folders_are_read_and_then_left_at_rest(site, logs, monkeypatch):
    monkeypatch.setattr(listing, "RESTS_AFTER_SECONDS", -1)
    for day, lines in enumerate(LINES[:400].iter_slices(100)):
        (folder := logs / f"2026/03/0{day}").mkdir(parents=True)
        append(folder / "eve.json", lines)
        (folder / "uptime.log").write_text("uptime | 5 days\n" * 30)
    shutil.copytree(site.folder, logs / "a project")
    assert problems(site.watch(logs, once=True)) == ["unreadable"]
    assert site.status()["watch"]["problems"] == []
    scanned, scan = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: scanned.append(str(path)) or scan(path))
    append(folder / "late.json", LINES[400:])
    site.watch(logs, once=True)
    assert [name for name in scanned if "/2026/" in name] == [str(folder)]
    assert stored(site)[1000:].sort("time", maintain_order=True).equals(LINES)


def test_records_in_a_subfolder_are_not_read(create, logs):
    project, out = (
        create(quiet_days(0, 2).rename({"alert": "type"}), **LOG | {"detector": "type"}),
        logs / "out",
    )
    out.mkdir()
    for day, kind in ((2, "root shell"), (3, "exploit")):
        append(logs / "a.jsonl", alerts_at(day * DAY, "db", kind).rename({"alert": "type"}))
        assert of_type(project.watch(logs, once=True, out=out / "sent.jsonl"), "incident")
        assert project.watch(logs, once=True, out=out / "sent.jsonl") == []
        move(out / "sent.jsonl", f"sent.jsonl.{day}", ".gz")
    assert len(stored(project)) == 1002 and not project.status()["watch"]["skipped"]


@pytest.mark.parametrize("half", [b"", b'{"time": 17'])
@pytest.mark.parametrize("fate, told", [("grown", []), ("rotated", []), ("deleted", ["lost"])])
def test_a_log_that_is_gone_by_the_first_run_is_told(create, logs, half, fate, told):
    (path := logs / "eve.json").write_bytes(as_text(LINES[:200], "jsonl") + half)
    project = create(path, **LOG)
    if fate == "grown":
        path.write_bytes(as_text(LINES[:200], "jsonl"))
    else:
        move(path, "old/eve.json.1", ".gz") if fate == "rotated" else path.unlink()
    append(path, LINES[200:])
    assert problems(project.watch(path, once=True)) == told
    assert project.watch(path, once=True) == [] and stored(project).equals(LINES)


@pytest.mark.parametrize("packing", PACKERS)
def test_any_packing_is_read_past_the_hole_of_a_truncation(logs, packing):
    data = PACKERS[packing](bytes(70_000) + as_text(LINES, "jsonl"))
    (path := logs / f"eve.json.1{packing}").write_bytes(data)
    assert read(logs).frame["alert"].equals(LINES["alert"])
    for damaged in (data[:-9], data[:40] + bytes(40) + data[80:]) if packing else ():
        path.write_bytes(damaged)
        with pytest.raises(RaresiftError, match="damaged"):
            read(path)


def test_what_init_took_after_a_hole_is_not_taken_again(create, logs):
    (path := logs / "eve.json").write_bytes(bytes(500) + as_text(LINES[:200], "jsonl"))
    project = create(path, ignore="time")
    append(path, LINES[200:])
    project.watch(path, once=True)
    assert len(stored(project)) == len(LINES)


def test_a_file_that_ends_in_half_a_line_is_told_once(site, logs):
    (path := logs / "eve-00.json").write_bytes(as_text(LINES, "jsonl")[:-9])
    os.utime(path, (0, 0))
    (record,) = of_type(site.watch(logs, once=True), "health")
    assert record["lines"] == 1 and "line 500" in record["message"]
    os.utime(move(path, path.name, ".gz"), (0, 0))
    assert site.watch(logs, once=True) == []


@pytest.mark.parametrize("seed", range(4))
def test_every_line_is_stored_or_the_user_is_told_why_not(site, logs, seed):
    rng, path, records = np.random.default_rng(seed), logs / "eve.json", []
    name, source = NAMES[rng.integers(len(NAMES))], [path, logs][seed % 2]
    times = (START + 2 * 86_400 + 60 * np.arange(120)).tolist()
    damaged = set(rng.choice(times[5:], 6).tolist())
    lines = [b'{"time": %d, "host": "web", "alert": "dns"}\n' % time for time in times]
    text = b"".join(line[:20] + b"\n" if t in damaged else line for t, line in zip(times, lines, strict=True))
    cuts = np.sort([0, 200, len(text), *rng.integers(200, len(text), 12)])
    for turn, (start, end) in enumerate(pairwise(cuts)):
        with path.open("ab") as file:
            file.write(text[start:end])
        if turn and rng.random() < 0.5:
            old = move(path, name.format(n=turn), str(rng.choice(list(PACKERS))), rng.random() < 0.5)
            os.utime(old, (now := old.stat().st_mtime + turn / 10, now))  # clocks are coarse
            path.write_bytes(bytes(int(rng.choice([0, 0, 5000]))))
        if not turn or rng.random() < 0.5 or end == len(text):
            records += site.watch(source, once=True)
    assert Counter(stored(site)["time"][1000:]) == Counter(set(times) - damaged)
    assert set(problems(records)) == {"skipped"}
    assert sum(record.get("lines", 0) for record in of_type(records, "health")) == len(damaged)
    append(path, LINES[:5])
    site.watch(source, once=True)
    append(path, LINES[5:10])
    old = move(path, name.format(n=99), ".xz", in_place=True)
    old.unlink() if rng.random() < 0.5 else old.write_bytes(old.read_bytes()[:30])
    assert "lost" in problems(site.watch(source, once=True))
