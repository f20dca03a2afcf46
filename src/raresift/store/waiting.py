"""Wait for another process's lock, with a notice. SQLite's own wait is silent and ignores Ctrl-C."""

import sqlite3
import time
from collections.abc import Callable
from typing import TypeVar

from raresift.messages import notice

T = TypeVar("T")

ATTEMPT_SECONDS = 0.1  # the timeout to give a connection or a file lock
QUIET_SECONDS = 2.0


def retry_while_locked(attempt: Callable[[], T], whom: str, most_seconds: float = float("inf")) -> T:
    start, told = time.monotonic(), False
    while True:
        try:
            return attempt()
        except (sqlite3.OperationalError, TimeoutError) as error:
            waited = time.monotonic() - start
            is_locked = isinstance(error, TimeoutError) or error.sqlite_errorname.startswith("SQLITE_BUSY")
            if not is_locked or waited > most_seconds:
                raise
        if not told and waited >= QUIET_SECONDS:
            notice(f"Waiting for {whom}. Ctrl-C stops this command, and changes nothing.")
            told = True
