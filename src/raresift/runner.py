"""Doing the same work on each part of a table: here on threads, or elsewhere on a cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Protocol, TypeVar

from raresift.messages import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread holds a part, so this also bounds memory.
THREADS = min(os.cpu_count() or 1, 4)


class Runner(Protocol):
    def __call__(self, work: Callable[[Item], Result], items: Iterable[Item], doing: str) -> Iterator[Result]:
        """The results, in the order of the items."""


def on_threads(work: Callable[[Item], Result], items: Iterable[Item], doing: str) -> Iterator[Result]:
    started: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(THREADS) as threads:
        for item in progress(items, doing, len(items) if isinstance(items, Sized) else None):
            started.append(threads.submit(copy_context().run, work, item))
            if len(started) > THREADS:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
