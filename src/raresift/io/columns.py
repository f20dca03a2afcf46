"""What each column is for, and how the files were read. Plain data: no Polars."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from raresift.errors import InputError
from raresift.messages import quoted, some

NUMBER_ROLES = ("flag", "count", "measure", "counter")
DETECTOR_ROLES = (*NUMBER_ROLES, "category", "level")
BLANK = "(blank)"
KEY_ROLES = ("id", "time", "entity")
ROLES = (*KEY_ROLES, *DETECTOR_ROLES, "context", "ignore")
_MACHINE = re.compile(r"(?i)host|computer|(?<![a-z])(?:agent|ip|orig_h)(?![a-z])")

# The user gave the role, or said only that the column is a detector. Or else it was guessed: from values
# that look like times, steps or serial numbers, or from anything else. Or a log gained it later.
Chooser = Literal["user", "user_as_detector", "times", "steps", "serials", "guess", "later"]
MOST_LATER_FIELDS = 1000  # some logs make up keys as they go


@lru_cache(maxsize=65_536)
def fold(name: str) -> str:
    """The key by which columns are matched.

    >>> fold(" Failed Logins ")
    'failed logins'
    """
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).strip()


def find_name(name: str, names: Sequence[str], place: str = "The data") -> str:
    """Give the one of `names` that the user means by `name`."""
    if name in names:
        return name
    by_key = {fold(known): known for known in reversed(names)}
    if fold(name) in by_key:
        return by_key[fold(name)]
    close = difflib.get_close_matches(fold(name), by_key, n=1)
    hint = f"Did you mean {quoted(by_key[close[0]])}? " if close else ""
    raise InputError(
        f"{place} has no column {quoted(name)}. {hint}Its columns are {some(map(quoted, names), 12)}."
    )


def split_names(given: Iterable[str], columns: Sequence[str]) -> list[str]:
    """Names from a list, or separated by commas unless a column's name has that comma."""
    items = [given] if isinstance(given, str) else given
    return [
        name for item in items for name in ([item] if item in columns else item.split(",")) if name.strip()
    ]


@dataclass(frozen=True)
class YearHint:
    """Stands for a `year` that the user did not give."""

    periods: tuple[tuple[int, int], ...] = ()  # that the project has rows of, in microseconds
    is_live: bool = False  # a watch reads them, so even a table's times are likely to be near to now


@dataclass(frozen=True)
class ReadOptions:
    """What a file cannot say about itself. A project keeps those that it was made with, but for the year.

    `encoding`: of a text file, such as "cp1252". By default UTF-8.
    `sheet`: the name of a workbook's sheet.
    `decimal`: the decimal mark, "." or ",", where the numbers leave it unclear.
    `date_format`: such as "%d/%m/%Y %H:%M", where the times leave it unclear.
    `timezone`: of times that have no offset, such as "Europe/Berlin". By default UTC.
    `year`: of the first line, if times have none.
    `missing`: further words that mean no value.
    `pattern`: a regular expression for the lines of a text log. Its named groups are the columns.
    """

    encoding: str = "utf-8-sig"
    sheet: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    timezone: str | None = None
    year: int | YearHint | None = None
    missing: tuple[str, ...] = ()
    pattern: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {quoted(self.decimal)}.")
        is_year = isinstance(self.year, int) and 1900 <= self.year < 9999
        if not is_year and not isinstance(self.year, YearHint | None):
            raise InputError(f"--year takes a year such as 2026, not {quoted(self.year)}.")
        words: Any = self.missing
        words = [words] if isinstance(words, str | int | float) else words or ()
        object.__setattr__(self, "missing", tuple(dict.fromkeys(map(str, words))))

    def updated(self, **changes: Any) -> "ReadOptions":
        """For a later file. Its words for no value come on top of these."""
        changed = replace(self, **changes)
        return replace(changed, missing=self.missing + changed.missing)


class Template(NamedTuple):
    """Which masked messages are of a kind. See logs/templates.py."""

    order: int  # among all of its log
    text: str
    start: int  # of the window in which it was added
    is_flood: bool = False  # then it holds for that window only


