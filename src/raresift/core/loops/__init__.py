"""The loops over every cell, compiled. Numba is slow to import, so callers import these when they run.

The loops check no bounds. Each has one caller, which shapes and checks its arguments.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

from raresift.core.loops.caching import cache_for

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Loop], Loop]:
    """Compile on first use. The loop releases the GIL and starts no threads, so it is safe after a fork."""

    def decorate(loop: Loop) -> Loop:
        settings = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
        dispatcher: Any = njit(**settings)(loop)
        dispatcher._cache = cache_for(loop)  # as `cache=True` does, which takes no other kind of cache
        return cast(Loop, dispatcher)

    return decorate
