"""Records reach a file once, and a server at least once. The servers are this file's own, on loopback."""

import json
import socket
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from quiet_site import DAY, alerts_at
from watching import append, until

from raresift import RaresiftError
from raresift.store.watch_state import Outbox, WatchState
from raresift.watch import appending, courier, posting

SECRET = "made-up-token"


@pytest.fixture
def server(monkeypatch):
    """Gives its `answers` in turn, and then 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            served.requests.append((self.path, self.headers, body))
            status = served.answers.pop(0) if served.answers else 200
            self.send_response(served.refusal if b"exploit" in body and served.refusal else status)
            if status != 200 and served.retry_after:
                self.send_header("Retry-After", served.retry_after)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        do_GET = do_POST

        def log_message(self, *arguments):
            pass

    monkeypatch.setattr(courier, "FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setattr(courier, "LAST_SECONDS", 600)  # so that a slow machine changes nothing
    monkeypatch.setattr(posting, "TIMEOUT_SECONDS", 600)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.requests, served.answers, served.refusal, served.retry_after = [], [], 0, ""
        served.url = f"http://127.0.0.1:{served.server_port}/hook/{SECRET}"
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.shutdown()


def test_records_wait_for_a_receiver_and_its_secret_stays_secret(site, logs, cli, server, monkeypatch):
    monkeypatch.setenv(posting.TOKEN, SECRET)
    for day, kind in ((2, "exploit"), (3, "dump")):
        append(logs / "a.jsonl", alerts_at(day * DAY, "web", kind))
    server.answers = [302] * 9
    said = cli("watch", site.folder, logs, "--once", "--post", server.url, "--out", "out.jsonl", code=3)
    assert "302, a redirect" in said.err and "2 records" in said.err and len(site.line_rows) == 1002
    server.answers, failed = [422], len(server.requests)  # a refused record holds up no other
    said.err += cli("watch", site.folder, logs, "--once", "--post", server.url, "--exit-code", code=1).err
    first, second = map(json.loads, (logs.parent / "out.jsonl").read_bytes().splitlines())
    assert [json.loads(body) for *_, body in server.requests[failed - 1 :]] == [first, first, second, first]
    assert len({(headers["Idempotency-Key"], body) for _, headers, body in server.requests}) == 2
    assert {(path, headers["Authorization"]) for path, headers, _ in server.requests} == {
        (f"/hook/{SECRET}", f"Bearer {SECRET}")
    }
    assert SECRET not in said.err + said.out
    assert not any(SECRET.encode() in path.read_bytes() for path in site.folder.rglob("*.*"))
    assert site.watch(logs, once=True, post=server.url) == []


@pytest.mark.parametrize("status", [403, 500])
def test_a_refused_record_holds_up_no_other_and_the_run_says_so(site, logs, cli, server, status):
    for day, kind in ((2, "exploit"), (3, "dump")):
        append(logs / "a.jsonl", alerts_at(day * DAY, "web", kind))
    server.refusal = status
    cli("watch", site.folder, logs, "--once", "--post", server.url, code=3)
    assert sum(b"dump" in body for *_, body in server.requests) == 1
    assert site.status()["watch"]["waiting"] == 1


def test_a_new_record_does_not_wait_for_the_next_try_of_a_refused_one(site, server, monkeypatch, caplog):
    monkeypatch.setattr(courier, "FIRST_WAIT_SECONDS", 600)
    notes, server.refusal = WatchState(site.database), 403
    poster = posting.Poster(Outbox(site.database, "post"), posting.Receiver(server.url))
    notes.send("post", "exploit")
    notes.save()
    with pytest.raises(KeyboardInterrupt), poster.running():
        poster.wake()
        until(lambda: "it answered 403" in caplog.text)  # the first try is over
        notes.send("post", "dump")
        notes.save()
        poster.wake()
        until(lambda: poster.posted)
        raise KeyboardInterrupt
    assert [body for *_, body in server.requests] == [b"exploit", b"dump"]


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_kept_across_runs(site, logs, cli, server, monkeypatch, as_date):
    append(logs / "a.jsonl", alerts_at(2 * DAY, "web", "dump"))
    later = time.time() + 3600
    server.answers, server.retry_after = [429], formatdate(later, usegmt=True) if as_date else "3600"
    for _ in range(2):
        assert "asks to wait" in cli("watch", site.folder, logs, "--once", "--post", server.url, code=3).err
    assert len(server.requests) == 1
    monkeypatch.setattr(time, "time", lambda: later + 600)
    assert site.watch(logs, once=True, post=server.url)[0]["type"] == "incident"
    assert site.status()["watch"]["waiting"] == 0


def test_a_receiver_that_never_answers_does_not_stop_the_intake(site, logs, monkeypatch, caplog):
    monkeypatch.setattr(posting, "TIMEOUT_SECONDS", 0.02)
    monkeypatch.setattr(courier, "FIRST_WAIT_SECONDS", 0.001)
    append(logs / "a.jsonl", alerts_at(2 * DAY, "web", "exploit"))
    with socket.create_server(("127.0.0.1", 0)) as mute:
        site.watch(logs, once=True, post=f"http://127.0.0.1:{mute.getsockname()[1]}")
    assert len(site.line_rows) == 1001 and "it timed out. Kept for later: 1 record" in caplog.text


def test_addresses_that_are_unsafe_are_refused_before_any_request(server, monkeypatch):
    for url in (server.url.replace("http", "ftp"), server.url.replace("//", f"//kim:{SECRET}@"), ""):
        with pytest.raises(RaresiftError, match="--post takes") as refusal:
            posting.Receiver(url)
        assert SECRET not in str(refusal.value)
    monkeypatch.setenv(posting.TOKEN, SECRET)
    monkeypatch.setattr(posting, "_is_loopback", lambda host: False)
    with pytest.raises(RaresiftError, match="unencrypted"):
        posting.Receiver(server.url)
    assert not server.requests


def test_a_file_has_each_record_once_wherever_a_write_was_cut(tmp_path):
    lines = [json.dumps({"type": "health", "id": number}) for number in range(3)]
    whole, path = "".join(f"{line}\n" for line in lines), tmp_path / "out.jsonl"
    for cut in range(len(lines[0]) + 1, len(whole) + 1):
        path.write_text(whole[:cut])
        appending.append(path, lines[1:])
        assert path.read_text() == whole


def test_a_full_disk_loses_no_record_and_other_files_are_left_alone(site, logs, tmp_path, monkeypatch):
    def full(handle):
        raise OSError(28, "No space left on device")

    append(logs / "a.jsonl", alerts_at(2 * DAY, "web", "exploit"))
    with monkeypatch.context() as patch, pytest.raises(RaresiftError, match="No space left"):
        patch.setattr(appending, "os", type("os", (), {"fsync": full, "SEEK_END": 2}))
        site.watch(logs, once=True, out=(out := tmp_path / "out.jsonl"))
    assert out.read_text() == ""
    assert site.watch(logs, once=True, out=out) == [json.loads(out.read_text())]
    (notes := tmp_path / "notes.jsonl").write_text("mine")
    for path, why in (
        (notes, "something other"),
        (logs / "out.jsonl", "is watched"),
        (logs / "a.jsonl", "input"),
    ):
        with pytest.raises(RaresiftError, match=why):
            site.watch(logs, once=True, out=path)
