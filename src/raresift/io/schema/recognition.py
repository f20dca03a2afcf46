"""Which source of a log each file is from. A file of a new shape brings a new source."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any

from raresift.errors import InputError
from raresift.io.columns import LogSource, ReadOptions, Schema, find_name, fold, split_names
from raresift.io.formats.read import Inputs, Source
from raresift.io.formats.text_logs import PATTERN
from raresift.io.schema.intake import Profiling
from raresift.io.schema.known_logs import Tool
from raresift.io.schema.preview import completed
from raresift.io.schema.roles import refine
from raresift.io.schema.sources import has_only_fast_alerts, sources_of
from raresift.io.schema.tools import NoAlertsError, asks_for_a_table, naming_of, tool_of
from raresift.io.table import Table, TableSource, TextLayout
from raresift.messages import notice, notices_withheld

Options = Mapping[str, Any]  # as the keywords of `Project.create`

NOTHING: Options = MappingProxyType({})
HOW_TO_JOIN = "If it is another log, give it to `raresift add` with --time and --detector or --message"
_NAMING = ("detector", "message")
_OF_ONE_COLUMN = (*_NAMING, "time", "entity", "severity")
_LEAST_ALIKE = 3  # columns. Many logs have a time and a host
_LEARNED_FROM_CELLS = 200_000


class OtherShapeError(InputError):
    """A file is from none of a log's sources, and nothing says how to read it."""

    nearest: LogSource


def first_sources(data: Source, options: ReadOptions, said: Options) -> list[TableSource]:
    """Of a new project. It is a single one, with no `origin`, unless the files are logs of several shapes."""
    inputs = Inputs(data)
    whole = [inputs.opened(options)]
    if len(inputs) < 2 or said.get("value") or asks_for_a_table(said):
        return whole
    files = [_File(inputs, number, options) for number in range(len(inputs))]
    groups, strays = _by_shape(files, said)
    if not groups or (len(groups) == 1 and not strays):
        return whole
    found, told = _learned(groups, strays, said, ())
    if not found:
        return whole
    sources = _opened(_with_strays(found, strays))
    for text in told if sources[1:] else ():  # A single source is recognised again, as it is read.
        notice(text)
    return sources if sources[1:] else [replace(sources[0], origin=None)]


def later_sources(
    data: Source, schema: Schema, reading: Options, said: Options = NOTHING, layout: TextLayout | None = None
) -> list[TableSource]:
    """Of a project or model. `reading` holds for every file; `said` describes those of a new shape."""
    inputs = Inputs(data, layout=layout, keeps_fast=has_only_fast_alerts(schema))
    if not schema.log:
        for option in said:
            raise InputError(
                f"--{option} describes a further log, and this project is a table. Leave it out."
            )
        return [inputs.opened(schema.options.updated(**reading))]
    known = known_sources(schema, reading)
    found, rest = dict[LogSource, list[_File]](), list[_File]()
    for number in range(len(inputs)):
        file = _File(inputs, number, ReadOptions(**reading))
        if source := next(filter(file.is_from, known), None):
            found.setdefault(source, []).append(file)
        else:
            rest.append(file)
    groups, strays = _by_shape(rest, said)
    if said and not groups and not strays:
        _check_repeated(said, list(found))
    new, told = _learned(groups, strays, said, known) if groups else ({}, [])
    for text in told:
        notice(text)
    return _opened(_with_strays({source: found.get(source, []) for source in known} | new, strays, said))


def known_sources(lines: Schema, reading: Options) -> list[LogSource]:
    """With the options for this reading. One with a pattern has the first claim on a text file."""
    others = {name: value for name, value in reading.items() if name != "pattern"}  # It makes a shape.
    known = [source.reading(source.schema.options.updated(**others)) for source in sources_of(lines)]
    return sorted(known, key=lambda source: not source.schema.options.pattern)


