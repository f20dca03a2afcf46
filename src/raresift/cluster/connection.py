"""A Dask scheduler as a runner: the same work on each part, with results in order."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from raresift.errors import InputError, RaresiftError
from raresift.messages import notice, notices_withheld, plural, progress
from raresift.runner import Item, Result
from raresift.version import __version__

WAIT_SECONDS = 15
TASKS_PER_THREAD = 3  # under way at once; their results are all that waits for the client
MOST_NOTICES = 10


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._told: set[str] = set()

    @property
    def threads(self) -> int:
        return max(1, int(sum(self._client.nthreads().values())))

    def check_shared(self, *paths: Path) -> None:
        for worker, absent in self._client.run(_absent, paths).items():
            if absent:
                raise InputError(
                    f"The worker {worker} cannot see {absent[0]}. Keep the data, the project and the output "
                    "in storage that all machines mount at the same path."
                )

    def __call__(self, work: Callable[[Item], Result], items: Iterable[Item], doing: str) -> Iterator[Result]:
        """Work may run twice if a worker dies, so what it writes must be safe to write again."""
        from dask.delayed import delayed

        # A task and not scattered data, so that the scheduler can make it again. It is sent once.
        shared = self._client.compute(delayed(_Work(work), traverse=False))
        listed, ahead = list(items), TASKS_PER_THREAD * self.threads
        started = deque(self._client.submit(_run, shared, item, pure=False) for item in listed[:ahead])
        try:
            for number in progress(range(len(listed)), doing, len(listed)):
                result, notices = started[0].result()
                started.popleft()
                for item in listed[number + ahead : number + ahead + 1]:
                    started.append(self._client.submit(_run, shared, item, pure=False))
                self._tell(notices)
                if isinstance(result, RaresiftError):
                    raise result
                yield result
        finally:  # tasks under way might write after the caller has cleaned up
            for future in started:
                with suppress(Exception):
                    future.result()

    def _tell(self, notices: list[str]) -> None:
        for text in notices:
            if text not in self._told and len(self._told) < MOST_NOTICES:
                notice(text)
            self._told.add(text)

    def count_untold(self) -> None:
        if (untold := len(self._told) - MOST_NOTICES) > 0:
            notice(f"The other files gave {plural(untold, 'more notice')}.")


class _Work:
    """Hides a function's arguments from Dask, which would search them for tasks."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self.work = work


def _run(shared: _Work, item: Any) -> tuple[Any, list[str]]:
    with notices_withheld() as notices:
        try:
            return shared.work(item), notices
        except RaresiftError as error:
            return error, notices


def _absent(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if not path.exists()]


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        import distributed
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. Install raresift with its extra: pip install ".[cluster]" in its folder.'
        ) from None
    client = _client(distributed, address)
    try:
        _check_workers(client, address)
        yield (cluster := Cluster(client))
        cluster.count_untold()
    except distributed.KilledWorker as error:
        raise RaresiftError(
            "Workers died on the same part again and again. Give them more memory or fewer threads."
        ) from error
    except (distributed.comm.core.CommClosedError, distributed.client.FutureCancelledError) as error:
        raise RaresiftError(f"The scheduler at {address} was lost. Start it and try again.") from error
    finally:
        client.close()


def _client(distributed: Any, address: str) -> Any:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        return distributed.Client(address, timeout=WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give the "
            "address that it prints, such as tcp://10.0.0.5:8786."
        ) from error


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WAIT_SECONDS)
    except TimeoutError:
        raise InputError(f"The scheduler has no worker. Start one with `dask worker {address}`.") from None

    def version() -> str:  # travels as code, so it runs where raresift is absent
        from importlib.metadata import distributions

        return next((found.version for found in distributions(name="raresift")), "none")

    for worker, found in client.run(version).items():
        if found != __version__:
            raise InputError(
                f"The worker {worker} needs raresift {__version__}, and has {found}. Install it."
            )
