"""Rows as they were read, and where each came from."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, TypeVar

import polars as pl

from raresift.io.columns import LogSource
from raresift.io.skips import LineError
from raresift.messages import notice, notices_withheld, quoted

T = TypeVar("T")


class Lookout(Protocol):
    """Looks at lines that name no kind of alert."""

    def field_in(self, record: Mapping[str, Any]) -> str:
        """The field that shows the line to be an alert all the same, if any."""

    def stand_ins(self, record: Mapping[str, Any]) -> list[str]:
        """New fields that may have taken the place of the kind."""


_TOP_CELLS = 20_000


def part_cells(cells: int, width: int) -> int:
    """Each column of each part takes a fixed time, so a wide table gets up to 2.5 times the usual `cells`.

    >>> [part_cells(4_000_000, width) // width for width in (200, 1_000, 2_000, 20_000)]
    [20000, 5000, 5000, 500]
    """
    return cells * min(max(width, 800), 2_000) // 800


@dataclass(frozen=True)
class TextLayout:
    """How the lines of a text log are written."""

    format: str  # its name. Empty for JSON in a wrapper
    wrapper: str = ""  # that a container's runtime put around each line
    takes_times: bool = False  # from the wrapper, since the lines have none
    pattern: str | None = None  # the user's, if that is the format


@dataclass(frozen=True)
class Request:
    """What is asked of a reader."""

    cells: int  # to a part
    only: Collection[str] | None = None  # the folded names of the columns that matter
    naming: tuple[str, ...] = ()  # of an alert log: a line with none of these columns may be left out
    is_glance: bool = False
    is_exact: bool = False  # of a sheet that people wrote in: no line is a mere footer or banner
    lookout: Lookout | None = None
    is_chunk: bool = False  # a few lines of a file that is still being written
    layout: TextLayout | None = None  # of a chunk, as the first lines of its file showed it

    @property
    def forgives(self) -> bool:
        """May a damaged line be skipped?"""
        return bool(self.naming) or self.is_glance


@dataclass(frozen=True)
class FileForm:
    """How a file is written: what another program must know to find the same lines in it."""

    format: Literal["delimited", "json lines", "json", "parquet", "text"]
    within: str = ""  # the path to the list of a JSON document's records, or the name of a text log's format
    separator: str = ""
    above: int = 0  # lines above the header
    quoted: bool = True
    declared: tuple[str, ...] = ()  # the columns, where a remark names them in place of a header
    unset: tuple[str, ...] = ()  # what it writes for no value


@dataclass(frozen=True, eq=False)
class Origin:
    """The file that some consecutive rows came from."""

    name: str  # empty for a frame
    numbers: range | pl.Series  # the line or row that each came from
    unit: str = "row"
    is_csv: bool = False
    goes_on: bool = False  # an earlier table has the rows above these
    sha256: str = ""  # of the whole file
    roles: tuple[tuple[str, str], ...] = ()  # each that the format itself gives, with its column
    text_format: str = ""  # its name, if the file is a text log
    is_workbook: bool = False
    form: FileForm | None = None  # unless only raresift can read it

    def __add__(self, later: "Origin") -> "Origin":
        above, below = self.numbers, later.numbers
        if isinstance(above, range) and isinstance(below, range) and above.stop == below.start:
            return replace(self, numbers=range(above.start, below.stop))
        return replace(self, numbers=pl.concat([_series(above), _series(below)], rechunk=False))


def _series(numbers: range | pl.Series) -> pl.Series:
    return pl.int_range(numbers.start, numbers.stop, eager=True) if isinstance(numbers, range) else numbers


@dataclass(frozen=True, eq=False)
class TableSource:
    """A source that can be read in parts, and again for the few questions that one part cannot settle."""

    read: Callable[[], Iterator["Table"]]
    reopen: Callable[..., "TableSource"]  # with changes to the `Request`
    known: dict[Hashable, Any] = field(default_factory=dict)
    files: int = 1
    columns: Sequence[str] = ()  # of all sources, if this is one of several
    lookout: Lookout | None = None  # that of the `Request`
    is_chunk: bool = False  # likewise
    origin: LogSource | None = None  # of a log's files, once they are recognised

    @contextmanager
    def again(self) -> Iterator[Iterator["Table"]]:
        with notices_withheld():
            yield self.read()

    def of_alerts(self, naming: Sequence[str]) -> "TableSource":
        """The same source, which may leave out lines with nothing in `naming` before it makes columns."""
        return self.reopen(naming=tuple(naming))

    def top(self) -> "Table":
        """The first few rows."""
        with self.reopen(cells=_TOP_CELLS, is_glance=True).again() as tables:
            return next(tables)


@dataclass(frozen=True, eq=False)
class Table:
    frame: pl.DataFrame
    name: str
    origins: tuple[Origin, ...]
    # Is the point in 1.234 a decimal point? JSON and Excel fix that; semicolons suggest it is not.
    decimal_point: Literal["certain", "likely", "doubtful"] = "likely"
    whole: TableSource | None = None  # None if these are all the rows
    start: int = 0  # the rows of the whole above these
    is_chunk: bool = False  # as in the `Request`
    known: dict[Hashable, Any] = field(default_factory=dict, init=False)  # conversions already made

    @classmethod
    def of(cls, frame: pl.DataFrame, name: str = "the data") -> "Table":
        return cls(frame, name, (Origin("", range(1, frame.height + 1)),))

    @property
    def is_text_log(self) -> bool:
        return any(origin.text_format for origin in self.origins)

    @property
    def is_as_written(self) -> bool:
        """Whether the rows come in the order in which a program logged them, and may end anywhere."""
        return self.is_text_log or self.is_chunk

    def where(self, row_index: int) -> str:
        for origin in self.origins:
            if row_index < len(origin.numbers):
                place = f"{origin.unit} {origin.numbers[row_index]}"
                return f"{origin.name}, {place}" if origin.name else place
            row_index -= len(origin.numbers)
        raise IndexError("no such row")

    def slice(self, start: int, length: int) -> "Table":
        """Some consecutive rows, not copied; `where` still names their lines."""
        origins, offset = [], start
        for origin in self.origins:
            origins.append(replace(origin, numbers=origin.numbers[max(offset, 0) : max(offset + length, 0)]))
            offset -= len(origin.numbers)
        return replace(self, frame=self.frame.slice(start, length), origins=tuple(origins))

    def filter(self, keep: pl.Series) -> "Table":
        """Keep some rows; `where` still names their lines."""
        origins, start = [], 0
        for origin in self.origins:
            numbers = _series(origin.numbers)
            origins.append(replace(origin, numbers=numbers.filter(keep.slice(start, len(numbers)))))
            start += len(numbers)
        return replace(self, frame=self.frame.filter(keep), origins=tuple(origins))

    def __contains__(self, name: str) -> bool:
        """Polars' own test lists all columns each time."""
        return self.frame.get_column(name, default=None) is not None

    def cells(self, name: str) -> "Cells":
        # Unnamed, because Polars takes a name such as ^a$ for a pattern.
        return Cells(self.frame.get_column(name).alias(""), name, self)


@dataclass(frozen=True, eq=False)
class Cells:
    """One column of a table, able to say where a bad value is."""

    values: pl.Series
    name: str
    table: Table

    def once(self, question: Hashable, answer: Callable[[], T]) -> T:
        """Choosing a role and converting ask the same of a column."""
        return _remembered(self.table.known, (self.name, question), answer)

    def first(self, question: Hashable, answer: Callable[[], T]) -> T:
        """The answer of the first part that was asked holds for the whole source."""
        known = self.table.whole.known if self.table.whole else self.table.known
        return _remembered(known, (self.name, "first", question), answer)

    def of_whole(self, question: Hashable, answer: Callable[[Iterator["Cells"]], T]) -> T:
        """Put a question to this column in every part of the source. An early answer ends the reading."""
        whole = self.table.whole
        if whole is None:
            return answer(iter([self]))

        def read() -> T:
            with whole.again() as tables:
                return answer(table.cells(self.name) for table in tables if self.name in table)

        return _remembered(whole.known, (self.name, question), read)

    def notice(self, row: int, text: str, *facts: object) -> None:
        """Say how the column is read, once for the whole source."""
        said = f"column {quoted(self.name)}: {text}"
        self.first("told", lambda: notice(f"{self.table.where(row)}, {said}", *facts))

    def name_one(self, among: pl.Series) -> str:
        """The place and value of the first row where `among` is true."""
        row = among.arg_true()[0]
        value = self.values[row]
        shown = "an empty cell" if value is None or str(value) == "" else quoted(value)
        return f"{self.table.where(row)}, column {quoted(self.name)}: {shown}"

    def complaint(self, bad: pl.Series, problem: str) -> str:
        """The message for the first row where `bad` is true, if there is one. `problem` follows the value."""
        count = int(bad.sum())
        others = f" {'At least ' if self.table.whole else ''}{count:,} rows have this problem."
        return f"{self.name_one(bad)} {problem}{others if count > 1 else ''}" if count else ""

    def refuse(self, bad: pl.Series, problem: str) -> None:
        if message := self.complaint(bad, problem):
            raise LineError(message, f"has a value in {quoted(self.name)} that {problem}")


def _remembered(known: dict[Hashable, Any], key: Hashable, answer: Callable[[], T]) -> T:
    if key not in known:
        known[key] = answer()
    found: T = known[key]
    return found
