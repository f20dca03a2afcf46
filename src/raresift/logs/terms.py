"""The terms of a log: its kinds and entities, each field's value, the words of a value, and IP addresses.

A word or an address is the same term in whichever field it stands. So is an entity that is an address.
"""

from collections.abc import Callable, Iterable
from enum import IntEnum

import numpy as np
import polars as pl

from raresift.core.arrays import Ints, Keys
from raresift.io.columns import Schema
from raresift.io.schema.sources import MARK, describing
from raresift.io.values.free_text import USER
from raresift.logs.constants import LONGEST_READ, MOST_WORDS
from raresift.logs.field_topics import ADDRESS, IPV4
from raresift.logs.keys import mixed, text_keys
from raresift.logs.windows import kinds_of

_CODE = r"^[0-9]{1,5}$"  # such as a port or a status
_NUMBER_OR_TIME = r"^[0-9 +:.,/tz-]*$"
_SERIAL = r"[0-9a-f]{8,}(?:-[0-9a-f]{4,})*|0x[0-9a-f]+|[0-9]+"
_CALENDAR = (
    r"(?-u:\b)(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|jan(?:uary)?|feb(?:ruary)?"
    r"|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t(?:ember)?)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
_DATE = rf"(?:{_CALENDAR}[ ,./-]+)*#(?:[ :.,/+-]*#)*(?: ?[ap]m(?-u:\b))?"
_WORD = r"\pL[\pL_]{2,}"
_TEXT = pl.col("text")


class Form(IntEnum):
    KIND = 0
    ENTITY = 1
    VALUE = 2
    WORD = 3
    ADDRESS = 4


def fields_of(lines: Schema) -> list[str]:
    """Those that are read. A counter and the user's context are only shown; a kind's severity is its own."""
    assert lines.log
    of_the_kind = set.union(*describing(lines))
    context = (column for column in lines.columns if column.role == "context" and not column.is_said)
    return [
        column.name for column in context if column.name not in of_the_kind and column.chosen_by != "serials"
    ]


def field_keys(names: Iterable[str]) -> Ints:
    """Never 0, which stands for no field."""
    return np.asarray((mixed(text_keys(names)) >> 32).astype(np.uint32) | 1)


def kind_keys(schema: Schema) -> Keys:
    """By the kinds' numbers."""
    own = ((kind.source, kind.key or kind.own_name or kind.name) for kind in kinds_of(schema))
    return mixed(Form.KIND, 0, text_keys(mark + MARK + key if mark else key for mark, key in own))


def entity_keys(names: pl.Series) -> Keys:
    distinct = (names := names.cast(pl.String).fill_null("")).unique()
    is_address = distinct.str.contains(ADDRESS)
    forms = np.where(is_address.to_numpy(), Form.ADDRESS, Form.ENTITY)
    keys = mixed(forms, 0, text_keys(distinct.str.to_lowercase().zip_with(is_address, distinct)))
    return np.asarray(keys[names.cast(pl.Enum(distinct)).to_physical().to_numpy()])


def terms_in(values: pl.DataFrame) -> pl.DataFrame:
    """From `owner`, `field` (its key) and `text` to each owner's distinct terms, with their `form` and `key`.

    Numbers, hashes and dates are masked, so that a process id makes no value new.

    >>> said = pl.DataFrame({"owner": 0, "field": 1, "text": ["Jan 2 sshd[77]: Bob at 10.0.0.7", "12:15:00"]})
    >>> sorted(terms_in(said)["text"])
    ['# sshd[#]: bob at #', '10.0.0.7', 'bob', 'sshd']
    """
    first = _whole(values)
    words = _for_each_text(first.filter(form=Form.VALUE).drop("form", "hash"), _words)
    return _with_keys(pl.concat([first, words]))


def whole_terms(values: pl.DataFrame) -> pl.DataFrame:
    """Like `terms_in`, but only the term of the whole text, if it has one."""
    found = _with_keys(_whole(values))
    return found.sort("form", "key").unique("owner", keep="first")


def _whole(values: pl.DataFrame) -> pl.DataFrame:
    """The digits of a user's name are not masked: in a message nothing else tells web1 from web2."""
    is_user = values["field"].to_numpy() == field_keys([USER])[0]
    if not is_user.any():
        return _for_each_text(values, _values_and_addresses)
    others = _for_each_text(values.filter(~is_user), _values_and_addresses)
    return pl.concat([others, _for_each_text(values.filter(is_user), _names)])


def _names(texts: pl.DataFrame) -> list[pl.DataFrame]:
    return [texts.with_columns(_TEXT.str.to_lowercase(), form=Form.VALUE)]


def _with_keys(found: pl.DataFrame) -> pl.DataFrame:
    form, field = found["form"].to_numpy(), found["field"].to_numpy()
    return found.drop("hash").with_columns(
        key=mixed(form, field * (form == Form.VALUE), found["hash"].to_numpy())
    )


def _for_each_text(values: pl.DataFrame, work: Callable[[pl.DataFrame], list[pl.DataFrame]]) -> pl.DataFrame:
    """Most texts repeat, so `work` gets each only once, under a `number`."""
    if values.is_empty():  # even then, the work's patterns would take some milliseconds
        nothing = pl.Schema({"text": pl.String, "form": pl.UInt8, "hash": pl.UInt64}).to_frame()
        return values.drop("text").hstack(nothing)
    numbered = values.with_columns(number=_TEXT.hash())
    distinct = numbered.select("number", "text")[numbered["number"].arg_unique()]
    found = pl.concat(work(distinct)).drop_nulls("text")
    found = found.with_columns(pl.col("form").cast(pl.UInt8), hash=text_keys(found["text"]))
    joined = numbered.drop("text").join(found, "number").drop("number")
    owned = mixed(*(joined[name].to_numpy() for name in ("owner", "field", "form", "hash")))
    return joined[pl.Series(owned).arg_unique()]


def _values_and_addresses(texts: pl.DataFrame) -> list[pl.DataFrame]:
    texts = texts.with_columns(_TEXT.str.slice(0, LONGEST_READ).str.to_lowercase().str.strip_chars())
    is_address = texts["text"].str.contains(ADDRESS)
    rest = texts.filter(~is_address, ~_TEXT.str.contains(_NUMBER_OR_TIME))
    masked = rest.with_columns(_TEXT.str.replace_all(_SERIAL, "#"))
    undated = masked.select("text").unique().with_columns(plain=_TEXT.str.replace_all(_DATE, "#"))
    masked = masked.join(undated.filter(pl.col("plain").str.contains(r"\pL")), "text")
    addresses = pl.concat([texts.filter(is_address), rest]).filter(_TEXT.str.contains(IPV4))
    return [
        texts.filter(_TEXT.str.contains(_CODE)).with_columns(form=Form.VALUE),
        masked.select("number", text="plain", form=Form.VALUE),
        addresses.with_columns(_TEXT.str.extract_all(IPV4), form=Form.ADDRESS).explode("text"),
        texts.filter(is_address, ~_TEXT.str.contains(IPV4)).with_columns(form=Form.ADDRESS),
    ]


def _words(texts: pl.DataFrame) -> list[pl.DataFrame]:
    words = texts.with_columns(_TEXT.str.extract_all(_WORD).list.head(MOST_WORDS), form=Form.WORD)
    return [words.filter(_TEXT.list.len() > 1).explode("text")]
