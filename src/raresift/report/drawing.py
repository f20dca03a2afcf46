"""Turning a chart's specification into SVG, here or in a helper process."""

import json
import re
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from raresift.errors import RaresiftError

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def draw(spec: Mapping[str, Any]) -> str:
    import vl_convert  # large, and a server leaves it to its helper

    return _NOT_XML.sub("\ufffd", vl_convert.vegalite_to_svg(dict(spec), allowed_base_urls=[]))


class ChartRenderer:
    """Draws in a helper process, because vl-convert stops every thread of its own for up to a second.

    The helper starts on first use, and ends with its input, so it cannot outlive a server that is killed.
    """

    def __init__(self) -> None:
        self._helper: subprocess.Popen[str] | None = None
        self._lock = threading.RLock()

    def draw(self, spec: Mapping[str, Any]) -> str:
        with self._lock:
            if not self._helper or self._helper.poll() is not None:
                self.close()
                command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
                self._helper = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
            assert self._helper.stdin and self._helper.stdout
            with suppress(BrokenPipeError):
                print(json.dumps(spec), file=self._helper.stdin, flush=True)
            if not (answer := self._helper.stdout.readline()):
                self.close()
                raise RaresiftError("The chart could not be drawn. The server's terminal says why.")
            return str(json.loads(answer))

    def close(self) -> None:
        with self._lock:
            if self._helper:
                self._helper.kill()
                self._helper.communicate()
                self._helper = None


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):
        for line in sys.stdin:
            print(json.dumps(draw(json.loads(line))), flush=True)
