"""A project's locks. Each ends with its process, however that ends."""

import math
import os
import sys
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from raresift.errors import InputError, StorageError
from raresift.store.waiting import ATTEMPT_SECONDS, retry_while_locked

if sys.platform != "win32":
    import fcntl

WATCH_LOCK = "watch.lock"


class SharedFolderLock:
    """A shared lock on the folder, held while a project is open. filelock cannot lock a read-only folder.

    Where folders cannot be locked at all, every process seems to be alone.
    """

    def __init__(self, project: Path) -> None:
        self._handle: int | None = None
        if sys.platform != "win32":
            with suppress(OSError):
                handle = os.open(project, os.O_RDONLY)
                self._close = weakref.finalize(self, os.close, handle)
                fcntl.flock(handle, fcntl.LOCK_SH)
                self._handle = handle

    def is_alone(self) -> bool:
        if self._handle is None:
            return True
        try:
            fcntl.flock(self._handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        finally:
            fcntl.flock(self._handle, fcntl.LOCK_SH)
        return True

    def close(self) -> None:
        if self._handle is not None:
            self._handle = None
            self._close()


@contextmanager
def sole_watch(project: Path) -> Iterator[None]:
    """Only one watch may run on a project. A second is refused at once."""
    with ExitStack() as held:
        try:
            held.enter_context(file_lock(project / WATCH_LOCK, most_seconds=0))
        except TimeoutError:
            raise InputError(
                f"Another watch is running on {project}. Stop it first, or give all files to that one."
            ) from None
        yield


@contextmanager
def file_lock(path: Path, most_seconds: float = math.inf) -> Iterator[None]:
    """Raises TimeoutError if another holder keeps the lock for longer than `most_seconds`."""
    from filelock import FileLock  # slow to import, and readers take no lock

    # A soft lock would outlast a process that is killed.
    lock = FileLock(
        path, ATTEMPT_SECONDS, thread_local=False, fallback_to_soft=False, preserve_lock_file=True
    )
    try:
        retry_while_locked(lock.acquire, f"another command that is adding to {path.parent}", most_seconds)
    except TimeoutError:
        raise
    except OSError as error:
        raise StorageError(
            f"Cannot use {path}: {error.strerror or error}. Check your permissions, or delete that file "
            "while nothing runs. Nothing was changed."
        ) from error
    try:
        yield
    finally:
        lock.release()