@dataclass(frozen=True)
class Column:
    name: str
    role: str
    why: str = ""  # only for display
    levels: tuple[str, ...] = ()
    chosen_by: Chooser = "guess"
    # How its cells are read:
    unit: str = ""
    missing: tuple[str, ...] = ()  # words among its numbers
    beyond: float = 0.0  # stands for infinity
    blank: bool = False  # an empty cell is the category BLANK, and no gap
    # Only for a kind of alert:
    severity: str = ""  # as its log writes it
    weight: float = 1.0  # a priori, from its severity
    key: str = ""  # what its lines have in the detector column, if its name is a description
    templates: tuple[Template, ...] = ()  # if it was found in free text. Its `key` is then its first name
    former: tuple[str, ...] = ()  # its names before its template widened
    source: str = ""  # the `LogSource.mark` of its lines
    own_name: str = ""  # within its source, if a kind of another source had that name first

    @classmethod
    def by_user(cls, name: str, role: str, levels: Sequence[str] = ()) -> "Column":
        return cls(name, role, "you said so", tuple(levels), "user")

    @property
    def is_flood(self) -> bool:
        """Whether it holds the lines of too many new kinds."""
        return bool(self.templates) and self.templates[0].is_flood

    @property
    def is_said(self) -> bool:
        return self.chosen_by in ("user", "user_as_detector")


@dataclass(frozen=True)
class DerivedColumn:
    """A column that is made as the lines are read: on each line, the first of `sources` that is filled."""

    name: str
    sources: tuple[str, ...]
    clock_digits: int = 0  # If not 0, it joins a date and a clock, which has these digits if it has no colon.
    joins: bool = False  # It holds all that are filled, with a space between them.
    # If set, the last source is free text: masked, after the first filled of the others; or its user.
    from_text: Literal["", "masked", "user"] = ""


class LatestReadings(NamedTuple):
    """An entity's latest readings."""

    entity: str | None
    time: int
    values: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Readings:
    """The input has one line per reading, and these are its columns."""

    tag: str
    value: str
    time: str
    entity: str | None
    step: int  # in microseconds
    held: tuple[LatestReadings, ...] = ()


@dataclass(frozen=True)
class Severity:
    """A column that says how grave an alert is."""

    column: str
    span: tuple[float, float] | None = None  # its least grave number and its gravest, if they are known
    falling: bool = False  # with no span: the lowest number is the gravest
    levels: tuple[str, ...] = ()  # its own words, the least grave first

    @property
    def scale(self) -> "Severity":
        """Equal for columns whose numbers mean the same."""
        return replace(self, column="")


@dataclass(frozen=True)
class LogSource:
    """One of the logs whose lines a project holds."""

    name: str
    schema: "Schema"  # under which its files are read
    is_first: bool = False  # The project began with it alone, and stores its lines as they are.

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def mark(self) -> str:
        """By which stored lines and kinds are known to be its own."""
        return "" if self.is_first else self.name

    @property
    def log(self) -> "AlertLog":
        assert self.schema.log
        return self.schema.log

    def reading(self, options: ReadOptions) -> "LogSource":
        return replace(self, schema=replace(self.schema, options=options))


