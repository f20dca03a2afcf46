"""The bytes of a file that may be packed, half written or changing."""

import hashlib
import os
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from raresift.io.formats.packing import BrokenPackingError, packing_checked, unpacking
from raresift.watch.listing import signature_of

BLOCK = 1 << 20
TOP_LINES = 300
LONGEST_LINE = 64 * BLOCK


def digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()


class Content:
    """Unpacked, and as long as it was when it was opened.

    Zero bytes at its start do not count: a writer leaves them when its file is truncated under it.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._raw = path, path.open("rb")
        status = os.fstat(self._raw.fileno())
        self.signature, self._size = signature_of(status), status.st_size
        self.age, self.changed = time.time() - status.st_mtime, status.st_ctime
        self._unpacked = unpacking(self._raw)
        self.is_packed = self._unpacked is not self._raw
        self.is_broken = False  # packed, and cut short or damaged
        self._at, self._last = 0, b""  # the latest read, since going back in a packed file is slow

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._raw.close()

    def read(self, offset: int, size: int) -> bytes:
        return self._read(self._start + offset, size)

    @cached_property
    def top(self) -> list[bytes]:
        """The first lines, with their ends. The last may be half a line."""
        size = BLOCK // 16
        while (data := self.read(0, size)).count(b"\n") < TOP_LINES and len(data) == size < LONGEST_LINE:
            if size >= BLOCK and data.count(b"\n") > 1:
                break
            size *= 4
        *whole, rest = data.split(b"\n", TOP_LINES)
        is_end = rest and len(whole) < TOP_LINES and (len(data) < size or not whole)
        return [*(line + b"\n" for line in whole), *[rest] * bool(is_end)]

    @cached_property
    def marks(self) -> list[str]:
        """For each of the `top` lines, a digest of it and of all above it."""
        marks = [""]
        for line in self.top:
            marks.append(digest(marks[-1].encode() + line.rstrip(b"\r\n")))
        return marks[1:]

    def longest_start(self, known: Collection[str], last_bytes: int = 0) -> tuple[str, int, int] | None:
        """The longest start with a `known` SHA-256: that, its length, and its lines.

        It may end before or after a line end, or within the `last_bytes` of a line.
        """
        found, running, length, lines = None, hashlib.sha256(), 0, 0
        left = set(known)
        for block in self._blocks():
            for line in block.splitlines(keepends=True):
                end, before = len(line.rstrip(b"\r\n")), 0
                for cut in (*range(max(end - last_bytes, 0), end + 1), len(line)):
                    running.update(line[before:cut])
                    before = cut
                    if (sha256 := running.hexdigest()) in left:
                        found = sha256, length + cut, lines + (cut > end)
                        left.remove(sha256)
                length, lines = length + len(line), lines + (len(line) > end)
            if not left:
                return found
        if self.is_packed:
            with self.path.open("rb") as file:
                if (sha256 := hashlib.file_digest(file, "sha256").hexdigest()) in left:
                    return sha256, length, lines
        return found

    def _blocks(self) -> Iterator[bytes]:
        offset = 0
        while block := self.read(offset, BLOCK):
            offset += len(block)
            yield block

    @cached_property
    def _start(self) -> int:
        start = 0
        if not self.is_packed and hasattr(os, "SEEK_DATA"):
            with suppress(OSError):
                start = self._raw.seek(0, os.SEEK_DATA)
        while (block := self._read(start, BLOCK // 16)) and not block.strip(b"\0"):
            start += len(block)
        return start + len(block) - len(block.lstrip(b"\0"))

    def _read(self, offset: int, size: int) -> bytes:
        if not self.is_packed:
            self._raw.seek(offset)
            return self._raw.read(max(min(size, self._size - offset), 0))
        pieces = []
        try:
            with packing_checked():
                if self._at <= offset <= self._at + len(self._last):
                    pieces.append(self._last[offset - self._at :])
                elif self._unpacked.seek(offset) < offset:
                    self._at, self._last = self._unpacked.tell(), b""
                    return b""
                lacking = size - sum(map(len, pieces))
                while lacking > 0 and (more := self._unpacked.read1(lacking)):
                    pieces.append(more)
                    lacking -= len(more)
        except BrokenPackingError:
            self.is_broken = True
        self._at, self._last = offset, b"".join(pieces)
        return self._last[:size]
