"""The wrappers that Docker and Kubernetes (CRI) put around each line that a container prints."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from raresift.io import limits


class Piece(NamedTuple):
    time: str
    stream: str
    text: str
    is_cut: bool  # the stream's next piece goes on with it


_CRI = re.compile(r"(\d{4}-\d\d-\d\dT\S+) (stdout|stderr) ([PF])(?::\S*)?(?: |$)")
_MOST_PIECES = 600  # of 16 KB each, in one line
_DOCKER_KEYS = {"log", "stream", "time"}
_IN_A_TRACE = re.compile(r"\s|$|Caused by: |Traceback \(")


def _cri(line: str) -> Piece | None:
    found = _CRI.match(line)
    return Piece(found[1], found[2], line[found.end() :], found[3] == "P") if found else None


def _docker(line: str) -> Piece | None:
    try:
        record = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return None
    if not isinstance(record, dict) or record.keys() - {"attrs"} != _DOCKER_KEYS:
        return None
    text, is_cut = str(record["log"]), not str(record["log"]).endswith("\n")
    return Piece(str(record["time"]), str(record["stream"]), text.rstrip("\r\n").replace("\n", " "), is_cut)


WRAPPERS: dict[str, Callable[[str], Piece | None]] = {"CRI": _cri, "Docker": _docker}


def wrapper_of(top: Sequence[str]) -> str:
    """The name of the wrapper around most of a file's first lines, if any."""
    lines = [line.rstrip("\r\n") for line in top[:9] if line.strip()]
    fitting = (
        name for name, piece in WRAPPERS.items() if 2 * sum(map(bool, map(piece, lines))) >= len(lines)
    )
    return next(fitting, "") if lines else ""


def uncut_length(data: bytes, wrapper: str) -> int:
    """The length of the whole lines in `data`, less those at its end from where a cut line begins."""
    lines, piece_of = data.rsplit(b"\n", _MOST_PIECES), WRAPPERS[wrapper]
    end, at, open_streams = 0, 0, set[str]()
    for line in lines[:-1]:
        if b"\n" not in line and (piece := piece_of(line.decode(errors="replace").removesuffix("\r"))):
            (open_streams.add if piece.is_cut else open_streams.discard)(piece.stream)
        at += len(line) + 1
        end = end if open_streams else at
    return end


def unwrapped(texts: Iterable[str], wrapper: str, with_times: bool = False) -> Iterator[str]:
    """What the container printed, in runs of whole lines. A cut line leaves empty ones, so numbers hold.

    `with_times` puts the wrapper's time before each line that is no part of a stack trace.
    """
    piece_of, held = WRAPPERS[wrapper], dict[str, list[Piece]]()

    def whole(pieces: list[Piece]) -> str:
        text = "".join(piece.text for piece in pieces).replace("\r", " ")
        return f"{pieces[0].time} {text}\n" if with_times and not _IN_A_TRACE.match(text) else text + "\n"

    for text in texts:
        lines = []
        for line in text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n"):
            if (piece := piece_of(line)) is None:
                lines.append(line + "\n")  # The reader of what is inside accounts for it.
                continue
            pieces = held.setdefault(piece.stream, [])
            pieces.append(piece)
            is_open = piece.is_cut and len(pieces) * len(piece.text) < limits.LINE_CHARACTERS
            lines.append("\n" if is_open else whole(held.pop(piece.stream)))
        yield "".join(lines)
    yield from map(whole, held.values())
