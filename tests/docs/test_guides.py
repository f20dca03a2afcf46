"""The guides' commands run as written on made-up files, and their watch tells a receiver on loopback."""

import json
import re
import shlex
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from raresift import Project
from raresift.simulation.demo_data import demo_alerts

ROOT = Path(__file__).parents[2]
FIRST = datetime(2026, 3, 1, tzinfo=UTC)
HISTORY = [FIRST + timedelta(hours=hour) for hour in range(96)]
LATER = [FIRST + timedelta(hours=hour) for hour in range(96, 99)]
ATTACK = FIRST + timedelta(days=4, hours=2, minutes=10)
INCIDENT = "incident:web-1@2026-03-05T02:10:00Z"


def append(path, lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("a", encoding="utf-8") as file:
        file.writelines(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)


@pytest.fixture
def receiver():
    """An address, and the bodies that were posted to it."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(200)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", bodies
        server.shutdown()


@pytest.fixture
def follow(cli, monkeypatch, receiver):
    """Run a page's commands. `before` has, by command, what the reader or the world does first."""
    monkeypatch.setattr("uvicorn.Server.run", lambda server, sockets: None)
    monkeypatch.setattr("webbrowser.open", lambda url: True)
    monkeypatch.delenv("RARESIFT_NOTIFY", raising=False)

    def follow(page, **before):
        text = (ROOT / page).read_text(encoding="utf-8")
        for language, block in re.findall(r"^```(sh|csv)\n(.*?)^```", text, re.S | re.M):
            if language == "csv":
                Path("policy.csv").write_text(block, encoding="utf-8")
                continue
            block = re.sub(r"https://\S+", f"http://{receiver[0]}/", block).replace(" /var/", " var/")
            for words in (
                shlex.split(line, comments=True) for line in block.replace("\\\n", "").splitlines()
            ):
                if words[0] == "export":
                    monkeypatch.setenv(words[1].partition("=")[0], f"json://{receiver[0]}/")
                elif words[0] == "raresift":
                    before.get(words[1], lambda words: None)(words)
                    cli(
                        *(
                            name
                            for word in words[1:]
                            for name in (Path().glob(word) if "*" in word else [word])
                        )
                    )

    return follow


def check_watched(folder, bodies):
    """The planted incident was sent, the verdict reached it, and the policy matches something."""
    assert len(bodies) == 1 and INCIDENT in bodies[0]
    with Project.open(folder) as project:
        assert project.incidents().filter(status="confirmed")["incident"].to_list() == [INCIDENT]
        assert project.policy()["hits"].sum() > 0


def test_server_logs(follow, receiver):
    def login(time, user, address):
        return f"{time.isoformat()} web-1 sshd[81]: Accepted password for {user} from {address} port 5012"

    def visit(time, client, agent):
        return f'{client} - - [{time:%d/%b/%Y:%H:%M:%S %z}] "GET / HTTP/1.1" 200 612 "-" "{agent}"'

    def write(times, *attack):
        visitors = [("10.0.0.7", "Mozilla/5.0"), ("10.0.0.8", "UptimeRobot/2.0")]
        append("var/log/nginx/access.log", [visit(time, *visitor) for time in times for visitor in visitors])
        logins = [login(time, user, "10.0.0.5") for time in times for user in ("ann", "kim")]
        append("var/log/auth.log", [*logins, *attack])

    write(HISTORY)
    follow(
        "docs/guides/server-logs.md", watch=lambda words: write(LATER, login(ATTACK, "root", "203.0.113.9"))
    )
    check_watched("server", receiver[1])


def test_security_alerts(follow, receiver):
    def wazuh(time, host, id, level, description):
        rule = {"id": id, "level": level, "description": description}
        return {"timestamp": time.isoformat(), "rule": rule, "agent": {"id": "001", "name": host}}

    def suricata(time, source):
        alert = {"signature": "Ping", "signature_id": 1, "severity": 3}
        return {"timestamp": time.isoformat(), "event_type": "alert", "src_ip": source, "alert": alert}

    def write(times, *attack):
        pings = [suricata(time, source) for time in times for source in ("10.0.0.7", "10.0.0.250")]
        append("var/log/suricata/eve.json", pings)
        logins = [wazuh(time, host, "5501", 3, "Login") for time in times for host in ("web-1", "dc-1")]
        append("var/ossec/logs/alerts/alerts.json", [*logins, *attack])

    write(HISTORY)
    attack = wazuh(ATTACK, "web-1", "5402", 12, "Sudo to root")
    follow("docs/guides/security-alerts.md", watch=lambda words: write(LATER, attack))
    check_watched("soc", receiver[1])
    assert "5402" in Path("rules.yml").read_text(encoding="utf-8")


def test_metrics(follow, receiver):
    rng = np.random.default_rng(0)

    def readings(is_busy):
        cpu, memory, requests = rng.uniform([20, 47, 300], [23, 49, 320])
        return f"{cpu + 70 * is_busy:.1f},{memory:.1f},{requests:.0f}"

    def rows(steps):  # both machines get busy, and the guide's policy excuses one
        times = [FIRST + timedelta(minutes=10 * step) for step in steps]
        return [
            f"{time:%F %R},{host},{readings(time >= ATTACK)}" for time in times for host in ("web-1", "db-1")
        ]

    append("metrics.csv", ["time,host,cpu,memory,requests", *rows(range(576))])
    follow("docs/guides/metrics.md", watch=lambda words: append("metrics.csv", rows(range(576, 595))))
    check_watched("fleet", receiver[1])


def test_table(follow):
    table = demo_alerts().drop("time", "host")
    table.head(2000).drop("truth").write_csv("cases.csv")
    table.slice(2000, 1000).drop("truth").write_csv("april.csv")

    def fill_in(words):
        book = openpyxl.load_workbook(words[3])
        for id, tag in book.active.iter_rows(min_row=2, max_col=2):
            tag.value = "interesting" if table["truth"][int(id.value) - 1] else "uninteresting"
        book.save(words[3])

    follow("docs/guides/table.md", tag=fill_in)
    assert openpyxl.load_workbook("events.xlsx").active.max_row > 1
    assert Path("march.html").exists() and Path("incidents.jsonl").stat().st_size > 0