@dataclass(frozen=True)
class AlertLog:
    """The input has one line per alert; `detector` is the column that names its kind."""

    detector: str
    window_seconds: int
    severities: tuple[Severity, ...] = ()
    title: str = ""  # the column that describes a kind whose name is a number
    name: str = field(default="", compare=False)  # of the tool or file that it began with
    sources: tuple[LogSource, ...] = ()  # none until there are two. `sources.sources_of` gives them always

    @property
    def window(self) -> int:
        """In microseconds."""
        return self.window_seconds * 1_000_000


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    options: ReadOptions = field(default_factory=ReadOptions)
    log: AlertLog | None = None
    timed: bool = False  # the user named the time column, so rows are series and not merely dated
    built: tuple[DerivedColumn, ...] = ()
    readings: Readings | None = None

    @property
    def id(self) -> str | None:
        return next(iter(self._names("id")), None)

    @property
    def time(self) -> str | None:
        return next(iter(self._names("time")), None)

    @property
    def entity(self) -> str | None:
        return next(iter(self._names("entity")), None)

    @property
    def entity_noun(self) -> str | None:
        """What to call an entity in a sentence, which a field such as `agent.ip` does not say."""
        if not (name := self.entity):
            return None
        return "host" if _MACHINE.search(name) else "entity" if "." in name else name

    @property
    def detectors(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.role in DETECTOR_ROLES)

    @property
    def looks_like_log(self) -> bool:
        """A table that has times, and mostly text."""
        categories = sum(column.role == "category" for column in self.detectors)
        return not self.log and bool(self.time) and categories > len(self.detectors) / 2

    @property
    def context(self) -> tuple[str, ...]:
        return self._names("context")

    @property
    def message(self) -> DerivedColumn | None:
        """How a log's kinds are found in free text, if they are."""
        return next((built for built in self.built if built.from_text == "masked"), None)

    @property
    def renamed(self) -> dict[str, str]:
        """The names of kinds, by those that they had before their templates widened."""
        return {old: column.name for column in self.columns for old in column.former}

    def with_fields(self, names: Iterable[str]) -> "Schema":
        """A new kind of alert brings fields of its own, and they say what it was. A table gains nothing."""
        known = {fold(column.name) for column in self.columns}
        room = MOST_LATER_FIELDS - sum(column.chosen_by == "later" for column in self.columns)
        if not self.log or not (new := [n for n in dict.fromkeys(names) if fold(n) not in known][:room]):
            return self
        more = (Column(name, "context", "came with later lines", chosen_by="later") for name in new)
        return replace(self, columns=(*self.columns, *more))

    def without_rates(self) -> "Schema":
        """For the paper's method, which judges a counter's total."""
        columns = (replace(c, role="measure") if c.role == "counter" else c for c in self.columns)
        return replace(self, columns=tuple(columns))

    def made_of(self, name: str) -> tuple[str, ...]:
        """The columns of a file from which this one is built, or else itself."""
        return next((built.sources for built in self.built if built.name == name), (name,))

    def find(self, name: str) -> Column:
        names = [column.name for column in self.columns]
        return self.columns[names.index(find_name(self.renamed.get(name, name), names))]

    def to_dict(self) -> dict[str, Any]:
        sources = self.log and [vars(s) | {"schema": s.schema.to_dict()} for s in self.log.sources]
        return {
            "columns": [_plain(vars(column)) for column in self.columns],
            "options": _plain(asdict(self.options)),
            "log": self.log and _plain(asdict(replace(self.log, sources=()))) | {"sources": sources},
            "timed": self.timed,
            "built": [_plain(asdict(built)) for built in self.built],
            "readings": _plain(vars(self.readings)) if self.readings else None,
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Schema":
        log = readings = None
        if saved.get("readings"):
            frozen = _frozen(saved["readings"])
            readings = Readings(**{**frozen, "held": tuple(LatestReadings(*each) for each in frozen["held"])})
        if saved["log"]:
            severities = tuple(Severity(**_frozen(s)) for s in saved["log"].get("severities", ()))
            listed = saved["log"].get("sources", ())
            sources = tuple(LogSource(**{**s, "schema": cls.from_dict(s["schema"])}) for s in listed)
            log = AlertLog(**{**saved["log"], "severities": severities, "sources": sources})
        return cls(
            tuple(_column(_frozen(column)) for column in saved["columns"]),
            ReadOptions(**_frozen(saved["options"])),
            log,
            saved["timed"],
            tuple(DerivedColumn(**_frozen(built)) for built in saved.get("built", ())),
            readings,
        )

    def _names(self, role: str) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if column.role == role)


def _column(saved: Mapping[str, Any]) -> Column:
    templates = tuple(Template(*each) for each in saved.get("templates", ()))
    return Column(**{**saved, "chosen_by": saved["chosen_by"], "templates": templates})


def _plain(value: Any) -> Any:
    """As it comes back from JSON."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, tuple) else value


def _frozen(saved: Any) -> Any:
    if isinstance(saved, Mapping):
        return {key: _frozen(value) for key, value in saved.items()}
    return tuple(map(_frozen, saved)) if isinstance(saved, list) else saved
