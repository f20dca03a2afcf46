"""Delivering digests through Apprise. An address holds secrets, so only its number and service are shown."""

import hashlib
import json
import logging
import os
import re
import secrets
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from raresift.errors import InputError
from raresift.store.watch_state import NOTIFIED, NOTIFY, Outbox, WatchState, Way
from raresift.watch.courier import Courier, fault_in_words
from raresift.watch.digest import Digest

ADDRESSES = "RARESIFT_NOTIFY"  # in the environment
GATHER_SECONDS = 60.0  # between two messages of a lasting watch
LONGEST_MESSAGE = 3500  # characters, where a service would take more
MARGIN = 0.9  # of a service's length, since Apprise adds escapes and line breaks
_TELLTALES = ("apprise", "urllib3", "requests_oauthlib", "oauthlib")  # whose logs show addresses


def addresses_in(given: str | Sequence[str] | None) -> list[str]:
    """With none given, those of the environment, between which stand spaces or commas."""
    if given is None:
        listed = os.environ.get(ADDRESSES, "").strip(" \t\r\n,")
        given = re.split(r"[\s,]+(?=\w+://)", listed) if listed else []
    urls = [given] if isinstance(given, str) else given
    if not isinstance(urls, Sequence) or not all(isinstance(url, str) for url in urls):
        raise InputError("`notify` takes an address, or a list of addresses.")
    return list(dict.fromkeys(url.strip() for url in urls))


@contextmanager
def unlogged() -> Iterator[None]:
    """Meanwhile, what these libraries log reaches no handler of the program."""
    before = [(log, log.propagate, log.handlers) for log in map(logging.getLogger, _TELLTALES)]
    for log, *_ in before:
        log.propagate, log.handlers = False, [logging.NullHandler()]
    try:
        yield
    finally:
        for log, propagate, handlers in before:
            log.propagate, log.handlers = propagate, handlers


class Service:
    """For use while `unlogged`."""

    def __init__(self, url: str, number: int) -> None:
        import apprise

        asset = apprise.AppriseAsset(
            app_id="raresift",
            app_desc="raresift",
            image_url_mask="",
            image_url_logo="",
            http_redirects=False,
            storage_mode=apprise.PersistentStoreMode.MEMORY,
        )
        try:
            plugin = apprise.Apprise.instantiate(url, asset)
        except Exception:  # whose words may quote the address
            plugin = None
        if plugin is None:
            raise InputError(
                f"Address {number} of --notify or {ADDRESSES} is none that Apprise can use. Write it like "
                "slack://TOKEN/TOKEN/TOKEN or mailtos://USER:PASSWORD@example.com. "
                "A plain webhook takes --post."
            )
        self._url, self._plugin, self._apprise = url, plugin, apprise.Apprise(plugin, asset)
        self.name = f"address {number} ({plugin.service_name})"

    def way(self, salt: str) -> Way:
        """A slow hash, since a password may be one that can be guessed."""
        url = self._url.encode(errors="surrogateescape")
        return NOTIFY + hashlib.scrypt(url, salt=salt.encode(), n=2**14, r=8, p=1, dklen=8).hex()

    def send(self, digest: Digest, project: str) -> str:
        """Gives the fault, if there was one."""
        plugin = self._plugin
        title = digest.title(project)[: plugin.title_maxlen]  # none, if it would take room from the body
        room = min(int(MARGIN * plugin.body_maxlen), LONGEST_MESSAGE)
        room -= len(title) * plugin.overflow_amalgamate_title
        body, kind = digest.body(room, plugin.body_max_line_count), "warning" if digest.incidents else "info"
        faults: list[str] = []
        is_sent = self._apprise.notify(
            body,
            title,
            kind,
            body_format="text",
            interpret_escapes=False,
            log_callback=lambda entry, _: faults.append(self._fault_in(entry.message)),
        )
        return "" if is_sent else next(filter(None, faults), "it was not reached, or refused the message")

    def _fault_in(self, warning: str) -> str:
        """Apprise raises nothing. It warns while it handles an error, and ends a refusal with the status."""
        if status := re.search(r"error=([1-5]\d\d)\.?$", warning):
            return f"it answered {status[1]}"
        is_mail = self._plugin.service_name == "E-Mail"
        return fault_in_words(sys.exception(), "SSL_CERT_FILE" if is_mail else "REQUESTS_CA_BUNDLE")


def ways_of(services: Sequence[Service], state: WatchState) -> list[Way]:
    """A new address takes over what waits for one that is given no more, so a mended token loses nothing."""
    if not services:
        return []
    salt, before = state.get(NOTIFIED, (secrets.token_hex(16), []))
    ways = [service.way(salt) for service in services]
    state.put(NOTIFIED, (salt, ways))
    with state.saving():
        state.hand_over(ways, [way for way in ways if way not in before])
    return ways


class Notifier(Courier):
    """All that waits for one address goes as one message."""

    def __init__(self, outbox: Outbox, service: Service, project: str) -> None:
        super().__init__(outbox, service.name)
        self._service, self._project, self._next_at = service, project, 0.0

    def _post_all(self, seq: int) -> tuple[str, bool]:
        if len(self._outbox):
            self._ending.wait(max(self._next_at - time.monotonic(), 0))
        if self._stopped.is_set() or not (waiting := self._outbox.waiting()):
            return "", False
        lines = [line for _, line in waiting]
        if fault := self._service.send(Digest.of(map(json.loads, lines)), self._project):
            return fault, True
        self._outbox.delivered(waiting[0][0], waiting[-1][0])
        self.posted += lines
        self._next_at = time.monotonic() + GATHER_SECONDS
        return "", False
