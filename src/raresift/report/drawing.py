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
from raresift.visible_text import isolated, visible

LONGEST_LABEL = 300  # more than any chart has room for
_STAND_INS, _PADDING = range(0xE000, 0xF8FF), "\uf8ff"  # characters for private use
# A flag, or an emoji with all that is joined to it. Any other character beyond 16 bits, or for private use.
_WHOLE = re.compile(
    "[\U0001f1e6-\U0001f1ff]{2}"
    "|[\ue000-\uf8ff\U00010000-\U0010ffff]"
    "(?:[\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]|\u200d[^ -~])*"
)


def draw(spec: Mapping[str, Any]) -> str:
    """Vega cuts labels by 16-bit units, and fails on half an emoji. So it is given stand-ins as wide."""
    import vl_convert  # large, and a server leaves it to its helper

    codes: dict[str, int] = {}

    def stand_in(found: re.Match[str]) -> str:
        if found[0] not in codes and len(codes) == len(_STAND_INS):
            return "\ufffd"
        return chr(codes.setdefault(found[0], _STAND_INS.start + len(codes))) + 3 * _PADDING

    def prepared(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: prepared(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(prepared, value))
        return _WHOLE.sub(stand_in, visible(value[:LONGEST_LABEL])) if isinstance(value, str) else value

    picture = vl_convert.vegalite_to_svg(prepared(spec), allowed_base_urls=[])
    return isolated(picture.translate({code: text for text, code in codes.items()} | {ord(_PADDING): ""}))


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
