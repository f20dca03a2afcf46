"""What a person is paged with. The chat and the mail server are this file's own, on loopback."""

import email
import email.policy
import json
import logging
import re
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import markdown_it
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from quiet_site import DAY, LOG, alerts_at, quiet_days
from watching import append, of_type, until

from raresift.incidents.chat_text import inert
from raresift.store.watch_state import Outbox, WatchState
from raresift.watch import courier, notifying
from raresift.watch.digest import Digest
from raresift.watch.records import Sender

SECRET = "madeuptoken"
LIVELY = [
    *("@channel", "<!here>", "<@U123>", "@123", "a@example.com", "https://example.com", "www.example.com"),
    *(
        "example.com",
        "[a](b)",
        "![a](b)",
        "**a**",
        "_a_",
        "__a__",
        "`a`",
        "~~a~~",
        "||a||",
        "<b>",
        "&#64;all",
    ),
    *(
        "\nBcc: a",
        "\r",
        "\u2028",
        "\u202e",
        "\x1b[2J",
        "mailto:a",
        ":smile:",
        "#general",
        "\\",
        "192.0.2.1/a",
    ),
]
ALIVE = re.compile(r"(?<!\[)@(?!\d)|(?<![\w:\[])@|[<*`~|]|://|\w\.[a-z]{2}|&#?\w+;|\]\(|mailto:")


