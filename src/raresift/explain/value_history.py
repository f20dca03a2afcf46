"""What a log's history, and its tags, say of single values."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from raresift.core.arrays import Ints
from raresift.core.time.series import DAY
from raresift.io.columns import Schema
from raresift.logs.history import Family, History
from raresift.logs.keys import mixed
from raresift.logs.term_model import TermModel
from raresift.logs.terms import Form, entity_keys, field_keys, kind_keys, whole_terms
from raresift.logs.windows import kinds_of
from raresift.messages import plural
from raresift.rows.clock import length_in_words

ENOUGH = 4  # occasions that agree, before a field is taken to follow from something else
RARE_SHARE = 0.1  # of rows; what is in more is not called rare
SELDOM = 10  # a value stands out if its field has been filled in so many times as many hours


@dataclass(frozen=True)
class ValueHistory:
    """Lengths of time are in microseconds. The counts are of the whole log, later rows included."""

    noun: str | None  # what the log's entities are called
    entity: str | None  # set where the rows are of several
    in_steps: bool
    age: int  # from its first window to this one
    wait: int  # from the log's first window to its first
    is_new_here: bool  # on this entity, which is itself known
    rows: int
    entities: int
    span: int  # from its first window to its last
    is_masked: bool  # it is counted together with values that differ from it only in their numbers
    events: int  # confirmed ones that have it, if it speaks for an event

    @property
    def is_new(self) -> bool:
        return self.is_new_here if self.age else bool(self.wait)

    def __str__(self) -> str:
        """
        >>> str(ValueHistory("host", None, False, 9 * DAY, 0, True, 812, 40, 12 * DAY, False, 0))
        'never before on this host; in 812 rows on 40 hosts over 12 days'
        """
        news = ""
        if self.rows == 1:
            news = "in no other row"
        elif not self.age:
            news = "never seen before" if self.wait else "there from the start"
        elif self.is_new_here:
            news = f"never before on {self.entity or f'this {self.noun}'}"
        elif self.age < min(self.wait, DAY) and not self.in_steps:  # else it is the log that is young
            news = f"first seen {length_in_words(self.age, False)} earlier"
        spread = f"in {plural(self.rows, 'row')}"
        if self.noun:
            spread += f" on {plural(self.entities, self.noun, 'entities' if self.noun == 'entity' else None)}"
        spread += f" over {length_in_words(self.span, self.in_steps)}" if self.span else " at the same time"
        taught = f"as in {plural(self.events, 'confirmed event')}" if self.events else ""
        said = "; ".join(filter(None, (taught, news, spread if self.rows > 1 else "")))
        return said + ", numbers aside" * (self.is_masked and self.rows > 1)


def with_history(values: pl.DataFrame, history: History, schema: Schema) -> pl.DataFrame:
    """To each `value` of a `field`, in a line of some `kind`, `entity` and `start`, what the history knows.

    A value that is no term, such as a time or an amount, has the `key` 0.
    """
    texts = values.select("field", text="value").unique().with_row_index("owner")
    fields = texts["field"].unique()
    keys = pl.Series(field_keys(fields))
    terms = whole_terms(
        texts.with_columns(pl.col("field").replace_strict(fields, keys, return_dtype=pl.UInt32))
    )
    terms = texts.join(terms.select("owner", "key", "form", term="text", field_key="field"), "owner")
    found = values.join(terms.rename({"text": "value"}), ["field", "value"], "left")
    key, form, field = (found[name].fill_null(0).to_numpy() for name in ("key", "form", "field_key"))
    names = pl.Enum([kind.name for kind in kinds_of(schema)])
    kind = kind_keys(schema)[found["kind"].cast(names).to_physical().to_numpy()]
    entity, start = entity_keys(found["entity"]), found["start"].to_numpy()
    families = (
        mixed(Family.VALUES_OF_KIND, kind, field, form),
        mixed(Family.VALUES_ON_ENTITY, entity, field, form),
    )
    anywhere = mixed(Family.ADDRESSES_ON_ENTITY, entity, 0, Form.ADDRESS)
    here = history.of_pairs(mixed(np.where(form == Form.ADDRESS, anywhere, families[1]), key))
    term, follows, churns = history.of_terms(key), np.zeros(len(key), bool), np.zeros(len(key), bool)
    for family in families:
        all_values, own = history.of_families(family), history.of_pairs(mixed(family, key))
        is_sure = all_values["occasions"] >= ENOUGH
        follows |= is_sure & (own["hours"] == all_values["occasions"])
        churns |= is_sure & (2 * all_values["once"] > all_values["occasions"])
    is_unsure = history.of_families(families[0])["occasions"] < ENOUGH
    follows |= is_unsure & np.isin(field, _of_the_kind(history, schema, np.unique(field)))
    is_known = (here["hours"] > 0) & (here["first"] <= start)
    repeats = found.select(pl.sum("lines").over("group", "field", "key") > 1).to_series().to_numpy()
    is_everywhere = is_known & (term["rows"] == history.whole["rows"]) & ((term["rows"] > 1) | repeats)
    seldom = history.of_families(families[0])["hours"] / term["hours"].clip(1)
    return found.select(*values.columns).with_columns(
        key=key,
        is_known=is_known,
        is_widespread=term["rows"] > RARE_SHARE * history.whole["rows"],
        is_dull=follows | is_everywhere | (churns & found["value"].str.contains(r"^\S*\d\S*$").to_numpy()),
        is_constant=is_everywhere & (term["rows"] >= ENOUGH**2),
        seldom=seldom * (is_known & ~churns & (seldom >= SELDOM)),
        age=start - term["first"],
        wait=term["first"] - history.whole["first"],
        is_new_here=(here["first"] == start) & (history.of_terms(entity)["first"] < start),
        rows=term["rows"].copy(),
        entities=term["entities"].copy(),
        span=term["last"] - term["first"],
        is_masked=(form == Form.VALUE)
        & (found["term"] != found["value"].str.to_lowercase().str.strip_chars()).fill_null(False).to_numpy(),
    )


def _of_the_kind(history: History, schema: Schema, fields: Ints) -> Ints:
    """Those that have a single value in each kind that is common enough to tell."""
    keys = mixed(Family.VALUES_OF_KIND, kind_keys(schema)[:, None], fields, Form.VALUE)
    families = history.of_families(keys.ravel()).reshape(keys.shape)
    is_sure = families["occasions"] >= ENOUGH
    varies = (families["occasions"] > families["hours"]) | (families["once"] > 0)
    return np.asarray(fields[is_sure.any(axis=0) & ~(is_sure & varies).any(axis=0)])


def taught_by(terms: TermModel | None, values: pl.DataFrame) -> dict[str, pl.Series]:
    """Of each term that speaks for an event: how much it has been `taught`, and its confirmed `events`.

    A user who is in a third of all rows is in many events too, and that is no sign.
    """
    keys = values["key"].to_numpy()
    taught, events = np.zeros(len(keys)), np.zeros(len(keys), int)
    if terms and len(terms.vocabulary):
        at = terms.vocabulary.index.find(keys)
        taught = terms.coefficients[at].max(axis=1) * terms.vocabulary.weights[at]
        events = terms.events[at] * ((at >= 0) & (taught > 0))
        events *= ~values["is_widespread"].to_numpy() | (2 * events >= values["rows"].to_numpy())
    return {"taught": pl.Series(taught * (events > 0)), "events": pl.Series(events)}
