"""The one place where the findings of a log become words."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from raresift.core.arrays import Ints
from raresift.explain.reasons import FAINT, MOST_TERMS
from raresift.explain.wording import rough
from raresift.logs.history import Family
from raresift.logs.surprises import SIZES
from raresift.logs.terms import Form
from raresift.messages import plural

MANY_TIMES = 2.0  # A count is compared with the usual one only if it is more than so many times that.
LONGEST_SHOWN = 100
WORDING = max(Form) + 1  # as a form: a value, told in place of one of its words
_FILLERS = (
    "about after again all also and any are been before being between both but can cannot could did does "
    "done during each for from had has have her here his how into its may might more most must nor not "
    "now off only onto other our out over per should since some such than that the their them then there "
    "these they this those through too under until upon very via was were what when where which while who "
    "why will with within without would you your"
)
_PHRASE = r"^[\pL ]{1,60}$"
_SAID = ("name", "value", "usual", "new", "family", "hours", "field", "text", "form", "events")


def as_told(texts: pl.DataFrame, forms: Ints) -> pl.DataFrame:
    """The `field`, `text` and `form` of what `texts_at` gives.

    A word gives way to its value if it is a filler, or if the value is a short phrase and so says it all.
    """
    tells_less = pl.col("text").is_in(_FILLERS.split()) | pl.col("written").str.contains(_PHRASE)
    gives_way = (pl.col("form") == Form.WORD) & tells_less
    return texts.with_columns(form=pl.Series(forms, dtype=pl.UInt8)).select(
        "field",
        text=pl.when(gives_way).then("written").otherwise("text"),
        form=pl.when(gives_way).then(WORDING).otherwise("form"),
    )


def against_usual(count: float, usual: float, windows: float, entity: str | None) -> str:
    """Of a kind that fired `count` times, where it `usual`ly did in so many earlier `windows`."""
    here = f" on this {entity}" if entity else ""
    if not windows:
        return f"first time{here}"
    if count > MANY_TIMES * usual:
        return f"{rough(count / usual, 2)} times the usual{here}"
    return f"seen in {plural(int(windows), 'earlier window')}{here}"


def value_in_words(field: str | None, text: str | None, form: int | None) -> str:
    """
    >>> value_in_words("user", "bob", Form.VALUE), value_in_words("url", "admin", Form.WORD)
    ('user is “bob”', 'url has “admin”')
    """
    if field is None or text is None:
        return "a value of its lines"
    if form == WORDING:
        return f"the wording of {field} “{cut_short(text)}”"
    return f"{field} {'is' if form == Form.VALUE else 'has'} “{cut_short(text)}”"


def cut_short(text: str) -> str:
    """In the middle, since a path ends in what matters."""
    text, half = " ".join(text.split()), LONGEST_SHOWN // 2
    return text if len(text) <= LONGEST_SHOWN else f"{text[:half]}…{text[1 - half :]}"


def in_words(finding: Mapping[str, Any], entity: str | None, most: float | None = None) -> str:
    """`entity` is what the log's entities are called. Of several rows, `most` is the largest count."""
    name, count, usual, family = (finding[key] for key in ("name", "value", "usual", "family"))
    if count is None:
        value = value_in_words(finding["field"], finding["text"], finding["form"])
        if not finding["new"]:
            return f"{value}, as in {plural(finding['events'], 'confirmed event')}"
        return f"{name}: {value}, {_seldom(finding, entity)}"
    said, most = f"{name}: {plural(int(count), 'alert')}", most or count
    if finding["new"] and family not in SIZES:
        return f"{said}, {_seldom(finding, entity)}"
    if finding["new"] or usual is None or most > MANY_TIMES * usual:
        where = None if family == Family.SIZES_OF_KIND else entity
        peak = "up to " if usual and most < count else ""
        if usual and most <= MANY_TIMES * usual:
            return f"{said}, where {rough(usual, 2)} in a window are usual"
        return f"{said}, {peak}{against_usual(most, usual or 0, usual or 0, where)}"
    return said


def _seldom(finding: Mapping[str, Any], entity: str | None) -> str:
    here = f" on this {entity}" if entity and finding["family"] != Family.KINDS else ""
    if finding["family"] == Family.VALUES_OF_KIND:
        here = " with this kind"
    if hours := finding["hours"]:
        return f"seen{here} in only {plural(hours, 'earlier hour')}"
    return f"never seen{here} in an earlier hour"


def by_row(
    found: pl.DataFrame, rows: int, entity: str | None, notes: Mapping[str, str] | None = None
) -> pl.Series:
    """Each row's strongest findings in one line. `notes` go after kinds, by their names."""
    size, place = pl.col("size"), pl.int_range(pl.len()).over("row")
    ranked = found.sort("row", -size.round(9), "name", "field").filter(size >= FAINT * size.max().over("row"))
    ranked = ranked.with_columns(more=(pl.col("new") & (size >= 1) & (place >= MOST_TERMS)).sum().over("row"))
    said = ranked.filter(place < MOST_TERMS)
    distinct = said.select(_SAID).unique()
    words = [
        in_words(each, entity) + (f" ({notes[each['name']]})" if notes and each["name"] else "")
        for each in distinct.iter_rows(named=True)
    ]
    said = said.join(
        distinct.with_columns(words=pl.Series(words, dtype=pl.String)),
        _SAID,
        nulls_equal=True,
        maintain_order="left",
    )
    rest = (
        pl.when(pl.first("more") > 0).then(pl.format("; and {} more", pl.first("more"))).otherwise(pl.lit(""))
    )
    joined = said.group_by("row").agg(pl.col("words").str.join("; ") + rest)
    return pl.repeat("", rows, eager=True).scatter(joined["row"], joined["words"])
