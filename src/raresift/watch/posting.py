"""Delivering records to a server, at least once. Its address may be secret, so only its host is shown."""

import hashlib
import http.client
import ipaddress
import os
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from email.message import Message
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import urlsplit

from raresift.errors import InputError
from raresift.store.watch_state import Outbox
from raresift.version import __version__
from raresift.watch.courier import Courier, fault_in_words

TOKEN = "RARESIFT_POST_TOKEN"  # in the environment
TIMEOUT_SECONDS = 10.0
LONGEST_PAUSE_SECONDS = 86_400  # that a receiver can ask for
_BUSY = (408, 429, 502, 503, 504)  # answers that say nothing of the record
_BATCH = 100
# Mattermost reads `type` as the type of its post and refuses ours, unless the message has an attachment.
_MATTERMOST_PATH = "/hooks/"
_ATTACHMENT = ', "attachments": [{"footer": "raresift"}]}'


@dataclass(frozen=True)
class Answer:
    status: int  # 0 if none came
    fault: str = ""  # in words, which are never the server's
    pause: float = 0  # the seconds that it asks for

    @property
    def is_refusal(self) -> bool:
        """Whether another record may fare better."""
        return self.status >= 400 and self.status not in _BUSY and not self.pause


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments: object) -> None:
        return None


class Receiver:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or not url.isascii() or not url.isprintable() or " " in url:
            raise InputError("--post takes an address such as https://example.com/hook.")
        if "@" in parts.netloc:
            raise InputError(f"--post takes no user or password. Put a token in the variable {TOKEN}.")
        self._url, self.host = url, parts.netloc
        self._is_mattermost = _MATTERMOST_PATH in parts.path
        self._headers = {"Content-Type": "application/json", "User-Agent": f"raresift/{__version__}"}
        is_local = _is_loopback(parts.hostname or "")
        if token := os.environ.get(TOKEN, "").strip():
            if not token.isascii() or not token.isprintable():
                raise InputError(f"{TOKEN} holds a character that no header can carry. Check its value.")
            if parts.scheme == "http" and not is_local:
                raise InputError(f"{TOKEN} would travel unencrypted. Give --post an https address.")
            self._headers["Authorization"] = f"Bearer {token}"
        self._opener = urllib.request.build_opener(
            _NoRedirects, urllib.request.ProxyHandler({} if is_local else None)
        )

    def post(self, line: str) -> Answer:
        body = (line.removesuffix("}") + _ATTACHMENT if self._is_mattermost else line).encode()
        headers = self._headers | {"Idempotency-Key": hashlib.sha256(body).hexdigest()[:32]}
        try:
            with self._opener.open(
                urllib.request.Request(self._url, body, headers), timeout=TIMEOUT_SECONDS
            ) as answer:
                return Answer(answer.status)
        except urllib.error.HTTPError as error:
            error.close()
            redirect = ", a redirect, which is not followed" * (300 <= error.code < 400)
            return Answer(error.code, f"it answered {error.code}{redirect}", _pause_in(error.headers))
        except (OSError, http.client.HTTPException, UnicodeError) as error:
            return Answer(0, fault_in_words(error, "SSL_CERT_FILE") or "no valid answer")


def _pause_in(headers: Message) -> float:
    """Retry-After holds seconds or a date. A date is by the server's own clock."""
    asked = headers.get("Retry-After", "").strip()
    try:
        if until := parsedate_tz(asked):
            sent = parsedate_tz(headers.get("Date", ""))
            seconds = mktime_tz(until) - (mktime_tz(sent) if sent else time.time())
        else:
            seconds = float(asked)
    except (ValueError, OverflowError):
        return 0
    return min(seconds, LONGEST_PAUSE_SECONDS) if seconds > 0 else 0


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Poster(Courier):
    """Each record is one request."""

    def __init__(self, outbox: Outbox, receiver: Receiver) -> None:
        super().__init__(outbox, receiver.host)
        self._receiver, self._host = receiver, hashlib.sha256(receiver.host.encode()).hexdigest()[:8]

    def _post_all(self, seq: int) -> tuple[str, bool]:
        problem = ""
        while waiting := self._outbox.waiting(_BATCH, seq):
            for seq, line in waiting:
                answer = self._receiver.post(line)
                if self._stopped.is_set():
                    return answer.fault, True
                if answer.pause:
                    self._outbox.note_pause([self._host, time.time(), answer.pause])
                if not answer.fault:
                    self._outbox.delivered(seq, seq)
                    self.posted.append(line)
                elif not answer.is_refusal:
                    return answer.fault, True
                if not answer.fault or seq > self._refused:
                    self._progress_at = time.monotonic()
                if answer.fault:
                    self._refused, problem = max(seq, self._refused), problem or answer.fault
        return problem, False

    def _pause_left(self) -> float:
        """A pause outlasts the run that was told of it, but not a clock that has been set back."""
        host, since, seconds = self._outbox.pause or ("", 0, 0)
        passed = time.time() - since
        return float(seconds - passed) if host == self._host and 0 <= passed < seconds else 0
