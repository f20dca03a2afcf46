"""From the lines of a source to those that a schema describes, before any column is converted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from raresift.io.alerts import alert_lines
from raresift.io.columns import DerivedColumn, Readings, ReadOptions, fold
from raresift.io.schema.readings import widened
from raresift.io.table import Table, TableSource
from raresift.io.values.clocks import joined
from raresift.io.values.free_text import masked, users_in
from raresift.io.values.texts import as_text, to_categories, to_names

Step = Callable[[Iterator[Table]], Iterator[Table]]


def shaped(
    source: TableSource,
    options: ReadOptions,
    built: Sequence[DerivedColumn] = (),
    detector: str | None = None,
    readings: Readings | None = None,
) -> TableSource:
    """Without `--missing` words and lines that name no alert, with `built` columns, and a column to a tag."""
    if detector:
        source = source.of_alerts(next((b.sources for b in built if b.name == detector), (detector,)))
    if options.missing:
        source = _after(source, partial(map, partial(_without_words, options.missing)))
    for column in built:
        source = _after(source, partial(map, partial(_with_built, column)))
    if detector:
        source = _after(source, partial(alert_lines, detector=detector, lookout=source.lookout))
    return replace(source, read=partial(widened, source, readings, options)) if readings else source


def _after(source: TableSource, step: Step) -> TableSource:
    return replace(source, read=partial(_stepped, source, step))


def _stepped(source: TableSource, step: Step) -> Iterator[Table]:
    """A question to the whole source is put to it after the same step."""
    start = 0
    for table in step(source.read()):
        yield replace(table, whole=table.whole and _after(table.whole, step), start=start)
        start += table.frame.height


def _without_words(words: Sequence[str], table: Table) -> Table:
    """A number such as -9999 is found however it is written."""
    written = pl.Series(words, dtype=pl.String).str.strip_chars().str.to_lowercase()
    numbers = written.str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls().to_list()

    def emptied(values: pl.Series) -> pl.Series:
        if values.dtype.is_numeric():
            found = values.cast(pl.String).cast(pl.Float64).is_in(numbers)
        elif values.dtype in (pl.String, pl.Categorical, pl.Enum):
            text = values.cast(pl.String).str.strip_chars().str.to_lowercase()
            found = text.is_in(written.to_list())
            if numbers:
                found |= text.str.replace(",", ".").cast(pl.Float64, strict=False).is_in(numbers)
        else:
            return values
        return values.set(found.fill_null(False), None) if found.any() else values

    return replace(table, frame=pl.DataFrame({v.name: emptied(v.alias("")) for v in table.frame}))


def _with_text(built: DerivedColumn, table: Table, names: dict[str, str]) -> Table:
    *programs, message = (names.get(fold(name)) for name in built.sources)
    heads = [to_names(table.cells(name).values) for name in programs if name]
    if not (message or heads):
        return table
    texts = (
        as_text(table.cells(message).values).str.strip_chars().replace("", None)
        if message
        else heads[0].clear(len(heads[0]))
    )
    if built.from_text == "user":
        made = users_in(texts)
    else:
        made = masked(texts, pl.select(pl.coalesce(*heads)).to_series() if heads else None)
    return replace(table, frame=table.frame.with_columns(made.alias(built.name)))


def _with_built(built: DerivedColumn, table: Table) -> Table:
    names = {fold(name): name for name in table.frame.columns}
    if built.from_text:
        return _with_text(built, table, names)
    found = [to_names(table.cells(names[key]).values) for key in map(fold, built.sources) if key in names]
    if len(found) < (2 if built.clock_digits else 1):
        return table
    if built.joins:
        together = pl.concat_str(*map(to_categories, found), separator=" ", ignore_nulls=True).replace(
            "", None
        )
        return replace(table, frame=table.frame.with_columns(together.alias(built.name)))
    if not built.clock_digits:
        return replace(table, frame=table.frame.with_columns(pl.coalesce(*found).alias(built.name)))
    time = joined(found[0], found[1], built.clock_digits)
    others = {values.name: values for values in table.frame if values.name != built.name}
    return replace(table, frame=pl.DataFrame({built.name: time} | others))  # The first time is the time.
