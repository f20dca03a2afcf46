import os
import shutil
import threading
from contextlib import ExitStack, closing
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from raresift import Project
from raresift.report.drawing import ChartRenderer
from raresift.web.server import page_server

PATIENCE_MS = 30_000  # only a failing test waits this long
# The headless shell opens a page for a third of the work.
CHROMIUMS = ("chromium-headless-shell", "chromium", "google-chrome")
# Playwright's own wait soon looks only twice a second.
AWAIT_VERDICT = """async ([within, patience]) => {
    const open = `${within} .verdict[aria-disabled="false"]`;
    const isOpen = () => document.querySelector(open)?.checkVisibility();
    for (const end = Date.now() + patience; !isOpen(); await new Promise((wake) => setTimeout(wake, 20)))
        if (Date.now() > end) throw new Error(`${within} takes no verdict`);
}"""
# The page waits a second between polls, and between tries of a change.
HURRY_POLLS = """{
    const later = setTimeout;
    window.setTimeout = (work, delay) => later(work, delay === 1000 ? 150 : delay);
}"""
OFFLINE_FIREFOX = {
    "network.dns.disabled": True,  # the page is at 127.0.0.1, and no name resolves
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "extensions.update.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}


@pytest.fixture
def project(create, alerts):
    return create(alerts)


@pytest.fixture(scope="session")
def renderer():
    """One for all servers, as its helper is slow to start."""
    with closing(ChartRenderer()) as renderer:
        yield SimpleNamespace(draw=renderer.draw, close=lambda: None)


@pytest.fixture
def serve(renderer, monkeypatch):
    """Serve a project through a connection of its own, so that the test's is like another process."""
    monkeypatch.setattr("raresift.web.server.ChartRenderer", lambda: renderer)
    with ExitStack() as stack:

        def serve(project, reviewer="kim", port=0):
            opened = stack.enter_context(Project.open(project.folder))
            server = stack.enter_context(page_server(opened, port, reviewer))
            server.thread = threading.Thread(target=server.run)
            server.thread.start()
            stack.callback(server.thread.join)
            stack.callback(server.stop)
            return server

        yield serve


@pytest.fixture
def client_for():
    with ExitStack() as stack:

        def client_for(url):
            address, token = url.split("/?token=")
            headers = {"Authorization": f"Bearer {token}"}
            client = httpx.Client(base_url=address, headers=headers, timeout=60, trust_env=False)
            return stack.enter_context(client)

        yield client_for


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="session")
def browser(downloads):
    """Chromium, or the Firefox at $FIREFOX. Fails if there is none: `make chromium` installs one."""
    found = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, CHROMIUMS)), None)
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        if firefox := os.environ.get("FIREFOX"):
            # This channel drives an ordinary Firefox, through WebDriver BiDi.
            yield playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=firefox,
                firefox_user_prefs=OFFLINE_FIREFOX | {"browser.download.alwaysOpenPanel": False},
                downloads_path=downloads,
            )
        else:
            yield playwright.chromium.launch(executable_path=found, downloads_path=downloads)


class Reviewer:
    """A person at one page."""

    def __init__(self, page, downloads):
        self.page, self.downloads = page, downloads
        self.press = page.keyboard.press

    def await_verdict(self, within):
        """Wait until the card or incident in this part of the page takes a verdict."""
        self.page.evaluate(AWAIT_VERDICT, [within, PATIENCE_MS])

    def card(self, marker="data-card-id"):
        """The id of the card, once it takes a verdict."""
        self.await_verdict(f"[{marker}]")
        return self.page.get_attribute(f"[{marker}]", marker)

    def tag(self, key, marker="data-card-id"):
        id = self.card(marker)
        self.press(key)
        expect(self.page.locator(f".card[{marker}]")).not_to_have_attribute(marker, id)
        return id

    def tag_in_dialog(self, key):
        self.await_verdict("dialog")
        self.press(key)
        expect(self.page.locator("dialog")).to_have_count(0)

    def judge_incident(self, key):
        self.await_verdict(".incident-view")
        with self.page.expect_response("**/api/incident-verdict"):
            self.press(key)

    def note(self, text):
        """Type a note on the card, and stay in the field."""
        id = self.card()
        self.press("n")
        self.page.keyboard.type(text)
        return id

    def retype(self, label, text):
        """For a number, to which Playwright's `fill` only adds in Firefox."""
        self.page.get_by_label(label, exact=True).press("ControlOrMeta+a")
        self.page.keyboard.type(text)

    def paste(self):
        """What was copied. It goes into a field, as Firefox lets no test read the clipboard."""
        field = self.page.evaluate_handle("document.body.appendChild(document.createElement('textarea'))")
        field.press("ControlOrMeta+v")
        expect(self.page.locator("body > textarea")).not_to_have_value("")
        return field.evaluate("field => (field.remove(), field.value)")

    def download(self, button):
        """The bytes that it saves. They are read from the folder, as Firefox tells Playwright of no blob."""
        before = set(self.downloads.iterdir())
        self.page.get_by_role("button", name=button).click()
        for _ in range(PATIENCE_MS // 50):
            new = set(self.downloads.iterdir()) - before
            is_whole = new and not any(path.suffix in (".part", ".crdownload") for path in new)
            if is_whole and (saved := new.pop().read_bytes()):
                return saved
            self.page.wait_for_timeout(50)
        pytest.fail(f"{button} saved nothing")

    def rename(self, name):
        self.page.locator("#reviewer").click()
        self.page.get_by_label("Your name").fill(name)
        self.press("Enter")
        expect(self.page.locator("#reviewer")).to_have_text(f"Tagging as {name}")

    def lose_replies(self, path):
        """Requests reach the server and its replies do not come back, until the result is called."""
        losing = [True]

        def pass_on(route):
            reply = route.fetch()
            route.abort() if losing else route.fulfill(response=reply)

        self.page.route(f"**/api/{path}", pass_on)
        return losing.clear

    def go(self, view):
        self.page.bring_to_front()  # behind another page, it gets a frame a second
        self.page.get_by_role("navigation").get_by_role("link", name=view).click()


@pytest.fixture
def visit(browser, serve, downloads):
    """Open pages, as tabs of one browser for each `person`. A `hurried` page polls more often.

    An uncaught error, an unhandled rejection, or anything that the security policy blocks, fails the test.
    """
    faults, contexts = [], {}

    def visit(url, person="kim", hurried=False):
        if person not in contexts:
            context = contexts[person] = browser.new_context(viewport={"width": 1366, "height": 768})
            if browser.browser_type.name == "chromium":  # Firefox lets a click copy unasked
                context.grant_permissions(["clipboard-read", "clipboard-write"])
            context.set_default_timeout(PATIENCE_MS)
            context.on("weberror", lambda error: faults.append(error.error.message))
            context.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page = contexts[person].new_page()
        if hurried:
            page.add_init_script(HURRY_POLLS)
        page.goto(url)
        return Reviewer(page, downloads)

    visit.faults = faults
    yield visit
    for context in contexts.values():
        context.close()
    assert not faults