@dataclass(eq=False)
class _File:
    inputs: Inputs
    number: int
    options: ReadOptions  # for a new shape
    _tops: dict[ReadOptions, Table | None] = field(default_factory=dict)

    def opened(self, options: ReadOptions) -> TableSource:
        return self.inputs.opened(options, [self.number])

    def top(self, options: ReadOptions) -> Table | None:
        """None if it cannot be read so."""
        options = replace(options, date_format=None, timezone=None, decimal=None, missing=())
        if options not in self._tops:
            self._tops[options] = None
            with suppress(InputError):
                self._tops[options] = self.opened(options).top()
        return self._tops[options]

    def names(self, options: ReadOptions) -> set[str]:
        return set(map(fold, top.frame.columns)) if (top := self.top(options)) else set()

    def pattern(self, options: ReadOptions) -> str | None:
        """That of the options, if the file is read by it."""
        top = options.pattern and self.top(options)
        return options.pattern if top and top.origins[0].text_format == PATTERN else None

    def is_from(self, source: LogSource) -> bool:
        pattern = source.schema.options.pattern
        if (
            self.pattern(self.options) not in (None, pattern)
            or self.pattern(source.schema.options) != pattern
        ):
            return False
        names, own = self.names(source.schema.options), _tool_of(source)
        if (tool := tool_of(names)) and (own or self._known_and_new(source)[1]):
            return tool == own
        entity = source.schema.made_of(source.schema.entity) if source.schema.entity else names
        return _has_time(names, source) and all(names & set(map(fold, n)) for n in (_naming(source), entity))

    def _known_and_new(self, source: LogSource) -> tuple[int, int]:
        """Of the columns that all lines fill. Each sort of line has others of its own."""
        top, own = self.top(source.schema.options), {fold(column.name) for column in source.schema.columns}
        common = {fold(column.name) for column in top.frame if not column.has_nulls()} if top else set()
        return len(common & own), len(common - own)

    def begins_quietly(self, source: LogSource) -> bool:
        """Its first lines are no alerts, but it is the source's all the same, or it has no lines."""
        if not (top := self.top(source.schema.options)):
            return False
        names, (known, new) = self.names(source.schema.options), self._known_and_new(source)
        if not names or (_has_time(names, source) and (not new or known >= max(_LEAST_ALIKE, new + 1))):
            return True
        with suppress(InputError):
            return top.whole is not None and self._has_later(_naming(source), source.schema.options)
        return False

    def _has_later(self, naming: Sequence[str], options: ReadOptions) -> bool:
        top = self.opened(options).of_alerts(naming).top()
        return bool(top.frame.height and set(map(fold, naming)) & set(map(fold, top.frame.columns)))


def _tool_of(source: LogSource) -> Tool | None:
    return tool_of(column.name for column in source.schema.columns)


def _naming(source: LogSource) -> tuple[str, ...]:
    return source.schema.made_of(source.log.detector)


def _has_time(names: set[str], source: LogSource) -> bool:
    return names.issuperset(map(fold, source.schema.made_of(source.schema.time or "")))


def _by_shape(files: Sequence[_File], said: Options) -> tuple[list[list[_File]], list[_File]]:
    """The files of each known tool, those that the options describe, and the rest."""
    groups, strays = dict[tuple[Tool | None, str | None], list[_File]](), []
    for file in files:
        names = file.names(file.options)
        if (tool := tool_of(names)) or any(fold(said[o]) in names for o in _NAMING if said.get(o)):
            groups.setdefault((tool, file.pattern(file.options)), []).append(file)
        else:
            strays.append(file)
    return list(groups.values()), strays


def _learned(
    groups: Sequence[list[_File]], strays: Sequence[_File], said: Options, known: Sequence[LogSource]
) -> tuple[dict[LogSource, list[_File]], list[str]]:
    """An option that names a column holds for the shapes that have it. Also gives what was recognised."""
    told: list[str] = []
    found, names = dict[LogSource, list[_File]](), [_columns_of(files) for files in groups]
    everywhere = [name for own in names for name in own]
    for name in _columns_named(said, everywhere):
        if fold(name) not in map(fold, everywhere):
            for file in strays:  # It is likely the one that was meant, and may say why it cannot be read.
                top = file.opened(file.options).top()
                find_name(name, top.frame.columns, top.name)
            if not strays:
                find_name(name, everywhere)
    # The options that describe an unknown log do not overrule a known one that has such a column too.
    unknown = _about(said, [name for own in names if not tool_of(own) for name in own])
    of_known = {**said, **{option: None for option in _OF_ONE_COLUMN if unknown.get(option)}}
    for files, own in zip(groups, names, strict=True):
        source = files[0].inputs.opened(files[0].options, [file.number for file in files])
        try:
            with notices_withheld():
                schema, recognised = _schema_of(
                    source, _about(of_known if tool_of(own) else said, own), files[0].options
                )
        except NoAlertsError:
            notice(f"{source.top().name} has no alerts.")
            continue
        if not files[0].pattern(schema.options):  # It was given for other files.
            schema = replace(schema, options=replace(schema.options, pattern=None))
        name, taken = sources_of(schema)[0].name, {each.name for each in (*known, *found)}
        name = next(n for n in (name, *(f"{name} {i}" for i in range(2, len(taken) + 2))) if n not in taken)
        found[LogSource(name, schema)] = files
        told += recognised
    return dict(sorted(found.items(), key=lambda each: each[0].name)), told


