"""Reading what is new in a family of files, in chunks of whole records."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from raresift.io.columns import Schema
from raresift.watch.content import BLOCK, LONGEST_LINE, Content, digest
from raresift.watch.listing import Found
from raresift.watch.parsing import finished_steps
from raresift.watch.shapes import Shape, is_one_document, is_read_whole, shape_of
from raresift.watch.streams import TAIL, Stream, Streams, file_before

CHUNK = 16 * BLOCK
CONTEXT = BLOCK // 4
SETTLED_SECONDS = 60  # a file that has not changed for so long is no longer being copied in
CLOCK_SECONDS = 2
HALF_LINE_SECONDS = 3_600  # after which the user is told that a line still lacks its end
TELLING_LINES = 20  # Fewer may fit another text format than that of the log before it was rotated.
LAST_BYTES = 20  # of a line, within which `init` may have found a table's last number cut short


class MovedError(Exception):
    """The files changed under the reader. Nothing is lost: list them again."""


@dataclass(frozen=True)
class Chunk:
    """Whoever takes it puts its streams, along with its rows."""

    path: Path
    stream: Stream  # as it is after this chunk
    data: bytes = b""
    line: int = 1  # the number of its first line
    context: bytes = b""  # some whole lines before it
    ended: Stream | None = None  # the file before, whose last half line is part of the data
    taken_as: str = ""  # there is no data, since `init` or `add` took these bytes as the file of this SHA-256


@dataclass(frozen=True)
class WholeFile:
    """It can only be read from start to end."""

    path: Path
    signature: str
    is_settled: bool


@dataclass(frozen=True)
class Unreadable:
    path: Path
    why: str
    is_foreign: bool = False  # it is sound, but holds something else


@dataclass(frozen=True)
class HalfLine:
    """The file has long ended in it. Should its end yet come, it is taken."""

    path: Path
    line: int


Finding = Chunk | WholeFile | Unreadable | HalfLine


@dataclass(frozen=True)
class Inputs:
    """The SHA-256 of files that `init` and `add` took, and that a followed file may begin with."""

    recent: Sequence[str]  # since all files were last looked at
    older: Sequence[str]  # given only where nothing else would show that their rows are known


class Follower:
    def __init__(
        self, streams: Streams, schema: Schema, inputs: Inputs, has_moved: Callable[[list[Found]], bool]
    ) -> None:
        """`has_moved` tells whether a rotation has come between, since a family was listed."""
        self._streams, self._schema, self._inputs, self._has_moved = streams, schema, inputs, has_moved

    def findings(self, family: list[Found], is_wanted: Callable[[Found], bool]) -> Iterator[Finding]:
        """A file that is not wanted is read only if it was begun under another name."""
        for number, found in enumerate(family):
            if self._streams.has_finished(found.signature):
                continue
            try:
                with Content(found.path) as content:
                    yield from self._in_file(content, family, number, is_wanted(found))
                    if content.is_broken and content.age > SETTLED_SECONDS:
                        self._streams.pass_over(content.signature)
                        yield Unreadable(found.path, "is packed, and is damaged or incomplete")
            except FileNotFoundError:
                raise MovedError from None
            except OSError as error:
                yield Unreadable(found.path, f"cannot be read: {error.strerror}")

    def _in_file(
        self, content: Content, family: list[Found], number: int, is_wanted: bool
    ) -> Iterator[Finding]:
        stream, reaches = self._streams.of(content, family[:number])
        if stream and not reaches:
            self._finish(stream, content)
        elif stream:
            stream = replace(stream, has_grown=True) if content.read(stream.offset, 1) else stream
            stream = _placed(stream, content, family[number])
            yield from self._from(content, stream, self._inputs.recent, is_alone=len(family) == 1)
        elif not is_wanted:
            self._streams.pass_over(content.signature)
        elif content.top:
            yield from self._from_start(content, family, number)

    def _from_start(self, content: Content, family: list[Found], number: int) -> Iterator[Finding]:
        name = str(family[number].log)
        earlier = self._streams.latest_of(name)
        if is_read_whole(content, self._schema) or (not earlier and is_one_document(content)):
            yield WholeFile(content.path, content.signature, content.age > SETTLED_SECONDS)
            return
        own = shape_of(content, self._schema)
        if own and own.layout and earlier and len(content.top) < TELLING_LINES:
            # Even the rest of a torn JSON record or table row may begin with a time.
            own = earlier.shape if earlier.shape.layout else None
        if (shape := own or (earlier.shape if earlier else None)) is None:
            if len(content.top) > 2 and (len(content.top) > 20 or content.age > SETTLED_SECONDS):
                why = "is not JSON or a known text log, and has no header with the project's columns"
                yield Unreadable(content.path, why, is_foreign=True)
            return
        header_lines = own.header.count("\n") if own else 0
        body = content.top[header_lines:]
        if (own and not own.header.endswith("\n") and own.separator) or not body:
            return
        if not body[0].endswith(b"\n") and not shape.is_record(body[0]):
            return
        if (earlier or number) and self._has_moved(family):
            raise MovedError
        ending, half = yield from self._end_of(family[:number])
        first = body[0]
        is_joined = not own if shape.separator else shape.is_record(half + first)
        is_joined = is_joined and bool(half)
        if half.strip() and not is_joined and ending and not b"".join(content.top).startswith(half):
            yield replace(ending, data=half + b"\n")
            ending = replace(ending, stream=self._streams[ending.stream.key])
        follows = (
            (file_before(content, family[:number]) or "nothing") if is_joined or not first.strip() else ""
        )
        last = ending.stream.last if ending else None
        stream = _placed(
            Stream(name, shape, header_lines, follows=follows, last=last), content, family[number]
        )
        header = b"".join(content.top[:header_lines])
        stream = stream.moved(content, len(header), header, header_lines)
        known = (*self._inputs.recent, *self._inputs.older)
        ended = ending.stream if ending else None
        yield from self._from(content, stream, known, len(family) == 1, half * is_joined, ended)

    def _end_of(self, earlier: list[Found]) -> Generator[Chunk, None, tuple[Chunk | None, bytes]]:
        """Take the whole lines that are left in the file before. Give its end, and its last half line."""
        half = b""
        for number, found in reversed(list(enumerate(earlier))):
            with Content(found.path) as content:
                stream, reaches = self._streams.of(content, earlier[:number])
                if stream is None:
                    if content.top[1:] or (content.top[:1] and content.top[0].endswith(b"\n")):
                        break
                    half = b"".join(content.top) + half
                    continue
                if not reaches:
                    return Chunk(found.path, stream), half
                before, rest = _around(content, stream, CHUNK)
                if len(rest) == CHUNK:
                    raise MovedError
                if end := rest.rfind(b"\n") + 1:
                    yield _chunk(content, stream, before, rest[:end])
                    stream = self._streams[stream.key]
                return _chunk(content, stream, before + rest[:end], rest[end:]), rest[end:] + half
        return None, half

    def _from(
        self,
        content: Content,
        stream: Stream,
        known: Sequence[str],
        is_alone: bool,
        half: bytes = b"",
        ended: Stream | None = None,
    ) -> Iterator[Chunk | HalfLine]:
        """`half` is the start of the first line, with which the file before has `ended`."""
        if known and content.read(stream.offset, 1) and (start := self._known_start(content, known)):
            sha256, length, lines = start
            if length > stream.offset:
                before = content.read(max(length - TAIL, 0), min(length, TAIL))
                yield Chunk(content.path, stream.moved(content, length, before, lines), taken_as=sha256)
                stream, half, ended = self._streams[stream.key], b"", None
        size = CHUNK
        while True:
            before, data = _around(content, stream, size)
            is_last = len(data) < size
            if not stream.marks and not (before + data).startswith(
                b"".join(content.top)[: len(before + data)]
            ):
                raise MovedError
            is_over = is_last and is_alone and not stream.has_grown and content.age > SETTLED_SECONDS
            length = self._ready(stream.shape, half + data, content.age * is_last, is_over) - len(half)
            if not is_last and size < LONGEST_LINE:
                length = stream.shape.closed(data[: max(length, 0)])
            if length <= 0 and not is_last:
                if size < LONGEST_LINE:
                    size *= 2
                    continue
                length = len(data)  # and it will be skipped as damaged
            if length > 0:
                chunk = _chunk(content, stream, before, data[:length])
                yield replace(chunk, data=half + chunk.data, ended=ended)
                stream, half, ended, size = self._streams[stream.key], b"", None, CHUNK
            if is_last:
                # With time, what was held back may turn out to be all there is.
                rest = data[max(length, 0) :]
                is_cut = bool(rest.strip()) and b"\n" not in rest and content.age > HALF_LINE_SECONDS
                if stream.marks and not content.is_broken and (is_cut or not rest.strip()):
                    if is_cut and stream.half_told != stream.offset:
                        yield HalfLine(content.path, stream.lines + 1)
                        stream = replace(stream, half_told=stream.offset)
                    self._finish(stream, content)
                return

    def _finish(self, stream: Stream, content: Content) -> None:
        """Clocks are coarse, so a file that was just written may change and keep its signature."""
        if abs(content.age) > CLOCK_SECONDS:
            self._streams.finish(stream, content.signature)

    def _known_start(self, content: Content, known: Sequence[str]) -> tuple[str, int, int] | None:
        found = content.longest_start(known)
        if not found and self._inputs.recent and self._inputs.older:
            return content.longest_start(self._inputs.recent, LAST_BYTES)
        return found

    def _ready(self, shape: Shape, data: bytes, age: float, is_over: bool) -> int:
        """How many bytes can be taken. Half a line waits for its end, unless it is sure to be whole."""
        length = shape.whole(data)
        may_end = is_over or not shape.separator
        if (is_over and shape.layout) or (
            may_end and data[length:].strip() and shape.is_record(data[length:])
        ):
            length = len(data)
        readings = self._schema.readings
        if readings and age < max(SETTLED_SECONDS, 2 * readings.step / 1e6):
            return finished_steps(shape, data[:length], self._schema)
        return length


def _placed(stream: Stream, content: Content, found: Found) -> Stream:
    """Under the log's own name, it may yet be written to and rotated."""
    if found.path != found.log or stream.at not in ("", str(found.path)):
        return stream
    return replace(stream, at=str(found.path), target=str(found.path.resolve()), changed=content.changed)


def _around(content: Content, stream: Stream, size: int) -> tuple[bytes, bytes]:
    """Some bytes before the stream's offset, and those after it. One read, so they are of one file."""
    back = min(stream.offset, CONTEXT)
    both = content.read(stream.offset - back, back + size)
    if digest(both[:back][-TAIL:]) != stream.tail:
        raise MovedError
    return both[:back], both[back:]


def _chunk(content: Content, stream: Stream, before: bytes, data: bytes) -> Chunk:
    after = stream.moved(
        content, stream.offset + len(data), before + data[-TAIL:], stream.lines + data.count(b"\n")
    )
    partial_lines = stream.header_lines if len(before) >= stream.offset else 1
    context = before.split(b"\n", partial_lines)[partial_lines:]
    return Chunk(content.path, after, data, stream.lines + 1, b"".join(context))
