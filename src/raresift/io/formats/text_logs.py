"""Plain text logs, as tables of text with the columns of their format."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

import polars as pl

from raresift.errors import InputError
from raresift.io import limits
from raresift.io.columns import fold
from raresift.io.formats.damage import DamagedLines
from raresift.io.formats.text_formats import BELOW, FORMATS, TextFormat
from raresift.io.skips import Skip
from raresift.io.table import FileForm, Origin, Request, Table
from raresift.io.values.texts import visible
from raresift.io.values.written_times import impossible_times
from raresift.messages import notice, plural, quoted

PATTERN = "--pattern"  # the name of the user's own format

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_CELL_CHARACTERS = 4  # of a run of text, for each cell that a part may have
_NUMBER, _LINE, _FITS = "line number", "whole line", "it fits"  # No group's name has a blank.


@lru_cache(maxsize=16)
def format_named(name: str, pattern: str | None) -> TextFormat:
    if name != PATTERN:
        return next(each for each in FORMATS if each.name == name)
    try:
        groups = _groups(pattern or "")
    except pl.exceptions.PolarsError as error:
        why = str(error).rpartition("error: ")[2].strip().splitlines()[0].rstrip(".")
        raise InputError(f"--pattern {quoted(pattern)} cannot be used: {why}.") from None
    if "time" not in groups:
        raise InputError(
            "--pattern needs a group named time, as in '^(?P<time>\\S+) (?P<entity>\\S+) (?P<message>.*)'."
        )
    if len({BELOW, *map(fold, groups)}) <= len(groups):
        raise InputError(f"The groups of --pattern need names that differ from each other and from {BELOW}.")
    if "message" in groups:
        return TextFormat(PATTERN, tuple(groups), (pattern or "",))
    # Then the message is all that is neither time nor entity.
    told = [*(name for name in groups if name not in ("time", "entity")), "message"]
    made = {"message": pl.concat_str(told, separator=" ", ignore_nulls=True).str.strip_chars()}
    return TextFormat(PATTERN, (*groups, "message"), (rf"(?:{pattern})\s*(?<message>.*)",), made)


@lru_cache(maxsize=64)
def _groups(pattern: str) -> list[str]:
    nothing = pl.Series([""])
    nothing.str.contains(pattern)
    return [name for name in nothing.str.extract_groups(pattern).struct.fields if not name.isdigit()]


def split_lines(text: str) -> pl.Series:
    """Without their ends, a terminal's colours, and the zero bytes that a crash leaves."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\x1b" in text:
        text = _COLOURS.sub("", text)
    text = (text if text.isascii() else visible(text)).replace("\0", "").removesuffix("\n")
    lines = pl.Series([text]).str.split("\n").explode().str.strip_chars_end().str.strip_prefix("\ufeff")
    if "\xa0" in text:  # In a line that was copied from a web page, no space is a plain one.
        lines = lines.zip_with(lines.str.contains(" ", literal=True), lines.str.replace_all("\xa0", " "))
    return lines


def fitting(lines: pl.Series, text_format: TextFormat) -> pl.Series:
    """Which lines begin a record?"""
    return _parsed(lines, text_format).get_column(_FITS)


def _parsed(lines: pl.Series, text_format: TextFormat) -> pl.DataFrame:
    """A row for each line, with the groups of the first pattern that fits it."""
    left, found = lines.alias(_LINE).to_frame().with_row_index(_NUMBER), []
    fits = pl.col("time").str.contains("[0-9]").fill_null(False).alias(_FITS)
    for pattern in text_format.patterns:
        groups = pl.col(_LINE).str.extract_groups(pattern).struct.field(*_groups(pattern))
        rows = left.with_columns(groups).with_columns(fits)
        found.append(rows.filter(_FITS))
        left = rows.filter(~pl.col(_FITS)).select(_NUMBER, _LINE, _FITS)
    return pl.concat([*found, left], how="diagonal").sort(_NUMBER)


