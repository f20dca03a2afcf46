"""Emptying an outbox, and trying again until its receiver has taken everything."""

import smtplib
import ssl
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from raresift.errors import RaresiftError
from raresift.messages import logger, plural
from raresift.store.watch_state import Outbox

FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 0.5, 300.0
LAST_TRIES, LAST_SECONDS = 3, 20.0  # of a run that is ending: in a row, and with nothing delivered


def fault_in_words(error: BaseException | None, authorities: str) -> str:
    """Never in a library's or a server's words, which may quote the address. Empty if the cause is unknown.

    `authorities` is the variable that names trusted certificates.
    """
    while error:
        if isinstance(error, ssl.SSLCertVerificationError):
            why = error.verify_message.partition(",")[0]  # the host's name may follow
            return (
                f"its certificate is not trusted ({why}). "
                f"Name a private authority's certificate in {authorities}"
            )
        if isinstance(error, TimeoutError):
            return "it timed out"
        if isinstance(error, smtplib.SMTPResponseException):
            return f"it answered {error.smtp_code}"
        if isinstance(error, smtplib.SMTPRecipientsRefused):
            return "it refused the recipients"
        if isinstance(error, OSError) and isinstance(error.errno, int) and error.strerror:
            return error.strerror
        error = error.__cause__ or error.__context__
    return ""


class Courier(ABC):
    """Works on a thread of its own, so that no receiver can hold up the intake."""

    def __init__(self, outbox: Outbox, name: str) -> None:
        self._outbox, self._name = outbox, name
        self._wake, self._ending, self._stopped = threading.Event(), threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="post", daemon=True)
        self._problem, self._progress_at = "", time.monotonic()
        self._refused = 0  # the number of the latest record that the receiver refused
        self.posted: list[str] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        """If the block ends well, what is left gets a few more tries."""
        self._thread.start()
        try:
            yield
            self._progress_at = time.monotonic()
            self._ending.set()
            self.wake()
            while self._thread.is_alive() and time.monotonic() - self._progress_at < LAST_SECONDS:
                self._thread.join(0.1)
            if not self._problem and len(self._outbox):
                self._tell("it timed out")
        finally:
            for event in (self._stopped, self._ending, self._wake):
                event.set()

    def wake(self) -> None:
        self._wake.set()

    def _run(self) -> None:
        """After a fault it waits. Only records that are new go meanwhile, if the fault was a refusal."""
        wait, last_tries, is_down = FIRST_WAIT_SECONDS, 0, False
        retry_at: float | None = None
        while True:
            self._wake.wait(None if retry_at is None else max(retry_at - time.monotonic(), 0))
            self._wake.clear()
            is_ending, posted = self._ending.is_set(), len(self.posted)
            is_due = is_ending or retry_at is None or time.monotonic() >= retry_at
            if self._stopped.is_set():
                return
            if is_down and not is_due:
                continue
            try:
                if pause := self._pause_left():
                    if is_ending and pause >= LAST_SECONDS - (time.monotonic() - self._progress_at):
                        return self._tell(f"it asks to wait for {plural(round(pause), 'second')}")
                    (self._stopped if is_ending else self._ending).wait(pause)
                    retry_at = 0
                    continue
                problem, is_down = self._post_all(0 if is_due else self._refused)
            except RaresiftError as error:
                problem, is_down = str(error), True
            if self._stopped.is_set():
                return
            if not is_due:
                continue
            self._tell(problem)
            last_tries = last_tries + is_ending if len(self.posted) == posted else 0
            if is_ending and (not problem or last_tries == LAST_TRIES):
                return
            if is_ending:
                self._stopped.wait(FIRST_WAIT_SECONDS * last_tries)
            retry_at = time.monotonic() + wait * (not is_ending) if problem else None
            wait = min(2 * wait, LONGEST_WAIT_SECONDS) if problem else FIRST_WAIT_SECONDS

    @abstractmethod
    def _post_all(self, seq: int) -> tuple[str, bool]:
        """The records after `seq`. Gives a fault, and whether it is one that holds up all of them."""

    def _pause_left(self) -> float:
        """The seconds for which the receiver has asked to be left alone."""
        return 0

    def _tell(self, problem: str) -> None:
        if problem and problem != self._problem:
            waiting = plural(len(self._outbox), "record")
            logger.warning("Cannot post to %s: %s. Kept for later: %s.", self._name, problem, waiting)
        elif self._problem and not problem:
            logger.warning("Posting to %s works again.", self._name)
        self._problem = problem
