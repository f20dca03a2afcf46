"""A second process that parses half of each chunk while there is a backlog.

JSON is parsed in Python, so a thread would not help. The process ends with its input, even after a kill.
No pool does this job: the standard one needs a `__main__` guard in the user's script, and loky's worker
outlives a killed parent and imports modules from the current folder.
"""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from raresift.io.columns import Schema
from raresift.io.table import Lookout
from raresift.rows.stored import Rows
from raresift.runner import thread_count
from raresift.watch.parsing import Parsed, parse
from raresift.watch.shapes import Shape

BACKLOG_BYTES, LEAST_BYTES = 15 << 20, 1 << 20  # of a chunk, to start the process and to use it


class SecondReader:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def parse(
        self, shape: Shape, data: bytes, line: int, schema: Schema, stored: Rows, lookout: Lookout | None
    ) -> Parsed:
        """The same as `parsing.parse`."""
        if shape.separator or schema.id or schema.readings or len(data) < LEAST_BYTES:
            return parse(shape, data, line, schema, stored, lookout)
        if not self._process:
            if len(data) >= BACKLOG_BYTES and thread_count() > 1:
                self._start()  # It is ready by the next chunk.
            return parse(shape, data, line, schema, stored, lookout)
        cut = data.find(b"\n", len(data) // 2) + 1
        none = Rows(stored.folder, schema, [])
        rest = shape, data[cut:], line + data.count(b"\n", 0, cut), schema, none, lookout
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(self._ask, rest)
            first = parse(shape, data[:cut], line, schema, stored, lookout)
            second = answer.result() or parse(*rest)
        return first + second

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()

    def _start(self) -> None:
        with suppress(OSError):
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            )

    def _ask(self, arguments: tuple[object, ...]) -> Parsed | None:
        """None if it failed. Parsing here will then succeed, or show why."""
        assert self._process and self._process.stdin and self._process.stdout
        try:
            pickle.dump(arguments, self._process.stdin)
            self._process.stdin.flush()
            parsed: Parsed = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return parsed


if __name__ == "__main__":
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pickle.dump(parse(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.flush()
