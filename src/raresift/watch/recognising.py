"""Which source of a log a followed file is from, by the first chunk that can tell."""

from collections.abc import Iterator
from dataclasses import dataclass

from raresift.errors import InputError
from raresift.io.columns import LogSource, Schema
from raresift.io.schema.recognition import Options, OtherShapeError, known_sources, later_sources
from raresift.messages import notices_withheld
from raresift.watch.following import Chunk
from raresift.watch.parsing import PROBES, as_file


@dataclass(frozen=True)
class Recognised:
    source: LogSource | None  # with the options to read it by. None for a new tool's log with no alerts yet
    fits: bool = True  # If not, the source is only the nearest.


def recognise(chunk: Chunk, lines: Schema, reading: Options) -> Recognised:
    known = known_sources(lines, reading)
    if own := next((source for source in known if source.name == chunk.stream.source), None):
        return Recognised(own)
    for data in _samples(chunk):
        with as_file(chunk.stream.shape, data) as path, notices_withheld():
            try:
                found = later_sources(path, lines, reading, layout=chunk.stream.shape.layout)
            except OtherShapeError as error:
                return Recognised(error.nearest, fits=False)
            except InputError:
                continue
        return Recognised(found[0].origin if found else None)
    return Recognised(known[0], fits=False)


def _samples(chunk: Chunk) -> Iterator[bytes]:
    """A damaged line must not keep a new source from being learned."""
    yield chunk.data
    records = list(chunk.stream.shape.records(chunk.data))
    size = -(-len(records) // PROBES)
    yield from (b"".join(records[at : at + size]) for at in range(0, len(records), size))
    yield from records[::size]
