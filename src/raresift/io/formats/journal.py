"""The JSON of systemd's journal, which writes a value that is not printable as a list of its bytes."""

import re
from typing import Any

from raresift.io.formats.documents import Integer

MARK = "__REALTIME_TIMESTAMP"

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")  # the usual reason for such a list


def with_texts(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: _text(value) if isinstance(value, list) else value for key, value in entry.items()}


def _text(items: list[Any]) -> str | list[Any]:
    """Any other list holds the values of a field that was given more than once."""
    if not _are_bytes(items):
        return [_text(item) if isinstance(item, list) and _are_bytes(item) else item for item in items]
    return _COLOUR.sub("", bytes(map(int, items)).decode(errors="backslashreplace")).rstrip("\0\r\n")


def _are_bytes(items: list[Any]) -> bool:
    return all(isinstance(item, Integer) and len(item) <= 3 and 0 <= int(item) < 256 for item in items)