@pytest.fixture
def chat(monkeypatch):
    """Keeps what it takes by the path's last part, and refuses those that are `down`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, name = self.rfile.read(int(self.headers["Content-Length"])), self.path.split("/")[-1]
            if name not in served.down:
                served.got.setdefault(name, []).append(json.loads(body)["text"])
                served.last = json.loads(body)
            self.send_response(403 if name in served.down else 200)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    monkeypatch.setattr(courier, "FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setattr(courier, "LAST_SECONDS", 600)  # so that a slow machine changes nothing
    monkeypatch.setattr("apprise.URLBase.throttle", lambda *arguments, **options: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.got, served.down = {}, set()
        served.address = f"mmost://127.0.0.1:{served.server_port}/".__add__
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.shutdown()


def news(logs, day, kind, host="web"):
    append(logs / "a.jsonl", alerts_at(day * DAY, host, kind))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*LIVELY, " ", "a", "]", "(", "."]), max_size=5))
def test_no_mention_link_or_markup_comes_alive(pieces):
    text = f"See {inert(''.join(pieces))} now"
    assert text.isprintable() and not ALIVE.search(text)
    _, line, _ = markdown_it.MarkdownIt().enable("strikethrough").parse(text)
    assert [(token.type, token.content) for token in line.children] == [("text", text)]


@pytest.mark.parametrize(
    "text",
    ["10.0.0.0/8 -> 10.0.0.1:22", "fe80::a:1", r"C:\Users\svc_backup", "flow > 3.5", "Müller", "web@2591"],
)
def test_harmless_names_stay_as_they_are(text):
    assert inert(text) == text


def test_an_intrusion_ranks_above_a_stray_alert_and_its_record_stays_short(create, logs, chat):
    def graded(lines, level):
        return lines.with_columns(level=pl.lit(level))

    site = create(graded(quiet_days(0, 2), "low"), **LOG, severity="level")
    hosts = [f"host-{number}" for number in range(80)]
    storm = [alerts_at(3 * DAY + n, host, "port scan", "root shell") for n, host in enumerate(hosts)]
    append(logs / "a.jsonl", graded(alerts_at(2 * DAY, "web", "odd lookup"), "low"))
    append(logs / "a.jsonl", graded(pl.concat(storm), "high"))
    mattermost = f"http://127.0.0.1:{chat.server_port}/hooks/{SECRET}"
    stray, intrusion = of_type(site.watch(logs, once=True, post=mattermost), "incident")
    posted = chat.last
    assert (posted["id"], posted["attachments"]) == (intrusion["id"], [{"footer": "raresift"}])
    assert (stray["severity"], intrusion["severity"], stray["left_out"]) == ("low", "high", {})
    assert stray["score"] < 10 and intrusion["score"] > 60 and len(json.dumps(posted)) < 3500
    for key in ("row_ids", "entities"):
        assert len(posted[key]) + posted["left_out"][key] == len(intrusion[key]) == 80
    assert len(site.explain(intrusion["id"]).row_ids) == 80
    for part in ("severity high", "root shell", "host-0", "77 more", "UTC", intrusion["id"]):
        assert part in intrusion["text"]
    status = site.status()
    assert [each["id"] for each in status["open_incidents"]] == [intrusion["id"], stray["id"]]
    assert status["next"].startswith("2 incidents are open") and intrusion["id"] in status["next"]
    site.tag(intrusion["id"], "interesting")
    assert re.match("1 incident is open.*Keep tagging", site.status()["next"])


def test_an_id_is_found_as_the_text_writes_it(site, see, cli):
    (record,) = see(0, "@all.example.com", "<!here> see https://example.com")
    id = record["text"].rpartition(" ")[2]
    assert id != record["id"] and not ALIVE.search(record["text"])
    assert site.explain(id).id == record["id"] and len(site.lines(id)) == 1
    assert "Open incidents" in cli("status", site.folder).out
    site.tag(id, "uninteresting")
    assert "Open incidents" not in cli("status", site.folder).out


def test_a_failing_address_loses_nothing_holds_up_no_other_and_stays_secret(site, logs, cli, chat, caplog):
    caplog.set_level(logging.DEBUG)
    good, bad = f"{SECRET}a", f"{SECRET}b"
    command = [
        "watch",
        site.folder,
        logs,
        "--once",
        "--notify",
        chat.address(bad),
        "--notify",
        chat.address(good),
    ]
    chat.down = {bad}
    news(logs, 2, "exploit")
    said = cli(*command, code=3)
    assert "address 1 (Mattermost): it answered 403." in said.err
    assert list(chat.got) == [good] and not said.out
    shown = said.err + cli("status", site.folder, "--json").out
    chat.down = set()
    news(logs, 3, "dump")
    shown += cli(*command).err
    assert [("exploit" in text, "dump" in text) for text in chat.got[good]] == [(True, False), (False, True)]
    assert [("exploit" in text, "dump" in text) for text in chat.got[bad]] == [(True, True)]
    assert SECRET not in shown + caplog.text and site.status()["watch"]["waiting"] == 0
    assert not any(SECRET.encode() in path.read_bytes() for path in site.folder.rglob("*.*"))


def test_a_mended_address_gets_what_waited(site, logs, chat, monkeypatch):
    chat.down = {"wrong"}
    news(logs, 2, "exploit")
    for name in ("wrong", "right"):
        monkeypatch.setenv(notifying.ADDRESSES, f"{chat.address('other')}, {chat.address(name)}\n")
        site.watch(logs, once=True)
    assert chat.got["right"] == chat.got["other"] and len(chat.got["right"]) == 1


@pytest.mark.parametrize(
    "address", ["", SECRET, f"none://{SECRET}", f"slack://{SECRET}", f"json://[{SECRET}"]
)
def test_a_bad_address_is_refused_unquoted(site, logs, cli, caplog, address):
    caplog.set_level(logging.DEBUG)
    said = cli("watch", site.folder, logs, "--once", "--notify", address, code=2)
    assert "Address 1" in said.err and SECRET not in said.err + caplog.text


def test_mail_keeps_a_log_out_of_its_headers(site, logs):
    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                if line.upper().startswith(b"DATA"):
                    self.wfile.write(b"354 go on\r\n")
                    mails.append(b"".join(iter(self.rfile.readline, b".\r\n")))
                self.wfile.write(b"250 ok\r\n")

    mails = []
    news(logs, 2, "shell\r\nBcc: eve <a href=x>")
    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as served:
        threading.Thread(target=served.handle_request, daemon=True).start()
        address = f"mailto://127.0.0.1:{served.server_address[1]}?from=a@example.com&to=b@example.com"
        site.watch(logs, once=True, notify=address)
    mail = email.message_from_bytes(mails[0], policy=email.policy.default)
    assert "1 incident" in mail["Subject"] and "Bcc" not in mail
    assert "shell" in (body := mail.get_body().get_content()) and "<a" not in body


def record(id, score, **more):
    return {"type": "incident", "id": id, "score": score, "text": f"{'word ' * 40}Look up {id}", **more}


@pytest.mark.parametrize("room", [60, 144, 900, 3500])
def test_a_digest_fits_and_counts_the_rest(room):
    records = [record(f"id{n}", n) for n in range(50)] + [record("id3", 99, replaces=["id49"])]
    body = Digest.of(records).body(room)
    named = re.findall(r"Look up (\w+)", body)
    assert len(body) <= room and named == ["id3", *(f"id{n}" for n in range(48, 3, -1))][: len(named)]
    assert named and body.endswith(f"And {49 - len(named)} more.")


@pytest.mark.parametrize(
    "address", ["json://{}/{}?rto=0.05", "mailto://a:{1}@{0}?from=a@example.com&to=b@example.com&cto=0.05"]
)
@pytest.mark.parametrize(("listens", "cause"), [(False, "Connection refused"), (True, "it timed out")])
def test_a_failure_names_its_cause(address, listens, cause):
    with socket.socket() as mute, notifying.unlogged():
        mute.bind(("127.0.0.1", 0))
        if listens:
            mute.listen()
        service = notifying.Service(address.format(f"127.0.0.1:{mute.getsockname()[1]}", SECRET), 1)
        assert service.send(Digest([record("a", 1)]), "site") == cause


def test_a_posted_health_record_stays_short(site):
    sender, names = Sender(state := WatchState(site.database), ["post"]), [f"pump-{n}" for n in range(5000)]
    sender.send_health(id="health:1", entities=names, detectors=names)
    state.save()
    ((_, line),) = Outbox(site.database, "post").waiting()
    posted, (written,) = json.loads(line), sender.made
    assert len(line) < 1200 and written["left_out"] == {}
    for key in ("entities", "detectors"):
        assert len(posted[key]) + posted["left_out"][key] == len(written[key]) == 5000


def test_a_lasting_watch_gathers_what_follows_a_message(site, chat, monkeypatch):
    monkeypatch.setattr(notifying, "GATHER_SECONDS", 3600)
    state, outbox = WatchState(site.database), Outbox(site.database, "notify a")
    notifier = notifying.Notifier(outbox, notifying.Service(chat.address("a"), 1), "site")
    with notifier.running():
        for number in range(4):
            state.send("notify a", json.dumps(record(f"id{number}", number)))
            state.save()
            notifier.wake()
            until(lambda: notifier.posted)
    assert [re.findall(r"id\d", text) for text in chat.got["a"]] == [["id0"], ["id3", "id2", "id1"]]
