"""Text outputs that people may edit. The first line has a checksum of the rest, so that an edit shows."""

import hashlib
import re
from pathlib import Path

from raresift.store.overwriting import FOREIGN, OPENING_BYTES

_HEADER = "Written by raresift. Checksum: "


def with_checksum(text: str, comment: str) -> bytes:
    """`comment` is what opens a comment in the text's language."""
    body = text.encode()
    return f"{comment} {_HEADER}{_checksum(body)}\n".encode() + body


def checksum_problem(path: Path) -> str | None:
    with path.open("rb") as file:
        if not (
            header := re.match(
                rb"\S+ " + re.escape(_HEADER).encode() + rb"(\w+)", file.readline(OPENING_BYTES)
            )
        ):
            return FOREIGN
        return None if header[1].decode() == _checksum(file.read()) else "was edited after raresift wrote it."


def _checksum(body: bytes) -> str:
    """Git and editors change line endings unasked."""
    return hashlib.sha256(body.replace(b"\r", b"")).hexdigest()[:16]
