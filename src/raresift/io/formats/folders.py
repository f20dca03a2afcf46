"""Finding the files of a source: those that are named, and those of a folder that hold data."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from raresift.errors import InputError
from raresift.io.formats.files import FOLDER_ENDINGS, PARTITION, ending, lines_of, readable
from raresift.io.formats.packing import unpacking
from raresift.io.formats.text_layout import layout_of
from raresift.messages import notice, some

# Suricata writes each alert to the first two, and tells of itself in the others.
_EVE, _FAST = re.compile(r"eve([-.].*)?\.json"), re.compile(r"fast\.log")
_OF_SURICATA = re.compile(r"(stats|suricata(-start)?)\.log")
_TOP_BYTES = 1 << 16


def paths_of(source: object, keeps_fast: bool = False) -> list[Path]:
    """`keeps_fast` is as in `adds_no_alerts`."""
    given = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(given, Sequence) or not all(isinstance(item, str | os.PathLike) for item in given):
        raise InputError(
            f"Cannot read data of type {type(source).__name__}. "
            "Give a path, a list of paths, or a Polars or pandas data frame."
        )
    if not given:
        raise InputError("No data was given. Name a file or a folder, or - for standard input.")
    return _alerts_once([path for item in given for path in _files(Path(item))], keeps_fast)


def adds_no_alerts(name: str, beside: Iterable[str], keeps_fast: bool) -> bool:
    """Suricata's alerts are taken from eve.json, or from fast.log by a project that has only that."""
    kept, repeat = (_FAST, _EVE) if keeps_fast else (_EVE, _FAST)
    if _OF_SURICATA.match(name):
        return any(kept.match(other) or repeat.match(other) for other in beside)
    return bool(repeat.match(name)) and any(map(kept.match, beside))


def _alerts_once(paths: list[Path], keeps_fast: bool) -> list[Path]:
    logs = dict[Path, list[str]]()
    for path in paths:
        if _EVE.match(path.name) or _FAST.match(path.name):
            logs.setdefault(path.parent, []).append(path.name)
    left = dict.fromkeys(p for p in paths if adds_no_alerts(p.name, logs.get(p.parent, ()), keeps_fast))
    if left:
        notice(
            f"Skipped {some(map(str, left))}, as another of Suricata's logs has all its alerts. "
            "Name a file alone to have it read."
        )
    return [path for path in paths if path not in left]


def is_bare_log(path: Path) -> bool:
    """Is it a text log with no ending, such as syslog or messages.1? wtmp and a README are not."""
    if ending(path):
        return False
    try:
        with readable(path), path.open("rb") as raw, unpacking(raw) as file:
            top = file.read(_TOP_BYTES).decode(errors="replace")
    except InputError:
        return False
    return bool(top.strip("\0\r\n")) and layout_of(list(lines_of([top])), None) is not None


def _files(path: Path) -> list[Path]:
    if not os.path.isdir(path):  # noqa: PTH112  Path.is_dir raises on a name that is too long.
        if str(path) != "-":
            with readable(path):
                path.stat()
        return [path]
    with readable(path):
        entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith((".", "~$", "_")))
    files = (entry for entry in entries if entry.is_file())
    tables = [file for file in files if ending(file) in FOLDER_ENDINGS or is_bare_log(file)]
    tables += [entry for entry in entries if PARTITION.fullmatch(entry.name) and entry.is_dir()]
    if not tables and not PARTITION.fullmatch(path.name):
        endings = ", ".join(sorted(FOLDER_ENDINGS))
        raise InputError(
            f"The folder {path} holds no table ({endings}) or text log. Name the files themselves."
        )
    if skipped := [entry.name for entry in entries if entry not in tables]:
        notice(f"{path}: skipped {some(skipped)}. Name a file or folder itself to have it read.")
    return [file for entry in tables for file in _files(entry)]
