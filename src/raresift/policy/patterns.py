"""Many names, wildcards, numbers and ranges against many texts, by look-ups and not one by one."""

from functools import cached_property

import numpy as np
import polars as pl

from raresift.io.columns import fold
from raresift.io.values.texts import as_text, to_categories
from raresift.policy.addresses import MEANT, PAIRS, Ranges, addresses_in, networks
from raresift.rows.wildcards import matches, plain_runs

_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def folded(texts: pl.Series) -> pl.Series:
    """`fold` for a whole column."""
    odd = texts.str.contains("[^ -~]").arg_true()
    plain = texts.str.to_lowercase().str.strip_chars()
    return plain.scatter(odd, [fold(text) for text in texts[odd]]) if len(odd) else plain


class Texts:
    """A column's distinct values, and the `rows` that have each."""

    def __init__(self, values: pl.Series) -> None:
        self.are_numbers = values.dtype.is_numeric() or values.dtype == pl.Boolean
        values = values.cast(pl.Int8) if values.dtype == pl.Boolean else values
        cells = pl.DataFrame({"cell": values if self.are_numbers else as_text(values)})
        distinct = cells.drop_nulls().unique().with_row_index("text")
        self.keys = folded(to_categories(distinct["cell"]).fill_null(""))
        filled = distinct.filter(self.keys != "")
        self.rows = cells.with_row_index("row").join(filled, on="cell").select("row", "text").cast(pl.Int64)

    @cached_property
    def addresses(self) -> pl.DataFrame:
        return addresses_in(self.keys)


class Patterns:
    def __init__(self, typed: pl.Series) -> None:
        keys = folded(to_categories(typed).fill_null(""))
        table = pl.DataFrame({"pattern": np.arange(len(typed)), "key": keys})
        # Threat feeds write 203.0.113[.]7, and word processors lengthen the dash of a range.
        plain = table.with_columns(keys.str.replace_many(["[.]", "\N{EN DASH}"], [".", "-"]).alias("key"))
        table = pl.concat([table, plain.filter(plain["key"] != keys)])
        is_wildcard = table["key"].str.contains(r"[*?]")
        self._names, wild = table.filter(~is_wildcard), table.filter(is_wildcard)
        runs = pl.Series([plain_runs(key) or [""] for key in wild["key"]], dtype=pl.List(pl.String))
        self._wildcards = (  # each with the run that tells it best from the others
            wild.select("pattern", wildcard="key", run=runs)
            .explode("run")
            .sort(pl.len().over("run"), pl.col("run").str.len_chars(), descending=[False, True])
            .unique(["pattern", "wildcard"], keep="first")
        )
        near = self._names.filter(pl.col("key").str.contains(f"{MEANT}|^[0-9a-f:.]*:[0-9a-f:.]*$"))
        self._ranges = Ranges((number, each) for number, key in near.iter_rows() for each in networks(key))

    @cached_property
    def _numbers(self) -> pl.DataFrame:
        """The names that are numbers, spelled as a column of numbers spells them."""
        key = self._names["key"].replace(_TRUTH).str.replace(r"^(-?\d+),(\d{1,2}|\d{4,})$", "${1}.${2}")
        whole = as_text(key.cast(pl.Int128, strict=False))
        spelled = whole.fill_null(as_text(key.cast(pl.Float64, strict=False)))
        return self._names.with_columns(key=spelled).drop_nulls()

    def may_match(self, dtype: pl.DataType) -> bool:
        return not dtype.is_numeric() or bool(self._numbers.height or self._wildcards.height)

    def pairs(self, texts: Texts) -> pl.DataFrame:
        """Each `text` with each `pattern` that it matches."""
        table = pl.DataFrame({"text": np.arange(len(texts.keys)), "key": texts.keys})
        found = [table.join(self._numbers if texts.are_numbers else self._names, on="key")]
        if self._wildcards.height:
            found.append(self._by_wildcard(table))
        if self._ranges and not texts.are_numbers:
            found.append(self._ranges.holding(texts.addresses))
        return pl.concat(each.select(PAIRS.names()).cast(PAIRS) for each in found).unique()

    def _by_wildcard(self, table: pl.DataFrame) -> pl.DataFrame:
        """A wildcard is only tried on the texts that hold its run of plain characters."""
        runs = self._wildcards["run"].unique()
        held = [table.with_columns(run=pl.lit(""))] if "" in runs else []
        if sought := runs.filter(runs != "").to_list():
            within = pl.col("key").str.extract_many(sought, overlapping=True).list.unique()
            held.append(table.with_columns(run=within).explode("run"))
        tried = pl.concat(held).join(self._wildcards, on="run").sort("pattern")
        return tried.filter(pl.Series(map(matches, tried["wildcard"], tried["key"]), dtype=pl.Boolean))