def _schema_of(source: TableSource, said: Options, options: ReadOptions) -> tuple[Schema, list[str]]:
    """By the first lines. Also gives the notices of what was recognised."""
    with notices_withheld() as told:
        said, options = completed(source, said, options)
    profiling = Profiling(source.reopen(cells=_LEARNED_FROM_CELLS), options, **said)
    table = next(table for table, frame in profiling if frame.height or not table.whole)
    schema = refine(profiling.said, profiling.facts)
    if not schema.log:
        raise InputError(f"{table.name} is no log, with these options. Name its kind with --detector COLUMN.")
    return schema, list(told)


def _columns_of(files: Sequence[_File]) -> list[str]:
    tops = [top for file in files if (top := file.top(file.options))]
    if tool := tool_of(tops[0].frame.columns):  # The fields of its alerts may come after other lines.
        source = files[0].inputs.opened(files[0].options, [file.number for file in files])
        tops.append(source.of_alerts(naming_of(tool)).top())
    return list(dict.fromkeys(name for top in tops for name in top.frame.columns))


def _columns_in(option: str, given: Any, names: Sequence[str]) -> list[str]:
    if option == "severity" and given not in names:
        return [given.removeprefix("-")]
    return split_names(given, names) if option in (*_OF_ONE_COLUMN, "context", "ignore") else list(given)


def _of_columns(said: Options) -> dict[str, Any]:
    return {
        k: v for k, v in said.items() if v and k in (*_OF_ONE_COLUMN, "context", "ignore", "roles", "levels")
    }


def _columns_named(said: Options, names: Sequence[str]) -> list[str]:
    return [name for option, given in _of_columns(said).items() for name in _columns_in(option, given, names)]


def _about(said: Options, names: Sequence[str]) -> dict[str, Any]:
    """The options, less what they say of columns that are not among `names`."""
    own, present = dict(said), set(map(fold, names))
    for option, given in _of_columns(said).items():
        named = _columns_in(option, given, names)
        here = [name for name in named if fold(name) in present]
        if option in _OF_ONE_COLUMN:
            own[option] = given if here == named else None
        else:
            own[option] = {name: given[name] for name in here} if isinstance(given, Mapping) else here
    return own


def _check_repeated(said: Options, sources: Sequence[LogSource]) -> None:
    """A script may give the same options each day. Others would be passed over."""
    for source in sources:
        schema = source.schema
        held = {
            **dict.fromkeys(_NAMING, _naming(source)),
            "time": schema.made_of(schema.time or ""),
            "entity": schema.made_of(schema.entity or ""),
            "severity": tuple(severity.column for severity in source.log.severities),
            "context": schema.context,
            "ignore": tuple(column.name for column in schema.columns if column.role == "ignore"),
        }
        for option, given in _of_columns(said).items():
            names = held.get(option, held["severity"])
            if not set(map(fold, _columns_in(option, given, names))) <= set(map(fold, names)):
                raise InputError(
                    f"The project has lines of {source.name} already, and reads these in the same way. "
                    f"Leave out --{option}, or start a new project."
                )


def _with_strays(
    found: dict[LogSource, list[_File]], strays: Sequence[_File], said: Options = NOTHING
) -> dict[LogSource, list[_File]]:
    for file in strays:
        if not (source := next(filter(file.begins_quietly, found), None)):
            source = _nearest(list(found), file.names(file.options))
            if top := file.top(source.schema.options) or file.top(file.options):
                raise _other_shape(top, source, said)
        found[source].append(file)  # If it cannot be read at all, the full reading will say why.
    return found


def _nearest(sources: Sequence[LogSource], names: set[str]) -> LogSource:
    """The source that has the most of these folded names."""
    return max(sources, key=lambda source: sum(fold(c.name) in names for c in source.schema.columns))


def _other_shape(top: Table, source: LogSource, said: Options) -> OtherShapeError:
    lacking = f"{top.name} is not from {source.name}."
    naming = next(filter(None, map(said.get, _NAMING)), _naming(source)[-1])
    try:
        for name in (
            naming,
            *source.schema.made_of(source.schema.time or ""),
            *filter(None, [source.schema.entity]),
        ):
            find_name(name, top.frame.columns, top.name)
    except InputError as error:
        lacking = str(error)
    other = OtherShapeError(f"{lacking} {HOW_TO_JOIN}.")
    other.nearest = source
    return other


def _opened(found: Mapping[LogSource, Sequence[_File]]) -> list[TableSource]:
    return [
        replace(files[0].inputs.opened(s.schema.options, sorted(f.number for f in files)), origin=s)
        for s, files in found.items()
        if files
    ]
