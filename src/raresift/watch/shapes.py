"""How a file's bytes fall into records: what its header is, and where the last whole record ends."""

import codecs
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from raresift.errors import InputError
from raresift.io import limits
from raresift.io.columns import Schema, fold
from raresift.io.formats.containers import uncut_length, unwrapped
from raresift.io.formats.documents import first_record, looks_like_json
from raresift.io.formats.files import DELIMITED_ENDINGS, JSON_ENDINGS, WORKBOOK_ENDINGS, ending, partitions_of
from raresift.io.formats.headers import header_of
from raresift.io.formats.text_layout import layout_of
from raresift.io.formats.text_logs import PATTERN, fitting, format_named, split_lines
from raresift.io.schema.tools import tool_of
from raresift.io.table import TextLayout
from raresift.messages import notices_withheld
from raresift.watch.content import Content

MOST_LINES_OF_A_CELL = 50
_NOT_TEXT = (b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


@dataclass(frozen=True)
class Shape:
    """JSON Lines and text logs have no separator and no header."""

    separator: str = ""
    header: str = ""  # its bytes, one character each
    separators: int = 0  # in a record
    layout: TextLayout | None = None  # of a text log, or of JSON in a container's wrapper

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Shape":
        return cls(**{**saved, "layout": saved.get("layout") and TextLayout(**saved["layout"])})

    def is_record(self, line: bytes) -> bool:
        """Whether a line with no end seems whole. Only of JSON is that certain."""
        if self.layout:
            return False
        if self.separator:
            return line.count(self.separator.encode()) >= self.separators and not line.count(b'"') % 2
        try:
            return b"{" in line and bool(json.loads(line[line.index(b"{") :].decode("latin-1"), strict=False))
        except (ValueError, RecursionError):
            return False

    def whole(self, data: bytes) -> int:
        """The length of the whole lines in `data`, less a record whose quoted cell is still open."""
        end = data.rfind(b"\n") + 1
        if self.layout and self.layout.wrapper:
            return uncut_length(data[:end], self.layout.wrapper)
        if not self.separator or not data.count(b'"', 0, end) % 2:
            return end
        start = end
        for line in reversed(data[: end - 1].rsplit(b"\n", MOST_LINES_OF_A_CELL)[-MOST_LINES_OF_A_CELL:]):
            start -= len(line) + 1
            if line.count(b'"') % 2:
                return start if self._opens_a_cell(line) else end
            if self.is_record(line):
                break
        return end

    def closed(self, data: bytes) -> int:
        """The length of whole lines that more will follow, less a last record whose trace may go on."""
        if not self.layout or not self.layout.format:
            return len(data)
        lines = data.rsplit(b"\n", limits.TRACE_LINES + 2)[-limits.TRACE_LINES - 2 : -1]
        texts: Iterable[str] = (line.decode(errors="replace").replace("\r", "") + "\n" for line in lines)
        if self.layout.wrapper:
            texts = unwrapped(texts, self.layout.wrapper, self.layout.takes_times)
        text_format = format_named(self.layout.format, self.layout.pattern)
        starts = fitting(split_lines("".join(texts)), text_format).arg_true()
        if not text_format.has_traces or starts.is_empty():
            return len(data)
        return self.whole(data[: len(data) - sum(len(line) + 1 for line in lines[starts[-1] :])])

    def records(self, data: bytes) -> Iterator[bytes]:
        """Each with its line end. A quote that is never closed costs only its own line."""
        lines, at = [line + b"\n" for line in data.removesuffix(b"\n").split(b"\n")], 0
        while at < len(lines):
            end = at + 1
            if self.separator and lines[at].count(b'"') % 2 and self._opens_a_cell(lines[at]):
                below = range(at + 1, min(at + MOST_LINES_OF_A_CELL, len(lines)))
                last = next((n for n in below if lines[n].count(b'"') % 2 or self.is_record(lines[n])), at)
                end = last + 1 if lines[last].count(b'"') % 2 else end
            yield b"".join(lines[at:end])
            at = end

    def _opens_a_cell(self, line: bytes) -> bool:
        separator, bare = self.separator.encode(), line.replace(b'""', b"")
        return (separator + bare[: bare.rfind(b'"')]).rstrip(b" ").endswith(separator.strip(b" "))


def is_read_whole(content: Content, schema: Schema) -> bool:
    """Whether the file cannot be cut at line ends."""
    first = content.top[0] if content.top else b""
    return (
        ending(content.path) in (*WORKBOOK_ENDINGS, ".parquet")
        or first.startswith(_NOT_TEXT)
        or bool(partitions_of(content.path))
        or not "a\n".encode(schema.options.encoding).endswith(b"a\n")
        or (not first.endswith(b"\n") and first.count(b"\r") > 1)
    )


def is_one_document(content: Content) -> bool:
    """A JSON array, records that are spread over lines, or a server's reply."""
    top = [line.decode("utf-8-sig", "replace") for line in content.top]
    opening = top[first_record(top) or 0].strip() if top else ""
    is_spread = opening.endswith(("{", "[", ",")) and bool(top[1:]) and not top[1].startswith('{"')
    return looks_like_json(top) and (opening.startswith("[") or (opening.startswith("{") and is_spread))


def shape_of(content: Content, schema: Schema) -> Shape | None:
    """None unless it is JSON or a text log, or has a header that names the project's columns."""
    lines = [line for line in content.top if line.endswith(b"\n")] or content.top
    top, suffix = [line.decode(schema.options.encoding, "replace") for line in lines], ending(content.path)
    schemas = [schema, *(source.schema for source in (schema.log.sources if schema.log else ()))]
    if suffix not in DELIMITED_ENDINGS:
        layouts = [layout_of(top, pattern) for pattern in dict.fromkeys(s.options.pattern for s in schemas)]
        if layout := max(layouts, key=lambda found: (bool(found), bool(found and found.format == PATTERN))):
            return Shape(layout=layout)
    if suffix in JSON_ENDINGS or (suffix not in DELIMITED_ENDINGS and looks_like_json(top)):
        return Shape()
    names = [column.name for each in schemas for column in each.columns]
    names += [name for each in schemas for built in each.built for name in built.sources]
    if readings := schema.readings:
        names += [readings.tag, readings.value]
    known = set(map(fold, names))
    with suppress(InputError), notices_withheld():
        header = header_of(lambda: iter(["".join(top)]), content.path.name, known)
        if sum(fold(name) in known for name in header.names) >= min(2, len(known)) or (
            schema.log and tool_of(header.names)
        ):
            text = b"".join(lines[: header.last_line]).decode("latin-1")
            return Shape(header.separator, text, len(header.names) - 1)
    return None
