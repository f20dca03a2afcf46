"""How the lines of a kind are known on the log's own fields."""

from collections import Counter
from collections.abc import Collection
from functools import cache, partial

import polars as pl

from raresift.export.rule import Among, Kind
from raresift.export.sigma import can_match, ends_of
from raresift.io.columns import DerivedColumn, LogSource, Schema, fold
from raresift.io.schema.sources import as_written, sources_of, stored_names
from raresift.io.values.free_text import MASK
from raresift.io.values.texts import to_names
from raresift.logs.by_source import kind_numbers
from raresift.logs.counting import window_keys
from raresift.logs.windows import kinds_of
from raresift.project.rules.template_marks import templated_kinds
from raresift.rows.stored import Rows
from raresift.store.parts import Part


def kinds_in(lines: Rows, schema: Schema, numbers: Collection[int]) -> dict[int, Kind]:
    """Each kind is known as its first line is. `schema` is that of the rows.

    A kind from free text is left out if no rule could tell it from the others.
    """
    assert lines.schema.log
    detector, columns = lines.schema.log.detector, kinds_of(schema)
    sources = {source.mark: source for source in sources_of(lines.schema)}
    twins = beyond_sigma(schema, lines.schema)
    kinds: dict[int, Kind] = {}
    for mark, source in sources.items():
        if source.schema.message and (own := {n for n in numbers if columns[n].source == mark}):
            kinds |= templated_kinds(lines, schema, own, source)
            numbers = set(numbers) - own
    for part in lines.parts:
        if not (wanted := set(numbers) - set(kinds)):
            break
        values = part.column(lines.folder, detector, verify=False)
        found = kind_numbers(values, schema, window_keys(lines.folder, lines.schema, part)["start"])
        field = cache(partial(_field, lines, part))
        for number in wanted.intersection(found.unique()):
            line = (found == number).arg_true()[0]
            source = sources[mark := columns[number].source]
            built, names = _naming(source, lines.schema)
            cells = [
                Among(own, tuple(field(name).slice(line, 1).drop_nulls())) for own, name in names.items()
            ]
            value = as_written(values.slice(line, 1), mark)[0]
            marks = _marks(cells, built.joins) or (Among(source.log.detector, (value,)),)
            kinds[number] = Kind(columns[number].name, marks, number in twins, mark)
    return kinds


def beyond_sigma(schema: Schema, lines: Schema) -> set[int]:
    """The kinds that Sigma cannot single out. Splunk and ES|QL refuse a whole file for one `|cased`."""
    keys = [(c.source, (c.key or c.own_name or c.name).lower()) for c in kinds_of(schema)]
    spellings, templated = Counter(keys), {s.mark for s in sources_of(lines) if s.schema.message}

    def is_known(source: str, key: str) -> bool:
        if source in templated or can_match(key):
            return spellings[source, key] == 1 and can_match(key.replace(MASK, ""))
        start, end = ends_of(key)
        return sum(own == source and k.startswith(start) and k.endswith(end) for own, k in keys) == 1

    return {n for n, key in enumerate(keys) if not is_known(*key)}


def _field(lines: Rows, part: Part, name: str) -> pl.Series:
    return to_names(part.column(lines.folder, name, verify=False))


def _naming(source: LogSource, lines: Schema) -> tuple[DerivedColumn, dict[str, str]]:
    """How a source's kind is built, and from its own names for those fields to the stored ones."""
    built = next((b for b in source.schema.built if b.name == source.log.detector), DerivedColumn("", ()))
    stored = {fold(column.name): column.name for column in lines.columns}
    pairs = zip(built.sources, map(fold, stored_names(source, lines, built.sources)), strict=True)
    return built, {
        stored[key] if key == fold(own) else own: stored[key] for own, key in pairs if key in stored
    }


def _marks(cells: list[Among], joins: bool) -> tuple[Among, ...]:
    """Where the kind is the first of several fields that is filled, those before it are empty."""
    first = next((at for at, cell in enumerate(cells) if cell.values), None)
    return () if first is None else (cells[first], *cells[:first], *(cells[first + 1 :] if joins else ()))
