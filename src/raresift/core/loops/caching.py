"""Numba's cache of compiled loops, made to survive damage and to say when it cannot be written.

With plain `cache=True`, one damaged file makes every later command fail. So does the lack of a
folder to write to.
"""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core import caching, serialize

from raresift.messages import logger

_warned = False


def cache_for(loop: Callable[..., Any]) -> Any:
    try:
        return _Cache(loop)
    except RuntimeError:  # Numba found no folder
        return _NoCache()


class _Checked(caching.CompileResultCacheImpl):
    """Damaged machine code would end the process, so it is stored with a checksum."""

    def reduce(self, cres: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(cres))
        return zlib.crc32(content), content

    def rebuild(self, target_context: Any, payload: Any) -> Any:
        checksum, content = payload
        if zlib.crc32(content) != checksum:
            raise ValueError("The compiled loop is damaged.")
        return super().rebuild(target_context, pickle.loads(content))


class _Cache(caching.FunctionCache):
    _impl_class = _Checked

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # a damaged pickle can raise anything. The loop is compiled and saved again.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception as error:
            _warn_once(f"{self.cache_path} cannot be written ({getattr(error, 'strerror', 'it is damaged')})")


class _NoCache(caching.NullCache):
    def save_overload(self, sig: Any, cres: Any) -> None:
        _warn_once("neither its install nor your cache folder can be written")


def _warn_once(cause: str) -> None:
    """Not a notice, since those are often withheld while a loop first runs."""
    global _warned
    if not _warned:
        _warned = True
        logger.warning(
            "raresift cannot keep its compiled code: %s. Every command therefore takes some seconds longer. "
            "Set the environment variable NUMBA_CACHE_DIR to a folder of your own.",
            cause,
        )
