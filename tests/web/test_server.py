"""The server over HTTP: its guard, its command, and what survives its death."""

import io
import itertools
import subprocess
import sys
import threading
from contextlib import suppress

import httpx
import polars as pl

from raresift import RaresiftError
from raresift.web import audit_routes, result_routes, review_routes, tune_routes
from raresift.web.guard import LARGEST_BODY
from raresift.web.server import listen


def test_every_data_route_needs_the_token_and_the_right_host_and_origin(project, serve, client_for):
    client = client_for(serve(project).url)
    wrongs = [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "http://localhost.example"}, 403),
        ({"Origin": "null"}, 403),
    ]
    routes = [
        route
        for module in (review_routes, result_routes, tune_routes, audit_routes)
        for route in module.router.routes
    ]
    for route, (headers, status) in itertools.product(routes, wrongs):
        (method,) = route.methods
        reply = client.request(
            method, f"/api{route.path}", headers=headers, json={"id": "r1", "tag": "unsure"}
        )
        assert reply.status_code == status, (route.path, headers)
    assert project.tags().is_empty()

    page = client.get("/", headers={"Authorization": ""})
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert page.headers["referrer-policy"] == "no-referrer"
    assert project.folder.name not in page.text


def test_bad_requests_are_refused_in_words(project, serve, client_for):
    client = client_for(serve(project).url)
    for path, body, status, words in [
        ("tag", {"id": "r1", "tag": "unsure", "note": "x" * LARGEST_BODY}, 413, "bytes"),
        ("tag", {"id": 9007199254740993001, "tag": "unsure"}, 422, "'id'"),
        ("tag", {"id": "nobody", "tag": "unsure"}, 400, "No row has the id"),
        ("tag", {"id": "r1", "tag": "fishy"}, 400, "not a tag"),
        ("preview", {"level": 2}, 400, "between 0 and 1"),
        ("preview", {"weights": {"nothing": 1}}, 400, "nothing"),
        ("tune", {"changes": {"level": 0.2}, "basis": "none"}, 409, "since the preview"),
        ("undo", {"key": "none"}, 400, "no such tag"),
        ("earlier-stretch", {"id": "r1", "tag": "unsure", "seq": 7, "rows": 2}, 400, "no such stretch"),
    ]:
        reply = client.post(f"/api/{path}", json=body)
        assert (reply.status_code, words in reply.json()["error"]) == (status, True), reply.text
    assert client.post("/api/tag", content=iter([b"{}"])).status_code == 411
    half_a_character = rb'{"id": "r1", "tag": "unsure", "note": "\ud83d"}'
    as_json = {"Content-Type": "application/json"}
    assert client.post("/api/tag", content=half_a_character, headers=as_json).status_code == 422
    assert project.tags().is_empty()


def test_a_change_is_made_once_even_across_a_restart(project, serve, client_for):
    first, second = (client_for(serve(project).url) for _ in range(2))
    changes = [
        ("tag", {"key": "a", "id": "r1", "tag": "unsure"}),
        ("tag", {"key": "b", "id": "r2", "tag": "unsure"}),
        ("settle", {"key": "c", "id": "r1", "tag": "interesting", "seen": "1"}),
        ("undo", {"key": "b"}),
        ("audit/start", {"subject": "dismissed", "after": 0}),
        ("audit/start", {"subject": "dismissed", "after": 1}),
    ]
    for client, (path, body) in itertools.product((first, second), changes):
        assert client.post(f"/api/{path}", json=body).is_success
    assert project.tags().select("id", "tag").rows() == [("r1", "interesting")]
    assert (project.journal.snapshot()[0], project.bound().audits) == (4, 2)

    basis = first.post("/api/preview", json={"level": 0.2}).json()["basis"]
    save = {"key": "d", "changes": {"level": 0.2}, "basis": basis}
    assert first.post("/api/tune", json=save | {"changes": {"level": 0.3}}).status_code == 409
    assert first.post("/api/tune", json=save).is_success and second.post("/api/tune", json=save).is_success
    assert project.settings.level == 0.2


def test_a_failure_after_the_commit_is_no_refusal(project, serve, client_for, monkeypatch):
    def fail(*arguments):
        raise RaresiftError("No further cards can be chosen.")

    monkeypatch.setattr("raresift.review.card_queue.CardQueue.deal", fail)
    client = client_for(serve(project).url)
    assert client.post("/api/tag", json={"id": "r1", "tag": "unsure"}).is_success
    assert (client.get("/api/state").status_code, project.tags().height) == (503, 1)


def test_downloads_keep_formulas_as_text(create, alerts, serve, client_for):
    project = create(alerts.with_columns(remark=pl.lit("=1+1")), context="remark")
    client = client_for(serve(project).url)
    assert set(pl.read_csv(client.get("/api/download").content)["remark"]) == {"'=1+1"}
    workbook = io.BytesIO(client.get("/api/download?ending=xlsx").content)
    assert set(pl.read_excel(workbook)["remark"]) == {"=1+1"}


def test_an_alert_log_shows_its_lines_and_serves_every_view(create, serve, client_for):
    log = pl.DataFrame(
        {
            "time": [1_700_000_100 + 100 * i for i in range(300)],
            "host": "web",
            "alert": ["scan" if i in (150, 151) else "login" for i in range(300)],
        }
    )
    project = create(log, detector="alert", time="time", entity="host", window="5m")
    client = client_for(serve(project).url)
    assert client.get("/api/session").json()["has_lines"]
    id = client.get("/api/state").json()["card"]["id"]
    lines = client.get("/api/lines", params={"id": id}).json()
    assert lines["total"] == len(lines["rows"]) == 3
    client.post("/api/tag", json={"id": id, "tag": "interesting"})
    assert id in [row["id"] for row in client.get("/api/results").json()["rows"]]
    assert {"login", "scan"} <= {v["detector"] for v in client.get("/api/values", params={"id": id}).json()}
    assert [d["name"] for d in client.get("/api/settings").json()["weights"]] == ["login", "scan"]
    assert client.post("/api/preview", json={"weights": {"scan": 2}}).json()["after"]["events"] >= 1


def test_a_port_in_use_gets_a_clear_message(project, cli, monkeypatch):
    with listen(0) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in cli("review", project.folder, "--port", port, code=2).err
        monkeypatch.setattr("raresift.web.server.USUAL_PORT", port)
        with listen(None) as other:
            assert other.getsockname()[1] != port


def test_every_acknowledged_tag_survives_a_kill(project, client_for):
    command = ["review", project.folder, "--no-browser", "--port", "0", "--reviewer", "kim"]
    pipe, acknowledged, under_way = subprocess.PIPE, [], threading.Event()
    with subprocess.Popen([sys.executable, "-m", "raresift", *command], stdout=pipe, stderr=pipe) as server:
        try:
            url = server.stdout.readline().decode().strip()
            client = client_for(url)
            assert client.get(url).is_success
            assert client.get("/api/session").json()["reviewer"] == "kim"

            def tag_until_it_dies():
                with suppress(httpx.TransportError):
                    for id in (f"r{i}" for i in range(600)):
                        if client.post("/api/tag", json={"id": id, "tag": "interesting"}).is_success:
                            acknowledged.append(id)
                        if len(acknowledged) == 20:
                            under_way.set()

            tagger = threading.Thread(target=tag_until_it_dies)
            tagger.start()
            assert under_way.wait(60)
        finally:
            server.kill()
        tagger.join()
        assert url.partition("token=")[2].encode() not in b"".join(server.communicate())
    assert set(acknowledged) <= set(project.tags()["id"])
