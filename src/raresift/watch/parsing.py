"""From a chunk of a file to rows. Whatever keeps a line from being read costs only that line."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path

import polars as pl

from raresift.errors import InputError
from raresift.io.columns import Schema, find_name
from raresift.io.formats.read import opened, read
from raresift.io.schema.intake import converted
from raresift.io.schema.readings import readings_in
from raresift.io.skips import LineError, NewColumns, OldYear, Skip
from raresift.io.table import Lookout
from raresift.io.values.times import to_times
from raresift.messages import notices_withheld
from raresift.project.adding.intake import has_new_id
from raresift.rows.stored import Rows
from raresift.watch.shapes import Shape

# Each try takes milliseconds. After so many, a stretch is given up if a few spread lines all fail.
MOST_TRIES, PROBES = 400, 8
_NAME = "chunk"


@dataclass
class Parsed:
    frames: list[pl.DataFrame] = field(default_factory=list)
    skips: list[Skip] = field(default_factory=list)  # their lines are numbered as in the user's file
    new_columns: list[str] = field(default_factory=list)
    old_years: list[int] = field(default_factory=list)
    readings: list[pl.DataFrame] = field(default_factory=list)  # behind the frames, if a line holds one

    def __add__(self, later: "Parsed") -> "Parsed":
        return Parsed(**{name: own + getattr(later, name) for name, own in vars(self).items()})


def parse(
    shape: Shape, data: bytes, line: int, schema: Schema, stored: Rows, lookout: Lookout | None = None
) -> Parsed:
    """`line` is the number of the first. Rows whose id is among the `stored` are left out."""
    tries, sound = 0, list[bytes]()

    def attempt(piece: bytes, line: int) -> Parsed | str:
        nonlocal tries
        tries += 1
        return _parsed(shape, piece, line, schema, stored, lookout)

    def halved(start: int, end: int, problem: str) -> Parsed:
        probes = (*range(start, end, max((end - start) // PROBES, 1)), end - 1)
        if end - start == 1 or (
            tries > MOST_TRIES and all(isinstance(attempt(records[at], 0), str) for at in probes)
        ):
            if end - start > 1:
                problem = str(attempt(records[start], 0))
            count = sum(bool(each.strip()) for each in b"".join(records[start:end]).split(b"\n"))
            return Parsed(skips=[Skip("damaged", count, problem, numbers[start])])
        parsed = Parsed()
        for a, b in ((start, (start + end) // 2), ((start + end) // 2, end)):
            if isinstance(found := attempt(b"".join(records[a:b]), numbers[a]), str):
                found = halved(a, b, found)
            else:
                sound.extend(records[a:b])
            parsed += found
        return parsed

    if isinstance(found := attempt(data, line), Parsed):
        return found
    records = list(shape.records(data))
    numbers = list(accumulate((record.count(b"\n") for record in records), initial=line))
    parsed = halved(0, len(records), found)
    # The readings of one step may lie on both sides of a damaged line.
    if schema.readings and isinstance(together := attempt(b"".join(sound), line), Parsed):
        return replace(together, skips=parsed.skips)
    return parsed


def _parsed(
    shape: Shape, data: bytes, line: int, schema: Schema, stored: Rows, lookout: Lookout | None
) -> Parsed | str:
    """Or else what is wrong, in words that follow "line 7"."""
    parsed, shift = Parsed(), line - shape.header.count("\n") - 1
    if not data.strip():
        return parsed
    with as_file(shape, data) as path, notices_withheld() as notices:
        source = opened(path, schema.options).reopen(lookout=lookout, is_chunk=True, layout=shape.layout)
        try:
            for table, frame in converted(source, schema):
                new = frame.filter(has_new_id(table, frame, stored)) if schema.id else frame
                parsed.skips.append(Skip("known", frame.height - new.height))
                parsed.frames += [new] if new.height else []
            if schema.readings:
                parsed.readings.append(readings_in(source, schema.readings, schema.options))
        except LineError as error:
            return error.problem
        except InputError as error:
            return f"cannot be read: {str(error).replace(path.name, 'it')}"
    return parsed + left_out(notices.facts, shift)


def left_out(facts: list[object], shift: int = 0) -> Parsed:
    """What a reader's notices say that it left out. Line numbers are moved by `shift`."""
    return Parsed(
        skips=[replace(f, line=f.line and f.line + shift) for f in facts if isinstance(f, Skip)],
        new_columns=[name for fact in facts if isinstance(fact, NewColumns) for name in fact.names],
        old_years=[fact.year for fact in facts if isinstance(fact, OldYear)],
    )


def finished_steps(shape: Shape, data: bytes, schema: Schema) -> int:
    """Of one reading a line: the bytes before the latest step, to which more readings may yet come."""
    assert schema.readings
    with suppress(InputError), notices_withheld(), as_file(shape, data) as path:
        table = read(path, schema.options)
        times = to_times(table.cells(find_name(schema.readings.time, table.frame.columns)), schema.options)
        if len(steps := times.to_physical() // schema.readings.step):
            line = table.origins[0].numbers[int((steps == steps[-1]).arg_max() or 0)]
            return len(data) - len(data.split(b"\n", line - 1 - shape.header.count("\n"))[-1])
    return len(data)


@contextmanager
def as_file(shape: Shape, data: bytes) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="raresift-") as scratch:
        path = Path(scratch, _NAME + (".csv" if shape.separator else ".jsonl"))
        path.write_bytes(shape.header.encode("latin-1") + data)
        yield path