def read_text_log(
    texts: Iterable[str], text_format: TextFormat, name: str, request: Request
) -> Iterator[Table]:
    """`texts` are runs of whole lines. The last record of each waits for the next, where it may go on."""
    reader, held, above = _Reader(text_format, name, request.layout is not None), pl.DataFrame(), 0
    for text in _runs(texts, request.cells * _CELL_CHARACTERS // 2):
        lines = split_lines(text)
        rows = _parsed(lines, text_format).with_columns(pl.col(_NUMBER).cast(pl.Int64) + above + 1)
        rows, above = pl.concat([held, rows], how="diagonal"), above + len(lines)
        last = rows.get_column(_FITS).arg_true().last()
        cut = last if isinstance(last, int) and rows.height - last <= limits.TRACE_LINES + 1 else rows.height
        held = rows.slice(cut)
        yield reader.table(rows.head(cut))
    yield reader.table(held)
    reader.tell(above)


def _runs(texts: Iterable[str], size: int) -> Iterator[str]:
    """At least one."""
    taken, length = list[str](), 0
    for text in texts:
        if length >= size:
            yield "".join(taken)
            taken, length = [], 0
        taken.append(text)
        length += len(text)
    yield "".join(taken)


class _Reader:
    """Makes records of parsed lines, and accounts for the lines that begin none."""

    def __init__(self, text_format: TextFormat, name: str, is_chunk: bool) -> None:
        self._format, self._name, self._is_chunk = text_format, name, is_chunk
        self._damage = DamagedLines(name, True)
        self._records = self._joined = self._above = self._indented = self._chatter = self._shortened = 0

    def table(self, rows: pl.DataFrame) -> Table:
        records = rows.filter(_FITS).with_columns(**self._format.made)
        below = self._traces(rows) if records.height < rows.height else None
        if below is None:
            records = records.with_columns(pl.lit(None, pl.String).alias(BELOW))
        else:
            records = records.join(below, on=_NUMBER, how="left", maintain_order="left")
        self._records += records.height
        records = self._with_real_times(records)
        cells = pl.col(*self._format.columns, BELOW)
        frame = records.select(pl.when(cells != "").then(cells))
        is_long = pl.any_horizontal(pl.all().str.len_bytes() > limits.CELL_CHARACTERS)
        if count := frame.select(is_long.sum()).item():
            frame = frame.select(pl.all().str.head(limits.CELL_CHARACTERS))
            self._shortened += count
        name, numbers = self._format.name, records.get_column(_NUMBER)
        origin = Origin(self._name, numbers, "line", text_format=name, form=FileForm("text", name))
        return Table(frame, self._name, (origin,), decimal_point="certain")

    def _traces(self, rows: pl.DataFrame) -> pl.DataFrame | None:
        """The lines below each record that has some, by the record's number."""
        number, line, head = pl.col(_NUMBER), pl.col(_LINE), pl.col("head")
        others = rows.select(number, line, _FITS, head=pl.when(_FITS).then(number).forward_fill())
        others = others.filter(~pl.col(_FITS), line != "")
        if self._format.chatter:
            count, others = others.height, others.filter(~line.str.contains(self._format.chatter))
            self._chatter += count - others.height
        if not self._format.has_traces:
            self._refuse(others, f"does not fit the format of {self._format.name}")
            return None
        if not self._records:
            above, others = others.filter(head.is_null()), others.drop_nulls("head")
            self._above += above.height
            self._indented += int(above.get_column(_LINE).str.contains(r"^\s").sum())
        is_near = (number - head <= limits.TRACE_LINES).fill_null(False)
        far = f"is more than {limits.TRACE_LINES:,} lines below the last that fits the log's format"
        self._refuse(others.filter(~is_near), far)
        self._joined += (near := others.filter(is_near)).height
        return near.group_by(head.alias(_NUMBER)).agg(line.str.join("\n").alias(BELOW))

    def _with_real_times(self, records: pl.DataFrame) -> pl.DataFrame:
        """A line dated 30 February is damaged, and takes its trace with it."""
        is_impossible = pl.col("time").is_in(impossible_times(records.get_column("time")))
        for number, time, below in records.filter(is_impossible).select(_NUMBER, "time", BELOW).iter_rows():
            trace = below.count("\n") + 1 if below else 0
            self._damage.add(number, f"has the impossible time {quoted(time)}", "Mend it.", number + trace)
            self._joined -= trace
        return records.filter(~is_impossible)

    def _refuse(self, rows: pl.DataFrame, problem: str) -> None:
        for number in rows.get_column(_NUMBER):
            self._damage.add(number, problem, "Describe such lines with --pattern.")

    def tell(self, last: int) -> None:
        name = self._name
        self._damage.tell(last, last)
        if self._above:
            # In a file that is being followed, a trace may go on from a line that is already stored.
            is_late = self._is_chunk and self._indented >= self._above / 3
            skip = Skip(
                "continued" if is_late else "damaged", self._above, "does not fit the log's format", 1
            )
            notice(f"{name}: skipped {plural(self._above, 'line')} above the first that has a time.", skip)
        if self._chatter:
            skip = Skip("no alert", self._chatter)
            notice(f"{name}: skipped {plural(self._chatter, 'line')} with no alert.", skip)
        if self._joined:
            lines = plural(self._joined, "line")
            notice(f"{name}: kept {lines} with no time as part of the line above, in {quoted(BELOW)}.")
        if self._shortened:
            lines = plural(self._shortened, "line")
            notice(f"{name}: cut the fields of {lines} to {limits.CELL_CHARACTERS:,} characters.")
