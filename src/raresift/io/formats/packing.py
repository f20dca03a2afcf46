"""Packed files. Their first bytes tell the packing, whatever they are called."""

import bz2
import gzip
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase, BufferedReader

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PACKED_ENDING = r"\.(?:gz|zst|xz|bz2)"

_UNPACKERS: dict[bytes, Callable[[BufferedReader], BufferedIOBase]] = {
    rb"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.ZstdFile,
    rb"\xfd7zXZ\x00": lzma.LZMAFile,
    rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)": bz2.BZ2File,
}


class BrokenPackingError(Exception):
    """A packed file is cut short or damaged."""


def unpacking(file: BufferedReader) -> BufferedIOBase:
    """What the file holds. If it is not packed, that is the file itself."""
    start = file.peek(10)
    return next((unpack(file) for magic, unpack in _UNPACKERS.items() if re.match(magic, start)), file)


@contextmanager
def packing_checked() -> Iterator[None]:
    """Each unpacker has errors of its own."""
    try:
        yield
    except (EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, OSError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise BrokenPackingError from error
