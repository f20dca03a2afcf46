"""Reading a file as often as needed without holding it."""

import codecs
import hashlib
import itertools
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from raresift.errors import InputError
from raresift.io.formats.packing import PACKED_ENDING, BrokenPackingError, packing_checked, unpacking
from raresift.io.table import Table
from raresift.messages import quoted

DELIMITED_ENDINGS = {".csv", ".tsv", ".tab"}
JSON_ENDINGS = {".json", ".jsonl", ".ndjson"}
WORKBOOK_ENDINGS = {".xlsx", ".xlsm", ".xls", ".ods"}

FOLDER_ENDINGS = DELIMITED_ENDINGS | JSON_ENDINGS | WORKBOOK_ENDINGS | {".parquet", ".log", ".dat"}
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
PARTITION = re.compile(r"([^\W\d][\w.-]*)=(.*)")
_BLOCK_BYTES = 1 << 20
_LEAST_HOLE = 4  # zero bytes. Text in UTF-32 may begin with three


def ending(path: Path) -> str:
    """The ending that tells the format: .json for eve.json.2.gz, a rotated log."""
    return Path(re.sub(rf"([.-]\d+)?({PACKED_ENDING})?$", "", path.name.lower())).suffix


def partitions_of(path: Path) -> dict[str, str | None]:
    """The columns that a Hive-partitioned table keeps in folder names, as in site=north/0.parquet."""
    folders = (PARTITION.fullmatch(folder.name) for folder in path.absolute().parents)
    found = [(unquote(m[1]), unquote(m[2])) for m in itertools.takewhile(bool, folders) if m]
    return {
        key: None if text in ("", "__HIVE_DEFAULT_PARTITION__") else text for key, text in reversed(found)
    }


def lines_of(texts: Iterable[str]) -> Iterator[str]:
    return (match.group() for text in texts for match in _LINE.finditer(text))


@contextmanager
def readable(path: Path | str) -> Iterator[None]:
    try:
        with packing_checked():
            yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the name and the folder.") from None
    except BrokenPackingError:
        raise InputError(f"{path} is packed, and is damaged or incomplete. Copy it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _past_hole(file: BufferedIOBase) -> int:
    """Skip the zero bytes that a writer leaves at the start when its file is truncated under it."""
    start = 0
    while (block := file.read(_BLOCK_BYTES // 16)) and not block.strip(b"\0"):
        start += len(block)
    start += len(block) - len(block.lstrip(b"\0"))
    return file.seek(start if block and start >= _LEAST_HOLE else 0)


class File:
    """A file as it was when it was hashed. What a pipe brings is kept in a temporary file."""

    def __init__(self, path: Path, name: str) -> None:
        self.name, self._path = name, path
        self.sheet: tuple[Table, list[str]] | None = None  # of a workbook, with its notices
        with readable(path):
            if str(path) == "-":
                self._spool(sys.stdin.buffer)
            elif not path.is_file():
                with path.open("rb") as pipe:
                    self._spool(pipe)
            with self._path.open("rb") as file:
                self._packed = unpacking(file) is not file
                start = _past_hole(file)
                self.sha256 = hashlib.file_digest(file, "sha256").hexdigest()
                self._size = file.tell() - start

    def blocks(self, size: int = _BLOCK_BYTES) -> Iterator[bytes]:
        left = sys.maxsize if self._packed else self._size  # A log may have grown since.
        with readable(self.name), self._path.open("rb") as raw, unpacking(raw) as file:
            _past_hole(file)
            while block := file.read(min(size, left, _BLOCK_BYTES)):
                left -= len(block)
                yield block

    def unpacked(self) -> Path:
        if self._packed:
            with readable(self.name), self._path.open("rb") as raw, unpacking(raw) as file:
                _past_hole(file)
                self._spool(file)
            self._packed, self._size = False, self._path.stat().st_size
        return self._path

    def lines(self, encoding: str, size: int, keep_bad_bytes: bool = False) -> Iterator[str]:
        """The text in runs of whole lines, without the empty ones at its end."""
        held: list[str] = []
        last = ""
        for block in self._decoded(encoding, size, keep_bad_bytes):
            text = last + block
            end = len(text.rstrip("\r\n"))
            if cut := max(text.rfind("\n", 0, end), text.rfind("\r", 0, end)) + 1:
                yield "".join([*held, text[:cut]])
                held = []
            held.append(text[cut:-1])
            last = text[-1:]
        if rest := "".join([*held, last]).rstrip("\r\n"):
            yield rest + "\n"

    def _decoded(self, encoding: str, size: int, keep_bad_bytes: bool) -> Iterator[str]:
        fix = "Name its encoding with --encoding (often cp1252 or utf-16), or save it as UTF-8."
        line, begun, errors = 1, False, "surrogateescape" if keep_bad_bytes else "strict"
        try:
            "a".encode(encoding)  # refuses the codecs that are not for text
            for text in codecs.iterdecode(self.blocks(size), encoding, errors):
                # In a first line, a zero byte speaks of UTF-16. Later it is damage that the reader will find.
                if "\0" in text and not (keep_bad_bytes and line + text.count("\n", 0, text.index("\0")) > 1):
                    line += text.count("\n", 0, text.index("\0"))
                    raise InputError(
                        f"{self.name}, line {line} holds a zero byte, so it is damaged or not text. {fix}"
                    )
                yield text if begun else text.removeprefix("\ufeff")
                line, begun = line + text.count("\n"), True
        except LookupError:
            raise InputError(
                f"--encoding {quoted(encoding)} is unknown. Try utf-8, cp1252 or utf-16."
            ) from None
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise InputError(
                f"{self.name}, line {line} is not {encoding.removesuffix('-sig')} text. {fix}"
            ) from None

    def _spool(self, stream: IO[bytes] | BufferedIOBase) -> None:
        with tempfile.NamedTemporaryFile(prefix="raresift-", delete=False) as copy:
            self._path = Path(copy.name)
            weakref.finalize(self, self._path.unlink, missing_ok=True)
            shutil.copyfileobj(stream, copy)
